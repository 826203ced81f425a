"""False-alarm probabilities of the highest peak of a periodogram."""

from math import factorial, pi, prod

import numpy as np
from scipy.special import gammaln


def false_alarm(
    explained: np.ndarray, n: np.ndarray, bandwidth: np.ndarray, harmonics: int
) -> np.ndarray:
    """The chance that a Fourier fit to white noise explains this share of the variance somewhere.

    This is the count of upcrossings of Baluev (2008; 2009 for several harmonics), an upper limit
    that is tight where it matters. `bandwidth` is the range of frequency searched times the
    standard deviation of the times.
    """
    h = harmonics
    alternating = sum(
        (-1) ** (h - k) * k ** (2 * h + 1) / (factorial(h + k) * factorial(h - k))
        for k in range(1, h + 1)
    )
    alpha = 2**h / prod(range(1, 2 * h, 2)) * alternating
    freedom = np.maximum(n - 1 - 2 * h, 1)
    share = np.clip(explained.astype(np.float64), 1e-12, 1 - 1e-12)
    log_rate = (
        gammaln((freedom + 2 * h) / 2)
        - gammaln((freedom + 1) / 2)
        + (h - 0.5) * np.log(share)
        + (freedom - 1) / 2 * np.log1p(-share)
    )
    # One more than the upcrossings, for the chance that the periodogram starts above the level.
    return -np.expm1(-(alpha * np.sqrt(4 * pi) * bandwidth + 1) * np.exp(log_rate))
