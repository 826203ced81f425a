"""The feature matrix, and classifiers other than the network: trained ones, and users' own."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from gpu_checks import mock_cupy
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from survey.dumps import run

import gpuvar

CURVES, TRUTH = gpuvar.simulate(180, 120)
GROUP = np.array(TRUTH["group"], str)
OTHERS, OTHERS_TRUTH = gpuvar.simulate(90, 120, seed=1)


def with_awkward_stars():
    """Three ordinary stars, one with too few points, and one without errors."""
    stars = [OTHERS.take([i]) for i in range(5)]
    stars[3] = gpuvar.LightCurves.from_arrays([[1, 2]], [[14, 15]], ids=[3])
    stars[4] = replace(stars[4], mag_err=stars[4].mag_err * np.nan)
    return gpuvar.LightCurves.concatenate(stars)


@pytest.mark.parametrize("model", ["general", "asassn", "lpv"])
def test_the_matrix_holds_the_tables_features_on_the_device(model, any_gpu, monkeypatch):
    monkeypatch.setattr(any_gpu, "batch_stars", 4)
    monkeypatch.setattr(any_gpu, "length_classes", (50,))
    curves, stars = with_awkward_stars(), pa.table({"source_id": [1], "j_k": [0.7]})
    matrix = gpuvar.feature_matrix(curves, model, any_gpu, stars=stars)
    table = gpuvar.extract_features(curves, model, any_gpu, stars=stars)
    assert isinstance(matrix.values, any_gpu.xp.ndarray) and matrix.values.dtype == np.float32
    assert matrix.source_id.equals(table["source_id"]) and matrix.status.equals(table["status"])
    frame, ok = matrix.to_pandas(), np.array(matrix.status) == "ok"
    assert (
        frame[~ok].isna().all(axis=None)
        and not ok[3]
        and frame["j_k" if model != "general" else "r21"][1] > 0
    )
    np.testing.assert_allclose(frame[ok], table.to_pandas()[matrix.names][ok], 1e-6)


def test_no_stars_give_an_empty_matrix():
    matrix = gpuvar.feature_matrix(OTHERS.take([]), device="cpu")
    assert matrix.values.shape == (0, len(matrix.names)) and len(matrix.source_id) == 0


@pytest.mark.parametrize("learner", ["xgboost", "forest"])
@pytest.mark.slow
def test_trees_learn_from_the_command_line(learner, tmp_path, monkeypatch):
    pytest.importorskip("xgboost")
    monkeypatch.chdir(tmp_path)
    giants = np.isin(GROUP, ["M", "SR/IRR"]) & (np.arange(180) < 60)
    labels = {"source_id": TRUTH["source_id"], "group": np.where(giants, "LPV", GROUP)}
    for name, table in (("curves", CURVES.to_table()), ("labels", pa.table(labels))):
        pq.write_table(table, f"{name}.parquet")
    options = f"--labels labels.parquet --learner {learner} --trees 40 --device cpu -o model"
    ended = run(f"curves.parquet {options}", "train")
    assert (
        ended.status == 0 and ("XGBoost" if learner == "xgboost" else "scikit-learn") in ended.said
    )
    result = gpuvar.classify(OTHERS, model="model", device="cpu")
    assert gpuvar.evaluate(result, OTHERS_TRUTH)["groups"]["right"] > 0.85
    chances = [result[name].to_numpy() for name in result.column_names if name.startswith("prob_")]
    np.testing.assert_allclose(np.sum(chances, axis=0), 1, atol=1e-5)
    assert (
        "ECL" not in gpuvar.classify(OTHERS, model="model", priors={"ECL": 0})["group"].to_pylist()
    )


def test_a_papers_recipe_keeps_its_own_learner():
    ended = run("a.csv --labels b.csv --recipe lpv --learner forest -o model", "train")
    assert ended.status == 1 and "choose xgboost" in ended.said


def linear():
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))


@pytest.fixture(scope="module")
def matrix():
    return gpuvar.feature_matrix(CURVES, device="cpu")


@pytest.mark.parametrize("columns", [None, ["r21", "peak_log_frequency", "skew", "log_amplitude"]])
def test_an_estimator_gives_its_own_probabilities_and_the_rules_give_types(columns, matrix):
    def rows(of):
        return of.to_pandas()[columns] if columns else of.values

    estimator = linear().fit(rows(matrix), GROUP)
    result = gpuvar.classify(OTHERS, model=estimator, device="cpu")
    expected = estimator.predict_proba(rows(gpuvar.feature_matrix(OTHERS, device="cpu")))
    given = [result[f"prob_{name}"].to_numpy() for name in estimator.classes_]
    np.testing.assert_allclose(np.transpose(given), expected, atol=1e-5)
    assert {"RRAB", "CST"} <= set(result["type"].to_pylist())
    assert result["novelty"].null_count == len(result) > result["period"].null_count


def test_a_star_that_the_estimator_refuses_gets_a_status_and_changes_no_other(matrix, any_gpu):
    estimator, curves = linear().fit(matrix.values, GROUP), with_awkward_stars()
    result = gpuvar.classify(curves, model=estimator, device=any_gpu)
    assert result["status"].to_pylist() == ["ok"] * 3 + ["too_few_points", "missing_features"]
    assert result[3:].select(["type", "period", "probability"]).to_pandas().isna().all(axis=None)
    alone = gpuvar.classify(curves.take(range(3)), model=estimator, device=any_gpu)
    assert result["type"][:3].equals(alone["type"])
    assert "takes its rows on the host" in any_gpu.description


def test_an_estimator_gets_the_array_where_it_lies(mock_gpu):
    class Threshold:
        def predict_proba(self, rows):
            assert isinstance(rows, mock_cupy.DeviceArray)
            slow = rows[:, 0] < -1
            return mock_gpu.xp.stack([~slow, slow], axis=1)

    assert set(
        gpuvar.classify(OTHERS, model=Threshold(), device=mock_gpu)["group"].to_pylist()
    ) == {"0", "1"}
    result = gpuvar.classify(OTHERS, model=Threshold(), device=mock_gpu, classes=["fast", "slow"])
    assert set(result["group"].to_pylist()[3::9]) == {"slow"}
    assert not mock_gpu.notes


@pytest.mark.parametrize(
    ("width", "options", "cause"),
    [
        (5, {}, "fit the estimator on the 122 columns"),
        (122, {"priors": {"M": 0.1}}, "takes no priors"),
        (122, {"classes": ["a", "b"]}, "gives 9 columns, for 2 classes"),
        (122, {"classes": ["a"] * 9}, "different names"),
    ],
)
def test_an_unsuitable_estimator_is_refused(width, options, cause, matrix):
    estimator = linear().fit(matrix.values[:, :width], GROUP)
    with pytest.raises(gpuvar.GpuvarError, match=cause):
        gpuvar.classify(OTHERS, model=estimator, **options)


def test_classes_in_another_order_do_not_relabel_the_stars(matrix):
    estimator = linear().fit(matrix.values, GROUP)
    backwards = list(estimator.classes_[::-1])
    plain = gpuvar.classify(OTHERS, model=estimator)
    assert gpuvar.classify(OTHERS, model=estimator, classes=backwards).equals(plain)
    with pytest.raises(gpuvar.GpuvarError, match="must follow the estimator's order"):
        gpuvar.classify(OTHERS, model=estimator, classes=["mine", *backwards[1:]])
    renamed = gpuvar.classify(OTHERS, model=estimator, classes=["mine", *estimator.classes_[1:]])
    assert renamed["prob_mine"].equals(plain[f"prob_{estimator.classes_[0]}"])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (["r21", "phi21", "kurtosis"], "may be the asassn model's"),
        (["trend", "skew"], "may be the lpv model's"),
        (["peak_log_frequency", "bp_rp"], "fitted on bp_rp, which"),
    ],
)
def test_columns_that_may_not_be_the_general_models_are_refused(columns, cause, matrix):
    estimator = linear().fit(matrix.to_pandas().assign(bp_rp=1.0)[columns], GROUP)
    with pytest.raises(gpuvar.GpuvarError, match=cause):
        gpuvar.classify(OTHERS, model=estimator)
