"""The classes of the shipped model: the eight groups of Jayasinghe+2019, and constant stars."""

GROUPS = ("CEPH", "DSCT", "ECL", "M", "ROT", "RRAB", "RRC/RRD", "SR/IRR", "NONVAR")
PULSATORS = ("CEPH", "DSCT", "M", "RRAB", "RRC/RRD")
NEVER_DOUBLED = ("DSCT", "M", "RRAB", "RRC/RRD")
"""The pulsators with one minimum a period. RV Tauri stars, which are in CEPH, have two."""
LONG_PERIOD = ("M", "SR/IRR")
"""What a catalogue means by the label LPV."""
UNUSUAL = "unusual"
"""The classifier's extra answer, learnt from made outbursts, quasars and dippers."""
UNUSUAL_FROM = 0.5
"""The novelty above which a star is flagged, and has no period."""

TYPES = {
    "DSCT": ("DSCT", "HADS"),
    "RRAB": ("RRAB",),
    "RRC/RRD": ("RRC", "RRD"),
    "CEPH": ("DCEP", "DCEPS", "CWA", "CWB", "RVA"),
    "ROT": ("ROT",),
    "ECL": ("EA", "EB", "EW"),
    "SR/IRR": ("SR", "SRD", "L", "GCAS", "YSO"),
    "M": ("M",),
    "NONVAR": ("CST",),
}
"""The VSX types of each group. VAR belongs to any."""
GROUP_OF_TYPE = {kind: group for group, kinds in TYPES.items() for kind in kinds}
