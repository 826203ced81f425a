"""Fits boosted trees with XGBoost, on the device that was asked for."""

import json
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuvar.device import Device
from gpuvar.errors import GpuvarError

if TYPE_CHECKING:
    import xgboost


def boost(
    features: np.ndarray,
    labels: np.ndarray,
    settings: Mapping[str, Any],
    rounds: int,
    device: Device,
    objective: Callable[..., Any] | None = None,
) -> "xgboost.Booster":
    """The arrays are NumPy's. XGBoost bins them on the host, and moves the bins to a GPU."""
    import xgboost

    bins = settings.get("max_bin")
    matrix = xgboost.QuantileDMatrix(features, labels, max_bin=bins, nthread=device.threads)
    parameters = {**settings, "device": device.name, "nthread": device.threads}
    booster = xgboost.train(parameters, matrix, rounds, obj=objective)
    # XGBoost falls back to the CPU with only a warning.
    if json.loads(booster.save_config())["learner"]["generic_param"]["device"] != device.name:
        raise GpuvarError(f"XGBoost cannot train on {device.name}: pass --device cpu")
    return booster
