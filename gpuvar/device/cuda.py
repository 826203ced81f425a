"""Compiles the kernels with NVRTC and runs them through CuPy."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from gpuvar.device.declarations import Kernel, kernel_folder, kernels
from gpuvar.device.launcher import Array, Device, T
from gpuvar.errors import GpuvarError

NVRTC_OPTIONS = ("--std=c++17", "--device-as-default-execution-space")
MIN_COMPUTE_CAPABILITY = 75
SCRATCH_SHARE = 16
"""A launch's scratch may take one part in this many of the device's memory."""


@cache
def _compile(path: Path) -> Any:
    import cupy

    # CuPy keys its cache on the text that it is given, which does not cover included files.
    headers = b"".join(header.read_bytes() for header in sorted(path.parent.rglob("*.cuh")))
    code = f"{path.read_text()}\n// {hashlib.sha256(headers).hexdigest()}\n"
    return cupy.RawModule(code=code, options=(*NVRTC_OPTIONS, f"-I{kernel_folder()}"))


class Cuda(Device):
    max_batches = 4
    batch_points = 4_000_000
    batch_stars = 32_768

    def __init__(self, threads: int) -> None:
        try:
            import cupy
        except ImportError as error:
            raise GpuvarError(
                "CuPy is not installed: run `pip install '.[cuda]'` in gpuvar's folder"
            ) from error
        try:
            index = cupy.cuda.runtime.getDevice()
            card = cupy.cuda.runtime.getDeviceProperties(index)
        except RuntimeError as error:
            raise GpuvarError(f"CuPy finds no NVIDIA driver or GPU ({error})") from error
        model = card["name"].decode()
        if 10 * card["major"] + card["minor"] < MIN_COMPUTE_CAPABILITY:
            raise GpuvarError(f"the {model} is too old: CUDA 13 needs compute capability 7.5")
        self.xp = cupy
        self.threads = threads
        self.name = f"cuda:{index}"
        self.description = f"{self.name} ({model})"
        self._multiprocessors = card["multiProcessorCount"]
        self._scratch_bytes = card["totalGlobalMem"] // SCRATCH_SHARE
        self._card = cupy.cuda.Device(index)
        try:
            self._function(kernels()["prepare"])
        except (RuntimeError, OSError, cupy.cuda.compiler.CompileException) as error:
            cause = " ".join(str(error).split())
            raise GpuvarError(f"NVRTC cannot build kernels for the {model} ({cause})") from error

    def call(self, work: Callable[..., T], *arguments: Any) -> T:
        self._card.use()
        return work(*arguments)

    def to_host(self, array: Array) -> np.ndarray:
        return array.get()

    def _address(self, array: Array) -> int:
        return array.data.ptr

    def _function(self, kernel: Kernel) -> Any:
        return _compile(kernel.path).get_function(f"launch_{kernel.name}")

    def _blocks(self, kernel: Kernel, scratch_bytes: int) -> int:
        resident = self.xp.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
            self._function(kernel).kernel.ptr, kernel.threads, 0
        )
        return min(resident * self._multiprocessors, self._scratch_bytes // max(scratch_bytes, 1))

    def _run(self, kernel: Kernel, arguments: np.ndarray, blocks: int) -> None:
        # CuPy passes a NumPy array of one element by value.
        self._function(kernel)((blocks,), (kernel.threads,), (arguments,))
