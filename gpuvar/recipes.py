"""The kinds of model. Each has a module that runs it, and one in `gpuvar.training` that fits it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Protocol

import pyarrow as pa

from gpuvar.asassn.thresholds import Thresholds
from gpuvar.curves import LightCurves
from gpuvar.device import Device
from gpuvar.errors import GpuvarError
from gpuvar.features.matrix import FeatureMatrix
from gpuvar.models.estimator import Estimator, estimator_model
from gpuvar.models.folder import locate, read_manifest
from gpuvar.periods.limits import PeriodRange

RECIPES = {
    "general": "gpuvar.pipeline",
    "asassn": "gpuvar.asassn.recipe",
    "lpv": "gpuvar.lpv.recipe",
}
"""The modules with an `open_recipe(folder, limits)`."""


class Recipe(Protocol):
    """Each job turns a batch into a row a star, and may run in several threads."""

    @property
    def cost(self) -> float:
        """Of a point, against the default search."""

    def matrix(self, curves: LightCurves, device: Device) -> FeatureMatrix: ...

    def classify(self, curves: LightCurves, device: Device) -> pa.Table: ...

    def features(self, curves: LightCurves, device: Device) -> pa.Table: ...


def open_model(
    model: str | os.PathLike[str],
    limits: PeriodRange,
    rules: str | os.PathLike[str] | None = None,
    priors: Mapping[str, float] | None = None,
) -> Recipe:
    """A shipped model by name, or the model in a folder.

    `rules` is a file of thresholds, and `priors` the shares of the input that some classes have.
    """
    folder = locate(model)
    recipe = read_manifest(folder)["recipe"]
    if recipe not in RECIPES:
        raise GpuvarError(
            f"{folder} holds a model of the unknown recipe {recipe!r}: upgrade gpuvar"
        )
    opened = import_module(RECIPES[recipe]).open_recipe(folder, limits)
    if priors:
        if not hasattr(opened, "priors"):
            raise GpuvarError(
                f"a model of the recipe {recipe} is not calibrated, and takes no priors"
            )
        opened = replace(opened, priors=priors)
    if rules is None:
        return opened
    if not hasattr(opened, "refinement"):
        raise GpuvarError(f"a model of the recipe {recipe} gives no types, and so has no rules")
    thresholds = Thresholds.read(recipe, rules)
    return replace(opened, refinement=replace(opened.refinement, thresholds=thresholds))


def open_estimator(
    estimator: Estimator,
    classes: Sequence[str] | None,
    limits: PeriodRange,
    rules: str | os.PathLike[str] | None,
    device: Device,
) -> Recipe:
    """The `general` recipe, with a user's estimator as its classifier."""
    from gpuvar.pipeline import DefaultSearch

    search = DefaultSearch(estimator_model(estimator, classes, device), limits, calibrated=False)
    thresholds = Thresholds.read("general", rules)
    return replace(search, refinement=replace(search.refinement, thresholds=thresholds))
