"""The commands of the long-period-variable search."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gpuvar.cli.options import Output, Seed, say
from gpuvar.errors import GpuvarError

Result = Annotated[str, Argument(metavar="RESULT", help="A table from classify --model lpv.")]
KnownLabels = Annotated[
    str | None, Option("--labels", metavar="TABLE", help="The training set's labels so far.")
]
MAX_TYPES = 15


def lpv_review(
    result: Result,
    output: Output = None,
    labels: KnownLabels = None,
    confident: Annotated[
        int, Option(min=0, metavar="N", help="Stars with prob_lpv above 0.9 or below 0.1.")
    ] = 200,
    doubtful: Annotated[
        int, Option(min=0, metavar="N", help="Stars with prob_lpv nearest to 0.5.")
    ] = 200,
    seed: Seed = 0,
) -> None:
    """Pick unlabelled stars of an lpv result for review. Write your verdicts in the table.

    Example: gpuvar lpv-review result.parquet --labels labels.csv -o review.csv
    """
    from gpuvar.evaluation.lpv.review import pick
    from gpuvar.io.writing.results import read_table, write

    if output and Path(output).expanduser().is_file():
        raise GpuvarError(f"{output} exists, and may hold verdicts: remove it or name another file")
    known = read_table(labels) if labels else None
    table = pick(read_table(result), confident, doubtful, known, seed)
    write([table], output)
    say(f"{len(table):,} stars to review. Under verdict, write ok, LPV_I, LPV_II, VAR or NONVAR")


def lpv_relabel(
    review: Annotated[
        str, Argument(metavar="REVIEW", help="A table from lpv-review, with your verdicts.")
    ],
    output: Output = None,
    labels: KnownLabels = None,
    accept_confident: Annotated[
        bool,
        Option(
            "--accept-confident", help="Confident stars without a verdict keep the model's class."
        ),
    ] = False,
) -> None:
    """Add a review's verdicts to the labels, ready for `train --recipe lpv`.

    Example: gpuvar lpv-relabel review.csv --labels labels.csv -o labels-2.csv
    """
    from gpuvar.evaluation.lpv.review import merge
    from gpuvar.io.writing.results import read_table, write

    if output and (path := Path(output).expanduser().resolve()).is_file():
        if path == Path(review).expanduser().resolve():
            raise GpuvarError(f"the output {output} is the review itself; write it elsewhere")
        if not labels or path != Path(labels).expanduser().resolve():
            raise GpuvarError(
                f"{output} exists, and its labels would be lost: "
                f"add to them with --labels {output}, or name another file"
            )
    known = read_table(labels) if labels else None
    table, origins = merge(read_table(review), known, accept_confident)
    write([table], output)
    yours, models = origins["review"], origins["model"]
    say(f"{len(table):,} stars: {yours:,} labels from your verdicts, {models:,} from the model")


def lpv_check(
    result: Result,
    catalogue: Annotated[
        str | None,
        Option(
            metavar="TABLE", help="Positions with types or periods, as from SIMBAD, VSX or Gaia."
        ),
    ] = None,
    radius: Annotated[float, Option(metavar="ARCSEC", help="Of the match; at most 10.")] = 6,
    type_column: Annotated[str | None, Option(metavar="NAME", help="In the catalogue.")] = None,
    period_column: Annotated[str | None, Option(metavar="NAME", help="In the catalogue.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the checks as JSON.")] = False,
) -> None:
    """Fit the Miras' period-amplitude relation, and check purity and periods against a catalogue.

    Example: gpuvar lpv-check result.parquet --catalogue simbad.csv
    """
    from gpuvar.evaluation.lpv.checks import check
    from gpuvar.io.writing.results import read_table

    other = read_table(catalogue) if catalogue else None
    report = check(read_table(result), other, radius, type_column, period_column)
    print(json.dumps(report, indent=1) if as_json else "\n".join(_check_lines(report)))


def _check_lines(report: dict[str, Any]) -> list[str]:
    lines = [f"{report['lpvs']:,} LPVs (prob_lpv above 0.5) among {report['stars']:,} stars"]
    if fit := report["period_amplitude"]:
        lines += [
            f"{fit['stars']:,} Miras (over 0.4 mag in {', '.join(fit['bands']) or 'their band'}): "
            "log10 amplitude = alpha log10 period + beta",
            f"  alpha {fit['alpha']:+.3f} +- {fit['alpha_err']:.3f}, "
            f"beta {fit['beta']:+.3f} +- {fit['beta_err']:.3f} (PGIR, in J: +0.727, -1.923)",
        ]
    else:
        lines.append("Too few Miras (over 0.4 mag) for a period-amplitude fit")
    return lines + (_match_lines(report["match"]) if "match" in report else [])


def _match_lines(match: dict[str, Any]) -> list[str]:
    lines = [
        f"\n{match['matched']:,} LPVs have a match within {match['radius']:g} arcsec; "
        f"{match['new']:,} are new"
    ]
    if unplaced := match["unplaced"]:
        lines.append(f"LPVs not checked, for lack of a position: {unplaced:,} (see --stars)")
    if (periods := match["periods"])["stars"]:
        lines.append(
            f"Periods: {periods['same']:.1%} of {periods['stars']:,} agree within 10%; the "
            f"catalogue's is double for {periods['theirs_twice']:.1%} and half for "
            f"{periods['theirs_half']:.1%}"
        )
    if known := match["known_lpvs"]:
        lines.append(f"Completeness: {match['completeness']:.1%} of {known:,} known LPVs")
    if match["typed"]:
        lines.append(f"Purity: {match['purity']:.1%} of the {match['typed']:,} with a type")
        commonest = list(match["types"].items())[:MAX_TYPES]
        lines += [f"{count:9,}  {name!r}" for name, count in commonest]
    return lines


COMMANDS = (lpv_review, lpv_relabel, lpv_check)
