"""The kernels against george and astropy, and on awkward curves."""

import numpy as np
import pytest
from lpv import reference
from lpv.stars import fading, giant, pack
from optional import given, st

import gpuvar
from gpuvar.device import Cpu
from gpuvar.errors import GpuvarError
from gpuvar.models.lpv.features import curve_features, measure
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.series import Series

PEAK_TOLERANCE, TOLERANCE = 3e-3, 5e-4
AT_A_PEAK = ("LSscore", "LSratio", "period_ratio")


def repeated_times():
    time, mag, err = giant(5)
    time[1::4] = time[:-1:4]
    order = np.lexsort([mag, time])
    return time[order], mag[order], err[order]


CURVES = {
    "mira": giant(0),
    "faint": giant(1, amplitude=0.1, period=75),
    "sparse": giant(2, points=30),
    "precise": giant(3, points=700, noise=0.001, amplitude=5),
    "fading": fading(4),
    "repeated times": repeated_times(),
    "past the grid's Nyquist limit": giant(6, points=400, baseline=9000),
}


def features(curves, device="cpu", **keywords):
    return gpuvar.extract_features(curves, model="lpv", device=device, **keywords).to_pylist()


@pytest.mark.parametrize("name", CURVES)
def test_features_are_those_of_george_and_astropy(name, device):
    time, mag, err = CURVES[name]
    (row,) = features(pack([CURVES[name]]), device)
    frequency = 1 / (row["period_ratio"] * row["lcdur"])
    expected = reference.features(time, mag, err, row["raw_period"], frequency)
    assert len(expected) == 14
    for feature, value in expected.items():
        tolerance = PEAK_TOLERANCE if feature in AT_A_PEAK else TOLERANCE
        assert row[feature] == pytest.approx(value, rel=tolerance), feature


@pytest.mark.parametrize("name", CURVES)
def test_the_process_is_georges_on_the_whole_grid(name, device):
    time, mag, err = CURVES[name]
    measured = measure(pack([CURVES[name]]), device, PeriodRange())
    length = device.to_host(measured.features)[0, list(curve_features()).index("raw_period")]
    _, expected, _ = reference.process(time, mag, err, float(length))
    np.testing.assert_allclose(device.to_host(measured.smooth)[0] + mag.mean(), expected, atol=2e-5)


def test_raw_power_is_that_of_a_dense_generalised_fit(device):
    time, _, _ = curve = giant(7, amplitude=0.15)
    series = Series.prepare(pack([curve]), device, PeriodRange())
    points = device.records(series.search, "Point")
    covariance = np.exp(-np.abs(time[:, None] - time) / 120)
    covariance += np.diag(2 / (len(time) * points["weight"]))
    (row,) = features(pack([curve]), device)
    phase = 2 * np.pi * points["time"] / row["raw_period"]
    columns = np.column_stack([points["value"], np.ones(len(time)), np.cos(phase), np.sin(phase)])
    white = np.linalg.solve(np.linalg.cholesky(covariance), columns)
    flat, fitted = (np.linalg.lstsq(white[:, 1:k], white[:, 0])[1][0] for k in (2, 4))
    assert row["raw_power"] == pytest.approx(1 - fitted / flat, rel=5e-3)


@given(st.integers(0, 999), st.floats(40, 550), st.floats(0.3, 3))
def test_an_injected_period_is_found(seed, period, amplitude):
    (row,) = features(pack([giant(seed, period=period, amplitude=amplitude)]))
    assert row["best_period"] == pytest.approx(period, rel=0.04)


def test_period_limits_bind_the_catalogue_and_not_the_features():
    curves = pack([giant(0)])
    (free,), (bound,) = features(curves), features(curves, min_period=30, max_period=200)
    assert 30 <= bound.pop("best_period") <= 200.001 < free.pop("best_period")
    assert bound == free
    with pytest.raises(GpuvarError, match="starts at periods of 10 d"):
        features(curves, max_period=5)


def test_doubled_errors_quarter_the_chi_square():
    time, mag, err = giant(0)
    once, twice = features(pack([(time, mag, err), (time, mag, 2 * err)]))
    assert twice["rednullchi2"] == pytest.approx(once["rednullchi2"] / 4)
    assert twice["L_m"] == pytest.approx(once["L_m"] / 2)
    assert twice["best_period"] == pytest.approx(once["best_period"])


def test_every_dropped_star_has_a_row_and_a_reason(device):
    time, mag, err = giant(0)
    cases = {
        "ok": giant(0, points=30),
        "too_few_detections": giant(0, points=29),
        "high_von_neumann": (time, 10 + 0.1 * (-1) ** np.arange(len(time)), err),
        "constant": (time, np.full(len(time), 14.2), err),
        "too_few_points": giant(0, points=3),
        "no_data": ([], [], []),
        "too_short": (time / 100, mag, err),
        "grid_too_large": (time * 1000, mag, err),
        "no_magnitudes": (time, mag, err),
    }
    curves = pack(cases.values())
    curves.in_magnitudes[-1] = False
    rows = gpuvar.classify(curves, model="lpv", device=device).to_pylist()
    assert [row["status"] for row in rows] == list(cases)
    assert rows[2]["von_neumann_score"] == pytest.approx(4, rel=0.01)
    assert {row[name] for row in rows[1:] for name in ("prob_lpv", "best_period", "ptp")} == {None}


def test_a_star_ignores_its_batch_the_threads_and_the_order_of_its_rows():
    curves = list(CURVES.values())
    together = features(pack(curves), Cpu(3))
    for curve, expected in zip(curves, together, strict=True):
        order = np.random.default_rng(0).permutation(len(curve[0]))
        (alone,) = features(pack([[column[order] for column in curve]]), Cpu(1))
        assert alone | {"source_id": 0} == expected | {"source_id": 0}


def test_repeated_rows_and_a_mistyped_date_change_nothing():
    curve = giant(0)
    time, mag, err = (np.append(column, column[:20]) for column in curve)
    time[-1] += 1e5
    clean, messy = features(pack([curve, (time, mag, err)]))
    for name in curve_features():
        assert messy[name] == pytest.approx(clean[name], rel=1e-5), name


def test_features_come_from_the_band_with_most_points():
    main, other = giant(0), giant(1, points=40, amplitude=4)
    both = [np.append(a, b) for a, b in zip(main, other, strict=True)]
    (row,) = features(pack([both], bands=[["J"] * 120 + ["H"] * 40]))
    assert (row["band"], row["num_dets"], row["n_points"]) == ("J", 120, 160)
    expected = reference.features(*main, row["raw_period"])
    assert row["ptp"] == pytest.approx(expected["ptp"], rel=TOLERANCE)


@given(
    st.integers(0, 99),
    st.sampled_from([1e-7, 1e-3, 1, 1e6, 1e200]),
    st.sampled_from([np.nan, 1e-200, 1e-6, 1, 1e200]),
    st.sampled_from([0, 90]),
)
def test_features_are_finite_at_any_scale(seed, scale, err_scale, sentinel):
    time, mag, err = giant(seed)
    mag[50:53] += sentinel
    err[::2] *= err_scale
    curves = pack([(time, mag * scale, err), (time, mag * scale, err * np.nan)])
    for row in gpuvar.classify(curves, model="lpv").to_pylist():
        assert row["status"] == "ok" or (scale, row["status"]) == (1e200, "constant")
        if row["status"] == "ok":
            assert np.isfinite([row[name] for name in (*curve_features(), "prob_lpv")]).all()
