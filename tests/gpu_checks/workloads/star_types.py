"""The second search, the regression and the binaries' forest, on three short curves."""

import numpy as np

import gpuvar
from gpuvar.device.declarations import dtype
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.series import Series
from gpuvar.types.folds import Folds, upload_groups
from gpuvar.types.refinement import shipped_binaries
from gpuvar.types.thresholds import Thresholds

TOLERANCE = 2e-3


def run(device):
    random = np.random.default_rng(2)
    times = [np.sort(random.uniform(0, 60, n)) for n in (70, 20, 3)]
    mags = [np.sin(17 * t) + 0.4 * np.sin(12.6 * t) + random.normal(0, 0.02, len(t)) for t in times]
    series = Series.prepare(gpuvar.LightCurves.from_arrays(times, mags), device, PeriodRange())
    peaks = np.zeros(3, dtype("Peak"))
    peaks["frequency"] = 17 / (2 * np.pi)
    chances = np.eye(3, dtype=np.float32)
    groups = upload_groups(["RRC/RRD", "SR/IRR", "ECL"], device)
    given = device.to_device(peaks), device.to_device(chances), groups
    odds = device.to_device(np.float32([1, -1, 1]))
    folds = Folds.measure(series, *given, Thresholds.read("asassn"), shipped_binaries(), odds)
    summaries, peaks = (
        device.records(folds.summaries, "FoldSummary"),
        device.records(folds.second, "BandPeak"),
    )
    return {
        **{name: summaries[name] for name in summaries.dtype.names},
        **{name: peaks[name] for name in peaks.dtype.names},
        "aliases": device.records(folds.aliases, "Alias")["rival"],
        "shapes": device.to_host(folds.shapes).view(np.float32),
        "chances": device.to_host(folds.binary_chances),
    }
