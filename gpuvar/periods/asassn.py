"""The period search of Jayasinghe et al. (2019). The thresholds are from its section 3.2."""

from dataclasses import dataclass

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.device import Device
from gpuvar.periods import methods
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.search import Search
from gpuvar.periods.significance import false_alarm
from gpuvar.periods.sweeps import Grids, Statistic, peaks_on, power_at, zoom

CLIP = 0.01
PEAKS_A_SEARCH = 5
BOXES = methods.boxes(bins=200, durations=(0.1, 0.3), growth=1)
MAX_BOX_POWER = 0.3
"""Magnitudes: the root mean square of the box model, which is astrobase's BLS power."""
WINDOW_PEAKS = 10
WINDOW_FALSE_ALARM = 1e-15
SMOOTHER_TOLERANCE = 1e-3
"""Of the period: how near a window peak a candidate may lie, when SuperSmoother chooses."""
STRING_TOLERANCE = {10.0: 0.005, 300.0: 0.05, np.inf: 1.0}
"""The same in days when the string length chooses, up to each period."""
REFINEMENT = 0.005
SHORT_PERIOD = 25.0
PLAINLY_PERIODIC = 0.5
"""Not in the paper. Sampled nightly, a 7 d Cepheid has the T(t) of a giant, so a star without a
colour is not slow if a short period brings its string length below this share of T(t)."""
ECHO_HARMONICS = 8

ALL_SEARCHES = Statistic("paper_searches", oversampling=5)


@dataclass(frozen=True)
class SlowRegion:
    """Where a star may not have a short period. The paper only draws this, in its figure 3.

    The limits are from `bench/period_accuracy.py --slow-region`.
    """

    red: float = 0.8
    """J-Ks beyond which the limit is `string_if_red`. A bluer star is never in the region."""
    string_if_red: float = 0.85
    string_without_colour: float = 0.45

    def holds(self, night_string: np.ndarray, j_k: np.ndarray) -> np.ndarray:
        with_colour = (j_k > self.red) & (night_string < self.string_if_red)
        return np.where(np.isnan(j_k), night_string < self.string_without_colour, with_colour)


SLOW_REGION = SlowRegion()


def asassn_periods(
    curves: LightCurves, device: Device, limits: PeriodRange, j_k: np.ndarray | None = None
) -> dict[str, np.ndarray]:
    """The paper's period for each star of a batch. `j_k` is J-Ks, with NaN where unknown.

    Gives `status` (codes of the Status enum), `best_period`, `period_err`, `false_alarm`,
    `string_phase` (T(phi|P)), `string_time` (T(t)) and `slow` (short periods were ruled out).
    All are of the clipped curve, and the numbers are NaN unless the status is 0.
    """
    search = Search.begin(curves, device, limits, CLIP)
    frequency, columns = choose_frequency(search, j_k)
    fits = search.fit(frequency)
    return {
        "status": search.stars["status"],
        "best_period": 1 / frequency,
        "period_err": fits["error"] / frequency**2,
        "false_alarm": search.false_alarm(fits),
        **columns,
    }


