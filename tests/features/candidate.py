"""References for `Candidate` of candidates.cuh. The points have mean 0 and variance 1."""

import numpy as np
from features.fourier import fit_series, waves

SIDEREAL_DAY = 0.99726957
STRING_POINTS = 2048


def candidate_features(points, frequencies):
    """Each feature, as an array with an entry for each frequency."""
    rows = [single_candidate(points, frequency) for frequency in frequencies]
    own = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    mean_residual = own.pop("mean_residual")
    return own | among_candidates(points, frequencies, own, mean_residual)


def single_candidate(points, frequency):
    time, value, weight = points
    phase = frequency * time
    fits = {order: fit_series(phase, value, weight, order) for order in (1, 2, 4)}
    series = fits[4]
    explained = series.explained
    window = np.abs(weight @ waves(phase, [1, 2, 3, 4])) ** 2
    first, second = series.terms[:2]
    r21 = abs(second / first)
    phi21 = np.angle(second) - 2 * np.angle(first)

    residual = value - series(phase)
    variance = weight @ residual**2
    mean_residual = weight @ np.abs(residual)
    standardised = np.sqrt(weight) * residual
    string = string_length(points, frequency)

    def share_at(multiples):
        # White noise gives |sum w r exp(i x)|^2 an expectation of sum (w r)^2.
        power = np.abs((weight * residual) @ waves(phase, multiples)) ** 2
        noise = np.sum((weight * residual) ** 2)
        return 2 * np.sum(power - noise) / variance

    return {
        "peak_log_frequency": np.log10(frequency),
        "peak_day_distance": log_day_distance(frequency),
        "peak_window": window[0],
        "peak_window_harmonics": window[1:].max(),
        "peak_power": fits[1].explained,
        "peak_explained": explained,
        "peak_second_share": (fits[2].explained - fits[1].explained) / explained,
        "peak_upper_share": (explained - fits[2].explained) / explained,
        "peak_asymmetry": -r21 * np.sin(phi21),
        "peak_sharpness": r21 * np.cos(phi21),
        "peak_overshoot": np.sum(np.abs(series.terms) ** 2) / 2 / explained,
        # The fit's nine parameters are taken off the number of points.
        "peak_significance": np.log10(-(len(time) - 9) / 2 * np.log(1 - explained)),
        "peak_fine_structure": share_at([5, 6, 7, 8]),
        "peak_alternation": share_at([0.5, 1.5, 2.5, 3.5]),
        "peak_residual_memory": standardised[1:] @ standardised[:-1] / variance,
        "peak_residual_tails": mean_residual / np.sqrt(variance),
        "peak_string": string,
        "peak_string_doubled": np.log(string_length(points, frequency / 2) / string),
        "mean_residual": mean_residual,
    }


def among_candidates(points, frequencies, own, mean_residual):
    misfit = 1 - own["peak_explained"]
    misfit_excess = log_over_lowest(misfit)
    unstructured = np.maximum(1 - own["peak_fine_structure"] - own["peak_alternation"], 0.1)
    doubled_string = own["peak_string"] * np.exp(own["peak_string_doubled"])
    rival = [misfit[~same_peak(points, frequencies, f)].min() for f in frequencies]
    best = frequencies[misfit.argmin()]
    alias = np.minimum(log_day_distance(frequencies - best), log_day_distance(frequencies + best))
    slow = own["peak_explained"][frequencies < 0.1].max(initial=0)
    return {
        "peak_misfit_excess": misfit_excess,
        "peak_misfit_evidence": misfit_excess * len(points.time) / 2,
        "peak_power_deficit": own["peak_power"] / own["peak_power"].max(),
        "peak_absolute_excess": log_over_lowest(mean_residual),
        "peak_string_excess": log_over_lowest(np.minimum(own["peak_string"], doubled_string)),
        "peak_full_excess": log_over_lowest(misfit * unstructured),
        "peak_rival_margin": np.log(rival / misfit),
        "peak_log_ratio_to_best": 0.02 * np.round(np.log2(frequencies / best) / 0.02),
        "peak_alias_of_best": np.maximum(alias, -3.5),
        "peak_slow_explained": np.full(len(frequencies), slow),
    }


def same_peak(points, frequencies, frequency):
    """Within half a peak's width, 1 / baseline."""
    return np.abs(frequencies - frequency) < 0.5 / np.ptp(points.time)


def log_over_lowest(values):
    return np.log(values / values.min())


def log_day_distance(frequency):
    cycles = frequency * SIDEREAL_DAY
    return np.log10(np.abs(cycles - np.round(cycles)) + 1e-5)


def string_length(points, frequency):
    """A long curve is thinned evenly."""
    n = len(points.time)
    step = int(np.ceil(n / STRING_POINTS))
    kept = step * np.arange(n // step)
    value = points.value[kept]
    cycles = frequency * points.time[kept]
    # Points in one 16-bit step of a float32 phase go by value, which moves the length by up to 4%.
    phase = (cycles - np.round(cycles)).astype(np.float32)
    folded = value[np.lexsort((value, np.floor((phase + 0.5) * 65535)))]
    return np.mean((folded - np.roll(folded, 1)) ** 2) / (2 * value.var())
