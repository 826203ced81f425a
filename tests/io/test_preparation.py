import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from astropy.coordinates import EarthLocation, SkyCoord
from astropy.time import Time
from astropy.utils import iers
from hypothesis import given
from hypothesis import strategies as st

from gpuvar import GpuvarError
from gpuvar.io import read
from gpuvar.io.cleaning.group_statistics import medians

TIME = np.sort(np.random.default_rng(0).uniform(0, 1000, 600))
NOISE = np.random.default_rng(1).normal(0, 0.01, 600)
FAST = 14 + 0.05 * np.sin(2 * np.pi * TIME / 0.371) + NOISE
MIRA = 11 + 2 * np.sin(2 * np.pi * TIME / 700) + NOISE
TAKING_TURNS = np.random.default_rng(2).choice(["ba", "bb"], 600, p=[0.7, 0.3])
IN_SUCCESSION = np.where(TIME < 600, "ba", "bb")


def test_heliocentric_times_agree_with_astropy():
    rng = np.random.default_rng(0)
    ra, dec, mjd = rng.uniform([0, -90, 42000], [360, 90, 60500], (100, 3)).T
    curves = read(
        {"ID": np.arange(100), "MJD": mjd, "RA": ra, "Decl": dec}
        | {
            name: np.full(100, value)
            for name, value in (("Mag", 14), ("Magerr", 0.1), ("Blend", 0))
        }
    )
    time = Time(mjd, format="mjd", location=EarthLocation(0, 0, 0, unit=u.m))
    with iers.conf.set_temp("auto_download", False), iers.conf.set_temp("auto_max_age", None):
        delay = time.light_travel_time(SkyCoord(ra * u.deg, dec * u.deg), "heliocentric")
    np.testing.assert_allclose(curves.time, time.jd + delay.jd, rtol=0, atol=0.2 / 86400)
    assert set(curves.stars["time_scale"].to_pylist()) == {"HJD"}


def test_own_times_are_never_moved():
    assert read({"mjd": [59000.5], "mag": [14], "ra": [10], "dec": [10]}).time[0] == 59000.5


def test_mixed_time_scales_are_announced(caplog):
    survey = {"oid": [1], "hjd": [2459000.5], "mag": [14], "magerr": [0.1], "catflags": [0]}
    curves = read([survey, {"oid": [1], "time": [2459001], "mag": [14]}])
    assert curves.stars["time_scale"].to_pylist() == ["mixed"]
    assert "mix time scales" in caplog.text


@pytest.mark.parametrize(
    ("truth", "camera"), [(FAST, TAKING_TURNS), (MIRA, TAKING_TURNS), (FAST, IN_SUCCESSION)]
)
def test_camera_offsets_go_and_the_median_stays(truth, camera):
    keep = np.abs(TIME - 600) > 10
    seen = pd.DataFrame({"time": TIME, "mag": truth + 0.3 * (camera == "bb"), "camera": camera})[
        keep
    ]
    aligned = read(seen).mag
    assert np.ptp(aligned - truth[keep]) < 0.02
    assert np.median(aligned) == pytest.approx(seen["mag"].median(), abs=0.01)
    np.testing.assert_array_equal(read(seen.sample(frac=1, random_state=0)).mag, aligned)
    np.testing.assert_array_equal(read(seen, align_cameras=False).mag, seen["mag"])


@pytest.mark.parametrize(("truth", "camera"), [(MIRA, IN_SUCCESSION), (FAST, TAKING_TURNS)])
def test_real_variation_is_not_taken_for_an_offset(truth, camera):
    np.testing.assert_array_equal(read({"time": TIME, "mag": truth, "camera": camera}).mag, truth)


def test_bands_are_not_aligned_and_one_can_be_chosen():
    mag = FAST + (TAKING_TURNS == "bb")
    table = {"time": TIME, "mag": mag, "camera": TAKING_TURNS, "band": TAKING_TURNS}
    np.testing.assert_array_equal(read(table).mag, mag)
    np.testing.assert_array_equal(read(table, band="bb").mag, mag[TAKING_TURNS == "bb"])
    with pytest.raises(GpuvarError, match="no rows in band 'V': the input has ba, bb"):
        read(table, band="V")


def test_errors_are_rescaled_on_request():
    table = {"time": [1, 2], "mag": [14, 14], "mag_err": [0.015, 0]}
    np.testing.assert_allclose(read(table, error_scale=2, error_floor=0.04).mag_err, [0.05, np.nan])


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_flux_without_a_zero_point_gives_relative_magnitudes(scale):
    curves = read(
        {"time": [1, 2, 3], "flux": np.array([100, 10, 1]) * scale, "flux_err": [scale / 10] * 3}
    )
    np.testing.assert_allclose(curves.mag, [-2.5, 0, 2.5], atol=1e-12)
    np.testing.assert_allclose(curves.mag_err, [0.0010857, 0.010857, 0.10857], rtol=1e-4)
    assert curves.stars["mag_scale"].to_pylist() == ["relative"]


def test_difference_flux_keeps_every_point_and_survives_convert(save, run, frame):
    save("diff.csv", "time,flux,flux_err\n1,-50,2\n2,0,2\n3,30,2\n")
    frame.to_csv("mags.csv")
    run("convert", "mags.csv", "diff.csv", "-o", "long.csv")
    assert pd.read_csv("long.csv")["mag"].isna().tolist() == [False] * 60 + [True] * 3
    curves = read("long.csv")
    assert curves.in_magnitudes.tolist() == [True, True, True, False]
    assert curves.take([3]).mag.tolist() == [50, 0, -30]
    assert curves.take([3]).mag_err.tolist() == [2, 2, 2]
    assert curves.stars["n_dropped"].to_pylist() == [0] * 4


def test_positive_difference_flux_on_request():
    assert read({"time": [1, 2], "flux": [5, 7]}, difference_flux=True).mag.tolist() == [-5, -7]


def test_huge_magnitudes_keep_their_shape():
    curves = read({"time": TIME, "mag": FAST * 1e6, "mag_err": np.full(600, 1e4)})
    np.testing.assert_array_equal(curves.mag, FAST * 1e6)
    assert not curves.in_magnitudes[0]


@pytest.mark.parametrize(("limit", "cut_off"), [(12.5, True), (9.5, False)])
def test_only_deep_limits_cut_off_minima(limit, cut_off):
    unseen = MIRA > 12.5
    stars = read({"time": TIME, "mag": np.where(unseen, f">{limit}", MIRA.astype(str))}).stars
    assert stars["n_upper_limits"].to_pylist() == [unseen.sum()]
    assert stars["minima_cut_off"].to_pylist() == [cut_off]


def test_joining_by_position_crosses_zero_hours():
    ra = [359.9999, 180, 0.0001, 0.002, np.nan]
    table = {"id": [5, 6, 7, 8, 9], "t": range(5), "mag": [14] * 5, "ra": ra, "dec": [0] * 5}
    curves = read(table, join_radius=1)
    assert (curves.source_id.to_pylist(), curves.n_points.tolist()) == ([5, 6, 8, 9], [2, 1, 1, 1])


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(allow_infinity=False))))
def test_group_medians_agree_with_pandas(rows):
    group, values = np.array(rows).reshape(-1, 2).T
    expected = (
        pd.Series(values).groupby(group).quantile(0.5, interpolation="lower").reindex(range(4))
    )
    np.testing.assert_array_equal(medians(group.astype(int), values, 4), expected)
