"""What the trees are fitted to: colours filled in, and classes balanced (section 2.3)."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from imblearn.over_sampling import ADASYN
from imblearn.under_sampling import AllKNN

from gpuvar.models.lpv.classes import is_lpv
from gpuvar.models.lpv.colours import COLOURS, filled
from gpuvar.models.lpv.features import curve_features, feature_names
from gpuvar.training.lpv.examples import LpvExamples

NEIGHBOURS = 5
MOST_MADE = 3000
"""For a class. It balances a set of the paper's size, and keeps a large one from trebling."""
MIN_COLOURED = 10
"""A colour is used if so many LPVs have it, and so many others. Else having it is the class."""


@dataclass(frozen=True)
class TrainingSet:
    names: list[str]
    colour_medians: dict[str, float]
    features: np.ndarray
    kind: np.ndarray

    @classmethod
    def balanced(cls, examples: LpvExamples, seed: int) -> Self:
        examples = examples[examples.passed]
        medians = _colour_medians(examples)
        features = model_features(examples, medians)
        return cls([*curve_features(), *medians], medians, *resample(features, examples.kind, seed))


def _colour_medians(examples: LpvExamples) -> dict[str, float]:
    medians, lpv = {}, is_lpv(examples.kind)
    for name in COLOURS:
        colour = examples.features[:, feature_names().index(name)]
        known = np.isfinite(colour)
        if min(known[lpv].sum(), known[~lpv].sum()) >= MIN_COLOURED:
            medians[name] = float(np.median(colour[known]))
    return medians


def model_features(examples: LpvExamples, medians: dict[str, float]) -> np.ndarray:
    """The curves' features, and then the colours that have a median."""
    own, colours = np.hsplit(examples.features, [len(curve_features())])
    return np.hstack([own, filled(colours, medians)[:, [name in medians for name in COLOURS]]])


def resample(features: np.ndarray, kind: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The examples, then those that ADASYN makes for the smaller classes and allKNN lets stay.

    allKNN removes only made examples. A real star among another class's is what the trees most
    need to see.
    """
    # Neighbours are sought among features of one scale, or the chi-squares would say who is near.
    soften = np.median(np.abs(features), axis=0).astype(np.float64) + 1e-6
    spread = np.arcsinh(features / soften).std(axis=0) + 1e-6
    points = np.arcsinh(features / soften) / spread
    counts, real = np.bincount(kind), len(kind)
    parts = [(points, kind)]
    for rare in np.flatnonzero((counts > NEIGHBOURS) & (counts < counts.max())):
        wanted = {rare: min(counts.max(), counts[rare] + MOST_MADE)}
        sampler = ADASYN(sampling_strategy=wanted, n_neighbors=NEIGHBOURS, random_state=seed)
        # ADASYN raises these for a class that has no hard examples, or is nearly large enough.
        with suppress(RuntimeError, ValueError):
            more, more_kind = sampler.fit_resample(points, kind)
            parts.append((more[real:], more_kind[real:]))
    if len(parts) == 1:
        return features, kind
    points, grown = map(np.concatenate, zip(*parts, strict=True))
    cleaner = AllKNN(sampling_strategy=np.unique(grown[real:]).tolist(), allow_minority=True)
    cleaner.fit_resample(points, grown)
    made = np.sort(cleaner.sample_indices_[cleaner.sample_indices_ >= real])
    restored = (np.sinh(points[made] * spread) * soften).astype(np.float32)
    return np.vstack([features, restored]), np.append(kind, grown[made])
