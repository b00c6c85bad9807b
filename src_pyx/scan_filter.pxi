# All windows within a cost limit. A vectorized 8-bit lower bound on the cost selects the candidates, and only
# those are scored exactly.
#
# A filter is a table of 16 scaled costs, rounded down. For nucleotides, it covers two columns and its key is
# a dinucleotide. For protein, two filters cover one column, each with its own plane of keys.
#
# Each filter loses half a unit on average by rounding. A narrow lane is scaled so that its limit is 255. In a
# wide lane that loss would let most windows pass, so each group of filters is scaled to 255 and the groups
# are added in 16 bits.

cdef enum:
    VECTOR_COUNT = 8  # byte sums held in registers
    WIDE_VECTOR_COUNT = 4  # half as many, since 16-bit totals take two registers each
    TILE_LENGTH = 8192  # windows whose keys stay in the L1 cache for all lanes
    PLANE_LENGTH = 8704  # at least TILE_LENGTH + MAX_WIDTH + 2 * FILTERS_PER_GROUP
    FILTERS_PER_GROUP = 4
    MAX_NARROW_FILTER_COUNT = 32


def build_filters(
    const int32_t[:, ::1] costs, const int64_t[::1] lane_offsets, const int64_t[::1] cost_limits
):
    """Return the filters of all lanes, their offsets by lane, and each wide lane's scaled cost limit."""
    cdef bint is_protein = costs.shape[1] != 5
    widths = np.diff(lane_offsets)
    counts = 2 * widths if is_protein else (widths + 1) // 2
    counts += -counts % FILTERS_PER_GROUP * (counts > MAX_NARROW_FILTER_COUNT)
    offset_array = np.concatenate([np.zeros(1, np.int64), counts.cumsum()])
    filter_array = np.empty((offset_array[len(counts)], 16), np.uint8)
    limit_array = np.zeros(len(counts), np.int64)
    cdef const int64_t[::1] filter_offsets = offset_array
    cdef uint8_t[:, ::1] filters = filter_array
    cdef int64_t[::1] scaled_limits = limit_array
    cdef int64_t exact[2 * MAX_WIDTH][16]
    cdef int64_t lane, count, row, key, column, end, full_scale, row_max, group_max = 0
    for lane in range(cost_limits.shape[0]):
        count, end, full_scale = filter_offsets[lane + 1] - filter_offsets[lane], lane_offsets[lane + 1], 1
        memset(exact, 0, count * sizeof(exact[0]))
        for row in range(count):
            column, row_max = lane_offsets[lane] + (row // 2 if is_protein else 2 * row), 0
            for key in range(16 if column < end else 0):
                if not is_protein:
                    exact[row][key] = costs[column, key >> 2]
                    exact[row][key] += costs[column + 1, key & 3] if column + 1 < end else 0
                elif 0 < key <= 10:
                    exact[row][key] = costs[column, 10 * (row % 2) + key - 1]
                row_max = max(row_max, exact[row][key])
            group_max = row_max + (group_max if row % FILTERS_PER_GROUP else 0)
            full_scale = max(full_scale, group_max)
        if count > MAX_NARROW_FILTER_COUNT:
            scaled_limits[lane] = cost_limits[lane] * 255 // full_scale
        else:
            full_scale = max(cost_limits[lane], 0) + 1
        for row in range(count):
            for key in range(16):
                filters[filter_offsets[lane] + row, key] = min(exact[row][key] * 255 // full_scale, 255)
    return filter_array, offset_array, limit_array


def find_passing_windows(
    const uint8_t[::1] codes, const int64_t[::1] offsets, int64_t first, int64_t last,
    const int32_t[:, ::1] costs, const int64_t[::1] lane_offsets, const int64_t[::1] cost_limits,
    const uint8_t[:, ::1] filters, const int64_t[::1] filter_offsets, const int64_t[::1] scaled_limits,
    uint64_t[::1] records,
):
    """Write ``(start - first) << 44 | lane << 24 | cost`` to `records` for each window within its cost limit.

    Return the number of records, or -1 if `records` is too short.
    """
    cdef uint8_t keys[2 * PLANE_LENGTH]
    cdef const uint8_t *lane_filters
    cdef const int32_t *lane_costs
    cdef const uint8_t *residues
    cdef int stride = costs.shape[1], vector
    cdef int64_t tile = first, window_count, residue_count, count, i, lane, width, start, cost
    cdef int64_t record_count = 0
    cdef bytes_t sums[VECTOR_COUNT]
    cdef uint64_t bits
    with nogil:
        memset(keys, 0, sizeof(keys))
        while tile < last:
            residues = &codes[tile]
            window_count = min(<int64_t> TILE_LENGTH, last - tile)
            residue_count = min(window_count + MAX_WIDTH, codes.shape[0] - tile)
            encode_keys(residues, residue_count, stride != 5, keys)
            for lane in range(cost_limits.shape[0]):
                width = lane_offsets[lane + 1] - lane_offsets[lane]
                lane_filters, lane_costs = &filters[filter_offsets[lane], 0], &costs[lane_offsets[lane], 0]
                count, i = filter_offsets[lane + 1] - filter_offsets[lane], 0
                while cost_limits[lane] >= 0:
                    if count > MAX_NARROW_FILTER_COUNT:
                        i = find_wide_candidates(
                            keys, stride != 5, i, window_count, lane_filters, count, scaled_limits[lane], sums
                        )
                    elif stride == 5:
                        i = find_narrow_candidates(keys, False, i, window_count, lane_filters, count, sums)
                    else:
                        i = find_narrow_candidates(keys, True, i, window_count, lane_filters, count, sums)
                    if i >= window_count:
                        break
                    for vector in range(VECTOR_COUNT):
                        bits = bytes_below_255(sums[vector])
                        while bits:
                            start = i + vector * BYTES + lowest_bit(bits) // BYTES_BITS
                            bits &= bits - 1
                            if start >= window_count or start + width > residue_count:
                                break
                            if residues[start] == stride - 1:
                                continue
                            cost = compute_window_cost(residues + start, lane_costs, width, stride)
                            if cost > cost_limits[lane]:
                                continue
                            start += tile
                            if start + width > find_sequence_end(&offsets[0], offsets.shape[0], start):
                                continue
                            if record_count == records.shape[0]:
                                with gil:
                                    return -1
                            records[record_count] = <uint64_t> (start - first) << 44 | lane << 24 | cost
                            record_count += 1
                    i += VECTOR_COUNT * BYTES
            tile += TILE_LENGTH
    return record_count


cdef void encode_keys(const uint8_t *residues, int64_t count, bint is_protein, uint8_t *keys) noexcept nogil:
    cdef int64_t i
    if is_protein:
        for i in range(count):
            keys[i] = residues[i] + 1 if residues[i] < 10 else 0
            keys[PLANE_LENGTH + i] = 0 if residues[i] < 10 else residues[i] - 9
    else:
        for i in range(count - 1):
            keys[i] = (residues[i] & 3) << 2 | residues[i + 1] & 3
        keys[count - 1] = (residues[count - 1] & 3) << 2


cdef inline int64_t find_narrow_candidates(
    const uint8_t *keys, bint is_protein, int64_t start, int64_t window_count, const uint8_t *filters,
    int64_t filter_count, bytes_t *output,
) noexcept nogil:
    """Return the start of the next block of windows with a candidate, whose byte in `output` is below 255."""
    cdef bytes_t sums[VECTOR_COUNT]
    cdef int vector
    while start < window_count:
        sum_filters(keys + start, is_protein, filters, filter_count, VECTOR_COUNT, sums)
        if has_candidate(sums):
            for vector in range(VECTOR_COUNT):
                output[vector] = sums[vector]
            break
        start += VECTOR_COUNT * BYTES
    return start


cdef inline int64_t find_wide_candidates(
    const uint8_t *keys, bint is_protein, int64_t start, int64_t window_count, const uint8_t *filters,
    int64_t filter_count, int scaled_limit, bytes_t *output,
) noexcept nogil:
    """As `find_narrow_candidates`, for a wide lane."""
    cdef totals_t totals[WIDE_VECTOR_COUNT]
    cdef bytes_t sums[WIDE_VECTOR_COUNT]
    cdef int64_t group, row, half, vector
    while start < window_count:
        for half in range(2):
            for vector in range(WIDE_VECTOR_COUNT):
                totals[vector] = totals_zero()
            for group in range(filter_count // FILTERS_PER_GROUP):
                row = group * FILTERS_PER_GROUP
                sum_filters(
                    keys + start + half * WIDE_VECTOR_COUNT * BYTES + get_key_offset(row, is_protein),
                    is_protein, filters + 16 * row, FILTERS_PER_GROUP, WIDE_VECTOR_COUNT, sums,
                )
                for vector in range(WIDE_VECTOR_COUNT):
                    totals[vector] = totals_add(totals[vector], sums[vector])
            for vector in range(WIDE_VECTOR_COUNT):
                output[half * WIDE_VECTOR_COUNT + vector] = totals_exceed(totals[vector], scaled_limit)
        if has_candidate(output):
            break
        start += VECTOR_COUNT * BYTES
    return start


cdef inline int64_t get_key_offset(int64_t row, bint is_protein) noexcept nogil:
    return (row >> 1) + (row & 1) * PLANE_LENGTH if is_protein else 2 * row


cdef inline void sum_filters(
    const uint8_t *keys, bint is_protein, const uint8_t *filters, int64_t filter_count, int vector_count,
    bytes_t *sums,
) noexcept nogil:
    cdef bytes_t table = bytes_table(filters)
    cdef const uint8_t *row_keys
    cdef int64_t row, vector
    for vector in range(vector_count):
        sums[vector] = bytes_look_up(table, bytes_load(keys + vector * BYTES))
    for row in range(1, filter_count):
        table, row_keys = bytes_table(filters + 16 * row), keys + get_key_offset(row, is_protein)
        for vector in range(vector_count):
            sums[vector] = bytes_add(
                sums[vector], bytes_look_up(table, bytes_load(row_keys + vector * BYTES))
            )


cdef inline bint has_candidate(const bytes_t *sums) noexcept nogil:
    cdef bytes_t minimum = sums[0]
    cdef int vector
    for vector in range(1, VECTOR_COUNT):
        minimum = bytes_min(minimum, sums[vector])
    return bytes_below_255(minimum) != 0


cdef inline int64_t find_sequence_end(const int64_t *offsets, int64_t count, int64_t position) noexcept nogil:
    """Return the first of `offsets` that is greater than `position`."""
    cdef int64_t low = 0, half
    while count > 1:
        half = count >> 1
        low += half if offsets[low + half] <= position else 0
        count -= half
    return offsets[low + 1]
