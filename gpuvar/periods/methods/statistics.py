"""The periodograms by name, and their settings."""

import math
from dataclasses import replace
from typing import Any

from gpuvar.device.declarations import constant
from gpuvar.errors import GpuvarError
from gpuvar.periods.methods.sweeps import Statistic

MAX_BINS = 10_000


def harmonics(order: int = 5, oversampling: int = 10) -> Statistic:
    """The share of the variance that a Fourier series explains; with one term, Lomb-Scargle."""
    if order not in range(1, constant("AOV_ORDER") + 1):
        raise GpuvarError(f"harmonics must be 1 to {constant('AOV_ORDER')}, not {order}")
    kernel = "one_harmonic" if order == 1 else "five_harmonics"
    # At worst the points are at both ends of the baseline, and the power is in the last harmonic.
    miss = math.pi * order / (2 * oversampling)
    gain = 1.05 / math.cos(miss) ** 2 if miss < 1 else 0
    return Statistic(kernel, {"order": int(order), "careful": 1}, oversampling, gain)


def boxes(
    bins: int = 200, durations: tuple[float, float] = (0.02, 0.3), growth: float = 1.3
) -> Statistic:
    """Box least squares. `durations` are the shortest and the longest box, in cycles.

    Each box is `growth` times as wide as the last, and at least one bin wider.
    """
    if bins not in range(2, MAX_BINS + 1):
        raise GpuvarError(f"bins must be 2 to {MAX_BINS:,}, not {bins}")
    if len(durations) != 2 or not 0 < durations[0] <= durations[1] < 1:
        raise GpuvarError(
            f"durations must be the shortest and longest share of a cycle, not {durations}"
        )
    if not 1 <= growth <= MAX_BINS:
        raise GpuvarError(f"growth must be 1 to {MAX_BINS:,}, not {growth}")
    narrowest, widest = (min(max(round(share * bins), 1), bins - 1) for share in durations)
    settings = {"bins": int(bins), "narrowest": narrowest, "widest": widest, "growth": growth}
    return Statistic("box_power", settings, oversampling=10, folds=True)


LOMB_SCARGLE = harmonics(1, oversampling=5)
STRING = Statistic("string_power", oversampling=10, folds=True)
"""Minus the string length."""
SUPERSMOOTHER = Statistic("supersmoother_power", oversampling=5, folds=True)
WINDOW = replace(LOMB_SCARGLE, settings={"order": 0, "careful": 0})

SEARCHES = {
    "gls": LOMB_SCARGLE,
    "mhaov": harmonics(),
    "bls": boxes(),
    "string-length": STRING,
    "supersmoother": SUPERSMOOTHER,
}


def statistic(method: str, **settings: Any) -> Statistic:
    """A periodogram by name, with a user's settings."""
    known = SEARCHES | {"window": WINDOW}
    if method not in known:
        raise GpuvarError(f"unknown method {method!r}: choose {', '.join(known)}")
    if not settings:
        return known[method]
    if method == "mhaov" and set(settings) == {"harmonics"}:
        return harmonics(settings["harmonics"])
    if method == "bls" and set(settings) <= {"bins", "durations", "growth"}:
        return boxes(**settings)
    raise GpuvarError(
        f"{method} does not take {', '.join(settings)}: mhaov takes harmonics, and bls takes bins, "
        "durations and growth"
    )
