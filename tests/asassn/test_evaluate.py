import pyarrow as pa
import pytest

import gpuvar
from gpuvar.evaluation.text import report

RESULT = pa.table(
    {
        "source_id": [1, 2, 3, 4, 5, 6],
        "status": ["ok"] * 6,
        "group": ["RRAB", "ECL", "RRAB", "SR/IRR", "DSCT", "ECL"],
        "type": ["RRAB", "EW:", "RRAB", "L", "HADS", "EA"],
        "period": [0.52, 0.2, 1 / 3.0027379, None, 0.10001, 2 / (5 + 1)],
        "best_period": [1.0] * 6,
        "ra": [10.0, 20, 30, 40, 50, 60],
        "dec": [0.0] * 6,
    }
)
VSX = {
    "Type": ["RRab/BL", "EB", "RRAB:", "SRB", "HADS(B)", "EW/EB"],
    "Period (d)": [0.5, 0.4, 0.5, 100, 0.1, 0.4],
}


@pytest.mark.parametrize(
    "key",
    [
        {"Name": list("123456")},
        {"Name": list("abcdef"), "RAJ2000": [10.0001, 20, 30, 40, 50, 60], "DEJ2000": [0.0] * 6},
    ],
    ids=["by id", "by position"],
)
def test_a_vsx_table_worked_by_hand(key):
    scores = gpuvar.evaluate(RESULT, pa.table(key | VSX))
    assert (scores["groups"]["stars"], scores["groups"]["right"]) == (6, 1)
    types = scores["types"]
    assert (types["stars"], types["right"], types["uncertain"]) == (5, 3 / 5, 1 / 5)
    assert types["by_group"]["EB"]["given"]["EW"] == 1
    periods = scores["periods"]["by_tolerance"]
    sixths = {"match": 1, "harmonic": 1, "alias": 2, "other": 1, "none": 1}
    assert periods["all"] == {"stars": 6} | {name: count / 6 for name, count in sixths.items()}
    assert periods["DSCT"]["other"] == 1
    assert "Type right: 60.0% of 5" in report(scores)


def test_a_catalogue_of_other_stars_is_refused():
    with pytest.raises(gpuvar.GpuvarError, match="no star of the result"):
        gpuvar.evaluate(RESULT, pa.table({"Name": list("abcdef")} | VSX))


def test_running_ids_of_stars_elsewhere_are_not_paired():
    labels = {"id": [1, 2, 3, 4, 5, 6], "ra": RESULT["ra"], "dec": [20.0] * 6} | VSX
    with pytest.raises(gpuvar.GpuvarError, match=r"6 ids are shared, but .* apart"):
        gpuvar.evaluate(RESULT, pa.table(labels))
    scores = gpuvar.evaluate(RESULT, pa.table(labels | {"id": [6, 5, 4, 3, 2, 1], "dec": [0] * 6}))
    assert scores["groups"]["right"] == 1
    assert scores["matched"] == {"stars": 6, "by_id": 0, "by_position": 6, "elsewhere": 6}


def test_each_star_is_matched_by_id_and_otherwise_by_position():
    labels = {"Name": list("12cdef"), "ra": [None, 20, 30, 40, 50, 61], "dec": [0.0] * 6} | VSX
    scores = gpuvar.evaluate(RESULT, pa.table(labels))
    assert (scores["stars"], scores["groups"]["right"]) == (5, 1)
    assert "match 5 of 6 stars: 2 by id and 3 by position" in report(scores)


def test_a_neighbour_does_not_take_the_entry_of_a_named_star():
    result = RESULT.drop_columns("ra").append_column("ra", [[10.0] * 6])
    labels = pa.table({"id": [1], "ra": [10.0], "dec": [0.0], "type": ["RRAB"]})
    assert gpuvar.evaluate(result, labels)["stars"] == 1


def test_a_result_without_positions_is_told_how_to_get_them():
    labels = pa.table({"Name": list("abcdef"), "ra": RESULT["ra"], "dec": RESULT["dec"]} | VSX)
    with pytest.raises(gpuvar.GpuvarError, match=r"no id is shared.*no positions.*--stars"):
        gpuvar.evaluate(RESULT.drop_columns(["ra", "dec"]), labels)


def test_an_lpv_result_is_scored_as_lpv_or_not_with_the_periods_of_lpvs():
    result = RESULT.select(["source_id", "status"]).to_pydict() | {
        "prob_lpv": [0.9, 0.2, 0.1, None, 0.1, 0.8],
        "best_period": [300.0, 50, 20, None, 20, 20],
    }
    labels = {
        "source_id": [1, 2, 3, 4, 5, 6],
        "group": ["M", "SRB", "RRAB", "ECL", "ECL", "CEPH"],
        "period": [300, 100, 0.5, 1, 1, 20],
    }
    scores = gpuvar.evaluate(pa.table(result), pa.table(labels))
    assert scores["lpv"] == {"recall": 1 / 2, "true_negatives": 3 / 4}
    assert "Period right: 50.0% of 2 LPVs" in report(scores)
