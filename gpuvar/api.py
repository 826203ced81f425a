"""The Python functions. Each takes LightCurves, or anything that `gpuvar.read` takes."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from gpuvar.batching import device_for, map_tables
from gpuvar.curves import LightCurves, to_arrow
from gpuvar.device import Device, select_device
from gpuvar.errors import GpuvarError
from gpuvar.io import read
from gpuvar.matching import StarTables, with_stars
from gpuvar.models.general.estimator import Estimator
from gpuvar.models.general.recipe import open_estimator
from gpuvar.models.matrix import FeatureMatrix
from gpuvar.models.recipes import open_model
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange
from gpuvar.run.jobs import Classify, Features, Periods, Work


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
    if not isinstance(model, Estimator):
        if classes is not None:
            raise GpuvarError("classes names an estimator's columns; a stored model has its own")
        job = Classify(
            stars=stars,
            deredden=deredden,
            model=model,
            rules=rules,
            priors=priors,
            min_period=min_period,
            max_period=max_period,
        )
        return job.open().run(curves, device, threads)
    if priors:
        raise GpuvarError("an estimator takes no priors: weigh its classes when you fit it")
    curves = read(curves, threads=threads)
    device = device_for(curves, device, threads)
    search = open_estimator(model, classes, PeriodRange(min_period, max_period), rules, device)
    return Work(with_stars(search.classify, stars, deredden)).run(curves, device, threads)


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
    job = Periods(
        stars=stars,
        deredden=deredden,
        method=method,
        peaks=peaks,
        prewhiten=prewhiten,
        min_period=min_period,
        max_period=max_period,
    )
    return job.open().run(curves, device, threads)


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
    job = Features(
        stars=stars, deredden=deredden, model=model, min_period=min_period, max_period=max_period
    )
    return job.open().run(curves, device, threads)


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
