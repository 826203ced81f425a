"""Statistics of many groups of rows at once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuvar.curves.ordering import sort_rows


def medians(group: NDArray[Any], values: NDArray[Any], count: int) -> NDArray[np.float64]:
    """The median of the finite values of each of `count` groups; NaN where there are none.

    Of two middle values it takes the lower, so right ascensions either side of 0 never give 180.
    """
    return quantiles(group, values, count, 0.5)


def quantiles(
    group: NDArray[Any], values: NDArray[Any], count: int, share: float
) -> NDArray[np.float64]:
    """The finite value that lies `share` of the way through each group, rounding down."""
    finite = np.isfinite(values)
    group, values = sort_rows(group[finite], values[finite])
    edges = np.searchsorted(group, np.arange(count + 1))
    result, filled = np.full(count, np.nan), edges[1:] > edges[:-1]
    result[filled] = values[(edges[:-1] + ((np.diff(edges) - 1) * share).astype(int))[filled]]
    return result


def spreads(
    group: NDArray[Any], values: NDArray[Any], centres: NDArray[Any]
) -> NDArray[np.float64]:
    """The standard deviation of each group, from its median absolute deviation."""
    return 1.4826 * medians(group, np.abs(values - centres[group]), len(centres))


def number_pairs(
    major: NDArray[Any], minor: NDArray[Any]
) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """A number for each row's pair of codes, in their order, and the major code of each pair."""
    width = int(minor.max(initial=0)) + 1
    keys = major.astype(np.int64) * width + minor
    if (size := (int(major.max(initial=0)) + 1) * width) > 4 * len(keys):
        pairs, number = np.unique(keys, return_inverse=True)
        return number, pairs // width
    used = np.bincount(keys, minlength=size) > 0
    return (np.cumsum(used) - 1)[keys], np.flatnonzero(used) // width
