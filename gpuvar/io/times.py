"""Times in days, and at the Sun."""

import re

import numpy as np
from numpy.typing import NDArray

from gpuvar.errors import GpuvarError
from gpuvar.io.journal import Journal
from gpuvar.io.options import DAYS, ReadOptions
from gpuvar.io.sheet import plain

J2000 = 2451545.0
AU_IN_DAYS = 499.004784 / 86400
OBLIQUITY = np.radians(23.439291)
FULL_JD = (2.3e6, 2.6e6)
MAX_REDUCED_JD = 1e5
UNIT_SPELLINGS = {
    "d": "d|days?",
    "h": "h|hr|hours?",
    "min": "min|minutes?",
    "s": "s|sec|seconds?",
    "ms": "ms",
    "yr": "yr|a|years?",
}


def to_days(
    values: NDArray[np.floating],
    column: str,
    unit: str,
    offset: float,
    options: ReadOptions,
    journal: Journal,
) -> NDArray[np.float64]:
    """A column of times as days in double precision, with the format's offset."""
    sample = np.sort(np.abs(values[:: len(values) // 64 + 1]))
    sample = sample[np.isfinite(sample)]
    typical = sample[len(sample) // 2] if len(sample) else 0.0
    spelt = unit.lower() or plain(column).partition("time")[2]
    declared = (name for name, pattern in UNIT_SPELLINGS.items() if re.fullmatch(pattern, spelt))
    known_unit = options.time_unit or next(declared, None)
    is_full = FULL_JD[0] < typical < FULL_JD[1]
    if known_unit is None and typical > MAX_REDUCED_JD and not is_full:
        raise GpuvarError(
            f"times such as {typical:.10g} in '{column}' may be seconds, not days; "
            "say which with --time-unit s or --time-unit d"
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
