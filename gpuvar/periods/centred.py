"""A batch on the device as the exact periodograms take it: each band less its weighted mean."""

from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.device import Array, Device
from gpuvar.device.declarations import dtype
from gpuvar.periods.series import Series, upload

BAYESIAN = 2.0
"""The `penalty` of the kernel `fit_harmonics` that admits only significant harmonics."""


def no_records(device: Device, struct: str) -> Array:
    """For an array of structs that a kernel will not read."""
    return device.xp.empty((0, dtype(struct).itemsize), np.uint8)


@dataclass(frozen=True)
class Centred:
    """The outputs of `kernels/prepare/centre.cu`."""

    device: Device
    longest: int
    mag_err: Array
    records: Array
    """The `Centred` structs of `kernels/prepare/centred.cuh`."""
    points: Array
    rows: Array

    @classmethod
    def of(
        cls, series: Series, *, clip: float = 0.0, main_band: bool = False, mag: Array = None
    ) -> Self:
        """The stars and rows that `prepare` took, with `mag` in place of their own if it is given.

        `clip` is the share of each band's magnitudes to drop at either end.
        """
        raw = series.raw if mag is None else series.raw | {"mag": mag}
        options = {"prepared": series.stars, "choosy": 1, "main_band": main_band, "clip": clip}
        return cls._launch(series.device, raw, series.longest, options)

    @classmethod
    def of_every_row(cls, curves: LightCurves, device: Device) -> Self:
        raw, longest = upload(curves, device)
        options = {"prepared": no_records(device, "Star"), "choosy": 0, "main_band": 0, "clip": 0}
        return cls._launch(device, raw, longest, options)

    @classmethod
    def _launch(
        cls, device: Device, raw: dict[str, Array], longest: int, options: dict[str, Any]
    ) -> Self:
        stars = len(raw["offsets"]) - 1
        out = device.launch("centre", stars, {"stars": stars}, **raw, **options, longest=longest)
        return cls(device, longest, raw["mag_err"], out.stars, out.points, out.rows)

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def stars(self) -> np.ndarray:
        """The records on the host, which waits for the device."""
        return self.device.records(self.records, "Centred")

    def launch(
        self, kernel: str, sizes: dict[str, int] | None = None, pieces_a_star: int = 1, **given: Any
    ) -> SimpleNamespace:
        """Run a kernel that takes `stars` and `points`."""
        sizes = {"longest": self.longest, **(sizes or {})}
        jobs = len(self) * pieces_a_star
        return self.device.launch(
            kernel, jobs, sizes, stars=self.records, points=self.points, **given
        )

    def fit(
        self, frequency: Array, orders: tuple[int, int], penalty: float = BAYESIAN
    ) -> SimpleNamespace:
        """The outputs of `kernels/periodograms/fit_harmonics.cu`, at a frequency a star or NaN."""
        return self.launch(
            "fit_harmonics",
            rows=self.rows,
            mag_err=self.mag_err,
            frequency=frequency,
            min_order=orders[0],
            max_order=orders[1],
            penalty=penalty,
        )
