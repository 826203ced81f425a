"""The same measurements in every container and layout."""

import bz2
import gzip
import lzma
import os
import shutil
import subprocess
import sys
from pathlib import Path

import astropy.units as u
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.table import MaskedColumn, QTable, Table
from astropy.time import Time
from astropy.timeseries import TimeSeries
from hypothesis import given
from hypothesis import strategies as st

from gpuvar import GpuvarError, LightCurves
from gpuvar.io import Reader, read, threads
from gpuvar.io.containers import parquet
from gpuvar.io.regrouping import batches, spool


def measurements(source, **options):
    return read(source, **options).to_table().to_pydict()


def nested(frame):
    return pa.Table.from_pandas(frame.groupby("source_id", sort=False).agg(list).reset_index())


class OnDevice:
    """All that is asked of a cuDF table."""

    def __init__(self, frame):
        self.to_arrow = lambda: pa.Table.from_pandas(frame)


TABLES = {
    "pandas": lambda frame: frame,
    "pandas index": lambda frame: frame.set_index(["source_id", "time"]),
    "pandas categories": lambda frame: frame.astype({"source_id": "category", "band": "category"}),
    "arrow": pa.Table.from_pandas,
    "record batch": pa.RecordBatch.from_pandas,
    "astropy": Table.from_pandas,
    "dict": lambda frame: frame.to_dict("list"),
    "records": lambda frame: frame.to_records(index=False),
    "cudf": OnDevice,
    "several": lambda frame: [frame[:30], frame[30:]],
    "list columns": nested,
    "pandas lists": lambda frame: nested(frame).to_pandas(),
    "struct of lists": lambda frame: pa.table(
        {"source_id": nested(frame)[0], "lc": nested(frame).drop("source_id").to_struct_array()}
    ),
    "list of structs": lambda frame: pa.Table.from_pylist(
        [
            {"source_id": name, "lc": star.assign(source_id=0).to_dict("records")}
            for name, star in frame.groupby("source_id", sort=False)
        ]
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_table_in_memory(frame, kind):
    assert measurements(TABLES[kind](frame)) == frame.to_dict("list")


@pytest.mark.parametrize("suffix", ["ecsv", "fits", "vot", "tbl"])
def test_file_from_astropy(frame, suffix):
    frame = frame[:40]
    table = Table.from_pandas(frame, units={"time": u.d, "mag": u.mag})
    table.write(f"lc.{suffix}", format={"vot": "votable", "tbl": "ipac"}.get(suffix))
    assert measurements(f"lc.{suffix}") == frame.to_dict("list")


def test_units_masks_and_times():
    table = QTable({"time": [12, 24, 36] * u.h, "flux": [3631, 36.31, 1] * u.Jy})
    np.testing.assert_allclose(read(table).time, [0.5, 1, 1.5])
    np.testing.assert_allclose(read(table).mag, [0, 5, 8.9], atol=1e-4)
    series = TimeSeries(time=Time(["2020-05-31T06:00", "2020-06-01T00:00", "2020-06-02T00:00"]))
    series["mag"] = MaskedColumn([14.0, 0, 15], mask=[False, True, False])
    Table(series, copy_indices=False).write("series.fits")
    series.write("series.ecsv")
    for source in (series, "series.fits", "series.ecsv", series.to_pandas()):
        assert read(source).time.tolist() == [2459000.75, 2459002.5]


def test_mixed_float_widths_give_the_double_precision_result(frame):
    narrow = frame.astype({"mag": "float32", "mag_err": "float16"})
    narrow.to_parquet("lc.parquet")
    wide = narrow.astype({"mag": float, "mag_err": float})
    assert measurements("lc.parquet") == wide.to_dict("list")


def test_a_star_with_uneven_lists_spares_the_others():
    times = [[1, 2], [1, 2, 3], None, [4, 5], [6]]
    mags = [[14, 15], [14], None, [16, 17], [18]]
    reader = Reader(
        pa.table({"id": range(5), "t": times, "mag": mags, "err": [[1, 2], [], [], None, [3]]})
    )
    (curves,) = reader
    assert curves.n_points.tolist() == [2, 0, 0, 2, 1]
    np.testing.assert_array_equal(
        [curves.mag, curves.mag_err], [[14, 15, 16, 17, 18], [1, 2, np.nan, np.nan, 3]]
    )
    assert "differ in length" in reader.notices[0]


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed(frame, save, module):
    for content in (frame.to_csv(index=False).encode(), frame.to_parquet()):
        assert measurements(save("lc.any", module.compress(content))) == frame.to_dict("list")


@pytest.mark.parametrize("packing", ["folder", "glob", "twice", "zip", "tar", "gztar"])
def test_a_file_a_star(frame, save, packing):
    for name, star in frame.groupby("source_id"):
        content = star.drop(columns="source_id").to_csv(index=False).encode()
        save(f"stars/deep/{name}.csv.gz", gzip.compress(content))
    for clutter in ("README.txt", ".DS_Store", "plot.png", "__MACOSX/._007.csv"):
        save(f"stars/{clutter}", b"\0")
    given = {"folder": "stars", "glob": "**/*.gz", "twice": ["stars", "stars/deep/007.csv.gz"]}
    reader = Reader(given.get(packing) or shutil.make_archive("all", packing, "stars"))
    (curves,) = reader
    assert not reader.failures
    table = curves.to_table().sort_by("source_id")
    assert table.to_pydict() == frame.sort_values(["source_id", "time"]).to_dict("list")


def test_namesakes_in_different_folders_are_different_stars(save):
    for folder in "ab":
        save(f"{folder}/lc.csv", "time,mag\n1,14\n")
    assert read(["a", "b"]).source_id.to_pylist() == ["a/lc.csv", "b/lc.csv"]


def test_partitioned_dataset_keeps_its_bands(frame):
    frame.to_parquet("dataset", partition_cols=["band", "source_id"])
    table = read("dataset").to_table().sort_by("source_id")
    assert table.to_pydict() == frame.sort_values(["source_id", "time"]).to_dict("list")


def test_archived_hats_collection_has_no_repeated_rows(samples):
    assert len(read(shutil.make_archive("hats", "tar", samples / "hats")).time) == 17161


def test_standard_input(frame, run):
    piped = run("convert", "-", stdin=gzip.compress(frame.to_csv(index=False).encode()))
    run("convert", "-", "-o", "out.parquet", stdin=piped.stdout_bytes)
    assert pq.read_table("out.parquet").to_pydict() == frame.to_dict("list")


@given(
    files=st.lists(st.lists(st.integers(0, 12), min_size=1, max_size=60), min_size=1, max_size=3),
    limits=st.tuples(*[st.integers(1, 40)] * 4),
    reread=st.booleans(),
    cores=st.sampled_from([1, 3]),
)
def test_each_star_comes_whole_and_once(tmp_path_factory, files, limits, reread, cores):
    folder, expected, time = tmp_path_factory.mktemp("scattered"), {}, 0
    for number, ids in enumerate(files):
        times = range(time, time := time + len(ids))
        table = pa.table({"source_id": [f"s{n}" for n in ids], "time": times, "mag": ids})
        pq.write_table(table, folder / f"{number}.parquet", row_group_size=limits[0])
        for star, moment in zip(ids, times, strict=True):
            expected.setdefault(f"s{star}", []).append(moment)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "BATCH_ROWS", limits[1])
        patch.setattr(parquet, "CHUNK_ROWS", limits[2])
        patch.setattr(spool, "MEMORY_ROWS", limits[3])
        patch.setattr(parquet, "REREAD_POINTS", 0 if reread else 1000)
        patch.setattr(threads, "SMALL_POINTS", 0)
        reader = Reader(folder, threads=cores)
        pieces, progress = zip(*((piece, reader.fraction_done) for piece in reader), strict=True)
    assert all(piece.offsets[-2] < limits[1] for piece in pieces)
    assert all(piece.stars.schema == pieces[0].stars.schema for piece in pieces)
    assert list(progress) == sorted(progress) and progress[-1] == 1
    curves = LightCurves.concatenate(pieces)
    times = [part.tolist() for part in np.split(curves.time, curves.offsets[1:-1])]
    assert list(zip(curves.source_id.to_pylist(), times, strict=True)) == list(expected.items())


def test_large_files_are_not_left_open(frame, monkeypatch):
    monkeypatch.setattr(parquet, "REREAD_POINTS", 0)
    monkeypatch.setattr(batches, "BATCH_ROWS", 60)
    for number in range(20):
        frame.assign(source_id=number).to_parquet(f"{number}.parquet")
    open_files = [len(list(Path("/dev/fd").iterdir())) for _ in Reader(".")]
    assert len(open_files) == 20
    assert open_files[-1] <= open_files[0]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["5813181197970338561", "-3"], [5813181197970338561, -3]),
        (["007", "7"], ["007", "7"]),
        (["NaN", "null"], ["NaN", "null"]),
        (["1.10", "1.1"], ["1.10", "1.1"]),
        (["99999999999999999999", "1"], ["99999999999999999999", "1"]),
    ],
)
def test_ids_in_text_are_exact(save, ids, expected):
    path = save("lc.csv", "source_id,time,mag\n" + "".join(f"{i},1,14\n" for i in ids))
    assert read(path).source_id.to_pylist() == expected


