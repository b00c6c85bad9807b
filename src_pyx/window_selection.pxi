# Selection of the windows whose odds under a matrix reach a threshold on either strand.
#
# The filter adds byte costs, BYTES windows at a time, with one table lookup per low nibble of a key. Costs
# are rounded down, so it keeps a superset of the windows above the threshold. The later passes have no
# branch that depends on the data, and each is a loop of its own, because a load can wait for the addresses
# of all earlier stores.

from cython.parallel cimport prange
from libc.math cimport log
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcpy, memset

cdef extern from "simd_int.h" nogil:
    enum: BYTES, BYTES_BITS
    ctypedef struct bytes_t:
        pass
    bytes_t bytes_zero()
    bytes_t bytes_load(const uint8_t*)
    bytes_t bytes_low_nibbles(bytes_t)
    bytes_t bytes_table(const uint8_t*)
    bytes_t bytes_look_up(bytes_t, bytes_t)
    bytes_t bytes_add(bytes_t, bytes_t)
    bytes_t bytes_min(bytes_t, bytes_t)
    uint64_t bytes_below_255(bytes_t)
    int lowest_bit(uint64_t)

cdef enum:
    MAX_WIDTH = 104
    MAX_BASE = 21  # residues of the largest alphabet, and the unknown residue
    NIBBLE_COUNT = 16
    VECTOR_COUNT = 2  # vectors that share one load of a table
    MASK_COUNT = 256  # vectors in a block
    MIN_PART_SIZE = 1 << 18  # positions that one thread filters
    MAX_PART_COUNT = 16

cdef struct Data:
    const uint8_t* codes
    const uint8_t* keys
    const int64_t* offsets
    const int64_t* segments  # rows of (start, end, sequence index)
    const uint64_t* segment_index
    const double* initial_weights
    const double* transition_weights
    const double* background  # shape (columns, alphabet size)
    Py_ssize_t sequence_count, segment_count, background_stride
    int alphabet_size, strand_count, order, key_length, threads

cdef struct Filter:
    uint8_t tables[MAX_WIDTH * 2 * NIBBLE_COUNT]  # a pair (forward, reverse) per informative nibble
    int columns[MAX_WIDTH]  # of each pair of tables
    int table_count, width

cdef struct Window:
    int32_t start, segment

cdef struct WindowList:
    Window* windows
    Py_ssize_t count, capacity


cdef Data read_data(windows):
    """Return pointers into the arrays of a WindowSet, which must outlive them."""
    cdef const uint8_t[::1] codes = windows.data.codes, keys = windows.keys
    cdef const int64_t[::1] offsets = windows.data.offsets
    cdef const int64_t[:, ::1] segments = windows.segments
    cdef const uint64_t[::1] segment_index = windows.segment_index
    cdef const double[:, ::1] background = windows.background.column_frequencies
    cdef const double[:, ::1] factors = windows.background.weight_factors
    return Data(
        &codes[0], &keys[0], &offsets[0], &segments[0, 0], &segment_index[0], &factors[0, 0], &factors[1, 0],
        &background[0, 0], offsets.shape[0] - 1, segments.shape[0], background.shape[1] * windows.anchored,
        background.shape[1], 1 + windows.data.both_strands, windows.background.order, windows.key_length,
        windows.data.threads
    )


cdef int reserve_windows(WindowList* selected, Py_ssize_t count) noexcept nogil:
    if selected.count + count < selected.capacity:
        return 0
    selected.capacity = 2 * (selected.count + count) + 1024
    cdef void* windows = realloc(selected.windows, selected.capacity * sizeof(Window))
    if windows == NULL:
        return 1
    selected.windows = <Window*>windows
    return 0


