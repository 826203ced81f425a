"""Times in days, and at the Sun."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuvar.errors import GpuvarError
from gpuvar.io.cleaning.magnitudes import MAX_MAG
from gpuvar.io.cleaning.rows import MIXED_DATES, Rows, Vocabulary
from gpuvar.io.containers.cells import julian_dates
from gpuvar.io.containers.names import MAY_BE_YEARS
from gpuvar.io.containers.raw_table import plain
from gpuvar.io.journal import Journal
from gpuvar.io.options import DAYS, ReadOptions

J2000 = 2451545.0
AU_IN_DAYS = 499.004784 / 86400
OBLIQUITY = np.radians(23.439291)
FULL_JD = (2.3e6, 2.6e6)
MAX_REDUCED_JD = 1e5
YEARS = (1800, 2200)
CLOCKS = {1: "yyyymmdd and a fraction of a day", 10**4: "yyyymmddhhmm", 10**6: "yyyymmddhhmmss"}
"""What a date written as one number may have been multiplied by, to make room for the time."""
MIN_TELLING_ROWS = 8
MAX_STRAY_SHARE = 0.1
UNIT_SPELLINGS = {
    "d": "d|days?",
    "h": "h|hr|hours?",
    "min": "min|minutes?",
    "s": "s|sec|seconds?",
    "ms": "ms",
    "yr": "yr|a|years?",
}


def declared_unit(column: str, unit: str, options: ReadOptions) -> str | None:
    """The unit of a column of times, if the user, the table or the column's name gives it."""
    spelt = unit.lower() or plain(column).partition("time")[2]
    declared = (name for name, pattern in UNIT_SPELLINGS.items() if re.fullmatch(pattern, spelt))
    return options.time_unit or (next(declared, None) if spelt else None)


