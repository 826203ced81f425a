"""Boosted trees for questions with one answer of several, where more than one may be right."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xgboost

from gpuvar.device import Device
from gpuvar.models.general import softmax
from gpuvar.models.trees import Trees

COMMON = {"max_bin": 128, "subsample": 0.8, "colsample_bynode": 0.4, "base_score": 0}


def boost(
    features: np.ndarray,
    names: Sequence[str],
    right: np.ndarray,
    weight: np.ndarray,
    settings: dict[str, Any],
    device: Device,
) -> Trees:
    """Maximise the softmax probability of the `right` answers, which is (stars, answers).

    `features` has a row for each star, and the trees a margin for each answer; or a row for each
    answer of each star, and the trees one margin.
    """
    settings = dict(settings)
    rounds = settings.pop("rounds")
    outputs = right.size // len(features)
    weight = (weight / weight.mean()).astype(np.float32)[:, None]

    def objective(margins: np.ndarray, _: xgboost.DMatrix) -> tuple[np.ndarray, np.ndarray]:
        chance = softmax(margins.reshape(right.shape))
        target = (chance + np.float32(1e-12)) * right
        target /= target.sum(axis=1, keepdims=True)
        gradient = weight * (chance - target)
        curvature = weight * np.maximum(2 * chance * (1 - chance), np.float32(1e-6))
        return gradient.reshape(-1, outputs), curvature.reshape(-1, outputs)

    parameters = COMMON | settings | {"device": device.name, "nthread": device.threads}
    data = xgboost.QuantileDMatrix(
        features,
        np.zeros((len(features), outputs), np.float32),
        max_bin=parameters["max_bin"],
        nthread=device.threads,
    )
    return Trees.from_booster(xgboost.train(parameters, data, rounds, obj=objective), names)
