"""The long-period search, on a Mira, a two-band giant without errors, and three dropped stars."""

import numpy as np

import gpuvar

TOLERANCE = 5e-3


def curves():
    random = np.random.default_rng(2)
    times = [np.sort(random.uniform(0, 300, n)) for n in (70, 90, 40, 20, 0)]
    mags = [
        10 + 0.5 * np.sin(t / 17) + 0.2 * np.cos(t / 7) + random.normal(0, 0.03, len(t))
        for t in times
    ]
    mags[2] = 10 + 0.1 * (-1) ** np.arange(40)
    errs = [random.uniform(0.02, 0.04, len(t)) for t in times]
    errs[1][:] = np.nan
    bands = ["J", np.resize(["J", "H"], 90), "J", "J", "J"]
    return gpuvar.LightCurves.from_arrays(times, mags, errs, bands=bands)


def run(device):
    table = gpuvar.classify(curves(), model="lpv", device=device)
    return {
        field.name: table[field.name].to_numpy()
        for field in table.schema
        if str(field.type) in ("float", "double")
    }
