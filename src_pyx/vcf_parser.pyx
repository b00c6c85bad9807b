"""Tokenizer for the first five columns of VCF text."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcmp

import numpy as np

cdef enum:
    MAX_POSITION_DIGITS = 12
    LOWER_CASE_BIT = 32

# The status of a row.
cdef enum:
    BASES, NO_CHANGE, SYMBOLIC, OTHER_LINE

# The class of each byte, ordered so that the maximum over a field classifies the field.
cdef enum:
    BASE, AMBIGUOUS_BASE, OTHER_BYTE

cdef bytes BYTE_CLASSES = bytes([
    BASE if byte in b"ACGTacgt" else AMBIGUOUS_BASE if byte in b"NRYSWKMBDHVnryswkmbdhv" else OTHER_BYTE
    for byte in range(256)
])

cdef struct Field:
    int64_t start, end

cdef struct Row:
    int64_t status, line_index, position
    uint64_t record_hash
    Field chromosome, identifier, ref, alt

ROW_DTYPE = np.dtype([
    *[(name, np.int64) for name in ("status", "line_index", "position", "record_hash")],
    *[(name, np.int64, 2) for name in ("chromosome", "id", "ref", "alt")],
])


def parse_lines(bytes data):
    """Return a row for each alternative allele of each record, and for each other line that is not blank.

    Fields are separated by tabs or spaces, and given as (start, end) offsets in `data`, whose lines must all
    end with a line feed. Consecutive records of one chromosome share its offsets. `record_hash` is the FNV-1a
    hash of the five fields. For any other line, `id` spans the line.
    """
    cdef const uint8_t *text = data
    cdef int64_t size = len(data), line_start = 0, line_end, count = 0, i, alts_end
    cdef int column
    cdef Field fields[5]
    cdef Row row
    row.line_index, row.chromosome = -1, Field(0, 0)
    if size and text[size - 1] != b"\n":
        raise ValueError("data must end with a line feed")
    result = np.empty(size // 32 + 1, ROW_DTYPE)
    cdef uint8_t[::1] storage = result.view(np.uint8)
    while line_start < size:
        line_end = <const uint8_t *> memchr(text + line_start, b"\n", size - line_start) - text
        i, row.line_index, row.record_hash = line_start, row.line_index + 1, 14695981039346656037ULL
        for column in range(5):
            while i < line_end and is_separator(text[i]):
                i += 1
            fields[column].start = i
            while i < line_end and not is_separator(text[i]):
                row.record_hash = (row.record_hash ^ text[i]) * 1099511628211ULL
                i += 1
            fields[column].end, row.record_hash = i, row.record_hash * 1099511628211ULL
        row.position, row.identifier, row.ref = parse_position(text, fields[1]), fields[2], fields[3]
        i, alts_end, row.status = fields[4].start, fields[4].end, BASES
        if (
            i == alts_end or text[fields[0].start] == b"#" or row.position < 0
            or classify_field(text, row.ref) == OTHER_BYTE
        ):
            row.status, row.identifier, alts_end = OTHER_LINE, Field(line_start, line_end), i
        elif not are_equal(text, fields[0], row.chromosome):
            row.chromosome = fields[0]
        if alts_end - i > 2 and text[i] == text[alts_end - 1] == b'"':  # quoted by a spreadsheet
            i, alts_end = i + 1, alts_end - 1
        while i <= alts_end and fields[0].start < line_end:
            row.alt.start = i
            while i < alts_end and text[i] != b",":
                i += 1
            row.alt.end, i = i, i + 1
            if row.status != OTHER_LINE:
                row.status = classify_allele(text, row.ref, row.alt)
            if (count + 1) * <int64_t> sizeof(Row) > storage.shape[0]:
                result = np.concatenate([result, np.empty_like(result)])
                storage = result.view(np.uint8)
            (<Row *> &storage[0])[count] = row
            count += 1
        line_start = line_end + 1
    return result[:count]


cdef inline bint is_separator(uint8_t byte) noexcept:
    return byte == b"\t" or byte == b" "


cdef int64_t parse_position(const uint8_t *text, Field field) noexcept:
    """Return the non-negative integer in `field`, or -1."""
    cdef int64_t i, value = 0
    if field.end - field.start > MAX_POSITION_DIGITS:
        return -1
    for i in range(field.start, field.end):
        if not b"0" <= text[i] <= b"9":
            return -1
        value = 10 * value + text[i] - ord("0")
    return value


cdef int classify_field(const uint8_t *text, Field field) noexcept:
    cdef const uint8_t *classes = BYTE_CLASSES
    cdef int64_t i
    cdef uint8_t result = BASE
    for i in range(field.start, field.end):
        result = max(result, classes[text[i]])
    return result


cdef bint are_equal(const uint8_t *text, Field first, Field second) noexcept:
    cdef int64_t length = first.end - first.start
    return length == second.end - second.start and not memcmp(text + first.start, text + second.start, length)


cdef int classify_allele(const uint8_t *text, Field ref, Field alt) noexcept:
    cdef int64_t i, length = alt.end - alt.start
    if length == 0 or (length == 1 and text[alt.start] == b"."):
        return NO_CHANGE
    if classify_field(text, alt) != BASE:
        return SYMBOLIC
    if length != ref.end - ref.start:
        return BASES
    for i in range(length):
        if text[ref.start + i] | LOWER_CASE_BIT != text[alt.start + i] | LOWER_CASE_BIT:
            return BASES
    return NO_CHANGE
