"""What reading, packing and writing cost the host, and how much of that only one thread can do.

    python bench/host_files.py

A job that does nothing goes from a long table to a result. Threads share the total CPU time. They
cannot share that of the thread that hands batches on, nor the time for which the GIL is held, which
py-spy samples.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import gpuvar
from gpuvar.curves import to_arrow
from gpuvar.io import Reader, ReadOptions
from gpuvar.io.journal import Journal
from gpuvar.io.writing.results import write
from gpuvar.run.datasets.dataset import write_dataset
from gpuvar.run.jobs import Job, Work
from gpuvar.run.task import Task

STARS, POINTS, RESULT_STARS, BATCH_STARS = 20_000, 300, 130_000, 13_000
THREADS, SAMPLES_A_SECOND, SAMPLED_SECONDS = 8, 200, 2.5
INPUTS = {
    "Parquet": "long.parquet",
    "Parquet, text ids, 3 bands": "text.parquet",
    "Parquet in order of time": "by_time.parquet",
    "CSV": "long.csv",
}
OUTPUTS = {"Parquet": "result.parquet", "CSV": "result.csv"}
Stage = Callable[[Path, str, int], int]
"""Takes the folder, a file's name and a number of threads, and returns the stars that it did."""


class Cost(NamedTuple):
    """Microseconds a curve."""

    total: float
    """CPU time of all threads."""
    consumer: float
    """CPU time of the thread that takes the batches, or gives the tables."""
    gil: float
    """Time for which any thread holds the GIL."""

    @property
    def serial(self) -> float:
        return max(self.consumer, self.gil)


class FileCosts(NamedTuple):
    reading: Cost
    """With cleaning and packing."""
    writing: Cost


def file_seconds(source: str = "Parquet", output: str = "Parquet") -> FileCosts:
    """The costs of a curve of 300 points, for one of `INPUTS` and one of `OUTPUTS`."""
    with tempfile.TemporaryDirectory() as name:
        folder = _with_result(Path(name))
        _make_input(folder / INPUTS[source])
        return FileCosts(
            measure(reading, folder, INPUTS[source]), measure(writing, folder, OUTPUTS[output])
        )


def reading(folder: Path, name: str, threads: int) -> int:
    return sum(map(len, Reader(folder / name, threads=threads)))


def writing(folder: Path, name: str, threads: int) -> int:
    table = pa.ipc.open_file(pa.memory_map(str(folder / "result.arrow"))).read_all()
    batches = (table.slice(at, BATCH_STARS) for at in range(0, len(table), BATCH_STARS))
    write(batches, folder / name, threads)
    return len(table)


def dataset(folder: Path, name: str, threads: int) -> int:
    """Every stage of `-o DIR/`, in two parts: a large dump spreads its fixed costs thinner."""
    task = Task(Nothing(), ReadOptions(), device="cpu", threads=threads)
    with tempfile.TemporaryDirectory(dir=folder) as result:
        outcome = write_dataset(task, [str(folder / name)], result, Journal(), points=3_000_000)
    return outcome.manifest["stars"]


class Nothing(Job):
    command = "nothing"

    def open(self) -> Work:
        def rows(curves: gpuvar.LightCurves, _device: object) -> pa.Table:
            return curves.stars.append_column("status", curves.stars["mag_scale"])

        return Work(rows, pace=_like_a_gpu)


def _like_a_gpu(device, _stars):
    device.batch_points, device.batch_stars = BATCH_STARS * POINTS, BATCH_STARS
    return device


def measure(stage: Stage, folder: Path, name: str) -> Cost:
    pa.set_cpu_count(1)
    costs = []
    for _ in range(3):
        start = np.array([time.process_time(), time.thread_time()])
        stars = stage(folder, name, THREADS)
        costs.append(([time.process_time(), time.thread_time()] - start) / stars)
    return Cost(*(1e6 * np.min(costs, axis=0)).tolist(), 1e6 * _gil_seconds(stage, folder, name))


