"""Runs the kernels' host build."""

import ctypes
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from gpuvar.device.declarations import Kernel, kernel_folder
from gpuvar.device.launcher import Array, Device

SCRATCH_BYTES = 1 << 30


@cache
def best_build() -> Path:
    """The build for the widest instruction set that this processor has."""
    probe = ctypes.CDLL(str(kernel_folder() / "baseline.so")).best_build
    probe.restype = ctypes.c_char_p
    return kernel_folder() / f"{probe().decode()}.so"


@cache
def _entry(build: Path, kernel: str) -> Callable[..., None]:
    return ctypes.CDLL(str(build))[f"launch_{kernel}"]


class Cpu(Device):
    name = "cpu"
    xp = np
    max_batches = 1024
    batch_points = 150_000
    batch_stars = 512

    def __init__(self, threads: int, build: Path | None = None) -> None:
        super().__init__(threads)
        self.build = build or best_build()
        self.hardware = f"{self.build.stem}, {threads} thread{'s' * (threads > 1)}"

    def to_host(self, array: Array) -> np.ndarray:
        return array

    def wait(self) -> None:
        """A launch returns when it is done."""

    def _address(self, array: Array) -> int:
        return array.ctypes.data

    def _blocks(self, kernel: Kernel, scratch_bytes: int) -> int:
        return min(self.threads, SCRATCH_BYTES // max(scratch_bytes, 1))

    def _run(self, kernel: Kernel, arguments: np.ndarray, blocks: int) -> None:
        _entry(self.build, kernel.name)(ctypes.c_void_p(arguments.ctypes.data), blocks)
