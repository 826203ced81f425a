"""The `general` recipe: trees that rank periods, a network that chooses one, and a classifier."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpuvar.models.folder import loader, write_folder
from gpuvar.models.network import Network
from gpuvar.models.trees import Trees

RANKER, CHOOSER, CLASSIFIER = "ranker.ubj.gz", "chooser.npz", "classifier.npz"


@dataclass(frozen=True)
class GeneralModel:
    ranker: Trees
    """Scores a star's candidate frequencies."""
    chooser: Network
    """Scores a finalist's fold as one cycle of the period or two, for each of the GROUPS."""
    classifier: Network
    """Has a margin for each class, and a last one for stars that fit none."""
    classes: tuple[str, ...]
    shares: tuple[float, ...]
    """Each class's share of the training set: the prior that its probabilities assume."""
    temperature: float
    """Divides the classifier's margins, which calibrates its probabilities."""
    training: dict[str, Any]
    """What the model was fitted on, and its scores on the stars held back from the fit."""

    def save(self, folder: Path) -> None:
        manifest = {
            "recipe": "general",
            "classes": self.classes,
            "shares": self.shares,
            "temperature": self.temperature,
            "training": self.training,
            "features": {
                RANKER: self.ranker.features,
                CHOOSER: self.chooser.features,
                CLASSIFIER: self.classifier.features,
            },
        }
        files = {
            RANKER: self.ranker.compressed,
            CHOOSER: self.chooser.to_bytes(),
            CLASSIFIER: self.classifier.to_bytes(),
        }
        write_folder(folder, manifest, files)


@loader
def load_model(manifest: dict[str, Any], files: dict[str, bytes]) -> GeneralModel:
    features = manifest["features"]
    return GeneralModel(
        Trees(files[RANKER], features[RANKER]),
        Network.from_bytes(files[CHOOSER], features[CHOOSER]),
        Network.from_bytes(files[CLASSIFIER], features[CLASSIFIER]),
        tuple(manifest["classes"]),
        tuple(manifest["shares"]),
        manifest["temperature"],
        manifest["training"],
    )
