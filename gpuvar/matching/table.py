"""The table that `gpuvar crossmatch` writes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.curves import LightCurves, id_field
from gpuvar.errors import GpuvarError
from gpuvar.io import Reader
from gpuvar.io.containers.names import PATTERNS
from gpuvar.io.writing.results import read_table
from gpuvar.matching.catalogue import ID_SPELLINGS, find_column
from gpuvar.matching.cds import fetch
from gpuvar.matching.join import StarTables

COUNTED = {
    "ra": "a position",
    "bp_rp": "BP-RP",
    "j_k": "J-Ks",
    "w1_w2": "W1-W2",
    "distance": "a distance",
}
UPLOAD = {
    "source_id": (*(f"({pattern})01" for pattern in PATTERNS["source_id"]), "cntr01"),
    "ra": ("ra01",),
    "dec": ("dec01",),
}
"""IRSA answers with the uploaded columns, ending in _01, and numbers their rows in cntr_01."""


def star_table(
    reader: Reader,
    paths: Sequence[str],
    is_table: bool,
    cds: bool,
    url: str | None,
    report: Callable[[str], None],
) -> Iterator[pa.Table]:
    """A generator, so that a bad output path is refused before any work is done."""
    if url and not cds:
        raise GpuvarError("--cds-url needs --cds")
    if not (paths or cds or is_table):
        raise GpuvarError("there is nothing to match with: give --stars TABLE, or --cds")
    uploads = []
    if is_table:
        paths = [*map(str, reader.inputs), *paths]
        inputs = [_inputs(path) for path in paths[: len(reader.inputs)]]
        stars = pa.concat_tables(map(_ids, inputs), promote_options="permissive")
        uploads = [table for table in inputs if "ra" in table.column_names]
    else:
        stars = LightCurves.concatenate([_without_points(batch) for batch in reader]).stars
    tables = StarTables.open([*uploads, *paths])
    if cds:
        tables = StarTables((*tables.catalogues, *fetch(tables.join(stars), url, report)))
    stars = tables.join(stars)
    counts = (f"{len(stars) - stars[name].null_count:,} {what}" for name, what in COUNTED.items())
    yield stars
    report(f"Of {len(stars):,} stars, these have: {', '.join(counts)}")


def _inputs(path: str) -> pa.Table:
    """The table's ids or, if it is an answer from IRSA, the ids and positions that were sent."""
    table = read_table(path)
    sent = [find_column(spellings, table.column_names) for spellings in UPLOAD.values()]
    if all(sent):
        return table.select(sent).rename_columns(list(UPLOAD))
    if (key := find_column(ID_SPELLINGS, table.column_names)) is None:
        raise GpuvarError(f"{path} has no column of ids, such as source_id or name")
    return table.select([key]).rename_columns(["source_id"])


def _ids(table: pa.Table) -> pa.Table:
    ids = pc.unique(table["source_id"]).drop_null()
    return pa.table([ids], schema=pa.schema([id_field(ids.type)]))


def _without_points(curves: LightCurves) -> LightCurves:
    kept = [name for name in ("source_id", "ra", "dec") if name in curves.stars.column_names]
    empty = curves.take([])
    return replace(empty, stars=curves.stars.select(kept), offsets=0 * curves.offsets)
