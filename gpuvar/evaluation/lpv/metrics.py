"""The scores of section 3 (equations 6 to 10)."""

from typing import Any

import numpy as np

from gpuvar.evaluation.scoring import ratio
from gpuvar.models.lpv.classes import CLASSES, is_lpv


def binary_scores(truth: np.ndarray, claimed: np.ndarray) -> dict[str, Any]:
    """None where a score has no stars to rest on."""
    positives, negatives = int(truth.sum()), int((~truth).sum())
    found, rejected = (truth & claimed).sum(), (~truth & ~claimed).sum()
    recall, true_negative_rate = ratio(found, positives), ratio(rejected, negatives)
    g_mean = None
    if recall is not None and true_negative_rate is not None:
        share = positives / len(truth)
        g_mean = recall**share * true_negative_rate ** (1 - share)
    return {
        "stars": positives,
        "recall": recall,
        "true_negative_rate": true_negative_rate,
        "precision": ratio(found, claimed.sum()),
        "f_measure": ratio(2 * found, positives + claimed.sum()),
        "weighted_g_mean": g_mean,
    }


def class_scores(truth: np.ndarray, given: np.ndarray) -> dict[str, Any]:
    """Both kinds of LPV together and each class against the rest, and the confusion matrix."""
    classes = list(enumerate(CLASSES))
    return {
        "scores": {
            "LPV": binary_scores(is_lpv(truth), is_lpv(given)),
            **{name: binary_scores(truth == i, given == i) for i, name in classes},
        },
        "confusion": {
            name: {other: int(((truth == i) & (given == j)).sum()) for j, other in classes}
            for i, name in classes
        },
    }


def as_text(rows: dict[str, dict[str, Any]]) -> str:
    """Counts and shares in aligned columns."""
    widths = {name: max(len(name), 7) for name in next(iter(rows.values()))}
    lines = [" " * 7 + "".join(f"  {name:>{width}}" for name, width in widths.items())]
    for title, row in rows.items():
        cells = (
            "-" if v is None else format(v, "," if type(v) is int else ".2%") for v in row.values()
        )
        lines.append("  ".join([f"{title:7}", *map(str.rjust, cells, widths.values())]))
    return "\n".join(lines)
