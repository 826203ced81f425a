"""Fits the `general` recipe."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from gpuvar.curves.placement import to_host
from gpuvar.device import Device
from gpuvar.device.declarations import constant
from gpuvar.errors import GpuvarError
from gpuvar.evaluation.labels import LPV, Labels
from gpuvar.models.general.model import GeneralModel, load_model
from gpuvar.periods.default.choice import peak_false_alarm
from gpuvar.periods.default.features import Measurements, feature_descriptions
from gpuvar.periods.default.finalists import decide
from gpuvar.taxonomy import GROUPS, LONG_PERIOD, UNUSUAL
from gpuvar.training import TrainingOptions
from gpuvar.training.general.examples import Examples, examples
from gpuvar.training.general.learners import check_libraries, fit_classifier
from gpuvar.training.general.period_search import (
    MIN_STARS,
    Screened,
    fit_chooser,
    fit_ranker,
    fold_all,
    host_records,
    screen_all,
    without_aliases,
)
from gpuvar.training.surveys import Survey

COLDEST, COLDEST_FOREST = 0.8, 0.4
"""The lowest temperatures. A forest's votes are less sure than they should be."""
MIN_OF_A_CLASS = 5
"""Of a class that no simulated star adds to."""
REAL_WEIGHT, REOBSERVED_WEIGHT, CONSTANT_WEIGHT = 3, 1.5, 3
"""Against a made variable. Constant stars are most of any survey."""
LOST_FALSE_ALARM, LOST_VON_NEUMANN, LOST_SPREAD = 0.01, 1.2, 1.2
"""A degraded variable beyond all three looks like noise, and would teach that noise varies."""


@dataclass(frozen=True)
class TrainingSet:
    classes: tuple[str, ...]
    parts: list[tuple[Examples, list[Screened]]]

    def without(self, surveys: set[int]) -> "TrainingSet":
        """With no star and no cadence of these surveys."""
        return TrainingSet(self.classes, [p for p in self.parts if not p[0].surveys & surveys])


def fit(surveys: Sequence[Survey], folder: Path, options: TrainingOptions) -> None:
    check_libraries(options)
    counts = Counter(g for survey in surveys for g in survey.trainable().labels.group.tolist())
    for name, count in counts.items():
        if count < MIN_OF_A_CLASS and name not in (*GROUPS, LPV):
            raise GpuvarError(
                f"the class {name!r} has {count} star(s), not {MIN_OF_A_CLASS}: is it misspelt?"
            )
    options.report("Labelled stars: " + ", ".join(f"{g} {n:,}" for g, n in counts.most_common()))
    if "NONVAR" not in counts:
        options.report("NONVAR is added, from simulated stars: give your constant stars that name")
    options.report("Re-observing the stars, making others, and screening them all")
    model = train(training_set(surveys, options.seed, options.device), options)
    model.save(folder)
    real = model.training["real"]
    options.report(
        f"Fitted to {real['fitted']:,} labelled stars. Of {real['held_back']:,} more that were "
        f"held back, {real['held_back_right']:,} got the right group"
    )


def training_set(surveys: Sequence[Survey], seed: int, device: Device) -> TrainingSet:
    usable = [survey for survey in map(Survey.trainable, surveys) if len(survey.curves)]
    classes = _classes(usable)
    sets = (s for s in examples(usable, classes, np.random.default_rng(seed)) if len(s.curves))
    return TrainingSet(classes, [(part, screen_all(part.curves, device)) for part in sets])