def _gil_seconds(stage: Stage, folder: Path, name: str) -> float:
    """Samples are turned into time by those of a loop that holds the GIL throughout."""
    spy = [Path(sys.executable).with_name("py-spy"), "record", "--gil", "--format", "raw"]
    spy += ["--rate", str(SAMPLES_A_SECOND), "--output", folder / "stacks", "--"]
    child = [sys.executable, __file__, stage.__name__, folder, name]
    subprocess.run([*spy, *child], capture_output=True, check=False)
    samples = Counter[str]()
    for line in (folder / "stacks").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        samples.update({part: int(count) for part in ("_work", "_spin") if f";{part} (" in stack})
    stars, spun = json.loads((folder / "sampled").read_text())
    return samples["_work"] / samples["_spin"] * spun / stars


def _sampled(stage: Stage, folder: Path, name: str) -> None:
    pa.set_cpu_count(1)
    stage(folder, name, 1)  # Imports are no part of a curve's cost.
    stars, spun, stop = 0, 0.0, time.process_time() + SAMPLED_SECONDS
    while (start := time.process_time()) < stop:  # In turns, so that both meet the same load.
        stars += _work(stage, folder, name)
        spun += _spin((time.process_time() - start) / 3)
    (folder / "sampled").write_text(json.dumps([stars, spun]))


def _work(stage: Stage, folder: Path, name: str) -> int:
    return stage(folder, name, 1)


def _spin(seconds: float) -> float:
    start = time.process_time()
    while (spun := time.process_time() - start) < seconds:
        sum(range(100_000))
    return spun


def _make_input(path: Path) -> None:
    random, rows = np.random.default_rng(0), STARS * POINTS
    has_text = path.name == "text.parquet"
    ids = to_arrow(np.repeat(np.arange(STARS) + 10**12, POINTS))
    columns = {
        "source_id": ids.cast(pa.large_string()) if has_text else ids,
        "time": np.sort(random.uniform(2457000, 2460000, (STARS, POINTS))).ravel().round(5),
        "mag": random.normal(14, 0.3, rows).round(3),
        "mag_err": random.uniform(0.02, 0.04, rows).round(3),
        "band": to_arrow(["g", "r", "i"]).take(random.integers(0, 3 if has_text else 1, rows)),
    }
    table = pa.table(columns).sort_by("time") if "by_time" in path.name else pa.table(columns)
    if path.suffix == ".csv":
        write([table], path)
    else:
        pq.write_table(table, path)


def stretched_result(stars: int) -> pa.Table:
    """A result of `classify`, with so many rows, whose ids and numbers do not repeat."""
    few, random = gpuvar.classify(gpuvar.simulate(64)[0], threads=1), np.random.default_rng(0)
    table = few.take(random.integers(0, len(few), stars))
    for place, field in enumerate(table.schema):
        if pa.types.is_floating(field.type):
            values = table[place].to_numpy() * random.uniform(0.9, 1, stars)
            table = table.set_column(place, field, to_arrow(values).cast(field.type))
    return table.set_column(0, "source_id", to_arrow(np.arange(stars) + 10**12))


def _with_result(folder: Path) -> Path:
    table = stretched_result(RESULT_STARS)
    with pa.ipc.new_file(str(folder / "result.arrow"), table.schema) as writer:
        writer.write_table(table)
    return folder


def main() -> None:
    print("| Stage | File | CPU time | Of the consuming thread | With the GIL |")
    print("| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as name:
        folder = _with_result(Path(name))
        for file in INPUTS.values():
            _make_input(folder / file)
        for stage, files in ((reading, INPUTS), (writing, OUTPUTS), (dataset, INPUTS)):
            for label, file in files.items():
                cost = " | ".join(f"{value:.1f}" for value in measure(stage, folder, file))
                print(f"| {stage.__name__} | {label} | {cost} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:]:
        _sampled(globals()[sys.argv[1]], Path(sys.argv[2]), sys.argv[3])
    else:
        main()
