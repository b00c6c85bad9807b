"""Continuous scores as a response: their transformation, and the test of a fixed motif."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit

from deme.stats.regression import fit_logistic
from deme.stats.response import LabelResponse, ScoreResponse


@pytest.mark.parametrize(
    "scores",
    [
        [1, 2],
        [3, 1, 2, 2, 7, 1, 1],
        [0] * 999 + [5],
        [-5] + [0] * 999,
        [0] * 950 + [1, 2] * 25,
        [-1e300, 0, 1e300],
        [1e-20, 3e-20, 2e-20],
    ],
    ids=["two", "ties", "one high", "one low", "mostly zero", "huge", "tiny"],
)
def test_targets_span_the_unit_interval_and_keep_order_and_ties(scores):
    targets = ScoreResponse.from_scores(np.array(scores, float)).targets
    assert (targets.min(), targets.max()) == (0, 1)
    assert_array_equal(stats.rankdata(targets), stats.rankdata(scores))


def test_targets_do_not_depend_on_the_unit_or_on_the_size_of_an_outlier():
    scores = np.random.default_rng(0).normal(size=2_000)
    expected = ScoreResponse.from_scores(scores).targets
    assert_allclose(ScoreResponse.from_scores(1e-9 * scores + 1e-7).targets, expected, atol=1e-9)
    scores[scores.argmax()] = 1e12
    assert_allclose(ScoreResponse.from_scores(scores).targets, expected)


@pytest.mark.parametrize(
    "response", [LabelResponse(np.array([True, False, True])), ScoreResponse(np.array([0.9, 0, 0.2]))]
)
def test_the_two_directions_have_mirrored_objectives(response):
    logits = np.array([0.3, -1, 2])
    raising, lowering = (response.create_objective(logits, direction) for direction in (1, -1))
    assert_allclose(raising.targets + lowering.targets, 1)
    assert lowering.null_log_likelihood == pytest.approx(raising.null_log_likelihood)
    assert_array_equal(raising.site_weights > 0, lowering.site_weights == 0)


def compute_adjusted_p_value(scores, strengths, covariate):
    response, features = ScoreResponse.from_scores(scores), covariate[:, None]
    intercept, coefficient = fit_logistic(features, response.targets)
    test = response.create_test(features, intercept + coefficient * covariate, np.zeros(len(scores), int))
    return np.exp(test(strengths))


@pytest.mark.parametrize("noise", ["normal", "cauchy", "lognormal", "counts", "heteroscedastic"])
@pytest.mark.parametrize("site_probability", [0.03, 0.4])
def test_false_positive_rate_with_a_shared_covariate(noise, site_probability):
    rng, count, trial_count, p_values = np.random.default_rng(0), 200, 600, []
    for _ in range(trial_count):
        covariate = rng.normal(size=count)
        has_site = rng.random(count) < 2 * site_probability * expit(covariate)
        scores = {
            "normal": covariate + rng.normal(size=count),
            "cauchy": covariate + rng.standard_cauchy(count),
            "lognormal": np.exp(covariate + rng.normal(size=count)),
            "counts": rng.poisson(0.5 * expit(covariate)) * 1.0,
            "heteroscedastic": rng.normal(size=count) * np.exp(covariate / 2),
        }[noise]
        p_values.append(compute_adjusted_p_value(scores, 6 * has_site + rng.normal(0, 0.2, count), covariate))
    for level in 0.05, 0.01:
        assert (np.array(p_values) <= level).sum() <= stats.binom.ppf(0.999, trial_count, level)


def test_the_test_is_one_sided_and_has_power_despite_outliers():
    rng = np.random.default_rng(0)
    covariate, strengths = rng.normal(size=400), 6.0 * (rng.random(400) < 0.3)
    scores = covariate + strengths / 3 + rng.standard_cauchy(400)
    assert compute_adjusted_p_value(scores, strengths, covariate) < 1e-5
    assert compute_adjusted_p_value(scores, -strengths, covariate) > 0.99
