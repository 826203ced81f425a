import numpy as np
import pyarrow as pa
import pytest
from typer.testing import CliRunner

from gpuvar.cli import app
from gpuvar.errors import GpuvarError
from gpuvar.evaluation.lpv.checks import check
from gpuvar.io.writing.results import write

RESULT = pa.table(
    {
        "ra": [359.9999, 20, 30, 40, 50, 60, 70, None],
        "dec": [0.0] * 8,
        "prob_lpv": [0.9, 0.9, 0.9, 0.9, 0.9, 0.1, None, 0.9],
        "best_period": [200.0, 200, 200, 200, 200, 200, None, 200],
        "amplitude": [0.2] * 8,
    }
)
CATALOGUE = pa.table(
    {
        "RAJ2000": [0.0001, 20, 30, 40, 50, 60, 70],
        "DEJ2000": np.array([0, 5.9, 0, 0, 6.1, 0, 0]) / 3600,
        "main_type": ["Mira", "SRB:", "Star", "RRLyrae", "Mira", "LongPeriodV*", "M"],
        "frequency": 1 / np.array([210, 400, np.nan, 0.5, 200, 200, 200]),
    }
)


def test_a_match_worked_by_hand():
    match = check(RESULT, CATALOGUE)["match"]
    assert (match["matched"], match["new"], match["purity"]) == (4, 1, 0.75)
    assert (match["known_lpvs"], match["completeness"]) == (4, 0.5)
    assert match["periods"] == {"stars": 3, "same": 1 / 3, "theirs_twice": 1 / 3, "theirs_half": 0}


def test_the_period_amplitude_relation_is_recovered():
    random = np.random.default_rng(0)
    period = random.uniform(250, 800, 500)
    amplitude = 10 ** (0.727 * np.log10(period) - 1.923 + random.normal(0, 0.03, 500))
    amplitude[:50], amplitude[50:100] = 0.2, 9
    probability = np.where(amplitude == 9, 0.2, 0.9)
    result = pa.table({"prob_lpv": probability, "best_period": period, "amplitude": amplitude})
    fit = check(result)["period_amplitude"]
    assert fit["stars"] == 400 and fit["alpha_err"] < 0.02
    assert abs(fit["alpha"] - 0.727) < 3 * fit["alpha_err"]
    assert abs(fit["beta"] + 1.923) < 3 * fit["beta_err"]


@pytest.mark.parametrize(
    ("catalogue", "line"),
    [
        (CATALOGUE, "Purity: 75.0% of the 4"),
        (CATALOGUE, "lack of a position: 1 "),
        (CATALOGUE[4:5], "0 LPVs have a match"),
    ],
)
def test_the_command(tmp_path, catalogue, line):
    paths = [str(tmp_path / name) for name in ("result.csv", "other.csv")]
    write([RESULT], paths[0])
    write([catalogue], paths[1])
    assert line in CliRunner().invoke(app, ["lpv-check", paths[0], "--catalogue", paths[1]]).output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((RESULT.drop_columns("ra"), CATALOGUE), "--stars"),
        ((RESULT, CATALOGUE.drop_columns("RAJ2000")), "no positions"),
        ((RESULT, CATALOGUE, 60), "at most 10"),
        ((RESULT, CATALOGUE, 6, "kind"), "lacks the column kind"),
        ((CATALOGUE,), "lacks the column prob_lpv.*--model lpv"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(GpuvarError, match=message):
        check(*arguments)
