"""How a text table is laid out: its separator, its header, and where its rows begin."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa

from gpuvar.errors import GpuvarError
from gpuvar.io.names import is_known
from gpuvar.io.sheet import distinct, plain

SPACES = ""
"""The separator that stands for any run of white space."""
SEPARATORS = ("\t", ";", "|", ",", SPACES)
SAMPLE_LINES = 12
VALUE = re.compile(r"\s*[<>+\u2212-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?\s*|\s*\d{4}-\d\d-\d\d.*")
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
    body = [n for n, line in enumerate(lines) if line.strip(' \t,;|"') and not _is_comment(line)]
    if not body:
        raise GpuvarError("the file holds no rows" if any(lines) else "the file is empty")
    # The last lines are rows, whatever stands above the table.
    separator, width = _separator([lines[n] for n in body[:: len(body) // SAMPLE_LINES + 1]][::-1])
    first = next((n for n in body if _is_row(_split(lines[n], separator), width)), len(lines))
    headers = []
    for n, line in enumerate(lines[:first]):
        for by in (separator, SPACES):
            names = [name.strip() for name in _split(line.lstrip("#% \ufeff"), by)]
            names = names if len(names) >= width or by else names[: width - 1]
            known = sum(map(is_known, names))
            if len(names) == width or (by and known > 1 and len(names) > width // 2):
                if known or not _is_comment(line):
                    headers.append(((known, n in body, sum(map(bool, names))), -n, names))
                break
    if headers:
        _, back, names = max(headers)
        first_row = 1 - back
        names += [""] * (width - len(names))
    else:
        first_row, names = min(first, body[-1]), [str(n + 1) for n in range(width)]
    entries = [found.groups() for line in lines[:first] if (found := KEYWORD.match(line))]
    keywords = {plain(key): value.strip(',;\t"') for key, value in reversed(entries)}
    schema = pa.schema([(name, pa.string()) for name in distinct(names)])
    return Dialect(separator, schema, first_row, keywords)


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split(separator or None)
    line = line if separator else line.replace("\t", " ").strip()
    return next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True), [])


def _separator(sample: list[str]) -> tuple[str, int]:
    """The first separator that cuts most lines into one number of cells, and that number."""
    best, best_lines = (",", 1), 0
    for separator in SEPARATORS:
        if separator not in sample[0] + sample[len(sample) // 2]:
            continue
        rows = [_split(line, separator) for line in sample]
        width, count = Counter(map(len, rows)).most_common(1)[0]
        # Cells such as "5 14" come of cutting "2459000,5 14,2" at its decimal commas.
        if separator and any(re.fullmatch(r"\s*[\d.]+\s+[\d.]+\s*", cell) for cell in rows[0]):
            continue
        if width > 1 and count > len(sample) / 2:
            return separator, width
        if width > 1 and count > best_lines:
            best, best_lines = (separator, width), count
    return best


def _is_row(cells: list[str], width: int) -> bool:
    values = sum(bool(VALUE.fullmatch(cell)) for cell in cells)
    return len(cells) == width and values >= min(2, width)


def _ecsv(lines: list[str]) -> Dialect:
    """Only the header is astropy's to read: it takes the quoted "False" of Gaia's lists as true."""
    from astropy.table.meta import YamlParseError, get_header_from_yaml

    end = next((n for n, line in enumerate(lines) if line and not line.startswith("#")), None)
    if end is None:
        raise EOFError
    try:
        header = get_header_from_yaml(line[2:] for line in lines[1:end])
    except YamlParseError:
        raise GpuvarError("the ECSV header is damaged") from None
    fields = []
    for column in header["datatype"]:
        is_number = re.fullmatch(r"u?int\d+|float(32|64)|bool", column["datatype"])
        kind = pa.type_for_alias(column["datatype"]) if is_number else pa.string()
        metadata = {key: str(column[key]) for key in ("unit", "description") if key in column}
        fields.append(pa.field(str(column["name"]), kind, metadata=metadata))
    return Dialect(header.get("delimiter", " "), pa.schema(fields), end + 1, typed=True)
