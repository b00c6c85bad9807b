# The odds of windows under a matrix. A pair holds the values of the forward and of the reverse strand.

cdef extern from "simd_float.h" nogil:
    ctypedef struct pair:
        pass
    pair pair_of(double, double)
    pair pair_load(const double*)
    void pair_store(double*, pair)
    pair pair_add(pair, pair)
    pair pair_mul(pair, pair)
    pair pair_scale(pair, double)
    double pair_sum(pair)

cdef enum:
    KEYS_PER_WORD = 4
    MIN_GATHERED_COUNT = 4_000  # windows per thread

# Bounds P0 / Pk, so that a k-mer which the background lacks cannot dominate a sequence.
cdef double MAX_WINDOW_WEIGHT = 1e6
# The mean odds that replace the windows below `min_odds`. They keep z finite at lambda = 1.
cdef double PRUNED_ODDS = 0.01

cdef struct Profile:
    const double* weights  # shape (2, length), or NULL if flat
    Py_ssize_t length
    double anchor

cdef struct WindowOdds:
    # A row is a sequence with a selected window.
    Py_ssize_t count, row_count
    int width, word_count, table_size
    double pruned_mean, absent_mean  # what the mean odds of a row start from, and those of another sequence
    Window* windows
    int32_t* rows  # per window
    uint32_t* words  # per window, its keys
    double* weights  # a pair per window: the position weight times P0 / Pk
    double* odds  # a pair per window, times its weights
    double* tables  # a pair per key of a word, and per value of that key
    int32_t* sequences  # per row
    double* normalizers  # per row: 1 / the sum of the position weights of all its windows
    double* means  # per row


cdef inline int count_words(const Data* data, int width) noexcept nogil:
    return (width - 1) // (KEYS_PER_WORD * data.key_length) + 1


cdef inline int get_table_size(const Data* data) noexcept nogil:
    """Return the number of doubles in the table of one key."""
    return 2 * (256 if data.key_length == 4 else data.alphabet_size + 1)


cdef inline pair get_odds(
    const Data* data, const double* matrix, int width, int column, int code
) noexcept nogil:
    cdef int size = data.alphabet_size, other = (width - column) * size - 1 - code
    if column >= width or code == size:
        return pair_of(1, 1)
    return pair_of(
        matrix[column * size + code] / data.background[column * data.background_stride + code],
        matrix[other] / data.background[size - 1 - code],
    )


cdef void build_odds_tables(
    const Data* data, const double* matrix, int width, int table_count, double* tables
) noexcept nogil:
    """For each key of a window, write the product of the odds of its columns at each value of that key."""
    cdef pair odds[4][4]
    cdef pair halves[2][NIBBLE_COUNT]
    cdef int index, column, code, low, high
    for index in range(table_count):
        if data.key_length == 1:
            for code in range(data.alphabet_size + 1):
                pair_store(tables + 2 * code, get_odds(data, matrix, width, index, code))
        else:
            for column in range(4):
                for code in range(4):
                    odds[column][code] = get_odds(data, matrix, width, 4 * index + column, code)
            for code in range(NIBBLE_COUNT):
                halves[0][code] = pair_mul(odds[0][code & 3], odds[1][code >> 2])
                halves[1][code] = pair_mul(odds[2][code & 3], odds[3][code >> 2])
            for high in range(NIBBLE_COUNT):
                for low in range(NIBBLE_COUNT):
                    code = NIBBLE_COUNT * high + low
                    pair_store(tables + 2 * code, pair_mul(halves[0][low], halves[1][high]))
        tables += get_table_size(data)


cdef inline int64_t get_profile_shift(
    const Data* data, const Profile* profile, int64_t sequence, int width
) noexcept nogil:
    """Return the value that converts a window's offset in `codes` to the index of its center in `profile`."""
    cdef int64_t length = data.offsets[sequence + 1] - data.offsets[sequence]
    return <int64_t>(profile.anchor * (profile.length - length)) + width // 2 - data.offsets[sequence]


cdef inline pair get_position_weights(const Data* data, const Profile* profile, int64_t index) noexcept nogil:
    if profile.weights == NULL:
        return pair_of(1, data.strand_count - 1)
    return pair_of(profile.weights[index], profile.weights[profile.length + index] * (data.strand_count - 1))


