"""Noise-free light curves of each group, for many stars at once.

Shapes are Fourier series and eclipse profiles with parameters drawn from broad ranges around those
seen in the optical. They are meant to span each class, not to follow its population.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy import pi


@dataclass(frozen=True)
class Draw:
    """Random numbers for stars whose measurements are at `time`, with `star` saying whose."""

    random: np.random.Generator
    n_stars: int
    star: np.ndarray
    time: np.ndarray

    def uniform(self, low: float | np.ndarray, high: float | np.ndarray) -> np.ndarray:
        return low + (high - low) * self.random.random(self.n_stars)

    def log_uniform(self, low: float, high: float) -> np.ndarray:
        return np.exp(self.uniform(np.log(low), np.log(high)))

    def chance(self, probability: float) -> np.ndarray:
        return self.random.random(self.n_stars) < probability

    def phase(self, period: np.ndarray) -> np.ndarray:
        """Each measurement's phase in cycles, from a random epoch."""
        return self.time / period[self.star] + self.uniform(0, 1)[self.star]

    def wander(self, timescale: np.ndarray, waves: int = 6) -> np.ndarray:
        """Smooth noise of unit variance: waves with periods of 1/2 to 8 timescales."""
        periods = (timescale * self.log_uniform(0.5, 8) for _ in range(waves))
        return sum(_wave(self.phase(period)) for period in periods) * np.sqrt(2 / waves)


@dataclass(frozen=True)
class Signal:
    mag: np.ndarray
    """For each measurement."""
    period: np.ndarray
    """For each star; NaN where there is none."""
    amplitude: np.ndarray
    """For each star, roughly from peak to peak."""


def _wave(cycles: np.ndarray) -> np.ndarray:
    return np.cos(2 * pi * (cycles - np.rint(cycles)).astype(np.float32))


def _pulsation(draw: Draw, phase: np.ndarray, r21: np.ndarray, phi21: np.ndarray) -> np.ndarray:
    """A sawtooth of about unit range, with the given Fourier ratio and phase (cosine series)."""
    decay = np.minimum(r21 * draw.uniform(1.0, 1.4), 0.66)
    curl = draw.uniform(0, 0.14)
    shape = _wave(phase)
    for k in range(2, 8):
        shift = ((k - 1) * phi21 + (k - 1) * (k - 2) * curl) / (2 * pi)
        shape += (r21 * decay ** (k - 2))[draw.star] * _wave(k * phase + shift[draw.star])
    return shape / (2 + 3.6 * r21**2)[draw.star]


def _mode(draw: Draw, period: np.ndarray, amplitude: np.ndarray) -> np.ndarray:
    return amplitude[draw.star] / 2 * _wave(draw.phase(period))


def fundamental_rr_lyrae(draw: Draw) -> Signal:
    period = np.clip(draw.random.normal(0.58, 0.08, draw.n_stars), 0.4, 0.9)
    amplitude = np.clip(2.2 - 2.3 * period, 0.25, 1.3) * draw.uniform(0.55, 1.2)
    r21 = np.minimum(0.25 + 0.4 * amplitude, 0.5) * draw.uniform(0.9, 1.1)
    shape = _pulsation(draw, draw.phase(period), r21, 3 + 1.8 * period + draw.uniform(-0.15, 0.3))
    blazhko = _mode(draw, draw.log_uniform(15, 300), draw.chance(0.3) * draw.uniform(0.1, 0.6))
    return Signal(amplitude[draw.star] * shape * (1 + blazhko), period, amplitude)


def overtone_rr_lyrae(draw: Draw) -> Signal:
    period, amplitude = draw.uniform(0.25, 0.41), draw.uniform(0.25, 0.6)
    shape = _pulsation(draw, draw.phase(period), draw.uniform(0.07, 0.24), draw.uniform(4.4, 5.1))
    fundamental = (period > 0.34) * draw.chance(0.3) * draw.uniform(0.3, 0.8) * amplitude
    mag = amplitude[draw.star] * shape + _mode(draw, period / 0.745, fundamental)
    return Signal(mag, period, amplitude)


