"""Made stars of every type, through the whole pipeline."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import gpuvar
from gpuvar.simulation.cadences import ground_cadence
from gpuvar.taxonomy import GROUP_OF_TYPE

COPIES, POINTS = 5, 300
MODELS = ["general", "asassn"]


def wave(time, period, size):
    return size / 2 * np.cos(2 * np.pi * time / period)


def pulsation(period, size, r21, phi21):
    def signal(time, _):
        x = 2 * np.pi * time / period
        shape = sum((r21 ** (k - 1)) * np.cos(k * x + (k - 1) * phi21) for k in range(1, 7))
        return size * shape / np.ptp(shape)

    return signal


def binary(period, depths, width, tide):
    def signal(time, _):
        dips = (np.exp(-((((time / period - at + 0.5) % 1 - 0.5) / width) ** 2)) for at in (0, 0.5))
        return np.dot(depths, list(dips)) + wave(time, period / 2, tide)

    return signal


def wander(time, random, shortest, longest, size, waves=40):
    periods = np.geomspace(shortest, longest, waves) * random.uniform(0.95, 1.05, waves)
    parts = wave(time[:, None] + random.uniform(0, 1e4, waves), periods, size)
    return parts.sum(axis=1) / np.sqrt(waves)


def irregular(shortest, longest, size):
    return lambda time, random: wander(time, random, shortest, longest, size)


def semiregular(period, size):
    return lambda time, random: wave(time, period, size) + wander(time, random, 40, 400, 0.7 * size)


def double_mode(time, random):
    return pulsation(0.38, 0.42, 0.16, 4.8)(time, random) + wave(time, 0.38 / 0.745, 0.2)


def rv_tauri(time, random):
    return pulsation(25, 1.0, 0.2, 5.0)(time, random) + wave(time, 50, 0.35)


def spotted(time, random):
    return wave(time, 7.3, 0.12) * (1 + wander(time, random, 300, 2000, 0.8))


def star(w_jk, bp_rp, j_k, w1_w2=0.0):
    """At 1 kpc, with W_RP equal to W_JK."""
    k_mag, rp_mag = w_jk + 10 + 0.686 * j_k, w_jk + 10 + 1.3 * bp_rp
    colours = {"bp_rp": bp_rp, "j_k": j_k, "j_h": 0.75 * j_k, "w1_w2": w1_w2}
    return {"distance": 1000.0, "k_mag": k_mag, "rp_mag": rp_mag, **colours}


GIANT = star(-6.5, 3.2, 1.3)
STARS = {  # type: signal, period, colours
    "DSCT": (pulsation(0.09, 0.07, 0.08, 4.0), 0.09, star(0.9, 0.45, 0.17)),
    "HADS": (pulsation(0.09, 0.45, 0.38, 4.0), 0.09, star(0.9, 0.45, 0.17)),
    "RRAB": (pulsation(0.5731, 0.95, 0.5, 4.0), 0.5731, star(-0.6, 0.65, 0.3)),
    "RRC": (pulsation(0.31, 0.48, 0.17, 4.7), 0.31, star(-0.2, 0.45, 0.18)),
    "RRD": (double_mode, (0.38, 0.38 / 0.745), star(-0.4, 0.5, 0.22)),
    "DCEP": (pulsation(5.3, 0.85, 0.42, 4.5), 5.3, star(-5.1, 1.1, 0.55)),
    "DCEPS": (pulsation(2.3, 0.38, 0.12, 4.5), 2.3, star(-4.4, 0.9, 0.45)),
    "CWB": (pulsation(2.7, 0.85, 0.42, 4.3), 2.7, star(-2.4, 0.85, 0.42)),
    "CWA": (pulsation(14.3, 1.0, 0.25, 4.4), 14.3, star(-4.2, 1.1, 0.55)),
    "RVA": (rv_tauri, 50, star(-4.9, 1.2, 0.65)),
    "ROT": (spotted, 7.3, star(3.5, 1.3, 0.7)),
    "EA": (binary(2.37, (0.8, 0.3), 0.03, 0.01), 2.37, star(1, 0.7, 0.3)),
    "EB": (binary(0.83, (0.45, 0.1), 0.07, 0.17), 0.83, star(0.8, 0.6, 0.25)),
    "EW": (binary(0.347, (0.2, 0.18), 0.07, 0.36), 0.347, star(2.4, 0.95, 0.45)),
    "SR": (semiregular(110, 0.6), 110, GIANT),
    "SRD": (semiregular(110, 0.6), 110, star(-6.5, 1.7, 0.9)),
    "L": (irregular(8, 38, 0.5), None, GIANT),
    "GCAS": (irregular(100, 3000, 0.5), None, star(-2.8, 0.2, 0.1, 0.1)),
    "YSO": (irregular(3, 100, 0.9), ..., star(1.5, 2.0, 1.6, 0.6)),
    "M": (pulsation(310, 4.2, 0.12, 4.5), 310, star(-8.6, 5.0, 1.5)),
    "VAR": (pulsation(310, 4.2, 0.12, 4.5), ..., star(4, 5.0, 1.5)),
    "RRAB:": (pulsation(0.5731, 0.95, 0.5, 4.0), 0.5731, star(-4, 0.65, 0.3)),
}


@pytest.fixture(scope="module")
def made():
    random, kinds = np.random.default_rng(0), np.repeat(list(STARS), COPIES)
    times = ground_cadence(random, len(kinds), POINTS).time.reshape(-1, POINTS)
    mags = [
        14 + STARS[k][0](t, random) + random.normal(0, 0.012, POINTS)
        for k, t in zip(kinds, times, strict=True)
    ]
    table = {name: [STARS[k][2][name] for k in kinds] for name in GIANT}
    curves = gpuvar.LightCurves.from_arrays(times, mags, times * 0 + 0.012)
    return curves, pa.table(table | {"source_id": np.arange(len(kinds))})


def by_kind(result):
    rows = result.to_pylist()
    return {kind: rows[i * COPIES : (i + 1) * COPIES] for i, kind in enumerate(STARS)}


@pytest.fixture(scope="module", params=MODELS)
def results(request, made, device):
    return by_kind(gpuvar.classify(*made, model=request.param, device=device))


def usual_type(rows):
    return Counter(row["type"] for row in rows).most_common(1)[0][0]


@pytest.mark.parametrize("kind", STARS)
def test_each_type_is_reached_with_its_period(results, kind):
    assert usual_type(results[kind]) == kind
    period, rows = STARS[kind][1], [row for row in results[kind] if row["type"] == kind]
    if kind == "RRD":
        assert sorted([rows[0]["period"], rows[0]["second_period"]]) == pytest.approx(period, 1e-3)
    elif period is None:
        assert {row["period"] for row in rows} == {None}
    elif period is not ...:
        assert np.median([row["period"] for row in rows]) == pytest.approx(period, 0.03)


def test_binaries_get_depths_and_the_contact_criterion(results):
    detached, contact = (next(r for r in results[k] if r["type"] == k) for k in ("EA", "EW"))
    assert (detached["primary_depth"], detached["secondary_depth"]) == pytest.approx(
        (0.8, 0.3), abs=0.1
    )
    assert (detached["contact"], contact["contact"]) == (False, True)
    assert contact["amplitude_rfr"] == pytest.approx(0.56, abs=0.04)
    assert contact["string_phase"] < 0.05 < 0.7 < contact["string_time"]
    assert results["RRAB"][0]["primary_depth"] is results["RRAB"][0]["contact"] is None


@pytest.mark.parametrize("model", MODELS)
def test_without_colours_or_magnitudes_a_star_still_has_a_type(made, model):
    curves = made[0].take(np.arange(0, len(made[0]), COPIES))
    plain = dict(zip(STARS, gpuvar.classify(curves, model=model).to_pylist(), strict=True))
    for kind in ("HADS", "RRAB", "DCEP", "EA", "EW", "SR", "M"):
        assert plain[kind]["type"].rstrip(":") == kind
    assert "no distance" in plain["SR"]["reason"]
    curves.in_magnitudes[:] = False
    for row in gpuvar.classify(curves, model=model).to_pylist():
        assert row["type"] and row["rfr_score"] > 0
        assert row["amplitude_rfr"] is row["primary_depth"] is None


@pytest.mark.parametrize("model", MODELS)
def test_group_type_and_period_agree_whatever_the_colours(model):
    curves, _ = gpuvar.simulate(400 if model == "general" else 90, 60, seed=3)
    random = np.random.default_rng(0)
    draw = [random.uniform(*ends, len(curves)) for ends in ((-9, 6), (0, 4), (0, 2), (-0.2, 0.4))]
    table = star(*draw) | {"source_id": np.arange(len(curves))}
    table["distance"] = np.where(random.random(len(curves)) < 0.3, np.nan, 1000)
    for row in gpuvar.classify(curves, table, model).to_pylist():
        kind, sure = row["type"].rstrip(":"), not row["type"].endswith(":")
        assert kind == "VAR" or GROUP_OF_TYPE[kind] == row["group"]
        assert (row["period"] is None) == (row["epoch"] is None)
        if kind in ("L", "GCAS", "CST"):
            assert row["period"] is None
        elif sure and kind not in ("VAR", "YSO"):
            assert row["period"] is not None
        overruled = row[f"prob_{row['group']}"] < row["probability"]
        if overruled or not sure or row["period"] not in (None, row["best_period"]):
            assert row["reason"]


def test_a_users_file_replaces_a_threshold(made, tmp_path):
    (rules := tmp_path / "rules.toml").write_text("[delta_scuti]\nhads_amplitude = 0.6\n")
    hads = made[0].take(range(COPIES, 2 * COPIES))
    assert usual_type(gpuvar.classify(hads, rules=rules).to_pylist()) == "DSCT"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[mira]\nsize = 1", "has no size"),
        ("[miras]\namplitude = 1", "not one of the tables"),
        ("[mira]\namplitude = 'big'", "must be a number"),
        ("[yso]\nperiods = 3", "pair of numbers"),
        ("[skip]\ngeneral = ['everything']", "must list some of"),
        ("[giants]\nmin_period = 0", "must be positive"),
        ("[mira", "rules.toml"),
    ],
)
def test_a_bad_rules_file_is_refused(made, tmp_path, text, message):
    (rules := tmp_path / "rules.toml").write_text(text)
    with pytest.raises(gpuvar.GpuvarError, match=message):
        gpuvar.classify(made[0], rules=rules)


def test_outliers_are_flagged_and_the_row_is_kept(made):
    curves = made[0].take([COPIES, COPIES])
    curves.mag[POINTS + 5 :: 60] += 4
    clean, spoilt = gpuvar.classify(curves).to_pylist()
    assert (clean["suspect"], spoilt["suspect"]) == (False, True)
    assert "outliers" in spoilt["reason"]
