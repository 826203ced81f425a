"""The statistics of the ASAS-SN classifier, on a short curve, a shorter and a useless one."""

import numpy as np

import gpuvar
from gpuvar.periods.limits import PeriodRange
from gpuvar.series import Series

TOLERANCE = 1e-4


def run(device):
    random = np.random.default_rng(3)
    times = [np.sort(random.uniform(0, 60, n)) for n in (90, 12, 3)]
    curves = gpuvar.LightCurves.from_arrays(times, [np.sin(t) for t in times])
    series = Series.prepare(curves, device, PeriodRange())
    statistics = series.launch("magnitude_statistics", main=series.main).statistics
    return {"statistics": device.to_host(statistics).view(np.float32)}
