"""INPUT... and the reading options, declared once for every command that reads light curves."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gpuvar.errors import GpuvarError

if TYPE_CHECKING:
    from gpuvar.io import Reader

TABLE_OPTIONS = ("stars", "labels", "rules", "result")
"""Parameters that name further files to read."""


def _reader(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="INPUT...", help="Files, folders, archives, globs, URLs, or -."),
    ],
    band: Annotated[str | None, typer.Option(metavar="NAME", help="Use this band alone.")] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME",
            help="The column for source_id, time, mag, mag_err, flux, flux_err, band, camera, ra "
            "or dec, as in time=HJD. May be repeated.",
        ),
    ] = None,
    time_unit: Annotated[
        str | None, typer.Option(metavar="UNIT", help="Unit of the times: d, h, min, s, ms or yr.")
    ] = None,
    time_offset: Annotated[
        float | None, typer.Option(metavar="DAYS", help="Add this to the times as written.")
    ] = None,
    difference_flux: Annotated[
        bool, typer.Option("--difference-flux", help="Fluxes are relative to a reference image.")
    ] = False,
    join_radius: Annotated[
        float | None,
        typer.Option(metavar="ARCSEC", help="Join ids this close into one star (1.5 suits ZTF)."),
    ] = None,
    align_cameras: Annotated[bool, typer.Option(help="Remove offsets between cameras.")] = True,
    heliocentric: Annotated[
        bool, typer.Option(help="Correct survey times that are not heliocentric.")
    ] = True,
    error_scale: Annotated[
        float, typer.Option(metavar="FACTOR", help="Multiply the errors by this.")
    ] = 1.0,
    error_floor: Annotated[
        float, typer.Option(metavar="MAG", help="Add this to the errors in quadrature.")
    ] = 0.0,
) -> "Reader":
    from gpuvar.io import Reader, ReadOptions

    columns = {}
    for choice in column or []:
        role, equals, name = choice.partition("=")
        if not equals:
            raise GpuvarError(f"--column takes ROLE=NAME, such as time=HJD, not '{choice}'")
        columns[role.strip()] = name
    options = ReadOptions(
        band=band,
        columns=columns,
        time_unit=time_unit,
        time_offset=time_offset,
        difference_flux=difference_flux,
        join_radius=join_radius,
        align_cameras=align_cameras,
        heliocentric=heliocentric,
        error_scale=error_scale,
        error_floor=error_floor,
    )
    return Reader(inputs or [], options)


def reads_curves(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command INPUT... and the reading options in place of its first parameter, a Reader.

    Afterwards it reports on the reading, and exits with 1 if an input could not be read.
    """
    reading = inspect.signature(_reader).parameters

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        reader = _reader(**{name: arguments.pop(name) for name in reading})
        reader.threads = arguments.get("threads")
        tables = [arguments.get(name) or [] for name in TABLE_OPTIONS]
        others = [
            path for given in tables for path in (given if isinstance(given, list) else [given])
        ]
        refuse_overwrite([*reader.inputs, *others], arguments.get("output"))
        try:
            command(reader, **arguments)
        finally:
            _report(reader)
        if reader.failures:
            raise typer.Exit(1)

    inputs, *options = reading.values()
    _, *own = inspect.signature(command).parameters.values()
    if any(parameter.name == "from_features" for parameter in own):
        inputs = inputs.replace(default=None)
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (inputs, *own, *options)]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def refuse_overwrite(inputs: Sequence[Any], output: str | Path | None) -> None:
    from gpuvar.io.containers.sources import find_files
    from gpuvar.io.containers.urls import is_url
    from gpuvar.io.writing.results import is_dataset

    target = Path(str(output).removeprefix("file://")).expanduser()
    if output is None or is_dataset(output) or not (target.is_file() or is_url(output)):
        return
    for given in inputs:
        files: Sequence[Path | str] = []
        with suppress(GpuvarError, OSError):  # Reading will report it.
            files = find_files(given)
        if any(file == output or _is_file(file, target) for file in files):
            raise GpuvarError(f"the output {output} is one of the inputs; write it elsewhere")


def _is_file(file: Path | str, target: Path) -> bool:
    path = Path(str(file).removeprefix("file://"))
    return path.exists() and target.exists() and path.samefile(target)


def _report(reader: "Reader") -> None:
    lines = list(reader.notices)
    if reader.dropped:
        reasons = ", ".join(f"{why} ({count:,})" for why, count in reader.dropped.most_common())
        lines.insert(0, f"dropped {reader.dropped.total():,} rows: {reasons}")
    lines += reader.failures
    if reader.failures and reader.fraction_done == 1:
        lines.append(
            f"could not read {len(reader.failures):,} of the input files; the rest are done"
        )
    for line in lines:
        print(f"gpuvar: {line}", file=sys.stderr)
