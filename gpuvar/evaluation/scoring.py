"""Scores a result against a catalogue."""

from typing import Any

import numpy as np
import pyarrow as pa

from gpuvar.curves.arrow import distinct
from gpuvar.evaluation.comparison import NOT_LPV, PERIOD_OUTCOMES, Comparison, compare
from gpuvar.evaluation.completeness import completeness
from gpuvar.evaluation.labels import LPV, Labels, among, number_column, text_column
from gpuvar.taxonomy import GROUP_OF_TYPE, LONG_PERIOD

CONFIDENT = 0.9
CALIBRATION_EDGES = (0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97, 1.001)
DRIFT_BELOW_DAYS, MAX_DRIFT_CYCLES = 10, 0.1
TOLERANCES = {
    "DSCT": 1e-5,
    "RRAB": 0.05,
    "RRC/RRD": 0.05,
    "CEPH": 0.05,
    "ECL": 1e-3,
    "SR/IRR": 0.25,
    "ROT": 0.2,
    "M": 0.25,
    LPV: 0.25,
}
"""Of the catalogue's period (Jayasinghe+2019, Table 4)."""
OTHER_TOLERANCE = 0.01
TOLERANCE_OUTCOMES = ("match", "harmonic", "alias", "other", "none")
HARMONICS = (2, 1 / 2, 3, 1 / 3, 4, 1 / 4)
ALIAS_FREQUENCIES = (1 / 365.25, 1 / 29.53, *(k * day for k in (1, 2, 3) for day in (1, 1.0027379)))
ALIAS_WIDTH = 1e-3
"""Cycles a day: a year, a month, and solar and sidereal days; and how near to one counts."""


def evaluate(result: pa.Table, labels: pa.Table, split: str | None = None) -> dict[str, Any]:
    """Group, type and period agreement for the result's stars that the catalogue lists.

    `split` is a value of the catalogue's `split` column, or `all`. It defaults to `test` where
    there is one. A star without a result counts as wrong. An lpv result is scored as LPV or not.
    """
    return score(compare(result, labels, split))


def score(comparison: Comparison) -> dict[str, Any]:
    result, truth, scored = comparison.result, comparison.truth, comparison.scored
    scores: dict[str, Any] = {
        "split": comparison.split,
        "stars": int(scored.sum()),
        "matched": comparison.match.counts,
    }
    if comparison.grouped.any():
        scores["groups"] = _groups(comparison)
        if "prob_lpv" in result.column_names:
            recall = {name: row["recall"] for name, row in scores["groups"]["by_group"].items()}
            scores["lpv"] = {"recall": recall.get(LPV), "true_negatives": recall.get(NOT_LPV)}
    if "type" in result.column_names and (
        (typed := scored & among(truth.type, list(GROUP_OF_TYPE))).any()
    ):
        scores["types"] = _types(text_column(result, "type")[typed], truth.type[typed])
    timed = np.flatnonzero(comparison.period_outcome >= 0)
    if "best_period" in result.column_names and len(timed):
        adopted = "period" if "period" in result.column_names else "best_period"
        period, truth = number_column(result, adopted)[timed], truth[timed]
        right = truth.is_period(period)
        scores["periods"] = _periods(comparison, timed, truth) | {
            "by_tolerance": _by_tolerance(period, right, truth)
        }
        if np.isfinite(truth.amplitude).any():
            recovered = {"period_right": right}
            if "group" in result.column_names:
                recovered |= _groups_recovered(text_column(result, "group").take(timed), truth)
            scores["completeness"] = completeness(truth.period, truth.amplitude, recovered)
    return scores


def calibration(comparison: Comparison) -> list[dict[str, float]]:
    """The share of the groups that is right, in bins of their probability."""
    confidence, right = comparison.confidence, comparison.given == comparison.expected
    bins = np.where(comparison.grouped, np.digitize(confidence, CALIBRATION_EDGES), 0)
    return [
        {
            "stars": int(members.sum()),
            "probability": float(confidence[members].mean()),
            "right": float(right[members].mean()),
        }
        for members in (bins == i for i in range(1, len(CALIBRATION_EDGES)))
        if members.any()
    ]


def class_scores(given: np.ndarray, expected: np.ndarray) -> dict[str, Any]:
    """The share right and, for each expected class, its precision, recall, F1 and confusion."""
    answers, codes = distinct(np.concatenate([expected, given]))
    row, column = np.split(codes, 2)
    by_group: dict[str, dict[str, Any]] = {}
    claimed, occupied = np.bincount(column, minlength=len(answers)), np.bincount(row) > 0
    confusion = _counts((np.cumsum(occupied) - 1)[row], column, len(answers))
    for i, counts in zip(np.flatnonzero(occupied), confusion, strict=True):
        by_group[answers[i]] = {
            "stars": sum(counts),
            "precision": ratio(counts[i], claimed[i]),
            "recall": ratio(counts[i], sum(counts)),
            "f1": ratio(2 * counts[i], sum(counts) + claimed[i]),
            "given": {answer or "none": n for answer, n in zip(answers, counts, strict=True)},
        }
    return {
        "stars": len(row),
        "right": _share(row == column),
        "macro_f1": float(np.mean([scores["f1"] for scores in by_group.values()] or [0])),
        "by_group": by_group,
    }


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _share(right: np.ndarray) -> float | None:
    return ratio(int(np.count_nonzero(right)), len(right))


