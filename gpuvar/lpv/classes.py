"""The four classes of section 3.2, and how a catalogue's labels become them."""

import numpy as np

from gpuvar.curves.arrow import distinct
from gpuvar.groups import LONG_PERIOD
from gpuvar.models.catalogues import groups_of, plain_types
from gpuvar.models.labels import LPV, Labels, among

CLASSES = {
    "LPV_I": "a long-period variable with a clean sinusoidal curve",
    "LPV_II": "a long-period variable with trends, changing amplitude or several periods",
    "VAR": "any other variable",
    "NONVAR": "a constant star",
}
LPV_I, LPV_II, VAR, NONVAR = range(len(CLASSES))
EITHER_LPV, UNLABELLED = -1, -2
MIN_PROBABILITY = 0.5
"""The catalogue holds the stars whose prob_lpv is above this (section 4)."""
ERRATIC_TYPES = ("RCB", "DYPER", "YSO", "GCAS")
"""R CrB, young and Be stars vary slowly, and some share the group SR/IRR with red giants."""
MIN_CLEAN_POWER = 0.5
"""The raw_power of a type I star. Most Miras are above it, and most semi-regulars below."""


def is_lpv(kind: np.ndarray) -> np.ndarray:
    return np.isin(kind, (LPV_I, LPV_II, EITHER_LPV))


def labelled_classes(labels: Labels) -> np.ndarray:
    """Each star's class, EITHER_LPV or UNLABELLED. A group may be a VSX type, such as SRB."""
    groups, star = distinct(labels.group)
    group = np.char.upper(np.array(groups, str))
    as_type = plain_types(group)
    rules = [(group == name, kind) for kind, name in enumerate(CLASSES)]
    rules.append((np.isin(group, (LPV, "M", "MIRA", "SR")), EITHER_LPV))
    rules = [(holds[star], kind) for holds, kind in rules] + [
        (among(labels.type, ERRATIC_TYPES) | np.isin(as_type, ERRATIC_TYPES)[star], VAR),
        (np.isin(groups_of(as_type), LONG_PERIOD)[star], EITHER_LPV),
        ((group != "")[star] | labels.other, VAR),
    ]
    conditions, kinds = zip(*rules, strict=True)
    return np.select(conditions, kinds, UNLABELLED)


def split_by_shape(kind: np.ndarray, raw_power: np.ndarray) -> np.ndarray:
    """Settles EITHER_LPV by a rule, where the paper's authors looked at each curve."""
    return np.where(kind == EITHER_LPV, np.where(raw_power >= MIN_CLEAN_POWER, LPV_I, LPV_II), kind)


def lpv_probability(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """prob_lpv, and the likelier class on the side of MIN_PROBABILITY where it falls."""
    probability = np.minimum(chances[:, LPV_I] + chances[:, LPV_II], 1)
    agrees = is_lpv(np.arange(len(CLASSES))) == (probability > MIN_PROBABILITY)[:, None]
    return probability, np.where(agrees, chances, -1).argmax(axis=1)
