"""A table as a file holds it, before anything is known about what its columns mean."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from gpuvar.io.journal import Journal

CHUNK_ROWS = 1 << 19
HEAD_ROWS = 1000
BRACKETED = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]\s*$")


class Block(NamedTuple):
    """A chunk of a table that can be decoded in any thread, even once its file is closed."""

    points: float
    """Roughly how many measurements it holds."""
    decode: Callable[[Journal], pa.Table]
    row_group: int = 0
    """Its place in `RawTable.row_groups`."""

    @classmethod
    def of(cls, table: pa.Table) -> "Block":
        return cls(len(table), lambda _: table)


Blocks = Callable[[Sequence[str]], Iterator[Block]]


class RowGroup(NamedTuple):
    points: int
    blocks: Blocks


@dataclass(frozen=True)
class RawTable:
    schema: pa.Schema
    """Units and descriptions are in the fields' metadata."""
    blocks: Blocks
    """These columns, in at least one block."""
    head: Callable[[Sequence[str]], pa.Table]
    """The first rows of these columns, cheaply."""
    keywords: Mapping[str, str] = field(default_factory=dict)
    """The header's entries, by `plain` name."""
    typed: bool = True
    """False where every cell is text because the file declares no types."""
    points_per_row: float | None = None
    """Set where `blocks` is cheap to repeat, gives the same chunks, and outlives the stream."""
    row_groups: Sequence[RowGroup] = ()
    """The parts of a Parquet file, each of which can be read without the others."""

    def read(self, columns: Sequence[str], journal: Journal) -> Iterator[pa.Table]:
        return (block.decode(journal) for block in self.blocks(columns))

    def only(self, row_group: int) -> "RawTable":
        return replace(self, blocks=self.row_groups[row_group].blocks)

    def unit(self, column: str) -> str:
        """The unit that a column declares, or has in its name as in `flux (mJy)`."""
        index = self.schema.get_field_index(column)
        metadata = (self.schema.field(index).metadata if index >= 0 else None) or {}
        in_name = BRACKETED.search(column)
        return metadata.get(b"unit", b"").decode() or (in_name[1].strip() if in_name else "")


@lru_cache(4096)
def plain(name: str) -> str:
    """A name without its case, punctuation and unit: `Mag Error (mag)` is `magerror`."""
    return re.sub(r"[\W_]", "", BRACKETED.sub("", name)).casefold()


def distinct(names: Sequence[str]) -> list[str]:
    """Column names made unique by padding, so that a repeated name is still seen as repeated."""
    unique: dict[str, None] = {}
    for name in names:
        while name in unique:
            name += " "
        unique[name] = None
    return list(unique)
