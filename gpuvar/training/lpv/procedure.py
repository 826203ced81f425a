"""From examples to a model, as in section 3.1."""

from typing import Any

import numpy as np
import xgboost

from gpuvar.errors import GpuvarError
from gpuvar.evaluation.lpv.metrics import class_scores
from gpuvar.inference.boosted import BoostedTrees
from gpuvar.models.lpv.classes import is_lpv
from gpuvar.models.lpv.model import LpvModel
from gpuvar.training import TrainingOptions
from gpuvar.training.lpv.examples import LpvExamples
from gpuvar.training.lpv.resampling import TrainingSet
from gpuvar.training.lpv.search import fit_trees, predicted, search

HELD_BACK_TENTHS = (1, 4, 7)
"""The 70:30 split."""
MIN_STARS = 10
"""Of LPVs, and of others."""


def train(examples: LpvExamples, options: TrainingOptions) -> LpvModel:
    """Tune and fit on 70% of the stars, score on the rest, and then fit to them all."""
    lpv = is_lpv(examples.kind)
    sizes = [len(np.unique(examples.star[examples.passed & side])) for side in (lpv, ~lpv)]
    if min(sizes) < MIN_STARS:
        raise GpuvarError(
            f"{sizes[0]:,} labelled LPVs and {sizes[1]:,} other labelled stars pass the prefilter "
            f"(30 points in a band, von Neumann score under 2); training needs {MIN_STARS} of each"
        )
    dropped = {
        "lpv": int((lpv & ~examples.passed).sum()),
        "other": int((~lpv & ~examples.passed).sum()),
    }
    examples, random = examples[examples.passed], np.random.default_rng(options.seed)
    held_back = np.isin(examples.deal(10, random), HELD_BACK_TENTHS)
    settings, accuracies = search(examples[~held_back], random, options)
    data = TrainingSet.balanced(examples[~held_back], options.seed)
    given = predicted(fit_trees(data, settings, options), data, examples[held_back])

    data = TrainingSet.balanced(examples, options.seed)
    booster = fit_trees(data, settings, options)
    summary: dict[str, Any] = {
        "stars": len(np.unique(examples.star)),
        "curves": len(examples),
        "dropped_by_prefilter": dropped,
        "after_resampling": len(data.kind),
        "settings": settings,
        "accuracy_of_draws": accuracies,
        "held_back": class_scores(examples.kind[held_back], given),
        "gain_importance": gain_importance(booster, data.names),
    }
    return LpvModel(BoostedTrees.from_booster(booster, data.names), data.colour_medians, summary)


def gain_importance(booster: xgboost.Booster, names: list[str]) -> dict[str, float]:
    """Each feature's share of the summed gain of all splits, largest first (section 3.3)."""
    found = booster.get_score(importance_type="total_gain")
    gain = np.array([found.get(f"f{i}", 0) for i in range(len(names))])
    return {names[i]: round(float(gain[i] / (gain.sum() or 1)), 4) for i in np.argsort(-gain)}
