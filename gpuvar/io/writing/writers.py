"""A writer for each output format. All but those of FITS and VOTable write as the tables come."""

import warnings
from base64 import b64encode
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv

from gpuvar.batching import joined
from gpuvar.errors import GpuvarError
from gpuvar.io.containers import cells
from gpuvar.io.threads import Step, Threads
from gpuvar.io.writing.fields import astropy_header, decoded, notes

ROW_GROUP_ROWS = 1 << 15
"""The fewest in a row group of Parquet, but for the last."""
TEXT_CELLS = 1 << 19
"""So many cells become text in one step."""
Tables = Iterator[pa.Table]


def _parquet(schema: pa.Schema, tables: Tables, file: IO[bytes], _: Threads) -> None:
    import pyarrow.parquet as pq

    repeats = [field.name for field in schema if not pa.types.is_floating(field.type)]
    widths = {f.name: 4 for f in schema if cells.is_text(getattr(f.type, "value_type", f.type))}
    with pq.ParquetWriter(file, schema, use_dictionary=repeats, store_schema=False) as writer:
        for table in joined(tables, ROW_GROUP_ROWS):
            writer.write_table(table)
            for name, column in zip(widths, decoded(table.select(widths)).columns, strict=True):
                widths[name] = max(widths[name], pc.max(pc.binary_length(column)).as_py() or 0)
        # astropy needs the widths of text to read nulls, so the schema is stored last.
        header = {f"table::len::{name}": str(width) for name, width in widths.items()}
        header["table_meta_yaml"] = "\n".join(astropy_header(schema))
        stored = schema.with_metadata(
            (schema.metadata or {}) | {k.encode(): v for k, v in header.items()}
        )
        writer.add_key_value_metadata(
            {**stored.metadata, b"ARROW:schema": b64encode(stored.serialize())}
        )


def _csv(schema: pa.Schema, tables: Tables, file: IO[bytes], threads: Threads) -> None:
    file.write(_header_line(schema))
    _write_text(tables, partial(_lines, _without_formulas), file, threads)


def _ecsv(schema: pa.Schema, tables: Tables, file: IO[bytes], threads: Threads) -> None:
    header = ["%ECSV 1.0", "---", "delimiter: ','", *astropy_header(schema)]
    file.write("".join(f"# {line}\n" for line in header).encode() + _header_line(schema))
    _write_text(tables, partial(_lines, _with_python_booleans), file, threads)


def _to_astropy(tables: Tables, text: type) -> Any:
    from astropy.table import MaskedColumn, Table

    table, columns = decoded(pa.concat_tables(tables)), []
    for field, column in zip(table.schema, table.columns, strict=True):
        array, spare = column.combine_chunks(), None
        values: np.ndarray
        if cells.is_text(field.type) or pa.types.is_null(field.type):
            strings = array.cast(pa.string()).cast(pa.binary() if text is bytes else pa.string())
            values = np.array([value or text() for value in strings.to_pylist()], text)
            spare = text()
        else:
            values = cells.to_numpy(array)
            if values.dtype == np.int8:  # astropy would write it to FITS as true and false.
                values = values.astype(np.int16)
            if values.dtype.kind in "iu":  # FITS marks a null with a value, which no id may have.
                spare = (
                    np.iinfo(values.dtype).min
                    if values.dtype.kind == "i"
                    else np.iinfo(values.dtype).max
                )
        mask = cells.to_numpy(array.is_null())
        masked = MaskedColumn(values, field.name, mask, fill_value=spare, **notes(field))
        columns.append(masked if mask.any() else masked.filled())
    return Table(columns)


def _fits(schema: pa.Schema, tables: Tables, file: IO[bytes], _: Threads) -> None:
    table = _to_astropy(tables, bytes)
    for number, field in enumerate(schema, 1):  # Where TOPCAT looks for descriptions.
        if description := notes(field).get("description"):
            table.meta[f"TCOMM{number}"] = description.encode("ascii", "replace").decode()
    with warnings.catch_warnings(action="ignore"):
        table.write(file, format="fits")


def _votable(_schema: pa.Schema, tables: Tables, file: IO[bytes], _: Threads) -> None:
    table = _to_astropy(map(_signed, tables), str)
    with warnings.catch_warnings(action="ignore"):
        table.write(file, format="votable")


def _signed(table: pa.Table) -> pa.Table:
    """A VOTable has no unsigned integers but bytes."""
    wide = (pa.uint16(), pa.uint32(), pa.uint64())
    try:
        return table.cast(
            pa.schema(f.with_type(pa.int64()) if f.type in wide else f for f in table.schema)
        )
    except pa.ArrowInvalid:
        raise GpuvarError("a VOTable's integers have 63 bits; choose another format") from None


def _write_text(
    tables: Tables, spell: Callable[[pa.Table], pa.Buffer], file: IO[bytes], threads: Threads
) -> None:
    def steps() -> Iterator[Step[pa.Buffer]]:
        for table in map(decoded, tables):
            rows = TEXT_CELLS // table.num_columns
            for part in (table.slice(start, rows) for start in range(0, len(table), rows)):
                yield Step(len(part) * table.num_columns / 4, partial(spell, part))

    for text in threads.map(steps()):
        file.write(text)


def _lines(mend: Callable[[pa.ChunkedArray], pa.ChunkedArray], table: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    table = pa.table([mend(column) for column in table.columns], table.column_names)
    csv.write_csv(table, sink, csv.WriteOptions(include_header=False, batch_size=4096))
    return sink.getvalue()


def _without_formulas(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if not (cells.is_text(column.type) and cells.begins_with(column, "'=+-@\t\r")):
        return column
    return pc.replace_substring_regex(column, f"^({cells.FORMULA})", r"'\1")


def _with_python_booleans(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.ascii_capitalize(column.cast(pa.string())) if column.type == pa.bool_() else column


def _header_line(schema: pa.Schema) -> bytes:
    quoted = ['"' + n.replace('"', '""') + '"' if set(n) & set('",\n') else n for n in schema.names]
    return ",".join(quoted).encode() + b"\n"


WRITERS: dict[str, Callable[[pa.Schema, Tables, IO[bytes], Threads], None]] = {
    ".parquet": _parquet,
    ".csv": _csv,
    ".ecsv": _ecsv,
    ".fits": _fits,
    ".vot": _votable,
}
