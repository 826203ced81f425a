"""Finds the stars that lie in several pieces, by sorting the ids of the whole dump.

In a dump with a row a star, there are none. In a long table in order of ids, there is one at each
cut. In a table in order of time, every star is shared.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuvar.curves import to_arrow
from gpuvar.io.containers import cells
from gpuvar.io.regrouping.census import Chunk, join_by_position
from gpuvar.io.regrouping.sorting import sort_on_disk
from gpuvar.run.datasets.pieces import Piece
from gpuvar.run.datasets.store import WORK, Store, digest

NAMES = pa.schema([("piece", pa.int32()), ("id", pa.string()), ("star", pa.string())])
FATES = NAMES.append(pa.field("shared", pa.bool_()))


def find_shared(
    store: Store, pieces: Sequence[Piece], join_radius: float | None, threads: int
) -> list[Piece]:
    """The pieces with their `fates`, and with names that depend on those."""
    name = f"{WORK}/shared-{digest([piece.name for piece in pieces])}.json"
    if (found := store.read_json(name)) is None:
        found = {}
        for number, fates in _fates(store, pieces, join_radius, threads):
            shared = fates["star"].filter(fates["shared"])
            found[pieces[number].name] = [mark := _digest(fates), pc.count_distinct(shared).as_py()]
            store.write_arrow(f"{WORK}/{pieces[number].name}-{mark}.fates", [fates], FATES)
        store.write_json(name, found)

    def settled(piece: Piece) -> Piece:
        if piece.name not in found:
            return replace(piece, unnamed=())
        mark, shared = found[piece.name]
        name = f"{piece.name}-{mark}"
        return replace(piece, name=name, fates=f"{WORK}/{name}.fates", shared=shared, unnamed=())

    return list(map(settled, pieces))


def _fates(
    store: Store, pieces: Sequence[Piece], join_radius: float | None, threads: int
) -> Iterator[tuple[int, pa.Table]]:
    """For each piece that has any, its ids that are shared or that stand for another."""
    names = _names(store, pieces)
    if join_radius is not None:
        names = _joined(pa.concat_tables(names), join_radius)
    names = (table.select(NAMES.names) for table in names)
    with store.scratch() as folder:
        rows = sum(piece.stars for piece in pieces)
        sort = partial(sort_on_disk, rows=rows, folder=folder, threads=threads)
        path, any_found = str(Path(folder, "fates")), False
        with pa.ipc.new_stream(path, FATES) as writer:
            for table in whole_runs(sort(names, NAMES, ["star"]), "star"):
                starts = _run_starts(table, "star")
                piece = cells.to_numpy(table["piece"].combine_chunks())
                apart = np.minimum.reduceat(piece, starts) < np.maximum.reduceat(piece, starts)
                shared = to_arrow(np.repeat(apart, np.diff(starts, append=len(table))))
                renamed = pc.not_equal(table["id"], table["star"])
                table = table.append_column("shared", shared).filter(pc.or_(shared, renamed))
                writer.write_table(table)
                any_found |= len(table) > 0
        if not any_found:
            return
        with pa.OSFile(path) as file:
            tables = (pa.Table.from_batches([batch]) for batch in pa.ipc.open_stream(file))
            by_piece = sort(tables, FATES, ["piece", "id"])
            for table in whole_runs(by_piece, "piece"):
                for start, stop in pairwise([*_run_starts(table, "piece"), len(table)]):
                    yield table["piece"][start].as_py(), table[start:stop]


def _names(store: Store, pieces: Sequence[Piece]) -> Iterator[pa.Table]:
    """Each piece's ids, and the star that each stands for.

    A file without ids is named after itself, or by its path if another file has the same name.
    """
    owners = Counter(name for name, _ in {tuple(star) for p in pieces for star in p.unnamed})
    for number, piece in enumerate(pieces):
        table = store.read_arrow(piece.ids)
        table = table.filter(pc.is_valid(table["id"]))
        star = table["id"]
        if short := {path: name for name, path in piece.unnamed if path and owners[name] == 1}:
            found = pc.index_in(star, to_arrow(list(short)))
            star = pc.coalesce(to_arrow(list(short.values())).take(found), star)
        numbers = to_arrow(np.full(len(table), number, np.int32))
        yield table.append_column("star", star).append_column("piece", numbers)


def _joined(names: pa.Table, radius: float) -> Iterator[pa.Table]:
    coded = pc.dictionary_encode(names["star"].combine_chunks())
    position = np.column_stack([cells.numbers(names[n].combine_chunks())[0] for n in ("ra", "dec")])
    ids, star = join_by_position(position, coded.dictionary, cells.to_numpy(coded.indices), radius)
    yield names.drop_columns("star").append_column("star", ids.take(to_arrow(star)))


def _digest(fates: pa.Table) -> str:
    columns = [fates[name].cast(pa.string()) for name in ("id", "star", "shared")]
    lines = pc.binary_join_element_wise(*columns, "\0").combine_chunks()
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")
    return hashlib.sha256(text[0].as_buffer()).hexdigest()[:12]


def with_fates(
    store: Store, piece: Piece, chunks: Sequence[Chunk]
) -> Iterator[tuple[pa.Array, NDArray[np.bool_]]]:
    """For each chunk: its stars' ids in text, and which of them are shared."""
    arrays = [
        chunk.roster.ids.cast(pa.string()) for chunk in chunks if chunk.roster.ids is not None
    ]
    ids = pa.concat_arrays(arrays or [to_arrow([])])
    shared = np.zeros(len(ids), bool)
    if piece.fates:
        fates = store.read_arrow(piece.fates)
        found = fates.take(pc.index_in(ids, fates["id"].combine_chunks()))
        ids = pc.coalesce(found["star"].combine_chunks(), ids)
        shared = cells.to_numpy(found["shared"].combine_chunks())
    for start, stop in pairwise(np.cumsum([0, *map(len, arrays)])):
        yield ids[start:stop], shared[start:stop]


def _run_starts(table: pa.Table, key: str) -> np.ndarray:
    """The first row of each run of equal keys."""
    ends = cells.to_numpy(pc.run_end_encode(table[key].combine_chunks()).run_ends)
    return np.append(0, ends[:-1])


def whole_runs(tables: Iterable[pa.Table], key: str) -> Iterator[pa.Table]:
    """The same sorted rows, cut only where the key changes."""
    held: list[pa.Table] = []
    for table in filter(len, tables):
        last = int(_run_starts(table, key)[-1])
        if last or (held and not held[-1][key][-1].equals(table[key][0])):
            yield pa.concat_tables([*held, table[:last]])
            held = []
        held.append(table[last:])
    if held:
        yield pa.concat_tables(held)
