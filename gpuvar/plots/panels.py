"""The four panels of a star's figure. Each draws on the axes that it is given."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import AutoMinorLocator, FuncFormatter, MaxNLocator, NullFormatter

from gpuvar.errors import GpuvarError
from gpuvar.periods.limits import PeriodRange
from gpuvar.plots.palette import BLUE, CLASSES, GREY, INK, RED, colours_of
from gpuvar.plots.selection import class_names
from gpuvar.plots.star import Star

MAX_CLASSES = 10
MAX_ERROR_BARS, MAX_VECTOR_POINTS = 3000, 5000
"""Past these, points lose their error bars, and are a picture within a PDF."""
STRAYS = 0.002
"""The share of points that may lie off each end of the scale, if they are far from the rest."""
ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0.1}


def plain(text: Any, most: int) -> str:
    """Text from a file, on one line and cut to length."""
    line = "".join(letter if letter.isprintable() else "?" for letter in str(text))
    return line if len(line) <= most else line[: most - 1] + "…"


def light_curve(axes: Axes, star: Star) -> None:
    time = star.curve.time
    if not len(time):
        return _instead(axes, "No usable points")
    # Short enough for five tick labels, however brief the curve.
    step = 10.0 ** math.ceil(math.log10(max(np.ptp(time), 1)))
    origin = time[0] // step * step if abs(time[0]) > 1e4 else 0
    scale = star.row.get("time_scale")
    name = scale if scale in ("HJD", "BJD", "JD") else "Time"
    _points(axes, star, [time - origin], 0.8)
    axes.set_xlabel(f"{name} \N{MINUS SIGN} {origin:.0f} (d)" if origin else f"{name} (d)")
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def fold(axes: Axes, star: Star, size: float = 1) -> None:
    if not (star.period > 0 and len(star.curve.time)):
        return _instead(axes, "No period to fold at")
    _points(axes, star, [star.phase - 1, star.phase, star.phase + 1], size)
    axes.set(xlim=(-0.5, 1.5), xticks=np.arange(-0.5, 1.6, 0.5))
    from_epoch = star.is_adopted and "epoch" in star.row
    digits = max(0, 3 - math.floor(math.log10(star.period)))
    axes.set_xlabel(f"Phase from {star.epoch:.{digits}f}" if from_epoch else "Phase")


def model(axes: Axes, star: Star) -> list[Line2D]:
    """Draws the fit over a fold, where there is one, and returns its line."""
    if not (star.period > 0 and len(star.curve.time) and (fit := star.model())):
        return []
    name, phase, values = fit
    turns = np.concatenate([phase - 1, phase, phase + 1])
    return axes.plot(turns, np.tile(values, 3), color=INK, lw=0.9, label=name, zorder=4)


def band_keys(star: Star) -> list[Line2D]:
    return [_key(plain(band.label, 16), band.colour, "o") for band in star.bands if band.label]


def small_legend(axes: Axes, star: Star) -> int:
    """The bands' names alone, for a sheet. Returns how many rows they take."""
    keys = [_key(plain(band.name, 6), band.colour, "o") for band in star.bands if band.name]
    legend(axes, keys, ncols=3, fontsize=5.5, markerscale=0.7, borderpad=0.1, labelspacing=0.2)
    return math.ceil(len(keys) / 3)


def legend(axes: Axes, keys: list[Line2D], **style: Any) -> None:
    if keys:
        style = {"ncols": 4 if len(keys) > 5 else 5} | ABOVE | style
        drawn = axes.legend(keys, ["key"] * len(keys), **style)
        for text, key in zip(drawn.get_texts(), keys, strict=True):
            text.set_text(key.get_label())  # Given as a label, one that begins with _ is dropped.


def periodogram(axes: Axes, star: Star, limits: PeriodRange) -> None:
    if not (star.period > 0 and len(star.curve.time) > 2):
        return _instead(axes, "No periodogram")
    try:
        spectrum = star.spectrum(limits)
    except GpuvarError as error:
        return _instead(axes, f"No periodogram: {error}")
    top = 1.22 * np.nanmax(spectrum.power, initial=1e-3)
    period = spectrum.period
    # The window hangs from the top, where it hides no peak. Its full scale is a third of it.
    axes.fill_between(period, top, top * (1 - spectrum.window / 3), color="#cccccc", lw=0.4)
    axes.plot(period, spectrum.power, color=INK, lw=0.5)
    keys = [axes.axvline(star.period, color=RED, lw=1.6, alpha=0.5, zorder=1, label="P")]
    if spectrum.peak != star.period:
        half = axes.axvline(spectrum.peak, color=RED, lw=1, ls=":", zorder=1, label="P/2")
        keys.append(half)
    if len(aliases := spectrum.aliases):
        near = np.abs(np.log(period / aliases[:, None])) < 1.01 * np.log(period[0] / period[1])
        height = np.where(near, spectrum.power, 0).max(axis=1) + 0.04 * top
        keys += axes.plot(aliases, height, "v", color=BLUE, ms=3.5, mew=0, label="aliases")
    axes.set(xscale="log", xlim=(period[-1], period[0]), ylim=(0, top))
    axes.set(xlabel="Period (d)", ylabel="Lomb-Scargle power")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda days, _: f"{days:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    if period[0] < 20 * period[-1]:
        axes.xaxis.set_major_locator(MaxNLocator(5))
    legend(axes, [*keys, _key("window", "#cccccc", "s")])


