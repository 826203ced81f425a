"""A long table that is on a GPU already, as a cuDF frame or a dict of CuPy arrays."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from gpuvar.curves import LightCurves, to_arrow
from gpuvar.curves.placement import looks_like_magnitudes, namespace, on_gpu, to_host
from gpuvar.io.cleaning.times import FULL_JD, MAX_REDUCED_JD
from gpuvar.io.reader import Reader

NEEDED, OPTIONAL = {"source_id", "time", "mag"}, {"mag_err", "band"}


def is_on_gpu(table: object) -> bool:
    if isinstance(table, Mapping):
        return bool(table) and all(map(on_gpu, table.values()))
    return "cudf" in sys.modules and isinstance(table, sys.modules["cudf"].DataFrame)


def pack_table(table: Any) -> LightCurves | None:
    """What the reader would give, with the rows still on the GPU.

    None if the reader has more to do than drop missing rows and sort the others.
    """
    columns = {name: table[name] for name in table}
    if not NEEDED <= set(columns) <= NEEDED | OPTIONAL:
        return None
    lengths = {column.shape for column in columns.values()}
    numbers = [columns[name] for name in ("time", "mag", "mag_err") if name in columns]
    if lengths != {(len(columns["time"]),)} or not len(columns["time"]):
        return None
    if columns["time"].dtype != np.float64 or any(c.dtype.kind != "f" for c in numbers):
        return None
    time, mag, *errors = (c if on_gpu(c) else c.to_cupy(na_value=np.nan) for c in numbers)
    mag_err = errors[0] if errors else mag * np.nan
    if not (_looks_like_days(time) and looks_like_magnitudes(mag, mag_err)):
        return None
    stars = _factorised(columns["source_id"])
    bands = _factorised(columns["band"]) if "band" in columns else (None, to_arrow([""]))
    if stars is None or bands is None:
        return None

    # The reader checks the ids and describes the stars, from one made-up row for each.
    (star, ids), (band, band_names) = stars, bands
    ones = to_arrow(np.ones(len(ids)))
    described = Reader(pa.table({"source_id": ids, "time": ones, "mag": ones}))
    known = LightCurves.concatenate(list(described)).stars
    if len(known) != len(ids):
        return None
    names = [name.strip() for name in band_names.cast(pa.string()).to_pylist()]
    curves = LightCurves.from_rows(ids, star, time, mag, mag_err, band, names)
    place = known.column_names.index("n_dropped")
    dropped = known.field(place), curves.stars["n_dropped"]
    return replace(curves, stars=known.set_column(place, *dropped))


def _looks_like_days(time: Any) -> bool:
    """All full Julian dates, or all reduced ones."""
    missing = ~namespace(time).isfinite(time)
    full, reduced = (time > FULL_JD[0]) & (time < FULL_JD[1]), abs(time) <= MAX_REDUCED_JD
    return bool(to_host((full | missing).all() | (reduced | missing).all()))


def _factorised(column: Any) -> tuple[Any, pa.Array] | None:
    """Each row's place among the column's values, and those in the order of their first rows."""
    if column.dtype.kind == "f" or (not on_gpu(column) and column.null_count):
        return None
    codes, values = (column, None) if on_gpu(column) else column.factorize()
    xp = namespace(codes)
    distinct, first_row, place = xp.unique(codes, return_index=True, return_inverse=True)
    order = np.argsort(to_host(first_row))
    found = to_arrow(to_host(distinct)[order])
    if values is not None:
        found = pa.array(values.to_arrow().take(found))
    return xp.asarray(np.argsort(order))[place], found
