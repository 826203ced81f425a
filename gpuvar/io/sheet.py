"""A table as a file holds it, before anything is known about what its columns mean."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

CHUNK_ROWS = 1 << 19
BRACKETED = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]\s*$")


Read = Callable[[Sequence[str]], Iterator[pa.Table]]


class RowGroup(NamedTuple):
    points: int
    read: Read


@dataclass(frozen=True)
class Sheet:
    schema: pa.Schema
    """Units and descriptions are in the fields' metadata."""
    read: Read
    """These columns, in chunks. There is at least one chunk."""
    keywords: Mapping[str, str] = field(default_factory=dict)
    """The header's entries, by `plain` name."""
    typed: bool = True
    """False where every cell is text because the file declares no types."""
    points_per_row: float | None = None
    """Set where `read` is cheap to repeat, gives the same chunks, and outlives the stream."""
    row_groups: Sequence[RowGroup] = ()
    """The parts of a Parquet file, each of which can be read without the others."""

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
