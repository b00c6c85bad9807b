# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""DEME's objective and gradient as a direct implementation: a sum of log-odds and an exp per window."""

from libc.math cimport exp, log
from libc.stdint cimport int64_t, uint8_t

import numpy as np


def evaluate_objective(const double[:, ::1] log_odds, double site_probability, const uint8_t[::1] codes,
                       const int64_t[::1] offsets, const uint8_t[::1] labels):
    """Return F for equal class priors, and its gradient in `log_odds`."""
    cdef Py_ssize_t width = log_odds.shape[0], sequence, start, window_count, window, column
    cdef double value = 0, forward, reverse, total, odds, derivative
    cdef double[:, ::1] window_odds = np.empty((np.diff(offsets).max(), 2))
    result = np.zeros((width, 4))
    cdef double[:, ::1] gradient = result
    cdef uint8_t code
    for sequence in range(labels.shape[0]):
        start = offsets[sequence]
        window_count = offsets[sequence + 1] - start - width + 1
        total = 0
        for window in range(window_count):
            forward = reverse = 0
            for column in range(width):
                code = codes[start + window + column]
                forward += log_odds[column, code]
                reverse += log_odds[width - 1 - column, 3 - code]
            window_odds[window, 0], window_odds[window, 1] = exp(forward), exp(reverse)
            total += window_odds[window, 0] + window_odds[window, 1]
        odds = 1 - site_probability + site_probability * total / (2 * window_count)
        value += log((odds if labels[sequence] else 1) / (1 + odds))
        derivative = (labels[sequence] - odds / (1 + odds)) / odds * site_probability / (2 * window_count)
        for window in range(window_count):
            forward, reverse = derivative * window_odds[window, 0], derivative * window_odds[window, 1]
            for column in range(width):
                code = codes[start + window + column]
                gradient[column, code] += forward
                gradient[width - 1 - column, 3 - code] += reverse
    return value, result
