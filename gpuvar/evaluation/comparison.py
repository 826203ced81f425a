"""A result beside a catalogue, star by star."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from gpuvar.errors import GpuvarError
from gpuvar.evaluation.catalogues import Match, match_labels
from gpuvar.evaluation.labels import LPV, Labels, number_column, text_column
from gpuvar.evaluation.lpv.labels import labelled_classes
from gpuvar.models.lpv.classes import MIN_PROBABILITY, UNLABELLED, is_lpv
from gpuvar.taxonomy import LONG_PERIOD

NOT_LPV = "other"
LPV_FROM_DAYS = 10
"""A star without a class may be an LPV if its period is this long."""
PERIOD_OUTCOMES = ("right", "halved", "doubled", "other")


@dataclass(frozen=True)
class Comparison:
    """Each array has an entry for every star of the result."""

    result: pa.Table
    match: Match
    split: str
    truth: Labels
    """What is scored. For an lpv result the group is LPV or not, and only LPVs have periods."""
    scored: np.ndarray
    grouped: np.ndarray
    """The stars whose group is scored."""
    expected: np.ndarray
    given: np.ndarray
    """The groups in the same terms, and "" outside `grouped`."""
    confidence: np.ndarray
    period_outcome: np.ndarray
    """Of `best_period`: an index into PERIOD_OUTCOMES, or -1 for a star that is not scored."""


def compare(result: pa.Table, labels: pa.Table, split: str | None) -> Comparison:
    if not {"source_id", "status"} <= set(result.column_names):
        raise GpuvarError("the result needs the columns source_id and status, as gpuvar writes it")
    match, of_lpvs = match_labels(labels, result, "result"), "prob_lpv" in result.column_names
    truth = _lpv_or_not(match.labels) if of_lpvs else match.labels
    if split is None:
        split = "test" if (truth.split == "test").any() else "all"
    grouped, timed = truth.group != "", np.isfinite(truth.period)
    scored = grouped | timed
    if split != "all":
        scored &= truth.split == split
    if not scored.any():
        raise GpuvarError(
            f"no star of the result has a group or period in the labels (split {split})"
        )

    grouped &= scored & (of_lpvs or "group" in result.column_names)
    expected = np.where(grouped, truth.group, "")
    if of_lpvs:
        chance = number_column(result, "prob_lpv")
        given = np.where(chance > MIN_PROBABILITY, LPV, NOT_LPV)
        confidence = np.maximum(chance, 1 - chance)
    else:
        given, confidence = text_column(result, "group"), number_column(result, "probability")
        if (expected == LPV).any():  # The catalogue cannot tell them apart, so neither do scores.
            given, expected = (np.where(np.isin(g, LONG_PERIOD), LPV, g) for g in (given, expected))
    given = np.where(grouped, given, "")

    right = truth.is_period(number_column(result, "best_period") * np.array([[1], [2], [0.5]]))
    outcome = np.select([~(scored & timed), *right], [-1, 0, 1, 2], 3)
    return Comparison(
        result, match, split, truth, scored, grouped, expected, given, confidence, outcome
    )


def _lpv_or_not(truth: Labels) -> Labels:
    kind = labelled_classes(truth)
    group = np.select([is_lpv(kind), kind != UNLABELLED], [LPV, NOT_LPV], "")
    sought = is_lpv(kind) | ((kind == UNLABELLED) & (truth.period >= LPV_FROM_DAYS))
    return replace(truth, group=group, period=np.where(sought, truth.period, np.nan))
