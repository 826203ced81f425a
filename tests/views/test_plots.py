"""The figures, read back from their artists and files."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from astropy.timeseries import LombScargle
from matplotlib.text import Text

import gpuvar
from gpuvar import GpuvarError, LightCurves
from gpuvar.io.writing.results import write
from gpuvar.plots.figure import sheet_figure
from gpuvar.plots.star import Star

PERIOD = 0.613
NIGHTS = 58_000 + np.sort(np.random.default_rng(0).choice(900, 300, replace=False))
TIME = NIGHTS + np.random.default_rng(1).normal(0, 0.05, 300)
NOISE, ERR = np.random.default_rng(2).normal(0, 0.01, 300), np.full(300, 0.01)


def pulsation(time):
    x = 2 * np.pi * time / PERIOD
    return 15 - 0.3 * np.sin(x) - 0.12 * np.sin(2 * x) - 0.05 * np.sin(3 * x)


def star(mag=None, time=TIME, **more):
    mag = pulsation(time) + NOISE if mag is None else mag
    return LightCurves.from_arrays([time], [mag], [ERR], **more)


def panels(figure):
    return {axes.get_label(): axes for axes in figure.axes}


def line(axes, label):
    return next(line for line in axes.lines if line.get_label().startswith(label)).get_data()


def words(figure):
    figure._repr_png_()
    return "\n".join(text.get_text() for text in figure.findobj(Text))


def test_the_fold_follows_the_signal_with_magnitudes_downwards():
    (row,) = gpuvar.classify(star()).to_pylist()
    drawn = panels(gpuvar.plot(star()))
    assert drawn["fold"].yaxis_inverted() and drawn["curve"].yaxis_inverted()
    phase, model = line(drawn["fold"], "Fourier")
    np.testing.assert_allclose(model, pulsation(row["epoch"] + phase * PERIOD), atol=0.015)
    assert abs(phase[np.argmin(np.where(abs(phase) < 0.5, model, 99))]) < 0.02
    bars = [bar.get_width() for bar in drawn["probabilities"].patches]
    assert bars == sorted((v for k, v in row.items() if k.startswith("prob_")), reverse=True)


def test_the_periodogram_keeps_its_peak_and_marks_the_daily_aliases():
    axes = panels(gpuvar.plot(star()))["periodogram"]
    period, power = axes.lines[0].get_data()
    exact = LombScargle(TIME, pulsation(TIME) + NOISE, ERR).power(1 / PERIOD)
    assert period[power.argmax()] == pytest.approx(PERIOD, rel=0.01)
    assert power.max() == pytest.approx(exact, abs=0.04)
    aliases = 1 / line(axes, "aliases")[0]
    for expected in (1 / PERIOD - 1, 1 / PERIOD + 1):
        assert np.abs(aliases - expected).min() < 1e-3


def test_the_model_reaches_the_bottom_of_a_narrow_eclipse():
    dip = np.maximum(0, 1 - (((TIME / 2.345 + 0.5) % 1 - 0.5) / 0.03) ** 2)
    result = pa.table({"source_id": [0], "status": ["ok"], "type": ["EA"], "period": [2.345]})
    _, model = line(panels(gpuvar.plot(star(14 + dip + NOISE), result))["fold"], "smoothed")
    assert np.nanmax(model) == pytest.approx(15, abs=0.1)
    assert np.nanmin(model) == pytest.approx(14, abs=0.05)


def test_bands_have_their_own_colours_and_say_how_far_they_were_moved():
    band = np.where(np.arange(300) % 3, "g", "r")
    axes = panels(gpuvar.plot(star(pulsation(TIME) - (band == "r"), bands=[band])))["fold"]
    legend = axes.get_legend()
    green, red = (text.get_text() for text in legend.get_texts()[:2])
    assert green == "g" and float(red.removeprefix("r + ")) == pytest.approx(1, abs=0.15)
    assert len({key.get_color() for key in legend.legend_handles[:2]}) == 2


def test_a_mistyped_date_does_not_squeeze_the_curve():
    figure = gpuvar.plot(star(pulsation(TIME), np.append(TIME[1:], 580_000)), period=PERIOD)
    assert np.ptp(panels(figure)["curve"].get_xlim()) < 1100
    assert "P = 0.613 d, as given" in words(figure)


def test_difference_flux_runs_upwards():
    table = {"time": TIME, "flux": 15 - pulsation(TIME), "flux_err": ERR}
    axes = panels(gpuvar.plot(table))["fold"]
    assert axes.get_ylabel() == "Difference flux" and not axes.yaxis_inverted()


@pytest.mark.parametrize("mags", [[], [12.0], [12.0, 12.1, 12.3], [14.2] * 50])
def test_a_star_without_a_result_gets_a_figure_that_says_why(mags):
    curves = LightCurves.from_arrays([TIME[: len(mags)]], [mags])
    assert f"Status: {gpuvar.classify(curves)['status'][0]}" in words(gpuvar.plot(curves))


def test_text_from_files_is_not_typeset():
    name, band, reason = r"$\nosuch{$ <b>", r"_$\frac$", r"5$ \x$ & 7%"
    result = {"source_id": [name], "status": ["ok"], "reason": [reason], r"prob_$\x$": [1.0]}
    shown = words(gpuvar.plot(star(ids=[name], bands=[band]), result, period=PERIOD))
    assert all(text in shown for text in (name, band, reason, r"$\x$"))


def test_several_stars_get_a_file_each_inside_the_folder_and_a_sheet(run):
    ids = ["../up", "A/b", "a b"]
    three = LightCurves.from_arrays([TIME] * 3, [pulsation(TIME)] * 3, ids=ids)
    write([three.to_table()], "three.csv")
    Path("out").mkdir()
    run("plot three.csv --dpi 40 -o out/s.png")
    files = {path.name: path.read_bytes() for path in Path("out").iterdir()}
    assert set(files) == {"s.png", "s-.._up.png", "s-A_b.png", "s-a_b_3.png"}
    assert all(content.startswith(b"\x89PNG") for content in files.values())


def test_a_pdf_has_a_page_a_star_and_says_when_stars_are_left_out(run):
    assert "first 2" in run("plot curves.parquet --result result.parquet --max-stars 2 -o s.pdf")
    pdf = Path("s.pdf").read_bytes()
    assert len(re.findall(rb"/Type /Page\b", pdf)) == 2 and b"/Type3" not in pdf


@pytest.mark.parametrize(("model", "answer"), [("lpv", "LPV_I"), ("asassn", "SR/IRR")])
def test_other_models(made, model, answer):
    figure = gpuvar.plot(made / "curves.parquet", source_id=3, model=model)
    assert answer in words(figure) and "P = " in words(figure)


def test_a_result_of_periods_has_no_probabilities():
    assert set(panels(gpuvar.plot(star(), gpuvar.find_periods(star(), "gls")))) == {
        "fold",
        "curve",
        "periodogram",
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o s.jpg", "ends in .png"),
        ("-o absent/s.png", "make the folder absent"),
        ("--id 99 -o s.png", "'99' is not in the input"),
        ("--period 0 -o s.png", "must be positive"),
        ("--result labels.parquet -o s.png", "labels.parquet is no result"),
    ],
)
def test_refusals(run, options, cause):
    with pytest.raises(GpuvarError, match=cause):
        run(f"plot curves.parquet {options}")
    assert not list(Path().glob("s*.*"))


def test_the_model_keeps_near_a_sparse_fold_with_a_steep_rise():
    phase = np.append(np.linspace(0, 0.74, 28), [0.9, 0.905])
    mag = np.interp(phase, [0, 0.15, 0.5, 0.91, 1], [12.7, 13.3, 13.95, 13.95, 12.7])
    time = 58_000 + (7 * np.arange(30) + phase) * PERIOD
    curve = LightCurves.from_arrays([time], [mag], [ERR[:30]])
    _, grid, model = Star.of(curve, {}, PERIOD).model()
    drawn = np.isfinite(model)
    assert 12.65 < model[drawn].min() < model[drawn].max() < 14
    np.testing.assert_allclose(np.interp(phase, grid[drawn], model[drawn]), mag, atol=0.12)


def test_a_sheet_names_its_bands_and_its_scale():
    table = {"source_id": [0] * 300, "time": TIME, "mag": pulsation(TIME), "mag_err": ERR}
    curve = gpuvar.read(pa.table(table | {"band": ["g", "r"] * 150}))
    figure = sheet_figure([Star.of(curve, {"status": "ok", "period": PERIOD})] * 2)
    assert {"g", "r", "Magnitude"} <= set(words(figure).splitlines())
