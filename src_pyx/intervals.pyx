"""Copying and counting over intervals of ASCII nucleotide text, and selection by composition."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

cdef bytes COMPLEMENT = bytes.maketrans(b"ACGTUacgtu", b"TGCAAtgcaa")
cdef bytes NORMALIZED = bytes(range(256)).upper().replace(b"U", b"T")
# The index in ACGT of each byte, or 4.
cdef bytes CODES = bytes([b"ACGT".index(byte) if byte in b"ACGT" else 4 for byte in NORMALIZED])


cdef int validate_intervals(const int64_t[::1] starts, const int64_t[::1] lengths, int64_t size) except -1:
    cdef Py_ssize_t i
    if starts.shape[0] != lengths.shape[0]:
        raise ValueError("starts and lengths must have the same size")
    for i in range(starts.shape[0]):
        if starts[i] < 0 or lengths[i] < 0 or lengths[i] > size - starts[i]:
            raise ValueError(f"interval {i} lies outside its array")
    return 0


def copy_intervals(
    const uint8_t[::1] source,
    const int64_t[::1] source_starts,
    const int64_t[::1] lengths,
    const uint8_t[::1] reverse,
    uint8_t[::1] target,
    const int64_t[::1] target_starts,
):
    """Copy each interval of `source` into `target`, as its reverse complement where `reverse` is nonzero."""
    cdef Py_ssize_t i, j, last
    cdef const uint8_t* complement = COMPLEMENT
    validate_intervals(source_starts, lengths, source.shape[0])
    validate_intervals(target_starts, lengths, target.shape[0])
    if reverse.shape[0] != lengths.shape[0]:
        raise ValueError("reverse and lengths must have the same size")
    with nogil:
        for i in range(lengths.shape[0]):
            if reverse[i]:
                last = source_starts[i] + lengths[i] - 1
                for j in range(lengths[i]):
                    target[target_starts[i] + j] = complement[source[last - j]]
            elif lengths[i]:
                memcpy(&target[target_starts[i]], &source[source_starts[i]], lengths[i])


def count_gc_and_cpg(
    const uint8_t[::1] text, const int64_t[::1] starts, const int64_t[::1] lengths, int32_t[:, ::1] counts
):
    """Set each row of `counts` to an interval's numbers of known bases, of C or G, and of CpG."""
    cdef Py_ssize_t i, j, start, end
    cdef const uint8_t* bases
    cdef uint8_t base, at_count, gc_count, cpg_count  # Byte counters fill SIMD registers best.
    validate_intervals(starts, lengths, text.shape[0])
    if counts.shape[0] != starts.shape[0] or counts.shape[1] != 3:
        raise ValueError("counts must have shape (len(starts), 3)")
    with nogil:
        for i in range(starts.shape[0]):
            bases, end = &text[0] + starts[i], 0
            counts[i, 0] = counts[i, 1] = counts[i, 2] = 0
            while end < lengths[i]:
                start, end = end, min(end + 240, lengths[i])
                at_count = gc_count = cpg_count = 0
                for j in range(start, end):
                    base = bases[j] | 32
                    gc_count += (base == b"c") | (base == b"g")
                    at_count += (base == b"a") | (base == b"t") | (base == b"u")
                for j in range(max(start, 1), end):
                    cpg_count += (<uint8_t>(bases[j - 1] | 32) == b"c") & (<uint8_t>(bases[j] | 32) == b"g")
                counts[i, 0] += at_count + gc_count
                counts[i, 1] += gc_count
                counts[i, 2] += cpg_count


