"""What the CPU and the GPU have in common: one checked way to launch a kernel."""

import copy
import math
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from types import ModuleType, SimpleNamespace
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np

from gpuvar.device import declarations
from gpuvar.device.declarations import Kernel, Parameter

Array: TypeAlias = Any
"""A NumPy or CuPy array. An array of structs is held as bytes, along one more axis."""

T = TypeVar("T")
ALIGNMENT = 128
_RESIDENT: weakref.WeakKeyDictionary[Any, dict[Any, Any]] = weakref.WeakKeyDictionary()
_MAKING_RESIDENT = threading.RLock()


def _layout(parameter: Parameter, sizes: dict[str, int]) -> tuple[tuple[int, ...], np.dtype]:
    shape = tuple([declarations.size(axis, sizes) for axis in parameter.shape])
    dtype = declarations.dtype(parameter.type)
    return ((*shape, dtype.itemsize), np.dtype(np.uint8)) if dtype.names else (shape, dtype)


def _scratch_bytes(parameter: Parameter, sizes: dict[str, int]) -> int:
    shape, dtype = _layout(parameter, sizes)
    return -(-math.prod(shape) * dtype.itemsize // ALIGNMENT) * ALIGNMENT


class Device(ABC):
    """Where arrays live and kernels run."""

    name: str
    """`cpu` or `cuda:N`, as XGBoost spells it."""
    hardware: str
    xp: ModuleType
    max_batches: int
    """Batches that may be under way at once."""
    batch_points: int
    batch_stars: int
    """The size of a batch that keeps this device busy."""
    length_classes: tuple[int, ...] = ()
    """A batch's stars run apart if one of these lengths lies between theirs."""
    prefers_libraries = False
    """Whether XGBoost and nvForest, where they are installed, predict in place of a kernel."""
    kernel_seconds: dict[str, float] | None = None
    """If given, each launch waits for the device, and adds its time here."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        """Host threads that may be used."""
        self.ceiling = SimpleNamespace(points=math.inf)
        """`points` is the largest batch that memory has allowed. Copies of a device share it."""
        self.notes: set[str] = set()
        """Why this device was chosen, and which libraries have run on it. Copies share them too."""

    @property
    def description(self) -> str:
        return f"{self.name} ({'; '.join([self.hardware, *sorted(self.notes)])})"

    @abstractmethod
    def to_host(self, array: Array) -> np.ndarray: ...

    @abstractmethod
    def wait(self) -> None:
        """Return when the device has done all that this thread has asked of it."""

    @abstractmethod
    def _address(self, array: Array) -> int: ...

    @abstractmethod
    def _blocks(self, kernel: Kernel, scratch_bytes: int) -> int:
        """How many blocks to run at once, when each needs so much scratch."""

    @abstractmethod
    def _run(self, kernel: Kernel, arguments: np.ndarray, blocks: int) -> None: ...

    def _build_for(self, kernel: Kernel, longest: int) -> Kernel:
        """The kernel as it is to be launched for a batch whose longest curve has so many points."""
        return kernel

    def _spare_bytes(self, kernel: Kernel) -> int:
        return 0

    def alone(self) -> Self:
        """This device with one host thread, for a batch that runs beside others."""
        single = copy.copy(self)
        single.threads = 1
        return single

    def call(self, work: Callable[..., T], *arguments: Any) -> T:
        """Do some work with this device current, from any thread."""
        return work(*arguments)

    def recover(self, error: Exception) -> bool:
        """Whether the error was a lack of memory. If so, frees what it can for a smaller batch."""
        return isinstance(error, MemoryError)

    def to_device(self, array: Array) -> Array:
        """An array of structs goes as bytes. One that is on this device already stays."""
        if self.xp is not np and isinstance(array, self.xp.ndarray):
            return self.xp.ascontiguousarray(self.xp.asarray(array))
        array = np.ascontiguousarray(array)
        return self.xp.asarray(array[..., None].view(np.uint8) if array.dtype.names else array)

    def once(self, owner: object, key: Hashable, make: Callable[[], T]) -> T:
        """What `make` puts on this device, made once and kept for as long as `owner` lives."""
        kept, key = _RESIDENT.setdefault(owner, {}), (self.xp, self.name, key)
        if key not in kept:
            with _MAKING_RESIDENT:
                if key not in kept:
                    made = make()
                    self.wait()  # Other threads may use it at once.
                    kept[key] = made
        return kept[key]

    def resident(
        self, owner: object, arrays: Callable[..., dict[str, np.ndarray]], *arguments: Hashable
    ) -> dict[str, Array]:
        """`arrays(*arguments)` on this device, `once`."""

        def upload() -> dict[str, Array]:
            return {name: self.to_device(array) for name, array in arrays(*arguments).items()}

        return self.once(owner, arguments, upload)

    def records(self, array: Array, struct: str) -> np.ndarray:
        """Bring an array of structs to the host, with its fields by name."""
        return self.to_host(array).view(declarations.dtype(struct))[..., 0]

    def launch(
        self, name: str, jobs: int, sizes: dict[str, int] | None = None, **given: Any
    ) -> SimpleNamespace:
        """Run a kernel once for each job, and return its OUT arrays by name.

        `given` holds its IN arrays and its numbers. `sizes` holds the dimensions that the shapes
        of the IN arrays do not settle. An int argument may be a dimension too.
        """
        kernel = declarations.kernels()[name]
        sizes = self._check(kernel, given, dict(sizes or {}))
        kernel = self._build_for(kernel, sizes.get("longest", 0))
        scratch = {
            p.name: _scratch_bytes(p, sizes) for p in kernel.parameters if p.role == "SCRATCH"
        }
        blocks = max(1, min(jobs, self._blocks(kernel, sum(scratch.values()))))

        arguments = np.zeros(1, declarations.dtype("Arguments"))
        outputs, held = {}, [self.xp.zeros(1, np.int32)]
        arguments["jobs"], arguments["claimed"] = jobs, self._address(held[0])
        words, strides = arguments["word"][0], arguments["stride"][0]
        for i, parameter in enumerate(kernel.parameters):
            if parameter.role == "SCRATCH":
                strides[i] = stride = scratch[parameter.name]
                held.append(self.xp.empty(blocks * stride + ALIGNMENT, np.uint8))
                words[i] = -(-self._address(held[-1]) // ALIGNMENT) * ALIGNMENT
            elif parameter.role == "OUT":
                outputs[parameter.name] = self.xp.zeros(*_layout(parameter, sizes))
                words[i] = self._address(outputs[parameter.name])
            elif parameter.role == "IN":
                words[i] = self._address(given[parameter.name])
            elif parameter.role == "SPARE":
                words[i] = self._spare_bytes(kernel)
            elif parameter.type == "double":
                words[i] = np.float64(given[parameter.name]).view(np.int64)
            else:
                words[i] = np.int32(given[parameter.name])
        if self.kernel_seconds is None:
            self._run(kernel, arguments, blocks)
        else:
            self.kernel_seconds[name] += self._timed_run(kernel, arguments, blocks)
        return SimpleNamespace(**outputs)

    def _timed_run(self, kernel: Kernel, arguments: np.ndarray, blocks: int) -> float:
        self.wait()
        start = time.perf_counter()
        self._run(kernel, arguments, blocks)
        self.wait()
        return time.perf_counter() - start

    def _check(
        self, kernel: Kernel, given: dict[str, Any], sizes: dict[str, int]
    ) -> dict[str, int]:
        """Refuse arguments that differ from the signature, and return every dimension."""
        expected = {p.name for p in kernel.parameters if p.role in ("IN", "")}
        if set(given) != expected:
            raise TypeError(f"{kernel.name} takes {sorted(expected)}, not {sorted(given)}")
        sizes |= {p.name: given[p.name] for p in kernel.parameters if not p.role}
        inputs = [(p, given[p.name]) for p in kernel.parameters if p.role == "IN"]
        for parameter, array in inputs:
            if not isinstance(array, self.xp.ndarray) or not array.flags.c_contiguous:
                raise TypeError(f"{kernel.name}: {parameter.name} is not contiguous on {self.name}")
            for axis, length in zip(parameter.shape, array.shape, strict=False):
                if axis.isidentifier():
                    sizes.setdefault(axis, length)
        for parameter, array in inputs:
            shape, dtype = _layout(parameter, sizes)
            if (array.shape, array.dtype) != (shape, dtype):
                raise TypeError(
                    f"{kernel.name}: {parameter.name} must be {dtype} {shape}, "
                    f"not {array.dtype} {array.shape}"
                )
        return sizes
