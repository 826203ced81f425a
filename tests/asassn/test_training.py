import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

import gpuvar
from gpuvar.cli import app
from gpuvar.device import Cpu
from gpuvar.evaluation.labels import Labels
from gpuvar.models.asassn.features import V2
from gpuvar.training import TrainingOptions
from gpuvar.training.asassn import binaries
from gpuvar.training.asassn import fitting as asassn
from gpuvar.training.forests import grow
from gpuvar.training.surveys import Survey


def made(seed, count, groups):
    curves, truth = gpuvar.simulate(9 * count, 60, seed)
    chosen = np.flatnonzero(np.isin(truth["group"], groups))
    return curves.take(chosen), truth.take(chosen)


def test_a_users_own_classes_and_colours_from_the_command_line(tmp_path):
    curves, truth = made(0, 60, ["RRAB"])
    j_k = np.resize([0.2, 0.9], 60)
    split = np.where(np.arange(60) < 48, "train", "test")
    group = np.where(split == "test", "leak", np.where(j_k < 0.5, "blue", "a rather red one"))
    labels = pa.table({"source_id": truth["source_id"], "group": group, "split": split, "J-K": j_k})
    pq.write_table(labels, tmp_path / "labels.parquet")
    pq.write_table(curves.to_table(), tmp_path / "curves.parquet")
    command = f"train {tmp_path}/curves.parquet --labels {tmp_path}/labels.parquet --recipe asassn"
    done = CliRunner().invoke(app, f"{command} --trees 60 --device cpu -o {tmp_path}/model")
    assert done.exit_code == 0, done.output
    assert all(word in done.output for word in ("precision", "recall", "f1", "Importances: "))
    training = json.loads((tmp_path / "model" / "manifest.json").read_text())["training"]
    assert (training["stars"], list(training["importances"])) == (48, list(V2))
    assert training["settings"]["max_depth"] == 16

    result = gpuvar.classify(curves.take(range(48, 60)), labels, tmp_path / "model")
    assert "prob_leak" not in result.column_names
    assert (np.array(result["type"]) == ["blue", "a rather red one"] * 6).sum() >= 10


def test_the_loop_from_v1_to_v2_mends_or_drops_wrong_labels(tmp_path):
    curves, truth = made(1, 40, ["RRAB", "M"])
    group = np.array(truth["group"], "U8")
    group[[0, 10, 20]] = "ROT"
    lines = []
    options = TrainingOptions(Cpu(2), trees=40, refine=True, augment=True, report=lines.append)
    survey = Survey(curves, Labels.from_table(pa.table({"group": group})))
    asassn.fit([survey], tmp_path / "model", options)
    manifest = json.loads((tmp_path / "model" / "manifest.json").read_text())
    assert manifest["classes"] == ["M", "RRAB"]
    assert 30 < manifest["training"]["stars"] < 80
    assert any(line.startswith("V1 and the rules keep") for line in lines)


def test_too_few_labels_are_refused(tmp_path):
    curves, truth = made(0, 30, ["RRAB"])
    with pytest.raises(gpuvar.GpuvarError, match="has 30 in 1"):
        asassn.fit(
            [Survey(curves, Labels.from_table(truth))], tmp_path / "m", TrainingOptions(Cpu(1))
        )


def test_binaries_with_types_get_a_forest_of_their_own():
    curves, truth = made(2, 120, ["ECL"])
    period = truth["period"].to_numpy()
    kind = np.array(["EW", "EB", "EA"])[np.searchsorted(np.quantile(period, [0.35, 0.7]), period)]
    label = np.where((kind == "EW") & (np.arange(120) % 6 == 0), "EW/EB", kind)
    labels = Labels.from_table(pa.table({"type": kind, "label": label}))
    options = TrainingOptions(Cpu(1))
    forest = binaries.fit_binaries([Survey(curves, labels)], options)
    shapes = binaries.fold_shapes(curves, Cpu(1))
    chances = forest.predict(shapes, binaries.shape_names(), Cpu(1))
    assert (np.array(forest.classes)[chances.argmax(axis=1)] == kind).mean() > 0.8
    assert binaries.fit_binaries([Survey(curves, labels).take(np.arange(60))], options) is None


@pytest.mark.gpu
def test_cuml_grows_a_forest_that_the_cpu_can_walk(gpu):
    pytest.importorskip("cuml")
    features = np.random.default_rng(0).normal(size=(2000, 2)).astype(np.float32)
    labels = np.where(features[:, 0] > 0, "x", "y")
    settings = asassn.SETTINGS | {"n_estimators": 20}
    forest, importances = grow(
        features, "ab", labels, np.ones(2000), settings, TrainingOptions(gpu)
    )
    chances = forest.predict(features, "ab", Cpu(1))
    assert (np.array(forest.classes)[chances.argmax(axis=1)] == labels).mean() > 0.98
    assert importances["a"] > 0.8
