"""Fits the two learnt parts of the default period search: the ranker and the chooser."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gpuvar.batching import batch_workers, map_batches
from gpuvar.curves import LightCurves
from gpuvar.curves.placement import to_host
from gpuvar.device import Array, Device
from gpuvar.device.declarations import descriptions, dtype
from gpuvar.errors import GpuvarError
from gpuvar.evaluation.labels import LPV, Labels
from gpuvar.inference.boosted import BoostedTrees
from gpuvar.inference.network import Network
from gpuvar.periods.default.candidates import Candidates, rank, refine, screen
from gpuvar.periods.default.features import Measurements, feature_descriptions, scale_free_count
from gpuvar.periods.default.finalists import finalists
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.series import Series
from gpuvar.taxonomy import GROUPS, NEVER_DOUBLED, PULSATORS
from gpuvar.training.boosting import boost
from gpuvar.training.forests import balance
from gpuvar.training.general.descent import Descent, fit_network, posterior_gap

RANKER = {"eta": 0.2, "max_depth": 6, "max_bin": 128, "subsample": 0.8, "colsample_bynode": 0.4}
RANKER_ROUNDS = 100
EASY_LEAD, EASY_KEPT = 0.5, 0.1
"""The ranker sees this share of the stars whose period fits better than any other by this lead."""
CHOOSER = Descent(noise=0.15, decay=0.3)
BALANCE = 0.3
"""A group weighs as its size to 1 - BALANCE: a survey's mix of classes is not the sky's."""
MIN_STARS = 20
SHORT_PULSATORS, ALIAS_EVIDENCE = ("DSCT", "RRAB", "RRC/RRD"), 20
"""In natural logarithms of the likelihood."""


@dataclass(frozen=True)
class Screened:
    """A batch with its candidates, on the host. Screening is the slow step, and is done once."""

    curves: LightCurves
    candidates: Candidates


def screen_all(curves: LightCurves, device: Device) -> list[Screened]:
    def job(batch: LightCurves, device: Device) -> Screened:
        series = Series.prepare(batch, device, PeriodRange())
        found = refine(series, screen(series))
        return Screened(batch, Candidates(*map(device.to_host, (found.frequency, found.records))))

    return list(map_batches(job, [curves], device))


def fold_all(
    batches: Sequence[Screened], ranker: BoostedTrees, device: Device
) -> list[Measurements]:
    """The finalists of all the batches, joined, on the device."""
    alone = device.alone()

    def job(batch: Screened) -> list[Measurements]:
        series = Series.prepare(batch.curves, alone, PeriodRange())
        candidates = Candidates(*map(alone.to_device, vars(batch.candidates).values()))
        folds = finalists(series, candidates, rank(series, candidates, ranker))
        alone.wait()  # Another thread joins them.
        return folds

    def joined(parts: Sequence[Measurements]) -> Measurements:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        return Measurements(*map(device.xp.concatenate, columns))

    with ThreadPoolExecutor(batch_workers(device)) as pool:
        return list(map(joined, zip(*pool.map(partial(alone.call, job), batches), strict=True)))


def host_records(array: Array, struct: str) -> np.ndarray:
    return to_host(array).view(dtype(struct))[..., 0]


def _cycle_days(frequency: np.ndarray) -> np.ndarray:
    return 1 / np.where(frequency > 0, frequency, np.nan)


def _right_candidates(batches: Sequence[Screened], labels: Labels) -> np.ndarray:
    """A candidate is right if one or two of its cycles make the period."""
    cycle = _cycle_days(np.concatenate([batch.candidates.frequency for batch in batches]).T)
    may_double = ~np.isin(labels.group, NEVER_DOUBLED)
    return (labels.is_period(cycle) | (labels.is_period(2 * cycle) & may_double)).T


def without_aliases(batches: Sequence[Screened], labels: Labels) -> Labels:
    """Forget a pulsator's period where another fits far better: catalogues hold aliases too."""
    records = (host_records(batch.candidates.records, "Candidate") for batch in batches)
    behind = np.concatenate([candidates["misfit_evidence"] for candidates in records])
    behind = np.where(_right_candidates(batches, labels), behind, np.inf).min(axis=1)
    alias = (behind > ALIAS_EVIDENCE) & np.isfinite(behind) & np.isin(labels.group, SHORT_PULSATORS)
    return replace(labels, period=np.where(alias, np.nan, labels.period))


def fit_ranker(
    batches: Sequence[Screened],
    labels: Labels,
    fit: np.ndarray,
    random: np.random.Generator,
    device: Device,
) -> BoostedTrees:
    features = np.concatenate([batch.candidates.features for batch in batches])
    right = _right_candidates(batches, labels)
    fit = fit & right.any(axis=1)
    if fit.sum() < MIN_STARS:
        raise GpuvarError("too few stars have a `period` in the labels to fit the period search")
    names = list(descriptions("Candidate"))
    lead = np.where(right, np.inf, features[..., names.index("misfit_excess")]).min(axis=1)
    share = np.where(lead[fit] > EASY_LEAD, EASY_KEPT, 1)
    kept = random.random(len(share)) < share
    weight = (balance(labels.group[fit], BALANCE) / share)[kept]
    weight = (weight / weight.mean()).astype(np.float32)[:, None]
    stars = np.flatnonzero(fit)[kept]
    features, right = features[stars].reshape(-1, len(names)), right[stars]

    def objective(margins: np.ndarray, _: object) -> tuple[np.ndarray, np.ndarray]:
        chance, gap = posterior_gap(margins.reshape(right.shape), right)
        curvature = np.maximum(2 * chance * (1 - chance), np.float32(1e-6))
        return (weight * gap).ravel(), (weight * curvature).ravel()

    settings = RANKER | {"base_score": 0}
    booster = boost(features, np.zeros(len(features)), settings, RANKER_ROUNDS, device, objective)
    return BoostedTrees.from_booster(booster, names)


def fit_chooser(
    folds: Sequence[Measurements], labels: Labels, fit: np.ndarray, random: np.random.Generator
) -> Network:
    """An answer is a finalist, one or two cycles, and a group."""
    present = np.array([host_records(fold.stars, "Star")["status"] == 0 for fold in folds])
    cycle = _cycle_days(np.array([host_records(f.peaks, "Peak")["frequency"] for f in folds]))
    # Where the catalogue has no period, the class may still rule out one of the two.
    unknown = np.isnan(labels.period) & (labels.group != "NONVAR")
    single = np.isin(labels.group, [*PULSATORS, "SR/IRR", LPV]) & (labels.type != "RVA")
    double = (labels.group == "ECL") & (labels.type != "EA")
    one = labels.is_period(cycle) | (unknown & ~double)
    two = labels.is_period(2 * cycle) | (unknown & ~single)
    periods = (np.stack([one, two]) & present).transpose()
    groups = labels.allowed(GROUPS)
    groups[~groups.any(axis=1) & ~unknown] = True  # a class of the user's own
    right = (periods[..., None] & groups[:, None, None]).reshape(len(fit), len(folds), -1)
    fit = fit & right.any(axis=(1, 2))
    names = list(feature_descriptions())[: scale_free_count()]
    features = np.stack([to_host(fold.features)[fit, : len(names)] for fold in folds], axis=1)
    weight = balance(labels.group[fit], BALANCE)
    return fit_network(features, present.T[fit], names, right[fit], weight, CHOOSER, random)
