"""Every feature of the general model against its NumPy reference."""

import numpy as np
import pytest
from features.candidate import candidate_features
from features.fold import Fold
from features.kernels import FEATURES, run_kernels
from features.magnitudes import magnitude_features
from features.scatter import residual_scatter_features, scatter_features
from features.shape import shape_features
from features.standing import finalist, standing_features
from features.stars import STARS

TOLERANCES = {
    "default": 2e-4,
    # Near a whole number of cycles a day, the fit's terms are ill-conditioned.
    "peak_asymmetry": 2e-3,
    "peak_sharpness": 2e-3,
    "peak_overshoot": 5e-3,
    # The string's values are held in 15 bits.
    "peak_string_doubled": 5e-4,
    "peak_string_excess": 5e-4,
    # A small misfit is 1 less a float32 near 1, and the evidence multiplies its error by n / 2.
    "peak_full_excess": 5e-4,
    "polished_excess": 5e-4,
    "peak_misfit_evidence": 5e-3,
    "polished_evidence": 5e-3,
}
"""The most that a kernel may be off, over the greater of 1 and the reference's size."""


@pytest.fixture(scope="module", params=STARS)
def star(request):
    return request.param()


@pytest.fixture(scope="module")
def measured(star, device):
    return run_kernels(star, device)


@pytest.fixture(scope="module")
def expected_candidates(measured):
    return candidate_features(measured.given.search, measured.given.frequencies)


@pytest.fixture(scope="module")
def expected(star, measured, expected_candidates):
    search, main, max_frequency, frequencies, scores, chosen_frequency = measured.given
    chosen = finalist(search, frequencies, scores, star.rank)
    fold = Fold(main, chosen_frequency)
    in_main_band = np.broadcast_to(star.band, star.time.shape) == "V"
    return {
        **{name: values[chosen] for name, values in expected_candidates.items()},
        **standing_features(search, frequencies, scores, chosen, max_frequency),
        **shape_features(main, fold),
        **scatter_features(main.time, main.value),
        **residual_scatter_features(main.time, fold.residual),
        **magnitude_features(star.mag[in_main_band], star.mag_err[in_main_band], fold),
    }


def disagreements(found, expected):
    """The features that are off by more than their tolerance, and by how much. NaN is off."""
    errors = {
        name: np.max(np.abs(found[name] - value) / np.maximum(1, np.abs(value)))
        for name, value in expected.items()
    }
    return {
        name: float(error)
        for name, error in errors.items()
        if not error <= TOLERANCES.get(name, TOLERANCES["default"])
    }


def test_every_feature_has_a_reference(expected):
    assert set(expected) == set(FEATURES)


def test_the_features_match_their_references(measured, expected):
    assert disagreements(measured.features, expected) == {}


def test_so_do_those_of_every_candidate(measured, expected_candidates):
    assert disagreements(measured.candidates, expected_candidates) == {}
