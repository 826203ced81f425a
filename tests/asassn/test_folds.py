"""The kernels behind the types, against scikit-learn, astropy and closed forms."""

from dataclasses import replace

import numpy as np
import pytest
from optional import arrays, given, optional, st
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import gpuvar
from gpuvar.inference.forest import Forest
from gpuvar.types.folds import regress

LombScargle = optional("astropy.timeseries", "LombScargle")

RANDOM = np.random.default_rng(4)
TIME = np.sort(RANDOM.uniform(0, 900, 1500))


def batch(time, *mags):
    return gpuvar.LightCurves.from_arrays([time] * len(mags), mags, [time * 0 + 0.01] * len(mags))


def folded(series, frequency):
    device = series.device
    out = regress(series, device.to_device(np.array(frequency, float)))
    return device.records(out.summaries, "FoldSummary"), device.records(out.shapes, "EclipseShape")


@pytest.mark.parametrize("phased", [True, False])
@pytest.mark.slow
def test_amplitude_and_score_are_scikit_learns(prepared, phased):
    curves, truth = gpuvar.simulate(18, 200, seed=2)
    frequency = phased / np.nan_to_num(truth["period"].to_numpy(), nan=50)
    series, stars = prepared(curves)
    ours = folded(series, frequency[:, None])[0][:, 0]
    errors = []
    for star, f, found, rows in zip(
        stars, frequency, ours, np.arange(3600).reshape(18, -1), strict=True
    ):
        time, mag = curves.time[rows] - star["origin"], curves.mag[rows]
        x = (time * f % 1 if phased else time)[:, None]
        depth, leaf = (10, 2) if phased else (16, 1)
        forest = RandomForestRegressor(800, max_depth=depth, min_samples_leaf=leaf, random_state=0)
        errors.append(found["range"] * star["scale"] / np.ptp(forest.fit(x, mag).predict(x)) - 1)
        assert found["score"] == pytest.approx(forest.score(x, mag), abs=0.03)
        steps = np.diff(mag[np.argsort(x[:, 0])][np.r_[0:200, 0]])
        theta = (steps**2).sum() / (200 * mag.var())
        assert found["string"] == pytest.approx(theta * 199 / 400, 1e-4)
    assert np.median(np.abs(errors)) < 0.02
    assert np.quantile(np.abs(errors), 0.9) < 0.05


def test_eclipse_depths_epoch_and_secondary_minimum(prepared):
    def dip(centre):
        return np.exp(-((((TIME / 2.5 - centre + 0.5) % 1 - 0.5) / 0.04) ** 2))

    series, stars = prepared(batch(TIME, 14 + 0.8 * dip(0.3) + 0.2 * dip(0.7), 14 + 0.8 * dip(0.3)))
    summaries, shapes = folded(series, [[0.4], [0.4]])
    both, one = shapes[:, 0]
    assert both["depth"] * stars["scale"][0] == pytest.approx(0.8, abs=0.01)
    assert both["minima_ratio"] == pytest.approx(0.25, abs=0.01)
    assert both["dip"] > 0.25 > one["dip"]
    np.testing.assert_allclose(summaries["faintest"] / 2.5 % 1, 0.3, atol=0.003)


def test_rucinskis_terms_are_those_of_the_flux(prepared):
    angle = 2 * np.pi * (TIME / 0.37 + 0.123)
    flux = 0.88 - 0.14 * np.cos(2 * angle) - 0.02 * np.cos(4 * angle)
    shape = folded(prepared(batch(TIME, -2.5 * np.log10(flux)))[0], [[1 / 0.37]])[1][0, 0]
    assert (shape["a2"], shape["a4"]) == pytest.approx((-0.14, -0.02), abs=1e-3)


@given(st.data(), st.integers(10, 60))
def test_the_regression_stays_within_any_data(prepared, data, n):
    time = data.draw(arrays(float, n, elements=st.floats(0, 300, width=32), unique=True))
    mag = data.draw(arrays(float, n, elements=st.floats(-1024, 1024, width=16)))
    series, (star,) = prepared(batch(time, mag))
    summaries, _ = folded(series, [[data.draw(st.floats(1e-3, 20)), 0]])
    assert ((summaries["range"] >= 0) & (summaries["score"] <= 1)).all()
    assert (summaries["range"] * star["scale"] <= np.ptp(mag) * 1.001).all()


def test_a_band_is_searched_as_astropy_does_it_and_after_prewhitening(prepared, device):
    time, noise = TIME[::6], RANDOM.normal(0, 0.05, 250)
    slow = 0.04 * np.sin(2 * np.pi * time / 61) + noise
    modes = 0.3 * np.sin(2 * np.pi * time * 2.7) + 0.05 * np.sin(2 * np.pi * time * 2.01) + noise
    series, _ = prepared(batch(time, slow, modes, modes))
    bands = device.to_device(np.array([[0, 0.2, 0], [1.5, 2.8, 2.7], [0, 0, 0]]))
    found = device.records(
        series.launch("search_band", search=series.search, bands=bands).peaks, "BandPeak"
    )
    grid = np.linspace(1 / 900, 0.2, 20_000)
    power = LombScargle(time, slow).power(grid)
    assert found["frequency"] == pytest.approx([grid[power.argmax()], 2.01, 0], abs=1e-4)
    assert found["power"][0] == pytest.approx(power.max(), abs=0.02)


@pytest.fixture(scope="module")
def grown():
    features = np.random.default_rng(0).normal(size=(600, 4)).round(1).astype(np.float32)
    answers = (features[:, 0] > 0).astype(int) + (features[:, 1] * features[:, 2] > 0.3)
    fitted = RandomForestClassifier(30, min_samples_leaf=3, random_state=0).fit(features, answers)
    return fitted, Forest.from_sklearn(fitted, "abcd", "xyz")


def test_a_stored_forest_predicts_as_scikit_learn_does(grown, device):
    fitted, forest = grown
    rows = (np.random.default_rng(1).normal(size=(300, 4)) * 20).round() / 20  # Some on thresholds.
    rows = rows.astype(np.float32)
    rows[::7, 1] = np.nan
    stored = Forest.from_bytes(forest.to_bytes())
    chances = device.to_host(stored.predict(device.to_device(rows[:, ::-1]), "dcba", device))
    expected = fitted.predict_proba(np.nan_to_num(rows, nan=-1e9))
    np.testing.assert_allclose(chances, expected, atol=2e-3)


@pytest.mark.parametrize("part", ["feature", "threshold", "sign", "votes", "output"])
def test_a_damaged_forest_is_refused(grown, part):
    _, forest = grown
    damaged = replace(forest.trees, **{part: getattr(forest.trees, part)[:-1]})
    for stored in (damaged.to_bytes(), forest.to_bytes()[:200]):
        with pytest.raises(gpuvar.GpuvarError, match="damaged"):
            Forest.from_bytes(stored)
