"""Fits the populations of `gpuvar.models.general.weighing` to the train splits of catalogues.

Usage: python -m gpuvar.training.general.colours UNSEEN CATALOGUE...

No star of the catalogue UNSEEN is used, so that it can test the result.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.stats import median_abs_deviation, siegelslopes

from gpuvar.evaluation.labels import LPV, Labels
from gpuvar.io.writing.results import read_table
from gpuvar.matching.join import StarTables
from gpuvar.matching.photometry import star_column
from gpuvar.models.general.weighing import POPULATIONS
from gpuvar.taxonomy import LONG_PERIOD

BROAD_LABELS = {
    LPV: LONG_PERIOD,
    "RR": ("RRAB", "RRC/RRD"),
    "DSCT|GDOR|SXPHE": ("DSCT",),
    "BE": ("SR/IRR",),
}
"""Labels without a group, and the groups whose colours they share."""
LEAST_SCATTER = {"bp_rp": 0.15, "j_k": 0.09, "w_rp": 0.5}
"""Users' stars are more reddened, and their distances worse, than a catalogue's."""
FEWEST_STARS, AMPLE_STARS = 7, 300


def populations(catalogue: pa.Table, unseen: pa.Table) -> Iterator[dict]:
    """One for each label of the catalogue and each quantity that enough of its stars have."""
    labels = Labels.from_table(catalogue)
    stars = StarTables.open(catalogue).join(catalogue.select(["source_id"]))
    places = stars.select(["source_id", "ra", "dec"])
    in_unseen = np.isfinite(star_column(StarTables.open(unseen).join(places), "g_mag"))
    log_cycle = np.log10(labels.period / np.where(labels.group == "ECL", 2, 1))
    for label in np.unique(labels.label).tolist():
        members = (labels.label == label) & (labels.split == "train") & ~in_unseen
        groups = BROAD_LABELS.get(label) or sorted(set(labels.group[members].tolist()) - {""})
        for name, least in LEAST_SCATTER.items():
            value = star_column(stars, name)
            known = members & np.isfinite(value)
            if known.sum() >= FEWEST_STARS:
                fitted = _fit(value[known], log_cycle[known], least)
                for group in groups:
                    yield {"group": group, "label": label, "quantity": name, **fitted}


def _fit(value: np.ndarray, log_cycle: np.ndarray, least_scatter: float) -> dict[str, float]:
    fitted = {"weight": np.sqrt(min(len(value), AMPLE_STARS))}
    periodic = np.isfinite(log_cycle)
    if periodic.mean() > 0.8:
        value, log_cycle = value[periodic], log_cycle[periodic]
        offset = log_cycle - np.median(log_cycle)
        step = 1 + len(value) // 1000
        slope = siegelslopes(value[::step], offset[::step]).slope if len(value) >= 20 else 0
        value = value - slope * offset
        spread = max(median_abs_deviation(offset, scale="normal"), 0.1)
        fitted |= {"log_cycle": np.median(log_cycle), "log_cycle_scatter": spread, "slope": slope}
    scatter = np.hypot(median_abs_deviation(value, scale="normal"), least_scatter)
    fitted |= {"centre": np.median(value), "scatter": scatter}
    return {name: round(float(number), 3) for name, number in fitted.items()}


if __name__ == "__main__":
    unseen_path, *paths = sys.argv[1:]
    rows = [
        json.dumps({"catalogue": Path(path).parent.name, **population})
        for path in paths
        for population in populations(read_table(path), read_table(unseen_path))
    ]
    POPULATIONS.write_text("[\n" + ",\n".join(rows) + "\n]\n")
