"""From the chosen peak to the period columns of a result, on the host."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.significance import false_alarm

SIGNIFICANT = 1e-3
"""The false-alarm probability below which a peak counts as a period."""
ECLIPSE_SHAPE = 0.35
"""A fold that is faint for less of its cycle than this has its epoch at minimum."""


def peak_false_alarm(stars: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    """The lower of a sinusoid's and four harmonics', times two for having tried both."""
    bandwidth = (stars["max_frequency"] - stars["min_frequency"]) * peaks["time_spread"]
    lower = np.minimum(
        false_alarm(peaks["power"], peaks["n_effective"], bandwidth, 1),
        false_alarm(peaks["explained"], peaks["n_effective"], bandwidth, 4),
    )
    return np.minimum(2 * lower, 1)


@dataclass(frozen=True)
class Choice:
    """The `Star`, `Peak` and `Extremes` records of a batch, and the log odds of two cycles."""

    stars: np.ndarray
    peaks: np.ndarray
    extremes: np.ndarray
    doubling_odds: np.ndarray
    faint_fraction: np.ndarray
    limits: PeriodRange

    @cached_property
    def ok(self) -> np.ndarray:
        return self.stars["status"] == 0

    @cached_property
    def frequency(self) -> np.ndarray:
        found = np.where(self.ok, self.peaks["frequency"], np.nan)
        single, double = 1 / self.limits.min_period, 2 / self.limits.max_period
        # Refining a peak at the edge of a narrow range can carry it just outside.
        nearer = np.where(2 * found < single + double, single, double)
        return np.where((found > single) & (found < double), nearer, found)

    @cached_property
    def cycles(self) -> np.ndarray:
        """How many cycles of the chosen frequency make the period: 1 or 2."""
        wanted = (self.doubling_odds > 0) & (self.frequency >= 2 / self.limits.max_period)
        return 1 + (wanted | (self.frequency > 1 / self.limits.min_period))

    def false_alarm(self) -> np.ndarray:
        return np.where(self.ok, peak_false_alarm(self.stars, self.peaks), np.nan)

    def columns(
        self, false_alarm: np.ndarray, periodic: np.ndarray, eclipsing: np.ndarray
    ) -> dict[str, np.ndarray]:
        cycles, frequency = self.cycles, self.frequency
        extremes = {
            name: self.extremes[name][np.arange(len(cycles)), cycles - 1]
            for name in ("maximum", "minimum", "range")
        }
        has_magnitudes = self.stars["in_magnitudes"] != 0
        amplitude = self.stars["scale"] * np.where(periodic, extremes["range"], 1)
        epoch = np.where(eclipsing, extremes["minimum"], extremes["maximum"])
        return {
            "period": np.where(periodic, cycles / frequency, np.nan),
            "best_period": cycles / frequency,
            "period_err": cycles * self.peaks["error"] / frequency**2,
            "false_alarm": false_alarm,
            "amplitude": np.where(self.ok & has_magnitudes, amplitude, np.nan),
            "mean_mag": np.where(has_magnitudes, self.stars["mean_mag"], np.nan),
            "epoch": np.where(periodic, epoch, np.nan),
        }
