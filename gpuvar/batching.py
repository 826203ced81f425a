"""Cuts a stream of light curves into batches, and works on several at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

import pyarrow as pa

from gpuvar.curves import LightCurves
from gpuvar.device import Device

T = TypeVar("T")
Job = Callable[[LightCurves, Device], pa.Table]


def map_batches(
    job: Callable[[LightCurves, Device], T], stream: Iterable[LightCurves], device: Device
) -> Iterator[T]:
    """The job's result for each batch, in order, with a bounded number of batches in memory."""
    batches = chain.from_iterable(
        curves.batches(device.batch_points, device.batch_stars) for curves in stream
    )
    first = list(islice(batches, 2))
    workers = min(device.threads, device.max_batches)
    if workers == 1 or len(first) < 2:  # The kernels have the threads to themselves.
        yield from (device.call(job, batch, device) for batch in chain(first, batches))
        return
    alone = device.alone()
    pool = ThreadPoolExecutor(workers)
    try:
        pending: deque[Future[T]] = deque()
        for batch in chain(first, batches):
            pending.append(pool.submit(alone.call, job, batch, alone))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_job(job: Job, curves: LightCurves, device: Device) -> pa.Table:
    """The job's rows for all the stars. The table's metadata names the device."""
    if len(curves):
        table = pa.concat_tables(map_batches(job, [curves], device))
    else:  # A star without points gives the columns.
        table = job(LightCurves.from_arrays([[]], [[]]), device).slice(0, 0)
    return table.replace_schema_metadata({"device": device.description})
