"""Injection and recovery: how often a period and a group come back, by period and amplitude."""

from itertools import pairwise
from typing import Any

import numpy as np

PERIOD_EDGES = (0, 0.2, 1, 5, 30, 150, np.inf)
AMPLITUDE_EDGES = (0, 0.03, 0.1, 0.3, 1, np.inf)


def completeness(
    period: np.ndarray, amplitude: np.ndarray, recovered: dict[str, np.ndarray]
) -> list[dict[str, Any]]:
    """The share of each of `recovered` in each occupied cell of true period and amplitude."""
    cells = []
    for shortest, longest in pairwise(PERIOD_EDGES):
        for least, most in pairwise(AMPLITUDE_EDGES):
            stars = (
                (period > shortest)
                & (period <= longest)
                & (amplitude > least)
                & (amplitude <= most)
            )
            if stars.any():
                cell = {"period": _span(shortest, longest), "amplitude": _span(least, most)}
                shares = {name: float(right[stars].mean()) for name, right in recovered.items()}
                cells.append({**cell, "stars": int(stars.sum()), **shares})
    return cells


def _span(low: float, high: float) -> str:
    return f"<{high:g}" if low == 0 else f">{low:g}" if high == np.inf else f"{low:g}-{high:g}"
