"""`classify`, `features` and `periods` with the general model.

Their peers here find one periodogram and no more. `asassn_model.py` has the only peer that classifies.
"""

from functools import partial

import gpuvar
from speed.loads import LOADS, MANY, ONE, THOUSAND, scratch
from speed.peers import lomb_scargle
from speed.timing import Bench


def rows(bench: Bench) -> None:
    functions = {
        "classify()": (gpuvar.classify, LOADS),
        "find_periods()": (gpuvar.find_periods, LOADS),
        "extract_features()": (gpuvar.extract_features, (ONE, THOUSAND, MANY)),
    }
    for name, (function, loads) in functions.items():
        for load in loads:
            ours = bench.whole(lambda f=function, load=load: f(load.curves, device=bench.device))
            bench.row(f"`{name}`", load, ours, lomb_scargle(bench, load))
