"""Builds the kernels for a GPU with NVRTC: once on each machine, all files side by side."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from gpuvar.device.declarations import Kernel, kernel_folder, kernels
from gpuvar.errors import GpuvarError

OPTIONS = ("--std=c++17", "--device-as-default-execution-space", "-ftz=true")
MAX_TEAMS = 16


def definitions(kernel: Kernel) -> tuple[str, ...]:
    """What `kernels/block/cuda.cuh` expects of a build."""
    return (
        f"-DBLOCK_THREADS={kernel.threads}",
        f"-DTEAM_BLOCKS={kernel.team_blocks}",
        f"-DMAX_TEAMS={MAX_TEAMS}",
    )


def binary(kernel: Kernel, capability: int, threads: int) -> Path:
    """The kernel's file for a compute capability. Those of its fellows are made along with it."""
    from filelock import FileLock

    wanted = _place(kernel, capability)
    if wanted.is_file():
        return wanted
    fellows = list(kernels().values())
    if kernel.team_blocks > 1:
        fellows = [other.for_teams() for other in fellows if other.has_teams]
    try:
        wanted.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(wanted.parent / "lock"), ThreadPoolExecutor(threads) as pool:
            places = {_place(other, capability): other for other in fellows}
            absent = [other for place, other in places.items() if not place.is_file()]
            absent.sort(key=lambda other: -other.threads)  # These tend to take longest.
            list(pool.map(lambda other: _build(other, capability), absent))
    except OSError as error:
        raise GpuvarError(
            f"cannot keep the compiled kernels in {wanted.parent} ({error.strerror}): "
            "set CUPY_CACHE_DIR to a folder that you can write"
        ) from error
    return wanted


def _place(kernel: Kernel, capability: int) -> Path:
    """Beside CuPy's own kernels, under a name for all that a binary depends on."""
    import cupy

    root = Path(os.environ.get("CUPY_CACHE_DIR") or "~/.cupy/kernel_cache").expanduser()
    settings = repr((_source_digest(), cupy.cuda.nvrtc.getVersion(), OPTIONS, definitions(kernel)))
    name = f"{kernel.path.stem}-{hashlib.sha256(settings.encode()).hexdigest()[:16]}.cubin"
    return root / f"gpuvar-sm_{capability}" / name


@cache
def _source_digest() -> str:
    files = sorted(kernel_folder().rglob("*.cu*"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _build(kernel: Kernel, capability: int) -> None:
    import cupy

    nvrtc = cupy.cuda.nvrtc
    options = (*OPTIONS, *definitions(kernel), f"-I{kernel_folder()}", f"-arch=sm_{capability}")
    program = nvrtc.createProgram(kernel.path.read_text(), kernel.path.name, (), ())
    try:
        nvrtc.compileProgram(program, options)
        # CuPy takes a binary's last byte for the end of a string and drops it. A file needs it.
        code = nvrtc.getCUBIN(program) + b"\0"
    except nvrtc.NVRTCError as error:
        log = " ".join(nvrtc.getProgramLog(program).split()) or error
        raise GpuvarError(
            f"NVRTC cannot build {kernel.path.name} for sm_{capability}: {log}"
        ) from error
    finally:
        nvrtc.destroyProgram(program)
    place = _place(kernel, capability)
    place.with_suffix(".part").write_bytes(code)
    place.with_suffix(".part").replace(place)
