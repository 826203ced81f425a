"""Real stars as Palomar Gattini-IR would have seen them.

Nothing is interpolated: a copy keeps some of its star's own measurements, so it is as faithful
to a short period or a sudden fade as to a Mira. The ranges are rough, and drawn wide on purpose.
"""

import numpy as np
import pyarrow as pa

from gpuvar.curves import LightCurves
from gpuvar.simulation.signals import Draw

BASELINE, CADENCE = (800, 1400), (2, 3)
"""Days (sections 1 and 2, and Table 3)."""
DETECTIONS = (40, 200)
ERROR = (0.008, 0.1)
"""Magnitudes."""
LPV_AMPLITUDE, LPV_AMPLITUDE_FROM_I, OTHER_AMPLITUDE = (0.15, 0.35), (0.4, 0.7), (0.3, 1)
"""In J, over that observed. Molecular bands swell a red giant's amplitude in the optical."""
MIN_SIGNAL_TO_NOISE = 1.2
"""A copy is made bright enough for this, or its label would be a guess."""


def reobserve(random: np.random.Generator, curves: LightCurves, lpv: np.ndarray) -> LightCurves:
    """Each star's main band at PGIR's cadence, baseline, noise and J-band amplitude."""
    star = curves.star_of_row()
    draw = Draw(random, len(curves), star, curves.time)
    sizes = np.zeros((len(curves), len(curves.band_names)), int)
    np.add.at(sizes, (star, curves.band), 1)
    band = sizes.argmax(axis=1)
    first, last = curves.time[curves.offsets[:-1]], curves.time[curves.offsets[1:] - 1]
    baseline = draw.uniform(*BASELINE)
    day = curves.time - draw.uniform(first, np.maximum(last - baseline, first))[star]
    rows = np.flatnonzero((curves.band == band[star]) & (day >= 0) & (day <= baseline[star]))
    visit = (day / draw.uniform(*CADENCE)[star]).astype(int)[rows]
    rows = rows[(np.diff(visit, prepend=-1) != 0) | (np.diff(star[rows], prepend=-1) != 0)]
    visits = np.bincount(star[rows], minlength=len(curves))
    rows = rows[
        random.random(len(rows)) * visits[star[rows]] < draw.uniform(*DETECTIONS)[star[rows]]
    ]

    star, mag, own_err = star[rows], curves.mag[rows], np.nan_to_num(curves.mag_err[rows])
    counts = np.maximum(np.bincount(star, minlength=len(curves)), 1)
    in_i = np.array([name == "I" for name in curves.band_names])[band]
    giant = np.where(in_i, draw.uniform(*LPV_AMPLITUDE_FROM_I), draw.uniform(*LPV_AMPLITUDE))
    scale = np.where(lpv, giant, draw.log_uniform(*OTHER_AMPLITUDE))[star]
    signal = scale * (mag - (np.bincount(star, mag, len(curves)) / counts)[star])
    scatter = np.sqrt(np.bincount(star, signal**2, len(curves)) / counts)
    usual_err = np.minimum(draw.log_uniform(*ERROR), scatter / MIN_SIGNAL_TO_NOISE)
    noise = usual_err[star] * random.lognormal(0, 0.25, len(star))
    mag = draw.uniform(8, 15)[star] + signal + noise * random.normal(size=len(star))
    ids = pa.array(np.arange(len(curves)))
    err = np.hypot(noise, scale * own_err)
    return LightCurves.from_rows(ids, star, curves.time[rows], mag, err, None, ["J"])
