"""Boosted trees, stored as compressed UBJSON and evaluated where the features are."""

import gzip
import json
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from gpuvar.device import Array, Device
from gpuvar.errors import GpuvarError

if TYPE_CHECKING:
    import xgboost


def feature_columns(wanted: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Features are matched by name, so a model outlives the addition of others."""
    if unknown := set(wanted) - set(names):
        raise GpuvarError(f"the model needs the feature {min(unknown)}: upgrade gpuvar")
    return np.array([names.index(name) for name in wanted])


class Trees:
    def __init__(self, compressed: bytes, features: Sequence[str]) -> None:
        self.compressed = compressed
        self.features = tuple(features)
        self._boosters: dict[str, xgboost.Booster] = {}
        self._lock = threading.Lock()

    @classmethod
    def from_booster(cls, booster: "xgboost.Booster", features: Sequence[str]) -> Self:
        """Drops the training statistics, which are two thirds of the file and predict nothing."""
        model = json.loads(booster.save_raw("json"))
        for tree in model["learner"]["gradient_booster"]["model"]["trees"]:
            for statistic in ("base_weights", "loss_changes", "sum_hessian"):
                tree[statistic] = [0.0] * len(tree[statistic])
        lean = type(booster)(model_file=bytearray(json.dumps(model), "ascii"))
        return cls(gzip.compress(lean.save_raw("ubj"), mtime=0), features)

    def margins(self, features: Array, names: Sequence[str], device: Device) -> Array:
        """Raw scores, on the same device, of rows whose columns are the features in `names`."""
        if tuple(names[: len(self.features)]) == self.features:
            features = device.xp.ascontiguousarray(features[:, : len(self.features)])
        else:
            columns = feature_columns(self.features, names)
            features = features.take(device.to_device(columns), axis=1)
        return self._on(device).inplace_predict(
            features, predict_type="margin", strict_shape=True, validate_features=False
        )

    def _on(self, device: Device) -> "xgboost.Booster":
        import xgboost

        with self._lock:
            if device.name not in self._boosters:
                booster = xgboost.Booster(
                    {"nthread": 1}, model_file=bytearray(gzip.decompress(self.compressed))
                )
                booster.set_param({"device": device.name, "nthread": 1})
                # XGBoost falls back to the CPU with only a warning.
                config = json.loads(booster.save_config())["learner"]["generic_param"]
                if config["device"] != device.name:
                    raise GpuvarError(
                        f"XGBoost cannot use {device.name}: install `xgboost` in place of "
                        "`xgboost-cpu`, or pass --device cpu"
                    )
                self._boosters[device.name] = booster
            return self._boosters[device.name]
