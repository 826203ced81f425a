"""What gpuvar 0.1.0 stored opens whole. The samples are not part of the project."""

import json
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from survey.dumps import run

import gpuvar
from gpuvar.inference.folder import fingerprint, locate
from gpuvar.io.writing.results import read_table

STORED = Path(__file__).parents[2] / "shared" / "released" / "49dfb1a"
pytestmark = pytest.mark.skipif(
    not STORED.is_dir(), reason="the samples are not beside the checkout"
)


@pytest.mark.parametrize(
    ("recipe", "column"), [("general", "group"), ("asassn", "group"), ("lpv", "lpv_class")]
)
def test_a_stored_model_gives_the_classes_that_it_gave(recipe, column):
    result = gpuvar.classify(STORED / "curves.parquet", model=STORED / f"model-{recipe}")
    before = pq.read_table(STORED / f"result-{recipe}.parquet")
    assert np.mean(np.array(result[column]) == np.array(before[column])) >= 0.9


def test_stored_features_give_the_same_probabilities(tmp_path):
    options = f"--model {STORED / 'model-general'} -o {tmp_path / 'out.parquet'}"
    assert run(f"--from-features {STORED / 'features.parquet'} {options}", "classify").status == 0
    result, before = map(
        pq.read_table, (tmp_path / "out.parquet", STORED / "result-general.parquet")
    )
    for name in (name for name in before.column_names if name.startswith("prob")):
        np.testing.assert_allclose(result[name], before[name], atol=1e-5)


def test_a_stored_dataset_opens_and_knows_the_shipped_model_as_its_own():
    assert len(read_table(STORED / "dataset")) == 45
    settings = json.loads((STORED / "dataset" / "_manifest.json").read_text())["settings"]
    assert settings["model"]["sha256"] == fingerprint(locate("general"))
