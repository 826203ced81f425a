"""The first stage: cuts a group of files into pieces, and notes which stars each piece holds.

Of a large Parquet file only the ids are read, and a piece names its row groups. Other files are
parsed here, once, and their rows wait in the result's work folder.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.curves import to_arrow
from gpuvar.io import cells
from gpuvar.io.census import Chunk
from gpuvar.io.containers import open_sheet
from gpuvar.io.extract import Extractor, Roster
from gpuvar.io.journal import Journal
from gpuvar.io.reader import unread_chunks
from gpuvar.io.rows import Codes
from gpuvar.io.sheet import Sheet
from gpuvar.io.sources import Source, open_sources
from gpuvar.survey import loose_rows
from gpuvar.survey.listing import InputFile
from gpuvar.survey.store import WORK, Store, digest
from gpuvar.survey.task import Task

MAX_LOOSE_POINTS = 1_500_000
"""Rows that wait on disk are loaded a piece at a time."""
MAX_IDS = 1_000_000
MAX_GROUP_ROWS = 1 << 22
"""A longer row group is cut up like a text file."""
GROUP_SHIFT = 12
"""In a chunk's origin, the row group stands above so many bits."""
IDS = pa.schema([("id", pa.string()), ("ra", pa.float64()), ("dec", pa.float64())])
Record = dict[str, Any]


@dataclass(frozen=True)
class Piece:
    name: str
    """Its place in the dump, and a digest of what it was made from."""
    row_groups: Sequence[tuple[Sequence[Any], Sequence[int]]] = ()
    """The fields of an `InputFile`, and row groups of that file."""
    loose: str = ""
    """The work file of its loose rows."""
    ids: str = ""
    """The work file of its ids."""
    stars: int = 0
    points: int = 0
    unnamed: Sequence[tuple[str, str]] = ()
    """The `star_of_file` of each file that has no ids."""
    fates: str = ""
    """The work file of its stars that lie in other pieces too, or that go by another id."""
    shared: int = 0

    @property
    def files(self) -> list[InputFile]:
        return [InputFile(*fields) for fields, _ in self.row_groups]


@dataclass
class _Draft:
    """A piece that is being filled."""

    points: int = 0
    entries: int = 0
    ids: list[pa.Table] = field(default_factory=list)
    loose: list[pa.Table] = field(default_factory=list)
    row_groups: list[tuple[InputFile, int]] = field(default_factory=list)
    unnamed: list[tuple[str, str]] = field(default_factory=list)

    def take(self, other: "_Draft") -> None:
        for name, value in vars(other).items():
            vars(self)[name] += value


class _Cutter:
    def __init__(self, task: Task, store: Store, points: int, stem: str) -> None:
        self.options, self.store, self.points, self.stem = task.read_options, store, points, stem
        self.journal, self.draft, self.numbers = Journal(), _Draft(), count()
        self.pieces: list[Piece] = []
        self.id_types: set[tuple[str, bool, bool]] = set()

    def add_file(self, file: InputFile) -> None:
        """A sheet that fails leaves nothing behind: half a file would give half a light curve."""
        origins = count(file.number << loose_rows.FILE_SHIFT)
        for source in _guarded(self.journal, file.name, self._sources(file)):
            failed, draft = len(self.journal.failures), _Draft()
            pieces: list[Piece] = []
            types: set[tuple[str, bool, bool]] = set()
            additions = self._additions(file, source, origins, types)
            for addition in _guarded(self.journal, source.name, additions):
                if self._is_full(draft):
                    pieces, draft = [*pieces, self._save(draft)], _Draft()
                draft.take(addition)
            if len(self.journal.failures) == failed:
                if pieces:
                    self.flush()
                self.pieces += pieces
                self.id_types |= types
                self.draft.take(draft)
            if self._is_full(self.draft):
                self.flush()

    def flush(self) -> None:
        if self.draft.ids:
            self.pieces.append(self._save(self.draft))
        self.draft = _Draft()

    def _sources(self, file: InputFile) -> Iterator[Source]:
        return open_sources(file.path, self.journal, file.name)

    def _additions(
        self, file: InputFile, source: Source, origins: Iterator[int], types: set[Any]
    ) -> Iterator[_Draft]:
        """One for each row group, or for each chunk of loose rows."""
        sheet = open_sheet(source, self.journal)
        extractor = Extractor.of(source.name, sheet, self.options, Codes(), self.journal)
        star, has_rows, has_ids = extractor.star_of_file(), False, False

        def text_ids(roster: Roster) -> pa.Array:
            nonlocal has_rows, has_ids
            has_rows, has_ids = has_rows or bool(roster.counts.any()), has_ids or roster.has_ids
            ids = to_arrow([star[0]]) if roster.ids is None else roster.ids
            text = ids.cast(pa.string())
            whole = ids.type == pa.int64() or cells.whole_numbers(text).type != text.type
            types.add((type_to_text(ids.type), roster.typed or roster.ids is None, whole))
            # Only the whole dump can tell whether a file's name is enough for its star.
            return to_arrow([star[1] or star[0]]) if roster.ids is None else text

        longest = max((group.points for group in sheet.row_groups), default=0)
        if extractor.reads_ids_alone and longest <= MAX_GROUP_ROWS * (sheet.points_per_row or 1):
            for index, group in enumerate(sheet.row_groups):
                ids = pa.concat_arrays([text_ids(r) for r in _of_group(extractor, index).rosters()])
                yield _Draft(group.points, len(ids), [_id_table(ids)], [], [(file, index)])
        else:
            for roster, rows, position in extractor.chunks():
                ids = text_ids(roster)
                table = loose_rows.to_table(ids, rows, position, next(origins), extractor.codes)
                unnamed = [star] * (roster.ids is None)
                yield _Draft(len(table), len(ids), [_id_table(ids, position)], [table], [], unnamed)
        extractor.approve(has_rows, has_ids)

    def _is_full(self, draft: _Draft) -> bool:
        most = min(self.points, MAX_LOOSE_POINTS) if draft.loose else self.points
        return draft.points >= most or draft.entries >= MAX_IDS

    def _save(self, draft: _Draft) -> Piece:
        stem, ids = f"{WORK}/{self.stem}-{next(self.numbers)}", pa.concat_tables(draft.ids)
        distinct = pc.unique(ids["id"])
        if self.options.join_radius is None:
            ids = _id_table(distinct)
        self.store.write_arrow(f"{stem}.ids", [ids.combine_chunks()], IDS)
        loose = [table for table in draft.loose if len(table)]
        if loose:
            self.store.write_arrow(f"{stem}.rows", loose, loose_rows.SCHEMA)
        return Piece(
            "",
            [(f, [n for _, n in run]) for f, run in groupby(draft.row_groups, lambda g: g[0])],
            f"{stem}.rows" if loose else "",
            f"{stem}.ids",
            len(distinct),
            draft.points,
            list(dict.fromkeys(draft.unnamed)),
        )


