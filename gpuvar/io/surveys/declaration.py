"""The terms in which a survey's format is declared.

Column names are matched without regard to case and punctuation; `a|b` takes the first that the
table has, and a number is a column's place. A column that the table lacks is passed over, unless
the format `needs` it.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpuvar.io.cleaning.rows import UPPER_LIMIT, Scale
from gpuvar.io.containers.raw_table import plain

MJD = 2400000.5


@dataclass(frozen=True)
class Keyword:
    """An entry of the file's header, in place of a column."""

    name: str
    factor: float = 1.0

    def number(self, keywords: Mapping[str, str]) -> float:
        value = re.match(r"[+-]?\d+\.?\d*([eED][+-]?\d+)?", keywords.get(plain(self.name), ""))
        return float(value[0].replace("D", "e")) * self.factor if value else np.nan


@dataclass(frozen=True)
class Drop:
    """Rows to drop: those whose number passes a test, or whose text matches a pattern."""

    column: str
    test: Callable[[Any], Any] | re.Pattern[str]
    reason: str


@dataclass(frozen=True, kw_only=True)
class Series:
    """The columns of one light curve. A table with several bands to a row has several."""

    time: str
    date: str = ""
    clock: str = ""
    """With `date`, columns that may hold a date and its time of day. One of them is `time`."""
    mag: str = ""
    mag_err: str = ""
    flux: str = ""
    """Used where there is no `mag`, or else to give `mag` its error."""
    flux_err: str = ""
    diff_flux: str = ""
    diff_flux_err: str = ""
    limit: str = ""
    """The limiting magnitude of an exposure."""
    band: str = ""
    band_name: str = ""
    """The band, where no column gives it."""
    drop: tuple[Drop, ...] = ()
    """A row is counted under the first that applies."""


@dataclass(frozen=True, kw_only=True)
class Format:
    name: str
    series: tuple[Series, ...]
    needs: str = ""
    """The columns that tell this format from all others, with spaces between."""
    file_name: str = ""
    """A pattern that the file's name must begin with."""
    source_id: str | Keyword = ""
    """Without one, the star is named after its file."""
    spell_id: Callable[[str], str] | None = None
    time_offset: float | Keyword = 0.0
    """Added to times that are not yet full Julian dates."""
    time_scale: Scale = Scale.AS_GIVEN
    spell_band: Callable[[str], str] = str
    camera: str = ""
    spell_camera: Callable[[str], str] = str
    ra: str | Keyword = ""
    dec: str | Keyword = ""
    zero_point: float | None = None
    """The magnitude of unit flux."""
    detection_sigma: float | None = None
    """A flux of at most this many errors is an upper limit."""
    caveat: str = ""


def flagged(column: str, bits: int = -1) -> Drop:
    return Drop(column, lambda v: np.nan_to_num(v).astype(np.int64) & bits != 0, f"{column} set")


def outside(column: str, low: float, high: float = np.inf) -> Drop:
    return Drop(column, lambda v: ~((v > low) & (v < high)), f"{column} out of range")


def marked(column: str, pattern: str) -> Drop:
    return Drop(column, re.compile(pattern), f"bad {column}")


def limit_where(column: str, test: Callable[[Any], Any]) -> Drop:
    return Drop(column, test, UPPER_LIMIT)
