"""Products with the sparse matrix of k-mer counts: a row per sequence, and a column per k-mer and part."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy

import numpy as np


def index_kmers(
    const uint8_t[::1] codes, const int64_t[::1] offsets, int alphabet_size, int k, int part_count
):
    indices, counts = np.empty(codes.shape[0], np.uint16), np.zeros(offsets.shape[0] - 1, np.int64)
    cdef uint16_t[::1] indices_view = indices
    cdef int64_t[::1] counts_view = counts
    cdef int64_t sequence, position, start, length, known_count, count, part, kmer = 0
    cdef int64_t kmer_count = int(alphabet_size) ** int(k)
    cdef double parts_per_position
    cdef uint8_t code
    with nogil:
        for sequence in range(counts_view.shape[0]):
            start, length = offsets[sequence], offsets[sequence + 1] - offsets[sequence]
            known_count = count = 0
            parts_per_position = part_count / <double>max(length - k + 1, 1)
            for position in range(length):
                code = codes[start + position]
                known_count = known_count + 1 if code < alphabet_size else 0
                kmer = (kmer << 2 | code & 3) & (kmer_count - 1) if alphabet_size == 4 else code
                indices_view[start + position] = part_count * kmer_count
                if known_count >= k:
                    part = <int64_t>((position - k + 1.5) * parts_per_position)
                    indices_view[start + position] = part * kmer_count + kmer
                    count += 1
            counts_view[sequence] = count
    return indices, counts


def sum_weights(const uint16_t[::1] indices, const int64_t[::1] offsets, const double[::1] weights):
    sums = np.empty(offsets.shape[0] - 1)
    cdef double[::1] sums_view = sums
    cdef int64_t sequence, position, end
    cdef double even, odd
    with nogil:
        for sequence in range(sums_view.shape[0]):
            position, end, even, odd = offsets[sequence], offsets[sequence + 1], 0, 0
            while position + 1 < end:
                even, odd = even + weights[indices[position]], odd + weights[indices[position + 1]]
                position += 2
            sums_view[sequence] = even + odd + (weights[indices[position]] if position < end else 0)
    return sums


def scatter_values(
    const uint16_t[::1] indices, const int64_t[::1] offsets, const double[::1] values, int index_count
):
    sums = np.zeros(index_count)
    cdef double[::1] sums_view = sums
    cdef int64_t sequence, position, end, lane
    cdef uint64_t group
    cdef double value
    with nogil:
        for sequence in range(values.shape[0]):
            value, position, end = values[sequence], offsets[sequence], offsets[sequence + 1]
            # A load can wait for the addresses of all earlier stores, so four indices share one.
            while position + 4 <= end:
                memcpy(&group, &indices[position], sizeof(group))
                for lane in range(4):
                    sums_view[<uint16_t>(group >> 16 * lane)] += value
                position += 4
            for position in range(position, end):
                sums_view[indices[position]] += value
    return sums
