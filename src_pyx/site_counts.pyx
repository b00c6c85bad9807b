"""Score thresholds and contingency tables for the enrichment test, one motif per row."""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

import numpy as np

cdef enum:
    BINS_PER_BIT = 32
    # Bin 0 holds the negative scores, and the last bin all scores from 128 bits.
    BIN_COUNT = 4098
    # Computing several addresses before the stores is faster where loads cannot bypass stores.
    UNROLL = 8


cdef void quantize_scores(const float* scores, Py_ssize_t count, int32_t* bins) noexcept nogil:
    cdef Py_ssize_t index
    cdef float value
    for index in range(count):
        value = scores[index] * <float>BINS_PER_BIT
        value = value if value >= 0 else <float>-1
        value = value if value < <float>(BIN_COUNT - 2) else <float>(BIN_COUNT - 2)
        bins[index] = <int32_t>value + 1


cdef void assign_row_levels(
    const float* scores, Py_ssize_t count, const int64_t* ranks, Py_ssize_t level_count, int32_t* bins,
    uint8_t* levels, double* thresholds,
) noexcept nogil:
    cdef int32_t histogram[BIN_COUNT]
    cdef uint8_t bin_levels[BIN_COUNT]
    cdef int32_t* entries[UNROLL]
    cdef Py_ssize_t index, offset, start = 0, level = level_count, total = 0
    quantize_scores(scores, count, bins)
    memset(histogram, 0, sizeof(histogram))
    while start + UNROLL <= count:
        for offset in range(UNROLL):
            entries[offset] = &histogram[bins[start + offset]]
        for offset in range(UNROLL):
            entries[offset][0] += 1
        start += UNROLL
    for index in range(start, count):
        histogram[bins[index]] += 1
    bin_levels[0] = 0
    for index in range(BIN_COUNT - 1, 0, -1):
        bin_levels[index] = <uint8_t>level
        total += histogram[index]
        while level and (total >= ranks[level - 1] or index == 1):
            level -= 1
            thresholds[level] = (index - 1) / <double>BINS_PER_BIT
    for index in range(count):
        levels[index] = bin_levels[bins[index]]


def assign_levels(const float[:, ::1] scores, const int64_t[::1] ranks, int threads):
    levels = np.empty((scores.shape[0], scores.shape[1]), np.uint8)
    thresholds = np.empty((scores.shape[0], ranks.shape[0]))
    cdef uint8_t[:, ::1] level_view = levels
    cdef double[:, ::1] threshold_view = thresholds
    cdef int32_t[:, ::1] bins = np.empty((threads, scores.shape[1]), np.int32)
    cdef Py_ssize_t row
    for row in prange(scores.shape[0], nogil=True, num_threads=threads, schedule="static"):
        assign_row_levels(
            &scores[row, 0], scores.shape[1], &ranks[0], ranks.shape[0], &bins[threadid(), 0],
            &level_view[row, 0], &threshold_view[row, 0],
        )
    return levels, thresholds


cdef inline void add_sequence(double* entry, double weight) noexcept nogil:
    entry[0], entry[1] = entry[0] + 1, entry[1] + weight


cdef void tabulate_row(
    const uint8_t* levels, Py_ssize_t count, Py_ssize_t level_count, const int32_t* cells,
    Py_ssize_t cell_count, const double* weights, double* table,
) noexcept nogil:
    cdef Py_ssize_t index, start = 0, offset
    cdef double* entries[UNROLL]
    # Counts and weights are interleaved, so that one sequence updates one cache line.
    while start + UNROLL <= count:
        for offset in range(UNROLL):
            entries[offset] = table + 2 * (levels[start + offset] * cell_count + cells[start + offset])
        for offset in range(UNROLL):
            add_sequence(entries[offset], weights[start + offset])
        start += UNROLL
    for index in range(start, count):
        add_sequence(table + 2 * (levels[index] * cell_count + cells[index]), weights[index])
    for index in range(2 * level_count * cell_count - 1, 2 * cell_count - 1, -1):
        table[index] += table[index + 2 * cell_count]


def tabulate_sites(
    const uint8_t[:, ::1] levels, Py_ssize_t level_count, const int32_t[::1] cells, Py_ssize_t cell_count,
    const double[::1] weights, int threads,
):
    table = np.zeros((levels.shape[0], level_count + 1, cell_count, 2))
    cdef double[:, :, :, ::1] view = table
    cdef Py_ssize_t row
    for row in prange(levels.shape[0], nogil=True, num_threads=threads, schedule="static"):
        tabulate_row(
            &levels[row, 0], levels.shape[1], level_count, &cells[0], cell_count, &weights[0],
            &view[row, 0, 0, 0]
        )
    return table[:, 1:, :, 0], table[:, 1:, :, 1]
