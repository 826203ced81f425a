"""Growing a training set by reviewing a model's answers (section 3.2)."""

from collections import Counter

import numpy as np
import pyarrow as pa

from gpuvar.columns import words
from gpuvar.curves.arrow import to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.evaluation.catalogues import match_labels, renamed
from gpuvar.evaluation.labels import LPV, listed_rows, number_column, rows_of, text_column
from gpuvar.evaluation.lpv.labels import labelled_classes
from gpuvar.evaluation.lpv.tables import require_columns, require_lpv_result
from gpuvar.models.lpv.classes import CLASSES, MIN_PROBABILITY, UNLABELLED
from gpuvar.taxonomy import GROUPS

CONFIDENT = 0.9
"""The probability, of an LPV or of none, above which the paper takes the model's word."""
SHOWN = ("prob_lpv", "best_period", "amplitude", "num_dets", "ra", "dec")
AGREE, SKIP = "OK", "SKIP"
VERDICTS = (AGREE, SKIP, *dict.fromkeys((*CLASSES, LPV, *GROUPS)))


def pick(
    result: pa.Table, confident: int, doubtful: int, labels: pa.Table | None = None, seed: int = 0
) -> pa.Table:
    """Stars to review, none of which `labels` has a group for, with an empty `verdict`.

    The doubtful are those nearest to a prob_lpv of 0.5. The confident are drawn at random, from
    each class in turn, so that a survey's many constant stars do not crowd out the rest.
    """
    require_lpv_result(result, "source_id", "lpv_class")
    probability, kind = number_column(result, "prob_lpv"), text_column(result, "lpv_class")
    fresh = np.isfinite(probability)
    if labels is not None:
        # The second round drops a labelled star's neighbours, whose verdicts would take its row.
        stars = result.select([n for n in ("source_id", "ra", "dec") if n in result.column_names])
        for _ in range(2):
            left = np.flatnonzero(fresh)
            known = match_labels(labels, rows_of(stars, left)).labels
            fresh[left] = labelled_classes(known) == UNLABELLED
    sure = np.maximum(probability, 1 - probability) > CONFIDENT
    unsure = np.flatnonzero(fresh & ~sure)
    unsure = unsure[np.argsort(np.abs(probability[unsure] - MIN_PROBABILITY), kind="stable")]
    shuffled = np.random.default_rng(seed).permutation(np.flatnonzero(fresh & sure))
    turn = np.zeros(len(shuffled), int)
    for name in CLASSES:
        members = kind[shuffled] == name
        turn[members] = np.arange(members.sum())
    unsure, drawn = unsure[:doubtful], shuffled[np.argsort(turn, kind="stable")[:confident]]
    rows = np.append(unsure, drawn)
    shown = [name for name in ("source_id", "lpv_class", *SHOWN) if name in result.column_names]
    table = rows_of(result.select(shown), rows)
    table = table.add_column(1, "verdict", pa.nulls(len(rows), pa.string()))
    why = np.repeat(["doubtful", "confident"], [len(unsure), len(drawn)])
    return table.add_column(3, "why", words(why))


def merge(
    review: pa.Table, labels: pa.Table | None = None, accept_confident: bool = False
) -> tuple[pa.Table, Counter[str]]:
    """The labels with the review's verdicts in them, and how many came from each origin.

    A star that `labels` lists, by id or by position, keeps its split and its other columns. A new
    one is for training.
    """
    require_columns(review, "the review", "source_id", "verdict", "lpv_class")
    verdict = np.char.upper(text_column(review, "verdict"))
    if wrong := set(verdict.tolist()) - {"", *VERDICTS}:
        raise GpuvarError(
            f"the verdict {min(wrong)!r} is none of {', '.join(VERDICTS)}; or leave it empty"
        )
    trusted = accept_confident & (verdict == "") & (text_column(review, "why") == "confident")
    group = np.where((verdict == AGREE) | trusted, text_column(review, "lpv_class"), verdict)
    taken = ~np.isin(group, ["", SKIP])
    if not taken.any():
        raise GpuvarError("the review has no verdicts: write ok or a class in the column verdict")
    origin = np.where(trusted, "model", "review")[taken]
    stars = review.filter(to_arrow(taken))
    added = pa.table(
        {
            "source_id": stars["source_id"],
            "group": words(group[taken]),
            "label_origin": words(origin),
        }
    )
    listed_rows(added["source_id"], added["source_id"])  # Refuses a star that is listed twice.
    return added if labels is None else _updated(labels, stars, added), Counter(origin.tolist())


def _updated(labels: pa.Table, stars: pa.Table, added: pa.Table) -> pa.Table:
    before, labels = match_labels(labels, stars), renamed(labels)
    if "source_id" not in labels.column_names:
        labels = labels.add_column(0, "source_id", pa.nulls(len(labels), added["source_id"].type))
    if labels["source_id"].type != added["source_id"].type:
        labels, added = (
            _with(table, "source_id", table["source_id"].cast(pa.string()))
            for table in (labels, added)
        )
    if (text_column(labels, "split") != "").any():
        split = before.labels.split
        added = _with(added, "split", words(np.where(split == "", "train", split)))
    for name in added.column_names[1:]:
        labels = _with(labels, name, words(text_column(labels, name)))
    rows = rows_of(labels, before.rows)
    for name in added.column_names:
        rows = _with(rows, name, added[name])
    kept = labels.filter(to_arrow(~np.isin(np.arange(len(labels)), before.rows)))
    if (clashes := listed_rows(kept["source_id"], added["source_id"]) >= 0).any():
        raise GpuvarError(
            f"the labels give the id {added['source_id'][int(clashes.argmax())]} to a star "
            "elsewhere on the sky: drop their column of ids, and they will match by position"
        )
    return pa.concat_tables([kept, rows])


def _with(table: pa.Table, name: str, column: pa.Array) -> pa.Table:
    at = table.schema.get_field_index(name)
    if at < 0:
        return table.append_column(name, column)
    return table.set_column(at, table.field(at).with_type(column.type), column)
