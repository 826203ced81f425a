"""Small jobs with known answers, which between them use every kernel, model and method."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gpuvar.api import classify, feature_matrix, find_periods
from gpuvar.curves import LightCurves
from gpuvar.device import Cpu, Device
from gpuvar.diagnostics.agreement import MIN_AGREEMENT, PROBABILITY_TOLERANCE, agreement
from gpuvar.evaluation.labels import number_column, text_column
from gpuvar.periods.pacing import COSTS
from gpuvar.simulation import simulate
from gpuvar.taxonomy import GROUPS
from gpuvar.training import TrainingOptions
from gpuvar.training.general.learners import fit_classifier

STARS, BATCHES, STREAMS = 900, 12, 4
LONG_CURVES = (1_500, 5_000, 20_000, 100_000)
"""Points. A GPU treats each of these lengths in another way."""
LIBRARIES = {"xgboost": "xgboost", "forest": "sklearn"}
"""What each learner needs at the least."""


class Check(NamedTuple):
    what: str
    share: float
    """Of the stars."""
    needed: float


Exercise = Callable[[Device], Iterator[Check]]


def exercises() -> dict[str, Exercise | None]:
    """By name. One whose library is not installed is None."""
    learners = {
        f"--learner {learner}": partial(_learner, learner) if find_spec(library) else None
        for learner, library in LIBRARIES.items()
    }
    return {
        "--model general": _general,
        "--model asassn": _asassn,
        "--model lpv": _lpv,
        **learners,
        **{f"--method {method}": partial(_method, method) for method in COSTS},
        "long curves": _long_curves,
        "feature_matrix": _matrix,
    }


@cache
def _simulated() -> tuple[LightCurves, np.ndarray]:
    curves, truth = simulate(STARS)
    return curves, text_column(truth, "group")


@cache
def _on_cpu(model: str, threads: int) -> pa.Table:
    return classify(_simulated()[0], model=model, device=Cpu(threads))


def _pulsators(lengths: Sequence[int], days: float = 100) -> tuple[LightCurves, np.ndarray]:
    """Stars like RRab, so clean that every method must find their periods; and those periods."""
    random = np.random.default_rng(0)
    periods = random.uniform(0.52, 0.64, len(lengths))
    times = [np.sort(random.uniform(0, days, count)) for count in lengths]
    mags = [
        14
        + sum(0.3 / k * np.cos(2 * np.pi * k * time / period + 4.1 * (k - 1)) for k in range(1, 5))
        + random.normal(0, 0.02, len(time))
        for time, period in zip(times, periods, strict=True)
    ]
    errors = [np.full(count, 0.02) for count in lengths]
    return LightCurves.from_arrays(times, mags, errors), periods


def _found(result: pa.Table, column: str, periods: np.ndarray) -> float:
    return float((np.abs(number_column(result, column) / periods - 1) < 2e-3).mean())


def _general(device: Device) -> Iterator[Check]:
    (curves, group), split = _simulated(), copy.copy(device)
    split.batch_stars, split.threads = STARS // BATCHES, STREAMS
    result = classify(curves, device=split)
    right = float((text_column(result, "group") == group).mean())
    yield Check(f"right group, in {BATCHES} batches on {STREAMS} threads", right, 0.9)
    for name, share in agreement(classify(curves, device=device), result).items():
        yield Check(f"{name} as in larger batches", share, 1.0)
    if device.name != "cpu":
        for name, share in agreement(_on_cpu("general", device.threads), result).items():
            yield Check(f"{name} as on the CPU", share, MIN_AGREEMENT[name])


def _asassn(device: Device) -> Iterator[Check]:
    curves, periods = _pulsators([200] * 40)
    result = classify(curves, model="asassn", device=device)
    yield Check("right period", _found(result, "period", periods), 0.9)
    yield Check("right group", float((text_column(result, "group") == "RRAB").mean()), 0.9)


def _lpv(device: Device) -> Iterator[Check]:
    curves, group = _simulated()
    chance = number_column(classify(curves, model="lpv", device=device), "prob_lpv")
    yield Check("Miras found", float((chance > 0.5)[group == "M"].mean()), 0.9)
    yield Check("RR Lyrae stars passed over", 1 - (chance > 0.5)[group == "RRAB"].mean(), 0.9)
    if device.name != "cpu":
        expected = number_column(_on_cpu("lpv", device.threads), "prob_lpv")
        same = np.isclose(chance, expected, 0, PROBABILITY_TOLERANCE, equal_nan=True)
        yield Check("probability as on the CPU", float(same.mean()), 0.95)


def _learner(learner: str, device: Device) -> Iterator[Check]:
    curves, group = _simulated()
    matrix, half = feature_matrix(curves, device=device), STARS // 2
    right = group[:half, None] == np.array(GROUPS)
    options = TrainingOptions(device, trees=20, learner=learner)
    random = np.random.default_rng(0)
    fitted = fit_classifier(matrix.values[:half], GROUPS, right, np.ones(half), options, random)
    margins = device.to_host(fitted.margins(matrix.values[half:], matrix.names, device))
    given = np.array(GROUPS)[margins.argmax(axis=1)]
    yield Check("right group, of stars that it has not seen", (given == group[half:]).mean(), 0.8)
    if device.name != "cpu":
        expected = fitted.margins(device.to_host(matrix.values[half:]), matrix.names, Cpu(1))
        same = np.isclose(margins, expected, atol=1e-2).all(axis=1)
        yield Check("margins as from the CPU's kernel", float(same.mean()), 1.0)


def _method(method: str, device: Device) -> Iterator[Check]:
    curves, periods = _pulsators([150] * 20)
    options = {"min_period": 0.35, "max_period": 1, "peaks": 2, "prewhiten": 1}
    result = find_periods(curves, method, device, **options)  # type: ignore[arg-type]
    yield Check("right period", _found(result, "best_period", periods), 0.9)


def _long_curves(device: Device) -> Iterator[Check]:
    curves, periods = _pulsators(LONG_CURVES, days=1000)
    result = classify(curves, device=device)
    yield Check(
        f"right period, at up to {max(LONG_CURVES):,} points",
        _found(result, "period", periods),
        1.0,
    )
    if device.name != "cpu":
        expected = classify(curves, device=Cpu(device.threads))
        one, other = (number_column(table, "amplitude_rfr") for table in (result, expected))
        yield Check("amplitude as on the CPU", float(np.isclose(one, other, atol=0.03).mean()), 1.0)


def _matrix(device: Device) -> Iterator[Check]:
    """The rows are shuffled and put on the device, where they must be packed again."""
    curves = _simulated()[0].take(range(90))
    order = np.random.default_rng(0).permutation(len(curves.time))
    rows = (curves.star_of_row(), curves.time, curves.mag, curves.mag_err)
    placed = (device.to_device(column[order]) for column in rows)
    packed = LightCurves.from_rows(curves.source_id.combine_chunks(), *placed)
    one, other = (device.to_host(feature_matrix(c, device=device).values) for c in (curves, packed))
    same = np.isclose(one, other, equal_nan=True).all(axis=1)
    yield Check("the same features from rows packed on the device", float(same.mean()), 1.0)
