"""Chunks of input, in which a star's rows may lie anywhere, dealt out to batches of whole stars."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpuvar.curves import LightCurves, to_arrow
from gpuvar.io.cleaning.prepare import Preparation
from gpuvar.io.cleaning.rows import Rows
from gpuvar.io.journal import Journal, attempt
from gpuvar.io.regrouping.census import Census, Chunk, Load
from gpuvar.io.regrouping.spool import Spool
from gpuvar.io.threads import Step, Threads

BATCH_ROWS = 1 << 19
Piece = Callable[[], Rows]
"""Gives the rows that one chunk has for one batch."""


class _Dealt(NamedTuple):
    pieces: list[tuple[int, Piece]]
    """By the number of their batch."""
    position: NDArray[np.float64] | None


class _Batch(NamedTuple):
    ids: pa.Array
    position: NDArray[np.float64]
    pieces: list[Piece]
    first_star: int
    whole: NDArray[np.bool_]
    """Which stars, from the first on, lost no rows to an unreadable chunk."""


def packed(
    chunks: Sequence[Chunk],
    census: Census,
    prepare: Preparation,
    spool: Spool,
    threads: Threads,
    journal: Journal,
) -> Iterator[tuple[LightCurves, float]]:
    """Each batch as soon as its last rows are in, and the share of the stars that is then done."""

    def pack(batch: _Batch) -> tuple[LightCurves, float, Journal]:
        own, done = Journal(), (batch.first_star + len(batch.whole)) / len(census.ids)
        return prepare(batch.ids, batch.position, _joined(batch), own), done, own

    steps = (
        Step(census.sizes[batch.first_star :][: len(batch.whole)].sum(), partial(pack, batch))
        for batch in _Dealer(chunks, census, spool).batches(threads, journal)
    )
    for curves, done, own in threads.map(steps):
        journal.merge(own)
        yield curves, done


class _Dealer:
    def __init__(self, chunks: Sequence[Chunk], census: Census, spool: Spool) -> None:
        self.chunks, self.census, self.spool = chunks, census, spool
        count = len(census.ids)
        window = (np.cumsum(census.sizes) - census.sizes) // BATCH_ROWS
        self.edges = np.append(np.flatnonzero(np.diff(window, prepend=-1)), count)
        """Batch `n` has the stars from `edges[n]` up to `edges[n + 1]`."""
        # After each chunk, the stars before the first one that is still to come are complete.
        lowest = [stars.min(initial=count, where=stars >= 0) for stars in census.places]
        complete = np.minimum.accumulate([count, *lowest[:0:-1]])[::-1]
        self.due = np.searchsorted(complete, self.edges[1:]).tolist()
        """The number of the chunk that completes each batch."""

    def batches(self, threads: Threads, journal: Journal) -> Iterator[_Batch]:
        census, count = self.census, len(self.census.ids)
        position = np.full((count, 2), np.nan)
        last_table, cut_short = np.full(count, -1), np.zeros(count, bool)
        waiting: defaultdict[int, list[Piece]] = defaultdict(list)
        failed_table, batch = -1, 0
        steps = (
            Step(chunk.roster.counts.sum(), partial(self._deal, number, chunk.fetch()))
            for number, chunk in enumerate(self.chunks)
        )
        for number, (dealt, own) in enumerate(threads.map(steps)):
            raw_table, stars = self.chunks[number].raw_table, census.places[number]
            named = stars[stars >= 0]
            if raw_table != failed_table:
                journal.merge(own)
            if dealt is None or raw_table == failed_table:
                failed_table = raw_table
                cut_short[named[last_table[named] == raw_table]] = True
                for _, piece in dealt.pieces if dealt else ():
                    piece()  # Frees its room in the spool.
            else:
                last_table[named] = raw_table
                for target, piece in dealt.pieces:
                    waiting[target].append(piece)
                if dealt.position is not None and len(named):
                    # The first one stays.
                    new = np.flatnonzero((stars >= 0) & np.isnan(position[stars, 0]))[::-1]
                    position[stars[new]] = dealt.position[new]
            while batch < len(self.due) and self.due[batch] <= number:
                span = slice(*self.edges[batch : batch + 2].tolist())
                pieces, batch = waiting.pop(batch, []), batch + 1
                if (whole := (last_table[span] >= 0) & ~cut_short[span]).any():
                    ids = census.ids[span].filter(to_arrow(whole))
                    yield _Batch(ids, position[span][whole], pieces, span.start, whole)

    def _deal(self, number: int, load: Load) -> tuple[_Dealt | None, Journal]:
        loaded, journal = attempt(self.chunks[number].file, load)
        if loaded is None:
            return None, journal
        rows, position = loaded
        pieces = [
            # Rows that are about to be used are not worth a trip to the disk.
            (
                batch,
                partial(Rows._make, rows)
                if self.due[batch] <= number + 1
                else self.spool.put(rows),
            )
            for batch, rows in _split(
                _renumbered(rows, self.census.places[number], journal), self.edges
            )
        ]
        return _Dealt(pieces, position), journal


def _renumbered(rows: Rows, stars: NDArray[np.int32], journal: Journal) -> Rows:
    """A chunk's rows, with stars numbered as in the run."""
    if len(stars) and stars[0] >= 0 and (len(stars) == 1 or (stars[1:] - stars[:-1] == 1).all()):
        return rows._replace(star=rows.star + stars[0])
    rows = rows._replace(star=stars.take(rows.star))
    if (stars < 0).any():
        if lost := int(((rows.star < 0) & np.isfinite(rows.time) & np.isfinite(rows.value)).sum()):
            journal.dropped["no id"] += lost
        rows = rows.select(rows.star >= 0)
    return rows


def _split(rows: Rows, edges: NDArray[np.int64]) -> Iterator[tuple[int, Rows]]:
    """The rows of each batch."""
    if not len(rows.star):
        return
    first, last = (edges.searchsorted([rows.star.min(), rows.star.max()], "right") - 1).tolist()
    if first == last:
        yield first, rows
        return
    edges = edges[first : last + 2].astype(np.int32)
    if (rows.star[1:] < rows.star[:-1]).any():
        # A batch's number above a row's sorts with SIMD, and keeps the rows of a batch in order.
        bits = len(rows.star).bit_length()
        kind: Any = np.uint32 if len(edges) << bits <= 1 << 32 else np.uint64
        batch_of = np.repeat(np.arange(len(edges) - 1, dtype=kind) << bits, np.diff(edges))
        key = batch_of.take(rows.star - edges[0]) | np.arange(len(rows.star), dtype=kind)
        key.sort()
        rows = rows.select((key & (1 << bits) - 1).astype(np.intp))
    for number, (start, stop) in enumerate(pairwise(np.searchsorted(rows.star, edges)), first):
        if stop > start:
            yield number, rows.select(slice(start, stop))


def _joined(batch: _Batch) -> Rows:
    """The rows of the whole stars, which are numbered from 0."""
    rows = Rows.join([load() for load in batch.pieces])
    batch.pieces.clear()
    rows.star[:] -= batch.first_star
    if not batch.whole.all():
        rows = rows.select(batch.whole[rows.star])
        rows.star[:] = (np.cumsum(batch.whole) - 1)[rows.star]
    return rows
