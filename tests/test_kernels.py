"""Each kernel of the default search against NumPy, SciPy, astropy or a closed form."""

import numpy as np
import pytest
import references as ref
from optional import given, optional, st
from scipy import stats

import gpuvar
from gpuvar.device import Cpu
from gpuvar.device.cpu import best_build
from gpuvar.device.declarations import constant
from gpuvar.periods.default.candidates import refine, screen
from gpuvar.periods.limits import PeriodRange

LombScargle = optional("astropy.timeseries", "LombScargle")


def features_of(star, device):
    return gpuvar.extract_features(ref.batch(star), device=device).to_pylist()[0]


@pytest.mark.parametrize("n", [12, 250, 900, 3000])
def test_the_screen_finds_the_highest_peaks_of_the_direct_sum(device, n):
    star = ref.observed(np.zeros_like, seed=n, n=n, nights=60)
    series, points = ref.prepared(device, star)
    found = device.to_host(screen(series))[0]
    step = 0.25 / np.ptp(points["time"])
    grid = np.arange(2, 20 / step) * step
    power = ref.trig_power(points, grid)
    peaks = np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] > power[2:])) + 1
    highest = grid[peaks[np.argsort(-power[peaks])[:3]]]
    assert (np.abs(found - highest[:, None]).min(axis=1) < 0.6 * step).all()


@given(st.floats(0.002, 19.99), st.integers(30, 1200), st.integers(0, 99))
def test_any_injected_frequency_is_a_candidate(frequency, n, seed):
    star = ref.observed(lambda t: 0.3 * np.sin(2 * np.pi * frequency * t), seed, n)
    series, points = ref.prepared(Cpu(1), star)
    found = refine(series, screen(series)).frequency[0]
    # Near a whole number of cycles a day, nightly sampling sees too few phases to be precise.
    allowed = 0.1 if abs(frequency - round(frequency)) > 0.002 else 2
    assert np.abs(found - frequency).min() * np.ptp(points["time"]) < allowed


@pytest.mark.parametrize("n", [60, 257, 1000])
def test_fits_and_string_lengths_of_every_candidate(device, n):
    series, points = ref.prepared(device, ref.observed(lambda t: ref.sawtooth(t, 0.57), n=n))
    candidates = refine(series, screen(series))
    frequency = device.to_host(candidates.frequency)[0]
    records = device.records(candidates.records, "Candidate")[0]
    time, value, sigma = points["time"], points["value"], points["weight"].astype(float) ** -0.5
    well_sampled = np.maximum(records["window"], records["window_harmonics"]) < 0.2
    assert well_sampled.sum() > constant("CANDIDATES") / 2
    for name, terms in (("power", 1), ("explained", 4)):
        exact = LombScargle(time, value, sigma, nterms=terms).power(frequency, method="chi2")
        tolerance = ref.RIDGE * max(1, 250 / n)
        np.testing.assert_allclose(records[name][well_sampled], exact[well_sampled], atol=tolerance)
    lengths = [ref.string_length(time, value, f) for f in frequency]
    # Points within 2^-16 of a cycle of each other may swap places.
    np.testing.assert_allclose(records["string"], lengths, rtol=0.02)


def test_fourier_parameters_of_a_known_series(device):
    star = ref.observed(lambda t: ref.sawtooth(t, 0.57), n=600, noise=0.002)
    found = features_of(star, device)
    expected = {"r21": 0.5, "r31": 0.33, "r41": 0.2, "phi21": 4.1, "phi31": 8.2 - 2 * np.pi}
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.01)
    cycle = ref.sawtooth(np.linspace(0, 1, 1000, endpoint=False), 1)
    assert 10 ** found["log_amplitude"] == pytest.approx(np.ptp(cycle), rel=0.01)
    assert found["rise"] == pytest.approx((cycle.argmin() - cycle.argmax()) % 1000 / 1000, abs=0.01)


def test_alternate_minima_of_a_binary(device):
    star = ref.observed(lambda t: ref.eclipses(t, 1.7, (0.8, 0.6), 0.05), n=800, noise=0.003)
    found = features_of(star, device)
    assert found["minima_difference"] == pytest.approx(0.2 / 0.7, abs=0.03)
    assert found["maxima_difference"] < 0.03
    assert found["eclipse_offset"] < 0.02


