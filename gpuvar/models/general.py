"""The `general` recipe: trees that rank periods, double them for binaries, and classify."""

import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from gpuvar.errors import GpuvarError
from gpuvar.models.folder import MANIFEST, locate, read_folder, write_folder
from gpuvar.models.trees import Trees

PARTS = ("ranker", "doubler", "classifier")


def softmax(margins: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    weights = np.exp(margins - margins.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class GeneralModel:
    ranker: Trees
    """Scores a star's candidate frequencies."""
    doubler: Trees
    """Scores one cycle of the best candidate, and two, as the period."""
    classifier: Trees
    classes: tuple[str, ...]
    temperature: float
    """Divides the classifier's margins, which calibrates its probabilities."""
    training: dict[str, Any]
    """What the model was fitted on, and its scores on the stars held back from the fit."""

    def probabilities(self, margins: np.ndarray) -> np.ndarray:
        return softmax(margins / np.float32(self.temperature))

    def save(self, folder: Path) -> None:
        manifest = {
            "recipe": "general",
            "classes": self.classes,
            "temperature": self.temperature,
            "training": self.training,
            "features": {part: getattr(self, part).features for part in PARTS},
        }
        write_folder(
            folder, manifest, {f"{part}.ubj.gz": getattr(self, part).compressed for part in PARTS}
        )


def load_model(model: str | os.PathLike[str] = "general") -> GeneralModel:
    """A shipped model by name, or the model in a folder."""
    folder = locate(model).resolve()
    return _load(folder, (folder / MANIFEST).read_bytes())


@lru_cache(maxsize=4)
def _load(folder: Path, _manifest_as_cache_key: bytes) -> GeneralModel:
    manifest, files = read_folder(folder)
    try:
        ranker, doubler, classifier = (
            Trees(files[f"{part}.ubj.gz"], manifest["features"][part]) for part in PARTS
        )
        classes = tuple(manifest["classes"])
        return GeneralModel(
            ranker, doubler, classifier, classes, manifest["temperature"], manifest["training"]
        )
    except KeyError as error:
        raise GpuvarError(f"{folder / MANIFEST} lacks the entry {error}") from error
