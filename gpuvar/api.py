"""The Python functions. Each takes LightCurves, or anything that `gpuvar.read` takes."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from gpuvar.batching import device_for, map_tables, run_job
from gpuvar.crossmatch import StarTables, with_stars
from gpuvar.curves import LightCurves, to_arrow
from gpuvar.device import Device, select_device
from gpuvar.errors import GpuvarError
from gpuvar.features.matrix import FeatureMatrix
from gpuvar.io import read
from gpuvar.models.estimator import Estimator
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange
from gpuvar.recipes import open_estimator, open_model


def classify(
    curves: Any,
    stars: Any = None,
    model: str | os.PathLike[str] | Estimator = "general",
    device: str | Device = "auto",
    *,
    deredden: bool = False,
    rules: str | os.PathLike[str] | None = None,
    priors: Mapping[str, float] | None = None,
    classes: Sequence[str] | None = None,
    min_period: float = MIN_PERIOD,
    max_period: float = MAX_PERIOD,
    threads: int | None = None,
) -> pa.Table:
    """Each star's type, probabilities, period and amplitude, in the order of the input.

    `stars` is a table of positions, colours or distances, or a list of them, as paths or in memory.
    `priors` gives the shares of the input that you expect, such as `{"NONVAR": 0.98}`.

    `model` is a shipped model's name, a trained one's folder, or any estimator with `predict_proba`
    that was fitted on `feature_matrix`. `classes` names the columns of its probabilities, in place
    of its `classes_`.
    """
    limits = PeriodRange(min_period, max_period)
    if isinstance(model, Estimator):
        if priors:
            raise GpuvarError("an estimator takes no priors: weigh its classes when you fit it")
        curves = read(curves, threads=threads)
        device = device_for(curves, device, threads)
        recipe = open_estimator(model, classes, limits, rules, device)
    elif classes is not None:
        raise GpuvarError("classes names an estimator's columns; a stored model has its own names")
    else:
        recipe = open_model(model, limits, rules, priors)
    job, curves = with_stars(recipe.classify, stars, deredden), read(curves, threads=threads)
    return run_job(job, curves, device_for(curves, device, threads, recipe.cost))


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
    job, curves = with_stars(recipe.features, stars, deredden), read(curves, threads=threads)
    return run_job(job, curves, device_for(curves, device, threads, recipe.cost))


def feature_matrix(
    curves: Any,
    model: str | os.PathLike[str] = "general",
    device: str | Device = "auto",
    *,
    stars: Any = None,
    deredden: bool = False,
    min_period: float = MIN_PERIOD,
    max_period: float = MAX_PERIOD,
    threads: int | None = None,
) -> FeatureMatrix:
    """The same features as one array, which stays on the device: CuPy's on a GPU.

    Here `auto` takes a working GPU however small the job, so the array's kind does not vary.
    """
    recipe = open_model(model, PeriodRange(min_period, max_period))
    tables, device = StarTables.open(stars, deredden), select_device(device, threads)
    curves = read(curves, threads=threads)
    # A star without points gives the columns where there are no stars.
    given = curves if len(curves) else LightCurves.from_arrays([[]], [[]])
    given = tables.attach(given) if tables.catalogues else given
    parts = list(map_tables(recipe.matrix, [given], device, join=FeatureMatrix.concatenate))
    matrix = FeatureMatrix.concatenate(parts)
    return matrix if len(curves) else matrix.take(to_arrow(curves.n_points))