@pytest.mark.parametrize("kind", [pa.int32(), pa.uint64(), pa.string(), pa.large_string()])
def test_ids_keep_their_type(kind):
    pq.write_table(pa.table({"source_id": pa.array([5]).cast(kind), "t": [1], "mag": [14]}), "lc")
    assert read("lc").source_id.type == kind


def test_rows_without_an_id_and_stars_without_a_point():
    reader = Reader(pa.table({"id": ["a", None, "b"], "t": [1, 2, 3], "mag": [None, 14, 15]}))
    (curves,) = reader
    assert (curves.source_id.to_pylist(), curves.n_points.tolist()) == (["a", "b"], [0, 1])
    assert reader.dropped["no id"] == 1


def test_ids_that_lost_digits_are_refused():
    with pytest.raises(GpuvarError, match="rounded to floating point"):
        read({"source_id": [5813181197970338561.0], "time": [1], "mag": [14]})


def test_reading_imports_neither_pandas_nor_astropy(frame):
    frame.to_parquet("lc.parquet")
    frame.to_csv("lc.csv")
    script = (
        "import sys, gpuvar.cli; assert 'pyarrow' not in sys.modules\n"
        "from gpuvar.io import read\nfrom gpuvar.io.writing import results\n"
        "read('lc.csv'); assert not {'pyarrow.parquet', 'tarfile'} & set(sys.modules)\n"
        "results.write([read(['lc.parquet', 'lc.csv']).to_table()], 'out.parquet')\n"
        "assert not {'pandas', 'astropy'} & set(sys.modules)"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    subprocess.run([sys.executable, "-c", script], check=True, env=environment)
