"""The features of Table 2 of Jayasinghe et al. (2019), in both versions of its classifier."""

from collections.abc import Collection
from functools import cache

import numpy as np

from gpuvar.crossmatch.photometry import star_column
from gpuvar.crossmatch.quantities import DERIVED, GIVEN
from gpuvar.curves import LightCurves
from gpuvar.device.declarations import descriptions
from gpuvar.periods.centred import Centred
from gpuvar.periods.fits import fourier_fits
from gpuvar.periods.search import Search

V1 = (
    *("log_period", "j_k", "bp_rp", "abs_g", "a2", "b2", "a4", "b4", "r41", "r31", "r21", "r32"),
    *("r42", "r43", "phi41", "phi31", "phi21", "best_order", "chi2_dof"),
    *("spread", "skew", "kurtosis", "m_test", "iqr", "high_low", "rms", "inverse_eta", "slope"),
)
V2 = (
    *("log_period", "j_k", "j_h", "bp_rp", "w1_w2", "w_rp", "w_jk", "r41", "r31", "r21"),
    *("spread", "skew", "iqr", "high_low", "rms", "sigma", "mad"),
)
COLOUR_FEATURES = ("j_k", "j_h", "bp_rp", "w1_w2", "abs_g", "w_rp", "w_jk")
ORDER = 6
"""Of the Fourier series (section 3.6)."""
RATIOS = ((4, 1), (3, 1), (2, 1), (3, 2), (4, 2), (4, 3))
PHASE_STEPS = 128
ORDER_FEATURES = {"best_order", "chi2_dof"}
"""They take a fit of their own."""


@cache
def feature_columns() -> dict[str, tuple[str, str]]:
    """Each feature's unit and meaning."""
    series = f"of the series of order {ORDER}, with phase 0 at its minimum light"
    quantities = GIVEN | DERIVED
    return {
        "log_period": (
            "",
            "log10 of the period in days: best_period, cut to one or two like cycles",
        ),
        **{name: ("mag", quantities[name].description) for name in COLOUR_FEATURES},
        **{f"a{k}": ("mag", f"Sine term {k} {series}") for k in (2, 4)},
        **{f"b{k}": ("mag", f"Cosine term {k} {series}") for k in (2, 4)},
        **{f"r{i}{j}": ("", f"Amplitude of harmonic {i} over that of {j}") for i, j in RATIOS},
        **{f"phi{k}1": ("rad", f"Phi_{k} - {k} Phi_1, with Phi = atan2(-b, a)") for k in (4, 3, 2)},
        "best_order": ("", "The order, from 4 to 16, with the lowest chi2_dof"),
        "chi2_dof": ("", "Chi-square per degree of freedom of the series of that order"),
        **{name: ("", text) for name, text in descriptions("MagnitudeStatistics").items()},
    }


def measure_features(
    curves: LightCurves, search: Search, period: np.ndarray, wanted: Collection[str] = V1
) -> dict[str, np.ndarray]:
    """Every feature, but NaN for ORDER_FEATURES unless one is `wanted`.

    Those of the light curve are NaN where the period is.
    """
    series, device = search.series, search.series.device
    statistics = series.launch("magnitude_statistics", main=series.main).statistics
    main = Centred.of(series, main_band=True)
    fitted = main.fit(device.to_device(1 / period), (ORDER, ORDER))
    fit = device.records(fitted.fits, "Harmonics")
    statistics = device.records(statistics, "MagnitudeStatistics")
    orders = dict.fromkeys(ORDER_FEATURES, np.full(len(period), np.nan))
    if ORDER_FEATURES.intersection(wanted):
        best = fourier_fits(curves, period, device, main_band=True)
        orders = {"best_order": best.order, "chi2_dof": best.reduced_chi2}

    harmonics, unit = np.arange(ORDER + 1), np.where(fit["order"] > 0, main.stars["scale"], np.nan)
    # mag = Re sum term exp(i k x)
    term = (fit["cosine"] - 1j * fit["sine"])[:, : ORDER + 1] * unit[:, None]
    turns = np.exp(2j * np.pi * np.outer(np.arange(PHASE_STEPS), harmonics) / PHASE_STEPS)
    term = term * turns[np.einsum("sk,pk->sp", term, turns).real.argmax(axis=1)]
    slope, bend = (term.imag * harmonics).sum(axis=1), (term.real * harmonics**2).sum(axis=1)
    step = -slope / np.where(bend > 0, bend, np.inf)  # Newton's, from the grid to the minimum.
    term = term * np.exp(1j * np.outer(step, harmonics))
    a, b, size = -term.imag, term.real, np.abs(term)
    angle, size = np.arctan2(-b, a), np.where(size > 0, size, np.nan)
    scale = np.where(curves.in_magnitudes, 1, np.nan)
    found = {
        "log_period": np.log10(period),
        **{f"{name}{k}": scale * part[:, k] for name, part in (("a", a), ("b", b)) for k in (2, 4)},
        **{f"r{i}{j}": size[:, i] / size[:, j] for i, j in RATIOS},
        **{f"phi{k}1": (angle[:, k] - k * angle[:, 1]) % (2 * np.pi) for k in (4, 3, 2)},
        **orders,
        **{name: statistics[name] for name in descriptions("MagnitudeStatistics")},
    }
    known = {name: np.where(np.isfinite(period + v), v, np.nan) for name, v in found.items()}
    return known | {name: star_column(curves.stars, name) for name in COLOUR_FEATURES}


def feature_matrix(features: dict[str, np.ndarray]) -> np.ndarray:
    """(stars, features), in the order of `feature_columns`."""
    columns = np.column_stack([features[name] for name in feature_columns()])
    return np.clip(columns, -1e30, 1e30).astype(np.float32)
