"""Labelled light curves: made stars, and real ones observed again under worse conditions."""

import numpy as np
import pyarrow as pa

from gpuvar.curves import LightCurves
from gpuvar.errors import GpuvarError
from gpuvar.groups import GROUPS
from gpuvar.simulation.observing import ground_cadence, observe

MAX_ROWS = 50_000_000


def simulate(n_stars: int, n_points: int = 300, seed: int = 0) -> tuple[LightCurves, pa.Table]:
    """Stars of each group in turn, as a ground-based survey sees them, and a table of the truth."""
    if min(n_stars, n_points) < 1 or n_stars * n_points > MAX_ROWS:
        raise GpuvarError(
            f"cannot make {n_stars:,} stars of {n_points:,} points: "
            f"the measurements must number from 1 to {MAX_ROWS:,}"
        )
    random = np.random.default_rng(seed)
    groups = np.resize(GROUPS, n_stars).tolist()
    curves, truth = observe(random, ground_cadence(random, n_stars, n_points), groups, flawed=False)
    return curves, truth.add_column(0, "source_id", curves.source_id)
