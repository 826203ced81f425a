"""The command line. Commands import their work when they run, to keep `--help` quick."""

import sys

import typer

from gpuvar.cli import catalogue, lpv, machine, models, periods, simulate
from gpuvar.cli.convert import convert
from gpuvar.errors import GpuvarError

app = typer.Typer(
    help="Periods, variable-star types and catalogues from survey light curves.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (catalogue, periods, models, lpv, simulate, machine):
    for command in module.COMMANDS:
        app.command()(command)
app.command()(convert)


def main() -> None:
    try:
        app()
    except (GpuvarError, OSError) as error:
        print(f"gpuvar: {error}", file=sys.stderr)
        sys.exit(1)
