"""`find_periods` and `gpuvar periods` by each method, and the fits at given periods."""

import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from optional import given, optional, st
from references import batch, eclipses, observed, sawtooth, string_length
from scipy.ndimage import maximum_filter1d

import gpuvar
from gpuvar.device import Cpu
from gpuvar.periods import fits
from gpuvar.periods.centred import Centred
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.methods import asassn, statistics
from gpuvar.periods.methods.search import Search
from gpuvar.periods.methods.sweeps import grid_peaks_on, power_on
from gpuvar.periods.series import Series

LombScargle = optional("astropy.timeseries", "LombScargle")
SuperSmoother = optional("supersmoother", "SuperSmoother")

METHODS = ["gls", "mhaov", "bls", "string-length", "supersmoother", "asassn"]
RR_LYRAE = observed(lambda t: sawtooth(t, 0.5439), n=150, nights=300)
NEAR = {"min_period": 0.3, "max_period": 1.0}
"""A range that holds aliases of that star's period, but no multiple."""


def search(star, method, device, **options):
    return gpuvar.find_periods(batch(star), method, device, **options).to_pylist()[0]


def sinusoid(period, amplitude=0.2):
    return lambda time: amplitude * np.sin(2 * np.pi * time / period)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_gives_the_period_and_the_default_searchs_columns(device, method):
    time, mag, err = RR_LYRAE
    few = [(time[:n], mag[:n], err[:n]) for n in (0, 1, 2, 3, 5)]
    others = [(time, 0 * mag + 14.2, err), (time[0] + time * 1e-5 % 0.01, mag, err), *few]
    curves = batch(RR_LYRAE, *others, (time * 1e5, mag, err))
    table, default = (gpuvar.find_periods(curves, m, device, **NEAR) for m in (method, "auto"))
    assert table.column_names[:13] == default.column_names[:13]
    assert table["status"] == default["status"]
    assert table["best_period"].null_count == len(curves) - 1
    row, expected = table.to_pylist()[0], default.to_pylist()[0]
    assert row["period"] == pytest.approx(0.5439, rel=2e-4)
    assert abs(row["period"] - 0.5439) < 4 * row["period_err"]
    assert row["false_alarm"] < 1e-20 and row["alias_period"] is None
    assert row["amplitude"] == pytest.approx(expected["amplitude"], rel=0.1)
    assert abs((row["epoch"] - expected["epoch"] + 0.27) % 0.5439 - 0.27) < 0.02
    assert row == search(RR_LYRAE, method, device, **NEAR) or device.name != "cpu"


@pytest.mark.parametrize("method", METHODS)
def test_a_mistyped_date_bad_rows_and_a_band_offset_leave_the_period(device, method):
    time, mag, err = (column.copy() for column in RR_LYRAE)
    band = np.where(time > np.median(time), "g", "V")
    time[3], mag[5], mag[9] = time[3] * 10, np.nan, np.inf
    curves = gpuvar.LightCurves.from_arrays([time], [mag + 2 * (band == "g")], [err], bands=[band])
    row = gpuvar.find_periods(curves, method, device, **NEAR).to_pylist()[0]
    assert row["period"] == pytest.approx(0.5439, rel=2e-4)
    assert row["baseline"] < 300 and row["n_dropped"] == 2


@pytest.mark.parametrize("method", ["gls", "asassn"])
def test_the_origin_of_time_and_the_scale_do_not_matter(device, method):
    time, mag, err = observed(sinusoid(0.06), n=100, nights=200)
    stars = [(time, mag, err), (time - 2459000, mag, err)]
    stars += [(time, scale * mag, scale * err) for scale in (1e-6, 1e6)]
    periods = gpuvar.find_periods(batch(*stars), method, device, max_period=0.1)["best_period"]
    np.testing.assert_allclose(periods, 0.06, 1e-5)
    np.testing.assert_allclose(periods, periods[0].as_py(), 1e-7)


