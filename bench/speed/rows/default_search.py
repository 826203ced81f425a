"""`classify`, `features` and `periods` with the general model. A peer only finds a periodogram."""

import gpuvar
from speed.loads import LOADS, ONE, THOUSAND, scratch
from speed.peers import lomb_scargle
from speed.timing import Bench


def rows(bench: Bench) -> None:
    device = bench.device
    for load in LOADS:
        ours = bench.whole(lambda load=load: gpuvar.classify(load.curves, device=device))
        bench.row("`classify()`", load, ours, lomb_scargle(bench, load))
    for load in (ONE, THOUSAND):
        ours = bench.command("classify", load.file, "-o", scratch() / "result.parquet")
        bench.row("`gpuvar classify`", load, ours)
