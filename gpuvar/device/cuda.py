"""Compiles the kernels with NVRTC and runs them through CuPy."""

import hashlib
import re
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
SCRATCH_SHARE = 32
"""A launch's scratch may take one part in this many of the device's free memory."""
BATCH_SHARE = 32
"""So may a batch's points, and so may its stars. Eight batches then take three quarters at most."""
POINT_BYTES, STAR_BYTES = 128, 16_384
"""Allowances for the arrays of one batch. If they prove too small, the batch is halved."""
OUT_OF_MEMORY = re.compile(r"bad_alloc|out.of.memory|memory.?allocation", re.IGNORECASE)
"""How CUDA and RMM put it. Only CuPy's own pool raises a MemoryError."""


@cache
def _compile(path: Path) -> Any:
    import cupy

    # CuPy keys its cache on the text that it is given, which does not cover included files.
    headers = b"".join(header.read_bytes() for header in sorted(path.parent.rglob("*.cuh")))
    code = f"{path.read_text()}\n// {hashlib.sha256(headers).hexdigest()}\n"
    return cupy.RawModule(code=code, options=(*NVRTC_OPTIONS, f"-I{kernel_folder()}"))


class Cuda(Device):
    max_batches = 8
    # Each block has scratch for the longest curve, so one long curve would leave room for few.
    length_classes = (2_048, 16_384)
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
            free, _ = cupy.cuda.runtime.memGetInfo()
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
        free += cupy.get_default_memory_pool().free_bytes()
        self._scratch_bytes = free // SCRATCH_SHARE
        self.batch_points = max(min(self.batch_points, free // BATCH_SHARE // POINT_BYTES), 1)
        self.batch_stars = max(min(self.batch_stars, free // BATCH_SHARE // STAR_BYTES), 1)
        self._functions: dict[str, tuple[Any, int]] = {}
        self._card = cupy.cuda.Device(index)
        try:
            self._function(kernels()["prepare"])
        except (RuntimeError, OSError, cupy.cuda.compiler.CompileException) as error:
            cause = " ".join(str(error).split())
            raise GpuvarError(f"NVRTC cannot build kernels for the {model} ({cause})") from error

    def call(self, work: Callable[..., T], *arguments: Any) -> T:
        """Each host thread has a stream, so one batch's copies overlap another's kernels.

        It is the per-thread default stream, on which cuML works too.
        """
        self._card.use()
        with self.xp.cuda.Stream.ptds:
            return work(*arguments)

    def recover(self, error: Exception) -> bool:
        if not (isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error))):
            return False
        self.xp.get_default_memory_pool().free_all_blocks()
        return True

    def to_host(self, array: Array) -> np.ndarray:
        return array.get()

    def wait(self) -> None:
        self.xp.cuda.get_current_stream().synchronize()

    def _address(self, array: Array) -> int:
        return array.data.ptr

    def _function(self, kernel: Kernel) -> tuple[Any, int]:
        """The compiled kernel, and how many of its blocks the card holds at once."""
        if kernel.name not in self._functions:
            function = _compile(kernel.path).get_function(f"launch_{kernel.name}")
            resident = self.xp.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
                function.kernel.ptr, kernel.threads, 0
            )
            self._functions[kernel.name] = function, resident * self._multiprocessors
        return self._functions[kernel.name]

    def _blocks(self, kernel: Kernel, scratch_bytes: int) -> int:
        return min(self._function(kernel)[1], self._scratch_bytes // max(scratch_bytes, 1))

    def _run(self, kernel: Kernel, arguments: np.ndarray, blocks: int) -> None:
        # CuPy passes a NumPy array of one element by value.
        self._function(kernel)[0]((blocks,), (kernel.threads,), (arguments,))
