"""Joining star tables, and result datasets."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from gpuvar.matching import StarTables
from speed.loads import MANY, THOUSAND, scratch
from speed.timing import Bench

QUANTITIES = ("parallax", "g_mag", "bp_rp", "j_mag", "k_mag")
MATCH = """
import sys, numpy as np, pyarrow.parquet as pq
from astropy.coordinates import SkyCoord
stars, table = (pq.read_table(path) for path in sys.argv[1:3])
ours, theirs = (SkyCoord(np.array(t["ra"]), np.array(t["dec"]), unit="deg") for t in (stars, table))
row, apart, _ = ours.match_to_catalog_sky(theirs)
pq.write_table(table.take(row).append_column("id", stars[0]).filter(apart.arcsec < 5), sys.argv[3])
"""


def rows(bench: Bench) -> None:
    for stars in (1, 1_000, 100_000):
        load = f"{stars:,} in a table of {2 * stars:,}"
        for how, peers in (("id", {"pyarrow": _join}), ("position", {"astropy": _match})):
            ours, *theirs = (_on(bench, work, stars, how) for work in (_ours, *peers.values()))
            bench.row(f"`stars=`, by {how}", load, ours, dict(zip(peers, theirs, strict=True)))
        first, second = (partial(_file, stars, which) for which in (0, 1))
        target = scratch() / "matched.parquet"
        ours = bench.command("crossmatch", first, "--table", "--stars", second, "-o", target)
        bench.row(
            "`gpuvar crossmatch`",
            load,
            ours,
            {"astropy": bench.script(MATCH, first, second, target)},
        )
    for load, options in ((THOUSAND, ()), (THOUSAND, ("--workers", "1")), (MANY, ())):
        job = " ".join(["gpuvar periods --method gls --min-period 1 -o DIR/", *options])
        bench.row(f"`{job}`", load, partial(_dataset_seconds, bench, load.file, options))


def _dataset_seconds(bench: Bench, source: Any, options: tuple[str, ...]) -> float:
    """A finished result would only be checked, so each run is followed by its removal."""
    result = scratch() / "dataset"
    script = (
        "import shutil, gpuvar.cli as cli\n"
        f"try: cli.main()\nfinally: shutil.rmtree({str(result)!r})"
    )
    method = ("--method", "gls", "--min-period", "1")
    return bench.script(script, "periods", source, *method, "-o", f"{result}/", *options)()


def _on(bench: Bench, work: Any, stars: int, how: str) -> Any:
    return lambda: bench.whole(partial(work, *_tables(stars, how)))()


@cache
def _tables(count: int, how: str) -> tuple[pa.Table, pa.Table]:
    """Stars, and a table of twice as many that has them in another order, by id or by position."""
    random = np.random.default_rng(3)
    ids = random.integers(1, 2**62, 2 * count)
    sky = {"ra": random.uniform(0, 360, 2 * count), "dec": random.uniform(-60, 60, 2 * count)}
    known = {name: random.uniform(0.5, 3, 2 * count) for name in QUANTITIES}
    some = random.permutation(2 * count)[:count]
    if how == "id":
        return pa.table({"source_id": ids[some]}), pa.table({"source_id": ids, **known})
    seen = {axis: values[some] + random.normal(0, 1e-4, count) for axis, values in sky.items()}
    return pa.table({"source_id": ids[some], **seen}), pa.table(sky | known)


def _file(count: int, which: int) -> Path:
    pq.write_table(_tables(count, "position")[which], path := scratch() / f"stars-{which}.parquet")
    return path


def _ours(stars: pa.Table, table: pa.Table) -> pa.Table:
    return StarTables.open(table).join(stars)


def _join(stars: pa.Table, table: pa.Table) -> pa.Table:
    """Only the join: gpuvar also works out distances, colours and absolute magnitudes."""
    return stars.join(table, "source_id", use_threads=False)


def _match(stars: pa.Table, table: pa.Table) -> pa.Table:
    from astropy.coordinates import SkyCoord

    ours, theirs = (
        SkyCoord(np.array(t["ra"]), np.array(t["dec"]), unit="deg") for t in (stars, table)
    )
    row, apart, _ = ours.match_to_catalog_sky(theirs)
    return table.take(pa.array(row, mask=apart.arcsec > 5))
