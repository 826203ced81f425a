"""Zero-point offsets between the cameras, telescopes or observers that measured one star."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuvar.curves.ordering import sort_rows
from gpuvar.io.cleaning.group_statistics import medians, number_pairs, spreads

MIN_POINTS = 10
MAX_GAP_DAYS = 5.0
SIGNIFICANCE = 3.0
MEDIAN_ERROR = 1.2533
"""The standard error of a median, in standard errors of the mean."""


def camera_offsets(
    curve: NDArray[Any], camera: NDArray[Any], time: NDArray[Any], mag: NDArray[Any]
) -> NDArray[np.float64]:
    """What to subtract from each row to put its camera on its curve's (star's and band's) scale.

    A camera is compared with the curve's busiest one at nearby times, since the medians of a Mira
    differ from season to season. Cameras that never overlap are compared by their medians, if the
    star does not vary slowly. Only a significant offset counts, and the curve's median stays put.
    """
    group, curve_of = number_pairs(curve, camera)
    count, size = len(curve_of), np.bincount(group)
    by_size = np.lexsort((-size, curve_of))
    reference = by_size[np.searchsorted(curve_of, curve_of)]
    in_group, in_time, in_mag = sort_rows(group, time, mag)

    near, near_error, pairs = _nearby_offsets(in_group, in_time, in_mag, reference)
    level = medians(group, mag, count)
    spread = spreads(group, mag, level)
    same = in_group[1:] == in_group[:-1]
    step = medians(in_group[1:][same], np.abs(np.diff(in_mag))[same], count)
    steady = (step >= 0.5 * spread) & (size >= MIN_POINTS)  # White noise steps by 0.95 sigma.
    level_error = MEDIAN_ERROR * spread / np.sqrt(size)
    apart = np.where(steady & steady[reference], level - level[reference], 0)

    overlap = pairs >= MIN_POINTS
    offset = np.where(overlap, near, apart)
    error = np.where(overlap, near_error, np.hypot(level_error, level_error[reference]))
    shift = np.where(np.abs(offset) > SIGNIFICANCE * error, offset, 0)[group]
    curves = int(curve_of[-1]) + 1
    return shift + (medians(curve, mag - shift, curves) - medians(curve, mag, curves))[curve]


def _nearby_offsets(
    group: NDArray[Any], time: NDArray[Any], mag: NDArray[Any], reference: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Each group's median offset from its reference's nearest points; its error; their number."""
    count, target = len(reference), reference[group]
    edges = np.searchsorted(group, np.arange(count + 1))
    # Complex numbers sort by their real parts and then their imaginary ones.
    after = np.searchsorted(group + 1j * time, target + 1j * time)
    before, after = (np.clip(n, edges[target], edges[target + 1] - 1) for n in (after - 1, after))
    nearest = np.where(time - time[before] <= time[after] - time, before, after)
    paired = (group != target) & (np.abs(time - time[nearest]) <= MAX_GAP_DAYS)
    group, nearest, difference = group[paired], nearest[paired], (mag - mag[nearest])[paired]
    offset = medians(group, difference, count)
    # Many points that share one neighbour are one comparison.
    fresh = (np.diff(nearest, prepend=-1) != 0) | (np.diff(group, prepend=-1) != 0)
    pairs = np.bincount(group[fresh], minlength=count)
    error = MEDIAN_ERROR * spreads(group, difference, offset) / np.sqrt(np.maximum(pairs, 1))
    return offset, error, pairs
