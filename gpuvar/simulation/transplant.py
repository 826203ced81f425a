"""Real stars' folded curves, smoothed into templates that any cadence can sample."""

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.simulation.signals import Draw, Signal

PHASES = 128
FEWEST_POINTS = 100
MAX_MISFIT = 0.35
"""A usable template leaves a scatter of less than this share of its own."""
MAX_GAP = 0.08


def templates(curves: LightCurves, period: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stars whose fold is dense and clean, and for each its magnitudes at PHASES phases."""
    star = curves.star_of_row()
    bands = len(curves.band_names)
    counts = np.bincount(star * bands + curves.band, minlength=len(curves) * bands)
    counts = counts.reshape(-1, bands)
    chosen = np.isfinite(period) & (counts.max(axis=1) >= FEWEST_POINTS) & curves.in_magnitudes
    rows = chosen[star] & (curves.band == counts.argmax(axis=1)[star])
    stars, n = np.flatnonzero(chosen), counts.max(axis=1)[chosen]
    if len(stars) == 0:
        return stars, np.empty((0, PHASES))

    owner = (np.cumsum(chosen) - 1)[star[rows]]
    place = 2 * owner + curves.time[rows] / period[star[rows]] % 1
    order = np.argsort(place)
    place, mag, first = place[order], curves.mag[rows][order], np.cumsum(n) - n
    rank = np.arange(len(place)) - first[owner]

    def neighbours(values: np.ndarray, reach: int) -> list[np.ndarray]:
        return [values[first[owner] + (rank + k) % n[owner]] for k in range(-reach, reach + 1)]

    smooth = np.mean(neighbours(np.median(neighbours(mag, 2), axis=0), 2), axis=0)
    grid = 2 * np.arange(len(stars))[:, None] + np.arange(PHASES) / PHASES
    grid = np.clip(grid, place[first, None], place[first + n - 1, None])
    table = np.interp(grid, place, smooth)
    table -= np.median(table, axis=1, keepdims=True)
    misfit = np.bincount(owner, np.abs(mag - smooth)) / n
    gap = np.maximum.reduceat((place - neighbours(place, 1)[0]) % 1, first)
    usable = (misfit < MAX_MISFIT * table.std(axis=1)) & (gap < MAX_GAP)
    return stars[usable], table[usable]


def transplanted(draw: Draw, table: np.ndarray, period: np.ndarray) -> Signal:
    """Star i follows `table[i]`, with a slightly different period and another band's amplitude."""
    period, gain = period * draw.uniform(0.95, 1.05), draw.log_uniform(0.6, 1.3)
    position = draw.phase(period) % 1 * PHASES
    index = position.astype(int)
    before, after = (table[draw.star, (index + k) % PHASES] for k in (0, 1))
    mag = before + (position - index) * (after - before)
    return Signal(gain[draw.star] * mag, period, gain * np.ptp(table, axis=1))
