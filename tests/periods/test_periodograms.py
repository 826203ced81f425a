"""Each periodogram against astropy, the supersmoother package or a direct sum."""

import tracemalloc

import numpy as np
import pytest
from optional import given, optional, st
from references import batch, eclipses, observed, sawtooth, string_length

import gpuvar
from gpuvar.device import Cpu
from gpuvar.periods.periodograms import (
    false_alarm_level,
    false_alarm_probability,
    frequency_grid,
    window_peaks,
)

BoxLeastSquares = optional("astropy.timeseries", "BoxLeastSquares")
LombScargle = optional("astropy.timeseries", "LombScargle")
SuperSmoother = optional("supersmoother", "SuperSmoother")
u = optional("astropy.units")

POWER = 1e-4
METHODS = ["gls", "mhaov", "bls", "string-length", "supersmoother", "window"]
PULSATOR = observed(lambda t: sawtooth(t, 0.5439), n=120, nights=400)


def power(star, frequency, method, device, **settings):
    return gpuvar.periodogram(batch(star), frequency, method, device, **settings)[0]


def least_squares(star, frequency, order=1):
    """The share of the variance explained, by a singular value decomposition at each frequency."""
    time, mag, err = star
    angle = 2 * np.pi * (frequency[:, None] * (time - time[0]) % 1)
    terms = [f(k * angle) for k in range(1, order + 1) for f in (np.cos, np.sin)]
    design = np.stack([np.ones_like(angle), *terms], -1) / err[:, None]
    basis, singular, _ = np.linalg.svd(design, full_matrices=False)
    values = (mag - np.average(mag, weights=err**-2)) / err
    kept = singular > 1e-6 * singular[:, :1]
    return ((values @ basis * kept) ** 2).sum(1) / (values @ values)


@pytest.mark.parametrize("n", [12, 300, 5000])
def test_lomb_scargle_is_astropys_over_ten_years_to_100_cycles_a_day(device, n):
    star = observed(lambda t: sawtooth(t, 0.0613), n=n, nights=3650)
    frequency = np.arange(1, 1_500_001) * (100 / 1_500_000)
    ours = power(star, frequency, "gls", device)
    whole = (15_000 * np.arange(1, 6)[:, None] + np.arange(-9, 9)).ravel()
    some = np.r_[0:40, whole, np.argsort(ours)[-40:], 0 : len(ours) : 1499, len(ours) - 1]
    exact = LombScargle(*star).power(frequency[some], method="cython")
    np.testing.assert_allclose(ours[some], exact, atol=POWER)


@given(st.integers(5, 700), st.integers(1, 6000), st.floats(-3, 0), st.booleans(), st.booleans())
def test_lomb_scargle_on_any_grid(n, count, log_step, descending, uneven):
    random = np.random.default_rng(n)
    time, mag, err = observed(lambda t: 0.1 * np.sin(t), n=n, nights=60, seed=count)
    star = time, mag, err * np.exp(random.normal(0, 1.5, n))
    frequency = 0.002 + 10**log_step / 20 * np.arange(count)
    frequency = frequency * random.uniform(1, 1.1, count) if uneven else frequency
    frequency = frequency[::-1] if descending else frequency
    some = np.unique(np.linspace(0, count - 1, 60).astype(int))
    ours = power(star, frequency, "gls", Cpu(2))
    np.testing.assert_allclose(ours[some], least_squares(star, frequency[some]), atol=POWER)


@pytest.mark.parametrize("harmonics", [2, 5])
def test_several_harmonics_are_astropys(device, harmonics):
    frequency = np.linspace(0.002, 6, 12_000)
    ours = power(PULSATOR, frequency, "mhaov", device, harmonics=harmonics)
    some = np.r_[0:10, 1990:2005, 0:12_000:37, ours.argmax()]
    exact = LombScargle(*PULSATOR, nterms=harmonics).power(frequency[some], method="chi2")
    np.testing.assert_allclose(ours[some], exact, atol=POWER)


def test_box_least_squares_is_astropys_but_wraps_every_box(device):
    time, mag, err = star = observed(lambda t: eclipses(t, 2.7, (0.5, 0)), n=150, nights=400)
    frequency = np.append(np.random.default_rng(0).uniform(0.1, 5, 60), 1 / 2.7)
    ours = power(star, frequency, "bls", device, bins=64, durations=(4 / 64, 12 / 64), growth=1)
    search, durations = BoxLeastSquares(time, -mag, err), np.arange(4, 13) / 64
    snr = [search.power([1 / f], durations / f, "snr", oversample=4).power[0] for f in frequency]
    chi2 = (((mag - np.average(mag, weights=err**-2)) / err) ** 2).sum()
    # astropy passes over most of the boxes that straddle the first time's phase.
    assert np.mean(np.abs(ours - np.square(snr) / chi2) < 1e-5) > 0.75
    assert ours[-1] == pytest.approx(snr[-1] ** 2 / chi2, abs=1e-5)

    weight = err**-2 / (err**-2).sum()
    signal = weight * (mag - weight @ mag)
    bins = (frequency[:, None] * (time - time[0]) % 1 * 64).astype(int)
    since = (bins[:, None] - np.arange(64)[:, None]) % 64
    inside = since[:, None] < np.arange(4, 13)[:, None, None]
    s, r = np.maximum(inside @ signal, 0), inside @ weight
    best = (s**2 / (r * (1 - r) + 1e-12)).max((1, 2)) / (signal @ mag)
    np.testing.assert_allclose(ours, best, atol=1e-5)


