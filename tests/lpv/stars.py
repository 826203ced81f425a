"""Made curves whose truth is known."""

import numpy as np

import gpuvar


def giant(seed, points=120, period=280.0, amplitude=0.8, baseline=1200, noise=0.03):
    """(time, mag, err) with seasonal gaps."""
    random = np.random.default_rng(seed)
    day = random.uniform(0, baseline, 3 * points)
    time = np.sort(day[day % 365.25 < 250][:points]) + 2458400
    err = noise * random.uniform(0.6, 1.5, points)
    phase = 2 * np.pi * (time / period + random.random())
    mag = 10 + amplitude / 2 * (np.sin(phase) + 0.15 * np.sin(2 * phase + 1))
    return time, mag + random.normal(0, err), err


def fading(seed):
    """An R CrB star: flat, but for two sudden fades and slow recoveries."""
    time, mag, err = giant(seed, amplitude=0)
    for start in np.random.default_rng(seed).uniform(time[0], time[-1] - 200, 2):
        since = np.maximum(time - start, 0)
        mag = mag + 3 * (1 - np.exp(-since / 15)) * np.exp(-since / 120)
    return time, mag, err


def pack(curves, **keywords):
    return gpuvar.LightCurves.from_arrays(*zip(*curves, strict=True), **keywords)
