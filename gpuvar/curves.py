"""The ragged batch: many stars' measurements in flat arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from gpuvar.errors import GpuvarError

MAX_BANDS = 256
NINES = (99, 99.9, 99.99, 99.999, 99.9999, 999, 999.9, 999.99, 999.999, 9999, 99999)
"""With either sign, what surveys write in place of a missing magnitude or error."""
LOW_SENTINELS = (0, -1, -9, -9.9, -9.99, -9.999, -9.9999)
"""Written for the same purpose, but a real magnitude may be one of these."""
SENTINEL_GAP = 2.0
MIN_MEASURED = 5
FAINTEST_MAG = 40


def described(name: str, kind: pa.DataType, description: str, unit: str = "") -> pa.Field:
    """A column that carries its description and unit into every output format."""
    return pa.field(
        name, kind, metadata={"description": description} | ({"unit": unit} if unit else {})
    )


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
        names, codes = _sorted_bands(band_names)
        if band is None or len(names) == 1:
            band = np.zeros(len(time), np.uint8)
        else:
            band = codes.take(band)
        time, mag, mag_err = (np.asarray(column, np.float64) for column in (time, mag, mag_err))
        if len(mag_err) and not (mag_err.min() > 0 and mag_err.max() < np.inf):
            mag_err = np.where((mag_err > 0) & (mag_err < np.inf), mag_err, np.nan)
        columns: list[Any] = [star, time, band, mag, mag_err]
        usable = np.isfinite(time) & np.isfinite(mag)
        dropped = np.bincount(star[~usable], minlength=len(source_id))
        if dropped.any():
            columns = [column[usable] for column in columns]
        columns = [np.ascontiguousarray(column) for column in sort_rows(*columns)]
        stars, times, bands, mags, errors = columns
        schema = pa.schema([id_field(source_id.type), N_DROPPED])
        return cls(
            pa.Table.from_arrays([source_id, to_arrow(dropped)], schema=schema),
            np.searchsorted(stars, np.arange(len(source_id) + 1, dtype=np.int32)),
            times,
            mags,
            errors,
            bands,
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
        an astropy `Time` becomes Julian dates. Without `ids`, stars are numbered from 0.
        """
        time, counts = _flatten("times", times, "d")
        mag, _ = _flatten("mags", mags, "mag", counts)
        err = _flatten("errs", errs, "mag", counts)[0] if errs is not None else time * np.nan
        source_id = to_arrow(np.arange(len(counts))) if ids is None else pa.array(ids)
        if len(source_id) != len(counts):
            raise GpuvarError(f"there are {len(source_id)} ids for {len(counts)} stars")
        star = np.repeat(np.arange(len(counts)), counts)
        mag[sentinels(star, mag, err, len(counts))] = np.nan
        if bands is None or not counts:
            return cls.from_rows(source_id, star, time, mag, err)
        try:
            each = [np.broadcast_to(band, n) for band, n in zip(bands, counts, strict=True)]
        except ValueError:
            raise GpuvarError("bands needs, for each star, one name or a name a point") from None
        names, band = np.unique(np.concatenate(each).astype(str), return_inverse=True)
        return cls.from_rows(source_id, star, time, mag, err, band, names.tolist())

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        """The stars of all these batches, in order."""
        if len(batches) <= 1:
            return batches[0] if batches else cls.from_arrays([], [])
        names, _ = _sorted_bands([name for batch in batches for name in batch.band_names])
        codes = [np.array([names.index(n) for n in b.band_names], np.uint8) for b in batches]
        stars = [batch.stars for batch in batches]
        if len({pa.types.is_integer(batch.source_id.type) for batch in batches}) > 1:
            text = id_field(pa.string())
            stars = [s.set_column(0, text, s["source_id"].cast(text.type)) for s in stars]
        return cls(
            pa.concat_tables(stars, promote_options="permissive"),
            np.append(0, np.cumsum(np.concatenate([batch.n_points for batch in batches]))),
            np.concatenate([batch.time for batch in batches]),
            np.concatenate([batch.mag for batch in batches]),
            np.concatenate([batch.mag_err for batch in batches]),
            np.concatenate([code.take(b.band) for code, b in zip(codes, batches, strict=True)]),
            names,
            np.concatenate([batch.in_magnitudes for batch in batches]),
        )

    def to_table(self) -> pa.Table:
        """The long table. Stars that are not in magnitudes add `diff_flux` and `diff_flux_err`."""
        star = self.star_of_row()
        in_mag = self.in_magnitudes[star]
        columns = [
            self.source_id.take(to_arrow(star)),
            to_arrow(self.time),
            to_arrow(np.where(in_mag, self.mag, np.nan)),
            to_arrow(np.where(in_mag, self.mag_err, np.nan)),
            to_arrow(self.band_names).take(to_arrow(self.band)),
        ]
        if not in_mag.all():
            columns += [to_arrow(np.where(in_mag, np.nan, v)) for v in (-self.mag, self.mag_err)]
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

    def star_of_row(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self)), self.n_points)

    def take(self, stars: Any) -> Self:
        """The stars at these indices, in this order."""
        stars = np.asarray(stars, np.int64)
        counts = self.n_points[stars]
        offsets = np.append(0, np.cumsum(counts))
        rows = np.arange(offsets[-1]) + np.repeat(self.offsets[stars] - offsets[:-1], counts)
        return replace(
            self,
            stars=self.stars.take(to_arrow(stars)),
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


def sentinels(
    star: NDArray[np.integer], mag: NDArray[np.floating], err: NDArray[np.floating], count: int
) -> NDArray[np.bool_]:
    """The rows that hold a well-known stand-in for a missing magnitude, such as 99.99 or 0.

    It must lie well outside its star's other values, and those must look like magnitudes.
    """
    with np.errstate(over="ignore"):  # Files may have held these in single precision.
        value, error = mag.astype(np.float32), err.astype(np.float32)
    nines, low = (np.array(values, np.float32) for values in (NINES, LOW_SENTINELS))
    is_nines, is_low, no_error = (
        np.isin(np.abs(value), nines),
        np.isin(value, low),
        np.isin(error, nines),
    )
    suspect = is_nines | is_low | no_error
    if not suspect.any():
        return suspect
    others = ~suspect & np.isfinite(mag)
    owner, measured = star[others], mag[others]
    least, most = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(least, owner, measured)
    np.maximum.at(most, owner, measured)
    total = np.bincount(owner, minlength=count)
    beyond = np.bincount(star[~is_nines & (np.abs(mag) > FAINTEST_MAG)], minlength=count)
    apart = (mag < least[star] - SENTINEL_GAP) | (mag > most[star] + SENTINEL_GAP)
    found = no_error | (apart & (is_nines | (is_low & (total >= MIN_MEASURED)[star])))
    return found & (4 * beyond <= total)[star]


def to_arrow(values: NDArray[Any] | Sequence[str]) -> pa.Array:
    """Numbers (NaN becomes null), booleans or names as an Arrow array.

    `pa.array` would do, but it imports pandas, which takes longer than reading most inputs.
    """
    if not isinstance(values, np.ndarray):
        text = [value.encode() for value in values]
        ends = np.cumsum([0, *map(len, text)], dtype=np.int32)
        return pa.StringArray.from_buffers(
            len(text), pa.py_buffer(ends), pa.py_buffer(b"".join(text))
        )
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    valid = None
    if values.dtype.kind == "f" and (missing := np.isnan(values)).any():
        valid = pa.py_buffer(np.packbits(~missing, bitorder="little"))
    buffers = [valid, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def sort_rows(*keys: NDArray[Any]) -> list[NDArray[Any]]:
    """The columns sorted by the first (whole numbers), the second (finite) and then the rest.

    Most inputs are in order already and few rows tie, so each step runs only where it is needed.
    """
    columns = list(keys)
    for find_order in (_coarse_order, _exact_order):
        star, time = columns[:2]
        same = star[1:] == star[:-1]
        if not ((star[1:] < star[:-1]).any() or (same & (time[1:] < time[:-1])).any()):
            break
        order = find_order(star, time)
        columns = [column.take(order) for column in columns]
    star, time = columns[:2]
    same = star[1:] == star[:-1]
    tie = same & (time[1:] == time[:-1])
    pairs, wrong = np.flatnonzero(tie), []
    for column in columns[2:]:
        above, below = column[pairs], column[pairs + 1]
        wrong.append(pairs[~(above <= below) & (below == below)])  # NaN goes last.
        pairs = pairs[above == below]
    if any(map(len, wrong)):
        run = np.append(0, np.cumsum(~tie))
        rows = np.flatnonzero(np.isin(run, run[np.concatenate(wrong)], kind="table"))
        rest = [np.nan_to_num(column[rows], nan=np.finfo(float).max) for column in columns[2:]]
        order = sort_rows(run[rows], *rest, rows)[-1]
        columns[2:] = [column.copy() for column in columns[2:]]
        for column in columns[2:]:
            column[rows] = column[order]
    return columns


def _coarse_order(star: NDArray[Any], time: NDArray[Any]) -> NDArray[np.int64]:
    """Nearly the order: star, rounded time and row share an integer, which sorts with SIMD."""
    row_bits = len(star).bit_length()
    time_bits = min(62 - row_bits - int(star.max()).bit_length(), 50)
    if time_bits < 1:
        return np.arange(len(star))
    low, high = float(time.min()) / 2, float(time.max()) / 2  # Halves cannot overflow.
    fraction = (time / np.float64(2) - low) / (high - low or 1)
    key = (star.astype(np.int64) << time_bits) + (fraction * (2**time_bits - 1)).astype(np.int64)
    key = key << row_bits | np.arange(len(star))
    key.sort()
    return key & (1 << row_bits) - 1


def _exact_order(star: NDArray[Any], time: NDArray[Any]) -> NDArray[np.int64]:
    """Complex numbers sort by real and then imaginary part, and quickly when nearly in order."""
    return np.argsort(star + 1j * time.astype(np.float64), kind="stable")


def _sorted_bands(band_names: Sequence[str]) -> tuple[tuple[str, ...], NDArray[np.uint8]]:
    """The distinct names in order, and the place of each given name among them."""
    names = sorted(set(map(str, band_names))) or [""]
    if len(names) > MAX_BANDS:
        raise GpuvarError(f"there are {len(names):,} bands, and the limit is {MAX_BANDS}")
    return tuple(names), np.array([names.index(name) for name in band_names], np.uint8)


def _flatten(
    name: str, arrays: Sequence[Any], unit: str, counts: list[int] | None = None
) -> tuple[NDArray[np.float64], list[int]]:
    """An array a star as one array in `unit`, and their lengths, which must equal `counts`."""
    try:
        plain = [_plain(array, unit) for array in arrays]
    except (TypeError, ValueError) as error:
        raise GpuvarError(f"{name} must be a list of arrays of numbers: {error}") from None
    if any(array.ndim != 1 for array in plain):
        raise GpuvarError(f"{name} must be a list of arrays, one a star; for one star, [{name}]")
    lengths = [len(array) for array in plain]
    if counts is not None and len(lengths) != len(counts):
        raise GpuvarError(f"times has {len(counts)} stars and {name} has {len(lengths)}")
    if counts is not None and lengths != counts:
        star = int(np.argmax(np.not_equal(lengths, counts)))
        raise GpuvarError(f"star {star} has {counts[star]} times and {lengths[star]} {name}")
    return np.concatenate([np.empty(0), *plain]), lengths


def _plain(array: Any, unit: str) -> NDArray[np.float64]:
    mask = array.mask if hasattr(array, "filled") or hasattr(array, "jd") else False
    if hasattr(array, "jd"):
        array = array.jd
    elif np.asarray(array).dtype.kind in "mM":
        raise TypeError("give days, or an astropy Time")
    elif getattr(array, "unit", None) is not None:
        # A magnitude system such as ABmag is a function of a flux, and is in magnitudes already.
        own = getattr(array.unit, "function_unit", array.unit)
        array = np.asarray(array, np.float64) * own.to(unit)
    values = np.asarray(array, np.float64)
    return np.where(mask, np.nan, values) if np.any(mask) else values
