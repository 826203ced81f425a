"""The kernels with a block of real threads, under ThreadSanitizer and AddressSanitizer."""

import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gpu_checks import workloads

from gpuvar.device import Cpu
from gpuvar.device.declarations import kernel_folder, kernels

HERE = Path(__file__).parent
RUNTIMES = {"thread": "libtsan.so", "address": "libasan.so"}

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("g++"), reason="needs g++ on Linux"
)


class RecordingCpu(Cpu):
    def __init__(self):
        super().__init__(1)
        self.launched = set()

    def launch(self, name, *arguments, **given):
        self.launched.add(name)
        return super().launch(name, *arguments, **given)


@pytest.fixture(scope="module")
def plain_runs():
    """Each workload's outputs from the normal build, and the kernels that it launched."""
    devices = {name: RecordingCpu() for name in workloads.NAMES}
    return {name: (workloads.load(name).run(cpu), cpu.launched) for name, cpu in devices.items()}


def run_sanitized(sanitizer, workload, launched, source, folder):
    build, output = folder / "threaded.so", folder / "outputs.npz"
    files = {source / kernels()[name].path.name for name in launched}
    flags = f"-std=c++17 -O1 -g1 -fPIC -shared -pthread -fno-strict-aliasing -fsanitize={sanitizer}"
    header = f'-DBLOCK_HEADER="{HERE / "threaded_block.h"}"'
    subprocess.run(
        ["g++", *flags.split(), header, f"-I{source}", "-x", "c++", *files, "-o", build], check=True
    )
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
    process = subprocess.run(
        [*command, HERE / "run_threaded.py", build, workload, output],
        capture_output=True,
        text=True,
        timeout=900,
    )
    return process, output


def test_the_workloads_launch_every_kernel(plain_runs):
    assert set().union(*(launched for _, launched in plain_runs.values())) == set(kernels())


@pytest.mark.parametrize("sanitizer", RUNTIMES)
@pytest.mark.parametrize("workload", workloads.NAMES)
def test_many_threads_are_clean_and_agree_with_one(workload, sanitizer, plain_runs, tmp_path):
    expected, launched = plain_runs[workload]
    process, output = run_sanitized(sanitizer, workload, launched, kernel_folder(), tmp_path)
    assert process.returncode == 0, process.stderr[:4000]
    workloads.assert_same(workload, np.load(output), expected)


@pytest.mark.parametrize(
    ("sanitizer", "file", "sound", "faulty", "report"),
    [
        ("thread", "prepare.cu", "epochs;\n  }\n  barrier();", "epochs;\n  }", "data race"),
        ("address", "block.cuh", "if (high >= n) continue;", "", "AddressSanitizer: heap-"),
    ],
    ids=["missing barrier", "overrun"],
)
def test_a_planted_fault_is_caught(sanitizer, file, sound, faulty, report, tmp_path):
    source = shutil.copytree(kernel_folder(), tmp_path / "kernels")
    text = (source / file).read_text()
    assert text.count(sound) == 1
    (source / file).write_text(text.replace(sound, faulty))
    process, _ = run_sanitized(sanitizer, "general", ["prepare"], source, tmp_path)
    assert process.returncode != 0
    assert report in process.stderr
