"""The last step of the default search: fold the best few candidates, and choose among them."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpuvar.device import Array, Device
from gpuvar.device.declarations import constant
from gpuvar.inference.network import Network
from gpuvar.periods.default.candidates import Candidates
from gpuvar.periods.default.features import Measurements, feature_descriptions, measure
from gpuvar.periods.series import Series


@dataclass(frozen=True)
class Decision:
    """On the device."""

    measured: Measurements
    doubling_odds: Array
    """The log odds that the period is two cycles of the chosen frequency."""


def finalists(series: Series, candidates: Candidates, score: Array) -> list[Measurements]:
    return [measure(series, candidates, score, rank) for rank in range(constant("FINALISTS"))]


def decide(folds: Sequence[Measurements], chooser: Network, device: Device) -> Decision:
    """The chooser weighs period and class together: an alias seldom looks like any class."""
    names, stack = list(feature_descriptions()), device.xp.stack
    stars = len(folds[0].stars)
    margins = stack([chooser.margins(fold.features, names, device, fold.stars) for fold in folds])
    groups = margins.shape[-1] // 2
    out = device.launch(
        "decide",
        stars,
        entrants=stack([fold.stars for fold in folds]),
        margins=margins.reshape(len(folds), stars, 2, groups),
        all_peaks=stack([fold.peaks for fold in folds]),
        all_extremes=stack([fold.extremes for fold in folds]),
        all_features=stack([fold.features for fold in folds]),
        stars=stars,
        n_groups=groups,
        n_features=len(names),
    )
    measured = Measurements(folds[0].stars, out.peaks, out.extremes, out.features)
    return Decision(measured, out.doubling_odds)