def group_name(files: Sequence[InputFile]) -> str:
    return f"{files[0].group:06}-{digest(files)}"


def cut_group(task: Task, store: Store, points: int, files: Sequence[InputFile]) -> Record:
    cutter = _Cutter(task, store, points, group_name(files))
    for file in files:
        cutter.add_file(file)
        file.check_unchanged()
    cutter.flush()
    record = group_record(files, cutter.pieces, cutter.journal)
    record["id_types"] = sorted(cutter.id_types)
    store.write_json(f"{WORK}/{group_name(files)}.json", record)
    return record


def group_record(files: Sequence[InputFile], pieces: Iterable[Piece], journal: Journal) -> Record:
    mark = digest(files, journal.failures)
    named = [
        vars(replace(piece, name=f"{files[0].group:06}-{number:05}-{mark}"))
        for number, piece in enumerate(pieces)
    ]
    return {"pieces": named, "id_types": [], **reading_record(journal, files)}


def reading_record(journal: Journal, files: Iterable[InputFile]) -> Record:
    unreadable = [
        file.path
        for file in files
        if any(line.startswith((f"{file.name}: ", f"{file.name}/")) for line in journal.failures)
    ]
    return {"reading": journal.to_json(), "unreadable": unreadable}


def piece_chunks(
    task: Task, store: Store, piece: Piece, codes: Codes, journal: Journal, on_gpu: bool = False
) -> Iterator[tuple[int, Chunk]]:
    """The piece's chunks with their origins. Ids are text, and only they have been read so far."""
    for file, (_, indices) in zip(piece.files, piece.row_groups, strict=True):
        whole = []
        with journal.reading(file.name):
            chunks: list[tuple[int, Chunk]] = []
            for source in open_sources(file.path, journal, file.name):
                sheet = open_sheet(source, journal, on_gpu)
            extractor = Extractor.of(file.name, sheet, task.read_options, codes, journal)
            for index in indices:
                first = file.number << loose_rows.FILE_SHIFT | index << GROUP_SHIFT
                chunks += enumerate(unread_chunks(_of_group(extractor, index), file.number), first)
            whole = chunks
        yield from whole
    if piece.loose:
        yield -1, loose_rows.to_chunk(store.read_arrow(piece.loose), codes)


def type_to_text(kind: pa.DataType) -> str:
    return pa.schema([("id", kind)]).serialize().to_pybytes().hex()


def type_from_text(text: str) -> pa.DataType:
    return pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(text))).field(0).type


def _of_group(extractor: Extractor, index: int) -> Extractor:
    sheet: Sheet = extractor.sheet
    return replace(extractor, sheet=replace(sheet, read=sheet.row_groups[index].read))


def _id_table(ids: pa.Array, position: np.ndarray | None = None) -> pa.Table:
    place = (
        [pa.nulls(len(ids), pa.float64())] * 2 if position is None else map(to_arrow, position.T)
    )
    return pa.Table.from_arrays([ids, *place], schema=IDS)


def _guarded(journal: Journal, name: str, items: Iterator[Any]) -> Iterator[Any]:
    """An error in making the items is the file's failure. An error in using them is not."""
    with journal.reading(name):
        yield from items
