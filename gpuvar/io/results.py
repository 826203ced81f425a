"""Tables to and from files: results, labels, and the long table."""

import json
import os
import re
import secrets
import sys
import warnings
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq
from numpy.typing import NDArray

from gpuvar.curves import to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io import cells, names
from gpuvar.io.containers import open_sheet
from gpuvar.io.journal import Journal
from gpuvar.io.sheet import plain
from gpuvar.io.sources import open_sources
from gpuvar.io.terminal import print_table
from gpuvar.io.urls import filesystem, is_url

Writer = Callable[[pa.Schema, Iterator[pa.Table], IO[bytes]], None]


def write(tables: Iterable[pa.Table], path: str | os.PathLike[str] | None) -> None:
    """Writes tables of one schema as one file, in the format that its suffix names.

    The file appears whole or not at all, and a bad path is refused before a table is asked for.
    Without a path, a terminal gets the main columns and a pipe gets CSV.
    """
    if path is None or str(path) == "-":
        if sys.stdout.isatty():
            print_table(_started(tables)[1])
        else:
            _csv(*_started(tables), sys.stdout.buffer)
            sys.stdout.buffer.flush()
        return
    target = Path(path).expanduser().resolve()
    if is_dataset(path) or (not is_url(path) and target.is_dir()):
        raise GpuvarError(f"{path} is a folder; name a file, such as {Path(path) / 'out.parquet'}")
    writer = WRITERS.get(Path(path).suffix.lower())
    if writer is None:
        raise GpuvarError(f"cannot tell the format of {path}; end it in {', '.join(WRITERS)}")
    if is_url(path):
        _upload(writer, tables, str(path))
        return
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise GpuvarError(f"cannot write {path}: it is read-only, or not an ordinary file")
    partial = target.with_name(f".gpuvar-{secrets.token_hex(6)}.part")
    try:
        file = partial.open("wb")
    except OSError as error:
        raise GpuvarError(f"cannot write {path}: {error.strerror}: {target.parent}") from None
    try:
        with file:
            writer(*_started(tables), file)
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def is_dataset(path: str | os.PathLike[str] | None) -> bool:
    return str(path).endswith(("/", os.sep))


def write_parquet(tables: Iterable[pa.Table], file: IO[bytes]) -> None:
    _parquet(*_started(tables), file)


def _upload(writer: Writer, tables: Iterable[pa.Table], url: str) -> None:
    system, path = filesystem(url)
    partial = f"{path.rpartition('/')[0]}/.gpuvar-{secrets.token_hex(6)}.part"
    try:
        with system.open(partial, "wb") as file:
            writer(*_started(tables), file)
        system.mv(partial, path)
    finally:
        if system.exists(partial):
            system.rm_file(partial)


def _started(tables: Iterable[pa.Table]) -> tuple[pa.Schema, Iterator[pa.Table]]:
    rest = iter(tables)
    if (first := next(rest, None)) is None:
        raise GpuvarError("there are no results to write")
    return first.schema, chain([first], rest)


def _notes(field: pa.Field) -> dict[str, str]:
    metadata = field.metadata or {}
    return {
        k: metadata[k.encode()].decode()
        for k in ("unit", "description")
        if metadata.get(k.encode())
    }


def _decoded(table: pa.Table) -> pa.Table:
    """The table with plain values in place of dictionary codes."""
    fields = [
        f.with_type(f.type.value_type) if pa.types.is_dictionary(f.type) else f
        for f in table.schema
    ]
    return table.cast(pa.schema(fields))


def _astropy_header(schema: pa.Schema) -> list[str]:
    """The columns in the YAML that astropy reads from ECSV and Parquet. JSON is YAML."""
    lines = ["datatype:"]
    for field in schema:
        is_number = pa.types.is_integer(field.type) or pa.types.is_boolean(field.type)
        kind = str(field.type) if is_number else "string"
        kind = f"float{field.type.bit_width}" if pa.types.is_floating(field.type) else kind
        lines.append("- " + json.dumps({"name": field.name, "datatype": kind} | _notes(field)))
    return lines


