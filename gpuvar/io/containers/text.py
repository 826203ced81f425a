"""Text tables, cut into blocks of whole lines that Arrow's CSV reader parses."""

import codecs
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
from numpy.typing import NDArray

from gpuvar.curves import to_arrow
from gpuvar.curves.arrow import concatenated
from gpuvar.errors import GpuvarError
from gpuvar.io.containers.cells import empty_as_null, is_text, matches
from gpuvar.io.containers.dialect import BLANK, BODY_LINES, SPACES, Dialect, sniff
from gpuvar.io.containers.raw_table import HEAD_ROWS, Block, RawTable
from gpuvar.io.journal import Journal

HEAD_BYTES = 1 << 18
HEAD_LINES = 2000
BLOCK_BYTES = 1 << 24
BYTES_A_POINT = 40
PLAIN_BYTES = 1 << 16
TILE_BYTES = 1 << 21
MAX_LINE_BYTES = 1 << 26
SECTION = "#section"
"""A column that a format may ask for: how many runs of comment lines stand above the row."""
COMMENTS = re.compile(rb"(?:^[ \t]*#.*\n?)+", re.MULTILINE)
# A line end inside a quoted cell does not end the line.
QUOTED = r'(?<![^,;\t\n])"(?:[^"]|""){0,2000}+"'
LINE = re.compile(rf"""(#.*|(?:[^"\n]+|{QUOTED}|")*+)(?:\n|\Z)""")
QUOTED_OR_COMMENT = re.compile(rf"({QUOTED})|^[ \t]*#.*\n?".encode(), re.MULTILINE)
Text = NDArray[np.uint8]
"""Bytes, which NumPy searches without holding the GIL."""
UNDECODED = "\ufffd"


def open_text(stream: IO[bytes]) -> RawTable:
    head = stream.read(HEAD_BYTES)
    is_whole = len(head) < HEAD_BYTES
    head += b"" if is_whole else _end_of_row(stream, _bytes(head))
    head = _line_feeds(head).removeprefix(codecs.BOM_UTF8)
    if b"\0" in head:
        raise GpuvarError("this is a binary file of no known format, or text that is not UTF-8")
    text = head.decode(errors="replace")
    lines = text.split("\n", HEAD_LINES)[:HEAD_LINES]
    if '"' in text and any(line.count('"') % 2 for line in lines[:BODY_LINES]):
        lines = [line[1] for line in islice(LINE.finditer(text), HEAD_LINES)]
    dialect = sniff(lines)
    rest = text[sum(map(len, lines[: dialect.first_row])) + dialect.first_row :].encode()

    def blocks(columns: Sequence[str]) -> Iterator[Block]:
        parse = _parse_sections if SECTION in columns else _parse

        def decode(parts: list[Text], journal: Journal) -> pa.Table:
            return parse(concatenated(parts), dialect, columns, journal)

        parts = [_bytes(rest), *([] if is_whole else _read_rows(stream))]
        while parts:
            yield Block(sum(map(len, parts)) / BYTES_A_POINT, partial(decode, parts))
            parts = [] if is_whole else _read_rows(stream)

    def first_rows(columns: Sequence[str]) -> pa.Table:
        return _parse(_bytes(rest), dialect, columns, Journal())[:HEAD_ROWS]

    return RawTable(dialect.schema, blocks, first_rows, dialect.keywords, dialect.typed)


def _read_rows(stream: Any) -> list[Text]:
    """The parts of a block that ends with a row, or none at the end of the stream."""
    # Arrow's memory is used again, which spares this thread the faults of fresh pages.
    text = np.frombuffer(pa.allocate_buffer(BLOCK_BYTES), np.uint8)
    if (size := stream.readinto(text.data)) < BLOCK_BYTES:
        return [text[:size]] if size else []
    return [text, _bytes(_end_of_row(stream, text))]


