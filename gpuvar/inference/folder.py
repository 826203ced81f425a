"""A model folder: `manifest.json`, and the files that it lists."""

import hashlib
import io
import json
import os
import tempfile
import zipfile
from collections.abc import Callable, Mapping
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from gpuvar.errors import GpuvarError

T = TypeVar("T")
Model = str | os.PathLike[str]
"""The name of a shipped model, or a folder."""

FORMAT_VERSION = 2
"""Version 1 kept boosted trees as XGBoost's file alone, and had no signs in a forest's arrays."""
MANIFEST = "manifest.json"
SHIPPED = {
    name: Path(__file__).parents[1] / "models" / name / "weights"
    for name in ("asassn", "general", "lpv")
}
STORED_ANEW = {
    "8b13926e2a08d4937985e83195574e694702ccaa898b77b63af91c64466cc4b4": (
        "1fe07412c3313cf9988bf1ac423be48221dc7bf655d3a375a37c7b1505048276"
    ),
    "ee3e1574a1ca7f05d4d4927d55e58d8c61689fd424d559aa70b6e487691d7e97": (
        "fd62764e4fd4c473d37da679f2baa74c07f730128816f6b5720bbca1d111b5eb"
    ),
}
"""The fingerprints that two shipped models had in format 1, by which older datasets know them."""


def locate(model: Model) -> Path:
    """The folder of a shipped model's name, or of a path."""
    folder = SHIPPED[model] if isinstance(model, str) and model in SHIPPED else Path(model)
    if not (folder / MANIFEST).is_file():
        raise GpuvarError(
            f"no model {str(model)!r}: give {', '.join(SHIPPED)} or a folder from `gpuvar train`"
        )
    return folder


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        stored = manifest["format_version"]
    except (ValueError, KeyError, TypeError) as error:
        raise GpuvarError(f"{folder / MANIFEST} is not a model's manifest ({error})") from error
    if stored not in range(1, FORMAT_VERSION + 1):
        raise GpuvarError(
            f"{folder} has model format version {stored}, and this gpuvar reads up to version "
            f"{FORMAT_VERSION}: upgrade gpuvar"
        )
    if absent := {"recipe", "sha256"} - set(manifest):
        raise GpuvarError(f"{folder / MANIFEST} lacks the entry {min(absent)!r}")
    return manifest


def fingerprint(folder: Path) -> str:
    """Names a model in the results that it makes."""
    digest = hashlib.sha256((folder / MANIFEST).read_bytes()).hexdigest()
    return STORED_ANEW.get(digest, digest)


def npz_bytes(arrays: Mapping[str, ArrayLike]) -> bytes:
    """An `.npz` file without dates, so that the same arrays are always the same bytes."""
    stored = io.BytesIO()
    with zipfile.ZipFile(stored, "w") as archive:
        for name, array in arrays.items():
            np.save(member := io.BytesIO(), array, allow_pickle=False)
            archive.writestr(
                zipfile.ZipInfo(f"{name}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED
            )
    return stored.getvalue()


def read_folder(folder: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The manifest, and each file's contents."""
    manifest = read_manifest(folder)
    files = {name: (folder / Path(name).name).read_bytes() for name in manifest["sha256"]}
    for name, contents in files.items():
        if hashlib.sha256(contents).hexdigest() != manifest["sha256"][name]:
            raise GpuvarError(f"{folder / name} is damaged: its checksum is not the manifest's")
    return manifest, files


def loader(build: Callable[[dict[str, Any], dict[str, bytes]], T]) -> Callable[[Model], T]:
    """Makes a function that opens a model by name or path, from one of its manifest and files.

    The last few stay open until their manifests change.
    """

    @lru_cache(maxsize=4)
    def load_once(folder: Path, _manifest_as_cache_key: bytes) -> T:
        try:
            return build(*read_folder(folder))
        except KeyError as error:
            raise GpuvarError(f"{folder / MANIFEST} lacks the entry {error}") from error

    def load(model: Model) -> T:
        folder = locate(model)
        return load_once(folder, (folder / MANIFEST).read_bytes())

    return load


def check_destination(folder: Path) -> None:
    """Refuse to replace anything but an empty folder or an earlier model."""
    if not folder.resolve().parent.is_dir():
        raise GpuvarError(f"cannot write {folder}: there is no folder {folder.parent}")
    if not folder.exists():
        return
    ours = set()
    if (folder / MANIFEST).is_file():
        ours = {MANIFEST, *read_manifest(folder)["sha256"]}
    if not folder.is_dir() or {path.name for path in folder.iterdir()} - ours:
        raise GpuvarError(f"{folder} holds something other than a model: choose another folder")


def write_folder(folder: Path, manifest: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    """The model appears whole or not at all."""
    check_destination(folder)
    folder = folder.resolve()
    complete = {
        "format_version": FORMAT_VERSION,
        "gpuvar_version": version("gpuvar"),
        "sha256": {name: hashlib.sha256(data).hexdigest() for name, data in files.items()},
        **manifest,
    }
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".gpuvar-") as staging:
        new = Path(staging, "new")
        new.mkdir()
        (new / MANIFEST).write_text(json.dumps(complete, indent=1) + "\n")
        for name, contents in files.items():
            (new / name).write_bytes(contents)
        if folder.exists():
            folder.rename(Path(staging, "old"))
        new.rename(folder)
