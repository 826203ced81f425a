"""Batches on a stand-in for the GPU: their sizes, their copies, and a lack of memory."""

import threading

import numpy as np
import pyarrow as pa
import pytest
from gpu_checks import mock_cupy
from survey.dumps import long_table

import gpuvar
from gpuvar.batching import map_tables, run_job
from gpuvar.device import Cpu, cuda
from gpuvar.errors import GpuvarError
from gpuvar.run.jobs import Periods

CURVES = gpuvar.read(long_table(200))
JOB = Periods(method="gls", min_period=1, max_period=30).open().rows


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
