"""Content hashes, shared k-mers, and single-linkage clustering. The stub documents each function."""

from cpython.exc cimport PyErr_CheckSignals
from cython.parallel cimport prange
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport abs
from libc.string cimport memcpy

import numpy as np

cdef struct HashEntry:
    uint32_t kmer
    int32_t first_match  # 1-based index of the first occurrence; 0 marks an empty slot

cdef packed struct KmerMatch:
    int32_t query, target
    uint16_t query_end, target_end, repeat_count

cdef struct KmerChain:
    int32_t query, query_first, query_last, target_last, kmer_count

cdef enum:
    CHAIN_FIELD_COUNT = 5
    MAX_INDEL_LENGTH = 24
    MIN_RESIDUES_PER_THREAD = 100000
    FILTER_BITS_PER_KMER = 16

MATCH_DTYPE = [
    ("query", "i4"), ("target", "i4"), ("query_end", "u2"), ("target_end", "u2"), ("repeat_count", "u2")
]


cdef inline uint64_t update_hash(uint64_t value, uint64_t word) noexcept nogil:
    value = (value ^ word) * 0x9E3779B97F4A7C15ULL
    return (value ^ value >> 32) * 0xD6E8FEB86659FD93ULL


cdef inline uint64_t reverse_complement_word(uint64_t word) noexcept nogil:
    """Reverse and complement eight nucleotide codes. The unknown code, 4, is its own complement."""
    word = word << 32 | word >> 32
    word = (word & 0x0000FFFF0000FFFFULL) << 16 | (word >> 16 & 0x0000FFFF0000FFFFULL)
    word = (word & 0x00FF00FF00FF00FFULL) << 8 | (word >> 8 & 0x00FF00FF00FF00FFULL)
    return word ^ (~word >> 2 & 0x0101010101010101ULL) * 3


cdef inline uint8_t complement_code(uint8_t code) noexcept nogil:
    return code ^ 3 * (code < 4)


