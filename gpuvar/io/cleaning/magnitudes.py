"""Each star's brightness in magnitudes, where that invents nothing. These change rows in place."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from gpuvar.curves.ordering import sort_rows
from gpuvar.curves.sentinels import may_hold_sentinels, sentinels
from gpuvar.io.cleaning.group_statistics import medians, number_pairs
from gpuvar.io.cleaning.rows import PLACEHOLDER, UNCALIBRATED, UPPER_LIMIT, Kind, Rows, Vocabulary

MAG_PER_LN = 2.5 / np.log(10)
MICROJANSKY_ZERO_POINT = 23.9
MAX_MAG = 90
FLUX_PLACEHOLDERS = (-999.0, -9999.0, -99999.0)
MAX_PLACEHOLDERS = 10
"""A star with more distinct values than this beyond `MAX_MAG` is not in magnitudes."""
NEGATIVE_SIGMA = 3
NEGATIVE_SHARE = 0.05
"""Survey photometry with this share of significantly negative fluxes is of difference images."""


class MagScale(IntEnum):
    MAGNITUDE = 0
    RELATIVE = 1
    NONE = 2


def drop_placeholders(rows: Rows, count: int, reasons: Vocabulary) -> NDArray[np.bool_]:
    """Marks values such as 99.99. Returns the stars whose "magnitudes" are something else."""
    value, error = rows.value, rows.error
    if not may_hold_sentinels(value, error, MAX_MAG):
        return np.zeros(count, bool)
    kept, is_mag = rows.reason == 0, rows.kind == Kind.MAGNITUDE
    huge = kept & is_mag & (np.abs(value) >= MAX_MAG)
    star, values = sort_rows(rows.star[huge], value[huge])
    fresh = (np.diff(star, prepend=-1) != 0) | (np.diff(values, prepend=0) != 0)
    unscaled = np.bincount(star[fresh], minlength=count) > MAX_PLACEHOLDERS
    unscaled &= 4 * np.bincount(star, minlength=count) > np.bincount(rows.star, minlength=count)
    bad_mag = (huge | ((error >= MAX_MAG) & (error < np.inf))) & ~unscaled[rows.star]
    bad = np.where(is_mag, bad_mag, np.isin(value, FLUX_PLACEHOLDERS))
    rest = kept & is_mag & ~bad & ~unscaled[rows.star]
    bad[rest] = sentinels(rows.star[rest], value[rest], error[rest], count)
    rows.reason[kept & bad] = reasons.code(PLACEHOLDER)
    return unscaled


def convert_fluxes(rows: Rows, count: int, reasons: Vocabulary) -> NDArray[np.uint8]:
    """Turns fluxes into magnitudes, or into minus the flux. Returns each star's `MagScale`."""
    scale = np.zeros(count, np.uint8)
    if not rows.kind.any():
        return scale
    star, value, error, kind = rows.star, rows.value, rows.error, rows.kind

    def tally(which: NDArray[np.bool_]) -> NDArray[np.int64]:
        return np.bincount(star[which], minlength=count)

    is_flux, kept = kind != Kind.MAGNITUDE, rows.reason == 0
    faint = is_flux & (rows.reason == reasons.code(UPPER_LIMIT)) & np.isfinite(value + rows.time)
    negative = tally(faint & (value < -NEGATIVE_SIGMA * error))
    difference = (negative >= 3) & (negative >= NEGATIVE_SHARE * tally(is_flux & (kept | faint)))
    difference |= tally(is_flux & kept & (value <= 0)) + tally(kind == Kind.DIFFERENCE_FLUX) > 0
    # The faint half of a survey's difference curve is as well measured as the bright half.
    rows.reason[faint & difference[star] & (kind != Kind.FLUX)] = 0
    uncalibrated = is_flux & (difference[star] | (kind == Kind.FLUX)) & (rows.reason == 0)
    has_mags = tally(~uncalibrated & (rows.reason == 0)) > 0
    rows.reason[uncalibrated & has_mags[star]] = reasons.code(UNCALIBRATED)
    scale[(tally(uncalibrated) > 0) & ~has_mags] = MagScale.RELATIVE
    scale[difference & ~has_mags] = MagScale.NONE

    unit_flux = np.full(len(star), 10 ** (0.4 * MICROJANSKY_ZERO_POINT))
    if (relative := kind == Kind.FLUX).any():
        group, _ = number_pairs(number_pairs(star, rows.band)[0], rows.camera)
        level = medians(group, np.where(relative & kept, value, np.nan), int(group.max()) + 1)
        unit_flux[relative] = level[group[relative]]
    stays_flux = is_flux & difference[star]
    converts = is_flux & ~stays_flux
    with np.errstate(all="ignore"):
        flux = np.where(faint, np.fmax(value, NEGATIVE_SIGMA * error), value)[converts]
        error[converts] *= MAG_PER_LN / flux
        value[converts] = -2.5 * np.log10(flux / unit_flux[converts])
    value[stays_flux] *= -1
    return scale
