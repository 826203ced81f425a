"""From a sheet in a known format to rows."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuvar.curves import MAX_BANDS, to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io import cells, names, nesting
from gpuvar.io.declaration import Format, Keyword, Series
from gpuvar.io.groups import medians
from gpuvar.io.journal import Journal
from gpuvar.io.magnitudes import MAG_PER_LN, MICROJANSKY_ZERO_POINT
from gpuvar.io.options import ReadOptions
from gpuvar.io.recognise import SERIES_ROLES, recognise
from gpuvar.io.rows import UPPER_LIMIT, Codes, Kind, Rows, Vocabulary
from gpuvar.io.sheet import Sheet, plain
from gpuvar.io.sources import stem
from gpuvar.io.times import check_first_column, to_days

AB_ZERO_POINTS = {"Jy": 8.9, "mJy": 16.4, "uJy": 23.9, "µJy": 23.9, "nJy": 31.4}
BAND_FOLDER = re.compile(r"(?<![^/])([IV])/(?=[^/]*$)")
"""OGLE keeps the bands of a star in files of one name, in folders named after the bands."""


@dataclass(frozen=True)
class Roster:
    """The stars of one chunk of a sheet, in the order of their first rows."""

    ids: pa.Array | None
    """None for the one star of a file that does not name it."""
    counts: NDArray[np.floating] | NDArray[np.integer]
    typed: bool = True

    @property
    def has_ids(self) -> bool:
        return self.ids is None or self.ids.null_count < len(self.ids)


@dataclass(frozen=True)
class Extractor:
    name: str
    sheet: Sheet
    format: Format
    options: ReadOptions
    codes: Codes
    journal: Journal

    @classmethod
    def of(
        cls, name: str, sheet: Sheet, options: ReadOptions, codes: Codes, journal: Journal
    ) -> Self:
        form = recognise(sheet, name, options.columns or {})
        return cls(name, sheet, form, options, codes, journal)

    @property
    def reads_ids_alone(self) -> bool:
        """Whether `rosters` can stand in for `chunks` until the rows are wanted."""
        column = self.format.source_id
        has_ids = isinstance(column, str) and column in self.sheet.schema.names
        return bool(self.sheet.points_per_row) and has_ids and self.options.join_radius is None

    def approve(self, has_rows: bool, has_ids: bool) -> None:
        """Refuses a sheet whose rosters came to nothing, and notes its format's caveat."""
        if not has_rows:
            raise GpuvarError("the table has a header but no rows")
        if not has_ids:
            column = self.format.source_id
            raise GpuvarError(f"'{column}' is empty; ignore it with --column source_id=")
        if self.format.caveat:
            self.journal.note(self.format.caveat)

    def rosters(self) -> Iterator[Roster]:
        """The stars of each chunk, from the ids alone."""
        for table in self.sheet.read([str(self.format.source_id)]):
            code, lengths, ids = self._ids(table)
            counts = np.bincount(code, lengths) * (self.sheet.points_per_row or 1)
            yield Roster(ids, counts)

    def chunks(self) -> Iterator[tuple[Roster, Rows, NDArray[np.float64] | None]]:
        """Each chunk's stars, its rows, and the stars' right ascensions and declinations."""
        form = self.format
        used = [form.source_id, form.ra, form.dec]
        used += [name for series in form.series for name in self._columns(series)]
        tops = [nesting.top_level(self.sheet.schema, n) for n in used if n and isinstance(n, str)]
        for table in self.sheet.read(list(dict.fromkeys(tops))):
            code, lengths, ids = self._ids(table)
            star, count = np.repeat(code, lengths), 1 if ids is None else len(ids)
            pieces = [self._rows(table, series, star) for series in form.series]
            rows = pieces[0] if len(pieces) == 1 else Rows.join(pieces)
            if len(rows.star) == len(star) and len(pieces) == 1:
                counts = np.bincount(code, lengths, count)
            else:
                counts = np.bincount(rows.star, minlength=count)
            typed = self.sheet.typed and not isinstance(form.source_id, Keyword)
            yield Roster(ids, counts, typed), rows, self._positions(table, star, count)

    def star_of_file(self) -> tuple[str, str]:
        """The star that the file is named after, and the path that tells it from its namesakes."""
        given = stem(self.name)
        name = self.format.spell_id(given) if self.format.spell_id else given
        if name != given:  # A survey's name means one star, wherever its files are.
            return name, ""
        return name, BAND_FOLDER.sub("", self.name)

    @cached_property
    def folder_band(self) -> str:
        return folder[1] if (folder := BAND_FOLDER.search(self.name)) else ""

    def _columns(self, series: Series) -> list[str]:
        used = [getattr(series, role) for role in SERIES_ROLES]
        used += [*(d.column for d in series.drop), self.format.camera]
        return list(dict.fromkeys(filter(None, used)))

    def _ids(self, table: pa.Table) -> tuple[NDArray[np.int32], NDArray[Any], pa.Array | None]:
        """Runs of rows of one star: the star and length of each, and the stars' ids."""
        column, spell = self.format.source_id, self.format.spell_id
        if isinstance(column, Keyword) or not column:
            name = self.sheet.keywords.get(plain(column.name)) if column else None
            return np.zeros(1, np.int32), np.array([len(table)]), to_arrow([name]) if name else None
        code, lengths, ids = cells.encode(nesting.column(table, column))
        if pa.types.is_floating(ids.type):
            exact = 2 ** (np.finfo(f"f{ids.type.byte_width}").nmant + 1)
            rounded = (np.abs(cells.numbers(ids).values) > exact).any()
            ids = cells.only(ids, ~cells.to_numpy(ids.is_null(nan_is_null=True)))
        elif self.sheet.typed:
            rounded = False
            if column in self.sheet.schema.names and cells.is_text(ids.type):
                is_large = self.sheet.schema.field(column).type == pa.large_string()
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
        return code, lengths, ids

    def _keyword(self, keyword: Keyword) -> float:
        value = re.match(r"[+-]?\d+\.?\d*", self.sheet.keywords.get(plain(keyword.name), ""))
        return float(value[0]) * keyword.factor if value else np.nan

    def _positions(
        self, table: pa.Table, star: NDArray[np.int32], count: int
    ) -> NDArray[np.float64] | None:
        if not (self.format.ra and self.format.dec):
            return None
        position = np.full((count, 2), np.nan)
        for axis, name in enumerate((self.format.ra, self.format.dec)):
            if isinstance(name, Keyword):
                position[:, axis] = self._keyword(name)
            elif not pa.types.is_nested((column := nesting.column(table, name)).type):
                degrees = {"rad": 180 / np.pi, "hourangle": 15, "h": 15}.get(
                    self.sheet.unit(name), 1
                )
                position[:, axis] = medians(star, cells.numbers(column).values, count) * degrees
        position[~((np.abs(position[:, 0]) <= 360) & (np.abs(position[:, 1]) <= 90))] = np.nan
        return position

    def _rows(self, table: pa.Table, series: Series, star: NDArray[np.int32]) -> Rows:
        form = self.format
        columns, counts = nesting.explode(table, series.time, self._columns(series), self.journal)
        star = star if counts is None else np.repeat(star, counts)
        brightness = series.mag or series.flux
        if counts is not None and not nesting.holds_lists(nesting.column(table, brightness)):
            raise GpuvarError(
                f"'{series.time}' has several values a row, and '{brightness}' has one"
            )
        parsed: dict[str, cells.Numbers] = {}

        def numbers(name: str) -> NDArray[np.floating]:
            if not name:
                return np.full(len(star), np.nan, np.float32)
            if name not in parsed:
                parsed[name] = self._checked(name, cells.numbers(columns[name]))
            return parsed[name].values

        time = self._times(series, columns, numbers)
        value, error, kind = self._brightness(series, numbers)
        is_assumed = form.name == "table" and "time" not in (self.options.columns or {})
        if is_assumed and (series.time, series.mag) == ("1", "2"):
            check_first_column(time, value, has_third=bool(series.mag_err))

        reason, limit = np.zeros(len(star), np.uint8), self.codes.reason.code(UPPER_LIMIT)
        if form.detection_sigma is not None:
            reason[value <= form.detection_sigma * np.nan_to_num(error)] = limit
        for drop in reversed(series.drop):
            if isinstance(drop.test, re.Pattern):
                code, lengths, labels = _labels(columns[drop.column])
                hit = np.repeat(
                    np.array([bool(drop.test.match(n)) for n in labels], bool)[code], lengths
                )
            else:
                hit = drop.test(numbers(drop.column))
            reason[hit] = self.codes.reason.code(drop.reason)
        if series.mag and (is_limit := parsed[series.mag].is_limit) is not None:
            reason[is_limit] = limit
        if series.limit:
            value = np.where(reason == limit, numbers(series.limit), value)

        if series.band:
            band = _coded(columns[series.band], form.spell_band, self.codes.band, np.uint16)
        else:
            code_of_band = self.codes.band.code(series.band_name or self.folder_band)
            band = np.full(len(star), code_of_band, np.uint16)
        if form.camera:
            camera = _coded(columns[form.camera], form.spell_camera, self.codes.camera, np.int32)
        else:
            # A flux without a zero point has another level in each quarter or sector.
            by_file = isinstance(form.time_offset, Keyword)
            camera = np.full(
                len(star), self.codes.camera.code(self.name) if by_file else 0, np.int32
            )
        scale = np.full(len(star), form.time_scale, np.uint8)
        return Rows(
            star, np.asarray(time, np.float64), value, error, band, camera, reason, kind, scale
        )

    def _times(
        self,
        series: Series,
        columns: Mapping[str, pa.Array],
        numbers: Callable[[str], NDArray[np.floating]],
    ) -> NDArray[np.floating]:
        name, clock = series.time, None
        if series.clock:
            in_hours = bool(re.fullmatch(names.UT, plain(series.clock)))
            if clock := cells.times_of_day(columns[series.clock], in_hours):
                name = series.date
        if dates := cells.dates(columns[name]):
            time = self._checked(name, dates).values
            if clock and not (time % 1 - 0.5)[np.isfinite(time)].any():  # All are at midnight.
                return time + self._checked(series.clock, clock).values
            return time
        if clock and not (numbers(name) % 1 > 0).any():
            raise GpuvarError(
                f"'{series.clock}' holds times of day, but '{name}' holds no dates to add them "
                "to; write the dates as 2024-01-31"
            )
        offset = self._keyword(o) if isinstance(o := self.format.time_offset, Keyword) else o
        unit = self.sheet.unit(name)
        return to_days(numbers(name), name, unit, offset, self.options, self.journal)

    def _brightness(
        self, series: Series, numbers: Callable[[str], NDArray[np.floating]]
    ) -> tuple[NDArray[np.floating], NDArray[np.floating], NDArray[np.uint8]]:
        value: NDArray[np.floating]
        error: NDArray[np.floating]
        kind = Kind.MAGNITUDE
        if series.flux and not series.mag:
            value, error = (numbers(n).astype(np.float64) for n in (series.flux, series.flux_err))
            unit = self.sheet.unit(series.flux)
            zero_point = self.format.zero_point or AB_ZERO_POINTS.get(unit)
            kind = Kind.FLUX if zero_point is None else Kind.MICROJANSKY
            if self.options.difference_flux or "diff" in plain(series.flux):
                kind = Kind.DIFFERENCE_FLUX
            if zero_point is not None:
                factor = 10 ** (0.4 * (MICROJANSKY_ZERO_POINT - zero_point))
                value, error = value * factor, error * factor
        else:
            value, error = numbers(series.mag), numbers(series.mag_err)
            if series.flux and not series.mag_err:
                with np.errstate(all="ignore"):
                    relative = np.divide(
                        numbers(series.flux_err), numbers(series.flux), dtype=float
                    )
                error = MAG_PER_LN * relative
            if self.sheet.unit(series.mag) == "mmag":
                value = value / np.float64(1000)
            if self.sheet.unit(series.mag_err) == "mmag":
                error = error / np.float64(1000)
        kinds = np.full(len(value), kind, np.uint8)
        if series.diff_flux:
            use = np.isnan(value) & ~np.isnan(numbers(series.diff_flux))
            value = np.where(use, numbers(series.diff_flux), value)
            error = np.where(use, numbers(series.diff_flux_err), error)
            kinds[use] = Kind.DIFFERENCE_FLUX
        return value, error, kinds

    def _checked(self, name: str, parsed: cells.Numbers) -> cells.Numbers:
        """A few cells of other text are missing values; a column of them is a misreading."""
        if parsed.unreadable is not None and (count := len(parsed.unreadable)):
            example = repr(parsed.unreadable[0].as_py()[:40])
            if count > np.isfinite(parsed.values).sum():
                raise GpuvarError(
                    f"'{name}' holds {example}, which is neither a number nor a date such as "
                    "2024-01-31T21:30:00; mend it, or name another column with --column"
                )
            message = f"{count:,} cells of '{name}' are not numbers, such as {example}"
            self.journal.note(f"{message}, and count as missing", f"unreadable {name}")
        return parsed


def _labels(column: pa.Array) -> tuple[NDArray[np.int32], NDArray[np.int32], list[str]]:
    code, lengths, values = cells.encode(column)
    return code, lengths, [(name or "").strip() for name in values.cast(pa.string()).to_pylist()]


def _coded(
    column: pa.Array, spell: Callable[[str], str], vocabulary: Vocabulary, dtype: type
) -> NDArray[Any]:
    code, lengths, labels = _labels(column)
    if dtype is np.uint16 and len(labels) > MAX_BANDS:
        raise GpuvarError(
            f"there are {len(labels):,} bands and the limit is {MAX_BANDS}; "
            "name the right column with --column band=NAME, or none with --column band="
        )
    return np.repeat(np.array(vocabulary.codes(map(spell, labels)), dtype)[code], lengths)
