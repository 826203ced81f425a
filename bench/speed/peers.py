"""The Lomb-Scargle peers, which set the pace for every job that looks for a period."""

import numpy as np

from speed.loads import Load, Star
from speed.timing import Bench, Timer

MAX_FREQUENCY, OVERSAMPLING = 20, 5


def grid(load: Load) -> np.ndarray:
    """Up to 20 cycles a day, with five points to a peak."""
    step = 1 / (OVERSAMPLING * load.days)
    return step * np.arange(1, round(MAX_FREQUENCY / step) + 1)


def nifty(star: Star, frequency: np.ndarray, gpu: bool = False, nterms: int = 1) -> np.ndarray:
    import nifty_ls

    backend = ("cufinufft" if gpu else "finufft") + "_chi2" * (nterms > 1)
    ends = {"fmin": frequency[0], "fmax": frequency[-1], "Nf": len(frequency)}
    threads = {} if gpu else {"nthreads": 1}
    return nifty_ls.lombscargle(*star[:3], **ends, nterms=nterms, backend=backend, **threads).power


def lomb_scargle(bench: Bench, load: Load) -> dict[str, Timer]:
    frequency = grid(load)
    return {"nifty-ls": bench.per_star(load, lambda star: nifty(star, frequency, bench.gpu))}