def _typical(values: NDArray[np.floating]) -> Any:
    sample = np.sort(np.abs(values[:: len(values) // 64 + 1]))
    sample = sample[np.isfinite(sample)]
    return sample[len(sample) // 2] if len(sample) else 0.0


def compact_dates(
    values: NDArray[np.floating], column: str, journal: Journal
) -> NDArray[np.float64] | None:
    """Julian dates, if nearly all the numbers are dates such as 20200603.49 or 20200603114536."""
    typical = _typical(values) / 1e4
    clock = next((c for c in CLOCKS if YEARS[0] <= typical / c <= YEARS[1]), None)
    if clock is None or values.dtype != np.float64:
        return None
    known = np.isfinite(values)
    date, rest = np.divmod(np.where(known & (values < YEARS[1] * 1e4 * clock), values, 0), clock)
    time = julian_dates(date // 10_000, date // 100 % 100, date % 100)
    digits = np.round(rest * 1e6 / clock, 1)  # As hhmmss.
    hour, minute, second = digits // 1e4, digits // 100 % 100, digits % 100
    is_clock = (hour < 24) & (minute < 60) & (second < 61)
    if clock > 1:
        rest = np.where(is_clock, (hour * 3600 + minute * 60 + second) / 86400, np.nan)
    time += rest
    if np.isfinite(time).sum() < (1 - MAX_STRAY_SHARE) * known.sum():
        return None
    if clock == 1 and is_clock.all() and np.count_nonzero(minute) >= 2 * MIN_TELLING_ROWS:
        raise GpuvarError(
            f"dates such as {values[known][0]} in '{column}' may end in hours and minutes, or in "
            "a fraction of a day; write them as 2024-01-31T21:30 or as 2024-01-31.896"
        )
    journal.note(f"'{column}' was read as calendar dates, {CLOCKS[clock]}")
    return time


def to_days(
    values: NDArray[np.floating],
    column: str,
    known_unit: str | None,
    offset: float,
    options: ReadOptions,
    journal: Journal,
) -> NDArray[np.float64]:
    """A column of times as days in double precision, with the format's offset."""
    typical = _typical(values)
    is_full = FULL_JD[0] < typical < FULL_JD[1]
    if known_unit is None and typical > MAX_REDUCED_JD and not is_full:
        raise GpuvarError(
            f"times such as {typical:.10g} in '{column}' may be seconds, not days; "
            "say which with --time-unit s or --time-unit d"
        )
    is_open = known_unit is None and options.time_offset is None and not offset
    if is_open and YEARS[0] <= typical <= YEARS[1] and MAY_BE_YEARS.fullmatch(plain(column)):
        known = values[np.isfinite(values)]
        if YEARS[0] <= known.min() and known.max() <= YEARS[1]:
            raise GpuvarError(
                f"times such as {typical:.10g} in '{column}' may be years, not days; "
                "say which with --time-unit yr or --time-unit d"
            )
    days = DAYS[known_unit or "d"]
    if values.dtype == np.float32 and (step := float(np.spacing(typical)) * days * 86400) > 60:
        message = f"'{column}' is in single precision, so times come in steps of {step:,.0f} s"
        journal.note(message, "single precision")
    time = np.asarray(values, np.float64)
    time = time if days == 1 else time * days
    if options.time_offset is not None:
        return time + options.time_offset
    return time + offset if offset > 0 and not is_full else time


def check_first_column(
    first: NDArray[np.floating], second: NDArray[np.floating], has_third: bool
) -> None:
    """Refuses a table without a header whose times seem to be in the second column."""
    known = np.isfinite(first) & np.isfinite(second)
    if known.sum() < MIN_TELLING_ROWS:
        return
    steps, second = np.diff(first[known]), second[known]
    rises = (np.diff(second) >= 0).all() and (np.diff(second) > 0).mean() > 0.5
    counts = (steps == 1).mean() > 0.5 and not (steps % 1).any()
    if has_third and counts and (rises or np.median(second) > MAX_MAG):
        cause, mag = "column 1 seems to count the rows", 3
    elif rises and (steps < 0).any() and (steps > 0).any():
        cause, mag = "column 2 rises like times while column 1 does not", 1
    else:
        return
    raise GpuvarError(
        f"there is no header, and {cause}; say --column time=2 --column mag={mag}, "
        "or --column time=1 if it does hold the times"
    )


def drop_mixed_dates(rows: Rows, count: int, reasons: Vocabulary) -> int:
    """Marks the rows of stars that mix full and reduced Julian dates, and counts those stars.

    The offset may be 2400000 or 2400000.5, so none is guessed. A few strays are dropped alone.
    """
    if not len(rows.time) or not np.fmax.reduce(rows.time) > np.fmin.reduce(rows.time) + FULL_JD[0]:
        return 0
    kept = np.flatnonzero(rows.reason == 0)
    star, time, start = rows.star[kept], rows.time[kept], np.full(count, np.inf)
    np.minimum.at(start, star, time)
    since = time - start[star]
    is_early, is_late = since < MAX_REDUCED_JD, (since > FULL_JD[0]) & (since < FULL_JD[1])
    early, late, total = (
        np.bincount(s, minlength=count) for s in (star[is_early], star[is_late], star)
    )
    mixed = (late > 0) & (early + late == total)
    lost = mixed & (np.minimum(early, late) > MAX_STRAY_SHARE * total)
    stray = mixed[star] & (is_late == (late < early)[star])
    rows.reason[kept[lost[star] | stray]] = reasons.code(MIXED_DATES)
    return int(lost.sum())


def heliocentric_delay(
    jd: NDArray[np.float64], ra: NDArray[np.float64], dec: NDArray[np.float64]
) -> NDArray[np.float64]:
    """HJD - JD in days, good to 0.2 s, for J2000 positions in degrees.

    The Sun's place is the Astronomical Almanac's short series, less precession since J2000.
    """
    days = jd - J2000
    anomaly = np.radians(357.528 + 0.9856003 * days)
    centre = 1.915 * np.sin(anomaly) + 0.020 * np.sin(2 * anomaly)
    longitude = np.radians(280.466 + (0.9856474 - 3.82e-5) * days + centre)
    distance = 1.00014 - 0.01671 * np.cos(anomaly) - 0.00014 * np.cos(2 * anomaly)
    ra, dec = np.radians(ra), np.radians(dec)
    x = np.cos(dec) * np.cos(ra)
    y = np.cos(dec) * np.sin(ra) * np.cos(OBLIQUITY) + np.sin(dec) * np.sin(OBLIQUITY)
    return -AU_IN_DAYS * distance * (x * np.cos(longitude) + y * np.sin(longitude))
