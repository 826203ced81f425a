"""The folded main band, which the references for `Shape` and `Magnitudes` describe."""

import numpy as np
from features.fourier import fit_series
from scipy import ndimage

PHASES = np.arange(96) / 96
"""The series are tabulated at these phases of P, and read by linear interpolation."""
MIN_SMOOTHED = 40


class Fold:
    """Phases are in cycles of P, so the fold at 2P repeats after 2. Larger values are fainter."""

    def __init__(self, points, frequency):
        time, value, self.weight = points
        self.phase = frequency * time

        neighbours = 5 if len(time) >= MIN_SMOOTHED else 1
        lower, self.running_median, upper = (
            self._running_percentile(value, percent, neighbours) for percent in (25, 50, 75)
        )
        deviation = np.abs(value - self.running_median)
        self.median_scatter = np.quantile(deviation, 0.7)
        self.outlier = deviation > 5 * self.median_scatter + 3 * (upper - lower)
        self.cleaned = np.where(self.outlier, self.running_median, value)

        self.series = fit_series(self.phase, self.cleaned, self.weight, 6)
        self.residual = self.cleaned - self.at(self.phase)
        self.mean_residual = np.abs(self.residual).mean()
        self.series_2p = fit_series(self.phase / 2, self.residual, self.weight, 6)

        self.faintest = peak_phase(self.series(PHASES))
        self.brightest = peak_phase(-self.series(PHASES))
        self.amplitude = self.at(self.faintest) - self.at(self.brightest)

    def at(self, phase):
        """The series at P."""
        return np.interp(phase, PHASES, self.series(PHASES), period=1)

    def added_at_2p(self, phase):
        """The series at 2P, which was fitted to the residuals."""
        phases = np.r_[PHASES, PHASES + 1]
        return np.interp(phase, phases, self.series_2p(phases / 2), period=2)

    def dimming(self, phase):
        """The series at P, from 0 at maximum light to 1 at minimum light."""
        return (self.at(phase) - self.at(self.brightest)) / self.amplitude

    def _running_percentile(self, value, percent, neighbours):
        order = np.argsort(self.phase % 2)
        running = ndimage.percentile_filter(value[order], percent, neighbours, mode="wrap")
        return running[np.argsort(order)]


def peak_phase(table):
    """The vertex of the parabola through the highest entry and its neighbours."""
    highest = table.argmax()
    steps = np.array([-1, 0, 1])
    bend, slope, _ = np.polyfit(steps, table.take(highest + steps, mode="wrap"), 2)
    return (highest - slope / (2 * bend)) / len(table)
