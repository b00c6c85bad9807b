# Each sequence's best window, for a block of lanes at once, with one table lookup per k-mer.
#
# A block has 16 lanes of saturating uint16 ("short") or 8 lanes of int32. Short blocks are exact below a cost
# of 65.535 bits, and give no locations. Each half of a short block that needs more for some sequence is
# "pending", and is repeated as an int32 block.
#
# A table covers k columns, and its rows are the nodes of the k-mer prefix tree in heap order. A leaf is a
# k-mer. An inner node stands for its prefix followed by an unknown residue.

cdef enum:
    ROW_SIZE = 32  # bytes
    NUCLEOTIDE_TABLE_SIZE = 10912  # k = 4: (1 + 4 + 16 + 64 + 256) * ROW_SIZE
    PROTEIN_TABLE_SIZE = 13472  # k = 2: (1 + 20 + 400) * ROW_SIZE
    SHORT_MAX = 65535
    MAX_SHORT_WIDTH = 28  # the best window of a wider motif often saturates
    BOTH_HALVES = 3
    SEPARATOR_LENGTH = 4  # unknown residues after each sequence

cdef struct Block:
    # Lane ``strand * capacity + slot`` is the motif ``motifs[slot]``.
    const int64_t *motifs
    int motif_count, capacity, strand_count, k
    int64_t min_width, table_count
    uint8_t *tables

cdef struct Span:
    # The arguments of `find_best_windows`. `pending_halves` has a bit mask for each sequence.
    const uint16_t *kmers
    const int64_t *offsets
    int64_t first, last, sequence_count
    uint8_t *pending_halves
    float *scores
    int32_t *locations
    const int64_t *max_scores
    const int64_t *cost_limits
    int score_scale


