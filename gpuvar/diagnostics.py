"""How fast this machine is, and whether its devices agree."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from gpuvar.curves import LightCurves
from gpuvar.device import Device
from gpuvar.features import feature_descriptions
from gpuvar.models.general import load_model
from gpuvar.models.labels import number_column, text_column
from gpuvar.periods.candidates import rank, refine, screen
from gpuvar.periods.finalists import decide, finalists
from gpuvar.periods.limits import PeriodRange
from gpuvar.series import Series

T = TypeVar("T")
PERIOD_TOLERANCE = 0.05
"""In cycles of drift over the baseline."""
PROBABILITY_TOLERANCE = 0.05
MIN_AGREEMENT = {"status": 1.0, "group": 0.995, "period": 0.995, "probability": 0.98}
"""The share of stars that two devices must agree on. Rounding can tip a close choice."""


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
        timed("predict", model.classifier.margins, series.stars, features, known, device)
    return seconds


def agreement(one: pa.Table, other: pa.Table) -> dict[str, float]:
    """The share of stars on which two results of `classify` agree, by MIN_AGREEMENT's names."""
    period, other_period = (number_column(table, "period") for table in (one, other))
    drift = np.abs(1 / period - 1 / other_period) * number_column(one, "baseline")
    change = np.abs(number_column(one, "probability") - number_column(other, "probability"))
    same = {
        "status": text_column(one, "status") == text_column(other, "status"),
        "group": text_column(one, "group") == text_column(other, "group"),
        "period": (drift < PERIOD_TOLERANCE) | (np.isnan(period) & np.isnan(other_period)),
        "probability": ~(change > PROBABILITY_TOLERANCE),
    }
    return {name: float(stars.mean()) for name, stars in same.items()}
