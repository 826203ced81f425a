"""How often each method finds the catalogue period, on a seeded sample of each test split.

python bench/period_accuracy.py DATA [--stars N] [--quick] [--device cuda] [--methods NAME...]
python bench/period_accuracy.py DATA --slow-region    fits the `asassn` veto on the train splits

DATA holds a folder a survey, each with catalog.parquet and lightcurves.parquet. A period is right
as `gpuvar evaluate` has it. In brackets is the share that is right to within a factor of 2.
"""

import argparse
import time
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import gpuvar
from gpuvar.device import Device, select_device
from gpuvar.device.declarations import constant
from gpuvar.evaluation.labels import number_column, text_column
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.methods.asassn import CLIP, SlowRegion, choose_frequency
from gpuvar.periods.methods.search import Search
from gpuvar.periods.pacing import COSTS

SURVEYS = ("crts_south", "asas3_acvs", "eros2_lmc", "sdss_rrlyrae", "ogle4_lmc_cepheids")
SLOW_SURVEYS = ("asas3_macc", "asassn_96", "hipparcos_ogle", "asas3_acvs")
"""Those with colours, and with both giants and stars of short period."""
FEWER = {"bls": 5, "string-length": 10, "supersmoother": 25}
"""These methods are slow, and take one star in so many of the sample."""
VETO_COST = 5
"""Denying a star its short period is so many times worse than allowing a giant one."""


def sample(folder: Path, wanted: pc.Expression, stars: int) -> tuple[gpuvar.LightCurves, pa.Table]:
    """Curves in a seeded order, and their rows of the catalogue."""
    labels = pq.read_table(folder / "catalog.parquet").filter(wanted)
    labels = labels.take(np.random.default_rng(0).permutation(len(labels))[:stars])
    chosen = pc.field("source_id").isin(labels["source_id"])
    curves = gpuvar.read(pq.read_table(folder / "lightcurves.parquet", filters=chosen))
    return curves.take(pc.index_in(labels["source_id"], curves.source_id).to_numpy()), labels


def accuracy(data: Path, methods: list[str], stars: int, device: Device) -> None:
    samples = []
    for survey in SURVEYS:
        wanted = (pc.field("split") == "test") & (pc.field("period") > 0)
        if survey == "asas3_acvs":  # The others' periods come from a Lomb-Scargle search.
            wanted &= pc.field("period_origin") == "ACVS"
        samples.append(sample(data / survey, wanted, stars))
    print(f"| method | stars | {' | '.join(SURVEYS)} | ms a star |\n|{' --- |' * 8}")
    for method in methods:
        cells, total, start = [], 0, time.process_time()
        for curves, labels in samples:
            part = curves.take(np.arange(min(max(stars // FEWER.get(method, 1), 1), len(curves))))
            found = gpuvar.find_periods(part, method, device, stars=colours(labels))
            scores = gpuvar.evaluate(found, labels)["periods"]
            cells.append(f"{scores['right']:.0%} ({scores['within_factor_2']:.0%})")
            total += len(part)
        each = 1e3 * (time.process_time() - start) / total
        print(f"| `{method}` | {total:,} | {' | '.join(cells)} | {each:,.1f} |", flush=True)


def colours(labels: pa.Table) -> pa.Table | None:
    return labels.select(["source_id", "j_k"]) if "j_k" in labels.column_names else None


def slow_region(data: Path, device: Device) -> None:
    def measure(split: str) -> list[np.ndarray]:
        columns = []
        for survey in SLOW_SURVEYS:
            curves, labels = sample(data / survey, pc.field("split") == split, 600)
            # T(t) does not depend on the range of periods, and a narrow one is quick.
            search, j_k = (
                Search.begin(curves, device, PeriodRange(5), CLIP),
                number_column(labels, "j_k"),
            )
            shortlists = device.records(choose_frequency(search, j_k).shortlists, "Shortlist")
            string = np.where(search.stars["status"] == 0, shortlists["night_string"], np.nan)
            slow = np.isin(text_column(labels, "group"), ["M", "SR/IRR"])
            fast = ~slow & (number_column(labels, "period") < constant("SHORT_PERIOD"))
            columns.append([c[slow | fast] for c in (string, j_k, slow)])
        return [np.concatenate(column) for column in zip(*columns, strict=True)]

    def rates(region: SlowRegion, stars: list[np.ndarray], coloured: bool) -> tuple[float, float]:
        string, j_k, slow = (c[~np.isnan(stars[1]) | (not coloured)] for c in stars)
        inside = string < region.limit(j_k if coloured else np.nan * j_k)
        return inside[slow].mean(), inside[~slow].mean()

    def gain(region: SlowRegion) -> float:
        return sum(a - VETO_COST * b for a, b in (rates(region, train, c) for c in (True, False)))

    train, test = measure("train"), measure("test")
    steps = [round(0.05 * i, 2) for i in range(1, 30)]
    best = max((SlowRegion(*limits) for limits in product(steps, steps, steps[:12])), key=gain)
    print(f"{best}, from {len(train[0]):,} stars; on {len(test[0]):,} test stars it holds")
    for coloured in (True, False):
        giants, others = rates(best, test, coloured)
        print(f"  {giants:.1%} of giants and {others:.1%} of short periods; colour: {coloured}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--stars", type=int, default=500, help="of each survey")
    parser.add_argument("--quick", action="store_const", const=25, dest="stars")
    parser.add_argument("--methods", nargs="+", choices=list(COSTS), default=list(COSTS))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--slow-region", action="store_true")
    options = parser.parse_args()
    device = select_device(options.device, options.threads)
    if options.slow_region:
        slow_region(options.data, device)
    else:
        accuracy(options.data, options.methods, options.stars, device)


if __name__ == "__main__":
    main()
