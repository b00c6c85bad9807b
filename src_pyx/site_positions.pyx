"""Inner loops of the centrality and spacing tests. The stub documents each function."""

from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np

cdef double MIN_COUNTED_POSTERIOR = 0.01


def count_pairs_by_position(
    const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] lengths,
    const int64_t[::1] coordinates, const int64_t[::1] bins, int alphabet_size
):
    cdef Py_ssize_t base = alphabet_size + 1, interval, index
    result = np.zeros((bins[bins.shape[0] - 1] + 1, base, base), np.int32)
    cdef int32_t[::1] counts = result.reshape(-1)
    cdef const uint8_t* x
    with nogil:
        for interval in range(starts.shape[0]):
            x = &codes[starts[interval]]
            for index in range(max(0, -coordinates[interval]),
                               min(lengths[interval] - 1, bins.shape[0] - coordinates[interval])):
                counts[(bins[coordinates[interval] + index] * base + x[index]) * base + x[index + 1]] += 1
    return result


cdef inline double compute_bound(double count, double total, double probability, double penalty,
                                 double best_bound) noexcept:
    """Return `penalty` plus the log Chernoff bound, or `penalty` if the sum cannot beat `best_bound`."""
    cdef double mean = total * max(probability, 1e-300), excess = count - mean
    # Pearson's statistic is an upper bound on the Chernoff exponent, and needs no logarithm.
    if excess <= 0 or excess * excess <= (penalty - best_bound) * mean * (1 - probability):
        return penalty
    penalty -= count * log(count / mean)
    return penalty - (total - count) * log((total - count) / (total - mean)) if count < total else penalty


def find_best_binomial_test(
    const double[::1] counts, const double[::1] trials, const double[::1] probabilities,
    const double[::1] penalties
):
    cdef Py_ssize_t index, best_index = 0
    cdef double best_bound = INFINITY, bound
    for index in range(counts.shape[0]):
        bound = compute_bound(
            counts[index], trials[index], probabilities[index], penalties[index], best_bound
        )
        if bound < best_bound:
            best_index, best_bound = index, bound
    return best_index


def find_best_gap_range(
    const int64_t[::1] histogram, const double[:, ::1] null_models, const uint8_t[::1] is_available,
    const double[::1] penalties, int neighbor_count, double odds_ratio
):
    cdef Py_ssize_t gap_count = histogram.shape[0], model_count = null_models.shape[0]
    cdef Py_ssize_t model, gap, start, end, low, high
    # Row 0 is the cumulative sum of the histogram, and the other rows are those of the models.
    cdef double[:, ::1] sums = np.zeros((1 + model_count, gap_count + 1))
    cdef double best_bound = INFINITY, bound, count, total, inner, odds
    for gap in range(gap_count):
        sums[0, gap + 1] = sums[0, gap] + histogram[gap] * is_available[gap]
        for model in range(model_count):
            sums[1 + model, gap + 1] = sums[1 + model, gap] + null_models[model, gap] * is_available[gap]
    best = None
    for start in range(gap_count - neighbor_count):
        for end in range(start + 1, min(start + penalties.shape[0], gap_count - neighbor_count) + 1):
            if not is_available[end - 1]:
                break
            low, high = max(start - neighbor_count, 0), end + neighbor_count
            count, total, odds = sums[0, end] - sums[0, start], sums[0, high] - sums[0, low], 0
            if not count:
                continue
            for model in range(1, 1 + model_count):
                inner = sums[model, end] - sums[model, start]
                odds = max(odds, inner / (sums[model, high] - sums[model, low] - inner + 1e-9))
            bound = compute_bound(count, total, odds_ratio * odds / (1 + odds_ratio * odds),
                                  penalties[end - start - 1], best_bound)
            if bound < best_bound:
                best_bound, best = bound, (start, end, <int64_t>count, <int64_t>(total - count), odds)
    return best


cdef void fit_factors(const double[::1] counts, const double[::1] other_factors, int width, int other_width,
                      double[::1] cumulative, double[::1] factors) noexcept:
    """Divide each count by the sum of the other site's factors at the positions that do not overlap it."""
    cdef Py_ssize_t length = counts.shape[0], position
    for position in range(length):
        cumulative[position + 1] = cumulative[position] + other_factors[position]
    for position in range(length):
        factors[position] = counts[position] / (
            1e-9 + cumulative[max(position - other_width + 1, 0)]
            + (cumulative[length] - cumulative[min(position + width, length)])
        )


def predict_independent_gaps(
    const int64_t[::1] first_starts, const int64_t[::1] second_starts, int first_width, int second_width,
    int gap_count, int iteration_count
):
    cdef Py_ssize_t pair_count = first_starts.shape[0], pair, position, gap, i, j
    cdef int64_t origin = first_starts[0], last = origin
    for pair in range(pair_count):
        origin = min(origin, first_starts[pair], second_starts[pair])
        last = max(last, first_starts[pair], second_starts[pair])
    cdef Py_ssize_t length = last - origin + 1
    cdef double[:, ::1] counts = np.zeros((2, length)), factors = np.zeros((2, length))
    cdef double[::1] cumulative = np.zeros(length + 1), a = factors[0], b = factors[1]
    for pair in range(pair_count):
        counts[0, first_starts[pair] - origin] += 1
        counts[1, second_starts[pair] - origin] += 1
        b[second_starts[pair] - origin] += 1.0 / pair_count
    for _ in range(iteration_count):
        fit_factors(counts[0], b, first_width, second_width, cumulative, a)
        fit_factors(counts[1], a, second_width, first_width, cumulative, b)

    result = np.zeros((2, gap_count))
    cdef double[:, ::1] expected = result
    for position in range(length):
        if a[position]:
            for gap in range(min(gap_count, length - position - first_width)):
                expected[0, gap] += a[position] * b[position + first_width + gap]
        if b[position]:
            for gap in range(min(gap_count, length - position - second_width)):
                expected[1, gap] += b[position] * a[position + second_width + gap]
    for pair in range(pair_count):
        i, j = first_starts[pair] - origin, second_starts[pair] - origin
        gap = max(j - i - first_width, i - j - second_width)
        if 0 <= gap < gap_count:
            expected[<int>(j < i), gap] -= a[i] * b[j] / (counts[0, i] * counts[1, j])
    return result


def count_partner_sites(const uint8_t[:, ::1] region, const double[:, ::1] odds, const double[::1] priors):
    cdef Py_ssize_t width = odds.shape[0], offset_count = priors.shape[0], row, offset, column
    residue_counts, offset_counts = np.zeros((width, odds.shape[1])), np.zeros(offset_count)
    cdef double[:, ::1] residue_view = residue_counts
    cdef double[::1] offset_view = offset_counts, weights = np.empty(offset_count)
    cdef double absence_prior = 1 - np.sum(priors), total, weight
    cdef const double* column_odds
    cdef const uint8_t* codes
    for row in range(region.shape[0]):
        for offset in range(offset_count):
            weights[offset] = priors[offset]
        for column in range(width):
            column_odds, codes = &odds[column, 0], &region[row, column]
            for offset in range(offset_count):
                weights[offset] *= column_odds[codes[offset]]
        total = absence_prior
        for offset in range(offset_count):
            total += weights[offset]
        for offset in range(offset_count):
            weight = weights[offset] / total
            offset_view[offset] += weight
            if weight >= MIN_COUNTED_POSTERIOR:
                for column in range(width):
                    residue_view[column, region[row, offset + column]] += weight
    return residue_counts, offset_counts
