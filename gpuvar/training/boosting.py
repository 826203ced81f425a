"""Fits boosted trees with XGBoost, from arrays on the device that does the fit."""

import warnings
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gpuvar.curves.placement import to_host
from gpuvar.device import Array, Cpu, Device
from gpuvar.errors import GpuvarError, missing_extra
from gpuvar.inference.boosted import check_device

if TYPE_CHECKING:
    import xgboost

LARGEST = 1e30
"""XGBoost refuses infinities."""


def boosting_device(device: Device) -> Device:
    """This device if XGBoost can use it, and otherwise the CPU."""
    try:
        import xgboost
    except ImportError as error:
        raise missing_extra("XGBoost", "train") from error
    try:
        with warnings.catch_warnings(action="ignore"):
            check_device(xgboost.Booster({"device": device.name, "num_feature": 1}), device)
    except (GpuvarError, xgboost.core.XGBoostError):
        device.notes.add("fitted by XGBoost on the CPU, as this build of it cannot use the GPU")
        return Cpu(device.threads)
    device.notes.add("fitted by XGBoost")
    return device


def boost(
    features: Array,
    labels: np.ndarray,
    settings: Mapping[str, Any],
    rounds: int,
    device: Device,
    objective: Callable[..., Any] | None = None,
    weight: np.ndarray | None = None,
) -> "xgboost.Booster":
    """Features that are on a GPU are binned there."""
    device = boosting_device(device)
    import xgboost

    def placed(array: Array) -> Array:
        return device.to_device(to_host(array) if device.xp is np else array)

    matrix = xgboost.QuantileDMatrix(
        placed(features).clip(-LARGEST, LARGEST),
        placed(labels.astype(np.float32)),
        weight=None if weight is None else placed(weight.astype(np.float32)),
        max_bin=settings.get("max_bin"),
        nthread=device.threads,
    )
    parameters = {**settings, "device": device.name, "nthread": device.threads}
    booster = xgboost.train(parameters, matrix, rounds, obj=objective)
    check_device(booster, device)
    return booster
