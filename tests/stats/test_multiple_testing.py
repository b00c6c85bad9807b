import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import false_discovery_control

from deme.stats.multiple_testing import compute_q_values, convert_log10_p


def test_q_values_equal_scipy():
    p_values = np.random.default_rng(0).random(200).round(2) ** 3
    assert_allclose(compute_q_values(p_values), false_discovery_control(p_values))


def test_omitted_tests_count_as_p_of_1():
    p_values = np.array([0.04, 0.001, 0.5, 0.002])
    expected = false_discovery_control([*p_values, *[1] * 6])[:4]
    assert_allclose(compute_q_values(p_values, 10), expected)


def test_no_p_values_give_no_q_values():
    assert compute_q_values(np.empty(0), 10).shape == (0,)


def test_p_values_stop_at_the_lower_limit():
    assert convert_log10_p(-1000.0) == 1e-300
    assert_allclose(convert_log10_p(np.array([-2.0, -np.inf])), [0.01, 1e-300])
