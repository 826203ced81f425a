"""The features and classes of labelled curves, and fair ways to divide them."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from gpuvar.batching import map_batches
from gpuvar.curves import LightCurves
from gpuvar.device import Device
from gpuvar.models.lpv.classes import split_by_shape
from gpuvar.models.lpv.colours import known_colours
from gpuvar.models.lpv.features import feature_names, measure
from gpuvar.periods.limits import PeriodRange


@dataclass(frozen=True)
class LpvExamples:
    """An entry a curve."""

    features: np.ndarray
    """In the order of `feature_names`, with NaN for a missing colour."""
    kind: np.ndarray
    """An index into CLASSES."""
    star: np.ndarray
    """Curves of one star share a number, and so stay on one side of every split."""
    passed: np.ndarray
    """The prefilter. The others have no features."""

    @classmethod
    def measure(
        cls, curves: LightCurves, kind: np.ndarray, star: np.ndarray, device: Device
    ) -> Self:
        def job(batch: LightCurves, device: Device) -> tuple[np.ndarray, np.ndarray]:
            measured = measure(batch, device, PeriodRange())
            status = device.records(measured.stars, "Star")["status"]
            return device.to_host(measured.features), status == 0

        features, passed = map(
            np.concatenate, zip(*map_batches(job, [curves], device), strict=True)
        )
        power = features[:, feature_names().index("raw_power")]
        features = np.hstack([features, known_colours(curves.stars)])
        return cls(features, split_by_shape(kind, power), star, passed)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __getitem__(self, curves: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[curves] for field in fields(self)))

    def __len__(self) -> int:
        return len(self.kind)

    def deal(self, hands: int, random: np.random.Generator) -> np.ndarray:
        """Each curve's hand, when the stars of each class in turn are shuffled and dealt out."""
        _, first, star = np.unique(self.star, return_index=True, return_inverse=True)
        order = np.lexsort([random.random(len(first)), self.kind[first]])
        return (np.argsort(order) % hands)[star]
