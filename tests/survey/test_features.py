"""Classifying again from stored features."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest
from survey.dumps import long_table, manifest, parts, rows, run, save

from gpuvar.periods.series import Series

OPTIONS = "--min-period 1 --device cpu --threads 1"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    save(long_table(60, 60), folder / "dump.parquet")
    save(long_table(40, 60, first=100), folder / "dump2.parquet")
    for output in ("features/", "features.parquet", "features.ecsv"):
        arguments = f"{folder}/dump*.parquet -o {folder}/{output} --part-size 500 {OPTIONS}"
        assert run(arguments, "features").status == 0
    run(f"{folder}/dump*.parquet -o {folder}/classes.parquet {OPTIONS}", "classify")
    return folder


@pytest.mark.parametrize("features", ["features", "features.parquet", "features.ecsv"])
@pytest.mark.parametrize("output", ["again/", "again.parquet"])
def test_the_classes_come_back_without_a_search(made, features, output, monkeypatch):
    monkeypatch.setattr(Series, "prepare", None)
    ended = run(f"--from-features {made / features} -o {output} --threads 1", "classify")
    assert ended.status == 0, ended.said
    found, expected = rows(output), rows(made / "classes.parquet")
    assert found["source_id"].equals(expected["source_id"])
    assert found["status"].equals(expected["status"])
    for name in (name for name in expected.column_names if name.startswith("prob_")):
        assert found[name].to_pylist() == pytest.approx(expected[name].to_pylist(), abs=1e-5)


@pytest.mark.parametrize("output", ["again/", "again.parquet"])
def test_a_corrupt_part_is_named_and_the_rest_are_done(made, output):
    run(f"{made}/dump*.parquet -o mine/ --part-size 500 {OPTIONS}", "features")
    spoilt = Path("mine", min(parts("mine")))
    lost = pq.read_metadata(spoilt).num_rows
    spoilt.write_bytes(spoilt.read_bytes()[:-20])
    ended = run(f"--from-features mine -o {output} --threads 1", "classify")
    assert ended.status == 1 and spoilt.name in ended.said
    assert len(rows(output)) == manifest("mine")["stars"] - lost > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "name the light curves"),
        ("--from-features {}/features --model lpv", "cannot classify from features"),
        ("--from-features {}/dump.parquet", "give a result of `gpuvar features`"),
        ("--from-features {}/features dump.parquet", "takes the place of INPUT"),
        ("--from-features {}/features --deredden", "were settled"),
        ("--from-features {}/features --max-period 9", "were settled"),
        ("--from-features {0}/features.parquet -o {0}/features.parquet", "one of the inputs"),
        ("--from-features {0}/features -o {0}/features/", "holds the inputs"),
        ("--from-features absent.parquet", "absent.parquet"),
    ],
)
def test_what_cannot_be_done_is_refused(made, arguments, cause):
    ended = run(arguments.format(made), "classify")
    assert ended.status == 1 and cause in ended.said
