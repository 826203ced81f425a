"""The kernels' CUDA build on emulated warps, under ThreadSanitizer and AddressSanitizer."""

import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gpu_checks import workloads

from gpuvar.device import Cpu
from gpuvar.device.declarations import TEAM_BLOCKS, TEAM_THREADS, kernel_folder, kernels

HERE = Path(__file__).parent
RUNTIMES = {"thread": "libtsan.so", "address": "libasan.so"}
TEAMS = {"thread": (2, 64), "address": (TEAM_BLOCKS, TEAM_THREADS)}
"""Blocks and threads. ThreadSanitizer cannot follow as many threads as a real team has."""
WITH_TEAMS = ("general", "star_types")

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        sys.platform != "linux" or not shutil.which("g++"), reason="needs g++ on Linux"
    ),
]


class RecordingCpu(Cpu):
    def __init__(self):
        super().__init__(1)
        self.launched = set()

    def launch(self, name, *arguments, **given):
        self.launched.add(name)
        return super().launch(name, *arguments, **given)


@pytest.fixture(scope="module")
def plain_runs():
    """Each workload's outputs from the CPU's build, and the kernels that it launched."""
    devices = {name: RecordingCpu() for name in workloads.NAMES}
    return {name: (workloads.load(name).run(cpu), cpu.launched) for name, cpu in devices.items()}


@pytest.fixture(scope="module")
def builds(tmp_path_factory):
    return tmp_path_factory.mktemp("emulated")


def run_sanitized(sanitizer, builds, workload, output, *options):
    preload = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in (RUNTIMES[sanitizer], "libstdc++.so")
    ]
    settings = [
        f"LD_PRELOAD={' '.join(preload)}",
        "TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1",
        "ASAN_OPTIONS=detect_leaks=0",
        "OPENBLAS_NUM_THREADS=1",
    ]
    # The sanitizers of gcc 12 cannot place their shadow memory under wide address randomisation.
    command = ["setarch", platform.machine(), "-R", "env", *settings, sys.executable]
    arguments = [HERE / "run_emulated.py", sanitizer, builds, workload, output, *map(str, options)]
    return subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=900)


def test_the_workloads_launch_every_kernel(plain_runs):
    assert set().union(*(launched for _, launched in plain_runs.values())) == set(kernels())
    in_teams = set().union(*(plain_runs[name][1] for name in WITH_TEAMS))
    assert in_teams >= {name for name, kernel in kernels().items() if kernel.has_teams}


@pytest.mark.parametrize("sanitizer", RUNTIMES)
@pytest.mark.parametrize(
    ("workload", "in_teams"),
    [*((name, False) for name in workloads.NAMES), *((name, True) for name in WITH_TEAMS)],
)
def test_warps_are_clean_and_agree_with_the_cpu(
    workload, in_teams, sanitizer, plain_runs, builds, tmp_path
):
    options = ("--teams", *TEAMS[sanitizer]) if in_teams else ()
    process = run_sanitized(sanitizer, builds, workload, tmp_path / "outputs.npz", *options)
    assert process.returncode == 0, process.stderr[:4000]
    workloads.assert_same(workload, np.load(tmp_path / "outputs.npz"), plain_runs[workload][0])


FAULTS = {
    "no barrier after a claim": ("block/cuda.cuh", "1);\n  barrier();", "1);", "data race"),
    "a shuffle by one thread": (
        "block/cuda.cuh",
        "return read_in_warp(value, 0);",
        "return thread_index() ? value : read_in_warp(value, 0);",
        "only part of a warp came to a shuffle",
    ),
    "a barrier by one warp": (
        "prepare/prepare.cu",
        "  star.n_visits =",
        "  if (thread_index() < WARP) barrier();\n  star.n_visits =",
        "only some threads came to a barrier|data race",
    ),
    "a count that is not atomic": (
        "block/cuda.cuh",
        "atomicAdd(&count, 1)",
        "++count",
        "data race",
    ),
    "a team that does not wait": (
        "block/team.cuh",
        "- complete) < 0",
        "- complete) < -9",
        "data race",
    ),
    "an overrun": (
        "block/warp_sort.cuh",
        "if (first() + k < n) to",
        "to",
        "AddressSanitizer: heap-",
    ),
}


def planted(file, sound, faulty, folder):
    """A folder with `prepare.cu` and the headers, one of which has the fault."""
    source = shutil.copytree(kernel_folder(), folder, ignore=shutil.ignore_patterns("*.cu", "*.so"))
    shutil.copy(kernel_folder() / "prepare/prepare.cu", source / "prepare")
    text = (source / file).read_text()
    assert text.count(sound) == 1
    (source / file).write_text(text.replace(sound, faulty))
    return source


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_caught(name, builds, tmp_path):
    file, sound, faulty, report = FAULTS[name]
    sanitizer = "address" if "Address" in report else "thread"
    options = ["--source", planted(file, sound, faulty, tmp_path / "kernels")]
    options += ["--teams", *TEAMS[sanitizer]] * ("team" in file)
    process = run_sanitized(sanitizer, builds, "star_types", tmp_path / "outputs.npz", *options)
    assert process.returncode != 0
    assert any(words in process.stderr for words in report.split("|")), process.stderr[:4000]


def test_a_planted_wrong_shuffle_changes_the_results(plain_runs, builds, tmp_path):
    fault = "block/cuda.cuh", "int gap = WARP / 2;", "int gap = WARP / 4;"
    options = "--source", planted(*fault, tmp_path / "kernels")
    run_sanitized("address", builds, "star_types", tmp_path / "outputs.npz", *options)
    outputs = np.load(tmp_path / "outputs.npz")
    with pytest.raises(AssertionError, match="Not equal"):
        workloads.assert_same("star_types", outputs, plain_runs["star_types"][0])
