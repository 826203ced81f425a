import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from gpuvar import GpuvarError
from gpuvar.curves import described
from gpuvar.io.writing.results import WRITERS, read_table, write
from gpuvar.io.writing.terminal import print_table

NUMBERS = [5813181197970338561, 999999, -1]
NAMES = ["007", "=1+1", 'ω Cen, "V1" 星🌟']


def result(ids):
    schema = pa.schema(
        [
            ("source_id", pa.array(ids).type),
            described("period", pa.float64(), 'Period: "orbital" for binaries', "d"),
            ("group", pa.string()),
            ("n_points", pa.int64()),
            ("minima_cut_off", pa.bool_()),
        ]
    )
    columns = [
        ids,
        [0.1 + 0.2, None, 1e-300],
        ["RRC/RRD", None, "M"],
        [3, 0, 5],
        [True, False, True],
    ]
    return pa.table(columns, schema=schema)


@pytest.mark.parametrize("ids", [NUMBERS, NAMES])
@pytest.mark.parametrize("suffix", WRITERS)
def test_round_trip(suffix, ids):
    table = result(ids)
    write([table[:1], table[1:1], table[1:]], f"out{suffix}")
    assert read_table(f"out{suffix}").to_pydict() == table.to_pydict()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ids", [NUMBERS, NAMES])
@pytest.mark.parametrize("suffix", [".parquet", ".ecsv", ".fits", ".vot"])
def test_astropy_finds_ids_units_and_descriptions(suffix, ids):
    write([result(ids)], f"out{suffix}")
    table = Table.read(f"out{suffix}")
    assert list(table["source_id"]) == ids
    assert table["period"].unit == "d"
    assert table["period"].description == 'Period: "orbital" for binaries'
    np.testing.assert_array_equal(
        np.ma.filled(table["period"], np.nan), [0.1 + 0.2, np.nan, 1e-300]
    )
    assert list(table["minima_cut_off"]) == [True, False, True]


def test_fits_descriptions_are_standard_keywords():
    write([result(NUMBERS)], "out.fits")
    assert fits.getval("out.fits", "TCOMM2", 1).startswith("Period")


def test_pandas_opens_parquet():
    write([result(NAMES)], "out.parquet")
    assert pd.read_parquet("out.parquet")["source_id"].tolist() == NAMES


@given(st.lists(st.text("=+-@'\", a0é#", min_size=1).map("{}x".format), min_size=3, max_size=3))
def test_csv_text_is_never_a_formula_and_comes_back(tmp_path_factory, ids):
    path, ids = tmp_path_factory.mktemp("csv") / "out.csv", [name.strip() for name in ids]
    write([result(ids)], path)
    rows = list(csv.reader(path.read_text().splitlines()))[1:]
    assert not any(row[0].startswith(tuple("=+-@")) for row in rows)
    assert read_table(path)["source_id"].to_pylist() == ids


def test_label_table_as_a_spreadsheet_saves_it(save):
    table = read_table(save("labels.csv", "\ufeffsource_id;group;period\r\n01;M;\r\n2;ECL;0,5\r\n"))
    assert table.to_pydict() == {
        "source_id": ["01", "2"],
        "group": ["M", "ECL"],
        "period": [None, 0.5],
    }


def test_label_table_of_words_alone(save):
    assert read_table(save("labels.csv", "source_id,group\nRR Lyr,RRAB\nMira,M\n")).num_rows == 2


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_failure_leaves_the_old_file(save, suffix):
    def tables():
        yield result(NUMBERS)
        raise KeyboardInterrupt

    path = save(f"out{suffix}", "old")
    with pytest.raises(KeyboardInterrupt):
        write(tables(), path)
    assert list(Path().iterdir()) == [path]
    assert path.read_text() == "old"


@pytest.mark.parametrize(
    ("path", "message"),
    [("out.xlsx", "end it in .parquet"), ("nowhere/out.csv", "cannot write"), ("out/", "folder")],
)
def test_a_bad_path_is_refused_before_any_work(path, message):
    with pytest.raises(GpuvarError, match=message):
        write((pytest.fail("work began") for _ in range(1)), path)


@pytest.mark.parametrize("given", ["stars/lc.csv", "stars", "*/*.csv"])
def test_an_input_is_never_overwritten(save, run, given):
    path = save("stars/lc.csv", "time,mag\n1,14\n")
    with pytest.raises(GpuvarError, match="one of the inputs"):
        run("convert", given, "-o", path.resolve())
    assert path.read_text() == "time,mag\n1,14\n"


def test_terminal_table_fits(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "42")
    print_table(iter([result(NUMBERS)] * 100))
    shown = capsys.readouterr()
    assert shown.out.splitlines()[:3] == [
        "source_id            group    period",
        "5813181197970338561  RRC/RRD     0.3",
        "999999               -             -",
    ]
    assert "200 of 300 rows, 3 of 5 columns" in shown.err
