"""`gpuvar.classify` from end to end, on good stars and bad."""

import numpy as np
import pyarrow.parquet as pq
import pytest
import references as ref
from optional import arrays, given, st

import gpuvar
from gpuvar.device import Cpu
from gpuvar.taxonomy import GROUPS

PERIOD = 0.5731
TIME, MAG, ERR = STAR = ref.observed(lambda t: ref.sawtooth(t, PERIOD))
ROWS = np.arange(len(TIME))


def classify(*stars, **options):
    return gpuvar.classify(ref.batch(*stars), **options).to_pylist()


def changed(values, rows, to):
    values = values.copy()
    values[rows] = to
    return values


def test_simulated_stars_get_their_groups_and_periods(device):
    curves, truth = gpuvar.simulate(450, seed=7)
    result = gpuvar.classify(curves, device=device)
    scores = gpuvar.evaluate(result, truth)
    assert min(group["recall"] for group in scores["groups"]["by_group"].values()) > 0.85
    assert scores["periods"]["right"] > 0.88
    chances = np.array([result[f"prob_{group}"] for group in GROUPS])
    np.testing.assert_allclose(chances.sum(axis=0), 1, atol=1e-5)
    np.testing.assert_array_equal(chances.max(axis=0), result["probability"])
    assert result.schema.metadata[b"device"].decode() == device.description


def test_a_bad_star_gets_a_status_and_changes_no_other(device):
    bad = {
        "no_data": [(TIME, MAG * np.nan, ERR), ([], [], [])],
        "too_few_points": [(TIME[:n], MAG[:n], ERR[:n]) for n in (1, 2, 3, 5, 9)],
        "too_few_epochs": [(np.full(len(MAG), TIME[0]), MAG, ERR)],
        "constant": [(TIME[:180], np.full(180, 14.2), ERR[:180])],
        "too_short": [(TIME * 1e-6, MAG, ERR)],
        "grid_too_large": [(TIME * 86400, MAG, ERR)],
        "too_many_points": [(np.arange(1_000_001.0), np.zeros(1_000_001), np.ones(1_000_001))],
    }
    first, *middle, last = classify(
        STAR, *(s for v in bad.values() for s in v), STAR, device=device
    )
    assert [row["status"] for row in middle] == [k for k, v in bad.items() for _ in v]
    for column in ("group", "probability", "period", "best_period", "amplitude", "prob_ECL"):
        assert {row[column] for row in middle} == {None}
    assert first == last | {"source_id": 0} == classify(STAR, device=device)[0]


@pytest.mark.parametrize(
    "star",
    [
        (TIME, changed(MAG, [3, 9], [np.nan, np.inf]), ERR),
        (changed(TIME, 5, np.nan), MAG, ERR),
        (
            changed(TIME, ROWS[1::10], TIME[:-1:10]),
            changed(MAG, ROWS[1::10], MAG[:-1:10] + 0.01),
            ERR,
        ),
        (TIME, MAG, changed(ERR, ROWS[::3], 0)),
        (TIME, MAG, changed(ERR, ROWS[::3], np.nan)),
        (TIME, MAG, changed(ERR, 7, 1e-12)),
        (TIME, MAG, ERR * 0),
        (TIME - 2459000, MAG, ERR),
        (changed(TIME, 40, TIME[40] * 10), MAG, ERR),
        (changed(TIME, 40, 0), MAG, ERR),
        (TIME, changed(MAG, [11, 90], [99.99, 5]), ERR),
    ],
    ids=lambda _: "",
)
def test_flawed_rows_leave_the_answer_right(device, star):
    (found,) = classify(star, device=device)
    assert found["group"] == "RRAB"
    assert found["period"] == pytest.approx(PERIOD, rel=1e-5)
    assert found["amplitude"] == pytest.approx(0.8, abs=0.08)
    assert found["mean_mag"] == pytest.approx(14, abs=0.05)


def test_order_and_repeats_of_rows_change_nothing(device):
    orders = [ROWS, ROWS[::-1], np.random.default_rng(0).permutation(ROWS), np.tile(ROWS, 2)]
    rows = classify(*((TIME[i], MAG[i], ERR[i]) for i in orders), device=device)
    assert all(row | {"source_id": 0, "n_points": len(TIME)} == rows[0] for row in rows)


def test_the_scale_of_magnitudes_and_errors_does_not_move_period_or_shape(device):
    scales = [(1, 1), (1, 2), (1e6, 1e6), (1e-6, 1e-6)]
    stars = ref.batch(*((TIME, MAG * a, ERR * b) for a, b in scales))
    table = gpuvar.extract_features(stars, device=device)
    for name in ("best_period", "r21", "phi21", "skew"):
        np.testing.assert_allclose(table[name], table[name][0].as_py(), rtol=1e-5)


def test_the_model_stays_near_the_data_across_a_gap_in_phase(device):
    seen = TIME / PERIOD % 1 < 0.6
    (found,) = classify((TIME[seen], MAG[seen], ERR[seen]), device=device)
    assert found["best_period"] == pytest.approx(PERIOD, rel=1e-4)
    assert found["amplitude"] <= np.ptp(MAG[seen]) + 1e-6


