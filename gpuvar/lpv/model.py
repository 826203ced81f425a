"""The `lpv` recipe's model: boosted trees, and the colours that stand in for missing ones."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from gpuvar.errors import GpuvarError
from gpuvar.lpv.classes import CLASSES
from gpuvar.models.folder import MANIFEST, read_folder, write_folder
from gpuvar.models.trees import Trees

TREES = "classifier.ubj.gz"


@dataclass(frozen=True)
class LpvModel:
    trees: Trees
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
        write_folder(folder, manifest, {TREES: self.trees.compressed})


def load_model(folder: Path) -> LpvModel:
    return _load(folder.resolve(), (folder / MANIFEST).read_bytes())


@lru_cache(maxsize=4)
def _load(folder: Path, _manifest_as_cache_key: bytes) -> LpvModel:
    manifest, files = read_folder(folder)
    try:
        trees = Trees(files[TREES], manifest["features"])
        return LpvModel(trees, manifest["colour_medians"], manifest["training"])
    except KeyError as error:
        raise GpuvarError(f"{folder / MANIFEST} lacks the entry {error}") from error
