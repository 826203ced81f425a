"""The ragged batch: many stars' measurements in flat arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from gpuvar.errors import GpuvarError


@dataclass(frozen=True, repr=False)
class LightCurves:
    """Light curves of many stars. Star `i` owns rows `offsets[i]` to `offsets[i + 1]`.

    Times and magnitudes are finite, an error is positive or NaN (unknown), and a star's rows are
    sorted by time, band, magnitude and error. The kernels rely on all three, so build a batch with
    `from_arrays`, `from_rows` or `gpuvar.read`.
    """

    stars: pa.Table
    """A row a star: `source_id`, `n_dropped`, and whatever else the reader learned."""
    offsets: NDArray[np.int64]
    time: NDArray[np.float64]
    mag: NDArray[np.float64]
    mag_err: NDArray[np.float64]
    band: NDArray[np.uint8]
    """Indices into `band_names`."""
    band_names: tuple[str, ...]
    """In sorted order, so that ties between bands fall the same way in every batch."""
    in_magnitudes: NDArray[np.bool_]
    """False for a star whose `mag` holds minus its flux, which has a shape but no amplitude."""

    @classmethod
    def from_rows(
        cls,
        source_id: pa.Array,
        star: NDArray[np.integer],
        time: NDArray[np.floating],
        mag: NDArray[np.floating],
        mag_err: NDArray[np.floating],
        band: NDArray[np.integer] | None = None,
        band_names: Sequence[str] = ("",),
    ) -> Self:
        """Pack rows in any order. `star` indexes `source_id`, and `band` indexes `band_names`."""
        names, codes = np.unique(band_names, return_inverse=True)
        band = np.zeros(len(time), np.uint8) if band is None else codes.astype(np.uint8)[band]
        usable = np.isfinite(time) & np.isfinite(mag)
        dropped = np.bincount(star[~usable], minlength=len(source_id))
        mag_err = np.where(np.isfinite(mag_err) & (mag_err > 0), mag_err, np.nan)
        order = np.lexsort((mag_err, mag, band, time, star))
        order = order[usable[order]]
        return cls(
            pa.table({"source_id": source_id, "n_dropped": dropped}),
            np.append(0, np.cumsum(np.bincount(star[order], minlength=len(source_id)))),
            time[order].astype(np.float64),
            mag[order].astype(np.float64),
            mag_err[order].astype(np.float64),
            band[order],
            tuple(names.tolist()),
            np.ones(len(source_id), bool),
        )

    @classmethod
    def from_arrays(
        cls,
        times: Sequence[ArrayLike],
        mags: Sequence[ArrayLike],
        errs: Sequence[ArrayLike] | None = None,
    ) -> Self:
        """Pack lists of arrays, one array a star."""
        counts = [np.size(time) for time in times]
        if counts != [np.size(mag) for mag in mags]:
            raise GpuvarError("times and mags differ in length")
        time, mag = np.concatenate(times), np.concatenate(mags)
        err = np.full(len(time), np.nan) if errs is None else np.concatenate(errs)
        star = np.arange(len(counts))
        return cls.from_rows(pa.array(star), np.repeat(star, counts), time, mag, err)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def source_id(self) -> pa.ChunkedArray:
        return self.stars["source_id"]

    @property
    def n_points(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def take(self, stars: Any) -> Self:
        """The stars at these indices, in this order."""
        stars = np.asarray(stars, np.int64)
        counts = self.n_points[stars]
        offsets = np.append(0, np.cumsum(counts))
        rows = np.arange(offsets[-1]) + np.repeat(self.offsets[stars] - offsets[:-1], counts)
        return replace(
            self,
            stars=self.stars.take(stars),
            offsets=offsets,
            time=self.time[rows],
            mag=self.mag[rows],
            mag_err=self.mag_err[rows],
            band=self.band[rows],
            in_magnitudes=self.in_magnitudes[stars],
        )

    def batches(self, max_points: int, max_stars: int) -> Iterator[Self]:
        """Consecutive pieces within both limits. A longer star is a piece of its own."""
        start = 0
        while start < len(self):
            fits = int(np.searchsorted(self.offsets, self.offsets[start] + max_points, "right")) - 1
            stop = min(max(fits, start + 1), start + max_stars)
            yield self.take(np.arange(start, stop))
            start = stop
