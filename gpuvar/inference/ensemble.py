"""Who predicts for a model of trees: its own library on a GPU that has it, or else the kernel."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import ClassVar

import numpy as np

from gpuvar.device import Array, Device
from gpuvar.errors import GpuvarError
from gpuvar.inference.trees import Trees, feature_columns

Predictor = Callable[[Array], Array]
"""From rows of a model's own features to its outputs, both on one device."""
TRIAL_ROWS, TOLERANCE = 256, 1e-4


@dataclass(frozen=True, eq=False)
class Ensemble(ABC):
    trees: Trees
    library: ClassVar[str]

    @property
    def features(self) -> tuple[str, ...]:
        return self.trees.features

    @abstractmethod
    def by_kernel(self, features: Array, names: Sequence[str], device: Device) -> Array:
        """(rows, outputs), for rows whose columns are the features in `names`."""

    @abstractmethod
    def in_library(self, device: Device) -> Predictor:
        """The same from the library, on a GPU or in its CPU mode."""

    def predict(self, features: Array, names: Sequence[str], device: Device) -> Array:
        """As `by_kernel`. The rows never leave the device."""
        predictor = None
        if device.prefers_libraries and find_spec(self.library.lower()):
            predictor = device.once(self, "library", partial(self._proven, device))
        if predictor is None:
            return self.by_kernel(features, names, device)
        device.notes.add(f"trees by {self.library}")
        if tuple(names) != self.features:
            features = features.take(device.resident(self, self._columns, tuple(names))["at"], 1)
        return predictor(features)

    def _columns(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        return {"at": feature_columns(self.features, names)}

    def _proven(self, device: Device) -> Predictor | None:
        """The library, if it runs on this device and gives what the kernel gives on trial rows."""
        rows = device.to_device(trial_rows(self.trees))
        expected = device.to_host(self.by_kernel(rows, self.features, device))
        try:
            predictor = self.in_library(device)
            if not np.allclose(device.to_host(predictor(rows)), expected, TOLERANCE, TOLERANCE):
                raise GpuvarError("its answers differ from the kernel's")
        except Exception as error:  # Such as a build for another CUDA. The kernel serves as well.
            cause = str(error).partition("\n")[0]
            logging.getLogger("gpuvar").warning(
                "gpuvar walks the trees itself, as %s fails on %s: %s",
                *(self.library, device.name, cause),
            )
            device.notes.add(f"{self.library} failed")
            return None
        return predictor


def trial_rows(trees: Trees) -> np.ndarray:
    """Values on the trees' own thresholds and just past them, and some that are missing."""
    random, split_feature = np.random.default_rng(0), trees.feature[trees.feature >= 0]
    rows = np.zeros((TRIAL_ROWS, len(trees.features)), np.float32)
    for column in np.unique(split_feature):
        rows[:, column] = random.choice(
            (trees.sign * trees.threshold)[split_feature == column], TRIAL_ROWS
        )
    rows *= random.choice([1, 1, 0.999, 1.001, np.nan], rows.shape)
    return rows
