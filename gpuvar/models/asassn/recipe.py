"""`--model asassn`: the paper's periods, its features, its forest, and then its rules."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpuvar.columns import search_table
from gpuvar.curves import LightCurves
from gpuvar.device import Array, Device
from gpuvar.device.declarations import descriptions, enumeration
from gpuvar.errors import GpuvarError
from gpuvar.inference.folder import loader
from gpuvar.inference.forest import Forest
from gpuvar.models.asassn.features import examine, feature_columns, feature_names
from gpuvar.models.matrix import FeatureMatrix
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.pacing import search_cost
from gpuvar.periods.series import Series
from gpuvar.types.folds import Folds, upload_groups
from gpuvar.types.refinement import BINARIES, TYPE_COLUMNS, Proposal, Refinement, shipped_binaries
from gpuvar.types.thresholds import Thresholds
from gpuvar.types.verdict import Verdict

GROUPS_FOREST = "groups.npz"


def open_recipe(
    folder: Path,
    limits: PeriodRange,
    rules: str | os.PathLike[str] | None,
    priors: Mapping[str, float] | None,
) -> "AsassnRecipe":
    if priors:
        raise GpuvarError("a model of the recipe asassn is not calibrated, and takes no priors")
    groups, binaries = _forests(folder)
    return AsassnRecipe(groups, Refinement(Thresholds.read("asassn", rules), binaries), limits)


@loader
def _forests(_manifest: dict[str, Any], files: dict[str, bytes]) -> tuple[Forest, Forest]:
    binaries = Forest.from_bytes(files[BINARIES]) if BINARIES in files else shipped_binaries()
    return Forest.from_bytes(files[GROUPS_FOREST]), binaries


@dataclass(frozen=True)
class AsassnRecipe:
    forest: Forest
    refinement: Refinement
    limits: PeriodRange

    @property
    def cost(self) -> float:
        return search_cost("asassn", self.limits)

    def matrix(self, curves: LightCurves, device: Device) -> FeatureMatrix:
        found = examine(curves, device, self.limits)
        status = enumeration("Status"), found.search.stars["status"]
        return FeatureMatrix.of(curves, *status, feature_names(), found.features, device)

    def features(self, curves: LightCurves, device: Device) -> pa.Table:
        found = examine(curves, device, self.limits)
        values = dict(zip(feature_names(), device.to_host(found.features).T, strict=True))
        columns = {"best_period": 1 / device.to_host(found.frequency)}
        # The colours that --stars has joined are among the star's own columns.
        for name in (n for n in feature_columns() if n not in curves.stars.column_names):
            is_single = name in descriptions("MagnitudeStatistics")
            columns[name] = values[name].astype(np.float32 if is_single else np.float64)
        return search_table(curves, found.search.stars, columns, feature_columns())

    def classify(self, curves: LightCurves, device: Device) -> pa.Table:
        classes = self.forest.classes
        groups = upload_groups(classes, device)
        found = examine(curves, device, self.limits, self.forest.features)
        search, fitted = found.search, found.search.fit(found.frequency)
        chances = self.forest.predict(found.features, feature_names(), device)
        folds = measure_folds(search.series, found.peaks, chances, groups, self.refinement)

        period, cycles = 1 / device.to_host(found.frequency), device.to_host(found.cycles)
        spread = device.to_host(found.features[:, feature_names().index("spread")])
        chances = np.where(np.isfinite(period)[:, None], device.to_host(chances), np.nan)
        _, typed = judge(curves, folds, period, cycles, spread, chances, classes, self.refinement)
        stars, fits = search.stars, device.records(fitted.fits, "Harmonics")
        columns = {
            "type": typed["type"],
            "group": typed["group"],
            "probability": chances.max(axis=1),
            "period": typed["period"],
            "best_period": period,
            "period_err": fits["error"] * period**2,
            "false_alarm": search.false_alarm(fits),
            "amplitude": typed["amplitude_rfr"],
            "mean_mag": np.where(curves.in_magnitudes, stars["mean_mag"], np.nan),
            "epoch": typed["epoch"],
            **{f"prob_{name}": chances[:, i] for i, name in enumerate(classes)},
            **typed,
        }
        described = {
            "probability": ("", "The forest's vote for the most probable class"),
            "amplitude": TYPE_COLUMNS["amplitude_rfr"],
            **{f"prob_{name}": ("", f"The forest's vote for {name}") for name in classes},
        }
        return search_table(curves, stars, columns, TYPE_COLUMNS | described)


def measure_folds(
    series: Series, peaks: Array, chances: Array, groups: Array, refinement: Refinement
) -> Folds:
    """The paper's rules may adopt any fold."""
    return Folds.measure(series, peaks, chances, groups, refinement.thresholds, refinement.binaries)


def judge(
    curves: LightCurves,
    folds: Folds,
    period: np.ndarray,
    cycles: np.ndarray,
    amplitude: np.ndarray,
    chances: np.ndarray,
    classes: tuple[str, ...],
    refinement: Refinement,
) -> tuple[Verdict, dict[str, Any]]:
    """The verdict of the rules, and its columns, given what `examine` found and the forest says."""
    series, ok = folds.series, np.isfinite(period)
    proposal = Proposal(
        stars=series.device.records(series.stars, "Star"),
        group=np.where(ok, np.array(classes)[chances.argmax(axis=1)], ""),
        probability=chances.max(axis=1),
        frequency=cycles / period,
        cycles=2 - cycles % 2,  # Two like cycles may be an orbit.
        periodic=ok,
        amplitude=amplitude,
        notes=[(cycles > 2, "best_period holds several like cycles, and was divided")],
    )
    return refinement.decide(curves, proposal, folds)
