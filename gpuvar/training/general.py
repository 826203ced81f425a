"""Fits the `general` recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize_scalar

from gpuvar.batching import map_batches
from gpuvar.curves import LightCurves
from gpuvar.device import Cpu, Device
from gpuvar.device.declarations import descriptions
from gpuvar.errors import GpuvarError
from gpuvar.features import feature_descriptions, measure, scale_free_count
from gpuvar.groups import GROUPS, LONG_PERIOD, PULSATORS
from gpuvar.models.general import GeneralModel, load_model, softmax
from gpuvar.models.labels import LPV, Labels
from gpuvar.models.trees import Trees
from gpuvar.periods.candidates import rank, refine, screen
from gpuvar.periods.limits import PeriodRange
from gpuvar.series import Series
from gpuvar.training import TrainingOptions
from gpuvar.training.boosting import boost
from gpuvar.training.examples import Examples, examples
from gpuvar.training.surveys import Survey

RANKER = {"rounds": 120, "eta": 0.2, "max_depth": 6, "min_child_weight": 1}
DOUBLER = {"rounds": 300, "eta": 0.1, "max_depth": 7, "min_child_weight": 2}
CLASSIFIER = {"rounds": 200, "eta": 0.25, "max_depth": 6, "min_child_weight": 1}
EASY_LEAD, EASY_KEPT = 0.5, 0.15
"""The ranker sees this share of the stars whose period fits better than any other by this lead."""
MIN_STARS = 20


@dataclass(frozen=True)
class Measured:
    """An entry for each example."""

    ok: np.ndarray
    frequency: np.ndarray
    features: np.ndarray


def fit(surveys: Sequence[Survey], folder: Path, options: TrainingOptions) -> None:
    model = train(surveys, options)
    model.save(folder)
    real = model.training["real"]
    options.report(
        f"Fitted to {real['fitted']:,} labelled stars. Of {real['held_back']:,} more that were "
        f"held back, {real['held_back_right']:,} get their group"
    )


def train(surveys: Sequence[Survey], options: TrainingOptions) -> GeneralModel:
    device, periods, report = options.device, options.periods, options.report
    random = np.random.default_rng(options.seed)
    surveys = [s for s in map(_trainable, surveys) if len(s.curves)]
    classes = _classes(surveys)
    report("Re-observing the stars and making others")
    sets = list(examples(surveys, classes, random))
    labels = Labels.concatenate([s.labels for s in sets])
    held_back = np.concatenate([s.held_back for s in sets])
    origin = np.concatenate([np.full(len(s.curves), s.origin) for s in sets])

    if periods:
        report(f"Fitting the period ranker to {len(origin):,} curves")
        ranker = fit_ranker(
            measure_examples(sets, None, device), labels, ~held_back, random, device
        )
    else:
        ranker = load_model().ranker
    report(f"Measuring {len(origin):,} curves")
    measured = measure_examples(sets, ranker, device)
    report("Fitting the classifier")
    doubler = fit_doubler(measured, labels, ~held_back, device) if periods else load_model().doubler
    right = labels.allowed(classes)
    usable = measured.ok & right.any(axis=1)
    fit, check = usable & ~held_back, usable & held_back
    names = list(feature_descriptions())
    classifier = boost(
        measured.features[fit], names, right[fit], np.ones(fit.sum()), CLASSIFIER, device
    )

    margins = classifier.margins(measured.features[check], names, Cpu(1))
    correct = right[check][np.arange(len(margins)), margins.argmax(axis=1)]
    summary = {
        kind: {
            "fitted": int((fit & (origin == kind)).sum()),
            "held_back": int((origin[check] == kind).sum()),
            "held_back_right": int(correct[origin[check] == kind].sum()),
        }
        for kind in dict.fromkeys(s.origin for s in sets)
    }
    temperature = _temperature(margins, right[check])
    return GeneralModel(ranker, doubler, classifier, classes, temperature, summary)


def _trainable(survey: Survey) -> Survey:
    """Where the catalogue has splits, only `train` is used."""
    labels = survey.labels
    in_split = (labels.split == "train") | (labels.split == "").all()
    wanted = in_split & (labels.group != "") & (survey.curves.n_points > 0)
    return Survey(survey.curves.take(np.flatnonzero(wanted)), labels[wanted])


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
    if len(found) < 2:
        raise GpuvarError("every labelled star is NONVAR: training needs variables too")
    return (*(group for group in GROUPS if group in found), *sorted(found - set(GROUPS)))


def measure_examples(sets: Sequence[Examples], ranker: Trees | None, device: Device) -> Measured:
    """Each example's features; without a ranker, those of all its candidates."""

    def job(curves: LightCurves, device: Device) -> tuple[np.ndarray, ...]:
        series = Series.prepare(curves, device, PeriodRange())
        candidates = refine(series, screen(series))
        if ranker is None:
            frequency, features = device.to_host(candidates.frequency), candidates.features
        else:
            measured = measure(series, candidates, rank(series, candidates, ranker))
            frequency = device.records(measured.peaks, "Peak")["frequency"]
            features = measured.features
        ok = device.records(series.stars, "Star")["status"] == 0
        return ok, np.where(frequency > 0, frequency, np.nan), device.to_host(features)

    batches = map_batches(job, (s.curves for s in sets), device)
    return Measured(*map(np.concatenate, zip(*batches, strict=True)))


