"""`classify` and `features` with the asassn model, and those of its stages that have a peer.

The peer of the whole job only finds the paper's three periodograms.
"""

from contextlib import redirect_stdout
from functools import cache, lru_cache, partial
from importlib.util import find_spec
from itertools import product
from typing import Any

import numpy as np
import pyarrow as pa

import gpuvar
from gpuvar.device import Device
from gpuvar.inference.forest import Forest
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.series import Series
from gpuvar.types.folds import regress
from speed.loads import HUGE, MANY, ONE, THOUSAND, Load, Star, scratch
from speed.rows.period_methods import paper_searches
from speed.timing import Bench

HUNDRED = Load(100, 300)
LOADS = (ONE, THOUSAND, Load(100, 30), Load(10, 3_000), HUGE, Load(100, 300, bands=3))
FREQUENCY, TREES, TIMED_TREES = 1 / 0.5439, 800, 40
FEATURES = list("abcdefghijklmnopq")


@lru_cache(1)
def _series(load: Load, device: Device) -> Series:
    return Series.prepare(load.curves, device, PeriodRange())


def _statistics(load: Load, device: Device) -> Any:
    series = _series(load, device)
    return device.to_host(series.launch("magnitude_statistics", main=series.main).statistics)


@lru_cache(1)
def _light_curve_statistics(load: Load) -> Any:
    import light_curve as lc

    spreads = (lc.InterPercentileRange(0.05), lc.InterPercentileRange(0.25), lc.Amplitude())
    moments = (lc.StandardDeviation(), lc.Skew(), lc.Kurtosis(), lc.Eta(), lc.LinearTrend())
    extractor = lc.Extractor(*spreads, *moments, lc.Median(), lc.MedianAbsoluteDeviation())
    curves = load.curves
    columns = [(curves.time - curves.time[0]).astype("f4"), curves.mag.astype("f4")]
    stars = pa.LargeListArray.from_arrays(curves.offsets, pa.StructArray.from_arrays(columns, "tm"))
    fields = {"t": "t", "m": "m"}
    return partial(extractor.many, stars, arrow_fields=fields, sorted=True, check=False, n_jobs=1)


def _amplitudes(load: Load, device: Device) -> Any:
    frequency = device.to_device(np.full((load.stars, 1), FREQUENCY))
    return device.to_host(regress(_series(load, device), frequency).summaries)


def _sklearn_amplitude(star: Star) -> float:
    from sklearn.ensemble import RandomForestRegressor

    phase = (star.time * FREQUENCY % 1)[:, None]
    forest = RandomForestRegressor(TIMED_TREES, max_depth=10, min_samples_leaf=2)
    return np.ptp(forest.fit(phase, star.mag).predict(phase))


@cache
def _forests() -> tuple[Any, Forest]:
    """Of the shipped one's size, as scikit-learn holds it and as gpuvar does."""
    from sklearn.ensemble import RandomForestClassifier

    rows = _rows(4_000)
    kind = (rows[:, :3] + rows[:, 3:6] * rows[:, 6:9] / 2 > 0) @ [1, 2, 4]
    fitted = RandomForestClassifier(200, max_depth=16, min_samples_leaf=5).fit(rows, kind)
    return fitted, Forest.from_sklearn(fitted, FEATURES, list("01234567"))


@cache
def _rows(count: int) -> np.ndarray:
    return np.random.default_rng(count).standard_normal((count, len(FEATURES)), np.float32)


def _votes(count: int, device: Device) -> np.ndarray:
    return device.to_host(_forests()[1].predict(device.to_device(_rows(count)), FEATURES, device))


def _upsilon(star: Star) -> None:
    """Its features alone: its forest is a pickle that current scikit-learn cannot open."""
    with redirect_stdout(None):  # It prints a banner.
        import upsilon
        from upsilon.extract_features import period_LS_pyfftw as search

    search.min, search.max = min, max  # NumPy 2 exports these names, which hide Python's there.
    upsilon.ExtractFeatures(*star[:3], n_threads=1, min_period=0.05).run()


def rows(bench: Bench) -> None:
    device = bench.device
    for job, loads in ((gpuvar.classify, LOADS), (gpuvar.extract_features, (ONE, HUNDRED))):
        for load in loads:
            ours = bench.whole(
                lambda job=job, load=load: job(load.curves, model="asassn", device=device)
            )
            bench.row(f'`{job.__name__}(model="asassn")`', load, ours, paper_searches(bench, load))
    for command, load in (("classify", ONE), ("classify", HUNDRED), ("features", HUNDRED)):
        ours = bench.command(command, load.file, "--model", "asassn", "-o", scratch() / "o.parquet")
        bench.row(f"`gpuvar {command} --model asassn`", load, ours)
    if find_spec("upsilon"):
        for model, load in (*product(["general"], (ONE, HUNDRED, HUGE)), ("asassn", HUNDRED)):
            ours = bench.whole(lambda m=model, x=load: gpuvar.classify(x.file(), None, m, device))
            theirs = {"UPSILoN's features": bench.per_star(load, _upsilon)}
            bench.row(f"File to class, {model} model", load, ours, theirs)

    for load in (THOUSAND, MANY, HUGE):
        theirs = {"light-curve": bench.whole(lambda load=load: _light_curve_statistics(load)())}
        ours = bench.whole(partial(_statistics, load, device))
        bench.row("Stage: magnitude statistics", load, ours, theirs)
    for load in (ONE, THOUSAND):
        theirs = {"scikit-learn": bench.per_star(load, _sklearn_amplitude, TREES / TIMED_TREES)}
        ours = bench.whole(partial(_amplitudes, load, device))
        bench.row("Stage: forest amplitude", load, ours, theirs)
    for count in (1, 1_000, 100_000):
        theirs = {
            "scikit-learn": bench.whole(lambda n=count: _forests()[0].predict_proba(_rows(n)))
        }
        ours = bench.whole(partial(_votes, count, device))
        bench.row(
            "Stage: votes of 200 trees", f"{count:,} x {len(FEATURES)} features", ours, theirs
        )
