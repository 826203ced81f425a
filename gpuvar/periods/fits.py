"""Models of a batch at given periods: Fourier series, SuperSmoother and string lengths.

Each function takes a period a star, in days. A star whose period is NaN, or that has no status
`ok`, gets NaN. All bands are used, each less its own weighted mean, or with `main_band` only that
with most points. Mistyped dates and repeated rows are left out, as in the searches.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from gpuvar.batching import device_for
from gpuvar.curves import LightCurves
from gpuvar.device import Array, Device
from gpuvar.device.declarations import constant
from gpuvar.errors import GpuvarError
from gpuvar.periods.centred import BAYESIAN, Centred
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.methods.statistics import STRING, SUPERSMOOTHER
from gpuvar.periods.methods.sweeps import Statistic, power_at
from gpuvar.periods.series import Series

PAPER_ORDERS = (4, 16)
"""Jayasinghe et al. (2019), section 3.3."""
ANY_BASELINE = PeriodRange(1e-9, 1e9)
FIT_COST = 0.05
"""Of a fit at one period, against the default search."""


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
    out = batch.fit(frequency, orders, penalty)
    fits, stars = batch.device.records(out.fits, "Harmonics"), batch.stars
    order = fits["order"]
    fitted = np.where(order > 0, 1, np.nan)
    unit, freedom = (
        (stars["scale"] * fitted)[:, None],
        fits["with_errors"] - stars["bands"] - 2 * order,
    )
    with np.errstate(over="ignore"):
        period_err = fits["error"] * fitted * np.square(periods, dtype=np.float64)
    return FourierFits(
        order=order,
        origin=stars["origin"] * fitted,
        cosine=fits["cosine"] * unit,
        sine=fits["sine"] * unit,
        explained=fits["explained"][np.arange(len(order)), order] * fitted,
        reduced_chi2=fits["chi2"] * fitted / np.where(freedom > 0, freedom, np.nan),
        period_err=period_err,
        residuals=batch.device.to_host(out.residuals),
    )


def prewhiten(
    curves: LightCurves, periods: ArrayLike, device: str | Device = "auto"
) -> LightCurves:
    """The curves less a Fourier series of their significant harmonics, ready for another search.

    A star without a fit is left with no points.
    """
    curves = curves.to_host()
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
    out = batch.launch("supersmoother_residuals", rows=batch.rows, frequency=frequency)
    return batch.device.to_host(out.residuals)


def supersmoother_scores(
    curves: LightCurves,
    periods: ArrayLike,
    device: str | Device = "auto",
    *,
    main_band: bool = False,
) -> np.ndarray:
    """gatspy's score: 1 for a perfect fold, near 0 for noise. `periods` may have a row a star."""
    return _power(SUPERSMOOTHER, *_prepare(curves, periods, device, main_band, several=True))


def string_lengths(
    curves: LightCurves,
    periods: ArrayLike,
    device: str | Device = "auto",
    *,
    main_band: bool = False,
) -> np.ndarray:
    """T(phi|P) of Clarke (2002); an infinite period gives T(t). `periods` may have a row a star."""
    return -_power(STRING, *_prepare(curves, periods, device, main_band, several=True))


def _power(statistic: Statistic, batch: Centred, frequency: Array) -> np.ndarray:
    rows = frequency if frequency.ndim == 2 else frequency.reshape(-1, 1)
    return batch.device.to_host(power_at(batch, statistic, rows)).reshape(frequency.shape)


def _prepare(
    curves: LightCurves,
    periods: ArrayLike,
    device: str | Device,
    main_band: bool,
    several: bool = False,
) -> tuple[Centred, Array]:
    days = np.asarray(periods, np.float64)
    if days.shape[:1] != (len(curves),) or days.ndim > 1 + several:
        raise GpuvarError(f"give a period for each of the {len(curves)} stars, not {days.shape}")
    if (days < ANY_BASELINE.min_period).any():
        raise GpuvarError(f"periods must be {ANY_BASELINE.min_period:g} d or more, or NaN for none")
    device = device_for(curves, device, cost=days.size / max(len(curves), 1) * FIT_COST)
    frequency, series = device.to_device(1 / days), Series.prepare(curves, device, ANY_BASELINE)
    return Centred.of(series, main_band=main_band), frequency
