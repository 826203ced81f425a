"""Measurements as Arrow tables, in which they wait on disk or go through the shuffle.

Nothing has been dropped or corrected yet: that needs whole stars.
"""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpuvar.curves import to_arrow
from gpuvar.io.cleaning.rows import Codes, Rows
from gpuvar.io.containers import cells
from gpuvar.io.containers.runs import encode
from gpuvar.io.journal import Journal
from gpuvar.io.regrouping.census import Chunk, Load
from gpuvar.io.regrouping.rosters import Roster

NAMED = {"band": np.uint16, "camera": np.int32, "reason": np.uint8}
CODED = pa.dictionary(pa.int32(), pa.string())
SCHEMA = pa.schema(
    [
        ("id", CODED),
        ("origin", pa.int64()),  # The file's number, and below it the chunk's place in the file.
        *((name, pa.float64()) for name in ("ra", "dec", "time", "value", "error")),
        *((name, CODED) for name in NAMED),
        ("kind", pa.uint8()),
        ("scale", pa.uint8()),
    ]
)
FILE_SHIFT = 32
LOOSE_TABLE = 1 << 31
"""Beyond the number of any file."""
LOST = "lost"
"""The reason of a row that stands for a star's rows in an unreadable row group."""


def to_table(
    ids: pa.Array, rows: Rows, position: NDArray[np.float64] | None, origin: int, codes: Codes
) -> pa.Table:
    """`ids` is text."""
    count = len(rows.star)

    def coded(values: NDArray[Any], names: pa.Array) -> pa.Array:
        return pa.DictionaryArray.from_arrays(to_arrow(values.astype(np.int32)), names, safe=False)

    place = [pa.nulls(count, pa.float64())] * 2
    if position is not None:
        place = [to_arrow(axis[rows.star]) for axis in position.T]
    columns = [
        coded(rows.star, ids) if not ids.null_count else _with_nulls(ids, rows.star),
        to_arrow(np.full(count, origin)),
        *place,
        *(to_arrow(np.asarray(values, np.float64)) for values in rows[1:4]),
        *(coded(getattr(rows, name), to_arrow(getattr(codes, name).names)) for name in NAMED),
        to_arrow(rows.kind),
        to_arrow(rows.scale),
    ]
    return pa.Table.from_arrays(columns, schema=SCHEMA)


def _with_nulls(ids: pa.Array, star: NDArray[np.int32]) -> pa.Array:
    """Arrow cannot merge dictionaries that hold a null."""
    return ids.take(to_arrow(star)).dictionary_encode()


def lost_stars(ids: pa.Array, origin: int) -> pa.Table:
    codes, empty = Codes(), Rows.join([])
    rows = Rows._make(np.zeros(len(ids), column.dtype) for column in empty)
    rows.star[:], rows.reason[:] = np.arange(len(ids)), codes.reason.code(LOST)
    return to_table(ids, rows, None, origin, codes)


def to_chunk(table: pa.Table, codes: Codes) -> Chunk:
    """Rows in any order, as one chunk with ids in text.

    A star is left out if a file gave some of its rows and lost others.
    """

    def column(name: str) -> pa.Array:
        return table[name].combine_chunks()

    def numbers(name: str) -> NDArray[Any]:
        return cells.to_numpy(column(name), np.nan if table[name].type == pa.float64() else 0)

    def named(name: str) -> NDArray[Any]:
        runs = encode(column(name))
        return runs.spread(
            np.array(getattr(codes, name).codes(runs.values.to_pylist()), NAMED[name])
        )

    runs = encode(column("id"))
    ids, star = runs.values, runs.codes()
    rows = Rows._make(
        [star, *(named(name) if name in NAMED else numbers(name) for name in Rows._fields[1:])]
    )
    position, ra = np.full((len(ids), 2), np.nan), numbers("ra")
    placed = np.flatnonzero(np.isfinite(ra))
    placed = placed[np.argsort(numbers("origin")[placed], kind="stable")][::-1]  # The first stays.
    position[star[placed]] = np.column_stack([ra[placed], numbers("dec")[placed]])
    chunk = Chunk(
        "", LOOSE_TABLE, "", "", Roster(ids, runs.counts()), lambda: lambda _: (rows, position)
    )
    if not (lost := rows.reason == codes.reason.code(LOST)).any():
        return chunk
    pair = star.astype(np.int64) << FILE_SHIFT | numbers("origin") >> FILE_SHIFT
    whole = np.bincount(star[~lost], minlength=len(ids)) > 0
    whole[star[~lost & np.isin(pair, pair[lost])]] = False
    rows = rows.select(~lost)
    return only_stars(chunk, ids, whole)


def only_stars(chunk: Chunk, ids: pa.Array, keep: NDArray[np.bool_]) -> Chunk:
    """The chunk with these ids in place of its own, and without the stars outside `keep`."""

    def kept(load: Load, journal: Journal) -> tuple[Rows, NDArray[np.float64] | None]:
        rows, position = load(journal)
        if keep.all():
            return rows, position
        rows = rows.select(keep[rows.star])
        renumbered = (np.cumsum(keep, dtype=np.int32) - 1)[rows.star]
        return rows._replace(star=renumbered), None if position is None else position[keep]

    roster = Roster(ids.filter(to_arrow(keep)), chunk.roster.counts[keep])
    return Chunk(chunk.file, chunk.raw_table, "", "", roster, lambda: partial(kept, chunk.fetch()))