def delta_scuti(draw: Draw) -> Signal:
    period, amplitude = draw.log_uniform(0.051, 0.2), draw.log_uniform(0.015, 0.7)
    r21 = np.minimum(0.04 + amplitude, 0.4) * draw.uniform(0.7, 1.15)
    shape = _pulsation(draw, draw.phase(period), r21, draw.uniform(3.7, 4.4))
    mag = amplitude[draw.star] * shape
    for _ in range(2):
        other = np.minimum(amplitude, 0.15) * draw.uniform(0, 0.7) * draw.chance(0.6)
        mag += _mode(draw, period * draw.uniform(0.6, 1.2), other)
    return Signal(mag, period, amplitude)


def cepheid(draw: Draw) -> Signal:
    overtone = draw.chance(0.45)
    period = np.where(overtone, draw.log_uniform(0.5, 5), draw.log_uniform(1.0, 35))
    amplitude = np.where(overtone, draw.uniform(0.08, 0.48), draw.uniform(0.45, 1.2))
    # The Hertzsprung progression: the second harmonic fades near the resonance at 10 days.
    resonance = np.exp(-((np.log10(period / 10) / 0.15) ** 2))
    r21 = np.where(
        overtone, 0.25 - 0.04 * period, np.where(period < 10, 0.42, 0.32) - 0.22 * resonance
    )
    phi21 = 4.15 + np.where(period < 10, 0.12 * period, 0.01 * period) + draw.uniform(-0.2, 0.2)
    phi21 += overtone * np.minimum(1.7 * np.log10(period / 1.6), 0)
    shape = _pulsation(draw, draw.phase(period), r21 * draw.uniform(0.7, 1.15), phi21)
    beats = (period < 5) * draw.chance(0.25) * draw.uniform(0.15, 0.6) * amplitude
    second_mode = _mode(draw, period * np.where(overtone, 0.805, 0.72), beats)
    return Signal(amplitude[draw.star] * shape + second_mode, period, amplitude)


def mira(draw: Draw) -> Signal:
    period, amplitude = draw.log_uniform(130, 550), draw.uniform(2.1, 6)
    phase = draw.phase(period) + 0.03 * draw.wander(2 * period)
    shape = _pulsation(draw, phase, draw.uniform(0.02, 0.22), draw.uniform(3.8, 5.8))
    mag = amplitude[draw.star] * shape * (1 + 0.08 * draw.wander(period))
    # A neighbour's light, or the survey's limit, often puts a floor under the minima.
    floor = np.where(draw.chance(0.4), draw.uniform(1.8, 4) - amplitude / 2, 99)[draw.star]
    mag = -2.5 * np.log10(10 ** (-0.4 * (mag + 0.15 * draw.wander(period))) + 10 ** (-0.4 * floor))
    return Signal(mag, period, amplitude)


def semiregular_or_irregular(draw: Draw) -> Signal:
    """Red giants with drifting modes and long secondary periods, and, faster, young stars."""
    young, period = draw.chance(0.2), draw.log_uniform(20, 300)
    amplitude = np.minimum(0.004 * period * draw.log_uniform(0.5, 3.5), 1.4) + 0.05
    amplitude = np.where(young, draw.log_uniform(0.15, 1.5), amplitude)
    regularity = np.where(young | draw.chance(0.3), 0, draw.uniform(0.4, 0.9))
    coherence = period * draw.log_uniform(2, 10)
    drift = draw.uniform(0.04, 0.3)[draw.star] * draw.wander(coherence)
    pulsation = _wave(draw.phase(period) + drift) * (1 + 0.35 * draw.wander(coherence)) / 2
    secondary = _mode(draw, period * draw.uniform(7, 12), draw.chance(0.4) * draw.uniform(0.2, 1))
    flicker = draw.wander(np.where(young, draw.log_uniform(1, 30), period / 2), 12) / 3.3
    flicker += (young * draw.uniform(-0.5, 1.5))[draw.star] * flicker**2
    share = regularity[draw.star]
    shape = share * pulsation + (1 - share) * flicker + secondary * ~young[draw.star]
    shape += draw.uniform(0, 0.15)[draw.star] * draw.wander(np.full(draw.n_stars, 400.0))
    # A drifting mode has no period good to 0.1%, and one above 50 d is judged to 10%.
    known = (regularity > 0.7) & (period > 50)
    return Signal(amplitude[draw.star] * shape, np.where(known, period, np.nan), amplitude)


