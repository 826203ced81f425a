"""Sorts tables that are larger than memory, with DuckDB."""

import math
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from gpuvar.errors import GpuvarError
from gpuvar.io.journal import one_line

MEMORY_MB = 512
THREAD_MB = 128
RUN_MB = 4
"""Of memory for each run that is being merged, with a margin."""
CELL_BYTES = 16
BATCH_ROWS = 1 << 17


def sort_on_disk(
    tables: Iterable[pa.Table],
    schema: pa.Schema,
    keys: Sequence[str],
    rows: int,
    folder: str,
    threads: int,
) -> Iterator[pa.Table]:
    """The rows in the order of `keys`. DuckDB sees only Arrow streams, and spills to `folder`.

    DuckDB merges all its sorted runs at once, so a thread's memory must grow as the square root of
    the data. `rows` is an estimate for that.
    """
    import duckdb

    failure: list[BaseException] = []

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            for table in tables:
                yield from table.to_batches(BATCH_ROWS)
        except BaseException as error:  # DuckDB would turn it into text.
            failure.append(error)

    size_mb = rows * CELL_BYTES * (len(schema) + len(keys)) / 1e6
    thread_mb = max(math.isqrt(int(RUN_MB * size_mb)), THREAD_MB)
    threads = max(min(threads, MEMORY_MB // thread_mb), 1)
    settings = {
        "memory_limit": f"{max(MEMORY_MB, thread_mb)}MB",
        "temp_directory": folder,
        "threads": threads,
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    try:
        with duckdb.connect(config=settings) as database:  # type: ignore[arg-type]
            database.execute("SET enable_progress_bar = false")
            # Given the reader itself, DuckDB would scan through Arrow, which reads ahead unchecked.
            stream = pa.RecordBatchReader.from_batches(schema, batches()).__arrow_c_stream__()
            relation = database.from_arrow(stream)
            for batch in relation.order(", ".join(keys)).to_arrow_reader(BATCH_ROWS):
                if failure:
                    break
                yield pa.Table.from_batches([batch])
    except (duckdb.Error, RuntimeError) as error:
        if "interrupted" in str(error).lower():
            raise KeyboardInterrupt from None
        raise GpuvarError(f"cannot sort in {folder}: {one_line(error)}") from None
    if failure:
        raise failure[0]
