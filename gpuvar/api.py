"""The Python functions. Each takes LightCurves, or anything that `gpuvar.read` takes."""

import os
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from gpuvar.batching import Job, run_job
from gpuvar.crossmatch import with_stars
from gpuvar.device import Device, select_device
from gpuvar.io import read
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange
from gpuvar.recipes import open_model


def classify(
    curves: Any,
    stars: Any = None,
    model: str | os.PathLike[str] = "general",
    device: str | Device = "auto",
    *,
    deredden: bool = False,
    rules: str | os.PathLike[str] | None = None,
    priors: Mapping[str, float] | None = None,
    min_period: float = MIN_PERIOD,
    max_period: float = MAX_PERIOD,
    threads: int | None = None,
) -> pa.Table:
    """Each star's type, probabilities, period and amplitude, in the order of the input.

    `stars` is a table of positions, colours or distances, or a list of them, as paths or in memory.
    `priors` gives the shares of the input that you expect, such as `{"NONVAR": 0.98}`.
    """
    recipe = open_model(model, PeriodRange(min_period, max_period), rules, priors)
    job = with_stars(recipe.classify, stars, deredden)
    return _run(job, curves, select_device(device, threads))


def extract_features(
    curves: Any,
    model: str | os.PathLike[str] = "general",
    device: str | Device = "auto",
    *,
    stars: Any = None,
    deredden: bool = False,
    min_period: float = MIN_PERIOD,
    max_period: float = MAX_PERIOD,
    threads: int | None = None,
) -> pa.Table:
    """The features from which the model classifies each star."""
    recipe = open_model(model, PeriodRange(min_period, max_period))
    job = with_stars(recipe.features, stars, deredden)
    return _run(job, curves, select_device(device, threads))


def _run(job: Job, curves: Any, device: Device) -> pa.Table:
    return run_job(job, read(curves, threads=device.threads), device)
