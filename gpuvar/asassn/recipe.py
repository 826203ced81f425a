"""`--model asassn`: the paper's periods, its features, its forest, and then its rules."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpuvar.asassn.features import feature_columns, feature_matrix, measure_features
from gpuvar.asassn.folds import Folds, membership, second_peaks
from gpuvar.asassn.multiples import like_cycles
from gpuvar.asassn.refinement import BINARIES, TYPE_COLUMNS, Proposal, Refinement, shipped_binaries
from gpuvar.asassn.thresholds import Thresholds
from gpuvar.asassn.verdict import Verdict
from gpuvar.columns import search_table
from gpuvar.crossmatch.photometry import star_column
from gpuvar.curves import LightCurves
from gpuvar.device import Device
from gpuvar.errors import GpuvarError
from gpuvar.models.folder import MANIFEST, read_folder
from gpuvar.models.forest import Forest
from gpuvar.periods.asassn import CLIP, asassn_periods
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.search import Search
from gpuvar.series import Series

GROUPS_FOREST = "groups.npz"


def open_recipe(folder: Path, limits: PeriodRange) -> "AsassnRecipe":
    _, files = read_folder(folder)
    if GROUPS_FOREST not in files:
        raise GpuvarError(f"{folder / MANIFEST} does not list {GROUPS_FOREST}")
    binaries = Forest.from_bytes(files[BINARIES]) if BINARIES in files else shipped_binaries()
    refinement = Refinement(Thresholds.read("asassn"), binaries)
    return AsassnRecipe(Forest.from_bytes(files[GROUPS_FOREST]), refinement, limits)


@dataclass(frozen=True)
class AsassnRecipe:
    forest: Forest
    refinement: Refinement
    limits: PeriodRange

    def features(self, curves: LightCurves, device: Device) -> pa.Table:
        found, series, features = examine(curves, device, self.limits)
        # The colours that --stars has joined are among the star's own columns.
        columns = {n: features[n] for n in feature_columns() if n not in curves.stars.column_names}
        stars = device.records(series.stars, "Star")
        columns = {"best_period": found["best_period"], **columns}
        return search_table(curves, stars, columns, feature_columns(), found["status"])

    def classify(self, curves: LightCurves, device: Device) -> pa.Table:
        found, series, features = examine(curves, device, self.limits)
        forest, classes = self.forest.on(device, list(feature_columns())), self.forest.classes
        chances = forest.probabilities(device.to_device(feature_matrix(features)), device)
        chances = np.where(found["status"][:, None] == 0, device.to_host(chances), np.nan)
        _, typed = judge(
            curves,
            series,
            found["best_period"],
            found["cycles"],
            features["spread"],
            chances,
            classes,
            self.refinement,
        )
        stars = device.records(series.stars, "Star")
        columns = {
            "type": typed["type"],
            "group": typed["group"],
            "probability": chances.max(axis=1),
            "period": typed["period"],
            **{name: found[name] for name in ("best_period", "period_err", "false_alarm")},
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
        return search_table(curves, stars, columns, TYPE_COLUMNS | described, found["status"])


def examine(
    curves: LightCurves, device: Device, limits: PeriodRange
) -> tuple[dict[str, np.ndarray], Series, dict[str, np.ndarray]]:
    """The period search's columns with `cycles`, the batch on the device, and the features."""
    found = asassn_periods(curves, device, limits, star_column(curves.stars, "j_k"))
    search, period = Search.begin(curves, device, limits, CLIP), found["best_period"]
    cycles = like_cycles(search, period)
    features = measure_features(curves, search.series, period / cycles * _kept(cycles))
    return found | {"cycles": cycles}, search.series, features


def _kept(cycles: np.ndarray) -> np.ndarray:
    """Two like cycles may be an orbit, so an even number is cut to two and an odd to one."""
    return 2 - cycles % 2


def judge(
    curves: LightCurves,
    series: Series,
    period: np.ndarray,
    cycles: np.ndarray,
    amplitude: np.ndarray,
    chances: np.ndarray,
    classes: tuple[str, ...],
    refinement: Refinement,
) -> tuple[Verdict, dict[str, Any]]:
    """Apply the rules to what `examine` found, given (stars, classes) probabilities."""
    device, ok = series.device, np.isfinite(period)
    frequency = device.to_device(cycles / period)
    belongs = membership(device.to_device(np.nan_to_num(chances)), classes)
    second = second_peaks(series, frequency, belongs, refinement.thresholds.limits)
    folds = Folds.measure(
        series, frequency, second, [device.to_device(ok)] * 4, refinement.forest(device)
    )
    proposal = Proposal(
        stars=device.records(series.stars, "Star"),
        group=np.where(ok, np.array(classes)[chances.argmax(axis=1)], ""),
        probability=chances.max(axis=1),
        frequency=cycles / period,
        cycles=_kept(cycles),
        periodic=ok,
        amplitude=amplitude,
        notes=[(cycles > 2, "best_period holds several like cycles, and was divided")],
    )
    return refinement.decide(curves, proposal, folds)
