"""Angles on the sky. Positions are in degrees, and separations in arcseconds."""

import numpy as np


def unit_vectors(ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
    ra, dec = np.radians(ra), np.radians(dec)
    return np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], axis=-1)


def chord(arcseconds: float) -> float:
    return 2 * np.sin(np.radians(arcseconds / 3600) / 2)


def separation(
    ra: np.ndarray, dec: np.ndarray, other_ra: np.ndarray, other_dec: np.ndarray
) -> np.ndarray:
    length = np.linalg.norm(unit_vectors(ra, dec) - unit_vectors(other_ra, other_dec), axis=-1)
    return 3600 * np.degrees(2 * np.arcsin(np.minimum(length / 2, 1)))
