"""The bytes that each kernel of `classify` asks of a GPU's global memory, counted without a GPU.

Usage: python bench/gpu_traffic.py CURVES     (bench/gpu_budget.py runs it, on two revisions)

The CUDA build runs on the tests' emulated warps, and every load and store is counted, but for
those of shared memory and the stack. Where a warp's threads read one address together, it counts
once. These are requests: on a GPU the caches answer many of them. The compiler is g++, not NVRTC.
"""

import ctypes
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import gpuvar
from gpuvar.device import Cpu

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from gpu_checks.emulator import Emulator

SHARED_BYTES, MOST_SPARE = 220 * 1024, 56 * 1024
"""A little less than an H100 gives the blocks of a multiprocessor, and one that asks for spare."""


class Counting(Cpu):
    def __init__(self, builds: str) -> None:
        super().__init__(1, Path("emulated"))
        self.emulator, self.bytes = Emulator(builds, "traffic"), defaultdict(lambda: np.zeros(2))
        self.emulator.runtime.bytes_counted.restype = ctypes.c_size_t

    def _spare_bytes(self, kernel):
        return min(SHARED_BYTES // kernel.min_blocks, MOST_SPARE)

    def _run(self, kernel, arguments, blocks):
        definitions = f"-DBLOCK_THREADS={kernel.threads}", "-DTEAM_BLOCKS=1"
        entry = self.emulator.kernel(kernel.path, definitions, f"launch_{kernel.name}")
        self.emulator.runtime.begin_counting(entry)
        self.emulator.launch(entry, arguments, blocks, kernel.threads, MOST_SPARE)
        self.bytes[kernel.name] += [self.emulator.runtime.bytes_counted(way) for way in (0, 1)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        device = Counting(folder)
        stars = len(gpuvar.classify(sys.argv[1], device=device))
    print(json.dumps({name: (both / stars).tolist() for name, both in device.bytes.items()}))
