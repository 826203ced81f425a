"""Grows a random forest: with cuML on a GPU that has it, and otherwise with scikit-learn."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

import numpy as np

from gpuvar.curves.placement import to_host
from gpuvar.device import Array, Device
from gpuvar.errors import missing_extra
from gpuvar.inference.forest import Forest
from gpuvar.training import TrainingOptions

MISSING = -1e9
"""cuML takes no NaN. This stands for it, since a stored forest takes NaN for lower than all."""


def uses_cuml(device: Device) -> bool:
    """Refuses a device for which neither library is installed."""
    if device.xp is not np and find_spec("cuml"):
        return True
    if not find_spec("sklearn"):
        raise missing_extra("scikit-learn", "train")
    return False


def balance(kinds: np.ndarray, power: float = 1) -> np.ndarray:
    """Weights that make the kinds equal or, with a `power` under 1, more nearly equal."""
    _, kind, counts = np.unique(kinds, return_inverse=True, return_counts=True)
    return (len(kinds) / len(counts) / counts[kind]) ** power


def grow(
    features: Array,
    names: Sequence[str],
    labels: np.ndarray,
    weight: np.ndarray,
    settings: Mapping[str, Any],
    options: TrainingOptions,
    classes: Sequence[str] | None = None,
) -> tuple[Forest, dict[str, float]]:
    """The forest, and its features' Gini importances. `classes` default to the sorted labels."""
    device, (present, kind) = options.device, np.unique(labels, return_inverse=True)
    classes = classes or present.tolist()
    answer = np.array([classes.index(name) for name in present], np.int32)[kind]
    table = device.to_device(features).clip(MISSING, -MISSING).astype(np.float32)
    table = device.xp.where(device.xp.isnan(table), np.float32(MISSING), table)
    if uses_cuml(device):
        import cuml.ensemble

        fitted = cuml.ensemble.RandomForestClassifier(
            **settings, output_type="numpy", random_state=options.seed
        )
        fitted.fit(table, device.to_device(answer), sample_weight=device.to_device(weight))
        device.notes.add("fitted by cuML")
        grown = fitted.as_sklearn()
    else:
        import sklearn.ensemble

        grown = fitted = sklearn.ensemble.RandomForestClassifier(
            **settings, n_jobs=device.threads, random_state=options.seed
        )
        fitted.fit(to_host(table), answer, sample_weight=weight)
        why = "" if device.xp is np else " on the CPU, as cuML is not installed"
        device.notes.add(f"fitted by scikit-learn{why}")
    importances = np.round(fitted.feature_importances_.astype(float), 4).tolist()
    return Forest.from_sklearn(grown, names, classes), dict(zip(names, importances, strict=True))