@pytest.mark.parametrize("method", ["gls", "mhaov", "bls", "string-length"])
def test_peaks_are_the_periodograms_highest_however_the_grid_is_cut(method):
    statistic, found = statistics.SEARCHES[method], []
    for threads in (7, 1):
        series = Series.prepare(batch(RR_LYRAE), Cpu(threads), PeriodRange(0.2, 100))
        begun = Search.of(series, Centred.of(series), statistic)
        found.append(begun.peaks(16))
    np.testing.assert_array_equal(found[0].frequency, found[1].frequency)
    assert begun.peaks(1).frequency[0, 0] == found[0].frequency[0, 0]
    power = np.nan_to_num(power_on(begun.batch, statistic.rough, begun.grids)[0], nan=-np.inf)
    tops = np.flatnonzero(power == maximum_filter1d(power, 2 * statistic.oversampling + 1))
    grid_peaks = Cpu(1).records(grid_peaks_on(begun.batch, statistic, begun.grids), "GridPeak")
    np.testing.assert_array_equal(
        grid_peaks["place"].ravel() - 1, tops[np.argsort(-power[tops])[:16]]
    )


def test_the_lomb_scargle_peak_is_astropys_and_its_aliases_are_flagged(device):
    row = search(RR_LYRAE, "gls", device, peaks=3)
    reference = LombScargle(*RR_LYRAE)
    fine = np.linspace(1.838, 1.839, 1001)
    assert 1 / row["best_period"] == pytest.approx(fine[reference.power(fine).argmax()], abs=5e-6)
    assert row["peak1_power"] == pytest.approx(reference.power(fine).max(), abs=1e-4)
    chance = reference.false_alarm_probability(row["peak1_power"], maximum_frequency=20)
    assert row["false_alarm"] == pytest.approx(chance, rel=0.05, abs=0)
    assert [row[f"peak{i}_alias"] for i in (1, 2, 3)] == [False, True, True]


def test_errors_match_the_scatter_and_false_alarms_are_as_rare_as_stated():
    def table(signal):
        stars = [observed(signal, seed, n=60, nights=100) for seed in range(300)]
        return gpuvar.find_periods(batch(*stars), "gls", Cpu(1), min_period=0.3)

    found = table(sinusoid(3.3))
    pulls = (found["best_period"].to_numpy() - 3.3) / found["period_err"].to_numpy()
    assert 0.8 < pulls.std() < 1.2
    assert 0.02 < np.mean(table(np.zeros_like)["false_alarm"].to_numpy() < 0.1) < 0.14


@pytest.mark.parametrize("method", ["auto", "gls", "mhaov", "string-length"])
def test_noise_at_whole_number_times_has_no_period(device, method):
    star = np.arange(200.0), np.random.default_rng(3).normal(size=200), np.ones(200)
    row = search(star, method, device, min_period=2)
    assert row["status"] == "ok" and row["period"] is None


def test_daily_sampling_gives_the_longest_alias_and_flags_the_others(device):
    time = 2459000.0 + np.arange(150)
    noise = np.random.default_rng(0).normal(0, 0.01, 150)
    star = time, sinusoid(7.3)(time) + noise, np.full(150, 0.01)
    row = search(star, "gls", device, min_period=0.2, peaks=5)
    assert row["period"] == pytest.approx(7.3, rel=1e-3)
    assert 1 / row["alias_period"] == pytest.approx(1 - 1 / 7.3, rel=1e-3)
    assert all(row[f"peak{i}_alias"] for i in range(2, 6))
    assert search(star, "auto", device, min_period=0.2)["alias_period"] is not None


@pytest.mark.parametrize("method", ["mhaov", "string-length", "supersmoother"])
def test_even_sampling_gives_the_period_or_a_multiple_and_no_aliass_multiple(device, method):
    time, random = 2459000.0 + np.arange(150), np.random.default_rng(0)
    periods = random.uniform(2.3, 12, 12)
    stars = [
        (time, sinusoid(p)(time) + random.normal(0, 0.02, 150), 0.02 + 0 * time) for p in periods
    ]
    found = gpuvar.find_periods(batch(*stars), method, device, min_period=0.7, max_period=40)
    cycles = found["best_period"].to_numpy() / periods
    np.testing.assert_allclose(cycles, np.rint(cycles), 5e-3)


def test_even_sampling_leaves_a_binary_whose_second_harmonic_is_aliased(device):
    time = 2459000.0 + np.arange(200)
    mag = eclipses(time, 3.137, (0.3, 0.2), 0.06) + np.random.default_rng(0).normal(0, 0.01, 200)
    row = search((time, mag, np.full(200, 0.01)), "mhaov", device)
    assert row["period"] == pytest.approx(3.137, rel=1e-3)


