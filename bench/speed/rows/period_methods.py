"""`periodogram` and `find_periods` by every method but the default. A peer only finds the power.

The methods that fold cost points times frequencies, so on large loads both sides are timed on a
part of the grid. A load whose powers would pass a gigabyte is timed on some of its stars.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np

import gpuvar
from gpuvar.periods.methods.statistics import SEARCHES
from speed.loads import DENSE, HUGE, LOADS, MANY, ONE, SPARSE, THOUSAND, Load, Star, scratch
from speed.peers import MAX_FREQUENCY, OVERSAMPLING, grid, lomb_scargle
from speed.timing import Bench, Timer

FOLDING = ("bls", "string-length", "supersmoother")
FOLDED_POINTS = 6e7
"""Points times frequencies that gpuvar is timed on. A peer gets a thirtieth."""
DURATIONS = np.array([4, 5, 6, 7, 9, 11, 14, 18, 23, 29, 37, 48, 60]) / 200
"""The boxes of `bls` at its defaults, in cycles."""

SCRIPT = """
import sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq, light_curve
table = pq.read_table(sys.argv[1], columns=["source_id", "time", "mag"])
ids, time, mag = (column.to_numpy() for column in table.columns)
search = light_curve.Periodogram(freqs=np.arange(2**18 + 1, dtype="f4"))
cuts, step, found = np.flatnonzero(np.diff(ids)) + 1, 20 / 2**18, []
for t, m in zip(np.split(time, cuts), np.split(mag, cuts)):
    power = search.power((2 * np.pi * step * (t - t.mean())).astype("f4"), m.astype("f4"))
    found.append(1 / (step * power.argmax()))
pq.write_table(pa.table({"period": found}), sys.argv[2])
"""


def folds(star: Star, method: str, count: int, peer: str) -> None:
    """On periods near a day, since the peers' boxes last so many days."""
    periods = np.linspace(1, 1.001, count)
    if peer == "astropy":
        from astropy.timeseries import BoxLeastSquares

        BoxLeastSquares(star.time, -star.mag, star.err).power(periods, DURATIONS, oversample=4)
        return
    from cuperiod.methods import bls, string_length, supersmoother

    if method == "bls":
        bls.bls_power(star.time, -star.mag, star.err, periods, DURATIONS, 4, backend=peer)
    elif method == "string-length":
        string_length.string_length(star.time, star.mag, periods, backend=peer)
    else:
        supersmoother.supersmoother_score(*star[:3], periods, backend=peer)


def folding_peers(bench: Bench, load: Load, method: str, count: float) -> dict[str, Timer]:
    """For `count` frequencies a star."""
    budget = FOLDED_POINTS * (1 if bench.gpu else 1 / 30)
    part = int(min(budget / max(load.points or 0, 300), count))

    def timer(peer: str) -> float:
        folds(ONE.star(0), method, 1, peer)  # compiles
        work = partial(folds, method=method, count=part, peer=peer)
        return bench.per_star(load, work, count / part)()

    peers = {"cuPeriod": partial(timer, "cupy" if bench.gpu else "numba")}
    return peers | {"astropy": partial(timer, "astropy")} if method == "bls" else peers


def together(*parts: Mapping[str, Timer]) -> dict[str, Timer]:
    """The fastest peer of each part of a job."""
    return {"the fastest of each part": lambda: sum(min(t() for t in p.values()) for p in parts)}


def paper_searches(bench: Bench, load: Load) -> dict[str, Timer]:
    """The three periodograms of the ASAS-SN paper."""
    boxes = folding_peers(bench, load, "bls", MAX_FREQUENCY * load.days * OVERSAMPLING)
    return together(lomb_scargle(bench, load), lomb_scargle(bench, load, 5), boxes)


def some_stars(bench: Bench, load: Load, stars: int, work: partial, scale: float = 1) -> Timer:
    """The work on so many of the load's stars, scaled to all. A GPU gets more."""
    stars = min(stars * (10 if bench.gpu else 1), load.stars) if load.points else load.stars

    def timer() -> float:
        curves = load.curves.take(np.arange(stars))
        return bench.whole(partial(work, curves), scale * load.stars / stars)()

    return timer


def periodograms(bench: Bench) -> None:
    def ours(method: str, frequency: np.ndarray) -> partial:
        return partial(gpuvar.periodogram, frequency=frequency, method=method, device=bench.device)

    uniform = {"gls": LOADS, "window": (ONE, HUGE), "mhaov": (ONE, THOUSAND, SPARSE, HUGE)}
    for method, loads in uniform.items():
        for load in loads:
            stars = 10_000 if load == MANY else 100 if method == "mhaov" else 500
            timer = some_stars(bench, load, stars, ours(method, grid(load)))
            peers = lomb_scargle(bench, load, 5 if method == "mhaov" else 1)
            bench.row(f"`periodogram()`, {method}", load, timer, peers)
    for method in FOLDING:
        for load in (ONE, SPARSE, DENSE, HUGE):
            frequency, stars = grid(load), min(load.stars, 10)
            budget = FOLDED_POINTS * (100 if bench.gpu else 1)
            part = frequency[-int(budget / stars / max(load.points, 300)) :]
            timer = some_stars(bench, load, stars, ours(method, part), len(frequency) / len(part))
            peers = folding_peers(bench, load, method, len(frequency))
            bench.row(f"`periodogram()`, {method}", load, timer, peers)


def searches(bench: Bench) -> None:
    sampled = {
        "gls": dict.fromkeys(LOADS, 1_000) | {MANY: 5_000},
        "mhaov": {ONE: 1, THOUSAND: 50, MANY: 500, HUGE: 1},
        "asassn": {ONE: 1, THOUSAND: 100, MANY: 500, DENSE: 20, HUGE: 1},
        **{method: {ONE: 1, MANY: 20} for method in FOLDING},
    }
    for method, loads in sampled.items():
        search = partial(gpuvar.find_periods, method=method, device=bench.device)
        for load, stars in loads.items():
            widths = MAX_FREQUENCY * load.days
            if method in FOLDING:
                peers = folding_peers(bench, load, method, widths * SEARCHES[method].oversampling)
            elif method == "asassn":
                peers = paper_searches(bench, load)
            else:
                peers = lomb_scargle(bench, load, 1 if method == "gls" else 5)
            timer = some_stars(bench, load, stars, search)
            bench.row(f"`find_periods()`, {method}", load, timer, peers)

    search = partial(gpuvar.find_periods, method="gls", device=bench.device, peaks=5, prewhiten=2)
    thrice = together(*[lomb_scargle(bench, THOUSAND)] * 3)
    timer = some_stars(bench, THOUSAND, 200, search)
    bench.row("`find_periods()`, gls, 5 peaks, 2 more periods", THOUSAND, timer, thrice)


def commands(bench: Bench) -> None:
    result = scratch() / "periods.parquet"
    options = ("-o", result, "--device", "cuda" if bench.gpu else "cpu", "--threads", 1)
    for load in (ONE, THOUSAND):
        ours = bench.command("periods", load.file, "--method", "gls", *options)
        peers = {"light-curve": bench.script(SCRIPT, load.file, result)}
        bench.row("`gpuvar periods --method gls`", load, ours, peers)
    for method in ("mhaov", *FOLDING, "asassn"):
        ours = bench.command("periods", ONE.file, "--method", method, *options)
        bench.row(f"`gpuvar periods --method {method}`", ONE, ours)


def rows(bench: Bench) -> None:
    periodograms(bench)
    searches(bench)
    commands(bench)
