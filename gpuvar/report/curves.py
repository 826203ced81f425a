"""The gallery's light curves, packed at seven bytes a point, with other periods to try."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from gpuvar.api import find_periods
from gpuvar.curves import LightCurves
from gpuvar.device import Device
from gpuvar.errors import GpuvarError
from gpuvar.evaluation.labels import number_column
from gpuvar.plots.palette import BANDS, colours_of
from gpuvar.plots.selection import id_text, only_rows, places, with_ids

MAX_POINTS_A_STAR, PEAKS = 4_000, 3


@dataclass(frozen=True)
class Gallery:
    curves: LightCurves
    places: np.ndarray
    """Each star's place among the ids that were asked for."""
    n_points: np.ndarray
    """Before thinning."""
    peaks: np.ndarray
    """(stars, PEAKS): the periods of the highest Lomb-Scargle peaks."""

    @classmethod
    def gather(
        cls,
        batches: Iterable[LightCurves],
        ids: pa.Array,
        random: np.random.Generator,
        device: Device,
    ) -> Self:
        parts, counts = [], []
        for batch in with_ids(batches, ids):
            batch = batch.take(np.flatnonzero(batch.n_points))
            parts.append(thinned(batch, MAX_POINTS_A_STAR, random))
            counts.append(batch.n_points)
        curves = LightCurves.concatenate(parts)
        if not len(curves):
            raise GpuvarError(
                f"the input has no points of the result's stars, such as {ids[0].as_py()!r}: give "
                "the light curves, and the reading options, from which the result was made"
            )
        found = find_periods(curves, "gls", device, peaks=PEAKS)
        peaks = [number_column(found, f"peak{i + 1}_period") for i in range(PEAKS)]
        at = places(id_text(curves.stars), ids)
        return cls(curves, at, np.concatenate(counts), np.column_stack(peaks))

    def first(self, count: int) -> Self:
        """The stars that are among the first `count` asked for."""
        kept = np.flatnonzero(self.places < count)
        return type(self)(
            self.curves.take(kept), self.places[kept], self.n_points[kept], self.peaks[kept]
        )

    def packed(self, rows: np.ndarray, points: int, random: np.random.Generator) -> dict[str, Any]:
        """`rows` gives each place its row of the page. The longest curves give up points first."""
        limits = np.arange(1, MAX_POINTS_A_STAR + 1)
        totals = np.cumsum(len(self.curves) - np.searchsorted(np.sort(self.n_points), limits))
        curves = thinned(self.curves, max(int(np.searchsorted(totals, points, "right")), 1), random)
        return {
            "rows": rows[self.places].tolist(),
            "offsets": curves.offsets.tolist(),
            "thinned": (curves.n_points < self.n_points).tolist(),
            "in_magnitudes": curves.in_magnitudes.tolist(),
            "peaks": [[float(f"{p:.11g}") for p in star if p > 0] for star in self.peaks.tolist()],
            "time": _quantised(curves, curves.time, "<u4"),
            "mag": _quantised(curves, curves.mag, "<u2"),
            "band": b64encode(curves.band.tobytes()).decode(),
            "band_names": curves.band_names,
            "band_colours": _band_colours(curves),
        }


def thinned(curves: LightCurves, most: int, random: np.random.Generator) -> LightCurves:
    """At most so many points a star, at random: taking every nth could make aliases."""
    star = curves.star_of_row()
    shuffled = np.argsort(star + random.random(len(star)) / 2)
    return only_rows(curves, shuffled - curves.offsets[star] < most)


def _band_colours(curves: LightCurves) -> list[str]:
    """The commonest bands choose first."""
    order = np.argsort(-np.bincount(curves.band, minlength=len(curves.band_names)), kind="stable")
    names = [curves.band_names[code] for code in order]
    colours = dict(zip(names, colours_of(names, BANDS), strict=True))
    return [colours[name] for name in curves.band_names]


def _quantised(curves: LightCurves, values: np.ndarray, kind: str) -> dict[str, Any]:
    """Whole numbers, with each star's origin and step."""
    starts, counts = curves.offsets[:-1], curves.n_points
    low = np.minimum.reduceat(values, starts)
    step = np.maximum.reduceat(values, starts) / np.iinfo(kind).max - low / np.iinfo(kind).max
    step = np.where(step > 0, step, 1)
    codes = (values - np.repeat(low, counts)) / np.repeat(step, counts)
    packed = np.rint(np.minimum(codes, np.iinfo(kind).max)).astype(kind)
    return {"low": low.tolist(), "step": step.tolist(), "codes": b64encode(packed.data).decode()}
