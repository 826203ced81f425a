"""Batches to suit a period method: progress shows, and no thread waits long."""

import copy

from gpuvar.device import Device
from gpuvar.periods.limits import MIN_PERIOD, PeriodRange

COSTS = {
    "auto": 1,
    "gls": 2,
    "mhaov": 16,
    "bls": 64,
    "string-length": 128,
    "supersmoother": 256,
    "asassn": 8,
}
"""Every method, with how many times smaller its batches are, so that each takes about a second."""


def search_cost(method: str, limits: PeriodRange) -> float:
    """Roughly, against the default search over the default range."""
    return COSTS[method] * max(MIN_PERIOD / limits.min_period, 1)


def paced(method: str, device: Device, total: int | None = None) -> Device:
    return in_batches_of(max(device.batch_stars // COSTS[method], 1), device, total)


def in_batches_of(stars: int, device: Device, total: int | None = None) -> Device:
    """The device with batches of at most so many stars, and enough of them for its workers.

    With fewer stars in `total` than workers, one batch holds them all and its grids are shared out.
    """
    workers = min(device.threads, device.max_batches)
    if total is not None:
        stars = max(total, 1) if total <= workers else min(stars, -(-total // workers))
    smaller = copy.copy(device)
    smaller.batch_stars = min(stars, device.batch_stars)
    return smaller
