"""Scores as text."""

from typing import Any


def report(scores: dict[str, Any]) -> str:
    """Of what `gpuvar.evaluate` returns."""
    lines = [
        match_report(scores["matched"]),
        f"{scores['stars']:,} stars are scored (split: {scores['split']})",
    ]
    if lpv := scores.get("lpv"):
        lines.append(
            f"\nLPVs found (recall): {_cell(lpv['recall'])}; "
            f"other stars left out (true negatives): {_cell(lpv['true_negatives'])}"
        )
    if groups := scores.get("groups"):
        lines += [
            class_report("Group", groups),
            f"\nProbability above 0.9: {_cell(groups['confident'])}, "
            f"of which {_cell(groups['confident_right'])} are right",
        ]
    if types := scores.get("types"):
        lines += [
            class_report("Type", types),
            f"\nFlagged as uncertain: {_cell(types['uncertain'])}",
        ]
    if periods := scores.get("periods"):
        of = " LPVs" if lpv else ""
        lines += [
            f"\nPeriod right: {_cell(periods['right'])} of {periods['stars']:,}{of}; "
            f"{_cell(periods['within_factor_2'])} up to a factor of 2",
        ]
        if (in_phase := periods["in_phase"]) is not None:
            lines.append(f"Right, under 10 d and drifting by under 0.1 cycle: {_cell(in_phase)}")
        lines += [
            "",
            _grid(periods["by_label"]),
            "\nThe adopted period, to the tolerances of Jayasinghe+2019 (Table 4)",
            _grid(periods["by_tolerance"]),
        ]
    if cells := scores.get("completeness"):
        rows = {
            f"{cell['period']} d, {cell['amplitude']} mag": {
                k: v for k, v in cell.items() if k not in ("period", "amplitude")
            }
            for cell in cells
        }
        lines += ["\nCompleteness, by the catalogue's period and amplitude", _grid(rows)]
    return "\n".join(lines)


def match_report(counts: dict[str, int]) -> str:
    line = (
        f"The labels match {counts['by_id'] + counts['by_position']:,} of {counts['stars']:,} "
        f"stars: {counts['by_id']:,} by id and {counts['by_position']:,} by position."
    )
    if counts["elsewhere"]:
        line += f" Shared ids passed over, as the positions differ: {counts['elsewhere']:,}."
    return line


def class_report(what: str, scores: dict[str, Any]) -> str:
    classes = scores["by_group"]
    return "\n".join(
        [
            f"\n{what} right: {_cell(scores['right'])} of {scores['stars']:,}; "
            f"macro F1 {scores['macro_f1']:.3f}\n",
            _grid(
                {k: {m: v for m, v in row.items() if m != "given"} for k, row in classes.items()}
            ),
            f"\nThe catalogue's {what.lower()} (rows) against the result's (columns)",
            _grid({name: row["given"] for name, row in classes.items()}),
        ]
    )


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.1%}"


def _grid(rows: dict[str, dict[str, Any]]) -> str:
    header = ["", *next(iter(rows.values()))]
    cells = [header, *([name, *map(_cell, row.values())] for name, row in rows.items())]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for name, *rest in cells
    )
