"""Tables that could be read wrongly in silence: each is read rightly, or refused with a cure."""

import numpy as np
import pandas as pd
import pytest
from astropy.time import Time

from gpuvar import GpuvarError, LightCurves
from gpuvar.io import Reader, read
from gpuvar.io.containers import parquet, text
from gpuvar.io.writing.results import read_table

RNG = np.random.default_rng(4)
STAMPS = pd.to_datetime(np.sort(RNG.integers(1.6e9, 1.65e9, 60)), unit="s")
JD = STAMPS.to_julian_date().to_numpy()
MJD = JD - 2400000.5
WAVE = np.sin(MJD * 9).round(3) * 0.4
MAG = 14 + WAVE
SOME = np.arange(60) % 10 == 0


def notices(table):
    reader = Reader(table)
    list(reader)
    return " ".join(reader.journal.notices)


@pytest.mark.parametrize("reason", ['"few points; no period"', '"a ""b""; c|d"'])
def test_separators_inside_quotes_do_not_count(save, reason):
    rows = "".join(f"{n},0.5,{reason},3\n" for n in range(12))
    table = read_table(str(save("out.csv", "source_id,period,reason,n_points\n" + rows)))
    assert table.column_names == ["source_id", "period", "reason", "n_points"]
    assert len(table) == 12


@pytest.mark.parametrize("chosen", [None, 0, 1])
@pytest.mark.parametrize(
    ("header", "clock"),
    [
        (("Date", "UT"), STAMPS.strftime("%H:%M:%S")),
        (("date", "time"), STAMPS.strftime("%I:%M:%S %p")),
        (("DATE-OBS", "TIME-OBS"), STAMPS.strftime("%H:%M:%S.0")),
        (("Date", "UT"), MJD % 1 * 24),
    ],
)
def test_a_date_and_its_time_of_day_are_combined(header, clock, chosen):
    table = pd.DataFrame({header[0]: STAMPS.strftime("%Y-%m-%d"), header[1]: clock, "mag": MAG})
    table.to_csv("a.csv", index=False)
    columns = {} if chosen is None else {"time": header[chosen]}
    np.testing.assert_allclose(read("a.csv", columns=columns).time, JD, rtol=0, atol=1e-7)


