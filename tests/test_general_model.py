"""The general model's networks, priors, colours and novelty."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import references as ref
from optional import given, st

import gpuvar
from gpuvar.cli.simulate import simulate
from gpuvar.device import Cpu
from gpuvar.evaluation.labels import Labels
from gpuvar.inference.network import Network
from gpuvar.models.recipes import open_model
from gpuvar.periods.limits import PeriodRange
from gpuvar.simulation.cadences import ground_cadence
from gpuvar.simulation.observing import observe
from gpuvar.simulation.transplant import PHASES, templates
from gpuvar.taxonomy import GROUPS
from gpuvar.training import TrainingOptions
from gpuvar.training.general import fitting as general
from gpuvar.training.general.descent import Descent, describe_inputs, encode, fit_network
from gpuvar.training.surveys import Survey

AMBIGUOUS = ref.observed(lambda t: 0.15 * np.sin(2 * np.pi * t / 0.16), n=100, noise=0.05)


def margins(network, features, names, device):
    return device.to_host(network.margins(device.to_device(features), names, device))


def chances(table):
    return np.array([table[f"prob_{group}"] for group in GROUPS]).T


@given(st.lists(st.integers(1, 70), min_size=1, max_size=3), st.integers(0, 99))
def test_the_network_kernel_is_matrix_products_and_survives_storage(device, widths, seed):
    random = np.random.default_rng(seed)
    features = random.normal(size=(40, 5)).astype(np.float32)
    features[::7, 2] = np.nan
    inputs = describe_inputs(features, "abcde")
    sizes = zip([len(inputs), *widths], widths, strict=False)
    layers = [random.normal(0, 0.3, (a + 1, b)).astype(np.float16) for a, b in sizes]
    expected = encode(features, inputs).astype(float)
    for i, layer in enumerate(layers):
        expected = (np.maximum(expected, 0) if i else expected) @ layer[1:] + layer[0]
    stored = Network.from_bytes(Network(tuple("abcde"), inputs, tuple(layers)).to_bytes(), "abcde")
    found = margins(stored, features[:, ::-1], "edcba", device)
    np.testing.assert_allclose(found, expected, atol=ref.FLOAT32)


def test_descent_learns_from_labels_that_only_rule_out_one_class():
    random = np.random.default_rng(0)
    features = random.normal(size=(3000, 2)).astype(np.float32)
    truth = np.digitize(np.hypot(*features.T), [0.9, 1.5])
    right = np.arange(3) != ((truth + random.integers(1, 3, 3000)) % 3)[:, None]
    everyone, settings = np.ones((3000, 1), bool), Descent(0.02, 0.2, (32, 32), rate=0.02)
    network = fit_network(
        features[:, None], everyone, "xy", right[:, None], np.ones(3000), settings, random
    )
    assert np.mean(margins(network, features, "xy", Cpu(1)).argmax(axis=1) == truth) > 0.93


def test_priors_follow_bayes_rule(device):
    recipe, curves = (
        open_model("general", PeriodRange()),
        ref.batch(ref.observed(np.zeros_like, n=12)),
    )
    (before,) = chances(recipe.classify(curves, device))
    (after,) = chances(replace(recipe, priors={"NONVAR": 0.001}).classify(curves, device))
    trained = recipe.model.shares[-1]
    expected = before[-1] / before[:-1].sum() * (0.001 / 0.999) / (trained / (1 - trained))
    assert after[-1] / after[:-1].sum() == pytest.approx(expected, rel=1e-3)
    (barred,) = chances(replace(recipe, priors={"ECL": 0}).classify(ref.batch(AMBIGUOUS), device))
    assert barred[GROUPS.index("ECL")] == 0 and barred.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "priors", [{"AGN": 0.1}, {"M": -0.1}, {"M": 0.6, "ECL": 0.6}, {"M": np.nan}]
)
def test_impossible_priors_are_refused(priors):
    with pytest.raises(gpuvar.GpuvarError, match=r"no class|priors are shares"):
        gpuvar.classify(ref.batch(AMBIGUOUS), priors=priors)


def test_colours_tip_a_doubtful_star_and_change_nothing_when_absent(device):
    curves = ref.batch(*[AMBIGUOUS] * 4)
    stars = pa.table({"source_id": [0, 1, 2], "bp_rp": [0.4, 1.2, None]})
    plain = chances(gpuvar.classify(curves, device=device))[0]
    blue, red, null, unlisted = chances(gpuvar.classify(curves, stars, device=device))
    pulsator = GROUPS.index("DSCT")
    assert blue[pulsator] > 1.5 * plain[pulsator] > 3 * red[pulsator]
    assert blue[-1] == pytest.approx(plain[-1])
    np.testing.assert_array_equal([null, unlisted], [plain, plain])


def test_a_nova_is_flagged_and_gets_no_confident_type_or_period(device):
    def nova(time):
        days = time - 2459600
        return np.where(days > 0, -6 * np.exp(-np.abs(days) / 60), 0)

    stars = ref.batch(ref.observed(nova), ref.observed(lambda t: ref.sawtooth(t, 0.57)))
    odd, usual = gpuvar.classify(stars, device=device).to_pylist()
    assert odd["novelty"] > 0.8 and odd["probability"] < 0.3 and odd["period"] is None
    assert odd["type"].endswith(":") and "unlike any class" in odd["reason"]
    assert usual["novelty"] < 0.01


def test_constant_stars_of_a_flawed_survey_are_not_variable():
    random = np.random.default_rng(3)
    curves, _ = observe(random, ground_cadence(random, 600, 200), ["NONVAR"] * 600, flawed=True)
    assert gpuvar.classify(curves)["group"].to_pylist().count("NONVAR") >= 0.98 * 600


def test_stored_features_give_the_probabilities_of_the_light_curves(device):
    curves = gpuvar.LightCurves.concatenate([gpuvar.simulate(18)[0], gpuvar.simulate(1, 3)[0]])
    features = gpuvar.extract_features(curves, device=device)
    again = open_model("general", PeriodRange()).reclassify(features, device)
    direct = gpuvar.classify(curves, device=device)
    assert again["prob_ECL"] == direct["prob_ECL"] and again["prob_ECL"].null_count == 1
    assert again["best_period"] == direct["best_period"]


def test_a_template_follows_the_star_and_a_smeared_fold_gives_none():
    star = ref.observed(lambda t: ref.sawtooth(t, 0.5731), n=600)
    kept, (table,) = templates(ref.batch(star, star), np.array([0.5731, 0.58]))
    shape = ref.sawtooth(np.arange(PHASES) / PHASES, 1)
    assert kept.tolist() == [0]
    np.testing.assert_allclose(table, shape - np.median(shape), atol=0.05)


def test_simulated_stars_borrow_a_users_times_and_errors():
    time, _, err = own = ref.observed(np.sin, n=80, noise=0.3)
    curves, truth = gpuvar.simulate(9, like=ref.batch(own))
    assert curves.source_id.to_pylist() == truth["source_id"].to_pylist() == list(range(9))
    np.testing.assert_array_equal(curves.time, np.tile(time, 9))
    np.testing.assert_array_equal(curves.mag_err, np.tile(err, 9))
    assert np.std(curves.mag[-80:] / err - curves.mag[-80:].mean() / err) == pytest.approx(
        1, abs=0.25
    )


def test_a_class_of_one_star_is_taken_for_a_slip(tmp_path):
    curves, _ = gpuvar.simulate(30, 20)
    labels = Labels.from_table(pa.table({"group": ["ECL"] * 29 + ["ELC"]}))
    with pytest.raises(gpuvar.GpuvarError, match="'ELC' has 1 star"):
        general.fit([Survey(curves, labels)], tmp_path / "model", TrainingOptions(Cpu(1)))


def test_simulate_replaces_its_own_labels_and_no_others(tmp_path):
    for _ in range(2):
        simulate(3, tmp_path / "made.csv")
    (tmp_path / "made.labels.csv").write_text(mine := "source_id,group\n1,ECL\n")
    with pytest.raises(gpuvar.GpuvarError, match="--labels"):
        simulate(3, tmp_path / "made.csv")
    assert (tmp_path / "made.labels.csv").read_text() == mine
