"""Ranking of k-mers by their association with the residuals of a model.

A counter is one 64-bit word, so that an update is one load and one store. From its high end, it holds the
summed residual (signed) and the summed variance in fixed point, and the low bits of the last sequence number.
"""

from cython.parallel cimport prange, threadid
from libc.math cimport copysign, log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

import numpy as np

cdef enum:
    SEQUENCE_BITS = 16
    SUM_BITS = 24
    BLOCK_SIZE = 2048  # positions whose k-mers are numbered in one loop
    GROUP_SIZE = 8

cdef struct KmerCountContext:
    const uint8_t* keys
    const int64_t* segments  # rows of (start, end, sequence index)
    const int64_t* increments  # per sequence, in the layout of a counter
    Py_ssize_t segment_count, position_count
    int alphabet_size
    bint both_strands, is_two_sided
    double mean, total_variance, residual_unit, variance_unit


cdef void number_kmers(
    const uint8_t* keys, int alphabet_size, int left, int gap, int right, Py_ssize_t count, uint32_t* numbers
) noexcept nogil:
    """Write the number of the k-mer at each of `count` positions. Its first residue is the lowest digit."""
    cdef const uint8_t* right_keys = keys + left + gap
    cdef uint8_t left_mask = (1 << 2 * left) - 1, right_mask = (1 << 2 * right) - 1
    cdef uint16_t factor = left_mask + 1
    cdef Py_ssize_t index, column
    if alphabet_size == 4:
        for index in range(count):
            numbers[index] = <uint16_t>((keys[index] & left_mask) + (right_keys[index] & right_mask) * factor)
        return
    memset(numbers, 0, count * sizeof(uint32_t))
    factor = 1
    for column in range(left + right):
        for index in range(count):
            numbers[index] += keys[index + column + gap * (column >= left)] * factor
        factor *= alphabet_size


cdef inline int32_t reverse_complement(uint32_t kmer, int length) noexcept nogil:
    kmer = ~kmer
    kmer = (kmer >> 2 & 0x3333) | (kmer & 0x3333) << 2
    kmer = (kmer >> 4 & 0x0F0F) | (kmer & 0x0F0F) << 4
    kmer = (kmer >> 8 & 0x00FF) | (kmer & 0x00FF) << 8
    return kmer >> (16 - 2 * length)


cdef inline double compute_divergence(double residual, double variance, double mean) noexcept nogil:
    """Return the binomial log-likelihood ratio of a group with this summed residual and summed variance."""
    cdef double count = variance / (mean * (1 - mean)) + 1e-9
    cdef double rate = min(max(mean + residual / count, 1e-9), 1 - 1e-9)
    return count * (rate * log(rate / mean) + (1 - rate) * log((1 - rate) / (1 - mean)))


cdef inline void add_increment(int64_t* counter, int64_t increment) noexcept nogil:
    """Add `increment` unless the counter has its sequence number already."""
    cdef int64_t value = counter[0], updated = (value & -(1 << SEQUENCE_BITS)) + increment
    counter[0] = value if <uint16_t>value == <uint16_t>increment else updated


cdef int32_t count_pattern(
    const KmerCountContext* context, int left, int gap, int right, int64_t* counters
) noexcept nogil:
    """Add each sequence once to the counter of each of its k-mers. Return the number of counters."""
    cdef uint32_t numbers[BLOCK_SIZE]
    cdef const int64_t* segment
    cdef int32_t count = 1
    cdef Py_ssize_t index, position, end, stop, lane, block_start = 0, block_end = 0
    cdef int64_t increment
    for index in range(left + right):
        count *= context.alphabet_size
    memset(counters, 0, count * sizeof(int64_t))
    for index in range(context.segment_count):
        segment = context.segments + 3 * index
        position, end = segment[0], segment[1] - left - gap - right + 1
        increment = context.increments[segment[2]]
        while position < end:
            if position >= block_end:
                block_start, block_end = position, min(position + BLOCK_SIZE, context.position_count)
                number_kmers(
                    context.keys + position, context.alphabet_size, left, gap, right, block_end - position,
                    numbers
                )
            stop = min(end, block_end)
            # GCC compiles an unrolled group to conditional moves, and a plain loop to a slower branch.
            while position + GROUP_SIZE <= stop:
                for lane in range(GROUP_SIZE):
                    add_increment(counters + numbers[position - block_start + lane], increment)
                position += GROUP_SIZE
            while position < stop:
                add_increment(counters + numbers[position - block_start], increment)
                position += 1
    return count


cdef inline double get_residual(const KmerCountContext* context, int64_t counter) noexcept nogil:
    return (counter >> SEQUENCE_BITS + SUM_BITS) * context.residual_unit


cdef inline double get_variance(const KmerCountContext* context, int64_t counter) noexcept nogil:
    return (counter >> SEQUENCE_BITS & (1 << SUM_BITS) - 1) * context.variance_unit


cdef inline int64_t get_strength(const KmerCountContext* context, int64_t counter) noexcept nogil:
    """Return a value that increases with the residual of `counter` or, if two-sided, its magnitude."""
    return counter ^ counter >> 63 & -<int64_t>context.is_two_sided


