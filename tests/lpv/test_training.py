"""Training, its resampling and scores, and the review loop through the command line."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from lpv.stars import fading, giant, pack
from typer.testing import CliRunner

import gpuvar
from gpuvar.cli import app
from gpuvar.device import Cpu
from gpuvar.errors import GpuvarError
from gpuvar.evaluation.labels import Labels, number_column
from gpuvar.evaluation.lpv.labels import labelled_classes
from gpuvar.evaluation.lpv.metrics import binary_scores
from gpuvar.io.writing.results import read_table, write
from gpuvar.models.lpv import classes
from gpuvar.training import TrainingOptions
from gpuvar.training.lpv import procedure, resampling, search
from gpuvar.training.lpv.examples import LpvExamples
from gpuvar.training.lpv.gattini import reobserve

GROUPS = np.repeat(["M", "VAR", "NONVAR"], [60, 20, 30])


def sky(seed):
    curves = [giant(seed + i, period=100 + 6 * i, amplitude=0.1 + 0.01 * i) for i in range(60)]
    curves += [fading(seed + i) for i in range(20)]
    return pack(curves + [giant(seed + i, amplitude=0) for i in range(30)])


@pytest.fixture(scope="module")
def examples():
    kind = labelled_classes(Labels.from_table(pa.table({"group": GROUPS})))
    return LpvExamples.measure(sky(0), kind, np.arange(len(kind)), Cpu(1))


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_labels_become_classes():
    rows = [
        ("LPV_II", None, classes.LPV_II),
        ("mira", None, classes.EITHER_LPV),
        ("SR/IRR", "SR", classes.EITHER_LPV),
        ("SR/IRR", "YSO", classes.VAR),
        ("SRB", None, classes.EITHER_LPV),
        ("Lb:", None, classes.EITHER_LPV),
        ("CTTS", None, classes.VAR),
        ("OTHER", None, classes.VAR),
        ("RRAB", None, classes.VAR),
        ("NONVAR", None, classes.NONVAR),
        (None, None, classes.UNLABELLED),
    ]
    group, kind, expected = zip(*rows, strict=True)
    labels = Labels.from_table(pa.table({"group": group, "type": kind}))
    assert labelled_classes(labels).tolist() == list(expected)


def test_the_scores_of_the_papers_figure_3():
    """371 of 382 LPVs and 21 of 22 others give the caption's five numbers."""
    truth = np.repeat([True, True, False, False], [371, 11, 21, 1])
    scores = binary_scores(truth, np.repeat([True, False, False, True], [371, 11, 21, 1]))
    assert list(scores.values())[1:] == pytest.approx(
        [0.9712, 0.95455, 0.99731, 0.984, 0.970], abs=5e-4
    )


def test_resampling_keeps_every_star_and_adds_to_the_rare_class():
    random = np.random.default_rng(0)
    kind = np.repeat([0, 2, 3], [400, 40, 3])
    features = (random.normal(size=(443, 2)) + 0.5 * kind[:, None]).astype("f4") * [1, 1e6]
    grown, grown_kind = resampling.resample(features, kind, 0)
    np.testing.assert_array_equal(grown[:443], features)
    assert set(grown_kind[443:]) == {2}
    assert 100 < len(grown) - 443 < 340  # ADASYN makes about 360, and allKNN removes some.
    rare = features[kind == 2]
    assert (grown[443:] >= rare.min(0)).all() and (grown[443:] <= rare.max(0)).all()


