"""A stand-in for CuPy, so that the GPU's Python code runs without a GPU.

Its arrays, like CuPy's, neither turn into NumPy arrays nor mix with them. Its kernels are the host
build's or the emulator's, and `events` lists each launch and each copy between host and device.
"""

import ctypes
import json
import threading
import time
from collections import Counter
from contextlib import contextmanager, nullcontext
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np

from gpuvar.device.cpu import best_build
from gpuvar.device.declarations import kernel_folder

events = []
uploads = []
"""The stream of each copy to the device."""
tally = Counter()
"""Bytes that have crossed, array operations, and the seconds of work that a GPU would have done."""
free_bytes = largest_array = 1 << 34
CARD = {
    "name": b"Mock",
    "major": 9,
    "minor": 0,
    "multiProcessorCount": 8,
    "sharedMemPerMultiprocessor": 228 * 1024,
    "cooperativeLaunch": 1,
}
RESIDENT_BLOCKS = 2 * CARD["multiProcessorCount"]
FUNCTIONS = (
    *("arange", "ascontiguousarray", "bincount", "concatenate", "flatnonzero", "full", "isfinite"),
    *("isnan", "lexsort", "log", "searchsorted", "stack", "unique", "where", "zeros"),
)
METHODS = ("all", "any", "astype", "clip", "copy", "max", "ravel", "reshape", "take", "view")
_current = threading.local()


class PerThreadStream:
    def __enter__(self):
        _current.stream = threading.get_ident()

    def __exit__(self, *_):
        _current.stream = None


@contextmanager
def _timed(name):
    start = time.thread_time()
    yield
    tally[name] += time.thread_time() - start


def _unwrap(value):
    if isinstance(value, np.ndarray):
        raise TypeError("a NumPy array was passed to a device operation")
    if isinstance(value, list | tuple):
        return type(value)(map(_unwrap, value))
    return value.host if isinstance(value, DeviceArray) else value


