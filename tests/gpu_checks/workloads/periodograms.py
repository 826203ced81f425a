"""Every periodogram and fit, on a short, a long, a two-band and two useless curves."""

import numpy as np

import gpuvar
from gpuvar.periods import fits, methods
from gpuvar.periods.centred import Centred
from gpuvar.periods.sweeps import Grids, peaks_on, power_at, power_on

TOLERANCE = 5e-3


def curves():
    random = np.random.default_rng(2)
    times = [np.sort(random.uniform(0, 30, n)) for n in (40, 0, 12, 33, 600)]
    mags = [14 + 0.3 * np.sin(t / 0.4) + random.normal(0, 0.02, len(t)) for t in times]
    mags[2][:] = 14.2
    bands = ["V", "V", "V", np.resize(["g", "r"], 33), "V"]
    errs = [random.uniform(0.01, 0.03, len(t)) for t in times]
    return gpuvar.LightCurves.from_arrays(times, mags, errs, bands=bands)


def run(device):
    everything = curves()
    short, periods = everything.take([0, 1, 2, 3]), np.full(4, 2.513)
    batch = Centred.of(everything, device)
    # Two tiles, and a first frequency so low that float64 must mend it.
    grids = Grids(np.array([0, 4]), np.full(2, 1e-3), np.full(2, 0.01), np.full(2, 2600))
    outputs = {
        "gls": power_on(batch, methods.LOMB_SCARGLE, grids),
        "gls peaks": peaks_on(batch, methods.LOMB_SCARGLE, grids).frequency[:, 0, :3],
        "fourier": fits.fourier_fits(short, periods, device, orders=(2, 3)).residuals,
        "smoother": fits.supersmoother_residuals(short, periods, device),
    }
    batch = Centred.of(short, device)
    for name, statistic in methods.SEARCHES.items():
        outputs[f"listed {name}"] = power_at(batch, statistic, np.linspace(0.3, 0.5, 37))
    found = gpuvar.find_periods(short.take([0, 1]), "asassn", device, min_period=0.9, max_period=4)
    return outputs | {name: found[name].to_numpy() for name in ("best_period", "string_time")}
