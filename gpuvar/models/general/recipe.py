"""The default model's jobs. A batch goes to the device once, and results come back once."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from gpuvar.columns import names, search_table, with_columns
from gpuvar.curves import LightCurves
from gpuvar.device import Device
from gpuvar.device.declarations import enumeration
from gpuvar.errors import GpuvarError
from gpuvar.matching.photometry import star_column
from gpuvar.models.general.estimator import Estimator, estimator_model
from gpuvar.models.general.model import GeneralModel, load_model
from gpuvar.models.general.refinement import GeneralRefinement
from gpuvar.models.general.weighing import Weighing, prior_odds
from gpuvar.models.matrix import FeatureMatrix
from gpuvar.periods.default.candidates import rank, refine, screen
from gpuvar.periods.default.choice import ECLIPSE_SHAPE, SIGNIFICANT, Choice
from gpuvar.periods.default.features import feature_descriptions
from gpuvar.periods.default.finalists import Decision, decide, finalists
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.pacing import search_cost
from gpuvar.periods.series import Series
from gpuvar.taxonomy import NEVER_DOUBLED, UNUSUAL_FROM
from gpuvar.types.folds import upload_groups
from gpuvar.types.refinement import TYPE_COLUMNS

CERTAIN = 0.9
"""Above this probability, a periodic class keeps its period, significant or not."""
MIN_REGULARITY = 0.3
"""The share of its variance that a semi-regular or irregular star's period must explain."""

Columns = dict[str, np.ndarray | pa.Array]


def open_recipe(
    folder: Path,
    limits: PeriodRange,
    rules: str | os.PathLike[str] | None,
    priors: Mapping[str, float] | None,
) -> "DefaultSearch":
    return DefaultSearch(load_model(folder), limits, GeneralRefinement.of(rules), priors or {})


def open_estimator(
    estimator: Estimator,
    classes: Sequence[str] | None,
    limits: PeriodRange,
    rules: str | os.PathLike[str] | None,
    device: Device,
) -> "DefaultSearch":
    """This recipe, with a user's estimator as its classifier."""
    model = estimator_model(estimator, classes, device)
    return DefaultSearch(model, limits, GeneralRefinement.of(rules), calibrated=False)


