"""Makes a result's manifest, and compares it with the folder and with a later run."""

from collections.abc import Sequence
from typing import Any

from gpuvar.errors import GpuvarError
from gpuvar.io.writing.datasets import FORMAT, FORMAT_VERSION, RUNNING, Manifest, part_file
from gpuvar.run.datasets.listing import InputFile, grouped
from gpuvar.run.datasets.store import LOCK, OWNER, WORK, Store, digest
from gpuvar.run.jobs import parse_priors


def new_manifest(settings: dict[str, Any], files: Sequence[InputFile], points: int) -> Manifest:
    inputs = [file._asdict() for file in grouped(files, points)]
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "id": digest(settings, inputs, points)[:8],
        "state": RUNNING,
        "stars": 0,
        "counts": {},
        "settings": settings,
        "runs": [],
        "reading": {},
        "unreadable": [],
        "part_points": points,
        "inputs": inputs,
        "parts": {},
    }


def own_parts(store: Store, manifest: Manifest | None) -> set[str]:
    """The names of the result's Parquet files. A folder with anything foreign is refused."""
    system, root = store.locate()
    if system.isfile(root):
        raise GpuvarError(f"{store.root} is a file, not a folder")
    names = store.names() - {LOCK, OWNER, WORK}
    ours = set()
    if manifest is not None:
        ending = f"-{manifest['id']}.parquet"
        ours = {name for name in names if name.startswith("part-") and name.endswith(ending)}
        names = {name for name in names - ours if name.endswith((".parquet", ".parq", ".pq"))}
    if names:
        raise GpuvarError(
            f"{store.root} holds {min(names)}, which is no part of this result: "
            "move it, or choose another folder"
        )
    return ours


def is_whole(record: dict[str, Any], size: int | None) -> bool:
    """Whether a part's file, of this size or absent, is as it was written."""
    return not record["stars"] or (size is not None and size == record.get("bytes", size))


def has_lost_parts(store: Store, manifest: Manifest) -> bool:
    sizes, parts = store.sizes(), manifest["parts"]
    return not all(is_whole(parts[name], sizes.get(part_file(manifest, name))) for name in parts)


def resumed_inputs(
    manifest: Manifest, settings: dict[str, Any], files: Sequence[InputFile]
) -> list[dict[str, Any]]:
    """The result's inputs, of which only the unreadable may have been mended or removed.

    Any other difference from the run that began the result is a GpuvarError.
    """
    if change := _difference(manifest["settings"], settings):
        raise GpuvarError(change)
    now, inputs, unreadable = {file.path: file for file in files}, [], set(manifest["unreadable"])
    for entry in manifest["inputs"]:
        file = now.pop(entry["path"], None)
        current = entry | {"size": file.size, "stamp": file.stamp} if file else None
        if current != entry and entry["path"] not in unreadable:
            how = "has changed since" if file else "is not among these inputs"
            raise GpuvarError(f"was made from {entry['path']}, which {how}")
        inputs += [current] if current else []
    if now:
        raise GpuvarError(f"was made without {min(now)}")
    return inputs


def _difference(then: dict[str, Any], now: dict[str, Any]) -> str:
    if then["gpuvar_version"] != now["gpuvar_version"]:
        return f"was made by gpuvar {then['gpuvar_version']}, and this is {now['gpuvar_version']}"
    if then["command"] != now["command"]:
        return f"was made by `gpuvar {then['command']}`"
    if (then["model"] or {}).get("sha256") != (now["model"] or {}).get("sha256"):
        return "was made with another model"
    for kind in ("options", "reading", "files"):
        for name in sorted({*then[kind], *now[kind]} - {"model"}):
            before, after = then[kind].get(name), now[kind].get(name)
            if name == "prior" and parse_priors(before or []) == parse_priors(after or []):
                continue
            option = "--" + {"columns": "column"}.get(name, name).replace("_", "-")
            if before != after and kind == "files":
                return f"was made before the files of {option} changed"
            if before != after:
                return f"was made with {option} {before}, not {after}"
    return ""
