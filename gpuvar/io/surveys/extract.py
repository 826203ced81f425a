"""From the blocks of a table in a known format to stars and their rows, in any thread."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpuvar.errors import GpuvarError
from gpuvar.io.cleaning.group_statistics import medians
from gpuvar.io.cleaning.rows import Codes, Rows
from gpuvar.io.containers import cells, nesting
from gpuvar.io.containers.raw_table import Block, RawTable
from gpuvar.io.containers.runs import Runs
from gpuvar.io.containers.sources import stem
from gpuvar.io.journal import Journal
from gpuvar.io.options import ReadOptions
from gpuvar.io.regrouping.rosters import Roster, Tally, filled_down, star_runs
from gpuvar.io.surveys.declaration import Format, Keyword
from gpuvar.io.surveys.measurements import BAND_FOLDER, SeriesReader, series_columns
from gpuvar.io.surveys.recognise import recognise

FILLED_DOWN = "'{}' is written only on each star's first row"


class Extract(NamedTuple):
    roster: Roster
    rows: Rows
    position: NDArray[np.float64] | None
    """The stars' right ascensions and declinations."""


@dataclass(frozen=True)
class Extractor:
    name: str
    raw_table: RawTable
    format: Format
    options: ReadOptions
    codes: Codes

    @classmethod
    def of(cls, name: str, raw_table: RawTable, options: ReadOptions, codes: Codes) -> Self:
        return cls(
            name, raw_table, recognise(raw_table, name, options.columns or {}), options, codes
        )

    @property
    def reads_ids_alone(self) -> bool:
        """Whether `roster` can stand in for `extract` until the rows are wanted."""
        column = self.format.source_id
        has_ids = isinstance(column, str) and column in self.raw_table.schema.names
        return bool(self.raw_table.points_per_row) and has_ids and self.options.join_radius is None

    def approve(self, tally: Tally, journal: Journal) -> None:
        """Refuses a table whose rosters came to nothing, and notes its format's caveat."""
        if not tally.has_rows:
            raise GpuvarError("the table has a header but no rows")
        if not tally.has_ids:
            column = self.format.source_id
            raise GpuvarError(f"'{column}' is empty; ignore it with --column source_id=")
        if self.format.caveat:
            journal.note(self.format.caveat)

    def id_blocks(self) -> Iterator[Block]:
        return self.raw_table.blocks([str(self.format.source_id)])

    def blocks(self, with_ids: bool = True) -> Iterator[Block]:
        form = self.format
        used = [form.source_id if with_ids else "", form.ra, form.dec]
        used += [name for series in form.series for name in series_columns(form, series)]
        tops = [
            nesting.top_level(self.raw_table.schema, n) for n in used if n and isinstance(n, str)
        ]
        return self.raw_table.blocks(list(dict.fromkeys(tops)))

    def roster(self, block: Block, journal: Journal) -> tuple[Roster, Runs | None]:
        """The stars of one of `id_blocks`, and its runs if they take little more memory."""
        runs = star_runs(block.decode(journal), self.raw_table, self.format)
        if filled_down(runs) is not None and len(runs.values) > 2:
            cause = FILLED_DOWN.format(self.format.source_id)
            raise GpuvarError(f"{cause}; a large Parquet file needs it on every row")
        roster = Roster(runs.values, runs.counts() * (self.raw_table.points_per_row or 1))
        return roster, runs if len(runs.code) <= 4 * len(runs.values) else None

    def extract(self, block: Block, journal: Journal) -> Extract:
        """What one of `blocks` holds."""
        table, form, last = block.decode(journal), self.format, None
        runs = star_runs(table, self.raw_table, form)
        if (filled := filled_down(runs)) is not None:
            runs, last = filled, int(filled.code[-1])
            if runs.values.null_count < len(runs.values):
                journal.note(f"{FILLED_DOWN.format(form.source_id)}, and was filled down")
        rows, position = self._measurements(table, runs, journal, filled is not None)
        count = 1 if runs.values is None else len(runs.values)
        if len(rows.star) == len(table) and len(form.series) == 1:
            counts = np.bincount(runs.code, runs.lengths, count)
        else:
            counts = np.bincount(rows.star, minlength=count)
        typed = self.raw_table.typed and not isinstance(form.source_id, Keyword)
        return Extract(Roster(runs.values, counts, typed, last), rows, position)

    def rows(
        self, block: Block, runs: Runs | None, journal: Journal
    ) -> tuple[Rows, NDArray[np.float64] | None]:
        """The rest of a block whose `roster` is known."""
        table = block.decode(journal)
        return self._measurements(
            table, runs or star_runs(table, self.raw_table, self.format), journal
        )

    def _measurements(
        self, table: pa.Table, runs: Runs, journal: Journal, fill_bands: bool = False
    ) -> tuple[Rows, NDArray[np.float64] | None]:
        star, count = runs.codes(), 1 if runs.values is None else len(runs.values)
        pieces = [
            SeriesReader(
                self.name, self.raw_table, self.format, series, self.options, self.codes, journal
            ).rows(table, star, fill_bands)
            for series in self.format.series
        ]
        rows = pieces[0] if len(pieces) == 1 else Rows.join(pieces)
        return rows, self._positions(table, star, count)

    def star_of_file(self) -> tuple[str, str]:
        """The star that the file is named after, and the path that tells it from its namesakes."""
        given = stem(self.name)
        name = self.format.spell_id(given) if self.format.spell_id else given
        if name != given:  # A survey's name means one star, wherever its files are.
            return name, ""
        return name, BAND_FOLDER.sub("", self.name)

    def _positions(
        self, table: pa.Table, star: NDArray[np.int32], count: int
    ) -> NDArray[np.float64] | None:
        if not (self.format.ra and self.format.dec):
            return None
        position = np.full((count, 2), np.nan)
        for axis, name in enumerate((self.format.ra, self.format.dec)):
            if isinstance(name, Keyword):
                position[:, axis] = name.number(self.raw_table.keywords)
            elif not pa.types.is_nested((column := nesting.column(table, name)).type):
                degrees = {"rad": 180 / np.pi, "hourangle": 15, "h": 15}.get(
                    self.raw_table.unit(name), 1
                )
                position[:, axis] = medians(star, cells.numbers(column).values, count) * degrees
        position[~((np.abs(position[:, 0]) <= 360) & (np.abs(position[:, 1]) <= 90))] = np.nan
        return position
