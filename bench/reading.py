"""How fast light curves are read, on one thread and in CPU time.

python bench/reading.py            inputs that it makes in a temporary folder
python bench/reading.py INPUT...   your own
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq

from gpuvar import classify
from gpuvar.io import Reader

STARS, POINTS, SMALL_FILES, REPEATS = 20_000, 300, 10_000, 3


def long_table() -> pa.Table:
    rng = np.random.default_rng(0)
    times = np.sort(rng.uniform(2457000, 2460000, (STARS, POINTS)))
    phase = 2 * np.pi * times / rng.uniform(0.2, 20, (STARS, 1))
    mag = 14 + 0.3 * np.sin(phase) + rng.normal(0, 0.03, times.shape)
    return pa.table(
        {
            "source_id": np.repeat(np.arange(STARS) + 10**12, POINTS),
            "time": times.ravel().round(5),
            "mag": mag.ravel().round(3),
            "mag_err": rng.uniform(0.02, 0.04, times.size).round(3),
            "band": pa.repeat("V", times.size),
        }
    )


def made_inputs(folder: Path) -> Iterator[tuple[str, Path]]:
    table = long_table()
    pq.write_table(table, folder / "long.parquet")
    yield "Parquet", folder / "long.parquet"
    pq.write_table(table.sort_by("time"), folder / "by_time.parquet")
    yield "Parquet in time order", folder / "by_time.parquet"
    csv.write_csv(table, folder / "long.csv", csv.WriteOptions(quoting_style="none"))
    yield "CSV", folder / "long.csv"
    (folder / "stars").mkdir()
    for star in range(SMALL_FILES):
        rows = table.slice(star * POINTS, POINTS).select(["time", "mag", "mag_err"])
        csv.write_csv(rows, folder / "stars" / f"star{star}.csv")
    yield f"{SMALL_FILES:,} CSV files", folder / "stars"


def measure(name: str, path: Path) -> None:
    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        sizes = [(len(curves), len(curves.time)) for curves in Reader(path)]
        seconds.append(time.process_time() - start)
    (stars, rows), median = np.sum(sizes, axis=0), np.median(seconds)
    print(
        f"{name:24} {rows:>10,} rows {median:6.2f} s {rows / median / 1e6:6.1f} million rows/s "
        f"{stars / median:>8,.0f} stars/s"
    )


def measure_classifying(path: Path) -> None:
    """What reading has to keep up with."""
    curves = next(iter(Reader(path)))
    curves = curves.take(np.arange(min(len(curves), 1000)))
    classify(curves.take([0]), device="cpu", threads=1)  # Loads the model.
    start = time.process_time()
    classify(curves, device="cpu", threads=1)
    print(f"classifying the last: {len(curves) / (time.process_time() - start):,.0f} stars/s")


def main() -> None:
    pa.set_cpu_count(1)
    with tempfile.TemporaryDirectory() as folder:
        given = [(Path(name).name, Path(name)) for name in sys.argv[1:]]
        for name, path in given or made_inputs(Path(folder)):
            measure(name, path)
        measure_classifying(path)


if __name__ == "__main__":
    main()
