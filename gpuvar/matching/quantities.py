"""What a star table may give, and what Gaia, 2MASS, WISE, IRSA and VizieR call it."""

from dataclasses import dataclass

GAIA_RADIUS, INFRARED_RADIUS = 5.0, 10.0
"""Arcseconds (Jayasinghe+2019, section 3.1)."""


@dataclass(frozen=True)
class Quantity:
    unit: str
    description: str
    spellings: tuple[str, ...] = ()
    """Patterns of names without case or punctuation, the most telling first."""
    limits: tuple[float, float] = (-15, 40)
    """A value outside them, such as 99.99 or -999, stands for a missing one."""
    radius: float = GAIA_RADIUS
    error: str = ""
    """The archives' names for its error. They leave that empty for an upper limit."""


def _two_mass(band: str, letter: str) -> Quantity:
    return Quantity(
        "mag",
        f"2MASS {band}",
        (f"{letter}(mag|m|m2mass)", f"tmc{letter}mag", letter),
        radius=INFRARED_RADIUS,
        error=f"e{letter}mag|{letter}(msigcom|cmsig|msig2mass)",
    )


def _wise(band: str) -> Quantity:
    return Quantity(
        "mag",
        f"WISE {band.upper()}",
        (f"{band}(mag|mpro)", band),
        radius=INFRARED_RADIUS,
        error=f"e{band}mag|{band}(sigmpro|mproerror)",
    )


def _gaia(band: str) -> Quantity:
    return Quantity("mag", f"Gaia {band.upper()}", (f"phot{band}meanmag", f"(gaia)?{band}mag"))


def _colour(description: str, spelling: str, radius: float = INFRARED_RADIUS) -> Quantity:
    return Quantity("mag", description, (spelling,), (-9, 15), radius)


# In a cross-match service's answer, the catalogue's position is preferred to the upload's.
GIVEN = {
    "ra": Quantity(
        "deg",
        "Right ascension",
        ("ra(j2000|icrs|deg)", "ra", "(obj|coord|tmc)ra|ra0?1"),
        (-360, 360),
    ),
    "dec": Quantity(
        "deg",
        "Declination",
        ("dec?(j2000|icrs|deg)", "de(cl?)?", "(obj|coord|tmc)dec|dec0?1"),
        (-90, 90),
    ),
    "parallax": Quantity("mas", "Parallax", ("parallax|plx",), (-90, 900)),
    "parallax_err": Quantity(
        "mas", "Error of the parallax", ("(parallax|plx)err(or)?|e(plx|parallax)",), (1e-6, 90)
    ),
    "pm_ra": Quantity("mas / yr", "Proper motion in RA, times cos(dec)", ("pmra",), (-2e4, 2e4)),
    "pm_dec": Quantity("mas / yr", "Proper motion in declination", ("pmdec?",), (-2e4, 2e4)),
    "distance": Quantity(
        "pc",
        "Of the star's Magellanic Cloud, or from a catalogue, or from the parallax",
        ("distance(k?pc)?|distk?pc", "r(med)?geo|rest", "rmedphotogeo|rpgeo"),
        (1, 1e9),
    ),
    "g_mag": _gaia("g"),
    "bp_mag": _gaia("bp"),
    "rp_mag": _gaia("rp"),
    "j_mag": _two_mass("J", "j"),
    "h_mag": _two_mass("H", "h"),
    "k_mag": _two_mass("Ks", "ks?"),
    **{f"{band}_mag": _wise(band) for band in ("w1", "w2", "w3", "w4")},
    "bp_rp": _colour("Gaia BP - RP", "bprp", GAIA_RADIUS),
    "j_h": _colour("2MASS J - H", "jh"),
    "h_k": _colour("2MASS H - Ks", "hks?"),
    "j_k": _colour("2MASS J - Ks", "jks?"),
    "w1_w2": _colour("WISE W1 - W2", "w1w2"),
    "a_g": Quantity("mag", "Extinction in Gaia G", ("ag(val|gspphot)?",), (0, 40)),
    "e_bp_rp": Quantity("mag", "Reddening of BP - RP", ("ebp(min)?rp(val|gspphot)?",), (0, 20)),
    "e_b_v": Quantity("mag", "Reddening of B - V", ("ebv",), (0, 20)),
}
DERIVED = {
    "modulus_err": Quantity("mag", "Rough error of the distance modulus"),
    "abs_g": Quantity("mag", "Absolute Gaia G magnitude, not corrected for extinction"),
    "w_rp": Quantity("mag", "Absolute Wesenheit magnitude, M_RP - 1.3 (BP - RP)"),
    "w_jk": Quantity("mag", "Absolute Wesenheit magnitude, M_Ks - 0.686 (J - Ks)"),
}
COLOURS = {
    "bp_rp": ("bp_mag", "rp_mag"),
    "j_h": ("j_mag", "h_mag"),
    "h_k": ("h_mag", "k_mag"),
    "j_k": ("j_mag", "k_mag"),
    "w1_w2": ("w1_mag", "w2_mag"),
}

CLOUD = ("(magellanic)?cloud",)
SEPARATION = ("angdist|distx|r|sep(aration)?|angulardistance",)
QUALITY = "qfl|qph|phqual"
QUALITY_LETTERS = {3: ("j_mag", "h_mag", "k_mag"), 4: ("w1_mag", "w2_mag", "w3_mag", "w4_mag")}
"""A letter a band; U is an upper limit and X no measurement."""
