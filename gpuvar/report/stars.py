"""Which stars a page lists, and what it knows of them."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from gpuvar.curves.arrow import distinct, to_numpy
from gpuvar.evaluation.comparison import PERIOD_OUTCOMES, Comparison
from gpuvar.evaluation.labels import LPV, rows_of, text_column
from gpuvar.matching import StarTables
from gpuvar.matching.photometry import first_known, star_column
from gpuvar.plots.palette import CLASSES, colours_of
from gpuvar.plots.selection import class_names, id_text
from gpuvar.taxonomy import GROUPS

DIGITS = {
    **dict.fromkeys(("probability", "prob_lpv", "novelty", "amplitude", "false_alarm"), 3),
    **{"mean_mag": 5, "n_points": 9, "period": 11, "best_period": 11, "epoch": 13},
}
"""The columns that a page takes from a result, with their significant digits."""
ABOUT_THE_STAR = {"ra": 8, "dec": 7, "bp_rp": 4, "j_k": 4, "abs_g": 4, "w_rp": 4, "w_jk": 4}
OTHER_PERIODS = r"(second|alias|peak[1-5])_period|period_[2-4]"
TEXT = ("status", "type", "reason", "band")
MAX_CLASSES = 40


def _class_column(result: pa.Table) -> str:
    return "lpv_class" if "lpv_class" in result.column_names else "group"


def _kind_column(result: pa.Table) -> str:
    return "type" if "type" in result.column_names else _class_column(result)


def by_priority(
    result: pa.Table, comparison: Comparison | None, random: np.random.Generator
) -> np.ndarray:
    """All rows, taken in turn from each type and status, the misclassified apart from the rest."""
    stratum = np.zeros(len(result), np.int64)
    for name in (n for n in (_kind_column(result), "status") if n in result.column_names):
        coded = result[name].cast(pa.string()).combine_chunks().dictionary_encode("encode")
        stratum = stratum * len(coded.dictionary) + to_numpy(coded.indices)
    if comparison:
        stratum = 2 * stratum + (comparison.expected != comparison.given)
    shuffled = random.permutation(len(result))
    by_stratum = np.argsort(stratum[shuffled], kind="stable")
    ordered, turn = stratum[shuffled][by_stratum], np.empty(len(result), np.int64)
    turn[by_stratum] = np.arange(len(result)) - np.searchsorted(ordered, ordered)
    return shuffled[np.argsort(turn, kind="stable")]


def counts(result: pa.Table) -> dict[str, list[list[Any]]]:
    """For the whole result: the commonest values of each column, with how many stars have them."""
    found = {}
    for shown, name in (("group", _class_column(result)), ("type", "type"), ("status", "status")):
        if name in result.column_names:
            counted = result[name].cast(pa.string()).drop_null().value_counts().to_pylist()
            pairs = ([count["values"], count["counts"]] for count in counted if count["values"])
            found[shown] = sorted(pairs, key=lambda pair: (-pair[1], pair[0]))[: 2 * MAX_CLASSES]
    return found


def classes(result: pa.Table, comparison: Comparison | None) -> list[dict[str, str]]:
    """What a reader may call a star: the model's classes, and any others that the labels have."""
    names = class_names(result.column_names) or list(GROUPS)
    if comparison and "prob_lpv" not in result.column_names:
        names += sorted(set(distinct(comparison.match.labels.group)[0]) - {"", LPV, *names})
    names = names[:MAX_CLASSES]
    return [
        {"name": name, "colour": colour}
        for name, colour in zip(names, colours_of(names, CLASSES), strict=True)
    ]


def columns(
    result: pa.Table, rows: np.ndarray, comparison: Comparison | None, stars: StarTables
) -> dict[str, Any]:
    """Those that are not empty. Ids are text, since JavaScript would round a long number."""
    table = rows_of(result, rows)
    joined = stars.join(table) if stars.catalogues else table
    digits = DIGITS | {name: 11 for name in table.column_names if re.fullmatch(OTHER_PERIODS, name)}
    numbers = {name: _rounded(star_column(table, name), count) for name, count in digits.items()}
    for name, count in ABOUT_THE_STAR.items():
        known = first_known(star_column(table, name), star_column(joined, name))
        numbers[name] = _rounded(known, count)
    for name in class_names(table.column_names)[:MAX_CLASSES]:
        numbers[f"prob_{name}"] = _rounded(star_column(table, f"prob_{name}").round(2), 2)
    text = {name: text_column(table, name) for name in TEXT}
    text["group"] = text_column(table, _class_column(table))
    if comparison:
        truth, given = comparison.match.labels[rows], comparison.given[rows]
        numbers["known_period"] = _rounded(truth.period, 11)
        text |= {
            "known_group": truth.group,
            "known_type": truth.type,
            "split": truth.split,
            "expected": comparison.expected[rows],
            "given": np.where(comparison.grouped[rows] & (given == ""), "none", given),
            "period_outcome": np.array([*PERIOD_OUTCOMES, ""])[comparison.period_outcome[rows]],
        }
    return {
        "id": [name or "" for name in id_text(table).to_pylist()],
        **{name: values for name, values in numbers.items() if any(v is not None for v in values)},
        **{name: _coded(values) for name, values in text.items() if (values != "").any()},
    }


def _rounded(values: np.ndarray, digits: int) -> list[float | None]:
    known = np.where(np.isfinite(values), values, np.nan).tolist()
    return [float(f"{value:.{digits}g}") if value == value else None for value in known]


def _coded(text: np.ndarray) -> dict[str, list[Any]]:
    names, codes = distinct(text)
    return {"names": names, "codes": codes.tolist()}
