"""Scores a result against a catalogue."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

from gpuvar.asassn.verdict import GROUP_OF_TYPE
from gpuvar.errors import GpuvarError
from gpuvar.groups import LONG_PERIOD
from gpuvar.lpv.classes import MIN_PROBABILITY, UNLABELLED, is_lpv, labelled_classes
from gpuvar.models.catalogues import Match, match_labels
from gpuvar.models.completeness import completeness
from gpuvar.models.labels import LPV, Labels, number_column, text_column

NOT_LPV = "other"
LPV_FROM_DAYS = 10
"""A star without a class may be an LPV if its period is this long."""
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
HARMONICS = (2, 1 / 2, 3, 1 / 3, 4, 1 / 4)
ALIAS_FREQUENCIES = (1 / 365.25, 1 / 29.53, *(k * day for k in (1, 2, 3) for day in (1, 1.0027379)))
ALIAS_WIDTH = 1e-3
"""Cycles a day: a year, a month, and solar and sidereal days; and how near to one counts."""


def evaluate(result: pa.Table, labels: pa.Table, split: str | None = None) -> dict[str, Any]:
    """Group, type and period agreement for the result's stars that the catalogue lists.

    `split` is a value of the catalogue's `split` column, or `all`. It defaults to `test` where
    there is one. A star without a result counts as wrong. An lpv result is scored as LPV or not.
    """
    return score(result, matched(result, labels), split)


def matched(result: pa.Table, labels: pa.Table) -> Match:
    if not {"source_id", "status"} <= set(result.column_names):
        raise GpuvarError("the result needs the columns source_id and status, as gpuvar writes it")
    return match_labels(labels, result, "result")


def scored_truth(result: pa.Table, truth: Labels) -> Labels:
    """For an lpv result, the group is LPV or not, and the other stars lose their periods."""
    if "prob_lpv" not in result.column_names:
        return truth
    kind = labelled_classes(truth)
    group = np.select([is_lpv(kind), kind != UNLABELLED], [LPV, NOT_LPV], "")
    sought = (group == LPV) | ((group == "") & (truth.period >= LPV_FROM_DAYS))
    return replace(truth, group=group, period=np.where(sought, truth.period, np.nan))


def paired_groups(result: pa.Table, expected: np.ndarray) -> tuple[np.ndarray, ...]:
    """The result's groups and the expected ones in the same terms, and the result's confidence."""
    if "prob_lpv" in result.column_names:
        chance = number_column(result, "prob_lpv")
        given = np.where(chance > MIN_PROBABILITY, LPV, NOT_LPV)
        return given, expected, np.maximum(chance, 1 - chance)
    given = text_column(result, "group")
    if (expected == LPV).any():  # The catalogue cannot tell them apart, so neither does the score.
        given, expected = (np.where(np.isin(g, LONG_PERIOD), LPV, g) for g in (given, expected))
    return given, expected, number_column(result, "probability")


def score(result: pa.Table, match: Match, split: str | None) -> dict[str, Any]:
    truth = scored_truth(result, match.labels)
    if split is None:
        split = "test" if (truth.split == "test").any() else "all"
    scored = (truth.group != "") | np.isfinite(truth.period)
    if split != "all":
        scored &= truth.split == split
    if not scored.any():
        raise GpuvarError(
            f"no star of the result has a group or period in the labels (split {split})"
        )
    truth, result = truth[scored], result.filter(scored)
    scores: dict[str, Any] = {"split": split, "stars": len(result), "matched": match.counts}
    if {"group", "prob_lpv"} & set(result.column_names) and (truth.group != "").any():
        scores["groups"] = _groups(result.filter(truth.group != ""), truth[truth.group != ""])
        if "prob_lpv" in result.column_names:
            recall = {name: row["recall"] for name, row in scores["groups"]["by_group"].items()}
            scores["lpv"] = {"recall": recall.get(LPV), "true_negatives": recall.get(NOT_LPV)}
    if "type" in result.column_names and (typed := np.isin(truth.type, list(GROUP_OF_TYPE))).any():
        scores["types"] = _types(result.filter(typed), truth[typed])
    if "best_period" in result.column_names and (known := np.isfinite(truth.period)).any():
        scores["periods"] = _periods(result.filter(known), truth[known])
        if np.isfinite(truth.amplitude[known]).any():
            scores["completeness"] = _completeness(result.filter(known), truth[known])
    return scores


def _completeness(result: pa.Table, truth: Labels) -> list[dict[str, Any]]:
    adopted = "period" if "period" in result.column_names else "best_period"
    recovered = {"period_right": truth.is_period(number_column(result, adopted))}
    if "group" in result.column_names:
        given = text_column(result, "group")
        either = (truth.group == LPV) & np.isin(given, LONG_PERIOD)
        recovered |= {
            "variable": ~np.isin(given, ("", "NONVAR")),
            "group_right": (given == truth.group) | either,
        }
    return completeness(truth.period, truth.amplitude, recovered)


def _share(right: np.ndarray) -> float | None:
    return float(right.mean()) if len(right) else None


def _groups(result: pa.Table, truth: Labels) -> dict[str, Any]:
    given, expected, confidence = paired_groups(result, truth.group)
    confident = confidence > 0.9
    right = _share((given == expected)[confident])
    return class_scores(given, expected) | {
        "confident": _share(confident),
        "confident_right": right,
    }


def _types(result: pa.Table, truth: Labels) -> dict[str, Any]:
    flagged = text_column(result, "type")
    given = np.char.rstrip(flagged, ":")
    return class_scores(given, truth.type) | {
        "uncertain": _share((given != flagged) | (given == "VAR"))
    }


def class_scores(given: np.ndarray, expected: np.ndarray) -> dict[str, Any]:
    """The share right and, for each expected class, its precision, recall, F1 and confusion."""
    right = given == expected
    answers = np.unique(np.concatenate([given, expected])).tolist()
    by_group: dict[str, dict[str, Any]] = {}
    for group in np.unique(expected).tolist():
        members, claimed = expected == group, given == group
        by_group[group] = {
            "stars": int(members.sum()),
            "precision": _share(right[claimed]),
            "recall": _share(right[members]),
            "f1": float(2 * right[members].sum() / (members.sum() + claimed.sum())),
            "given": {
                answer or "none": int((given[members] == answer).sum()) for answer in answers
            },
        }
    return {
        "stars": len(right),
        "right": _share(right),
        "macro_f1": float(np.mean([scores["f1"] for scores in by_group.values()] or [0])),
        "by_group": by_group,
    }


def _periods(result: pa.Table, truth: Labels) -> dict[str, Any]:
    period = number_column(result, "best_period")
    right, halved, doubled = (truth.is_period(period * factor) for factor in (1, 2, 0.5))
    drift = np.abs(1 / period - 1 / truth.period) * number_column(result, "baseline")
    short = right & (truth.period < DRIFT_BELOW_DAYS) & np.isfinite(drift)

    def agreement(stars: np.ndarray) -> dict[str, Any]:
        return {
            "stars": int(stars.sum()),
            "right": _share(right[stars]),
            "halved": _share(halved[stars]),
            "doubled": _share(doubled[stars]),
            "within_factor_2": _share((right | halved | doubled)[stars]),
        }

    return {
        **agreement(np.ones(len(right), bool)),
        "in_phase": _share(drift[short] < MAX_DRIFT_CYCLES),
        "by_label": {
            label or "none": agreement(truth.label == label)
            for label in np.unique(truth.label).tolist()
        },
        "by_tolerance": _by_tolerance(result, truth),
    }


def _by_tolerance(result: pa.Table, truth: Labels) -> dict[str, Any]:
    """Counts each adopted period under the first outcome that fits it."""
    period = number_column(result, "period" if "period" in result.column_names else "best_period")
    groups, group = np.unique(truth.group, return_inverse=True)
    tolerance = np.array([TOLERANCES.get(name, OTHER_TOLERANCE) for name in groups])[group]

    def near(factor: float) -> np.ndarray:
        return np.abs(period / (factor * truth.period) - 1) < tolerance

    # A binary's peak is at twice its frequency, so its period comes out as twice an alias of that.
    orders = np.where(truth.group == "ECL", np.array([[1], [2]]), 1)
    width = np.minimum(tolerance / truth.period, ALIAS_WIDTH)
    alias = np.zeros(len(period), bool)
    for sign, shift in product((1, -1), ALIAS_FREQUENCIES):
        apart = np.abs(1 / period + sign / truth.period)
        alias |= (np.abs(apart - shift / orders) < np.minimum(width, shift / 4)).any(axis=0)
    outcomes = {
        "match": near(1) | (truth.is_period(period) & (truth.type == "RRD")),
        "harmonic": np.any([near(factor) for factor in HARMONICS], axis=0),
        "alias": alias,
        "other": np.isfinite(period),
        "none": np.ones(len(period), bool),
    }
    first = np.argmax(list(outcomes.values()), axis=0)
    members = {"all": group >= 0} | {
        str(name or "no group"): group == i for i, name in enumerate(groups)
    }
    return {
        name: {"stars": int(stars.sum())}
        | {o: _share(first[stars] == i) for i, o in enumerate(outcomes)}
        for name, stars in members.items()
    }
