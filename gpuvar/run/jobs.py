"""What `classify`, `features` and `periods` are asked to do, by a command or from Python."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import pyarrow as pa

from gpuvar.batching import BatchJob, device_for, run_job
from gpuvar.device import Device
from gpuvar.device.declarations import constant
from gpuvar.errors import GpuvarError
from gpuvar.inference.folder import SHIPPED, Model, fingerprint, locate, read_manifest
from gpuvar.io import read
from gpuvar.io.containers.urls import absolute
from gpuvar.matching import with_stars
from gpuvar.models.general.recipe import DefaultSearch
from gpuvar.models.recipes import open_model
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange
from gpuvar.periods.pacing import COSTS, paced, search_cost
from gpuvar.run.period_table import PeriodJob

MAX_FURTHER = 20


class Work(NamedTuple):
    """A job with its model and star tables open."""

    rows: Callable[[Any, Device], pa.Table]
    """Takes a batch of LightCurves, or else of stored features."""
    cost: float = 1
    """Of a point, against the default search."""
    pace: Callable[[Device, int | None], Device] = lambda device, _stars: device
    """Gives the device batches that suit the job, and so many stars if that is known."""

    def run(self, curves: object, device: str | Device, threads: int | None) -> pa.Table:
        """All the rows, for anything that `gpuvar.read` takes."""
        batch = read(curves, threads=threads)
        chosen = device_for(batch, device, threads, self.cost)
        return run_job(self.rows, batch, self.pace(chosen, len(batch)))


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    """Everything but the input and its reading that may change a row."""

    command: ClassVar[str]
    stars: Any = None
    """Tables or their paths, or a list of those. For workers and manifests, a list of paths."""
    deredden: bool = False
    min_period: float = MIN_PERIOD
    max_period: float = MAX_PERIOD

    @property
    def limits(self) -> PeriodRange:
        return PeriodRange(self.min_period, self.max_period)

    @property
    def takes_features(self) -> bool:
        return False

    @abstractmethod
    def open(self) -> Work: ...

    def portable(self) -> Self:
        """With paths that mean the same in another folder, or on another node."""
        return replace(self, stars=list(map(absolute, self.stars)) if self.stars else None)

    def files(self) -> dict[str, Sequence[str]]:
        """By option, the files on whose contents the result depends."""
        return {"stars": self.stars} if self.stars else {}

    def options(self) -> dict[str, object]:
        """As a dataset's manifest records them."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def model_identity(self) -> dict[str, str] | None:
        return None

    def _with_stars(self, rows: BatchJob) -> BatchJob:
        return with_stars(rows, self.stars, self.deredden)


@dataclass(frozen=True, kw_only=True)
class Features(Job):
    command = "features"
    model: Model = "general"

    def open(self) -> Work:
        recipe = open_model(self.model, self.limits)
        return Work(self._with_stars(recipe.features), recipe.cost)

    def portable(self) -> Self:
        folder = locate(self.model)
        model = self.model if folder in SHIPPED.values() else absolute(str(folder))
        return replace(super().portable(), model=model)

    def model_identity(self) -> dict[str, str]:
        folder = locate(self.model)
        return {"recipe": read_manifest(folder)["recipe"], "sha256": fingerprint(folder)}


@dataclass(frozen=True, kw_only=True)
class Classify(Features):
    command = "classify"
    rules: str | os.PathLike[str] | None = None
    priors: Mapping[str, float] | None = None
    from_features: bool = False

    @property
    def takes_features(self) -> bool:
        return self.from_features

    def open(self) -> Work:
        recipe = open_model(self.model, self.limits, self.rules, self.priors)
        if not self.from_features:
            return Work(self._with_stars(recipe.classify), recipe.cost)
        if not isinstance(recipe, DefaultSearch):
            raise GpuvarError(
                f"the model {self.model} cannot classify from features: give it light curves"
            )
        if self.stars or self.deredden or self.limits != PeriodRange():
            raise GpuvarError(
                "the colours and the range of periods were settled by `gpuvar features`"
            )
        if self.rules:
            raise GpuvarError("--rules needs light curves: features give groups, but no types")
        return Work(recipe.reclassify)

    def portable(self) -> Self:
        return replace(super().portable(), rules=absolute(str(self.rules)) if self.rules else None)

    def files(self) -> dict[str, Sequence[str]]:
        return super().files() | ({"rules": [str(self.rules)]} if self.rules else {})

    def options(self) -> dict[str, object]:
        options = super().options()
        del options["priors"]
        prior = [f"{name}={share}" for name, share in (self.priors or {}).items()]
        return options | {"prior": prior or None, "from_features": self.from_features or None}


@dataclass(frozen=True, kw_only=True)
class Periods(Job):
    command = "periods"
    method: str = "auto"
    peaks: int = 0
    prewhiten: int = 0

    def open(self) -> Work:
        limits, most_peaks = self.limits, constant("GRID_PEAKS")
        if self.method not in COSTS:
            raise GpuvarError(f"unknown method {self.method!r}: choose {', '.join(COSTS)}")
        if self.peaks not in range(most_peaks + 1):
            raise GpuvarError(f"peaks must be 0 to {most_peaks}, not {self.peaks}")
        if self.prewhiten not in range(MAX_FURTHER + 1):
            raise GpuvarError(f"prewhiten must be 0 to {MAX_FURTHER}, not {self.prewhiten}")
        default = DefaultSearch.shipped(limits) if self.method == "auto" else None
        rows = PeriodJob(self.method, limits, default, int(self.peaks), int(self.prewhiten))
        cost = search_cost(self.method, limits)
        return Work(self._with_stars(rows), cost, partial(paced, self.method))


def parse_priors(choices: Sequence[str]) -> dict[str, float]:
    """From the form CLASS=SHARE, in which the command line and manifests have them."""
    try:
        return {name.strip(): float(share) for name, share in (c.rsplit("=", 1) for c in choices)}
    except ValueError:
        raise GpuvarError("--prior takes CLASS=SHARE, such as NONVAR=0.98") from None
