"""Logistic regression, feature selection and the spline basis."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize
from scipy.special import expit

from deme.stats.regression import build_spline_basis, create_residual_function, fit_logistic, select_features


@pytest.mark.parametrize("is_binary", [True, False])
@pytest.mark.parametrize("penalties", [0.5, np.array([1e-3, 50, 2])])
def test_logistic_fit_reaches_the_optimum_of_scipy(is_binary, penalties):
    rng = np.random.default_rng(0)
    features, offsets = rng.normal(size=(500, 3)), rng.normal(2, 1, 500)
    means = expit(features @ [2, -1, 0] - 3 + offsets)
    targets = (rng.random(500) < means) * 1.0 if is_binary else means

    def compute_loss(coefficients):
        logits = coefficients[0] + features @ coefficients[1:] + offsets
        return (
            np.logaddexp(0, logits).sum() - targets @ logits + (penalties * coefficients[1:] ** 2).sum() / 2
        )

    expected, coefficients = (
        optimize.minimize(compute_loss, np.zeros(4)),
        fit_logistic(features, targets, offsets, penalties),
    )
    assert compute_loss(coefficients) == pytest.approx(expected.fun, abs=0.005)
    assert_allclose(coefficients, expected.x, atol=0.02)


def test_logistic_fit_is_finite_for_separable_duplicate_and_constant_features():
    values = np.linspace(-300, 300, 40)
    features, targets = np.column_stack([values, values, np.ones(40)]), (values > 0) * 1.0
    coefficients = fit_logistic(features, targets)
    assert_allclose(expit(coefficients[0] + features @ coefficients[1:]), targets, atol=0.1)
    assert coefficients[1] == pytest.approx(coefficients[2])


@pytest.mark.parametrize("positive_count", [0, 10, 40])
def test_logistic_fit_without_features_gives_the_class_frequency(positive_count):
    (intercept,) = fit_logistic(np.empty((40, 0)), (np.arange(40) < positive_count) * 1.0)
    assert expit(intercept) == pytest.approx(positive_count / 40, abs=0.015)


def test_selection_takes_the_strongest_features_first_and_no_redundant_one():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(2_000, 6))
    features[:, 0], features[:, 5] = 7, features[:, 3]
    targets = (rng.random(2_000) < expit(features @ [0, 0.5, 0, -1.5, 0, 0])) * 1.0
    selected = select_features(features, targets)
    assert selected[:2] == [3, 1]
    assert {0, 5}.isdisjoint(selected)


def test_selection_in_a_small_set_rarely_takes_noise():
    rng, targets = np.random.default_rng(0), np.arange(60) % 2 * 1.0
    assert np.mean([len(select_features(rng.normal(size=(60, 10)), targets)) for _ in range(200)]) < 0.2
    assert select_features(np.empty((60, 0)), targets) == []
    assert select_features(rng.normal(size=(60, 3)), np.ones(60)) == []


def test_spline_basis_spans_piecewise_linear_functions():
    values = np.linspace(0, 1, 101)
    basis = build_spline_basis(np.column_stack([values, np.ones(101)]), knot_count=3)
    assert basis.shape == (101, 4)
    assert_allclose(create_residual_function(basis)(np.abs(values - 0.25)), 0, atol=1e-5)
