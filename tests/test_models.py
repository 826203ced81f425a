"""Model folders, training and scoring."""

import gzip
import json
import shutil

import numpy as np
import pyarrow as pa
import pytest
from optional import optional

import gpuvar
from gpuvar.device import Cpu
from gpuvar.evaluation.labels import Labels
from gpuvar.inference.boosted import BoostedTrees
from gpuvar.inference.folder import SHIPPED, locate, read_folder, write_folder
from gpuvar.models.general.model import load_model
from gpuvar.training import TrainingOptions
from gpuvar.training.general import fitting as general
from gpuvar.training.general import period_search as search
from gpuvar.training.surveys import Survey

xgboost = optional("xgboost")


@pytest.fixture
def copied(tmp_path):
    return shutil.copytree(locate("general"), tmp_path / "model")


def test_the_shipped_models_are_under_7_mib():
    assert (
        0
        < sum(path.stat().st_size for folder in SHIPPED.values() for path in folder.iterdir())
        < 7 << 20
    )


def test_stored_trees_predict_as_the_booster_did_and_find_their_features_by_name():
    features = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
    booster = xgboost.train({}, xgboost.DMatrix(features, features @ [1, 2, 3]), 5)
    trees = BoostedTrees.from_booster(booster, "abc")
    shuffled = np.column_stack([features[:, 2], features[:, 0] * 0, features[:, :2]])
    margins = trees.margins(shuffled, "cxab", Cpu(1))
    np.testing.assert_array_equal(margins[:, 0], booster.inplace_predict(features))
    with pytest.raises(gpuvar.GpuvarError, match="needs the feature b"):
        trees.margins(features, "axc", Cpu(1))


@pytest.mark.parametrize("classes", [0, 3])
def test_trees_give_xgboosts_margins_with_ties_gaps_and_infinities(classes, device):
    random = np.random.default_rng(1)
    features = random.integers(-4, 5, (700, 4)).astype(np.float32)
    target = (features @ [1, 2, 0, 1]) % 3
    features[random.random(features.shape) < 0.2] = np.nan
    settings = {"objective": "multi:softprob", "num_class": classes} if classes else {}
    booster = xgboost.train(settings, xgboost.DMatrix(features, target), 11)
    features[:5, 0], features[5:10, 1] = np.inf, -np.inf
    margins = BoostedTrees.from_booster(booster, "abcd").margins(
        device.to_device(features), "abcd", device
    )
    expected = booster.inplace_predict(features, predict_type="margin", strict_shape=True)
    np.testing.assert_array_equal(device.to_host(margins), expected)


@pytest.mark.parametrize(("model", "file"), [("general", "ranker"), ("lpv", "classifier")])
def test_the_shipped_trees_give_xgboosts_margins(model, file):
    files = read_folder(SHIPPED[model])[1]
    stored = {f"{file}.ubj.gz": files[f"{file}.ubj.gz"]}
    booster = xgboost.Booster(model_file=bytearray(gzip.decompress(*stored.values())))
    names = [str(i) for i in range(booster.num_features())]
    features = np.random.default_rng(2).normal(size=(300, len(names))).astype(np.float32)
    expected = booster.inplace_predict(features, predict_type="margin", strict_shape=True)
    for given in (files, stored):  # Format 1 has XGBoost's file alone.
        trees = BoostedTrees.from_files(given, file, names)
        np.testing.assert_array_equal(trees.margins(features, trees.features, Cpu(1)), expected)
    with pytest.raises(gpuvar.GpuvarError, match="trees are damaged"):
        BoostedTrees.from_files(dict.fromkeys(stored, gzip.compress(b"[]")), file, names)


def test_an_unknown_format_version_gets_a_plain_message(copied):
    manifest = json.loads((copied / "manifest.json").read_text())
    (copied / "manifest.json").write_text(json.dumps(manifest | {"format_version": 99}))
    with pytest.raises(gpuvar.GpuvarError, match=r"format version 99.*upgrade gpuvar"):
        load_model(copied)


@pytest.mark.parametrize("name", ["classifier.npz", "manifest.json"])
def test_a_file_cut_short_is_named(copied, name):
    (copied / name).write_bytes((copied / name).read_bytes()[:100])
    with pytest.raises(gpuvar.GpuvarError, match=name):
        load_model(copied)


def test_a_model_replaces_a_model_but_never_other_files(copied):
    write_folder(copied, {"recipe": "general"}, {"trees": b"new"})
    assert sorted(path.name for path in copied.iterdir()) == ["manifest.json", "trees"]
    (copied / "notes.txt").write_text("mine")
    with pytest.raises(gpuvar.GpuvarError, match="something other than a model"):
        write_folder(copied, {"recipe": "general"}, {})
    assert (copied / "notes.txt").read_text() == "mine"


@pytest.fixture
def quick_fits(monkeypatch):
    monkeypatch.setattr(search, "RANKER_ROUNDS", 20)


@pytest.mark.slow
def test_training_learns_periods_and_a_users_own_classes_from_the_train_split(quick_fits, tmp_path):
    curves, truth = gpuvar.simulate(180, 120)
    split = np.resize(["train", "train", "train", "test"], 180)
    group = np.char.replace(np.array(truth["group"], str), "RRAB", "mine")
    labels = {
        "group": np.where(split == "test", "leak", group),
        "period": truth["period"],
        "split": split,
    }
    survey = Survey(curves, Labels.from_table(pa.table(labels)))
    general.fit([survey], tmp_path / "model", TrainingOptions(Cpu(2), periods=True))

    others, truth = gpuvar.simulate(90, 120, seed=1)
    result = gpuvar.classify(others, model=tmp_path / "model")
    assert "prob_leak" not in result.column_names
    assert result["group"].to_pylist()[5::9].count("mine") >= 8
    assert gpuvar.evaluate(result, truth)["periods"]["within_factor_2"] > 0.85
    assert load_model(tmp_path / "model").ranker.booster != load_model("general").ranker.booster


def test_scores_worked_by_hand():
    result = pa.table(
        {
            "source_id": [1, 2, 3, 4, 5, 6],
            "status": ["ok"] * 4 + ["constant", "ok"],
            "group": ["ECL", "ECL", "M", "RRC/RRD", None, "ECL"],
            "best_period": [1.0005, 1.0, 320, 0.372, None, 1.0],
            "baseline": [1000.0] * 6,
        }
    )
    labels = pa.table(
        {
            "source_id": ["5", "4", "3", "2", "1", "6"],
            "label": ["EA", "RRd", "LPV", "Rot", "EA", "EA"],
            "group": ["ECL", "RRC/RRD", None, "ROT", "ECL", "ECL"],
            "type": [None, "RRD", None, None, None, None],
            "period": [3, 0.5, 300, 2, 1, 1],
            "amplitude": [0.5, 0.5, 2, 0.5, 0.5, 0.5],
            "split": ["test"] * 5 + ["train"],
        }
    )
    scores = gpuvar.evaluate(result, labels)
    assert (scores["stars"], scores["groups"]["right"]) == (5, 3 / 5)
    assert scores["groups"]["macro_f1"] == pytest.approx((0.5 + 1 + 0 + 1) / 4)
    periods = scores["periods"]
    assert (periods["right"], periods["halved"], periods["in_phase"]) == (3 / 5, 1 / 5, 0)
    cell = {"period": "1-5", "amplitude": "0.3-1", "stars": 2}
    assert cell | {"period_right": 0, "variable": 0.5, "group_right": 0} in scores["completeness"]
    assert [cell["period_right"] for cell in scores["completeness"]] == [1, 0, 1]
