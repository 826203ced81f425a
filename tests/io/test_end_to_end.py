"""Inputs that break similar tools, from the file to the period."""

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from astropy.table import Table

import gpuvar

PERIOD = 0.56789


@pytest.fixture
def star():
    """A sawtooth pulsator."""
    rng = np.random.default_rng(3)
    time = np.sort(rng.uniform(2459000, 2459700, 200))
    phase = 2 * np.pi * time / PERIOD
    mag = 14 - sum(0.4 * np.sin(n * phase) / n**1.3 for n in range(1, 6)) + rng.normal(0, 0.02, 200)
    return pd.DataFrame({"source_id": 1, "time": time, "mag": mag, "mag_err": 0.02})


def classify(source):
    (row,) = gpuvar.classify(source, device="cpu", threads=1).to_pylist()
    return row


def test_every_container_and_row_order_gives_one_result(star, run):
    expected = classify(star)
    assert expected["period"] == pytest.approx(PERIOD, rel=1e-4)
    star[::-1].to_csv("lc.csv")
    table = Table.from_pandas(
        star.sample(frac=1, random_state=0), units={"time": "d", "mag": "mag"}
    )
    table.write("lc.ecsv")
    table.write("lc.fits")
    for name in ("lc.csv", "lc.ecsv", "lc.fits"):
        assert run("classify", name, "-o", "out.parquet", "--device", "cpu").exit_code == 0
        assert pq.read_table("out.parquet").to_pylist() == [expected]


def test_rows_that_are_not_finite_are_counted_and_change_nothing(star):
    spoilt = star.copy()
    spoilt.loc[[5, 9], "mag"] = [np.nan, np.inf]
    assert classify(spoilt) == classify(star.drop([5, 9])) | {"n_dropped": 2}


@pytest.mark.parametrize("date", [24590001.5, 245900.5, 2549000.5, 0])
def test_one_mistyped_date_does_not_cost_the_period(star, date):
    star.loc[7, "time"] = date
    assert classify(star)["period"] == pytest.approx(PERIOD, rel=1e-4)


@pytest.mark.parametrize("median", [0, -50])
def test_difference_flux_gives_the_period_and_no_magnitudes(star, median):
    flux = 1000 * 10 ** (-0.4 * (star["mag"] - 14))
    row = classify({"time": star["time"], "flux": flux - flux.median() + median})
    assert row["period"] == pytest.approx(PERIOD, rel=1e-4)
    assert (row["n_points"], row["amplitude"], row["mean_mag"]) == (200, None, None)
    cycles = (row["epoch"] - classify(star)["epoch"]) / PERIOD
    assert abs(cycles - round(cycles)) < 0.05, "maximum light moved: the curve is flipped"


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_unit_of_flux_does_not_matter(star, scale):
    flux = scale * 10 ** (-0.4 * star["mag"])
    row = classify({"time": star["time"], "flux": flux, "flux_err": flux * 0.02 / 1.085736})
    expected = classify(star)
    assert row["group"] == expected["group"]
    for name in ("period", "amplitude"):
        assert row[name] == pytest.approx(expected[name], rel=1e-4)


def test_a_folder_with_short_stars_and_a_cut_file(star, save, run):
    for count in (1, 2, 3, 5, 200):
        save(f"stars/{count}.csv", star[:count].drop(columns="source_id").to_csv(index=False))
    save("stars/cut.csv", star.to_csv(index=False)[:-12])
    result = run("periods", "stars", "-o", "out.csv", "--device", "cpu")
    assert result.exit_code == 1
    assert "stars/cut.csv: the file is truncated" in result.stderr
    table = pd.read_csv("out.csv", index_col="source_id")
    assert table["status"].eq("ok").to_dict() == {1: False, 2: False, 3: False, 5: False, 200: True}


@pytest.mark.parametrize(
    ("name", "period"),
    [
        ("user/1013184.csv", 0.614318),
        ("gaia/3470927899858715008.csv", 0.4769632),
        ("ogle/OGLE-LMC-CEP-0227.dat", 3.79704),
    ],
)
def test_published_periods(samples, name, period):
    assert classify(samples / name)["best_period"] == pytest.approx(period, rel=1e-3)


def test_kepler_with_some_errors_missing(samples):
    table = Table.read(next(samples.glob("kepler/kplr*")), hdu=1, unit_parse_strict="silent")
    table["PDCSAP_FLUX_ERR"][::7] = np.nan
    row = classify(table)
    assert (row["status"], row["n_points"], row["n_dropped"]) == ("ok", 14234, 46)
