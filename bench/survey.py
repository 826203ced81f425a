"""How a run into a result dataset scales: with the stars, with workers, and when it is finished.

    python bench/survey.py [--quick] [--one-core]

The stars are simulated and short, 30 points over 30 days, so that the survey's own costs (listing,
shuffling and writing) weigh more than they would beside a real search. The speed-up needs two
idle cores; the other figures are in CPU time.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

POINTS, DAYS, FILE_STARS, FEW = 30, 30, 10_000, 2200
GPUVAR = [sys.executable, "-c", "from gpuvar.cli import main; main()"]
PERIODS = ("periods", "--method", "gls", "--min-period", "0.2")
CPU = ("--device", "cpu", "--threads", "1")
ONE_THREAD = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float
    """Of the largest process."""
    stages: dict[str, float]


def write_dump(folder: Path, stars: int, time_order: bool = False) -> Path:
    """Files of whole stars, or else files of consecutive times that each hold every star."""
    folder.mkdir()
    files = max(stars // FILE_STARS, 1)
    frequency = np.random.default_rng(0).uniform(0.1, 4, stars)
    for number in range(files):
        rng, rows = np.random.default_rng(number), np.arange(stars * POINTS // files)
        rows += number * len(rows)
        if time_order:
            star, times = rows % stars, (rows // stars + rng.random(len(rows))) * DAYS / POINTS
        else:
            star, times = rows // POINTS, rng.uniform(0, DAYS, len(rows))
        mag = 0.3 * np.sin(2 * np.pi * frequency[star] * times) + rng.normal(14, 0.05, len(rows))
        columns = {"source_id": star, "time": times, "mag": mag.astype(np.float32)}
        table = pa.table(columns | {"mag_err": np.full(len(rows), 0.05, np.float32)})
        # Row groups end in the middle of a star, as they do in most dumps.
        pq.write_table(table, folder / f"{number:04}.parquet", 65_536, use_dictionary=["source_id"])
    return folder


def measure(dump: Path, result: Path, *options: str) -> Cost:
    command = [*GPUVAR, *PERIODS, *CPU, dump, "-o", f"{result}/"]
    start, before, peak = time.perf_counter(), os.times(), 0
    with psutil.Popen([*command, *options], env=ONE_THREAD, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, _peak_kb(process))
            time.sleep(0.1)
        if process.returncode:
            sys.exit(process.stderr.read().decode())
    cpu = sum(os.times()[2:4]) - sum(before[2:4])
    stages = json.loads((result / "_manifest.json").read_text())["runs"][-1]["seconds"]
    return Cost(time.perf_counter() - start, cpu, peak / 1000, stages)


def _peak_kb(process: psutil.Process) -> int:
    """The kernel's high-water mark, which misses nothing between two looks."""
    try:
        family = [process, *process.children(recursive=True)]
        status = [Path(f"/proc/{member.pid}/status").read_text() for member in family]
    except (psutil.Error, OSError):
        return 0
    return max(
        int(text.partition("VmHWM:")[2].split()[0]) if "VmHWM" in text else 0 for text in status
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a tenth of the stars")
    parser.add_argument("--one-core", action="store_true", help="skip what needs idle cores")
    given = parser.parse_args()
    small, large = (10_000, 100_000) if given.quick else (100_000, 1_000_000)

    def show(name: str, stars: int, cost: Cost) -> Cost:
        each, shuffle = 1e6 * (cost.cpu - start_up) / (stars - FEW), cost.stages["shuffle"]
        print(
            f"{name:<22}{stars:>10,}{cost.wall:9.1f}{cost.cpu:8.1f}{each:12.1f}"
            f"{shuffle:11.1f}{cost.peak_mb:9.0f}",
            flush=True,
        )
        return cost

    with tempfile.TemporaryDirectory() as name:
        folder, one = Path(name), ("--workers", "1")
        tiny = write_dump(folder / "tiny", FEW)  # Two row groups, so that every stage has work.
        start_up = measure(tiny, folder / "tiny-out", *one, "--part-size", "60000").cpu
        print(f"{FEW:,} stars take {start_up:.1f} CPU s. The time a star is that of the rest.")
        print(f"{'':<22}     stars   wall s   CPU s  CPU us/star  shuffle s  peak MB")
        mixed = write_dump(folder / "mixed", small, time_order=True)
        show("one worker, time order", small, measure(mixed, folder / "mixed-out", *one))
        for stars in (small, large):
            dump = write_dump(folder / str(stars), stars)
            alone = show("one worker", stars, measure(dump, folder / f"{stars}-out", *one))
        if not given.one_core:
            two = show("two workers", large, measure(dump, folder / "two", "--workers", "2"))
            print(
                f"Two workers are {alone.wall / two.wall:.2f} times as fast as one, and "
                f"{alone.stages['compute'] / two.stages['compute']:.2f} times in the last stage."
            )
        print(f"A finished job's rerun takes {measure(dump, folder / f'{large}-out').wall:.1f} s.")


if __name__ == "__main__":
    main()
