"""Whole periodograms of many stars, with their grids, windows and false-alarm levels."""

import math
import os
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from gpuvar.batching import device_for, map_batches
from gpuvar.curves import LightCurves, to_arrow
from gpuvar.device import Device, select_device
from gpuvar.device.declarations import constant
from gpuvar.errors import GpuvarError
from gpuvar.io import read
from gpuvar.periods.centred import Centred
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange
from gpuvar.periods.methods import statistics
from gpuvar.periods.methods.search import Search
from gpuvar.periods.methods.sweeps import Grids, power_at, power_on
from gpuvar.periods.pacing import COSTS, in_batches_of, search_cost
from gpuvar.periods.series import Series
from gpuvar.periods.significance import false_alarm, level

POWERS_A_POINT = 16
"""A batch may hold so many powers for each point that the device's batches may hold."""
MAX_FREQUENCY = 1e9
USUAL_GRID = 100_000
"""About as many frequencies as a search of the default range has."""
UNIFORM = 1e-14
"""A grid is uniform if no frequency is out by more than this share of the highest."""


def periodogram(
    curves: Any,
    frequency: ArrayLike,
    method: str = "gls",
    device: str | Device = "auto",
    *,
    threads: int | None = None,
    out: np.ndarray | None = None,
    progress: bool = False,
    **settings: Any,
) -> np.ndarray:
    """Each star's power at each frequency, in cycles a day, as float32 (stars, frequencies).

    `method` is gls, mhaov, bls, string-length, supersmoother or window. `settings` are `harmonics`
    for mhaov, and `bins`, `durations` and `growth` for bls. `frequency` may have a row a star. A
    star that is constant or has under 3 points gets NaN. `out` may be a memory map.
    """
    statistic = statistics.statistic(method, **settings)
    curves = read(curves, threads=threads)
    frequency, step = _checked(frequency, len(curves))
    count = frequency.shape[-1]
    device = device_for(curves, device, threads, COSTS.get(method, 1) * count / USUAL_GRID)
    if curves.n_points.max(initial=0) > (most := constant("MAX_POINTS")):
        raise GpuvarError(f"a curve has more than {most:,} points: bin it first")
    result = _room_for((len(curves), count), out)

    def fill(part: LightCurves, device: Device) -> int:
        batch, first = Centred.of_every_row(part, device), part.source_id[0].as_py()
        rows = slice(first, first + len(part))
        if step is None:
            listed = frequency[rows] if frequency.ndim == 2 else frequency
            power = power_at(batch, statistic, device.to_device(listed))
        else:
            power = power_on(batch, statistic, Grids.shared(batch, frequency[0], step, count))
        power = device.to_host(power)
        result[rows] = -power if statistic is statistics.STRING else power
        return len(part)

    stars = max(POWERS_A_POINT * device.batch_points // count, 1)
    numbered = replace(curves, stars=pa.table([to_arrow(np.arange(len(curves)))], ["source_id"]))
    done = map_batches(fill, [numbered], in_batches_of(stars, device, len(curves)))
    if not progress:
        sum(done)
        return result
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(method, total=len(curves))
        for stars in done:
            bar.advance(task, stars)
    return result


def frequency_grid(
    curves: Any,
    method: str = "gls",
    *,
    min_period: float = MIN_PERIOD,
    max_period: float = MAX_PERIOD,
) -> np.ndarray:
    """A uniform grid that is fine enough for this method on the star with the longest baseline."""
    curves, limits = read(curves), PeriodRange(min_period, max_period)
    span = curves.longest_baseline()
    low, high = limits.min_frequency, 1 / min_period
    count = (high - low) * span * statistics.statistic(method).oversampling + 2
    if count > (most := constant("MAX_FREQUENCIES")):
        raise GpuvarError(
            f"a baseline of {span:,.0f} d needs {count:,.0f} frequencies, and the limit is "
            f"{most:,}: raise min_period"
        )
    return np.linspace(low, high, int(count))


def window_peaks(
    curves: Any,
    device: str | Device = "auto",
    *,
    min_period: float = MIN_PERIOD,
    max_period: float = MAX_PERIOD,
) -> tuple[np.ndarray, np.ndarray]:
    """The periods and powers of the 16 highest peaks of each star's window, highest first.

    A signal at frequency f has aliases at |f +- 1 / period|. NaN for a star that is not `ok`.
    """
    limits = PeriodRange(min_period, max_period)

    def find(part: LightCurves, device: Device) -> np.ndarray:
        series = Series.prepare(part, device, limits)
        found = Search.of(series, Centred.of(series), statistics.WINDOW).peaks(
            constant("GRID_PEAKS")
        )
        return np.stack([1 / device.to_host(found.frequency), device.to_host(found.height)])

    curves = read(curves)
    parts = map_batches(find, [curves], device_for(curves, device, cost=search_cost("gls", limits)))
    period, power = np.hstack([np.empty((2, 0, constant("GRID_PEAKS"))), *parts])
    return period, power


def false_alarm_probability(
    curves: Any, power: ArrayLike, max_frequency: float, harmonics: int = 1
) -> np.ndarray:
    """The chance that white noise reaches this `gls` or `mhaov` power below `max_frequency`.

    `power` is one number, one a star, or a row a star. The formula is Baluev's.
    """
    n, bandwidth, share = _sampling(curves, max_frequency, harmonics, power)
    return false_alarm(share, n, bandwidth, harmonics)


def false_alarm_level(
    curves: Any, probability: ArrayLike, max_frequency: float, harmonics: int = 1
) -> np.ndarray:
    """The power at which `false_alarm_probability` falls to this probability."""
    n, bandwidth, chance = _sampling(curves, max_frequency, harmonics, probability)
    if not ((chance > 0) & (chance < 1)).all():
        raise GpuvarError("a false-alarm probability must lie between 0 and 1")
    return level(chance, n, bandwidth, harmonics)


def _sampling(
    curves: Any, max_frequency: float, harmonics: int, values: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each star's points and bandwidth, shaped to go with `values`."""
    statistics.harmonics(harmonics)
    curves, given = read(curves), np.atleast_1d(np.asarray(values, np.float64))
    if len(given) not in (1, len(curves)) or given.ndim > 2:
        raise GpuvarError(f"give one value, one a star or a row a star, not shape {given.shape}")
    if not 0 < max_frequency < math.inf:
        raise GpuvarError(f"max_frequency must be positive, not {max_frequency}")
    stars = Centred.of_every_row(curves, select_device("cpu")).stars
    stars = stars[:, None] if given.ndim == 2 else stars
    n = stars["n"] - stars["bands"] + 1
    return np.where(n > 2 * harmonics + 2, n, np.nan), max_frequency * stars["time_spread"], given


def _checked(frequency: Any, stars: int) -> tuple[np.ndarray, float | None]:
    """The frequencies in cycles a day, and their step if they are uniform."""
    try:
        plain = frequency.to_value("1/d") if hasattr(frequency, "to_value") else frequency
        grid = np.atleast_1d(np.asarray(plain, np.float64))
    except (TypeError, ValueError) as error:
        raise GpuvarError(f"frequency must be numbers, in cycles a day: {error}") from None
    if grid.shape[:-1] not in ((), (stars,)):
        raise GpuvarError(f"frequency must be one row or a row a star, not of shape {grid.shape}")
    most = constant("MAX_FREQUENCIES")
    if not 0 < grid.shape[-1] <= most:
        raise GpuvarError(f"a grid may have 1 to {most:,} frequencies, not {grid.shape[-1]:,}")
    ends = grid[..., [0, -1]]
    step = _uniform_step(grid) if np.isfinite(ends).all() else None
    extremes = grid if step is None else ends
    if not 0 <= extremes.min(initial=1) <= extremes.max(initial=1) <= MAX_FREQUENCY:
        raise GpuvarError(f"frequencies must lie from 0 to {MAX_FREQUENCY:g} cycles a day")
    return grid, step


def _uniform_step(frequency: np.ndarray) -> float | None:
    if frequency.ndim > 1 or len(frequency) < 2:
        return None
    step = (frequency[-1] - frequency[0]) / (len(frequency) - 1)
    tolerance = UNIFORM * max(frequency[0], frequency[-1])
    ramp = step * np.arange(min(len(frequency), 1 << 14))  # in pieces that stay in cache
    for start in range(0, len(frequency), len(ramp)):
        origins = frequency[start : start + len(ramp)] - ramp[: len(frequency) - start]
        origin = frequency[0] + start * step
        if not origin - tolerance <= origins.min() <= origins.max() <= origin + tolerance:
            return None
    return step


def _room_for(shape: tuple[int, int], out: np.ndarray | None) -> np.ndarray:
    if out is not None:
        if out.shape != shape or out.dtype.kind != "f":
            raise GpuvarError(f"out must be floats of shape {shape}, not {out.dtype} {out.shape}")
        return out
    size = 4 * math.prod(shape)
    if size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise GpuvarError(
            f"{shape[0]:,} stars by {shape[1]:,} frequencies take {size / 2**30:,.0f} GiB, more "
            "than this machine has: give a memory map as `out`, or use find_periods(peaks=...)"
        )
    return np.empty(shape, np.float32)
