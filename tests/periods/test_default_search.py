"""The default period search, on injected signals and on noise."""

import numpy as np
import pytest
import references as ref
from optional import optional

import gpuvar
from gpuvar.periods.significance import false_alarm

units = optional("astropy.units")
LombScargle = optional("astropy.timeseries", "LombScargle")


def search(*stars, **options):
    return gpuvar.find_periods(ref.batch(*stars), **options).to_pylist()


def contact_binary(time):
    return ref.eclipses(time, 0.2723, (0.25, 0.2), 0.05, tide=0.15)


@pytest.mark.parametrize(
    ("signal", "period"),
    [
        (lambda t: ref.sawtooth(t, 0.5731), 0.5731),
        (lambda t: ref.sawtooth(t, 0.06, 0.4), 0.06),
        (lambda t: ref.sawtooth(t, 6.41), 6.41),
        (lambda t: 2 * np.sin(2 * np.pi * t / 283), 283),
        (contact_binary, 0.2723),
        (lambda t: ref.eclipses(t, 3.217, (0.9, 0.45), 0.015), 3.217),
        (lambda t: ref.eclipses(t, 1.9, (1.5, 0.1), 0.03), 1.9),
    ],
    ids=["RR Lyrae", "delta Scuti", "Cepheid", "Mira", "contact", "detached", "Algol"],
)
def test_the_period_keeps_phase_and_is_orbital_for_binaries(device, signal, period):
    (found,) = search(ref.observed(signal), device=device)
    assert abs(1 / found["period"] - 1 / period) * found["baseline"] < 0.02
    assert found["false_alarm"] < 1e-10


def test_amplitude_and_epoch(device):
    pulsator, binary = search(
        ref.observed(lambda t: ref.sawtooth(t, 0.5731), n=500),
        ref.observed(lambda t: ref.eclipses(t, 3.217, (0.9, 0.45), 0.02), n=900),
        device=device,
    )
    cycle = ref.sawtooth(np.linspace(0, 1, 1000), 1)
    assert pulsator["amplitude"] == pytest.approx(np.ptp(cycle), rel=0.03)
    assert ref.sawtooth(pulsator["epoch"], 0.5731) == pytest.approx(cycle.min(), abs=0.01)
    assert binary["amplitude"] == pytest.approx(0.9, rel=0.07)
    assert abs((binary["epoch"] / 3.217 + 0.5) % 1 - 0.5) < 0.01


def test_period_errors_match_the_scatter_of_periods():
    stars = [ref.observed(lambda t: ref.sawtooth(t, 0.5731), i, 120, 0.08) for i in range(150)]
    pulls = [(row["best_period"] - 0.5731) / row["period_err"] for row in search(*stars)]
    assert 0.8 < np.std(pulls) < 1.3


def test_noise_has_no_period_and_false_alarms_are_as_rare_as_stated():
    found = search(*(ref.observed(np.zeros_like, i, 20 + i % 300, nights=400) for i in range(1000)))
    chances = np.array([row["false_alarm"] for row in found])
    assert sum(row["period"] is not None for row in found) <= 3
    assert all(row["best_period"] > 0 for row in found)
    assert 0.01 < np.mean(chances < 0.1) < 0.12


def test_a_sinusoids_false_alarm_is_astropys():
    time, mag, _ = ref.observed(np.zeros_like, n=100)
    power = np.array([0.2, 0.25, 0.3, 0.4])
    expected = LombScargle(time, mag).false_alarm_probability(
        power, minimum_frequency=1e-3, maximum_frequency=20
    )
    found = false_alarm(power, np.array(100), 20 * time.std(), harmonics=1)
    np.testing.assert_allclose(found, expected, rtol=0.02)


def test_periods_stay_within_the_range_asked_for():
    stars = [ref.observed(contact_binary), ref.observed(np.zeros_like), ref.observed(np.sin)]
    found = search(*stars, min_period=0.25, max_period=0.4)
    assert found[0]["period"] == pytest.approx(0.2723, rel=1e-5)
    assert all(0.25 <= row["best_period"] <= 0.4 for row in found)


@pytest.mark.parametrize("limits", [(0, 10), (5, 1), (np.nan, 1), (1, np.inf)])
def test_an_impossible_range_is_refused(limits):
    with pytest.raises(gpuvar.GpuvarError, match="min period"):
        search(ref.observed(np.sin), min_period=limits[0], max_period=limits[1])


def test_bands_are_searched_together_but_measured_apart(device):
    time, mag, err = ref.observed(lambda t: ref.sawtooth(t, 0.5731), n=150)
    band = np.resize(["g", "r", "r"], 150)
    mag = np.where(band == "g", 17 + 1.5 * (mag - 14), mag)
    curves = gpuvar.LightCurves.from_arrays([time], [mag], [err], bands=[band])
    (found,) = gpuvar.find_periods(curves, device=device).to_pylist()
    assert found["period"] == pytest.approx(0.5731, rel=1e-5)
    assert found["band"] == "r"
    assert (found["mean_mag"], found["amplitude"]) == pytest.approx((14, 0.8), abs=0.08)


def test_limits_may_have_units():
    star = ref.observed(contact_binary)
    assert search(star, min_period=6 * units.h) == search(star, min_period=0.25)


@pytest.mark.parametrize("method", ["auto", "asassn"])
def test_half_hourly_data_give_no_multiple_of_an_alias(method):
    time = np.arange(0, 27, 1 / 48)
    mag = (
        14
        + 0.2 * np.sin(2 * np.pi * time / 7.3)
        + np.random.default_rng(0).normal(0, 0.02, len(time))
    )
    (found,) = search((time, mag, time * 0 + 0.02), method=method)
    assert found["best_period"] / 7.3 in (pytest.approx(1, abs=0.02), pytest.approx(2, abs=0.04))