@dataclass(frozen=True)
class DefaultSearch:
    """The jobs that rest on the default period search: `periods`, `features` and `classify`."""

    model: GeneralModel
    limits: PeriodRange
    refinement: GeneralRefinement
    priors: Mapping[str, float] = field(default_factory=dict)
    calibrated: bool = True
    """False for a user's estimator, which knows nothing of `novelty` either."""

    def __post_init__(self) -> None:
        prior_odds(self.model.classes, self.model.shares, self.priors)  # Refuses bad ones early.

    @classmethod
    def shipped(cls, limits: PeriodRange) -> Self:
        return cls(load_model("general"), limits, GeneralRefinement.of(None))

    @property
    def cost(self) -> float:
        return search_cost("auto", self.limits)

    def periods(self, curves: LightCurves, device: Device) -> pa.Table:
        return self.periods_of(curves, Series.prepare(curves, device, self.limits))

    def periods_of(self, curves: LightCurves, series: Series) -> pa.Table:
        """The same for a batch that is already on the device."""
        choice = self._fetch(series, self._decide(series))
        return search_table(curves, choice.stars, _period_columns(choice))

    def matrix(self, curves: LightCurves, device: Device) -> FeatureMatrix:
        series, decision = self._search(curves, device)
        status = enumeration("Status"), device.records(series.stars, "Star")["status"]
        names, values = list(feature_descriptions()), decision.measured.features
        return FeatureMatrix.of(curves, *status, names, values, device)

    def features(self, curves: LightCurves, device: Device) -> pa.Table:
        series, decision = self._search(curves, device)
        choice = self._fetch(series, decision)
        features = np.where(choice.ok, device.to_host(decision.measured.features).T, np.nan)
        descriptions = feature_descriptions()
        columns = {
            **_period_columns(choice),
            "reduced_chi2": choice.stars["reduced_chi2"],
            **dict(zip(descriptions, features, strict=True)),
        }
        return search_table(
            curves, choice.stars, columns, {k: ("", text) for k, text in descriptions.items()}
        )

    def classify(self, curves: LightCurves, device: Device) -> pa.Table:
        weighing = self._weighing(curves.stars, device)
        groups = upload_groups(self.model.classes, device)
        series, decision = self._search(curves, device)
        weighed = weighing.chances(decision.measured.features, list(feature_descriptions()))
        folds = self.refinement.measure(curves, series, decision, weighed[0], groups)

        choice = self._fetch(series, decision)
        probabilities, novelty = map(device.to_host, weighed)
        status, refused = choice.stars["status"], enumeration("Status").index("missing_features")
        status[(status == 0) & np.isnan(novelty)] = refused  # by a user's estimator
        group, verdict, chances = self._class_columns(probabilities, novelty, choice.ok)
        false_alarm = choice.false_alarm()
        periodic = _is_periodic(group, verdict, false_alarm, choice.peaks["explained"])
        columns = verdict | choice.columns(false_alarm, periodic, group == "ECL") | chances
        columns = self.refinement.refined(columns, group, curves, choice, folds)
        return search_table(curves, choice.stars, columns, self._described() | TYPE_COLUMNS)

    def reclassify(self, table: pa.Table, device: Device) -> pa.Table:
        """Rows of `features` with the classes in place of the features.

        The rules that give a type need the light curves, so their columns are absent.
        """
        wanted = list(dict.fromkeys([*self.model.classifier.features, "peak_log_frequency"]))
        needed = ["status", "best_period", "period", "false_alarm", "peak_explained", *wanted]
        if absent := [name for name in needed if name not in table.column_names]:
            raise GpuvarError(f"there is no column {absent[0]}: give a result of `gpuvar features`")
        ok = np.array(table["status"].to_pylist(), str) == "ok"
        features = np.column_stack([star_column(table, name) for name in wanted]).astype(np.float32)
        weighed = self._weighing(table, device).chances(device.to_device(features), wanted)
        probabilities, novelty = map(device.to_host, weighed)
        group, verdict, chances = self._class_columns(probabilities, novelty, ok)
        peak = (star_column(table, name) for name in ("false_alarm", "peak_explained"))
        best, cycle = (
            star_column(table, "best_period"),
            10 ** -star_column(table, "peak_log_frequency"),
        )
        doubled = np.isin(group, NEVER_DOUBLED) & (best > 1.5 * cycle)
        period = np.where(_is_periodic(group, verdict, *peak), best / (1 + doubled), np.nan)

        # The epoch and the amplitude were chosen without the class, and stay as they are.
        table = table.select([n for n in table.column_names if n not in feature_descriptions()])
        place = table.column_names.index("period")
        added = verdict | {"period": period} | chances
        return with_columns(table.remove_column(place), place, added, self._described())

    def _weighing(self, stars: pa.Table, device: Device) -> Weighing:
        odds = prior_odds(self.model.classes, self.model.shares, self.priors)
        return Weighing.upload(self.model, odds, stars, device)

    def _search(self, curves: LightCurves, device: Device) -> tuple[Series, Decision]:
        series = Series.prepare(curves, device, self.limits)
        return series, self._decide(series)

    def _decide(self, series: Series) -> Decision:
        candidates = refine(series, screen(series))
        folds = finalists(series, candidates, rank(series, candidates, self.model.ranker))
        return decide(folds, self.model.chooser, series.device)

    def _fetch(self, series: Series, decision: Decision) -> Choice:
        """The first wait for the device."""
        device, measured = series.device, decision.measured
        faint_fraction = list(feature_descriptions()).index("faint_fraction")
        return Choice(
            device.records(series.stars, "Star"),
            device.records(measured.peaks, "Peak"),
            device.records(measured.extremes, "Extremes"),
            device.to_host(decision.doubling_odds),
            device.to_host(measured.features[:, faint_fraction]),
            self.limits,
        )

    def _class_columns(
        self, chances: np.ndarray, novelty: np.ndarray, ok: np.ndarray
    ) -> tuple[np.ndarray, Columns, Columns]:
        """Each star's group as text; the columns that name it; and the probabilities' columns."""
        chances = np.where(ok, chances.T, np.nan)
        novelty = np.where(ok & self.calibrated, novelty, np.nan)
        classes, best = self.model.classes, chances.argmax(axis=0)
        verdict = {
            "group": names(classes, best, ok),
            "probability": chances.max(axis=0),
            "novelty": novelty,
        }
        each = {f"prob_{name}": chance for name, chance in zip(classes, chances, strict=True)}
        return np.where(ok, np.array(classes)[best], ""), verdict, each

    def _described(self) -> dict[str, tuple[str, str]]:
        kind = "Calibrated" if self.calibrated else "The estimator's"
        meanings = {f"prob_{name}": name for name in self.model.classes}
        meanings["probability"] = "the most probable class"
        return {column: ("", f"{kind} probability of {of}") for column, of in meanings.items()}


def _is_periodic(
    group: np.ndarray, verdict: Columns, false_alarm: np.ndarray, explained: np.ndarray
) -> np.ndarray:
    significant = false_alarm < SIGNIFICANT
    regular, certain = significant & (explained > MIN_REGULARITY), verdict["probability"] > CERTAIN
    periodic = np.where(group == "SR/IRR", regular, significant | certain)
    return periodic & (group != "NONVAR") & (group != "") & ~(verdict["novelty"] >= UNUSUAL_FROM)


def _period_columns(choice: Choice) -> Columns:
    """Without a class to go by."""
    false_alarm = choice.false_alarm()
    eclipsing = (choice.cycles == 2) | (choice.faint_fraction < ECLIPSE_SHAPE)
    return choice.columns(false_alarm, false_alarm < SIGNIFICANT, eclipsing)
