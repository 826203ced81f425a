"""Lists of arrays, one array a star, as flat columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuvar.curves.arrow import distinct
from gpuvar.curves.placement import namespace, on_gpu, to_host
from gpuvar.errors import GpuvarError


def flatten(
    name: str, arrays: Sequence[Any], unit: str, counts: list[int] | None = None
) -> tuple[NDArray[np.float64], list[int]]:
    """An array a star as one array in `unit`, and their lengths, which must equal `counts`."""
    try:
        # A GPU's arrays stay there if all are.
        xp = namespace(arrays[0]) if len(arrays) and all(map(on_gpu, arrays)) else np
        plain = [
            a
            if xp is not np or (type(a) is np.ndarray and a.dtype.kind == "f")
            else _plain(a, unit)
            for a in arrays
        ]
    except (TypeError, ValueError) as error:
        raise GpuvarError(f"{name} must be a list of arrays of numbers: {error}") from None
    if any(array.ndim != 1 for array in plain):
        raise GpuvarError(f"{name} must be a list of arrays, one a star; for one star, [{name}]")
    lengths = [len(array) for array in plain]
    if counts is not None and len(lengths) != len(counts):
        raise GpuvarError(f"times has {len(counts)} stars and {name} has {len(lengths)}")
    if counts is not None and lengths != counts:
        star = int(np.argmax(np.not_equal(lengths, counts)))
        raise GpuvarError(f"star {star} has {counts[star]} times and {lengths[star]} {name}")
    return xp.concatenate([xp.empty(0), *plain], dtype=np.float64), lengths


def _plain(array: Any, unit: str) -> NDArray[np.float64]:
    array = to_host(array)
    mask = array.mask if hasattr(array, "filled") or hasattr(array, "jd") else False
    if hasattr(array, "jd"):
        array = array.jd
    elif np.asarray(array).dtype.kind in "mM":
        raise TypeError("give days, or an astropy Time")
    elif getattr(array, "unit", None) is not None:
        # A magnitude system such as ABmag is a function of a flux, and is in magnitudes already.
        own = getattr(array.unit, "function_unit", array.unit)
        array = np.asarray(array, np.float64) * own.to(unit)
    values = np.asarray(array, np.float64)
    return np.where(mask, np.nan, values) if np.any(mask) else values


def flatten_bands(bands: Sequence[Any], counts: list[int]) -> tuple[NDArray[np.integer], list[str]]:
    """Each point's place among the bands' names, and those names."""
    each = [np.asarray(to_host(band), str) for band in bands]
    if len(each) != len(counts) or any(
        band.shape not in ((), (1,), (count,)) for band, count in zip(each, counts, strict=False)
    ):
        raise GpuvarError("bands needs, for each star, one name or a name a point")
    names, band = distinct(np.concatenate(each, axis=None))
    sizes = np.array([given.size for given in each])
    if (sizes != counts).any():
        band = np.repeat(band, np.repeat(np.where(sizes == 1, counts, 1), sizes))
    return band, names