def choose_frequency(
    search: Search, j_k: np.ndarray | None
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each star's frequency, and its `string_phase`, `string_time` and `slow`."""
    batch = search.batch
    frequency, aliases = candidates(search)
    period = 1 / frequency
    colour = np.full(len(batch), np.nan) if j_k is None else np.asarray(j_k, np.float64)
    string, in_time = -power_at(batch, methods.STRING, frequency), batch.stars["night_string"]
    short = period < SHORT_PERIOD
    periodic = (short & (string < PLAINLY_PERIODIC * in_time[:, None])).any(axis=1)
    slow = SLOW_REGION.holds(in_time, colour) & ~(periodic & np.isnan(colour))
    slow &= (period >= SHORT_PERIOD).any(axis=1)
    allowed = ~np.isnan(period) & ~(slow[:, None] & short) & ~_echoes(search, frequency)

    score = power_at(batch, methods.SUPERSMOOTHER, frequency)
    clear = _clear_of(aliases, period, SMOOTHER_TOLERANCE * period)
    smoothest = _refine(search, _best(frequency, score, allowed, clear))

    string = np.hstack([-power_at(batch, methods.STRING, smoothest[:, None]), string])
    frequency = np.column_stack([smoothest, frequency])
    period, allowed = 1 / frequency, np.column_stack([~np.isnan(smoothest), allowed])
    reach = np.searchsorted(list(STRING_TOLERANCE), np.nan_to_num(period))
    clear = _clear_of(aliases, period, np.array(list(STRING_TOLERANCE.values()))[reach])
    chosen = _best(frequency, -string, allowed, clear)

    # At frequency 0 the fold is in time order.
    strings = -power_at(batch, methods.STRING, np.column_stack([chosen, 0 * chosen]))
    return chosen, {"string_phase": strings[:, 0], "string_time": strings[:, 1], "slow": slow}


def candidates(search: Search) -> tuple[np.ndarray, np.ndarray]:
    """The three searches' frequencies, and the periods of the window's significant peaks."""
    batch, grids = search.batch, search.grids(ALL_SEARCHES)
    found = peaks_on(batch, ALL_SEARCHES, grids)
    best = [
        zoom(batch, statistic, found[:, channel], grids)[:, :PEAKS_A_SEARCH]
        for channel, statistic in enumerate((methods.LOMB_SCARGLE, methods.harmonics(5), BOXES))
    ]
    box_power = np.sqrt(best[2].height) * batch.stars["scale"][:, None]
    too_deep = (box_power >= MAX_BOX_POWER) & (search.stars["in_magnitudes"][:, None] != 0)
    best[2].frequency[too_deep] = np.nan

    window = zoom(batch, methods.WINDOW, found[:, 3, :WINDOW_PEAKS], grids)
    stars = batch.stars[:, None]
    bandwidth = search.stars["max_frequency"][:, None] * stars["time_spread"]
    significant = false_alarm(window.height, stars["n"], bandwidth, 1) < WINDOW_FALSE_ALARM
    frequency = np.hstack([peaks.frequency for peaks in best])
    return frequency, np.where(significant, 1 / window.frequency, np.nan)


def _echoes(search: Search, frequency: np.ndarray) -> np.ndarray:
    """Not in the paper. With even sampling, the candidates that fold smoothly only because one of
    their harmonics is an alias of the first, the highest Lomb-Scargle peak."""
    stars = search.stars[:, None, None]
    nyquist, span = np.where(stars["nyquist"] > 0, stars["nyquist"], np.nan), stars["span"]
    harmonics = frequency[..., None] * np.arange(2, ECHO_HARMONICS + 1)
    seen_at = np.abs((harmonics + nyquist) % (2 * nyquist) - nyquist)
    echo = (harmonics > nyquist) & (np.abs(seen_at - frequency[:, :1, None]) * span < 1)
    return echo.any(axis=2) & (np.abs(frequency - frequency[:, :1]) * span[..., 0] > 1)


def _clear_of(aliases: np.ndarray, period: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    return ~(np.abs(period[:, :, None] - aliases[:, None]) <= tolerance[:, :, None]).any(axis=2)


def _best(
    frequency: np.ndarray, score: np.ndarray, allowed: np.ndarray, clear: np.ndarray
) -> np.ndarray:
    """The allowed frequency of highest score; an alias only if nothing else is left."""
    clear = clear | ~(allowed & clear).any(axis=1, keepdims=True)
    winner = np.where(allowed & clear, score, -np.inf).argmax(axis=1)
    return frequency[np.arange(len(winner)), winner]


def _refine(search: Search, frequency: np.ndarray) -> np.ndarray:
    """The best SuperSmoother score within REFINEMENT of each period."""
    batch, smoother = search.batch, methods.SUPERSMOOTHER
    low = np.maximum(frequency / (1 + REFINEMENT), search.stars["min_frequency"])
    high = np.minimum(frequency / (1 - REFINEMENT), search.stars["max_frequency"])
    grids = Grids.between(batch, low, high, smoother.oversampling)
    top = zoom(batch, smoother, peaks_on(batch, smoother, grids)[:, 0, :2], grids)[:, 0]
    before = power_at(batch, smoother, frequency[:, None])[:, 0]
    return np.where(top.height > before, top.frequency, frequency)
