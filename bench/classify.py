"""Times `gpuvar classify`, file to catalogue, beside the periodograms of nifty-ls.

Usage: python bench/classify.py LIGHTCURVES [--device cuda]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nifty_ls
import numpy as np

import gpuvar

PEER_CURVES = 400
MAX_FREQUENCY, OVERSAMPLING = 20, 5


def run_command(*arguments):
    """Wall seconds, and peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen([Path(sys.executable).with_name("gpuvar"), *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("gpuvar failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def nifty_rate(curves):
    """Periodograms a second on one thread, for a seeded sample of curves already in memory."""
    sample = curves.take(np.random.default_rng(0).choice(len(curves), PEER_CURVES))
    columns = (np.split(x, sample.offsets[1:-1]) for x in (sample.time, sample.mag, sample.mag_err))
    seconds = []
    for times, mags, errs in zip(*columns, strict=True):
        count = int(MAX_FREQUENCY * OVERSAMPLING * np.ptp(times))
        start = time.perf_counter()
        nifty_ls.lombscargle(
            times, mags, errs, fmin=0.001, fmax=MAX_FREQUENCY, Nf=count, nthreads=1
        )
        seconds.append(time.perf_counter() - start)
    return 1 / np.mean(seconds[5:])  # The first calls load its libraries.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lightcurves")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    options = parser.parse_args()

    # Before this process grows, since a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as folder:
        command = ["classify", options.lightcurves, "-o", f"{folder}/out.parquet"]
        runs = [
            run_command(*command, "--device", options.device, "--threads", n)
            for n in options.threads
        ]
    curves = gpuvar.read(options.lightcurves)
    peer = nifty_rate(curves)
    print(f"nifty-ls, one thread: {peer:,.1f} periodograms a second")
    for threads, (seconds, memory) in zip(options.threads, runs, strict=True):
        rate = len(curves) / seconds
        print(
            f"gpuvar classify, {options.device}, {threads} thread(s): {rate:,.0f} curves a second, "
            f"{rate / peer:.1f} times nifty-ls, {runs[0][0] / seconds:.2f} times the first row, "
            f"peak memory {memory:,.0f} MB"
        )


if __name__ == "__main__":
    main()
