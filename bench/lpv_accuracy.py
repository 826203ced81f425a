"""Scores the shipped lpv model on real stars of the split `test` with 30 points in a band.

python bench/lpv_accuracy.py DATA [--cross-validate]
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from astropy.timeseries import LombScargle

import gpuvar
from gpuvar.device import select_device
from gpuvar.evaluation.labels import Labels, number_column
from gpuvar.inference.folder import locate
from gpuvar.models.lpv.classes import MIN_PROBABILITY, UNLABELLED, VAR, is_lpv
from gpuvar.models.lpv.model import load_model
from gpuvar.training import TrainingOptions
from gpuvar.training.lpv.examples import LpvExamples
from gpuvar.training.lpv.gattini import reobserve
from gpuvar.training.lpv.resampling import TrainingSet
from gpuvar.training.lpv.search import FOLDS, fit_trees, predicted
from gpuvar.training.lpv.shipped import is_erratic, read_sets, set_classes, shipped_examples


def show(title, right):
    if len(right):
        print(f"{title:62} {right.mean():7.2%}  {right.sum():,} of {len(right):,}")


def without_colours(curves):
    return replace(curves, stars=curves.stars.select(["source_id", "n_dropped"]))


def classified(surveys, strip, device):
    """The test stars' results, labels and sets."""
    results, labels, sets = [], [], []
    for name, survey in surveys.items():
        test = np.flatnonzero(survey.labels.split == "test")
        result = gpuvar.classify(strip(survey.curves.take(test)), model="lpv", device=device)
        enough = number_column(result, "num_dets") >= 30
        results.append(result.select(["prob_lpv", "best_period", "j_k"]).filter(enough))
        labels.append(survey.labels[test[enough]])
        sets += [name] * enough.sum()
    return pa.concat_tables(results), Labels.concatenate(labels), np.array(sets)


def sorts(labels):
    """Stars labelled Mira, semi-regular or LPV; other red giants; and the rest."""
    kind = set_classes(labels)
    named = is_lpv(kind) & (np.isin(labels.group, ["M", "LPV"]) | (labels.type == "SR"))
    return named, is_lpv(kind) & ~named, ~is_lpv(kind) & (kind != UNLABELLED)


def score(surveys, device):
    result, labels, sets = classified(surveys, without_colours, device)
    found = number_column(result, "prob_lpv") > MIN_PROBABILITY
    named, lesser, other = sorts(labels)
    show("Recall: Mira, semi-regular or LPV", found[named])
    show("  semi-regular alone", found[named & (labels.type == "SR")])
    show("Recall: small-amplitude and irregular giants, supergiants", found[lesser])
    show("True negatives: all other stars", ~found[other])
    show("  with those giants counted as others", ~found[other | lesser])
    show("  R CrB, young and Be stars", ~found[is_erratic(labels)])
    for name in surveys:
        show(f"  {name}: recall", found[named & (sets == name)])
        show(f"  {name}: true negatives", ~found[other & (sets == name)])

    period = number_column(result, "best_period")
    timed = np.isin(labels.group, ["M", "LPV"]) & np.isfinite(labels.period)
    right = np.abs(period * np.array([[1], [2], [3]]) / labels.period - 1) < 0.1
    show("Periods within 10%: Miras", right[0, timed & (labels.group == "M")])
    for name in surveys:
        show(f"  {name}", right[0, timed & (sets == name)])
        show("    or the catalogue's is 2 or 3 times it", right[:, timed & (sets == name)].any(0))

    result, *_ = classified(surveys, lambda curves: curves, device)
    coloured = np.isfinite(number_column(result, "j_k"))
    helped = number_column(result, "prob_lpv") > MIN_PROBABILITY
    for title, claimed in (("without them", found), ("with them", helped)):
        show(f"Stars that have 2MASS colours, {title}: recall", claimed[coloured & named])
        show("  true negatives", ~claimed[coloured & other])


def judge_disputed_periods(survey, device):
    """Where the catalogue's period of a Mira is not ours, astropy says which fits better."""
    labels = survey.labels
    miras = np.flatnonzero((labels.split == "test") & (labels.group == "M") & (labels.period > 0))
    curves, theirs = survey.curves.take(miras), labels.period[miras]
    ours = number_column(gpuvar.classify(curves, model="lpv", device=device), "best_period")
    powers = []
    for star in np.flatnonzero(np.abs(ours / theirs - 1) > 0.1):
        curve = curves.take([star])
        frequency = 1 / np.array([ours[star], theirs[star]])
        powers.append(LombScargle(curve.time, curve.mag, curve.mag_err).power(frequency))
    show(
        "Disputed asas3_acvs periods: astropy's power is higher at ours",
        np.greater(*np.transpose(powers)),
    )
    print("  median power at ours and at the catalogue's:", *np.median(powers, axis=0).round(2))


def score_reobserved(surveys, device):
    random, found, labels = np.random.default_rng(1), [], []
    for survey in surveys.values():
        test = np.flatnonzero(survey.labels.split == "test")
        curves = reobserve(
            random, survey.curves.take(test), is_lpv(set_classes(survey.labels[test]))
        )
        enough = np.flatnonzero(curves.n_points >= 30)
        result = gpuvar.classify(curves.take(enough), model="lpv", device=device)
        found.append(number_column(result, "prob_lpv") > MIN_PROBABILITY)
        labels.append(survey.labels[test[enough]])
    found, labels = np.concatenate(found), Labels.concatenate(labels)
    named, _, other = sorts(labels)
    show("Re-observed as if by PGIR: recall", found[named])
    show("  true negatives", ~found[other])
    show("  R CrB, young and Be stars", ~found[is_erratic(labels)])


def cross_validate(surveys, device):
    """Each R CrB, young and Be star of either split, by a model that saw no curve of it."""
    random, options = np.random.default_rng(0), TrainingOptions(device)
    examples = shipped_examples(surveys, random, device)
    settings = load_model(locate("lpv")).training["settings"]
    parts, start = [], 0
    for survey in surveys:
        if len(stars := np.flatnonzero(is_erratic(survey.labels))):
            curves = without_colours(survey.curves.take(stars))
            parts.append(
                LpvExamples.measure(curves, np.full(len(stars), VAR), start + stars, device)
            )
        start += len(survey.curves)
    hard = LpvExamples.concatenate(parts)
    fold, rejected = hard.deal(FOLDS, random), np.zeros(len(hard), bool)
    for k in range(FOLDS):
        data = TrainingSet.balanced(examples[~np.isin(examples.star, hard.star[fold == k])], 0)
        given = predicted(fit_trees(data, settings, options), data, hard[fold == k])
        rejected[fold == k] = ~is_lpv(given)
    types = np.concatenate([survey.labels.type for survey in surveys])[hard.star]
    show("Cross-validated true negatives: R CrB, young and Be stars", rejected)
    for name in np.unique(types):
        show(f"  type {name or 'none'}", rejected[types == name])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cross-validate", action="store_true", help="fits five more models")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    device, surveys = select_device("cpu", arguments.threads), read_sets(arguments.data)
    score(surveys, device)
    judge_disputed_periods(surveys["asas3_acvs"], device)
    score_reobserved(surveys, device)
    if arguments.cross_validate:
        cross_validate(list(surveys.values()), device)
