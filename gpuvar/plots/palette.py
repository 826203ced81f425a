"""The colours that figures and reports share. Most are Okabe and Ito's, for colour-blind eyes."""

from collections.abc import Sequence

BLUE, ORANGE, GREEN, RED = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PINK, SKY, WINE, INDIGO = "#cc79a7", "#56b4e9", "#882255", "#332288"
OLIVE, GREY, INK = "#999933", "#999999", "#222222"
SPARE = (BLUE, RED, GREEN, PINK, ORANGE, SKY, WINE, INDIGO, OLIVE)

BANDS = {
    band: colour
    for colour, bands in {
        PINK: ("u", "U"),
        INDIGO: ("B", "BP"),
        BLUE: ("V", "W1"),
        GREEN: ("g", "G", "zg"),
        SKY: ("c",),
        RED: ("r", "R", "RP", "zr", "W2"),
        ORANGE: ("o", "J"),
        WINE: ("i", "I", "zi"),
        OLIVE: ("z",),
    }.items()
    for band in bands
}
CLASSES = {
    "CEPH": ORANGE,
    "DSCT": INDIGO,
    "ECL": GREEN,
    "M": WINE,
    "ROT": PINK,
    "RRAB": BLUE,
    "RRC/RRD": SKY,
    "SR/IRR": RED,
    "NONVAR": GREY,
    "LPV_I": WINE,
    "LPV_II": RED,
    "VAR": BLUE,
}


def colours_of(names: Sequence[str], usual: dict[str, str]) -> list[str]:
    """Each name's usual colour, or else one that no other has; grey when those run out."""
    owners = {usual[name]: name for name in reversed(names) if name in usual}
    spare = (colour for colour in SPARE if colour not in owners)
    return [
        usual[name] if owners.get(usual.get(name, "")) == name else next(spare, GREY)
        for name in names
    ]
