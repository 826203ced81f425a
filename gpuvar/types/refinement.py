"""From a classifier's groups and a search's periods to a catalogue's types and amplitudes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from gpuvar.columns import words
from gpuvar.curves import LightCurves, to_arrow
from gpuvar.inference.forest import Forest
from gpuvar.io.containers import cells
from gpuvar.matching.photometry import star_column
from gpuvar.periods.significance import false_alarm
from gpuvar.types.folds import Folds
from gpuvar.types.regions import STAR_COLUMNS
from gpuvar.types.rules import refine
from gpuvar.types.thresholds import Thresholds
from gpuvar.types.verdict import (
    IN_TIME,
    ONE_CYCLE,
    SECOND,
    TWO_CYCLES,
    Evidence,
    Verdict,
    pick,
    within,
)

BINARIES = "binaries.npz"
GIANT_FALSE_ALARM, GIANT_POWER = 1e-3, 0.3
"""What a giant's second search must reach, where the paper's acceptance rule is not used."""
MODE_BAND = 1.0
"""Cycles a day: about the width of the search for a second mode."""
EDGE = 1 + 1e-9
"""Rounding may put a period at the edge of the range searched this far outside it."""
AT_LIMIT = 0.02
"""Cycles over the baseline: a frequency this near a limit of the search was stopped by it."""
UNEXPLAINED_RANGE = 13
"""In errors. The 5% to 95% range of Gaussian noise is 3.3."""
LIKE_NOISE = 0.85
"""T(t) above which successive points say nothing of each other."""

TYPE_COLUMNS = {
    "type": ("", "VSX type; VAR for none, CST for a constant star, and : where it is uncertain"),
    "reason": ("", "The rules that changed or flagged the type or the period"),
    "alias_period": ("d", "An alias of period that fits about as well, if any"),
    "second_period": ("d", "Of an RRD star, the period of its other mode"),
    "amplitude_rfr": (
        "mag",
        "Range of a random forest regression: in phase, or in time without a period",
    ),
    "rfr_score": ("", "R^2 of that regression"),
    "string_phase": ("", "T(phi|P): near 0 for a smooth fold, near 1 for noise"),
    "string_time": ("", "T(t): the same in order of time"),
    "primary_depth": ("mag", "Of a binary, the deeper eclipse's depth below maximum light"),
    "secondary_depth": ("mag", "Of a binary, the other eclipse's depth"),
    "contact": ("", "Whether a binary passes Rucinski's criterion, a4 > a2 (0.125 - a2)"),
    "suspect": ("", "The amplitude is likely due to outliers; the paper would drop the star"),
}


@cache
def shipped_binaries() -> Forest:
    return Forest.from_bytes(Path(__file__).with_name(BINARIES).read_bytes())


@dataclass(frozen=True)
class Proposal:
    """What a recipe makes of each star before the rules."""

    stars: np.ndarray
    """The `Star` records."""
    group: np.ndarray
    probability: np.ndarray
    frequency: np.ndarray
    """With one minimum a cycle, where that can be told."""
    cycles: np.ndarray
    periodic: np.ndarray
    """Counts where the paper's acceptance rule is not used."""
    amplitude: np.ndarray
    unusual: np.ndarray | None = None
    notes: Sequence[tuple[np.ndarray, str]] = ()
    """Stars, and what their `reason` is to begin with."""