def train(data: TrainingSet, options: TrainingOptions) -> GeneralModel:
    random = np.random.default_rng(options.seed)
    sets, batches = [s for s, _ in data.parts], [b for _, part in data.parts for b in part]
    labels = Labels.concatenate([s.labels for s in sets])
    held_back = np.concatenate([s.held_back for s in sets])
    origin = np.concatenate([np.full(len(s.curves), s.origin) for s in sets])

    if options.periods:
        labels = without_aliases(batches, labels)
        options.report(f"Fitting the period search to {len(origin):,} curves")
        ranker = fit_ranker(batches, labels, ~held_back, random, options.device)
    else:
        ranker = load_model("general").ranker
    folds = fold_all(batches, ranker, options.device)
    chooser = (
        fit_chooser(folds, labels, ~held_back, random)
        if options.periods
        else load_model("general").chooser
    )

    options.report(f"Fitting the classifier to {len(origin):,} curves")
    measured = decide(folds, chooser, options.device).measured
    right = labels.allowed((*data.classes, UNUSUAL))
    usable = instructive(measured, labels, origin == "real")
    fitted, check = usable & ~held_back, usable & held_back
    weight = np.select(
        [labels.group == "NONVAR", origin == "real", origin == "reobserved"],
        [CONSTANT_WEIGHT, REAL_WEIGHT, REOBSERVED_WEIGHT],
        1,
    )
    names = list(feature_descriptions())
    rows = measured.features[options.device.to_device(np.flatnonzero(fitted))]
    outputs = (*data.classes, UNUSUAL)
    classifier = fit_classifier(rows, outputs, right[fitted], weight[fitted], options, random)

    margins = to_host(classifier.margins(measured.features, names, options.device))
    correct = right[np.arange(len(margins)), margins.argmax(axis=1)]
    summary = {
        kind: {
            "fitted": int((fitted & (origin == kind)).sum()),
            "held_back": int((check & (origin == kind)).sum()),
            "held_back_right": int(correct[check & (origin == kind)].sum()),
        }
        for kind in dict.fromkeys(s.origin for s in sets)
    }
    counts = (weight[fitted] / right[fitted].sum(axis=1) @ right[fitted])[:-1] + 1
    shares = tuple(round(float(share), 6) for share in counts / counts.sum())
    coldest = COLDEST_FOREST if options.learner == "forest" else COLDEST
    temperature = _temperature(margins[check], right[check], weight[check], coldest)
    return GeneralModel(ranker, chooser, classifier, data.classes, shares, temperature, summary)


def _classes(surveys: Sequence[Survey]) -> tuple[str, ...]:
    count = sum(len(survey.curves) for survey in surveys)
    if count < MIN_STARS:
        raise GpuvarError(
            f"only {count} stars of the input have a group in the labels (and the split `train`, "
            f"where there are splits); training needs {MIN_STARS}"
        )
    found = {"NONVAR"}.union(*(np.unique(survey.labels.group).tolist() for survey in surveys))
    if LPV in found:
        found = found - {LPV} | set(LONG_PERIOD)
    if len(found) > constant("MAX_CLASSES"):
        raise GpuvarError(
            f"there are {len(found):,} classes, and the limit is {constant('MAX_CLASSES')}"
        )
    if len(found) < 2:
        raise GpuvarError("every labelled star is NONVAR: training needs variables too")
    return (*(group for group in GROUPS if group in found), *sorted(found - {*GROUPS, UNUSUAL}))


def instructive(measured: Measurements, labels: Labels, real: np.ndarray) -> np.ndarray:
    """The examples that were measured, less the variables that degrading has turned into noise."""
    stars, peaks = host_records(measured.stars, "Star"), host_records(measured.peaks, "Peak")
    column = list(feature_descriptions()).index
    feature = {
        name: to_host(measured.features[:, column(name)])
        for name in ("von_neumann", "spread_over_err")
    }
    lost = (
        (peak_false_alarm(stars, peaks) > LOST_FALSE_ALARM)
        & (feature["von_neumann"] > LOST_VON_NEUMANN)
        & ~(feature["spread_over_err"] > LOST_SPREAD)
    )
    return (stars["status"] == 0) & (real | (labels.group == "NONVAR") | ~lost)


def _temperature(
    margins: np.ndarray, right: np.ndarray, weight: np.ndarray, coldest: float
) -> float:
    def loss(temperature: float) -> float:
        return -weight @ np.log((softmax(margins / temperature, axis=1) * right).sum(axis=1) + 1e-9)

    return round(float(minimize_scalar(loss, bounds=(coldest, 4), method="bounded").x), 3)
