"""A stand-in for CuPy, so that the GPU's Python code runs without a GPU.

Its arrays, like CuPy's, neither turn into NumPy arrays nor mix with them. Its kernels are the host
build's, and `events` lists each launch and each copy between host and device.
"""

import ctypes
import re
import threading
import time
from collections import Counter
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace

import numpy as np

from gpuvar.device.cpu import best_build

events = []
uploads = []
"""The stream of each copy to the device."""
tally = Counter()
"""Bytes that have crossed, array operations, and the seconds of work that a GPU would have done."""
free_bytes = largest_array = 1 << 34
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


def _on_device(function):
    def call(*arguments, **keywords):
        with _timed("device seconds"):
            result = function(*_unwrap(arguments), **{k: _unwrap(v) for k, v in keywords.items()})
        is_array = isinstance(result, np.ndarray | np.generic)
        is_view = getattr(result, "base", None) is not None
        tally["array operations"] += not is_view and function is not np.empty
        return DeviceArray(np.asarray(result)) if is_array else result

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
        if name in ("astype", "copy", "fill", "max", "ravel", "reshape", "sum", "take", "view"):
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
    if array.nbytes > largest_array:
        raise MemoryError("Out of memory allocating")
    uploads.append(getattr(_current, "stream", None))
    events.append("to device")
    tally["bytes to device"] += array.nbytes
    with _timed("copy seconds"):
        return DeviceArray(np.array(array))


class RawModule:
    def __init__(self, code, options):
        self.names = re.findall(r"^KERNEL\((\w+),", code, re.MULTILINE)

    def get_function(self, name):
        assert name.removeprefix("launch_") in self.names
        entry = ctypes.CDLL(str(best_build()))[name]

        def launch(grid, block, arguments):
            (packed,) = arguments
            assert grid[0] >= 1 and block[0] % 32 == 0 and packed.size == 1
            events.append("launch")
            with _timed("device seconds"):
                entry(ctypes.c_void_p(packed.ctypes.data), 1)

        launch.kernel = SimpleNamespace(ptr=0)
        return launch


def module():
    card = {"name": b"Mock", "major": 9, "minor": 0, "multiProcessorCount": 2}
    cupy = ModuleType("cupy")
    cupy.ndarray, cupy.asarray, cupy.RawModule = DeviceArray, _asarray, RawModule
    for name in ("ascontiguousarray", "concatenate", "empty", "full", "stack", "where", "zeros"):
        setattr(cupy, name, _on_device(getattr(np, name)))
    cupy.cuda = SimpleNamespace(
        Device=lambda index: SimpleNamespace(use=lambda: None),
        driver=SimpleNamespace(occupancyMaxActiveBlocksPerMultiprocessor=lambda *_: 2),
        runtime=SimpleNamespace(
            getDevice=lambda: 0,
            getDeviceProperties=lambda _: card | {"totalGlobalMem": 1 << 34},
            memGetInfo=lambda: (free_bytes, 1 << 34),
        ),
        Stream=SimpleNamespace(ptds=PerThreadStream()),
        get_current_stream=lambda: SimpleNamespace(synchronize=lambda: events.append("wait")),
        get_allocator=lambda: None,
        set_allocator=lambda _: None,
    )
    pool = SimpleNamespace(free_bytes=lambda: 0, free_all_blocks=lambda: events.append("free"))
    cupy.get_default_memory_pool = lambda: pool
    return cupy
