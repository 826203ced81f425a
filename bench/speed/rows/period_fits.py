"""Fits at given periods, and the grids, windows and false alarms of a periodogram."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import gpuvar
from gpuvar.periods import fits
from speed.loads import HUGE, MANY, ONE, THOUSAND, Load, Star
from speed.peers import MAX_FREQUENCY, lomb_scargle
from speed.timing import Bench

PERIOD = 0.5439


def fourier(star: Star) -> np.ndarray:
    """The residuals of the best order up to 16, all orders from one Cholesky factorisation."""
    turn = np.exp(2j * np.pi * (star.time - star.time[0]) / PERIOD)
    order = min(16, (len(turn) - 2) // 2)
    terms = np.vander(turn, order + 1, increasing=True).view(float) / star.err[:, None]
    terms, values = np.delete(terms, 1, axis=1), (star.mag - star.mag.mean()) / star.err
    lower = np.linalg.cholesky(terms.T @ terms + 1e-6 * np.eye(2 * order + 1))
    parts = np.linalg.solve(lower, values @ terms)
    chi2 = (values @ values - np.cumsum(parts**2)) / (len(turn) - 1 - np.arange(len(parts)))
    kept = 2 * chi2[::2].argmin() + 1
    series = np.linalg.solve(lower[:kept, :kept].T, parts[:kept])
    return (values - terms[:, :kept] @ series) * star.err


def smoother_residuals(star: Star) -> np.ndarray:
    from supersmoother import SuperSmoother

    return SuperSmoother(period=PERIOD).fit(*star[:3]).cv_residuals()


def smoother_score(star: Star) -> np.ndarray:
    from cuperiod.methods.supersmoother import supersmoother_score

    return supersmoother_score(*star[:3], np.array([PERIOD]), backend="numba")


def string_length(star: Star) -> float:
    folded = star.mag[np.argsort(star.time / PERIOD % 1)]
    return np.square(folded - np.roll(folded, 1)).sum() / (2 * len(folded) * folded.var())


def astropy(star: Star) -> Any:
    from astropy.timeseries import LombScargle

    return LombScargle(*star[:3])


def rows(bench: Bench) -> None:
    def warmed(load: Load, peer: Callable[[Star], Any]) -> float:
        peer(ONE.star(0))  # compiles
        return bench.per_star(load, peer)()

    def row(
        ours: Callable, arguments: tuple, loads: tuple[Load, ...], **peers: Callable[[Star], Any]
    ) -> None:
        for load in loads:
            given = [np.full(load.stars, x) if x is PERIOD else x for x in arguments]
            timer = bench.whole(lambda load=load, given=given: ours(load.curves, *given))
            theirs = {name: partial(warmed, load, peer) for name, peer in peers.items()}
            bench.row(f"`{ours.__name__}()`", load, timer, theirs)

    at, loads = (PERIOD, bench.device), (ONE, THOUSAND, MANY, HUGE)
    row(gpuvar.fourier_fits, at, loads, NumPy=fourier)
    row(gpuvar.prewhiten, at, (THOUSAND,), NumPy=fourier)
    row(fits.supersmoother_residuals, at, (ONE, THOUSAND), supersmoother=smoother_residuals)
    row(fits.supersmoother_scores, at, (THOUSAND,), cuPeriod=smoother_score)
    row(fits.string_lengths, at, (THOUSAND,), NumPy=string_length)

    limit, loads = {"maximum_frequency": MAX_FREQUENCY}, (ONE, THOUSAND)
    row(gpuvar.frequency_grid, (), (ONE,), astropy=lambda s: astropy(s).autofrequency(**limit))
    row(
        gpuvar.false_alarm_probability,
        (0.3, MAX_FREQUENCY),
        loads,
        astropy=lambda star: astropy(star).false_alarm_probability(0.3, **limit),
    )
    row(
        gpuvar.false_alarm_level,
        (0.01, MAX_FREQUENCY),
        loads,
        astropy=lambda star: astropy(star).false_alarm_level(0.01, **limit),
    )
    for load in loads:
        ours = bench.whole(lambda load=load: gpuvar.window_peaks(load.curves, bench.device))
        bench.row("`window_peaks()`", load, ours, lomb_scargle(bench, load))
