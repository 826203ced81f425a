"""What every search by periodogram begins and ends with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.device import Device
from gpuvar.device.declarations import enumeration
from gpuvar.periods.centred import Centred
from gpuvar.periods.fits import BAYESIAN
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.significance import false_alarm
from gpuvar.periods.sweeps import Grids, Peaks, Statistic, peaks_on, zoom
from gpuvar.series import Series

MAX_FOLDED = 1e11
"""Points times frequencies of one star: some minutes of one thread."""
ERROR_ORDER = 8
"""The most harmonics in the model that gives a period's error."""
TESTED_ORDERS = (1, 5)
"""A method with no false-alarm probability of its own takes the lower of these Fourier fits'."""


@dataclass(frozen=True)
class Search:
    """A batch with the statuses of the default search, and each star's range of frequency."""

    series: Series
    stars: np.ndarray
    """The `Star` records."""
    batch: Centred

    @classmethod
    def begin(
        cls,
        curves: LightCurves,
        device: Device,
        limits: PeriodRange,
        clip: float = 0.0,
        statistic: Statistic | None = None,
    ) -> Self:
        """With the `statistic` to be searched, stars that would take it too long are left out."""
        series = Series.prepare(curves, device, limits)
        stars = device.records(series.stars, "Star").copy()
        # Just inside the limit, so that rounding cannot take a period below it.
        stars["max_frequency"] = (1 - 1e-12) / limits.min_period
        if clip:  # The paper's recipe has no step that could choose among exact aliases.
            stars["max_frequency"] = np.minimum(stars["max_frequency"], stars["nyquist"])
        status, code = stars["status"], enumeration("Status").index
        short = stars["min_frequency"] >= stars["max_frequency"]
        status[(status == 0) & short] = code("too_short")
        if statistic and statistic.folds:
            grid = statistic.oversampling * stars["span"] * stars["max_frequency"]
            status[(status == 0) & (grid * stars["n_search"] > MAX_FOLDED)] = code("grid_too_large")
        batch = Centred.of(curves, device, stars, clip=clip)
        status[(status == 0) & ~batch.usable] = code("constant")
        return cls(series, stars, batch)

    def grids(self, statistic: Statistic) -> Grids:
        low, high = self.stars["min_frequency"], self.stars["max_frequency"]
        return Grids.between(self.batch, low, high, statistic.oversampling)

    def peaks(self, statistic: Statistic) -> Peaks:
        """(stars, SUMMITS), each at its top."""
        grids = self.grids(statistic)
        return zoom(self.batch, statistic, peaks_on(self.batch, statistic, grids)[:, 0], grids)

    def fit(self, frequency: np.ndarray, max_order: int = ERROR_ORDER) -> np.ndarray:
        """The `Harmonics` records at a frequency a star."""
        out = self.batch.launch_at(
            "fit_harmonics", frequency, min_order=1, max_order=max_order, penalty=BAYESIAN
        )
        return self.batch.device.records(out.fits, "Harmonics")

    def false_alarm(self, fits: np.ndarray, orders: tuple[int, ...] = TESTED_ORDERS) -> np.ndarray:
        """The lowest over these orders, times their number. NaN for a star without a fit."""
        stars = self.batch.stars
        band = np.maximum(self.stars["max_frequency"] - self.stars["min_frequency"], 0)
        n, bandwidth = stars["n"] - stars["bands"] + 1, band * stars["time_spread"]
        chances = [
            np.where(n > 2 * k + 2, false_alarm(fits["explained"][:, k], n, bandwidth, k), 1)
            for k in orders
        ]
        lowest = np.minimum(len(orders) * np.min(chances, axis=0), 1)
        return np.where(fits["order"] > 0, lowest, np.nan)
