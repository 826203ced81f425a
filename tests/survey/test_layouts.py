"""However a dump is laid out, its dataset has the rows that one pass over it gives."""

import shutil
from pathlib import Path

import dask.dataframe as dd
import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from survey.dumps import long_table, manifest, parts, rows, run, save

import gpuvar
from gpuvar.io.containers import parquet
from gpuvar.io.regrouping.sorting import sort_on_disk
from gpuvar.io.writing.results import read_table
from gpuvar.run.datasets.sharing import whole_runs

SAMPLES = Path(__file__).parents[3] / "shared" / "formats"
TABLE = long_table(120)


@pytest.fixture(autouse=True)
def _small_files_are_large(monkeypatch):
    monkeypatch.setattr(parquet, "REREAD_POINTS", 500)


def by_id():
    save(TABLE, "dump/all.parquet", 170)


def by_time():
    save(TABLE.sort_by("time"), "dump/all.parquet", 170)


def nightly_files():
    table = TABLE.sort_by("time")
    for start in range(0, len(table), 600):
        save(table.slice(start, 600), f"dump/{start}.parquet", 250)


def lists():
    table = TABLE.group_by("source_id", use_threads=False).aggregate(
        [(name, "list") for name in TABLE.column_names[1:]]
    )
    save(table.rename_columns(TABLE.column_names), "dump/all.parquet", 7)


def text_beside_parquet():
    save(TABLE[::2], "dump/a.parquet", 300)
    csv.write_csv(TABLE[1::2], "dump/b.csv")


def band_folders():
    pq.write_to_dataset(TABLE, "dump", ["band"], row_group_size=200)


def text_ids_and_nulls():
    ids = [None if n % 50 == 0 else f"J{n % 1000:04}" for n in TABLE["source_id"].to_pylist()]
    table = TABLE.set_column(0, "source_id", pa.array(ids, pa.large_string()))
    save(table[:2000], "dump/a.parquet", 300)
    for start in range(2000, len(table), 400):
        save(table.slice(start, 400), f"dump/b{start}.parquet")


def a_file_a_star():
    frame = TABLE[:400].to_pandas()
    for number, (_, star) in enumerate(frame.groupby("source_id")):
        name = Path("dump", f"field{number % 2}", f"{number // 2 if number < 6 else number}.csv")
        name.parent.mkdir(parents=True, exist_ok=True)
        star.drop(columns="source_id").to_csv(name, index=False)


LAYOUTS = [by_id, by_time, nightly_files, lists, text_beside_parquet, band_folders]


def assert_as_one_pass(inputs, part_size=400):
    one = run(f"{inputs} -o one.parquet")
    many = run(f"{inputs} -o many/ --part-size {part_size}")
    assert (one.status, many.status) == (0, 0), many.said
    assert rows("many").equals(rows("one.parquet"))
    assert manifest("many")["stars"] == len(rows("many"))
    dropped = [[n for n in end.said.splitlines() if "dropped" in n] for end in (one, many)]
    assert [sorted(" ".join(n).replace(",", "").split()) for n in dropped[:1]] == [
        sorted(" ".join(dropped[1]).replace(",", "").split())
    ]


@pytest.mark.parametrize("layout", [*LAYOUTS, text_ids_and_nulls, a_file_a_star])
def test_each_star_has_one_right_row(layout):
    layout()
    assert_as_one_pass("dump", 100 if layout is a_file_a_star else 400)
    assert len(parts("many")) > 2


def test_ids_are_joined_by_position_across_files():
    for number, band in enumerate("gr"):
        table = long_table(30, first=100 * number).drop_columns("band")
        star = (table["source_id"].to_numpy() - 2**62) % 100
        table = table.append_column("ra", [10 + star / 100 + number / 7200])
        save(table.append_column("dec", [np.zeros(len(star))]), f"dump/{band}.parquet")
    assert_as_one_pass("dump --join-radius 1.5")
    assert len(rows("many")) == 30


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the survey samples are not beside the checkout")
@pytest.mark.parametrize("survey", ["hats", "ztf/", "gaia/gaia_epoch.ecsv", "asassn/"])
def test_real_formats(survey):
    listed = pd.read_csv(SAMPLES / "expected.csv").file
    files = listed[listed.str.startswith(survey)] if survey.endswith("/") else [survey]
    assert_as_one_pass(" ".join(str(SAMPLES / file) for file in files) + " --min-period 50", 2000)


@pytest.mark.parametrize("prefix", ["", "file://"])
def test_a_margin_is_known_by_its_properties(prefix):
    for name, kind in (("stars", "object"), ("halo", "margin")):
        save(TABLE, f"dump/{name}/dataset/Norder=0/Dir=0/Npix=4.parquet")
        Path("dump", name, "hats.properties").write_text(f"dataproduct_type={kind}\n")
    assert run(f"{prefix}{Path('dump').resolve()} -o out/").status == 0
    counts = rows("out").to_pandas()
    assert (counts.n_points + counts.n_dropped).sum() == len(TABLE)


def test_other_libraries_open_the_result_as_it_is():
    by_time()
    Path("dump/bad.csv").write_text("a,b\n")  # So the work folder stays.
    run("dump -o out/ --part-size 400")
    expected = sorted(set(TABLE["source_id"].to_pylist()))
    assert sorted(pd.read_parquet("out").source_id) == expected
    assert sorted(dd.read_parquet("out").source_id.compute(scheduler="sync")) == expected
    assert sorted(read_table("out")["source_id"].to_pylist()) == expected
    assert pq.read_table("out").field("best_period").metadata[b"unit"] == b"d"


def test_urls_in_and_out(tmp_path):
    nightly_files()
    memory, root = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    memory.put("dump", f"{root}/dump", recursive=True)
    run("dump -o one.parquet")
    assert run(f"{root}/dump -o {root}/out/ --part-size 400").status == 0
    assert "parts were done already" in run(f"{root}/dump/*.parquet -o {root}/out/").said
    assert run(f"{root}/dump -o {root}/one.parquet").status == 0
    for name in ("out", "one.parquet"):
        assert read_table(f"{root}/{name}").sort_by("source_id").equals(rows("one.parquet"))
    assert len(gpuvar.read(f"{root}/dump")) == 120
    assert "one of the inputs" in run(f"{root}/dump -o {root}/dump/0.parquet").said
    memory.rm(root, recursive=True)


def test_a_result_inside_the_dump_is_no_input():
    by_id()
    assert [run("dump -o dump/out/").status for _ in range(2)] == [0, 0]
    shutil.rmtree("dump/out")
    assert "holds the inputs" in run("dump -o dump/").said


@given(st.lists(st.lists(st.integers(0, 5), max_size=6), max_size=6))
def test_runs_are_never_cut(chunks):
    keys = iter(sorted(key for chunk in chunks for key in chunk))
    tables = [pa.table({"k": pa.array([next(keys) for _ in c], pa.int64())}) for c in chunks]
    found = [table["k"].to_pylist() for table in whole_runs(tables, "k")]
    assert [key for run in found for key in run] == sorted(k for c in chunks for k in c)
    assert sum(len(set(run)) for run in found) == len({k for c in chunks for k in c})


def test_a_sort_passes_on_the_error_of_its_input():
    def tables():
        yield TABLE
        raise PermissionError("mine")

    with pytest.raises(PermissionError, match="mine"):
        next(sort_on_disk(tables(), TABLE.schema, ["mag"], 0, "spill", 1))
