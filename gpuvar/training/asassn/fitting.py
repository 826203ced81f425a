"""Fits the `asassn` recipe (Jayasinghe et al. 2019, sections 3.3 to 3.6)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from gpuvar.batching import map_batches
from gpuvar.curves import LightCurves
from gpuvar.device import Cpu, Device
from gpuvar.device.declarations import dtype
from gpuvar.errors import GpuvarError
from gpuvar.evaluation.labels import LPV, Labels
from gpuvar.evaluation.scoring import class_scores
from gpuvar.evaluation.text import class_report
from gpuvar.inference.folder import write_folder
from gpuvar.inference.forest import Forest
from gpuvar.matching.photometry import first_known
from gpuvar.models.asassn.features import V1, V2, examine, feature_names
from gpuvar.models.asassn.recipe import GROUPS_FOREST, judge, measure_folds
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.series import Series
from gpuvar.simulation.observing import observe
from gpuvar.training import TrainingOptions
from gpuvar.training.asassn.binaries import fit_binaries
from gpuvar.training.asassn.drawn_colours import draw_colours, hide_colours
from gpuvar.training.forests import balance, grow, uses_cuml
from gpuvar.training.surveys import Survey
from gpuvar.types.folds import upload_groups
from gpuvar.types.refinement import BINARIES, Refinement, shipped_binaries
from gpuvar.types.thresholds import Thresholds

SETTINGS = {"max_depth": 16, "min_samples_split": 10, "min_samples_leaf": 5}
TREES = 800
HELD_BACK = 5
"""One star in so many is kept out of the forest that is scored."""
V1_FOLDS, V1_PROBABILITY = 3, 0.8
MIN_STARS = 20
MADE_SHARE = {"SR/IRR": 0.12, "ROT": 0.03, "ECL": 0.03, "DSCT": 0.03}
"""With `augment`, made stars of these groups for each labelled star. Catalogues have few."""


@dataclass(frozen=True)
class Examples:
    """An entry a star."""

    features: dict[str, np.ndarray]
    labels: Labels
    period: np.ndarray
    cycles: np.ndarray
    real: np.ndarray

    def __getitem__(self, stars: np.ndarray) -> Self:
        features = {name: values[stars] for name, values in self.features.items()}
        return type(self)(
            features, self.labels[stars], self.period[stars], self.cycles[stars], self.real[stars]
        )

    def grouped(self, group: np.ndarray) -> Self:
        return replace(self, labels=replace(self.labels, group=group))


def fit(surveys: Sequence[Survey], folder: Path, options: TrainingOptions) -> None:
    uses_cuml(options.device)  # A missing library is reported before the long work.
    thresholds = Thresholds.read("asassn", options.rules)
    random = np.random.default_rng(options.seed)
    surveys = [survey.trainable() for survey in surveys]
    curves, examples = measure_examples(surveys, options, random)
    binaries = fit_binaries(surveys, options)
    if options.refine:
        refinement = Refinement(thresholds, binaries or shipped_binaries())
        examples = refined(curves, examples, refinement, options, random)
    examples = examples[np.isfinite(examples.period)]
    _check(examples.labels.group)

    held_back = random.permutation(len(examples.period)) % HELD_BACK == 0
    trial, _ = fit_forest(examples[~held_back], V2, options, random)
    check = examples[held_back & examples.real]
    given = np.array(trial.classes)[_probabilities(trial, check).argmax(axis=1)]
    scores = class_scores(given, check.labels.group)
    forest, importances = fit_forest(examples, V2, options, random)

    summary: dict[str, Any] = {
        "stars": int(examples.real.sum()),
        "made_stars": int((~examples.real).sum()),
        "settings": SETTINGS | {"n_estimators": options.trees or TREES},
        "held_back": scores,
        "importances": importances,
    }
    files = {GROUPS_FOREST: forest.to_bytes()} | (
        {BINARIES: binaries.to_bytes()} if binaries else {}
    )
    write_folder(
        folder, {"recipe": "asassn", "classes": forest.classes, "training": summary}, files
    )
    options.report(
        f"Scores of a forest fitted without {scores['stars']:,} of the {summary['stars']:,} stars"
    )
    options.report(class_report("Group", scores))
    ranked = sorted(importances, key=importances.__getitem__, reverse=True)
    options.report("\nImportances: " + ", ".join(f"{n} {importances[n]:.1%}" for n in ranked))


def _check(groups: np.ndarray) -> None:
    if len(groups) < MIN_STARS or len(np.unique(groups)) < 2:
        raise GpuvarError(
            f"training needs {MIN_STARS} usable stars in two groups or more (of the split `train`, "
            f"where there are splits), and has {len(groups)} in {len(np.unique(groups))}"
        )


def measure_examples(
    surveys: Sequence[Survey], options: TrainingOptions, random: np.random.Generator
) -> tuple[LightCurves, Examples]:
    chosen = [_sample(survey, options.per_group, random) for survey in surveys]
    curves = LightCurves.concatenate([survey.curves for survey in chosen])
    labels, count = Labels.concatenate([survey.labels for survey in chosen]), len(curves)
    _check(labels.group)
    if options.augment:
        groups = [
            g
            for g, share in MADE_SHARE.items()
            if g in labels.group
            for _ in range(int(share * count))
        ]
        made, truth = observe(
            random, curves.take(random.integers(count, size=len(groups))), groups, flawed=True
        )
        curves = LightCurves.concatenate([curves, made])
        labels = Labels.concatenate([labels, Labels.from_table(truth)])

    used = V1 if options.refine else V2

    def job(batch: LightCurves, device: Device) -> tuple[np.ndarray, ...]:
        found = examine(batch, device, PeriodRange(), used)
        frequency, *rest = map(device.to_host, (found.frequency, found.cycles, found.features))
        return 1 / frequency, *rest

    options.report(f"Finding the periods and features of {len(curves):,} stars")
    period, cycles, matrix = map(
        np.concatenate, zip(*map_batches(job, [curves], options.device), strict=True)
    )
    features = dict(zip(feature_names(), matrix.T, strict=True))
    examples = Examples(features, labels, period, cycles, np.arange(len(curves)) < count)
    mira = features["spread"] > Thresholds.read("asassn", options.rules).limits.mira.amplitude
    return curves, examples.grouped(
        np.where(labels.group == LPV, np.where(mira, "M", "SR/IRR"), labels.group)
    )


def _sample(survey: Survey, most: int | None, random: np.random.Generator) -> Survey:
    """At most so many stars of each group."""
    group = survey.labels.group
    members = (
        random.permutation(np.flatnonzero(group == name))[:most] for name in np.unique(group)
    )
    return survey.take(np.sort(np.concatenate([np.empty(0, int), *members])))


def fit_forest(
    examples: Examples, names: Sequence[str], options: TrainingOptions, random: np.random.Generator
) -> tuple[Forest, dict[str, float]]:
    """Each star is shown with its colours, with some and with none, as users' stars will come."""
    features, labels = examples.features, examples.labels
    period = first_known(labels.period, examples.period / examples.cycles)

    def coloured() -> dict[str, np.ndarray]:
        return (
            draw_colours(features, labels.group, labels.type, period, random)
            if options.augment
            else features
        )

    views = [coloured()]
    if any(np.isfinite(views[0][name]).any() for name in ("j_k", "j_h", "bp_rp", "w1_w2")):
        views += [hide_colours(coloured(), random), hide_colours(features, random, 1)]
    matrix = np.vstack([np.column_stack([view[name] for name in names]) for view in views])
    groups = np.tile(labels.group, len(views))
    return grow(
        matrix,
        names,
        groups,
        balance(groups),
        SETTINGS | {"n_estimators": options.trees or TREES},
        options,
    )


