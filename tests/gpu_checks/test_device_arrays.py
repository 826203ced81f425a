"""The pipeline on arrays that refuse to become NumPy arrays, and on a real GPU if there is one."""

from itertools import groupby

import numpy as np
import pytest
from gpu_checks import mock_cupy, workloads

import gpuvar
from gpuvar.device import Cpu
from gpuvar.diagnostics.agreement import MIN_AGREEMENT, agreement
from gpuvar.diagnostics.timing import stage_seconds
from gpuvar.periods.default.candidates import Candidates


@pytest.fixture(scope="module")
def on_cpu():
    return {name: workloads.load(name).run(Cpu(1)) for name in workloads.NAMES}


@pytest.mark.parametrize("name", workloads.NAMES)
def test_device_arrays_give_the_same_results(name, on_cpu, mock_gpu):
    workloads.assert_same(name, workloads.load(name).run(mock_gpu), on_cpu[name])


@pytest.mark.parametrize("model", ["general", "lpv"])
def test_a_batch_crosses_once_each_way(model, mock_gpu):
    for _ in range(2):  # The first batch also carries the model over.
        mock_cupy.events.clear()
        gpuvar.classify(gpuvar.simulate(20)[0], model=model, device=mock_gpu)
    assert [event for event, _ in groupby(mock_cupy.events)] == ["to device", "launch", "to host"]


def test_the_stages_can_be_timed(mock_gpu):
    assert min(stage_seconds(gpuvar.simulate(3)[0], mock_gpu).values()) > 0


def test_a_planted_conversion_is_caught(mock_gpu, monkeypatch):
    careless = property(lambda self: np.asarray(self.records).view(np.float32))
    monkeypatch.setattr(Candidates, "features", careless)
    with pytest.raises(TypeError, match="converted to NumPy"):
        gpuvar.classify(gpuvar.simulate(3)[0], device=mock_gpu)


@pytest.mark.gpu
@pytest.mark.parametrize("name", workloads.NAMES)
def test_a_gpu_gives_the_same_results(name, on_cpu, gpu):
    workloads.assert_same(name, workloads.load(name).run(gpu), on_cpu[name])


@pytest.mark.gpu
def test_a_gpu_classifies_as_the_cpu_does(gpu):
    curves, _ = gpuvar.simulate(3000, seed=5)
    shares = agreement(*(gpuvar.classify(curves, device=device) for device in ("cpu", gpu)))
    assert all(shares[name] >= needed for name, needed in MIN_AGREEMENT.items()), shares