def _balance(group: np.ndarray) -> np.ndarray:
    """Weights half way, in the logarithm, to equal groups: a survey's mix is not the sky's."""
    _, kind, counts = np.unique(group, return_inverse=True, return_counts=True)
    return counts[kind] ** -0.5


def fit_ranker(
    measured: Measured, labels: Labels, fit: np.ndarray, random: np.random.Generator, device: Device
) -> Trees:
    """A candidate is right if one or two of its cycles make the period."""
    cycle = 1 / measured.frequency.T
    may_double = ~np.isin(labels.group, [group for group in PULSATORS if group != "CEPH"])
    right = (labels.is_period(cycle) | (labels.is_period(2 * cycle) & may_double)).T
    names = list(descriptions("Candidate"))
    lead = np.where(right, np.inf, measured.features[..., names.index("misfit_excess")]).min(axis=1)
    share = np.where(lead > EASY_LEAD, EASY_KEPT, 1)
    fit = fit & right.any(axis=1)
    if fit.sum() < MIN_STARS:
        raise GpuvarError("too few stars have a `period` in the labels to fit the period search")
    weight = np.zeros(len(fit))
    weight[fit] = _balance(labels.group[fit])
    fit &= random.random(len(fit)) < share
    features = measured.features[fit].reshape(-1, len(names))
    return boost(features, names, right[fit], (weight / share)[fit], RANKER, device)


def fit_doubler(measured: Measured, labels: Labels, fit: np.ndarray, device: Device) -> Trees:
    """The answers are one cycle and two. Where no period settles it, the class often does."""
    cycle, unknown = 1 / measured.frequency, np.isnan(labels.period)
    single = np.isin(labels.group, [*PULSATORS, "SR/IRR", LPV]) & (labels.type != "RVA")
    double = (labels.group == "ECL") & (labels.type != "EA")
    right = np.column_stack(
        [
            labels.is_period(cycle) | (unknown & single),
            labels.is_period(2 * cycle) | (unknown & double),
        ]
    )
    fit = fit & measured.ok & right.any(axis=1)
    names = list(feature_descriptions())[: scale_free_count()]
    features = measured.features[fit, : len(names)]
    return boost(features, names, right[fit], _balance(labels.group[fit]), DOUBLER, device)


def _temperature(margins: np.ndarray, right: np.ndarray) -> float:
    def loss(temperature: float) -> float:
        return -np.log((softmax(margins / temperature) * right).sum(axis=1) + 1e-9).sum()

    # Below 1 would sharpen the trees, on the word of what may be a handful of stars.
    return round(float(minimize_scalar(loss, bounds=(1, 4), method="bounded").x), 3)
