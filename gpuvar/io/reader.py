"""Any number of inputs as batches of whole stars.

A star's rows may lie anywhere in a file, or in several files, so reading takes two passes. The
first learns which stars each chunk holds: from the ids alone in a large Parquet file, and in any
other by reading it into the spool. The second deals the chunks' rows out to batches, and hands a
batch on as soon as its last chunk is in. In both, threads do the work on rows, and the caller's
thread only opens files and keeps account of stars.
"""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuvar.curves import LightCurves
from gpuvar.errors import GpuvarError
from gpuvar.io.cleaning.prepare import Preparation
from gpuvar.io.cleaning.rows import Codes
from gpuvar.io.containers.opening import from_memory, open_table
from gpuvar.io.containers.raw_table import Block, RawTable
from gpuvar.io.containers.sources import file_identity, find_files, open_sources
from gpuvar.io.journal import Journal
from gpuvar.io.options import ReadOptions
from gpuvar.io.regrouping.batches import BATCH_ROWS, packed
from gpuvar.io.regrouping.census import Chunk, Load, take_census
from gpuvar.io.regrouping.rosters import Roster
from gpuvar.io.regrouping.scans import Scan, run_scans, unread_chunks
from gpuvar.io.regrouping.spool import Spool
from gpuvar.io.surveys.extract import Extractor
from gpuvar.io.threads import Threads


class Reader:
    """Iterates over `LightCurves` that hold each star once and whole, in order of first rows.

    An unreadable input goes into `failures` and the others are read. If none can be, iterating
    raises `GpuvarError` with the last failure.
    """

    def __init__(
        self, inputs: Any, options: ReadOptions | None = None, threads: int | None = None
    ) -> None:
        self.inputs = list(inputs) if isinstance(inputs, list | tuple | Iterator) else [inputs]
        self.options = options or ReadOptions()
        self.threads = threads
        """By default, as many as Arrow may use."""
        self.fraction_done = 0.0
        self.journal = Journal()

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
            whole = LightCurves.concatenate(self.inputs).to_host()
            for curves in whole.batches(BATCH_ROWS, BATCH_ROWS) if len(whole) else [whole]:
                self.fraction_done += len(curves) / max(len(whole), 1)
                yield curves
            self.fraction_done = 1.0
            return
        journal, codes, any_read = self.journal, Codes(), False
        prepare = Preparation(self.options, codes)
        with closing(Spool()) as spool, closing(Threads(self.threads)) as threads:
            if chunks := list(self._first_pass(codes, spool, threads)):
                census = take_census(chunks, self.options.join_radius, journal)
                for curves, done in packed(chunks, census, prepare, spool, threads, journal):
                    any_read, self.fraction_done = True, done
                    yield curves
        if not any_read:
            raise GpuvarError(self.failures.pop() if self.failures else "there is no input to read")
        prepare.finish()
        self.fraction_done = 1.0

    def _first_pass(self, codes: Codes, spool: Spool, threads: Threads) -> Iterator[Chunk]:
        """All of a table's chunks, or none: half a file would give half a light curve."""
        scanned = run_scans(self._scans(codes, spool), threads, self.journal)
        for number, (scan, looks) in enumerate(scanned):
            extractor, found = scan.extractor, list(looks)
            if scan.failed:
                continue
            if extractor.reads_ids_alone:
                yield from unread_chunks(extractor, number, found)
            else:
                chunk = partial(Chunk, extractor.name, number, *extractor.star_of_file())
                yield from (chunk(roster, *rest) for roster, rest in found)

    def _scans(self, codes: Codes, spool: Spool) -> Iterator[Scan]:
        def scan(name: str, raw_table: RawTable) -> Scan:
            extractor = Extractor.of(name, raw_table, self.options, codes)
            if extractor.reads_ids_alone:
                return Scan(extractor, extractor.id_blocks(), extractor.roster)
            return Scan(extractor, extractor.blocks(), partial(_spooled, extractor, spool))

        journal, seen = self.journal, set()
        for number, given in enumerate(self.inputs, 1):
            if not isinstance(given, str | os.PathLike):
                name = "table" if len(self.inputs) == 1 else f"table {number}"
                table = given.to_table() if isinstance(given, LightCurves) else given
                with journal.reading(name):
                    yield scan(name, from_memory(table))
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
                            yield scan(source.name, open_table(source))


def _spooled(
    extractor: Extractor, spool: Spool, block: Block, journal: Journal
) -> tuple[Roster, tuple[Callable[[], Load], NDArray[np.float64] | None]]:
    """A block's stars, and the `fetch` and `position` of its chunk."""
    roster, rows, position = extractor.extract(block, journal)
    stored = spool.put(rows)
    return roster, (lambda: lambda _: (stored(), position), position)
