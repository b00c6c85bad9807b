"""The function that maps the linear predictor to the scale of the training scores."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from deme.discovery.classifier_fit import fit_link


@pytest.mark.parametrize("function", [np.exp, np.tanh, lambda logits: 3 * logits - 100])
def test_the_link_approximates_the_mean_score(function):
    rng, points = np.random.default_rng(0), np.linspace(-1.5, 1.5, 7)
    logits = rng.normal(size=20_000)
    link = fit_link(logits, function(logits) + rng.normal(0, 0.3, len(logits)))
    assert_allclose(np.interp(points, *link), function(points), atol=0.15)


@pytest.mark.parametrize("count", [1, 2, 7, 300, 5_000])
@pytest.mark.parametrize("coefficient", [-1, 0, 1])
def test_the_link_increases_and_stays_within_the_scores(count, coefficient):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=count).round()
    scores = coefficient * logits + rng.standard_cauchy(count)
    link = fit_link(logits, scores)
    assert (np.diff(link) >= 0).all()
    assert scores.min() <= link[1, 0] <= link[1, -1] <= scores.max()


def test_constant_logits_predict_the_mean():
    assert np.interp([-5, 5], *fit_link(np.full(500, 0.1), np.arange(500.0))) == pytest.approx([249.5] * 2)


@pytest.mark.parametrize("unit", [1e-15, 1e15])
def test_the_link_does_not_depend_on_the_unit(unit):
    logits, noise = np.random.default_rng(0).normal(size=(2, 2_000))
    assert_allclose(
        fit_link(logits, unit * (logits + noise)), fit_link(logits, logits + noise) * [[1], [unit]]
    )


def test_one_outlier_does_not_move_the_link():
    logits, noise = np.random.default_rng(0).normal(size=(2, 2_000))
    scores = logits + noise
    expected = fit_link(logits, scores)
    scores[scores.argmax()] = 1e12
    assert_allclose(fit_link(logits, scores), expected)