def test_statistics(device):
    time, mag, err = ref.observed(lambda t: ref.sawtooth(t, 170) + 1e-4 * (t - t[0]))
    found = features_of((time, mag, err), device)
    q5, q25, q50, q75, q95 = np.percentile(mag, [5, 25, 50, 75, 95])
    expected = {
        "skew": stats.skew(mag),
        "kurtosis": stats.kurtosis(mag, fisher=False),
        "von_neumann": np.mean(np.diff(mag) ** 2) / mag.var(),
        "trend": stats.linregress(time, mag).rvalue ** 2,
        "median_place": (q50 - q5) / (q95 - q5),
        "quartile_range": (q75 - q25) / (q95 - q5),
        "log_spread": np.log10(q95 - q5),
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=ref.FLOAT32)


@given(n=st.integers(12, 700), seed=st.integers(0, 1000))
def test_quantiles_and_lags_at_any_length(n, seed):
    """Lengths that fill no whole vector, and magnitudes that tie."""
    random = np.random.default_rng(seed)
    time, mag = np.cumsum(10 ** random.uniform(-2, 1, n)), random.uniform(14, 15, n).round(2)
    found = features_of((time, mag, np.full(n, 0.01)), Cpu(1))
    q1, q5, q50, q95, q99 = np.percentile(mag, [1, 5, 50, 95, 99])
    ranges = {"bright_tail": q5 - q1, "median_place": q50 - q5, "faint_tail": q99 - q95}
    expected = {name: value / (q95 - q5) for name, value in ranges.items()}

    steps = 2 ** np.arange((n - 1).bit_length())
    days, change = (np.concatenate([abs(x[k:] - x[:-k]) for k in steps]) for x in (time, mag))
    lag = np.searchsorted([0.03, 0.3, 3, 12, 50, 200], days)
    any_two, longer = abs(mag - mag[:, None]).sum() / (n * (n - 1)), 1
    for i in reversed(range(7)):
        longer = (change[lag == i].sum() / any_two + 3 * longer) / ((lag == i).sum() + 3)
        expected[f"lag_{i}"] = longer
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=ref.FLOAT32)


def test_white_noise_differs_equally_at_every_lag(device):
    found = features_of(ref.observed(np.zeros_like, n=5000, nights=700), device)
    assert [found[f"lag_{i}"] for i in range(7)] == pytest.approx([1] * 7, abs=0.08)


def test_five_points_worked_by_hand(device):
    time, mag = np.arange(5.0), np.array([10.0, 10.2, 9.9, 10.1, 10.4])
    err = np.array([0.1, 0.2, 0.1, 0.1, 0.2])
    # Weights 100, 25, 100, 100, 25: the mean is 10 + 15 / 350, and chi-square 7 - 15^2 / 350.
    for factor in (1, 2):
        found = features_of((time, mag, factor * err), device)
        assert found["mean_mag"] == pytest.approx(10 + 15 / 350)
        assert found["reduced_chi2"] == pytest.approx((7 - 15**2 / 350) / 4 / factor**2)


def test_every_build_that_this_processor_can_run_agrees():
    builds = ["baseline", "avx2", "avx512"]
    curves, _ = gpuvar.simulate(27)
    periodic = gpuvar.classify(curves, device="cpu")
    for name in builds[: builds.index(best_build().stem)]:
        other = gpuvar.classify(curves, device=Cpu(1, best_build().with_stem(name)))
        assert other["group"] == periodic["group"]
        np.testing.assert_allclose(other["period"].to_numpy(), periodic["period"].to_numpy(), 1e-4)


def test_the_launcher_refuses_what_the_signature_does_not_allow(device):
    series, _ = ref.prepared(device, ref.observed(np.zeros_like), limits=PeriodRange(1, 10))
    shape = (1, constant("CANDIDATES"))
    for coarse, complaint in [
        (device.xp.zeros(shape, np.float32), "must be float64"),
        (device.xp.zeros((2, shape[1])), r"\(1, 32\), not"),
        (device.xp.zeros((1, 2 * shape[1]))[:, ::2], "not contiguous"),
    ]:
        with pytest.raises(TypeError, match=complaint):
            series.launch("refine", search=series.search, coarse=coarse)
    with pytest.raises(TypeError, match="refine takes"):
        series.launch("refine", search=series.search)
