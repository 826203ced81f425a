"""The inputs of the table: made stars that share no code with the simulator that training uses."""

import tempfile
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

import gpuvar
from gpuvar.io.writing.results import write

SHORTEST, LONGEST = 30, 100_000
BANDS = ("g", "i", "r")


class Star(NamedTuple):
    time: np.ndarray
    mag: np.ndarray
    err: np.ndarray
    band: np.ndarray


@dataclass(frozen=True)
class Load:
    stars: int
    points: int | None
    """None for a very uneven batch: from 30 to 100,000 points, with a median of 90."""
    bands: int = 1
    days: int = 2000

    def __str__(self) -> str:
        points = f"{self.points:,}" if self.points else "uneven"
        bands = f", {self.bands} bands" if self.bands > 1 else ""
        return f"{self.stars:,} x {points}{bands}" + f", {self.days} d" * (self.days != 2000)

    @property
    def curves(self) -> gpuvar.LightCurves:
        return _curves(self)

    def star(self, index: int) -> Star:
        """One star's arrays, as a peer takes them."""
        curves = self.curves
        rows = slice(*curves.offsets[index : index + 2])
        band = np.array(curves.band_names)[curves.band[rows]]
        return Star(curves.time[rows], curves.mag[rows], curves.mag_err[rows], band)

    def file(self, suffix: str = ".parquet") -> Path:
        """The long table, written on first use."""
        path = scratch() / f"{self.stars}-{self.points}-{self.bands}-{self.days}{suffix}"
        if not path.exists():
            write([self.curves.to_table()], path)
        return path


ONE, THOUSAND, MANY = Load(1, 300), Load(1_000, 300), Load(100_000, 30, days=200)
SPARSE, DENSE, HUGE = Load(1_000, 30), Load(100, 3_000), Load(1, LONGEST)
UNEVEN, BANDED = Load(1_000, None), Load(1_000, 300, bands=3)
LOADS = (ONE, THOUSAND, MANY, SPARSE, DENSE, HUGE, UNEVEN, BANDED)


@cache
def _scratch() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory()


def scratch() -> Path:
    """A folder that lasts as long as the run."""
    return Path(_scratch().name)


@lru_cache(len(LOADS))
def _curves(load: Load) -> gpuvar.LightCurves:
    """Skewed waves of 0.2 to 300 days, seen at night, at a signal to noise of 1 to 30."""
    random = np.random.default_rng(20270102)
    if load.points:
        counts = np.full(load.stars, load.points)
    else:
        rank = random.permutation(np.linspace(0, 1, load.stars))
        counts = np.minimum(SHORTEST / np.maximum(1 - rank, 1e-9) ** 1.6, LONGEST).astype(int)
        counts = np.minimum(counts, np.where(rank < 1, LONGEST // 10, LONGEST))
    star = np.repeat(np.arange(load.stars), counts)
    day = random.integers(0, load.days, len(star)) + random.uniform(0.6, 0.9, len(star))
    period, amplitude = (
        0.2 * 1500 ** random.random(load.stars),
        0.6 / 30 ** random.random(load.stars),
    )
    period[0], amplitude[0] = 0.5439, 0.3
    angle = 2 * np.pi * day / period[star]
    band, err = random.integers(0, load.bands, len(star)), random.uniform(0.01, 0.03, len(star))
    mag = 14 - 0.4 * band + amplitude[star] * np.sin(angle + 0.6 * np.sin(angle))
    ids = pa.array(np.arange(load.stars))
    return gpuvar.LightCurves.from_rows(
        ids, star, 2459000 + day, random.normal(mag, err), err, band, BANDS[: load.bands]
    )
