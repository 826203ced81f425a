"""What a figure shows of one star: its bands, its fold's model and its periodogram."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.device.declarations import constant
from gpuvar.models.lpv.classes import MIN_PROBABILITY
from gpuvar.periods import fits, periodograms
from gpuvar.periods.aliases import STRONG_WINDOW
from gpuvar.periods.limits import PeriodRange
from gpuvar.plots.palette import BANDS, GREY, colours_of
from gpuvar.plots.selection import only_rows

MAX_BANDS = 6
"""Any further bands are drawn as one."""
PHASES, MAX_GAP = 500, 0.1
"""The model is drawn at so many phases, but not across a gap wider than this."""
POINTS_A_HARMONIC = 8
MISSED_ECLIPSE = 10
"""SuperSmoother has missed an eclipse where it is this many times its usual distance off."""
OVERSHOOT, MISFIT, KNOTS = 0.05, 2, 25
"""A fit fails if it leaves the points' range by this share of it, or if they scatter about it
this many times more than from one phase to the next. Medians in so many bins then stand in."""
PERIOD_BINS, FULL_BIN, WINDOW_PEAKS = 900, 2, 2


@dataclass(frozen=True)
class Band:
    name: str
    label: str
    """The name, and how far the band was moved."""
    colour: str
    rows: np.ndarray


@dataclass(frozen=True)
class Spectrum:
    period: np.ndarray
    power: np.ndarray
    window: np.ndarray
    """Like `power`, the highest value near each period."""
    peak: float
    """The star's period, or half of it if the power is there, as a binary's is."""
    aliases: np.ndarray
    """The periods to which the window's strongest peaks carry `peak`."""


