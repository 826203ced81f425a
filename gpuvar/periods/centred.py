"""A batch on the device as the exact periodograms take it: each band less its weighted mean."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.device import Array, Device
from gpuvar.device.declarations import constant, dtype


def upload(device: Device, struct: str, length: int, **fields: Any) -> Array:
    """An array of structs on the device. Fields that are not given are 0."""
    records = np.zeros(length, dtype(struct))
    for name, values in fields.items():
        records[name] = values
    return device.to_device(records.view(np.uint8).reshape(length, records.itemsize))


@dataclass(frozen=True)
class Centred:
    """The outputs of `kernels/centre.cu`."""

    device: Device
    stars: np.ndarray
    """The `Centred` structs of `kernels/centred.cuh`, on the host."""
    records: Array
    """The same on the device."""
    points: Array
    rows: Array

    @classmethod
    def of(
        cls,
        curves: LightCurves,
        device: Device,
        prepared: np.ndarray | None = None,
        *,
        clip: float = 0.0,
        main_band: bool = False,
    ) -> Self:
        """Every row; or, given the batch's `Star` records, the rows and stars that they accept.

        `clip` is the share of each band's magnitudes to drop at either end.
        """
        wanted = curves.n_points <= constant("MAX_POINTS")
        middle, reach, band = np.zeros(1), np.full(1, np.inf), np.full(1, -1)
        if prepared is not None:
            wanted &= prepared["status"] == 0
            middle, reach = prepared["origin"], 0.501 * prepared["span"]
            band = prepared["band"] if main_band else band
        selections = upload(
            device,
            "Selection",
            len(curves),
            earliest=np.where(wanted, middle - reach, np.inf),
            latest=np.where(wanted, middle + reach, -np.inf),
            band=band,
            unique=prepared is not None,
        )
        names = ("offsets", "time", "mag", "mag_err", "band")
        out = device.launch(
            "centre",
            len(curves),
            {"longest": int(curves.n_points[wanted].max(initial=1))},
            selections=selections,
            clip=clip,
            **{name: device.to_device(getattr(curves, name)) for name in names},
        )
        return cls(device, device.records(out.stars, "Centred"), out.stars, out.points, out.rows)

    def __len__(self) -> int:
        return len(self.stars)

    @property
    def usable(self) -> np.ndarray:
        return self.stars["n"] > 0

    @property
    def longest(self) -> int:
        return int(self.stars["n"].max(initial=1))

    def launch_at(self, kernel: str, frequency: np.ndarray, **given: Any) -> Any:
        """Run a kernel that takes one frequency a star, and skips a star whose frequency is NaN."""
        return self.device.launch(
            kernel,
            len(self),
            {"longest": self.longest},
            stars=self.records,
            points=self.points,
            frequency=self.device.to_device(np.asarray(frequency, np.float64)),
            **given,
        )

    def by_row(self, values: Array, wanted: np.ndarray) -> np.ndarray:
        """A value a point, as magnitudes beside the batch's rows. NaN where a row was not used."""
        counts = self.stars["n"] * wanted
        start = np.repeat(self.stars["start"], counts)
        point = start + np.arange(len(start)) - np.repeat(np.cumsum(counts) - counts, counts)
        scaled = self.device.to_host(values)[point] * np.repeat(self.stars["scale"], counts)
        result = np.full(len(self.rows), np.nan)
        result[start + self.device.to_host(self.rows)[point]] = scaled
        return result
