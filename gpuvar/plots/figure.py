"""A star's figure, and a sheet of many stars' folds. Neither touches pyplot's state."""

import io
import math
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from gpuvar.io.writing.replacing import replacing
from gpuvar.periods.limits import PeriodRange
from gpuvar.plots import panels
from gpuvar.plots.panels import plain
from gpuvar.plots.selection import class_names
from gpuvar.plots.star import Star

WIDTH = 7.1
"""Inches: two columns of a journal."""
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # An id or a band with dollar signs is text.
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "pdf.fonttype": 42,  # Journals refuse Type 3 fonts.
    "font.size": 8.5,
    "axes.linewidth": 0.7,
    "axes.titley": 1.0,  # Else each drawing measures the axes, to place a title.
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "legend.handlelength": 1.2,
    "legend.handletextpad": 0.4,
    "legend.columnspacing": 1.1,
    **{f"{axis}tick.direction": "in" for axis in "xy"},
    **{f"{axis}tick.labelsize": 8 for axis in "xy"},
    "xtick.top": True,
    "ytick.right": True,
}
SHEET_COLUMNS = 4


class StyledFigure(Figure):
    """Keeps its style when it is saved, and shows itself in a notebook."""

    def savefig(self, fname: Any, **kwargs: Any) -> None:
        if kwargs.get("format", str(fname).rpartition(".")[2]) == "png":
            kwargs.setdefault("pil_kwargs", {"compress_level": 1})  # Quicker, and a tenth larger.
        with matplotlib.rc_context(STYLE):
            super().savefig(fname, **kwargs)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=120)
        return image.getvalue()


def star_figure(star: Star, limits: PeriodRange) -> Figure:
    """The axes are labelled fold, probabilities (where there are any), curve and periodogram."""
    with matplotlib.rc_context(STYLE):
        figure = StyledFigure((WIDTH, 5.4))
        notes = textwrap.wrap(_notes(star), 120, max_lines=3, placeholder=" …")
        floor = 0.085 + 0.027 * len(notes)

        def axes(label: str, left: float, right: float, bottom: float, top: float) -> Any:
            return figure.add_axes((left, bottom, right - left, top - bottom), label=label)

        has_classes, crowded = bool(class_names(star.row)), len(star.bands) > 4
        top = 0.845 if crowded else 0.87
        large, small = (0.095, 0.7 if has_classes else 0.97, 0.49, top), (0.095, 0.49, floor, 0.375)
        fold = axes("fold", *(large if star.is_folded else small))
        curve = axes("curve", *(small if star.is_folded else large))
        panels.fold(fold, star)
        panels.light_curve(curve, star)
        bands, model = panels.band_keys(star), panels.model(fold, star)
        panels.legend(fold, bands + model if star.is_folded else model)
        panels.legend(curve, [] if star.is_folded else bands)
        if has_classes:
            panels.probabilities(axes("probabilities", 0.8, 0.97, 0.49, top), star)
        panels.periodogram(axes("periodogram", 0.585, 0.97, floor, 0.375), star, limits)

        figure.text(0.095, 0.962, plain(_title(star), 48), size=11, weight="bold")
        figure.text(0.97, 0.962, plain(_class(star), 18), size=11, weight="bold", ha="right")
        figure.text(0.095, 0.928, _measures(star))
        figure.text(0.095, 0.012, "\n".join(notes), size=7, va="bottom", color="#444444")
        return figure


def sheet_figure(stars: Sequence[Star]) -> Figure:
    """Each star's fold or, without an adopted period, its curve."""
    columns = min(len(stars), SHEET_COLUMNS)
    rows = math.ceil(len(stars) / columns)
    with matplotlib.rc_context(STYLE | {"xtick.labelsize": 6, "ytick.labelsize": 6}):
        figure = StyledFigure((WIDTH, 0.1 + 1.55 * rows * (SHEET_COLUMNS / columns) ** 0.6))
        figure.set_layout_engine("constrained")
        before = ""
        for place, star in enumerate(stars, 1):
            axes = figure.add_subplot(rows, columns, place)
            if folded := star.is_folded:
                panels.fold(axes, star, 0.6)
            else:
                panels.light_curve(axes, star)
            about = plain(_class(star), 16) + (f"  {star.period:.6g} d" if folded else "")
            axes.set_xlabel("Phase" if folded else axes.get_xlabel(), size=6, labelpad=1)
            # Named at the start of each row, and wherever the scale changes within one.
            scale, starts_row = axes.get_ylabel(), (place - 1) % columns == 0
            axes.set_ylabel(scale if starts_row or scale != before else "", size=6, labelpad=2)
            before = scale
            key_rows = panels.small_legend(axes, star)
            axes.tick_params(labelsize=6)
            title = f"{plain(_id(star), 22)}\n{about.strip()}"
            axes.set_title(title, size=7, loc="left", pad=3 + 7 * key_rows)
        return figure


def save_figure(figure: Figure, path: Path, dpi: int) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=path.suffix[1:].lower(), dpi=dpi)


def save_pages(figures: Iterable[Figure], path: Path, dpi: int) -> None:
    from matplotlib.backends.backend_pdf import PdfPages

    # The fonts are written when the file is closed, so the style must outlast it.
    with matplotlib.rc_context(STYLE), replacing(path) as file, PdfPages(file) as pages:
        for figure in figures:
            pages.savefig(figure, dpi=dpi)


def _id(star: Star) -> Any:
    return star.curve.source_id[0].as_py()


def _title(star: Star) -> str:
    name = str(_id(star))
    return f"Star {name}" if name.isdigit() else name


def _class(star: Star) -> str:
    known = [star.row[name] for name in ("type", "group", "lpv_class") if name in star.row]
    return known[0] if known else "" if star.row["status"] == "ok" else star.row["status"]


def _measures(star: Star) -> str:
    row, parts = star.row, []
    if star.period > 0:
        error = row.get("period_err", 0) * (star.period == row.get("best_period"))
        if 0 < error < star.period:
            digits = max(0, 1 - math.floor(math.log10(error)))
            days = f"{star.period:.{digits}f} ± {error:.{digits}f} d"
        else:
            days = f"{star.period:.{4 if 'prob_lpv' in row else 7}g} d"
        if "fold_period" in row:
            parts.append(f"P = {days}, as given")
        else:
            parts.append(f"P = {days}" if star.is_adopted else f"no period; best candidate {days}")
    if "amplitude" in row:
        parts.append(f"amplitude {row['amplitude']:.3g} mag")
    return "  ·  ".join([*parts, f"{len(star.curve.time):,} points"])


def _notes(star: Star) -> str:
    row, notes = star.row, []
    if row["status"] != "ok":
        notes.append(f"Status: {row['status']}.")
    if "reason" in row:
        notes.append(f"Reason: {row['reason']}.")
    if "second_period" in row:
        notes.append(f"Second mode: {row['second_period']:.7g} d.")
    if row.get("novelty", 0) > 0.5:
        notes.append(f"Unlike any class, with probability {row['novelty']:.2f}.")
    if row.get("minima_cut_off"):
        notes.append("Upper limits hide the minima.")
    return plain(" ".join(notes), 500)
