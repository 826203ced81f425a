"""Noise-free light curves of things that belong to no group: outbursts, quasars and dippers."""

import numpy as np

from gpuvar.simulation.signals import Draw, Signal


def _since_event(draw: Draw) -> np.ndarray:
    """Days since a time at which the star was observed, so that the event is never missed."""
    counts = np.bincount(draw.star, minlength=draw.n_stars)
    row = np.cumsum(counts) - counts + (draw.uniform(0, 1) * counts).astype(int)
    return draw.time - draw.time[np.minimum(row, len(draw.time) - 1)][draw.star]


def _flare(days: np.ndarray, rise: np.ndarray, fall: np.ndarray) -> np.ndarray:
    return np.exp(-np.abs(days) / np.where(days < 0, rise, fall))


def outburst(draw: Draw) -> Signal:
    """Novae, supernovae and microlensing, which happen once, and dwarf novae, which recur."""
    amplitude, fall = draw.log_uniform(0.8, 8), draw.log_uniform(15, 400)
    rise = fall * np.where(draw.chance(0.25), 1, draw.log_uniform(0.01, 0.3))
    once = _flare(_since_event(draw), rise[draw.star], fall[draw.star])
    cycle = draw.log_uniform(15, 200)
    phase = (draw.phase(cycle) + 0.3 * draw.wander(2 * cycle)) % 1
    again = _flare(phase - 0.1, np.array(0.01), draw.uniform(0.05, 0.2)[draw.star])
    again += 0.04 * draw.random.normal(size=len(phase))
    shape = np.where(draw.chance(0.3)[draw.star], again, once)
    return Signal(-amplitude[draw.star] * shape, np.full(draw.n_stars, np.nan), amplitude / 2)


def quasar(draw: Draw) -> Signal:
    """A damped random walk with a time constant of about a year."""
    amplitude, damping = draw.log_uniform(0.25, 1.2), draw.log_uniform(150, 900)
    walk = np.zeros(len(draw.time))
    for timescale in 3.0 ** np.arange(1, 8):
        power = timescale / damping / (1 + (timescale / damping / 3) ** 2)
        walk += np.sqrt(power)[draw.star] * draw.wander(np.full(draw.n_stars, timescale), 3)
    return Signal(amplitude[draw.star] * walk / 7, np.full(draw.n_stars, np.nan), amplitude)


def dipper(draw: Draw) -> Signal:
    """Nearly flat but for a few long, ragged fadings."""
    amplitude, length = draw.log_uniform(0.2, 4), draw.log_uniform(4, 250)
    dips = np.zeros(len(draw.time))
    steepness = draw.uniform(1, 4)[draw.star]
    for chance in (1, 0.4, 0.3, 0.2):
        width = (length * draw.uniform(0.5, 1.5))[draw.star]
        dips += draw.chance(chance)[draw.star] * np.exp(
            -(np.abs(_since_event(draw) / width) ** steepness)
        )
    ragged = 1 + draw.uniform(0, 0.5)[draw.star] * draw.wander(length * draw.log_uniform(0.02, 0.2))
    unrest = draw.chance(0.5) * draw.log_uniform(0.005, 0.08)
    dips += unrest[draw.star] * draw.wander(draw.log_uniform(2, 300))
    return Signal(
        amplitude[draw.star] * dips * ragged, np.full(draw.n_stars, np.nan), amplitude / 3
    )


ODDITIES = {"outburst": outburst, "quasar": quasar, "dipper": dipper}