@pytest.mark.parametrize("n", [3, 17, 256, 1500, 9000])
def test_string_length_is_clarkes(device, n):
    time, mag, _ = star = observed(lambda t: sawtooth(t, 0.5439), n=n)
    frequency = np.append(np.random.default_rng(1).uniform(0, 20, 36), 1 / 0.5439)
    exact = [string_length(time - time[0], mag, f) * (n - 1) / n for f in frequency]
    error = np.abs(power(star, frequency, "string-length", device) / exact - 1)
    # Some folds of thousands of points have a pair that is nearer in phase than float32 can tell.
    assert np.median(error) < 1e-5 and error.max() < (1e-4 if n < 5000 else 3e-3)


@pytest.mark.parametrize("n", [15, 120, 401])
def test_supersmoother_is_the_supersmoother_packages(device, n):
    time, mag, err = star = observed(lambda t: sawtooth(t, 0.5439), n=n)
    frequency = np.append(np.random.default_rng(2).uniform(0.01, 20, 18), 1 / 0.5439)
    flat = np.abs((mag - np.average(mag, weights=err**-2)) / err).mean()
    fits = [SuperSmoother(period=1 / f).fit(time - time[0], mag, err) for f in frequency]
    exact = [1 - fit.cv_error(skip_endpoints=False) / flat for fit in fits]
    np.testing.assert_allclose(power(star, frequency, "supersmoother", device), exact, 1e-3, POWER)


def test_the_window_and_its_peaks(device):
    time, _, err = PULSATOR
    frequency = np.linspace(0, 3, 3001)
    turns = np.exp(2j * np.pi * np.outer(frequency, time - time[0]))
    exact = np.abs(np.average(turns, 1, err**-2)) ** 2
    np.testing.assert_allclose(power(PULSATOR, frequency, "window", device), exact, atol=1e-5)
    period, height = window_peaks(batch(PULSATOR), device)
    assert period[0, 0] == pytest.approx(1, abs=2e-4)
    assert height[0, 0] == pytest.approx(exact[1000], abs=0.01)


def test_false_alarms_are_astropys():
    curves, reference = batch(PULSATOR, PULSATOR), LombScargle(*PULSATOR)
    limits = {"minimum_frequency": 1e-6, "maximum_frequency": 20, "samples_per_peak": 50}
    chances, powers = [0.1, 1e-3, 1e-8], [0.2, 0.3, 0.5]
    level = false_alarm_level(curves, [chances], 20)
    np.testing.assert_allclose(level[1], reference.false_alarm_level(chances, **limits), 1e-4)
    expected = reference.false_alarm_probability(powers, **limits)
    np.testing.assert_allclose(false_alarm_probability(curves, [powers], 20)[0], expected, 1e-3)


@pytest.mark.parametrize("method", ["gls", "mhaov", "bls", "window"])
def test_noise_at_whole_number_times_stays_between_0_and_1_up_to_nyquist(device, method):
    star = np.arange(200.0), np.random.default_rng(3).normal(size=200), np.ones(200)
    ours = power(star, np.linspace(0, 0.5, 1001), method, device)
    assert ours.min() >= 0 and ours.max() <= 1
    assert method == "window" or ours.max() < 0.25


def test_daily_sampling_has_no_spike_at_whole_frequencies(device):
    time = 2459000.0 + np.arange(150)
    star = time, np.sin(2 * np.pi * time / 7.3), np.full(150, 0.1)
    frequency = np.linspace(0, 5, 5001)
    ours = power(star, frequency, "gls", device)
    np.testing.assert_allclose(ours, least_squares(star, frequency), atol=POWER)
    for method in ("mhaov", "bls", "supersmoother"):
        assert np.abs(power(star, np.arange(1.0, 6), method, device)).max() < 0.05
    in_time_order = power(star, [0.0], "string-length", device)[0]
    assert power(star, np.arange(1.0, 6), "string-length", device) == pytest.approx(in_time_order)


@pytest.mark.parametrize("method", METHODS)
def test_frequency_0_is_finite_and_the_same_on_a_small_and_a_large_grid(device, method):
    small, large = (power(PULSATOR, np.arange(n) * 1e-3, method, device) for n in (50, 1000))
    assert np.isfinite(large).all()
    np.testing.assert_allclose(small, large[:50], atol=POWER)


