"""Colours, Wesenheit magnitudes and the extinction correction of Jayasinghe+2019."""

import numpy as np
import pyarrow as pa
from numpy.polynomial.polynomial import polyval

from gpuvar.io.containers import cells
from gpuvar.matching.quantities import COLOURS

WESENHEIT_RP, WESENHEIT_JK = 1.3, 0.686
"""Equations 7 and 8."""
EXTINCTION = {
    "g_mag": 0.85926,
    "j_mag": 0.29434,
    "h_mag": 0.18128,
    "k_mag": 0.11838,
    "w1_mag": 0.07134,
    "w2_mag": 0.05511,
}
"""Over that in V (section 6.6)."""
R_V, G_OVER_BP_RP = 3.1, 2.0
"""A_V / E(B-V), and A_G / E(BP-RP)."""
G_RP, G_RP_COLOURS = (-0.017, 0.725, -0.130, 0.0104), (-1, 5)
G_K, G_K_COLOURS = (-0.284, 2.273, -0.247), (0.3, 2)
"""G - RP and G - Ks as polynomials in BP - RP, fitted to Cepheids, rotators and young stars."""


def first_known(*choices: np.ndarray) -> np.ndarray:
    known = choices[0]
    for other in choices[1:]:
        known = np.where(np.isnan(known), other, known)
    return known


def star_column(stars: pa.Table, name: str) -> np.ndarray:
    """A column of `LightCurves.stars`, with NaN where it is null or absent."""
    if name not in stars.column_names:
        return np.full(len(stars), np.nan)
    return cells.numbers(stars[name].combine_chunks()).values.astype(np.float64)


def colours(stars: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each as given, or from its two magnitudes, or from the other two of J, H and Ks."""
    found = {
        name: first_known(stars[name], stars[blue] - stars[red])
        for name, (blue, red) in COLOURS.items()
    }
    j_h, h_k, j_k = found["j_h"], found["h_k"], found["j_k"]
    return found | {
        "j_h": first_known(j_h, j_k - h_k),
        "h_k": first_known(h_k, j_k - j_h),
        "j_k": first_known(j_k, j_h + h_k),
    }


def absolute_magnitudes(stars: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Where RP or Ks is not given, it is estimated from G and BP - RP."""
    modulus = 5 * np.log10(stars["distance"] / 10)
    g, bp_rp = stars["g_mag"], stars["bp_rp"]
    rp = first_known(stars["rp_mag"], g - polyval(np.clip(bp_rp, *G_RP_COLOURS), G_RP))
    fitted = (bp_rp > G_K_COLOURS[0]) & (bp_rp < G_K_COLOURS[1])
    k = first_known(
        stars["k_mag"],
        stars["j_mag"] - stars["j_k"],
        np.where(fitted, g - polyval(bp_rp, G_K), np.nan),
    )
    return {
        "abs_g": g - modulus,
        "w_rp": rp - modulus - WESENHEIT_RP * bp_rp,
        "w_jk": k - modulus - WESENHEIT_JK * stars["j_k"],
    }


def dereddened(stars: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The colours without their reddening. A star without an estimate keeps its own."""
    a_g = first_known(
        stars["a_g"],
        G_OVER_BP_RP * stars["e_bp_rp"],
        R_V * EXTINCTION["g_mag"] * stars["e_b_v"],
        np.zeros(1),
    )
    excess = {
        name: a_g / EXTINCTION["g_mag"] * (EXTINCTION[blue] - EXTINCTION[red])
        for name, (blue, red) in COLOURS.items()
        if blue in EXTINCTION
    }
    excess["bp_rp"] = first_known(stars["e_bp_rp"], a_g / G_OVER_BP_RP)
    return {name: stars[name] - excess[name] for name in COLOURS}
