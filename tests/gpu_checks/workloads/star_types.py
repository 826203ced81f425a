"""The second search, the regression and the binaries' forest, on three short curves."""

import numpy as np

import gpuvar
from gpuvar.asassn.folds import Folds, shape_names
from gpuvar.asassn.refinement import shipped_binaries
from gpuvar.periods.limits import PeriodRange
from gpuvar.series import Series

TOLERANCE = 2e-2


def run(device):
    random = np.random.default_rng(2)
    times = [np.sort(random.uniform(0, 60, n)) for n in (70, 20, 3)]
    mags = [np.sin(17 * t) + 0.4 * np.sin(12.6 * t) + random.normal(0, 0.02, len(t)) for t in times]
    series = Series.prepare(gpuvar.LightCurves.from_arrays(times, mags), device, PeriodRange())
    first = 17 / (2 * np.pi)
    bands = device.to_device(np.array([[1.8, 2.9, first], [1.8, 2.9, 0], [1.8, 2.9, 0]]))
    second = series.launch("search_band", search=series.search, bands=bands).peaks
    wanted = [
        device.to_device(np.array([True, other, True])) for other in (True, False, False, False)
    ]
    forest = shipped_binaries().on(device, shape_names())
    folds = Folds.measure(series, device.to_device(np.full(3, first)), second, wanted, forest)
    summaries, peaks = (
        device.records(folds.summaries, "FoldSummary"),
        device.records(second, "BandPeak"),
    )
    return {
        **{name: summaries[name] for name in summaries.dtype.names},
        **{name: peaks[name] for name in peaks.dtype.names},
        "shapes": device.to_host(folds.shapes).view(np.float32),
        "chances": device.to_host(folds.binary_chances),
    }
