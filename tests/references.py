"""Plain, slow versions of what the kernels compute, and the tolerances of the comparisons."""

import numpy as np

import gpuvar
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.series import Series

FLOAT32 = 2e-4
"""Sums of some hundred float32 terms of order 1."""
RIDGE = 5e-3
"""The kernels' Fourier fits are slightly regularised; the references are not."""


def sawtooth(time, period, amplitude=0.8):
    """An RR Lyrae-like shape of four harmonics."""
    angle = 2 * np.pi * time / period
    terms = [r * np.cos(k * angle + (k - 1) * 4.1) for k, r in enumerate([1, 0.5, 0.33, 0.2], 1)]
    return amplitude / 2.8 * np.sum(terms, axis=0)


def eclipses(time, period, depths=(0.7, 0.4), width=0.03, tide=0.0):
    """The primary eclipse is at time 0."""
    phase = (time / period + 0.25) % 1 - 0.25
    dips = [
        d * np.exp(-0.5 * ((phase - at) / width) ** 2)
        for d, at in zip(depths, (0, 0.5), strict=True)
    ]
    return np.sum(dips, axis=0) + tide * np.cos(4 * np.pi * phase)


def nightly(random, n=250, nights=1500):
    return 2459000 + np.sort(random.integers(0, nights, n) + random.uniform(0.6, 0.9, n))


def observed(signal, seed=0, n=250, noise=0.02, nights=1500):
    """The times, magnitudes and errors of one star."""
    random = np.random.default_rng(seed)
    time = nightly(random, n, nights)
    err = noise * random.uniform(0.7, 1.4, n)
    return time, 14 + signal(time) + random.normal(size=n) * err, err


def batch(*stars):
    return gpuvar.LightCurves.from_arrays(*zip(*stars, strict=True))


def prepared(device, *stars, limits=None):
    """The series on the device, and the first star's search points on the host."""
    series = Series.prepare(batch(*stars), device, limits or PeriodRange())
    count = device.records(series.stars, "Star")["n_search"][0]
    return series, device.records(series.search, "Point")[:count]


def trig_power(points, frequency):
    strength = points["weight"].astype(float) * points["value"]
    return np.abs(np.exp(2j * np.pi * np.outer(frequency, points["time"])) @ strength) ** 2


def string_length(time, value, frequency):
    folded = value[np.argsort((time * frequency + 0.5) % 1)].astype(float)
    return ((folded - np.roll(folded, 1)) ** 2).sum() / (2 * len(folded) * folded.var())
