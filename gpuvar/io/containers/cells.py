"""A column's cells as numbers, dates, labels or ids, however they were typed or spelt.

Nothing here makes an Arrow scalar or calls `to_numpy`: either would import pandas.
"""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuvar.curves import to_arrow, to_numpy

TEXT = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())
UNIX_EPOCH_JD = 2440587.5
TICKS_PER_DAY = {"s": 86400, "ms": 86400e3, "us": 86400e6, "ns": 86400e9}
NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
MISSING = r"(?i)^([+-]?(nan|inf|infinity)|n/?a|#n/a|<na>|nat|null|none|indef|masked|[-.?*]*)$"
ISO_DATE = (
    r"^\s*(?P<year>\d{4})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)(?P<fraction>\.\d+)?"
    r"(?:[Tt ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?)?"
    r"\s*(?:[Zz]|UTC?|(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?\s*$"
)
CLOCK = (
    r"(?i)^\s*(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r"\s*(?P<half>[ap]m)?\s*(?:z|utc?)?\s*$"
)
FORMULA = r"'*[=+\-@\t\r]"
"""How text begins that a spreadsheet would run. CSV output puts an apostrophe before it."""


class Numbers(NamedTuple):
    values: NDArray[np.floating]
    """NaN where missing or unreadable. Single precision stays single."""
    is_limit: NDArray[np.bool_] | None = None
    """Written with `>` or `<`."""
    unreadable: pa.Array | None = None


def is_text(kind: pa.DataType) -> bool:
    return kind in TEXT


def matches(cells: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return to_numpy(pc.match_substring_regex(cells, pattern))


def text_bytes(cells: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int32]]:
    """The bytes of all the cells, and where each begins. The last place is their end."""
    cells = cells.cast(pa.string())
    if not len(cells):
        return np.zeros(0, np.uint8), np.zeros(1, np.int32)
    edges = np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)
    text = np.frombuffer(cells.buffers()[2] or b"", np.uint8)
    return text[edges[0] : edges[-1]], edges - edges[0]


def begins_with(column: pa.ChunkedArray, characters: str) -> bool:
    """Whether any cell begins with one of these, found far faster than by a pattern."""
    is_wanted = np.zeros(256, bool)
    is_wanted[list(characters.encode())] = True
    return any(
        len(text) and is_wanted.take(text.take(edges, mode="clip")[edges < len(text)]).any()
        for text, edges in map(text_bytes, column.chunks)
    )


def fixed_width(cells: pa.Array, width: int, padding: str) -> NDArray[np.bytes_]:
    """Text of at most `width` bytes as NumPy holds it. Nulls are not allowed."""
    return text_bytes(pc.ascii_rpad(cells, width, padding))[0].view(f"S{width}")


def only(cells: pa.Array, keep: NDArray[np.bool_]) -> pa.Array:
    """The cells with nulls outside `keep`."""
    return pc.if_else(to_arrow(keep), cells, pa.nulls(len(cells), cells.type))


def empty_as_null(cells: pa.Array) -> pa.Array:
    return only(cells, to_numpy(pc.binary_length(cells)) > 0) if is_text(cells.type) else cells


def numbers(cells: pa.Array) -> Numbers:
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if cells.type == pa.float32():
        return Numbers(to_numpy(cells, np.nan))
    try:
        if len(cells) > 4096 and is_text(cells.type):
            cells[:32].cast(pa.float64())  # Failing on every cell of a long column is slow.
        return Numbers(to_numpy(cells.cast(pa.float64(), safe=False), np.nan))
    except pa.ArrowInvalid:
        return _spelt_numbers(pc.utf8_trim_whitespace(cells.cast(pa.string())))


