"""From the rows of whole stars to light curves: what is done once, for every format and command."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gpuvar.curves import LightCurves, described, to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io.cleaning.cameras import camera_offsets
from gpuvar.io.cleaning.group_statistics import number_pairs, quantiles
from gpuvar.io.cleaning.magnitudes import MAX_MAG, MagScale, convert_fluxes, drop_placeholders
from gpuvar.io.cleaning.rows import NO_VALUE, UPPER_LIMIT, Codes, Rows, Scale
from gpuvar.io.cleaning.times import drop_mixed_dates, heliocentric_delay
from gpuvar.io.containers.cells import to_numpy
from gpuvar.io.journal import Journal
from gpuvar.io.options import ReadOptions

FEW_BANDS = 16
"""Looking for each of so many is quicker than counting them all."""
MIN_DEEP_LIMITS = 3
MIN_DEEP_SHARE = 0.02
FAINT_END = 0.98
"""The share of a star's detections that are brighter than its faint end."""
MAX_LIMIT_GAP = 1.0
TIME_SCALES = ("as given", "JD", "HJD", "BJD", "mixed")
STAR_FIELDS = (
    described("n_upper_limits", pa.int64(), "Upper limits among the dropped rows"),
    described("minima_cut_off", pa.bool_(), "Upper limits hide minima: the amplitude is too small"),
    described("ra", pa.float64(), "Right ascension, from the light curve's file", "deg"),
    described("dec", pa.float64(), "Declination, from the light curve's file", "deg"),
    described("time_scale", pa.string(), "Of times and epochs: " + ", ".join(TIME_SCALES)),
    described(
        "mag_scale",
        pa.string(),
        "magnitude; relative (to the median of a flux without a zero point); none (flux only)",
    ),
)
WARNINGS = {
    "JD": "stars with times at the telescope, up to 8 minutes from heliocentric ones, and no "
    "position to correct them by: {:,} (time_scale JD)",
    "mixed": "stars that mix time scales, such as JD and HJD, from several files: {:,} "
    "(time_scale mixed)",
    "dates": "stars left with no point, since their times mix full Julian dates with MJD or other "
    "reduced ones: {:,}; put the times on one scale (JD = MJD + 2400000.5)",
    "unscaled": "stars whose magnitudes go far beyond 90, and so get no amplitude: {:,}; "
    "if they are fluxes, say so with --column flux=NAME",
    "difference": "stars with difference fluxes, which get a period but no magnitudes: {:,}",
}


