"""Somewhere to keep rows until they are needed."""

import os
import tempfile
import threading
from collections.abc import Callable
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from gpuvar.io.cleaning.rows import Rows, is_repeated, repeated

MEMORY_ROWS = 8_000_000


class Spool:
    """Holds rows in memory, and past `MEMORY_ROWS` in temporary files. Any thread may use it."""

    def __init__(self) -> None:
        self._held, self._lock = 0, threading.Lock()
        self._files: dict[int, IO[bytes]] = {}
        """One for each thread, since writes to one file take turns."""

    def put(self, rows: Rows) -> Callable[[], Rows]:
        """A function that gives the rows back, once."""
        count = len(rows.star)
        with self._lock:
            fits = self._held + count <= MEMORY_ROWS
            self._held += count * fits
        if not fits:
            columns = [self._store(column) for column in rows]
            return lambda: Rows._make(load() for load in columns)
        box = [rows]

        def from_memory() -> Rows:
            with self._lock:
                self._held -= count
            return box.pop()

        return from_memory

    def _store(self, column: NDArray[Any]) -> Callable[[], NDArray[Any]]:
        if is_repeated(column):
            kept = repeated(column[:1], len(column))
            return lambda: kept
        if (thread := threading.get_ident()) not in self._files:
            self._files[thread] = tempfile.TemporaryFile()  # noqa: SIM115
        file = self._files[thread]
        start, size, dtype = file.tell(), column.nbytes, column.dtype
        file.write(np.ascontiguousarray(column).data)
        file.flush()
        return lambda: np.frombuffer(os.pread(file.fileno(), size, start), dtype)

    def close(self) -> None:
        for file in self._files.values():
            file.close()