def test_a_whole_time_takes_nothing_from_its_neighbour():
    for columns in (
        {"date": STAMPS.date, "time": STAMPS.time},
        {"date": STAMPS.date, "time": JD},
        {"date": STAMPS, "UT": STAMPS.time},
        {"date": JD, "UT": STAMPS.time},
    ):
        found = read(pd.DataFrame(columns | {"mag": MAG})).time
        np.testing.assert_allclose(found, JD, rtol=0, atol=1e-7)
    with pytest.raises(GpuvarError, match="times of day"):
        read(pd.DataFrame({"date": MJD // 1, "UT": STAMPS.time, "mag": MAG}))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("level", "value", "error", "dropped"),
    [
        (14, 0, 0, 6),
        (14, -9.999, 0.02, 6),
        (14, 99.99, 0.02, 6),
        (14, 14, 99.999, 6),
        (0, -99, 0.02, 6),
        (0, 0, 0, 0),
        (0.8, 0, 0.02, 0),
        (-10, -9.999, 0.02, 0),
    ],
)
def test_tables_and_arrays_lose_the_same_placeholders(level, value, error, dropped, dtype):
    mag, err = np.where(SOME, value, level + WAVE), np.where(SOME, error, 0.02)
    mag, err = mag.astype(dtype), err.astype(dtype)
    table = read({"time": MJD, "mag": mag, "mag_err": err})
    for curves in (table, LightCurves.from_arrays([MJD], [mag], [err])):
        assert curves.stars["n_dropped"].to_pylist() == [dropped]
        np.testing.assert_array_equal(curves.mag, mag[~SOME] if dropped else mag)


def test_arrays_of_fluxes_and_scaled_magnitudes_stay_whole():
    fluxes = [np.where(SOME, value, 100 + 50 * WAVE) for value in (0, 99.99, 999)]
    values = [*fluxes, MAG * 1e6, MAG * 1e-6, np.zeros(60)]
    assert set(LightCurves.from_arrays([MJD] * 6, values).n_points) == {60}


@pytest.mark.parametrize("name", ["passband_name", "Band Name", "Filter Name", "phot_band"])
def test_names_of_bands(name):
    table = {"time": MJD, "mag": MAG, name: np.where(SOME, "g", "r")}
    assert read(table).band_names == ("g", "r")
    assert not notices(table)


def test_advice_on_an_unused_column_can_be_pasted():
    said = notices({"time": MJD, "mag": MAG, "Set Name": np.where(SOME, "one", "two")})
    assert "--column 'source_id=Set Name'" in said and "--column 'band=Set Name'" in said


def test_dates_that_may_be_years_are_refused():
    years = 2020 + (MJD - MJD[0]) / 365.25
    with pytest.raises(GpuvarError, match="--time-unit yr"):
        read({"date": years, "mag": MAG})
    assert np.ptp(read({"date": years, "mag": MAG}, time_unit="yr").time) == pytest.approx(
        np.ptp(MJD)
    )
    np.testing.assert_array_equal(read({"btjd": years, "mag": MAG}).time, years)


def test_times_in_the_second_column_without_a_header():
    counter = np.arange(1, 61)
    for columns, mag in (((counter, MJD, MAG), "3"), ((MAG, MJD), "1")):
        np.savetxt("a.txt", np.transpose(columns))
        with pytest.raises(GpuvarError, match=f"--column time=2 --column mag={mag}"):
            read("a.txt")
        np.testing.assert_allclose(read("a.txt", columns={"time": "2", "mag": mag}).mag, MAG)
    np.savetxt("a.txt", np.transpose([counter, MAG, MAG * 0 + 0.02]))
    np.testing.assert_array_equal(read("a.txt").time, counter)


def test_a_star_that_mixes_mjd_and_jd_spoils_no_other():
    times = [MJD, JD, np.append(MJD[:30], JD[30:]), np.append(MJD[:2], JD[2:])]
    table = {"id": np.repeat(range(4), 60), "time": np.concatenate(times), "mag": np.tile(MAG, 4)}
    assert LightCurves.concatenate(list(Reader(table))).n_points.tolist() == [60, 60, 0, 58]
    assert "mix full Julian dates with MJD" in notices(table)


@pytest.mark.parametrize(("amplitude", "limit"), [(5, 14), (0.05, 14), (0.05, 8.2)])
def test_limits_far_below_the_detections_cut_off_nothing(amplitude, limit):
    mag = np.where(SOME, f">{limit}", (7.5 + amplitude * WAVE).astype(str))
    stars = read({"time": MJD, "mag": mag}).stars
    assert stars["n_upper_limits"].to_pylist() == [6]
    assert stars["minima_cut_off"].to_pylist() == [False]


@pytest.mark.parametrize(
    ("name", "labels"), [("colour", "Vg"), ("Farbe", ["zg", "zr"]), ("colour", "BG")]
)
def test_bands_are_known_by_their_values(save, name, labels):
    rows = "".join(
        f"{t},{m},{labels[n % 2]}\n" for n, (t, m) in enumerate(zip(MJD, MAG, strict=True))
    )
    path = save("lc.csv", f"time,mag,{name}\n{rows}")
    assert read(path).band_names == tuple(labels)
    assert f"'{name}' was read as the band" in notices(path)
    assert read(path, columns={"band": ""}).band_names == ("",)


@pytest.mark.parametrize(
    ("name", "labels"), [("grade", "GB"), ("colour", [0.4, 0.5]), ("observer", ["R", "Jo"])]
)
def test_grades_and_colour_indices_are_no_bands(name, labels):
    assert read({"time": MJD, "mag": MAG, name: np.where(SOME, *labels)}).band_names == ("",)


@pytest.mark.parametrize("block_bytes", [50, 400, 10**6])
def test_ids_on_first_rows_alone_are_filled_down(frame, save, monkeypatch, block_bytes):
    monkeypatch.setattr(text, "HEAD_BYTES", 500)
    monkeypatch.setattr(text, "BLOCK_BYTES", block_bytes)
    raw_table = frame.assign(source_id=frame.source_id.mask(frame.source_id.duplicated()))
    for given in (raw_table, save("lc.csv", raw_table.to_csv(index=False))):
        assert read(given).to_table().to_pydict() == frame.to_dict("list")
        assert "filled down" in notices(given)


def test_bands_are_filled_down_with_the_ids(save):
    path = save("lc.csv", "star,filter,jd,mag\nA,g,1,14\n,,2,14\n,r,3,13\n,,4,13\nB,r,1,9\n,,2,9\n")
    assert read(path).to_table()["band"].to_pylist() == list("ggrrrr")


def test_unmatched_rows_among_repeated_ids_are_not_filled_down():
    table = {"id": ["a", "", "", "b", "", "a", "", ""], "time": np.arange(8), "mag": np.ones(8)}
    assert read(table).n_points.tolist() == [2, 1]


def test_large_parquet_with_ids_on_first_rows_is_refused(frame, monkeypatch):
    monkeypatch.setattr(parquet, "REREAD_POINTS", 0)
    frame.assign(source_id=frame.source_id.mask(frame.source_id.duplicated())).to_parquet("lc")
    with pytest.raises(GpuvarError, match="only on each star's first row"):
        read("lc")


@pytest.mark.parametrize(
    "cells",
    [
        {"date": [20200603.25, 20240229.75]},
        {"time": [202006030600, 202402291800]},
        {"time": [20200603060000, 20240229180000]},
        {"date": [20200603, 20240229], "UT": ["06:00", "18:00"]},
    ],
)
def test_dates_written_as_one_number(cells):
    expected = Time(["2020-06-03 06:00", "2024-02-29 18:00"]).jd
    np.testing.assert_allclose(read(cells | {"mag": [14, 15]}).time, expected, rtol=0, atol=1e-8)


def test_numbers_that_only_resemble_dates():
    seconds = {"time": 20200603 + 40.0 * np.arange(30), "mag": np.ones(30)}
    with pytest.raises(GpuvarError, match="may be seconds"):
        read(seconds)
    assert read({"time": [20200603], "mag": [14]}, time_unit="d").time[0] == 20200603
    with pytest.raises(GpuvarError, match="hours and minutes"):
        read({"date": 20200603.2101 + np.arange(30) / 1e4, "mag": np.ones(30)})
