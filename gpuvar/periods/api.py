"""The period searches, from Python."""

from typing import Any

import pyarrow as pa

from gpuvar.batching import Job, device_for, run_job
from gpuvar.crossmatch import with_stars
from gpuvar.device import Device
from gpuvar.device.declarations import constant
from gpuvar.errors import GpuvarError
from gpuvar.io import read
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange
from gpuvar.periods.pacing import COSTS, paced, search_cost
from gpuvar.periods.periodograms import periodogram
from gpuvar.periods.table import PeriodJob

__all__ = ["find_periods", "period_job", "periodogram"]

MAX_FURTHER = 20


def period_job(method: str, limits: PeriodRange, peaks: int = 0, prewhiten: int = 0) -> Job:
    if method not in COSTS:
        raise GpuvarError(f"unknown method {method!r}: choose {', '.join(COSTS)}")
    if peaks not in range(constant("SUMMITS") + 1):
        raise GpuvarError(f"peaks must be 0 to {constant('SUMMITS')}, not {peaks}")
    if prewhiten not in range(MAX_FURTHER + 1):
        raise GpuvarError(f"prewhiten must be 0 to {MAX_FURTHER}, not {prewhiten}")
    default = None
    if method == "auto":  # The other methods need no model, nor its imports.
        from gpuvar.models.general import load_model
        from gpuvar.pipeline import DefaultSearch

        default = DefaultSearch(load_model("general"), limits)
    return PeriodJob(method, limits, default, int(peaks), int(prewhiten))


def find_periods(
    curves: Any,
    method: str = "auto",
    device: str | Device = "auto",
    *,
    stars: Any = None,
    deredden: bool = False,
    min_period: float = MIN_PERIOD,
    max_period: float = MAX_PERIOD,
    peaks: int = 0,
    prewhiten: int = 0,
    threads: int | None = None,
) -> pa.Table:
    """Each star's period, with its error and false-alarm probability.

    `method` is auto, gls, mhaov, bls, string-length, supersmoother or asassn, which takes colours
    from `stars`. `peaks` lists so many of the periodogram's peaks. `prewhiten` adds so many further
    periods, each found with those before it removed.
    """
    limits = PeriodRange(min_period, max_period)
    job, curves = period_job(method, limits, peaks, prewhiten), read(curves, threads=threads)
    device = device_for(curves, device, threads, search_cost(method, limits))
    device = paced(device, method, len(curves))
    return run_job(with_stars(job, stars, deredden), curves, device)
