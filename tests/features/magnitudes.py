"""References for `Magnitudes` of kernels/features/shape.cuh."""

import numpy as np
from features.fold import MIN_SMOOTHED


def magnitude_features(mag, mag_err, fold):
    """`mag` and `mag_err` are the main band's, as given. The fold's unit is their spread."""
    spread = np.ptp(np.quantile(mag, [0.05, 0.95]))
    scatter = fold.mean_residual * spread
    return {
        "log_amplitude": np.log10(fold_range(fold) * spread),
        "log_spread": np.log10(spread),
        "log_scatter": np.log10(scatter),
        "spread_over_err": np.log10(spread / np.median(mag_err)),
        "scatter_over_err": np.log10(scatter / np.median(mag_err)),
    }


def fold_range(fold):
    """The series' range, deepened to an eclipse that it blunts, and held within the points'."""
    faint = fold.at(fold.faintest)
    if len(fold.phase) >= MIN_SMOOTHED:
        faint = max(faint, fold.running_median.max() - 1.5 * fold.median_scatter)
    extremes = [fold.at(fold.brightest), faint]
    return np.ptp(np.clip(extremes, fold.cleaned.min(), fold.cleaned.max()))
