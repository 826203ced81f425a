"""Which format a table is in, and which of its columns that format means."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import pyarrow as pa

from gpuvar.errors import GpuvarError
from gpuvar.io.cleaning.rows import Scale
from gpuvar.io.containers import names, nesting
from gpuvar.io.containers.cells import is_text
from gpuvar.io.containers.raw_table import RawTable, plain
from gpuvar.io.containers.runs import encode
from gpuvar.io.containers.text import SECTION
from gpuvar.io.surveys.declaration import MJD, Format, Keyword, Series, limit_where
from gpuvar.io.surveys.formats import FORMATS

STAR_ROLES = ("source_id", "camera", "ra", "dec")
SERIES_ROLES = (
    *("time", "mag", "mag_err", "flux", "flux_err", "diff_flux", "diff_flux_err", "limit", "band"),
    *("date", "clock"),
)


class AmbiguousColumns(GpuvarError):
    """Several columns fit one role."""


@dataclass(frozen=True)
class View:
    """The columns that may make up one light curve: the table's own, and those of one nest."""

    own: tuple[str, ...]
    nested: tuple[str, ...] = ()
    """Spelt `nest.field`."""

    def key(self, column: str) -> str:
        return plain(column.split(".", 1)[1] if column in self.nested else column)

    def fitting(self, pattern: str, role: str = "") -> list[str]:
        # A nest's ids and positions are those of detections, not of stars.
        for columns in (
            [self.own] if role in ("source_id", "ra", "dec") else [self.nested, self.own]
        ):
            if found := [column for column in columns if re.fullmatch(pattern, self.key(column))]:
                return found
        return []

    def find(self, spellings: str, role: str = "") -> str:
        """The column that a declaration or `--column` means, or "" if there is none."""
        if spellings in (SECTION, *(self.nested or self.own)):
            return spellings
        for name in filter(None, spellings.split("|")):
            if name.isdigit() and 0 < int(name) <= len(self.own):
                return self.own[int(name) - 1]
            if found := self.fitting(plain(name), role):
                return _one(found, role or name)
        return ""

    def error_of(self, column: str) -> str:
        """The column that is named as this one's error, such as `e_Vmag` or `psf_flux_err`."""
        return next(iter(self.fitting(names.ERROR_OF.format(re.escape(self.key(column))))), "")

    def guess(self, role: str) -> str:
        for pattern in names.PATTERNS[role]:
            if found := self.fitting(pattern, role):
                if role == "time" and set(found) == set(pair := self.date_and_clock()):
                    return pair[1]
                return _one(found, role)
        return ""

    def date_and_clock(self, time: str = "") -> tuple[str, ...]:
        """The two columns named like a date and a time of day, if `time` (where given) is one."""
        found = [self.fitting(pattern) for pattern in (names.DATE, names.CLOCK)]
        if not all(found) or (time and time not in found[0] + found[1]):
            return ()
        return tuple(time if time in columns else columns[0] for columns in found)


def _one(columns: list[str], role: str) -> str:
    if len(columns) > 1:
        listed = " and ".join(f"'{column.strip()}'" for column in columns)
        raise AmbiguousColumns(f"{listed} could each be {role}; choose with --column {role}=NAME")
    return columns[0]


def recognise(raw_table: RawTable, file_name: str, chosen: Mapping[str, str]) -> Format:
    """The table's format, with each column spelt as the table has it, or "" where it has none."""
    own, nests = [], []
    for field in raw_table.schema:
        kind = getattr(field.type, "value_type", field.type)
        if pa.types.is_struct(kind):
            nests.append(tuple(f"{field.name}.{child.name}" for child in kind))
        else:
            own.append(field.name)
    views = tuple(View(tuple(own), nest) for nest in nests or [()])
    name = file_name.rpartition("/")[2]
    prefix = next(
        (f.file_name for f in FORMATS if f.file_name and name.startswith(f.file_name)), ""
    )
    form = _recognise(views, prefix, tuple(chosen.items()))
    if _lacks_bands(form, chosen) and (band := _column_of_bands(raw_table, form)):
        form = _recognise(views, prefix, (*chosen.items(), ("band", band)))
        said = f"'{band}' was read as the band; if it is not, add --column band="
        form = replace(form, caveat="; ".join(filter(None, [form.caveat, said])))
    return form


def _lacks_bands(form: Format, chosen: Mapping[str, str]) -> bool:
    first = form.series[0]
    return form.name in ("table", "HATS") and not (
        first.band or first.band_name or "band" in chosen
    )


