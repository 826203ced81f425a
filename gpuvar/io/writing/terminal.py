"""A result as a table to read in a terminal."""

import shutil
import sys
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from rich.cells import cell_len, set_cell_size

MAIN_COLUMNS = (
    *("source_id", "status", "type", "group", "lpv_class", "period", "probability", "prob_lpv"),
    *("best_period", "amplitude", "false_alarm", "n_points", "mean_mag", "band"),
)
STYLES = {
    **dict.fromkeys(("probability", "prob_lpv", "mean_mag"), ".2f"),
    "false_alarm": ".1e",
    "amplitude": ".3f",
}
MAX_ROWS, MIN_ID_WIDTH = 200, 20


def print_table(tables: Iterator[pa.Table]) -> None:
    """The first rows, with as many of the main columns as fit."""
    head = next(tables)
    total, head = len(head), head[:MAX_ROWS]
    for table in tables:
        total, head = total + len(table), pa.concat_tables([head, table])[:MAX_ROWS]
    is_result = len(set(MAIN_COLUMNS) & set(head.column_names)) > 2
    main = [name for name in MAIN_COLUMNS if name in head.column_names and is_result]
    names = main + [name for name in head.column_names if name not in main]
    if "status" in names and set(head["status"].to_pylist()) == {"ok"}:
        names.remove("status")
    if {"group", "period", "best_period"} <= set(names):
        names.remove("best_period")
    lines, room, shown = [""] * (len(head) + 1), shutil.get_terminal_size().columns, 0
    for name in names:
        column = [name, *(_cell(name, value) for value in head[name].to_pylist())]
        if not shown:  # A long id must leave room for the answer.
            column = [_shortened(cell, max(room // 2, MIN_ID_WIDTH)) for cell in column]
        width = max(map(cell_len, column))
        if shown and width > room:
            break
        is_number = pa.types.is_floating(head[name].type) or name.startswith("n_")
        for row, cell in enumerate(column):
            padding = " " * (width - cell_len(cell))
            lines[row] += (padding + cell if is_number else cell + padding) + "  "
        room, shown = room - width - 2, shown + 1
    print("\n".join(line.rstrip() for line in lines))
    if total > len(head) or shown < len(names):
        part = f"{len(head):,} of {total:,} rows, {shown} of {head.num_columns} columns"
        print(f"({part}; -o FILE saves them all)", file=sys.stderr)


def _shortened(text: str, width: int) -> str:
    """Without its middle, since ids differ at either end."""
    if cell_len(text) <= width:
        return text
    end = set_cell_size(text[::-1], width // 2 - 2)[::-1]
    return f"{set_cell_size(text, width - width // 2 - 1)}...{end}"


def _cell(name: str, value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return format(value, STYLES.get(name, ".5f" if abs(value) > 1e4 else ".7g"))
    return "".join(c if c.isprintable() else "?" for c in str(value))
