"""Seeded stars that between them reach each feature's special cases."""

from typing import NamedTuple

import numpy as np
import references as ref


class Star(NamedTuple):
    time: np.ndarray
    mag: np.ndarray
    mag_err: np.ndarray
    band: np.ndarray | str = "V"
    """The main band is V."""
    rank: int = 0
    """Which peak is folded, 0 being the ranker's best."""


def pulsator():
    return Star(*ref.observed(lambda t: ref.sawtooth(t, 0.57), seed=1))


def eclipsing_binary():
    return Star(*ref.observed(lambda t: ref.eclipses(t, 1.7, width=0.012), seed=2, n=400))


def modulated():
    def signal(time):
        amplitude = 0.4 + 0.2 * np.sin(time / 130)
        return ref.sawtooth(time, 37, amplitude) + 0.1 * np.sin(time / 300)

    return Star(*ref.observed(signal, seed=3, noise=0.05))


def sparse():
    """One point short of a running median, so its bright outlier stays in the residuals."""
    star = Star(*ref.observed(lambda t: ref.sawtooth(t, 5.3), seed=4, n=39, nights=200))
    star.mag[20] -= 0.6
    return star


def just_smoothed():
    return Star(*ref.observed(lambda t: ref.sawtooth(t, 5.3), seed=9, n=40, nights=200))


def with_outliers():
    """Of both signs, from below the threshold to far above it."""
    star = Star(*ref.observed(lambda t: ref.sawtooth(t, 0.31, 0.3), seed=5, n=400))
    star.mag[::16] += np.geomspace(0.1, 0.4, 25) * (-1) ** np.arange(25)
    star.mag[[50, 150, 250]] += [2, -1.5, 3]
    return star


def two_bands():
    time, mag, mag_err = ref.observed(lambda t: ref.sawtooth(t, 3.3), seed=6, n=300, nights=100)
    blue = np.arange(300) % 3 == 0
    return Star(time, np.where(blue, 1.5 * mag - 6, mag), mag_err, np.where(blue, "g", "V"))


def dense():
    """Long enough for the thinned string length, and for the ridge's floor."""
    return Star(*ref.observed(lambda t: ref.sawtooth(t, 0.13), 7, n=2101, noise=0.1, nights=300))


def noise():
    """Observed round the clock, so that there are pairs at every lag."""
    random = np.random.default_rng(8)
    time = 2459000 + np.cumsum(10 ** random.uniform(-2, 1.3, 120))
    mag_err = random.uniform(0.01, 0.03, 120)
    return Star(time, random.normal(14, mag_err), mag_err)


def runner_up():
    return noise()._replace(rank=1)


STARS = [
    pulsator,
    eclipsing_binary,
    modulated,
    sparse,
    just_smoothed,
    with_outliers,
    two_bands,
    dense,
    noise,
    runner_up,
]