def _parquet(schema: pa.Schema, tables: Iterator[pa.Table], file: IO[bytes]) -> None:
    repeats = [field.name for field in schema if not pa.types.is_floating(field.type)]
    widths = {f.name: 4 for f in schema if cells.is_text(getattr(f.type, "value_type", f.type))}
    with pq.ParquetWriter(file, schema, use_dictionary=repeats, store_schema=False) as writer:
        for table in tables:
            writer.write_table(table)
            for name, column in zip(widths, _decoded(table.select(widths)).columns, strict=True):
                widths[name] = max(widths[name], pc.max(pc.binary_length(column)).as_py() or 0)
        # astropy needs the widths of text to read nulls, so the schema is stored last.
        header = {f"table::len::{name}": str(width) for name, width in widths.items()}
        header["table_meta_yaml"] = "\n".join(_astropy_header(schema))
        stored = schema.with_metadata(
            (schema.metadata or {}) | {k.encode(): v for k, v in header.items()}
        )
        writer.add_key_value_metadata(
            {**stored.metadata, b"ARROW:schema": b64encode(stored.serialize())}
        )


def _csv(schema: pa.Schema, tables: Iterator[pa.Table], file: IO[bytes]) -> None:
    for number, table in enumerate(map(_decoded, tables)):
        columns = [
            pc.replace_substring_regex(column, f"^({cells.FORMULA})", r"'\1")
            if cells.is_text(column.type)
            else column
            for column in table.columns
        ]
        if number == 0:
            file.write(_header_line(schema))
        csv.write_csv(pa.table(columns, schema.names), file, csv.WriteOptions(include_header=False))


def _header_line(schema: pa.Schema) -> bytes:
    quoted = ['"' + n.replace('"', '""') + '"' if set(n) & set('",\n') else n for n in schema.names]
    return ",".join(quoted).encode() + b"\n"


def _ecsv(schema: pa.Schema, tables: Iterator[pa.Table], file: IO[bytes]) -> None:
    header = ["%ECSV 1.0", "---", "delimiter: ','", *_astropy_header(schema)]
    file.write("".join(f"# {line}\n" for line in header).encode() + _header_line(schema))
    for table in tables:
        columns = [
            pc.utf8_capitalize(column.cast(pa.string())) if column.type == pa.bool_() else column
            for column in table.columns
        ]
        csv.write_csv(pa.table(columns, schema.names), file, csv.WriteOptions(include_header=False))


def _to_astropy(tables: Iterator[pa.Table], text: type) -> Any:
    from astropy.table import MaskedColumn, Table

    table, columns = _decoded(pa.concat_tables(tables)), []
    for field, column in zip(table.schema, table.columns, strict=True):
        array, spare = column.combine_chunks(), None
        values: NDArray[Any]
        if cells.is_text(field.type) or pa.types.is_null(field.type):
            strings = array.cast(pa.string()).cast(pa.binary() if text is bytes else pa.string())
            values = np.array([value or text() for value in strings.to_pylist()], text)
            spare = text()
        else:
            values = cells.to_numpy(array)
            if values.dtype.kind in "iu":  # FITS marks a null with a value, which no id may have.
                spare = (
                    np.iinfo(values.dtype).min
                    if values.dtype.kind == "i"
                    else np.iinfo(values.dtype).max
                )
        mask = cells.to_numpy(array.is_null())
        masked = MaskedColumn(values, field.name, mask, fill_value=spare, **_notes(field))
        columns.append(masked if mask.any() else masked.filled())
    return Table(columns)


def _fits(schema: pa.Schema, tables: Iterator[pa.Table], file: IO[bytes]) -> None:
    table = _to_astropy(tables, bytes)
    for number, field in enumerate(schema, 1):  # Where TOPCAT looks for descriptions.
        if description := _notes(field).get("description"):
            table.meta[f"TCOMM{number}"] = description.encode("ascii", "replace").decode()
    with warnings.catch_warnings(action="ignore"):
        table.write(file, format="fits")


def _votable(schema: pa.Schema, tables: Iterator[pa.Table], file: IO[bytes]) -> None:
    table = _to_astropy(tables, str)
    with warnings.catch_warnings(action="ignore"):
        table.write(file, format="votable")


WRITERS: dict[str, Writer] = {
    ".parquet": _parquet,
    ".csv": _csv,
    ".ecsv": _ecsv,
    ".fits": _fits,
    ".vot": _votable,
}


def read_table(path: str | os.PathLike[str]) -> pa.Table:
    """A table of labels, stars or results, in any format that light curves are read from."""
    from gpuvar.survey.manifest import finished_parts

    if (parts := finished_parts(str(path))) is not None:
        return pa.concat_tables(map(read_table, parts))
    journal, tables = Journal(), []
    with journal.reading(str(path)):
        for source in open_sources(os.fspath(path), journal):
            sheet = open_sheet(source, journal)
            table = pa.concat_tables(map(_decoded, sheet.read(sheet.schema.names)))
            if sheet.typed:
                fields = [
                    field.with_type(table.schema.field(field.name).type) for field in sheet.schema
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