cdef uint64_t hash_sequence(const uint8_t* codes, Py_ssize_t length, bint both_strands) noexcept nogil:
    cdef uint64_t forward = update_hash(1, length), reverse = forward
    cdef uint64_t word, forward_tail = 0, reverse_tail = 0
    cdef Py_ssize_t index
    for index in range(length // 8):
        memcpy(&word, codes + 8 * index, 8)
        forward = update_hash(forward, word)
        memcpy(&word, codes + length - 8 * index - 8, 8)
        reverse = update_hash(reverse, reverse_complement_word(word))
    for index in range(length // 8 * 8, length):
        forward_tail = forward_tail << 8 | codes[index]
        reverse_tail = reverse_tail << 8 | complement_code(codes[length - 1 - index])
    forward, reverse = update_hash(forward, forward_tail), update_hash(reverse, reverse_tail)
    # The last step restores the uniform distribution after the minimum.
    return update_hash(min(forward, reverse) if both_strands else forward, 0)


def hash_sequences(const uint8_t[::1] codes, const int64_t[::1] offsets, bint both_strands):
    cdef uint64_t[::1] hashes = np.empty(offsets.shape[0] - 1, np.uint64)
    cdef Py_ssize_t index
    with nogil:
        for index in range(hashes.shape[0]):
            hashes[index] = hash_sequence(
                &codes[offsets[index]], offsets[index + 1] - offsets[index], both_strands
            )
    return np.asarray(hashes)


cdef inline Py_ssize_t sample_kmers(
    const uint8_t* codes, Py_ssize_t length, int alphabet_size, int k, int residue_bits, bint both_strands,
    uint32_t max_hash, uint32_t* kmers, uint16_t* ends
) noexcept nogil:
    """Sample k-mers by their hash, so that homologs sample the same ones, and return their number."""
    cdef uint32_t mask = (1ULL << k * residue_bits) - 1, forward = 0, reverse = 0, kmer
    cdef uint32_t reverse_terms[4]
    cdef Py_ssize_t position, count = 0, first_valid = k - 1
    cdef uint8_t code
    for code in range(4):
        reverse_terms[code] = <uint32_t>(3 - code) << 2 * (k - 1)
    for position in range(length):
        code = codes[position]
        if code == alphabet_size:
            first_valid = position + k
            continue
        forward = forward << residue_bits | code
        kmer = forward & mask
        if both_strands:
            reverse = reverse >> 2 | reverse_terms[code]
            kmer = min(kmer, reverse)
        kmers[count], ends[count] = kmer, <uint16_t>position
        count += (position >= first_valid) & (<uint32_t>(kmer * 0x9E3779B1U) <= max_hash)
    return count


cdef inline uint64_t hash_kmer(uint32_t kmer, uint64_t slot_count) noexcept nogil:
    return (kmer * 0xD6E8FEB86659FD93ULL >> 32) * slot_count >> 32


cdef bint is_periodic(uint32_t kmer, int k, int residue_bits) noexcept nogil:
    """Return whether the k-mer is a tandem repeat with up to 25% mismatches, and so no sign of homology."""
    cdef int period, mismatch_count
    cdef uint32_t differences
    for period in range(1, k // 2 + 1):
        differences, mismatch_count = kmer ^ (kmer >> residue_bits * period), 0
        for _ in range(k - period):
            mismatch_count += (differences & ((1 << residue_bits) - 1)) != 0
            differences >>= residue_bits
        if 4 * mismatch_count <= k - period:
            return True
    return False


def find_kmer_matches(
    const uint8_t[::1] codes, const int64_t[::1] starts, const int64_t[::1] lengths, int alphabet_size,
    bint both_strands, int k, int sparsity, int repeat_limit, int threads
):
    cdef Py_ssize_t sequence_count = starts.shape[0], block, sequence, index, cursor
    cdef int residue_bits = 2 if alphabet_size == 4 else 5
    cdef uint32_t max_hash = 0xFFFFFFFFU // sparsity
    cdef const int64_t[::1] residue_ends = np.cumsum(lengths)
    threads = max(1, min(threads, residue_ends[sequence_count - 1] // MIN_RESIDUES_PER_THREAD))
    cdef uint32_t[::1] kmers = np.empty(residue_ends[sequence_count - 1] + 1, np.uint32)
    cdef uint16_t[::1] ends = np.empty(kmers.shape[0], np.uint16)
    cdef int64_t[:, ::1] intervals = np.empty((sequence_count, 2), np.int64)
    # Each block appends to its own part of the buffers, and sets the k-mer interval of each of its sequences.
    for block in prange(threads, nogil=True, num_threads=threads):
        sequence = block * sequence_count // threads
        cursor = residue_ends[sequence] - lengths[sequence]
        for sequence in range(block * sequence_count // threads, (block + 1) * sequence_count // threads):
            intervals[sequence, 0] = cursor
            if both_strands:
                cursor = cursor + sample_kmers(
                    &codes[starts[sequence]], lengths[sequence], 4, k, 2, True, max_hash, &kmers[cursor],
                    &ends[cursor]
                )
            else:
                cursor = cursor + sample_kmers(&codes[starts[sequence]], lengths[sequence], alphabet_size, k,
                                               residue_bits, False, max_hash, &kmers[cursor], &ends[cursor])
            intervals[sequence, 1] = cursor
    PyErr_CheckSignals()

    # Most k-mers are unique. Two bit sets, for one and for several occurrences, keep those out of the
    # hash table.
    cdef uint64_t bit_count = FILTER_BITS_PER_KMER * kmers.shape[0] // sparsity + 1, slot, bit
    cdef uint64_t[:, ::1] bit_sets = np.zeros((bit_count // 64 + 1, 2), np.uint64)
    cdef Py_ssize_t candidate_count = 0, match_count = 0
    with nogil:
        for sequence in range(sequence_count):
            for index in range(intervals[sequence, 0], intervals[sequence, 1]):
                slot = hash_kmer(kmers[index], bit_count)
                bit = 1ULL << slot % 64
                bit_sets[slot // 64, 1] |= bit_sets[slot // 64, 0] & bit
                bit_sets[slot // 64, 0] |= bit
        for sequence in range(sequence_count):
            cursor = candidate_count
            for index in range(intervals[sequence, 0], intervals[sequence, 1]):
                slot = hash_kmer(kmers[index], bit_count)
                kmers[candidate_count], ends[candidate_count] = kmers[index], ends[index]
                candidate_count += bit_sets[slot // 64, 1] >> slot % 64 & 1
            intervals[sequence, 0], intervals[sequence, 1] = cursor, candidate_count
    PyErr_CheckSignals()

    cdef uint64_t slot_count = 3 * candidate_count // 2 + 1
    cdef uint64_t[::1] table_buffer = np.zeros(slot_count, np.uint64)
    cdef HashEntry* table = <HashEntry*>&table_buffer[0]
    result = np.empty(candidate_count, MATCH_DTYPE)
    cdef KmerMatch[::1] matches = result
    cdef int32_t[::1] first_matches = np.empty(candidate_count, np.int32)
    cdef KmerMatch* first
    with nogil:
        for sequence in range(sequence_count):
            for index in range(intervals[sequence, 0], intervals[sequence, 1]):
                slot = hash_kmer(kmers[index], slot_count)
                while table[slot].first_match and table[slot].kmer != kmers[index]:
                    slot = slot + 1 if slot + 1 < slot_count else 0
                if not table[slot].first_match:
                    table[slot] = HashEntry(kmers[index], index + 1)
                    matches[index] = KmerMatch(sequence, sequence, ends[index], ends[index], 0)
                else:
                    first = &matches[table[slot].first_match - 1]
                    first.repeat_count += first.repeat_count < 65535
                    matches[index] = KmerMatch(sequence, first.query, ends[index], first.query_end, 0)
                first_matches[index] = table[slot].first_match - 1
        for index in range(candidate_count):
            matches[index].repeat_count = matches[first_matches[index]].repeat_count
        for index in range(candidate_count):
            if (matches[index].query != matches[index].target and matches[index].repeat_count < repeat_limit
                    and not is_periodic(kmers[index], k, residue_bits)):
                matches[match_count] = matches[index]
                match_count += 1
    return result[:match_count]


cdef inline int32_t find_root(int32_t* parents, int32_t node) noexcept nogil:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


cdef inline void merge_clusters(int32_t* parents, int32_t a, int32_t b) noexcept nogil:
    a, b = find_root(parents, a), find_root(parents, b)
    parents[max(a, b)] = min(a, b)


cdef list_roots(int32_t[::1] parents):
    cdef Py_ssize_t node
    for node in range(parents.shape[0]):
        parents[node] = find_root(&parents[0], node)
    return np.asarray(parents)


def link_homologs(
    const KmerMatch[::1] matches, int k, const int64_t[::1] min_spans, const int64_t[::1] min_chain_lengths
):
    cdef int32_t[::1] parents = np.arange(min_spans.shape[0], dtype=np.int32)
    cdef int32_t[:, ::1] chains = np.full((parents.shape[0], CHAIN_FIELD_COUNT), -1, np.int32)
    cdef const KmerMatch* match
    cdef KmerChain* chain
    cdef Py_ssize_t index
    cdef int32_t query_distance, target_distance
    with nogil:
        for index in range(matches.shape[0]):
            match = &matches[index]
            chain = <KmerChain*>&chains[match.target, 0]
            query_distance = match.query_end - chain.query_last
            target_distance = abs(match.target_end - chain.target_last)
            if chain.query != match.query or abs(query_distance - target_distance) > MAX_INDEL_LENGTH:
                chain[0] = KmerChain(match.query, match.query_end, match.query_end, match.target_end, 1)
                continue
            # Overlapping k-mers are not independent matches, and count once.
            if query_distance >= k:
                chain.query_last, chain.target_last = match.query_end, match.target_end
                chain.kmer_count += 1
            if (
                match.query_end - chain.query_first + k
                >= min(min_spans[match.query], min_spans[match.target])
                and chain.kmer_count >= min(min_chain_lengths[match.query], min_chain_lengths[match.target])
            ):
                merge_clusters(&parents[0], match.query, match.target)
    return list_roots(parents)


cdef bint is_overlap(
    const uint8_t* query, int query_length, const uint8_t* target, int target_length, int shift,
    int min_length, double max_divergence
) noexcept nogil:
    """Return whether query[i] matches target[i + shift] wherever both exist."""
    cdef int start = max(0, -shift), end = min(query_length, target_length - shift), position
    cdef int budget = <int>(max_divergence * (end - start))
    for position in range(start, end):
        budget -= query[position] != target[position + shift]
        if budget < 0:
            return False
    return end - start >= min_length


cdef inline bint is_mismatch(
    uint8_t code, const uint8_t* target, int target_length, int position
) noexcept nogil:
    return not 0 <= position < target_length or code != target[position]


cdef bint is_near_duplicate(
    const uint8_t* query, int query_length, const uint8_t* target, int target_length, int shift, int budget
) noexcept nogil:
    """Count mismatches on the diagonals of the starts, of `shift` and of the ends, joined by indels."""
    cdef int on_start = 0, on_shift = 0, on_end = 0, position, end_shift = target_length - query_length
    budget -= max(0, end_shift)
    for position in range(query_length):
        on_end = min(on_end, on_shift + 1)
        on_end += is_mismatch(query[position], target, target_length, position + end_shift)
        on_shift = min(on_shift, on_start + 1)
        on_shift += is_mismatch(query[position], target, target_length, position + shift)
        on_start += is_mismatch(query[position], target, target_length, position)
        if min(on_start, on_shift, on_end) > budget:
            return False
    return True


def link_copies(
    int32_t[::1] parents, const KmerMatch[::1] matches, const uint8_t[::1] codes, const int64_t[::1] starts,
    const int64_t[::1] lengths, int alphabet_size, bint both_strands, int k, const int64_t[::1] min_spans,
    int max_overlap_depth, double max_overlap_divergence, double max_divergence
):
    # Per target and strand: the last query and shift that were compared.
    cdef int32_t[:, :, ::1] compared = np.full((starts.shape[0], 2, 2), -1, np.int32)
    cdef uint8_t[:, ::1] strands = np.empty((2, np.max(lengths)), np.uint8)
    cdef const KmerMatch* match
    cdef const uint8_t* target
    cdef Py_ssize_t index
    cdef int query = -1, length = 0, known_count = 0, target_length, position, strand, shift, min_overlap
    for index in range(1, matches.shape[0]):
        match = &matches[index]
        # An isolated match is nearly always random.
        if match.query != matches[index - 1].query or match.target != matches[index - 1].target:
            continue
        if match.query != query:
            PyErr_CheckSignals()
            query, length, known_count = match.query, lengths[match.query], 0
            for position in range(length):
                strands[0, position] = codes[starts[query] + position]
                strands[1, length - 1 - position] = complement_code(strands[0, position])
                known_count += strands[0, position] != alphabet_size
        if find_root(&parents[0], query) == find_root(&parents[0], match.target):
            continue
        target, target_length = &codes[starts[match.target]], lengths[match.target]
        min_overlap = min(min_spans[query], min_spans[match.target])
        if match.repeat_count >= max_overlap_depth:
            min_overlap = max(min_overlap, min(length, target_length) // 2 + 1)
        for strand in range(1 + both_strands):
            shift = match.target_end - (length + k - 2 - match.query_end if strand else match.query_end)
            if compared[match.target, strand, 0] == query and compared[match.target, strand, 1] == shift:
                continue
            compared[match.target, strand, 0], compared[match.target, strand, 1] = query, shift
            if (is_overlap(&strands[strand, 0], length, target, target_length, shift, min_overlap,
                           max_overlap_divergence)
                    or is_near_duplicate(&strands[strand, 0], length, target, target_length, shift,
                                         <int>(max_divergence * known_count))):
                merge_clusters(&parents[0], query, match.target)
    return list_roots(parents)
