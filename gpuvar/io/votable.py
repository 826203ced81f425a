"""VOTables whose cells are plain text, many times faster than astropy, which reads the others."""

import html
import re
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.curves import described, to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io import cells
from gpuvar.io.fields import notes

TYPES = {
    "boolean": pa.bool_(),
    "unsignedByte": pa.uint8(),
    "short": pa.int16(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "unicodeChar": pa.string(),
}
NAMES = {kind: name for name, kind in TYPES.items()} | {
    **{pa.int8(): "short", pa.uint16(): "int", pa.uint32(): "long", pa.uint64(): "long"},
    pa.float16(): "float",
}
READ_AS = TYPES | {"char": pa.string(), "bit": pa.bool_()}
CLOSING = b"</TABLEDATA></DATA></TABLE></RESOURCE></VOTABLE>\n"
NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f]"
MAX_BYTES = 1 << 30


def opening(schema: pa.Schema) -> bytes:
    lines = [
        '<?xml version="1.0" encoding="utf-8"?>',
        '<VOTABLE version="1.4" xmlns="http://www.ivoa.net/xml/VOTable/v1.3">',
        '<RESOURCE type="results"><TABLE>',
    ]
    for field in schema:
        known, kind = notes(field), NAMES.get(getattr(field.type, "value_type", field.type))
        attributes = {"name": field.name, "datatype": kind or "unicodeChar"}
        attributes |= {"arraysize": "*"} if attributes["datatype"] == "unicodeChar" else {}
        attributes |= {"unit": known["unit"].replace(" ", "")} if "unit" in known else {}
        element = ElementTree.Element("FIELD", attributes)
        if "description" in known:
            ElementTree.SubElement(element, "DESCRIPTION").text = known["description"]
        lines.append(ElementTree.tostring(element, "unicode"))
    return "\n".join([*lines, "<DATA><TABLEDATA>\n"]).encode()


def rows(table: pa.Table) -> pa.Buffer:
    start, between, end, nothing = to_arrow(["<TR><TD>", "</TD><TD>", "</TD></TR>\n", ""])
    columns = [_spelt(column.combine_chunks()) for column in table.columns]
    inner = pc.binary_join_element_wise(*columns, between, null_handling="replace")
    return pa.py_buffer(
        cells.text_bytes(pc.binary_join_element_wise(start, inner, end, nothing))[0]
    )


def _spelt(column: pa.Array) -> pa.Array:
    if column.type == pa.uint64() and cells.to_numpy(column).max(initial=0) >> 63:
        raise GpuvarError("a VOTable cannot hold integers beyond 63 bits; choose another format")
    text = column.cast(pa.string())
    if pa.types.is_floating(column.type) and np.isinf(cells.to_numpy(column)).any():
        return pc.replace_substring(pc.replace_substring_regex(text, "^inf", "+Inf"), "inf", "Inf")
    if cells.is_text(column.type):
        spelt = cells.text_bytes(text)[0]
        for character in (c for c in "&<>" if (spelt == ord(c)).any()):
            text = pc.replace_substring(text, character, html.escape(character))
        if (spelt < ord(" ")).any():
            text = pc.replace_substring_regex(text, NOT_XML, "\ufffd")
    return text


def plain_table(content: bytes) -> pa.Table | None:
    """The first table, if it is UTF-8 TABLEDATA with one number or word in each cell."""
    start, stop = content.find(b"<TABLEDATA>") + len(b"<TABLEDATA>"), content.find(b"</TABLEDATA>")
    if not len(b"<TABLEDATA>") <= start < stop < MAX_BYTES:
        return None
    try:
        table = ElementTree.fromstring(content[:start] + content[stop:]).find(".//{*}TABLE")
        if table is None or table.find("{*}DATA/{*}TABLEDATA") is None:
            return None
        fields = table.findall("{*}FIELD")
        if (text := _cells(content[start:stop], len(fields))) is None:
            return None
        columns = [
            _column(field, text.take(to_arrow(np.arange(place, len(text), len(fields)))))
            for place, field in enumerate(fields)
        ]
    except (ElementTree.ParseError, ValueError, KeyError):
        return None
    schema = pa.schema([field for field, _ in columns])
    return pa.Table.from_arrays([column for _, column in columns], schema=schema)


def _cells(data: bytes, width: int) -> pa.Array | None:
    """The cells row by row, if there are no tags but bare TR and TD, and `width` cells a row."""
    data = data.replace(b"<TD/>", b"<TD></TD>")
    text = np.frombuffer(data + b"    ", np.uint8)
    starts = np.flatnonzero(text == ord("<"))
    row = [b"<TR>", *[b"<TD>", b"</TD"] * width, b"</TR"]
    tags = np.lib.stride_tricks.sliding_window_view(text, 4)[starts].view("<u4")
    if not len(starts) or len(starts) % len(row):
        return None
    if (tags.reshape(-1, len(row)) != np.frombuffer(b"".join(row), "<u4")).any():
        return None
    # Every other string is the markup between two cells.
    edges = (starts.reshape(-1, len(row))[:, 1:-1] + [4, 0] * width).astype(np.int32).ravel()
    strings = pa.StringArray.from_buffers(len(edges) - 1, pa.py_buffer(edges), pa.py_buffer(data))
    found = strings.take(to_arrow(np.arange(0, len(edges), 2)))
    found.validate(full=not data.isascii())
    if b"&" in data:
        found = to_arrow([html.unescape(cell) for cell in found.to_pylist()])
    return cells.empty_as_null(pc.ascii_trim_whitespace(found))


def _column(field: ElementTree.Element, text: pa.Array) -> tuple[pa.Field, pa.Array]:
    """A ValueError or KeyError for what is not plain, such as an array in each cell."""
    kind = READ_AS[field.attrib["datatype"]]
    if kind == pa.bool_():
        known = cells.matches(text, "(?i)^(t|true|1|f|false|0)$")
        column = cells.only(to_arrow(cells.matches(text, "^[tT1]")), known)
    else:
        column = text.cast(kind)
    if kind != pa.string() and field.get("arraysize", "1") != "1":
        raise ValueError("arrays")
    if pa.types.is_floating(kind):
        column = to_arrow(cells.to_numpy(column, np.nan))
    if (values := field.find("{*}VALUES[@null]")) is not None:
        null = to_arrow([values.attrib["null"]]).cast(kind)
        column = cells.only(column, ~cells.to_numpy(pc.is_in(column, null)))
    description = re.sub(r"\s+", " ", field.findtext("{*}DESCRIPTION", "")).strip()
    name = field.get("name") or field.attrib["ID"]
    return described(name, kind, description, field.get("unit", "")), column