@dataclass(frozen=True)
class Refinement:
    thresholds: Thresholds
    binaries: Forest

    def decide(
        self, curves: LightCurves, proposal: Proposal, folds: Folds
    ) -> tuple[Verdict, dict[str, Any]]:
        """The verdict, and its columns: `group`, `period`, `epoch` and those of TYPE_COLUMNS."""
        device = folds.series.device
        summaries = device.records(folds.summaries, "FoldSummary")
        shapes = device.records(folds.shapes, "EclipseShape")
        scale = np.where(curves.in_magnitudes, proposal.stars["scale"], np.nan)
        verdict = refine(
            self._evidence(curves, proposal, folds, summaries, shapes, scale), self.thresholds
        )
        verdict.reasons[:0] = proposal.notes
        if proposal.unusual is not None:
            verdict.periodic &= ~proposal.unusual
            verdict.doubt(
                proposal.unusual, "unlike any class: perhaps an outburst, quasar or dipper"
            )
        rival = device.records(folds.aliases, "Alias")["rival"]
        alias = _caveats(verdict, proposal, rival, summaries["string"][:, IN_TIME])

        phased = _measured(summaries, verdict.fold)
        regressed = _measured(summaries, np.where(verdict.periodic, verdict.fold, IN_TIME))
        ok = proposal.group != ""
        period = np.where(verdict.periodic, verdict.period, np.nan)
        binary = (verdict.group == "ECL") & verdict.periodic
        shape = pick(shapes, np.minimum(verdict.fold, TWO_CYCLES))
        depth = np.where(binary & (shape["depth"] > 0), scale * shape["depth"], np.nan)
        contact = shape["a4"] > shape["a2"] * (0.125 - shape["a2"])
        periods = verdict.evidence.periods
        other_mode = pick(periods, np.where(verdict.fold == SECOND, ONE_CYCLE, SECOND))
        columns = {
            "period": period,
            "epoch": np.where(
                verdict.periodic & (phased["fitted"] > 0),
                np.where(binary, phased["faintest"], phased["brightest"]),
                np.nan,
            ),
            "alias_period": alias,
            "second_period": np.where(verdict.type == "RRD", other_mode, np.nan),
            "amplitude_rfr": np.where(regressed["fitted"], scale * regressed["range"], np.nan),
            "rfr_score": np.where(regressed["fitted"], regressed["score"], np.nan),
            "string_phase": np.where(
                phased["fitted"] & (verdict.type != "CST"), phased["string"], np.nan
            ),
            "string_time": np.where(ok, summaries["string"][:, IN_TIME], np.nan),
            "primary_depth": depth,
            "secondary_depth": depth * np.maximum(shape["minima_ratio"], 0),
            "contact": cells.only(to_arrow(contact), np.isfinite(depth)),
        }
        suspect = self._suspect(verdict, columns)
        verdict.note(suspect, "its amplitude is likely due to outliers")
        columns["suspect"] = cells.only(to_arrow(suspect), ok)
        named = {"group": words(verdict.group), "type": words(verdict.types())}
        return verdict, {**named, **columns, "reason": verdict.reason()}

    def _evidence(
        self,
        curves: LightCurves,
        proposal: Proposal,
        folds: Folds,
        summaries: np.ndarray,
        shapes: np.ndarray,
        scale: np.ndarray,
    ) -> Evidence:
        device, searched, limits = folds.series.device, folds.series.limits, self.thresholds.limits
        second = device.records(folds.second, "BandPeak")
        other = np.where(second["frequency"] > 0, second["frequency"], np.nan)
        periods = np.column_stack([1 / proposal.frequency, 2 / proposal.frequency, 1 / other])
        inside = within(periods, (searched.min_period / EDGE, searched.max_period * EDGE))
        fold = proposal.cycles - 1
        inside[np.arange(len(fold)), fold] = True
        periods = np.where(inside, periods, np.nan)

        giant = proposal.group == "SR/IRR"
        modes = limits.double_mode
        band = np.where(giant, 1 / limits.giants.min_period, MODE_BAND)
        chance = false_alarm(
            second["power"], second["n_effective"], band * second["time_spread"], 1
        )
        rule, string = limits.acceptance, summaries["string"][:, :IN_TIME]
        limit = np.where(periods < rule.long_from, rule.string_short, rule.string_long)
        periodic = smooth = (summaries["fitted"][:, :IN_TIME] > 0) & (string < limit)
        significant = giant & (chance < GIANT_FALSE_ALARM)
        passable = significant & smooth[:, SECOND]
        if not self.thresholds.uses("acceptance"):
            regular = significant & (second["power"] > GIANT_POWER)
            periodic = np.column_stack([proposal.periodic, proposal.periodic, regular])
        fundamental = 1 / np.minimum(other, proposal.frequency)
        ratio = 1 / (np.maximum(other, proposal.frequency) * fundamental)
        double = within(ratio, modes.period_ratio) & within(fundamental, modes.fundamental)
        periodic[~giant, SECOND] = (double & (chance < modes.false_alarm))[~giant]
        periodic &= np.isfinite(periods)

        chances = device.to_host(folds.binary_chances).reshape(len(fold), 2, -1)
        known = np.where(summaries["fitted"][:, :SECOND], 1, np.nan)
        regressed = _measured(summaries, np.where(pick(periodic, fold), fold, IN_TIME))
        return Evidence(
            group=proposal.group,
            probability=proposal.probability,
            periods=periods,
            fold=fold,
            periodic=periodic,
            passable=passable,
            amplitude=proposal.amplitude,
            regression_amplitude=scale * regressed["range"],
            r21=(shapes["r21"] * known)[:, ONE_CYCLE],
            baseline=proposal.stars["span"],
            binary=np.array(self.binaries.classes)[chances.argmax(axis=2)],
            dip=(shapes["dip"] * known)[:, ONE_CYCLE],
            minima_ratio=(shapes["minima_ratio"] * known)[:, TWO_CYCLES],
            stars={name: star_column(curves.stars, name) for name in STAR_COLUMNS},
        )

    def _suspect(self, verdict: Verdict, columns: dict[str, Any]) -> np.ndarray:
        """The two cuts of section 5."""
        cuts, evidence = self.thresholds.limits.outliers, verdict.evidence
        amplitude, log_period = columns["amplitude_rfr"], np.log10(columns["period"])
        most = np.where(log_period < cuts.log_periods[0], *cuts.amplitude)
        ragged = (log_period <= cuts.log_periods[1]) & (amplitude > most)
        ragged &= (columns["rfr_score"] < cuts.score) & (columns["string_phase"] > cuts.string)
        blue = (amplitude > cuts.blue_amplitude) & (evidence.stars["bp_rp"] < cuts.blue_bp_rp)
        blue &= verdict.uncertain | (verdict.type == "VAR")
        return ragged | (blue & (evidence.probability < cuts.blue_probability))


def _caveats(
    verdict: Verdict, proposal: Proposal, rival: np.ndarray, string_time: np.ndarray
) -> np.ndarray:
    """Says where the sampling or the range searched may hide the true period. Returns the alias."""
    stars, searched = proposal.stars, verdict.periodic & (verdict.fold != SECOND)
    alias = (verdict.fold + 1) / np.where(searched & (rival > 0), rival, np.nan)
    verdict.note(np.isfinite(alias), "alias_period fits about as well")
    limits = np.array([stars["min_frequency"], stars["max_frequency"]])
    stopped = np.abs(proposal.frequency - limits).min(axis=0) * stars["span"] < AT_LIMIT
    verdict.doubt(searched & stopped, "the period is at a limit of the range searched")
    verdict.doubt(
        ((verdict.type == "CST") | (~verdict.periodic & (string_time > LIKE_NOISE)))
        & (stars["scale"] > UNEXPLAINED_RANGE * stars["median_err"].astype(float)),
        "it scatters far beyond its errors: they are too small, or try a shorter --min-period",
    )
    return alias


def _measured(summaries: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Each star's summary of this fold or, in the rare case that none was made, of its first."""
    made = summaries["fitted"] > 0
    return pick(summaries, np.where(pick(made, fold), fold, made.argmax(axis=1)))
