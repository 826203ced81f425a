"""Where stars lie in the paper's period-luminosity and colour-magnitude diagrams."""

from collections.abc import Mapping, Sequence
from types import SimpleNamespace

import numpy as np

from gpuvar.matching.distances import CLOUDS
from gpuvar.matching.photometry import first_known
from gpuvar.matching.sky import separation

STAR_COLUMNS = ("ra", "dec", "w_rp", "w_jk", "modulus_err", "bp_rp", "j_k", "j_h", "j_mag", "w1_w2")
GALACTIC_POLE = np.array([192.85948, 27.12825])
POOR_MODULUS = 1.0
"""Magnitudes. A distance with a larger error is little more than a lower limit."""


class Regions:
    """A rule that overrules the classifier must hold even if the star's distance is off by its
    error. A poor parallax may hide a far greater distance, but never a much smaller one."""

    def __init__(self, stars: Mapping[str, np.ndarray], limits: SimpleNamespace) -> None:
        self.stars, self.limits = stars, limits
        self.error = np.nan_to_num(stars["modulus_err"])
        self.w_jk = first_known(stars["w_jk"], stars["w_rp"] - limits.all.w_rp_less_w_jk)
        self.brightest_w_rp = stars["w_rp"] - self.error
        self.has_gaia = np.isfinite(stars["w_rp"])
        bp_rp, giants, gcas = stars["bp_rp"], limits.giants, limits.gcas
        luminous = self.brightest_w_rp < giants.w_rp
        self.giant = luminous & (bp_rp > giants.bp_rp)
        blue = (bp_rp < gcas.blue_bp_rp) & (self.brightest_w_rp < gcas.blue_w_rp)
        self.gcas = blue | (luminous & ~self.giant)
        self.dwarf = self.has_gaia & ~self.giant & ~self.gcas
        self.excess = stars["w1_w2"] > limits.yso.w1_w2

    def below(self, line: Sequence[float], period: np.ndarray) -> np.ndarray:
        """How much fainter than a period-luminosity line each star is."""
        return self.w_jk - (line[0] * np.log10(period) + line[1])

    def fainter(self, line: Sequence[float], period: np.ndarray, by: float) -> np.ndarray:
        return self.below(line, period) - self.error > by

    def brighter(self, line: Sequence[float], period: np.ndarray, by: float) -> np.ndarray:
        return self.below(line, period) + np.minimum(self.error, POOR_MODULUS) < -by

    def cepheid_bands(self, period: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The stars within the classical band, and within that of type II."""
        c = self.limits.cepheids
        side = np.where(self.error < POOR_MODULUS, self.below(c.divide, period), np.nan)
        return (
            (side < 0) & (self.below(c.classical, period) > -c.bright_margin),
            (side >= 0) & (self.below(c.type_2, period) < c.faint_margin),
        )

    def halo(self) -> np.ndarray:
        """Far from the Galactic plane and the Magellanic Clouds, where young stars are rare."""
        ra, dec = self.stars["ra"], self.stars["dec"]
        if np.isnan(ra).all():
            return np.zeros(len(ra), bool)
        latitude = 90 - separation(ra, dec, *GALACTIC_POLE) / 3600
        halo = np.abs(latitude) > self.limits.cepheids.halo_latitude
        for cloud in CLOUDS.values():
            halo &= separation(ra, dec, *np.array(cloud.centre)) > 3600 * cloud.radius
        return halo

    def be_star(self, amplitude: np.ndarray) -> np.ndarray:
        """Nothing known of the star breaks the criteria for GCAS."""
        g, stars = self.limits.gcas, self.stars
        red = (stars["j_k"] >= g.j_k) | (stars["bp_rp"] >= g.bp_rp) | (stars["j_h"] >= g.j_h)
        return ~red & ~(amplitude < g.amplitude)
