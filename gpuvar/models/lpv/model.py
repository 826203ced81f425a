"""The `lpv` recipe's model: boosted trees, and the colours that stand in for missing ones."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpuvar.inference.boosted import BoostedTrees
from gpuvar.inference.folder import loader, write_folder
from gpuvar.models.lpv.classes import CLASSES

TREES = "classifier"


@dataclass(frozen=True)
class LpvModel:
    trees: BoostedTrees
    """A margin for each of CLASSES."""
    colour_medians: dict[str, float]
    training: dict[str, Any]
    """The hyperparameters, the scores on the stars held back, and the features' importances."""

    def save(self, folder: Path) -> None:
        manifest = {
            "recipe": "lpv",
            "classes": list(CLASSES),
            "features": self.trees.features,
            "colour_medians": self.colour_medians,
            "training": self.training,
        }
        write_folder(folder, manifest, self.trees.files(TREES))


@loader
def load_model(manifest: dict[str, Any], files: dict[str, bytes]) -> LpvModel:
    trees = BoostedTrees.from_files(files, TREES, manifest["features"])
    return LpvModel(trees, manifest["colour_medians"], manifest["training"])
