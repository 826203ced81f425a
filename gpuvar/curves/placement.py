"""Arrays that may lie on a GPU, and the packing of a batch's rows there."""

import sys
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from gpuvar.curves.sentinels import FAINTEST_MAG


def namespace(array: object) -> ModuleType:
    """CuPy for its own arrays, and otherwise NumPy."""
    cupy = sys.modules.get("cupy")
    return cupy if cupy and isinstance(array, cupy.ndarray) else np


def on_gpu(array: object) -> bool:
    return namespace(array) is not np


def to_host(array: Any) -> Any:
    return array.get() if on_gpu(array) else array


def looks_like_magnitudes(mag: Any, mag_err: Any) -> bool:
    """Whether no value can be a stand-in for a missing one, which only the host tells apart."""
    xp = namespace(mag)
    odd = xp.isfinite(mag) & ((mag <= 0) | (mag > FAINTEST_MAG))
    odd |= xp.isfinite(mag_err) & (mag_err > FAINTEST_MAG)
    return not to_host(odd.any())


class PackedRows(NamedTuple):
    offsets: np.ndarray
    dropped: np.ndarray
    """On the host, for each star."""
    time: Any
    mag: Any
    mag_err: Any
    band: Any


def pack_on_gpu(count: int, star: Any, time: Any, mag: Any, mag_err: Any, band: Any) -> PackedRows:
    """The usable rows of `count` stars, in the order that `LightCurves` promises."""
    xp = namespace(time)
    time, mag, mag_err = (column.astype(np.float64) for column in (time, mag, mag_err))
    mag_err = xp.where(mag_err > 0, mag_err, np.inf)  # Unknown errors sort last.
    given = np.zeros(count, np.int64)
    if len(star):
        given = to_host(xp.bincount(star, minlength=count))
    rows = xp.flatnonzero(xp.isfinite(time) & xp.isfinite(mag))
    keys = [column[rows] for column in (mag_err, mag, band, time, star)]
    time, star = keys[-2:]
    in_order = (star[1:] > star[:-1]) | ((star[1:] == star[:-1]) & (time[1:] > time[:-1]))
    if not to_host(in_order.all()):
        order = xp.lexsort(xp.stack([key.astype(np.float64) for key in keys]))
        keys = [key[order] for key in keys]
    mag_err, mag, band, time, star = keys
    mag_err, band = xp.where(mag_err < np.inf, mag_err, np.nan), band.astype(np.uint8)
    # Fetching this also waits for the rest, which other streams will read.
    offsets = to_host(xp.searchsorted(star, xp.arange(count + 1))).astype(np.int64)
    return PackedRows(offsets, given - np.diff(offsets), time, mag, mag_err, band)
