"""References for `Shape` of kernels/features/shape.cuh."""

import numpy as np
from features.fold import PHASES
from features.fourier import waves


def shape_features(points, fold):
    return (
        fourier_terms(fold)
        | outline(points, fold)
        | residuals(fold)
        | alternate_cycles(fold)
        | eclipses(points, fold)
        | unsteadiness(fold)
    )


def fourier_terms(fold):
    amplitude = np.abs(fold.series.terms)
    angle = np.angle(fold.series.terms)
    from_minimum = fold.series.terms * waves(fold.faintest, fold.series.orders) / fold.amplitude
    return {
        "r21": amplitude[1] / amplitude[0],
        "r31": amplitude[2] / amplitude[0],
        "r41": amplitude[3] / amplitude[0],
        "r_upper": np.hypot(amplitude[4], amplitude[5]) / amplitude[0],
        "phi21": (angle[1] - 2 * angle[0]) % (2 * np.pi),
        "phi31": (angle[2] - 3 * angle[0]) % (2 * np.pi),
        **{f"harmonic_cos_{i}": from_minimum[i].real for i in range(4)},
        **{f"harmonic_sin_{i}": -from_minimum[i].imag for i in range(4)},
    }


def outline(points, fold):
    return {
        **{f"profile_{i}": fold.dimming(fold.faintest + (i + 0.5) / 12) for i in range(12)},
        "rise": (fold.brightest - fold.faintest) % 1,
        "faint_fraction": np.mean(fold.dimming(PHASES) > 1 / 2),
        "bright_fraction": np.mean(fold.dimming(PHASES) < 1 / 4),
        "model_range": fold.amplitude / np.ptp(np.quantile(points.value, [0.05, 0.95])),
    }


def residuals(fold):
    def relative_near(phase):
        # One average point is added, so that a gap in phase gives 1.
        near = fold.residual[phase_distance(fold.phase, phase) < 0.1]
        return np.mean([*np.abs(near) / fold.mean_residual, 1])

    return {
        "residual": np.sqrt(fold.weight @ fold.residual**2) / fold.amplitude,
        "residual_at_minimum": relative_near(fold.faintest),
        "residual_at_maximum": relative_near(fold.brightest),
        "roughness": fold.median_scatter / fold.mean_residual,
        "outlier_fraction": fold.outlier.mean(),
    }


def alternate_cycles(fold):
    # The series at P has 13 parameters, and three odd harmonics have 6 more.
    freedom = max(len(fold.phase) - 19, 1)
    gained = fold.series_2p.explained
    left = fold.weight @ fold.residual**2 - gained
    odd_amplitude = np.abs(fold.series_2p.terms[::2]) / fold.amplitude
    parity = (-1) ** np.round(fold.phase - fold.faintest)
    slope = fold.at(fold.phase + 0.02) - fold.at(fold.phase - 0.02)

    def difference(phase):
        return abs(fold.added_at_2p(phase) - fold.added_at_2p(phase + 1)) / fold.amplitude

    def t_statistic(template):
        terms = fold.weight * fold.residual * parity * template
        return abs(terms.sum()) / np.linalg.norm(terms)

    return {
        "odd_significance": np.log((gained / 6) / (left / freedom)),
        **{f"odd_amplitude_{i}": odd_amplitude[i] for i in range(3)},
        "minima_difference": difference(fold.faintest),
        "maxima_difference": difference(fold.brightest),
        "minima_significance": t_statistic(fold.dimming(fold.phase) ** 4),
        "shift_significance": t_statistic(slope),
    }


def eclipses(points, fold):
    """A running median repeats its values. Of equally deep points, the earliest counts."""
    depth = fold.running_median - np.median(points.value)
    primary = depth.argmax()
    separation = phase_distance(fold.phase / 2, fold.phase[primary] / 2)
    opposite = separation > 1 / 4
    secondary = np.where(opposite, depth, -np.inf).argmax()
    return {
        "eclipse_depth": depth[primary] / fold.amplitude,
        "eclipse_ratio": depth[secondary] / depth[primary],
        "eclipse_offset": 1 / 2 - separation[secondary],
        "eclipse_width": np.mean(~opposite & (depth > depth[primary] / 2)),
    }


def unsteadiness(fold):
    """The six spans hold equally many points, and each is taken to hold a sixth of the weight."""
    edges = np.arange(1, 6) * len(fold.phase) // 6

    def rms_beyond_noise(template):
        spans = np.split(6 * fold.weight * fold.residual * template, edges)
        variance = np.mean([abs(terms.sum()) ** 2 - np.sum(np.abs(terms) ** 2) for terms in spans])
        return np.sign(variance) * np.sqrt(abs(variance))

    return {
        "modulation": rms_beyond_noise(2 * waves(fold.phase, 1)) / fold.amplitude,
        "drift": rms_beyond_noise(1) / fold.amplitude,
    }


def phase_distance(a, b):
    return np.abs((a - b + 0.5) % 1 - 0.5)
