"""Boosted trees, and the random search for their hyperparameters (section 3.1)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xgboost
from scipy.stats import loguniform, randint, uniform
from sklearn.model_selection import ParameterSampler

from gpuvar.models.lpv.classes import CLASSES, NONVAR, lpv_probability
from gpuvar.training import TrainingOptions
from gpuvar.training.boosting import boost
from gpuvar.training.lpv.examples import LpvExamples
from gpuvar.training.lpv.resampling import TrainingSet, model_features

FOLDS = 5
PAPER_SETTINGS = {
    "n_estimators": 460,
    "learning_rate": 0.1,  # LightGBM's default
    "max_depth": 9,
    "max_leaves": 197,  # num_leaves
    "min_child_weight": 1,  # min_child_samples is 40, and a settled star weighs about 0.025
    "gamma": 1,  # min_split_gain
    "reg_alpha": 0.035,
    "reg_lambda": 0.03,
    "subsample": 0.9,
    "colsample_bytree": 0.9,
}
"""Table 2, in XGBoost's terms."""
SPACE = {
    "n_estimators": randint(100, 600),
    "learning_rate": loguniform(0.04, 0.25),
    "max_depth": randint(4, 12),
    "max_leaves": randint(16, 256),
    "min_child_weight": loguniform(0.25, 8),
    "gamma": uniform(0, 2),
    "reg_alpha": loguniform(0.01, 1),
    "reg_lambda": loguniform(0.01, 10),
    "subsample": uniform(0.6, 0.4),
    "colsample_bytree": uniform(0.5, 0.5),
}
"""The paper gives no ranges. These lie around its result."""


def fit_trees(
    data: TrainingSet, settings: dict[str, Any], options: TrainingOptions
) -> xgboost.Booster:
    parameters: dict[str, Any] = settings | {
        "objective": "multi:softprob",
        "num_class": len(CLASSES),
        "grow_policy": "lossguide",
        "seed": options.seed,
    }
    rounds = parameters.pop("n_estimators")
    return boost(data.features, data.kind, parameters, rounds, options.device)


def predicted(booster: xgboost.Booster, data: TrainingSet, examples: LpvExamples) -> np.ndarray:
    """Each example's class. One that the prefilter drops counts as constant."""
    kind = np.full(len(examples), NONVAR)
    if examples.passed.any():
        features = model_features(examples[examples.passed], data.colour_medians)
        kind[examples.passed] = lpv_probability(booster.predict(xgboost.DMatrix(features)))[1]
    return kind


def draws(count: int, seed: int) -> list[dict[str, Any]]:
    """The first is the paper's own result."""
    drawn = ParameterSampler(SPACE, count - 1, random_state=seed)
    return [
        PAPER_SETTINGS,
        *({k: round(np.asarray(v).item(), 4) for k, v in d.items()} for d in drawn),
    ]


def search(
    examples: LpvExamples, random: np.random.Generator, options: TrainingOptions
) -> tuple[dict[str, Any], Sequence[float]]:
    """The settings with the best cross-validated accuracy, and each draw's accuracy."""
    if options.draws == 0:
        return PAPER_SETTINGS, []
    fold = examples.deal(FOLDS, random)
    # Only a fold's training part is resampled: made examples would flatter the score.
    folds = [
        (TrainingSet.balanced(examples[fold != k], options.seed), examples[fold == k])
        for k in range(FOLDS)
    ]
    candidates, accuracies = draws(options.draws, options.seed), []
    for number, settings in enumerate(candidates, 1):
        right = sum(
            (predicted(fit_trees(data, settings, options), data, held) == held.kind).sum()
            for data, held in folds
        )
        accuracies.append(round(float(right / len(examples)), 5))
        options.report(
            f"Draw {number} of {options.draws}: accuracy {accuracies[-1]:.2%}, "
            f"best {max(accuracies):.2%}"
        )
    return candidates[int(np.argmax(accuracies))], accuracies