def test_five_points_by_hand(device):
    # Weights 1, 1, 1/4, 1, 1 at phases 0, 1/4, 1/2, 3/4, 0. The mean is 1 and chi-square is 6.
    # The fit leaves 2 within phase 0, and the contrast (2 + 1 - 0 - 0)^2 / (1/2 + 1 + 4 + 1).
    time, mag, err = np.arange(5) / 4, np.array([1.0, 0, 1, 0, 3]), np.array([1.0, 1, 2, 1, 1])
    for scale in (1, 2):
        ours = power((time, mag, scale * err), [1.0], "gls", device)
        assert ours[0] == pytest.approx(1 - (2 + 9 / 6.5) / 6, abs=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_threads_batches_and_bad_neighbours_change_nothing(method):
    star, long = observed(np.sin, n=30), observed(np.sin, n=600, seed=1)
    bad = [([], [], []), ([1, 2], [3, 4], [1, 1]), (star[0], np.full(30, 14.2), star[2])]
    for count in (562, 7000):
        frequency = np.linspace(0.01, 5, count)
        alone = power(star, frequency, method, Cpu(1))
        np.testing.assert_array_equal(power(star, frequency, method, Cpu(8)), alone)
        for threads in (1, 7, 28):
            together = gpuvar.periodogram(batch(*bad, star, long), frequency, method, Cpu(threads))
            np.testing.assert_array_equal(together[3], alone)
            assert np.isnan(together[:3]).all()


def test_bands_are_centred_apart(device):
    time, mag, err = PULSATOR
    band, frequency = np.where(time > np.median(time), "g", "V"), np.linspace(0.001, 3, 3000)
    powers = [
        gpuvar.periodogram(
            gpuvar.LightCurves.from_arrays(
                [time], [mag + shift * (band == "g")], [err], bands=[band]
            ),
            frequency,
            device=device,
        )
        for shift in (0, 3)
    ]
    np.testing.assert_allclose(*powers, atol=1e-5)
    assert 1 / frequency[powers[1].argmax()] == pytest.approx(0.5439, abs=1e-3)


def test_units_rows_of_frequencies_and_the_default_grid(device):
    curves = batch(PULSATOR, PULSATOR)
    frequency = frequency_grid(curves, min_period=0.2)
    whole = gpuvar.periodogram(curves, (frequency / u.day).to(u.Hz), device=device, progress=True)
    assert 1 / frequency[whole[0].argmax()] == pytest.approx(0.5439, abs=2e-4)
    own = gpuvar.periodogram(curves, [frequency[5:9], frequency[50:54]], device=device)
    np.testing.assert_allclose(own, [whole[0, 5:9], whole[1, 50:54]], atol=POWER)


def test_a_result_on_disk_takes_little_memory(tmp_path):
    curves, frequency = batch(*[PULSATOR] * 150), np.linspace(0.01, 20, 200_000)
    out = np.lib.format.open_memmap(tmp_path / "power.npy", "w+", np.float32, (150, 200_000))
    expected = power(PULSATOR, frequency, "gls", Cpu(1))
    tracemalloc.start()
    gpuvar.periodogram(curves, frequency, device=Cpu(1), out=out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < out.nbytes / 8
    np.testing.assert_array_equal(out[-1], expected)


@pytest.mark.parametrize(
    ("frequency", "options", "words"),
    [
        ([], {}, "1 to"),
        ([-1, 1], {}, "from 0"),
        ([1, np.nan], {}, "from 0"),
        ("fast", {}, "numbers"),
        (["one"], {}, "cycles a day"),
        (np.ones((2, 2)), {}, "a row a star"),
        ([1], {"method": "auto"}, "unknown method"),
        ([1], {"harmonics": 3}, "gls does not take"),
        ([1], {"method": "mhaov", "harmonics": 6}, "1 to 5"),
        ([1], {"method": "bls", "durations": (0.5, 2)}, "share of a cycle"),
        ([1], {"out": np.empty((1, 2))}, "shape"),
    ],
)
def test_refusals(frequency, options, words):
    with pytest.raises(gpuvar.GpuvarError, match=words):
        gpuvar.periodogram(batch(PULSATOR), frequency, device="cpu", **options)


@pytest.mark.slow
def test_a_result_beyond_memory_is_refused_at_once():
    curves = gpuvar.LightCurves.from_arrays([[]] * 200_000, [[]] * 200_000)
    with pytest.raises(gpuvar.GpuvarError, match="memory map"):
        gpuvar.periodogram(curves, np.linspace(1, 2, 10_000_000), device="cpu")


def test_a_period_is_not_taken_for_a_frequency():
    with pytest.raises(gpuvar.GpuvarError, match="cycles a day"):
        gpuvar.periodogram(batch(observed(np.sin)), [1] * u.day)
