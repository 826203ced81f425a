"""Times one row of the table: gpuvar, and then each of its peers."""

import re
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gpuvar.device import Device
from speed.loads import Load, Star

Timer = Callable[[], float]
"""Measures something, and returns the seconds that it takes on the whole load."""

REPEATS, PATIENCE = 7, 0.5
SAMPLED_STARS = 3


@dataclass(frozen=True)
class Row:
    job: str
    load: str
    seconds: float
    peers: dict[str, float]

    def __str__(self) -> str:
        beside = "none | |"
        if self.peers:
            name, theirs = min(self.peers.items(), key=lambda peer: peer[1])
            beside = f"{name} | {_duration(theirs)} | {_figure(theirs / self.seconds)}"
        return f"| {self.job} | {self.load} | {_duration(self.seconds)} | {beside} |"


@dataclass
class Bench:
    device: Device
    only: str = ""
    """A pattern that `job, load` must contain for the row to run."""
    cpu_time: bool = False
    rows: list[Row] = field(default_factory=list)

    @property
    def gpu(self) -> bool:
        return self.device.name != "cpu"

    def row(self, job: str, load: Load | str, ours: Timer, peers: Mapping[str, Timer] = {}) -> None:
        """Print gpuvar's time beside that of the fastest of the peers."""
        if re.search(self.only, f"{job}, {load}"):
            self.rows.append(Row(job, str(load), ours(), {n: peer() for n, peer in peers.items()}))
            print(self.rows[-1], flush=True)

    def whole(self, work: Callable[[], Any], scale: float = 1) -> Timer:
        """The best of a few calls, or one call if it is slow. `scale` is for part of a job."""

        def timer() -> float:
            times: list[float] = []
            # A first call may import or compile, so only one of several seconds stands alone.
            while len(times) < REPEATS and (sum(times[1:]) < PATIENCE and sum(times) < 4):
                start = self._clock()
                work()
                times.append(self._clock() - start)
            return min(times) * scale

        return timer

    def per_star(self, load: Load, work: Callable[[Star], Any], scale: float = 1) -> Timer:
        """A peer that takes one star a call: timed on a few, and scaled to the load by length."""

        def timer() -> float:
            counts = load.curves.n_points
            lengths = np.geomspace(
                counts.min(), counts.max(), SAMPLED_STARS + 2 * (not load.points)
            )
            picks = np.unique([np.abs(counts - length).argmin() for length in lengths])
            picks = picks[np.argsort(counts[picks])]
            seconds = [self.whole(partial(work, load.star(index)), scale)() for index in picks]
            return float(np.interp(counts, counts[picks], seconds).sum())

        return timer

    def command(self, *arguments: Callable[[], Any] | Any) -> Timer:
        """`gpuvar` from the shell. An argument that is a function is called first, untimed."""
        return self._process(Path(sys.executable).with_name("gpuvar"), *arguments)

    def script(self, source: str, *arguments: Callable[[], Any] | Any) -> Timer:
        """A peer from the shell: a few lines of Python, with their imports."""
        return self._process(sys.executable, "-c", source, *arguments)

    def _process(self, *arguments: Any) -> Timer:
        def timer() -> float:
            words = [str(word() if callable(word) else word) for word in arguments]
            return self.whole(partial(subprocess.run, words, check=True, capture_output=True))()

        return timer

    def _clock(self) -> float:
        if not self.cpu_time:
            return time.perf_counter()
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def _duration(seconds: float) -> str:
    return f"{_figure(seconds)} s" if seconds >= 1 else f"{_figure(1e3 * seconds)} ms"