def _spelt_numbers(cells: pa.Array) -> Numbers:
    text = pc.replace_substring(pc.utf8_ltrim(cells, "<> '"), "\u2212", "-")
    is_limit = to_numpy(pc.or_(pc.starts_with(cells, ">"), pc.starts_with(cells, "<")))
    if matches(text, r"\d[ '\x{a0}\x{202f}\x{2019}]\d{3}").any():
        text = pc.replace_substring_regex(text, r"[ '\x{a0}\x{202f}\x{2019}]", "")
    if (has_comma := to_numpy(pc.match_substring(text, ","))).any():
        # 14,123 has a decimal comma, unless its neighbours are such as 1,234.5 or 987.
        grouped = matches(text, r"^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$")
        if (grouped == has_comma).all() and matches(text, r",.*[.,]|^[+-]?\d{3}(\.|$)").any():
            text = pc.replace_substring(text, ",", "")
        else:
            dotted = to_arrow(matches(text, r"^[+-]?\d{1,3}((\.\d{3})+,|(\.\d{3}){2,}$)"))
            text = pc.if_else(dotted, pc.replace_substring(text, ".", ""), text)
            text = pc.replace_substring(text, ",", ".")
    is_number = matches(text, NUMBER)
    values = to_numpy(only(text, is_number).cast(pa.float64()), np.nan)
    other = np.flatnonzero(~is_number)
    words = cells.take(to_arrow(other))
    true, false = matches(words, "(?i)^(true|t|yes|y)$"), matches(words, "(?i)^(false|f|no|n)$")
    if true.any() or false.any():
        values[other[true]], values[other[false]] = 1, 0
    unreadable = words.filter(to_arrow(~(true | false | matches(words, MISSING)))).drop_null()
    return Numbers(values, is_limit & is_number, unreadable)


def dates(cells: pa.Array) -> Numbers | None:
    """Julian dates, if the cells are calendar dates. Without a zone they are taken as UTC."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_date(cells.type):
        cells = cells.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(cells.type) or pa.types.is_duration(cells.type):
        days = numbers(cells.cast(pa.int64())).values / TICKS_PER_DAY[cells.type.unit]
        return Numbers(days + UNIX_EPOCH_JD * pa.types.is_timestamp(cells.type))
    if not is_text(cells.type):
        return None
    cells = cells.cast(pa.string())
    if not any(cell.count("-") + cell.count("/") > 1 for cell in cells.drop_null()[:4].to_pylist()):
        return None
    parts = pc.extract_regex(cells, ISO_DATE).flatten()
    year, month, day, fraction, hour, minute, second, zone, zone_minute = (
        np.nan_to_num(numbers(part).values) for part in parts
    )
    midnight = julian_dates(year, month, day)
    valid = np.isfinite(midnight)
    valid &= (hour <= 24) & (minute < 60) & (second < 61)
    minutes = (hour - zone) * 60 + minute - np.copysign(zone_minute, zone) + second / 60
    days = midnight + (fraction + minutes / 1440)
    unreadable = cells.filter(to_arrow(~valid & ~matches(cells, MISSING))).drop_null()
    return Numbers(np.where(valid, days, np.nan), None, unreadable)


def julian_dates(year: NDArray[Any], month: NDArray[Any], day: NDArray[Any]) -> NDArray[np.float64]:
    """The start of each day, or NaN where the calendar has none such."""
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    start, end = (m.astype("datetime64[D]").astype(float) for m in (months, months + 1))
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (start + day <= end)
    return np.where(valid, UNIX_EPOCH_JD + start + day - 1, np.nan)


def times_of_day(cells: pa.Array, in_hours: bool) -> Numbers | None:
    """Fractions of a day, if the cells are such as 21:30:00 or, with `in_hours`, 21.5."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_time(cells.type) or is_text(cells.type):
        cells = cells.cast(pa.string())
        if matches(cells, r"^\s*\d\d?:\d\d").any():
            *parts, half = pc.extract_regex(cells, CLOCK).flatten()
            hour, minute, second = (numbers(part).values for part in parts)
            hour = np.where(matches(half, "."), hour % 12 + 12 * matches(half, "(?i)p"), hour)
            valid = (hour < 48) & (minute < 60) & ~(second >= 61)
            days = (hour * 3600 + minute * 60 + np.nan_to_num(second)) / 86400
            unreadable = cells.filter(to_arrow(~valid & ~matches(cells, MISSING))).drop_null()
            return Numbers(np.where(valid, days, np.nan), None, unreadable)
    if not in_hours or pa.types.is_temporal(cells.type):
        return None
    hours = numbers(cells)
    known = hours.values[np.isfinite(hours.values)]
    is_hours = len(known) and 0 <= np.median(known) <= 24
    return hours._replace(values=hours.values / np.float64(24)) if is_hours else None


def unescape(cells: pa.Array) -> pa.Array:
    """Text without the apostrophe that keeps a spreadsheet from running it."""
    if not to_numpy(pc.starts_with(cells, "'")).any():
        return cells
    return pc.replace_substring_regex(cells, f"^'({FORMULA})", r"\1")


def whole_numbers(cells: pa.Array) -> pa.Array:
    """Text as 64-bit integers if they spell the same again, so that 007 stays text."""
    try:
        integers = cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return cells
    return integers if integers.cast(cells.type).equals(cells) else cells
