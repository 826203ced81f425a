"""Blank light curves: the times and errors of made surveys."""

import numpy as np

from gpuvar.curves import LightCurves, to_arrow

FIRST_NIGHT = 2458000
SIDEREAL_DAY = 0.99726957


def _blank(
    random: np.random.Generator, star: np.ndarray, day: np.ndarray, typical_err: np.ndarray
) -> LightCurves:
    err = typical_err[star] * random.lognormal(0, 0.25, len(star))
    level = 12 + np.log10(typical_err / 0.012) / 0.15
    ids, band = to_arrow(np.arange(len(typical_err))), np.zeros(len(star), np.uint8)
    return LightCurves.from_rows(ids, star, FIRST_NIGHT + day, level[star], err, band, ["V"])


def _nights(
    random: np.random.Generator, visits: np.ndarray, seasons: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each visit's star and time: from one site, in season, within hours of transit."""
    star = np.repeat(np.arange(len(visits)), visits)
    day = 365.25 * random.integers(0, seasons[star]) + random.uniform(0, 240, len(star))
    transit = (np.rint(day / SIDEREAL_DAY) + random.random(len(visits))[star]) * SIDEREAL_DAY
    return star, transit + random.uniform(-0.12, 0.12, len(star))


def ground_cadence(random: np.random.Generator, n_stars: int, n_points: int) -> LightCurves:
    """Three to eight seasons, with errors of 0.012 to 0.05 mag."""
    star, day = _nights(random, np.full(n_stars, n_points), random.integers(3, 9, n_stars))
    return _blank(random, star, day, 0.012 * 4 ** random.random(n_stars))


def any_ground_cadence(random: np.random.Generator, n_stars: int) -> LightCurves:
    """One to ten seasons, 15 to 300 visits of one to four exposures, errors of 0.005 to 0.2 mag."""
    visits = (15 * 20 ** random.random(n_stars)).astype(int)
    star, day = _nights(random, visits, random.integers(1, 11, n_stars))
    exposures = random.integers(1, 5, n_stars)[star]
    star, day = np.repeat(star, exposures), np.repeat(day, exposures)
    day += (0.002 * 15 ** random.random(n_stars))[star] * random.random(len(star))
    return _blank(random, star, day, 0.005 * 40 ** random.random(n_stars))


def space_cadence(random: np.random.Generator, n_stars: int) -> LightCurves:
    """10 to 90 days without a break, with errors of 0.1 to 10 mmag."""
    points = 1300
    star = np.repeat(np.arange(n_stars), points)
    day = np.outer(10 * 9 ** random.random(n_stars), np.arange(points) / points).ravel()
    return _blank(random, star, day, 1e-4 * 100 ** random.random(n_stars))
