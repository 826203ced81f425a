"""The ragged batch: many stars' measurements in flat arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from gpuvar.curves import placement
from gpuvar.curves.arrow import concatenated, described, take_runs, to_arrow
from gpuvar.curves.ordering import sort_rows
from gpuvar.curves.sentinels import NINES, may_hold_sentinels, sentinels
from gpuvar.curves.star_arrays import flatten, flatten_bands
from gpuvar.errors import GpuvarError

MAX_BANDS = 256
ROW_COLUMNS = ("time", "mag", "mag_err", "band")


def id_field(kind: pa.DataType) -> pa.Field:
    return described("source_id", kind, "The star's id, as given")


N_DROPPED = described("n_dropped", pa.int64(), "Rows dropped as missing, flagged or upper limits")
LONG_TABLE = (
    described("time", pa.float64(), "Time of the measurement", "d"),
    described("mag", pa.float64(), "Magnitude", "mag"),
    described("mag_err", pa.float64(), "Error of the magnitude", "mag"),
    described("band", pa.string(), "Photometric band"),
    described("diff_flux", pa.float64(), "Flux of a star that cannot be put in magnitudes"),
    described("diff_flux_err", pa.float64(), "Error of diff_flux"),
)


@dataclass(frozen=True, repr=False)
class LightCurves:
    """Light curves of many stars. Star `i` owns rows `offsets[i]` to `offsets[i + 1]`.

    Times and magnitudes are finite, an error is positive or NaN (unknown), and a star's rows are
    sorted by time, band, magnitude and error. The kernels rely on all three, so build a batch with
    `from_arrays`, `from_rows` or `gpuvar.read`. Rows that were given on a GPU stay there, as CuPy's
    arrays; all else is on the host.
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
        names, codes = _sorted_bands(band_names)
        xp = placement.namespace(time)
        if band is None or len(names) == 1:
            band = xp.zeros(len(time), np.uint8)
        else:
            band = xp.asarray(codes).take(xp.asarray(band))
        pack = placement.pack_on_gpu if placement.on_gpu(time) else _pack_on_host
        rows = pack(len(source_id), xp.asarray(star), time, mag, mag_err, band)
        schema = pa.schema([id_field(source_id.type), N_DROPPED])
        return cls(
            pa.Table.from_arrays([source_id, to_arrow(rows.dropped)], schema=schema),
            rows.offsets,
            rows.time,
            rows.mag,
            rows.mag_err,
            rows.band,
            names,
            np.ones(len(source_id), bool),
        )

    @classmethod
    def from_arrays(
        cls,
        times: Sequence[ArrayLike],
        mags: Sequence[ArrayLike],
        errs: Sequence[ArrayLike] | None = None,
        *,
        ids: Sequence[int] | Sequence[str] | None = None,
        bands: Sequence[ArrayLike] | None = None,
    ) -> Self:
        """Pack lists of arrays, one array a star. A star's band is one name, or a name a point.

        Masked values and `sentinels` count as missing. Quantities become days and magnitudes, and
        an astropy `Time` becomes Julian dates. Without `ids`, stars are numbered from 0. CuPy's
        arrays are packed on their GPU.
        """
        time, counts = flatten("times", times, "d")
        mag, _ = flatten("mags", mags, "mag", counts)
        err = flatten("errs", errs, "mag", counts)[0] if errs is not None else time * np.nan
        source_id = (
            to_arrow(np.arange(len(counts))) if ids is None else pa.array(placement.to_host(ids))
        )
        if len(source_id) != len(counts):
            raise GpuvarError(f"there are {len(source_id)} ids for {len(counts)} stars")
        star = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        if not all(map(placement.on_gpu, (time, mag, err))) or not placement.looks_like_magnitudes(
            mag, err
        ):
            time, mag, err = map(placement.to_host, (time, mag, err))
        if not placement.on_gpu(mag) and may_hold_sentinels(mag, err, min(NINES) - 1):
            mag[sentinels(star, mag, err, len(counts))] = np.nan
        if bands is None or not counts:
            return cls.from_rows(source_id, star, time, mag, err)
        return cls.from_rows(source_id, star, time, mag, err, *flatten_bands(bands, counts))

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        """The stars of all these batches, in order."""
        if len(batches) <= 1:
            return batches[0] if batches else cls.from_arrays([], [])
        batches = [batch.to_host() for batch in batches]
        names, _ = _sorted_bands([name for batch in batches for name in batch.band_names])
        stars = [batch.stars for batch in batches]
        if len({pa.types.is_integer(batch.source_id.type) for batch in batches}) > 1:
            text = id_field(pa.string())
            stars = [s.set_column(0, text, s["source_id"].cast(text.type)) for s in stars]
        return cls(
            pa.concat_tables(stars, promote_options="permissive"),
            np.append(0, np.cumsum(np.concatenate([batch.n_points for batch in batches]))),
            concatenated([batch.time for batch in batches]),
            concatenated([batch.mag for batch in batches]),
            concatenated([batch.mag_err for batch in batches]),
            np.concatenate([batch._bands_among(names) for batch in batches]),
            names,
            np.concatenate([batch.in_magnitudes for batch in batches]),
        )

    @property
    def on_gpu(self) -> bool:
        return placement.on_gpu(self.time)

    def to_host(self) -> Self:
        """The batch with NumPy's arrays for its rows."""
        if not self.on_gpu:
            return self
        return replace(self, **{n: placement.to_host(getattr(self, n)) for n in ROW_COLUMNS})

    def to_table(self) -> pa.Table:
        """The long table. Stars that are not in magnitudes add `diff_flux` and `diff_flux_err`."""
        if self.on_gpu:
            return self.to_host().to_table()
        star = np.repeat(np.arange(len(self), dtype=np.int32), self.n_points)
        values, fluxes = [self.mag, self.mag_err], []
        if not (in_mag := np.repeat(self.in_magnitudes, self.n_points)).all():
            values = [np.where(in_mag, v, np.nan) for v in values]
            fluxes = [np.where(in_mag, np.nan, v) for v in (-self.mag, self.mag_err)]
        columns = [
            self.source_id.take(to_arrow(star)),
            *map(to_arrow, (self.time, *values)),
            to_arrow(self.band_names).take(to_arrow(self.band)),
            *map(to_arrow, fluxes),
        ]
        fields = [id_field(self.source_id.type), *LONG_TABLE]
        return pa.Table.from_arrays(columns, schema=pa.schema(fields[: len(columns)]))

    def __repr__(self) -> str:
        bands = ", ".join(filter(None, self.band_names)) or "unnamed"
        return f"<LightCurves: {len(self):,} stars, {len(self.time):,} points, bands: {bands}>"

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def source_id(self) -> pa.ChunkedArray:
        return self.stars["source_id"]

    @property
    def n_points(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def longest_baseline(self) -> float:
        """In days; 0 without points."""
        xp, filled = placement.namespace(self.time), self.n_points > 0
        if not filled.any():
            return 0.0
        first, last = (
            xp.asarray(rows[filled]) for rows in (self.offsets[:-1], self.offsets[1:] - 1)
        )
        return float(placement.to_host(self.time[last] - self.time[first]).max())

    def star_of_row(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self)), self.n_points)

    def take(self, stars: Any) -> Self:
        """The stars at these indices, in this order. Consecutive ones share this batch's memory."""
        stars = np.asarray(stars, np.int64)
        if len(stars) and 0 <= stars[0] <= stars[-1] < len(self) and (np.diff(stars) == 1).all():
            return self._between(int(stars[0]), int(stars[-1]) + 1)
        counts = self.n_points[stars]
        offsets = np.append(0, np.cumsum(counts))
        rows: dict[str, Any]
        if self.on_gpu:
            old = np.repeat(self.offsets[:-1][stars] - offsets[:-1], counts) + np.arange(
                offsets[-1]
            )
            old = placement.namespace(self.time).asarray(old)
            rows = {name: getattr(self, name)[old] for name in ROW_COLUMNS}
        else:
            rows = {n: take_runs(getattr(self, n), self.offsets, stars) for n in ROW_COLUMNS}
        return replace(
            self,
            stars=self.stars.take(to_arrow(stars)),
            offsets=offsets,
            in_magnitudes=self.in_magnitudes[stars],
            **rows,
        )

    def batches(self, max_points: int, max_stars: int) -> Iterator[Self]:
        """Consecutive pieces within both limits, as views. A longer star is a piece of its own."""
        start = 0
        while start < len(self):
            fits = int(np.searchsorted(self.offsets, self.offsets[start] + max_points, "right")) - 1
            stop = min(max(fits, start + 1), start + max_stars)
            yield self._between(start, stop)
            start = stop

    def _between(self, start: int, stop: int) -> Self:
        first, last = self.offsets[start], self.offsets[stop]
        return replace(
            self,
            stars=self.stars.slice(start, stop - start),
            offsets=self.offsets[start : stop + 1] - first,
            in_magnitudes=self.in_magnitudes[start:stop],
            **{name: getattr(self, name)[first:last] for name in ROW_COLUMNS},
        )

    def _bands_among(self, names: tuple[str, ...]) -> NDArray[np.uint8]:
        if names == self.band_names:
            return self.band
        return np.array([names.index(name) for name in self.band_names], np.uint8).take(self.band)


