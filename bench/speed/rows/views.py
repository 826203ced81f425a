"""`plot` and `report`. The peer draws a curve, a periodogram and a fold, and gives no class."""

import inspect
from functools import cache, partial

import gpuvar
from gpuvar.io.writing.results import write
from speed.loads import HUGE, MANY, ONE, THOUSAND, Load, scratch
from speed.timing import Bench

DPI = 200


def plain_figure(time, mag, err, path):
    """It stands alone, so that a script can hold its source."""
    import nifty_ls
    from matplotlib.figure import Figure

    found = nifty_ls.lombscargle(time, mag, err, fmin=1e-3, fmax=20, Nf=200_000, nthreads=1)
    figure, frequency = Figure((7.1, 5.4)), found.freq()
    axes = figure.subplot_mosaic("ff;cp")
    phase = time * frequency[found.power.argmax()] % 1
    for panel, x in (("f", phase), ("f", phase + 1), ("c", time)):
        axes[panel].errorbar(x, mag, err if len(time) <= 3000 else None, fmt=".")
        axes[panel].set(xlabel="Phase" if panel == "f" else "Time", ylabel="Magnitude")
    axes["p"].semilogx(1 / frequency, found.power)
    axes["p"].set(xlabel="Period", ylabel="Power")
    figure.savefig(path, dpi=200)


PLOT_SCRIPT = f"""{inspect.getsource(plain_figure)}
import sys, pyarrow.parquet as pq
table = pq.ParquetFile(sys.argv[1]).read()
plain_figure(*(table[name].to_numpy() for name in ("time", "mag", "mag_err")), sys.argv[2])
"""


@cache
def _result(load: Load) -> str:
    """A thousand stars are classified, and the others take their rows in turn."""
    some = gpuvar.classify(load.curves.take(range(min(load.stars, 1000))))
    table = some.take([star % len(some) for star in range(load.stars)])
    path = str(scratch() / f"result-{load.stars}.parquet")
    write([table.set_column(0, "source_id", load.curves.source_id)], path)
    return path


def rows(bench: Bench) -> None:
    peer, image, page = "matplotlib and nifty-ls", scratch() / "star.png", scratch() / "page.html"
    for load in (ONE, HUGE):
        ours = bench.whole(
            lambda load=load: gpuvar.plot(load.curves, device=bench.device).savefig(image, dpi=DPI)
        )
        theirs = bench.per_star(load, lambda star: plain_figure(*star[:3], image))
        bench.row("`plot()`, saved", load, ours, {peer: theirs})
    theirs = bench.script(PLOT_SCRIPT, ONE.file, image)
    bench.row("`gpuvar plot`", ONE, bench.command("plot", ONE.file, "-o", image), {peer: theirs})

    for load in (ONE, THOUSAND, MANY):
        ours = bench.whole(
            lambda load=load: gpuvar.write_report(
                _result(load), load.curves, page, device=bench.device
            )
        )
        bench.row("`write_report()`", load, ours)
    ours = bench.command("report", partial(_result, THOUSAND), THOUSAND.file, "-o", page)
    bench.row("`gpuvar report`", THOUSAND, ours)
