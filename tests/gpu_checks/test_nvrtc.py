"""Every kernel compiles for real GPUs, within their registers and shared memory."""

import re

import pytest
from gpu_checks.compiling import compile_report

from gpuvar.device.declarations import kernel_folder, kernels

pytest.importorskip("cuda.bindings.nvrtc")

SOURCES = sorted({kernel.path for kernel in kernels().values()})


def problems(source, architecture):
    """What the compiler holds against the source: errors, warnings and spills."""
    built, text = compile_report(source, architecture)
    spills = re.findall(r"(\d+) bytes spill stores", text)
    sound = built and "warning" not in text
    return "" if sound and set(spills) == {"0"} else text or "no report"


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.name)
def test_kernel_compiles_without_spills(path, architecture):
    assert problems(path.read_text(), architecture) == ""


@pytest.mark.parametrize(
    ("file", "sound", "faulty", "report"),
    [
        ("choose.cu", "KERNEL(choose, 32)", "KERNEL(choose, 1024)", r"[1-9]\d* bytes spill"),
        ("screen.cu", "short_tile[SHORT_ROWS", "short_tile[2 * SHORT_ROWS", "too much shared"),
        ("statistics.cu", "log10f(range)", "std::log10(range)", "error"),
    ],
    ids=["spill", "shared memory", "host library"],
)
def test_a_planted_fault_is_caught(file, sound, faulty, report):
    source = (kernel_folder() / file).read_text()
    assert source.count(sound) == 1
    assert re.search(report, problems(source.replace(sound, faulty), "sm_90"))
