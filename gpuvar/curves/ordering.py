"""Sorts rows by several columns, quickly where they are nearly in order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def sort_rows(*keys: NDArray[Any]) -> list[NDArray[Any]]:
    """The columns sorted by the first (whole numbers), the second (finite) and then the rest.

    Most inputs are in order already and few rows tie, so each step runs only where it is needed.
    """
    columns, orders = list(keys), iter((_coarse_order, _exact_order))
    while True:
        star, time = columns[:2]
        # The rows that do not come strictly before the next.
        doubtful = (star[1:] == star[:-1]) & (time[1:] <= time[:-1])
        if not (star[1:] < star[:-1]).any():
            if not doubtful.any():
                return columns
            if not (doubtful & (time[1:] != time[:-1])).any():
                return _ties_broken(columns, doubtful)
        order = next(orders)(star, time)
        columns = [column.take(order) for column in columns]


def _ties_broken(columns: list[NDArray[Any]], tie: NDArray[np.bool_]) -> list[NDArray[Any]]:
    """`tie` marks the rows that equal the next in their first two columns."""
    pairs, wrong = np.flatnonzero(tie), []
    for column in columns[2:]:
        above, below = column[pairs], column[pairs + 1]
        wrong.append(pairs[~(above <= below) & (below == below)])  # NaN goes last.
        pairs = pairs[above == below]
    if any(map(len, wrong)):
        run = np.append(0, np.cumsum(~tie))
        rows = np.flatnonzero(np.isin(run, run[np.concatenate(wrong)], kind="table"))
        rest = [np.nan_to_num(column[rows], nan=np.finfo(float).max) for column in columns[2:]]
        order = sort_rows(run[rows], *rest, rows)[-1]
        columns[2:] = [column.copy() for column in columns[2:]]
        for column in columns[2:]:
            column[rows] = column[order]
    return columns


def _coarse_order(star: NDArray[Any], time: NDArray[Any]) -> NDArray[np.int64]:
    """Nearly the order: star, rounded time and row share an integer, which sorts with SIMD."""
    row_bits = len(star).bit_length()
    time_bits = min(62 - row_bits - int(star.max()).bit_length(), 50)
    if time_bits < 1:
        return np.arange(len(star))
    low, high = float(time.min()) / 2, float(time.max()) / 2  # Halves cannot overflow.
    fraction = time * np.float64(0.5)
    fraction -= low
    fraction /= high - low or 1
    fraction *= 2**time_bits - 1
    key = star.astype(np.int64)
    key <<= time_bits
    np.add(key, fraction, out=key, dtype=np.int64, casting="unsafe")
    key <<= row_bits
    key |= np.arange(len(star), dtype=np.uint32)
    key.sort()
    key &= (1 << row_bits) - 1
    return key


def _exact_order(star: NDArray[Any], time: NDArray[Any]) -> NDArray[np.int64]:
    """Complex numbers sort by real and then imaginary part, and quickly when nearly in order."""
    return np.argsort(star + 1j * time.astype(np.float64), kind="stable")