def _end_of_row(stream: IO[bytes], before: Text) -> bytes:
    end = stream.readline(MAX_LINE_BYTES)
    if len(end) == MAX_LINE_BYTES:
        raise GpuvarError(f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MiB")
    if (_count(before, '"') + end.count(b'"')) % 2:  # A quoted cell runs on to another line.
        for _ in range(100):
            end += (line := stream.readline(MAX_LINE_BYTES))
            if line.count(b'"') % 2:
                break
    return end


def _bytes(block: bytes) -> Text:
    return np.frombuffer(block, np.uint8)


def _count(text: Text, character: str) -> int:
    tiles = (text[at : at + TILE_BYTES] for at in range(0, len(text), TILE_BYTES))
    return sum(int(np.count_nonzero(tile == ord(character))) for tile in tiles)


def _has_padded_quote(text: Text) -> bool:
    return bool(_count(text, " ") and ((text[:-1] == ord(" ")) & (text[1:] == ord('"'))).any())


def _line_feeds(block: bytes) -> bytes:
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block


def _parse_sections(
    text: Text, dialect: Dialect, columns: Sequence[str], journal: Journal
) -> pa.Table:
    columns = [name for name in columns if name != SECTION]
    sections = map(_bytes, COMMENTS.split(_line_feeds(text.tobytes())))
    tables = [_parse(section, dialect, columns, journal) for section in sections]
    section = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    return pa.concat_tables(tables).append_column(SECTION, to_arrow(section))


def _parse(given: Text, dialect: Dialect, columns: Sequence[str], journal: Journal) -> pa.Table:
    text, is_ascii, is_small = given, given.max(initial=0) < 128, len(given) < PLAIN_BYTES
    if is_small or not is_ascii or dialect.separator == SPACES or _count(given, "#"):
        block = given.tobytes()
        block = _line_feeds(block if is_ascii else block.decode(errors="replace").encode())
        if b"#" in block and COMMENTS.search(block):
            block = QUOTED_OR_COMMENT.sub(rb"\1", block)
        block = _single_spaces(block) if dialect.separator == SPACES else block
        is_plain = is_small and not dialect.typed and is_ascii and b'"' not in block
        if is_plain and (table := _cut_plain(block, dialect, columns)) is not None:
            return table
        text = _bytes(block or b"\n")
    quotes = _count(text, '"')
    uneven: list[Any] = []

    def skip(row: Any) -> str:
        if row.text.strip(BLANK):
            uneven.append(row)
        return "skip"

    table = csv.read_csv(
        pa.py_buffer(text),
        csv.ReadOptions(
            column_names=dialect.schema.names, use_threads=False, block_size=len(text) + 2
        ),
        csv.ParseOptions(
            delimiter=dialect.separator or " ", newlines_in_values=True, invalid_row_handler=skip
        ),
        csv.ConvertOptions(
            column_types=dialect.schema,
            include_columns=columns,
            null_values=["", "null"] if dialect.typed else [""],
            strings_can_be_null=not dialect.typed,
            check_utf8=False,
        ),
    )
    if dialect.typed or not is_ascii or (quotes and _has_padded_quote(text)):
        arrays = [_tidy(column.combine_chunks(), dialect) for column in table.columns]
        table = pa.Table.from_arrays(arrays, table.column_names)
    if quotes % 2 and _quote_runs_on(_line_feeds(text.tobytes()), dialect.separator):
        raise GpuvarError("a quotation mark is never closed: the file is truncated or damaged")
    if uneven:
        last = uneven[-1]
        unfinished = _line_feeds(given.tobytes()).rpartition(b"\n")[2]
        is_last = unfinished.decode(errors="replace").split() == last.text.split()
        if is_last and last.actual_columns < last.expected_columns:
            raise GpuvarError(f"the file is truncated: it ends in mid-row, at '{last.text[-40:]}'")
        example = f"{last.expected_columns} cells, such as {uneven[0].text[:60]!r}"
        if len(uneven) > max(len(table) // 10, 3) or not len(table):
            raise GpuvarError(f"{len(uneven):,} lines do not have the table's {example}")
        journal.note(f"skipped {len(uneven):,} lines without the table's {example}", "uneven")
    return table


def _cut_plain(block: bytes, dialect: Dialect, columns: Sequence[str]) -> pa.Table | None:
    """The columns of a small block without quotes, if every line has the right number of cells.

    Arrow's reader starts a thread on each call, which costs more than reading one star's file.
    """
    text, names = _bytes(block), dialect.schema.names
    ends_line = text == ord("\n")
    ends = np.flatnonzero(ends_line | (text == ord(dialect.separator or " ")))
    width, lines = len(names), np.count_nonzero(ends_line)
    is_even = len(ends) == lines * width and ends_line[ends[width - 1 :: width]].all()
    if not (is_even and width > 1 and block.endswith(b"\n")):
        return None
    edges = np.zeros(2 * len(ends), np.int32)  # Every other string is a separator.
    edges[1::2], edges[2::2] = ends, ends[:-1] + 1
    strings = pa.StringArray.from_buffers(len(edges) - 1, pa.py_buffer(edges), pa.py_buffer(block))
    arrays = [
        strings.take(to_arrow(np.arange(2 * names.index(name), len(edges), 2 * width)))
        for name in columns
    ]
    if (edges[::2] == edges[1::2]).any():
        arrays = [empty_as_null(array) for array in arrays]
    return pa.Table.from_arrays(arrays, columns)


def _tidy(cells: pa.Array, dialect: Dialect) -> pa.Array:
    if not is_text(cells.type):
        return cells
    if matches(cells, UNDECODED).any():
        raise GpuvarError("this is not UTF-8 text; save it as UTF-8")
    if dialect.typed:  # An empty string is ECSV's null, and the word "null" may be a name.
        return empty_as_null(cells)
    # Arrow sees quotes only where no space stands before them.
    return pc.replace_substring_regex(cells, r'^ +"([^"]*)" *$', r"\1")


def _quote_runs_on(block: bytes, separator: str) -> bool:
    """Whether a cell opens with a quote that nothing closes, which would swallow the rows below."""
    start = rb"(?<![^\n" + re.escape(separator or " ").encode() + rb"])"
    return any(not cell[1] for cell in re.finditer(start + rb'"(?:[^"]|"")*+("?)', block))


def _single_spaces(block: bytes) -> bytes:
    """Each run of blanks inside a line as one space, and none at a line's ends."""
    text = np.frombuffer(b"\n" + block.replace(b"\t", b" ") + b"\n", np.uint8)
    text = text[1:][(text[1:] != ord(" ")) | (text[:-1] > ord(" "))]
    return text.tobytes().replace(b" \n", b"\n")
