"""Batches on a stand-in for the GPU: their sizes, their copies, and a lack of memory."""

import sys
import threading
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from gpu_checks import mock_cupy
from survey.dumps import long_table, rows, run, save

import gpuvar
from gpuvar.batching import map_tables, run_job
from gpuvar.device import Cpu, cuda
from gpuvar.errors import GpuvarError
from gpuvar.io import Reader, parquet
from gpuvar.periods.api import period_job
from gpuvar.periods.limits import PeriodRange

CURVES = gpuvar.read(long_table(200))
JOB = period_job("gls", PeriodRange(1, 30))


def lengths(curves, _device):
    widest = np.full(len(curves), np.ptp(curves.n_points))
    return pa.table({"source_id": curves.source_id, "spread": widest})


def test_batches_fit_the_free_memory(mock_card, monkeypatch):
    roomy = cuda.Cuda(1)
    monkeypatch.setattr(mock_cupy, "free_bytes", 1 << 28)
    tight = cuda.Cuda(1)
    assert (
        16 * tight.batch_points < roomy.batch_points and 16 * tight.batch_stars < roomy.batch_stars
    )


def test_stars_run_beside_others_of_their_length_and_rows_keep_their_order(mock_card):
    device = cuda.Cuda(2)
    device.batch_stars = 50
    device.length_classes = tuple(np.quantile(CURVES.n_points, [0.25, 0.5, 0.75]))
    table = pa.concat_tables(map_tables(lengths, CURVES.batches(10**6, 7), device))
    assert table["source_id"].equals(CURVES.source_id)
    assert 0 < np.mean(table["spread"]) < np.ptp(CURVES.n_points) / 3


def test_each_thread_has_a_stream(mock_card):
    device, both = cuda.Cuda(2), threading.Barrier(2, timeout=30)
    device.batch_stars = 100
    run_job(lambda *given: (both.wait(), JOB(*given))[1], CURVES, device)
    assert len(set(mock_cupy.uploads)) == 2 and None not in mock_cupy.uploads


def test_out_of_memory_means_a_smaller_batch(mock_card, monkeypatch):
    monkeypatch.setattr(mock_cupy, "largest_array", 8 * 2000)
    device, expected = cuda.Cuda(2), run_job(JOB, CURVES, Cpu(1))
    assert run_job(JOB, CURVES, device).equals(expected)
    failures = mock_cupy.events.count("free")
    assert run_job(JOB, CURVES, device).equals(expected)
    assert failures == mock_cupy.events.count("free") > 0  # The size was remembered.
    monkeypatch.setattr(mock_cupy, "largest_array", 8)
    with pytest.raises(GpuvarError, match="too little free memory"):
        run_job(JOB, CURVES, device)


def test_only_a_lack_of_memory_is_retried(mock_card):
    def job(curves, device):
        if len(curves) > 60:
            raise ValueError(message)
        return lengths(curves, device)

    message = "Memory allocation error on worker 0: std::bad_alloc"
    assert len(run_job(job, CURVES, cuda.Cuda(1))) == 200
    message = "cudaErrorIllegalAddress: an illegal memory access was encountered"
    with pytest.raises(ValueError, match="illegal"):
        run_job(job, CURVES, cuda.Cuda(1))


@pytest.mark.parametrize("fits", [True, False])
def test_cudf_decodes_parquet_for_a_gpu(mock_card, monkeypatch, fits):
    asked = []

    def read_parquet(path, columns, row_groups, use_pandas_metadata, dataset_kwargs):
        asked.append(row_groups)
        if not fits:
            raise MemoryError
        table = pq.ParquetFile(path).read_row_groups(row_groups, columns[::-1])
        return SimpleNamespace(to_arrow=lambda preserve_index: table)

    cudf = ModuleType("cudf")
    cudf.read_parquet, cudf.__spec__ = read_parquet, ModuleSpec("cudf", None)
    monkeypatch.setitem(sys.modules, "cudf", cudf)
    monkeypatch.setattr(parquet, "REREAD_POINTS", 100)
    save(long_table(200), "all.parquet", 1000)
    assert run("all.parquet -o cpu/").status == 0 and not asked
    for output in ("gpu/", "gpu.parquet"):
        assert (
            "Mock"
            in run(f"all.parquet -o {output} --device cuda --threads 2 --part-size 2000").said
        )
        assert {group for (group,) in asked} == set(range(5))
        assert rows(output).equals(rows("cpu"))
        asked.clear()
    assert run("all.parquet -o many.parquet --device cuda --threads 4").status == 0 and not asked


@pytest.mark.gpu
def test_real_cudf_decodes_what_arrow_does(gpu):
    pytest.importorskip("cudf")
    save(long_table(10_000), "all.parquet", 100_000)
    reader = Reader("all.parquet")
    reader.on_gpu = True
    schema = pq.read_schema("all.parquet")
    assert parquet._decoded_on_gpu("all.parquet", 0, schema.names, schema) is not None
    decoded = gpuvar.LightCurves.concatenate(list(reader))
    assert decoded.to_table().equals(gpuvar.read("all.parquet").to_table())
