"""Which stars a chunk of a table holds, and which star each of its rows belongs to."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuvar.curves import to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io.containers import cells, nesting
from gpuvar.io.containers.raw_table import RawTable, plain
from gpuvar.io.containers.runs import Runs, encode
from gpuvar.io.surveys.declaration import Format, Keyword


@dataclass(frozen=True)
class Roster:
    """The stars of one chunk of a table, in the order of their first rows."""

    ids: pa.Array | None
    """None for the one star of a file that does not name it."""
    counts: NDArray[np.floating] | NDArray[np.integer]
    typed: bool = True
    last: int | None = None
    """Where ids were filled down: the star of the last row, which the next chunk may go on with."""

    @property
    def has_ids(self) -> bool:
        return self.ids is None or self.ids.null_count < len(self.ids)


class Tally:
    """Sees the rosters of one table in order."""

    def __init__(self) -> None:
        self.has_rows = self.has_ids = False
        self._open_id: pa.Array | None = None

    def add(self, roster: Roster) -> Roster:
        """The roster, with an id for the rows that are to be filled down from the chunk above."""
        ids, open_id, self._open_id = roster.ids, self._open_id, None
        if ids is not None and roster.last is not None:
            if open_id is not None:
                ids = pc.coalesce(ids, open_id[0])
                roster = replace(roster, ids=ids)
            elif self.has_ids and roster.has_ids:
                raise GpuvarError(
                    "ids are on every row at first, and further down only on each star's first "
                    "row; fill them down, or delete the rows that belong to no star"
                )
            self._open_id = ids.slice(roster.last, 1)
        self.has_rows = self.has_rows or bool(roster.counts.any())
        self.has_ids = self.has_ids or roster.has_ids
        return roster


def star_runs(table: pa.Table, raw_table: RawTable, form: Format) -> Runs:
    """The runs of rows of one star. A file that does not name its star has the id None."""
    column, spell = form.source_id, form.spell_id
    if isinstance(column, Keyword) or not column:
        name = raw_table.keywords.get(plain(column.name)) if column else None
        ids = to_arrow([name]) if name else None
        return Runs(ids, np.zeros(1, np.int32), np.array([len(table)], np.int32))
    runs = encode(nesting.column(table, column))
    ids = runs.values
    if pa.types.is_floating(ids.type):
        exact = 2 ** (np.finfo(f"f{ids.type.byte_width}").nmant + 1)
        rounded = (np.abs(cells.numbers(ids).values) > exact).any()
        ids = cells.only(ids, ~cells.to_numpy(ids.is_null(nan_is_null=True)))
    elif raw_table.typed:
        rounded = False
        if column in raw_table.schema.names and cells.is_text(ids.type):
            is_large = raw_table.schema.field(column).type == pa.large_string()
            ids = ids.cast(pa.large_string() if is_large else pa.string())
    else:
        ids = cells.unescape(pc.utf8_trim_whitespace(ids))
        # A header that comes again, where files were joined, is no star.
        ids = cells.only(ids, ~cells.matches(ids, f"^({re.escape(column.strip())})?$"))
        rounded = cells.matches(ids, r"^\d[.,]\d+[eE]\+\d\d$").any()
    if rounded:
        raise GpuvarError(
            f"the ids in '{column}' were rounded to floating point, which merges stars; "
            "save them as integers or text"
        )
    if spell and cells.is_text(ids.type):
        spelt = to_arrow([spell(name or "") for name in ids.cast(pa.string()).to_pylist()])
        ids = cells.only(spelt, cells.to_numpy(ids.is_valid()))
    return runs._replace(values=ids)


def filled_down(runs: Runs) -> Runs | None:
    """Where an id is written on a star's first row alone, as spreadsheets have it: on all."""
    if runs.values is None or not runs.values.null_count:
        return None
    is_blank = cells.to_numpy(runs.values.is_null())
    return None if (runs.counts()[~is_blank] > 1).any() else runs.filled_down(is_blank)
