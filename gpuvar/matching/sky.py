"""Angles on the sky. Positions are in degrees, and separations in arcseconds."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from gpuvar.matching.quantities import INFRARED_RADIUS

REACH = INFRARED_RADIUS / 3600
"""Degrees. Zones of declination are twice as high, so a star's matches lie in at most two."""
ZONE_STRIDE = 512
MAX_PAIRS = 1 << 20
"""So many are compared at a time, however crowded the field."""


def separation(
    ra: np.ndarray, dec: np.ndarray, other_ra: np.ndarray, other_dec: np.ndarray
) -> np.ndarray:
    """By the haversine formula."""
    across = np.cos(np.radians(dec)) * np.cos(np.radians(other_dec))
    half = np.sin(np.radians(dec - other_dec) / 2) ** 2
    half = half + across * np.sin(np.radians(ra - other_ra) / 2) ** 2
    return 3600 * np.degrees(2 * np.arcsin(np.sqrt(np.minimum(half, 1))))


def zone_keys(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    """Numbers that sort positions by zone, and within a zone by right ascension."""
    return np.floor(dec / (2 * REACH)) * ZONE_STRIDE + ra % 360


def neighbours(
    keys: np.ndarray, ra: np.ndarray, dec: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Stars, and places in the sorted `zone_keys`: every pair within `REACH`, and some beyond."""
    star = np.argsort(zone_keys(ra, dec - REACH))  # A search for keys in order stays in the cache.
    ra, dec = ra[star] % 360, dec[star]
    zone = np.floor((dec - REACH) / (2 * REACH)) * ZONE_STRIDE
    width = np.minimum(1.01 * REACH / np.cos(np.radians(np.minimum(np.abs(dec) + REACH, 90))), 180)
    # A window that crosses 0 or 360 degrees is searched again from the other side.
    again = np.flatnonzero((ra < width) | (ra + width >= 360))
    ra = np.append(ra, ra[again] + np.where(ra[again] < 180, 360, -360))
    star, zone, width = (np.append(values, values[again]) for values in (star, zone, width))
    for base in (zone, zone + ZONE_STRIDE):
        start = np.searchsorted(keys, base + np.maximum(ra - width, 0))
        counts = np.searchsorted(keys, base + np.minimum(ra + width, 360), "right") - start
        before = np.cumsum(counts) - counts
        cuts = np.flatnonzero(np.diff(before // MAX_PAIRS, prepend=-1))
        for some in (slice(*ends) for ends in pairwise([*cuts, len(counts)])):
            shift = np.repeat(start[some] - before[some] + before[some.start], counts[some])
            yield np.repeat(star[some], counts[some]), np.arange(len(shift)) + shift
