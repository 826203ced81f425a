import numpy as np
import pyarrow as pa
import pytest

from gpuvar.cli.lpv import lpv_relabel
from gpuvar.errors import GpuvarError
from gpuvar.evaluation.catalogues import match_labels
from gpuvar.evaluation.lpv.review import merge, pick
from gpuvar.io.writing.results import read_table, write


def review(verdicts, ids=(1, 2, 3, 4)):
    why = ["doubtful", "doubtful", "confident", "confident"]
    given = ["LPV_II", "LPV_II", "LPV_I", "NONVAR"]
    return pa.table({"source_id": ids, "verdict": verdicts, "lpv_class": given, "why": why})


def test_the_doubtful_come_first_and_rare_classes_are_not_crowded_out():
    result = {
        "source_id": np.arange(105),
        "prob_lpv": [0.8, 0.45, 0.5, None, 0.99] + [0.01] * 100,
        "lpv_class": ["LPV_I", "VAR", "VAR", None, "LPV_I"] + ["NONVAR"] * 100,
    }
    known = pa.table({"source_id": [2], "group": ["VAR"]})
    picked = pick(pa.table(result), 2, 5, known).to_pydict()
    assert picked["source_id"][:2] == [1, 0] and 4 in picked["source_id"][2:]
    assert picked["why"] == ["doubtful"] * 2 + ["confident"] * 2


def test_the_models_word_is_taken_only_when_asked_and_is_marked():
    verdicts = review([" ok", None, None, "skip"])
    assert merge(verdicts)[0].to_pylist() == [
        {"source_id": 1, "group": "LPV_II", "label_origin": "review"}
    ]
    labels = merge(verdicts, accept_confident=True)[0].to_pydict()
    assert (labels["source_id"], labels["label_origin"]) == ([1, 3], ["review", "model"])


def test_a_corrected_star_keeps_its_split_and_colours():
    labels = {
        "source_id": ["1", "x"],
        "group": ["M", "M"],
        "split": ["test", "train"],
        "j_k": [1.5, 2],
    }
    merged, _ = merge(review(["var", "NONVAR", None, None]), pa.table(labels))
    assert [tuple(row.values()) for row in merged.to_pylist()] == [
        ("x", "M", "train", 2, None),
        ("1", "VAR", "test", 1.5, "review"),
        ("2", "NONVAR", "train", None, "review"),
    ]


def placed(table, ra):
    return table.append_column("ra", [ra]).append_column("dec", [np.zeros(len(ra))])


def test_stars_labelled_by_position_and_their_neighbours_are_not_picked():
    result = pa.table({"source_id": [1, 2, 3, 4], "prob_lpv": [0.5] * 4, "lpv_class": ["VAR"] * 4})
    known = placed(pa.table({"source_id": [70, 2, 4], "type": ["SRB"] * 3}), [10.0003, 20, 99])
    picked = pick(placed(result, [10, 20, 20.001, 40]), 0, 9, known)
    assert picked["source_id"].to_pylist() == [4]


@pytest.mark.parametrize("names", [{}, {"Name": ["R And", "W And"]}])
def test_a_verdict_replaces_the_label_at_its_position(names):
    labels = pa.table(names | {"Type": ["SRB", "Mira"], "split": ["test", "train"]})
    verdicts = placed(review(["var", "ok", None, None]), [10, 20, 30, 40])
    merged = merge(verdicts, placed(labels, [10.0003, 50]))[0]
    assert merged["group"].to_pylist() == ["M", "VAR", "LPV_II"]
    again = match_labels(merged, verdicts.select(["source_id"])).labels
    assert again.group.tolist() == ["VAR", "LPV_II", "", ""]
    assert again.split.tolist() == ["test", "train", "", ""]


def test_another_stars_label_is_not_lost_to_a_shared_id():
    labels = placed(pa.table({"source_id": [1], "group": ["M"]}), [200.0])
    with pytest.raises(GpuvarError, match="id 1 to a star elsewhere"):
        merge(placed(review(["ok"] * 4), [10, 20, 30, 40]), labels)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (review(["LVP", None, None, None]), "'LVP' is none of"),
        (review([None] * 4), "no verdicts"),
        (review(["ok"] * 4, ids=(1, 1, 2, 3)), "more than once"),
        (pa.table({"source_id": [1]}), "lacks the column verdict"),
    ],
)
def test_a_faulty_review_is_refused(table, message):
    with pytest.raises(GpuvarError, match=message):
        merge(table)


def test_only_the_labels_being_updated_are_written_over(tmp_path):
    verdicts, labels, other = (str(tmp_path / f"{name}.csv") for name in "vlo")
    write([review(["ok", None, None, None])], verdicts)
    for path in (labels, other):
        write([pa.table({"source_id": [8, 9], "group": ["M", "M"]})], path)
    for known in (None, other):
        with pytest.raises(GpuvarError, match="would be lost"):
            lpv_relabel(verdicts, labels, known)
    lpv_relabel(verdicts, labels, labels)
    assert read_table(labels)["source_id"].to_pylist() == [8, 9, 1]
