"""XGBoost, nvForest and cuML: the same answers as the kernel, from arrays that stay on the device.

Without a GPU the first two run in their CPU modes. `.ci/run` installs nvForest, which is large.
"""

import json
import logging
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

import numpy as np
import pytest
from gpu_checks import mock_cupy
from gpu_checks.mock_cupy import DeviceArray
from sklearn.ensemble import RandomForestClassifier

import gpuvar
from gpuvar.device import Cpu
from gpuvar.evaluation.labels import Labels
from gpuvar.inference import folder
from gpuvar.inference.boosted import BoostedTrees
from gpuvar.inference.ensemble import trial_rows
from gpuvar.inference.forest import Forest
from gpuvar.models.general.model import load_model
from gpuvar.training import TrainingOptions, boosting
from gpuvar.training.general import fitting as general
from gpuvar.training.surveys import Survey

CURVES, TRUTH = gpuvar.simulate(54, 90)
LIBRARY = {"lpv": "XGBoost", "xgboost": "XGBoost", "asassn": "nvForest", "forest": "nvForest"}


def train(learner, device, destination):
    options = TrainingOptions(device, trees=8, learner=learner)
    general.fit([Survey(CURVES, Labels.from_table(TRUTH))], destination, options)
    return destination


@pytest.fixture(autouse=True)
def _models_are_opened_anew(monkeypatch):
    """A device keeps its choice of library for as long as a model lives."""
    monkeypatch.setattr("gpuvar.device.launcher._RESIDENT", {})


@pytest.fixture(scope="module", params=LIBRARY)
def model(request, tmp_path_factory):
    """A model's name or folder, and the library that predicts for it on a GPU."""
    name = request.param
    pytest.importorskip(LIBRARY[name].lower())
    if name in folder.SHIPPED:
        return name, LIBRARY[name]
    return train(name, Cpu(2), tmp_path_factory.mktemp(name)), LIBRARY[name]


def assert_same_probabilities(one, other):
    for name in (name for name in one.column_names if name.startswith("prob")):
        np.testing.assert_allclose(one[name].to_numpy(), other[name].to_numpy(), atol=1e-4)


def test_the_libraries_in_their_cpu_modes_agree_with_the_kernel(model):
    (name, library), through_library = model, Cpu(2)
    through_library.prefers_libraries = True
    result = gpuvar.classify(CURVES, model=name, device=through_library)
    assert f"trees by {library}" in result.schema.metadata[b"device"].decode()
    assert_same_probabilities(result, gpuvar.classify(CURVES, model=name, device="cpu"))


@pytest.mark.gpu
def test_the_libraries_on_a_gpu_agree_with_the_kernel(model, gpu, monkeypatch):
    name, library = model
    if not gpu.prefers_libraries:
        pytest.skip("no library reads the stand-in's arrays")
    result = gpuvar.classify(CURVES, model=name, device=gpu)
    assert f"trees by {library}" in gpu.notes and f"{library} failed" not in gpu.notes
    monkeypatch.setattr(gpu, "prefers_libraries", False)
    assert_same_probabilities(result, gpuvar.classify(CURVES, model=name, device=gpu))


def test_treelite_reads_a_forest_as_the_kernel_does():
    treelite = pytest.importorskip("treelite")
    forest = Forest.from_bytes((folder.SHIPPED["asassn"] / "binaries.npz").read_bytes())
    rows = trial_rows(forest.trees)
    assert np.isnan(rows).any() and np.isin(rows, forest.trees.threshold).any()
    expected = forest.by_kernel(rows, forest.features, Cpu(1))
    np.testing.assert_allclose(
        treelite.gtil.predict(forest.as_treelite(), rows)[:, 0], expected, atol=1e-5
    )


@pytest.fixture
def libraries_on_the_mock(mock_gpu, monkeypatch):
    """Each library runs on the CPU, behind a door that admits only the stand-in's arrays."""
    for kind in (BoostedTrees, Forest):

        def in_library(self, device, real=kind.in_library):
            predict = real(self, Cpu(1))
            return lambda rows: DeviceArray(predict(rows.host))

        monkeypatch.setattr(kind, "in_library", in_library)
    mock_gpu.prefers_libraries = True
    return mock_gpu


def test_features_reach_the_library_with_no_copy_to_the_host(model, libraries_on_the_mock):
    (name, library), device = model, libraries_on_the_mock
    for _ in range(2):  # The first batch also carries the model over.
        mock_cupy.events.clear()
        result = gpuvar.classify(CURVES, model=name, device=device)
    events = mock_cupy.events
    assert f"trees by {library}" in device.notes
    assert set(events[events.index("to host") :]) == {"to host"}
    assert_same_probabilities(result, gpuvar.classify(CURVES, model=name, device="cpu"))


