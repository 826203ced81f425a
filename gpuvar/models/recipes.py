"""The kinds of model. Each has a module that runs it, and one in `training` that fits it."""

import os
from collections.abc import Mapping
from importlib import import_module
from typing import Protocol

import pyarrow as pa

from gpuvar.curves import LightCurves
from gpuvar.device import Device
from gpuvar.errors import GpuvarError
from gpuvar.inference.folder import locate, read_manifest
from gpuvar.models.matrix import FeatureMatrix
from gpuvar.periods.limits import PeriodRange

RECIPES = {
    "general": "gpuvar.models.general.recipe",
    "asassn": "gpuvar.models.asassn.recipe",
    "lpv": "gpuvar.models.lpv.recipe",
}
"""The modules with an `open_recipe(folder, limits, rules, priors)`."""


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
    return import_module(RECIPES[recipe]).open_recipe(folder, limits, rules, priors)
