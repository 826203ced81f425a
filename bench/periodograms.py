"""Each periodogram beside its peer, on simulated curves, in one run and on one thread.

python bench/periodograms.py [--quick] [--device cuda] [--only methods sizes searches]

The peers are nifty-ls, cuPeriod with numba, astropy and astrobase.
--quick gives the slow peers a part of the grid and scales their time, and leaves astrobase out.
On the CPU, times are CPU time; on a GPU they are wall time, with the copies to and fro.
"""

import argparse
import logging
import os
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[name] = "1"

import numpy as np  # noqa: E402

import gpuvar  # noqa: E402
from gpuvar.device import Device, select_device  # noqa: E402

FREQUENCY = 1e-4 * np.arange(1, 200_001)
BASELINE, PERIOD = 2000, 0.5439
BINS, DURATIONS = 200, np.array([4, 5, 6, 7, 9, 11, 14, 18, 23, 29, 37, 48, 60]) / 200
"""The boxes of gpuvar's `bls` at its defaults."""
Curve = tuple[np.ndarray, np.ndarray, np.ndarray]


def curve(points: int, seed: int = 0) -> Curve:
    random = np.random.default_rng(seed)
    nights = random.integers(0, BASELINE, points) + random.uniform(0.6, 0.9, points)
    t, err = 2459000 + np.sort(nights), random.uniform(0.02, 0.06, points)
    angle = 2 * np.pi * t / PERIOD
    return t, 14 + 0.3 * np.sin(angle) + 0.1 * np.sin(2 * angle + 1) + random.normal(0, err), err


def batch(points: int, stars: int) -> gpuvar.LightCurves:
    curves = [curve(points, seed) for seed in range(stars)]
    return gpuvar.LightCurves.from_arrays(*zip(*curves, strict=True))


def nifty(one: Curve, frequency: np.ndarray, gpu: bool, nterms: int = 1) -> int:
    import nifty_ls

    backend = ("cufinufft" if gpu else "finufft") + "_chi2" * (nterms > 1)
    grid = {"fmin": frequency[0], "fmax": frequency[-1], "Nf": len(frequency)}
    threads = {} if gpu else {"nthreads": 1}
    return len(nifty_ls.lombscargle(*one, **grid, nterms=nterms, backend=backend, **threads).power)


def cuperiod(one: Curve, frequency: np.ndarray, gpu: bool, method: str) -> int:
    import cuperiod
    import numba  # noqa: F401  Without it, cuPeriod takes a slower path on the CPU.
    from cuperiod.core.grid import GridSpec

    given: dict[str, Any] = {"grid": GridSpec("frequency", frequency, uniform=True)}
    if method == "MHAOV":
        given["settings"] = cuperiod.MHAOVSettings(n_harmonics=5)
    if method == "BLS":  # Its boxes follow the period only on its own grid.
        given = {}
    return len(cuperiod.periodogram(one, method, backend="gpu" if gpu else "cpu", **given).power)


def astropy_boxes(one: Curve, frequency: np.ndarray, gpu: bool) -> int:
    """Its durations are in days, so each 2% of the grid gets its own call with the same boxes."""
    from astropy.timeseries import BoxLeastSquares

    search = BoxLeastSquares(one[0], -one[1], one[2])
    group = (np.log(frequency) / 0.02).astype(int)
    for part in np.split(frequency, np.flatnonzero(np.diff(group)) + 1):
        search.power(1 / part, DURATIONS / part[0], oversample=round(DURATIONS[0] * BINS))
    return len(frequency)


def astrobase_seconds(one: Curve) -> float:
    """Two of the paper's three searches. Its box search needs a Fortran compiler to install."""
    sys.modules.setdefault("pyeebls", SimpleNamespace(eebls=None))
    logging.disable(logging.WARNING)
    from astrobase import periodbase

    common = {"startp": 0.05, "endp": 1000.0, "nbestpeaks": 5, "nworkers": 1, "verbose": False}
    common |= {"autofreq": False, "stepsize": FREQUENCY[0], "sigclip": None}
    before = sum(os.times()[:4])  # It works in a child process.
    periodbase.pgen_lsp(*one, **common)
    periodbase.aovhm_periodfind(*one, nharmonics=5, **common)
    return sum(os.times()[:4]) - before


