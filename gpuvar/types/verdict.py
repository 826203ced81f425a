"""What the rules know of a batch's stars, and what they have decided so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from gpuvar.columns import names
from gpuvar.taxonomy import GROUP_OF_TYPE

ONE_CYCLE, TWO_CYCLES, SECOND, IN_TIME = range(4)
"""The ways to order a star's points: folded at one or two cycles of its frequency, folded at its
second period, or not folded."""


@dataclass(frozen=True)
class Evidence:
    """An entry a star. NaN is unknown, and fails every test."""

    group: np.ndarray
    """The classifier's, or "" for a star without a result."""
    probability: np.ndarray
    periods: np.ndarray
    """(stars, 3): days, of ONE_CYCLE, TWO_CYCLES and SECOND. NaN outside the range searched."""
    fold: np.ndarray
    """The search's choice of ONE_CYCLE or TWO_CYCLES."""
    periodic: np.ndarray
    """(stars, 3): whether each of `periods` would be accepted."""
    passable: np.ndarray
    """Whether an SR/IRR star's SECOND is significant and passes the paper's acceptance rule."""
    amplitude: np.ndarray
    regression_amplitude: np.ndarray
    r21: np.ndarray
    """At ONE_CYCLE."""
    baseline: np.ndarray
    binary: np.ndarray
    """(stars, 2): EA, EB or EW, as the forest sees the folds at one and two cycles."""
    dip: np.ndarray
    """The prominence of a secondary minimum at ONE_CYCLE, in standard deviations."""
    minima_ratio: np.ndarray
    """At TWO_CYCLES."""
    stars: Mapping[str, np.ndarray]
    """Positions, colours and absolute magnitudes, by the names of `gpuvar.matching`."""


@dataclass
class Verdict:
    evidence: Evidence
    group: np.ndarray
    type: np.ndarray
    fold: np.ndarray
    periodic: np.ndarray
    uncertain: np.ndarray
    reasons: list[tuple[np.ndarray, str]] = field(default_factory=list)

    @classmethod
    def begin(cls, evidence: Evidence) -> "Verdict":
        group = evidence.group.astype(np.result_type(evidence.group, "U8"))
        fold = evidence.fold.copy()
        periodic = pick(evidence.periodic, fold)
        return cls(evidence, group, group.copy(), fold, periodic, np.zeros(len(group), bool))

    @property
    def period(self) -> np.ndarray:
        """Of the present fold, accepted or not."""
        return pick(self.evidence.periods, self.fold)

    def note(self, stars: np.ndarray, reason: str) -> None:
        if reason and stars.any():
            self.reasons.append((stars.copy(), reason))

    def move(self, stars: np.ndarray, group: str, reason: str) -> None:
        """To another group, whose rules must be still to come."""
        self.group[stars] = group
        self.note(stars, reason)

    def name(self, stars: np.ndarray, kind: str, reason: str = "") -> None:
        self.type[stars] = kind
        if kind in GROUP_OF_TYPE:
            self.group[stars] = GROUP_OF_TYPE[kind]
        self.note(stars, reason)

    def doubt(self, stars: np.ndarray, reason: str) -> None:
        self.uncertain |= stars
        self.note(stars, reason)

    def refold(self, stars: np.ndarray, fold: int, reason: str) -> None:
        """A period outside the range searched is not taken, and the type is doubted instead."""
        stars = stars & (self.fold != fold)
        allowed = np.isfinite(self.evidence.periods[:, fold])
        self.doubt(stars & ~allowed, "its type asks for a period outside the range searched")
        stars &= allowed
        self.fold[stars] = fold
        self.periodic[stars] |= self.evidence.periodic[stars, fold]
        self.note(stars & self.periodic, reason)

    def drop_period(self, stars: np.ndarray, reason: str) -> None:
        self.note(stars & self.periodic, reason)
        self.periodic &= ~stars

    def types(self) -> np.ndarray:
        return np.char.add(self.type, np.where(self.uncertain & (self.type != "VAR"), ":", ""))

    def reason(self) -> pa.Array:
        """Each star's reasons in the order of the rules. Text is made once for each combination."""
        applied = np.array([np.zeros(len(self.group), bool), *(s for s, _ in self.reasons)]).T
        bits = np.ascontiguousarray(np.packbits(applied, axis=1))
        _, first, kind = np.unique(bits.view(f"S{bits.shape[1]}")[:, 0], True, True)
        texts = ["; ".join(text for stars, text in self.reasons if stars[i]) for i in first]
        return names(texts, kind, applied.sum(axis=1) > 0)


def pick(values: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Of (stars, folds), each star's entry for its own fold."""
    return values.take(np.arange(0, values.size, values.shape[1]) + fold)


def within(values: np.ndarray, limits: Sequence[float]) -> np.ndarray:
    return (values >= limits[0]) & (values <= limits[1])


def outside(values: np.ndarray, limits: Sequence[float]) -> np.ndarray:
    return (values < limits[0]) | (values > limits[1])
