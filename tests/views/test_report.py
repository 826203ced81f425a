"""What a report holds, read back from the data in its file."""

import base64
import json
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import gpuvar
from gpuvar import GpuvarError, LightCurves
from gpuvar.report.curves import thinned


def data_of(path):
    return json.loads(re.search('id="data">(.*?)</script>', Path(path).read_text())[1])


def text_of(data, name):
    return np.array(data["stars"][name]["names"])[data["stars"][name]["codes"]]


def test_times_and_magnitudes_survive_packing(run):
    run("report result.parquet curves.parquet -o r.html")
    packed, curves = data_of("r.html")["curves"], gpuvar.read("curves.parquet")
    assert packed["rows"] == list(range(45)) and packed["offsets"] == curves.offsets.tolist()
    for name, kind, tolerance in (("time", "<u4", 1e-6), ("mag", "<u2", 1e-4)):
        codes = np.frombuffer(base64.b64decode(packed[name]["codes"]), kind)
        low, step = (np.repeat(packed[name][part], curves.n_points) for part in ("low", "step"))
        np.testing.assert_allclose(low + step * codes, getattr(curves, name), 0, tolerance)


def test_scores_are_those_of_evaluate(made, tmp_path):
    result, labels = (pq.read_table(made / f"{name}.parquet") for name in ("result", "labels"))
    groups = ["LPV", "ROT", *labels["group"].to_pylist()[2:]]
    labels = labels.drop_columns("group").append_column("group", [groups])
    gpuvar.write_report(result, made / "curves.parquet", tmp_path / "r.html", labels=labels)
    data, expected = data_of(tmp_path / "r.html"), gpuvar.evaluate(result, labels)
    assert data["scores"]["groups"]["by_group"] == expected["groups"]["by_group"]
    right = text_of(data, "expected") == text_of(data, "given")
    assert right.mean() == expected["groups"]["right"] < 1
    bins = data["scores"]["calibration"]
    assert sum(part["stars"] * part["right"] for part in bins) == pytest.approx(right.sum())
    assert (text_of(data, "period_outcome") == "right").sum() == pytest.approx(
        expected["periods"]["right"] * expected["periods"]["stars"]
    )


def test_a_million_stars_are_sampled_with_every_rare_type(tmp_path):
    count, random = 1_000_000, np.random.default_rng(0)
    kind = np.where(np.arange(count) % 100_000 == 7, 1, 0)
    result = pa.table(
        {
            "source_id": np.arange(count) + 2**60,
            "status": pa.array(["ok"]).take(0 * kind),
            "type": pa.array(["CST", "RVA"]).take(kind),
            **{name: random.random(count) for name in ("period", "amplitude", "ra", "dec")},
        }
    )
    rare = np.flatnonzero(kind) + 2**60
    times = [np.sort(random.uniform(0, 30, 5000))] * len(rare)
    curves = LightCurves.from_arrays(times, np.sin(times), ids=rare)
    notes = gpuvar.write_report(result, curves, tmp_path / "r.html")
    data = data_of(tmp_path / "r.html")
    assert "20,000 of the 1,000,000" in notes[0] and data["notes"] == notes
    assert data["counts"]["type"] == [["CST", count - 10], ["RVA", 10]]
    assert [int(data["stars"]["id"][row]) for row in data["curves"]["rows"]] == rare.tolist()
    assert all(data["curves"]["thinned"])


def test_long_text_shrinks_the_sample_to_keep_the_page_under_20_mb(tmp_path):
    ids = [f"{i}{'<' * 2000}" for i in range(2500)]
    curves = LightCurves.from_arrays([[1, 2]] * len(ids), [[1, 2]] * len(ids), ids=ids)
    result = pa.table({"source_id": ids, "status": ["too_few_points"] * len(ids)})
    notes = gpuvar.write_report(result, curves, tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 20e6 and "1,250 of the 2,500" in notes[0]


def test_the_longest_curves_share_the_budget_of_points(made, tmp_path, monkeypatch):
    monkeypatch.setattr("gpuvar.report.MAX_POINTS", 45 * 100 + 44)
    gpuvar.write_report(made / "result.parquet", made / "curves.parquet", tmp_path / "r.html")
    assert set(np.diff(data_of(tmp_path / "r.html")["curves"]["offsets"])) == {100}


def test_thinning_keeps_each_point_with_its_star_and_spares_short_curves():
    times = [np.arange(count) for count in (5, 0, 900, 40)]
    curves = LightCurves.from_arrays(times, [time + 1000 * i for i, time in enumerate(times)])
    left = thinned(curves, 40, np.random.default_rng(0))
    assert left.n_points.tolist() == [5, 0, 40, 40] and np.ptp(left.take([2]).time) > 700
    assert np.array_equal(left.mag - left.time, np.repeat([0, 2000, 3000], [5, 40, 40]))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("result.parquet curves.parquet -o r.pdf", "ends in .html"),
        ("curves.parquet result.parquet -o r.html", "curves.parquet is no result"),
        ("result.parquet other.csv -o r.html", "no points of the result's stars"),
        ("result.parquet curves.parquet --split test -o r.html", "give --labels"),
    ],
)
def test_refusals(run, command, cause):
    Path("other.csv").write_text("time,mag\n1,12\n2,13\n")
    with pytest.raises(GpuvarError, match=cause):
        run(f"report {command}")
    assert not Path("r.html").exists()


def test_a_result_may_be_a_dataset_folder(run):
    pq.write_table(pq.read_table("curves.parquet"), "groups.parquet", row_group_size=1500)
    run("classify groups.parquet --part-size 3000 -o parts/")
    assert len(list(Path("parts").glob("*.parquet"))) > 1
    run("report parts curves.parquet -o r.html")
    assert sorted(map(int, data_of("r.html")["stars"]["id"])) == list(range(45))
    assert "1 star" in run("plot curves.parquet --result parts/ --id 44 --dpi 40 -o s.png")


def test_labels_of_stars_elsewhere_are_refused(tmp_path):
    star = {"source_id": [1], "group": ["M"], "ra": [10.0]}
    result, labels = (pa.table(star | {"status": ["ok"], "dec": [dec]}) for dec in (0.0, 20.0))
    with pytest.raises(gpuvar.GpuvarError, match="arcminutes apart"):
        gpuvar.write_report(result, None, tmp_path / "r.html", labels=labels)
