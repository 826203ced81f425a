"""Tables with a list in each cell, as a row a measurement."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuvar.curves import to_arrow
from gpuvar.io.containers.cells import is_text, to_numpy
from gpuvar.io.journal import Journal


def top_level(schema: pa.Schema, name: str) -> str:
    """The table's column that holds `name`, which may be spelt `nest.field`."""
    return name if name in schema.names else name.split(".", 1)[0]


def column(table: pa.Table, name: str) -> pa.Array:
    """A column, or a field of a struct of lists or of a list of structs, as one array."""
    is_own = table.schema.get_field_index(name) >= 0
    top, _, child = (name, "", "") if is_own else name.partition(".")
    chunks = table[top]
    cells = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    if not child:
        return cells
    if pa.types.is_struct(cells.type):
        return pc.struct_field(cells, child)
    ends = to_arrow(np.append(0, np.cumsum(_lengths(cells))))
    return pa.LargeListArray.from_arrays(ends, pc.struct_field(cells.flatten(), child))


def explode(
    table: pa.Table, time: str, names: Iterable[str], journal: Journal
) -> tuple[dict[str, pa.Array], NDArray[np.int64] | None]:
    """The named columns with a cell for each time, and how many times each row held, if a list."""
    columns = {name: column(table, name) for name in names}
    if not holds_lists(columns[time]):
        return columns, None
    columns = {name: _bracketed(cells) for name, cells in columns.items()}
    lists = {name: _lengths(cells) for name, cells in columns.items() if _is_list(cells.type)}
    counts = lists[time]
    uneven = np.any([(n != counts) & (n > 0) for n in lists.values()], axis=0)
    if uneven.any():
        journal.note(f"skipped {uneven.sum():,} rows whose lists differ in length", "lists")
        counts = np.where(uneven, 0, counts)
    for name, cells in columns.items():
        if name not in lists:
            columns[name] = cells.take(to_arrow(np.repeat(np.arange(len(counts)), counts)))
        elif np.array_equal(lists[name], counts):
            columns[name] = cells.flatten()
        else:  # An empty list stands for a missing value at each time.
            starts = np.cumsum(lists[name]) - lists[name] - (np.cumsum(counts) - counts)
            shift = np.repeat(np.where(lists[name] == counts, starts, np.nan), counts)
            index = to_arrow(np.arange(counts.sum()) + shift).cast(pa.int64())
            columns[name] = cells.flatten().take(index)
    return columns, counts


def holds_lists(cells: pa.Array) -> bool:
    return _is_list(cells.type) or _is_bracketed(cells)


def _is_list(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind) and not pa.types.is_struct(kind)


def _lengths(cells: pa.Array) -> NDArray[np.int64]:
    return to_numpy(pc.list_value_length(cells)).astype(np.int64)


def _is_bracketed(cells: pa.Array) -> bool:
    if not is_text(cells.type):
        return False
    first = (cells.drop_null() if cells.null_count else cells)[:1].to_pylist()
    return any(cell[:1] == "[" for cell in first)


def _bracketed(cells: pa.Array) -> pa.Array:
    """Text such as `[1.5, NaN]` or `["True","False"]` as lists of text."""
    if not _is_bracketed(cells):
        return cells
    bare = pc.replace_substring_regex(cells, r"""["']""", "")
    return pc.split_pattern_regex(pc.utf8_trim(bare, "[] "), r"\s*,\s*|\s+")
