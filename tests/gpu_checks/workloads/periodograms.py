"""Every periodogram and fit, on a short, a long, a two-band and two useless curves."""

import numpy as np

import gpuvar
from gpuvar.periods import fits
from gpuvar.periods.centred import Centred
from gpuvar.periods.methods import statistics
from gpuvar.periods.methods.sweeps import Grids, power_at, power_on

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
    batch = Centred.of_every_row(everything.take([0, 1, 4]), device)
    # Two tiles or more, and a first frequency so low that float64 must mend it.
    grids = Grids.shared(batch, 1e-3, 0.01, 5200)
    outputs = {
        "gls": device.to_host(power_on(batch, statistics.LOMB_SCARGLE, grids)),
        "fourier": fits.fourier_fits(everything, [2.513] * 5, device, orders=(2, 3)).residuals,
        "smoother": fits.supersmoother_residuals(short, periods, device),
    }
    batch, listed = Centred.of_every_row(short, device), device.to_device(np.linspace(0.3, 0.5, 37))
    for name, statistic in statistics.SEARCHES.items():
        outputs[f"listed {name}"] = device.to_host(power_at(batch, statistic, listed))

    def search(stars, method, names, **options):
        found = gpuvar.find_periods(stars, method, device, min_period=0.9, max_period=4, **options)
        return {f"{method} {name}": found[name].to_numpy() for name in ("best_period", *names)}

    days = np.arange(30.0)
    even = gpuvar.LightCurves.from_arrays([days], [np.sin(days / 0.4) + 0.1 * np.sin(days**2)])
    outputs |= search(short.take([0, 1]), "asassn", ["string_time"])
    outputs |= search(short.take([0, 1]), "gls", ["peak2_power", "period_2"], peaks=2, prewhiten=1)
    return outputs | search(even, "mhaov", [])
