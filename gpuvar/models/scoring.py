"""Scores a result against a catalogue."""

from typing import Any

import numpy as np
import pyarrow as pa

from gpuvar.errors import GpuvarError
from gpuvar.groups import LONG_PERIOD
from gpuvar.models.labels import LPV, Labels, number_column, text_column

DRIFT_BELOW_DAYS, MAX_DRIFT_CYCLES = 10, 0.1


def evaluate(result: pa.Table, labels: pa.Table, split: str | None = None) -> dict[str, Any]:
    """Group and period agreement for the result's stars that the catalogue lists.

    `split` is a value of the catalogue's `split` column, or `all`. It defaults to `test` where
    there is one. A star without a result counts as wrong.
    """
    if not {"source_id", "status"} <= set(result.column_names):
        raise GpuvarError("the result needs the columns source_id and status, as gpuvar writes it")
    truth = Labels.matching(labels, result["source_id"])
    if split is None:
        split = "test" if (truth.split == "test").any() else "all"
    scored = (truth.group != "") | np.isfinite(truth.period)
    if split != "all":
        scored &= truth.split == split
    if not scored.any():
        raise GpuvarError(
            f"no star of the result has a group or period in the labels (split {split})"
        )
    truth, result = truth[scored], result.filter(scored)
    scores: dict[str, Any] = {"split": split, "stars": len(result)}
    if "group" in result.column_names and (truth.group != "").any():
        scores["groups"] = _groups(result.filter(truth.group != ""), truth[truth.group != ""])
    if "best_period" in result.column_names and (known := np.isfinite(truth.period)).any():
        scores["periods"] = _periods(result.filter(known), truth[known])
    return scores


def _share(right: np.ndarray) -> float | None:
    return float(right.mean()) if len(right) else None


def _groups(result: pa.Table, truth: Labels) -> dict[str, Any]:
    given, expected = text_column(result, "group"), truth.group
    if (expected == LPV).any():  # The catalogue cannot tell them apart, so neither does the score.
        given, expected = (np.where(np.isin(g, LONG_PERIOD), LPV, g) for g in (given, expected))
    right = given == expected
    answers = np.unique(np.concatenate([given, expected])).tolist()
    by_group: dict[str, dict[str, Any]] = {}
    for group in np.unique(expected).tolist():
        members, claimed = expected == group, given == group
        by_group[group] = {
            "stars": int(members.sum()),
            "precision": _share(right[claimed]),
            "recall": _share(right[members]),
            "f1": float(2 * right[members].sum() / (members.sum() + claimed.sum())),
            "given": {
                answer or "none": int((given[members] == answer).sum()) for answer in answers
            },
        }
    confident = number_column(result, "probability") > 0.9
    return {
        "stars": len(right),
        "right": _share(right),
        "macro_f1": float(np.mean([scores["f1"] for scores in by_group.values()])),
        "confident": _share(confident),
        "confident_right": _share(right[confident]),
        "by_group": by_group,
    }


def _periods(result: pa.Table, truth: Labels) -> dict[str, Any]:
    period = number_column(result, "best_period")
    right, halved, doubled = (truth.is_period(period * factor) for factor in (1, 2, 0.5))
    drift = np.abs(1 / period - 1 / truth.period) * number_column(result, "baseline")
    short = right & (truth.period < DRIFT_BELOW_DAYS) & np.isfinite(drift)

    def agreement(stars: np.ndarray) -> dict[str, Any]:
        return {
            "stars": int(stars.sum()),
            "right": _share(right[stars]),
            "halved": _share(halved[stars]),
            "doubled": _share(doubled[stars]),
            "within_factor_2": _share((right | halved | doubled)[stars]),
        }

    return {
        **agreement(np.ones(len(right), bool)),
        "in_phase": _share(drift[short] < MAX_DRIFT_CYCLES),
        "by_label": {
            label or "none": agreement(truth.label == label)
            for label in np.unique(truth.label).tolist()
        },
    }