def find_best_windows(
    const uint8_t[::1] codes, const int64_t[::1] offsets, int64_t first, int64_t last,
    const int32_t[:, ::1] costs, const int64_t[::1] lane_offsets, const int64_t[::1] max_scores,
    const int64_t[::1] cost_limits, int score_scale, const int64_t[::1] order, int strand_count,
    int max_width, float[:, ::1] scores, int32_t[:, ::1] locations,
):
    """Write each motif's best score in each sequence to `scores`, or -inf without a window within its limit.

    `order` lists the motifs by increasing width. Unless it is None, `locations` receives
    ``2 * (start - first) + is_reverse`` for each finite score, the lowest among ties.
    """
    cdef int64_t sequence_count = offsets.shape[0] - 1, int_capacity = 8 // strand_count, index, half
    cdef const uint16_t[::1] kmers = encode_kmers(codes, offsets, first, last, max_width, costs.shape[1] - 1)
    cdef uint8_t[::1] table_memory = np.empty((max_width // 2 + 1) * PROTEIN_TABLE_SIZE + 64, np.uint8)
    cdef uint8_t[::1] pending_halves = np.empty(sequence_count, np.uint8)
    cdef Span span
    span.kmers, span.offsets, span.pending_halves = &kmers[0], &offsets[0], &pending_halves[0]
    span.first, span.last, span.sequence_count = first, last, sequence_count
    span.max_scores, span.cost_limits, span.score_scale = &max_scores[0], &cost_limits[0], score_scale
    span.scores, span.locations = &scores[0, 0], NULL
    if locations is not None:
        span.locations = &locations[0, 0]
    cdef Block block
    block.strand_count, block.k = strand_count, 4 if costs.shape[1] == 5 else 2
    block.tables = &table_memory[0] + (-<size_t> &table_memory[0] & 63)
    cdef int pending_mask
    with nogil:
        for index in range((order.shape[0] + 2 * int_capacity - 1) // (2 * int_capacity)):
            select_motifs(&block, order, index, 2 * int_capacity, lane_offsets)
            pending_mask = BOTH_HALVES if block.motif_count > int_capacity else 1
            memset(span.pending_halves, pending_mask, sequence_count)
            if pending_mask == BOTH_HALVES and block.table_count * block.k <= MAX_SHORT_WIDTH:
                fill_tables(&block, costs, lane_offsets, True)
                if strand_count == 2:
                    pending_mask = scan_short_block(&block, &span, 8)
                else:
                    pending_mask = scan_short_block(&block, &span, 16)
            for half in range(2):
                if pending_mask >> half & 1:
                    select_motifs(&block, order, 2 * index + half, int_capacity, lane_offsets)
                    fill_tables(&block, costs, lane_offsets, False)
                    scan_int_block(&block, &span, half)


cdef inline int scan_short_block(const Block *block, const Span *span, int capacity) noexcept nogil:
    """Write the scores and `pending_halves` of each sequence, and return the union of the latter."""
    cdef uint16_t min_costs[16]
    cdef int32_t max_scores[16]
    cdef int32_t cost_limits[16]
    cdef int32_t half_bits[16]
    cdef float scores[16]
    cdef float *score_rows[16]
    cdef int64_t sequence, slot, motif, pending_count = 0, motif_count = block.motif_count
    cdef int32_t cost, keep_mask, pending, pending_mask = 0, scale = span.score_scale
    cdef int32_t min_pending_cost = 0 if span.locations else SHORT_MAX
    for slot in range(capacity):
        motif = block.motifs[min(slot, motif_count - 1)]
        max_scores[slot], score_rows[slot] = span.max_scores[motif], span.scores + motif * span.sequence_count
        cost_limits[slot] = span.cost_limits[motif] if slot < motif_count else -1
        half_bits[slot] = 1 + 2 * slot // capacity
    for sequence in range(span.sequence_count):
        if pending_count > 16 + sequence // 2:  # this pass saves nothing
            return BOTH_HALVES
        row_store(min_costs, find_minima(block, span, sequence, True))
        pending = 0
        for slot in range(capacity):  # without branches, so that it is vectorized: -1 / 0 gives -inf
            cost = min(min_costs[slot], min_costs[16 - capacity + slot])
            keep_mask = -<int32_t> (cost <= cost_limits[slot])
            pending |= half_bits[slot] & keep_mask & -<int32_t> (cost >= min_pending_cost)
            scores[slot] = <float> ((max_scores[slot] - cost) | ~keep_mask) / <float> (scale & keep_mask)
        for slot in range(motif_count):
            score_rows[slot][sequence] = scores[slot]
        span.pending_halves[sequence] = pending
        pending_mask |= pending
        pending_count += pending != 0
    return pending_mask


cdef void scan_int_block(const Block *block, const Span *span, int half) noexcept nogil:
    """Write the scores and locations of the sequences for which `half` is pending."""
    cdef int32_t min_costs[8]
    cdef int32_t locations[8]
    cdef int64_t sequence, slot, cell, cost, motif, reverse = block.capacity * (block.strand_count - 1)
    for sequence in range(span.sequence_count):
        if not span.pending_halves[sequence] >> half & 1:
            continue
        if span.locations:
            locate_minima(block, span, sequence, min_costs, locations)
        else:
            row_store(min_costs, find_minima(block, span, sequence, False))
        for slot in range(block.motif_count):
            motif, cost = block.motifs[slot], min(min_costs[slot], min_costs[reverse + slot])
            cell = motif * span.sequence_count + sequence
            span.scores[cell] = (span.max_scores[motif] - cost) / <float> span.score_scale
            if cost > span.cost_limits[motif]:
                span.scores[cell] = -INFINITY
            elif span.locations:
                span.locations[cell] = min(
                    locations[slot] if min_costs[slot] == cost else INT32_MAX,
                    locations[reverse + slot] + 1 if min_costs[reverse + slot] == cost else INT32_MAX,
                )


cdef void select_motifs(
    Block *block, const int64_t[::1] order, int64_t index, int capacity, const int64_t[::1] lane_offsets
) noexcept nogil:
    cdef int64_t start = index * capacity
    block.motifs, block.capacity = &order[start], capacity
    block.motif_count = min(<int64_t> capacity, order.shape[0] - start)
    cdef int64_t lane = block.motifs[0] * block.strand_count
    block.min_width = lane_offsets[lane + 1] - lane_offsets[lane]
    lane = block.motifs[block.motif_count - 1] * block.strand_count
    block.table_count = (lane_offsets[lane + 1] - lane_offsets[lane] + block.k - 1) // block.k


cdef encode_kmers(
    const uint8_t[::1] codes, const int64_t[::1] offsets, int64_t first, int64_t last, int max_width,
    int alphabet_size,
):
    """Return the byte offset of the table row for each position, with a separator after each sequence."""
    cdef int64_t count = last - first + SEPARATOR_LENGTH * (offsets.shape[0] + 1) + max_width
    cdef int64_t sequence, start, end, i
    cdef uint8_t[::1] residue_memory = np.full(count + 4, alphabet_size, np.uint8)
    result = np.empty(count, np.uint16)
    cdef uint16_t[::1] result_view = result
    cdef uint16_t *kmers = &result_view[0]
    cdef uint8_t *residues = &residue_memory[0]
    with nogil:
        for sequence in range(offsets.shape[0] - 1):
            start, end = max(offsets[sequence], first), min(offsets[sequence + 1], last + max_width)
            memcpy(residues + start - first + SEPARATOR_LENGTH * sequence, &codes[start], end - start)
        if alphabet_size == 4:
            for i in range(count):
                kmers[i] = find_tree_node(residues + i, 4, 4) * ROW_SIZE
        else:
            for i in range(count):
                kmers[i] = find_tree_node(residues + i, 2, 20) * ROW_SIZE
    return result


cdef inline uint16_t find_tree_node(const uint8_t *residues, int k, uint16_t alphabet_size) noexcept nogil:
    cdef uint16_t node = 0, known_mask = 0xFFFF
    cdef int depth
    for depth in range(k):
        known_mask &= -<uint16_t> (residues[depth] < alphabet_size)
        node += known_mask & (node * (alphabet_size - 1) + 1 + residues[depth])
    return node


cdef inline row_t add_rows(row_t a, row_t b, bint is_short) noexcept nogil:
    return shorts_add(a, b) if is_short else ints_add(a, b)


cdef inline row_t select_minimum(row_t a, row_t b, bint is_short) noexcept nogil:
    return shorts_min(a, b) if is_short else ints_min(a, b)


cdef inline void fill_tables(
    const Block *block, const int32_t[:, ::1] costs, const int64_t[::1] lane_offsets, bint is_short
) noexcept nogil:
    """Compute each lane's cost at each tree node of each table. Columns beyond a lane's width cost 0."""
    cdef int alphabet_size = costs.shape[1] - 1, slot, strand, residue, depth, node, level_start
    cdef int64_t table, lane, block_lane, column
    cdef uint16_t short_costs[21][16]
    cdef int32_t int_costs[21][8]
    cdef uint8_t *column_costs = <uint8_t *> short_costs if is_short else <uint8_t *> int_costs
    cdef uint8_t *rows
    cdef row_t prefix, total
    for table in range(block.table_count):
        rows = block.tables + table * (NUCLEOTIDE_TABLE_SIZE if block.k == 4 else PROTEIN_TABLE_SIZE)
        memset(rows, 0, ROW_SIZE)
        level_start = 0
        for depth in range(block.k):
            memset(column_costs, 0, (alphabet_size + 1) * ROW_SIZE)
            for strand in range(block.strand_count):
                for slot in range(block.motif_count):
                    lane = block.motifs[slot] * block.strand_count + strand
                    block_lane = strand * block.capacity + slot
                    column = lane_offsets[lane] + table * block.k + depth
                    for residue in range(alphabet_size + 1 if column < lane_offsets[lane + 1] else 0):
                        short_costs[residue][block_lane] = min(costs[column, residue], <int> SHORT_MAX)
                        if not is_short:
                            int_costs[residue][block_lane] = costs[column, residue]
            for node in range(level_start, level_start * alphabet_size + 1):
                prefix = row_load(rows + node * ROW_SIZE)
                for residue in range(alphabet_size):
                    total = add_rows(prefix, row_load(column_costs + residue * ROW_SIZE), is_short)
                    row_store(rows + (node * alphabet_size + 1 + residue) * ROW_SIZE, total)
                total = add_rows(prefix, row_load(column_costs + alphabet_size * ROW_SIZE), is_short)
                row_store(rows + node * ROW_SIZE, total)
            level_start = level_start * alphabet_size + 1


cdef inline row_t sum_tables(const Block *block, const uint16_t *kmers, bint is_short) noexcept nogil:
    """Return each lane's cost for the window at `kmers`."""
    cdef int64_t table, table_size = NUCLEOTIDE_TABLE_SIZE if block.k == 4 else PROTEIN_TABLE_SIZE
    cdef const uint8_t *tables = block.tables
    cdef row_t total = row_load(tables + kmers[0])
    for table in range(1, block.table_count):
        total = add_rows(total, row_load(tables + table * table_size + kmers[table * block.k]), is_short)
    return total


cdef inline int64_t get_first_start(const Span *span, int64_t sequence) noexcept nogil:
    return max(span.offsets[sequence], span.first) - span.first


cdef inline int64_t count_windows(const Block *block, const Span *span, int64_t sequence) noexcept nogil:
    cdef int64_t end = min(span.offsets[sequence + 1] - block.min_width + 1, span.last)
    return end - span.first - get_first_start(span, sequence)


cdef inline row_t find_minima(
    const Block *block, const Span *span, int64_t sequence, bint is_short
) noexcept nogil:
    """Return each lane's lowest cost in a sequence."""
    cdef const uint16_t *kmers = span.kmers + get_first_start(span, sequence) + SEPARATOR_LENGTH * sequence
    cdef int64_t start, window_count = count_windows(block, span, sequence)
    cdef int64_t table_count = block.table_count if block.k == 4 and window_count > 0 else 0
    # Each call is compiled for its constant table count.
    if table_count == 2:
        return reduce_pipelined(block.tables, kmers, window_count, 2, is_short)
    if table_count == 3:
        return reduce_pipelined(block.tables, kmers, window_count, 3, is_short)
    if table_count == 4:
        return reduce_pipelined(block.tables, kmers, window_count, 4, is_short)
    cdef row_t minimum = ints_of(-1 if is_short else INFINITE_COST)
    for start in range(window_count):
        minimum = select_minimum(minimum, sum_tables(block, kmers + start, is_short), is_short)
    return minimum


cdef inline row_t reduce_pipelined(
    const uint8_t *tables, const uint16_t *kmers, int64_t window_count, int table_count, bint is_short
) noexcept nogil:
    """Return the minimum over nucleotide windows, loading each 4-mer once for all the tables.

    ``partial[phase][i]`` sums tables 0 to i for the window that started 4 * i positions before the last
    4-mer of that phase. Up to 3 windows beyond `window_count` are included: they are windows of the same
    sequence, or they reach its separator.
    """
    cdef row_t partial[4][3]
    cdef row_t total, minimum = ints_of(-1 if is_short else INFINITE_COST)
    cdef const uint8_t *row
    cdef int64_t step
    cdef int phase, table
    for phase in range(4):
        for table in range(table_count - 1):
            partial[phase][table] = minimum
    for step in range((window_count + 3) // 4 + table_count - 1):
        for phase in range(4):
            row = tables + kmers[4 * step + phase]
            total = row_load(row + (table_count - 1) * NUCLEOTIDE_TABLE_SIZE)
            total = add_rows(partial[phase][table_count - 2], total, is_short)
            minimum = select_minimum(minimum, total, is_short)
            for table in range(table_count - 2, 0, -1):
                total = row_load(row + table * NUCLEOTIDE_TABLE_SIZE)
                partial[phase][table] = add_rows(partial[phase][table - 1], total, is_short)
            partial[phase][0] = row_load(row)
    return minimum


cdef void locate_minima(
    const Block *block, const Span *span, int64_t sequence, int32_t *min_costs, int32_t *locations
) noexcept nogil:
    """Write each int32 lane's lowest cost in a sequence, and ``2 * (start - first)`` for its first window."""
    cdef int64_t start, first_start = get_first_start(span, sequence)
    cdef const uint16_t *kmers = span.kmers + SEPARATOR_LENGTH * sequence
    cdef row_t minimum = ints_of(INFINITE_COST), best_locations = ints_of(0), total
    for start in range(first_start, first_start + count_windows(block, span, sequence)):
        total = sum_tables(block, kmers + start, False)
        best_locations = ints_select_less(total, minimum, 2 * start, best_locations)
        minimum = ints_min(minimum, total)
    row_store(min_costs, minimum)
    row_store(locations, best_locations)


def find_best_in_ranges(
    const uint8_t[::1] codes, const int64_t[::1] first_starts, const int64_t[::1] last_starts,
    const int64_t[::1] motifs, const int32_t[:, ::1] costs, const int64_t[::1] lane_offsets, int strand_count,
):
    """Find the best window of ``motifs[i]`` that starts in ``[first_starts[i], last_starts[i]]``, for each i.

    Return the costs (INFINITE_COST without a window) and the locations ``2 * start + is_reverse``, the lowest
    among ties.
    """
    cost_array = np.full(motifs.shape[0], INFINITE_COST, np.int64)
    location_array = np.zeros(motifs.shape[0], np.int64)
    cdef int64_t[::1] min_costs = cost_array, locations = location_array
    cdef int64_t i, start, strand, lane, width, cost
    with nogil:
        for i in range(motifs.shape[0]):
            lane = motifs[i] * strand_count
            width = lane_offsets[lane + 1] - lane_offsets[lane]
            for start in range(first_starts[i], last_starts[i] + 1):
                for strand in range(strand_count):
                    cost = compute_window_cost(
                        &codes[start], &costs[lane_offsets[lane + strand], 0], width, costs.shape[1]
                    )
                    if cost < min_costs[i]:
                        min_costs[i], locations[i] = cost, 2 * start + strand
    return cost_array, location_array