class Bench:
    def __init__(self, device: Device, quick: bool) -> None:
        self.device, self.quick, self.gpu = device, quick, device.name != "cpu"

    def timed(self, work: Callable[[], Any]) -> tuple[float, Any]:
        """The best time of five runs, or of fewer if they are slow, and the result."""
        clock = time.perf_counter if self.gpu else time.process_time
        times: list[float] = []
        while len(times) < 5 and (sum(times) < 1 or (self.gpu and len(times) < 2)):
            start = clock()
            result = work()
            times.append(clock() - start)
        return min(times), result

    def ours(self, curves: gpuvar.LightCurves, method: str, grid: np.ndarray = FREQUENCY) -> float:
        run = partial(gpuvar.periodogram, curves, grid, method, self.device)
        return self.timed(run)[0] / len(curves)

    def methods(self) -> None:
        peers: list[tuple[str, str, Callable[..., Any], int]] = [
            ("gls", "nifty-ls", nifty, 1),
            ("mhaov", "nifty-ls, nterms=5", partial(nifty, nterms=5), 1),
            ("string-length", "cuPeriod", partial(cuperiod, method="String-Length"), 10),
            ("supersmoother", "cuPeriod", partial(cuperiod, method="SuperSmoother"), 20),
        ]
        if self.gpu:
            named = {"gls": "GLS", "mhaov": "MHAOV", "bls": "BLS"}
            peers += [(m, "cuPeriod", partial(cuperiod, method=n), 1) for m, n in named.items()]
        else:
            peers.insert(2, ("bls", "astropy", astropy_boxes, 10))
        for points in (100, 300):
            for method, name, peer, part in peers:
                grid = FREQUENCY[-len(FREQUENCY) // (part if self.quick and not self.gpu else 1) :]
                peer(curve(points), FREQUENCY[-200:], self.gpu)  # imports and compiles
                theirs, done = self.timed(partial(peer, curve(points), grid, self.gpu))
                stars = 512 if self.gpu else 32 if method in ("gls", "mhaov") else 1
                ours = self.ours(batch(points, stars), method)
                show(f"{method}, {points} points", ours, name, theirs * len(FREQUENCY) / done)

    def sizes(self) -> None:
        for points in (30, 300, 3_000, 30_000, 100_000):
            theirs = self.timed(partial(nifty, curve(points), FREQUENCY, self.gpu))[0]
            many = min(2000, 6_000_000 // points) // (10 if self.quick else 1)
            for stars in (1, many):
                ours = self.ours(batch(points, stars), "gls")
                show(f"gls, {points:,} points x {stars:,}", ours, "nifty-ls", theirs)

    def searches(self) -> None:
        """From curves to a table of periods, on the same number of frequencies."""
        curves = batch(300, 2048 if self.gpu else 32)

        def ours(method: str) -> float:
            gpuvar.find_periods(curves.take([0]), method, self.device)
            search = partial(gpuvar.find_periods, curves, method, self.device)
            return self.timed(search)[0] / len(curves)

        theirs = self.timed(partial(nifty, curve(300), FREQUENCY, self.gpu))[0]
        show("periods --method gls", ours("gls"), "nifty-ls", theirs)
        theirs = np.nan if self.quick else astrobase_seconds(curve(300))
        show("periods --method asassn", ours("asassn"), "astrobase GLS, MHAOV", theirs)


def show(job: str, ours: float, peer: str, theirs: float) -> None:
    beside = f"  {peer:<21}{1e3 * theirs:>10.2f}{theirs / ours:>8.1f}" if theirs > 0 else ""
    print(f"{job:<30}{1e3 * ours:>9.3f}{beside}", flush=True)


def main() -> None:
    parts = ["methods", "sizes", "searches"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    bench = Bench(select_device(options.device, 1), options.quick)
    print(f"{bench.device.description}; {len(FREQUENCY):,} frequencies; ms a curve")
    print(f"{'':<30}{'gpuvar':>9}  {'peer':<31}{'ratio':>8}")
    for part in options.only:
        getattr(bench, part)()


if __name__ == "__main__":
    main()