cdef double* accumulate_profile(const Data* data, const Profile* profile) noexcept nogil:
    """Return the cumulative sums of the position weights, which the caller must free, or NULL."""
    cdef double* cumulative = <double*>calloc(profile.length + 1, sizeof(double))
    cdef Py_ssize_t index
    for index in range(profile.length if cumulative != NULL else 0):
        cumulative[index + 1] = cumulative[index] + pair_sum(get_position_weights(data, profile, index))
    return cumulative


cdef inline double sum_position_weights(
    const Data* data, const Profile* profile, const double* cumulative, const int64_t* segment, int width
) noexcept nogil:
    """Return the sum of the position weights over the strands and windows of one segment."""
    cdef int64_t count = max(segment[1] - segment[0] - width + 1, 0), first
    if profile.weights == NULL or not count:
        return count * data.strand_count
    first = segment[0] + get_profile_shift(data, profile, segment[2], width)
    return cumulative[first + count] - cumulative[first]


cdef inline double multiply_transitions(const Data* data, const uint8_t* keys, int width) noexcept nogil:
    cdef double even = 1, odd = 1
    cdef Py_ssize_t index, count = width - data.order
    for index in range(count >> 1):
        even *= data.transition_weights[keys[2 * index]]
        odd *= data.transition_weights[keys[2 * index + 1]]
    return even * odd * (data.transition_weights[keys[count - 1]] if count & 1 else 1)


cdef inline void gather_window(
    const Data* data, const Profile* profile, const WindowOdds* selected, Py_ssize_t index
) noexcept nogil:
    """Write the keys and the weights of one window, and its sequence index in place of its row."""
    cdef Window window = selected.windows[index]
    cdef const uint8_t* keys = data.keys + window.start
    cdef Py_ssize_t word, step = data.key_length, position = 0
    cdef int64_t sequence = data.segments[3 * window.segment + 2]
    cdef double weight = 1
    if data.order:
        weight = data.initial_weights[keys[0]] * multiply_transitions(data, keys, selected.width)
        weight = min(MAX_WINDOW_WEIGHT, weight)
    if profile.weights != NULL:
        position = window.start + get_profile_shift(data, profile, sequence, selected.width)
    cdef pair weights = get_position_weights(data, profile, position)
    pair_store(selected.weights + 2 * index, pair_scale(weights, weight))
    cdef uint32_t* words = selected.words + index * selected.word_count
    for word in range(selected.word_count):
        words[word] = keys[0] | keys[step] << 8 | keys[2 * step] << 16 | <uint32_t>keys[3 * step] << 24
        keys += KEYS_PER_WORD * step
    selected.rows[index] = sequence


