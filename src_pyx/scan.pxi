"""Scoring of sequence windows with many integer PSSMs, in the layout of `deme.scanning.pssm.PssmSet`.

A lane is one motif on one strand, with the matrix ``costs[lane_offsets[lane]:lane_offsets[lane + 1]]``. The
cost of a residue is its column's highest score minus its own. The last code is the unknown residue, whose
cost is INFINITE_COST. `first` and `last` delimit the window starts of a call, in the concatenated sequences.
"""

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

cdef extern from "simd_float.h":  # forces inlining
    pass

cdef extern from "simd_int.h" nogil:
    enum: BYTES, BYTES_BITS
    ctypedef struct bytes_t:
        pass
    bytes_t bytes_table(const uint8_t *table)
    bytes_t bytes_load(const uint8_t *keys)
    bytes_t bytes_look_up(bytes_t table, bytes_t keys)
    bytes_t bytes_add(bytes_t a, bytes_t b)
    bytes_t bytes_min(bytes_t a, bytes_t b)
    uint64_t bytes_below_255(bytes_t a)
    ctypedef struct totals_t:
        pass
    totals_t totals_zero()
    totals_t totals_add(totals_t totals, bytes_t a)
    bytes_t totals_exceed(totals_t totals, int limit)
    ctypedef struct row_t:
        pass
    row_t row_load(const void *source)
    void row_store(void *target, row_t a)
    row_t ints_of(int32_t value)
    row_t ints_add(row_t a, row_t b)
    row_t ints_min(row_t a, row_t b)
    row_t ints_select_less(row_t a, row_t b, int32_t value, row_t fallback)
    row_t shorts_add(row_t a, row_t b)
    row_t shorts_min(row_t a, row_t b)
    int lowest_bit(uint64_t bits)

cdef enum:
    INFINITE_COST = 10_000_000
    MAX_WIDTH = 300

include "scan_filter.pxi"
include "scan_best.pxi"
include "scan_p_values.pxi"
include "tsv_format.pxi"


cdef inline int64_t compute_window_cost(
    const uint8_t *residues, const int32_t *costs, int64_t width, int stride
) noexcept nogil:
    cdef int64_t column, cost = 0
    for column in range(width):
        cost += costs[column * stride + residues[column]]
    return cost


def decode_sites(
    const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] widths,
    const uint8_t[::1] reverse, const uint8_t[::1] symbols, uint8_t[:, ::1] output,
):
    """Write each site's text, read on its own strand, to a row of `output`."""
    cdef int64_t site, i, start, step
    cdef uint8_t complement
    with nogil:
        for site in range(starts.shape[0]):
            start = starts[site] + reverse[site] * (widths[site] - 1)
            step, complement = 1 - 2 * reverse[site], 3 * reverse[site]
            for i in range(widths[site]):
                output[site, i] = symbols[codes[start + i * step] ^ complement]
