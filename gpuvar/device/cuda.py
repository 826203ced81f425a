"""Runs the kernels on a GPU, through CuPy."""

import re
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gpuvar.device import compiler
from gpuvar.device.declarations import TEAM_BLOCKS, Kernel, kernels
from gpuvar.device.launcher import Array, Device, T
from gpuvar.errors import GpuvarError, missing_extra

NO_CUPY = "CuPy is not installed"
MIN_COMPUTE_CAPABILITY = 75
SCRATCH_SHARE = 32
"""A launch's scratch may take one part in this many of the device's free memory."""
BATCH_SHARE = 32
"""So may a batch's points, and so may its stars. Eight batches then take three quarters at most."""
POINT_BYTES, STAR_BYTES = 128, 16_384
"""Allowances for the arrays of one batch. If they prove too small, the batch is halved."""
OUT_OF_MEMORY = re.compile(r"bad_alloc|out.of.memory|memory.?allocation", re.IGNORECASE)
"""How CUDA and RMM put it. Only CuPy's own pool raises a MemoryError."""
TEAM_POINTS = 32_768
"""A longer curve gets a team of blocks. Its length alone decides, so its batch cannot change it."""
MOST_SPARE, RESERVED_SHARED = 64 * 1024, 1024
"""Bytes of shared memory: the most that a block gets beyond its own, and what the driver takes."""
_ONE_TEAM_LAUNCH, _LOADING = threading.Lock(), threading.Lock()


class _Loaded(NamedTuple):
    function: Any
    """CuPy's `RawKernel`."""
    spare_bytes: int
    resident_blocks: int
    """How many the card holds at once."""


class Cuda(Device):
    max_batches = 8
    # Each block has scratch for the longest curve, so one long curve would leave room for few.
    length_classes = (2_048, 8_192, TEAM_POINTS)
    batch_points = 4_000_000
    batch_stars = 32_768
    prefers_libraries = True

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        try:
            import cupy
        except ImportError as error:
            if error.name != "cupy":
                raise GpuvarError(f"CuPy is broken: {_one_line(error)}") from error
            raise missing_extra("CuPy", "cuda") from error
        try:
            index = cupy.cuda.runtime.getDevice()
            self._card = cupy.cuda.runtime.getDeviceProperties(index)
            free, _ = cupy.cuda.runtime.memGetInfo()
        except RuntimeError as error:
            raise GpuvarError(f"CuPy finds no NVIDIA driver or free GPU: {error}") from error
        self.xp, self.name, self.hardware = cupy, f"cuda:{index}", self._card["name"].decode()
        self.capability = 10 * self._card["major"] + self._card["minor"]
        if self.capability < MIN_COMPUTE_CAPABILITY:
            raise GpuvarError(
                f"the {self.hardware} is too old: CUDA 13 needs compute capability 7.5"
            )
        free += cupy.get_default_memory_pool().free_bytes()
        self._scratch_bytes = free // SCRATCH_SHARE
        self.batch_points = max(min(self.batch_points, free // BATCH_SHARE // POINT_BYTES), 1)
        self.batch_stars = max(min(self.batch_stars, free // BATCH_SHARE // STAR_BYTES), 1)
        self._loaded: dict[tuple[str, int], _Loaded] = {}
        self._compiling_threads = threads
        self._handle = cupy.cuda.Device(index)
        try:
            self._load(kernels()["prepare"])
        except (RuntimeError, OSError) as error:
            raise GpuvarError(
                f"the kernels cannot be built or loaded for the {self.hardware}: {_one_line(error)}"
            ) from error

    def call(self, work: Callable[..., T], *arguments: Any) -> T:
        """Each host thread has a stream, so one batch's copies overlap another's kernels.

        It is the per-thread default stream, on which XGBoost and RAPIDS work too. Importing cuDF
        or cuML takes CuPy off its memory pool, without which arrays are slow to make.
        """
        cuda, pool = self.xp.cuda, self.xp.get_default_memory_pool()
        self._handle.use()
        with cuda.Stream.ptds, cuda.using_allocator(pool.malloc):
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

    def _build_for(self, kernel: Kernel, longest: int) -> Kernel:
        possible = (
            self._card["cooperativeLaunch"] and self._card["multiProcessorCount"] >= TEAM_BLOCKS
        )
        wanted = kernel.has_teams and longest > TEAM_POINTS
        return kernel.for_teams() if possible and wanted else kernel

    def _load(self, kernel: Kernel) -> _Loaded:
        key = kernel.name, kernel.team_blocks
        if key not in self._loaded:
            with _LOADING:
                self._loaded[key] = self._loaded.get(key) or self._load_anew(kernel)
        return self._loaded[key]

    def _load_anew(self, kernel: Kernel) -> _Loaded:
        file = compiler.binary(kernel, self.capability, self._compiling_threads)
        in_teams = kernel.team_blocks > 1
        module = self.xp.RawModule(path=str(file), enable_cooperative_groups=in_teams)
        function, spare = module.get_function(f"launch_{kernel.name}"), 0
        if kernel.takes_spare and not in_teams:
            share = self._card["sharedMemPerMultiprocessor"] // kernel.min_blocks
            left = share - RESERVED_SHARED - function.shared_size_bytes
            spare = max(min(left // 1024 * 1024, MOST_SPARE), 0)
            function.max_dynamic_shared_size_bytes = spare
        each = self.xp.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(
            function.kernel.ptr, kernel.threads, spare
        )
        return _Loaded(function, spare, each * self._card["multiProcessorCount"])

    def _spare_bytes(self, kernel: Kernel) -> int:
        return self._load(kernel).spare_bytes

    def _blocks(self, kernel: Kernel, scratch_bytes: int) -> int:
        room = self._load(kernel).resident_blocks // kernel.team_blocks
        if kernel.team_blocks > 1:
            room = min(room, compiler.MAX_TEAMS)
        return min(room, self._scratch_bytes // max(scratch_bytes, 1))

    def _run(self, kernel: Kernel, arguments: np.ndarray, blocks: int) -> None:
        loaded = self._load(kernel)
        # CuPy passes a NumPy array of one element by value.
        launch = (blocks * kernel.team_blocks,), (kernel.threads,), (arguments,)
        if kernel.team_blocks == 1:
            loaded.function(*launch, shared_mem=loaded.spare_bytes)
            return
        with _ONE_TEAM_LAUNCH:
            loaded.function(*launch)
            self.wait()


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
