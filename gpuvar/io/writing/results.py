"""Tables to and from files: results, labels, and the long table."""

import os
import re
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.curves import to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io.containers import cells, names
from gpuvar.io.containers.opening import open_table
from gpuvar.io.containers.raw_table import plain
from gpuvar.io.containers.sources import open_sources
from gpuvar.io.containers.urls import filesystem, is_url
from gpuvar.io.journal import Journal
from gpuvar.io.threads import Threads
from gpuvar.io.writing.datasets import finished_parts
from gpuvar.io.writing.fields import decoded
from gpuvar.io.writing.replacing import protect_curves, replacing
from gpuvar.io.writing.writers import WRITERS


def write(
    tables: Iterable[pa.Table],
    path: str | os.PathLike[str] | None,
    threads: int | None = None,
    *,
    replaces_curves: bool = False,
) -> None:
    """Writes tables of one schema as one file, in the format that its suffix names.

    The file appears whole or not at all, and a bad path is refused before a table is asked for.
    Without a path, a terminal gets the main columns and a pipe gets CSV. `threads` is by default
    as many as Arrow may use. Light curves at `path` are replaced only if gpuvar wrote them, and
    only with `replaces_curves`.
    """
    if path is None or str(path) == "-":
        if sys.stdout.isatty():
            from gpuvar.io.writing.terminal import print_table

            print_table(_started(tables)[1])
        else:
            write_as(".csv", tables, sys.stdout.buffer, threads)
            sys.stdout.buffer.flush()
        return
    target = Path(path).expanduser().resolve()
    if is_dataset(path) or (not is_url(path) and target.is_dir()):
        raise GpuvarError(f"{path} is a folder; name a file, such as {Path(path) / 'out.parquet'}")
    if (suffix := Path(path).suffix.lower()) not in WRITERS:
        raise GpuvarError(f"cannot tell the format of {path}; end it in {', '.join(WRITERS)}")
    if is_url(path):
        _upload(suffix, tables, str(path), threads)
        return
    protect_curves(path, except_own=replaces_curves)
    with replacing(path) as file:
        write_as(suffix, tables, file, threads)


def is_dataset(path: str | os.PathLike[str] | None) -> bool:
    return str(path).endswith(("/", os.sep))


def write_as(suffix: str, tables: Iterable[pa.Table], file: IO[bytes], threads: int | None) -> None:
    schema, tables = _started(tables)
    with closing(Threads(threads)) as pool:
        WRITERS[suffix](schema, tables, file, pool)


def _upload(suffix: str, tables: Iterable[pa.Table], url: str, threads: int | None) -> None:
    system, path = filesystem(url)
    partial = f"{path.rpartition('/')[0]}/.gpuvar-{secrets.token_hex(6)}.part"
    try:
        with system.open(partial, "wb") as file:
            write_as(suffix, tables, file, threads)
        system.mv(partial, path)
    finally:
        if system.exists(partial):
            system.rm_file(partial)


def _started(tables: Iterable[pa.Table]) -> tuple[pa.Schema, Iterator[pa.Table]]:
    rest = iter(tables)
    if (first := next(rest, None)) is None:
        raise GpuvarError("there are no results to write")
    return first.schema, chain([first], rest)


def read_table(path: str | os.PathLike[str]) -> pa.Table:
    """A table of labels, stars or results, in any format that light curves are read from."""
    if (parts := finished_parts(str(path))) is not None:
        return pa.concat_tables(map(read_table, parts))
    journal, tables = Journal(), []
    with journal.reading(str(path)):
        for source in open_sources(os.fspath(path), journal):
            raw_table = open_table(source)
            table = pa.concat_tables(map(decoded, raw_table.read(raw_table.schema.names, journal)))
            if raw_table.typed:
                fields = [
                    field.with_type(table.schema.field(field.name).type)
                    for field in raw_table.schema
                ]
                tables.append(pa.Table.from_arrays(table.columns, schema=pa.schema(fields)))
            else:
                columns = [_typed(n, table[n].combine_chunks()) for n in table.column_names]
                tables.append(pa.table(columns, table.column_names))
    if problems := journal.failures or journal.notices:
        raise GpuvarError(problems[0].replace(": skipped", ": there are"))
    if len(tables) > 1:
        raise GpuvarError(f"{path}: the archive holds {len(tables)} tables, not one")
    return tables[0]


def _typed(name: str, text: pa.Array) -> pa.Array:
    """A column of a text file as integers, floats, booleans or text. Ids are never floats."""
    text = cells.unescape(pc.utf8_trim_whitespace(text))
    is_id = re.fullmatch("|".join(names.PATTERNS["source_id"]), plain(name))
    if text.null_count == len(text):
        return text if is_id else pa.nulls(len(text))
    integers = cells.whole_numbers(text)
    if is_id or integers.type != text.type or cells.matches(text, r"^(0\d+|\d{16,})$").any():
        return integers
    if cells.matches(text.drop_null(), "(?i)^(true|false)$").all():
        return text.cast(pa.bool_())
    values, is_limit, unreadable = cells.numbers(text)
    is_words = (unreadable is not None and len(unreadable)) or not cells.matches(text, r"\d").any()
    return text if is_words or np.any(is_limit) else to_arrow(values)
