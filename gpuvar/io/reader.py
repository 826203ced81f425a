"""Any number of inputs as batches of whole stars.

A star's rows may lie anywhere in a file, or in several files, so reading takes two passes. The
first learns which stars each chunk holds: from the ids alone in a large Parquet file, and in any
other by reading it into the spool. The second deals the chunks' rows out to batches, and hands a
batch on as soon as its last chunk is in.
"""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpuvar.curves import LightCurves, to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io.census import Chunk, number_stars
from gpuvar.io.containers import memory_sheet, open_sheet
from gpuvar.io.extract import Extractor
from gpuvar.io.journal import Journal
from gpuvar.io.options import ReadOptions
from gpuvar.io.prepare import Preparation
from gpuvar.io.recognise import recognise
from gpuvar.io.rows import Codes, Rows, Spool
from gpuvar.io.sheet import Sheet
from gpuvar.io.sources import find_files, open_sources, stem

BATCH_ROWS = 1 << 19


class Reader:
    """Iterates over `LightCurves` that hold each star once and whole, in order of first rows.

    An unreadable input goes into `failures` and the others are read. If none can be, iterating
    raises `GpuvarError` with the last failure.
    """

    def __init__(self, inputs: Any, options: ReadOptions | None = None) -> None:
        self.inputs = list(inputs) if isinstance(inputs, list | tuple | Iterator) else [inputs]
        self.options = options or ReadOptions()
        self.fraction_done = 0.0
        self._journal = Journal()

    @property
    def failures(self) -> list[str]:
        """A line for each input that could not be read."""
        return self._journal.failures

    @property
    def notices(self) -> list[str]:
        """Lines about what was read that the user should see."""
        return self._journal.notices

    @property
    def dropped(self) -> Counter[str]:
        """How many rows were dropped, by reason."""
        return self._journal.dropped

    def __iter__(self) -> Iterator[LightCurves]:
        self._journal, self.fraction_done = Journal(), 0.0
        if self.inputs and all(isinstance(given, LightCurves) for given in self.inputs):
            whole = LightCurves.concatenate(self.inputs)
            for batch in whole.batches(BATCH_ROWS, BATCH_ROWS):
                self.fraction_done += len(batch) / len(whole)
                yield batch
            return
        codes, any_read = Codes(), False
        preparation = Preparation(self.options, codes, self._journal)
        with closing(Spool()) as spool:
            if chunks := list(self._first_pass(codes, spool)):
                for batch_rows in self._second_pass(chunks, spool):
                    any_read = True
                    yield preparation(*batch_rows)
        if not any_read:
            raise GpuvarError(self.failures.pop() if self.failures else "there is no input to read")
        preparation.finish()
        self.fraction_done = 1.0

    def _first_pass(self, codes: Codes, spool: Spool) -> Iterator[Chunk]:
        journal, seen = self._journal, set()
        for number, given in enumerate(self.inputs, 1):
            if not isinstance(given, str | os.PathLike):
                name = "table" if len(self.inputs) == 1 else f"table {number}"
                table = given.to_table() if isinstance(given, LightCurves) else given
                with journal.reading(name):
                    yield from self._chunks(name, memory_sheet(table), codes, spool)
                continue
            files: list[Path] = []
            with journal.reading(str(given)):
                files = find_files(given)
            for path in files:
                with journal.reading("stdin" if str(path) == "-" else str(path)):
                    if (identity := _identity(path)) in seen:
                        continue
                    seen.add(identity)
                    for source in open_sources(path, journal):
                        with journal.reading(source.name):
                            sheet = open_sheet(source, journal)
                            yield from self._chunks(source.name, sheet, codes, spool)

    def _chunks(self, name: str, sheet: Sheet, codes: Codes, spool: Spool) -> list[Chunk]:
        """All of a sheet's chunks, or an error: half a file would give half a light curve."""
        form = recognise(sheet, name, self.options.columns or {})
        extractor = Extractor(name, sheet, form, self.options, codes, self._journal)
        has_ids = isinstance(form.source_id, str) and form.source_id in sheet.schema.names
        if sheet.points_per_row and has_ids and self.options.join_radius is None:
            later = extractor.chunks()
            chunks = [Chunk(name, r, lambda: next(later)[1:]) for r in extractor.rosters()]
        else:
            chunks = [
                Chunk(name, roster, partial(_with_position, spool.put(rows), position), position)
                for roster, rows, position in extractor.chunks()
            ]
        if not any(chunk.roster.counts.any() for chunk in chunks):
            raise GpuvarError("the table has a header but no rows")
        if not any(
            c.roster.ids is None or c.roster.ids.null_count < len(c.roster.ids) for c in chunks
        ):
            raise GpuvarError(f"'{form.source_id}' is empty; ignore it with --column source_id=")
        for chunk in chunks:
            if chunk.roster.ids is None:
                chunk.star_name = (form.spell_id or str)(stem(name))
                path = PurePath(name)
                bandless = path.parent.parent / path.name if extractor.folder_band else path
                is_survey_name = chunk.star_name != stem(name)
                chunk.namesake = "" if is_survey_name else str(bandless)
        if form.caveat:
            self._journal.note(form.caveat)
        return chunks

    def _second_pass(
        self, chunks: list[Chunk], spool: Spool
    ) -> Iterator[tuple[pa.Array, NDArray[np.float64], Rows]]:
        ids, places = number_stars(chunks, self.options.join_radius)
        place = np.concatenate(places)
        sizes = np.concatenate([chunk.roster.counts for chunk in chunks])[place >= 0]
        size = np.bincount(place[place >= 0], sizes, len(ids))
        if len(ids) > 20 and size.max() == 1:
            self._journal.note(
                "each row has an id of its own; ignore them with --column source_id="
            )
        window = (np.cumsum(size) - size) // BATCH_ROWS
        edges = np.append(np.flatnonzero(np.diff(window, prepend=-1)), len(ids))
        # A batch is whole when no later chunk holds a star of it, or of a batch before it.
        lowest = [stars.min(initial=len(ids), where=stars >= 0) for stars in places]
        settled = np.minimum.accumulate([len(ids), *lowest[:0:-1]])[::-1]
        position, whole = np.full((len(ids), 2), np.nan), np.ones(len(ids), bool)
        waiting: defaultdict[int, list[Callable[[], Rows]]] = defaultdict(list)
        failed, batch = set(), 0
        for chunk, stars, done in zip(chunks, places, settled, strict=True):
            loaded = None
            if chunk.file not in failed:
                with self._journal.reading(chunk.file):
                    loaded = self._load(chunk, stars, position)
            if loaded is None:
                failed.add(chunk.file)
                whole[stars[stars >= 0]] = False
            else:
                for number, piece in _deal(loaded, edges):
                    waiting[number].append(spool.put(piece))
            while batch + 1 < len(edges) and edges[batch + 1] <= done:
                start, stop = edges[batch : batch + 2].tolist()
                pieces = [load() for load in waiting.pop(batch, [])]
                batch += 1
                self.fraction_done = float(stop / len(ids))
                if (keep := whole[start:stop]).any():
                    rows = Rows.join(pieces)
                    rows.star[:] -= start
                    if not keep.all():
                        rows = rows.select(keep[rows.star])
                        rows.star[:] = (np.cumsum(keep) - 1)[rows.star]
                    yield ids[start:stop].filter(to_arrow(keep)), position[start:stop][keep], rows

    def _load(self, chunk: Chunk, stars: NDArray[np.int32], position: NDArray[np.float64]) -> Rows:
        """The chunk's rows, with stars numbered as in the run. Fills in their positions."""
        rows, found = chunk.load()
        named = stars >= 0
        if found is not None:
            new = named & np.isnan(position[stars, 0])
            position[stars[new]] = found[new]
        if len(stars) and named.all() and (stars[1:] - stars[:-1] == 1).all():
            return rows._replace(star=rows.star + stars[0])
        rows = rows._replace(star=stars[rows.star])
        if not named.all():
            if lost := int(((rows.star < 0) & np.isfinite(rows.time + rows.value)).sum()):
                self._journal.dropped["no id"] += lost
            rows = rows.select(rows.star >= 0)
        return rows


def _identity(path: Path) -> object:
    """The same for every name of one file, so that overlapping inputs are read once."""
    if str(path) == "-":
        return path
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def _with_position(
    load: Callable[[], Rows], position: NDArray[np.float64] | None
) -> tuple[Rows, NDArray[np.float64] | None]:
    return load(), position


def _deal(rows: Rows, edges: NDArray[np.int64]) -> Iterator[tuple[int, Rows]]:
    """The rows of each batch. Batch `n` has the stars from `edges[n]` up to `edges[n + 1]`."""
    if not len(rows.star):
        yield 0, rows
        return
    first, last = np.searchsorted(edges, [rows.star.min(), rows.star.max()], "right") - 1
    if first == last:
        yield int(first), rows
        return
    if (rows.star[1:] < rows.star[:-1]).any():
        rows = rows.select(np.argsort(rows.star, kind="stable"))
    cuts = np.searchsorted(rows.star, edges[first : last + 2].astype(np.int32))
    for number, (start, stop) in enumerate(pairwise(cuts), first):
        yield number, rows.select(slice(start, stop))