cdef void gather_windows(
    const Data* data, const Profile* profile, const double* cumulative, WindowOdds* selected
) noexcept nogil:
    """Write the keys, the weights and the row of each window, and the normalizer of each row."""
    cdef const Window* windows = selected.windows
    cdef const int64_t* segment
    cdef int32_t* rows = selected.rows
    cdef int32_t* sequences = selected.sequences
    cdef Py_ssize_t index, row = -1, sequence = -1
    cdef int width = selected.width, threads = max(1, min(data.threads, selected.count // MIN_GATHERED_COUNT))
    cdef double total
    for index in prange(selected.count, num_threads=threads, schedule="static"):
        gather_window(data, profile, selected, index)
    for index in range(selected.count):
        row += rows[index] != sequence
        sequence, rows[index] = rows[index], row
    selected.row_count = row + 1
    for index in range(selected.count):
        sequences[rows[index]] = windows[index].segment
    for row in range(selected.row_count):
        segment = data.segments + 3 * sequences[row]
        sequences[row] = sequence = segment[2]
        while segment > data.segments and (segment - 3)[2] == sequence:
            segment -= 3
        total = 0
        while segment < data.segments + 3 * data.segment_count and segment[2] == sequence:
            total += sum_position_weights(data, profile, cumulative, segment, width)
            segment += 3
        selected.normalizers[row] = 1 / total


cdef int create_window_odds(
    const Data* data, const Profile* profile, const double* matrix, int width, double min_odds,
    Py_ssize_t extra_row_count, WindowOdds* selected
) noexcept nogil:
    """Select the windows of `matrix`. Return 0 unless out of memory. `free_window_odds` must follow."""
    cdef WindowList windows = WindowList(NULL, 0, 0)
    cdef int status = select_windows(data, matrix, width, min_odds, &windows)
    cdef Py_ssize_t count = windows.count, row_capacity = min(count, data.sequence_count) + extra_row_count
    selected.windows, selected.count, selected.width = windows.windows, count, width
    selected.word_count, selected.table_size = count_words(data, width), get_table_size(data)
    selected.pruned_mean = PRUNED_ODDS * (min_odds > 0)
    selected.absent_mean = PRUNED_ODDS if min_odds > 0 else 1
    cdef Py_ssize_t table_size = KEYS_PER_WORD * selected.word_count * selected.table_size
    selected.tables = <double*>malloc(
        sizeof(double) * (table_size + 4 * count + 2 * row_capacity)
        + sizeof(int32_t) * ((1 + selected.word_count) * count + row_capacity)
    )
    cdef double* cumulative = accumulate_profile(data, profile)
    if selected.tables == NULL or cumulative == NULL:
        status = 1
    if not status:
        selected.weights = selected.tables + table_size
        selected.odds, selected.normalizers = selected.weights + 2 * count, selected.weights + 4 * count
        selected.means = selected.normalizers + row_capacity
        selected.rows = <int32_t*>(selected.means + row_capacity)
        selected.sequences = selected.rows + count
        selected.words = <uint32_t*>(selected.sequences + row_capacity)
        gather_windows(data, profile, cumulative, selected)
    free(cumulative)
    return status


cdef void free_window_odds(WindowOdds* selected) noexcept nogil:
    free(selected.windows)
    free(selected.tables)


cdef inline pair look_up_word(const double* tables, Py_ssize_t size, uint32_t word) noexcept nogil:
    cdef pair odds[KEYS_PER_WORD]
    cdef Py_ssize_t key
    for key in range(KEYS_PER_WORD):
        odds[key] = pair_load(tables + key * size + 2 * (word >> 8 * key & 255))
    return pair_mul(pair_mul(odds[0], odds[1]), pair_mul(odds[2], odds[3]))


cdef void compute_mean_odds(
    const Data* data, const double* matrix, const WindowOdds* selected
) noexcept nogil:
    """The forward pass: the odds of each window, and mu of each row."""
    cdef WindowOdds local = selected[0]  # A copy, which no store in the loop can alias.
    cdef Py_ssize_t index, word, size = local.table_size
    cdef const uint32_t* words = local.words
    cdef pair odds
    build_odds_tables(data, matrix, local.width, KEYS_PER_WORD * local.word_count, local.tables)
    memset(local.means, 0, local.row_count * sizeof(double))
    for index in range(local.count):
        odds = pair_mul(pair_load(local.weights + 2 * index), look_up_word(local.tables, size, words[0]))
        for word in range(1, local.word_count):
            odds = pair_mul(odds, look_up_word(local.tables + KEYS_PER_WORD * word * size, size, words[word]))
        words += local.word_count
        pair_store(local.odds + 2 * index, odds)
        local.means[local.rows[index]] += pair_sum(odds)
    for index in range(local.row_count):
        local.means[index] = local.means[index] * local.normalizers[index] + local.pruned_mean


cdef void count_weighted_residues(
    const Data* data, const WindowOdds* selected, const double* factors, double* counts
) noexcept nogil:
    """The backward pass: add each window's odds, times its row's factor, to the counts of its residues."""
    cdef WindowOdds local = selected[0]
    cdef Py_ssize_t index, size = local.table_size
    cdef int _word, key, column, code, low, high, alphabet_size = data.alphabet_size
    cdef const uint32_t* words = local.words
    cdef uint32_t word
    cdef double* table
    cdef double* entry
    cdef pair weight
    memset(local.tables, 0, KEYS_PER_WORD * local.word_count * size * sizeof(double))
    for index in range(local.count):
        weight = pair_scale(pair_load(local.odds + 2 * index), factors[local.rows[index]])
        table = local.tables
        for _word in range(local.word_count):
            word, words = words[0], words + 1
            for key in range(KEYS_PER_WORD):
                entry, table = table + 2 * (word >> 8 * key & 255), table + size
                pair_store(entry, pair_add(pair_load(entry), weight))

    cdef double nibbles[2][NIBBLE_COUNT][2]
    for column in range(local.width):
        table = local.tables + column // data.key_length * size
        if data.key_length == 4 and not column % 4:
            memset(nibbles, 0, sizeof(nibbles))
            for high in range(NIBBLE_COUNT):
                for low in range(NIBBLE_COUNT):
                    weight = pair_load(table + 2 * (NIBBLE_COUNT * high + low))
                    pair_store(nibbles[0][low], pair_add(pair_load(nibbles[0][low]), weight))
                    pair_store(nibbles[1][high], pair_add(pair_load(nibbles[1][high]), weight))
        for key in range(NIBBLE_COUNT if data.key_length == 4 else alphabet_size):
            entry, code = table + 2 * key, key
            if data.key_length == 4:
                entry, code = nibbles[column // 2 % 2][key], key >> 2 * (column % 2) & 3
            counts[column * alphabet_size + code] += entry[0]
            counts[(local.width - column) * alphabet_size - 1 - code] += entry[1]


cdef void compute_log_ratios(
    const double* means, Py_ssize_t count, double site_probability, double scale, float* scores
) noexcept nogil:
    """Write ``log(1 - lambda + lambda * scale * mu)`` for each of `means`."""
    cdef double intercept = 1 - site_probability + 1e-30, slope = site_probability * scale
    cdef Py_ssize_t index
    for index in range(count):
        scores[index] = compute_log(intercept + slope * means[index])


cdef void scatter_scores(
    const Data* data, const WindowOdds* selected, double site_probability, const float* scores, float* result
) noexcept nogil:
    """Write z of every sequence, from the `scores` of the rows."""
    cdef float absent_score
    cdef Py_ssize_t index
    compute_log_ratios(&selected.absent_mean, 1, site_probability, 1, &absent_score)
    for index in range(data.sequence_count):
        result[index] = absent_score
    for index in range(selected.row_count):
        result[selected.sequences[index]] = scores[index]


cdef Profile read_profile(profile):
    """Return a pointer into a PositionProfile, which must outlive it. None is the flat profile."""
    if profile is None:
        return Profile(NULL, 0, 0)
    cdef const double[:, ::1] weights = profile.weights
    return Profile(&weights[0, 0], weights.shape[1], profile.anchor)


def score_sequences(windows, const double[:, ::1] matrix, double site_probability, profile, double min_odds):
    cdef Data data = read_data(windows)
    cdef Profile weights = read_profile(profile)
    cdef WindowOdds selected
    scores = np.empty((2, data.sequence_count), np.float32)
    cdef float[:, ::1] view = scores
    cdef int status
    with nogil:
        status = create_window_odds(&data, &weights, &matrix[0, 0], matrix.shape[0], min_odds, 0, &selected)
        if not status:
            compute_mean_odds(&data, &matrix[0, 0], &selected)
            compute_log_ratios(selected.means, selected.row_count, site_probability, 1, &view[0, 0])
            scatter_scores(&data, &selected, site_probability, &view[0, 0], &view[1, 0])
        free_window_odds(&selected)
    if status:
        raise MemoryError
    return scores[1]


def list_windows(windows, const double[:, ::1] matrix, double min_odds):
    cdef Data data = read_data(windows)
    cdef Profile profile = read_profile(None)
    cdef WindowOdds selected
    cdef Py_ssize_t index, count = 0
    cdef int status
    cdef int64_t[::1] starts
    cdef double threshold = 0 if windows.anchored else min_odds
    data.order = 0
    with nogil:
        status = create_window_odds(&data, &profile, &matrix[0, 0], matrix.shape[0], threshold, 0, &selected)
    try:
        if status:
            raise MemoryError
        starts = result = np.empty(2 * selected.count + 1, np.int64)
        with nogil:
            compute_mean_odds(&data, &matrix[0, 0], &selected)
            for index in range(2 * selected.count):
                starts[count] = selected.windows[index // 2].start
                count += (selected.odds[index] >= min_odds) & (index % 2 < data.strand_count)
        return result[:count].copy()
    finally:
        free_window_odds(&selected)
