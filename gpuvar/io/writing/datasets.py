"""A result dataset's `_manifest.json`: what it was made from, and how far it has come.

Every release must read every earlier version of this format. docs/survey-dumps.md describes it.
"""

import json
from pathlib import Path
from typing import Any

from gpuvar.errors import GpuvarError
from gpuvar.io.containers.urls import absolute, filesystem, is_url

MANIFEST = "_manifest.json"
FORMAT, FORMAT_VERSION = "gpuvar-result", 1
RUNNING, PARTIAL, COMPLETE = "unfinished", "partial", "complete"
ENTRIES = {"id", "state", "settings", "inputs", "part_points", "unreadable", "parts", "runs"}
Manifest = dict[str, Any]


def read_manifest(root: str) -> Manifest | None:
    """None if the folder, which may be a URL, has none."""
    url = f"{root.rstrip('/')}/{MANIFEST}"
    system, path = filesystem(url)
    try:
        manifest = json.loads(system.cat_file(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except ValueError:
        manifest = {}
    if isinstance(manifest, dict) and manifest.get("format") == FORMAT:
        if (version := manifest.get("format_version")) != FORMAT_VERSION:
            raise GpuvarError(
                f"{root} has result format version {version}, and this gpuvar reads "
                f"version {FORMAT_VERSION}: upgrade gpuvar"
            )
        if set(manifest) >= ENTRIES:
            return manifest
    raise GpuvarError(f"{url} is damaged, or is not a gpuvar result's manifest")


def part_file(manifest: Manifest, part: str) -> str:
    return f"part-{part}-{manifest['id']}.parquet"


def finished_parts(given: str) -> list[str] | None:
    """The Parquet files of a result dataset, or None if `given` is no such folder."""
    if not (is_url(given) or Path(given).expanduser().is_dir()):
        return None
    root = absolute(given).rstrip("/")
    if (manifest := read_manifest(root)) is None:
        return None
    parts = sorted(name for name, part in manifest["parts"].items() if part["stars"])
    files = [part_file(manifest, name) for name in parts]
    system, path = filesystem(root)
    present = {name.rpartition("/")[2] for name in system.ls(path, detail=False)}
    # A damaged part is left to its reader, which names it.
    if manifest["state"] == RUNNING or set(files) - present:
        raise GpuvarError(f"{given} is unfinished: run the command that began it again")
    return [f"{root}/{name}" for name in files]