@pytest.mark.parametrize("fault", ["cannot use cuda:0", "answers differ"])
def test_a_library_that_fails_or_errs_is_passed_over_aloud(fault, mock_gpu, monkeypatch, caplog):
    xgboost = pytest.importorskip("xgboost")
    config = json.dumps({"learner": {"generic_param": {"device": "cpu"}}})
    monkeypatch.setattr(xgboost.Booster, "save_config", lambda _: config)
    if fault == "answers differ":
        monkeypatch.setattr(BoostedTrees, "in_library", lambda *_: lambda rows: rows[:, :4])
    mock_gpu.prefers_libraries = True
    with caplog.at_level(logging.WARNING, "gpuvar"):
        result = gpuvar.classify(CURVES, model="lpv", device=mock_gpu)
    assert fault in caplog.text and mock_gpu.notes == {"XGBoost failed"}
    assert_same_probabilities(result, gpuvar.classify(CURVES, model="lpv", device="cpu"))


class LikeCuml(RandomForestClassifier):
    """Takes what cuML 26.10's forest takes: no NaN, and here only the stand-in's arrays."""

    def __init__(self, n_estimators, max_depth, min_samples_leaf, random_state, output_type):
        self.output_type = output_type
        super().__init__(
            n_estimators,
            max_depth=max_depth,
            min_samples_leaf=min_samples_leaf,
            random_state=random_state,
        )

    def fit(self, features, answers, sample_weight):
        assert np.isfinite(features.host).all() and answers.dtype == np.int32
        return super().fit(features.host, answers.host, sample_weight.host)

    def as_sklearn(self):
        """Through Treelite, as cuML's comes."""
        through = pytest.importorskip("treelite.sklearn")
        exported = through.export_model(through.import_model(self))
        exported.classes_ = self.classes_
        return exported


def assert_same_trees(one, other):
    assert folder.read_manifest(one)["sha256"] == folder.read_manifest(other)["sha256"]


@pytest.mark.slow
def test_a_gpu_hands_its_arrays_to_cuml_or_else_to_scikit_learn(mock_gpu, monkeypatch, tmp_path):
    expected = train("forest", Cpu(2), tmp_path / "cpu")
    monkeypatch.setitem(sys.modules, "cuml", None)
    assert_same_trees(train("forest", mock_gpu, tmp_path / "without"), expected)
    assert mock_gpu.notes == {"fitted by scikit-learn on the CPU, as cuML is not installed"}

    cuml = ModuleType("cuml")
    cuml.__spec__, cuml.ensemble = ModuleSpec("cuml", None), ModuleType("cuml.ensemble")
    cuml.ensemble.RandomForestClassifier = LikeCuml
    monkeypatch.setitem(sys.modules, "cuml", cuml)
    monkeypatch.setitem(sys.modules, "cuml.ensemble", cuml.ensemble)
    trained = train("forest", mock_gpu, tmp_path / "with")
    one, other = (load_model(each).classifier.trees for each in (trained, expected))
    np.testing.assert_array_equal(one.threshold, other.threshold)
    np.testing.assert_allclose(one.votes.astype(int), other.votes, atol=2)  # of 255, by rounding
    assert "fitted by cuML" in mock_gpu.notes


@pytest.mark.slow
def test_a_gpu_hands_its_arrays_to_xgboost(mock_gpu, monkeypatch, tmp_path):
    xgboost = pytest.importorskip("xgboost")
    expected, real_matrix, real_train = (
        train("xgboost", Cpu(2), tmp_path / "cpu"),
        xgboost.QuantileDMatrix,
        xgboost.train,
    )

    def matrix(features, labels, weight, **rest):
        return real_matrix(features.host, labels.host, weight=weight.host, **rest)

    def fit(parameters, *rest, **options):
        assert parameters["device"] == "cuda:0"
        return real_train(parameters | {"device": "cpu"}, *rest, **options)

    monkeypatch.setattr(xgboost, "QuantileDMatrix", matrix)
    monkeypatch.setattr(xgboost, "train", fit)
    monkeypatch.setattr(boosting, "check_device", lambda *_: None)
    assert_same_trees(train("xgboost", mock_gpu, tmp_path / "gpu"), expected)


def test_an_xgboost_that_has_no_gpu_trains_on_the_cpu_and_says_so(mock_gpu):
    pytest.importorskip("xgboost")
    mock_gpu.name = "cuda:99"
    rows = np.random.default_rng(0).normal(size=(50, 2)).astype(np.float32)
    booster = boosting.boost(mock_gpu.to_device(rows), rows[:, 0], {}, 20, mock_gpu)
    assert np.corrcoef(booster.inplace_predict(rows), rows[:, 0])[0, 1] > 0.99
    assert any("XGBoost on the CPU" in note for note in mock_gpu.notes)


@pytest.mark.gpu
@pytest.mark.parametrize(("learner", "library"), [("xgboost", "XGBoost"), ("forest", "cuML")])
def test_a_model_trained_on_a_gpu_runs_on_both_devices(learner, library, gpu, tmp_path):
    pytest.importorskip(library.lower())
    if not gpu.prefers_libraries:
        pytest.skip("no library reads the stand-in's arrays")
    trained = train(learner, gpu, tmp_path / "model")
    assert f"fitted by {library}" in gpu.notes
    for device in (gpu, "cpu"):
        result = gpuvar.classify(CURVES, model=trained, device=device)
        assert gpuvar.evaluate(result, TRUTH)["groups"]["right"] > 0.8
