"""References for `Standing` of kernels/search/candidates.cuh."""

import numpy as np
from features.candidate import same_peak
from features.fourier import fit_series

HOUR = 1 / 24
POLISH_OFFSETS = np.linspace(-0.15, 0.15, 16)
"""In peak widths."""


def finalist(points, frequencies, scores, rank):
    """The index of the best-scored candidate, once the `rank` better peaks are left out."""
    for _ in range(rank):
        taken = same_peak(points, frequencies, frequencies[scores.argmax()])
        scores = np.where(taken, -np.inf, scores)
    return scores.argmax()


def standing_features(points, frequencies, scores, chosen, max_frequency):
    time, value, weight = points
    frequency = frequencies[chosen]
    baseline = np.ptp(time)
    visits = count_visits(time)
    n_effective = 1 / np.sum(weight**2)
    rival_score = scores[~same_peak(points, frequencies, frequency)].max()

    def misfit(trial, order):
        return 1 - fit_series(trial * time, value, weight, order).explained

    def false_alarm(n):
        # The probability is (number of frequencies) (1 - power)^((n - 3) / 2).
        log_trials = np.log(1 + baseline * max_frequency)
        return np.arcsinh((log_trials + (n - 3) / 2 * np.log(misfit(frequency, 1))) / 5)

    polished = min(misfit(trial, 6) for trial in frequency + POLISH_OFFSETS / baseline)
    excess = np.log(polished / min(misfit(trial, 4) for trial in frequencies))
    return {
        "rank_lead": np.clip(scores[chosen] - rival_score, -10, 10),
        "log_cycles": np.log10(min(frequency * baseline, 100)),
        "log_false_alarm": false_alarm(n_effective),
        "visit_false_alarm": false_alarm(n_effective * visits / len(time)),
        "polished_excess": excess,
        "polished_evidence": np.arcsinh(excess / 10 * visits / 2),
    }


def count_visits(time):
    """A visit lasts an hour from its first exposure."""
    visits = 0
    while len(time):
        time = time[time > time[0] + HOUR]
        visits += 1
    return visits
