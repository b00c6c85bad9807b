"""The AUROC, its interval, and the ROC curve."""

import numpy as np
import pytest
from scipy import stats

from deme.stats.roc import compute_auroc, compute_roc_curve

LABELS = np.arange(300) < 100


def test_auroc_equals_the_mann_whitney_statistic_with_ties():
    scores = np.random.default_rng(0).integers(5, size=300) + LABELS * 1.0
    expected = stats.mannwhitneyu(scores[LABELS], scores[~LABELS]).statistic / (100 * 200)
    assert compute_auroc(scores, LABELS).value == pytest.approx(expected)


def test_interval_has_95_percent_coverage():
    rng, true_value = np.random.default_rng(0), stats.norm.cdf(1 / np.sqrt(2))
    intervals = [compute_auroc(rng.normal(size=300) + LABELS, LABELS) for _ in range(1000)]
    assert 0.93 <= np.mean([low <= true_value <= high for _, low, high in intervals]) <= 0.97


def test_overfit_shrinks_the_estimate_and_the_lower_limit():
    scores = np.random.default_rng(0).normal(size=300) + LABELS
    plain, shrunk = compute_auroc(scores, LABELS), compute_auroc(scores, LABELS, 1.0)
    assert 0.5 < shrunk.value < plain.value
    assert shrunk.low < plain.low
    assert shrunk.high == plain.high


def test_auroc_of_one_class_is_nan():
    assert np.isnan(compute_auroc(np.arange(3.0), np.ones(3, bool))).all()


def test_area_under_the_curve_equals_the_auroc():
    scores = np.random.default_rng(0).normal(size=300) + LABELS
    false_rates, true_rates = compute_roc_curve(scores, LABELS).T
    assert np.trapezoid(true_rates, false_rates) == pytest.approx(
        compute_auroc(scores, LABELS).value, abs=0.002
    )
