"""The files of a dump, as they were when a result was begun."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gpuvar.errors import GpuvarError
from gpuvar.io.containers.sources import file_identity, find_files, find_urls
from gpuvar.io.containers.urls import absolute, filesystem, is_url

BYTES_A_POINT = 8
"""About what Parquet takes. It serves only to size parts before any file has been opened."""
PART_POINTS = (250_000, 16_000_000)
WANTED_PARTS = 64
GROUP_FILES = 1024
URL_STAMPS = ("ETag", "etag", "mtime", "LastModified", "last_modified", "updated", "created")


class InputFile(NamedTuple):
    name: str
    """As the user spelt it."""
    path: str
    """Absolute, or a URL."""
    size: int
    stamp: str
    """Its time of modification, or an object store's tag."""
    number: int = 0
    group: int = 0
    """The files of a group are opened by one task."""

    def check_unchanged(self) -> None:
        if _state(self.path) != (self.size, self.stamp):
            raise GpuvarError(f"{self.name} changed while it was being read")


def list_files(inputs: Iterable[str], outside: str = "") -> list[InputFile]:
    """Each file once, except those in the folder `outside`."""
    files: dict[object, InputFile] = {}
    result = f"{_real(outside)}/"
    for given in inputs:
        try:
            for identity, file in _files(given):
                if not (outside and _real(file.path).startswith(result)):
                    files.setdefault(identity, file)
        except GpuvarError as error:
            raise GpuvarError(f"{'a URL' if '@' in given else given}: {error}") from None
    return list(files.values())


def part_points(files: Sequence[InputFile]) -> int:
    """Small dumps get small parts, so that workers share them evenly and a kill loses little."""
    points = sum(file.size for file in files) // BYTES_A_POINT
    return min(max(points // WANTED_PARTS, PART_POINTS[0]), PART_POINTS[1])


def grouped(files: Iterable[InputFile], points: int) -> Iterator[InputFile]:
    group = size = count = 0
    for number, file in enumerate(files):
        if size >= points * BYTES_A_POINT or count == GROUP_FILES:
            group, size, count = group + 1, 0, 0
        size, count = size + file.size, count + 1
        yield file._replace(number=number, group=group)


def _files(given: str) -> Iterator[tuple[object, InputFile]]:
    if is_url(given):
        for url, details in find_urls(absolute(given)).items():
            yield url, InputFile(url, url, *_url_state(details))
        return
    for path in map(Path, find_files(given)):
        if str(path) == "-" or (path.exists() and not path.is_file()):
            raise GpuvarError("a pipe cannot be read again, as a rerun must: save it as a file")
        where = absolute(str(path))
        identity = file_identity(path) if path.exists() else where
        yield identity, InputFile(str(path), where, *_state(where))


def _real(path: str) -> str:
    path = path.removeprefix("file://").rstrip("/")
    return path if is_url(path) else os.path.realpath(path)


def _state(path: str) -> tuple[int, str]:
    if is_url(path):
        system, inside = filesystem(path)
        return _url_state(system.info(inside))
    if not Path(path).exists():  # A broken link, which reading will report.
        return 0, ""
    status = Path(path).stat()
    return status.st_size, str(status.st_mtime_ns)


def _url_state(details: dict[str, Any]) -> tuple[int, str]:
    stamp = next((details[key] for key in URL_STAMPS if key in details), "")
    return details["size"] or 0, str(stamp.timestamp() if hasattr(stamp, "timestamp") else stamp)
