"""Labelled light curves: made stars, and real ones observed again under worse conditions."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from gpuvar.curves import LightCurves, to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io import read
from gpuvar.simulation.cadences import ground_cadence
from gpuvar.simulation.observing import observe
from gpuvar.taxonomy import GROUPS

MAX_ROWS = 50_000_000


def simulate(
    n_stars: int, n_points: int = 300, seed: int = 0, *, like: Any = None
) -> tuple[LightCurves, pa.Table]:
    """Stars of each group in turn, and a table of the truth.

    They have `n_points` from a made ground-based survey; or each borrows the times, bands, mean
    magnitude and errors of a random star of `like`, which is anything that `gpuvar.read` takes.
    """
    random = np.random.default_rng(seed)
    if like is not None:
        like = read(like).to_host()
        hosts = np.flatnonzero((like.n_points > 0) & like.in_magnitudes)
        if len(hosts) == 0:
            raise GpuvarError("no star has magnitudes whose cadence and noise could be borrowed")
        n_points = int(like.n_points[hosts].mean())
    if min(n_stars, n_points) < 1 or n_stars * n_points > MAX_ROWS:
        raise GpuvarError(
            f"cannot make {n_stars:,} stars of {n_points:,} points: "
            f"the measurements must number from 1 to {MAX_ROWS:,}"
        )
    if like is None:
        blank = ground_cadence(random, n_stars, n_points)
    else:
        blank = like.take(random.choice(hosts, n_stars))
        blank = replace(blank, stars=pa.table({"source_id": to_arrow(np.arange(n_stars))}))
    groups = np.resize(GROUPS, n_stars).tolist()
    curves, truth = observe(random, blank, groups, flawed=False, keep_errors=like is not None)
    return curves, truth.add_column(0, "source_id", curves.source_id)
