"""Finds the periods that are whole multiples of the light curve's cycle.

A fold at twice or five times the period is as smooth as the true one, so the paper's search often
ends on one. The paper mends those against VSX's periods, which a new star does not have.
"""

import numpy as np

from gpuvar.device import Array
from gpuvar.periods import methods
from gpuvar.periods.search import Search
from gpuvar.periods.sweeps import power_at

HARMONICS, MOST_CYCLES = 12, 8
STRAY_POWER = 0.25
"""A fold holds m like cycles if the harmonics that m does not divide have under this share of the
power of those that it does."""


def like_cycles(search: Search, frequency: Array) -> np.ndarray:
    """How many like cycles, with one minimum each, the fold at each star's frequency holds."""
    device, harmonic = search.batch.device, np.arange(1, HARMONICS + 1)
    multiples = frequency[:, None] * device.to_device(harmonic)
    power = device.to_host(power_at(search.batch, methods.LOMB_SCARGLE, multiples))
    frequency = device.to_host(frequency)
    power = power - 2 / np.maximum(search.batch.stars["n"], 1)[:, None]  # Less that of noise.
    cycles = np.ones(len(frequency), int)
    for m in range(2, MOST_CYCLES + 1):
        own, stray = (
            power[:, harmonic % m == 0].sum(axis=1),
            power[:, harmonic % m != 0].sum(axis=1),
        )
        allowed = m * frequency <= search.series.limits.max_frequency
        cycles[allowed & (own > 0) & (stray < STRAY_POWER * own)] = m
    return cycles
