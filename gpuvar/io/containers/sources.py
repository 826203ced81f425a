"""From what the user names (files, folders, globs, archives, `-`) to streams of bytes."""

import glob
import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path, PurePath
from typing import IO, Any

from gpuvar.errors import GpuvarError
from gpuvar.io.containers.urls import is_url, list_url, open_url
from gpuvar.io.journal import Journal

DECOMPRESSORS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
# A HATS catalogue repeats its rows in margins, indexes and a thumbnail, and has maps beside them.
HATS_EXTRAS = re.compile(
    r"(margin[^/]*|_index|_\d+arcs)/dataset/|/dataset/data_thumbnail"
    r"|/(properties|partition_info\.csv|(skymap[.\d]*|point_map)\.fits)$"
)
HATS_PROPERTIES = ("hats.properties", "properties")
HATS_COPY = re.compile(rb"^dataproduct_type\s*=\s*(margin|index|association|map)\b", re.MULTILINE)
MAX_NESTING = 4
MEMORY_BYTES = 1 << 26
# What lies beside light curves in a folder or an archive.
NOT_DATA = re.compile(
    r"_[^.]*|(\.|~\$|readme|licen[cs]e|(md5|sha\d+)sum).*|thumbs\.db|desktop\.ini"
    r"|.*\.(md|rst|pdf|png|jpe?g|gif|svg|e?ps|html?|py|ipynb|sh|log|json|ya?ml|toml|crc|properties)",
    re.IGNORECASE,
)
# Only letters make a suffix, since ids such as ASASSN-V_J000000.19+320847.2 have dots of their own.
SUFFIXES = re.compile(r"(\.[a-z]{2,8})?(\.(gz|bz2|xz))?$", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    name: str
    stream: IO[bytes]
    """Seekable and decompressed. It is closed when the next source is asked for."""
    path: Path | str | None = None
    """Where the same bytes can be read again. Text is a URL."""


def stem(name: str) -> str:
    """The name of the star that a file is named after."""
    return SUFFIXES.sub("", name.rpartition("/")[2], count=1)


def find_files(given: str | os.PathLike[str]) -> list[Path] | list[str]:
    """The files that a path, a folder, a glob or a URL stands for, in the order of their names."""
    if is_url(given):
        return list(find_urls(str(given)))
    path = Path(given).expanduser()
    if str(given) == "-" or (str(given) and path.exists()):
        matches = [path]
    else:
        matches = [Path(name) for name in sorted(glob.glob(str(path), recursive=True))]  # noqa: PTH207
        if not matches or not str(given):
            raise GpuvarError("no such file or folder")
        matches = [match for match in matches if _is_data(str(match))] or matches
    files = [file for match in matches for file in (_walk(match) if match.is_dir() else [match])]
    if not files:
        raise GpuvarError("the folder holds no data files")
    return files


def find_urls(url: str) -> dict[str, dict[str, Any]]:
    """The data files of a URL, with fsspec's details of each."""
    root, found = list_url(url)
    if not root:
        return found
    copies = []
    for name in found:
        folder, _, file = name.rpartition("/")
        if file in HATS_PROPERTIES and folder != root:
            with open_url(name) as properties:
                copies += [f"{folder}/"] * bool(HATS_COPY.search(properties.read()))
    skipped = tuple(copies)
    files = {
        name: details
        for name, details in found.items()
        if _is_data(name)
        and not name.startswith(skipped)
        and not re.search(r"/(\.|__)[^/]*/", name.removeprefix(root))
    }
    if not files:
        raise GpuvarError("the folder holds no data files" if found else "no such file or folder")
    return files


def file_identity(path: Path | str) -> object:
    """The same for every name of one file, so that overlapping inputs are read once."""
    if isinstance(path, str) or str(path) == "-":
        return path
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def _is_hats_copy(folder: Path) -> bool:
    """A margin or an index is known by its properties, whatever its folder is called."""
    files = (folder / name for name in HATS_PROPERTIES)
    return any(file.is_file() and HATS_COPY.search(file.read_bytes()) for file in files)


def _is_data(path: str) -> bool:
    return not (NOT_DATA.fullmatch(path.rpartition("/")[2]) or HATS_EXTRAS.search(f"/{path}"))


def _walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # A link back to a folder that holds it.
        return
    if (collection := folder / "collection.properties").is_file():
        main = re.search(r"^hats_primary_table_url\s*=\s*(.*\S)", collection.read_text(), re.M)
        if main:
            yield from _walk(folder / PurePath(main[1]).name, (*above, real))
            return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.is_dir():
            if not entry.name.startswith((".", "__")) and not _is_hats_copy(Path(entry)):
                yield from _walk(Path(entry), (*above, real))
        elif _is_data(entry.path):
            yield Path(entry)


def open_sources(path: Path | str, journal: Journal, name: str = "") -> Iterator[Source]:
    """The file itself, or each member of an archive. It is called `name`, or else by its path."""
    name = name or str(path)
    path = path if is_url(path) else Path(path).expanduser()
    with ExitStack() as stack:
        if str(path) == "-":
            yield from _unpack(
                Source("stdin", stack.enter_context(_copy(sys.stdin.buffer))), journal
            )
            return
        stream = stack.enter_context(open_url(path) if isinstance(path, str) else path.open("rb"))
        if stream.seekable():
            yield from _unpack(Source(name, stream, path), journal)
        else:
            yield from _unpack(Source(name, stack.enter_context(_copy(stream))), journal)


def _copy(stream: IO[bytes]) -> IO[bytes]:
    """A seekable copy, on disk if it is large."""
    start = stream.read(MEMORY_BYTES)
    if len(start) < MEMORY_BYTES:
        return io.BytesIO(start)
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    copy.write(start)
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _unpack(source: Source, journal: Journal, depth: int = 0) -> Iterator[Source]:
    if depth > MAX_NESTING:
        raise GpuvarError(f"archives are nested more than {MAX_NESTING} deep")
    start = source.stream.read(512)
    source.stream.seek(0)
    for magic, module in DECOMPRESSORS.items():
        if start.startswith(magic):
            with import_module(module).open(source.stream) as stream:
                yield from _unpack(Source(source.name, stream), journal, depth + 1)
            return
    if start.startswith(b"PK\x03\x04"):
        members = _zip_members(source.stream)
    elif start[257:262] == b"ustar":
        members = _tar_members(source.stream)
    else:
        yield source
        return
    found = False
    for member, open_member in members:
        if not _is_data(member):
            continue
        found, name = True, f"{source.name}/{member.removeprefix('./')}"
        with journal.reading(name), open_member() as packed, _copy(packed) as stream:
            yield from _unpack(Source(name, stream), journal, depth + 1)
    if not found:
        raise GpuvarError("the archive holds no data files")


def _zip_members(stream: IO[bytes]) -> Iterator[tuple[str, Callable[[], Any]]]:
    import zipfile

    if not zipfile.is_zipfile(stream):
        raise EOFError
    with zipfile.ZipFile(stream) as archive:
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise GpuvarError("this is a spreadsheet workbook; save the sheet as CSV")
        for info in archive.infolist():
            if not info.is_dir():
                yield info.filename, partial(archive.open, info)


def _tar_members(stream: IO[bytes]) -> Iterator[tuple[str, Callable[[], Any]]]:
    import tarfile

    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for info in archive:
            if info.isfile():
                yield info.name, partial(archive.extractfile, info)
        # tarfile takes a cut between two members for the end, which is a block of zeros.
        if stream.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise EOFError
