"""Runs a periodogram's kernel over frequencies, for all its power or for its peaks.

Nothing here waits for the device: frequencies and results are its arrays.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Self

import numpy as np

from gpuvar.device import Array
from gpuvar.device.declarations import constant, dtype
from gpuvar.periods.centred import Centred, no_records

GPU_JOBS = 4096
"""Enough blocks to fill a large card."""


@dataclass(frozen=True)
class Statistic:
    """A kernel built on `kernels/periodograms/sweep.cuh`, with its settings. Higher is better."""

    kernel: str
    settings: Mapping[str, float] = field(default_factory=dict)
    oversampling: int = 5
    """Points of the default grid in one peak's width, 1 / baseline."""
    gain: float = 0.0
    """How many times as high as on that grid a peak can be; 0 if there is no telling."""
    folds: bool = False
    """Whether it folds at every frequency, and so is jagged and costs points times frequencies."""

    @property
    def rough(self) -> Self:
        """For ranking peaks, where a singular fit need not be redone in float64."""
        careless = {"careful": 0} if "careful" in self.settings else {}
        return replace(self, settings={**self.settings, **careless})


@dataclass(frozen=True)
class Grids:
    records: Array
    """A `Grid` for each star."""
    longest: int
    """An upper limit on their counts."""

    @classmethod
    def shared(cls, batch: Centred, first: float, step: float, count: int) -> Self:
        grids = np.zeros(len(batch), dtype("Grid"))
        grids["first"], grids["step"], grids["count"] = first, step, count
        return cls(batch.device.to_device(grids), count)


@dataclass(frozen=True)
class Peaks:
    """(stars, GRID_PEAKS), highest first. Where there are no more, both are NaN."""

    frequency: Array
    height: Array


def power_on(batch: Centred, statistic: Statistic, grids: Grids) -> Array:
    """(stars, `grids.longest`). NaN past a grid's end, and for a star without points."""
    return _sweep(batch, statistic, grids, grids.longest).power


def power_at(batch: Centred, statistic: Statistic, frequency: Array) -> Array:
    """(stars, frequencies), at one list of frequencies or at a list a star. NaN gives NaN."""
    kept = frequency.shape[-1]
    grids = Grids(no_records(batch.device, "Grid"), kept)
    return _sweep(batch, statistic, grids, kept, frequency).power


def grid_peaks_on(batch: Centred, statistic: Statistic, grids: Grids) -> Array:
    """The highest grid points within a peak's width: (stars, pieces, channels, GRID_PEAKS)."""
    return _sweep(batch, statistic.rough, grids, 0).grid_peaks


def zoom(
    batch: Centred,
    statistic: Statistic,
    grids: Grids,
    grid_peaks: Array,
    wanted: int,
    *,
    most: int | None = None,
    channel: int = 0,
) -> Peaks:
    """A channel's `most` highest grid peaks as peaks, the first `wanted` of them at their tops."""
    device = batch.device
    found = device.launch(
        "gather_peaks",
        len(batch),
        grids=grids.records,
        grid_peaks=grid_peaks,
        pieces=grid_peaks.shape[1],
        channels=grid_peaks.shape[2],
        channel=channel,
        most=most or constant("GRID_PEAKS"),
        wanted=wanted,
        gain=statistic.gain,
    )
    for _ in range(2 if statistic.folds else 1):
        found = device.launch(
            "climb_peaks",
            len(batch),
            grids=grids.records,
            old_frequency=found.frequency,
            old_height=found.height,
            old_trials=found.trials,
            power=power_at(batch, statistic.rough, found.trials),
            smooth=not statistic.folds,
        )
    return Peaks(found.frequency, found.height)


def _sweep(
    batch: Centred, statistic: Statistic, grids: Grids, kept: int, frequency: Array = None
) -> SimpleNamespace:
    device, listed = batch.device, frequency is not None
    # With few stars, each grid is cut into pieces so that no thread or block stands idle.
    jobs = 4 * device.threads - 3 if device.name == "cpu" else GPU_JOBS
    pieces = max(min(-(-jobs // max(len(batch), 1)), grids.longest // constant("DIRECT_TILE")), 1)
    # As `TrigSums::rows_for`.
    rows = 0 if listed else min(1 << (2 * batch.longest // 3).bit_length(), constant("MAX_ROWS"))
    return batch.launch(
        statistic.kernel,
        {"tile_rows": max(rows, constant("SHORT_ROWS")), "peaked": 0 if kept else len(batch)},
        pieces,
        grids=grids.records,
        list=frequency.reshape(-1) if listed else device.xp.empty(0, np.float64),
        list_stride=kept * (frequency.ndim - 1) if listed else -1,
        pieces=pieces,
        kept=kept,
        **statistic.settings,
    )
