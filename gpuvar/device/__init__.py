"""NumPy or CuPy, host build or NVRTC: the only place that knows which."""

import os

from gpuvar.device.cpu import Cpu
from gpuvar.device.cuda import Cuda
from gpuvar.device.launcher import Array, Device
from gpuvar.errors import GpuvarError

__all__ = ["Array", "Cpu", "Cuda", "Device", "select_device"]


def select_device(device: str | Device = "auto", threads: int | None = None) -> Device:
    """`cpu`, `cuda`, or `auto` for a GPU if one works. `threads` defaults to every core."""
    if isinstance(device, Device):
        return device
    if device not in ("auto", "cpu", "cuda"):
        raise GpuvarError(f"unknown device {device!r}: choose auto, cpu or cuda")
    if threads is None:
        threads = _usable_cores()
    if threads < 1:
        raise GpuvarError(f"threads must be 1 or more, not {threads}")
    if device != "cpu":
        try:
            return Cuda(threads)
        except GpuvarError as error:
            if device == "cuda":
                raise GpuvarError(f"cannot use a GPU: {error}") from error
    return Cpu(threads)


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # Linux, where a batch job owns only some cores
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
