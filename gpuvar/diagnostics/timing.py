"""Where the time of `classify` goes."""

import copy
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from gpuvar.curves import LightCurves
from gpuvar.device import Device
from gpuvar.models.general.model import load_model
from gpuvar.models.recipes import open_model
from gpuvar.periods.default.candidates import rank, refine, screen
from gpuvar.periods.default.features import feature_descriptions
from gpuvar.periods.default.finalists import decide, finalists
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.series import Series

T = TypeVar("T")


def stage_seconds(curves: LightCurves, device: Device) -> dict[str, float]:
    """The time that each stage of `classify` takes, with the device waited for after each."""
    model, known = load_model("general"), list(feature_descriptions())
    seconds: dict[str, float] = defaultdict(float)

    def timed(stage: str, work: Callable[..., T], *arguments: Any) -> T:
        start = time.perf_counter()
        outcome = work(*arguments)
        device.wait()
        seconds[stage] += time.perf_counter() - start
        return outcome

    for batch in curves.batches(device.batch_points, device.batch_stars):
        series = timed("prepare", Series.prepare, batch, device, PeriodRange())
        candidates = timed("refine", refine, series, timed("screen", screen, series))
        score = timed("rank", rank, series, candidates, model.ranker)
        folds = timed("features", finalists, series, candidates, score)
        features = timed("choose", decide, folds, model.chooser, device).measured.features
        timed("predict", model.classifier.margins, features, known, device)
    return seconds


def kernel_seconds(curves: LightCurves, device: Device) -> dict[str, float]:
    """The time of each kernel of `classify`, when nothing else runs beside it."""
    job, timed = open_model("general", PeriodRange()).classify, copy.copy(device)
    device.call(job, curves.take([0]), device)  # Loads the model and the kernels.
    seconds: dict[str, float] = defaultdict(float)
    timed.kernel_seconds = seconds
    for batch in curves.batches(device.batch_points, device.batch_stars):
        timed.call(job, batch, timed)
    return seconds
