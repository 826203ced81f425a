"""Plain FITS binary tables, in less time than astropy takes to import. It reads the others."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuvar.curves import described, to_arrow
from gpuvar.io import cells
from gpuvar.io.fields import astropy_header, notes
from gpuvar.io.sheet import CHUNK_ROWS, HEAD_ROWS, Block, Sheet, plain

BLOCK, CARD = 2880, 80
FORMS = {"L": "S1", "B": "u1", "I": ">i2", "J": ">i4", "K": ">i8", "E": ">f4", "D": ">f8"}
LETTERS = {np.dtype(code).newbyteorder("="): letter for letter, code in FORMS.items()}
WRITTEN_ROWS = 1 << 12
"""So many rows are laid out at a time, which keeps them in the cache."""
TEXT = re.compile(r"\s*'((?:[^']|'')*)'")
NOT_PLAIN = re.compile(rb"TSCAL\d|TZERO\d|TDIM\d|ZIMAGE |ZTABLE |__class__")
"""Scaled numbers, images in cells, compression, and astropy's own kinds of column."""
Header = dict[str, str]


def plain_sheet(content: bytes) -> Sheet | None:
    """The first extension, if it is a binary table with one number or word in each cell."""
    primary, start = _read_header(content, 0)
    if primary.get("NAXIS") != "0" or not content.startswith(b"XTENSION= 'BINTABLE", start):
        return None
    header, data = _read_header(content, start)
    numbers = range(1, int(header["TFIELDS"]) + 1)
    codes = [_code(header[f"TFORM{n}"]) for n in numbers]
    names = [header.get(f"TTYPE{n}", "") for n in numbers]
    is_named = all(names) and len(set(names)) == len(names)
    if not (all(codes) and is_named) or NOT_PLAIN.search(content, start, data):
        return None
    layout, count = np.dtype(list(zip(names, codes, strict=True))), int(header["NAXIS2"])
    if layout.itemsize != int(header["NAXIS1"]):
        return None
    if data + count * layout.itemsize > len(content):
        raise EOFError
    records, number_of = (
        np.frombuffer(content, layout, count, data),
        dict(zip(names, numbers, strict=True)),
    )

    def field(name: str) -> pa.Field:
        n, dtype = number_of[name], layout[name]
        kind = pa.string() if dtype.kind == "S" else pa.from_numpy_dtype(dtype.newbyteorder("="))
        kind = pa.bool_() if header[f"TFORM{n}"].endswith("L") else kind
        return described(name, kind, header.get(f"TCOMM{n}", ""), header.get(f"TUNIT{n}", ""))

    schema = pa.schema(map(field, names))

    def table(columns: Sequence[str], first: int = 0, size: int = HEAD_ROWS) -> pa.Table:
        part, fields = records[first : first + size], [schema.field(name) for name in columns]
        arrays = [
            _array(part[f.name], f.type, header.get(f"TNULL{number_of[f.name]}")) for f in fields
        ]
        return pa.Table.from_arrays(arrays, schema=pa.schema(fields))

    def blocks(columns: Sequence[str]) -> Iterator[Block]:
        for first in range(0, max(count, 1), CHUNK_ROWS):
            yield Block.of(table(columns, first, CHUNK_ROWS))

    return Sheet(schema, blocks, table, {plain(k): v for k, v in (primary | header).items()})


