"""What a batch asks of a GPU and of its host, counted without a GPU.

Usage: python bench/gpu_budget.py [crossings] [kernels] [traffic] [host] [--before REVISION]

The jobs run through the CUDA device class on the tests' stand-in for CuPy, and NVRTC compiles the
kernels for an H100. Nothing here is the time of a GPU. `traffic` compares this code with another
revision of the repository, by default the last release.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
from host_files import BATCH_STARS, POINTS, file_seconds
from speed.loads import Load, scratch

import gpuvar
from gpuvar.batching import map_tables
from gpuvar.device import Cuda
from gpuvar.device.cuda import MOST_SPARE
from gpuvar.device.declarations import kernels
from gpuvar.io.writing.results import write
from gpuvar.matching import with_stars
from gpuvar.models.recipes import RECIPES, open_model
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.pacing import COSTS
from gpuvar.run.jobs import Periods

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from gpu_checks import mock_cupy
from gpu_checks.compiling import compile_report

# One multiprocessor of compute capability 9.0.
REGISTERS, SHARED_BYTES, WARPS, BLOCKS = 65_536, 228 * 1024, 64, 32
SHARED_RESERVE, REGISTER_STEP, SCHEDULERS = 1024, 8, 4
CORES, READ_STARS = 16, 1_000
RELEASE, COUNTED_STARS = "49dfb1a", 36
RENAMED = {"boosted_trees": "walk_trees", "walk_forest": "walk_trees"}


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def stand_in() -> Cuda:
    sys.modules["cupy"], os.environ["CUPY_CACHE_DIR"] = mock_cupy.module(), str(scratch())
    device = Cuda(1)
    device.batch_stars, device.batch_points = Cuda.batch_stars, Cuda.batch_points
    device.prefers_libraries = False
    return device


def crossings() -> None:
    device, curves = stand_in(), Load(64, POINTS, days=200).curves
    jobs = {f"classify --model {m}": open_model(m, PeriodRange()).classify for m in RECIPES}
    jobs |= {f"periods --method {m}": Periods(method=m).open().rows for m in COSTS}
    counts = ("Kernels", "Array operations", "Round trips", "Waits")
    header("One batch of", *counts, "Bytes up a star", "Bytes down a star")
    for name, job in jobs.items():
        for _ in range(2):  # The first batch also carries the model over.
            mock_cupy.events.clear()
            mock_cupy.tally.clear()
            device.call(job, curves, device)
        events, tally = mock_cupy.events, mock_cupy.tally
        row(
            f"`{name}`",
            events.count("launch"),
            tally["array operations"],
            [event for event, _ in groupby(events)].count("to host"),
            events.count("to host") + events.count("wait"),
            *(f"{tally[f'bytes to {end}'] / len(curves):,.0f}" for end in ("device", "host")),
        )


def resident_warps(threads: int, registers: int, shared: int) -> int:
    warps, rounded = threads // 32, -(-registers // REGISTER_STEP) * REGISTER_STEP
    by_registers = REGISTERS // SCHEDULERS // (32 * rounded) * SCHEDULERS // warps
    by_shared = SHARED_BYTES // (shared + SHARED_RESERVE)
    return warps * min(by_registers, by_shared, WARPS // warps, BLOCKS)


def resources() -> None:
    header("Kernel", "Threads", "Registers", "Shared bytes", "Stack bytes", "Occupancy")
    for path, first in sorted({kernel.path: kernel for kernel in kernels().values()}.items()):
        _, report = compile_report(path.read_text(), first, "sm_90")
        for name, text in re.findall(r"entry function 'launch_(\w+)'(.*?Used[^\n]*)", report, re.S):
            registers, shared, stack = (
                int(found[1]) if (found := re.search(rf"(\d+) {what}", text)) else 0
                for what in ("registers", "bytes smem", "bytes stack frame")
            )
            kernel, threads = kernels()[name], kernels()[name].threads
            left = SHARED_BYTES // kernel.min_blocks - SHARED_RESERVE - shared
            shared += min(left // 1024 * 1024, MOST_SPARE) * kernel.takes_spare
            occupancy = resident_warps(threads, registers, shared) / WARPS
            row(f"`{name}`", threads, registers, f"{shared:,}", stack, f"{occupancy:.0%}")


def counted_bytes(curves: Path, packages: Path | None = None) -> dict[str, np.ndarray]:
    """Loads and stores a star, by kernel: of the installed gpuvar, or of that in `packages`."""
    command, environment = [sys.executable], dict(os.environ)
    if packages:  # Without `site`, an editable install does not come first.
        command.append("-S")
        environment["PYTHONPATH"] = f"{packages}{os.pathsep}{sysconfig.get_path('purelib')}"
    command += [str(Path(__file__).with_name("gpu_traffic.py")), str(curves)]
    found: dict[str, np.ndarray] = {}
    for name, both in json.loads(subprocess.check_output(command, env=environment)).items():
        name = RENAMED.get(name, name)
        found[name] = found.get(name, 0) + np.array(both)
    return found | {"all": sum(found.values())}


def traffic(revision: str) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, root = Path(name), Path(__file__).parents[1]
        archive = subprocess.check_output(["git", "archive", revision], cwd=root)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        (folder / "kernels").rename(folder / "gpuvar_kernels")
        write([gpuvar.simulate(COUNTED_STARS, POINTS)[0].to_table()], folder / "curves.parquet")
        before, now = (counted_bytes(folder / "curves.parquet", at) for at in (folder, None))
    header("Global memory, kB a star", f"Loaded at {revision}", "Stored", "Loaded now", "Stored")
    for kernel, counts in now.items():
        cells = (f"{count / 1e3:,.1f}" for count in (*before.get(kernel, (0, 0)), *counts))
        row(f"`{kernel}`" if kernel in kernels() else "All", *cells)


def job_costs() -> tuple[float, float]:
    """Microseconds a curve for the copies of a full batch, and for all else of its host work."""
    device, curves = stand_in(), gpuvar.simulate(BATCH_STARS, POINTS)[0]
    pieces = list(curves.batches(len(curves.time), READ_STARS))
    job = with_stars(open_model("general", PeriodRange()).classify, None, False)
    inside = []

    def timed(batch: gpuvar.LightCurves, device: Cuda) -> object:
        start = time.thread_time()
        table = job(batch, device)
        inside.append(time.thread_time() - start)
        return table

    costs = []
    for _ in range(2):
        mock_cupy.tally.clear()
        start = time.thread_time()
        (_,) = map_tables(timed, pieces, device)
        joining = time.thread_time() - start - inside[-1]
        copies, elsewhere = (mock_cupy.tally[f"{name} seconds"] for name in ("copy", "device"))
        costs.append((joining + copies, inside[-1] - copies - elsewhere))
    return tuple(np.min(costs, axis=0) / len(curves) * 1e6)


def host() -> None:
    files, (copies, rest) = file_seconds(), job_costs()
    # NumPy copies without the GIL. The rules are charged as if they held it throughout.
    stages = {
        "Reading Parquet, cleaning and packing": (*files.reading,),
        "Joining a batch, and copies to and fro": (copies, 0, 0),
        "Launches, rules, strings and the table": (rest, 0, rest),
        "Writing Parquet": (*files.writing,),
    }
    stages["All"] = total, main, gil = tuple(np.sum(list(stages.values()), axis=0))
    header("Host work, µs a curve", "CPU time", "On the main thread", "With the GIL")
    for name, costs in stages.items():
        row(name, *(f"{cost:.1f}" for cost in costs))
    rates = map(partial(round, ndigits=-3), (1e6 * CORES / total, 1e6 / main, 1e6 / gil))
    row(f"Curves a second that it allows on {CORES} cores", *(f"{rate:,.0f}" for rate in rates))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--before", default=RELEASE, metavar="REVISION")
    given = parser.parse_args()
    parts = {
        "crossings": crossings,
        "kernels": resources,
        "traffic": partial(traffic, given.before),
        "host": host,
    }
    for part in given.parts or parts:
        parts[part]()
