"""The options that bring in colours and distances."""

from typing import Annotated

from typer import Option

Stars = Annotated[
    list[str] | None,
    Option(
        "--stars",
        metavar="TABLE",
        help="Positions, Gaia, 2MASS and WISE magnitudes or distances, joined by source_id or "
        "else by position. May be repeated.",
    ),
]
Deredden = Annotated[
    bool,
    Option("--deredden", help="Correct the colours with the extinction in the --stars tables."),
]
Rules = Annotated[
    str | None,
    Option(
        metavar="FILE", help="A TOML file that changes the thresholds and regions of the types."
    ),
]
