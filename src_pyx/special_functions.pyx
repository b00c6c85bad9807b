"""Special functions. The gamma functions are hand-written because importing scipy.special takes 0.2 s."""

from libc.math cimport exp, log
from libc.stdint cimport int64_t

import numpy as np

cdef enum:
    RECURRENCE_STEPS = 8
    MAX_POSITIVE_COUNT = 64


cdef inline double compute_shifted_log_gamma(double x, double* product) noexcept nogil:
    """Return log gamma(x) + log(factor) - log(2 pi) / 2, and multiply `product` by that factor."""
    # Stirling's series is accurate to 1e-8 from x = 4, and the recurrence extends it to smaller x.
    if x < 4:
        product[0] *= x * (x + 1) * (x + 2) * (x + 3)
        x += 4
    cdef double r = 1 / x, r2 = r * r
    return (x - 0.5) * log(x) - x + r * (1 / 12.0 - r2 * (1 / 360.0 - r2 * (1 / 1260.0 - r2 / 1680.0)))


def compute_log_betas(const double[:, ::1] counts, const double[:, ::1] alphas):
    result = np.empty((counts.shape[0], alphas.shape[0]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t row, component, index, size = counts.shape[1]
    cdef double value, total, product, total_product
    with nogil:
        for row in range(counts.shape[0]):
            for component in range(alphas.shape[0]):
                value, total, product, total_product = (size - 1) * 0.9189385332046727, 0, 1, 1
                for index in range(size):
                    value += compute_shifted_log_gamma(
                        counts[row, index] + alphas[component, index], &product
                    )
                    total += counts[row, index] + alphas[component, index]
                value -= compute_shifted_log_gamma(total, &total_product)
                out[row, component] = value - log(product / total_product + 1e-300)
    return result


def compute_tilted_moments(
    const double[::1] scores, const int64_t[::1] offsets, const int64_t[::1] positive_counts, double tilt
):
    # sums[j] holds the sum of exp(tilt * total) over the subsets of size j, and its two derivatives in tilt.
    cdef double sums[MAX_POSITIVE_COUNT + 1][3]
    cdef double cumulant = 0, mean = 0, variance = 0, x, weight, center, subset_count
    cdef Py_ssize_t stratum, index, j, count, size
    with nogil:
        for stratum in range(positive_counts.shape[0]):
            count, size = positive_counts[stratum], offsets[stratum + 1] - offsets[stratum]
            # With the scores centered on that of rank `count`, no partial product overflows before the
            # result.
            center = scores[offsets[stratum] + count - 1]
            for j in range(count + 1):
                sums[j][0], sums[j][1], sums[j][2] = j == 0, 0, 0
            for index in range(size):
                x = scores[offsets[stratum] + index] - center
                weight = exp(tilt * x)
                for j in range(min(count, index + 1), 0, -1):
                    sums[j][2] += weight * (sums[j - 1][2] + x * (2 * sums[j - 1][1] + x * sums[j - 1][0]))
                    sums[j][1] += weight * (sums[j - 1][1] + x * sums[j - 1][0])
                    sums[j][0] += weight * sums[j - 1][0]
            subset_count = 1
            for j in range(count):
                subset_count = subset_count * (size - j) / (j + 1)
            x = sums[count][1] / sums[count][0]
            cumulant += log(sums[count][0] / subset_count) + tilt * count * center
            mean += x + count * center
            variance += sums[count][2] / sums[count][0] - x * x
    return cumulant, mean, variance
