"""Models of a batch at given periods: Fourier series, SuperSmoother and string lengths.

Each function takes a period a star, in days. A star whose period is NaN, or that has no status
`ok`, gets NaN. All bands are used, each less its own weighted mean, or with `main_band` only that
with most points. Mistyped dates and repeated rows are left out, as in the searches.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from gpuvar.curves import LightCurves
from gpuvar.device import Device, select_device
from gpuvar.device.declarations import constant, enumeration
from gpuvar.errors import GpuvarError
from gpuvar.periods.centred import Centred
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.methods import STRING, SUPERSMOOTHER
from gpuvar.periods.sweeps import power_at
from gpuvar.series import Series

PAPER_ORDERS = (4, 16)
"""Jayasinghe et al. (2019), section 3.3."""
BAYESIAN = 2.0
"""The `penalty` of `kernels/fit_harmonics.cu` that admits only significant harmonics."""
ANY_BASELINE = PeriodRange(1e-9, 1e9)


@dataclass(frozen=True)
class FourierFits:
    """mag = band's mean + sum over k of cosine[k] cos(k x) + sine[k] sin(k x), from k = 0, where
    x = 2 pi (time - origin) / period. Every field but `residuals` has a row a star."""

    order: np.ndarray
    """The best order; 0 for a star without a fit."""
    origin: np.ndarray
    cosine: np.ndarray
    sine: np.ndarray
    """(stars, 17), in magnitudes; 0 past the best order."""
    explained: np.ndarray
    """The share of the weighted variance that the series explains."""
    reduced_chi2: np.ndarray
    """Over the degrees of freedom; NaN without errors."""
    period_err: np.ndarray
    residuals: np.ndarray
    """Beside `curves.mag`; NaN for a row that was not used."""


def fourier_fits(
    curves: LightCurves,
    periods: ArrayLike,
    device: str | Device = "auto",
    *,
    orders: tuple[int, int] = PAPER_ORDERS,
    penalty: float = 0.0,
    main_band: bool = False,
) -> FourierFits:
    """The weighted least-squares series whose order, within `orders`, has the lowest chi-square
    per degree of freedom. A star with too few points for the lower order gets as many as fit.

    A `penalty` of 2 chooses by the Bayesian information criterion instead.
    """
    if not 1 <= orders[0] <= orders[1] <= constant("MAX_ORDER"):
        raise GpuvarError(f"orders must lie from 1 to {constant('MAX_ORDER')}, not {orders}")
    batch, frequency = _prepare(curves, periods, device, main_band)
    out = batch.launch_at(
        "fit_harmonics", frequency, min_order=orders[0], max_order=orders[1], penalty=penalty
    )
    fits = batch.device.records(out.fits, "Harmonics")
    order, stars = fits["order"], batch.stars
    fitted = np.where(order > 0, 1, np.nan)
    residuals = batch.by_row(out.residuals, order > 0)
    squares, star = (residuals / curves.mag_err) ** 2, curves.star_of_row()
    known = ~np.isnan(squares)
    counted = np.bincount(star[known], minlength=len(curves))
    chi2 = np.bincount(star[known], squares[known], len(curves))
    freedom = counted - stars["bands"] - 2 * order
    return FourierFits(
        order=order,
        origin=stars["origin"] * fitted,
        cosine=fits["cosine"] * (stars["scale"] * fitted)[:, None],
        sine=fits["sine"] * (stars["scale"] * fitted)[:, None],
        explained=fits["explained"][np.arange(len(order)), order] * fitted,
        reduced_chi2=chi2 * fitted / np.where(freedom > 0, freedom, np.nan),
        period_err=fits["error"] * fitted / frequency**2,
        residuals=residuals,
    )


def prewhiten(
    curves: LightCurves, periods: ArrayLike, device: str | Device = "auto"
) -> LightCurves:
    """The curves less a Fourier series of their significant harmonics, ready for another search.

    A star without a fit is left with no points.
    """
    orders = (1, constant("MAX_ORDER"))
    residuals = fourier_fits(curves, periods, device, orders=orders, penalty=BAYESIAN).residuals
    ids, star = curves.source_id.combine_chunks(), curves.star_of_row()
    left = LightCurves.from_rows(
        ids, star, curves.time, residuals, curves.mag_err, curves.band, curves.band_names
    )
    return replace(left, stars=curves.stars, in_magnitudes=curves.in_magnitudes)


def supersmoother_residuals(
    curves: LightCurves,
    periods: ArrayLike,
    device: str | Device = "auto",
    *,
    main_band: bool = False,
) -> np.ndarray:
    """Each magnitude less the SuperSmoother of its fold, beside `curves.mag`; NaN if not used."""
    batch, frequency = _prepare(curves, periods, device, main_band)
    out = batch.launch_at("supersmoother_residuals", frequency)
    return batch.by_row(out.residuals, frequency > 0)


def supersmoother_scores(
    curves: LightCurves,
    periods: ArrayLike,
    device: str | Device = "auto",
    *,
    main_band: bool = False,
) -> np.ndarray:
    """gatspy's score: 1 for a perfect fold, near 0 for noise. `periods` may have a row a star."""
    batch, frequency = _prepare(curves, periods, device, main_band, several=True)
    return power_at(batch, SUPERSMOOTHER, _columns(frequency)).reshape(frequency.shape)


def string_lengths(
    curves: LightCurves,
    periods: ArrayLike,
    device: str | Device = "auto",
    *,
    main_band: bool = False,
) -> np.ndarray:
    """T(phi|P) of Clarke (2002); an infinite period gives T(t). `periods` may have a row a star."""
    batch, frequency = _prepare(curves, periods, device, main_band, several=True)
    return -power_at(batch, STRING, _columns(frequency)).reshape(frequency.shape)


def _columns(frequency: np.ndarray) -> np.ndarray:
    return frequency if frequency.ndim == 2 else frequency[:, None]


def _prepare(
    curves: LightCurves,
    periods: ArrayLike,
    device: str | Device,
    main_band: bool,
    several: bool = False,
) -> tuple[Centred, np.ndarray]:
    days = np.asarray(periods, np.float64)
    if days.shape[:1] != (len(curves),) or days.ndim > 1 + several:
        raise GpuvarError(f"give a period for each of the {len(curves)} stars, not {days.shape}")
    if (days <= 0).any():
        raise GpuvarError("periods must be positive, or NaN for none")
    device = select_device(device)
    stars = device.records(Series.prepare(curves, device, ANY_BASELINE).stars, "Star").copy()
    # No grid is searched here, so none is too large.
    stars["status"][stars["status"] == enumeration("Status").index("grid_too_large")] = 0
    return Centred.of(curves, device, stars, main_band=main_band), 1 / days
