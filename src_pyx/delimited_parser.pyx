"""Indexing, copying, hashing and number conversion of the cells of a table, without an object per cell."""

import numpy as np

from cpython.conversion cimport PyOS_string_to_double
from libc.math cimport NAN
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcpy


def find_boundaries(const uint8_t[::1] data, uint8_t separator):
    """Return -1 followed by the offset of every separator and line feed, as int64."""
    result = np.empty(1 << 12, np.int64)
    cdef int64_t[::1] boundaries = result
    cdef const uint8_t *start = &data[0]
    cdef const uint8_t *end = start + data.shape[0]
    cdef const uint8_t *cursor = start
    cdef const uint8_t *line_end = start - 1
    cdef const uint8_t *match
    cdef Py_ssize_t count = 1
    boundaries[0] = -1
    while cursor < end:
        if line_end < cursor:
            line_end = <const uint8_t *> memchr(cursor, b"\n", end - cursor)
            if not line_end:
                raise ValueError("data must end with a line feed")
        match = <const uint8_t *> memchr(cursor, separator, line_end - cursor)
        if count == boundaries.shape[0]:
            # Extrapolate the final count, so that one more allocation is usually enough.
            result = np.resize(
                result, 2 * count + <Py_ssize_t> (<double> count * (end - cursor) / (cursor - start))
            )
            boundaries = result
        cursor = match if match else line_end
        boundaries[count] = cursor - start
        count += 1
        cursor += 1
    return result[:count]


cdef int validate_spans(const uint8_t[::1] data, const int64_t[::1] starts,
        const int64_t[::1] ends) except -1:
    cdef Py_ssize_t i
    if starts.shape[0] != ends.shape[0]:
        raise ValueError("starts and ends must have the same length")
    for i in range(starts.shape[0]):
        if not 0 <= starts[i] <= ends[i] <= data.shape[0]:
            raise ValueError("each span must lie within data")
    return 0


def join_spans(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] ends,
        bint add_line_feeds):
    """Return the concatenation of ``data[starts[i]:ends[i]]`` as a bytearray, optionally as lines."""
    validate_spans(data, starts, ends)
    cdef Py_ssize_t i, size = 0
    for i in range(starts.shape[0]):
        size += ends[i] - starts[i] + add_line_feeds
    result = bytearray(size)
    cdef char *cursor = result
    with nogil:
        for i in range(starts.shape[0]):
            memcpy(cursor, &data[0] + starts[i], ends[i] - starts[i])
            cursor += ends[i] - starts[i]
            if add_line_feeds:
                cursor[0] = b"\n"
                cursor += 1
    return result


def parse_floats(bytes data, const int64_t[::1] starts, const int64_t[::1] ends):
    """Return the spans as float64, with NaN for empty and NA. Return None if any other is not numeric."""
    validate_spans(data, starts, ends)
    result = np.empty(starts.shape[0])
    cdef double[::1] values = result
    cdef const char *text = data  # NUL-terminated
    cdef const char *cell
    cdef char *number_end
    cdef Py_ssize_t i, length
    for i in range(starts.shape[0]):
        cell, length = text + starts[i], ends[i] - starts[i]
        if length == 0 or length == 2 and cell[0] == b"N" and cell[1] == b"A":
            values[i] = NAN
            continue
        try:
            values[i] = PyOS_string_to_double(cell, &number_end, NULL)
        except ValueError:
            return None
        if number_end != cell + length:
            return None
    return result


def hash_lines(const uint8_t[::1] data, Py_ssize_t line_count):
    """Return the 64-bit FNV-1a hash of each of the first `line_count` lines, and 0 for an empty line."""
    result = np.zeros(line_count, np.uint64)
    cdef uint64_t[::1] hashes = result
    cdef uint64_t offset_basis = 0xCBF29CE484222325ULL, value = offset_basis
    cdef Py_ssize_t i, line = 0
    with nogil:
        for i in range(data.shape[0]):
            if data[i] != b"\n":
                value = (value ^ data[i]) * 0x100000001B3ULL
            elif line < line_count:
                hashes[line] = 0 if value == offset_basis else value
                line += 1
                value = offset_basis
    return result
