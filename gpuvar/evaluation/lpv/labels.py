"""How a catalogue's labels become the four classes of the long-period search."""

import numpy as np

from gpuvar.curves.arrow import distinct
from gpuvar.evaluation.catalogues import groups_of, plain_types
from gpuvar.evaluation.labels import LPV, Labels, among
from gpuvar.models.lpv.classes import CLASSES, EITHER_LPV, UNLABELLED, VAR
from gpuvar.taxonomy import LONG_PERIOD

ERRATIC_TYPES = ("RCB", "DYPER", "YSO", "GCAS")
"""R CrB, young and Be stars vary slowly, and some share the group SR/IRR with red giants."""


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
