"""Times the lpv features on one CPU thread, beside the same features from george and astropy.

python bench/lpv.py [--quick]
"""

import argparse
import os
import runpy
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

import gpuvar
from gpuvar.device import select_device

PAPER_SECONDS, PAPER_CURVES = 0.1, 35e6
SIZES = {"Table 3's usual curve": (80, 950), "a well-covered one": (300, 1400)}
"""Points, and days of baseline."""
reference = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "lpv" / "reference.py"))


def miras(stars, points, baseline):
    """Every one passes the prefilter, and so pays for every feature."""
    random = np.random.default_rng(0)
    times = np.sort(random.uniform(0, baseline, (stars, points))) + 2458400
    errs = random.uniform(0.02, 0.05, times.shape)
    mags = 10 + 0.4 * np.sin(2 * np.pi * times / random.uniform(150, 500, (stars, 1)))
    return times, mags + random.normal(0, errs), errs


def least_seconds(work):
    """The best of three, in CPU time."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


def compare(points, baseline, stars, device):
    arrays = miras(stars, points, baseline)
    curves, few = gpuvar.LightCurves.from_arrays(*arrays), stars // 100
    statuses = gpuvar.classify(curves, model="lpv", device=device)["status"]
    assert set(statuses.to_pylist()) == {"ok"}

    def plainly():
        for curve in zip(*(array[:few] for array in arrays), strict=True):
            reference["features"](*curve, reference["raw_period"](*curve))

    peer = least_seconds(plainly) / few
    print(f"  george and astropy  {peer * 1e3:7.3f} ms a curve")
    for name, job in (("features", gpuvar.extract_features), ("classify", gpuvar.classify)):
        ours = least_seconds(lambda job=job: job(curves, model="lpv", device=device)) / stars
        print(
            f"  gpuvar {name}     {ours * 1e3:7.3f} ms a curve: {peer / ours:.0f} times as fast, "
            f"{PAPER_SECONDS / ours:.0f} times the paper; "
            f"35 million in {PAPER_CURVES * ours / 3600:.1f} h"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    stars = 2000 if parser.parse_args().quick else 20000
    device = select_device("cpu", 1)
    print(f"Simulated Miras on {device.description}")
    for title, (points, baseline) in SIZES.items():
        print(f"{title}: {points} points in {baseline} d")
        compare(points, baseline, stars, device)
