"""The refinement as the `general` recipe uses it: only folds that may be adopted are made."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from gpuvar.asassn.folds import Folds, field_of, membership, second_peaks
from gpuvar.asassn.refinement import Proposal, Refinement, shipped_binaries
from gpuvar.asassn.thresholds import Thresholds
from gpuvar.asassn.verdict import SECOND, TWO_CYCLES
from gpuvar.curves import LightCurves
from gpuvar.device import Array
from gpuvar.groups import NEVER_DOUBLED, UNUSUAL_FROM
from gpuvar.periods.choice import Choice
from gpuvar.periods.finalists import Decision
from gpuvar.series import Series

STRONG_PEAK, NOTABLE_MODE = 100, 18
"""Explained share of the variance times the number of points: above the first a period is sure to
be significant, and below the second another mode is not."""


class GeneralRefinement(Refinement):
    @classmethod
    def shipped(cls) -> Self:
        return cls(Thresholds.read("general"), shipped_binaries())

    def measure(
        self,
        curves: LightCurves,
        series: Series,
        decision: Decision,
        chances: Array,
        classes: Sequence[str],
    ) -> Folds:
        limits, uses, belongs = (
            self.thresholds.limits,
            self.thresholds.uses,
            membership(chances, classes),
        )
        measured = decision.measured
        frequency = field_of(measured.peaks, "Peak", "frequency")
        second = second_peaks(series, frequency, belongs, limits)
        doubled, variable = decision.doubling_odds > 0, ~belongs("NONVAR")
        single, giant = belongs(*NEVER_DOUBLED), belongs("SR/IRR")
        # These stars' periods may change on account of their colours.
        coloured = belongs(*(classes if "w_rp" in curves.stars.column_names else ()))
        strength, mode = (
            field_of(records, struct, share) * field_of(records, struct, "n_effective")
            for records, struct, share in (
                (measured.peaks, "Peak", "explained"),
                (second, "BandPeak", "power"),
            )
        )
        searched_again = (
            giant if uses("giant_search") else giant & (frequency > 1 / limits.giants.min_period)
        )
        wanted = [
            single | belongs("CEPH") | (variable & ~doubled),
            (variable & doubled & ~single)
            | belongs("ECL", "CEPH")
            | (coloured & belongs("DSCT", "RRC/RRD", "SR/IRR")),
            searched_again
            | (giant & coloured)
            | (~giant & (mode > NOTABLE_MODE) & uses("fundamental_period")),
            giant
            | ~variable
            | (strength < STRONG_PEAK)
            | (coloured & belongs("ROT"))
            | uses("acceptance"),
        ]
        return Folds.measure(series, frequency, second, wanted, self.forest(series.device))

    def refined(
        self,
        columns: dict[str, Any],
        group: np.ndarray,
        curves: LightCurves,
        choice: Choice,
        folds: Folds,
    ) -> dict[str, Any]:
        """The classifier's columns with the rules' changes, and then the rules' own."""
        periodic = np.isfinite(columns["period"])
        proposal = Proposal(
            choice.stars,
            group,
            columns["probability"],
            choice.frequency,
            choice.cycles,
            periodic,
            columns["amplitude"],
            columns["novelty"] > UNUSUAL_FROM,
        )
        verdict, added = self.decide(curves, proposal, folds)
        # A double-mode star keeps the amplitude of its stronger mode.
        folded = verdict.periodic & ((verdict.fold != SECOND) | (verdict.type == "RRD"))
        adopted = replace(choice, doubling_odds=np.where(verdict.fold == TWO_CYCLES, 1, -1))
        shape = adopted.columns(columns["false_alarm"], folded, verdict.group == "ECL")
        epoch = np.where(verdict.fold == SECOND, added["epoch"], shape["epoch"])
        first = {name: added[name] for name in ("type", "group")}
        return first | columns | added | {"amplitude": shape["amplitude"], "epoch": epoch}