def test_batches_and_threads_change_nothing():
    uneven = [gpuvar.simulate(9, n)[0] for n in (15, 300, 1500)]
    curves = gpuvar.LightCurves.concatenate(uneven)
    expected = gpuvar.classify(curves, device=Cpu(1))
    for threads, batch_stars in [(1, 1), (7, 4), (28, 512)]:
        device = Cpu(threads)
        device.batch_stars = batch_stars
        assert gpuvar.classify(curves, device=device).equals(expected)


def test_no_stars_give_no_rows_and_the_usual_columns():
    empty = gpuvar.classify(gpuvar.LightCurves.from_arrays([], []))
    assert (len(empty), empty.schema) == (0, gpuvar.classify(ref.batch(STAR)).schema)


@given(st.data(), st.integers(10, 80))
def test_any_numbers_give_features_that_are_finite_or_null(data, n):
    time = data.draw(arrays(float, n, elements=st.floats(0, 300), unique=True))
    mag = data.draw(arrays(float, n, elements=st.floats(-1e30, 1e30)))
    err = data.draw(arrays(float, n, elements=st.floats()))
    (features,) = gpuvar.extract_features(ref.batch((time, mag, err))).to_pylist()
    assert all(np.isfinite(value) for value in features.values() if isinstance(value, float))
    (found,) = classify((time, mag, err))
    assert (found["status"] == "ok") == (found["group"] in GROUPS)


def test_a_curve_whose_middle_half_has_one_value_is_classified(device):
    (found,) = classify((TIME, changed(MAG, ROWS[60:190], 14), ERR), device=device)
    assert found["group"] in GROUPS


@pytest.fixture(scope="module")
def crts(survey_data):
    labels = pq.read_table(survey_data / "crts_south" / "catalog.parquet")
    curves = gpuvar.read(survey_data / "crts_south" / "lightcurves.parquet")
    test = labels.filter(np.array(labels["split"]) == "test")["source_id"].to_pylist()
    return curves.take(np.flatnonzero(np.isin(curves.source_id.to_pylist(), test))), labels


@pytest.mark.slow
def test_real_stars(crts, device):
    curves, labels = crts
    scores = gpuvar.evaluate(gpuvar.classify(curves, device=device), labels)
    assert scores["stars"] == 5731
    assert scores["groups"]["right"] >= 0.89
    assert scores["periods"]["right"] >= 0.92
    assert scores["periods"]["within_factor_2"] >= 0.97
    assert scores["periods"]["in_phase"] >= 0.98


@pytest.mark.slow
def test_noise_at_real_times_with_real_errors_is_not_variable(crts, device):
    real = crts[0].take(np.arange(0, 5731, 2))
    noise = 15 + np.random.default_rng(0).normal(size=len(real.time)) * real.mag_err
    columns = (np.split(column, real.offsets[1:-1]) for column in (real.time, noise, real.mag_err))
    rows = gpuvar.classify(gpuvar.LightCurves.from_arrays(*columns), device=device).to_pylist()
    assert np.mean([row["group"] == "NONVAR" and row["period"] is None for row in rows]) >= 0.99


@pytest.mark.parametrize("model", ["general", "asassn"])
def test_even_or_rounded_times_give_the_longest_alias_and_name_another(device, model):
    random = np.random.default_rng(0)
    daily, rounded = 2459000 + np.arange(300.0), np.round(4 * TIME) / 4
    periods = [2.9, 4.3, 7.3, 8.98, 470]
    stars = [
        (t, 14 + 0.4 * np.sin(2 * np.pi * t / p) + random.normal(0, 0.02, len(t)), t * 0 + 0.02)
        for t, p in zip([daily] * 4 + [rounded], periods, strict=True)
    ]
    rows = classify(*stars, model=model, device=device)
    for row, period in zip(rows, periods, strict=True):
        assert row["period"] / period in (pytest.approx(1, abs=0.01), pytest.approx(2, abs=0.02))
    assert all(row["alias_period"] and "alias" in row["reason"] for row in rows[:4])


def test_a_period_outside_the_range_searched_leaves_the_type_in_doubt(device):
    time, noise = (
        np.random.default_rng(0).uniform(0, 900, len(TIME)),
        MAG - ref.sawtooth(TIME, PERIOD),
    )
    stars = ((time, noise + 0.3 * np.sin(2 * np.pi * time / p), ERR) for p in (0.0131, 10.01))
    fast, slow = classify(*stars, max_period=10, device=device)
    assert fast["type"].endswith(":") and "--min-period" in fast["reason"]
    assert slow["type"].endswith(":") and "limit of the range" in slow["reason"]


def test_sparse_five_band_curves(survey_data):
    folder = survey_data / "sdss_rrlyrae"
    found = gpuvar.find_periods(folder / "lightcurves.parquet")
    assert (
        gpuvar.evaluate(found, pq.read_table(folder / "catalog.parquet"))["periods"]["right"]
        >= 0.95
    )
