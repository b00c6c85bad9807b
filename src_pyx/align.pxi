"""Ungapped alignment of a motif with many others, and the null distribution of its score.

Targets are stored in blocks of LANES motifs of equal width, with layout [position][residue][lane], so that
one vector operation processes all motifs of a block.
"""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

import numpy as np

cdef extern from "simd_float.h" nogil:
    """
    /* GCC vectorizes these loops only if it does not unroll them first. */
    #if defined(__GNUC__) && !defined(__clang__)
    #define EACH_FLOAT _Pragma("GCC unroll 1") for (int i = 0; i < 8; i++)
    #else
    #define EACH_FLOAT for (int i = 0; i < 8; i++)
    #endif
    static LANES_INLINE lanes lanes_shift(lanes a, float b) { EACH_PART a.part[i] += b; return a; }
    static LANES_INLINE lanes lanes_subtract(lanes a, float b) { EACH_PART a.part[i] -= b; return a; }
    static LANES_INLINE lanes lanes_subtract_sqrt(lanes a, lanes b) {
        lanes root;
        EACH_FLOAT ((float *) &root)[i] = sqrtf(((float *) &b)[i]);
        EACH_PART a.part[i] -= root.part[i];
        return a;
    }
    static LANES_INLINE void lanes_round_down(lanes a, float limit, int32_t *result) {
        /* Capped before the cast, which is undefined for NaN and differs between x86 and ARM. */
        EACH_FLOAT ((float *) &a)[i] = ((float *) &a)[i] < limit ? ((float *) &a)[i] : limit;
        EACH_FLOAT result[i] = (int32_t) ((float *) &a)[i];
    }
    static LANES_INLINE int lanes_any_at_least(lanes a, float limit) {
        int32_t masks[8];
        uint64_t words[4];
        EACH_FLOAT masks[i] = -(((float *) &a)[i] >= limit);
        memcpy(words, masks, sizeof words);
        return (words[0] | words[1] | words[2] | words[3]) != 0;
    }
    static LANES_INLINE void lanes_update_max(lanes a, int code, float *best, int *codes) {
        EACH_FLOAT {
            float value = ((float *) &a)[i], old = best[i];
            int better = -(value > old);
            codes[i] = (code & better) | (codes[i] & ~better);
            best[i] = value > old ? value : old;
        }
    }
    """
    ctypedef struct lanes:
        pass
    lanes lanes_zero()
    lanes lanes_load(const lanes*)
    void lanes_store(lanes*, lanes)
    lanes lanes_add(lanes, lanes)
    lanes lanes_mul(lanes, lanes)
    lanes lanes_scale(lanes, float)
    lanes lanes_shift(lanes, float)
    lanes lanes_subtract(lanes, float)
    lanes lanes_subtract_sqrt(lanes, lanes)
    void lanes_round_down(lanes, float, int32_t*)
    bint lanes_any_at_least(lanes, float)
    void lanes_update_max(lanes, int, float*, int*)

cdef enum:
    LANES = 8
    MAX_GROUP_SIZE = 32  # blocks that are aligned together
    PRUNING_INTERVAL = 2  # columns
    TILE = 32  # output elements of a convolution that are accumulated together

LANE_COUNT = LANES


cdef inline lanes add_column(
    lanes sums, const float* query, const lanes* block, int alphabet_size, bint by_distance
) noexcept nogil:
    """Add the dot product of a column with each lane's, or subtract their Euclidean distance."""
    cdef lanes total = lanes_zero(), term
    cdef int residue
    for residue in range(alphabet_size):
        if by_distance:
            term = lanes_subtract(lanes_load(block + residue), query[residue])
            term = lanes_mul(term, term)
        else:
            term = lanes_scale(lanes_load(block + residue), query[residue])
        total = lanes_add(total, term) if residue else term
    return lanes_subtract_sqrt(sums, total) if by_distance else lanes_add(sums, total)


cdef inline void bin_distances(
    const float* column, const lanes* block, int alphabet_size, float scale, float last_bin, int32_t* bins
) noexcept nogil:
    """Write the distance of a column to each lane's, rounded to a bin of 1 / scale."""
    cdef lanes negated_distances = add_column(lanes_zero(), column, block, alphabet_size, True)
    lanes_round_down(lanes_shift(lanes_scale(negated_distances, -scale), 0.5), last_bin, bins)


