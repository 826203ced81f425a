"""The features of Table 2 of Jayasinghe et al. (2019), in both versions of its classifier."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.device import Array, Device
from gpuvar.device.declarations import constant, descriptions
from gpuvar.matching.photometry import star_column
from gpuvar.matching.quantities import DERIVED, GIVEN
from gpuvar.periods.centred import Centred, no_records
from gpuvar.periods.fits import PAPER_ORDERS
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.methods import statistics
from gpuvar.periods.methods.asassn import CLIP, choose_frequency
from gpuvar.periods.methods.search import Search
from gpuvar.periods.methods.sweeps import power_at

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
ORDER_FEATURES = {"best_order", "chi2_dof"}
"""They take a fit of their own."""
UNITS = dict.fromkeys(("a2", "a4", "b2", "b4"), "mag") | {f"phi{k}1": "rad" for k in (2, 3, 4)}


@cache
def feature_names() -> tuple[str, ...]:
    """In the order of `Examined.features`."""
    measured = *descriptions("FourierFeatures"), *descriptions("MagnitudeStatistics")
    return *measured, *COLOUR_FEATURES


@cache
def feature_columns() -> dict[str, tuple[str, str]]:
    """Each feature's unit and meaning, in the order of a table's columns."""
    quantities = GIVEN | DERIVED
    period, *others = (
        (name, (UNITS.get(name, ""), text))
        for struct in ("FourierFeatures", "MagnitudeStatistics")
        for name, text in descriptions(struct).items()
    )
    colours = ((name, ("mag", quantities[name].description)) for name in COLOUR_FEATURES)
    return dict([period, *colours, *others])


@dataclass(frozen=True)
class Examined:
    """A batch after the paper's search, on the device. A star without a period has NaN."""

    search: Search
    frequency: Array
    cycles: Array
    """How many like cycles the fold at that frequency holds."""
    peaks: Array
    """`Peak` records, with nothing but the frequency of one of those cycles."""
    features: Array
    """(stars, features)"""


def examine(
    curves: LightCurves, device: Device, limits: PeriodRange, wanted: Collection[str] = V1
) -> Examined:
    """Every feature is measured, but ORDER_FEATURES only if one of them is `wanted`."""
    colours = np.column_stack([star_column(curves.stars, name) for name in COLOUR_FEATURES])
    colours = device.to_device(np.clip(colours, -1e30, 1e30).astype(np.float32))
    search = Search.begin(curves, device, limits, CLIP)
    frequency = choose_frequency(search, star_column(curves.stars, "j_k")).frequency
    cycle = like_cycles(search, frequency)
    features = measure_features(search, cycle.kept, colours, wanted)
    return Examined(search, frequency, cycle.cycles, cycle.peaks, features)


def like_cycles(search: Search, frequency: Array) -> SimpleNamespace:
    """The outputs of that kernel of `kernels/asassn/paper_features.cu`."""
    batch, device = search.batch, search.batch.device
    harmonics = device.xp.arange(1.0, constant("CYCLE_HARMONICS") + 1)
    return device.launch(
        "like_cycles",
        len(batch),
        stars=batch.records,
        frequency=frequency,
        power=power_at(batch, statistics.LOMB_SCARGLE, frequency[:, None] * harmonics),
        max_frequency=search.series.limits.max_frequency,
    )


def measure_features(
    search: Search, frequency: Array, colours: Array, wanted: Collection[str] = V1
) -> Array:
    series, order = search.series, constant("PAPER_ORDER")
    main, best_fits = Centred.of(series, main_band=True), no_records(series.device, "Harmonics")
    if ORDER_FEATURES.intersection(wanted):
        best_fits = main.fit(frequency, PAPER_ORDERS, penalty=0).fits
    return series.launch(
        "paper_features",
        main=main.records,
        frequency=frequency,
        fits=main.fit(frequency, (order, order)).fits,
        best_fits=best_fits,
        n_best_fits=len(best_fits),
        statistics=series.launch("magnitude_statistics", main=series.main).statistics,
        colours=colours,
    ).features
