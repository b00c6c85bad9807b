"""False positives of both tests on null sets. `benchmarks/spacing.py` measures the rates with more runs."""

import pytest

from tests.positional.null_sets import NULL_SETS, SPACING_NULL_SETS, measure_false_positive_rates


@pytest.mark.parametrize("generate_set", NULL_SETS + SPACING_NULL_SETS)
def test_null_sets_give_no_preference(generate_set):
    """At this size, each confounder gives false positives unless it is controlled for."""
    centrality_rate, spacing_rate = measure_false_positive_rates(generate_set, 1000, 2)
    assert spacing_rate == 0
    if generate_set in NULL_SETS:
        assert centrality_rate < 0.15
