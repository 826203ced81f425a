"""Gathers the rows of shared stars into pieces of their own.

Each piece scatters them into slices, by a hash of the id. Each slice is then sorted on disk and cut
between stars. Slices keep every sort small, and let workers share the sorting and resume it.
"""

import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuvar.batching import joined
from gpuvar.curves import to_arrow
from gpuvar.io import cells
from gpuvar.io.journal import Journal
from gpuvar.io.rows import Codes
from gpuvar.io.runs import encode
from gpuvar.io.sorting import run_starts, sort_on_disk, whole_runs
from gpuvar.survey import loose_rows
from gpuvar.survey.pieces import (
    GROUP_SHIFT,
    MAX_LOOSE_POINTS,
    Piece,
    Record,
    piece_chunks,
    reading_record,
)
from gpuvar.survey.sharing import with_fates
from gpuvar.survey.store import ARROW_OPTIONS, WORK, Store
from gpuvar.survey.task import Task

SLICE_PARTS = 2
"""A slice has at least so many parts' rows..."""
SLICE_ROWS = 1 << 26
"""...and at most so many, which a sort with little memory can still merge in one pass."""
WANTED_SLICES = 16
SCATTER_ROWS = 1 << 19
PLAIN = pa.schema(
    field.with_type(pa.string()) if field.type == loose_rows.CODED else field
    for field in loose_rows.SCHEMA
)
_sorting = threading.Lock()
"""One sort at a time in a process, so that their memory does not add up."""


def count_slices(pieces: Sequence[Piece], points: int) -> int:
    rows = sum(piece.points * piece.shared / piece.stars for piece in pieces)
    least = SLICE_PARTS * min(points, MAX_LOOSE_POINTS)
    return max(math.ceil(rows / SLICE_ROWS), 1, min(int(rows / least), WANTED_SLICES))


def scattered_name(piece: Piece, slices: int) -> str:
    return f"{piece.name}-{slices}.scattered"


def scatter(task: Task, store: Store, slices: int, piece: Piece) -> Record:
    """Stores the rows of the piece's shared stars. Batch `n` belongs to slice `n % slices`."""
    journal, name = Journal(), f"{WORK}/{scattered_name(piece, slices)}"
    with (
        store.writing(f"{name}.rows") as file,
        pa.ipc.new_file(file, PLAIN, options=ARROW_OPTIONS) as writer,
    ):
        tables = (table.cast(PLAIN) for table in _shared_rows(task, store, piece, journal))
        for table in joined(tables, SCATTER_ROWS):
            batch = pa.record_batch([column.combine_chunks() for column in table.columns], PLAIN)
            place = _hashes(batch["id"]) % slices
            order = np.argsort(place.astype(np.uint16 if slices < 1 << 16 else int), kind="stable")
            batch = batch.take(to_arrow(order))
            for start, stop in pairwise(np.searchsorted(place[order], np.arange(slices + 1))):
                writer.write_batch(batch[start:stop])
    for source in piece.files:
        source.check_unchanged()
    record = reading_record(journal, piece.files)
    store.write_json(name, record)
    return record


def _hashes(ids: pa.Array) -> NDArray[np.int64]:
    """The same on every machine and with every version of the libraries."""
    runs = encode(ids)
    text, ends = cells.text_bytes(runs.values)
    place = np.arange(len(text), dtype=np.int32) - np.repeat(ends[:-1], np.diff(ends))
    weights = np.cumprod(np.full(place.max(initial=0) + 1, 0x9E3779B97F4A7C15, np.uint64))
    sums = np.diff(np.append(np.uint64(0), np.cumsum(text * weights[place]))[ends])
    return runs.spread((sums >> 33).astype(np.int64))


def _shared_rows(task: Task, store: Store, piece: Piece, journal: Journal) -> Iterator[pa.Table]:
    if piece.loose:
        table, fates = store.read_arrow(piece.loose), store.read_arrow(piece.fates)
        fates = fates.filter(fates["shared"])
        at = pc.index_in(table["id"].cast(pa.string()), fates["id"].combine_chunks())
        yield table.filter(pc.is_valid(at)).set_column(0, "id", fates["star"].take(at.drop_null()))
    codes = Codes()
    found = list(piece_chunks(task, store, replace(piece, loose=""), codes, journal))
    if journal.failures:  # Without its ids, there is no telling which stars are whole.
        raise OSError(journal.failures[0])
    fated = zip(found, with_fates(store, piece, [chunk for _, chunk in found]), strict=True)
    for _, run in groupby(fated, lambda item: item[0][0] >> GROUP_SHIFT):
        row_group, failed = list(run), False
        if not any(shared.any() for _, (_, shared) in row_group):
            continue
        for (origin, chunk), (ids, shared) in row_group:
            table, own = None, ids.filter(to_arrow(shared))
            if not failed:
                with journal.reading(chunk.file):
                    rows, position = loose_rows.only_stars(chunk, ids, shared).fetch()(journal)
                    table = loose_rows.to_table(own, rows, position, origin, codes)
            failed = table is None
            yield loose_rows.lost_stars(own, origin) if failed else table


def gathered_name(mark: str, number: int) -> str:
    return f"{mark}-{number}.gathered"


def gather(task: Task, store: Store, mark: str, slices: int, points: int, number: int) -> Record:
    """One slice as pieces of whole stars. The work file `mark` lists the scattered pieces."""

    def tables() -> Iterator[pa.Table]:
        for name in store.read_json(f"{WORK}/{mark}"):
            with store.reading(f"{WORK}/{name}.rows") as file:
                reader = pa.ipc.open_file(file)
                wanted = range(number, reader.num_record_batches, slices)
                yield from (pa.Table.from_batches([reader.get_batch(n)]) for n in wanted)

    pieces = []
    with _sorting, store.scratch() as folder:
        keys, threads = ["id", "origin"], task.host_threads
        rows = whole_runs(sort_on_disk(tables(), PLAIN, keys, SLICE_ROWS, folder, threads), "id")
        for part, run in groupby(_numbered(rows, min(points, MAX_LOOSE_POINTS)), lambda n: n[0]):
            name = f"shared-{number:05}{part:05}-{mark}"
            pieces.append(vars(Piece(name, loose=f"{WORK}/{name}.rows", stars=1)))
            store.write_arrow(f"{WORK}/{name}.rows", (table for _, table in run), PLAIN)
    record = {"pieces": pieces, **reading_record(Journal(), [])}
    store.write_json(f"{WORK}/{gathered_name(mark, number)}", record)
    return record


def _numbered(tables: Iterable[pa.Table], points: int) -> Iterator[tuple[int, pa.Table]]:
    """A star goes to the piece in which its first row falls, however the stream was cut."""
    before = 0
    for table in tables:
        starts = run_starts(table, "id")
        numbers, first = np.unique((before + starts) // points, return_index=True)
        edges = pairwise([*starts[first], len(table)])
        yield from ((int(n), table[a:b]) for n, (a, b) in zip(numbers, edges, strict=True))
        before += len(table)
