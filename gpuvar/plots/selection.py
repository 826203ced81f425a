"""Finds stars, by the text of their ids, in results and in streams of light curves."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.curves import LightCurves
from gpuvar.curves.arrow import to_numpy
from gpuvar.errors import GpuvarError
from gpuvar.io.writing.results import read_table


def as_table(given: Any) -> pa.Table:
    """A table from its path, or from anything that Arrow converts."""
    return read_table(given) if isinstance(given, str | os.PathLike) else pa.table(given)


def open_result(given: Any) -> pa.Table:
    result = as_table(given)
    if not {"source_id", "status"} <= set(result.column_names):
        name = given if isinstance(given, str | os.PathLike) else "the table"
        raise GpuvarError(
            f"{name} is no result, since it lacks source_id or status: give the output of "
            "`gpuvar classify` or `gpuvar periods`"
        )
    return result


def checked_output(output: str | os.PathLike[str], suffixes: tuple[str, ...]) -> Path:
    """Refuses, before the work is done, a path that could not be written after it."""
    path = Path(output).expanduser()
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise GpuvarError(f"cannot write {output}: name a file that ends in {', '.join(suffixes)}")
    if not path.parent.is_dir():
        raise GpuvarError(f"cannot write {output}: make the folder {path.parent} first")
    return path


def id_text(table: pa.Table) -> pa.Array:
    return table["source_id"].cast(pa.string()).combine_chunks()


def places(ids: pa.Array, among: pa.Array) -> np.ndarray:
    """Each id's first place among the others, or -1."""
    return to_numpy(pc.index_in(ids, among), -1)


def with_ids(batches: Iterable[LightCurves], ids: pa.Array) -> Iterator[LightCurves]:
    """The batches with only these stars. Reading stops once all are found."""
    missing = len(ids.unique())
    for batch in batches:
        found = np.flatnonzero(places(id_text(batch.stars), ids) >= 0)
        yield batch.take(found)
        if (missing := missing - len(found)) <= 0:
            return


def only_rows(curves: LightCurves, kept: np.ndarray) -> LightCurves:
    """Every star, with the measurements that the mask keeps."""
    return replace(
        curves,
        offsets=np.append(0, np.cumsum(kept))[curves.offsets],
        **{name: getattr(curves, name)[kept] for name in ("time", "mag", "mag_err", "band")},
    )


def class_names(columns: Iterable[str]) -> list[str]:
    """The classes that a result has probabilities for. `prob_lpv` is the sum of two of them."""
    chances = (name for name in columns if name.startswith("prob_") and name != "prob_lpv")
    return [name.removeprefix("prob_") for name in chances]