cdef inline void align_blocks(
    const float* query, const float* offset_sums, Py_ssize_t width, const lanes* blocks,
    Py_ssize_t block_count, Py_ssize_t target_width, int alphabet_size, bint by_distance, float min_score,
    int strand, float* best, int* alignments,
) noexcept nogil:
    """Align blocks of one width. Distances only lower a sum, so a block below `min_score` is abandoned."""
    cdef lanes sums[MAX_GROUP_SIZE]
    cdef Py_ssize_t active[MAX_GROUP_SIZE]
    cdef lanes total
    cdef const lanes* block
    cdef Py_ssize_t offset, column, first, end, i, index, active_count, kept_count
    cdef float bound
    cdef int code
    for offset in range(1 - width, target_width):
        first, end = max(0, -offset), min(width, target_width - offset)
        bound = offset_sums[end] - offset_sums[first] if by_distance else 0
        if by_distance and bound < min_score:
            continue
        active_count = block_count
        for i in range(block_count):
            active[i], sums[i] = i, lanes_shift(lanes_zero(), bound)
        for column in range(first, end):
            for index in active[:active_count]:
                block = blocks + (index * target_width + column + offset) * alphabet_size
                total = add_column(
                    lanes_load(sums + index), query + column * alphabet_size, block, alphabet_size,
                    by_distance,
                )
                lanes_store(sums + index, total)
            if by_distance and (column - first) % PRUNING_INTERVAL == PRUNING_INTERVAL - 1:
                kept_count = 0
                for i in range(active_count):
                    active[kept_count] = active[i]
                    kept_count += lanes_any_at_least(lanes_load(sums + active[i]), min_score)
                active_count = kept_count
        code = 2 * (target_width - width - offset if strand else offset) + strand
        for index in active[:active_count]:
            lanes_update_max(lanes_load(sums + index), code, best + index * LANES, alignments + index * LANES)


def pack_blocks(
    const float[:, ::1] columns, const int64_t[::1] starts, const int64_t[::1] block_widths,
    const int64_t[:, ::1] target_indices,
):
    """Return the blocks of the motifs in `target_indices`, whose rows in `columns` begin at `starts`."""
    result = np.empty(np.sum(block_widths) * columns.shape[1] * LANES, np.float32)
    cdef float[::1] blocks = result
    cdef float* block = &blocks[0]
    cdef const float* source
    cdef Py_ssize_t block_index, size, k
    cdef int lane
    for block_index in range(block_widths.shape[0]):
        size = block_widths[block_index] * columns.shape[1]
        for lane in range(LANES):
            source = &columns[starts[target_indices[block_index, lane]], 0]
            for k in range(size):
                block[k * LANES + lane] = source[k]
        block += size * LANES
    return result


def align_targets(
    const float[:, :, ::1] strands, const float[:, ::1] offset_sums, const float[::1] min_scores,
    const float[::1] blocks, const int64_t[::1] block_widths, const int64_t[:, ::1] target_indices,
    float[::1] scores, int32_t[::1] alignments,
):
    """Write each target's maximum score over all offsets and `strands`, and its code 2 * offset + strand.

    `offset_sums` holds, per strand, the prefix sums of the columns' score offsets. A column pair scores
    (score offset - Euclidean distance), and offsets whose upper bound is below `min_scores[target width]` are
    skipped. If both are None, a pair scores its dot product. Ties go to the forward strand's lowest offset.
    `block_widths` must be in ascending order.
    """
    cdef Py_ssize_t width = strands.shape[1], first = 0, count, size, lane
    cdef int alphabet_size = strands.shape[2], strand
    cdef bint by_distance = offset_sums is not None
    cdef const lanes* block = <const lanes*> &blocks[0]
    cdef const int64_t* indices = &target_indices[0, 0]
    cdef const float* query
    cdef const float* sums = NULL
    cdef float limit = 0
    cdef float best[MAX_GROUP_SIZE * LANES]
    cdef int codes[MAX_GROUP_SIZE * LANES]
    with nogil:
        while first < block_widths.shape[0]:
            size, count = block_widths[first], min(MAX_GROUP_SIZE, block_widths.shape[0] - first)
            while block_widths[first + count - 1] != size:
                count -= 1
            for lane in range(count * LANES):
                best[lane], codes[lane] = -1e30, 0
            for strand in range(strands.shape[0]):
                query = &strands[strand, 0, 0]
                if by_distance:
                    sums, limit = &offset_sums[strand, 0], min_scores[size]
                # Constant arguments let the compiler specialize each call.
                if alphabet_size == 4 and by_distance:
                    align_blocks(query, sums, width, block, count, size, 4, True, limit, strand, best, codes)
                elif alphabet_size == 4:
                    align_blocks(query, sums, width, block, count, size, 4, False, 0, strand, best, codes)
                elif by_distance:
                    align_blocks(query, sums, width, block, count, size, 20, True, limit, strand, best, codes)
                else:
                    align_blocks(query, sums, width, block, count, size, 20, False, 0, strand, best, codes)
            for lane in range(count * LANES):
                scores[indices[first * LANES + lane]] = best[lane]
                alignments[indices[first * LANES + lane]] = codes[lane]
            block += count * size * alphabet_size
            first += count


