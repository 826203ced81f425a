"""A piece of a dump: row groups that are yet to be read, and rows that wait in the work folder."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from gpuvar.io.cleaning.rows import Codes
from gpuvar.io.containers.opening import open_table
from gpuvar.io.containers.sources import open_sources
from gpuvar.io.journal import Journal
from gpuvar.io.regrouping.census import Chunk
from gpuvar.io.regrouping.scans import unread_chunks
from gpuvar.io.surveys.extract import Extractor
from gpuvar.run.datasets import loose_rows
from gpuvar.run.datasets.listing import InputFile
from gpuvar.run.datasets.store import Store, digest
from gpuvar.run.task import Task

MAX_LOOSE_POINTS = 1_500_000
"""Rows that wait on disk are loaded a piece at a time."""
GROUP_SHIFT = 12
"""In a chunk's origin, the row group stands above so many bits."""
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
    task: Task, store: Store, piece: Piece, codes: Codes, journal: Journal
) -> Iterator[tuple[int, Chunk]]:
    """The piece's chunks with their origins. Ids are text, and only they have been read so far."""
    for file, (_, indices) in zip(piece.files, piece.row_groups, strict=True):
        whole = []
        with journal.reading(file.name):
            chunks: list[tuple[int, Chunk]] = []
            for source in open_sources(file.path, journal, file.name):
                raw_table = open_table(source)
            extractor = Extractor.of(file.name, raw_table, task.read_options, codes)
            for index in indices:
                first = file.number << loose_rows.FILE_SHIFT | index << GROUP_SHIFT
                group = replace(extractor, raw_table=raw_table.only(index))
                rosters = [group.roster(block, journal) for block in group.id_blocks()]
                chunks += enumerate(unread_chunks(group, file.number, rosters), first)
            whole = chunks
        yield from whole
    if piece.loose:
        yield -1, loose_rows.to_chunk(store.read_arrow(piece.loose), codes)


def type_to_text(kind: pa.DataType) -> str:
    return pa.schema([("id", kind)]).serialize().to_pybytes().hex()


def type_from_text(text: str) -> pa.DataType:
    return pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(text))).field(0).type
