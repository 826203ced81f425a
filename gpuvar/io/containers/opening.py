"""Binary files and tables in memory, as tables. A format's libraries are imported on first use."""

import io
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.curves.placement import to_host
from gpuvar.errors import GpuvarError
from gpuvar.io.containers.cells import empty_as_null
from gpuvar.io.containers.raw_table import CHUNK_ROWS, HEAD_ROWS, Block, RawTable, distinct, plain
from gpuvar.io.containers.sources import Source
from gpuvar.io.containers.text import open_text

FITS_BLOCK = 2880


def open_table(source: Source) -> RawTable:
    """The kind of file is told by its first bytes, never by its name."""
    start = source.stream.read(1024)
    source.stream.seek(0)
    if start.startswith(b"PAR1"):
        from gpuvar.io.containers.parquet import open_parquet

        return open_parquet(source)
    if start.startswith(b"ARROW1"):
        return from_arrow(pa.ipc.open_file(source.stream).read_all())
    if start.startswith(b"SIMPLE  ="):
        return _fits(source.stream.read())
    if b"<VOTABLE" in start or start.startswith(b"<?xml"):
        content = source.stream.read()
        return _astropy_file(content, format="votable", table_id=0, use_names_over_ids=True)
    if start.startswith(b"\\") or (start.startswith(b"|") and _is_ipac(source.stream)):
        return _astropy_file(source.stream.read(), format="ascii.ipac", guess=False)
    return open_text(source.stream)


def _is_ipac(stream: IO[bytes]) -> bool:
    """Bars frame the header of an IPAC table, and not its rows."""
    lines = [stream.readline() for _ in range(5)]
    stream.seek(0)
    return any(line.strip() and b"|" not in line for line in lines)


def _fits(content: bytes) -> RawTable:
    from astropy.io import fits
    from astropy.table import Table

    if len(content) % FITS_BLOCK:
        raise EOFError
    with (
        warnings.catch_warnings(action="ignore"),
        fits.open(io.BytesIO(content), character_as_bytes=True) as hdus,
    ):
        tables = fits.BinTableHDU | fits.TableHDU
        hdu = next((h for h in hdus if isinstance(h, tables)), None)
        if hdu is None:
            raise GpuvarError("this FITS file holds no table: it is an image, or truncated")
        if hdu.fileinfo()["datLoc"] + hdu.size > len(content):
            raise EOFError
        # astropy saves a Time as two numbers a row, which only it can put together again.
        has_times = "TIMESYS" in hdu.header and "2D" in hdu.columns.formats
        table = Table.read(
            hdus, hdu=hdus.index(hdu), astropy_native=has_times, unit_parse_strict="silent"
        )
        return from_arrow(_from_astropy(table), {**hdus[0].header, **hdu.header})


def _astropy_file(content: bytes, **how: Any) -> RawTable:
    from astropy.table import Table

    with warnings.catch_warnings(action="ignore"):
        try:
            table = Table.read(io.BytesIO(content), **how)
        except ValueError as error:
            raise GpuvarError(f"the table is truncated or damaged: {error}") from None
    return from_arrow(_from_astropy(table))


def from_memory(table: Any) -> RawTable:
    """A pandas, astropy, Arrow or cuDF table, a record array, or a dict of columns."""
    if hasattr(table, "colnames"):
        return from_arrow(_from_astropy(table), table.meta)
    if hasattr(table, "to_arrow"):
        table = table.to_arrow()
    elif "pandas" in sys.modules and isinstance(table, sys.modules["pandas"].DataFrame):
        table = _from_pandas(table)
    elif isinstance(table, Mapping) or getattr(getattr(table, "dtype", None), "names", None):
        from astropy.table import Table

        if isinstance(table, Mapping):
            table = {name: to_host(column) for name, column in table.items()}
        table = _from_astropy(Table(table, copy=False))
    elif not hasattr(table, "__arrow_c_stream__"):
        raise GpuvarError("not a path or a table; for arrays, use LightCurves.from_arrays")
    return from_arrow(table if isinstance(table, pa.Table) else pa.table(table))


def from_arrow(table: pa.Table, header: Mapping[str, Any] | None = None) -> RawTable:
    if len(set(table.column_names)) < table.num_columns:
        table = table.rename_columns(distinct(table.column_names))

    def blocks(columns: Sequence[str]) -> Iterator[Block]:
        for start in range(0, max(len(table), 1), CHUNK_ROWS):
            yield Block.of(table.select(columns).slice(start, CHUNK_ROWS))

    keywords = {plain(str(key)): str(value) for key, value in (header or {}).items()}
    return RawTable(
        table.schema, blocks, lambda columns: table.select(columns)[:HEAD_ROWS], keywords
    )


def _from_pandas(frame: Any) -> pa.Table:
    if frame.index.dtype.kind == "M" and frame.index.name is None:
        frame = frame.rename_axis("date")
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    columns = []
    for _, column in frame.items():
        try:
            columns.append(pa.array(column, from_pandas=True))
        except (pa.ArrowException, OverflowError):  # Numbers mixed with text, such as ">17.2".
            columns.append(pa.array(column.astype("string"), from_pandas=True))
    return pa.Table.from_arrays(columns, [str(name) for name in frame.columns])


def _from_astropy(table: Any) -> pa.Table:
    from astropy.coordinates import SkyCoord
    from astropy.time import Time, TimeDelta

    fields, arrays = [], []
    for name, column in table.columns.items():
        unit = getattr(column, "unit", None)
        if isinstance(column, SkyCoord):
            parts, unit = {"ra": column.icrs.ra.deg, "dec": column.icrs.dec.deg}, "deg"
        elif isinstance(column, Time | TimeDelta):
            parts, unit = {name: column.jd}, "d"
        else:
            parts = {name: column}
        metadata = {"unit": str(unit or ""), "description": column.info.description or ""}
        for part, values in parts.items():
            arrays.append(_from_numpy(values))
            known = {key: value for key, value in metadata.items() if value}
            fields.append(pa.field(part, arrays[-1].type, metadata=known))
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))


def _from_numpy(column: Any) -> pa.Array:
    values = np.asarray(column)
    mask = np.broadcast_to(getattr(column, "mask", False), values.shape)
    if values.ndim == 2:
        flat = _from_numpy(np.ma.array(values, mask=mask).ravel())
        return pa.LargeListArray.from_arrays(np.arange(len(values) + 1) * values.shape[1], flat)
    if values.ndim > 2 or values.dtype.kind in "Vc":
        return pa.nulls(len(values))
    if values.dtype == object and len(values) and isinstance(values[0], np.ndarray):
        ends = np.cumsum([0, *map(len, values)])
        return pa.LargeListArray.from_arrays(ends, _from_numpy(np.ma.concatenate(list(values))))
    native = values.astype(values.dtype.newbyteorder("="), copy=False)
    array = pa.array(native, mask=np.ascontiguousarray(mask) if mask.any() else None)
    if values.dtype.kind == "S":  # FITS pads text with spaces.
        array = pc.ascii_rtrim_whitespace(array.cast(pa.string()))
    # FITS and VOTable have no null for text but the empty string.
    return empty_as_null(array)
