"""Scores periods, groups and types on each survey, in training and with its family left out.

Usage: python bench/surveys.py DATA [--models general asassn] [--split train]

DATA has a folder a survey, with lightcurves.parquet and catalog.parquet. "In training" is the
shipped model. "Left out" is one trained here, period search included, without any star or cadence
of the survey's family. To choose between methods, use `--split train` and read the left-out rows.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import gpuvar
from gpuvar.device import select_device
from gpuvar.evaluation.catalogues import match_labels
from gpuvar.evaluation.labels import number_column, text_column
from gpuvar.simulation.observing import observe
from gpuvar.taxonomy import PULSATORS
from gpuvar.training import TrainingOptions
from gpuvar.training.asassn import fitting as asassn
from gpuvar.training.general import fitting as general
from gpuvar.training.surveys import Survey

FAMILIES = {
    "CRTS": ["crts_south", "crts_north", "crts_field"],
    "ASAS-3": ["asas3_acvs", "asas3_macc"],
    "LMC": ["eros2_lmc", "ogle3_lmc", "ogle4_lmc_cepheids", "ogle2_be"],
    "others": ["hipparcos_ogle", "gaia_dr3", "m33_miras", "sdss_rrlyrae", "ztf_yso"],
}
TRAINED_ON = [name for family in FAMILIES.values() for name in family]
ASASSN_SAMPLE = 1000
"""That model's period search is slow, so it is scored on at most so many stars of a survey."""
ASASSN_TRAINING = {"per_group": 70, "augment": True, "trees": 200}


class Surveys:
    def __init__(self, folder, split, device):
        self.split, self.device = split, device
        self.whole, self.catalogues = {}, {}
        for name in [*TRAINED_ON, "asassn_96", "asassn_dippers"]:
            curves = gpuvar.read(folder / name / "lightcurves.parquet")
            self.catalogues[name] = pq.read_table(folder / name / "catalog.parquet")
            self.whole[name] = Survey(
                curves, match_labels(self.catalogues[name], curves.stars).labels
            )

    def scored(self, name, most=None):
        survey = self.whole[name]
        stars = np.flatnonzero(survey.labels.split == self.split)
        return survey.take(np.sort(np.random.default_rng(0).permutation(stars)[:most]))

    def classify(self, curves, model="general", stars=None):
        return gpuvar.classify(curves, stars, model=model, device=self.device)

    def scores(self, name, result):
        return gpuvar.evaluate(result, self.catalogues[name], "all")


def percent(share):
    return "-" if share is None or np.isnan(share) else f"{100 * share:.1f}"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def score_row(surveys, name, recipe, model, condition):
    survey = surveys.scored(name, ASASSN_SAMPLE if recipe == "asassn" else None)
    result = surveys.classify(survey.curves, model)
    scores = surveys.scores(name, result)
    groups, periods, types = (scores.get(key, {}) for key in ("groups", "periods", "types"))
    pulsator = np.isin(survey.labels.group, PULSATORS) & (survey.labels.group != "M")
    pulsator &= np.isfinite(survey.labels.period)
    doubled = survey.labels.is_period(number_column(result, "best_period") / 2)[pulsator]
    shares = [groups.get("right"), groups.get("macro_f1"), types.get("right"), periods.get("right")]
    shares += [doubled.mean() if len(doubled) else None]
    shares += [groups.get("confident"), groups.get("confident_right")]
    print_row(name, recipe, condition, scores["stars"], *map(percent, shares))
    return result


def left_out_models(surveys, recipe, folder):
    """Each family's name, and the folder of a model that has not seen it."""
    options = TrainingOptions(surveys.device, periods=True)
    everything = [surveys.whole[name] for name in TRAINED_ON]
    if recipe == "general":
        data = general.training_set(everything, options.seed, surveys.device)
    for family, names in FAMILIES.items():
        absent = {TRAINED_ON.index(name) for name in names}
        if recipe == "general":
            general.train(data.without(absent), options).save(folder / family)
        else:
            rest = [survey for i, survey in enumerate(everything) if i not in absent]
            asassn.fit(rest, folder / family, replace(options, **ASASSN_TRAINING))
        yield family, folder / family


