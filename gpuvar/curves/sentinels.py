"""The values that surveys write in place of a missing measurement."""

import numpy as np
from numpy.typing import NDArray

NINES = (99, 99.9, 99.99, 99.999, 99.9999, 999, 999.9, 999.99, 999.999, 9999, 99999)
"""With either sign, what surveys write in place of a missing magnitude or error."""
LOW_SENTINELS = (0, -1, -9, -9.9, -9.99, -9.999, -9.9999)
"""Written for the same purpose, but a real magnitude may be one of these."""
SENTINEL_GAP = 2.0
MIN_MEASURED = 5
FAINTEST_MAG = 40


def may_hold_sentinels(mag: NDArray[np.floating], err: NDArray[np.floating], most: float) -> bool:
    """A quick look: False if every magnitude is above 0, and every value is below `most`."""
    highest = max(np.fmax.reduce(mag, initial=0), np.fmax.reduce(err, initial=0))
    return not (highest < most and np.fmin.reduce(mag, initial=1) > 0)


def sentinels(
    star: NDArray[np.integer], mag: NDArray[np.floating], err: NDArray[np.floating], count: int
) -> NDArray[np.bool_]:
    """The rows that hold a well-known stand-in for a missing magnitude, such as 99.99 or 0.

    It must lie well outside its star's other values, and those must look like magnitudes.
    """
    with np.errstate(over="ignore"):  # Files may have held these in single precision.
        value, error = mag.astype(np.float32), err.astype(np.float32)
    nines, low = (np.array(values, np.float32) for values in (NINES, LOW_SENTINELS))
    is_nines, is_low, no_error = (
        np.isin(np.abs(value), nines),
        np.isin(value, low),
        np.isin(error, nines),
    )
    suspect = is_nines | is_low | no_error
    if not suspect.any():
        return suspect
    others = ~suspect & np.isfinite(mag)
    owner, measured = star[others], mag[others]
    least, most = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(least, owner, measured)
    np.maximum.at(most, owner, measured)
    total = np.bincount(owner, minlength=count)
    beyond = np.bincount(star[~is_nines & (np.abs(mag) > FAINTEST_MAG)], minlength=count)
    apart = (mag < least[star] - SENTINEL_GAP) | (mag > most[star] + SENTINEL_GAP)
    found = no_error | (apart & (is_nines | (is_low & (total >= MIN_MEASURED)[star])))
    return found & (4 * beyond <= total)[star]
