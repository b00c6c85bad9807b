"""The stratified permutation test and its strata."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from deme.dataset.covariates import stratify_by_covariates
from deme.kernels.special_functions import compute_tilted_moments
from deme.stats.stratified_test import compute_log_normal_tail, compute_stratified_log_p


def enumerate_totals(scores, labels, groups):
    """The positives' total score under each permutation of the labels within groups."""
    totals = np.zeros(1)
    for group in np.unique(groups):
        inside = groups == group
        subsets = combinations(scores[inside], labels[inside].sum())
        totals = np.add.outer(totals, [*map(sum, subsets)]).ravel()
    return totals


@pytest.mark.parametrize("tilt", [0, 0.7, 20])
def test_tilted_moments_are_exact(tilt):
    groups, positive_counts = np.repeat([0, 1, 2], [2, 7, 5]), np.array([1, 3, 4])
    scores = np.random.default_rng(0).normal(size=14)
    scores, offsets = scores[np.lexsort([-scores, groups])], np.array([0, 2, 9, 14])
    totals = enumerate_totals(scores, np.arange(14) - offsets[groups] < positive_counts[groups], groups)
    probabilities = special.softmax(tilt * totals)
    mean = probabilities @ totals
    expected = (
        special.logsumexp(tilt * totals) - np.log(len(totals)),
        mean,
        probabilities @ (totals - mean) ** 2,
    )
    assert_allclose(compute_tilted_moments(scores, offsets, positive_counts, tilt), expected, atol=1e-10)


@pytest.mark.parametrize(("size", "positives", "count"), [(2, 1, 16), (6, 3, 4), (11, 1, 5)])
@pytest.mark.parametrize("effect", [0.6, 1, 1.5])
def test_p_value_is_close_to_exact_enumeration(size, positives, count, effect):
    groups, within = np.divmod(np.arange(size * count), size)
    labels = within < positives
    scores = np.random.default_rng(2).normal(size=len(labels)) + effect * labels + 5 * groups
    exact = (enumerate_totals(scores, labels, groups) >= scores[labels].sum() - 1e-9).mean()
    assert compute_stratified_log_p(scores, labels, groups) == pytest.approx(np.log(exact), abs=0.4)


def test_p_value_is_close_to_monte_carlo_where_rare_sites_carry_the_total():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 6 == 0
    sites = rng.random(600) < np.where(labels, 0.06, 0.02)
    scores = rng.normal(0, 0.3, 600) + sites * rng.exponential(6, 600)
    totals = scores.reshape(100, 6)[np.arange(100), rng.integers(6, size=(40_000, 100))].sum(1)
    simulated = (totals >= scores[labels].sum()).mean()
    assert compute_stratified_log_p(scores, labels, np.arange(600) // 6) == pytest.approx(
        np.log(simulated), abs=0.3
    )


@pytest.mark.parametrize("kind", ["normal", "skewed", "rare sites"])
def test_false_positive_rate(kind):
    rng = np.random.default_rng(0)
    labels, groups, p_values = np.arange(120) % 2 == 0, np.arange(120) // 6, []
    for _ in range(1500):
        scores = rng.normal(size=120)
        if kind == "skewed":
            scores = np.exp(2 * scores)
        elif kind == "rare sites":
            scores = 0.01 * scores + 8 * (rng.random(120) < 0.05)
        p_values.append(np.exp(compute_stratified_log_p(scores, labels, groups)))
    for level in (0.05, 0.01):
        assert (np.array(p_values) <= level).sum() <= stats.binom.ppf(0.99, 1500, level)


@pytest.mark.parametrize("pairs", [3, 10, 2000])
def test_the_most_extreme_result_is_just_above_its_exact_probability(pairs):
    labels = np.arange(2 * pairs) % 2 == 0
    log_p = compute_stratified_log_p(labels * 1.0, labels, np.arange(2 * pairs) // 2)
    exact = pairs * np.log(0.5)
    assert exact <= log_p <= 0.94 * exact


def test_no_evidence_gives_a_p_value_of_one():
    labels, groups = np.arange(12) % 2 == 0, np.arange(12) // 4
    assert compute_stratified_log_p(groups * 1.0, labels, groups) == 0
    assert compute_stratified_log_p(-1.0 * labels, labels, groups) == 0
    assert compute_stratified_log_p(1.0 * labels, labels, labels.astype(int)) == 0


@pytest.mark.parametrize("z", [0, 3, 29.9, 30, 500])
def test_normal_tail(z):
    assert compute_log_normal_tail(z) == pytest.approx(stats.norm.logsf(z), rel=1e-5)


@pytest.mark.parametrize("count", [1, 5, 11, 12, 23, 95, 96, 1000])
@pytest.mark.parametrize("covariates", [1, 3])
def test_strata_hold_from_the_smallest_size_to_twice_that(count, covariates):
    sizes = np.bincount(
        stratify_by_covariates(np.random.default_rng(0).integers(9, size=(count, covariates)) * 1.0, 6)
    )
    assert min(count, 6) <= sizes.min() <= sizes.max() <= 12


def test_strata_are_narrow_in_every_covariate():
    values = np.random.default_rng(0).random((2000, 2))
    cells = stratify_by_covariates(values, 6)
    assert max(np.ptp(values[cells == cell], axis=0).max() for cell in set(cells)) < 0.2