cdef void build_filter(
    const Data* data, const double* matrix, int width, double min_odds, Filter* result
) noexcept nogil:
    cdef uint8_t* tables = result.tables
    cdef double costs[MAX_WIDTH + 1][2][MAX_BASE]
    cdef int size = data.alphabet_size, nibble_length = 2 if size == 4 else 1, count = 0
    cdef int column, code, strand, key, total
    cdef double budget = -log(min_odds), maximum, cost
    memset(costs[width], 0, sizeof(costs[0]))
    for column in range(width):
        maximum = -1e300
        for code in range(size):
            costs[column][0][code] = log(matrix[column * size + code] / data.background[code])
            maximum = max(maximum, costs[column][0][code])
        budget += maximum
        for code in range(size):
            costs[column][0][code] = maximum - costs[column][0][code]
            costs[width - 1 - column][1][size - 1 - code] = costs[column][0][code]
    cdef double scale = 254 / max(budget, 1.0)
    for column in range((width + nibble_length - 1) // nibble_length):
        column *= nibble_length
        total = 0
        for strand in range(data.strand_count):
            for key in range(NIBBLE_COUNT):
                if size == 4:
                    cost = costs[column][strand][key % 4] + costs[column + 1][strand][key // 4]
                elif key + NIBBLE_COUNT < size:
                    cost = min(costs[column][strand][key], costs[column][strand][key + NIBBLE_COUNT])
                else:
                    cost = costs[column][strand][key]
                tables[(2 * count + strand) * NIBBLE_COUNT + key] = <uint8_t>min(255.0, cost * scale)
                total += tables[(2 * count + strand) * NIBBLE_COUNT + key]
        result.columns[count] = column
        count += total > 0
    result.table_count, result.width = count, width


cdef inline void filter_block(
    const uint8_t* keys, const Filter* filters, int strand_count, int mask_count, uint64_t* masks
) noexcept nogil:
    """Write a bit mask of the windows that pass, for at least `mask_count` vectors."""
    cdef bytes_t costs[2][VECTOR_COUNT]
    cdef bytes_t lookups[2]
    cdef bytes_t nibbles
    cdef Py_ssize_t _step, vector, strand, index
    for _step in range((mask_count + VECTOR_COUNT - 1) // VECTOR_COUNT):
        for vector in range(VECTOR_COUNT):
            costs[0][vector] = costs[1][vector] = bytes_zero()
        for index in range(filters.table_count):
            for strand in range(strand_count):
                lookups[strand] = bytes_table(filters.tables + (2 * index + strand) * NIBBLE_COUNT)
            for vector in range(VECTOR_COUNT):
                nibbles = bytes_low_nibbles(bytes_load(keys + filters.columns[index] + vector * BYTES))
                for strand in range(strand_count):
                    costs[strand][vector] = bytes_add(
                        costs[strand][vector], bytes_look_up(lookups[strand], nibbles)
                    )
        for vector in range(VECTOR_COUNT):
            masks[vector] = bytes_below_255(bytes_min(costs[0][vector], costs[strand_count - 1][vector]))
        keys, masks = keys + VECTOR_COUNT * BYTES, masks + VECTOR_COUNT


cdef inline int count_bits(uint32_t bits) noexcept nogil:
    bits -= bits >> 1 & 0x55555555U
    bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U)
    return (bits + (bits >> 4) & 0x0F0F0F0FU) * 0x01010101U >> 24


cdef Py_ssize_t list_block_windows(
    const Data* data, uint64_t* masks, int mask_count, int32_t first, int width, Window* windows
) noexcept nogil:
    """Write the windows of `masks` that lie within a segment, and return their number."""
    cdef int32_t firsts[MASK_COUNT]
    cdef Py_ssize_t index, nonzero_count = 0, hit_count = 0, count = 0, end
    cdef uint64_t bits, is_empty, entry
    cdef Window window
    # The index can cover further segments, of a set whose first sequences these are.
    cdef int64_t last_end = data.segments[3 * data.segment_count - 2]
    for index in range(mask_count):
        masks[nonzero_count] = bits = masks[index]
        firsts[nonzero_count] = first + index * BYTES
        nonzero_count += bits != 0
    index, bits = 0, masks[0]
    while index < nonzero_count:
        windows[hit_count].start = firsts[index] + <uint32_t>lowest_bit(bits) // BYTES_BITS
        hit_count, bits = hit_count + 1, bits & bits - 1
        is_empty = bits == 0
        bits |= masks[index + 1] & -is_empty
        index += is_empty
    for index in range(hit_count):
        window.start = windows[index].start
        entry = data.segment_index[window.start >> 5]
        window.segment = (entry >> 32) + count_bits(<uint32_t>entry << 31 - (window.start & 31)) - 1
        end = min(data.segments[3 * window.segment + 1], last_end)
        windows[index].segment = window.segment | -(window.start + width > end)
    for index in range(hit_count):
        windows[count] = window = windows[index]
        count += window.segment >= 0
    return count


cdef int filter_windows(
    const Data* data, const Filter* filters, int64_t start, int64_t stop, WindowList* selected
) noexcept nogil:
    """Add the windows that pass, in whole vectors from `start` to `stop`. Return 1 if out of memory."""
    cdef uint64_t masks[MASK_COUNT + 1]
    cdef int mask_count
    memset(masks, 0, sizeof(masks))
    while start < stop:
        mask_count = min(<int64_t>MASK_COUNT, (stop - 1 - start) // BYTES + 1)
        if reserve_windows(selected, mask_count * BYTES):
            return 1
        # Each call is compiled for its constant number of strands.
        if data.strand_count == 2:
            filter_block(data.keys + start, filters, 2, mask_count, masks)
        else:
            filter_block(data.keys + start, filters, 1, mask_count, masks)
        selected.count += list_block_windows(
            data, masks, mask_count, <int32_t>start, filters.width, selected.windows + selected.count
        )
        start += mask_count * BYTES
    return 0


cdef int select_windows(
    const Data* data, const double* matrix, int width, double min_odds, WindowList* selected
) noexcept nogil:
    """Fill `selected` in the order of the sequences. With `min_odds` of 0, every valid window is selected.

    Return 0 unless out of memory.
    """
    cdef const int64_t* segment
    cdef int64_t start, index
    if min_odds == 0 or not data.segment_count:
        for index in range(data.segment_count):
            segment = data.segments + 3 * index
            if reserve_windows(selected, segment[1] - segment[0]):
                return 1
            for start in range(segment[0], segment[1] - width + 1):
                selected.windows[selected.count] = Window(<int32_t>start, <int32_t>index)
                selected.count += 1
        return 0
    cdef Filter filters
    cdef int64_t first = data.segments[0], stop = data.segments[3 * data.segment_count - 2] - width + 1
    cdef int part_count = min((stop - first) // MIN_PART_SIZE, min(data.threads, MAX_PART_COUNT)), status = 0
    build_filter(data, matrix, width, min_odds, &filters)
    if part_count < 2:
        return filter_windows(data, &filters, first, stop, selected)
    cdef WindowList parts[MAX_PART_COUNT]
    cdef int64_t size = ((stop - first) // (part_count * BYTES) + 1) * BYTES
    memset(parts, 0, sizeof(parts))
    for index in prange(part_count, num_threads=part_count):
        start = first + index * size
        status += filter_windows(data, &filters, start, min(start + size, stop), &parts[index])
    for index in range(part_count):
        status += reserve_windows(selected, parts[index].count)
        if not status:
            size = parts[index].count * sizeof(Window)
            memcpy(selected.windows + selected.count, parts[index].windows, size)
            selected.count += parts[index].count
        free(parts[index].windows)
    return status
