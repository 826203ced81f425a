import gzip
import io
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.table import Table
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gpuvar import GpuvarError
from gpuvar.io import Reader, ReadOptions, read
from gpuvar.io.containers import parquet

GOOD = "time,mag,mag_err\n" + "".join(f"{2459000 + n}.5,14.{n},0.02\n" for n in range(400))


def written(form):
    file = io.BytesIO()
    Table({"time": np.arange(900.0), "mag": np.ones(900)}).write(file, format=form)
    return file.getvalue()


BAD = {
    "empty": (b"", "is empty"),
    "comments": (b"# nothing found\n", "no rows"),
    "header": (b"time,mag,mag_err\n", "a header but no rows"),
    "binary": (bytes(range(256)) * 9, "binary"),
    "utf-16": (GOOD.encode("utf-16"), "not UTF-8"),
    "latin-1": ("name,time,mag\nétoile,1,14\n".encode("latin-1"), "not UTF-8"),
    "web page": (b"<html>\n<body>Not found</body>\n</html>\n", "no column of times"),
    "row names": (b"time,mag\n1,5.5,14\n2,6.5,15\n", "header has 2 names, and the rows 3"),
    "open quote": (b'time,mag,note\n1,14,a\n2,14,b\n3,14,"c\n4,14,d\n', "never closed"),
    "cut csv": (GOOD.encode()[:-9], "truncated"),
    "cut gzip": (gzip.compress(GOOD.encode())[:-30], "truncated"),
    "cut parquet": (pd.read_csv(io.StringIO(GOOD)).to_parquet()[:-30], "truncated"),
    "cut fits": (written("fits")[:-30], "truncated"),
    "fits cut at a block": (written("fits")[:-2880], "truncated"),
    "cut votable": (written("votable")[:-300], "truncated"),
    "cut zip": (b"PK\x03\x04" + bytes(100), "truncated"),
}


@pytest.mark.parametrize("kind", BAD)
def test_one_line_names_the_file_and_the_cause(save, kind):
    content, cause = BAD[kind]
    with pytest.raises(GpuvarError, match=rf"\Abad\.dat: [^\n]*{cause}[^\n]*\Z"):
        read(save("bad.dat", content))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
@given(at=st.integers(0, 80), noise=st.binary(max_size=12) | st.text('\n,;"#\t 1.', max_size=12))
def test_damage_never_reaches_another_file(save, at, noise):
    noise = noise if isinstance(noise, bytes) else noise.encode()
    damaged = save("damaged.csv", GOOD.encode()[:at] + noise + GOOD.encode()[at + 3 : 200])
    reader = Reader([save("good.csv", GOOD), damaged])
    (curves,) = reader
    assert curves.take([0]).to_table() == read("good.csv").to_table()
    assert all(line.isprintable() for line in reader.failures + reader.notices)


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_the_other_files_go_on(save, run, packing):
    for name, content in (("a", GOOD), ("b", GOOD[:-9]), ("c", GOOD)):
        save(f"stars/{name}.csv", content)
    given = shutil.make_archive("all", packing, "stars") if packing else "stars"
    result = run("convert", given, "missing.csv", "-o", "out.parquet")
    assert result.exit_code == 1
    assert "/b.csv: the file is truncated" in result.stderr
    assert "missing.csv: no such file" in result.stderr
    assert "could not read 2 " in result.stderr
    assert pq.read_table("out.parquet")["source_id"].to_pylist() == ["a"] * 400 + ["c"] * 400


@pytest.mark.parametrize("length", [2048, 2560 + 10])
def test_a_cut_archive_gives_its_whole_members(save, length):
    with tarfile.open("all.tar", "w", format=tarfile.USTAR_FORMAT) as archive:
        for name in "abc":
            archive.add(save(f"{name}.csv", "time,mag\n1,14\n"))
    with pytest.warns(UserWarning, match="cut.tar.*truncated"):
        curves = read(save("cut.tar", Path("all.tar").read_bytes()[:length]))
    assert curves.source_id.to_pylist() == ["a", "b"]


def test_damage_inside_parquet_gives_no_half_star(save, monkeypatch):
    monkeypatch.setattr(parquet, "REREAD_POINTS", 0)
    table = pa.table({"id": np.repeat([1, 2, 3], 100), "t": np.arange(300.0), "mag": np.ones(300)})
    pq.write_table(table, "lc.parquet", row_group_size=150)
    start = pq.read_metadata("lc.parquet").row_group(1).column(1).dictionary_page_offset
    content = Path("lc.parquet").read_bytes()
    damaged = save("lc.parquet", content[:start] + b"\xff" * 40 + content[start + 40 :])
    reader = Reader([damaged, table[250:]])
    (curves,) = reader
    assert (curves.source_id.to_pylist(), curves.n_points.tolist()) == ([1, 3], [100, 50])
    assert len(reader.failures) == 1


def test_too_many_bands_are_refused():
    with pytest.raises(GpuvarError, match="300 bands and the limit is 256"):
        read({"time": np.arange(300), "mag": np.ones(300), "band": np.arange(300)})


@pytest.mark.parametrize(
    "options",
    [
        {"columns": {"colour": "x"}},
        {"columns": {"mag": "a", "flux": "b"}},
        {"time_unit": "fortnight"},
        {"time_offset": np.nan},
        {"join_radius": 0},
        {"error_scale": -1},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(GpuvarError, match=next(iter(options)).replace("_", "-").rstrip("s")):
        ReadOptions(**options)
