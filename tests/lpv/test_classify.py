"""The shipped model."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from lpv.stars import fading, giant, pack

import gpuvar
from gpuvar.evaluation.catalogues import match_labels
from gpuvar.evaluation.labels import number_column
from gpuvar.inference.folder import locate
from gpuvar.io.writing.results import read_table
from gpuvar.models.lpv.model import load_model


def test_miras_are_found_and_others_are_not(device):
    miras = [giant(seed, period=150 + 15 * seed) for seed in range(20)]
    others = [fading(seed) for seed in range(20)] + [giant(s, amplitude=0) for s in range(20)]
    others += [giant(seed, period=0.61 + 0.3 * seed) for seed in range(20)]
    table = gpuvar.classify(pack(miras + others), model="lpv", device=device)
    found = number_column(table, "prob_lpv") > 0.5
    assert found[:20].all() and found[20:].sum() <= 3
    for row in table.filter(table["prob_lpv"].is_valid()).to_pylist():
        assert row["prob_lpv"] == pytest.approx(row["prob_LPV_I"] + row["prob_LPV_II"], abs=1e-6)
        assert row["prob_lpv"] + row["prob_VAR"] + row["prob_NONVAR"] == pytest.approx(1, abs=1e-5)
        assert row["lpv_class"].startswith("LPV") == (row["prob_lpv"] > 0.5)


def test_the_catalogues_columns():
    time, *_ = curve = giant(0)
    stars = pa.table({"source_id": [0], "ra": [172.2], "dec": [-7.3]})
    (row,) = gpuvar.classify(pack([curve]), stars, "lpv").to_pylist()
    assert (row["ra"], row["dec"], row["num_dets"]) == (172.2, -7.3, 120)
    assert row["lcdur"] == pytest.approx(np.ptp(time))
    assert row["amplitude"] == pytest.approx(0.83, rel=0.1)
    assert row["mean_mag"] == pytest.approx(10, abs=0.1)


def test_a_missing_colour_is_the_training_median():
    medians = load_model(locate("lpv")).colour_medians
    curves = pack([giant(3, amplitude=0.08, period=60)] * 3)
    stars = {"source_id": [1, 2], "j_h": [medians["j_h"], 0], "j_k": [medians["j_k"], 0]}
    stars = pa.table(stars | {"w1_mag": [7.0, 7.0], "w3_mag": [6.0, 6.0], "w4_mag": [4.5, 4.5]})
    table = gpuvar.classify(curves, stars, "lpv")
    assert len(set(table.column_names)) == table.num_columns
    unknown, usual, blue = table.to_pylist()
    assert unknown["prob_lpv"] == usual["prob_lpv"] > blue["prob_lpv"]
    assert (unknown["j_k"], usual["w1_w4"], usual["w3_w4"]) == (None, 2.5, 1.5)
    seen = gpuvar.extract_features(curves, model="lpv")["j_k"].to_pylist()
    assert seen == pytest.approx([medians["j_k"]] * 3)


def test_a_plain_install_classifies():
    script = (
        "import sys; sys.modules.update(sklearn=None, imblearn=None, george=None); import gpuvar; "
        "print(len(gpuvar.classify(gpuvar.simulate(9)[0], model='lpv')))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "9\n"


def test_the_model_is_small():
    assert sum(path.stat().st_size for path in locate("lpv").iterdir()) < 2**20


@pytest.mark.parametrize(("name", "recall"), [("crts_north", 0.92), ("gaia_dr3", 0.9)])
def test_real_stars(survey_data, name, recall):
    curves = gpuvar.read(survey_data / name / "lightcurves.parquet")
    labels = match_labels(read_table(survey_data / name / "catalog.parquet"), curves.stars).labels
    test = np.flatnonzero(labels.split == "test")
    found = number_column(gpuvar.classify(curves.take(test), model="lpv"), "prob_lpv") > 0.5
    lpv = labels.group[test] == "LPV"
    assert found[lpv].mean() > recall and found[~lpv].mean() < 0.04