@dataclass(frozen=True)
class Star:
    curve: LightCurves
    row: dict[str, Any]
    """Its row of a result, without the nulls; and `fold_period`, if the user gave one."""
    period: float
    """At which to fold; NaN for none."""

    @classmethod
    def of(cls, curve: LightCurves, row: dict[str, Any], period: float | None = None) -> Self:
        """Without the rows that the searches leave out, such as mistyped dates."""
        row = {name: v for name, v in row.items() if v is not None and v == v and v != ""}
        used = np.isfinite(fits.fourier_fits(curve, [np.pi], "cpu", orders=(1, 1)).residuals)
        period = period or row.get("period") or row.get("best_period") or np.nan
        return cls(only_rows(curve, used) if used.any() else curve, row, period)

    @property
    def is_adopted(self) -> bool:
        """Whether the fold is at a period that the result stands by."""
        is_lpv = self.row.get("prob_lpv", 0) > MIN_PROBABILITY
        return self.period == self.row.get("best_period" if is_lpv else "period")

    @property
    def is_folded(self) -> bool:
        """Whether the fold says more than the curve in time does."""
        return self.is_adopted or "fold_period" in self.row

    @cached_property
    def _codes(self) -> list[int]:
        """The bands, from that with most points."""
        counts = np.bincount(self.curve.band)
        return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()

    @cached_property
    def _shifts(self) -> np.ndarray:
        curve, medians = self.curve, np.zeros(len(self.curve.band_names))
        medians[self._codes] = [np.median(curve.mag[curve.band == code]) for code in self._codes]
        return medians[self._codes[:1]].sum() - medians

    @cached_property
    def brightness(self) -> np.ndarray:
        """Magnitudes, or fluxes, with each band moved to the median of the main one."""
        return self._sign * (self.curve.mag + self._shifts[self.curve.band])

    @property
    def _sign(self) -> int:
        return 1 if self.curve.in_magnitudes[0] else -1

    @cached_property
    def bands(self) -> list[Band]:
        codes, others = self._codes[:MAX_BANDS], self._codes[MAX_BANDS:]
        names = [self.curve.band_names[code] for code in codes]
        bands = []
        for code, name, colour in zip(codes, names, colours_of(names, BANDS), strict=True):
            shift = self._sign * self._shifts[code]
            moved = f" {'+' if shift > 0 else chr(0x2212)} {abs(shift):.2f}" if shift else ""
            bands.append(Band(name, name + moved, colour, self.curve.band == code))
        if others:
            more = f"{len(others)} more"
            bands.append(Band(more, more, GREY, np.isin(self.curve.band, others)))
        return bands

    @cached_property
    def epoch(self) -> float:
        """The result's where it belongs to this period, and otherwise the first time."""
        first = float(self.curve.time[0])
        return self.row.get("epoch", first) if self.is_adopted else first

    @cached_property
    def phase(self) -> np.ndarray:
        return (self.curve.time - self.epoch) / self.period % 1

    def model(self) -> tuple[str, np.ndarray, np.ndarray] | None:
        """The name, phases and values of a fit to the main band's fold."""
        curve, grid = only_rows(self.curve, self.bands[0].rows), np.arange(PHASES) / PHASES
        phase, most = self.phase[self.bands[0].rows], constant("MAX_ORDER")
        orders = (1, int(np.clip(len(phase) // POINTS_A_HARMONIC, 2, most)))
        fit = fits.fourier_fits(curve, [self.period], "cpu", orders=orders, penalty=fits.BAYESIAN)
        if not fit.order[0]:
            return None
        is_detached = self.row.get("type", "").startswith("EA")
        if fit.order[0] >= (min(orders[1], most // 2) if is_detached else most):
            # A Fourier series rings beside a narrow eclipse.
            smooth = _smoothed(curve, self.period, phase)
            name, values = "smoothed", np.interp(grid, phase, smooth, period=1)
        else:
            turns = np.append(phase, grid) + (self.epoch - fit.origin[0]) / self.period % 1
            waves = np.polyval((fit.cosine - 1j * fit.sine)[0, ::-1], np.exp(2j * np.pi * turns))
            mean = np.nanmedian(curve.mag - fit.residuals - waves.real[:-PHASES])
            name, values = f"Fourier, order {fit.order[0]}", mean + waves.real[-PHASES:]
        seen = np.sort(np.concatenate([phase - 1, phase, phase + 1]))
        gap = np.diff(seen)[np.searchsorted(seen, grid) - 1]
        is_sparse = orders[1] < most
        if is_sparse and _fails(values, gap <= MAX_GAP, phase, curve.mag):
            name, values = "interpolated", _interpolated(grid, phase, curve.mag)
        return name, grid, np.where(gap > MAX_GAP, np.nan, self._sign * values)

    def spectrum(self, limits: PeriodRange) -> Spectrum:
        """Lomb-Scargle power over `limits`, widened if need be to hold the fold's period."""
        curve, span = self.curve, np.ptp(self.curve.time)
        shortest = min(limits.min_period, self.period / 1.2)
        longest = max(min(limits.max_period, 2 * span), 1.2 * self.period)
        even = periodograms.frequency_grid(curve, min_period=shortest, max_period=longest)
        centres = np.geomspace(1 / longest, 1 / shortest, PERIOD_BINS)
        starts = np.searchsorted(even, centres * np.sqrt(centres[0] / centres[1]))
        starts = np.minimum(starts, len(even) - 1)

        def powers(frequency: np.ndarray, method: str) -> np.ndarray:
            return periodograms.periodogram(curve, frequency, method, "cpu")[0]

        def envelope(method: str) -> np.ndarray:
            """At long periods a bin holds too few points of the even grid, or none."""
            held = np.diff(starts, append=len(even))
            highest = np.where(held > 0, np.maximum.reduceat(powers(even, method), starts), 0)
            if (few := held < FULL_BIN).any():
                highest[few] = np.fmax(highest[few], powers(centres[few], method))
            return highest

        single, double = powers(np.array([1, 2]) / self.period, "gls")
        peak = self.period / (2 if double > single else 1)
        spacing, strength = periodograms.window_peaks(
            curve, "cpu", min_period=shortest, max_period=longest
        )
        # Every window is strong at periods near the baseline.
        shifts = 1 / spacing[(strength > STRONG_WINDOW) & (spacing < span / 2)][:WINDOW_PEAKS]
        aliases = np.abs(1 / peak + np.append(shifts, -shifts))
        aliases = aliases[(aliases > centres[0]) & (aliases < centres[-1])]
        return Spectrum(1 / centres, envelope("gls"), envelope("window"), peak, 1 / aliases)


def _fails(values: np.ndarray, drawn: np.ndarray, phase: np.ndarray, mag: np.ndarray) -> bool:
    """Too few points allow too few harmonics for a steep rise, and those swing in the gaps."""
    beyond = np.maximum(mag.min() - values, values - mag.max())[drawn].max(initial=0)
    missed = (mag - values[(phase * PHASES).astype(int) % PHASES])[np.argsort(phase)]
    step = np.median(np.abs(np.diff(mag[np.argsort(phase)])))
    return bool(beyond > OVERSHOOT * np.ptp(mag) or np.quantile(abs(missed), 0.8) > MISFIT * step)


def _interpolated(grid: np.ndarray, phase: np.ndarray, mag: np.ndarray) -> np.ndarray:
    """Through the medians of phase bins, and never outside the range of two neighbours."""
    from scipy.interpolate import PchipInterpolator

    bins = (phase * KNOTS).astype(int).clip(max=KNOTS - 1)
    x, y = np.array([np.median([phase[bins == b], mag[bins == b]], 1) for b in np.unique(bins)]).T
    return PchipInterpolator(np.concatenate([x - 1, x, x + 1]), np.tile(y, 3))(grid)


def _smoothed(curve: LightCurves, period: float, phase: np.ndarray) -> np.ndarray:
    """SuperSmoother, giving way to a running median in an eclipse too narrow for its spans."""
    from scipy.ndimage import maximum_filter, median_filter, uniform_filter

    order, width = np.argsort(phase), max(5, len(phase) // 150 | 1)
    smooth = (curve.mag - fits.supersmoother_residuals(curve, [period], "cpu"))[order]
    missed = np.nan_to_num(median_filter(curve.mag[order], width, mode="wrap") - smooth)
    fails = np.abs(missed) > MISSED_ECLIPSE * np.median(np.abs(missed))
    near = maximum_filter(fails.astype(float), len(phase) // 25 + width, mode="wrap")
    return (smooth + missed * uniform_filter(near, width, mode="wrap"))[np.argsort(order)]
