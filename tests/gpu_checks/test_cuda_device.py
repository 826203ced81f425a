"""Choosing a GPU, building its kernels, and `doctor` on it."""

import logging
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from gpu_checks import mock_cupy
from references import batch, observed, sawtooth
from survey.dumps import long_table, run, save

import gpuvar
from gpuvar import device as devices
from gpuvar.device import Cuda, compiler, cuda, select_device
from gpuvar.device.declarations import kernels
from gpuvar.diagnostics import doctor, exercises
from gpuvar.run import stream

FILES = sorted({kernel.path.name for kernel in kernels().values()})


def test_each_file_is_compiled_once_beside_others_and_then_found_again(mock_card, monkeypatch):
    nvrtc, both = sys.modules["cupy"].cuda.nvrtc, threading.Barrier(2, timeout=30)
    create, created = nvrtc.createProgram, []

    def create_in_company(*given):
        created.append(given)
        if len(created) <= 2:
            both.wait()
        return create(*given)

    monkeypatch.setattr(nvrtc, "createProgram", create_in_company)
    with ThreadPoolExecutor(4) as pool:
        opened = list(pool.map(Cuda, [2] * 4))
    gpuvar.find_periods(gpuvar.simulate(3, 40)[0], "gls", opened[0])
    Cuda(1)
    assert sorted(nvrtc.compiled) == FILES


@pytest.mark.parametrize("changed", ["source", "compiler", "card"])
def test_a_stale_binary_is_never_used(changed, mock_card, monkeypatch):
    nvrtc = sys.modules["cupy"].cuda.nvrtc
    Cuda(1)
    if changed == "source":
        monkeypatch.setattr(compiler, "_source_digest", lambda: "another")
    elif changed == "compiler":
        monkeypatch.setattr(nvrtc, "getVersion", lambda: ("mock", 1))
    else:
        monkeypatch.setitem(mock_cupy.CARD, "major", 8)
    Cuda(1)
    assert len(nvrtc.compiled) == 2 * len(FILES)


def test_real_cupy_builds_whole_binaries(tmp_path, monkeypatch):
    """This needs CuPy and its NVRTC, but no GPU."""
    pytest.importorskip("cupy")
    monkeypatch.setenv("CUPY_CACHE_DIR", str(tmp_path))
    built = compiler.binary(kernels()["screen"], 90, os.cpu_count())
    assert len(list(built.parent.glob("*.cubin"))) == len(FILES)
    code = built.read_bytes()
    programs, sections = np.frombuffer(code, "<u8", 2, 32).tolist()
    program_bytes, n_programs, section_bytes, n_sections = np.frombuffer(
        code, "<u2", 4, 54
    ).tolist()
    end = max(programs + program_bytes * n_programs, sections + section_bytes * n_sections)
    assert code.startswith(b"\x7fELF") and b"launch_screen" in code and len(code) >= end


def no_driver():
    raise RuntimeError("cudaErrorInsufficientDriver")


@pytest.mark.parametrize("fault", ["InsufficientDriver", "too old", "set CUPY_CACHE_DIR"])
def test_auto_says_why_it_falls_back_and_cuda_is_an_error(fault, mock_card, monkeypatch, caplog):
    if fault == "too old":
        monkeypatch.setitem(mock_cupy.CARD, "major", 6)
    elif fault == "InsufficientDriver":
        monkeypatch.setattr(sys.modules["cupy"].cuda.runtime, "getDevice", no_driver)
    else:
        monkeypatch.setenv("CUPY_CACHE_DIR", str(Path(__file__) / "not a folder"))
    with caplog.at_level(logging.WARNING, "gpuvar"):
        chosen = select_device("auto")
    assert chosen.name == "cpu" and fault in chosen.description and fault in caplog.text
    with pytest.raises(gpuvar.GpuvarError, match=fault):
        select_device("cuda")


def test_auto_keeps_a_small_job_on_the_cpu(mock_card, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for module in (devices, stream):
        monkeypatch.setattr(module, "SMALL_JOB", 2_000)
    for stars, said in ((10, "too small to try a GPU"), (300, "Mock")):
        save(long_table(stars), f"{stars}.parquet")
        result = gpuvar.classify(f"{stars}.parquet", threads=1)
        assert said in result.schema.metadata[b"device"].decode()
        for output in (f"out{stars}.parquet", f"out{stars}/"):
            assert said in run(f"{stars}.parquet -o {output} --threads 1", "classify").said
            assert pq.read_table(output).num_rows == stars
    assert "Mock" in run("10.parquet --method bls --min-period 1 --threads 1", "periods").said
    assert isinstance(gpuvar.feature_matrix("10.parquet").values, mock_cupy.DeviceArray)


def test_only_a_long_curve_gets_teams_whatever_its_batch(mock_gpu):
    short, long = (observed(lambda t: sawtooth(t, 0.57), n=n) for n in (300, cuda.TEAM_POINTS + 1))
    launches = []
    for stars in ([short], [long], [short, long, short]):
        mock_cupy.tally.clear()
        result = gpuvar.classify(batch(*stars), device=mock_gpu)
        np.testing.assert_allclose(result["period"], 0.57, 1e-4)
        launches.append(mock_cupy.tally["team launches"])
    assert 0 == launches[0] < launches[1] == launches[2]


@pytest.fixture
def quick_doctor(mock_card, monkeypatch):
    monkeypatch.setattr(Cuda, "prefers_libraries", False)
    monkeypatch.setattr(exercises, "LIBRARIES", {"forest": "sklearn"})
    monkeypatch.setattr(exercises, "LONG_CURVES", (1_500, cuda.TEAM_POINTS + 1))
    monkeypatch.setattr(doctor, "MADE_STARS", 20)
    monkeypatch.setattr(doctor, "TIMED_ON_GPU", 50)


@pytest.mark.slow
def test_doctor_launches_every_kernel_on_several_streams(quick_doctor, monkeypatch):
    launched, run_kernel = set(), Cuda._run
    monkeypatch.setattr(
        Cuda, "_run", lambda s, k, *rest: (launched.add(k.name), run_kernel(s, k, *rest))
    )
    lines = []
    assert doctor.examine_machine("cuda", 2, lines.append), "\n".join(lines)
    assert set(kernels()) - launched <= {"supersmoother_residuals"}
    assert len(set(mock_cupy.uploads)) > exercises.STREAMS


@pytest.mark.parametrize("fault", ["wrong", "raises"])
def test_doctor_reports_a_planted_fault_and_goes_on(fault, quick_doctor, monkeypatch):
    run_kernel, chosen = Cuda._run, {"--method gls", "--method mhaov"}
    some = {name: work for name, work in exercises.exercises().items() if name in chosen}
    monkeypatch.setattr(doctor, "exercises", lambda: some)

    def faulty(self, kernel, *rest):
        if kernel.name != "five_harmonics":
            run_kernel(self, kernel, *rest)
        elif fault == "raises":
            raise RuntimeError("cudaErrorIllegalAddress")

    monkeypatch.setattr(Cuda, "_run", faulty)
    lines = []
    assert not doctor.examine_machine("cuda", 2, lines.append)
    assert [line.split(":")[0] for line in lines if "FAILED" in line] == [
        "--method mhaov",
        "\n1 FAILED",
    ]
    assert ("cudaErrorIllegalAddress" in "".join(lines)) == (fault == "raises")


@pytest.mark.gpu
def test_doctor_passes_on_a_gpu(gpu, request):
    if request.config.getoption("--stand-in"):
        pytest.skip("it times 100,000 stars")
    lines = []
    assert doctor.examine_machine("cuda", None, lines.append), "\n".join(lines)