def _used(form: Format) -> set[Any]:
    used = {getattr(form, role) for role in STAR_ROLES}
    return used | {getattr(series, role) for series in form.series for role in SERIES_ROLES}


def _column_of_bands(raw_table: RawTable, form: Format) -> str:
    """An unused column whose first cells are the names of bands, whatever it is called."""
    used = _used(form)
    text = [
        field.name
        for field in raw_table.schema
        if field.name not in used
        and is_text(field.type.value_type if pa.types.is_dictionary(field.type) else field.type)
        and not names.MAY_BE_FLAG.fullmatch(plain(field.name))
    ]
    found, head = [], raw_table.head(text) if text else None
    for name in text:
        labels = set(encode(nesting.column(head, name)).labels()) - {"", name.strip()}
        doubtful = {label for label in labels if not names.BAND_VALUE.fullmatch(label)}
        is_telling = doubtful < labels or names.MAY_BE_BAND.fullmatch(plain(name))
        if labels and is_telling and all(map(names.MAY_BE_BAND_VALUE.fullmatch, doubtful)):
            found.append(name)
    return _one(found, "band") if found else ""


@lru_cache(256)  # The files of a folder mostly have the same columns.
def _recognise(
    views: tuple[View, ...], prefix: str, choices: tuple[tuple[str, str], ...]
) -> Format:
    chosen = dict(choices)
    for role, name in choices:
        fitting = tuple(view for view in views if not name or view.find(name, role))
        if not fitting:
            raise GpuvarError(f"no column '{name}' for --column {role}; {_listing(views[0])}")
        views = fitting
    for declared in FORMATS:
        for view in views:
            if _fits(declared, view, prefix, chosen):
                return _bind(declared, view, chosen)
    timed = [view for view in views if "time" in chosen or view.guess("time")]
    if len(timed) > 1:
        _one([view.find(chosen.get("time", "")) or view.guess("time") for view in timed], "time")
    return _own_table(timed[0] if timed else views[0], chosen)


def _fits(declared: Format, view: View, prefix: str, chosen: Mapping[str, str]) -> bool:
    if declared.file_name not in ("", prefix):
        return False
    # A file that a survey named may since have been given a header, and other columns.
    as_issued = view.own and view.key(view.own[0]) in ("1", "hjd")
    if declared.file_name and not (as_issued and len(view.own) == len(declared.needs.split())):
        return False
    if len(declared.series) > 1 and set(chosen) - set(STAR_ROLES):
        return False
    needed = declared.needs.split()
    return all(
        view.find(name) if name.isdigit() else view.fitting("|".join(map(plain, name.split("|"))))
        for name in needed
    )


def _bind(declared: Format, view: View, chosen: Mapping[str, str]) -> Format:
    def found(owner: Any, roles: tuple[str, ...]) -> dict[str, Any]:
        wanted = {role: chosen.get(role, getattr(owner, role)) for role in roles}
        return {r: n if isinstance(n, Keyword) else view.find(n, r) for r, n in wanted.items()}

    bound = []
    for series in declared.series:
        if chosen.get("flux") or chosen.get("mag"):
            # The format's errors and zero point belong to its own column of brightness.
            role = "flux" if chosen.get("flux") else "mag"
            column = view.find(chosen[role], role)
            if column != view.find(getattr(series, role), role):
                error = view.error_of(column)
                blank: dict[str, Any] = dict.fromkeys(("mag", "mag_err", "flux", "flux_err"), "")
                drop = tuple(d for d in series.drop if d.column not in (series.mag, series.mag_err))
                series = replace(series, **blank | {f"{role}_err": error}, drop=drop)
                declared = replace(declared, detection_sigma=None)
        drop = tuple(replace(d, column=c) for d in series.drop if (c := view.find(d.column)))
        series_bound = replace(series, **found(series, SERIES_ROLES), drop=drop)
        if series_bound.time != view.find(series.time, "time"):
            declared = replace(declared, time_offset=0.0, time_scale=Scale.AS_GIVEN)
        if series_bound.time and (series_bound.mag or series_bound.flux):
            bound.append(series_bound)
    if not bound:
        raise GpuvarError("--column leaves no time or no brightness to read")
    stars = found(declared, STAR_ROLES)
    if "source_id" not in chosen and not (
        isinstance(stars["source_id"], str) and stars["source_id"]
    ):
        # People join a survey's files into one table and add a column of their own for the star.
        stars["source_id"] = view.guess("source_id") or stars["source_id"]
    return replace(declared, series=tuple(bound), **stars)


