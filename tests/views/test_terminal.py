"""The table that a terminal of 80 columns gets."""

from dataclasses import replace

import pyarrow as pa
import pytest
from rich.cells import cell_len

import gpuvar
from gpuvar.io.writing.terminal import print_table


@pytest.mark.parametrize("name", ["a", "light_curve_" + "5740d76a" * 9, "星" * 50])
@pytest.mark.parametrize(
    ("model", "answers"),
    [
        ("general", ["type", "group", "period", "probability"]),
        ("lpv", ["lpv_class", "prob_lpv", "best_period"]),
    ],
)
def test_the_answer_fits_beside_any_id(capsys, monkeypatch, name, model, answers):
    monkeypatch.setenv("COLUMNS", "80")
    curves = gpuvar.simulate(4)[0].take([3])
    curves = replace(curves, stars=pa.table({"source_id": [f"{name}-17"]}))
    print_table(iter([gpuvar.classify(curves, model=model)]))
    header, row = capsys.readouterr().out.splitlines()
    assert header.split()[1 : 1 + len(answers)] == answers
    assert row.startswith(name[:5]) and "-17 " in row
    assert max(cell_len(header), cell_len(row)) <= 80
