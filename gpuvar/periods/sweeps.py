"""Runs a periodogram's kernel over grids of frequencies, for all its power or for its peaks."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from gpuvar.device import Device
from gpuvar.device.declarations import constant
from gpuvar.periods.centred import Centred, upload

GPU_JOBS = 4096
"""Enough blocks to fill a large card."""
ZOOM_TRIALS = 16
"""Each round of zooming tries so many frequencies around a peak."""


@dataclass(frozen=True)
class Statistic:
    """A kernel built on `kernels/sweep.cuh`, with its settings. Higher is better."""

    kernel: str
    settings: Mapping[str, float] = field(default_factory=dict)
    oversampling: int = 4
    """Points of the default grid in one peak's width, 1 / baseline."""
    zooms: int = 2
    folds: bool = False
    """Whether it folds at every frequency, and so costs points times frequencies."""


@dataclass(frozen=True)
class Grids:
    """Uniform grids, each of one star. Every field has a value a grid."""

    star: np.ndarray
    first: np.ndarray
    step: np.ndarray
    n_frequencies: np.ndarray

    @classmethod
    def between(cls, batch: Centred, low: np.ndarray, high: np.ndarray, oversampling: int) -> Self:
        """A grid for each star, with both ends on it. Empty where `low` is NaN."""
        valid = batch.usable & (low < high)
        width = np.where(valid, high - low, 0)
        steps = np.maximum(np.ceil(width * batch.stars["span"] * oversampling), 1)
        return cls(
            np.arange(len(batch)), np.where(valid, low, 0), width / steps, (steps + 1) * valid
        )


@dataclass(frozen=True)
class Peaks:
    """Along the last axis, highest first. Where there are no more, both are NaN."""

    frequency: np.ndarray
    height: np.ndarray

    def __getitem__(self, index: Any) -> "Peaks":
        return Peaks(self.frequency[index], self.height[index])

    def best(self, count: int) -> "Peaks":
        order = np.argsort(-self.height, axis=-1, kind="stable")[..., :count]
        return Peaks(*(np.take_along_axis(a, order, -1) for a in (self.frequency, self.height)))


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


def power_on(batch: Centred, statistic: Statistic, grids: Grids) -> np.ndarray:
    """(grids, frequencies), for grids of one length."""
    kept = int(grids.n_frequencies.max(initial=1))
    return _power(batch, grids.star, _launch(batch, statistic, grids, kept))


def power_at(batch: Centred, statistic: Statistic, frequency: np.ndarray) -> np.ndarray:
    """(stars, frequencies), at one list of frequencies or at a list a star. NaN gives NaN."""
    stars, kept = np.arange(len(batch)), frequency.shape[-1]
    grids = Grids(stars, 0 * stars, 0 * stars, np.full(len(batch), kept))
    listed = stars * kept * (frequency.ndim - 1)
    out = _launch(batch, statistic, grids, kept, listed, np.nan_to_num(frequency).ravel())
    power = _power(batch, stars, out)
    np.copyto(power, np.nan, where=np.isnan(frequency))
    return power


def peaks_on(batch: Centred, statistic: Statistic, grids: Grids) -> Peaks:
    """(grids, the kernel's channels, SUMMITS). A peak is the highest within one peak's width."""
    found = batch.device.records(_launch(batch, statistic, grids, 0).summits, "Summit")
    rows, pieces, channels, summits = found.shape
    found = found.swapaxes(1, 2).reshape(rows, channels, pieces * summits)
    place = np.where(found["place"] > 0, found["place"] - 1, np.nan)
    frequency = grids.first[:, None, None] + grids.step[:, None, None] * place
    return Peaks(frequency, np.where(found["place"] > 0, found["height"], np.nan)).best(summits)


def zoom(batch: Centred, statistic: Statistic, peaks: Peaks, grids: Grids) -> Peaks:
    """Moves each star's peaks (stars, any number) from its grid to their tops, and sorts them."""
    star, rank = np.nonzero(~np.isnan(peaks.frequency))
    frequency, height = peaks.frequency.copy(), peaks.height.copy()
    low, reach = grids.first[star], grids.step[star]
    high = low + reach * (grids.n_frequencies[star] - 1)
    for _ in range(statistic.zooms):
        centre, step = frequency[star, rank], 2 * reach / ZOOM_TRIALS
        first = np.maximum(centre - reach + step / 2, low)
        step = (np.minimum(centre + reach - step / 2, high) - first) / (ZOOM_TRIALS - 1)
        trials = Grids(star, first, step, np.full(len(star), ZOOM_TRIALS))
        out = _launch(batch, statistic, trials, 0)
        top = batch.device.records(out.summits, "Summit")[:, 0, 0, 0]
        frequency[star, rank] = first + step * (top["place"] - 1)
        height[star, rank], reach = top["height"], step
    return Peaks(frequency, height).best(frequency.shape[1])


def _power(batch: Centred, star: np.ndarray, out: SimpleNamespace) -> np.ndarray:
    power = batch.device.to_host(out.power)[:, 0]
    power[~batch.usable[star]] = np.nan
    return power


def _launch(
    batch: Centred,
    statistic: Statistic,
    grids: Grids,
    kept: int,
    listed: np.ndarray | int = -1,
    frequency: np.ndarray | None = None,
) -> SimpleNamespace:
    device, rows, stars = batch.device, len(grids.star), batch.stars[grids.star]
    sweeps = upload(
        device,
        "Sweep",
        rows,
        start=stars["start"],
        listed=listed,
        first=grids.first,
        step=grids.step,
        n=stars["n"],
        count=grids.n_frequencies,
        radius=min(statistic.oversampling, constant("SWEEP_MARGIN")),
    )
    # With few stars, each grid is cut into pieces so that no thread or block stands idle.
    jobs = 4 * device.threads - 3 if device.name == "cpu" else GPU_JOBS
    tiles = int(grids.n_frequencies.max(initial=0)) // constant("DIRECT_TILE")
    pieces = max(min(-(-jobs // max(rows, 1)), tiles), 1)
    tile_rows = np.clip(2 * batch.longest, constant("SHORT_ROWS"), constant("MAX_ROWS"))
    return device.launch(
        statistic.kernel,
        rows * pieces,
        {"longest": batch.longest, "tile_rows": int(tile_rows), "peaked": 0 if kept else rows},
        sweeps=sweeps,
        points=batch.points,
        list=device.to_device(np.zeros(1) if frequency is None else frequency),
        pieces=pieces,
        kept=kept,
        **statistic.settings,
    )
