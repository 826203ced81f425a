"""NumPy or CuPy, host build or NVRTC: the only place that knows which."""

import logging
import math
import os
from importlib.util import find_spec

from gpuvar.device.cpu import Cpu
from gpuvar.device.cuda import NO_CUPY, Cuda
from gpuvar.device.launcher import Array, Device
from gpuvar.errors import GpuvarError

__all__ = ["SMALL_JOB", "Array", "Cpu", "Cuda", "Device", "has_cupy", "select_device"]

SMALL_JOB = 750_000
"""Points for each thread that a CPU classifies in about a second, before a GPU would have begun."""


def select_device(
    device: str | Device = "auto", threads: int | None = None, work: float = math.inf
) -> Device:
    """`cpu`, `cuda`, or `auto` for a GPU if one works. `threads` defaults to every core.

    `work` is the size of the job, in points of the default search: `auto` keeps a small one on the
    CPU. When `auto` gives the CPU, the device's description says why.
    """
    if isinstance(device, Device):
        return device
    if device not in ("auto", "cpu", "cuda"):
        raise GpuvarError(f"unknown device {device!r}: choose auto, cpu or cuda")
    if threads is None:
        threads = _usable_cores()
    if threads < 1:
        raise GpuvarError(f"threads must be 1 or more, not {threads}")
    cpu = Cpu(threads)
    if device == "cpu":
        return cpu
    if device == "auto" and not has_cupy():
        cpu.notes.add(f"no GPU, as {NO_CUPY}")
    elif device == "auto" and work < SMALL_JOB * threads:
        cpu.notes.add("the job is too small to try a GPU")
    else:
        try:
            return Cuda(threads)
        except GpuvarError as error:
            if device == "cuda":
                raise GpuvarError(f"cannot use a GPU: {error}") from error
            logging.getLogger("gpuvar").warning("gpuvar is using the CPU, as %s", error)
            cpu.notes.add(f"no GPU, as {error}")
    return cpu


def has_cupy() -> bool:
    return find_spec("cupy") is not None


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # Linux, where a batch job owns only some cores
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
