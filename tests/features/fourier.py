"""The weighted Fourier series that the other references rest on."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class FourierSeries:
    """mean + sum over k of |c_k| cos(2 pi k phase + arg c_k)."""

    mean: float
    terms: np.ndarray
    """c_k, from k = 1."""
    explained: float
    """The weighted variance of the points, less the penalised misfit."""

    def __call__(self, phase):
        return self.mean + (waves(phase, self.orders) @ self.terms).real

    @property
    def orders(self):
        return np.arange(1, len(self.terms) + 1)


def waves(phase, orders):
    """exp(2 pi i k phase), with a column for each k."""
    return np.exp(2j * np.pi * np.multiply.outer(phase, orders))


def fit_series(phase, value, weight, order):
    """Minimises sum w (y - series)^2 + ridge sum k^2 |c_k|^2, for weights that sum to 1."""
    k = np.arange(1, order + 1)
    ridge = max(0.025 / len(value), 2e-5)
    wave = waves(phase, k)
    design = np.column_stack([np.ones(len(value)), wave.real, wave.imag])
    penalty = ridge * np.diag(np.r_[0, k, k] ** 2)
    projection = design.T @ (weight * value)
    solution = np.linalg.solve((design.T * weight) @ design + penalty, projection)
    cosine, sine = np.split(solution[1:], 2)
    explained = solution @ projection - (weight @ value) ** 2
    return FourierSeries(solution[0], cosine - 1j * sine, explained)
