"""Cuts a stream of light curves into batches, and works on several at once."""

import math
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Any, Protocol, Self, TypeVar

import numpy as np
import pyarrow as pa

from gpuvar.curves import LightCurves, to_arrow
from gpuvar.device import Device, select_device
from gpuvar.errors import GpuvarError

T = TypeVar("T")
BatchJob = Callable[[LightCurves, Device], pa.Table]


class Rows(Protocol):
    """A job's result, with a row a star: an Arrow table, or a `FeatureMatrix`."""

    def take(self, stars: pa.Array, /) -> Self: ...


R = TypeVar("R", bound=Rows)


def device_for(
    curves: LightCurves, device: str | Device, threads: int | None = None, cost: float = 1
) -> Device:
    """`auto` keeps a small job on the CPU, unless its curves are on a GPU already."""
    return select_device(device, threads, math.inf if curves.on_gpu else cost * len(curves.time))


def in_order(submit: Callable[[Any], Future[T]], items: Iterable[Any], ahead: int) -> Iterator[T]:
    """Each item's result. While this thread reads and writes, `ahead` items are under way."""
    pending: deque[Future[T]] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def joined(tables: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    """The same rows in tables of at least so many, but for the last."""
    held, count = [], 0
    for table in filter(len, tables):
        held.append(table)
        if (count := count + len(table)) >= rows:
            yield pa.concat_tables(held)
            held, count = [], 0
    if held:
        yield pa.concat_tables(held)


def map_batches(
    job: Callable[[LightCurves, Device], T],
    stream: Iterable[LightCurves],
    device: Device,
    pool: Executor | None = None,
) -> Iterator[T]:
    """The job's result for each batch, in order, with a bounded number of batches in memory.

    Streams that run side by side share a `pool` of `batch_workers` threads.
    """

    def run(pieces: list[LightCurves], device: Device) -> T:
        return device.call(job, LightCurves.concatenate(pieces), device)

    batches, workers, alone = _batches(stream, device), batch_workers(device), device.alone()
    if pool is not None:
        yield from in_order(lambda batch: pool.submit(run, batch, alone), batches, workers + 1)
        return
    first = list(islice(batches, 2))
    batches = chain(first, batches)
    if workers == 1 or len(first) < 2:  # The kernels have the threads to themselves.
        yield from (run(batch, device) for batch in batches)
        return
    with ThreadPoolExecutor(workers) as own:
        yield from in_order(lambda batch: own.submit(run, batch, alone), batches, 2 * workers)


def map_tables(
    job: Callable[[LightCurves, Device], R],
    stream: Iterable[LightCurves],
    device: Device,
    pool: Executor | None = None,
    join: Callable[[Sequence[R]], R] = pa.concat_tables,
) -> Iterator[R]:
    """The job's rows in the stars' order, from batches that suit the device and its memory."""
    careful = partial(_by_length, partial(_within_memory, job, join), join)
    return map_batches(careful, stream, device, pool)


def _within_memory(
    job: Callable[[LightCurves, Device], R],
    join: Callable[[Sequence[R]], R],
    curves: LightCurves,
    device: Device,
) -> R:
    """The job's rows. If memory runs out, this batch and the device's later ones are halved."""
    try:
        return job(curves, device)
    except Exception as error:
        traceback.clear_frames(error.__traceback__)  # They hold the batch's arrays.
        if not device.recover(error):
            raise
        if len(curves) == 1:
            raise GpuvarError(
                f"{device.description} has too little free memory for a single star"
            ) from error
    device.ceiling.points = min(device.ceiling.points, max(len(curves.time) // 2, 1))
    halves = np.array_split(np.arange(len(curves)), 2)
    return join([_within_memory(job, join, curves.take(half), device) for half in halves])


def batch_workers(device: Device) -> int:
    return min(device.threads, device.max_batches)


def run_job(job: BatchJob, curves: LightCurves, device: Device) -> pa.Table:
    """The job's rows for all the stars. The table's metadata names the device."""
    if len(curves):
        table = pa.concat_tables(map_tables(job, [curves], device))
    else:  # A star without points gives the columns.
        table = device.call(job, LightCurves.from_arrays([[]], [[]]), device).slice(0, 0)
    return table.replace_schema_metadata({"device": device.description})


def _by_length(
    job: Callable[[LightCurves, Device], R],
    join: Callable[[Sequence[R]], R],
    curves: LightCurves,
    device: Device,
) -> R:
    kind = np.searchsorted(device.length_classes, curves.n_points)
    if not kind.any() or not np.ptp(kind):
        return job(curves, device)
    alike = [np.flatnonzero(kind == each) for each in np.unique(kind)]
    table = join([job(curves.take(stars), device) for stars in alike])
    return table.take(to_arrow(np.argsort(np.concatenate(alike))))


def _batches(stream: Iterable[LightCurves], device: Device) -> Iterator[list[LightCurves]]:
    """Each batch as pieces of the stream. Joining them copies every row, so a worker does that."""
    held: list[LightCurves] = []
    points = stars = 0
    for curves in stream:
        most = min(device.batch_points, device.ceiling.points)
        for piece in curves.batches(most, device.batch_stars):
            points, stars = points + len(piece.time), stars + len(piece)
            if held and (points > most or stars > device.batch_stars):
                yield held
                held, points, stars = [], len(piece.time), len(piece)
            held.append(piece)
    if held:
        yield held
