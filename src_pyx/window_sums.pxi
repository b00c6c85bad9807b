# The exact sum of the odds of all windows in each sequence, without a list of those windows.


cdef inline double sum_segment_odds(
    const Data* data, const Profile* profile, const int64_t* segment, const double* tables,
    const double* inverse_weights, int width, int table_count
) noexcept nogil:
    cdef Py_ssize_t size = get_table_size(data), step = data.key_length, table, start
    cdef Py_ssize_t shift = get_profile_shift(data, profile, segment[2], width), last = width - data.order - 1
    cdef const uint8_t* keys = data.keys
    cdef pair odds, total = pair_of(0, 0)
    cdef double product = 1
    if data.order and segment[1] - segment[0] >= width:
        product = multiply_transitions(data, keys + segment[0], width - 1)
    for start in range(segment[0], segment[1] - width + 1):
        odds = pair_load(tables + 2 * keys[start])
        for table in range(1, table_count):
            odds = pair_mul(odds, pair_load(tables + table * size + 2 * keys[start + table * step]))
        if profile.weights != NULL:
            odds = pair_mul(odds, get_position_weights(data, profile, start + shift))
        if data.order:
            # The product of the transitions slides along the segment.
            odds = pair_scale(odds, min(MAX_WINDOW_WEIGHT, product * (
                data.transition_weights[keys[start + last]] * data.initial_weights[keys[start]])))
            product *= data.transition_weights[keys[start + last]] * inverse_weights[keys[start]]
        total = pair_add(total, odds)
    return pair_sum(pair_mul(total, pair_of(1, data.strand_count - 1)))


def sum_odds(windows, const double[:, ::1] matrix, profile):
    cdef Data data = read_data(windows)
    cdef Profile weights = read_profile(profile)
    cdef int width = matrix.shape[0], table_count = (width - 1) // data.key_length + 1
    cdef const double[::1] inverse_weights = 1 / windows.background.weight_factors[1]
    cdef double[::1] table_view = np.empty(table_count * get_table_size(&data))
    cdef const double* inverses = &inverse_weights[0]
    cdef double* tables = &table_view[0]
    build_odds_tables(&data, &matrix[0, 0], width, table_count, tables)
    segment_odds, sums = np.empty(data.segment_count), np.zeros((2, data.sequence_count))
    cdef double[::1] odds = segment_odds
    cdef double[:, ::1] totals = sums
    cdef double* cumulative = accumulate_profile(&data, &weights)
    cdef const int64_t* segment
    cdef Py_ssize_t index
    if cumulative == NULL:
        raise MemoryError
    with nogil:
        for index in prange(data.segment_count, num_threads=data.threads, schedule="static"):
            segment = data.segments + 3 * index
            # Each call is compiled for its constant number of tables.
            if table_count == 2:
                odds[index] = sum_segment_odds(&data, &weights, segment, tables, inverses, width, 2)
            elif table_count == 3:
                odds[index] = sum_segment_odds(&data, &weights, segment, tables, inverses, width, 3)
            else:
                odds[index] = sum_segment_odds(&data, &weights, segment, tables, inverses, width, table_count)
        for index in range(data.segment_count):
            segment = data.segments + 3 * index
            totals[0, segment[2]] += odds[index]
            totals[1, segment[2]] += sum_position_weights(&data, &weights, cumulative, segment, width)
    free(cumulative)
    return sums
