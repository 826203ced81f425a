"""Figures from light curves, for a notebook or for files."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from gpuvar.api import classify
from gpuvar.curves import LightCurves, to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io import read
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange
from gpuvar.plots.selection import id_text, open_result, places, with_ids
from gpuvar.plots.star import Star

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".pdf", ".svg")
MAX_SHEET = 24


def plot(
    curves: Any,
    result: Any = None,
    *,
    source_id: Any = None,
    period: float | None = None,
    min_period: float = MIN_PERIOD,
    max_period: float = MAX_PERIOD,
    **options: Any,
) -> "Figure":
    """One star's fold, probabilities, light curve and periodogram, as a matplotlib figure.

    `source_id` picks the star, if there are several. `result` is a table from `classify` or
    `find_periods`, or its path; without it the star is classified here, with `options` such as
    `model` and `stars`. `period` folds at a period of your own.
    """
    from gpuvar.plots.figure import star_figure

    curves, limits = read(curves).to_host(), PeriodRange(min_period, max_period)
    if source_id is not None:
        curves = named_stars([curves], [str(source_id)])
    if len(curves) != 1:
        raise GpuvarError(f"there are {len(curves):,} stars: pick one with source_id=")
    return star_figure(describe(curves, result, period, limits, **options)[0], limits)


def named_stars(batches: Iterable[LightCurves], ids: Sequence[str]) -> LightCurves:
    """These stars, in this order."""
    wanted = to_arrow(list(dict.fromkeys(ids)))
    found = LightCurves.concatenate(list(with_ids(batches, wanted)))
    return found.take(_all_found(wanted, found.stars, "the input; `gpuvar classify` lists its ids"))


def first_stars(batches: Iterable[LightCurves], most: int) -> tuple[LightCurves, bool]:
    """The first stars, and whether there are more."""
    parts, room = [], most
    for batch in batches:
        parts.append(batch.take(np.arange(min(len(batch), room))))
        if (room := room - len(batch)) < 0:
            break
    return LightCurves.concatenate(parts), room < 0


def describe(
    curves: LightCurves, result: Any, period: float | None, limits: PeriodRange, **options: Any
) -> list[Star]:
    """Each star with its row of `result`, or of a classification made now."""
    if period is not None and not 0 < period < math.inf:
        raise GpuvarError(f"the period to fold at must be positive, not {period}")
    if result is None:
        table = classify(
            curves, min_period=limits.min_period, max_period=limits.max_period, **options
        )
    else:
        table = open_result(result)
        where = "the result; give the result of these light curves, or none"
        table = table.take(to_arrow(_all_found(id_text(curves.stars), table, where)))
    return [
        Star.of(curves.take([i]), row | {"fold_period": period}, period)
        for i, row in enumerate(table.to_pylist())
    ]


def save(stars: Sequence[Star], path: Path, limits: PeriodRange, dpi: int) -> list[Path]:
    """A PDF has a page a star. In another format, several stars get a file each beside `path`,
    and `path` is a sheet of their folds. Returns the stars' own files."""
    from gpuvar.plots.figure import save_figure, save_pages, sheet_figure, star_figure

    if path.suffix.lower() == ".pdf":
        save_pages((star_figure(star, limits) for star in stars), path, dpi)
        return [path]
    paths = [path] if len(stars) == 1 else _own_files(stars, path)
    for star, own in zip(stars, paths, strict=True):
        save_figure(star_figure(star, limits), own, dpi)
    if len(stars) > 1:
        save_figure(sheet_figure(stars[:MAX_SHEET]), path, dpi)
    return paths


def _own_files(stars: Sequence[Star], path: Path) -> list[Path]:
    """Named after the ids, in letters that any file system takes, and distinct in any case."""
    names: dict[str, str] = {}
    for star in stars:
        name = re.sub(r"[^A-Za-z0-9.+-]+", "_", str(star.curve.source_id[0].as_py()))[:80]
        while name.lower() in names:
            name += f"_{len(names) + 1}"
        names[name.lower()] = name
    return [path.with_name(f"{path.stem}-{name}{path.suffix}") for name in names.values()]


def _all_found(ids: pa.Array, table: pa.Table, where: str) -> np.ndarray:
    rows = places(ids, id_text(table))
    if (rows < 0).any():
        raise GpuvarError(f"the star {ids[int(rows.argmin())].as_py()!r} is not in {where}")
    return rows
