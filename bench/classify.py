"""Times `gpuvar classify`, file to catalogue, beside the periodograms of its peers.

Usage: python bench/classify.py LIGHTCURVES [--device cuda]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from speed.loads import Star
from speed.peers import MAX_FREQUENCY, OVERSAMPLING, cuperiod_gls, light_curve, nifty

import gpuvar

PEER_CURVES = 400


def run_command(*arguments):
    """Wall seconds, and peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen([Path(sys.executable).with_name("gpuvar"), *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("gpuvar failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def light_curve_part(star, frequency):
    """Its grid is a power of two long. Returns the share of it that was asked for."""
    count = 1 << (len(frequency) - 1).bit_length()
    light_curve(star, frequency[0], count)
    return len(frequency) / count


def peer_rates(curves, gpu):
    """Periodograms a second, for a seeded sample of curves already in memory."""
    peers = {"nifty-ls": nifty, "nifty-ls, tuned": partial(nifty, tuned=True)}
    if gpu:
        peers |= {"nifty-ls on the GPU": partial(nifty, gpu=True), "cuPeriod": cuperiod_gls}
    peers["light-curve"] = light_curve_part
    sample = curves.take(np.random.default_rng(0).choice(len(curves), PEER_CURVES))
    columns = (sample.time, sample.mag, sample.mag_err, sample.band)
    stars = list(map(Star, *(np.split(x, sample.offsets[1:-1]) for x in columns)))
    for name, peer in peers.items():
        seconds = []
        for star in stars:
            step = 1 / (OVERSAMPLING * np.ptp(star.time))
            frequency = step * np.arange(1, int(MAX_FREQUENCY / step))
            start = time.perf_counter()
            share = peer(star, frequency)
            seconds.append((time.perf_counter() - start) * (share if np.isscalar(share) else 1))
        yield name, 1 / np.mean(seconds[5:])  # The first calls load its libraries.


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
    peers = dict(peer_rates(curves, options.device == "cuda"))
    for name, rate in peers.items():
        print(f"{name}: {rate:,.1f} periodograms a second")
    peer = peers["nifty-ls"]
    for threads, (seconds, memory) in zip(options.threads, runs, strict=True):
        rate = len(curves) / seconds
        print(
            f"gpuvar classify, {options.device}, {threads} thread(s): {rate:,.0f} curves a second, "
            f"{rate / peer:.1f} times nifty-ls, {runs[0][0] / seconds:.2f} times the first row, "
            f"peak memory {memory:,.0f} MB"
        )


if __name__ == "__main__":
    main()