def spotted(draw: Draw) -> Signal:
    period, amplitude = draw.log_uniform(0.5, 40), draw.log_uniform(0.03, 0.35)
    lifetime = np.maximum(draw.log_uniform(200, 2000), 25 * period)
    phase = draw.phase(period) + draw.uniform(0, 0.12)[draw.star] * draw.wander(lifetime)
    second = draw.uniform(0, 0.35)[draw.star] * _wave(2 * phase + draw.uniform(0, 1)[draw.star])
    shape = (_wave(phase) + second) / 2 * (1 + 0.3 * draw.wander(lifetime))
    shape += draw.uniform(0, 0.3)[draw.star] * draw.wander(lifetime)
    return Signal(amplitude[draw.star] * shape, period, amplitude)


def eclipsing(draw: Draw) -> Signal:
    """From contact systems, all tide, to detached and eccentric ones, all eclipse."""
    contact = draw.chance(0.45)
    period = np.where(
        contact,
        0.2 + draw.random.lognormal(np.log(0.15), 0.6, draw.n_stars),
        draw.log_uniform(0.5, 30),
    )
    amplitude = np.where(contact, draw.log_uniform(0.1, 0.85), draw.log_uniform(0.15, 1.8))
    detached_width = np.clip(0.085 * period**-0.35 * draw.log_uniform(0.6, 1.7), 0.015, 0.14)
    width = np.where(contact, draw.uniform(0.12, 0.17), detached_width)
    tide = np.where(
        contact, 1 - amplitude * draw.uniform(0.3, 1), 25 * width**2 * draw.uniform(0.2, 1)
    )
    # Eclipses deeper than 0.75 mag cannot both be.
    ratio = np.where(
        contact, draw.uniform(0.82, 1), draw.uniform(0.05, 1) * np.minimum(1, 0.7 / amplitude)
    )
    second = 0.5 + (period > 2) * draw.chance(0.25) * draw.uniform(-0.15, 0.15)
    phase, sharpness = draw.phase(period), draw.uniform(1, 1.8)[draw.star]
    floor = np.where(draw.chance(0.2), draw.uniform(0.75, 1), 1)[draw.star]

    def eclipse(centre: float | np.ndarray) -> np.ndarray:
        offset = np.abs((phase - centre + 0.5) % 1 - 0.5) / width[draw.star]
        return np.minimum(
            np.cos(pi / 2 * np.minimum(offset, 1)).clip(0) ** (2 * sharpness) / floor, 1
        )

    dips = eclipse(0) + ratio[draw.star] * eclipse(second[draw.star])
    spots = draw.uniform(-0.03, 0.03)[draw.star] * _wave(phase + 0.25)
    shape = (1 - tide[draw.star]) * dips + tide[draw.star] * (_wave(2 * phase) / 2 + spots)
    return Signal(amplitude[draw.star] * shape, period, amplitude)


def constant(draw: Draw) -> Signal:
    return Signal(np.zeros(len(draw.time)), np.full(draw.n_stars, np.nan), np.zeros(draw.n_stars))


SIGNALS: dict[str, Callable[[Draw], Signal]] = {
    "CEPH": cepheid,
    "DSCT": delta_scuti,
    "ECL": eclipsing,
    "M": mira,
    "ROT": spotted,
    "RRAB": fundamental_rr_lyrae,
    "RRC/RRD": overtone_rr_lyrae,
    "SR/IRR": semiregular_or_irregular,
    "NONVAR": constant,
}
