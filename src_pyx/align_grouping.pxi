# Greedy grouping of motifs in linear time, by locality-sensitive hashing. Included by align.pxi.
#
# Each hash table has random weights for a window of WINDOW columns. A motif's anchor is the window and
# strand with the greatest weighted sum, and its key is the dominant residues there. Similar motifs
# often share a key, and their anchors then give the alignment, so one dot product checks a candidate.

cdef enum:
    TABLES = 48
    WINDOW = 8
    BUCKETS = 8191  # per table; a prime
    BUCKET_CAPACITY = 8  # bounds the work per motif; earlier groups take precedence

HASH_TABLE_COUNT, HASH_WINDOW = TABLES, WINDOW


cdef struct HashEntry:
    int32_t previous  # entry index, or -1
    int32_t bucket_size
    int32_t anchor


cdef inline void find_anchors(
    const float* padded, Py_ssize_t window_count, int alphabet_size, const float* weights, int strand,
    float* best, int* anchors,
) noexcept nogil:
    """Update each table's maximum window score, and its anchor (2 * window start + strand)."""
    cdef float totals[TABLES]
    cdef float value
    cdef const float* column
    cdef const float* table_weights
    cdef Py_ssize_t start
    cdef int position, residue, table, first
    for start in range(window_count):
        for table in range(TABLES):
            totals[table] = 0
        for position in range(WINDOW):
            column = padded + (start + position) * alphabet_size
            for residue in range(alphabet_size):
                if column[residue] > 0:
                    value = column[residue]
                    table_weights = weights + (position * alphabet_size + residue) * TABLES
                    for table in range(TABLES):
                        totals[table] += value * table_weights[table]
        for table in range(TABLES // LANES):
            first = table * LANES
            lanes_update_max(
                lanes_load(<lanes*> &totals[first]), 2 * start + strand, best + first, anchors + first
            )


cdef inline int compute_bucket(
    const float* window, int alphabet_size, const float* weights, int table
) noexcept nogil:
    """Hash the residue with the greatest weighted value at each position that `table` uses."""
    cdef int64_t key = 0
    cdef int position, residue, dominant
    cdef float value, best
    for position in range(WINDOW):
        dominant, best = alphabet_size, 0
        for residue in range(alphabet_size):
            value = window[position * alphabet_size + residue]
            value *= weights[(position * alphabet_size + residue) * TABLES + table]
            dominant = residue if value > best else dominant
            best = value if value > best else best
        key = key * (alphabet_size + 1) + dominant
    return table * BUCKETS + key % BUCKETS


cdef inline float compute_product(
    const float* query, Py_ssize_t width, const float* target, Py_ssize_t target_width, Py_ssize_t offset,
    int alphabet_size,
) noexcept nogil:
    """Return the dot product with the query starting at `offset`. `alphabet_size` is a multiple of 4."""
    cdef float sums[4]
    cdef Py_ssize_t first = max(0, -offset), end = min(width, target_width - offset), k
    cdef int lane
    for lane in range(4):
        sums[lane] = 0
    query, target = query + first * alphabet_size, target + (first + offset) * alphabet_size
    for k in range((end - first) * alphabet_size // 4):
        for lane in range(4):
            sums[lane] += query[4 * k + lane] * target[4 * k + lane]
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


def find_leaders(
    const float[:, ::1] columns, const int64_t[::1] starts, const int64_t[::1] widths,
    const float[:, :, ::1] weights, int strands, float min_similarity,
):
    """Return, for each motif, the index of the first earlier leader that it resembles, or its own index.

    `columns` are centered, and scaled to a norm of 1 per motif. `weights` has the layout
    [position][residue][table]. A weight of 0 excludes a position from a table.
    """
    cdef Py_ssize_t count = starts.shape[0], max_width = np.max(widths)
    cdef int alphabet_size = columns.shape[1]
    result = np.arange(count, dtype=np.int64)
    cdef int64_t[::1] leaders = result
    cdef int32_t[::1] heads = np.full(TABLES * BUCKETS, -1, np.int32)
    cdef int32_t[:, ::1] entry_array = np.empty((count * TABLES, 3), np.int32)
    cdef HashEntry* entries = <HashEntry*> &entry_array[0, 0]
    cdef float[:, ::1] padded = np.zeros((2, (max_width + 2 * WINDOW) * alphabet_size), np.float32)
    cdef float best[TABLES]
    cdef int anchors[TABLES]
    cdef int buckets[TABLES]
    cdef Py_ssize_t motif, width, size, k, entry, leader, offset, margin = WINDOW // 2
    cdef const float* source
    cdef float* query
    cdef float product
    cdef int table, strand
    with nogil:
        for motif in range(count):
            width, source = widths[motif], &columns[starts[motif], 0]
            size = width * alphabet_size
            for table in range(TABLES):
                best[table], anchors[table] = -1, 0
            for strand in range(strands):
                query = &padded[strand, margin * alphabet_size]
                for k in range(size):
                    query[k] = source[size - 1 - k] if strand else source[k]
                memset(query + size, 0, WINDOW * alphabet_size * sizeof(float))
                find_anchors(
                    &padded[strand, 0], width + 1, alphabet_size, &weights[0, 0, 0], strand, best, anchors
                )
            for table in range(TABLES):
                query = &padded[anchors[table] & 1, (anchors[table] >> 1) * alphabet_size]
                if alphabet_size == 4:  # specialized by the compiler
                    buckets[table] = compute_bucket(query, 4, &weights[0, 0, 0], table)
                else:
                    buckets[table] = compute_bucket(query, 20, &weights[0, 0, 0], table)
                entry = heads[buckets[table]]
                while entry >= 0:
                    leader = entry // TABLES
                    if leader < leaders[motif]:
                        offset = (entries[entry].anchor >> 1) - (anchors[table] >> 1)
                        if entries[entry].anchor & 1:  # reverse both, so that the leader is read forward
                            offset = widths[leader] - width - offset
                        query = &padded[(entries[entry].anchor ^ anchors[table]) & 1, margin * alphabet_size]
                        source = &columns[starts[leader], 0]
                        product = compute_product(query, width, source, widths[leader], offset, alphabet_size)
                        if product > min_similarity:
                            leaders[motif] = leader
                    entry = entries[entry].previous
            if leaders[motif] == motif:
                for table in range(TABLES):
                    entry = heads[buckets[table]]
                    size = entries[entry].bucket_size if entry >= 0 else 0
                    if size < BUCKET_CAPACITY:
                        entries[motif * TABLES + table] = HashEntry(entry, size + 1, anchors[table])
                        heads[buckets[table]] = motif * TABLES + table
    return result