def _read_header(content: bytes, start: int) -> tuple[Header, int]:
    """The header's values as text, and where its data begin."""
    header, key = {}, ""
    for at in range(start, len(content), CARD):
        card = content[at : at + CARD].decode("latin-1")
        if card[8:10] == "= ":
            key, text = card[:8].rstrip(), TEXT.match(card, 10)
            header[key] = _unquoted(text) if text else card[10:].partition("/")[0].strip()
        elif card.startswith("END "):
            return header, (at // BLOCK + 1) * BLOCK
        elif card.startswith("CONTINUE") and key and (text := TEXT.match(card, 8)):
            header[key] = header[key].removesuffix("&") + _unquoted(text)
    raise EOFError


def _unquoted(text: re.Match[str]) -> str:
    return text[1].replace("''", "'").rstrip()


def _code(form: str) -> str:
    """NumPy's name for a column's form, or "" if it is not plain."""
    if text := re.fullmatch(r"([1-9]\d*)?A", form):
        return f"S{text[1] or 1}"
    return FORMS.get(form.removeprefix("1"), "")


def _array(values: NDArray[Any], kind: pa.DataType, null: str | None) -> pa.Array:
    if kind == pa.bool_():
        return cells.only(to_arrow(values == b"T"), values != b"")
    if kind == pa.string():
        fixed = [None, pa.py_buffer(values.copy())]
        text = pa.Array.from_buffers(pa.binary(values.itemsize), len(values), fixed).cast(kind)
        return cells.empty_as_null(pc.ascii_rtrim(text, " \0"))
    values = values.astype(values.dtype.newbyteorder("="))
    if null and values.dtype.kind != "f":
        return cells.only(to_arrow(values), values != int(null))
    return to_arrow(values)


def encoded(table: pa.Table) -> Iterator[bytes | memoryview]:
    """The bytes of a file with this one table."""
    columns = [_stored(column.combine_chunks()) for column in table.columns]
    layout = np.dtype([("", values.dtype.newbyteorder(">")) for values, _ in columns])
    entries: dict[str, Any] = {"XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2}
    entries |= {"NAXIS1": layout.itemsize, "NAXIS2": len(table), "PCOUNT": 0, "GCOUNT": 1}
    entries |= {"TFIELDS": len(columns), "LONGSTRN": "OGIP 1.0"}
    for number, (field, (_, keys)) in enumerate(zip(table.schema, columns, strict=True), 1):
        known = notes(field)
        keys |= {"TUNIT": known.get("unit", "").replace(" ", ""), "TCOMM": known.get("description")}
        entries |= {f"{k}{number}": v for k, v in ({"TTYPE": field.name} | keys).items() if v}
    yield _header({"SIMPLE": True, "BITPIX": 8, "NAXIS": 0, "EXTEND": True}, [])
    # TOPCAT looks for descriptions in TCOMM, and astropy in comments of its own.
    yaml = [*astropy_header(table.schema), "meta: {__serialized_columns__: {}}"]
    marks = [f"--{word}-ASTROPY-SERIALIZED-COLUMNS--" for word in ("BEGIN", "END")]
    yield _header(entries, [marks[0], *yaml, marks[1]])
    for first in range(0, len(table), WRITTEN_ROWS):
        records = np.empty(min(WRITTEN_ROWS, len(table) - first), layout)
        for place, (values, _) in enumerate(columns):
            records[f"f{place}"] = values[first : first + WRITTEN_ROWS]
        yield records.view(np.uint8).data
    yield bytes(-len(table) * layout.itemsize % BLOCK)


def _stored(column: pa.Array) -> tuple[NDArray[Any], dict[str, Any]]:
    """The values that FITS holds for a column, and the keys that say how."""
    if cells.is_text(column.type) or pa.types.is_null(column.type):
        text = pc.coalesce(column.cast(pa.string()), to_arrow([""])[0])
        width = int(cells.to_numpy(pc.binary_length(text)).max(initial=1))
        return cells.fixed_width(text, width, "\0"), {"TFORM": f"{width}A"}
    if column.type == pa.bool_():
        letters = np.where(cells.to_numpy(column), b"T", b"F")
        return np.where(cells.to_numpy(column.is_null()), b"", letters), {"TFORM": "L"}
    if pa.types.is_floating(column.type):
        values = cells.to_numpy(column, np.nan)
        return values, {"TFORM": LETTERS[values.dtype]}
    values, keys = cells.to_numpy(column), {}
    if values.dtype.kind == "u" and values.itemsize > 1:
        keys["TZERO"] = 1 << 8 * values.itemsize - 1
        values = (values ^ keys["TZERO"]).view(f"i{values.itemsize}")
    elif values.dtype == np.int8 or (values.dtype == np.uint8 and column.null_count):
        values = values.astype(np.int16)
    if column.null_count:  # FITS marks a null with a value.
        keys["TNULL"] = np.iinfo(values.dtype).max if keys else np.iinfo(values.dtype).min
        values = np.where(cells.to_numpy(column.is_null()), keys["TNULL"], values)
    return values, {"TFORM": LETTERS[values.dtype], **keys}


def _header(entries: dict[str, Any], comments: Sequence[str]) -> bytes:
    cards = [card for key, value in entries.items() for card in _cards(key, value)]
    for line in comments:  # A backslash in the 71st place says that the line goes on.
        cards += [
            f"COMMENT {line[at : at + 70]}" + "\\" * (at + 70 < len(line))
            for at in range(0, len(line), 70)
        ]
    text = "".join(card.ljust(CARD) for card in [*cards, "END"])
    return text.ljust(math.ceil(len(text) / BLOCK) * BLOCK).encode()


def _cards(key: str, value: Any) -> list[str]:
    if not isinstance(value, str):
        return [f"{key:8}= {'T' if value is True else value:>20}"]
    quoted = re.sub("[^ -~]", "?", value).replace("'", "''")
    if len(quoted) <= 68:
        return [f"{key:8}= '{quoted:8}'"]
    parts = re.findall("(?:''|[^']){1,33}", quoted)  # A doubled quote is never cut in two.
    starts = [f"{key:8}= ", *["CONTINUE  "] * (len(parts) - 1)]
    ends = [*["&"] * (len(parts) - 1), ""]
    return [f"{start}'{part}{end}'" for start, part, end in zip(starts, parts, ends, strict=True)]
