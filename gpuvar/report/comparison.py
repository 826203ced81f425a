"""A result beside a catalogue: which stars are wrong, and the scores that the page shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from gpuvar.models.labels import Labels, number_column
from gpuvar.models.scoring import class_scores, matched, paired_groups, score, scored_truth

CALIBRATION_EDGES = (0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.001)


@dataclass(frozen=True)
class Comparison:
    """Each array has an entry for every star of the result."""

    truth: Labels
    expected: np.ndarray
    given: np.ndarray
    """The classes as the confusion matrix has them, and "" for a star that it leaves out."""
    period_outcome: np.ndarray
    """right, halved, doubled or other, for `best_period`; "" for a star that is not scored."""
    scores: dict[str, Any]
    matched: dict[str, int]


def compare(result: pa.Table, labels: pa.Table, split: str | None) -> Comparison:
    """The figures are those of `gpuvar evaluate`. An lpv result is scored as LPV or not."""
    match = matched(result, labels)
    scores, truth = score(result, match, split), scored_truth(result, match.labels)
    scored = (truth.split == scores["split"]) | (scores["split"] == "all")
    known = scored & (truth.group != "") & ("groups" in scores)
    given, expected, confidence = paired_groups(result, np.where(known, truth.group, ""))
    shown = {"split": scores["split"], "periods": scores.get("periods")}
    if known.any():
        shown["groups"] = class_scores(given[known], expected[known])
        shown["calibration"] = _calibration(confidence[known], (given == expected)[known])

    period = number_column(result, "best_period")
    outcome = np.select(
        [
            ~(scored & np.isfinite(truth.period)),
            *(truth.is_period(period * f) for f in (1, 2, 0.5)),
        ],
        ["", "right", "halved", "doubled"],
        "other",
    )
    given = np.where(known, np.where(given == "", "none", given), "")
    return Comparison(match.labels, expected, given, outcome, shown, match.counts)


def _calibration(confidence: np.ndarray, right: np.ndarray) -> list[dict[str, float]]:
    bins = np.digitize(confidence, CALIBRATION_EDGES)
    return [
        {
            "stars": int(members.sum()),
            "probability": float(confidence[members].mean()),
            "right": float(right[members].mean()),
        }
        for members in (bins == i for i in range(1, len(CALIBRATION_EDGES)))
        if members.any()
    ]
