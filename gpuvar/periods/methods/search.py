"""What every search by periodogram begins and ends with."""

import math
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Self

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.device import Array, Device
from gpuvar.device.declarations import constant, descriptions
from gpuvar.periods.aliases import launch_aliases
from gpuvar.periods.centred import Centred
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.methods.statistics import LOMB_SCARGLE
from gpuvar.periods.methods.sweeps import Grids, Peaks, Statistic, grid_peaks_on, zoom
from gpuvar.periods.series import Series
from gpuvar.periods.significance import false_alarm

MAX_FOLDED = 1e11
"""Points times frequencies of one star: some minutes of one thread."""
ERROR_ORDER = 8
"""The most harmonics in the model that gives a period's error."""
TESTED_ORDERS = (1, 5)
"""A method with no false-alarm probability of its own takes the lower of these Fourier fits'."""


@dataclass(frozen=True)
class Search:
    """A batch with the statuses of the default search, and a grid for each star.

    Only `stars` and `false_alarm` wait for the device.
    """

    series: Series
    batch: Centred
    statistic: Statistic
    records: Array
    """The `Star` structs, with this search's statuses and limits."""
    grids: Grids

    @classmethod
    def begin(
        cls, curves: LightCurves, device: Device, limits: PeriodRange, clip: float = 0.0
    ) -> Self:
        """On the grid of Lomb-Scargle. With `clip`, as the ASAS-SN paper's recipe needs it."""
        series = Series.prepare(curves, device, limits)
        # That recipe has no step that could choose among exact aliases.
        return cls.of(series, Centred.of(series, clip=clip), to_nyquist=clip > 0)

    @classmethod
    def of(
        cls,
        series: Series,
        batch: Centred,
        statistic: Statistic = LOMB_SCARGLE,
        to_nyquist: bool = False,
    ) -> Self:
        """Stars that would take the statistic too long are left out."""
        out = series.device.launch(
            "lay_grids",
            len(series),
            prepared=series.stars,
            centred=batch.records,
            min_period=series.limits.min_period,
            to_nyquist=to_nyquist,
            oversampling=statistic.oversampling,
            most_work=MAX_FOLDED if statistic.folds else math.inf,
        )
        widths = min(series.widest_grid, constant("MAX_FREQUENCIES"))
        grids = Grids(out.grids, int(widths * statistic.oversampling) + 3)
        return cls(series, batch, statistic, out.stars, grids)

    @cached_property
    def stars(self) -> np.ndarray:
        """The records on the host."""
        return self.series.device.records(self.records, "Star")

    def peaks(self, wanted: int = 1) -> Peaks:
        """The first `wanted` are at their tops."""
        grid_peaks = grid_peaks_on(self.batch, self.statistic, self.grids)
        return zoom(self.batch, self.statistic, self.grids, grid_peaks, wanted)

    def best(self, peaks: Peaks) -> Array:
        """The highest peak's frequency, or with evenly spaced data its lowest alias."""
        series, xp = self.series, self.series.device.xp
        highest = xp.ascontiguousarray(peaks.frequency[:, 0])
        aliases = launch_aliases(series, highest, 1 / series.limits.min_period).view(np.float64)
        lattice = aliases[:, list(descriptions("Alias")).index("lattice")]
        return self.batch.launch(
            "lowest_alias",
            searched=self.records,
            frequency=highest,
            lattice=xp.ascontiguousarray(lattice),
            echoes=self.statistic is not LOMB_SCARGLE,
        ).lowest

    def fit(self, frequency: Array, max_order: int = ERROR_ORDER) -> SimpleNamespace:
        """The significant harmonics at a frequency a star, as `Centred.fit` gives them."""
        return self.batch.fit(frequency, (1, max_order))

    def false_alarm(self, fits: np.ndarray, orders: tuple[int, ...] = TESTED_ORDERS) -> np.ndarray:
        """From `Harmonics` records: the lowest over these orders, times their number."""
        stars = self.batch.stars
        band = np.maximum(self.stars["max_frequency"] - self.stars["min_frequency"], 0)
        n, bandwidth = stars["n"] - stars["bands"] + 1, band * stars["time_spread"]
        chances = [
            np.where(n > 2 * k + 2, false_alarm(fits["explained"][:, k], n, bandwidth, k), 1)
            for k in orders
        ]
        lowest = np.minimum(len(orders) * np.min(chances, axis=0), 1)
        return np.where(fits["order"] > 0, lowest, np.nan)
