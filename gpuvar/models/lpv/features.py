"""The prefilter and the light-curve features. Their meanings stand beside their kernels."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.device import Array, Device
from gpuvar.device.declarations import constant, descriptions, enumeration
from gpuvar.errors import GpuvarError
from gpuvar.models.lpv.colours import COLOURS
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.series import Series


@cache
def curve_features() -> dict[str, str]:
    """Each feature's meaning, in the order of `Measurements.features`."""
    structs = ("LpvScatter", "LpvProcess", "LpvSinusoid", "LpvPeak", "Scatter")
    described = {name: text for struct in structs for name, text in descriptions(struct).items()}
    del described["log_range"]  # The first of Scatter, and 0 for the main band itself.
    return described


def feature_names() -> list[str]:
    """All that a model may use."""
    return [*curve_features(), *COLOURS]


@cache
def status_names() -> tuple[str, ...]:
    """By code."""
    common = enumeration("Status")
    return (
        *common,
        *[""] * (constant("FIRST_LPV_STATUS") - len(common)),
        *enumeration("LpvStatus"),
    )


def searched_periods(limits: PeriodRange) -> PeriodRange:
    """The range of `best_period`."""
    shortest = constant("LPV_SHORTEST_PERIOD")
    if limits.max_period <= shortest:
        raise GpuvarError(
            f"the lpv search starts at periods of {shortest} d, so the longest period must be "
            f"above that, not {limits.max_period:g} d"
        )
    return PeriodRange(max(limits.min_period, shortest), limits.max_period)


@dataclass(frozen=True)
class Measurements:
    """On the device. The structs are those of the kernels' `series.cuh` and `lpv.cuh`."""

    stars: Array
    bands: Array
    best_period: Array
    smooth: Array
    """(stars, 500): the Gaussian process less the mean magnitude, first point to last."""
    features: Array
    """(stars, features), meaningful where the star's status is ok."""


def measure(curves: LightCurves, device: Device, limits: PeriodRange) -> Measurements:
    """Every kernel after the prefilter passes over the stars that it dropped."""
    series = Series.prepare(curves, device, searched_periods(limits))
    # The chi-squares need the errors as given.
    cut = series.launch("lpv_prefilter", main=series.main, **series.raw)
    launch = replace(series, stars=cut.kept).launch
    found = launch("lpv_periods", search=series.search)
    main_band = {"bands": cut.bands, "observed": cut.observed}
    fitted = launch("lpv_process", **main_band, peaks=found.peaks)
    records = [
        cut.scatter,
        fitted.process,
        launch("lpv_sinusoid", **main_band, smooth=fitted.smooth).sinusoid,
        found.peaks,
        launch("statistics", series=series.main).scatter[:, 4:],  # no log_range
    ]
    features = device.xp.concatenate(records, axis=1).view(np.float32)
    return Measurements(cut.kept, cut.bands, found.best_period, fitted.smooth, features)
