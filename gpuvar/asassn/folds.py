"""What the rules need of each light curve, measured on the device before any rule has spoken."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from gpuvar.device import Array
from gpuvar.device.declarations import descriptions, dtype
from gpuvar.models.forest import DeviceForest
from gpuvar.periods.aliases import launch_aliases
from gpuvar.series import Series

STRING_ONLY = -1.0
SIDEBANDS = 0.1
"""Cycles a day. A modulated star leaves peaks this near its frequency, whose daily aliases mimic a
second mode. The search takes them in, so that they win."""
Belongs = Callable[..., Array]
"""Takes names of groups, and says on the device which stars the classifier puts in one of them."""


def membership(scores: Array, classes: Sequence[str]) -> Belongs:
    """From (stars, classes) scores, of which the highest wins."""
    highest = scores.max(axis=1)

    def belongs(*groups: str) -> Array:
        members = highest < highest
        for index, name in enumerate(classes):
            if name in groups:
                members = members | (scores[:, index] == highest)
        return members

    return belongs


def shape_names() -> list[str]:
    return list(descriptions("EclipseShape"))


def field_of(records: Array, struct: str, name: str) -> Array:
    """One field of structs that are still on the device."""
    fields: Any = dtype(struct).fields
    kind, offset = fields[name]
    return records.view(kind)[..., offset // kind.itemsize]


def second_peaks(
    series: Series, frequency: Array, belongs: Belongs, limits: SimpleNamespace
) -> Array:
    """`BandPeak`s: an RR Lyrae star's other mode, or a semi-regular star's best long period."""
    xp, periods = series.device.xp, series.limits
    least, _ = limits.double_mode.period_ratio
    shortest, longest = limits.double_mode.fundamental
    overtone = frequency > 1 / shortest
    low = xp.where(overtone, frequency * least, frequency) - SIDEBANDS
    high = xp.where(overtone, frequency, frequency / least) + SIDEBANDS
    pulsator = belongs("RRAB", "RRC/RRD") & (frequency >= 1 / longest)
    pulsator, giant = pulsator & (frequency * least <= 1 / shortest), belongs("SR/IRR")
    fastest = 1 / max(limits.giants.min_period, periods.min_period)
    bands = [
        xp.where(giant, periods.min_frequency, low),
        xp.where(giant, fastest, xp.where(pulsator, high, 0.0)),
        xp.where(giant, 0.0, frequency),
    ]
    return series.launch("search_band", search=series.search, bands=xp.stack(bands, axis=1)).peaks


def regress(series: Series, frequency: Array) -> SimpleNamespace:
    """`summaries` and `shapes` at (stars, folds) frequencies, as `regress_fold` reads them."""
    return series.device.launch(
        "regress_fold",
        frequency.size,
        {"longest": series.longest},
        stars=series.stars,
        main=series.main,
        frequency=frequency,
        folds=frequency.shape[1],
    )


@dataclass(frozen=True)
class Folds:
    """On the device. A fold that was not asked for is all zeros."""

    series: Series
    second: Array
    summaries: Array
    """(stars, 4), in the order of `gpuvar.asassn.verdict`."""
    shapes: Array
    """(stars, 2)"""
    binary_chances: Array
    aliases: Array

    @classmethod
    def measure(
        cls,
        series: Series,
        frequency: Array,
        second: Array,
        wanted: list[Array],
        forest: DeviceForest,
    ) -> "Folds":
        """`wanted` says, for each of the four folds, which stars need it."""
        device, xp = series.device, series.device.xp
        other = field_of(second, "BandPeak", "frequency")
        trials = (frequency, frequency / 2, xp.where(other > 0, other, np.nan), 0.0)
        otherwise = (np.nan, np.nan, np.nan, STRING_ONLY)
        chosen = [xp.where(*choice) for choice in zip(wanted, trials, otherwise, strict=True)]
        out = regress(series, xp.stack(chosen, axis=1))
        features = out.shapes.view(np.float32).reshape(-1, len(shape_names()))
        chances = forest.probabilities(features, device)
        aliases = launch_aliases(
            series, xp.ascontiguousarray(frequency), series.limits.max_frequency
        )
        return cls(series, second, out.summaries, out.shapes, chances, aliases)
