"""Injection and recovery: how often a period and a group come back, by period and amplitude."""

from itertools import pairwise, product
from typing import Any

import numpy as np

PERIOD_EDGES = (0, 0.2, 1, 5, 30, 150, np.inf)
AMPLITUDE_EDGES = (0, 0.03, 0.1, 0.3, 1, np.inf)


def completeness(
    period: np.ndarray, amplitude: np.ndarray, recovered: dict[str, np.ndarray]
) -> list[dict[str, Any]]:
    """The share of each of `recovered` in each occupied cell of true period and amplitude."""
    spans = list(product(_spans(PERIOD_EDGES), _spans(AMPLITUDE_EDGES)))
    row, column = _bin(period, PERIOD_EDGES), _bin(amplitude, AMPLITUDE_EDGES)
    cell = np.where((period > 0) & (amplitude > 0), row * len(AMPLITUDE_EDGES[1:]) + column, -1)
    stars, *found = (np.bincount(cell + 1, w)[1:].tolist() for w in (None, *recovered.values()))
    return [
        {"period": spans[i][0], "amplitude": spans[i][1], "stars": count}
        | {name: right[i] / count for name, right in zip(recovered, found, strict=True)}
        for i, count in enumerate(stars)
        if count
    ]


def _bin(values: np.ndarray, edges: tuple[float, ...]) -> np.ndarray:
    return (values > np.array(edges[1:-1])[:, None]).sum(axis=0, dtype=np.int8)


def _spans(edges: tuple[float, ...]) -> list[str]:
    return [
        f"<{high:g}" if low == 0 else f">{low:g}" if high == np.inf else f"{low:g}-{high:g}"
        for low, high in pairwise(edges)
    ]
