"""The first pass over many tables: their blocks are looked at on threads, and taken in order."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any, NoReturn

from gpuvar.io.containers.raw_table import Block
from gpuvar.io.containers.runs import Runs
from gpuvar.io.journal import Journal, attempt
from gpuvar.io.regrouping.census import Chunk, Load
from gpuvar.io.regrouping.rosters import Roster, Tally
from gpuvar.io.surveys.extract import Extractor
from gpuvar.io.threads import Step, Threads

Look = tuple[Roster, Any]
"""A block's stars, and whatever else is wanted of it."""


@dataclass(eq=False)
class Scan:
    extractor: Extractor
    blocks: Iterator[Block]
    look: Callable[[Block, Journal], Look]
    failed: bool = False
    """Is final once the scan's looks have been used up."""


def run_scans(
    scans: Iterable[Scan], threads: Threads, journal: Journal
) -> Iterator[tuple[Scan, Iterator[Look]]]:
    """Each scan with its looks. A scan's blocks are all asked for before the next scan is."""

    def look(scan: Scan, block: Block) -> tuple[Scan, Look | None, Journal]:
        return scan, *attempt(scan.extractor.name, partial(scan.look, block))

    def steps() -> Iterator[Step[tuple[Scan, Look | None, Journal]]]:
        for scan in scans:
            for block in _with_late_errors(scan.blocks):
                yield Step(block.points, partial(look, scan, block))
                if scan.failed:
                    break

    for scan, results in groupby(threads.map(steps()), itemgetter(0)):
        yield scan, _approved(scan, results, journal)


def _approved(
    scan: Scan, results: Iterator[tuple[Scan, Look | None, Journal]], journal: Journal
) -> Iterator[Look]:
    tally, name = Tally(), scan.extractor.name
    for _, look, own in results:
        roster = None
        if look is not None:
            with own.reading(name):
                roster = tally.add(look[0])
        journal.merge(own)
        if look is None or roster is None:
            scan.failed = True
            return
        yield roster, look[1]
    scan.failed = True
    with journal.reading(name):
        scan.extractor.approve(tally, journal)
        scan.failed = False


def unread_chunks(
    extractor: Extractor, raw_table: int, rosters: Sequence[tuple[Roster, Runs | None]]
) -> list[Chunk]:
    """Chunks of which only the ids have been read. They are read again unless runs were kept."""
    has_runs = all(runs is not None for _, runs in rosters)
    blocks = _with_late_errors(extractor.blocks(with_ids=not has_runs))

    def fetch(number: int, runs: Runs | None) -> Load:
        block = next(blocks, None) or Block(0, partial(_fail, EOFError()))
        if number == len(rosters):  # A run may have thousands of files.
            blocks.close()
        return partial(extractor.rows, block, runs)

    chunk = partial(Chunk, extractor.name, raw_table, *extractor.star_of_file())
    return [chunk(roster, partial(fetch, n, runs)) for n, (roster, runs) in enumerate(rosters, 1)]


def _with_late_errors(blocks: Iterator[Block]) -> Generator[Block, None, None]:
    """An error in cutting a block is raised by decoding it, and so is told in its turn."""
    try:
        yield from blocks
    except Exception as error:
        yield Block(0, partial(_fail, error))


def _fail(error: Exception, _: Journal) -> NoReturn:
    raise error
