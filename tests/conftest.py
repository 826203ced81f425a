import os
import sys
from pathlib import Path

import optional
import pytest
from gpu_checks import mock_cupy
from gpu_checks.emulator import Emulator

from gpuvar.device import Cuda, select_device
from gpuvar.errors import GpuvarError


def pytest_addoption(parser):
    parser.addoption(
        "--stand-in",
        choices=["host", "emulator"],
        help="run the GPU's tests on CuPy's stand-in, with the CPU's kernels or on emulated warps",
    )


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """On a bare GPU node, a file of tests that imports more than it has is skipped."""
    report = yield
    if report.failed and (name := optional.absent_in(str(report.longrepr))):
        report.outcome, report.longrepr = "skipped", (str(collector.path), 0, f"needs {name}")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except ModuleNotFoundError as error:
        if name := optional.absent_in(str(error)):
            pytest.skip(f"needs {name}")
        raise


pytest_runtest_setup = pytest_runtest_call


@pytest.fixture
def mock_card(monkeypatch, tmp_path_factory):
    """CuPy's stand-in, in place of CuPy."""
    monkeypatch.setitem(sys.modules, "cupy", mock_cupy.module())
    monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path_factory.mktemp("kernels")))
    monkeypatch.setattr(mock_cupy, "uploads", [])
    monkeypatch.setattr(mock_cupy, "events", [])


@pytest.fixture
def mock_gpu(mock_card):
    """The real Cuda device on that stand-in, whose arrays no other library can read."""
    device = Cuda(2)
    device.prefers_libraries = False
    return device


@pytest.fixture(scope="session")
def gpu(request, tmp_path_factory):
    """`pytest -m gpu` fails without a GPU, where a plain run skips."""
    if kind := request.config.getoption("--stand-in"):
        os.environ["CUPY_CACHE_DIR"] = folder = str(tmp_path_factory.mktemp("kernels"))
        sys.modules["cupy"] = mock_cupy.module(Emulator(folder) if kind == "emulator" else None)
        Cuda.prefers_libraries = False
    try:
        return select_device("cuda")
    except GpuvarError as error:
        if request.config.option.markexpr == "gpu":
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "cuda" else select_device("cpu", 2)


@pytest.fixture(params=["mock_gpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def any_gpu(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def survey_data():
    """The folder of real labelled light curves, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the survey data are not beside the checkout")
    return folder
