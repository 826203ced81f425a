"""The command line. Commands import their work when they run, to keep `--help` quick."""

import inspect
import sys
from typing import Annotated

import typer

from gpuvar.cli import catalogue, lpv, machine, models, periods, simulate, views
from gpuvar.cli.convert import convert
from gpuvar.errors import GpuvarError

HELP = """Periods, variable-star types and catalogues from survey light curves.

\b
  gpuvar classify curves.csv                 types and periods, on the screen
  gpuvar plot curves.csv -o star.png         a figure for each star
  gpuvar COMMAND --help                      its options, and an example
"""
COMMANDS = (
    *catalogue.COMMANDS,
    *periods.COMMANDS,
    *views.COMMANDS,
    convert,
    *models.COMMANDS,
    *lpv.COMMANDS,
    *simulate.COMMANDS,
    *machine.COMMANDS,
)

app = typer.Typer(
    help=HELP,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in COMMANDS:
    text = inspect.getdoc(command) or ""
    # Click would cut a summary short, and wrap an example in the middle of an option.
    unwrapped = text.replace("\nExample: ", "\n\b\nExample:\n  ")
    app.command(help=unwrapped, short_help=text.partition("\n")[0])(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"gpuvar {version('gpuvar')}")
        raise typer.Exit()


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main() -> None:
    try:
        app()
    except (GpuvarError, OSError) as error:
        print(f"gpuvar: {error}", file=sys.stderr)
        sys.exit(1)
