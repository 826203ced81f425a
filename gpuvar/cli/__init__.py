"""The command line. Commands import their work when they run, to keep `--help` quick."""

import sys

import typer

from gpuvar.cli.catalogue import classify, features, periods
from gpuvar.cli.convert import convert
from gpuvar.cli.machine import bench, doctor
from gpuvar.cli.models import evaluate, simulate, train
from gpuvar.errors import GpuvarError

app = typer.Typer(
    help="Periods, variable-star types and catalogues from survey light curves.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (classify, periods, features, convert, train, evaluate, simulate, bench, doctor):
    app.command()(command)


def main() -> None:
    try:
        app()
    except (GpuvarError, OSError) as error:
        print(f"gpuvar: {error}", file=sys.stderr)
        sys.exit(1)
