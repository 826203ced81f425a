"""The Python functions. Each takes LightCurves, or anything that `gpuvar.read` takes."""

import os
from typing import Any

import pyarrow as pa

from gpuvar.batching import map_batches
from gpuvar.curves import LightCurves
from gpuvar.device import Device, select_device
from gpuvar.errors import GpuvarError
from gpuvar.io import read
from gpuvar.models.general import load_model
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange
from gpuvar.pipeline import DefaultSearch, Job


def classify(
    curves: Any,
    stars: Any = None,
    model: str | os.PathLike[str] = "general",
    device: str | Device = "auto",
    *,
    min_period: float = MIN_PERIOD,
    max_period: float = MAX_PERIOD,
    threads: int | None = None,
) -> pa.Table:
    """Each star's group, probabilities, period and amplitude, in the order of the input."""
    if stars is not None:
        raise GpuvarError("no model uses colours or distances yet: leave `stars` out")
    search = DefaultSearch(load_model(model), PeriodRange(min_period, max_period))
    return _run(search.classify, curves, select_device(device, threads))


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
    if method != "auto":
        raise GpuvarError(f"unknown method {method!r}: choose auto")
    search = DefaultSearch(load_model(), PeriodRange(min_period, max_period))
    return _run(search.periods, curves, select_device(device, threads))


def extract_features(
    curves: Any,
    model: str | os.PathLike[str] = "general",
    device: str | Device = "auto",
    *,
    min_period: float = MIN_PERIOD,
    max_period: float = MAX_PERIOD,
    threads: int | None = None,
) -> pa.Table:
    """The features from which the model classifies each star."""
    search = DefaultSearch(load_model(model), PeriodRange(min_period, max_period))
    return _run(search.features, curves, select_device(device, threads))


def _run(job: Job, curves: Any, device: Device) -> pa.Table:
    curves = read(curves)
    if len(curves):
        table = pa.concat_tables(map_batches(job, [curves], device))
    else:  # A star without points gives the columns.
        table = job(LightCurves.from_arrays([[]], [[]]), device).slice(0, 0)
    return table.replace_schema_metadata({"device": device.description})
