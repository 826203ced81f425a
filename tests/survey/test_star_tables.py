"""A star table that is indexed on disk joins as it does in memory."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
import pytest
from survey.dumps import long_table, rows, run, save

from gpuvar.matching.indexed import IndexedCatalogue
from gpuvar.matching.join import StarTables
from gpuvar.run import star_tables


def sky(count, rng):
    """Crowds at the pole, and either side of right ascension 0."""
    at_pole = rng.random(count) < 0.5
    ra = np.where(at_pole, rng.uniform(0, 360, count), rng.uniform(-0.05, 0.05, count) % 360)
    return {"ra": ra, "dec": np.where(at_pole, 90, 0) - rng.uniform(0, 0.06, count)}


@pytest.mark.parametrize("without", [[], ["source_id"], ["ra", "dec"]])
def test_an_index_finds_what_memory_does(without):
    rng = np.random.default_rng(0)
    columns = {
        "source_id": pa.array(rng.integers(0, 3000, 2000), mask=rng.random(2000) < 0.05),
        "angDist": np.where(rng.random(2000) < 0.1, np.nan, rng.integers(0, 3, 2000)),
        "bp_rp": rng.uniform(0, 3, 2000),
        "j_mag": rng.uniform(8, 14, 2000),
    }
    table = pa.table(columns | sky(2000, rng)).drop_columns(without)
    save(table[:900], "gaia/a.parquet", 100)
    save(table[900:], "gaia/b.parquet")
    places = {k: np.where(np.arange(1500) % 3, v, np.nan) for k, v in sky(1500, rng).items()}
    stars = pa.table({"source_id": np.arange(1500), **places})
    given = [str(Path("gaia").resolve())]
    indexed = star_tables.open_tables(given, star_tables.index_large(given, ".", 1))
    assert isinstance(indexed.catalogues[0], IndexedCatalogue)
    expected = StarTables.open(table).join(stars)
    assert indexed.join(stars).equals(expected)
    assert 0 < expected["j_mag"].null_count < 1200


def test_a_large_table_reaches_the_result(monkeypatch):
    save(long_table(40), "dump.parquet")
    csv.write_csv(
        pa.table({"source_id": 2**62 + np.arange(30), "bp_rp": np.arange(30) / 9}), "s.csv"
    )
    run("dump.parquet --stars s.csv -o small.parquet")
    monkeypatch.setattr(star_tables, "MEMORY_BYTES", 10)
    monkeypatch.setattr(star_tables, "read_catalogues", None)
    for output in ("large/", "large.parquet"):
        assert run(f"dump.parquet --stars s.csv -o {output}").status == 0
        assert rows(output).equals(rows("small.parquet"))
    assert rows("large")["bp_rp"].null_count == 10