def _probabilities(forest: Forest, examples: Examples) -> np.ndarray:
    rows = np.column_stack([examples.features[name] for name in forest.features])
    return forest.predict(rows.astype(np.float32), forest.features, Cpu(1))


def refined(
    curves: LightCurves,
    examples: Examples,
    refinement: Refinement,
    options: TrainingOptions,
    random: np.random.Generator,
) -> Examples:
    """The loop from V1 to V2 (section 3.5): classify with V1, refine, and keep the sure stars under
    their refined groups. Each star is judged by a V1 forest that has not seen it."""
    classes, ok = tuple(np.unique(examples.labels.group).tolist()), np.isfinite(examples.period)
    part = random.permutation(len(ok)) % V1_FOLDS
    chances = np.zeros((len(ok), len(classes)), np.float32)
    for left_out in range(V1_FOLDS):
        forest, _ = fit_forest(examples[ok & (part != left_out)], V1, options, random)
        cells = np.ix_(part == left_out, [classes.index(name) for name in forest.classes])
        chances[cells] = _probabilities(forest, examples[part == left_out])

    groups, sure, start, device = [], [], 0, options.device
    for batch in curves.batches(device.batch_points, device.batch_stars):
        stars = np.arange(start, start := start + len(batch))
        series, some = Series.prepare(batch, device, PeriodRange()), examples[stars]
        peaks = np.zeros(len(batch), dtype("Peak"))
        peaks["frequency"] = some.cycles / some.period
        on_device = device.to_device(peaks), device.to_device(chances[stars])
        folds = measure_folds(series, *on_device, upload_groups(classes, device), refinement)
        found = some.period, some.cycles, some.features["spread"]
        verdict, _ = judge(batch, folds, *found, chances[stars], classes, refinement)
        groups.append(verdict.group)
        sure.append(~verdict.uncertain & (verdict.type != "VAR"))
    group, kept = (
        np.concatenate(groups),
        ok & np.concatenate(sure) & (chances.max(axis=1) >= V1_PROBABILITY),
    )
    changed = (kept & (group != examples.labels.group)).sum()
    options.report(
        f"V1 and the rules keep {kept.sum():,} of {len(ok):,} stars, {changed:,} in a new group"
    )
    return examples.grouped(group)[kept]
