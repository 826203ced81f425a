"""The five 2MASS and WISE colours of Table 1."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from gpuvar.matching.photometry import first_known, star_column

COLOURS = {
    "j_h": "2MASS J - H",
    "j_k": "2MASS J - Ks",
    "w1_w2": "WISE W1 - W2",
    "w1_w4": "WISE W1 - W4",
    "w3_w4": "WISE W3 - W4",
}


def known_colours(stars: pa.Table) -> np.ndarray:
    """(stars, colours): each as given or from its two magnitudes, else NaN."""

    def colour(name: str) -> np.ndarray:
        blue, red = (star_column(stars, f"{band}_mag") for band in name.split("_"))
        return first_known(star_column(stars, name), blue - red)

    return np.column_stack([colour(name) for name in COLOURS]).astype(np.float32)


def filled(colours: np.ndarray, medians: Mapping[str, float]) -> np.ndarray:
    """A colour without a median, which the model does not use, may stay missing."""
    usual = np.array([medians.get(name, np.nan) for name in COLOURS], np.float32)
    return np.where(np.isfinite(colours), colours, usual)
