"""What the rules need of each light curve, measured on the device before any rule has spoken."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Self

import numpy as np

from gpuvar.device import Array, Device
from gpuvar.device.declarations import descriptions
from gpuvar.inference.forest import Forest
from gpuvar.periods.aliases import launch_aliases
from gpuvar.periods.series import Series
from gpuvar.taxonomy import GROUPS
from gpuvar.types.thresholds import Thresholds


def shape_names() -> list[str]:
    return list(descriptions("EclipseShape"))


def upload_groups(classes: Sequence[str], device: Device) -> Array:
    """Each class as a `Group` of `kernels/search/plan.cu`."""
    codes = [GROUPS.index(name) if name in GROUPS else len(GROUPS) for name in classes]
    return device.to_device(np.array(codes, np.int32))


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
    """(stars, 4), in the order of `gpuvar.types.verdict`."""
    shapes: Array
    """(stars, 2)"""
    binary_chances: Array
    aliases: Array

    @classmethod
    def measure(
        cls,
        series: Series,
        peaks: Array,
        chances: Array,
        groups: Array,
        thresholds: Thresholds,
        binaries: Forest,
        doubling_odds: Array = None,
        coloured: bool = False,
    ) -> Self:
        """For stars with these `Peak` records, and these chances of each of `upload_groups`.

        Given `doubling_odds`, only the folds that the rules may adopt are made. The periods of
        stars that are `coloured` may change on account of their luminosities.
        """
        device, limits, searched = series.device, thresholds.limits, series.limits
        shortest, longest = limits.double_mode.fundamental
        plan = device.launch(
            "plan_search",
            len(series),
            chances=chances,
            group_of_class=groups,
            peaks=peaks,
            classes=len(groups),
            least_ratio=limits.double_mode.period_ratio[0],
            shortest=shortest,
            longest=longest,
            slowest_giant=searched.min_frequency,
            fastest_giant=1 / max(limits.giants.min_period, searched.min_period),
        )
        second = series.launch("search_band", search=series.search, bands=plan.bands).peaks
        every_fold = doubling_odds is None
        frequency = device.launch(
            "plan_folds",
            len(series),
            group=plan.group,
            peaks=peaks,
            second=second,
            doubling_odds=device.xp.zeros(len(series), np.float32) if every_fold else doubling_odds,
            every_fold=every_fold,
            coloured=coloured,
            giant_search=thresholds.uses("giant_search"),
            fundamental_period=thresholds.uses("fundamental_period"),
            acceptance=thresholds.uses("acceptance"),
            fastest_giant=1 / limits.giants.min_period,
        ).folds
        out = regress(series, frequency)
        shapes = out.shapes.view(np.float32).reshape(-1, len(shape_names()))
        binary_chances = binaries.by_kernel(shapes, shape_names(), device)
        aliases = launch_aliases(series, plan.frequency, searched.max_frequency)
        return cls(series, second, out.summaries, out.shapes, binary_chances, aliases)
