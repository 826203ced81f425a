"""The period searches, from Python."""

from typing import Any

import pyarrow as pa

from gpuvar.batching import Job, run_job
from gpuvar.device import Device, select_device
from gpuvar.errors import GpuvarError
from gpuvar.io import read
from gpuvar.models.general import load_model
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange
from gpuvar.pipeline import DefaultSearch


def period_job(method: str, limits: PeriodRange) -> Job:
    if method != "auto":
        raise GpuvarError(f"unknown method {method!r}: choose auto")
    return DefaultSearch(load_model(), limits).periods


def find_periods(
    curves: Any,
    method: str = "auto",
    device: str | Device = "auto",
    *,
    min_period: float = MIN_PERIOD,
    max_period: float = MAX_PERIOD,
    threads: int | None = None,
) -> pa.Table:
    """Each star's period, with its error and false-alarm probability."""
    job = period_job(method, PeriodRange(min_period, max_period))
    return run_job(job, read(curves), select_device(device, threads))