def _wrap(value):
    return DeviceArray(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def _empty(shape, dtype=float):
    """For the emulator, memory that was never written holds NaN, or -1."""
    array = np.empty(shape, dtype)
    if _empty.poisons:
        array.reshape(-1).view(np.uint8)[:] = 0xFF
    return array


def _on_device(function):
    def call(*arguments, **keywords):
        with _timed("device seconds"):
            result = function(*_unwrap(arguments), **{k: _unwrap(v) for k, v in keywords.items()})
        is_view = getattr(result, "base", None) is not None
        tally["array operations"] += not is_view and function is not _empty
        return tuple(map(_wrap, result)) if isinstance(result, tuple) else _wrap(result)

    return call


class DeviceArray(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, host):
        self.host = host
        self.shape, self.dtype, self.flags = host.shape, host.dtype, host.flags
        self.ndim, self.size = host.ndim, host.size
        self.data = SimpleNamespace(ptr=host.ctypes.data)

    def __array__(self, *_, **__):
        raise TypeError("a device array was converted to NumPy implicitly")

    def __array_ufunc__(self, ufunc, method, *inputs, **keywords):
        return _on_device(getattr(ufunc, method))(*inputs, **keywords)

    def __getattr__(self, name):
        if name in METHODS:
            return _on_device(getattr(self.host, name))
        raise AttributeError(name)

    def __getitem__(self, index):
        return _on_device(self.host.__getitem__)(index)

    def __setitem__(self, index, value):
        _on_device(self.host.__setitem__)(index, value)

    def __bool__(self):
        raise TypeError("a device array was tested, which waits for the device")

    def __len__(self):
        return len(self.host)

    def get(self):
        events.append("to host")
        tally["bytes to host"] += self.host.nbytes
        with _timed("copy seconds"):
            return np.array(self.host, order="C")


def _asarray(array):
    if isinstance(array, DeviceArray):
        return array
    if array.nbytes > largest_array:
        raise MemoryError("Out of memory allocating")
    uploads.append(getattr(_current, "stream", None))
    events.append("to device")
    tally["bytes to device"] += array.nbytes
    with _timed("copy seconds"):
        return DeviceArray(np.array(array))


class Nvrtc:
    """Its binary names the file and the options, and lacks its last byte as CuPy's does."""

    NVRTCError = RuntimeError

    def __init__(self):
        self.compiled = []

    def getVersion(self):
        return "mock", 0

    def createProgram(self, source, name, headers, include_names):
        return {"file": name}

    def compileProgram(self, program, options):
        program["options"] = options
        self.compiled.append(program["file"])

    def getCUBIN(self, program):
        return json.dumps(program).encode()

    def destroyProgram(self, program):
        program.clear()


class RawKernel:
    kernel = SimpleNamespace(ptr=0)
    shared_size_bytes = 44 * 1024
    max_dynamic_shared_size_bytes = 4 * 1024

    def __init__(self, name, source, definitions, cooperative, emulator):
        self.values = {key[2:]: int(n) for key, n in (text.split("=") for text in definitions)}
        assert cooperative == (self.values["TEAM_BLOCKS"] > 1)
        self.emulator = emulator
        if emulator:
            self.entry = emulator.kernel(source, definitions, name)
        else:
            self.entry = ctypes.CDLL(str(best_build()))[name]

    def __call__(self, grid, block, arguments, shared_mem=0):
        (blocks,), (packed,), team = grid, arguments, self.values["TEAM_BLOCKS"]
        assert block == (self.values["BLOCK_THREADS"],) and packed.size == 1
        assert blocks >= 1 and blocks % team == 0
        assert team == 1 or blocks <= min(team * self.values["MAX_TEAMS"], RESIDENT_BLOCKS)
        assert shared_mem <= self.max_dynamic_shared_size_bytes
        events.append("launch")
        tally["team launches"] += team > 1
        with _timed("device seconds"):
            if self.emulator:
                self.emulator.launch(self.entry, packed, blocks, *block, shared_mem, team)
            else:
                self.entry(ctypes.c_void_p(packed.ctypes.data), 1)


def module(emulator=None, source=None):
    """The emulator takes its files from `source`, where that has them."""

    def raw_module(path, enable_cooperative_groups):
        stored = Path(path).read_bytes()
        assert stored.endswith(b"\0"), "the binary is cut short"
        program = json.loads(stored[:-1])
        definitions = [option for option in program["options"] if option.startswith("-D")]
        folders = filter(None, [source, kernel_folder()])
        built = next(f for folder in folders for f in folder.rglob(program["file"])), definitions
        return SimpleNamespace(
            get_function=lambda name: RawKernel(name, *built, enable_cooperative_groups, emulator)
        )

    cupy = ModuleType("cupy")
    cupy.__spec__ = ModuleSpec("cupy", None)
    cupy.ndarray, cupy.asarray, cupy.RawModule = DeviceArray, _asarray, raw_module
    cupy.empty, _empty.poisons = _on_device(_empty), bool(emulator)
    for name in FUNCTIONS:
        setattr(cupy, name, _on_device(getattr(np, name)))
    cupy.cuda = SimpleNamespace(
        Device=lambda index: SimpleNamespace(use=lambda: None),
        driver=SimpleNamespace(occupancyMaxActiveBlocksPerMultiprocessor=lambda *_: 2),
        nvrtc=Nvrtc(),
        runtime=SimpleNamespace(
            getDevice=lambda: 0,
            getDeviceProperties=lambda _: CARD,
            memGetInfo=lambda: (free_bytes, 1 << 34),
            driverGetVersion=lambda: 13000,
        ),
        Stream=SimpleNamespace(ptds=PerThreadStream()),
        get_current_stream=lambda: SimpleNamespace(synchronize=lambda: events.append("wait")),
        using_allocator=nullcontext,
    )
    pool = SimpleNamespace(free_bytes=lambda: 0, free_all_blocks=lambda: events.append("free"))
    pool.malloc = None
    cupy.get_default_memory_pool = lambda: pool
    return cupy
