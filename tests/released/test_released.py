"""What gpuvar 0.1.0 stored opens whole. It wrote the samples itself, from simulated stars."""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from survey.dumps import run

import gpuvar
from gpuvar.inference.folder import fingerprint, locate
from gpuvar.io.writing.results import read_table

HERE = Path(__file__).parent


@pytest.fixture(
    params=[HERE / "0.1.0", HERE.parents[2] / "shared" / "released" / "49dfb1a"],
    ids=["own", "shared"],
)
def stored(request):
    if not request.param.is_dir():
        pytest.skip("the larger samples are not beside the checkout")
    return request.param


@pytest.mark.parametrize(
    ("recipe", "column"), [("general", "group"), ("asassn", "group"), ("lpv", "lpv_class")]
)
def test_a_stored_model_gives_the_classes_that_it_gave(stored, recipe, column):
    result = gpuvar.classify(stored / "curves.parquet", model=stored / f"model-{recipe}")
    before = pq.read_table(stored / f"result-{recipe}.parquet")
    assert np.mean(np.array(result[column]) == np.array(before[column])) >= 0.9


def test_stored_features_give_the_same_probabilities(stored, tmp_path):
    options = f"--model {stored / 'model-general'} -o {tmp_path / 'out.parquet'}"
    assert run(f"--from-features {stored / 'features.parquet'} {options}", "classify").status == 0
    result, before = map(
        pq.read_table, (tmp_path / "out.parquet", stored / "result-general.parquet")
    )
    for name in (name for name in before.column_names if name.startswith("prob")):
        np.testing.assert_allclose(result[name], before[name], atol=1e-5)


def test_a_stored_dataset_opens_and_knows_the_shipped_model_as_its_own(stored):
    assert len(read_table(stored / "dataset")) == len(gpuvar.read(stored / "curves.parquet"))
    settings = json.loads((stored / "dataset" / "_manifest.json").read_text())["settings"]
    assert settings["model"]["sha256"] == fingerprint(locate("general"))