cdef void rank_pattern(
    const KmerCountContext* context, const int64_t* pattern, int64_t* counters, int kept_count,
    int32_t* numbers, double* ratios
) noexcept nogil:
    cdef int32_t count = count_pattern(context, pattern[0], pattern[1], pattern[2], counters), kmer, other
    cdef double residual, variance, other_fraction, ratio, total = context.total_variance
    cdef double reciprocal = 1 / total, minimum = 0
    # By convexity, a divergence is at most a slope times the residual, of which one strand has at least half.
    cdef double enriched_slope = -log(context.mean) / (1 - context.mean)
    cdef double depleted_slope = -log(1 - context.mean) / context.mean
    cdef double max_slope = enriched_slope + depleted_slope
    cdef int64_t min_counter = <int64_t>1 << SEQUENCE_BITS + SUM_BITS, counter_unit = min_counter, strength
    cdef Py_ssize_t slot
    for kmer in range(count):
        strength = get_strength(context, counters[kmer])
        if strength < min_counter:
            continue
        other = reverse_complement(kmer, pattern[0] + pattern[2]) if context.both_strands else kmer
        if get_strength(context, counters[other]) + (other < kmer) > strength:
            continue
        residual, variance = get_residual(context, counters[kmer]), get_variance(context, counters[kmer])
        if other != kmer:
            # The two strands are combined as independent events.
            other_fraction = get_variance(context, counters[other]) * reciprocal
            residual *= 1 - other_fraction
            residual += get_residual(context, counters[other]) * (1 - variance * reciprocal)
            variance += other_fraction * (total - variance)
        # Pearson's statistic bounds a divergence too, and needs no logarithm.
        ratio = max(enriched_slope * residual, -depleted_slope * residual)
        ratio = min(ratio, residual * residual / variance)
        if (minimum - ratio) * (total - variance) >= residual * residual:
            continue
        ratio = compute_divergence(residual, variance, context.mean)
        ratio += compute_divergence(-residual, max(total - variance, 0.0), context.mean)
        if (residual > 0 or context.is_two_sided) and ratio > minimum:
            slot = kept_count - 1
            while slot and abs(ratios[slot - 1]) < ratio:
                ratios[slot], numbers[slot] = ratios[slot - 1], numbers[slot - 1]
                slot -= 1
            ratios[slot], numbers[slot] = copysign(ratio, residual), min(kmer, other)
            minimum = abs(ratios[kept_count - 1])
            min_counter = counter_unit * <int64_t>min(
                1 + minimum / (2 * max_slope * context.residual_unit), 1 << SUM_BITS - 2
            )


def rank_kmers(
    windows, const double[::1] residuals, const double[::1] variances, double mean,
    const int64_t[:, ::1] patterns, bint is_two_sided, int kept_count
):
    cdef const uint8_t[::1] keys = windows.keys
    cdef const int64_t[:, ::1] segments = windows.segments
    cdef int alphabet_size = windows.data.alphabet.size, threads = windows.data.threads
    cdef Py_ssize_t count = variances.shape[0], index
    cdef double total_variance = np.sum(variances), slope = np.sum(residuals) / total_variance
    # No sum over distinct sequences overflows its field.
    cdef double total_residual = np.abs(residuals).sum() + abs(slope) * total_variance + 1e-9
    cdef double residual_unit = total_residual / (1 << SUM_BITS - 1)
    cdef double variance_unit = total_variance / (1 << SUM_BITS - 1), residual = 0, variance = 0
    cdef int64_t[::1] increments = np.empty(count, np.int64)
    cdef int64_t residual_steps, variance_steps
    for index in range(count):
        # Each rounding error is carried to the next sequence, so that the sums have no bias.
        residual += (residuals[index] - slope * variances[index]) / residual_unit
        variance += variances[index] / variance_unit
        residual_steps, variance_steps = <int64_t>residual, <int64_t>variance
        residual, variance = residual - residual_steps, variance - variance_steps
        increments[index] = (residual_steps * (1 << SUM_BITS) + variance_steps) * (1 << SEQUENCE_BITS)
        increments[index] += 1 + index % ((1 << SEQUENCE_BITS) - 1)

    cdef KmerCountContext context = KmerCountContext(
        &keys[0], &segments[0, 0], &increments[0], segments.shape[0], len(windows.data.codes), alphabet_size,
        windows.data.both_strands, is_two_sided, mean, total_variance, residual_unit, variance_unit
    )
    shape = patterns.shape[0], kept_count
    numbers, ratios = np.zeros(shape, np.int32), np.zeros(shape)
    cdef int32_t[:, ::1] numbers_view = numbers
    cdef double[:, ::1] ratios_view = ratios
    max_length = int(np.asarray(patterns)[:, ::2].sum(1).max(initial=0))
    threads = max(1, min(threads, patterns.shape[0]))
    cdef int64_t[:, ::1] counters = np.empty((threads, int(alphabet_size) ** max_length), np.int64)
    for index in prange(patterns.shape[0], nogil=True, num_threads=threads, schedule="dynamic"):
        rank_pattern(
            &context, &patterns[index, 0], &counters[threadid(), 0], kept_count, &numbers_view[index, 0],
            &ratios_view[index, 0]
        )
    return numbers, ratios
