"""`--stars` for a run: a small table is read by each worker, and a large one is indexed once."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from gpuvar.matching.catalogue import Catalogue, read_catalogues, read_excerpts
from gpuvar.matching.indexed import open_index, write_index
from gpuvar.matching.join import StarTables
from gpuvar.run.datasets.listing import list_files
from gpuvar.run.datasets.store import digest

ROW_BYTES = 16
"""The least that a row of a star table is likely to take."""
MEMORY_BYTES = 1 << 26
"""The largest file that is read into memory."""


def index_large(tables: Sequence[str], folder: str, threads: int) -> dict[str, str]:
    """The folder of the index of each table that is large, or that is a folder or a glob."""
    indexes = {}
    for table in tables:
        if table == "-" or Path(table).is_fifo() or Path(table).is_char_device():
            continue
        files = list_files([table])
        if files[0].path == table and len(files) == 1 and files[0].size <= MEMORY_BYTES:
            continue
        index = Path(folder, f"star-index-{digest([file[1:] for file in files])}")
        if not index.exists():
            Path(folder, "tmp").mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=Path(folder, "tmp")) as staging:
                (new := Path(staging, "index")).mkdir()
                excerpts = (excerpt for file in files for excerpt in read_excerpts(file.path))
                write_index(excerpts, new, sum(file.size for file in files) // ROW_BYTES, threads)
                for path in filter(Path.is_file, new.iterdir()):
                    with path.open("rb") as file:
                        os.fsync(file.fileno())
                new.rename(index)
        indexes[table] = str(index)
    return indexes


def open_tables(tables: Sequence[str], indexes: dict[str, str]) -> StarTables:
    found: list[Catalogue] = []
    for table in tables:
        found += [open_index(Path(indexes[table]))] if table in indexes else read_catalogues(table)
    return StarTables(tuple(found))