def _own_table(view: View, chosen: Mapping[str, str]) -> Format:
    """A table of no survey, read by the usual names of columns."""
    has_header = any(not column.isdigit() for column in view.own) or view.nested
    assumed = ""
    if not has_header and 2 <= len(view.own) <= 3:
        if not chosen.keys() & {"mag", "flux"}:
            assumed = "no header, so column 2 was read as magnitudes; for fluxes, --column flux=2"
        kind = "flux" if "flux" in chosen else "mag"
        places = zip(("time", kind, f"{kind}_err"), view.own, strict=False)
        chosen = {role: n for role, n in places if n not in chosen.values()} | dict(chosen)
    taken = {view.find(name, role) for role, name in chosen.items()}
    free = View(*(tuple(c for c in part if c not in taken) for part in (view.own, view.nested)))

    def column(role: str) -> str:
        return view.find(chosen[role], role) if role in chosen else free.guess(role)

    def pair(role: str) -> dict[str, Any]:
        if not (name := column(role)):
            return {}
        named_after = role in chosen and f"{role}_err" not in chosen and view.error_of(name)
        return {role: name, f"{role}_err": named_after or column(f"{role}_err")}

    if not (time := column("time")):
        raise GpuvarError(f"no column of times; name it with --column time=NAME; {_listing(view)}")
    limits = (limit_where(flag, lambda v: v > 0),) if (flag := column("is_limit")) else ()
    date, clock = view.date_and_clock(time) or ("", "")
    common = Series(time=time, date=date, clock=clock, band=column("band"), drop=limits)
    if chosen.get("flux"):
        series = [replace(common, **pair("flux"))]
    elif mag := pair("mag"):
        series = [replace(common, **mag, **pair("diff_flux"))]
    elif flux := pair("flux") or pair("diff_flux"):
        series = [replace(common, **flux)]
    elif not (series := list(_band_columns(view, common))):
        advice = "name it with --column mag=NAME or flux=NAME"
        raise GpuvarError(f"no column of magnitudes or fluxes; {advice}; {_listing(view)}")
    stars: dict[str, Any] = {role: column(role) for role in ("source_id", "camera")}
    for role in ("ra", "dec"):  # Positions are optional, so two candidates are no reason to stop.
        first = (c for pattern in names.PATTERNS[role] for c in view.fitting(pattern, role))
        stars[role] = column(role) if role in chosen else next(first, "")
    own = Format(name="table", series=tuple(series), **stars)
    if "_healpix_29" in view.own and view.key(time) == "mjd":
        own = replace(own, name="HATS", time_offset=MJD, time_scale=Scale.JD)
    return replace(own, caveat=assumed or _doubt(own, free, chosen))


def _band_columns(view: View, common: Series) -> Iterator[Series]:
    for column in view.own:
        if found := names.BAND_MAG.fullmatch(column.strip()):
            band = found[1] or found[2]
            errors = view.fitting(names.BAND_ERROR.format(band.lower()))
            error = next(
                (e for e in errors if len(errors) == 1 or band in e.replace("mag", "")), ""
            )
            yield replace(common, mag=column, mag_err=error, band="", band_name=band)


def _doubt(own: Format, view: View, chosen: Mapping[str, str]) -> str:
    """What an unused column might have meant."""
    used = _used(own)

    def unused(pattern: re.Pattern[str]) -> list[str]:
        return [column for column in view.fitting(pattern.pattern) if column not in used]

    def option(role: str, column: str) -> str:
        return f"--column {shlex.quote(f'{role}={column}')}"

    ids, bands, doubts = unused(names.MAY_BE_ID), unused(names.MAY_BE_BAND), []
    if ids and not own.source_id and "source_id" not in chosen:
        advice = option("source_id", ids[0])
        doubts.append(f"read as one star; if '{ids[0]}' names stars, add {advice}")
        bands += [column for column in ids[:1] if view.key(column).endswith("name")]
    if bands and _lacks_bands(own, chosen):
        advice = option("band", bands[0])
        doubts.append(f"read as one band; if '{bands[0]}' names bands, add {advice}")
    if not doubts and (flags := unused(names.MAY_BE_FLAG)):
        return f"no rows were dropped for '{flags[0]}', whose meaning is not known"
    return "; ".join(doubts)


def _listing(view: View) -> str:
    columns = [*view.own, *view.nested]
    if all(column.isdigit() for column in columns):
        return f"there is no header, so NAME is a number from 1 to {len(columns)}"
    shown = ", ".join(column[:24] for column in columns[:12])
    return f"the columns are {shown}{', ...' if len(columns) > 12 else ''}"
