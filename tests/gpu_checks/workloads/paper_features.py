"""The features of the ASAS-SN classifier, on a short curve, a shorter and a useless one."""

import numpy as np

import gpuvar

TOLERANCE = 2e-3


def run(device):
    random = np.random.default_rng(3)
    times = [np.sort(random.uniform(0, 20, n)) for n in (60, 35, 3)]
    mags = [sum(np.sin(k * (2 * t + k)) / k**2 for k in range(1, 5)) for t in times]
    curves = gpuvar.LightCurves.from_arrays(
        times, [m + random.normal(0, 0.01, len(m)) for m in mags]
    )
    matrix = gpuvar.feature_matrix(curves, "asassn", device, min_period=2, max_period=5)
    return {"features": device.to_host(matrix.values)}
