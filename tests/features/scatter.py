"""References for `Scatter` of statistics.cu, of the main band and of its residuals."""

import numpy as np
from scipy import stats

LAG_EDGES_DAYS = [0.03, 0.3, 3, 12, 50, 200]


def scatter_features(time, value):
    """`value` is in units of the main band's range from the 5% to the 95% quantile."""

    def between(low, high):
        return np.ptp(np.percentile(value, [low, high]))

    spread = between(5, 95)
    held = np.clip(value - np.median(value), -2 * spread, 2 * spread)
    lag = lags(time, held)
    return {
        "log_range": np.log10(spread),
        "median_place": between(5, 50) / spread,
        "quartile_range": between(25, 75) / spread,
        "core_range": between(40, 60) / spread,
        "bright_tail": between(1, 5) / spread,
        "faint_tail": between(95, 99) / spread,
        "skew": stats.skew(held),
        "kurtosis": stats.kurtosis(held, fisher=False),
        "von_neumann": np.mean(np.diff(held) ** 2) / held.var(),
        "trend": np.corrcoef(time, held)[0, 1] ** 2,
        **{f"lag_{i}": lag[i] for i in range(7)},
    }


def residual_scatter_features(time, residual):
    of_residuals = scatter_features(time, residual)
    return {
        "residual_log_range": of_residuals["log_range"],
        "residual_median_place": of_residuals["median_place"],
        "residual_quartile_range": of_residuals["quartile_range"],
        "residual_core_range": of_residuals["core_range"],
        "residual_bright_tail": of_residuals["bright_tail"],
        "residual_faint_tail": of_residuals["faint_tail"],
        "residual_skew": of_residuals["skew"],
        "residual_kurtosis": of_residuals["kurtosis"],
        "residual_von_neumann": of_residuals["von_neumann"],
        "residual_trend": of_residuals["trend"],
        **{f"residual_lag_{i}": of_residuals[f"lag_{i}"] for i in range(7)},
    }


def lags(time, value):
    """Only pairs 1, 2, 4, 8... points apart count, with three at the next longer bin's mean."""
    first, second = np.triu_indices(len(time), 1)
    difference = np.abs(value[second] - value[first])
    sampled = np.log2(second - first) % 1 == 0
    relative = difference[sampled] / difference.mean()
    bins = np.digitize((time[second] - time[first])[sampled], LAG_EDGES_DAYS, right=True)
    means = {7: 1}
    for i in reversed(range(7)):
        means[i] = np.mean([*relative[bins == i], *3 * [means[i + 1]]])
    return means
