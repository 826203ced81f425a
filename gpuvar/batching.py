"""Cuts a stream of light curves into batches, and works on several at once."""

import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from gpuvar.curves import LightCurves, to_arrow
from gpuvar.device import Device
from gpuvar.errors import GpuvarError

T = TypeVar("T")
Job = Callable[[LightCurves, Device], pa.Table]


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
    job: Callable[[LightCurves, Device], T], stream: Iterable[LightCurves], device: Device
) -> Iterator[T]:
    """The job's result for each batch, in order, with a bounded number of batches in memory."""
    return _map(job, chain.from_iterable(_cut(curves, device) for curves in stream), device, None)


def map_tables(
    job: Job, stream: Iterable[LightCurves], device: Device, pool: Executor | None = None
) -> Iterator[pa.Table]:
    """The job's rows in the order of the stars, from batches that suit the device and its memory.

    Streams that run side by side share a `pool` of `batch_workers` threads.
    """
    job = partial(within_memory, job)
    if not device.batches_by_length:
        batches = chain.from_iterable(_cut(curves, device) for curves in stream)
        yield from _map(job, batches, device, pool)
        return
    orders: deque[np.ndarray] = deque()

    def by_length() -> Iterator[LightCurves]:
        for curves in _gathered(stream, device):
            orders.append(np.argsort(-curves.n_points, kind="stable"))
            yield from _cut(curves.take(orders[-1]), device)

    held = []
    for table in _map(job, by_length(), device, pool):
        held.append(table)
        if sum(map(len, held)) == len(orders[0]):
            yield pa.concat_tables(held).take(to_arrow(np.argsort(orders.popleft())))
            held = []


def within_memory(job: Job, curves: LightCurves, device: Device) -> pa.Table:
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
    return pa.concat_tables([within_memory(job, curves.take(half), device) for half in halves])


def batch_workers(device: Device) -> int:
    return min(device.threads, device.max_batches)


def run_job(job: Job, curves: LightCurves, device: Device) -> pa.Table:
    """The job's rows for all the stars. The table's metadata names the device."""
    if len(curves):
        table = pa.concat_tables(map_tables(job, [curves], device))
    else:  # A star without points gives the columns.
        table = job(LightCurves.from_arrays([[]], [[]]), device).slice(0, 0)
    return table.replace_schema_metadata({"device": device.description})


def _cut(curves: LightCurves, device: Device) -> Iterator[LightCurves]:
    return curves.batches(min(device.batch_points, device.ceiling.points), device.batch_stars)


def _gathered(stream: Iterable[LightCurves], device: Device) -> Iterator[LightCurves]:
    """The stream in pieces of `batches_by_length` batches or so."""
    held, share = [], 0.0
    for curves in filter(len, stream):
        held.append(curves)
        share += max(len(curves.time) / device.batch_points, len(curves) / device.batch_stars)
        if share >= device.batches_by_length:
            whole, held, share = LightCurves.concatenate(held), [], 0.0
            yield whole
    if held:
        yield LightCurves.concatenate(held)


def _map(
    job: Callable[[LightCurves, Device], T],
    batches: Iterator[LightCurves],
    device: Device,
    pool: Executor | None,
) -> Iterator[T]:
    workers, alone = batch_workers(device), device.alone()
    if pool is not None:
        yield from in_order(lambda b: pool.submit(alone.call, job, b, alone), batches, workers + 1)
        return
    first = list(islice(batches, 2))
    batches = chain(first, batches)
    if workers == 1 or len(first) < 2:  # The kernels have the threads to themselves.
        yield from (device.call(job, batch, device) for batch in batches)
        return
    with ThreadPoolExecutor(workers) as own:
        yield from in_order(lambda b: own.submit(alone.call, job, b, alone), batches, 2 * workers)
