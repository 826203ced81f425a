"""Distances from parallaxes, negative ones too, and from membership of a Magellanic Cloud."""

from dataclasses import dataclass

import numpy as np

from gpuvar.matching.sky import separation

PRIOR_SCALE = 1350.0
"""Parsecs: the scale of the exponentially decreasing space density."""
USUAL_PARALLAX_ERR = 0.03
"""Milliarcseconds, for a table without errors."""
CATALOGUE_MODULUS_ERR, MAX_MODULUS_ERR = 0.2, 5.0


@dataclass(frozen=True)
class Cloud:
    distance: float
    """Parsecs (Jayasinghe+2019, section 4.2)."""
    centre: tuple[float, float]
    radius: float
    """Degrees."""
    proper_motion: tuple[float, float]


CLOUDS = {
    "LMC": Cloud(49_970, (80.9, -69.8), 9, (1.85, 0.23)),
    "SMC": Cloud(62_100, (13.2, -72.8), 5, (0.80, -1.22)),
}
MEMBER_MOTION, MEMBER_PARALLAX = 1.3, 0.1
"""A member moves within so many mas/yr of its Cloud, with a parallax under this plus 3 errors."""


def parallax_distance(parallax: np.ndarray, error: np.ndarray) -> np.ndarray:
    """Parsecs: the mode of the posterior r^2 exp(-r / L) N(parallax; 1 / r, error).

    In u = 1 / r (as a parallax), the modes and the dip between them solve
    u^3 - parallax u^2 + 2 error^2 u - error^2 / L = 0, and the nearest is the largest root.
    """
    a, b, c = -parallax, 2 * error**2, -(error**2) * 1000 / PRIOR_SCALE
    q, r = (a**2 - 3 * b) / 9, (2 * a * a * a - 9 * a * b + 27 * c) / 54
    cube = q * q * q  # NumPy's general power is ten times slower.
    with np.errstate(invalid="ignore", divide="ignore"):
        first = -np.copysign(np.cbrt(np.abs(r) + np.sqrt(r * r - cube)), r)
        root, three = first + q / first, np.flatnonzero(r * r < cube)
        angle = np.arccos(r[three] / np.sqrt(cube[three]))
        root[three] = -2 * np.sqrt(q[three]) * np.cos((angle + 2 * np.pi) / 3)
        return 1000 / (root - a / 3)


def cloud_members(stars: dict[str, np.ndarray], error: np.ndarray) -> np.ndarray:
    """Indices into CLOUDS, or NaN: as a table says, or by position, motion and parallax."""
    cloud = stars["cloud"].copy()
    far = np.flatnonzero(stars["parallax"] < MEMBER_PARALLAX + 3 * error)
    for index, known in enumerate(CLOUDS.values()):
        pm_ra, pm_dec = known.proper_motion
        motion = np.hypot(stars["pm_ra"][far] - pm_ra, stars["pm_dec"][far] - pm_dec)
        along = far[(motion < MEMBER_MOTION) & np.isnan(cloud[far])]
        apart = separation(stars["ra"][along], stars["dec"][along], *np.array(known.centre))
        cloud[along[apart < 3600 * known.radius]] = index
    return cloud


def distances(stars: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """`cloud`, `distance` and `modulus_err`.

    A Cloud overrules a catalogue, whose Galactic prior puts its members ten times too near.
    """
    parallax = stars["parallax"]
    error = np.where(np.isnan(stars["parallax_err"]), USUAL_PARALLAX_ERR, stars["parallax_err"])
    cloud = cloud_members(stars, error)
    distance = stars["distance"]
    distance = np.where(np.isnan(distance), parallax_distance(parallax, error), distance)
    for index, known in enumerate(CLOUDS.values()):
        distance = np.where(cloud == index, known.distance, distance)
    spread = np.minimum(5 / np.log(10) * error / np.maximum(parallax, 1e-9), MAX_MODULUS_ERR)
    spread = np.where(np.isnan(spread) | np.isfinite(cloud), CATALOGUE_MODULUS_ERR, spread)
    spread[np.isnan(distance)] = np.nan
    return {"cloud": cloud, "distance": distance, "modulus_err": spread}
