"""Writes result-columns.md and features.md from the descriptions that results carry.

Run `python docs/reference.py` after adding or changing a column.
"""

import re
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

import gpuvar
from gpuvar.device.declarations import constant, enumeration
from gpuvar.io.cleaning.prepare import STAR_FIELDS
from gpuvar.models.asassn.features import feature_columns
from gpuvar.models.lpv.features import feature_names
from gpuvar.periods.default.features import feature_descriptions

MADE = "<!-- Made by `python docs/reference.py`. Edit the descriptions beside the code. -->"
FEWEST = constant("MIN_POINTS")
STATUSES = {
    "ok": "The star has a result.",
    "no_data": "Every row was dropped. `gpuvar convert` says why.",
    "too_few_points": f"Under {FEWEST} usable points.",
    "too_many_points": f"Over {constant('MAX_POINTS'):,} points: bin the curve.",
    "too_few_epochs": f"Under {FEWEST} distinct times.",
    "constant": "In each band, every point has the same value.",
    "too_short": "Twice the baseline is under `--min-period`: lower that, or check `--time-unit`.",
    "missing_features": "A feature cannot be measured, and your own estimator takes no NaN.",
    "grid_too_large": "The baseline needs too many frequencies: raise `--min-period`.",
}


def table(fields: Iterable[pa.Field]) -> str:
    """Numbered columns with one meaning, such as the bins of a profile, share a row."""
    rows: dict[tuple[str, ...], list[str]] = {}
    for field in fields:
        unit, meaning = (field.metadata.get(key, b"").decode() for key in (b"unit", b"description"))
        rows.setdefault((re.sub(r"_\d+$", "", field.name), unit, meaning), []).append(field.name)
    lines = ["| column | unit | meaning |", "| --- | --- | --- |"]
    for (_, unit, meaning), names in rows.items():
        span = " to ".join(f"`{name}`" for name in dict.fromkeys((names[0], names[-1])))
        text = re.sub(r"([|*<])", r"\\\1", meaning)
        lines.append(f"| {span} | {unit} | {text} |")
    return "\n".join(lines)


def differences(result: pa.Table, *others: pa.Table) -> str:
    """The columns that the others lack, or describe otherwise."""
    known = [field for other in others for field in other.schema]
    return table(
        field
        for field in result.schema
        if not any(field.name == old.name and field.metadata == old.metadata for old in known)
    )


def result_columns(curves: gpuvar.LightCurves) -> str:
    general, plain = gpuvar.classify(curves), gpuvar.find_periods(curves)
    joined = gpuvar.classify(curves, pa.table({"source_id": [0], "j_k": [1.0]}))
    statuses = "\n".join(f"| `{name}` | {STATUSES[name]} |" for name in enumeration("Status"))
    return f"""# Result columns

A result has a row for every star of the input. A value that is unknown is null. Parquet, ECSV, FITS
and VOTable files carry these units and descriptions with them.

## `classify`

{table(general.schema)}

[Types](types.md) says more of `type`, `reason` and the amplitudes.

## Status

| status | meaning |
| --- | --- |
{statuses}

The lpv model has [statuses of its own](lpv.md#the-result).

## From the reader

These end each row, where the curves came from files or tables.

{table(STAR_FIELDS)}

## With `--stars`

[Colours and distances](crossmatch.md) says how these are matched and worked out.

{differences(joined, general)}

## `periods`

It has the period and amplitude columns of `classify`, and those below. `--peaks N` and
`--prewhiten N` repeat theirs N times.

{differences(gpuvar.find_periods(curves, peaks=1, prewhiten=1), general)}

`--method asassn` adds:

{differences(gpuvar.find_periods(curves, "asassn"), plain)}

## `classify --model asassn`

It has no `novelty` and no class for constant stars. These columns mean something else:

{differences(gpuvar.classify(curves, model="asassn"), general)}

## `classify --model lpv`

These take the place of the groups and types. The model's [features](features.md#lpv) follow them.

{differences(gpuvar.classify(curves, model="lpv").drop_columns(feature_names()), general)}
"""


def features(curves: gpuvar.LightCurves) -> str:
    def of(model: str, names: Iterable[str]) -> str:
        return table(map(gpuvar.extract_features(curves, model).schema.field, names))

    return f"""# Features

`gpuvar features` writes the numbers from which a model classifies, after each star's id, status and
period. In Python it is `gpuvar.extract_features(curves, model)`, or
[`gpuvar.feature_matrix`](estimators.md) for one array on the device.

```sh
gpuvar features curves.parquet -o features.parquet
gpuvar features curves.parquet --model lpv -o lpv-features.parquet
```

## general

P is the period of the chosen peak, which for a binary is often half the orbital period. Colours are
not among these features: the model weighs them separately.

{of("general", feature_descriptions())}

## asassn

Table 2 of Jayasinghe et al. (2019). [The model's page](asassn-model.md#features) says which version
of the classifier uses which.

{of("asassn", feature_columns())}

## lpv

Table 1 of Suresh et al. (2024), and [some more](lpv.md#features).

{of("lpv", feature_names())}
"""


def pages() -> dict[str, str]:
    curves, _ = gpuvar.simulate(1)
    made = {"result-columns.md": result_columns(curves), "features.md": features(curves)}
    return {name: f"{MADE}\n\n{text}" for name, text in made.items()}


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, "utf-8")
