"""A result's folder, local or behind a URL: one run holds it, and files appear in it whole."""

import fcntl
import hashlib
import json
import os
import secrets
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from gpuvar.errors import GpuvarError
from gpuvar.io.containers.urls import filesystem, is_url

# Readers of Parquet datasets pass over names that begin with a dot or an underscore.
LOCK = ".gpuvar-lock"
OWNER = ".gpuvar-owner"
WORK = ".gpuvar-work"
BULK = (".ids", ".fates", ".rows")
ARROW_OPTIONS = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
LEASE_SECONDS = 60.0
"""Where there are no file locks, a run that has been silent for so long is taken for dead."""

_remembered = lru_cache(16)(filesystem)
"""For a local folder, whose file system has no listings that could go stale."""


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Store:
    root: str
    """An absolute path or a URL."""
    run: str = ""
    """The run that may write."""

    @property
    def is_local(self) -> bool:
        return not is_url(self.root) or self.root.startswith("file://")

    def url(self, name: str) -> str:
        return f"{self.root.rstrip('/')}/{name}"

    def locate(self, name: str = "") -> tuple[Any, str]:
        system, root = (_remembered if self.is_local else filesystem)(self.root)
        return system, f"{root.rstrip('/')}/{name}".rstrip("/")

    def names(self, folder: str = "") -> set[str]:
        system, path = self.locate(folder)
        found = system.ls(path, detail=False) if system.isdir(path) else []
        return {name.rstrip("/").rpartition("/")[2] for name in found if name.rstrip("/") != path}

    def sizes(self) -> dict[str, int]:
        """The bytes of each Parquet file in the folder, from one listing."""
        system, path = self.locate()
        found = system.ls(path, detail=True) if system.isdir(path) else []
        return {
            entry["name"].rpartition("/")[2]: (
                system.size(entry["name"]) if entry.get("islink") else entry["size"]
            )
            for entry in found
            if entry["name"].endswith(".parquet")
        }

    def read_json(self, name: str) -> Any:
        """None if there is no such file."""
        system, path = self.locate(name)
        try:
            return json.loads(system.cat_file(path))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write_json(self, name: str, value: Any, indent: int | None = None) -> None:
        with self.writing(name) as file:
            file.write(json.dumps(value, indent=indent).encode() + b"\n")

    def reading(self, name: str) -> Any:
        """A file of which only scraps are wanted, so nothing is read ahead."""
        system, path = self.locate(name)
        return pa.OSFile(path) if self.is_local else system.open(path, "rb", cache_type="none")

    def read_arrow(self, name: str) -> pa.Table:
        system, path = self.locate(name)
        return pa.ipc.open_stream(system.cat_file(path)).read_all()

    def write_arrow(self, name: str, tables: Iterable[pa.Table], schema: pa.Schema) -> None:
        with (
            self.writing(name) as file,
            pa.ipc.new_stream(file, schema, options=ARROW_OPTIONS) as writer,
        ):
            for table in tables:
                writer.write_table(table)

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """The file appears when the block ends, if this run still holds the folder."""
        self._check_owner()
        system, path = self.locate(name)
        partial = self.locate(f"{WORK}/tmp/{secrets.token_hex(8)}")[1]
        try:
            with Path(partial).open("wb") if self.is_local else system.open(partial, "wb") as file:
                yield file
                if self.is_local:  # Or a power cut could leave an empty file under the name.
                    file.flush()
                    os.fsync(file.fileno())
            self._check_owner()
            (os.replace if self.is_local else system.mv)(partial, path)
        except BaseException:
            with suppress(OSError):
                system.rm_file(partial)
            raise

    def remove(self, name: str) -> None:
        """A file or a folder, if it is there. `fsspec.rm` would take the path for a glob."""
        system, path = self.locate(name)
        if system.isdir(path):
            for inner in self.names(name):
                self.remove(f"{name}/{inner}")
            with suppress(OSError):  # An object store has no folders.
                system.rmdir(path)
        else:
            with suppress(FileNotFoundError):
                system.rm_file(path)

    def clear_work(self) -> None:
        """Records go before the files that they speak of, so that a kill leaves none untrue."""
        for name in sorted(self.names(WORK) - {"tmp"}, key=lambda name: name.endswith(BULK)):
            if self.is_local and (path := Path(self.locate(f"{WORK}/{name}")[1])).is_dir():
                path.rename(path.parent / "tmp" / name)
            else:
                self.remove(f"{WORK}/{name}")

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        """Local disk: beside the result if that is local, where the next run will clear it."""
        beside = self.locate(f"{WORK}/tmp")[1] if self.is_local else None
        return tempfile.TemporaryDirectory(prefix="gpuvar-", dir=beside)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Refuses a second run. Workers that outlive their run can no longer write."""
        system, root = self.locate()
        system.makedirs(root, exist_ok=True)
        with ExitStack() as stack:
            locked = self.is_local and self._lock(stack)
            if not locked:
                self._await_lease()
            self._claim()
            stack.callback(self._release)
            if not locked:
                stack.enter_context(self._renewing())
            self.remove(f"{WORK}/tmp")
            system.makedirs(f"{root}/{WORK}/tmp", exist_ok=True)
            yield

    def _lock(self, stack: ExitStack) -> bool:
        """False on a file system without locks. The kernel frees a lock when its holder dies."""
        file = stack.enter_context(Path(self.locate(LOCK)[1]).open("ab"))  # noqa: SIM115
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GpuvarError(f"another run is writing {self.root}") from None
        except OSError:
            return False
        return True

    def _owner(self) -> tuple[str, float]:
        """The run that holds the folder, and when it last said so."""
        for _ in range(20):  # A renewal may be under way.
            with suppress(ValueError):
                run, renewed = self.read_json(OWNER) or ("", 0)
                return run, renewed
            time.sleep(0.05)
        return "", 0

    def _await_lease(self) -> None:
        if (left := self._owner()[1] + LEASE_SECONDS - time.time()) > 0:
            raise GpuvarError(
                f"another run is writing {self.root}; if it was killed, try again in {left:.0f} s"
            )

    def _claim(self) -> None:
        system, path = self.locate(OWNER)
        system.pipe_file(path, json.dumps([self.run, time.time()]).encode())

    def _check_owner(self) -> None:
        if self._owner()[0] != self.run:
            raise GpuvarError(f"this run no longer holds {self.root}: another has taken it over")

    def _release(self) -> None:
        if self._owner()[0] in (self.run, ""):
            self.remove(OWNER)

    @contextmanager
    def _renewing(self) -> Iterator[None]:
        stop = threading.Event()

        def renew() -> None:
            while not stop.wait(LEASE_SECONDS / 4):
                with suppress(OSError, GpuvarError):  # The next write will report it.
                    self._check_owner()
                    self._claim()

        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
