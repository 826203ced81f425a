"""One batch in, one table out. The batch goes to the device once, and results come back once."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpuvar.asassn.general import GeneralRefinement
from gpuvar.asassn.refinement import TYPE_COLUMNS
from gpuvar.columns import names, result_table
from gpuvar.curves import LightCurves
from gpuvar.device import Array, Device
from gpuvar.device.declarations import enumeration
from gpuvar.features import Measurements, feature_descriptions, measure
from gpuvar.models.general import GeneralModel, load_model
from gpuvar.periods.candidates import rank, refine, screen
from gpuvar.periods.choice import ECLIPSE_SHAPE, SIGNIFICANT, Choice
from gpuvar.periods.limits import PeriodRange
from gpuvar.series import Series

CERTAIN = 0.9
"""Above this probability, a periodic class keeps its period, significant or not."""
MIN_REGULARITY = 0.3
"""The share of its variance that a semi-regular or irregular star's period must explain."""


def open_recipe(folder: Path, limits: PeriodRange) -> "DefaultSearch":
    return DefaultSearch(load_model(folder), limits)


@dataclass(frozen=True)
class DefaultSearch:
    """The jobs that rest on the default period search: `periods`, `features` and `classify`."""

    model: GeneralModel
    limits: PeriodRange
    refinement: GeneralRefinement = field(default_factory=GeneralRefinement.shipped)

    def periods(self, curves: LightCurves, device: Device) -> pa.Table:
        series, measured = self._measure(curves, device)
        choice = self._choose(series, measured)
        false_alarm = choice.false_alarm()
        eclipsing = (choice.cycles == 2) | (choice.faint_fraction < ECLIPSE_SHAPE)
        periods = choice.columns(false_alarm, false_alarm < SIGNIFICANT, eclipsing)
        return _table(curves, choice, periods)

    def features(self, curves: LightCurves, device: Device) -> pa.Table:
        series, measured = self._measure(curves, device)
        choice = self._choose(series, measured)
        features = np.where(choice.ok, device.to_host(measured.features).T, np.nan)
        descriptions = feature_descriptions()
        columns = {
            "best_period": choice.cycles / choice.frequency,
            "mean_mag": np.where(curves.in_magnitudes, choice.stars["mean_mag"], np.nan),
            "reduced_chi2": choice.stars["reduced_chi2"],
            **dict(zip(descriptions, features, strict=True)),
        }
        described = {name: ("", text) for name, text in descriptions.items()}
        return _table(curves, choice, columns, described)

    def classify(self, curves: LightCurves, device: Device) -> pa.Table:
        self.refinement.forest(device)  # It goes to the device before the batch.
        series, measured = self._measure(curves, device)
        known = list(feature_descriptions())
        margins = self.model.classifier.margins(measured.features, known, device)
        odds = self.model.doubler.margins(measured.features, known, device)
        folds = self.refinement.measure(curves, series, measured, margins, odds, self.model.classes)
        choice = self._choose(series, measured, odds)
        chances = self.model.probabilities(device.to_host(margins))
        chances[~choice.ok] = np.nan
        classes, best, probability = self.model.classes, chances.argmax(1), chances.max(1)

        def is_group(group: str) -> np.ndarray:
            return np.array([name == group for name in classes])[best]

        false_alarm = choice.false_alarm()
        significant = false_alarm < SIGNIFICANT
        regular = significant & (choice.peaks["explained"] > MIN_REGULARITY)
        periodic = np.where(is_group("SR/IRR"), regular, significant | (probability > CERTAIN))
        periodic &= ~is_group("NONVAR")
        columns = {
            "group": names(classes, best, choice.ok),
            "probability": probability,
            **choice.columns(false_alarm, periodic, is_group("ECL")),
            **{f"prob_{name}": chances[:, i] for i, name in enumerate(classes)},
        }
        described = {f"prob_{name}": ("", f"Calibrated probability of {name}") for name in classes}
        group = np.where(choice.ok, np.array(classes)[best], "")
        columns = self.refinement.refined(columns, group, curves, choice, folds)
        return _table(curves, choice, columns, described | TYPE_COLUMNS)

    def _measure(self, curves: LightCurves, device: Device) -> tuple[Series, Measurements]:
        series = Series.prepare(curves, device, self.limits)
        candidates = refine(series, screen(series))
        return series, measure(series, candidates, rank(series, candidates, self.model.ranker))

    def _choose(self, series: Series, measured: Measurements, odds: Array = None) -> Choice:
        """The last work on the device, and the first wait for it."""
        device, known = series.device, list(feature_descriptions())
        if odds is None:
            odds = self.model.doubler.margins(measured.features, known, device)
        return Choice(
            device.records(series.stars, "Star"),
            device.records(measured.peaks, "Peak"),
            device.records(measured.extremes, "Extremes"),
            np.diff(device.to_host(odds))[:, 0],
            device.to_host(measured.features[:, known.index("faint_fraction")]),
            self.limits,
        )


def _table(
    curves: LightCurves,
    choice: Choice,
    columns: dict[str, np.ndarray | pa.Array],
    described: dict[str, tuple[str, str]] | None = None,
) -> pa.Table:
    stars = choice.stars
    named = np.array([bool(name) for name in curves.band_names])
    band = names(curves.band_names, stars["band"], (stars["n_main"] > 0) & named[stars["band"]])
    baseline = np.where(stars["n_main"] > 0, stars["span"], np.nan)
    first = {"status": names(enumeration("Status"), stars["status"]), "n_points": curves.n_points}
    return result_table(curves, {**first, **columns, "baseline": baseline, "band": band}, described)
