"""Reading, packing and writing. A peer gets each star's rows in order of time, or the same file."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq
from host_files import stretched_result

import gpuvar
from gpuvar.io.writing.results import write
from speed.loads import BANDED, HUGE, MANY, ONE, THOUSAND, UNEVEN, Load, scratch
from speed.timing import Bench

LARGE, HUNDRED = Load(10_000, 300), Load(100, 300)
COLUMNS = ("source_id", "time", "mag", "mag_err", "band")
FORMATS = {
    ".parquet": "Parquet",
    ".csv": "CSV",
    ".ecsv": "ECSV",
    ".fits": "FITS",
    ".vot": "VOTable",
}
ASTROPY = {".ecsv": "ascii.ecsv", ".fits": "fits", ".vot": "votable"}
_result = cache(stretched_result)
CONVERT = """
import sys, pyarrow.csv as csv, pyarrow.parquet as pq
table = csv.read_csv(sys.argv[1]).sort_by([("source_id", "ascending"), ("time", "ascending")])
pq.write_table(table, sys.argv[2], use_dictionary=["source_id", "band"])
"""


def rows(bench: Bench) -> None:
    _reading(bench)
    _packing(bench)
    _writing(bench)
    for load in (ONE, THOUSAND, LARGE):
        source, target = partial(load.file, ".csv"), scratch() / "converted.parquet"
        ours = bench.command("convert", source, "-o", target)
        peers = {"pyarrow": bench.script(CONVERT, source, scratch() / "by-arrow.parquet")}
        bench.row("`gpuvar convert`, CSV to Parquet", load, ours, peers)


def _reading(bench: Bench) -> None:
    def row(what: str, load: Load, path: Any, peers: dict[str, Any]) -> None:
        timers = {name: _on(bench, path, peer) for name, peer in peers.items()}
        bench.row(
            f"`read()`, {what}", load, _on(bench, path, partial(gpuvar.read, threads=1)), timers
        )

    parquet = _with_arrow(
        lambda path: pq.ParquetFile(path, read_dictionary=["band"]).read(use_threads=False)
    )
    for load in (ONE, THOUSAND, MANY, HUGE, UNEVEN, BANDED):
        row("Parquet", load, load.file, parquet)
    row("Parquet, text ids", BANDED, partial(_with_text_ids, BANDED), parquet)
    row("Parquet in order of time", LARGE, partial(_in_time_order, LARGE), parquet)
    text = _with_arrow(partial(csv.read_csv, read_options=csv.ReadOptions(use_threads=False)))
    for load in (ONE, THOUSAND, MANY):
        row("CSV", load, partial(load.file, ".csv"), text)
    row("a CSV file a star", THOUSAND, partial(_star_files, THOUSAND), {"NumPy": _load_each})
    for suffix in ASTROPY:
        peers = {"astropy": partial(_with_astropy, suffix)}
        for load in (ONE, HUNDRED if suffix == ".vot" else THOUSAND):
            row(FORMATS[suffix], load, partial(load.file, suffix), peers)
    frame = partial(_frame, THOUSAND)
    row("pandas", THOUSAND, frame, {"pandas": lambda f: _by_star({c: f[c].values for c in f})})


def _packing(bench: Bench) -> None:
    def arrays(load: Load) -> list[list[np.ndarray]]:
        curves = load.curves
        return [
            np.split(v, curves.offsets[1:-1]) for v in (curves.time, curves.mag, curves.mag_err)
        ]

    for load in (ONE, THOUSAND, MANY, UNEVEN):
        given = partial(arrays, load)
        ours = _on(bench, given, lambda columns: gpuvar.LightCurves.from_arrays(*columns))
        bench.row("`from_arrays()`", load, ours, {"NumPy": _on(bench, given, _pack_each)})
    for load in (THOUSAND, MANY):
        order, curves = (
            np.random.default_rng(0).permutation(load.stars),
            lambda load=load: load.curves,
        )
        ours = _on(bench, curves, lambda curves, order=order: curves.take(order))
        peer = _on(bench, partial(_lists, load), lambda table, order=order: table.take(order))
        bench.row("`LightCurves.take()`", load, ours, {"pyarrow": peer})
        ours = _on(bench, curves, lambda curves: gpuvar.LightCurves.concatenate([curves] * 2))
        peer = _on(
            bench, partial(_lists, load), lambda t: pa.concat_tables([t] * 2).combine_chunks()
        )
        bench.row("`LightCurves.concatenate()`", load, ours, {"pyarrow": peer})


def _writing(bench: Bench) -> None:
    for suffix, name in FORMATS.items():
        path = scratch() / f"written{suffix}"
        for stars in (1, 1_000, 100_000):
            ours = _on(bench, partial(_result, stars), lambda t, path=path: write([t], path, 1))
            if suffix in ASTROPY:
                some = stars if suffix == ".fits" else min(stars, 2_000)
                save = partial(_save_with_astropy, path)
                peers = {"astropy": _on(bench, partial(_astropy_result, some), save, stars / some)}
            else:
                peers = {"pyarrow": _on(bench, partial(_result, stars), partial(_save, path))}
            bench.row(f"Writing a result, {name}", f"{stars:,}", ours, peers)


def _on(bench: Bench, make: Any, work: Any, scale: float = 1) -> Any:
    """Times `work` on what `make` gives, which is made only if the row runs."""
    return lambda: bench.whole(partial(work, make()), scale)()


def _by_star(columns: dict[str, Any], key: Any = None) -> Any:
    key = columns["source_id"] if key is None else key
    order = np.lexsort((columns["time"], key))
    order = order[(np.isfinite(columns["time"]) & np.isfinite(columns["mag"]))[order]]
    return np.flatnonzero(np.diff(key[order])), [columns[name][order] for name in COLUMNS[1:]]


def _with_arrow(load: Any) -> dict[str, Any]:
    def sorted_by_arrow(path: Path) -> Any:
        table = load(path).combine_chunks()
        table = table.sort_by([("source_id", "ascending"), ("time", "ascending")])
        return table["source_id"].value_counts(), [table[name].to_numpy() for name in COLUMNS[1:4]]

    def sorted_by_numpy(path: Path) -> Any:
        table = load(path)
        columns = {name: table[name].to_numpy() for name in COLUMNS[1:4]}
        for name in ("source_id", "band"):
            column = table[name].combine_chunks()
            is_number = pa.types.is_integer(column.type)
            columns[name] = (column if is_number else column.dictionary_encode().indices).to_numpy()
        return _by_star(columns)

    return {"pyarrow": sorted_by_arrow, "pyarrow, NumPy": sorted_by_numpy}


def _with_astropy(suffix: str, path: Path) -> Any:
    from astropy.io import fits
    from astropy.table import Table

    if suffix == ".fits":
        table = fits.getdata(path).view(np.ndarray)
    elif suffix == ".ecsv":
        table = Table.read(path, format="ecsv", engine="pyarrow")
    else:
        table = Table.read(path, format="votable")
    return _by_star({name: np.asarray(table[name]) for name in COLUMNS})


def _load_each(folder: Path) -> Any:
    stars = (np.loadtxt(path, delimiter=",", skiprows=1) for path in sorted(folder.iterdir()))
    return _pack_each(list(zip(*(star.T for star in stars), strict=True)))


def _pack_each(columns: Any) -> Any:
    stars = []
    for time, mag, err in zip(*columns, strict=True):
        order = time.argsort()
        order = order[np.isfinite(time + mag)[order]]
        stars.append((time[order], mag[order], err[order]))
    return [np.concatenate(column) for column in zip(*stars, strict=True)]


def _save(path: Path, table: pa.Table) -> None:
    if path.suffix == ".csv":
        csv.write_csv(table, path)
    else:
        repeats = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
        pq.write_table(table, path, use_dictionary=repeats)


def _save_with_astropy(path: Path, table: Any) -> None:
    table.write(path, format=ASTROPY[path.suffix], overwrite=True)


def _with_text_ids(load: Load) -> Path:
    table, path = load.curves.to_table(), scratch() / "text-ids.parquet"
    pq.write_table(table.set_column(0, "source_id", table[0].cast(pa.string())), path)
    return path


@cache
def _in_time_order(load: Load) -> Path:
    path = scratch() / f"by-time-{load.file().name}"
    write([load.curves.to_table().sort_by("time")], path)
    return path


@cache
def _star_files(load: Load) -> Path:
    (folder := scratch() / "stars").mkdir()
    for index in range(load.stars):
        columns = np.column_stack(load.star(index)[:3])
        np.savetxt(
            folder / f"s{index}.csv", columns, "%.5f", ",", header="time,mag,mag_err", comments=""
        )
    return folder


def _frame(load: Load) -> Any:
    return load.curves.to_table().to_pandas()


def _lists(load: Load) -> pa.Table:
    curves = load.curves
    lists = {
        n: pa.LargeListArray.from_arrays(curves.offsets, getattr(curves, n)) for n in COLUMNS[1:]
    }
    return pa.table({"source_id": curves.source_id, **lists})


def _astropy_result(stars: int) -> Any:
    from astropy.table import Table

    write([_result(stars)], path := scratch() / "for-astropy.fits")
    table = Table.read(path, character_as_bytes=False)
    table.meta.clear()
    return table
