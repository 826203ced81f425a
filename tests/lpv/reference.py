"""The light-curve features of Table 1, plainly, with george and astropy."""

import numpy as np
from optional import optional

LombScargle = optional("astropy.timeseries", "LombScargle")
george = optional("george")

SHORTEST_PERIOD = 10
OVERSAMPLING = 4


def peaks(periodogram, baseline, fastest, count):
    """(power, frequency) of the highest peaks between the baseline and the frequency `fastest`."""
    step = 1 / (OVERSAMPLING * baseline)
    frequency = np.arange(OVERSAMPLING, int(fastest / step) + 1) * step
    power = np.pad(periodogram.power(frequency, assume_regular_frequency=True), 1)
    tops = np.flatnonzero((power[1:-1] >= power[:-2]) & (power[1:-1] >= power[2:]))
    found = []
    for top in frequency[tops[np.argsort(-power[tops + 1])[:count]]]:
        fine = np.linspace(max(top - step, frequency[0]), min(top + step, frequency[-1]), 64)
        zoom = periodogram.power(fine, method="cython")
        found.append((zoom.max(), fine[zoom.argmax()]))
    return sorted(found, reverse=True)


def raw_period(time, mag, err):
    return 1 / peaks(LombScargle(time, mag, err), np.ptp(time), 1 / SHORTEST_PERIOD, 1)[0][1]


def process(time, mag, err, length_scale):
    """The grid, and the mean on it and at the points."""
    kernel = np.var(mag, ddof=1) * george.kernels.Matern32Kernel(length_scale**2)
    gp = george.GP(kernel, mean=mag.mean(), white_noise=-100)
    gp.compute(time, err)
    grid = np.linspace(time[0], time[-1], 500)
    return grid, gp.predict(mag, grid, return_cov=False), gp.predict(mag, time, return_cov=False)


def chi2(time, values, err, frequency):
    model = LombScargle(time, values, err).model(time, frequency)
    return np.sum(((values - model) / err) ** 2)


def features(time, mag, err, length_scale, frequency=None):
    """`frequency` replaces the highest peak's in the chi-squares, which are steep in it."""
    n, baseline = len(time), np.ptp(time)
    grid, smooth, fitted = process(time, mag, err, length_scale)
    slope = np.diff(smooth) / np.diff(grid)
    periodogram = LombScargle(grid, 10 ** (-0.4 * (smooth - mag.mean())))
    fastest = min(1 / SHORTEST_PERIOD, 249 / baseline)
    (power, top), (rival, _) = peaks(periodogram, baseline, fastest, 2)
    flux = 10 ** (-0.4 * (mag - mag.mean()))
    flux_err = 0.4 * np.log(10) * flux * err
    redchi2 = chi2(time, flux, flux_err, frequency or top) / (n - 3)
    null = np.sum(((flux - np.average(flux, weights=flux_err**-2)) / flux_err) ** 2) / (n - 1)
    delta = (mag - mag.mean()) / err
    pairs = delta[1:] * delta[:-1]
    stetson_j = np.sum(np.sign(pairs) * np.sqrt(np.abs(pairs)))
    stetson_k = np.abs(delta).mean() / np.sqrt(np.mean(delta**2))
    return {
        "von_neumann_score": np.mean(np.diff(mag) ** 2) / np.var(mag, ddof=1),
        "per_diff_90_50": np.percentile(mag, 90) - np.median(mag),
        "L_m": stetson_j * stetson_k / 0.789,
        "ptp": np.ptp(smooth),
        "slope_min": slope.min(),
        "slope_max": slope.max(),
        "gp_score": 1 - np.var(mag) ** -1 * np.mean((mag - fitted) ** 2),
        "LSscore": power,
        "LSratio": power / rival,
        "period_ratio": 1 / (top * baseline),
        "redchi2": redchi2,
        "rednullchi2": null,
        "chi2ratio": redchi2 / null,
        "phase_chisq": chi2(time, mag, err, frequency or top),
    }