def test_no_scored_star_is_fitted_or_made(examples, monkeypatch):
    twice = LpvExamples.concatenate([examples, examples])
    fitted, scored = {}, []
    balanced, predicted = resampling.TrainingSet.balanced, search.predicted

    def record_fit(part, seed):
        data = balanced(part, seed)
        fitted[id(data)] = (data, set(part.star))
        return data

    def record_score(booster, data, part):
        assert not fitted[id(data)][1] & set(part.star)
        scored.append(len(part))
        return predicted(booster, data, part)

    monkeypatch.setattr(resampling.TrainingSet, "balanced", record_fit)
    for module in (search, procedure):
        monkeypatch.setattr(module, "predicted", record_score)
    training = procedure.train(twice, TrainingOptions(Cpu(1), draws=2)).training
    assert len(scored) == 2 * 5 + 1 and sum(scored[:5]) + scored[-1] == twice.passed.sum()
    assert scored[-1] / twice.passed.sum() == pytest.approx(0.3, abs=0.02)
    best = int(np.argmax(training["accuracy_of_draws"]))
    assert training["settings"] == search.draws(2, 0)[best]
    assert sum(training["gain_importance"].values()) == pytest.approx(1, abs=0.01)


def test_a_colour_that_only_one_side_has_is_left_out(examples):
    features = examples.features.copy()
    features[:, -5] = np.arange(len(examples))
    features[examples.kind == classes.VAR, -1] = 2
    data = resampling.TrainingSet.balanced(replace(examples, features=features), 0)
    assert data.colour_medians == {"j_h": np.median(np.flatnonzero(examples.passed))}
    assert data.names[-1] == "j_h" and np.isfinite(data.features).all()


def test_too_few_stars_are_refused(examples):
    with pytest.raises(GpuvarError, match="60 labelled LPVs and 3 other"):
        procedure.train(examples[np.arange(63)], TrainingOptions(Cpu(1)))


@pytest.mark.gpu
def test_training_on_a_gpu(examples, gpu):
    model = procedure.train(examples, TrainingOptions(gpu, draws=1))
    assert model.training["held_back"]["scores"]["LPV"]["recall"] > 0.9


def test_reobserved_stars_keep_their_period_at_a_smaller_amplitude():
    curves = pack([giant(seed, points=900, baseline=3000, amplitude=5) for seed in range(20)])
    copies = reobserve(np.random.default_rng(0), curves, np.ones(20, bool))
    table = gpuvar.classify(copies, model="lpv")
    assert copies.band_names == ("J",) and number_column(table, "lcdur").max() <= 1400
    assert 0.75 < np.median(number_column(table, "amplitude")) < 1.75
    np.testing.assert_allclose(number_column(table, "best_period"), 280, rtol=0.05)


def test_train_review_relabel_and_train_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write([sky(1000).to_table()], "curves.parquet")
    first = np.arange(0, len(GROUPS), 4)
    first = np.union1d(first, first + 1)
    write([pa.table({"source_id": first, "group": GROUPS[first]})], "labels.csv")
    train = ("train", "curves.parquet", "--recipe", "lpv", "--threads", 1, "--draws", 0, "--labels")
    assert "weighted_g_mean" in run(*train, "labels.csv", "-o", "one")
    run("classify", "curves.parquet", "--model", "one", "-o", "result.parquet")
    run("lpv-review", "result.parquet", "--labels", "labels.csv", "-o", "review.csv")
    with pytest.raises(GpuvarError, match="may hold verdicts"):
        run("lpv-review", "result.parquet", "-o", "review.csv")

    review = read_table("review.csv")
    stars = review["source_id"].to_numpy()
    assert len(stars) > 30 and not set(stars) & set(first)
    write([review.set_column(1, "verdict", pa.array(GROUPS[stars]))], "review.csv")
    run("lpv-relabel", "review.csv", "--labels", "labels.csv", "-o", "labels-2.csv")
    run(*train, "labels-2.csv", "-o", "two")
    sizes = [
        json.loads((tmp_path / m / "manifest.json").read_text())["training"]["stars"]
        for m in ("one", "two")
    ]
    assert sizes[1] == sizes[0] + len(stars)
    found = number_column(gpuvar.classify(sky(2000), model="two"), "prob_lpv") > 0.5
    assert (found == (GROUPS == "M")).mean() > 0.93