def count_dinucleotides(
    const uint8_t[::1] text, const int64_t[::1] starts, const int64_t[::1] lengths, int32_t[:, ::1] counts
):
    """Add to ``counts[i, 4 * a + b]`` the occurrences of bases a, b in interval i, in the order ACGT."""
    cdef Py_ssize_t i, j, start, end
    cdef const uint8_t* codes = CODES
    cdef const uint8_t* bases
    cdef size_t previous, code
    # The 16 counters are the bytes of two words, so that they stay in registers.
    cdef uint64_t low, high
    cdef uint64_t low_increments[5][8]
    cdef uint64_t high_increments[5][8]
    validate_intervals(starts, lengths, text.shape[0])
    if counts.shape[0] != starts.shape[0] or counts.shape[1] != 16:
        raise ValueError("counts must have shape (len(starts), 16)")
    memset(low_increments, 0, sizeof(low_increments))
    memset(high_increments, 0, sizeof(high_increments))
    for j in range(8):
        low_increments[j // 4][j % 4] = high_increments[2 + j // 4][j % 4] = 1ULL << 8 * j
    with nogil:
        for i in range(starts.shape[0]):
            previous, bases, end = 4, &text[0] + starts[i], 0
            while end < lengths[i]:
                start, end, low, high = end, min(end + 255, lengths[i]), 0, 0
                for j in range(start, end):
                    code = codes[bases[j]]
                    low += low_increments[previous][code]
                    high += high_increments[previous][code]
                    previous = code
                for j in range(8):
                    counts[i, j] += low >> 8 * j & 0xFF
                    counts[i, 8 + j] += high >> 8 * j & 0xFF


def select_nearest(
    const float[:, :, ::1] differences, const float[:, ::1] distances, const float[::1] multipliers,
    int64_t[::1] selected, float[::1] totals,
):
    """Set `selected[i]` to the first k that minimizes ``distances[i, k] + 2 * d @ multipliers``.

    d is ``differences[i, k]``, with 16 elements. `totals` receives the sum of the selected d.
    """
    cdef Py_ssize_t i, j, k, lane, best
    cdef float cost, best_cost
    cdef float sums[16]
    cdef float partial[4]
    cdef const float* row
    if not (
        differences.shape[0] == distances.shape[0] == selected.shape[0]
        and differences.shape[1] == distances.shape[1] > 0
        and differences.shape[2] == multipliers.shape[0] == totals.shape[0] == 16
    ):
        raise ValueError("the shapes of the arrays do not agree")
    cdef const float* weights = &multipliers[0]
    memset(sums, 0, sizeof(sums))
    with nogil:
        for i in range(differences.shape[0]):
            best, best_cost = 0, INFINITY
            for k in range(differences.shape[1]):
                row = &differences[i, k, 0]
                for lane in range(4):  # Four partial sums fill a SIMD register.
                    partial[lane] = 0
                    for j in range(4):
                        partial[lane] += row[4 * j + lane] * weights[4 * j + lane]
                cost = distances[i, k] + <float> 2 * ((partial[0] + partial[1]) + (partial[2] + partial[3]))
                best += (k - best) * (cost < best_cost)
                best_cost = min(cost, best_cost)
            selected[i], row = best, &differences[i, best, 0]
            for j in range(16):
                sums[j] += row[j]
    memcpy(&totals[0], sums, sizeof(sums))


def draw_from_bins(
    const int64_t[::1] bins, const int64_t[:, ::1] shifts, int64_t row_count, int64_t column_count,
    int64_t[::1] cursors, const int64_t[::1] ends,
):
    """Return, for each of `bins`, a position drawn from the first shifted bin that has one left, or -1.

    Bins are flat indices in grids of `row_count` by `column_count`, and bin b holds the positions from
    `cursors[b]`, which advances, to `ends[b]`. All try one (row, column) shift before any tries the next.
    """
    cdef Py_ssize_t step, i, index, kept_count, pending_count = bins.shape[0]
    cdef int64_t row, column, shifted, grid_size = row_count * column_count
    if shifts.shape[1] != 2 or ends.shape[0] != cursors.shape[0] or ends.shape[0] % grid_size:
        raise ValueError("the shapes of the arrays do not agree")
    for i in range(pending_count):
        if not 0 <= bins[i] < ends.shape[0]:
            raise ValueError(f"bin {bins[i]} lies outside the grids")
    result = np.full(pending_count, -1, np.int64)
    cdef int64_t[::1] positions = result, pending = np.arange(pending_count, dtype=np.int64)
    cdef int64_t[::1] rows = np.asarray(bins) // column_count % row_count
    cdef int64_t[::1] columns = np.asarray(bins) % column_count
    with nogil:
        for step in range(shifts.shape[0]):
            kept_count = 0
            for i in range(pending_count):
                index = pending[i]
                row, column = rows[index] + shifts[step, 0], columns[index] + shifts[step, 1]
                shifted = bins[index] + shifts[step, 0] * column_count + shifts[step, 1]
                if 0 <= row < row_count and 0 <= column < column_count and cursors[shifted] < ends[shifted]:
                    positions[index] = cursors[shifted]
                    cursors[shifted] += 1
                else:
                    pending[kept_count] = index
                    kept_count += 1
            pending_count = kept_count
    return result
