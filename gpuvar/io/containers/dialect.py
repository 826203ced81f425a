"""How a text table is laid out: its separator, its header, and where its rows begin."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice

import pyarrow as pa

from gpuvar.errors import GpuvarError
from gpuvar.io.containers.names import is_header, is_known
from gpuvar.io.containers.raw_table import distinct, plain

SPACES = ""
"""The separator that stands for any run of white space."""
SEPARATORS = ("\t", ";", "|", ",", SPACES)
BLANK = ' \t,;|"'
"""What an empty row is made of."""
BODY_LINES = 32
"""The header is among this many lines that are not comments, and the last few are rows."""
SAMPLE_LINES = 9
UNITS = re.compile(r"[\s(\[]*(d|days?|mag|deg|[mun]?Jy|-{3,})[\s)\]]*")
VALUE = re.compile(
    r"\s*[<>+\u2212-]?(\d[\d.,\xa0\u202f]*|[.,]\d+)([eE][+-]?\d+)?\s*|\s*\d{4}-\d\d-\d\d.*"
)
QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*+"')
"""A quoted cell. The mark of arcseconds, as in 12.5", opens none."""
KEYWORD = re.compile(r"#\s*([^=:]+)[=:]\s*(.*\S)")


@dataclass(frozen=True)
class Dialect:
    separator: str
    schema: pa.Schema
    first_row: int
    """The number of lines before the first row."""
    keywords: dict[str, str] = field(default_factory=dict)
    typed: bool = False


def sniff(lines: list[str]) -> Dialect:
    """The layout of a table that begins with these lines."""
    if lines and lines[0].startswith("# %ECSV"):
        return _ecsv(lines)
    filled = (n for n, line in enumerate(lines) if line.strip(BLANK) and not _is_comment(line))
    if not (body := list(islice(filled, BODY_LINES))):
        raise GpuvarError("the file holds no rows" if any(lines) else "the file is empty")
    separator, width = _separator([lines[n] for n in body[-SAMPLE_LINES:]])
    first = next((n for n in body if _is_row(_split(lines[n], separator), width)), len(lines))
    row = _split(lines[first], separator) if first < len(lines) else [""] * width
    headers = [
        ((sum(map(is_known, names)), not _is_comment(line), sum(map(bool, names))), -n, names)
        for n, line in enumerate(lines[:first])
        if (names := _header(line, separator, row, lines[n + 1 : n + 2]))
    ]
    if headers:
        _, back, names = max(headers)
        first_row = 1 - back
        below = _split(lines[first_row], separator) if first_row < first else []
        if any(map(UNITS.fullmatch, below)) and not any(map(VALUE.fullmatch, below)):
            first_row += 1
    else:
        names = [str(n + 1) for n in range(width)]
        damaged = (n for n in body if _is_row(_split(lines[n], separator), width, values=1))
        first_row = next(damaged, body[-1])
        if row == [str(n) for n in range(width)]:  # What pandas calls columns that have no names.
            first_row += 1
        for n in body:
            above = _names(lines[n], separator) if n < first else []
            if is_header(above):
                raise GpuvarError(f"the header has {len(above)} names, and the rows {width} cells")
    entries = [found.groups() for line in lines[:first] if (found := KEYWORD.match(line))]
    keywords = {plain(key): value.strip(',;\t"') for key, value in reversed(entries)}
    schema = pa.schema([(name, pa.string()) for name in distinct(names)])
    return Dialect(separator, schema, first_row, keywords)


def _names(line: str, separator: str) -> list[str]:
    line = line.lstrip("#% ")
    if separator == SPACES:
        line = re.sub(r"\s+(?=[(\[])", "", line)  # time (d)
    return [name.strip() for name in _split(line, separator)]


def _header(line: str, separator: str, row: list[str], below: list[str]) -> list[str] | None:
    """The line's names, if it could be the header of a table whose first row is `row`."""
    filled = max((n + 1 for n, cell in enumerate(row) if cell.strip()), default=0)
    for names in (_names(line, separator), _names(line, SPACES)):
        if len(names) >= filled and not any(names[len(row) :]) and is_header(names):
            return (names + [""] * len(row))[: len(row)]
    # With so few known names, it must be neither a title nor a row with a bad cell.
    names = _names(line, separator)
    if len(names) != len(row) or _is_comment(line):
        return None
    if any(map(is_known, names)) and not names[0].endswith(":"):
        return names
    is_set_off = not "".join(below).strip(BLANK)
    is_title = is_set_off or 2 * sum(map(bool, names)) <= len(row) or names[0].endswith(":")
    return None if is_title or any(map(VALUE.fullmatch, names)) else names


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(separator or None)
    line = line if separator else line.replace("\t", " ").strip()
    return next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True), [])


def _separator(sample: list[str]) -> tuple[str, int]:
    """The first separator that cuts most lines into one number of cells, and that number."""
    sample = [QUOTED.sub('"x"', line) for line in sample]
    best, best_lines = (",", 1), 0
    for separator in SEPARATORS:
        if separator not in sample[-1] + sample[len(sample) // 2]:
            continue
        rows = [_split(line, separator) for line in sample]
        width, count = Counter(map(len, rows)).most_common(1)[0]
        # Cells such as "5 14" come of cutting "2459000,5 14,2" at its decimal commas.
        if separator and any(
            re.fullmatch(r"\s*[\d.]+\s+[\d.]+\s*", cell, re.ASCII) for cell in rows[-1]
        ):
            continue
        if width > 1 and count > len(sample) / 2:
            return separator, width
        if width > 1 and count > best_lines:
            best, best_lines = (separator, width), count
    return best


def _is_row(cells: list[str], width: int, values: int = 2) -> bool:
    return len(cells) == width and sum(bool(VALUE.fullmatch(cell)) for cell in cells) >= values


def _ecsv(lines: list[str]) -> Dialect:
    """astropy is slow to import, and takes the quoted "False" of Gaia's lists as true."""
    import yaml  # type: ignore[import-untyped]

    end = next((n for n, line in enumerate(lines) if line and not line.startswith("#")), None)
    if end is None:
        raise EOFError
    try:
        # This loader makes only text, lists and dicts, whatever tags astropy has used.
        header = yaml.load("\n".join(line[2:] for line in lines[1:end]), yaml.CBaseLoader)
    except yaml.YAMLError:
        raise GpuvarError("the ECSV header is damaged") from None
    fields = []
    for column in header["datatype"]:
        is_number = re.fullmatch(r"u?int\d+|float(32|64)|bool", column["datatype"])
        kind = pa.type_for_alias(column["datatype"]) if is_number else pa.string()
        metadata = {key: str(column[key]) for key in ("unit", "description") if key in column}
        fields.append(pa.field(str(column["name"]), kind, metadata=metadata))
    return Dialect(header.get("delimiter", " "), pa.schema(fields), end + 1, typed=True)
