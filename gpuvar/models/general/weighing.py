"""Turns a classifier's margins into probabilities, given priors and colours.

Few labelled light curves come with colours, so what colours say is learnt from catalogues instead,
and kept in `colours.json`. A quantity that a star lacks says nothing.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from gpuvar.device import Array, Device
from gpuvar.device.declarations import dtype, enumeration
from gpuvar.errors import GpuvarError
from gpuvar.matching.photometry import star_column
from gpuvar.models.general.model import GeneralModel

POPULATIONS = Path(__file__).with_name("colours.json")
STARS_A_JOB = 64
WORST_LUMINOSITY_ERROR = 5


@cache
def _populations(classes: tuple[str, ...]) -> np.ndarray:
    fields = (dtype("Population").names or ())[2:]
    rows = [
        (
            classes.index(row["group"]),
            enumeration("Quantity").index(row["quantity"]),
            *(row.get(name, np.nan) for name in fields),
        )
        for row in json.loads(POPULATIONS.read_text())
        if row["group"] in classes
    ]
    return np.array(rows, dtype("Population"))


def prior_odds(
    classes: Sequence[str], shares: Sequence[float], priors: Mapping[str, float]
) -> np.ndarray:
    """The factor on each class. Those not in `priors` share the rest in their old ratios."""
    if unknown := set(priors) - set(classes):
        raise GpuvarError(f"no class {min(unknown)!r}: the model has {', '.join(classes)}")
    rest = 1 - sum(priors.values())
    if not (rest >= -1e-9 and all(share >= 0 for share in priors.values())):
        raise GpuvarError("priors are shares: none may be below 0, nor their sum above 1")
    named, trained = np.isin(classes, list(priors)), np.array(shares)
    wanted = np.array([priors.get(name, 0) for name in classes])
    odds = np.where(named, wanted / trained, max(rest, 0) / (trained[~named].sum() or 1))
    if odds.max() == 0:
        raise GpuvarError("the priors rule out every class")
    return odds


@dataclass(frozen=True)
class Weighing:
    """What weighing a batch needs, on the device."""

    model: GeneralModel
    device: Device
    arrays: dict[str, Array]

    @classmethod
    def upload(cls, model: GeneralModel, odds: np.ndarray, stars: pa.Table, device: Device) -> Self:
        variable = (np.array(model.classes) != "NONVAR") & (odds > 0)
        # Oddities are variables, and become rarer or commoner along with the others.
        shares = np.array(model.shares) * variable
        odds = np.append(odds, odds @ shares / (shares.sum() or 1))
        colours = np.zeros(len(stars), dtype("Colours"))
        colours["value"] = np.transpose([star_column(stars, q) for q in enumeration("Quantity")])
        with np.errstate(divide="ignore", invalid="ignore"):
            relative = star_column(stars, "parallax_err") / star_column(stars, "parallax")
            log_odds = np.log(odds).astype(np.float32)
        error = 5 / np.log(10) * np.abs(np.where(np.isnan(relative), 0, relative))
        colours["luminosity_error"] = np.minimum(error, WORST_LUMINOSITY_ERROR)
        arrays = {
            "colours": colours,
            "populations": _populations(model.classes),
            "log_prior_odds": log_odds,
            "variable": variable.view(np.uint8),
        }
        return cls(model, device, {name: device.to_device(a) for name, a in arrays.items()})

    def chances(self, features: Array, names: Sequence[str]) -> tuple[Array, Array]:
        """Each class's probability, and the chance that the star is unlike any class."""
        device, model = self.device, self.model
        out = device.launch(
            "weigh",
            -(-len(features) // STARS_A_JOB),
            margins=model.classifier.margins(features, names, device),
            features=features,
            n_features=len(names),
            log_frequency_column=names.index("peak_log_frequency"),
            **self.arrays,
            temperature=model.temperature,
            stars=len(features),
            stars_a_job=STARS_A_JOB,
            n_classes=len(model.classes),
            n_populations=len(self.arrays["populations"]),
        )
        return out.chances, out.novelty
