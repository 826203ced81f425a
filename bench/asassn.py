"""Accuracy of the types, the ASAS-SN recipe and the amplitudes.

    python bench/asassn.py DATA [--quick] [--only NAME]...

DATA holds a folder for each survey, with catalog.parquet and lightcurves.parquet.
`--only rules` measures what each optional rule does to the general model.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

import gpuvar
from gpuvar.batching import run_job
from gpuvar.device import Cpu
from gpuvar.evaluation.labels import Labels, number_column, text_column
from gpuvar.evaluation.scoring import class_scores
from gpuvar.matching import StarTables, with_stars
from gpuvar.matching.photometry import star_column
from gpuvar.models.recipes import open_model
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.series import Series
from gpuvar.taxonomy import GROUP_OF_TYPE, TYPES
from gpuvar.types import refinement
from gpuvar.types.folds import regress
from gpuvar.types.regions import STAR_COLUMNS
from gpuvar.types.rules import refine
from gpuvar.types.thresholds import OPTIONAL_RULES, Thresholds
from gpuvar.types.verdict import Evidence

CPU = Cpu(1)
SURVEYS = (
    *("crts_south", "crts_north", "asas3_acvs", "asas3_macc", "hipparcos_ogle", "eros2_lmc"),
    *("ogle3_lmc", "ogle4_lmc_cepheids", "gaia_dr3", "asassn_96", "ztf_yso", "sdss_rrlyrae"),
)


def catalogue(data, name, split):
    table = pq.read_table(data / name / "catalog.parquet")
    return table if split == "all" else table.filter(pc.field("split") == split)


def load(data, name, split, group=None, most=None):
    """The curves, their catalogue in the same order, and the catalogue as star tables."""
    table = catalogue(data, name, split)
    table = table.filter(pc.field("group") == group) if group else table
    table = table.take(np.random.default_rng(0).permutation(len(table))[:most])
    wanted = pc.field("source_id").isin(table["source_id"])
    curves = gpuvar.read(pq.read_table(data / name / "lightcurves.parquet", filters=wanted))
    table = table.take(
        pc.index_in(curves.source_id.cast(table["source_id"].type), table["source_id"])
    )
    return curves, table, StarTables().including(table)


def survey_scores(data, name, model, split="test", most=None):
    curves, table, stars = load(data, name, split, most=most)
    return gpuvar.evaluate(gpuvar.classify(curves, stars, model, CPU), table, split)


def binary_types(data, name):
    """The type of each catalogued binary that is classified as one, and its label."""
    curves, table, _ = load(data, name, "test", "ECL")
    given = np.char.rstrip(text_column(gpuvar.classify(curves, device=CPU), "type"), ":")
    return given, text_column(table, "type")


def detached(data):
    """A binary that is given another group counts as not detached."""
    given, expected = binary_types(data, "crts_south")
    return class_scores(*(np.where(kind == "EA", "EA", "other") for kind in (given, expected)))


def published_types(data, split):
    """The rules, fed the catalogue's group, period, amplitude and colours. The catalogue has no
    light curves, so a binary may take any subtype, and no star shows a second mode."""
    table = catalogue(data, "asassn_gaia_catalog", split)
    table = table.filter(np.isin(text_column(table, "type"), list(GROUP_OF_TYPE)))
    labels, stars = (
        Labels.from_table(table),
        StarTables.open(table).join(table.select(["source_id"])),
    )
    amplitude, unknown = number_column(table, "amplitude"), np.full(len(table), np.nan)
    periods = np.column_stack([labels.period, 2 * labels.period, unknown])
    evidence = Evidence(
        group=labels.group,
        probability=unknown,
        periods=periods,
        fold=np.zeros(len(table), int),
        periodic=np.isfinite(periods),
        passable=np.zeros(len(table), bool),
        amplitude=amplitude,
        regression_amplitude=amplitude,
        r21=unknown,
        baseline=unknown,
        binary=np.full((len(table), 2), "EA"),
        dip=unknown,
        minima_ratio=unknown,
        stars={name: star_column(stars, name) for name in STAR_COLUMNS},
    )
    given = refine(evidence, Thresholds.read("asassn")).types()
    return class_scores(
        *(np.where(np.isin(k, TYPES["ECL"]), "ECL", k) for k in (given, labels.type))
    )


def accuracy(data, quick):
    for split in ("test", "all"):
        scores = published_types(data, split)
        print(f"rules on asassn_gaia_catalog ({split}): {scores['right']:.1%} of {scores['stars']}")
    scores = detached(data)
    print(f"EA against other binaries, crts_south: {scores['right']:.1%} of {scores['stars']}")
    for name in ("crts_north", "hipparcos_ogle"):
        given, expected = binary_types(data, name)
        both = np.isin(given, TYPES["ECL"]) & (expected != "")
        scores = class_scores(given[both], expected[both])
        each = ", ".join(f"{k} {row['f1']:.1%}" for k, row in scores["by_group"].items())
        print(
            f"EA/EB/EW, {name}: F1 {scores['macro_f1']:.1%} ({each}; the paper has 95.1%) "
            f"on {both.sum()} of {(expected != '').sum()} that get the group ECL"
        )
    runs = [("asassn_96", "asassn", "all"), ("asassn_96", "general", "test")]
    for name in () if quick else ("crts_north", "asas3_macc", "eros2_lmc"):
        runs += [(name, model, "test") for model in ("asassn", "general")]
    for name, model, split in runs:
        scores = survey_scores(data, name, model, split, 400)
        shares = (
            f"{k} {scores[k]['right']:.1%} of {scores[k]['stars']}" for k in ("groups", "types")
        )
        print(f"{model} on {name} ({split}): {', '.join(shares)}")


def amplitudes(data, quick):
    from sklearn.ensemble import RandomForestRegressor

    curves, table, _ = load(data, "crts_south", "test", most=10 if quick else 60)
    series = Series.prepare(curves, CPU, PeriodRange())
    stars, points = CPU.records(series.stars, "Star"), CPU.records(series.main, "Point")
    periods = number_column(table, "period")
    for name, frequency, depth, leaf in (
        ("phased", 1 / periods, 10, 2),
        ("in time", 0 * periods, 16, 1),
    ):
        out, ranges = regress(series, frequency[:, None]), []
        for star, f in zip(stars, frequency, strict=True):
            own = points[star["start"] :][: star["n_main"]]
            x = (own["time"] * f % 1 if f else own["time"])[:, None]
            forest = RandomForestRegressor(
                800, max_depth=depth, min_samples_leaf=leaf, random_state=len(ranges)
            )
            ranges.append(np.ptp(forest.fit(x, own["value"]).predict(x)))
        error = np.abs(CPU.records(out.summaries, "FoldSummary")["range"][:, 0] / ranges - 1)
        print(
            f"amplitude {name}, {len(stars)} stars: median difference {np.median(error):.1%}, "
            f"{(error < 0.05).mean():.0%} within 5%"
        )


def rules(data, quick):
    """Stars gained or lost by each rule, on the train splits."""
    shipped, seen = Thresholds.read("general"), []
    recipe = open_model("general", PeriodRange())
    every = replace(recipe.refinement, thresholds=replace(shipped, skipped=("acceptance",)))
    for name in SURVEYS:
        curves, table, stars = load(data, name, "train", most=300 if quick else 3000)
        with mock.patch.object(refinement, "refine", wraps=refine) as calls:
            run_job(with_stars(replace(recipe, refinement=every).classify, stars), curves, CPU)
        seen.append(([call.args[0] for call in calls.call_args_list], Labels.from_table(table)))

    def right(skipped):
        counts = np.zeros(3, int)
        for batches, labels in seen:
            verdicts = [refine(e, replace(shipped, skipped=skipped)) for e in batches]
            group, kind = (
                np.concatenate([getattr(v, k) for v in verdicts]) for k in ("group", "type")
            )
            period = np.concatenate([np.where(v.periodic, v.period, np.nan) for v in verdicts])
            allowed = (group == labels.group) | (
                (labels.group == "LPV") & np.isin(group, ["M", "SR/IRR"])
            )
            allowed |= (labels.label == "DSCT|GDOR|SXPHE") & (group == "DSCT")
            typed = np.where(np.isin(labels.label, ["RV_Tauri", "RV Tauri"]), "RVA", labels.type)
            counts += [
                allowed.sum(),
                ((kind == typed) & (typed != "")).sum(),
                labels.is_period(period).sum(),
            ]
        return counts

    print(f"of {sum(len(labels.group) for _, labels in seen):,} stars: groups, types, periods")
    for rule in OPTIONAL_RULES[1:]:
        others = tuple(name for name in shipped.skipped if name != rule)
        change = right(others) - right((*others, rule))
        print(
            f"{rule:22} {'used' if shipped.uses(rule) else 'skipped':8}",
            *(f"{n:+5}" for n in change),
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, amplitudes, rules)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", action="append", choices=parts)
    options = parser.parse_args()
    for chosen in options.only or ("accuracy", "amplitudes"):
        parts[chosen](options.data, options.quick)
