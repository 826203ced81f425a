"""The classifiers that the `general` recipe can have: a network, boosted trees or a forest."""

from collections.abc import Sequence

import numpy as np

from gpuvar.curves.placement import to_host
from gpuvar.device import Array
from gpuvar.inference.boosted import BoostedTrees
from gpuvar.models.general.model import Classifier
from gpuvar.periods.default.features import feature_descriptions
from gpuvar.training import TrainingOptions
from gpuvar.training.boosting import boost, boosting_device
from gpuvar.training.forests import grow, uses_cuml
from gpuvar.training.general.descent import Descent, fit_network
from gpuvar.types.thresholds import Thresholds

NETWORK = Descent(noise=0.12, decay=0.45)
BOOSTING = {
    "objective": "multi:softprob",
    "eta": 0.1,
    "max_depth": 6,
    "max_bin": 128,
    "subsample": 0.8,
    "colsample_bynode": 0.3,
}
FOREST = {"max_depth": 20, "min_samples_leaf": 3}
ROUNDS, TREES = 200, 200


def check_libraries(options: TrainingOptions) -> None:
    """So that a missing one is reported before the long work."""
    if options.learner == "xgboost" or options.periods:
        boosting_device(options.device)
    if options.learner == "forest":
        uses_cuml(options.device)


def fit_classifier(
    rows: Array,
    outputs: Sequence[str],
    right: np.ndarray,
    weight: np.ndarray,
    options: TrainingOptions,
    random: np.random.Generator,
) -> Classifier:
    """`right` says which `outputs` each row's label allows. Trees get `rows` where they lie."""
    names = list(feature_descriptions())
    if options.learner == "network":
        everyone = np.ones((len(rows), 1), bool)
        rows = to_host(rows)[:, None]
        return fit_network(rows, everyone, names, right[:, None], weight, NETWORK, random)
    answer = _one_answer(rows, outputs, right)
    if options.learner == "forest":
        forest = FOREST | {"n_estimators": options.trees or TREES}
        return grow(rows, names, np.array(outputs)[answer], weight, forest, options, outputs)[0]
    settings = BOOSTING | {"num_class": len(outputs), "seed": options.seed}
    booster = boost(rows, answer, settings, options.trees or ROUNDS, options.device, weight=weight)
    return BoostedTrees.from_booster(booster, names)


def _one_answer(rows: Array, outputs: Sequence[str], right: np.ndarray) -> np.ndarray:
    """Trees need one. The label LPV allows two groups, which a Mira's amplitude tells apart."""
    answer, vague = right.argmax(axis=1), right.sum(axis=1) > 1
    if vague.any():
        log_spread = to_host(rows[:, list(feature_descriptions()).index("log_spread")])
        mira = log_spread > np.log10(Thresholds.read("general").limits.mira.amplitude)
        answer[vague] = np.where(mira, outputs.index("M"), outputs.index("SR/IRR"))[vague]
    return answer