def sparse(curves, points):
    """Each star cut to so many random points."""
    star = curves.star_of_row()
    order = np.lexsort((np.random.default_rng(0).random(len(star)), star))
    rows = order[np.arange(len(star)) - curves.offsets[star] < points]
    columns = (star[rows], curves.time[rows], curves.mag[rows], curves.mag_err[rows])
    return gpuvar.LightCurves.from_rows(curves.source_id.combine_chunks(), *columns)


def further_checks(surveys, results):
    """Of the shipped general model."""

    def say(what, share, count):
        print(f"{what}: {percent(share)}% of {count:,}", flush=True)

    def right(name, curves, stars=None):
        groups = surveys.scores(name, surveys.classify(curves, stars=stars))["groups"]
        return groups["right"], groups["stars"]

    unseen = surveys.whole["asassn_96"].curves
    say("asassn_96 (all), without colours", *right("asassn_96", unseen))
    for name in ("asassn_96", "gaia_dr3", "asas3_macc", "hipparcos_ogle"):
        curves = unseen if name == "asassn_96" else surveys.scored(name).curves
        say(f"{name}, with colours", *right(name, curves, surveys.catalogues[name]))
    crts = surveys.scored("crts_south").curves
    say("crts_south cut to 60 points", *right("crts_south", sparse(crts, 60)))

    truth = np.concatenate([surveys.scored(name).labels.group for name in results])
    given = np.concatenate([text_column(result, "group") for result in results.values()])
    truth = np.append(truth, surveys.whole["asassn_96"].labels.group)
    given = np.append(given, text_column(surveys.classify(unseen), "group"))
    definite = ~np.isin(truth, ["", "LPV"])
    are, called = (groups[definite] == "SR/IRR" for groups in (truth, given))
    say(
        "SR/IRR over all real sets, F1",
        2 * (are & called).sum() / (are.sum() + called.sum()),
        are.sum(),
    )
    variable = ~np.isin(truth, ["", "NONVAR"])
    say("real variables called NONVAR", np.mean(given[variable] == "NONVAR"), variable.sum())

    hosts = [surveys.scored(name, 300).curves for name in TRAINED_ON]
    blank = gpuvar.LightCurves.concatenate(
        [replace(c, stars=pa.table({"source_id": np.arange(len(c))})) for c in hosts]
    )
    for what, cadences, flawed in (
        ("Gaussian noise at CRTS times", crts, False),
        ("flawed constant stars", blank, True),
    ):
        made, _ = observe(np.random.default_rng(1), cadences, ["NONVAR"] * len(cadences), flawed)
        result = surveys.classify(made)
        quiet = (text_column(result, "group") == "NONVAR") & np.isnan(
            number_column(result, "period")
        )
        ok = text_column(result, "status") == "ok"
        say(f"simulated {what}, NONVAR without a period", quiet[ok].mean(), ok.sum())

    dippers = surveys.classify(surveys.whole["asassn_dippers"].curves)
    say(
        "asassn_dippers with novelty above 0.5",
        np.mean(number_column(dippers, "novelty") > 0.5),
        len(dippers),
    )
    say(
        "asassn_dippers with probability above 0.9",
        np.mean(number_column(dippers, "probability") > 0.9),
        len(dippers),
    )
    novelty = np.concatenate([number_column(result, "novelty") for result in results.values()])
    say(
        "stars of the training surveys with novelty above 0.5", np.mean(novelty > 0.5), len(novelty)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", default=["general", "asassn"])
    parser.add_argument("--split", default="test")
    parser.add_argument("--shipped-only", action="store_true", help="train nothing")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    surveys = Surveys(options.data, options.split, select_device(options.device, options.threads))

    header = "survey model family stars groups macro-F1 types periods doubled over-0.9 those-right"
    for recipe in options.models:
        print_row(*header.split())
        results = {name: score_row(surveys, name, recipe, recipe, "in") for name in TRAINED_ON}
        if not options.shipped_only:
            with tempfile.TemporaryDirectory() as folder:
                for family, model in left_out_models(surveys, recipe, Path(folder)):
                    for name in FAMILIES[family]:
                        score_row(surveys, name, recipe, model, "out")
        if recipe == "general":
            further_checks(surveys, results)


if __name__ == "__main__":
    main()
