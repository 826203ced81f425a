"""The `general` recipe: trees that rank periods, a network that chooses one, and a classifier."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from gpuvar.device import Array, Device
from gpuvar.errors import GpuvarError
from gpuvar.inference.boosted import BOOSTER, BoostedTrees
from gpuvar.inference.folder import loader, write_folder
from gpuvar.inference.forest import Forest
from gpuvar.inference.network import Network

RANKER, BOOSTED = "ranker", "classifier"
CHOOSER, NETWORK, FOREST = "chooser.npz", "classifier.npz", "classifier.forest.npz"


class Classifier(Protocol):
    @property
    def features(self) -> tuple[str, ...]: ...

    def margins(self, features: Array, names: Sequence[str], device: Device) -> Array:
        """Log odds on the device: one for each class, and a last for stars that fit none."""


@dataclass(frozen=True)
class GeneralModel:
    ranker: BoostedTrees
    """Scores a star's candidate frequencies."""
    chooser: Network
    """Scores a finalist's fold as one cycle of the period or two, for each of the GROUPS."""
    classifier: Classifier
    classes: tuple[str, ...]
    shares: tuple[float, ...]
    """Each class's share of the training set: the prior that its probabilities assume."""
    temperature: float
    """Divides the classifier's margins, which calibrates its probabilities."""
    training: dict[str, Any]
    """What the model was fitted on, and its scores on the stars held back from the fit."""

    def save(self, folder: Path) -> None:
        match self.classifier:
            case Network():
                name, files = NETWORK, {NETWORK: self.classifier.to_bytes()}
            case Forest():
                name, files = FOREST, {FOREST: self.classifier.to_bytes()}
            case BoostedTrees():
                name, files = BOOSTER.format(BOOSTED), self.classifier.files(BOOSTED)
            case _:
                raise GpuvarError("only a network, boosted trees or a forest can be saved")
        manifest = {
            "recipe": "general",
            "classes": self.classes,
            "shares": self.shares,
            "temperature": self.temperature,
            "training": self.training,
            "features": {
                BOOSTER.format(RANKER): self.ranker.features,
                CHOOSER: self.chooser.features,
                name: self.classifier.features,
            },
        }
        search = self.ranker.files(RANKER) | {CHOOSER: self.chooser.to_bytes()}
        write_folder(folder, manifest, search | files)


@loader
def load_model(manifest: dict[str, Any], files: dict[str, bytes]) -> GeneralModel:
    features = manifest["features"]
    classifier: Classifier
    if NETWORK in files:
        classifier = Network.from_bytes(files[NETWORK], features[NETWORK])
    elif FOREST in files:
        classifier = Forest.from_bytes(files[FOREST])
    else:
        classifier = BoostedTrees.from_files(files, BOOSTED, features[BOOSTER.format(BOOSTED)])
    return GeneralModel(
        BoostedTrees.from_files(files, RANKER, features[BOOSTER.format(RANKER)]),
        Network.from_bytes(files[CHOOSER], features[CHOOSER]),
        classifier,
        tuple(manifest["classes"]),
        tuple(manifest["shares"]),
        manifest["temperature"],
        manifest["training"],
    )
