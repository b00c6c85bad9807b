# Exact p-values of alignments under random permutation of the residues in each query column.
# Included by align.pxi.

from libc.math cimport sqrtf

cdef enum:
    MAX_PERMUTATIONS = 20
    MAX_ALPHABET_SIZE = 20
    PMF_TILE = 16
    PADDING = 64  # exceeds the largest distance bin, sqrt(2) * scale + 0.5


cdef inline int32_t compute_excesses(
    const lanes* permuted, const float* column, int alphabet_size, int permutation_count, float scale,
    int32_t* excesses,
) noexcept nogil:
    """Return the minimum binned distance of `column` to the permutations of one query column.

    Each permutation's bin minus the minimum is written to `excesses`.
    """
    cdef int32_t bins[MAX_PERMUTATIONS + LANES]
    cdef int32_t minimum = PADDING
    cdef float last_bin = sqrtf(2) * scale + <float> 0.5  # No two distributions are further apart.
    cdef int index
    for index in range((permutation_count + LANES - 1) // LANES):
        bin_distances(
            column, permuted + index * alphabet_size, alphabet_size, scale, last_bin, bins + index * LANES
        )
    for index in range(permutation_count):
        minimum = min(minimum, bins[index])
    for index in range(permutation_count):
        excesses[index] = bins[index] - minimum
    return minimum


cdef inline double compute_slack_probability(
    const int32_t* excesses, Py_ssize_t column_count, int permutation_count, Py_ssize_t slack, double* old,
    double* new,
) noexcept nogil:
    """Return P(sum over the columns of one uniformly random excess <= `slack`).

    `old` and `new` are scratch arrays, each preceded by PADDING zeros.
    """
    cdef double sums[PMF_TILE]
    cdef Py_ssize_t column, tile, k, tile_count = slack // PMF_TILE + 1
    cdef const double* source
    cdef int index, lane
    cdef double weight = 1.0 / permutation_count, total = 0
    # The cumulative distribution is convolved, so the last column needs only its value at `slack`.
    for k in range(tile_count * PMF_TILE):
        old[k] = 1
    for column in range(column_count - 1):
        for tile in range(tile_count):
            for lane in range(PMF_TILE):
                sums[lane] = 0
            for index in range(permutation_count):
                source = old + tile * PMF_TILE - excesses[index]
                for lane in range(PMF_TILE):
                    sums[lane] += source[lane]
            for lane in range(PMF_TILE):
                new[tile * PMF_TILE + lane] = weight * sums[lane]
        old, new = new, old
        excesses += permutation_count
    for index in range(permutation_count):
        total += old[slack - excesses[index]]
    return weight * total


cdef inline double test_target(
    const lanes* permuted, const int64_t* median_sums, Py_ssize_t width, const float* target,
    Py_ssize_t target_width, int alphabet_size, int permutation_count, float scale, int strands,
    int alignment, double max_p_value, int32_t* excesses, double* old, double* new,
) noexcept nogil:
    """Return the p-value of one target. `median_sums` are the prefix sums of the query's medians."""
    cdef Py_ssize_t offset_count = width + target_width - 1, trial, offset, first, end, i, step, bound
    cdef Py_ssize_t observed = 0, identity_excess, residue
    cdef Py_ssize_t block_count = (permutation_count + LANES - 1) // LANES
    cdef const float* source
    cdef float column[MAX_ALPHABET_SIZE]
    cdef double p_value = 0
    # Trial 0 is the observed alignment, which sets the score that the others must reach.
    for trial in range(strands * offset_count):
        offset = ((alignment >> 1) + width - 1 + trial) % offset_count + 1 - width
        step = -1 if (alignment ^ (trial // offset_count)) & 1 else 1
        source = target + (target_width * alphabet_size - 1 if step < 0 else 0)
        first, end = max(0, -offset), min(width, target_width - offset)
        bound, identity_excess = median_sums[end] - median_sums[first], 0
        for i in range(first, end):
            if trial and bound < observed:
                break
            for residue in range(alphabet_size):
                column[residue] = source[step * ((i + offset) * alphabet_size + residue)]
            bound -= compute_excesses(
                permuted + i * block_count * alphabet_size, column, alphabet_size, permutation_count, scale,
                excesses + (i - first) * permutation_count,
            )
            identity_excess += excesses[(i - first) * permutation_count]
        if trial == 0:
            observed = bound - identity_excess
        if bound >= observed:
            p_value += compute_slack_probability(
                excesses, end - first, permutation_count, bound - observed, old, new
            )
            if p_value > max_p_value:
                break
    return min(p_value, 1.0)


def compute_permutation_p_values(
    const float[:, :, :, ::1] permuted, const int64_t[::1] medians, float scale, int strands,
    const float[:, ::1] columns, const int64_t[::1] starts, const int64_t[::1] widths,
    const int32_t[::1] alignments, double max_p_value,
):
    """Return, for each target, P(a permuted query scores at least as high at some offset and strand).

    `permuted` has the layout [position][block][residue][lane]. Its lanes hold 12 permutations of 4 residues
    or 20 of 20, the identity first. A column pair scores medians[i] - (distance in bins of 1 / scale), with
    scale <= 40. The probabilities of the offsets are added, and the sum stops once it exceeds `max_p_value`.
    """
    cdef Py_ssize_t width = permuted.shape[0], target, i
    result = np.zeros(starts.shape[0])
    cdef double[::1] p_values = result
    cdef const lanes* blocks = <const lanes*> &permuted[0, 0, 0, 0]
    cdef int64_t[::1] median_sums = np.zeros(width + 1, np.int64)
    cdef int32_t[::1] excesses = np.empty(width * MAX_PERMUTATIONS, np.int32)
    cdef double[:, ::1] scratch = np.zeros((2, (2 * width + 2) * PADDING))
    with nogil:
        for i in range(width):
            median_sums[i + 1] = median_sums[i] + medians[i]
        for target in range(starts.shape[0]):
            # Constant arguments let the compiler specialize each call.
            if permuted.shape[2] == 4:
                p_values[target] = test_target(
                    blocks, &median_sums[0], width, &columns[starts[target], 0], widths[target],
                    4, 12, scale, strands, alignments[target], max_p_value, &excesses[0],
                    &scratch[0, PADDING], &scratch[1, PADDING],
                )
            else:
                p_values[target] = test_target(
                    blocks, &median_sums[0], width, &columns[starts[target], 0], widths[target],
                    20, 20, scale, strands, alignments[target], max_p_value, &excesses[0],
                    &scratch[0, PADDING], &scratch[1, PADDING],
                )
    return result
