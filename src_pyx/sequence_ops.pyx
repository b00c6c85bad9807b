"""Linear passes over encoded sequences. The stub documents each function."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memchr, memcpy, memset

import numpy as np

include "site_residues.pxi"

cdef enum:
    COMPARED_BLOCK_SIZE = 32


def gather_codes(const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] offsets):
    result = np.empty(offsets[starts.shape[0]], np.uint8)
    cdef uint8_t[::1] out = result
    cdef Py_ssize_t index
    with nogil:
        for index in range(starts.shape[0]):
            memcpy(&out[offsets[index]], &codes[starts[index]], offsets[index + 1] - offsets[index])
    return result


def encode_kmers(const uint8_t[::1] codes, uint16_t base, int k, uint16_t[::1] kmers):
    cdef Py_ssize_t length = codes.shape[0], complete_count = max(0, length - k + 1), i, position
    if kmers.shape[0] != length:
        raise ValueError("kmers and codes must have the same length")
    cdef uint16_t* out = &kmers[0]
    cdef const uint8_t* x = &codes[0]
    with nogil:
        if k == 4:
            for i in range(complete_count):
                out[i] = ((x[i] * base + x[i + 1]) * base + x[i + 2]) * base + x[i + 3]
        for i in range(complete_count if k == 4 else 0, length):
            out[i] = 0
            for position in range(i, i + k):
                out[i] = out[i] * base + (x[position] if position < length else base - 1)


def count_residues(const uint8_t[::1] codes, const int64_t[::1] offsets, int alphabet_size):
    result = np.zeros((offsets.shape[0] - 1, alphabet_size), np.int64)
    cdef int64_t[:, ::1] out = result
    cdef Py_ssize_t sequence, position, end, index
    cdef const uint8_t* block
    cdef uint8_t code, count
    cdef uint64_t packed
    with nogil:
        for sequence in range(out.shape[0]):
            position, end = offsets[sequence], offsets[sequence + 1]
            # The compiler vectorizes a comparison with a one-byte count, which suits a small alphabet.
            while alphabet_size == 4 and end - position >= COMPARED_BLOCK_SIZE:
                block, position = &codes[position], position + COMPARED_BLOCK_SIZE
                for code in range(4):
                    count = 0
                    for index in range(COMPARED_BLOCK_SIZE):
                        count += block[index] == code
                    out[sequence, code] += count
            if alphabet_size == 4:
                # A byte of `packed` counts each code in the rest of the block.
                packed = 0
                for position in range(position, end):
                    packed += 1ULL << 8 * codes[position]
                for code in range(4):
                    out[sequence, code] += packed >> 8 * code & 255
                continue
            for position in range(position, end):
                if codes[position] < alphabet_size:
                    out[sequence, codes[position]] += 1
    return result


def count_kmers(
    const uint16_t[::1] kmers, const int64_t[::1] starts, const int64_t[::1] ends, int code_count
):
    result = np.zeros(code_count, np.int64)
    cdef int64_t[::1] out = result
    cdef Py_ssize_t interval, position
    with nogil:
        for interval in range(starts.shape[0]):
            for position in range(starts[interval], ends[interval]):
                out[kmers[position]] += 1
    return result


def encode_keys(const uint8_t[::1] codes, int key_length, Py_ssize_t padding):
    cdef Py_ssize_t count = codes.shape[0], complete_count = max(count - 3, 0), position, column
    result = np.empty(count + padding, np.uint8)
    result[complete_count:] = 0
    cdef uint8_t[::1] keys = result
    cdef uint8_t* out = &keys[0]
    cdef const uint8_t* x = &codes[0]
    with nogil:
        if key_length == 1:
            memcpy(out, x, count)
        else:
            for position in range(complete_count):
                out[position] = (
                    x[position] & 3 | (x[position + 1] & 3) << 2 | (x[position + 2] & 3) << 4
                    | x[position + 3] << 6
                )
            for position in range(complete_count, count):
                for column in range(count - position):
                    out[position] |= (x[position + column] & 3) << 2 * column
    return result


def index_segments(const int64_t[:, ::1] segments, Py_ssize_t position_count):
    result = np.zeros(position_count // 32 + 1, np.uint64)
    cdef uint64_t[::1] entries = result
    cdef uint64_t count = 0, entry
    cdef Py_ssize_t index
    with nogil:
        for index in range(segments.shape[0]):
            entries[segments[index, 0] >> 5] += (1ULL << 32) + (1ULL << (segments[index, 0] & 31))
        for index in range(entries.shape[0]):
            entry = entries[index]
            entries[index] = count << 32 | entry & 0xFFFFFFFFULL
            count += entry >> 32
    return result


def find_segments(const uint8_t[::1] codes, const int64_t[::1] offsets, int unknown_code):
    cdef Py_ssize_t count = 0, sequence, start, end
    cdef const uint8_t* unknown
    result = np.empty((2 * offsets.shape[0], 3), np.int64)
    cdef int64_t[:, ::1] rows = result
    for sequence in range(offsets.shape[0] - 1):
        start = offsets[sequence]
        while start < offsets[sequence + 1]:
            if codes[start] == unknown_code:
                start += 1
                continue
            unknown = <const uint8_t*>memchr(&codes[start], unknown_code, offsets[sequence + 1] - start)
            end = offsets[sequence + 1] if unknown == NULL else unknown - &codes[0]
            if count == rows.shape[0]:
                rows = result = np.concatenate([result, result])
            rows[count, 0], rows[count, 1], rows[count, 2] = start, end, sequence
            count, start = count + 1, end
    return result[:count]


def count_dinucleotides(const uint8_t[::1] codes, const int64_t[::1] offsets):
    result = np.empty((16, offsets.shape[0] - 1), np.float32)
    cdef float[:, ::1] out = result
    cdef int32_t counts[25]
    cdef uint64_t word
    cdef Py_ssize_t sequence, position, end, lane
    with nogil:
        for sequence in range(out.shape[1]):
            memset(counts, 0, sizeof(counts))
            position, end = offsets[sequence], offsets[sequence + 1]
            # A load can wait for the addresses of all earlier stores, so seven pairs share one.
            while position + 8 <= end:
                memcpy(&word, &codes[position], 8)
                word, position = 5 * word + (word >> 8), position + 7
                for lane in range(7):
                    counts[word >> 8 * lane & 255] += 1
            for position in range(position, end - 1):
                counts[5 * codes[position] + codes[position + 1]] += 1
            for lane in range(16):
                out[lane, sequence] = counts[lane + lane // 4]
    return result


def count_site_residues(
    const uint8_t[::1] codes, const int64_t[::1] offsets, const int64_t[::1] sequence_indices,
    const int64_t[::1] starts, const uint8_t[::1] is_reverse, int width, int alphabet_size
):
    result = np.zeros((2, width, alphabet_size + 1))
    cdef double[:, :, ::1] out = result
    cdef Py_ssize_t site
    with nogil:
        for site in range(starts.shape[0]):
            add_site_residues(
                &codes[0], &offsets[sequence_indices[site]], starts[site], width, alphabet_size + 1, 1,
                &out[is_reverse[site], 0, 0]
            )
    return result[0, :, :alphabet_size] + result[1, ::-1, alphabet_size - 1 :: -1]
