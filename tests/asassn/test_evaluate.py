import pyarrow as pa
import pytest

import gpuvar
from gpuvar.models.report import report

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