def _pack_on_host(
    count: int, star: Any, time: Any, mag: Any, mag_err: Any, band: Any
) -> placement.PackedRows:
    time, mag, mag_err = (np.asarray(column, np.float64) for column in (time, mag, mag_err))
    if len(mag_err) and not (mag_err.min() > 0 and mag_err.max() < np.inf):
        mag_err = np.where((mag_err > 0) & (mag_err < np.inf), mag_err, np.nan)
    columns = [star, time, band, mag, mag_err]
    usable = np.isfinite(time) & np.isfinite(mag)
    dropped = np.zeros(count, np.int64)
    if not usable.all():
        dropped = np.bincount(star[~usable], minlength=count)
        columns = [column[usable] for column in columns]
    star, time, band, mag, mag_err = map(np.ascontiguousarray, sort_rows(*columns))
    offsets = np.searchsorted(star, np.arange(count + 1, dtype=np.int32))
    return placement.PackedRows(offsets, dropped, time, mag, mag_err, band)


def _sorted_bands(band_names: Sequence[str]) -> tuple[tuple[str, ...], NDArray[np.uint8]]:
    """The distinct names in order, and the place of each given name among them."""
    names = sorted(set(map(str, band_names))) or [""]
    if len(names) > MAX_BANDS:
        raise GpuvarError(f"there are {len(names):,} bands, and the limit is {MAX_BANDS}")
    return tuple(names), np.array([names.index(name) for name in band_names], np.uint8)
