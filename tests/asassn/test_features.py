"""Table 2, against NumPy and SciPy."""

import numpy as np
import pyarrow as pa
import pytest
import references as ref
from scipy import stats

import gpuvar
from gpuvar.models.asassn.features import (
    V1,
    V2,
    feature_columns,
    feature_names,
    like_cycles,
    measure_features,
)
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.methods.search import Search

PERIOD = 0.5731
TIME, MAG, ERR = STAR = ref.observed(lambda t: ref.sawtooth(t, PERIOD) + 1e-4 * (t - t[0]))


def series(order, epoch=0.0):
    """The sine terms, the cosine terms and the chi-square per degree of freedom."""
    angle = 2 * np.pi * np.outer((TIME - epoch) / PERIOD % 1, np.arange(1, order + 1))
    design = np.column_stack([np.sin(angle), np.cos(angle), np.ones(len(TIME))]) / ERR[:, None]
    terms, (chi2,), *_ = np.linalg.lstsq(design, MAG / ERR)
    return terms[:order], terms[order:-1], chi2 / (len(TIME) - 2 * order - 1)


def reference():
    a, b, _ = series(6)
    phase = np.linspace(0, 1, 5000)
    angle = 2 * np.pi * np.outer(phase, np.arange(1, 7))
    a, b, _ = series(6, PERIOD * phase[(np.sin(angle) @ a + np.cos(angle) @ b).argmax()])
    size, phi = np.hypot(a, b), np.arctan2(-b, a)
    chi2 = {order: series(order)[2] for order in range(4, 17)}
    low, lower, median, upper, high = np.percentile(MAG, [5, 25, 50, 75, 95])
    deviation = MAG - MAG.mean()
    return {
        "log_period": np.log10(PERIOD),
        **{f"{name}{k}": terms[k - 1] for name, terms in (("a", a), ("b", b)) for k in (2, 4)},
        **{f"r{i}{j}": size[i - 1] / size[j - 1] for i in (2, 3, 4) for j in range(1, i)},
        **{f"phi{k}1": (phi[k - 1] - k * phi[0]) % (2 * np.pi) for k in (2, 3, 4)},
        "best_order": min(chi2, key=chi2.get),
        "chi2_dof": min(chi2.values()),
        "spread": high - low,
        "skew": stats.skew(MAG),
        "kurtosis": stats.kurtosis(MAG),
        "m_test": (MAG.max() - median) / np.ptp(MAG),
        "iqr": upper - lower,
        "high_low": np.sqrt(
            np.mean(deviation[deviation > 0] ** 2) / np.mean(deviation[deviation <= 0] ** 2)
        ),
        "rms": np.sqrt(np.mean((MAG - median) ** 2)),
        "sigma": MAG.std(ddof=1),
        "mad": stats.median_abs_deviation(MAG),
        "inverse_eta": MAG.var(ddof=1) / np.mean(np.diff(MAG) ** 2),
        "slope": stats.linregress(TIME, MAG).slope,
    }


def test_every_feature_of_the_light_curve(device):
    curves, expected = ref.batch(STAR), reference()
    search, colours = Search.begin(curves, device, PeriodRange()), np.full((1, 7), np.nan, "f4")
    row = measure_features(search, *map(device.to_device, (np.array([1 / PERIOD]), colours)))
    found = dict(zip(feature_names(), device.to_host(row).T, strict=True))
    assert (len(V1), len(V2), {*V1, *V2}) == (28, 17, set(feature_columns()))
    assert {name for name in found if np.isfinite(found[name][0])} == set(expected)
    for name, value in expected.items():
        assert found[name][0] == pytest.approx(value, rel=1e-3, abs=5e-4 * (name[0] in "ab")), name


def test_the_features_command_joins_the_colours_and_spares_bad_stars(device):
    row = {"parallax": 10, "g_mag": 12.5, "bp_mag": 13, "rp_mag": 12, "j_mag": 11, "h_mag": 10.4}
    row |= {"k_mag": 10, "w1_mag": 9.9, "w2_mag": 9.7, "source_id": 0}
    stars = pa.Table.from_pylist([row])
    curves = ref.batch(STAR, (TIME[:3], MAG[:3], ERR[:3]))
    good, bad = gpuvar.extract_features(curves, "asassn", device, stars=stars).to_pylist()
    expected = {
        "j_k": 1,
        "j_h": 0.6,
        "bp_rp": 1,
        "w1_w2": 0.2,
        "abs_g": 7.5,
        "w_rp": 5.7,
        "w_jk": 4.314,
    }
    assert {name: good[name] for name in expected} == pytest.approx(expected, 1e-3)
    assert good["log_period"] == pytest.approx(np.log10(PERIOD), 1e-3)
    assert (bad["status"], {bad[name] for name in feature_columns()}) == ("too_few_points", {None})


def test_multiples_of_the_period_are_recognised(device):
    binary = ref.observed(lambda t: ref.eclipses(t, 2.3, (0.7, 0.1), tide=0.02))
    search = Search.begin(ref.batch(*[STAR] * 5, binary), device, PeriodRange())
    periods = np.array([*(PERIOD * np.arange(1, 6)), 2.3])
    cycles = like_cycles(search, device.to_device(1 / periods)).cycles
    assert device.to_host(cycles).tolist() == [1, 2, 3, 4, 5, 1]
