"""A batch goes to the device once and comes back once, whatever the method."""

import pytest
from gpu_checks import mock_cupy
from references import batch, observed, sawtooth

import gpuvar
from gpuvar.periods import fits
from gpuvar.periods.methods import statistics

CURVES = batch(*(observed(lambda t: sawtooth(t, 0.5439), seed, 40, nights=60) for seed in range(3)))
EVERYTHING = {"min_period": 0.3, "peaks": 3, "prewhiten": 2}


def assert_one_crossing():
    events = mock_cupy.events
    assert set(events[events.index("to host") :]) == {"to host"}


@pytest.mark.parametrize("method", [*statistics.SEARCHES, "asassn"])
def test_a_search_waits_only_at_its_end(mock_gpu, method):
    mock_cupy.events.clear()
    table = gpuvar.find_periods(CURVES, method, mock_gpu.alone(), **EVERYTHING)
    assert_one_crossing()
    assert table.equals(gpuvar.find_periods(CURVES, method, "cpu", **EVERYTHING))


@pytest.mark.parametrize(
    "function", [fits.fourier_fits, fits.supersmoother_residuals, fits.string_lengths]
)
def test_a_fit_waits_only_at_its_end(mock_gpu, function):
    mock_cupy.events.clear()
    function(CURVES, [0.5439] * 3, mock_gpu)
    assert_one_crossing()
