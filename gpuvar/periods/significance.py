"""False-alarm probabilities of the highest peak of a periodogram.

They count upcrossings as Baluev does (2008; 2009 for several harmonics), which gives an upper limit
that is tight where it matters. `bandwidth` is the range of frequency searched times the standard
deviation of the times.
"""

from functools import cache
from math import factorial, pi, prod, sqrt

import numpy as np
from scipy.special import poch

NEWTON_STEPS = 6


def false_alarm(
    explained: np.ndarray, n: np.ndarray, bandwidth: np.ndarray, harmonics: int
) -> np.ndarray:
    """The chance that a Fourier fit to white noise explains this share of the variance anywhere."""
    scale, fall = _upcrossings(n, bandwidth, harmonics)
    share = np.minimum(np.maximum(explained, 1e-12, dtype=np.float64), 1 - 1e-12)
    return -np.expm1(-scale * share ** (harmonics - 0.5) * np.exp(fall * np.log1p(-share)))


def level(chance: np.ndarray, n: np.ndarray, bandwidth: np.ndarray, harmonics: int) -> np.ndarray:
    """The share of the variance at which `false_alarm` falls to this chance."""
    scale, fall = _upcrossings(n, bandwidth, harmonics)
    rise, excess = harmonics - 0.5, np.log(scale / -np.log1p(-chance))
    # In depth = -log(1 - share) the count's logarithm is concave, and these steps come from above.
    least = 1.01 * np.log1p(rise / fall)
    depth = np.maximum(excess / fall, least)
    for _ in range(NEWTON_STEPS):
        share = -np.expm1(-depth)
        step = (excess + rise * np.log(share) - fall * depth) / (fall + rise - rise / share)
        depth = np.maximum(depth + step, least)
    return -np.expm1(-depth)


def _upcrossings(n: np.ndarray, bandwidth: np.ndarray, h: int) -> tuple[np.ndarray, np.ndarray]:
    """`scale` and `fall` of their count, scale * share^(h - 1/2) * (1 - share)^fall."""
    x = np.maximum(n / 2 - h, 1.0, dtype=np.float64)
    ratio = poch(x, h - 0.5)  # Gamma(x + h - 1/2) / Gamma(x)
    # One more than the upcrossings, for the chance that the periodogram starts above the level.
    return (_rate(h) * bandwidth + 1) * ratio, x - 1


@cache
def _rate(h: int) -> float:
    alternating = sum(
        (-1) ** (h - k) * k ** (2 * h + 1) / (factorial(h + k) * factorial(h - k))
        for k in range(1, h + 1)
    )
    return sqrt(4 * pi) * 2**h / prod(range(1, 2 * h, 2)) * alternating
