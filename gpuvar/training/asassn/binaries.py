"""Fits the forest that tells EA, EB and EW apart (Jayasinghe et al. 2019, section 3.4.5)."""

from collections.abc import Sequence

import numpy as np

from gpuvar.batching import map_batches
from gpuvar.curves import LightCurves
from gpuvar.device import Cpu, Device
from gpuvar.evaluation.labels import number_column
from gpuvar.inference.forest import Forest
from gpuvar.models.general.recipe import DefaultSearch
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.series import Series
from gpuvar.taxonomy import TYPES
from gpuvar.training import TrainingOptions
from gpuvar.training.forests import balance, grow
from gpuvar.training.surveys import Survey
from gpuvar.types.folds import regress, shape_names

SETTINGS = {"n_estimators": 80, "max_depth": 14, "min_samples_split": 10, "min_samples_leaf": 5}
NOT_FEATURES = ("depth", "a2", "a4")
NOT_DETACHED, VAGUE_LABELS = "EW/EB", ("EW/EB", "EC")
"""Labels that allow either type. EC is a contact system, whose minima may be alike or not."""
BALANCE = 0.7
"""How far each type of each survey is weighted towards an equal share."""
MIN_BINARIES = 30
"""Of each type, for a forest of the user's own."""


def fit_binaries(surveys: Sequence[Survey], options: TrainingOptions) -> Forest | None:
    """From the stars whose `type` is EA, EB or EW; None if there are too few of any."""
    kinds = [
        np.where(np.isin(s.labels.label, VAGUE_LABELS), NOT_DETACHED, s.labels.type)
        for s in surveys
    ]
    if min(sum((k == kind).sum() for k in kinds) for kind in TYPES["ECL"]) < MIN_BINARIES:
        return None
    chosen = [np.flatnonzero(np.isin(k, (*TYPES["ECL"], NOT_DETACHED))) for k in kinds]
    kind = np.concatenate([k[stars] for k, stars in zip(kinds, chosen, strict=True)])
    survey = np.repeat(np.arange(len(chosen)), list(map(len, chosen))).astype(str)
    options.report(f"Fitting the EA/EB/EW forest to {len(kind):,} binaries")
    curves = (s.curves.take(stars) for s, stars in zip(surveys, chosen, strict=True))
    shapes = np.concatenate(list(map_batches(fold_shapes, curves, options.device)))
    names = [name for name in shape_names() if name not in NOT_FEATURES]
    measured = shapes[:, shape_names().index("depth")] > 0
    features = shapes[:, [shape_names().index(name) for name in names]]
    cell = np.char.add(survey, kind)

    def forest_of(stars: np.ndarray, answers: np.ndarray) -> Forest:
        weight = balance(cell[stars], BALANCE)
        return grow(features[stars], names, answers[stars], weight, SETTINGS, options)[0]

    vague = kind == NOT_DETACHED
    forest = forest_of(measured & ~vague, kind)
    if not vague.any():
        return forest
    chances = forest.predict(shapes, shape_names(), Cpu(1))
    contact = chances[:, forest.classes.index("EW")] >= chances[:, forest.classes.index("EB")]
    return forest_of(measured, np.where(vague, np.where(contact, "EW", "EB"), kind))


def fold_shapes(curves: LightCurves, device: Device) -> np.ndarray:
    """The `EclipseShape` of each star at the default search's period, right or wrong."""
    search = DefaultSearch.shipped(PeriodRange())
    period = number_column(search.periods(curves, device), "best_period")
    series = Series.prepare(curves, device, search.limits)
    shapes = regress(series, device.to_device(1 / period[:, None])).shapes
    return device.to_host(shapes).view(np.float32)[:, 0].copy()
