"""A job's rows for a single output file: read in this process, and in the order of the input."""

import math
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import pyarrow as pa

from gpuvar.curves import LightCurves
from gpuvar.device import SMALL_JOB, has_cupy
from gpuvar.errors import GpuvarError
from gpuvar.io import Reader
from gpuvar.io.regrouping.batches import BATCH_ROWS
from gpuvar.run.engines import open_engine
from gpuvar.run.task import Task, run_batch

SENT_STARS = 1024


def stream_rows(
    task: Task, reader: Reader, workers: int | None, scheduler: str | None, devices: set[str]
) -> Iterator[pa.Table]:
    """The devices that did the work are added to `devices`."""
    batches: Any = reader
    if task.job.takes_features:
        batches = _features(reader)
    with tempfile.TemporaryDirectory(prefix="gpuvar-") as folder:
        if workers is None and scheduler is None:
            if task.device == "auto" and has_cupy():
                task.check()
                points, batches = _sized_up(batches, SMALL_JOB * task.host_threads)
                task = replace(task, points=points)
            runner = task.with_indexes(folder).runner()
            yield from runner.tables(batches, shared=False)
            devices.add(runner.device.description)
            return
        task.check()
        if not task.job.takes_features:
            batches = (cut for curves in reader for cut in curves.batches(BATCH_ROWS, SENT_STARS))
        task = replace(task.with_indexes(folder), expected=task.origin())
        with open_engine(task, workers, scheduler) as engine:
            for table, device in engine.map(run_batch, batches, ahead=max(2 * engine.lanes(), 8)):
                devices.add(device)
                yield table


def _sized_up(batches: Iterable[Any], enough: int) -> tuple[float, Iterator[Any]]:
    """The stream's points or rows of features, or infinity if it has `enough`; and the stream."""
    rest, first, points = iter(batches), [], 0
    for batch in rest:
        first.append(batch)
        points += len(batch.time if isinstance(batch, LightCurves) else batch)
        if points >= enough:
            return math.inf, chain(first, rest)
    return points, iter(first)


def counting(tables: Iterable[pa.Table], counts: Counter[str]) -> Iterator[pa.Table]:
    """The tables, while their statuses are added to `counts`."""
    for table in tables:
        found = table["status"].value_counts().to_pylist()
        counts.update({count["values"]: count["counts"] for count in found})
        yield table


def _features(reader: Reader) -> Iterator[pa.Table]:
    from gpuvar.run.stored_features import feature_batches

    any_read = False
    for number, path in enumerate(reader.inputs, 1):
        for table in feature_batches(path, path, reader.journal):
            any_read = True
            yield table
        if not any_read and number == len(reader.inputs):
            raise GpuvarError(reader.failures.pop() if reader.failures else f"{path} has no rows")
        reader.fraction_done = number / len(reader.inputs)
