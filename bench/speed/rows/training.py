"""`simulate`, `train` and `evaluate`. Training needs labels, so it takes the simulator's stars."""

import inspect
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa

import gpuvar
from gpuvar.io.writing.results import write
from speed.loads import MANY, ONE, THOUSAND, scratch
from speed.timing import Bench

TRAINED_STARS, TRAINED_POINTS = 450, 100
RECIPES = {"general": (), "asassn": (), "lpv": ("--draws", "0")}


def plain_scores(result, labels):
    """Of two data frames: the groups' scores, periods by label, and completeness. No aliases."""
    import numpy as np
    import pandas as pd
    from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

    both = result.merge(labels, on="source_id", suffixes=("", "_true"))
    expected, names = both.group_true.factorize()
    given, ratio = names.get_indexer(both.group), both.best_period / both.period_true
    tolerance = np.where(both.period_true > 50, 0.1, 1e-3)
    right = pd.DataFrame({k: abs(k * ratio - 1) < tolerance for k in (1, 2, 0.5)})
    right["group"] = given == expected
    period = pd.cut(both.period_true, [0, 0.2, 1, 5, 30, 150, np.inf])
    amplitude = pd.cut(both.amplitude, [0, 0.03, 0.1, 0.3, 1, np.inf])
    return (
        precision_recall_fscore_support(expected, given),
        confusion_matrix(expected, given),
        right.group[both.probability > 0.9].mean(),
        right.groupby(expected).mean(),
        right.groupby([period, amplitude]).mean(),
    )


SHOWN = ["source_id", "group", "probability", "best_period", "period"]
EVALUATE_SCRIPT = f"""{inspect.getsource(plain_scores)}
import sys, pandas as pd
print(plain_scores(pd.read_parquet(sys.argv[1], columns={SHOWN}), pd.read_parquet(sys.argv[2])))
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


def _peer_scores(result: pa.Table, labels: pa.Table) -> Any:
    return plain_scores(result.select(SHOWN).to_pandas(), labels.to_pandas())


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
        theirs = bench.whole(lambda n=stars: _peer_scores(*_scored(n)))
        bench.row("`evaluate()`", f"{stars:,} stars", ours, {"pandas and scikit-learn": theirs})
        result, labels = (
            partial(lambda n, i: _file(f"scored-{i}", _scored(n)[i]), stars, i) for i in (0, 1)
        )
        ours = bench.command("evaluate", result, "--labels", labels)
        theirs = bench.script(EVALUATE_SCRIPT, result, labels)
        bench.row(
            "`gpuvar evaluate`", f"{stars:,} stars", ours, {"pandas and scikit-learn": theirs}
        )
