"""Types, nulls and descriptions survive FITS and VOTable, in both directions."""

import io

import numpy as np
import pyarrow as pa
import pytest
from astropy.io import fits as astropy_fits
from astropy.io.votable import validate
from astropy.table import MaskedColumn, Table
from hypothesis import given, settings
from hypothesis import strategies as st

from gpuvar.curves import described
from gpuvar.io import read
from gpuvar.io.writing.results import read_table, write

FORMATS = {"fits": "fits", "vot": "votable"}


def astropy_table():
    mask = [False, True, False]
    columns = {kind: MaskedColumn(np.array([1, 2, 100], kind), mask=mask) for kind in "hilfd"}
    text = MaskedColumn(["a<b & 'c'", "x", "J0 1"], mask=mask)
    table = Table(columns | {"byte": np.array([0, 7, 255], "u1"), "text": text})
    table["flag"], table["d"].unit = [True, False, True], "mag"
    return table


def test_plain_tables_are_read_as_astropy_wrote_them():
    table = astropy_table()
    for suffix, name in FORMATS.items():
        table.write(f"plain.{suffix}", format=name)
        found = read_table(f"plain.{suffix}")
        assert found.to_pydict() == {name: table[name].tolist() for name in table.colnames}
        assert found.schema.field("d").metadata[b"unit"] == b"mag"


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_row_may_hold_a_whole_curve(suffix):
    ids = np.array([1, 2], "u4" if suffix == "fits" else "i4")
    table = Table({"id": ids, "time": [[1.0, 2.0], [3.0, 4.0]], "mag": [[5.0, 6.0], [7.0, 8.0]]})
    table.write(f"lists.{suffix}", format=FORMATS[suffix])
    assert read(f"lists.{suffix}").mag.tolist() == [5, 6, 7, 8]


def test_scaled_and_binary_cells_are_read():
    table = Table({"time": [1.0, 2.0], "mag": np.array([1400, 1500], "i2")})
    table.write("binary.vot", format="votable", tabledata_format="binary2")
    assert read_table("binary.vot")["mag"].to_pylist() == [1400, 1500]
    table.write("scaled.fits")
    astropy_fits.setval("scaled.fits", "TSCAL2", value=0.01, ext=1)
    assert read("scaled.fits").mag.tolist() == [14, 15]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("kind", ["int8", "uint8", "uint16", "int32", "uint32", "uint64", "float"])
def test_every_number_is_written_for_astropy(suffix, kind):
    write([pa.table({"n": pa.array([0, 127, 5], kind)})], f"out.{suffix}")
    assert Table.read(f"out.{suffix}")["n"].tolist() == [0, 127, 5]
    write([pa.table({"n": pa.array([0, None, 5], kind)})], f"out.{suffix}")
    if suffix == "vot" or kind not in ("uint16", "uint32", "uint64"):
        assert Table.read(f"out.{suffix}")["n"].tolist() == [0, None, 5]


@pytest.mark.filterwarnings("error")
@settings(max_examples=25, deadline=None)
@given(st.text("ab '\"&<\\:#", min_size=1, max_size=200).map("x{}x".format))
def test_any_description_gives_valid_files(tmp_path_factory, description):
    folder = tmp_path_factory.mktemp("described")
    schema = pa.schema([described("pm", pa.float64(), description, "mas / yr")])
    table = pa.table([[np.inf, -np.inf, 0.1]], schema=schema)
    for suffix in FORMATS:
        write([table], folder / f"out.{suffix}")
        column = Table.read(folder / f"out.{suffix}")["pm"]
        assert (column.tolist(), column.unit) == ([np.inf, -np.inf, 0.1], "mas / yr")
        assert column.description.split() == description.split()
    with astropy_fits.open(folder / "out.fits") as hdus:
        hdus.verify("exception")
        assert hdus[1].header["TCOMM1"].replace(" ", "") == description.replace(" ", "")
    assert validate(str(folder / "out.vot"), io.StringIO())