@pytest.mark.parametrize("method", ["auto", "gls"])
def test_a_trend_that_shows_as_one_day_is_flagged(device, method):
    row = search(observed(sinusoid(2500)), method, device, min_period=0.7, max_period=50)
    assert row["period"] == pytest.approx(1, abs=1e-3) and row["alias_period"] > 1000


def test_a_contact_binary_peaks_at_half_its_orbit_and_not_at_a_day(device):
    star = observed(lambda t: eclipses(t, 0.2723, (0.12, 0.08), 0.05, tide=0.2))
    assert search(star, "gls", device)["period"] == pytest.approx(0.2723 / 2, rel=1e-5)
    assert search(star, "auto", device)["period"] == pytest.approx(0.2723, rel=1e-5)


@pytest.mark.parametrize("method", ["auto", "gls"])
def test_prewhitening_finds_further_periods(device, method):
    star = observed(lambda t: sawtooth(t, 0.5439) + sinusoid(0.4051, 0.05)(t), nights=500)
    row = search(star, method, device, prewhiten=2)
    assert row["period_2"] == pytest.approx(0.4051, rel=1e-4)
    assert row["amplitude_2"] == pytest.approx(0.1, rel=0.1)
    assert row["false_alarm_2"] < 1e-20 and row["false_alarm_3"] > 1e-3


@given(st.data(), st.integers(0, 25), st.sampled_from(METHODS))
def test_any_numbers_give_a_status_and_no_infinity(data, n, method):
    times = st.floats(0, 20) | st.integers(0, 20).map(float)
    numbers = st.floats(-1e30, 1e30) | st.floats(10, 11) | st.just(np.nan)
    star = [data.draw(st.lists(kind, min_size=n, max_size=n)) for kind in (times, numbers, numbers)]
    row = search(star, method, Cpu(1), min_period=0.5, peaks=2, prewhiten=1)
    assert (row["status"] == "ok") == (row["best_period"] is not None)
    assert all(np.isfinite(value) for value in row.values() if isinstance(value, float))