def compute_dot_products(
    const float[:, ::1] query, const float[:, ::1] columns, const int64_t[::1] starts,
    const int64_t[::1] widths, const int32_t[::1] alignments,
):
    """Return the dot product of the query with each target at its alignment (2 * offset + strand)."""
    result = np.zeros(starts.shape[0])
    cdef double[::1] totals = result
    cdef Py_ssize_t target, offset, column, residue, alphabet_size = query.shape[1]
    cdef const float* first
    cdef Py_ssize_t step, index
    for target in range(starts.shape[0]):
        offset = alignments[target] >> 1
        # The flattened matrix in reverse order is its reverse complement.
        step = -1 if alignments[target] & 1 else 1
        first = &columns[starts[target], 0] + (widths[target] * alphabet_size - 1 if step < 0 else 0)
        for column in range(max(0, -offset), min(query.shape[0], widths[target] - offset)):
            for residue in range(alphabet_size):
                index = (column + offset) * alphabet_size + residue
                totals[target] += query[column, residue] * first[step * index]
    return result


def count_distances(
    const float[:, ::1] query, const float[:, :, ::1] sample, float scale, double[:, ::1] counts
):
    """Add to `counts` each query column's histogram of distances to `sample`, in bins of 1 / scale."""
    cdef Py_ssize_t column, block_index, lane, i, block_count = sample.shape[0], bin_count = counts.shape[1]
    cdef const lanes* blocks = <const lanes*> &sample[0, 0, 0]
    cdef const float* values
    cdef int32_t[::1] buffer = np.empty(LANES * (block_count + bin_count), np.int32)
    cdef int32_t* bins = &buffer[0]
    # One histogram per lane avoids a store-to-load dependency between equal bins.
    cdef int32_t* histograms = bins + LANES * block_count
    with nogil:
        for column in range(query.shape[0]):
            values = &query[column, 0]
            for i in range(block_count):
                if query.shape[1] == 4:
                    bin_distances(values, blocks + 4 * i, 4, scale, bin_count - 1, bins + LANES * i)
                else:
                    bin_distances(values, blocks + 20 * i, 20, scale, bin_count - 1, bins + LANES * i)
            memset(histograms, 0, LANES * bin_count * sizeof(int32_t))
            for block_index in range(block_count):
                for lane in range(LANES):
                    histograms[LANES * <Py_ssize_t> bins[LANES * block_index + lane] + lane] += 1
            for i in range(LANES * bin_count):
                counts[column, i // LANES] += histograms[i]


cdef inline double unite_probabilities(double a, double b) noexcept nogil:
    return a + b * (1 - a)


cdef void convolve(
    const double* pmf, Py_ssize_t size, const double* column, Py_ssize_t steps, double* result
) noexcept nogil:
    """Convolve `pmf` with `column`. `pmf` must be zero-padded by TILE elements at both ends."""
    cdef double sums[TILE]
    cdef Py_ssize_t group, first, step
    cdef int lane
    for group in range((size + steps + TILE - 2) // TILE):
        first = group * TILE
        for lane in range(TILE):
            sums[lane] = 0
        for step in range(max(0, first - size + 1), min(steps, first + TILE)):
            for lane in range(TILE):
                sums[lane] += column[step] * pmf[first - step + lane]
        for lane in range(TILE):
            result[first + lane] = sums[lane]
    memset(result + size + steps - 1, 0, TILE * sizeof(double))


def compute_span_tails(const double[:, ::1] pmfs, const int64_t[::1] medians):
    """Return P(some span of query columns scores at least `top - k` bins), for k from 0 to `top`.

    Column i scores medians[i] - d, where d has the distribution `pmfs[i]`, and top = sum(medians).
    result[1, n] covers the proper spans that overlap a target of n columns, and result[0, -1] the whole
    query. Spans are treated as independent.
    """
    cdef Py_ssize_t width = pmfs.shape[0], top = 0, start, end, size, steps, median_sum, k
    for k in range(width):
        top += medians[k]
    result = np.zeros((2, width + 1, top + 1))
    cdef double[:, :, ::1] tails = result
    cdef double[:, ::1] scratch = np.zeros((2, top + pmfs.shape[1] + 4 * TILE))
    cdef double* old = &scratch[0, TILE]
    cdef double* new = &scratch[1, TILE]
    cdef double* row
    cdef double total
    cdef Py_ssize_t max_distance = top
    with nogil:
        for start in range(width):
            memset(old, 0, (TILE + 1) * sizeof(double))
            old[0], size, median_sum = 1, 1, 0
            for end in range(start, width):
                steps = pmfs.shape[1]
                while steps > 1 and pmfs[end, steps - 1] == 0:
                    steps -= 1
                convolve(old, size, &pmfs[end, 0], steps, new)
                old, new = new, old
                # A distance above `max_distance` cannot give a score of 0 or more in any longer span.
                size = min(size + steps - 1, max_distance + 1)
                median_sum += medians[end]
                # Axis 0: spans that include an end of the query, then interior spans. Axis 1: length.
                row = &tails[0 if start == 0 or end == width - 1 else 1, end - start + 1, top - median_sum]
                total = 0
                for k in range(median_sum + 1):
                    total += old[k]
                    row[k] = unite_probabilities(row[k], total)
            max_distance -= medians[start]
        # A target of n columns overlaps the interior spans of length n, and the end spans of length <= n.
        for size in range(1, width):
            for k in range(top + 1):
                tails[0, size, k] = unite_probabilities(tails[0, size, k], tails[0, size - 1, k])
                tails[1, size, k] = unite_probabilities(tails[1, size, k], tails[0, size, k])
    return result


cdef double compute_tail_probability(
    const double[:, :, ::1] tails, Py_ssize_t k, Py_ssize_t size, int strands
) noexcept:
    """Return P(score >= `top - k` bins at some offset) for a target of `size` columns."""
    cdef Py_ssize_t width = tails.shape[1] - 1, offset_count = max(0, size - width + 1)
    cdef double probability = tails[1, min(size, width - 1), k], whole = tails[0, width, k]
    while offset_count:
        if offset_count & 1:
            probability = unite_probabilities(probability, whole)
        whole, offset_count = unite_probabilities(whole, whole), offset_count >> 1
    return unite_probabilities(probability, probability) if strands == 2 else probability


def compute_min_scores(
    const double[:, :, ::1] tails, double scale, int strands, double max_p_value, Py_ssize_t max_width
):
    """Return, for each target width up to `max_width`, a score below which p-values exceed `max_p_value`."""
    result = np.empty(max_width + 1, np.float32)
    cdef float[::1] min_scores = result
    cdef Py_ssize_t top = tails.shape[2] - 1, size, low, high, middle
    for size in range(max_width + 1):
        low, high = 0, top + 1
        while low < high:
            middle = (low + high) // 2
            if compute_tail_probability(tails, middle, size, strands) > max_p_value:
                high = middle
            else:
                low = middle + 1
        min_scores[size] = (top - low - 1) / scale if max_p_value < 1 else -1e30
    return result


def compute_p_values(
    const double[:, :, ::1] tails, double scale, int strands, const float[::1] scores,
    const int64_t[::1] widths,
):
    """Return the p-value of each score for its target's width, interpolated linearly between bins."""
    result = np.ones(scores.shape[0])
    cdef double[::1] p_values = result
    cdef Py_ssize_t top = tails.shape[2] - 1, target, k
    cdef double deficit, probability, next_probability
    for target in range(scores.shape[0]):
        deficit = max(0.0, top - scores[target] * scale - 0.5)
        if deficit < top:
            k = <Py_ssize_t> deficit
            probability = compute_tail_probability(tails, k, widths[target], strands)
            next_probability = compute_tail_probability(tails, k + 1, widths[target], strands)
            probability += (deficit - k) * (next_probability - probability)
            p_values[target] = min(1.0, probability)
    return result


include "align_permutation.pxi"
include "align_grouping.pxi"