def _counts(row: np.ndarray, column: np.ndarray, columns: int) -> list[list[int]]:
    """How many stars have each pair of codes."""
    cells = (row.max(initial=-1) + 1) * columns
    return np.bincount(row * columns + column, minlength=cells).reshape(-1, columns or 1).tolist()


def _groups(comparison: Comparison) -> dict[str, Any]:
    stars = np.flatnonzero(comparison.grouped)
    given, expected = comparison.given.take(stars), comparison.expected.take(stars)
    confident = comparison.confidence[stars] > CONFIDENT
    return class_scores(given, expected) | {
        "confident": _share(confident),
        "confident_right": _share((given == expected)[confident]),
    }


def _types(flagged: np.ndarray, expected: np.ndarray) -> dict[str, Any]:
    given = np.char.rstrip(flagged, ":")
    uncertain = (given != flagged) | (given == "VAR")
    return class_scores(given, expected) | {"uncertain": _share(uncertain)}


def _groups_recovered(given: np.ndarray, truth: Labels) -> dict[str, np.ndarray]:
    right, vague = given == truth.group, truth.group == LPV
    right[vague] |= np.isin(given[vague], LONG_PERIOD)
    return {"variable": (given != "") & (given != "NONVAR"), "group_right": right}


def _periods(comparison: Comparison, stars: np.ndarray, truth: Labels) -> dict[str, Any]:
    outcome = comparison.period_outcome[stars]
    period, span = (number_column(comparison.result, n)[stars] for n in ("best_period", "baseline"))
    drift = np.abs(1 / period - 1 / truth.period) * span
    short = (outcome == 0) & (truth.period < DRIFT_BELOW_DAYS) & np.isfinite(drift)
    labels, label = distinct(truth.label)
    counts = _counts(label, outcome, len(PERIOD_OUTCOMES))

    def agreement(counts: list[int]) -> dict[str, Any]:
        shares = _shares(PERIOD_OUTCOMES[:-1], counts)
        return shares | {"within_factor_2": ratio(sum(counts[:-1]), sum(counts))}

    return {
        **agreement(np.sum(counts, axis=0).tolist()),
        "in_phase": _share(drift[short] < MAX_DRIFT_CYCLES),
        "by_label": {n or "none": agreement(row) for n, row in zip(labels, counts, strict=True)},
    }


def _shares(outcomes: tuple[str, ...], counts: list[int]) -> dict[str, Any]:
    shares = {name: ratio(n, sum(counts)) for name, n in zip(outcomes, counts, strict=False)}
    return {"stars": sum(counts), **shares}


def _by_tolerance(period: np.ndarray, right: np.ndarray, truth: Labels) -> dict[str, Any]:
    """Counts each adopted period under the first outcome that fits it."""
    groups, group = distinct(truth.group)
    tolerance = np.array([TOLERANCES.get(name, OTHER_TOLERANCE) for name in groups])[group]
    match = (np.abs(period / truth.period - 1) < tolerance) | (right & (truth.type == "RRD"))
    outcome = np.where(match, 0, np.where(np.isfinite(period), 3, 4))

    wrong = np.flatnonzero(outcome == 3)
    period, known, tolerance = period[wrong], truth.period[wrong], tolerance[wrong]
    harmonic = np.any([np.abs(period / (k * known) - 1) < tolerance for k in HARMONICS], axis=0)
    # A binary's peak is at twice its frequency, so its period comes out as twice an alias of that.
    orders = np.where(truth.group[wrong] == "ECL", np.array([[1], [2]]), 1)
    width, alias = np.minimum(tolerance / known, ALIAS_WIDTH), np.zeros(len(wrong), bool)
    apart = np.abs(1 / period + np.array([[[1]], [[-1]]]) / known)
    for shift in ALIAS_FREQUENCIES:
        alias |= (np.abs(apart - shift / orders) < np.minimum(width, shift / 4)).any(axis=(0, 1))
    outcome[wrong] = np.select([harmonic, alias], [1, 2], 3)

    counts = _counts(group, outcome, len(TOLERANCE_OUTCOMES))
    rows = zip(["all", *groups], [np.sum(counts, axis=0).tolist(), *counts], strict=True)
    return {name or "no group": _shares(TOLERANCE_OUTCOMES, row) for name, row in rows}
