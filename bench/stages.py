"""Each kernel of `classify` beside the least time that this core could take for it.

Usage: python bench/stages.py

The limits are measured: arithmetic by a float32 matrix product, and bandwidth by copying within the
second-level cache. A kernel's work is counted from its inner loops, and leaves out its indexing.
"""

import os
import time
from collections import Counter
from math import ceil, log2

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from speed.loads import THOUSAND

import gpuvar
from gpuvar.device import Cpu
from gpuvar.device.declarations import constant

N, CANDIDATES = THOUSAND.points, constant("CANDIDATES")
GRID = constant("OVERSAMPLING") * THOUSAND.days * 20
SINCOS, ROUGH_SINCOS = 30, 20
"""Operations for a phase, its cosine and its sine; and for those of the screen."""
OVER_PRODUCT = 1.5
"""A matrix product uses a core's two multiply-add units, and Zen 5 has two adders beside them."""
EXCHANGES = N / 2 * ceil(log2(N)) * (ceil(log2(N)) + 1) / 2
"""Of a bitonic sort. Each is two operations, and moves four keys."""


def fourier_sums(order: int) -> float:
    """Operations for all the points at one frequency."""
    return N * (SINCOS + 4 * (2 * order - 1) + 12 * order)


def screen_work() -> tuple[float, float]:
    rows = constant("SHORT_ROWS")
    columns = GRID / (rows * 3 / 4)
    each = 4 * rows * log2(rows) + N * (ROUGH_SINCOS + 16)
    return columns * each + 8 * GRID, columns * rows * 8 * 2 * log2(rows) / 3 + 16 * GRID


def work(kernel: str, given: dict) -> tuple[float, float]:
    """Operations and bytes for one job that is not skipped."""
    sort = np.array([2 * EXCHANGES, 16 * EXCHANGES])
    if kernel == "network":
        return 2 * len(given["weights"]), 4 * len(given["weights"])
    if kernel == "walk_trees":
        steps = given["trees"] * given["depth"]
        return 3 * steps, 20 * steps
    if kernel == "regress_fold":
        steps = constant("RFR_TREES") * N * 24
        return 14 * steps + sort[0] + fourier_sums(6), 16 * steps + 2 * sort[1]
    return {
        "prepare": 2 * sort * [1, 2] + [60 * N, 200 * N],
        "screen": screen_work(),
        "refine": CANDIDATES * (2 * sort + [2 * fourier_sums(4) + 170 * N, 0]),
        "choose": (constant("POLISH_TRIALS") * fourier_sums(6), 16 * N),
        "fold": sort * [2, 3] + [2 * fourier_sums(6) + 150 * N, 400 * N],
        "statistics": sort + np.array([24, 24]) * N * log2(N),
        "aliases": (constant("ALIAS_TRIALS") * (fourier_sums(4) + fourier_sums(1)), 32 * N),
    }.get(kernel, (0, 0))


class Counting(Cpu):
    def __init__(self) -> None:
        super().__init__(1)
        self.seconds, self.operations, self.bytes = Counter(), Counter(), Counter()

    def launch(self, name, jobs, sizes=None, **given):
        out = super().launch(name, jobs, sizes, **given)
        stars = getattr(out, "entrants", given.get("stars"))
        if name == "regress_fold":
            jobs = (given["frequency"] >= 0).sum()
        elif name == "walk_trees":
            jobs = len(given["features"])
        elif isinstance(stars, np.ndarray):
            jobs = (self.records(stars, "Star")["status"] == 0).sum()
        operations, moved = work(name, given)
        self.operations[name] += jobs * operations
        self.bytes[name] += jobs * moved
        return out

    def _run(self, kernel, arguments, blocks):
        start = time.perf_counter()
        super()._run(kernel, arguments, blocks)
        self.seconds[kernel.name] += time.perf_counter() - start


def best_seconds(call) -> float:
    times = []
    for _ in range(200):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    square, source = np.ones((768, 768), np.float32), np.ones(1 << 18, np.uint8)
    peak = OVER_PRODUCT * 2 * len(square) ** 3 / best_seconds(lambda: square @ square)
    target = source.copy()
    bandwidth = 2 * source.nbytes / best_seconds(lambda: np.copyto(target, source))
    curves = THOUSAND.curves
    gpuvar.classify(curves, device=Cpu(1))
    device, start = Counting(), time.perf_counter()
    gpuvar.classify(curves, device=device)
    whole, scale = time.perf_counter() - start, 1e6 / len(curves)

    print(f"{device.description}: {peak / 1e9:.0f} GFLOP/s, {bandwidth / 1e9:.0f} GB/s\n")
    print(
        "| Kernel | µs a curve | At the arithmetic peak | At the cache's bandwidth | Of its limit |"
    )
    print("| --- | --- | --- | --- | --- |")
    for name, seconds in device.seconds.items():
        if device.operations[name]:
            limits = device.operations[name] / peak, device.bytes[name] / bandwidth
            times = " | ".join(f"{scale * value:.1f}" for value in (seconds, *limits))
            print(f"| `{name}` | {times} | {max(limits) / seconds:.0%} |")
            whole -= seconds
    print(f"| Other kernels, and Python | {scale * whole:.1f} | | | |")


if __name__ == "__main__":
    main()
