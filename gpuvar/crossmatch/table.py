"""The table that `gpuvar crossmatch` writes."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.crossmatch.catalogue import ID_SPELLINGS, find_column
from gpuvar.crossmatch.cds import fetch
from gpuvar.crossmatch.join import StarTables
from gpuvar.curves import LightCurves, id_field
from gpuvar.errors import GpuvarError
from gpuvar.io import Reader
from gpuvar.io.results import read_table

COUNTED = {
    "ra": "a position",
    "bp_rp": "BP-RP",
    "j_k": "J-Ks",
    "w1_w2": "W1-W2",
    "distance": "a distance",
}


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
    if is_table:
        paths = [*map(str, reader.inputs), *paths]
        stars = pa.concat_tables(
            map(_ids, paths[: len(reader.inputs)]), promote_options="permissive"
        )
    else:
        stars = LightCurves.concatenate([_without_points(batch) for batch in reader]).stars
    tables = StarTables.open(paths)
    if cds:
        tables = StarTables((*tables.catalogues, *fetch(tables.join(stars), url, report)))
    stars = tables.join(stars)
    counts = (f"{len(stars) - stars[name].null_count:,} {what}" for name, what in COUNTED.items())
    yield stars
    report(f"Of {len(stars):,} stars, these have: {', '.join(counts)}")


def _ids(path: str) -> pa.Table:
    table = read_table(path)
    if (key := find_column(ID_SPELLINGS, table.column_names)) is None:
        raise GpuvarError(f"{path} has no column of ids, such as source_id or name")
    ids = pc.unique(table[key]).drop_null()
    return pa.table([ids], schema=pa.schema([id_field(ids.type)]))


def _without_points(curves: LightCurves) -> LightCurves:
    kept = [name for name in ("source_id", "ra", "dec") if name in curves.stars.column_names]
    empty = curves.take([])
    return replace(empty, stars=curves.stars.select(kept), offsets=0 * curves.offsets)
