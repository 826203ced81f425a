"""The first stage: cuts a group of files into pieces, and notes which stars each piece holds.

Of a large Parquet file only the ids are read, and a piece names its row groups. Other files are
parsed here, once, and their rows wait in the result's work folder.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import count, groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.curves import to_arrow
from gpuvar.io.cleaning.rows import Codes, Rows
from gpuvar.io.containers import cells
from gpuvar.io.containers.opening import open_table
from gpuvar.io.containers.raw_table import Block
from gpuvar.io.containers.sources import open_sources
from gpuvar.io.journal import Journal
from gpuvar.io.regrouping.rosters import Roster
from gpuvar.io.regrouping.scans import Look, Scan, run_scans
from gpuvar.io.surveys.extract import Extractor
from gpuvar.io.threads import Step, Threads
from gpuvar.run.datasets import loose_rows
from gpuvar.run.datasets.listing import InputFile
from gpuvar.run.datasets.pieces import MAX_LOOSE_POINTS, Piece, Record, group_record, type_to_text
from gpuvar.run.datasets.store import WORK, Store, digest
from gpuvar.run.task import Task

MAX_IDS = 1_000_000
MAX_GROUP_ROWS = 1 << 22
"""A longer row group is cut up like a text file."""
IDS = pa.schema([("id", pa.string()), ("ra", pa.float64()), ("dec", pa.float64())])
IdType = tuple[str, bool, bool]
"""A type of id, whether the file declared it, and whether the ids are all whole numbers."""


class _Found(NamedTuple):
    """What a block holds, beside its roster: its rows, or the row group that they stay in."""

    file: InputFile
    row_group: int = -1
    rows: Rows | None = None
    position: np.ndarray | None = None


@dataclass
class _Draft:
    """A piece that is being filled."""

    points: int = 0
    entries: int = 0
    ids: list[pa.Table] = field(default_factory=list)
    loose: list[Callable[[], pa.Table]] = field(default_factory=list)
    row_groups: list[tuple[InputFile, int]] = field(default_factory=list)
    unnamed: list[tuple[str, str]] = field(default_factory=list)

    def take(self, other: "_Draft") -> None:
        for name, value in vars(other).items():
            vars(self)[name] += value


class _Cutter:
    def __init__(self, task: Task, store: Store, points: int, stem: str, threads: Threads) -> None:
        self.options, self.store, self.points, self.stem = task.read_options, store, points, stem
        self.journal, self.draft, self.numbers = Journal(), _Draft(), count()
        self.pieces: list[Piece] = []
        self.id_types: set[IdType] = set()
        self.threads, self.saving = threads, deque[Future[None]]()
        self.chunks_of: dict[int, Iterator[int]] = {}
        """Numbers the loose chunks of each file."""

    def cut(self, files: Sequence[InputFile]) -> None:
        """A table that fails leaves nothing behind: half a file would give half a light curve."""
        for scan, looks in run_scans(self._scans(files), self.threads, self.journal):
            draft, pieces, types = _Draft(), list[Piece](), set[IdType]()
            for roster, found in looks:
                goes_on = draft.row_groups[-1:] == [(found.file, found.row_group)]
                if self._is_full(draft) and not goes_on:
                    pieces, draft = [*pieces, self._save(draft)], _Draft()
                draft.take(self._addition(scan.extractor, roster, found, goes_on, types))
            if not scan.failed:
                if pieces:
                    self._flush()
                self.pieces += pieces
                self.id_types |= types
                self.draft.take(draft)
            if self._is_full(self.draft):
                self._flush()
        self._flush()
        for future in self.saving:
            future.result()

    def _flush(self) -> None:
        if self.draft.ids:
            self.pieces.append(self._save(self.draft))
        self.draft = _Draft()

    def _scans(self, files: Sequence[InputFile]) -> Iterator[Scan]:
        for file in files:
            with self.journal.reading(file.name):
                for source in open_sources(file.path, self.journal, file.name):
                    with self.journal.reading(source.name):
                        raw_table = open_table(source)
                        yield _scan(
                            file, Extractor.of(source.name, raw_table, self.options, Codes())
                        )

    def _addition(
        self, extractor: Extractor, roster: Roster, found: _Found, goes_on: bool, types: set[IdType]
    ) -> _Draft:
        star = extractor.star_of_file()
        ids = to_arrow([star[0]]) if roster.ids is None else roster.ids
        text = ids.cast(pa.string())
        whole = ids.type == pa.int64() or cells.whole_numbers(text).type != text.type
        types.add((type_to_text(ids.type), roster.typed or roster.ids is None, whole))
        if roster.ids is None:  # Only the whole dump can tell whether a file's name is enough.
            text = to_arrow([star[1] or star[0]])
        file, row_group, rows, position = found
        addition = _Draft(0, len(text), [_id_table(text, position)])
        if rows is not None:
            origin = next(
                self.chunks_of.setdefault(file.number, count(file.number << loose_rows.FILE_SHIFT))
            )
            addition.points, addition.unnamed = len(rows.star), [star] * (roster.ids is None)
            if addition.points:
                addition.loose = [
                    partial(loose_rows.to_table, text, rows, position, origin, extractor.codes)
                ]
        elif not goes_on:
            addition.points = extractor.raw_table.row_groups[row_group].points
            addition.row_groups = [(file, row_group)]
        return addition

    def _is_full(self, draft: _Draft) -> bool:
        most = min(self.points, MAX_LOOSE_POINTS) if draft.loose else self.points
        return draft.points >= most or draft.entries >= MAX_IDS

    def _save(self, draft: _Draft) -> Piece:
        stem, ids = f"{WORK}/{self.stem}-{next(self.numbers)}", pa.concat_tables(draft.ids)
        distinct = pc.unique(ids["id"])
        if self.options.join_radius is None:
            ids = _id_table(distinct)

        def write() -> None:
            self.store.write_arrow(f"{stem}.ids", [ids.combine_chunks()], IDS)
            if draft.loose:
                tables = (make() for make in draft.loose)
                self.store.write_arrow(f"{stem}.rows", tables, loose_rows.SCHEMA)

        self.saving.append(self.threads.start(Step(draft.points, write)))
        if len(self.saving) > self.threads.count // 2:
            self.saving.popleft().result()
        return Piece(
            "",
            [(f, [n for _, n in run]) for f, run in groupby(draft.row_groups, lambda g: g[0])],
            f"{stem}.rows" if draft.loose else "",
            f"{stem}.ids",
            len(distinct),
            draft.points,
            list(dict.fromkeys(draft.unnamed)),
        )


def group_name(files: Sequence[InputFile]) -> str:
    return f"{files[0].group:06}-{digest(files)}"


def cut_group(
    task: Task, store: Store, points: int, groups: int, files: Sequence[InputFile]
) -> Record:
    """One of so many `groups`, which share the threads."""
    with closing(Threads(max(task.host_threads // groups, 1))) as threads:
        cutter = _Cutter(task, store, points, group_name(files), threads)
        cutter.cut(files)
    for file in files:
        file.check_unchanged()
    record = group_record(files, cutter.pieces, cutter.journal)
    record["id_types"] = sorted(cutter.id_types)
    store.write_json(f"{WORK}/{group_name(files)}.json", record)
    return record


def _scan(file: InputFile, extractor: Extractor) -> Scan:
    def ids_alone(block: Block, journal: Journal) -> Look:
        return extractor.roster(block, journal)[0], _Found(file, block.row_group)

    def everything(block: Block, journal: Journal) -> Look:
        roster, rows, position = extractor.extract(block, journal)
        return roster, _Found(file, rows=rows, position=position)

    raw_table = extractor.raw_table
    longest = max((group.points for group in raw_table.row_groups), default=0)
    if extractor.reads_ids_alone and longest <= MAX_GROUP_ROWS * (raw_table.points_per_row or 1):
        return Scan(extractor, extractor.id_blocks(), ids_alone)
    return Scan(extractor, extractor.blocks(), everything)


def _id_table(ids: pa.Array, position: np.ndarray | None = None) -> pa.Table:
    place = (
        [pa.nulls(len(ids), pa.float64())] * 2 if position is None else map(to_arrow, position.T)
    )
    return pa.Table.from_arrays([ids, *place], schema=IDS)
