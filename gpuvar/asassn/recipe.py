"""`--model asassn`: the paper's periods, its features, its forest, and then its rules."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from gpuvar.asassn.features import V1, feature_columns, feature_matrix, measure_features
from gpuvar.asassn.folds import Folds, membership, second_peaks
from gpuvar.asassn.multiples import like_cycles
from gpuvar.asassn.refinement import BINARIES, TYPE_COLUMNS, Proposal, Refinement, shipped_binaries
from gpuvar.asassn.thresholds import Thresholds
from gpuvar.asassn.verdict import Verdict
from gpuvar.columns import search_table
from gpuvar.crossmatch.photometry import star_column
from gpuvar.curves import LightCurves
from gpuvar.device import Array, Device
from gpuvar.models.folder import loader
from gpuvar.models.forest import Forest
from gpuvar.periods.asassn import CLIP, choose_frequency
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.search import Search
from gpuvar.series import Series

GROUPS_FOREST = "groups.npz"


def open_recipe(folder: Path, limits: PeriodRange) -> "AsassnRecipe":
    groups, binaries = _forests(folder)
    return AsassnRecipe(groups, Refinement(Thresholds.read("asassn"), binaries), limits)


@loader
def _forests(_manifest: dict[str, Any], files: dict[str, bytes]) -> tuple[Forest, Forest]:
    binaries = Forest.from_bytes(files[BINARIES]) if BINARIES in files else shipped_binaries()
    return Forest.from_bytes(files[GROUPS_FOREST]), binaries


@dataclass(frozen=True)
class AsassnRecipe:
    forest: Forest
    refinement: Refinement
    limits: PeriodRange

    def features(self, curves: LightCurves, device: Device) -> pa.Table:
        search, period, _, features = examine(curves, device, self.limits)
        # The colours that --stars has joined are among the star's own columns.
        columns = {n: features[n] for n in feature_columns() if n not in curves.stars.column_names}
        return search_table(
            curves, search.stars, {"best_period": period, **columns}, feature_columns()
        )

    def classify(self, curves: LightCurves, device: Device) -> pa.Table:
        search, period, cycles, features = examine(
            curves, device, self.limits, self.forest.features
        )
        fitted = search.fit(device.to_device(1 / period))
        forest, classes = self.forest.on(device, list(feature_columns())), self.forest.classes
        chances = forest.probabilities(device.to_device(feature_matrix(features)), device)
        _, typed, chances = judge(
            curves,
            search.series,
            period,
            cycles,
            features["spread"],
            chances,
            classes,
            self.refinement,
        )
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


def examine(
    curves: LightCurves, device: Device, limits: PeriodRange, wanted: Collection[str] = V1
) -> tuple[Search, np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """The batch on the device, its periods, the like cycles in each, and its features."""
    search = Search.begin(curves, device, limits, CLIP)
    chosen = choose_frequency(search, star_column(curves.stars, "j_k"))
    cycles, period = like_cycles(search, chosen.frequency), 1 / device.to_host(chosen.frequency)
    features = measure_features(curves, search, period / cycles * _kept(cycles), wanted)
    return search, period, cycles, features


def _kept(cycles: np.ndarray) -> np.ndarray:
    """Two like cycles may be an orbit, so an even number is cut to two and an odd to one."""
    return 2 - cycles % 2


def judge(
    curves: LightCurves,
    series: Series,
    period: np.ndarray,
    cycles: np.ndarray,
    amplitude: np.ndarray,
    chances: Array,
    classes: tuple[str, ...],
    refinement: Refinement,
) -> tuple[Verdict, dict[str, Any], np.ndarray]:
    """Apply the rules to what `examine` found, given (stars, classes) probabilities on the device.

    Returns the verdict, its columns, and the probabilities with NaN for a star without a period.
    """
    device, ok = series.device, np.isfinite(period)
    frequency, wanted = device.to_device(cycles / period), [device.to_device(ok)] * 4
    limits = refinement.thresholds.limits
    second = second_peaks(series, frequency, membership(chances, classes), limits)
    folds = Folds.measure(series, frequency, second, wanted, refinement.forest(device))
    chances = np.where(ok[:, None], device.to_host(chances), np.nan)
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
    return *refinement.decide(curves, proposal, folds), chances
