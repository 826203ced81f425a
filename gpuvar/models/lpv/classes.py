"""The four classes of section 3.2."""

import numpy as np

CLASSES = {
    "LPV_I": "a long-period variable with a clean sinusoidal curve",
    "LPV_II": "a long-period variable with trends, changing amplitude or several periods",
    "VAR": "any other variable",
    "NONVAR": "a constant star",
}
LPV_I, LPV_II, VAR, NONVAR = range(len(CLASSES))
EITHER_LPV, UNLABELLED = -1, -2
MIN_PROBABILITY = 0.5
"""The catalogue holds the stars whose prob_lpv is above this (section 4)."""
MIN_CLEAN_POWER = 0.5
"""The raw_power of a type I star. Most Miras are above it, and most semi-regulars below."""


def is_lpv(kind: np.ndarray) -> np.ndarray:
    return np.isin(kind, (LPV_I, LPV_II, EITHER_LPV))


def split_by_shape(kind: np.ndarray, raw_power: np.ndarray) -> np.ndarray:
    """Settles EITHER_LPV by a rule, where the paper's authors looked at each curve."""
    return np.where(kind == EITHER_LPV, np.where(raw_power >= MIN_CLEAN_POWER, LPV_I, LPV_II), kind)


def lpv_probability(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """prob_lpv, and the likelier class on the side of MIN_PROBABILITY where it falls."""
    probability = np.minimum(chances[:, LPV_I] + chances[:, LPV_II], 1)
    agrees = is_lpv(np.arange(len(CLASSES))) == (probability > MIN_PROBABILITY)[:, None]
    return probability, np.where(agrees, chances, -1).argmax(axis=1)