def test_eighty_years_take_little_memory_or_are_refused_at_once():
    star = observed(sinusoid(331.0), n=20_000, nights=29_000)
    search(RR_LYRAE, "gls", Cpu(1))  # imports
    tracemalloc.start()
    row = search(star, "gls", Cpu(1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert row["period"] == pytest.approx(331, rel=1e-4) and peak < 20e6
    assert search(star, "string-length", Cpu(1))["status"] == "grid_too_large"
    assert search(star, "string-length", Cpu(1), min_period=200)["status"] == "ok"


def test_no_stars_give_no_rows():
    empty = gpuvar.LightCurves.from_arrays([], [])
    for method in METHODS:
        assert len(gpuvar.find_periods(empty, method, "cpu", peaks=2, prewhiten=1)) == 0
    assert gpuvar.periodogram(empty, [1, 2], device="cpu").shape == (0, 2)


def test_the_recipe_clips_and_measures_string_lengths(device):
    time, mag, _ = RR_LYRAE
    found = search(RR_LYRAE, "asassn", device, **NEAR)
    low, high = np.percentile(mag, [1, 99])
    time, mag = (column[(mag >= low) & (mag <= high)] for column in (time - time[0], mag))
    scale = (len(time) - 1) / len(time)
    for name, frequency in (("string_phase", 1 / found["best_period"]), ("string_time", 1e-4)):
        assert found[name] == pytest.approx(scale * string_length(time, mag, frequency), 1e-4)


def test_the_recipes_box_peak_is_that_of_the_whole_box_search(device):
    stars = [observed(lambda t: eclipses(t, 1.7, (0.4, 0.1)), s, 150, 0.05, 100) for s in range(4)]
    begun = Search.begin(batch(*stars), device, PeriodRange(0.3, 50), asassn.CLIP)
    quick = device.to_host(asassn.nominate(begun).nominees)[:, 11]
    whole = device.to_host(Search.of(begun.series, begun.batch, asassn.BOXES).peaks().frequency)[
        :, 0
    ]
    np.testing.assert_allclose(quick, whole, atol=0.2 / 100)


def test_the_recipe_passes_over_window_peaks_and_deep_boxes(device):
    daily = observed(lambda t: sinusoid(1.0, 0.3)(t) + sinusoid(7.7, 0.04)(t), nights=300)
    assert abs(search(daily, "asassn", device, min_period=0.9)["best_period"] - 1) > 0.001
    begun = Search.begin(batch(observed(sinusoid(300, 2)), RR_LYRAE), device, PeriodRange())
    assert np.isnan(device.to_host(asassn.nominate(begun).nominees)[:, 11]).tolist() == [
        True,
        False,
    ]


def test_a_red_slow_star_may_not_have_a_short_period(device):
    star = observed(sinusoid(13.0), n=300, nights=300)
    colours = pa.table({"source_id": [0, 1], "j_mag": [9.0, 9.0], "k_mag": [8.6, 7.7]})
    curves = batch(star, star, star, observed(sinusoid(150), n=200, nights=400))
    table = gpuvar.find_periods(curves, "asassn", device, stars=colours, min_period=5)
    assert table["slow"].to_pylist() == [False, True, False, True]
    assert table["best_period"][1].as_py() > 25


def test_fourier_fits_are_least_squares_of_the_best_order(device):
    time, mag, err = star = observed(lambda t: eclipses(t, 1.7, width=0.04), n=200)
    found = fits.fourier_fits(batch(star, star), [1.7, np.nan], device)
    angle = 2 * np.pi * np.outer((time - found.origin[0]) / 1.7, np.arange(17))
    trials = {}
    for order in range(4, 17):
        design = np.hstack([np.cos(angle[:, : order + 1]), np.sin(angle[:, 1 : order + 1])])
        terms, chi2, *_ = np.linalg.lstsq(design / err[:, None], mag / err)
        trials[chi2[0] / (200 - 2 * order - 1)] = order, terms, mag - design @ terms
    order, terms, residuals = trials[min(trials)]
    assert found.order.tolist() == [order, 0] and np.isnan(found.residuals[200:]).all()
    assert found.reduced_chi2[0] == pytest.approx(min(trials), rel=1e-4)
    ours = np.append(found.cosine[0, 1 : order + 1], found.sine[0, 1 : order + 1])
    np.testing.assert_allclose(ours, terms[1:], atol=1e-6)
    np.testing.assert_allclose(found.residuals[:200], residuals, atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_fits_with_absurd_errors_or_periods_raise_no_warning(device):
    time, mag, err = RR_LYRAE
    found = fits.fourier_fits(batch((time, mag, 1e-200 * err), RR_LYRAE), [0.5439, 1e200], device)
    assert found.explained[0] > 0.9 and found.reduced_chi2[0] == np.inf
    with pytest.raises(gpuvar.GpuvarError, match="or more"):
        fits.fourier_fits(batch(RR_LYRAE), [1e-320], device)


def test_supersmoother_residuals_scores_and_string_lengths_at_given_periods(device):
    time, mag, err = RR_LYRAE
    curves, reference = batch(RR_LYRAE), SuperSmoother(period=0.5439).fit(time - time[0], mag, err)
    ours = fits.supersmoother_residuals(curves, [0.5439], device)
    np.testing.assert_allclose(
        ours[reference.isort], reference.y - reference.cv_values(), atol=1e-5
    )
    trials = np.array([0.5439, 0.7, np.inf])
    for at, method in ((fits.supersmoother_scores, METHODS[4]), (fits.string_lengths, METHODS[3])):
        expected = gpuvar.periodogram(curves, 1 / trials, method, device)
        np.testing.assert_allclose(at(curves, [trials], device), expected, atol=1e-6)
    with pytest.raises(gpuvar.GpuvarError, match="a period for each"):
        fits.string_lengths(curves, [1, 2], device)


@pytest.mark.slow
def test_the_command(tmp_path):
    pq.write_table(batch(RR_LYRAE).to_table(), tmp_path / "star.parquet")

    def run(options):
        command = [Path(sys.executable).with_name("gpuvar"), "periods", "star.parquet"]
        return subprocess.run(command + options.split(), cwd=tmp_path, capture_output=True)

    assert (
        run("--method asassn --peaks 2 --prewhiten 1 --device cpu -o out.parquet").returncode == 0
    )
    expected = gpuvar.find_periods(tmp_path / "star.parquet", "asassn", "cpu", peaks=2, prewhiten=1)
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == expected.to_pylist()
    refused = run("--method pdm")
    assert refused.returncode != 0 and b"choose auto, gls" in refused.stderr
