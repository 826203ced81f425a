"""The Lomb-Scargle peers, which set the pace for every job that looks for a period.

nifty-ls's batched call needs stars that share their times, which those of no load do.
"""

from functools import cache, partial
from typing import Any

import numpy as np

from speed.loads import Load, Star
from speed.timing import Bench, Timer

MAX_FREQUENCY, OVERSAMPLING = 20, 5
LOOSE = 2e-2
"""FINUFFT refuses float32 a tolerance under 1e-2 on such grids."""

_TIMERS: dict[tuple[Load, int], dict[str, Timer]] = {}


def grid(load: Load) -> np.ndarray:
    """Up to 20 cycles a day, with five points to a peak."""
    step = 1 / (OVERSAMPLING * load.days)
    return step * np.arange(1, round(MAX_FREQUENCY / step) + 1)


def nifty(
    star: Star, frequency: np.ndarray, gpu: bool = False, nterms: int = 1, tuned: bool = False
) -> np.ndarray:
    """`tuned` is float32 with a loose tolerance, which keeps the peak but not the exact power."""
    import nifty_ls

    library = "cufinufft" if gpu else "finufft"
    columns = star[:3]
    settings: dict[str, Any] = {} if gpu else {"nthreads": 1}
    if tuned:
        centred = (star.time - star.time.mean(), star.mag - star.mag.mean(), star.err)
        columns = tuple(column.astype(np.float32) for column in centred)
        settings[f"{library}_kwargs"] = {"eps": LOOSE}
    settings |= {"fmin": frequency[0], "fmax": frequency[-1], "Nf": len(frequency)}
    backend = library + "_chi2" * (nterms > 1)
    return nifty_ls.lombscargle(*columns, nterms=nterms, backend=backend, **settings).power


def light_curve(star: Star, step: float, count: int) -> np.ndarray:
    """It ignores the errors. Times are scaled so that its grid is exact in float32."""
    time = 2 * np.pi * step * (star.time - star.time.mean())
    return _light_curve(count).power(time.astype(np.float32), star.mag.astype(np.float32))


@cache
def _light_curve(count: int) -> Any:
    from light_curve import Periodogram

    return Periodogram(freqs=np.arange(count + 1, dtype=np.float32), normalization="standard")


def cuperiod_gls(star: Star, frequency: np.ndarray) -> np.ndarray:
    """The engine of its batch runner, which keeps its plans on the GPU from star to star."""
    step = frequency[1] - frequency[0]
    return _cuperiod().power(*star[:3], frequency[0], step, len(frequency), fit_mean=True)


@cache
def _cuperiod() -> Any:
    from cuperiod.methods.gls import CufinufftGLS

    return CufinufftGLS(eps=1e-3)


def lomb_scargle(bench: Bench, load: Load, nterms: int = 1) -> dict[str, Timer]:
    """Each peer's time for the load's periodograms, measured once in a run."""
    if (load, nterms) not in _TIMERS:
        frequency = grid(load)
        default = partial(nifty, frequency=frequency, gpu=bench.gpu, nterms=nterms)
        timers = {
            "nifty-ls": bench.per_star(load, default),
            "nifty-ls, tuned": bench.per_star(load, partial(default, tuned=True)),
        }
        if nterms == 1 and bench.gpu:
            timers["cuPeriod"] = bench.per_star(load, partial(cuperiod_gls, frequency=frequency))
        elif nterms == 1:
            # Its grid is a power of two long, and it is not charged for the excess.
            count = 1 << (len(frequency) - 1).bit_length()
            work = partial(light_curve, step=frequency[0], count=count)
            timers["light-curve"] = bench.per_star(load, work, len(frequency) / count)
        _TIMERS[load, nterms] = {name: cache(timer) for name, timer in timers.items()}
    return _TIMERS[load, nterms]
