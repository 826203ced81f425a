"""`classify` and `features` with an lpv model: one batch in, one table out."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpuvar.columns import names, result_table
from gpuvar.curves import LightCurves
from gpuvar.device import Array, Device
from gpuvar.errors import GpuvarError
from gpuvar.models.lpv.classes import CLASSES, lpv_probability
from gpuvar.models.lpv.colours import COLOURS, filled, known_colours
from gpuvar.models.lpv.features import (
    Measurements,
    curve_features,
    feature_names,
    measure,
    searched_periods,
    status_names,
)
from gpuvar.models.lpv.model import LpvModel, load_model
from gpuvar.models.matrix import FeatureMatrix
from gpuvar.periods.limits import PeriodRange

COLUMNS = {
    "prob_lpv": ("", "Probability of a long-period variable: prob_LPV_I + prob_LPV_II"),
    "lpv_class": ("", "The likelier LPV class if prob_lpv is above 0.5, else VAR or NONVAR"),
    "best_period": ("d", "The best period of the measured points, significant or not"),
    "amplitude": ("mag", "Peak-to-peak amplitude of the Gaussian process"),
    "mean_mag": ("mag", "Mean magnitude, weighted by inverse variance"),
    "num_dets": ("", "Detections in the band"),
    "lcdur": ("d", "Time from the first detection in the band to the last"),
    "band": ("", "The band of the catalogue's columns and features: that with most points"),
    **{f"prob_{name}": ("", f"Probability of {meaning}") for name, meaning in CLASSES.items()},
    **{name: ("mag", meaning) for name, meaning in COLOURS.items()},
}


def open_recipe(
    folder: Path,
    limits: PeriodRange,
    rules: str | os.PathLike[str] | None,
    priors: Mapping[str, float] | None,
) -> "LpvSearch":
    if priors:
        raise GpuvarError("a model of the recipe lpv is not calibrated, and takes no priors")
    if rules:
        raise GpuvarError("a model of the recipe lpv gives no types, and so has no rules")
    searched_periods(limits)  # Refuses bad limits before any input is read.
    return LpvSearch(load_model(folder), limits)


@dataclass(frozen=True)
class LpvSearch:
    model: LpvModel
    limits: PeriodRange
    cost = 1.0

    def matrix(self, curves: LightCurves, device: Device) -> FeatureMatrix:
        measured, features = self._measure(curves, device)
        status = device.records(measured.stars, "Star")["status"]
        return FeatureMatrix.of(curves, status_names(), status, feature_names(), features, device)

    def _measure(self, curves: LightCurves, device: Device) -> tuple[Measurements, Array]:
        """The second is all that the model sees, with medians for the colours that are missing."""
        colours = device.to_device(filled(known_colours(curves.stars), self.model.colour_medians))
        measured = measure(curves, device, self.limits)
        return measured, device.xp.concatenate([measured.features, colours], axis=1)

    def features(self, curves: LightCurves, device: Device) -> pa.Table:
        """The colours are those that the model sees, medians included."""
        colours = filled(known_colours(curves.stars), self.model.colour_medians)
        return _table(curves, device, measure(curves, device, self.limits), colours, None)

    def classify(self, curves: LightCurves, device: Device) -> pa.Table:
        """The colours are the star's own."""
        measured, features = self._measure(curves, device)
        margins = device.to_host(self.model.trees.margins(features, feature_names(), device))
        colours = known_colours(curves.stars)
        odds = np.exp(margins - margins.max(axis=1, keepdims=True))
        return _table(curves, device, measured, colours, odds / odds.sum(axis=1, keepdims=True))


def _table(
    curves: LightCurves,
    device: Device,
    measured: Measurements,
    colours: np.ndarray,
    chances: np.ndarray | None,
) -> pa.Table:
    stars, bands = device.records(measured.stars, "Star"), device.records(measured.bands, "LpvBand")
    ok = stars["status"] == 0
    values = device.to_host(measured.features).T
    features = dict(zip(curve_features(), np.where(ok, values, np.nan).copy(), strict=True))
    # The prefilter's own feature shows why a star was dropped.
    features["von_neumann_score"] = values[feature_names().index("von_neumann_score")]
    verdict, shares = {}, {}
    if chances is not None:
        chances[~ok] = np.nan
        probability, kind = lpv_probability(chances)
        verdict = {"prob_lpv": probability, "lpv_class": names(list(CLASSES), kind, ok)}
        shares = {f"prob_{name}": chances[:, i] for i, name in enumerate(CLASSES)}
    named = np.array([bool(name) for name in curves.band_names])[stars["band"]]
    columns = {
        "status": names(status_names(), stars["status"]),
        "n_points": curves.n_points,
        **verdict,
        "best_period": np.where(ok, device.to_host(measured.best_period), np.nan),
        "amplitude": features["ptp"],
        "mean_mag": np.where(curves.in_magnitudes, stars["mean_mag"], np.nan),
        "num_dets": bands["n"],
        "lcdur": bands["span"],
        "band": names(curves.band_names, stars["band"], named & (bands["n"] > 0)),
        **shares,
        **features,
        **dict(zip(COLOURS, colours.T, strict=True)),
    }
    described = COLUMNS | {name: ("", text) for name, text in curve_features().items()}
    repeated = [name for name in columns if name in curves.stars.column_names]
    return result_table(
        replace(curves, stars=curves.stars.drop_columns(repeated)), columns, described
    )
