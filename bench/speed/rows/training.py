"""`simulate`, `train` and `evaluate`. Training needs labels, so it takes the simulator's stars."""

from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

import gpuvar
from gpuvar.io.results import write
from speed.loads import MANY, ONE, THOUSAND, scratch
from speed.timing import Bench

TRAINED_STARS, TRAINED_POINTS = 450, 100
RECIPES = {"general": (), "asassn": (), "lpv": ("--draws", "0")}
EVALUATE_SCRIPT = """
import sys, pandas as pd
from sklearn.metrics import classification_report, confusion_matrix
both = pd.read_parquet(sys.argv[1]).merge(pd.read_parquet(sys.argv[2]), on="source_id")
given, expected = both.group_x, both.group_y
print(classification_report(expected, given), confusion_matrix(expected, given))
print((abs(both.best_period / both.period_y - 1) < 1e-3).groupby(expected).mean())
"""


@cache
def _made() -> tuple[gpuvar.LightCurves, pa.Table]:
    return gpuvar.simulate(TRAINED_STARS, TRAINED_POINTS, seed=20270102)


@cache
def _scored(stars: int) -> tuple[pa.Table, pa.Table]:
    """A result and its labels."""
    curves, truth = _made()
    copies, ids = np.arange(stars) % len(curves), pa.array(np.arange(stars) + 2**60)
    tables = (gpuvar.classify(curves), truth)
    return tuple(table.take(copies).set_column(0, "source_id", ids) for table in tables)


def _file(name: str, table: pa.Table) -> str:
    write([table], path := str(scratch() / f"{name}.parquet"))
    return path


def _sklearn_scores(result: pa.Table, labels: pa.Table) -> Any:
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

    result = result.select(["source_id", "group", "best_period"])
    both = result.to_pandas().merge(labels.to_pandas(), on="source_id")
    expected, names = both.group_y.factorize()
    given = names.get_indexer(both.group_x)
    periods = (abs(both.best_period / both.period - 1) < 1e-3).groupby(expected).mean()
    return (
        precision_recall_fscore_support(expected, given),
        confusion_matrix(expected, given),
        periods,
    )


def rows(bench: Bench) -> None:
    for load in (ONE, THOUSAND, MANY):
        ours = bench.whole(lambda load=load: gpuvar.simulate(load.stars, load.points))
        bench.row("`simulate()`", f"{load.stars:,} x {load.points}", ours)
    made = ("-o", scratch() / "made.parquet")
    bench.row("`gpuvar simulate`", THOUSAND, bench.command("simulate", "-n", 1000, *made))

    curves, truth = (
        lambda: _file("train", _made()[0].to_table()),
        lambda: _file("truth", _made()[1]),
    )
    for recipe, options in RECIPES.items():
        words = ("--recipe", recipe, *options)
        ours = bench.command("train", curves, "--labels", truth, *words, "-o", scratch() / recipe)
        bench.row(f"`gpuvar train {' '.join(words)}`", f"{TRAINED_STARS} x {TRAINED_POINTS}", ours)

    for stars in (1_000, 100_000):
        ours = bench.whole(lambda n=stars: gpuvar.evaluate(*_scored(n)))
        theirs = bench.whole(lambda n=stars: _sklearn_scores(*_scored(n)))
        bench.row("`evaluate()`", f"{stars:,} stars", ours, {"pandas and scikit-learn": theirs})
        result, labels = (
            partial(lambda n, i: _file(f"scored-{i}", _scored(n)[i]), stars, i) for i in (0, 1)
        )
        ours = bench.command("evaluate", result, "--labels", labels)
        theirs = bench.script(EVALUATE_SCRIPT, result, labels)
        bench.row(
            "`gpuvar evaluate`", f"{stars:,} stars", ours, {"pandas and scikit-learn": theirs}
        )
