"""A Parquet file as a table, which can be read again and a row group at a time."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpuvar.curves import to_arrow
from gpuvar.io.containers.names import is_known
from gpuvar.io.containers.raw_table import CHUNK_ROWS, HEAD_ROWS, Block, Blocks, RawTable, RowGroup
from gpuvar.io.containers.sources import Source
from gpuvar.io.containers.urls import open_url
from gpuvar.io.journal import Journal

REREAD_POINTS = 50_000


def open_parquet(source: Source) -> RawTable:
    source.stream.seek(-4, io.SEEK_END)
    if source.stream.read() != b"PAR1":
        raise EOFError
    source.stream.seek(0)
    where = source.path or pa.py_buffer(source.stream.read())
    with _opened(where) as file:
        metadata, schema = file.metadata, file.schema_arrow
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    points = [max(g.column(i).num_values for i in range(g.num_columns)) for g in groups]
    filled = [index for index, size in enumerate(points) if size]
    points_per_row = max(sum(points) / max(metadata.num_rows, 1), 1)
    rows = max(int(CHUNK_ROWS / points_per_row), 1)
    text = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
    opened = partial(_opened, where, metadata=metadata, read_dictionary=text, pre_buffer=False)

    def whole(index: int, columns: Sequence[str], _: Journal | None = None) -> pa.Table:
        with opened() as file:
            return file.read_row_group(index, columns, use_threads=False)

    def blocks(places: Sequence[int], columns: Sequence[str]) -> Iterator[Block]:
        if not metadata.num_rows:
            yield Block.of(head(columns))
        for place in places:
            index = filled[place]
            if points[index] <= 2 * CHUNK_ROWS:
                yield Block(points[index], partial(whole, index, columns), place)
                continue
            with opened(buffer_size=1 << 20) as file:  # A huge one is read a page at a time.
                for table in _in_turn(file, index, columns, rows):
                    yield Block.of(table)._replace(
                        points=len(table) * points_per_row, row_group=place
                    )

    def head(columns: Sequence[str]) -> pa.Table:
        with opened(buffer_size=1 << 16) as file:
            first = next(file.iter_batches(HEAD_ROWS, columns=columns, use_threads=False), None)
        return schema.empty_table().select(columns) if first is None else pa.table(first)

    again = source.path is not None and sum(points) > REREAD_POINTS
    raw_table = RawTable(
        schema,
        partial(blocks, range(len(filled))),
        head,
        points_per_row=points_per_row if again else None,
        row_groups=[
            RowGroup(points[n], partial(blocks, [place])) for place, n in enumerate(filled)
        ],
    )
    return _with_partitions(raw_table, source.name)


@contextmanager
def _opened(where: Path | str | pa.Buffer, **how: Any) -> Iterator[pq.ParquetFile]:
    with ExitStack() as stack:
        if isinstance(where, str):
            where = stack.enter_context(open_url(where))
        yield stack.enter_context(pq.ParquetFile(where, **how))


def _in_turn(
    file: pq.ParquetFile, index: int, columns: Sequence[str], rows: int
) -> Iterator[pa.Table]:
    """Arrow may cut a batch short, at places that depend on the columns asked for."""
    held, left = [], file.metadata.row_group(index).num_rows
    for batch in file.iter_batches(rows, [index], columns, pa.cpu_count() > 1):
        held.append(batch)
        if (count := sum(map(len, held))) >= min(rows, left):
            yield pa.Table.from_batches(held)
            held, left = [], left - count


def _with_partitions(raw_table: RawTable, path: str) -> RawTable:
    """Adds the columns that a partitioned dataset keeps in its folders' names, as in `band=g/`."""
    found = re.findall(r"([^/=]+)=([^/]*)/", path)
    values = {k: unquote(v) for k, v in found if is_known(k) and k not in raw_table.schema.names}
    if not values:
        return raw_table

    def stored(columns: Sequence[str]) -> list[str]:
        return [name for name in columns if name not in values] or raw_table.schema.names[:1]

    def widened(table: pa.Table) -> pa.Table:
        first = to_arrow(np.zeros(len(table), np.int8))
        for name, value in values.items():
            table = table.append_column(name, to_arrow([value]).take(first))
        return table

    def decode(block: Block, journal: Journal) -> pa.Table:
        return widened(block.decode(journal))

    def blocks(own: Blocks, columns: Sequence[str]) -> Iterator[Block]:
        return (block._replace(decode=partial(decode, block)) for block in own(stored(columns)))

    return replace(
        raw_table,
        schema=pa.schema([*raw_table.schema, *(pa.field(name, pa.string()) for name in values)]),
        blocks=partial(blocks, raw_table.blocks),
        head=lambda columns: widened(raw_table.head(stored(columns))),
        row_groups=[g._replace(blocks=partial(blocks, g.blocks)) for g in raw_table.row_groups],
    )