def probabilities(axes: Axes, star: Star) -> None:
    names = class_names(star.row)
    colour = dict(zip(names, colours_of(names, CLASSES), strict=True))
    likeliest = sorted(names, key=lambda name: -star.row[f"prob_{name}"])[:MAX_CLASSES]
    beside: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "va": "center", "size": 7.5}
    for place, name in enumerate(likeliest):
        chance = star.row[f"prob_{name}"]
        axes.barh(place, chance, 0.68, color=colour[name])
        axes.text(-0.04, place, plain(name, 9), ha="right", **beside)
        inside = chance > 0.7
        axes.text(
            chance + (-0.03 if inside else 0.03),
            place,
            f"{chance:.2f}",
            ha="right" if inside else "left",
            color="white" if inside else INK if chance >= 0.005 else GREY,
            **beside,
        )
    axes.set(xlim=(0, 1), ylim=(max(len(likeliest), 6) - 0.4, -0.6), yticks=[])
    axes.set(xticks=[0, 0.5, 1], xlabel="Probability")
    axes.tick_params(top=False)
    axes.spines[["top", "right"]].set_visible(False)


def _points(axes: Axes, star: Star, copies: list[np.ndarray], size: float) -> None:
    values, count = star.brightness, len(star.brightness)
    size *= float(np.clip(14 / count**0.27, 0.8, 3.6))
    low, high = _range(values)
    for band in reversed(star.bands):
        x = np.concatenate([copy[band.rows] for copy in copies])
        y, err = (np.tile(c[band.rows], len(copies)) for c in (values, star.curve.mag_err))
        shown = (x > -0.55) & (x < 1.55) if len(copies) > 1 else slice(None)
        x, y, err = x[shown], y[shown], err[shown]
        style: dict[str, Any] = {"color": band.colour, "rasterized": count > MAX_VECTOR_POINTS}
        if count <= MAX_ERROR_BARS:
            ends = np.column_stack([y - err, y + err, y * np.nan]).ravel()
            axes.plot(np.repeat(x, 3), ends, lw=0.45, alpha=0.3, zorder=1.5, **style)
        axes.plot(x, y, "o", ms=size, mew=0, alpha=0.85, **style)
        for off, edge, outwards in ((y < low, low, False), (y > high, high, True)):
            arrow = "v" if outwards == star.curve.in_magnitudes[0] else "^"
            axes.plot(x[off], np.full(off.sum(), edge), arrow, ms=5, mew=0, **style)
    if star.curve.in_magnitudes[0]:
        relative = star.row.get("mag_scale") == "relative"
        axes.set(ylim=(high, low), ylabel="Relative magnitude" if relative else "Magnitude")
    else:
        axes.set(ylim=(low, high), ylabel="Difference flux")
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_minor_locator(AutoMinorLocator())
    axes.ticklabel_format(useOffset=False)


def _range(values: np.ndarray) -> tuple[float, float]:
    """All the values with a margin, less a few strays."""
    ordered, strays = np.sort(values), math.ceil(STRAYS * len(values)) * (len(values) > 30)
    low, high = ordered[strays], ordered[-1 - strays]
    reach = (high - low) / 2
    near = ordered[(ordered >= low - reach) & (ordered <= high + reach)]
    margin = 0.08 * np.ptp(near) or 0.1
    return near[0] - margin, near[-1] + margin


def _key(label: str, colour: str, marker: str) -> Line2D:
    return Line2D([], [], color=colour, marker=marker, ms=4, ls="", label=label)


def _instead(axes: Axes, message: str) -> None:
    axes.set(xticks=[], yticks=[])
    axes.text(0.5, 0.5, textwrap.fill(message, 45), ha="center", va="center", color=GREY)
