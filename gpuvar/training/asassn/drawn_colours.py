"""Plausible colours and luminosities for training stars that have none.

Few stars have both a labelled light curve and colours, and which colours a catalogue lists tends to
give the class away. So missing ones are drawn, and then whole surveys' worth are hidden at random.
"""

from dataclasses import dataclass

import numpy as np

from gpuvar.matching.photometry import first_known
from gpuvar.models.asassn.features import COLOUR_FEATURES


@dataclass(frozen=True)
class Population:
    bp_rp: tuple[float, float]
    """The range of the colour before reddening."""
    w_jk: tuple[float, float] = (0, 0)
    """Slope and intercept in log10 of the period, or in BP - RP if not `by_period`."""
    scatter: float = 0.4
    by_period: bool = True
    reddening: float = 0.15
    """The mean of E(BP - RP)."""
    excess: tuple[float, float] = (-0.08, 0.03)
    """The range of W1 - W2."""


GIANTS = Population((1.6, 4.6), (-1.07, -3.9), 0.7, False, 0.3, (-0.25, 0.25))
TYPE_2 = Population((0.6, 1.2), (-2.53, -1.28))
POPULATIONS = {  # Where a group or type has several, they are equally likely.
    "DSCT": [Population((0.25, 0.6), (-3.46, -2.76))],
    "RRAB": [Population((0.5, 0.75), (-3.13, -1.40))],
    "RRC/RRD": [Population((0.3, 0.55), (-3.13, -1.80))],
    "CEPH": [Population((0.7, 1.3), (-3.42, -2.75), reddening=0.7), TYPE_2],
    "EW": [Population((0.5, 1.3), (3.0, -0.7), 0.6, False)],
    "ECL": [
        Population((0.0, 1.1), (2.5, -0.3), 1.0, False, 0.25),
        Population((0.4, 1.5), (2.5, -0.3), 1.0, False),
    ],
    "ROT": [
        Population((0.75, 3.0), (1.5, 1.7), 0.7, False, excess=(-0.08, 0.15)),
        Population((1.0, 1.6), (0, 0), 1.6, False),
        Population((-0.1, 1.2), (2.0, -0.3), 1.2, False),
    ],
    "SR/IRR": [GIANTS],
    "YSO": [Population((0.8, 2.6), (0, 1.5), 1.8, False, 0.5, (0.15, 1.0))],
    "GCAS": [Population((-0.2, 0.3), (0, -3.0), 1.0, False, 0.3, (-0.05, 0.3))],
    "M": [Population((3.0, 6.5), (-4.29, 2.12), 0.6, True, 0.3, (-0.1, 0.8))],
}
J_K = (
    (-0.3, 0.0, 0.45, 0.8, 1.0, 1.4, 1.8, 3.0, 5.0, 7.0),
    (-0.15, 0.0, 0.2, 0.4, 0.52, 0.75, 0.92, 1.22, 1.45, 1.7),
)
"""J - Ks at each BP - RP. Red dwarfs stop at RED_DWARF_J_K."""
RED_DWARF_J_K = 0.88
SURVEYS = (
    ("bp_rp", "abs_g", "w_rp", "w_jk"),
    ("abs_g", "w_rp", "w_jk"),
    ("j_k", "j_h", "w_jk"),
    ("w1_w2",),
)
"""What goes missing together: Gaia, a distance, 2MASS and WISE."""
HIDDEN_SHARE = 0.3


def draw_colours(
    features: dict[str, np.ndarray],
    group: np.ndarray,
    kind: np.ndarray,
    period: np.ndarray,
    random: np.random.Generator,
) -> dict[str, np.ndarray]:
    """The features, with the missing colours drawn for the stars of the paper's eight groups."""
    drawn = {name: np.full(len(group), np.nan) for name in COLOUR_FEATURES}
    key, choice = np.where(np.isin(kind, list(POPULATIONS)), kind, group), random.random(len(group))
    for name, populations in POPULATIONS.items():
        for index, population in enumerate(populations):
            stars = (key == name) & ((choice * len(populations)).astype(int) == index)
            for column, values in _draw(population, period[stars], random).items():
                drawn[column][stars] = values
    return features | {name: first_known(features[name], drawn[name]) for name in drawn}


def _draw(
    population: Population, period: np.ndarray, random: np.random.Generator
) -> dict[str, np.ndarray]:
    n = len(period)
    intrinsic = random.uniform(*population.bp_rp, n)
    reddening, excess = (
        random.exponential(population.reddening, n),
        random.uniform(*population.excess, n),
    )
    slope, intercept = population.w_jk
    w_jk = intercept + slope * (np.log10(period) if population.by_period else intrinsic)
    w_jk += random.normal(0, population.scatter, n)
    j_k = np.interp(intrinsic, *J_K)
    j_k = np.where(w_jk > 0, np.minimum(j_k, RED_DWARF_J_K), j_k)
    j_k += 0.42 * reddening + np.maximum(excess - 0.1, 0) + random.normal(0, 0.07, n)
    bp_rp = intrinsic + reddening
    # One distance in five is poor.
    w_jk += random.normal(0, np.where(random.random(n) < 0.2, 1.0, 0.1))
    w_rp = w_jk + 0.3 * j_k + random.normal(0, 0.2, n)
    return {
        "bp_rp": bp_rp,
        "j_k": j_k,
        "j_h": 0.76 * j_k + random.normal(0, 0.05, n),
        "w1_w2": excess,
        "w_jk": w_jk,
        "w_rp": w_rp,
        "abs_g": w_rp + 1.3 * bp_rp + 1.6 * np.tanh(0.42 * bp_rp),
    }


def hide_colours(
    features: dict[str, np.ndarray], random: np.random.Generator, share: float = HIDDEN_SHARE
) -> dict[str, np.ndarray]:
    """The features as if each survey had missed this share of the stars."""
    hidden = dict(features)
    for names in (*SURVEYS, ("j_h",)):
        missed = random.random(len(features["j_k"])) < share
        hidden |= {name: np.where(missed, np.nan, hidden[name]) for name in names}
    return hidden
