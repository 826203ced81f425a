"""Text tables as people and spreadsheets save them."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from astropy.time import Time
from hypothesis import example, given
from hypothesis import strategies as st

from gpuvar import GpuvarError
from gpuvar.io import Reader, read
from gpuvar.io.containers import text
from gpuvar.io.journal import Journal


def below_header(line):
    return lambda csv: csv.replace("\n", f"\n{line}\n", 1)


def european(csv):
    return csv.replace(",", ";").replace(".", ",")


VARIANTS = {
    "clean": str,
    "semicolons and decimal commas": european,
    "thousands points": lambda csv: european(csv).replace("2459", "2.459."),
    "thousands commas": lambda csv: csv.replace(",", "\t").replace("2459", "2,459,"),
    "tabs and decimal commas": lambda csv: european(csv).replace(";", "\t"),
    "bars": lambda csv: csv.replace(",", " | "),
    "aligned": lambda csv: re.sub(r"(?m)^([^,\n]+)", r'  "\1"', csv).replace(",", " \t "),
    "padded": lambda csv: csv.replace(",", ", "),
    "quoted": lambda csv: re.sub(r"[^,\n]+", r'"\g<0>"', csv),
    "other names": lambda csv: "Star,HJD (d),MAGNITUDE,e_Mag,Filter" + csv[csv.index("\n") :],
    "byte-order mark": lambda csv: "\ufeff" + csv,
    "CRLF": lambda csv: csv.replace("\n", "\r\n"),
    "CR": lambda csv: csv.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "comments": lambda csv: "# one, two\n" + below_header("# cloudy, 1,2,3,4")(csv) + "# end",
    "commented header": lambda csv: "# " + csv,
    "title": lambda csv: "Light curves of 2020,,,,\n,,,,\nObserver: me\n" + csv,
    "units row": below_header("-,d,mag,mag,-"),
    "empty rows": lambda csv: below_header(",,,,\n\n   ")(csv) + "\n,,,,\n",
    "trailing separator": lambda csv: csv.replace("\n", ",\n"),
    "header again": lambda csv: csv + csv[: csv.index("\n") + 1],
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_reads_as_the_clean_table(frame, save, variant):
    curves = read(save("lc.csv", VARIANTS[variant](frame.to_csv(index=False))))
    assert curves.to_table().to_pydict() == frame.to_dict("list")
    assert curves.stars["n_dropped"].to_pylist() == [0, 0, 0]


def test_blocks_never_cut_a_quoted_cell(frame, save, monkeypatch):
    monkeypatch.setattr(text, "HEAD_BYTES", 700)
    monkeypatch.setattr(text, "BLOCK_BYTES", 37)
    path = save("lc.csv", frame.assign(note='thin\ncloud, "seeing" bad').to_csv(index=False))
    assert read(path).to_table().to_pydict() == frame.to_dict("list")


@pytest.mark.parametrize(
    "above", ["", "# my star\n", "My star\t\n", "0\t1\n", "Source:\tcamera 2\n"]
)
def test_table_without_a_header(save, above):
    reader = Reader(save("V1 Cyg.txt", above + "1.5\t14.25\n2.5\t14.5\n3.5\t14.75\n"))
    (curves,) = reader
    assert curves.source_id.to_pylist() == ["V1 Cyg"]
    assert curves.mag.tolist() == [14.25, 14.5, 14.75]
    assert "--column flux=2" in reader.notices[0]


def test_spaces_with_decimal_commas(save):
    assert read(save("lc.txt", "1,5 14,25\n2,5 14,5\n")).mag.tolist() == [14.25, 14.5]


@given(
    moments=st.lists(st.datetimes(pd.Timestamp(1890, 1, 1), pd.Timestamp(2100, 1, 1)), min_size=1),
    zone=st.sampled_from(["", "Z", "+05:30", "-00:30", "-0800"]),
    between=st.sampled_from("T "),
)
def test_iso_dates_agree_with_pandas(moments, zone, between):
    dates = [moment.isoformat(between) + zone for moment in moments]
    expected = pd.to_datetime(dates, format="ISO8601", utc=True).to_julian_date()
    curves = read({"date": dates, "mag": np.ones(len(dates))})
    np.testing.assert_allclose(curves.time, np.sort(expected), rtol=0, atol=2e-9)


def test_decimal_days_and_impossible_dates(save):
    reader = Reader(save("lc.csv", "date,mag\n2016-02-02.25,14\n2023-02-29,14\n2024-02-29,14\n"))
    (curves,) = reader
    assert curves.time.tolist() == Time(["2016-02-02 06:00", "2024-02-29"]).jd.tolist()
    assert "'2023-02-29'" in reader.notices[0]


def test_bad_cells_cost_their_rows_only(save):
    cells = ["14.0", "NaN", "inf", "", "n/a", "cloud", ">16.5", "99.99", "-99", "15.0"]
    rows = "".join(f"{n},{cell},0\n" for n, cell in enumerate(cells))
    reader = Reader(save("lc.csv", "time,mag,err\n" + rows + "end of night\n"))
    (curves,) = reader
    assert curves.mag.tolist() == [14, 15]
    assert np.isnan(curves.mag_err).all()
    assert reader.dropped == {
        "no finite time or brightness": 5,
        "upper limit": 1,
        "placeholder value": 2,
    }
    assert "'end of night'" in reader.notices[0]
    assert "'cloud'" in reader.notices[1]


@pytest.mark.parametrize(
    ("content", "message", "options", "time"),
    [
        ("jd,hjd,mag\n1,2,14\n", "'jd' and 'hjd'.*--column time=", {"columns": {"time": "HJD"}}, 2),
        ("time,mag,mag\n1,13,14\n", "--column mag=", {"columns": {"mag": "3"}}, 1),
        ("time,mag\n1728000000,14\n", "may be seconds.*--time-unit", {"time_unit": "s"}, 20000),
        ("x,y\n3,14\n", "--column time=.* x, y", {"columns": {"time": "x", "mag": "y"}}, 3),
        ("1 2 3 4\n5 6 7 8\n", "number from 1 to 4", {"columns": {"time": "2", "mag": "3"}}, 2),
        ("date,n,mag\n01/02/2024,5,14\n", "'01/02/2024'", {"columns": {"time": "n"}}, 5),
        ("id,time,mag\n3.47093E+18,1,14\n", "rounded", {"columns": {"source_id": ""}}, 1),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(save, content, message, options, time):
    path = save("lc.csv", content)
    with pytest.raises(GpuvarError, match=message):
        read(path)
    assert read(path, **options).time[0] == time


@pytest.mark.parametrize("name", ["time (s)", "time_s", "t [sec]"])
def test_unit_in_a_column_name(save, name):
    assert read(save("lc.csv", f"{name},mag\n43200,14\n")).time.tolist() == [0.5]


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        ("gaia_dr3,time,mag\n1,1,14\n2,1,15\n", "--column source_id=gaia_dr3"),
        ("time,mag,flag\n1,14,0\n2,14,1\n", "no rows were dropped for 'flag'"),
        ("id,time,mag\n" + "".join(f"{n},{n},14\n" for n in range(30)), "an id of its own"),
    ],
)
def test_doubtful_readings_are_announced(save, content, notice):
    reader = Reader(save("lc.csv", content))
    list(reader)
    assert notice in reader.notices[0]


def test_a_column_for_each_band(save):
    table = read(
        save("lc.csv", "JD,Vmag,e_Vmag,mag_g,mag_err_g\n1,14,0.1,15,0.2\n2,,,16,0.3\n")
    ).to_table()
    assert table.select(["mag", "mag_err", "band"]).to_pydict() == {
        "mag": [14, 15, 16],
        "mag_err": [0.1, 0.2, 0.3],
        "band": ["V", "g", "g"],
    }


def test_a_chosen_column_brings_its_own_error(save):
    path = save("lc.csv", "time,mag,mag_err,ap3,ap3_err\n1,14,0.1,15,0.2\n")
    curves = read(path, columns={"mag": "ap3"})
    assert (curves.mag[0], curves.mag_err[0]) == (15, 0.2)


@example([["", "1.5", "x"], ["1.5", " 2", ""]])
@example([["1.5", "x"], ["1.5", "x", "x", "x"]])
@given(
    st.lists(st.lists(st.sampled_from(["1.5", "", " 2", "x"]), min_size=2, max_size=4), max_size=4)
)
def test_small_files_are_cut_as_arrow_cuts_them(rows):
    content = "time,mag,band\n1,2,g\n" + "3,4,r\n" * 9 + "".join(",".join(r) + "\n" for r in rows)

    def parse():
        journal = Journal()
        with journal.reading("lc.csv"):
            raw_table = text.open_text(io.BytesIO(content.encode()))
            return list(raw_table.read(["band", "time"], journal)), journal.notices
        return journal.failures

    quick = parse()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "PLAIN_BYTES", 0)
        assert parse() == quick


def test_a_line_of_a_quoted_cell_is_no_comment(tmp_path):
    rows = '1.5,14.1,"a\n#b"\n# a "comment\n2.5,14.2,ok\n3.5,14.3,"c\n#d"\n4.5,14.4,ok\n'
    (path := tmp_path / "notes.csv").write_text(f"time,mag,note\n{rows}")
    assert read(path).mag.tolist() == [14.1, 14.2, 14.3, 14.4]
