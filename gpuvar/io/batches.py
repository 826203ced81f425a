"""Chunks of input, in which a star's rows may lie anywhere, dealt out to batches of whole stars."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpuvar.curves import to_arrow
from gpuvar.io.census import Census, Chunk
from gpuvar.io.journal import Journal
from gpuvar.io.rows import Rows, Spool

BATCH_ROWS = 1 << 19


class Batch(NamedTuple):
    ids: pa.Array
    position: NDArray[np.float64]
    rows: Rows
    fraction_done: float


def deal(
    chunks: Sequence[Chunk], census: Census, spool: Spool, journal: Journal
) -> Iterator[Batch]:
    """Loads the chunks in order, and gives each batch as soon as its last rows are in."""
    count = len(census.ids)
    window = (np.cumsum(census.sizes) - census.sizes) // BATCH_ROWS
    edges = np.append(np.flatnonzero(np.diff(window, prepend=-1)), count)
    # After each chunk, the stars before the first one that is still to come are complete.
    lowest = [stars.min(initial=count, where=stars >= 0) for stars in census.places]
    complete = np.minimum.accumulate([count, *lowest[:0:-1]])[::-1]

    position = np.full((count, 2), np.nan)
    last_sheet, cut_short = np.full(count, -1), np.zeros(count, bool)
    waiting: defaultdict[int, list[Callable[[], Rows]]] = defaultdict(list)
    failed_sheet, batch = -1, 0
    for chunk, stars, done in zip(chunks, census.places, complete, strict=True):
        rows, named = None, stars[stars >= 0]
        if chunk.sheet != failed_sheet:
            with journal.reading(chunk.file):
                rows = _load(chunk, stars, position, journal)
        if rows is None:
            failed_sheet = chunk.sheet
            cut_short[named[last_sheet[named] == chunk.sheet]] = True
        else:
            last_sheet[named] = chunk.sheet
            for number, piece in _split(rows, edges):
                waiting[number].append(spool.put(piece))
        while batch + 1 < len(edges) and edges[batch + 1] <= done:
            span = slice(*edges[batch : batch + 2].tolist())
            pieces = [load() for load in waiting.pop(batch, [])]
            batch += 1
            if (whole := (last_sheet[span] >= 0) & ~cut_short[span]).any():
                ids = census.ids[span].filter(to_arrow(whole))
                joined = _join(pieces, span.start, whole)
                yield Batch(ids, position[span][whole], joined, span.stop / count)


def _load(
    chunk: Chunk, stars: NDArray[np.int32], position: NDArray[np.float64], journal: Journal
) -> Rows:
    """The chunk's rows, with stars numbered as in the run. Fills in their positions."""
    rows, found = chunk.load()
    named = stars >= 0
    if found is not None and named.any():
        new = np.flatnonzero(named & np.isnan(position[stars, 0]))[::-1]  # The first one stays.
        position[stars[new]] = found[new]
    if len(stars) and named.all() and (stars[1:] - stars[:-1] == 1).all():
        return rows._replace(star=rows.star + stars[0])
    rows = rows._replace(star=stars[rows.star])
    if not named.all():
        if lost := int(((rows.star < 0) & np.isfinite(rows.time) & np.isfinite(rows.value)).sum()):
            journal.dropped["no id"] += lost
        rows = rows.select(rows.star >= 0)
    return rows


def _split(rows: Rows, edges: NDArray[np.int64]) -> Iterator[tuple[int, Rows]]:
    """The rows of each batch. Batch `n` has the stars from `edges[n]` up to `edges[n + 1]`."""
    if not len(rows.star):
        return
    first, last = np.searchsorted(edges, [rows.star.min(), rows.star.max()], "right") - 1
    if first == last:
        yield int(first), rows
        return
    if (rows.star[1:] < rows.star[:-1]).any():
        rows = rows.select(np.argsort(rows.star))
    cuts = np.searchsorted(rows.star, edges[first : last + 2].astype(np.int32))
    for number, (start, stop) in enumerate(pairwise(cuts), first):
        yield number, rows.select(slice(start, stop))


def _join(pieces: list[Rows], first_star: int, whole: NDArray[np.bool_]) -> Rows:
    """The rows of the whole stars, which are numbered from 0."""
    rows = Rows.join(pieces)
    rows.star[:] -= first_star
    if not whole.all():
        rows = rows.select(whole[rows.star])
        rows.star[:] = (np.cumsum(whole) - 1)[rows.star]
    return rows
