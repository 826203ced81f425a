"""The refinement as the `general` recipe uses it: only folds that may be adopted are made."""

import os
from dataclasses import replace
from typing import Any, Self

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.device import Array
from gpuvar.periods.default.choice import Choice
from gpuvar.periods.default.finalists import Decision
from gpuvar.periods.series import Series
from gpuvar.taxonomy import UNUSUAL_FROM
from gpuvar.types.folds import Folds
from gpuvar.types.refinement import Proposal, Refinement, shipped_binaries
from gpuvar.types.thresholds import Thresholds
from gpuvar.types.verdict import SECOND, TWO_CYCLES


class GeneralRefinement(Refinement):
    @classmethod
    def of(cls, rules: str | os.PathLike[str] | None) -> Self:
        """`rules` is a user's file of thresholds."""
        return cls(Thresholds.read("general", rules), shipped_binaries())

    def measure(
        self, curves: LightCurves, series: Series, decision: Decision, chances: Array, groups: Array
    ) -> Folds:
        return Folds.measure(
            series,
            decision.measured.peaks,
            chances,
            groups,
            self.thresholds,
            self.binaries,
            decision.doubling_odds,
            coloured="w_rp" in curves.stars.column_names,
        )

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
