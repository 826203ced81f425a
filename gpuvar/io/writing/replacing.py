"""Replacing a file without loss: whole or not at all, and never over someone's light curves."""

import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from gpuvar.curves.batch import LONG_TABLE
from gpuvar.errors import GpuvarError
from gpuvar.io.containers.opening import open_table
from gpuvar.io.containers.raw_table import RawTable
from gpuvar.io.containers.sources import open_sources
from gpuvar.io.journal import Journal
from gpuvar.io.surveys.recognise import AmbiguousColumns, recognise

RESULT_COLUMNS = {"source_id", "status", "n_points"}
"""These tell a result, whose `epoch` and magnitudes could pass for a light curve's."""
OWN_CSV = re.compile(
    rb"source_id,time,mag,mag_err,band(,diff_flux,diff_flux_err)?\n"
    rb'("[^\n]*"|-?\d+)(,[^,\n]*){3},"'
)
"""CSV has no metadata, but other programs quote both the header and the bands, or neither."""


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once the block has ended without an error."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        raise GpuvarError(f"cannot write {path}: it is read-only, or not an ordinary file")
    partial = target.with_name(f".gpuvar-{secrets.token_hex(6)}.part")
    try:
        file = partial.open("wb")
    except OSError as error:
        raise GpuvarError(f"cannot write {path}: {error.strerror}: {target.parent}") from None
    try:
        with file:
            yield file
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def protect_curves(path: str | os.PathLike[str], except_own: bool = False) -> None:
    """Refuses a file of light curves. With `except_own`, one that gpuvar wrote may go."""
    target, journal, is_precious = Path(path).expanduser(), Journal(), False
    if not target.is_file():
        return
    # The journal takes the errors: a file that cannot be opened as a table holds no light curves.
    with journal.reading(str(path)):
        for source in open_sources(target, journal):
            raw_table = open_table(source)
            is_spared = except_own and _is_own(raw_table, target)
            is_precious |= not is_spared and _holds_curves(raw_table, source.name)
    if is_precious:
        raise GpuvarError(f"{path} holds light curves: name another output, or delete it first")


def _holds_curves(raw_table: RawTable, file_name: str) -> bool:
    if set(raw_table.schema.names) >= RESULT_COLUMNS:
        return False
    try:
        recognise(raw_table, file_name, {})
    except GpuvarError as error:
        return isinstance(error, AmbiguousColumns)
    return True


def _is_own(raw_table: RawTable, path: Path) -> bool:
    if not raw_table.typed:
        with path.open("rb") as file:
            return OWN_CSV.match(file.read(4096)) is not None
    described = [
        (field.name, (field.metadata or {}).get(b"description")) for field in raw_table.schema
    ]
    own = [(field.name, field.metadata[b"description"]) for field in LONG_TABLE]
    return described[1:] in (own, own[:-2])
