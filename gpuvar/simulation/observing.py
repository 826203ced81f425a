"""Cadences and noise: what a survey does to a star."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from gpuvar.curves import LightCurves
from gpuvar.simulation.signals import SIGNALS, Draw

FIRST_NIGHT = 2458000
SIDEREAL_DAY = 0.99726957


def star_of_row(curves: LightCurves) -> np.ndarray:
    return np.repeat(np.arange(len(curves)), curves.n_points)


def ground_cadence(random: np.random.Generator, n_stars: int, n_points: int) -> LightCurves:
    """Blank curves from one site: three to eight seasons of nights, within hours of transit."""
    star = np.repeat(np.arange(n_stars), n_points)
    seasons = random.integers(3, 9, n_stars)[star]
    day = 365.25 * random.integers(0, seasons) + random.uniform(0, 240, len(star))
    transit = (np.rint(day / SIDEREAL_DAY) + random.random(n_stars)[star]) * SIDEREAL_DAY
    time = FIRST_NIGHT + transit + random.uniform(-0.12, 0.12, len(star))
    level = random.uniform(12, 16, n_stars)[star]
    err = 0.012 * 10 ** (0.15 * (level - 12)) * random.lognormal(0, 0.25, len(star))
    band = np.zeros(len(star), np.uint8)
    return LightCurves.from_rows(pa.array(np.arange(n_stars)), star, time, level, err, band, ["V"])


def _with_rows(
    curves: LightCurves, keep: np.ndarray, mag: np.ndarray, err: np.ndarray
) -> LightCurves:
    rows = (star_of_row(curves), curves.time, mag, err, curves.band)
    star, time, mag, err, band = (column[keep] for column in rows)
    ids = curves.source_id.combine_chunks()
    packed = LightCurves.from_rows(ids, star, time, mag, err, band, curves.band_names)
    return replace(packed, in_magnitudes=curves.in_magnitudes)


def _per_star(curves: LightCurves, values: np.ndarray) -> np.ndarray:
    """The mean of each star's values."""
    return np.bincount(star_of_row(curves), values, len(curves)) / np.maximum(curves.n_points, 1)


def observe(
    random: np.random.Generator, cadences: LightCurves, groups: Sequence[str], flawed: bool
) -> tuple[LightCurves, pa.Table]:
    """Put a made star of `groups[i]` on the times and errors of star i, and return its truth.

    Errors shrink where they would hide the star. A `flawed` survey also has outliers, offsets
    between nights and seasons, and error bars that are wrong.
    """
    star, group = star_of_row(cadences), np.asarray(groups)
    signal = np.zeros(len(star))
    period, amplitude = np.zeros(len(cadences)), np.zeros(len(cadences))
    for name in sorted(set(groups)):
        members = group == name
        rows = members[star]
        index = (np.cumsum(members) - 1)[star[rows]]
        made = SIGNALS[name](Draw(random, int(members.sum()), index, cadences.time[rows]))
        signal[rows], period[members], amplitude[members] = made.mag, made.period, made.amplitude

    draw = Draw(random, len(cadences), star, cadences.time)
    err = np.nan_to_num(cadences.mag_err, nan=0.03)
    typical = np.exp(_per_star(cadences, np.log(err)))
    visible = np.where(amplitude > 0, amplitude * draw.log_uniform(0.04, 0.25), np.inf)
    shrink = np.minimum(visible / typical, 1)
    err *= shrink[star]
    noise = random.normal(size=len(star)) * err
    if flawed:
        noise += _systematics(draw) * (typical * shrink)[star]
        err *= draw.log_uniform(0.4, 2.5)[star]
    mag = _per_star(cadences, cadences.mag)[star] + signal + noise
    curves = _with_rows(cadences, np.ones(len(star), bool), mag, err)
    truth = {"group": group, "period": pa.array(period, from_pandas=True), "amplitude": amplitude}
    return replace(curves, in_magnitudes=np.ones(len(curves), bool)), pa.table(truth)


def _systematics(draw: Draw) -> np.ndarray:
    """In units of the star's typical error."""
    star, random = draw.star, draw.random
    outlier = random.random(len(star)) < (draw.chance(0.5) * draw.uniform(0, 0.03))[star]
    flaws = outlier * random.normal(1.5, 6, len(star))
    night = np.cumsum(np.abs(np.diff(draw.time, prepend=np.inf)) > 0.3)
    nightly = random.normal(size=len(star) + 1)[night]
    flaws += (draw.chance(0.4) * draw.uniform(0, 0.9))[star] * nightly
    flaws += (draw.chance(0.3) * draw.uniform(0, 0.4))[star] * draw.wander(
        np.full(draw.n_stars, 365.0), 3
    )
    second_camera = random.random(len(star)) < draw.uniform(0.1, 0.5)[star]
    return flaws + (draw.chance(0.2) * draw.uniform(-2.5, 2.5))[star] * second_camera


def thin(random: np.random.Generator, curves: LightCurves, fewest: int = 25) -> LightCurves:
    """The same stars with fewer points, and some with a shorter baseline."""
    star = star_of_row(curves)
    draw = Draw(random, len(curves), star, curves.time)
    place = (np.arange(len(star)) - curves.offsets[star]) / curves.n_points[star]
    length = np.where(draw.chance(0.4) & (curves.n_points > 4 * fewest), draw.uniform(0.3, 1), 1)
    start = draw.uniform(0, 1 - length)
    available = np.maximum(length * curves.n_points, fewest)
    share = (fewest / available) ** draw.uniform(0, 1)
    keep = (place >= start[star]) & (place < (start + length)[star])
    keep &= random.random(len(star)) < share[star]
    return _with_rows(curves, keep, curves.mag, curves.mag_err)


def degrade(random: np.random.Generator, curves: LightCurves) -> LightCurves:
    """The same stars with more noise, other flaws and error bars, and a few as bare fluxes."""
    star = star_of_row(curves)
    draw = Draw(random, len(curves), star, curves.time)
    deviation = _per_star(curves, np.abs(curves.mag - _per_star(curves, curves.mag)[star]))
    extra = (draw.chance(0.5) * np.minimum(deviation * draw.uniform(0, 0.7), 0.15))[star]
    mag = curves.mag + extra * (random.normal(size=len(star)) + _systematics(draw))
    err = np.hypot(curves.mag_err, extra) * draw.log_uniform(0.4, 2.5)[star]
    err[draw.chance(0.05)[star]] = np.nan
    worse = _with_rows(curves, np.ones(len(star), bool), mag, err)
    return replace(worse, in_magnitudes=curves.in_magnitudes & ~draw.chance(0.04))
