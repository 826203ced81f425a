"""The default search and its features, on a short, a long, a two-band and three useless curves."""

import numpy as np
import pyarrow as pa

import gpuvar
from gpuvar.models.recipes import open_model
from gpuvar.periods.limits import PeriodRange

TOLERANCE = 5e-3


def curves():
    random = np.random.default_rng(1)
    times = [np.sort(random.uniform(0, 60, n)) for n in (70, 800, 45, 3, 0, 12)]
    mags = [
        14 + 0.3 * np.sin(t / 0.09) + 0.1 * np.cos(2 * t / 0.09) + random.normal(0, 0.02, len(t))
        for t in times
    ]
    mags[-1][:] = 14.2
    bands = ["V", "V", np.resize(["g", "r"], 45), "V", "V", "V"]
    errs = [random.uniform(0.01, 0.03, len(t)) for t in times]
    return gpuvar.LightCurves.from_arrays(times, mags, errs, bands=bands)


def run(device):
    colours = pa.table({"source_id": [0, 2], "bp_rp": [0.6, None], "j_k": [0.3, 0.4]})
    table = gpuvar.extract_features(curves(), device=device, stars=colours)
    classes = open_model("general", PeriodRange()).reclassify(table, device)
    table = table.append_column("probability", classes["probability"])
    # These compare the chosen peak with rivals, which are noise that rounding can swap.
    fickle = ("peak_rival_margin", "peak_slow_explained", "peak_misfit_evidence", "rank_lead")
    return {
        field.name: table[field.name].to_numpy()
        for field in table.schema
        if str(field.type) in ("float", "double") and field.name not in fickle
    }