class Preparation:
    """Several threads may each prepare a batch at once."""

    def __init__(self, options: ReadOptions, codes: Codes) -> None:
        self.options, self.codes = options, codes
        self.found_band = False

    def __call__(
        self, ids: pa.Array, position: NDArray[np.float64], rows: Rows, journal: Journal
    ) -> LightCurves:
        """`rows` is used up."""
        options, reasons, count = self.options, self.codes.reason, len(ids)
        if options.band is not None:
            names = self.codes.band.names
            rows = rows.select(np.array([name == options.band for name in names])[rows.band])
            if len(rows.star):
                self.found_band = True
        finite = np.isfinite(rows.time) & np.isfinite(rows.value)
        limit = reasons.code(UPPER_LIMIT)
        if not finite.all():
            is_limit = (rows.reason == limit) & np.isfinite(rows.time)
            rows.reason[~finite & ~is_limit] = reasons.code(NO_VALUE)
        _warn(journal, dates=drop_mixed_dates(rows, count, reasons))
        unscaled = drop_placeholders(rows, count, reasons)
        mag_scale = convert_fluxes(rows, count, reasons)
        _warn(journal, unscaled=unscaled.sum(), difference=(mag_scale == MagScale.NONE).sum())
        mag_scale[unscaled] = MagScale.NONE
        in_magnitudes = mag_scale != MagScale.NONE

        dropped = rows.select(slice(0))
        if rows.reason.any():
            dropped, rows = rows.select(np.flatnonzero(rows.reason)), rows.select(rows.reason == 0)
            tally = np.bincount(dropped.reason).tolist()
            # By name, since threads number the reasons in any order.
            journal.dropped += Counter(dict(sorted(zip(reasons.names, tally, strict=False))))
        limits = dropped.select(dropped.reason == limit)
        if options.align_cameras and rows.camera.any():
            self._align(rows)
        if options.error_scale != 1 or options.error_floor:
            floor = options.error_floor * in_magnitudes[rows.star]
            known = np.where(rows.error > 0, rows.error, np.nan)
            rows.error[:] = np.hypot(options.error_scale * known, floor)
        time_scale = self._correct_times(rows, position, journal)

        bands = _used_names(rows.band, self.codes.band.names)
        curves = LightCurves.from_rows(
            ids, rows.star, rows.time, rows.value, rows.error, rows.band, bands
        )
        n_dropped = np.bincount(dropped.star, minlength=count)
        columns = [
            ids,
            to_arrow(n_dropped + to_numpy(curves.stars["n_dropped"].chunk(0))),
            to_arrow(np.bincount(limits.star, minlength=count)),
            to_arrow(_minima_cut_off(rows, limits, count)),
            to_arrow(position[:, 0]),
            to_arrow(position[:, 1]),
            to_arrow(TIME_SCALES).take(to_arrow(time_scale)),
            to_arrow([scale.name.lower() for scale in MagScale]).take(to_arrow(mag_scale)),
        ]
        stars = pa.Table.from_arrays(
            columns, schema=pa.schema([*curves.stars.schema, *STAR_FIELDS])
        )
        return replace(curves, stars=stars, in_magnitudes=in_magnitudes)

    def finish(self) -> None:
        if self.options.band is not None and not self.found_band:
            raise GpuvarError(no_such_band(self.options.band, self.codes.band.names))

    def _align(self, rows: Rows) -> None:
        # Cameras go in the order of their names, so that a tie falls the same way in any file.
        rank = np.argsort(np.argsort(self.codes.camera.names))
        curve, _ = number_pairs(rows.star, rows.band)
        shared = (np.bincount(number_pairs(curve, rows.camera)[1]) > 1)[curve]
        if shared.any():
            camera, time, value = rank[rows.camera[shared]], rows.time[shared], rows.value[shared]
            rows.value[shared] -= camera_offsets(curve[shared], camera, time, value)

    def _correct_times(
        self, rows: Rows, position: NDArray[np.float64], journal: Journal
    ) -> NDArray[np.int64]:
        """Moves times to the Sun where it can. Returns each star's place in `TIME_SCALES`."""
        count = len(position)
        if not rows.scale.any():
            return np.zeros(count, np.int64)
        if self.options.heliocentric:
            movable = (rows.scale == Scale.JD) & np.isfinite(position[:, 0])[rows.star]
            rows.time[movable] += heliocentric_delay(
                rows.time[movable], *position[rows.star[movable]].T
            )
            rows.scale[movable] = Scale.HJD
        has = np.zeros((count, len(Scale)), bool)
        has[rows.star, rows.scale] = True
        has[has[:, Scale.HJD], Scale.BJD] = False  # The two differ by seconds.
        mixed = has.sum(axis=1) > 1
        scale = np.where(mixed, TIME_SCALES.index("mixed"), has.argmax(axis=1))
        _warn(journal, mixed=mixed.sum(), JD=(scale == Scale.JD).sum() * self.options.heliocentric)
        return scale


def no_such_band(band: str, names: Iterable[str]) -> str:
    bands = ", ".join(sorted(filter(None, names)))
    known = f"the input has {bands}" if bands else "the input names no bands"
    return f"no rows in band '{band}': {known}"


def _warn(journal: Journal, **stars: int) -> None:
    journal.stars.update({WARNINGS[topic]: int(count) for topic, count in stars.items() if count})


def _used_names(band: NDArray[np.uint16], names: list[str]) -> list[str]:
    """The names by their codes, with one that is in use standing in for those that are not."""
    if not len(band):
        return []
    low, high = int(band.min()), int(band.max())
    if high - low <= FEW_BANDS:
        used = {low, high, *(code for code in range(low + 1, high) if (band == code).any())}
    else:
        used = set(np.flatnonzero(np.bincount(band)).tolist())
    return [names[code if code in used else low] for code in range(high + 1)]


def _minima_cut_off(kept: Rows, limits: Rows, count: int) -> NDArray[np.bool_]:
    """Stars that fade to the limits of exposures deep enough to show their median brightness.

    A limit far below all the detections is a failed measurement: the star was never seen to fade.
    """
    if not len(limits.star):
        return np.zeros(count, bool)
    curve, stars = number_pairs(
        np.append(kept.star, limits.star), np.append(kept.band, limits.band)
    )
    seen, unseen = curve[: len(kept.star)], curve[len(kept.star) :]
    usual, faint = (quantiles(seen, kept.value, len(stars), q)[unseen] for q in (0.5, FAINT_END))
    reach = faint + np.minimum(faint - usual, MAX_LIMIT_GAP)
    depth = np.where(np.abs(limits.value) < MAX_MAG, limits.value, np.nan)
    deep = np.bincount(limits.star[(depth > usual) & (depth <= reach)], minlength=count)
    return deep >= np.maximum(
        MIN_DEEP_LIMITS, MIN_DEEP_SHARE * np.bincount(kept.star, minlength=count)
    )
