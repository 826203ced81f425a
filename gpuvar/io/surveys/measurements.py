"""From the columns that a format declares for one light curve to rows."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpuvar.curves import MAX_BANDS
from gpuvar.errors import GpuvarError
from gpuvar.io.cleaning.magnitudes import MAG_PER_LN, MICROJANSKY_ZERO_POINT
from gpuvar.io.cleaning.rows import UPPER_LIMIT, Codes, Kind, Rows, Vocabulary, repeated
from gpuvar.io.cleaning.times import check_first_column, compact_dates, declared_unit, to_days
from gpuvar.io.containers import cells, names, nesting
from gpuvar.io.containers.raw_table import RawTable, plain
from gpuvar.io.containers.runs import Runs, encode
from gpuvar.io.journal import Journal
from gpuvar.io.options import ReadOptions
from gpuvar.io.surveys.declaration import Format, Keyword, Series
from gpuvar.io.surveys.recognise import SERIES_ROLES

AB_ZERO_POINTS = {"Jy": 8.9, "mJy": 16.4, "uJy": 23.9, "µJy": 23.9, "nJy": 31.4}
BAND_FOLDER = re.compile(r"(?<![^/])([IV])/(?=[^/]*$)")
"""OGLE keeps the bands of a star in files of one name, in folders named after the bands."""


def series_columns(form: Format, series: Series) -> list[str]:
    used = [getattr(series, role) for role in SERIES_ROLES]
    used += [*(drop.column for drop in series.drop), form.camera]
    return list(dict.fromkeys(filter(None, used)))


@dataclass
class SeriesReader:
    """Reads one series of one chunk, parsing each column once."""

    name: str
    raw_table: RawTable
    format: Format
    series: Series
    options: ReadOptions
    codes: Codes
    journal: Journal
    _count: int = 0
    _columns: dict[str, pa.Array] = field(default_factory=dict)
    _parsed: dict[str, cells.Numbers] = field(default_factory=dict)

    def rows(self, table: pa.Table, star: NDArray[np.int32], fill_bands: bool) -> Rows:
        """With `fill_bands`, a band may be written only where it changes."""
        form, series = self.format, self.series
        wanted, brightness = series_columns(form, series), series.mag or series.flux
        self._columns, counts = nesting.explode(table, series.time, wanted, self.journal)
        if counts is not None and not nesting.holds_lists(nesting.column(table, brightness)):
            raise GpuvarError(
                f"'{series.time}' has several values a row, and '{brightness}' has one"
            )
        star = star if counts is None else np.repeat(star, counts)
        self._count = len(star)

        time = np.asarray(self._times(), np.float64)
        value, error, kind = self._brightness()
        is_assumed = form.name == "table" and "time" not in (self.options.columns or {})
        if is_assumed and (series.time, series.mag) == ("1", "2"):
            check_first_column(time, value, has_third=bool(series.mag_err))
        reason = self._reasons(value, error)
        if series.limit:
            is_limit = reason == self.codes.reason.code(UPPER_LIMIT)
            value = np.where(is_limit, self._numbers(series.limit), value)
        band, scale = self._bands(fill_bands), self._same(form.time_scale, np.uint8)
        return Rows(star, time, value, error, band, self._cameras(), reason, kind, scale)

    def _same(self, value: float, dtype: type) -> NDArray[Any]:
        return repeated(np.array(value, dtype), self._count)

    def _numbers(self, name: str) -> NDArray[np.floating]:
        if not name:
            return self._same(np.nan, np.float32)
        if name not in self._parsed:
            self._parsed[name] = self._checked(name, cells.numbers(self._columns[name]))
        return self._parsed[name].values

    def _reasons(
        self, value: NDArray[np.floating], error: NDArray[np.floating]
    ) -> NDArray[np.uint8]:
        marks: list[tuple[NDArray[np.bool_], str]] = []
        if (sigma := self.format.detection_sigma) is not None:
            marks.append((value <= sigma * np.nan_to_num(error), UPPER_LIMIT))
        for drop in reversed(self.series.drop):
            if isinstance(drop.test, re.Pattern):
                runs = encode(self._columns[drop.column])
                hit = runs.spread(np.array([bool(drop.test.match(n)) for n in runs.labels()], bool))
            else:
                hit = drop.test(self._numbers(drop.column))
            marks.append((hit, drop.reason))
        if self.series.mag and (is_limit := self._parsed[self.series.mag].is_limit) is not None:
            marks.append((is_limit, UPPER_LIMIT))
        reason = np.zeros(self._count, np.uint8) if marks else self._same(0, np.uint8)
        for hit, why in marks:
            reason[hit] = self.codes.reason.code(why)
        return reason

    def _bands(self, fill: bool) -> NDArray[np.uint16]:
        if not self.series.band:
            folder = BAND_FOLDER.search(self.name)
            name = self.series.band_name or (folder[1] if folder else "")
            return self._same(self.codes.band.code(name), np.uint16)
        runs = encode(self._columns[self.series.band])
        if len(runs.values) > MAX_BANDS:
            raise GpuvarError(
                f"there are {len(runs.values):,} bands and the limit is {MAX_BANDS}; "
                "name the right column with --column band=NAME, or none with --column band="
            )
        if fill:
            runs = runs.filled_down(np.array([not name for name in runs.labels()], bool)) or runs
        return _coded(runs, self.format.spell_band, self.codes.band, np.uint16)

    def _cameras(self) -> NDArray[np.int32]:
        form = self.format
        if form.camera:
            runs = encode(self._columns[form.camera])
            return _coded(runs, form.spell_camera, self.codes.camera, np.int32)
        # A flux without a zero point has another level in each quarter or sector.
        by_file = isinstance(form.time_offset, Keyword)
        return self._same(self.codes.camera.code(self.name) if by_file else 0, np.int32)

    def _times(self) -> NDArray[np.floating]:
        series, name, clock = self.series, self.series.time, None
        if series.clock:
            in_hours = bool(re.fullmatch(names.UT, plain(series.clock)))
            if clock := cells.times_of_day(self._columns[series.clock], in_hours):
                name = series.date
        unit = declared_unit(name, self.raw_table.unit(name), self.options)
        time: NDArray[np.floating] | None = None
        if dates := cells.dates(self._columns[name]):
            time = self._checked(name, dates).values
        elif unit is None:
            time = compact_dates(self._numbers(name), name, self.journal)
        if time is not None:
            if clock and not (time % 1 - 0.5)[np.isfinite(time)].any():  # All are at midnight.
                return time + self._checked(series.clock, clock).values
            return time
        if clock and not (self._numbers(name) % 1 > 0).any():
            raise GpuvarError(
                f"'{series.clock}' holds times of day, but '{name}' holds no dates to add them "
                "to; write the dates as 2024-01-31"
            )
        offset = self.format.time_offset
        days = offset.number(self.raw_table.keywords) if isinstance(offset, Keyword) else offset
        return to_days(self._numbers(name), name, unit, days, self.options, self.journal)

    def _brightness(self) -> tuple[NDArray[np.floating], NDArray[np.floating], NDArray[np.uint8]]:
        series, numbers = self.series, self._numbers
        value: NDArray[np.floating]
        error: NDArray[np.floating]
        kind = Kind.MAGNITUDE
        if series.flux and not series.mag:
            value, error = (numbers(n).astype(np.float64) for n in (series.flux, series.flux_err))
            unit = self.raw_table.unit(series.flux)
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
            if self.raw_table.unit(series.mag) == "mmag":
                value = value / np.float64(1000)
            if self.raw_table.unit(series.mag_err) == "mmag":
                error = error / np.float64(1000)
        kinds = self._same(kind, np.uint8)
        if series.diff_flux:
            use = np.isnan(value) & ~np.isnan(numbers(series.diff_flux))
            value = np.where(use, numbers(series.diff_flux), value)
            error = np.where(use, numbers(series.diff_flux_err), error)
            kinds = np.where(use, np.uint8(Kind.DIFFERENCE_FLUX), kinds)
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


def _coded(
    runs: Runs, spell: Callable[[str], str], vocabulary: Vocabulary, dtype: type
) -> NDArray[Any]:
    return runs.spread(np.array(vocabulary.codes(map(spell, runs.labels())), dtype))
