"""Grows a random forest: with cuML on a GPU, and with scikit-learn without one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gpuvar.device import Device
from gpuvar.errors import GpuvarError
from gpuvar.models.forest import Forest
from gpuvar.training import TrainingOptions

MISSING = -1e9
"""cuML takes no NaN. This stands for it, since a stored forest takes NaN for lower than all."""


def forest_class(device: Device) -> Any:
    try:
        if device.name == "cpu":
            from sklearn.ensemble import RandomForestClassifier
        else:
            # Importing cuML takes CuPy off its memory pool, without which arrays are slow to make.
            allocator = device.xp.cuda.get_allocator()
            from cuml.ensemble import RandomForestClassifier

            device.xp.cuda.set_allocator(allocator)
    except ImportError as error:
        mend = "run `pip install '.[train]'` in gpuvar's folder"
        mend = mend if device.name == "cpu" else "install `cuml-cu13`, or pass --device cpu"
        raise GpuvarError(f"this recipe needs {error.name}: {mend}") from error
    return RandomForestClassifier


def balance(kinds: np.ndarray, power: float = 1) -> np.ndarray:
    """Weights that make the kinds equal or, with a `power` under 1, more nearly equal."""
    _, kind, counts = np.unique(kinds, return_inverse=True, return_counts=True)
    return (len(kinds) / len(counts) / counts[kind]) ** power


def grow(
    features: np.ndarray,
    names: Sequence[str],
    labels: np.ndarray,
    weight: np.ndarray,
    settings: Mapping[str, Any],
    options: TrainingOptions,
) -> tuple[Forest, dict[str, float]]:
    """The forest, and its features' Gini importances."""
    classes, answer = np.unique(labels, return_inverse=True)
    table = np.clip(np.nan_to_num(features, nan=MISSING), MISSING, -MISSING).astype(np.float32)
    on_cpu = options.device.name == "cpu"
    workers = {"n_jobs": options.device.threads} if on_cpu else {"output_type": "numpy"}
    fitted = forest_class(options.device)(**settings, **workers, random_state=options.seed)
    fitted.fit(table, answer.astype(np.int32), sample_weight=weight)
    importances = np.round(fitted.feature_importances_.astype(float), 4).tolist()
    forest = Forest.from_sklearn(fitted if on_cpu else fitted.as_sklearn(), names, classes.tolist())
    return forest, dict(zip(names, importances, strict=True))
