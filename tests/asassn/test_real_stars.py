"""The targets on real stars, which `bench/asassn.py` reports in full."""

import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

BENCH = runpy.run_path(str(Path(__file__).parents[2] / "bench" / "asassn.py"))


def test_the_rules_give_the_published_types(survey_data):
    assert BENCH["published_types"](survey_data, "all")["right"] >= 0.9


def test_detached_binaries_are_told_from_the_others(survey_data):
    assert BENCH["detached"](survey_data)["right"] >= 0.95


def test_asassns_own_curves_get_their_groups(survey_data):
    assert (
        BENCH["survey_scores"](survey_data, "asassn_96", "asassn", "all")["groups"]["right"] >= 0.8
    )
