"""Noise and flaws: what a survey does to a star."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from gpuvar.curves import LightCurves, to_arrow
from gpuvar.simulation.oddities import ODDITIES
from gpuvar.simulation.signals import SIGNALS, Draw, Signal


def _with_rows(
    curves: LightCurves, keep: np.ndarray, mag: np.ndarray, err: np.ndarray
) -> LightCurves:
    rows = (curves.star_of_row(), curves.time, mag, err, curves.band)
    star, time, mag, err, band = (column[keep] for column in rows)
    ids = curves.source_id.combine_chunks()
    packed = LightCurves.from_rows(ids, star, time, mag, err, band, curves.band_names)
    return replace(packed, in_magnitudes=curves.in_magnitudes)


def _per_star(curves: LightCurves, values: np.ndarray) -> np.ndarray:
    """The mean of each star's values."""
    return np.bincount(curves.star_of_row(), values, len(curves)) / np.maximum(curves.n_points, 1)


def _noise_level(curves: LightCurves) -> np.ndarray:
    """Each star's mean error or, without errors, what its successive points differ by."""
    known = ~np.isnan(curves.mag_err)
    share = _per_star(curves, known)
    star = curves.star_of_row()
    steps = np.abs(np.diff(curves.mag, prepend=0)) * (np.diff(star, prepend=-1) == 0)
    stated = _per_star(curves, np.nan_to_num(curves.mag_err)) / np.maximum(share, 1e-9)
    return np.where(
        share > 0, stated, np.maximum(_per_star(curves, steps) * np.sqrt(np.pi) / 2, 1e-6)
    )


def observe(
    random: np.random.Generator,
    cadences: LightCurves,
    groups: Sequence[str],
    flawed: bool,
    keep_errors: bool = False,
) -> tuple[LightCurves, pa.Table]:
    """Put a made star of `groups[i]` on the times and errors of star i, and return its truth.

    A group may also be one of the ODDITIES.
    """
    star, group = cadences.star_of_row(), np.asarray(groups)
    signal = Signal(np.zeros(len(star)), np.zeros(len(cadences)), np.zeros(len(cadences)))
    for name in sorted(set(groups)):
        members = group == name
        rows = members[star]
        index = (np.cumsum(members) - 1)[star[rows]]
        made = (SIGNALS | ODDITIES)[name](
            Draw(random, int(members.sum()), index, cadences.time[rows])
        )
        signal.mag[rows] = made.mag
        signal.period[members], signal.amplitude[members] = made.period, made.amplitude
    truth = {
        "group": to_arrow(list(groups)),
        "period": to_arrow(signal.period),
        "amplitude": to_arrow(signal.amplitude),
    }
    return record(random, cadences, signal, flawed, keep_errors), pa.table(truth)


def record(
    random: np.random.Generator,
    cadences: LightCurves,
    signal: Signal,
    flawed: bool,
    keep_errors: bool = False,
) -> LightCurves:
    """The signal as these cadences would measure it.

    Unless they are kept, errors shrink where they would hide the star. A `flawed` survey also has
    outliers, offsets between nights, seasons and cameras, and error bars that are wrong.
    """
    star, amplitude = cadences.star_of_row(), signal.amplitude
    draw = Draw(random, len(cadences), star, cadences.time)
    err = np.where(np.isnan(cadences.mag_err), _noise_level(cadences)[star], cadences.mag_err)
    typical = np.exp(_per_star(cadences, np.log(err)))
    visible = np.where(amplitude > 0, amplitude * draw.log_uniform(0.04, 0.3), np.inf)
    shrink = np.minimum(np.inf if keep_errors else visible / typical, np.ones(len(cadences)))
    if flawed:  # Most constant stars are near a survey's limit, where few variables were labelled.
        faint = np.maximum(draw.log_uniform(0.03, 0.5) / typical, 1)
        shrink = np.where((amplitude == 0) & draw.chance(0.5), faint, shrink)
    err *= shrink[star]
    noise = random.normal(size=len(star)) * err
    if flawed:
        noise += _systematics(draw) * (typical * shrink)[star]
        err *= draw.log_uniform(0.4, 2.5)[star]
    mag = _per_star(cadences, cadences.mag)[star] + signal.mag + noise
    curves = _with_rows(cadences, np.ones(len(star), bool), mag, err)
    return replace(curves, in_magnitudes=np.ones(len(curves), bool))


def _systematics(draw: Draw) -> np.ndarray:
    """In units of the star's typical error."""
    star, random = draw.star, draw.random
    outlier = random.random(len(star)) < (draw.chance(0.5) * draw.uniform(0, 0.03))[star]
    flaws = outlier * random.normal(draw.uniform(-5, 5)[star], draw.log_uniform(3, 15)[star])
    night = np.cumsum(np.abs(np.diff(draw.time, prepend=np.inf)) > 0.3)
    nightly = random.normal(size=len(star) + 1)[night]
    flaws += (draw.chance(0.5) * draw.uniform(0, 1.2))[star] * nightly
    flaws += (draw.chance(0.3) * draw.uniform(0, 0.4))[star] * draw.wander(
        np.full(draw.n_stars, 365.0), 3
    )
    second_camera = random.random(len(star)) < draw.uniform(0.1, 0.5)[star]
    return flaws + (draw.chance(0.2) * draw.uniform(-2.5, 2.5))[star] * second_camera


def thin(random: np.random.Generator, curves: LightCurves, fewest: int | np.ndarray) -> LightCurves:
    """The same stars with fewer points, and some with a shorter baseline."""
    star = curves.star_of_row()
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
    star = curves.star_of_row()
    draw = Draw(random, len(curves), star, curves.time)
    deviation = _per_star(curves, np.abs(curves.mag - _per_star(curves, curves.mag)[star]))
    extra = (draw.chance(0.5) * np.minimum(deviation * draw.uniform(0, 0.7), 0.15))[star]
    mag = curves.mag + extra * (random.normal(size=len(star)) + _systematics(draw))
    err = np.hypot(curves.mag_err, extra) * draw.log_uniform(0.4, 2.5)[star]
    err[draw.chance(0.05)[star]] = np.nan
    worse = _with_rows(curves, np.ones(len(star), bool), mag, err)
    return replace(worse, in_magnitudes=curves.in_magnitudes & ~draw.chance(0.04))
