"""Which periods the sampling could have made out of others."""

import numpy as np

from gpuvar.device import Array
from gpuvar.periods.centred import Centred
from gpuvar.periods.methods import WINDOW
from gpuvar.periods.sweeps import power_at
from gpuvar.series import Series

STRONG_WINDOW, CHANCE_WINDOW = 0.1, 10
"""A window peak counts above this power, and above so many times that of random sampling."""


def find_aliases(series: Series, frequency: np.ndarray, max_frequency: float) -> np.ndarray:
    """The `Alias` records of `kernels/aliases.cu`, for a frequency a star or NaN."""
    given = series.device.to_device(frequency)
    return series.device.records(launch_aliases(series, given, max_frequency), "Alias")


def launch_aliases(series: Series, frequency: Array, max_frequency: float) -> Array:
    """The same, from and to the device."""
    return series.launch(
        "aliases", search=series.search, frequency=frequency, max_frequency=max_frequency
    ).found


def lowest_alias(frequency: np.ndarray, lattice: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Evenly spaced data fit k * lattice +- frequency alike: the lowest of those from `low` up."""
    spacing = np.where(lattice > 0, lattice, np.nan)
    lowest = low + np.minimum((frequency - low) % spacing, (-frequency - low) % spacing)
    return np.fmin(lowest, frequency)


def flag_peaks(batch: Centred, frequency: np.ndarray) -> np.ndarray:
    """Whether each peak (stars, ranks) lies on a window peak, or that far from a higher peak."""
    own, higher = np.tril_indices(frequency.shape[1], -1)
    pairs = frequency[:, own], frequency[:, higher]
    shifts = np.hstack([frequency, np.abs(pairs[0] - pairs[1]), pairs[0] + pairs[1]])
    level = np.maximum(STRONG_WINDOW, CHANCE_WINDOW / np.maximum(batch.stars["n"], 1))
    strong = power_at(batch, WINDOW, shifts) > np.minimum(level, 0.9)[:, None]
    ranks = np.arange(frequency.shape[1])
    return strong @ (np.concatenate([ranks, own, own])[:, None] == ranks)
