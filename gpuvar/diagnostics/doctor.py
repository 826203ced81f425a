"""`gpuvar doctor`: what is installed, whether each device is right, and how fast."""

import platform
import time
import traceback
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import distributions

import numpy as np

from gpuvar.api import classify
from gpuvar.device import Device, select_device
from gpuvar.diagnostics.exercises import Check, Exercise, exercises
from gpuvar.diagnostics.timing import kernel_seconds
from gpuvar.errors import GpuvarError
from gpuvar.simulation import simulate

HEADING = "gpuvar doctor"
PACKAGES = (
    *("gpuvar", "numpy", "pyarrow", "astropy", "scikit-learn", "treelite", "xgboost"),
    *("cupy", "cudf", "cuml", "nvforest"),
)
MADE_STARS, TIMED_ON_GPU = 1_000, 100_000
Say = Callable[[str], None]


def examine_machine(device: str, threads: int | None, say: Say) -> bool:
    """Whether all is well. A GPU that cannot be used is a fault only if `device` is `cuda`."""
    cpu = select_device("cpu", threads)
    if device not in ("auto", "cpu", "cuda"):
        select_device(device)  # It refuses the name.
    say(HEADING)
    for line in _installed():
        say(line)

    devices = [cpu]
    if device != "cpu":
        try:
            devices.append(_open_gpu(threads, say))
        except GpuvarError as error:
            say(f"FAILED: {error}" if device == "cuda" else f"auto takes the CPU, as it {error}")
            if device == "cuda":
                return False
    passed = []
    for examined in devices:
        say(f"\nOn {examined.description}, with simulated stars")
        todo = exercises() | {"speed": partial(_time_kernels, say)}
        passed += [_passes(name, exercise, examined, say) for name, exercise in todo.items()]
        if examined.notes:
            say(f"Libraries: {'; '.join(sorted(examined.notes))}")
    say("\nAll is well" if all(passed) else f"\n{passed.count(False)} FAILED")
    return all(passed)


def _installed() -> Iterator[str]:
    yield f"Python {platform.python_version()} on {platform.platform()}"
    versions = {
        (package.name or "").lower().replace("_", "-"): package.version
        for package in distributions()
    }
    absent = []
    for wanted in PACKAGES:
        builds = (wanted, f"{wanted}-cu", f"{wanted}-cpu")  # such as cupy-cuda13x
        names = [name for name in versions if name == wanted or name.startswith(builds[1:])]
        yield from (f"{name} {versions[name]}" for name in names)
        absent += [wanted] * (not names)
    if absent:
        yield f"Not installed: {', '.join(absent)}"


def _open_gpu(threads: int | None, say: Say) -> Device:
    start = time.perf_counter()
    gpu = select_device("cuda", threads)
    cuda, seconds = gpu.xp.cuda, time.perf_counter() - start
    free, total = cuda.runtime.memGetInfo()
    say(
        f"{gpu.description}: {free / 2**30:.1f} of {total / 2**30:.1f} GiB free, driver for CUDA "
        f"{cuda.runtime.driverGetVersion()}, NVRTC {'.'.join(map(str, cuda.nvrtc.getVersion()))}"
    )
    say(f"Starting it and building or finding its kernels took {seconds:.1f} s")
    return gpu


def _passes(name: str, exercise: Exercise | None, device: Device, say: Say) -> bool:
    if exercise is None:
        say(f"{name}: skipped, as the extra `train` is not installed")
        return True
    passed = True
    try:
        for what, share, needed in exercise(device):
            verdict = "ok" if share >= needed else f"FAILED (needs {needed:.1%})"
            say(f"{name}: {what}: {share:.1%}, {verdict}")
            passed &= share >= needed
    except Exception:  # The report is for just this, and the other exercises may still run.
        say(f"{name}: FAILED\n{traceback.format_exc()}")
        return False
    return passed


def _time_kernels(say: Say, device: Device) -> Iterator[Check]:
    curves, _ = simulate(MADE_STARS)
    if device.name != "cpu":
        curves = curves.take(np.arange(TIMED_ON_GPU) % MADE_STARS)
    # This also warms a GPU's memory pool for the timing that follows.
    seconds = kernel_seconds(curves, device)
    say(f"{'kernel of classify, each alone':<32}{'us a curve':>12}")
    for kernel, spent in seconds.items():
        say(f"  {kernel:<30}{spent / len(curves) * 1e6:>12.2f}")
    start = time.perf_counter()
    result = classify(curves, device=device)
    rate = len(curves) / (time.perf_counter() - start)
    say(f"classify: {rate:,.0f} curves a second, for {len(curves):,} of 300 points in memory")
    yield Check("stars with a result", 1 - result["group"].null_count / len(curves), 1.0)
