"""Files behind URLs, through fsspec, which is imported only when one is named."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from gpuvar.errors import GpuvarError

SCHEME = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)


def is_url(given: object) -> bool:
    return isinstance(given, str) and SCHEME.match(given) is not None


def absolute(given: str) -> str:
    if given == "-":
        return given
    if not is_url(given):
        return os.path.abspath(Path(given).expanduser())  # noqa: PTH100
    if any(urlsplit(link).password for link in given.split("::")):
        raise GpuvarError("a result records its URLs: give the password in fsspec's configuration")
    return given


def filesystem(url: str) -> tuple[Any, str]:
    """The fsspec file system of a URL or a local path, and the path within it."""
    import fsspec

    if not is_url(url):
        local = fsspec.filesystem("file")
        return local, local._strip_protocol(url)
    try:
        system, path = fsspec.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise GpuvarError(f"cannot open {url.partition('://')[0]}:// URLs: {error}") from None
    system.invalidate_cache()
    return system, path


def open_url(url: str) -> Any:
    system, path = filesystem(url)
    return system.open(path, "rb")


def list_url(url: str) -> tuple[str, dict[str, dict[str, Any]]]:
    """The folder that was searched, and fsspec's details of each file of a URL, by its URL.

    The URL names a file, a folder or a glob. For a file, the folder is empty.
    """
    system, path = filesystem(url)
    if system.isfile(path):
        return "", {url: system.info(path)}
    fixed = re.split(r"[*?\[]", path)[0]
    if fixed == path:
        folder, found = path.rstrip("/"), system.find(path, detail=True)
    else:
        folder, found = fixed.rpartition("/")[0], {}
        for match, info in system.glob(path, detail=True).items():
            is_folder = info["type"] == "directory"
            found |= system.find(match, detail=True) if is_folder else {match: info}
    # fsspec's paths may lack the host, so each file's URL is made from the one given.
    given = url.rstrip("/")
    root = given.removesuffix(path.rstrip("/").removeprefix(folder))
    return root, {root + name.removeprefix(folder): found[name] for name in sorted(found)}
