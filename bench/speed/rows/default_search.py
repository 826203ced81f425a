"""`classify`, `features` and `periods` with the general model, and the commands about the machine.

The peers here find one periodogram and no more. The only one that classifies is in `asassn_model`.
"""

import gpuvar
from speed.loads import LOADS, MANY, ONE, THOUSAND, scratch
from speed.peers import lomb_scargle
from speed.rows.period_methods import SCRIPT
from speed.timing import Bench


def rows(bench: Bench) -> None:
    device = bench.device
    functions = {
        gpuvar.classify: LOADS,
        gpuvar.find_periods: LOADS,
        gpuvar.extract_features: (ONE, THOUSAND, MANY),
    }
    for function, loads in functions.items():
        for load in loads:
            ours = bench.whole(lambda f=function, load=load: f(load.curves, device=device))
            bench.row(f"`{function.__name__}()`", load, ours, lomb_scargle(bench, load))
    ours = bench.whole(lambda: gpuvar.classify(ONE.file(".csv"), device=device))
    bench.row("`classify()` of a CSV file", ONE, ours)

    result = scratch() / "result.parquet"
    options = ("--device", "cuda" if bench.gpu else "cpu")
    for command in ("classify", "periods", "features"):
        for load in (ONE, THOUSAND):
            ours = bench.command(command, load.file, "-o", result, *options)
            peers = {"light-curve": bench.script(SCRIPT, load.file, result)}
            bench.row(f"`gpuvar {command}`", load, ours, peers)
    ours = bench.command("classify", MANY.file, "-o", result, *options)
    bench.row("`gpuvar classify`", MANY, ours, lomb_scargle(bench, MANY))
    bench.row("`gpuvar --help`", "", bench.command("--help"))
    bench.row("`gpuvar bench`", THOUSAND, bench.command("bench", "-n", THOUSAND.stars, *options))
