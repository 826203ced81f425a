"""`gpuvar convert`: what the readers understood, as the long table."""

import sys
import tempfile
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from gpuvar.cli.inputs import reads_curves
from gpuvar.cli.options import Threads

if TYPE_CHECKING:
    import pyarrow as pa

    from gpuvar.io import Reader


@reads_curves
def convert(
    reader: "Reader",
    output: Annotated[
        str | None,
        typer.Option(
            "--output", "-o", metavar="OUT", help="A .parquet, .csv, .ecsv, .fits or .vot file."
        ),
    ] = None,
    threads: Threads = None,
) -> None:
    """Write what the readers understood as one long table, and say what they dropped.

    Example: gpuvar convert downloads/ -o curves.parquet
    """
    from gpuvar.io.writing import results

    results.write(_long_tables(reader), output, threads, replaces_curves=True)


def _long_tables(reader: "Reader") -> Iterator["pa.Table"]:
    """Tables of one schema. They wait on disk, since the last may bring columns of fluxes."""
    import pyarrow as pa

    stars = empty = points = 0
    widest, sizes = pa.schema([]), []
    with tempfile.TemporaryFile() as file:
        for curves in reader:
            table = curves.to_table()
            start = file.tell()
            with pa.ipc.new_stream(file, table.schema) as writer:
                writer.write_table(table)
            sizes.append(file.tell() - start)
            widest = max(widest, table.schema, key=len)
            stars, points = stars + len(curves), points + len(table)
            empty += int((curves.n_points == 0).sum())
        file.seek(0)
        for size in sizes:
            table = pa.ipc.open_stream(file.read(size)).read_all()
            for field in list(widest)[table.num_columns :]:
                table = table.append_column(field, pa.nulls(len(table), field.type))
            yield table
    lost = f"; stars left with no point: {empty:,}" if empty else ""
    print(f"gpuvar: stars: {stars - empty:,}; points: {points:,}{lost}", file=sys.stderr)
