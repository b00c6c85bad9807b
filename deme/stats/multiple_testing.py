"""False discovery rate adjustment, and the lower limit of reported p-values."""

from typing import overload

import numpy as np

from deme._arrays import Float64Array

# Reported p-values stop here, so that they stay normal float64 numbers and never print as 0.
MIN_LOG10_P = -300
MIN_P_VALUE = 10.0**MIN_LOG10_P


@overload
def convert_log10_p(log10_p: float) -> float: ...
@overload
def convert_log10_p(log10_p: Float64Array) -> Float64Array: ...
def convert_log10_p(log10_p: float | Float64Array) -> float | Float64Array:
    """Return ``10 ** max(log10_p, MIN_LOG10_P)``, as a float or as an array of the same shape."""
    if isinstance(log10_p, np.ndarray):
        return 10 ** np.maximum(log10_p, MIN_LOG10_P)
    return 10 ** max(log10_p, MIN_LOG10_P)


def compute_q_values(p_values: Float64Array, test_count: int | None = None) -> Float64Array:
    """Adjust p-values by the Benjamini-Hochberg procedure.

    With the p-values in ascending order, ``q[i] = min(1, min over j >= i of p[j] * test_count / j)``,
    where ``j`` is 1-based.

    Parameters
    ----------
    p_values : ndarray, shape (n,)
        The smallest `n` p-values of the family, in any order.
    test_count : int, optional
        Number of tests in the family, `n` by default. The omitted tests count as p = 1.

    Returns
    -------
    ndarray, shape (n,)
        The q-values, in the order of `p_values`.
    """
    count = len(p_values)
    descending = np.argsort(-p_values)
    scaled = p_values[descending] * (count if test_count is None else test_count) / np.arange(count, 0, -1)
    q_values = np.empty(count)
    q_values[descending] = np.minimum.accumulate(scaled)
    return np.minimum(q_values, 1)
