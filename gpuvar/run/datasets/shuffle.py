"""Gathers the rows of shared stars into pieces of their own.

Each piece scatters them into slices, by a hash of the id. A slice that is too large for one piece
is dealt out again by the rest of the hash. Workers share both steps, and resume them.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuvar.batching import joined
from gpuvar.curves import to_arrow
from gpuvar.io.cleaning.rows import Codes
from gpuvar.io.containers import cells
from gpuvar.io.containers.runs import encode
from gpuvar.io.journal import Journal
from gpuvar.run.datasets import loose_rows
from gpuvar.run.datasets.pieces import (
    GROUP_SHIFT,
    MAX_LOOSE_POINTS,
    Piece,
    Record,
    piece_chunks,
    reading_record,
)
from gpuvar.run.datasets.sharing import with_fates
from gpuvar.run.datasets.store import ARROW_OPTIONS, WORK, Store
from gpuvar.run.task import Task

WANTED_SLICES = 64
SLICE_ROWS = 1 << 26
"""The most in a slice, whose pieces are all open at once."""
MAX_SLICE_PIECES = 128
SCATTER_ROWS = 1 << 19
PLAIN = pa.schema(
    field.with_type(pa.string()) if field.type == loose_rows.CODED else field
    for field in loose_rows.SCHEMA
)


def count_slices(pieces: Sequence[Piece], points: int) -> int:
    rows = sum(piece.points * piece.shared / piece.stars for piece in pieces)
    return max(math.ceil(rows / SLICE_ROWS), min(_count_pieces(rows, points), WANTED_SLICES))


def _count_pieces(rows: float, points: int) -> int:
    return max(math.ceil(rows / min(points, MAX_LOOSE_POINTS)), 1)


def scattered_name(piece: Piece, slices: int) -> str:
    return f"{piece.name}-{slices}.dealt"


def scatter(task: Task, store: Store, slices: int, piece: Piece) -> Record:
    """Stores the rows of the piece's shared stars. Batch `n` belongs to slice `n % slices`."""
    journal, rows, name = Journal(), 0, f"{WORK}/{scattered_name(piece, slices)}"
    with (
        store.writing(f"{name}.rows") as file,
        pa.ipc.new_file(file, PLAIN, options=ARROW_OPTIONS) as writer,
    ):
        tables = (table.cast(PLAIN) for table in _shared_rows(task, store, piece, journal))
        for table in joined(tables, SCATTER_ROWS):
            rows += len(table)
            for batch in _dealt(table, slices, 1):
                writer.write_batch(batch)
    for source in piece.files:
        source.check_unchanged()
    record = {"rows": rows, **reading_record(journal, piece.files)}
    store.write_json(name, record)
    return record


def _dealt(table: pa.Table, count: int, spent: int) -> Iterator[pa.RecordBatch]:
    """So many batches that share no star. An earlier deal into `spent` used some of the hash."""
    batch = pa.record_batch([column.combine_chunks() for column in table.columns], PLAIN)
    if count == 1:
        yield batch
        return
    place = (_hashes(batch["id"]) // spent % count).astype(np.uint16 if count < 1 << 16 else int)
    order = np.argsort(place, kind="stable")
    batch = batch.take(to_arrow(order))
    for start, stop in pairwise(np.searchsorted(place[order], np.arange(count + 1))):
        yield batch[start:stop]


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


def gather(
    task: Task, store: Store, mark: str, slices: int, points: int, rows: int, number: int
) -> Record:
    """One slice as pieces of whole stars. The work file `mark` lists what holds the `rows`."""

    def tables() -> Iterator[pa.Table]:
        for name in store.read_json(f"{WORK}/{mark}"):
            with store.reading(f"{WORK}/{name}.rows") as file:
                reader = pa.ipc.open_file(file)
                wanted = range(number, reader.num_record_batches, slices)
                yield from (pa.Table.from_batches([reader.get_batch(n)]) for n in wanted)

    count = min(_count_pieces(rows / slices, points), MAX_SLICE_PIECES)
    names, writers = [f"shared-{number:05}{part:05}-{mark}" for part in range(count)], {}
    with ExitStack() as stack:
        for table in joined(tables(), SCATTER_ROWS):
            for name, batch in zip(names, _dealt(table, count, slices), strict=True):
                if len(batch) and name not in writers:
                    file = stack.enter_context(store.writing(f"{WORK}/{name}.rows"))
                    stream = pa.ipc.new_stream(file, PLAIN, options=ARROW_OPTIONS)
                    writers[name] = stack.enter_context(stream)
                if len(batch):
                    writers[name].write_batch(batch)
    pieces = [vars(Piece(name, loose=f"{WORK}/{name}.rows", stars=1)) for name in sorted(writers)]
    record = {"pieces": pieces, **reading_record(Journal(), [])}
    store.write_json(f"{WORK}/{gathered_name(mark, number)}", record)
    return record
