"""Fits a network by gradient descent, to questions where more than one answer may be right."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from gpuvar.device.declarations import dtype
from gpuvar.inference.network import Network

FINELY_RESOLVED = ("peak_log_frequency", "log_amplitude")
"""Classes have sharp edges in these, so each also enters as a row of soft steps."""
STEPS, STEP_GAIN = 16, 0.4
BATCH, FEWEST_UPDATES = 512, 400


@dataclass(frozen=True)
class Descent:
    noise: float
    """Added to the standardised inputs, so that no decision hangs on one survey's fine print."""
    decay: float
    hidden: tuple[int, ...] = (256, 128)
    epochs: int = 20
    rate: float = 3e-3


def posterior_gap(margins: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each answer's chance, and the gradient of minus the log of the right answers' total."""
    chance = softmax(margins, axis=1)
    return chance, chance - softmax(np.where(right, margins, np.float32(-1e9)), axis=1)


def describe_inputs(sample: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Standardise each feature, and add the steps and a flag for each that can be missing."""
    inputs: list[tuple[float, ...]] = []
    for i, column in enumerate(sample.T):
        known = column[~np.isnan(column)]
        if len(known) < len(column):
            inputs.append((i, 0, 0, 0, 1))
        if len(known) == 0 or known.std() == 0:
            continue
        low, centre, high = np.quantile(known, [0.16, 0.5, 0.84])
        inputs.append((i, centre, 1 / max((high - low) / 2, 0.3 * known.std()), 1, 0))
        if names[i] in FINELY_RESOLVED:
            knots = np.quantile(known, np.linspace(0.02, 0.98, STEPS))
            slopes = 2 / np.maximum(np.gradient(knots), 1e-3)
            inputs += [(i, *step, STEP_GAIN, 0) for step in zip(knots, slopes, strict=True)]
    return np.array(inputs, dtype("NetworkInput"))


def encode(features: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """What the first layer sees."""
    z = np.clip((features[:, inputs["feature"]] - inputs["centre"]) * inputs["slope"], -1e6, 1e6)
    return np.where(np.isnan(z), inputs["if_missing"], inputs["gain"] * z / np.sqrt(1 + z * z / 9))


def fit_network(
    features: np.ndarray,
    present: np.ndarray,
    names: Sequence[str],
    right: np.ndarray,
    weight: np.ndarray,
    settings: Descent,
    random: np.random.Generator,
) -> Network:
    """Maximise the softmax probability of the `right` answers, which is (stars, rows, outputs).

    A star has the rows of `features`, (stars, rows, features), that are `present`, and its softmax
    runs over the outputs of all of them. The optimiser is Adam with decoupled weight decay.
    """
    rows = features[present]
    inputs = describe_inputs(rows[:: 1 + len(rows) // 30_000], names)
    encoded = np.ascontiguousarray(encode(rows, inputs))
    row_of = np.cumsum(present).reshape(present.shape) - 1
    weight = (weight / weight.mean() / BATCH).astype(np.float32)
    layers = [
        np.vstack([np.zeros(after), random.normal(0, before**-0.5, (before, after))], dtype="f4")
        for before, after in pairwise([len(inputs), *settings.hidden, right.shape[2]])
    ]
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
    noise = random.normal(0, settings.noise, (16 * BATCH, len(inputs))).astype(np.float32)
    updates = max(settings.epochs * len(right) // BATCH, FEWEST_UPDATES)
    order = random.permuted(
        np.resize(np.arange(len(right)), (updates * BATCH // len(right) + 1, len(right))), axis=1
    )

    for update, stars in enumerate(order.ravel()[: updates * BATCH].reshape(updates, BATCH)):
        here = present[stars]
        first = encoded[row_of[stars][here]]
        units = [first + noise[random.integers(len(noise) - len(first)) :][: len(first)]]
        for layer in layers[:-1]:
            units.append(np.maximum(units[-1] @ layer[1:] + layer[0], 0))
        margins = np.full((BATCH, *right.shape[1:]), -1e4, np.float32)
        margins[here] = units[-1] @ layers[-1][1:] + layers[-1][0]
        _, gap = posterior_gap(margins.reshape(BATCH, -1), right[stars].reshape(BATCH, -1))
        back = (gap * weight[stars, None]).reshape(margins.shape)[here]
        back[np.abs(back) < 1e-10] = 0  # Subnormal numbers are slow.

        progress = (update + 1) / updates
        rate = settings.rate * min(progress / 0.05, (1 - progress) / 0.95)
        for layer, (mean, power), below in zip(
            layers[::-1], moments[::-1], units[::-1], strict=True
        ):
            gradient = np.vstack([back.sum(axis=0), below.T @ back]) + 1e-12
            if layer is not layers[0]:
                back = (back @ layer[1:].T) * (below > 0)
            mean += 0.1 * (gradient - mean)
            power += 0.01 * (gradient**2 - power)
            layer -= rate * (mean / (np.sqrt(power) + 1e-8) + settings.decay * layer)
    return Network(tuple(names), inputs, tuple(layer.astype(np.float16) for layer in layers))
