"""A batch on the device, cleaned and scaled for the kernels that follow."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Self

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.device import Array, Device
from gpuvar.device.declarations import constant
from gpuvar.periods.limits import PeriodRange

RAW_COLUMNS = ("offsets", "time", "mag", "mag_err", "band")


def upload(curves: LightCurves, device: Device) -> tuple[dict[str, Array], int]:
    """The batch's columns on the device, and the most rows of a star that a kernel will take."""
    curves = curves.to_host() if device.xp is np else curves
    raw = {name: device.to_device(getattr(curves, name)) for name in RAW_COLUMNS}
    return raw, min(int(curves.n_points.max(initial=1)), constant("MAX_POINTS"))


@dataclass(frozen=True)
class Series:
    """The outputs of `kernels/prepare/prepare.cu`, described in `kernels/prepare/series.cuh`."""

    device: Device
    raw: dict[str, Array]
    """The batch as it was given: `offsets`, `time`, `mag`, `mag_err` and `band`."""
    stars: Array
    search: Array
    main: Array
    limits: PeriodRange
    longest: int
    widest_grid: float
    """An upper limit on any star's baseline times its highest frequency."""

    @classmethod
    def prepare(cls, curves: LightCurves, device: Device, periods: PeriodRange) -> Self:
        span = curves.longest_baseline()
        raw, longest = upload(curves, device)
        out = device.launch(
            "prepare",
            len(curves),
            {"longest": longest},
            **raw,
            in_magnitudes=device.to_device(curves.in_magnitudes.view(np.uint8)),
            min_frequency=periods.min_frequency,
            max_frequency=periods.max_frequency,
        )
        return cls(
            device,
            raw,
            out.stars,
            out.search,
            out.main,
            periods,
            longest,
            span * periods.max_frequency,
        )

    def __len__(self) -> int:
        return len(self.stars)

    def launch(
        self, kernel: str, sizes: dict[str, int] | None = None, **given: Any
    ) -> SimpleNamespace:
        """Run a kernel that takes `stars` and does one star a job."""
        sizes = {"longest": self.longest, **(sizes or {})}
        return self.device.launch(kernel, len(self), sizes, stars=self.stars, **given)
