"""Any number of inputs as batches of whole stars.

A star's rows may lie anywhere in a file, or in several files, so reading takes two passes. The
first learns which stars each chunk holds: from the ids alone in a large Parquet file, and in any
other by reading it into the spool. The second deals the chunks' rows out to batches, and hands a
batch on as soon as its last chunk is in.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuvar.curves import LightCurves
from gpuvar.errors import GpuvarError
from gpuvar.io.batches import BATCH_ROWS, deal
from gpuvar.io.census import Chunk, take_census
from gpuvar.io.containers import memory_sheet, open_sheet
from gpuvar.io.extract import Extractor
from gpuvar.io.journal import Journal
from gpuvar.io.options import ReadOptions
from gpuvar.io.prepare import Preparation
from gpuvar.io.rows import Codes, Rows, Spool
from gpuvar.io.sheet import Sheet
from gpuvar.io.sources import find_files, open_sources


class Reader:
    """Iterates over `LightCurves` that hold each star once and whole, in order of first rows.

    An unreadable input goes into `failures` and the others are read. If none can be, iterating
    raises `GpuvarError` with the last failure.
    """

    def __init__(self, inputs: Any, options: ReadOptions | None = None) -> None:
        self.inputs = list(inputs) if isinstance(inputs, list | tuple | Iterator) else [inputs]
        self.options = options or ReadOptions()
        self.fraction_done = 0.0
        self.on_gpu = False
        """Whether cuDF, if it is installed, decodes Parquet."""
        self.journal, self._sheet_numbers = Journal(), count()

    @property
    def failures(self) -> list[str]:
        """A line for each input that could not be read."""
        return self.journal.failures

    @property
    def notices(self) -> list[str]:
        """Lines about what was read that the user should see."""
        return self.journal.notices

    @property
    def dropped(self) -> Counter[str]:
        """How many rows were dropped, by reason."""
        return self.journal.dropped

    def __iter__(self) -> Iterator[LightCurves]:
        self.journal, self.fraction_done = Journal(), 0.0
        if self.inputs and all(isinstance(given, LightCurves) for given in self.inputs):
            whole = LightCurves.concatenate(self.inputs)
            for curves in whole.batches(BATCH_ROWS, BATCH_ROWS) if len(whole) else [whole]:
                self.fraction_done += len(curves) / max(len(whole), 1)
                yield curves
            self.fraction_done = 1.0
            return
        journal, codes, any_read = self.journal, Codes(), False
        prepare = Preparation(self.options, codes, journal)
        with closing(Spool()) as spool:
            if chunks := list(self._first_pass(codes, spool)):
                census = take_census(chunks, self.options.join_radius, journal)
                for batch in deal(chunks, census, spool, journal):
                    any_read, self.fraction_done = True, batch.fraction_done
                    yield prepare(batch.ids, batch.position, batch.rows)
        if not any_read:
            raise GpuvarError(self.failures.pop() if self.failures else "there is no input to read")
        prepare.finish()
        self.fraction_done = 1.0

    def _first_pass(self, codes: Codes, spool: Spool) -> Iterator[Chunk]:
        journal, seen = self.journal, set()
        for number, given in enumerate(self.inputs, 1):
            if not isinstance(given, str | os.PathLike):
                name = "table" if len(self.inputs) == 1 else f"table {number}"
                table = given.to_table() if isinstance(given, LightCurves) else given
                with journal.reading(name):
                    yield from self._chunks(name, memory_sheet(table), codes, spool)
                continue
            files: Sequence[Path | str] = []
            with journal.reading(str(given)):
                files = find_files(given)
            for path in files:
                with journal.reading("stdin" if str(path) == "-" else str(path)):
                    if (identity := file_identity(path)) in seen:
                        continue
                    seen.add(identity)
                    for source in open_sources(path, journal):
                        with journal.reading(source.name):
                            sheet = open_sheet(source, journal, self.on_gpu)
                            yield from self._chunks(source.name, sheet, codes, spool)

    def _chunks(self, name: str, sheet: Sheet, codes: Codes, spool: Spool) -> list[Chunk]:
        """All of a sheet's chunks, or an error: half a file would give half a light curve."""
        extractor = Extractor.of(name, sheet, self.options, codes, self.journal)
        number = next(self._sheet_numbers)
        if extractor.reads_ids_alone:
            chunks = unread_chunks(extractor, number)
        else:
            chunk = partial(Chunk, name, number, *extractor.star_of_file())
            chunks = [
                chunk(roster, partial(_with_position, spool.put(rows), position), position)
                for roster, rows, position in extractor.chunks()
            ]
        rosters = [chunk.roster for chunk in chunks]
        extractor.approve(any(r.counts.any() for r in rosters), any(r.has_ids for r in rosters))
        return chunks


def unread_chunks(extractor: Extractor, sheet: int) -> list[Chunk]:
    """Chunks of which only the ids have been read."""
    rosters = list(extractor.rosters())
    later = _closing_early(extractor.chunks(), len(rosters))
    chunk = partial(Chunk, extractor.name, sheet, *extractor.star_of_file())
    return [chunk(roster, lambda: next(later)[1:]) for roster in rosters]


def file_identity(path: Path | str) -> object:
    """The same for every name of one file, so that overlapping inputs are read once."""
    if isinstance(path, str) or str(path) == "-":
        return path
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def _with_position(
    load: Callable[[], Rows], position: NDArray[np.float64] | None
) -> tuple[Rows, NDArray[np.float64] | None]:
    return load(), position


def _closing_early(items: Iterator[Any], length: int) -> Iterator[Any]:
    """The items, with their file closed before the last is given: a run may have thousands."""
    yield from islice(items, length - 1)
    last = list(items)
    yield last.pop()
