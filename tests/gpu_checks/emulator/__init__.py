"""Runs the kernels' CUDA build on the host, with each block's real number of threads."""

import ctypes
import hashlib
import subprocess
import threading
from pathlib import Path

HERE = Path(__file__).parent
FLAGS = "-std=c++17 -g1 -fPIC -shared -fno-strict-aliasing -fcf-protection=none -fno-gnu-unique"
MODES = {
    "plain": "-O1",
    "thread": "-O1 -fsanitize=thread",
    "address": "-O1 -fsanitize=address,alignment -fsanitize-undefined-trap-on-error",
    "traffic": "-O2 -fsanitize=thread",
}


class EmulatorFault(Exception):
    """What would hang a GPU, or be undefined on one."""


class Emulator:
    """A sanitizer's `mode` needs its runtime preloaded. Builds are kept in `folder`."""

    def __init__(self, folder, mode="plain"):
        self.folder, self.mode, self._lock, self._modules = Path(folder), mode, threading.Lock(), {}
        files = [HERE / "threads.cpp", *[HERE / "traffic.cpp"] * (mode == "traffic")]
        self.runtime_path = self._built(["-O2", *files])
        self.runtime = ctypes.CDLL(str(self.runtime_path))
        self.runtime.emulate.restype = ctypes.c_char_p

    def _built(self, *commands):
        """Each command's output is the last input of the next."""
        made = []
        for command in commands:
            name = hashlib.sha256(repr((command, made)).encode()).hexdigest()[:16]
            output = self.folder / f"{name}.so"
            if not output.exists():
                # Without the preloaded sanitizer, under which a compiler is slow or fails.
                compiler = ["env", "-u", "LD_PRELOAD", "g++", *FLAGS.split()]
                subprocess.run([*compiler, *made, *command, "-o", output], check=True)
            made = [output]
        return output

    def kernel(self, source, definitions, name):
        """The entry point `name` of the file `source`."""
        key = str(source), tuple(definitions)
        if key not in self._modules:
            prelude = ["-include", HERE / "cuda_on_host.h", *MODES[self.mode].split()]
            compiling = [
                "-c",
                *prelude,
                *definitions,
                f"-I{source.parents[1]}",
                "-x",
                "c++",
                source,
            ]
            self._modules[key] = ctypes.CDLL(str(self._built(compiling, [self.runtime_path])))
        return self._modules[key][name]

    def launch(self, kernel, arguments, blocks, threads, shared_bytes=0, together=1):
        """Only the grid's last block runs, or its last `together`. It then takes every job."""
        given = ctypes.c_void_p(arguments.ctypes.data), arguments.nbytes
        with self._lock:
            grid = blocks - together, together, threads, shared_bytes
            if fault := self.runtime.emulate(kernel, *given, *grid):
                raise EmulatorFault(fault.decode())
