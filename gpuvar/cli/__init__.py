"""The command line. Commands import their work when they run, to keep `--help` quick."""

import inspect
import math
import os
import signal
import sys
import textwrap
import threading
import time
from collections.abc import Callable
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

app = typer.Typer(
    help=HELP,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _register(command: Callable[..., None]) -> None:
    """Left to itself, Click cuts a summary short and wraps an example so that it will not paste."""
    text, _, example = (inspect.getdoc(command) or "").partition("\n\nExample: ")
    lines = textwrap.wrap(example, 70, break_long_words=False, break_on_hyphens=False)
    shown = f"{text}\n\n\b\nExample:\n  " + " \\\n    ".join(lines)
    app.command(help=shown, short_help=text.partition("\n")[0])(command)


for module in (catalogue, periods, views, models, lpv, simulate, machine):
    for command in module.COMMANDS:
        _register(command)
_register(convert)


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


def _end_at_second_interrupt() -> None:
    """Python answers Ctrl-C only between kernels, and one star can take minutes to fold."""
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)

    def watch() -> None:
        first = math.inf
        while True:
            if os.read(signals, 1)[0] == signal.SIGINT:
                first = min(first, time.monotonic())
                if time.monotonic() > first + 1:  # A launcher may pass one key press on twice.
                    os._exit(128 + signal.SIGINT)

    threading.Thread(target=watch, daemon=True).start()


def main() -> None:
    _end_at_second_interrupt()
    try:
        app()
    except (GpuvarError, OSError) as error:
        print(f"gpuvar: {error}", file=sys.stderr)
        sys.exit(1)
