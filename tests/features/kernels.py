"""Runs the kernels on a star. No other file here uses gpuvar's internal modules."""

from functools import cache
from typing import NamedTuple

import numpy as np

import gpuvar
from gpuvar.models.recipes import open_model
from gpuvar.periods.default.candidates import rank, refine, screen
from gpuvar.periods.default.features import feature_descriptions, measure
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.series import Series

FEATURES = list(feature_descriptions())


class Points(NamedTuple):
    time: np.ndarray
    value: np.ndarray
    weight: np.ndarray


class Given(NamedTuple):
    """What the references take from the kernels."""

    search: Points
    main: Points
    max_frequency: float
    frequencies: np.ndarray
    scores: np.ndarray
    chosen_frequency: float


class Measured(NamedTuple):
    given: Given
    features: dict
    candidates: dict
    """The `peak_` features of every candidate, chosen or not."""


def run_kernels(star, device):
    curves = gpuvar.LightCurves.from_arrays(
        [star.time], [star.mag], [star.mag_err], bands=[star.band]
    )
    series = Series.prepare(curves, device, PeriodRange())
    candidates = refine(series, screen(series))
    scores = rank(series, candidates, ranker())
    measured = measure(series, candidates, scores, star.rank)
    record = device.records(measured.stars, "Star")[0]
    assert record["status"] == 0

    def points(array, count):
        records = device.records(array, "Point")[:count]
        return Points(*(records[field].astype(float) for field in Points._fields))

    def on_host(array):
        return device.to_host(array)[0].astype(float)

    given = Given(
        search=points(series.search, record["n_search"]),
        main=points(series.main, record["n_main"]),
        max_frequency=record["max_frequency"],
        frequencies=on_host(candidates.frequency),
        scores=on_host(scores),
        chosen_frequency=device.records(measured.peaks, "Peak")["frequency"][0],
    )
    features = dict(zip(FEATURES, on_host(measured.features), strict=True))
    records = device.records(candidates.records, "Candidate")[0]
    return Measured(given, features, {f"peak_{n}": records[n] for n in records.dtype.names})


@cache
def ranker():
    return open_model("general", PeriodRange()).model.ranker
