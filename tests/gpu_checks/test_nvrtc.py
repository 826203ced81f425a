"""Every kernel compiles for real GPUs, within their registers and shared memory."""

import re

import pytest
from gpu_checks.compiling import compile_report

from gpuvar.device.declarations import kernels

pytestmark = pytest.mark.slow

pytest.importorskip("cuda.bindings.nvrtc")

BUILDS = {kernel.path.name: kernel for kernel in kernels().values()}
BUILDS |= {f"{file} for teams": k.for_teams() for file, k in BUILDS.items() if k.has_teams}


def problems(source, kernel, architecture):
    """What the compiler holds against the source: errors, warnings and spills."""
    built, text = compile_report(source, kernel, architecture)
    spills = re.findall(r"(\d+) bytes spill stores", text)
    sound = built and "warning" not in text
    return "" if sound and set(spills) == {"0"} else text or "no report"


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
@pytest.mark.parametrize("build", BUILDS)
def test_kernel_compiles_without_spills(build, architecture):
    assert problems(BUILDS[build].path.read_text(), BUILDS[build], architecture) == ""


def test_the_kernels_of_one_file_share_its_build():
    for kernel in kernels().values():
        other = BUILDS[kernel.path.name]
        assert (kernel.threads, kernel.has_teams) == (other.threads, other.has_teams)


@pytest.mark.parametrize(
    ("file", "sound", "faulty", "report"),
    [
        ("refine.cu", "(refine, 128, 4)", "(refine, 128, 16)", r"[1-9]\d* bytes spill"),
        ("screen.cu", "Phasors[SHORT_ROWS", "Phasors[2 * SHORT_ROWS", "too much shared"),
        ("statistics.cu", "log10f(range)", "std::log10(range)", "error"),
    ],
    ids=["spill", "shared memory", "host library"],
)
def test_a_planted_fault_is_caught(file, sound, faulty, report):
    source = BUILDS[file].path.read_text()
    assert source.count(sound) == 1
    assert re.search(report, problems(source.replace(sound, faulty), BUILDS[file], "sm_90"))
