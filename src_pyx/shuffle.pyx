"""Uniform shuffles that preserve k-mer counts, as random Euler walks (Kandel et al. 1996; Wilson 1996)."""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memchr, memset

import numpy as np

cdef enum:
    MAX_VERTEX_COUNT = 64


cdef inline uint64_t mix_bits(uint64_t x) noexcept nogil:
    """Apply the SplitMix64 finalizer."""
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL
    return x ^ (x >> 31)


cdef inline uint32_t draw_bounded_integer(uint64_t* state, uint32_t limit) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    return ((mix_bits(state[0]) >> 32) * limit) >> 32


cdef inline void permute_bytes(uint8_t* items, uint32_t count, uint64_t* state) noexcept nogil:
    cdef uint32_t swap_index
    while count > 1:
        swap_index = draw_bounded_integer(state, count)
        count -= 1
        items[count], items[swap_index] = items[swap_index], items[count]


cdef void shuffle_by_euler_walk(
    uint8_t* codes, int64_t length, int order, int alphabet_size, uint8_t* edges, uint64_t* state
) noexcept nogil:
    """Shuffle on the de Bruijn graph. A vertex is `order` residues, and an edge is stored as its head."""
    cdef uint32_t edge_offsets[MAX_VERTEX_COUNT + 1]
    cdef uint32_t cursors[MAX_VERTEX_COUNT]
    cdef uint32_t last_edges[MAX_VERTEX_COUNT]
    cdef bint is_in_tree[MAX_VERTEX_COUNT]
    # A nucleotide vertex has 2 bits per residue. A protein vertex is one residue in 5 bits.
    cdef uint32_t vertex_count = 1 << 2 * order if alphabet_size == 4 else 32
    cdef uint32_t shift = 2 if alphabet_size == 4 else 5
    cdef uint32_t origin = 0, vertex, root, last, current
    cdef int64_t position
    for position in range(order):
        origin = origin << shift | codes[position]
    memset(cursors, 0, vertex_count * sizeof(uint32_t))
    vertex = origin
    for position in range(order, length):
        cursors[vertex] += 1
        vertex = (vertex << shift | codes[position]) & (vertex_count - 1)
    root = vertex
    edge_offsets[0] = 0
    for vertex in range(vertex_count):
        edge_offsets[vertex + 1] = edge_offsets[vertex] + cursors[vertex]
        is_in_tree[vertex] = cursors[vertex] == 0 or vertex == root
        cursors[vertex] = edge_offsets[vertex]
    vertex = origin
    for position in range(order, length):
        current = vertex
        vertex = (vertex << shift | codes[position]) & (vertex_count - 1)
        edges[cursors[current]] = vertex
        cursors[current] += 1
    # The last edges of the vertices form a uniform spanning tree directed to `root` (Wilson's algorithm).
    for vertex in range(vertex_count):
        current = vertex
        while not is_in_tree[current]:
            last_edges[current] = edge_offsets[current] + draw_bounded_integer(
                state, edge_offsets[current + 1] - edge_offsets[current])
            current = edges[last_edges[current]]
        current = vertex
        while not is_in_tree[current]:
            is_in_tree[current] = True
            current = edges[last_edges[current]]
    for vertex in range(vertex_count):
        cursors[vertex] = edge_offsets[vertex]
        last = edge_offsets[vertex + 1]
        if vertex != root and last > edge_offsets[vertex]:
            last -= 1
            edges[last], edges[last_edges[vertex]] = edges[last_edges[vertex]], edges[last]
        permute_bytes(edges + edge_offsets[vertex], last - edge_offsets[vertex], state)
    vertex = origin
    for position in range(order, length):
        cursors[vertex] += 1
        vertex = edges[cursors[vertex] - 1]
        codes[position] = vertex & ((1 << shift) - 1)


cdef void shuffle_sequence(
    uint8_t* codes, int64_t length, int k, int alphabet_size, uint8_t* scratch, uint64_t state
) noexcept nogil:
    cdef const uint8_t* unknown
    cdef int64_t start = 0, stop, known_count = 0, position
    if k == 1:
        for position in range(length):
            scratch[known_count] = codes[position]
            known_count += codes[position] != alphabet_size
        permute_bytes(scratch, known_count, &state)
        for position in range(length):
            if codes[position] != alphabet_size:
                known_count -= 1
                codes[position] = scratch[known_count]
        return
    while start < length:
        unknown = <const uint8_t*>memchr(codes + start, alphabet_size, length - start)
        stop = length if unknown == NULL else unknown - codes
        if stop - start > k:
            shuffle_by_euler_walk(codes + start, stop - start, k - 1, alphabet_size, scratch, &state)
        start = stop + 1


def shuffle_sequences(
    uint8_t[::1] codes, const int64_t[::1] offsets, const int64_t[::1] source_indices,
    const int64_t[::1] target_indices, int k, int alphabet_size, uint64_t random_seed, int threads
):
    cdef Py_ssize_t index, position, length, max_length = np.diff(offsets).max(initial=0)
    threads = max(1, min(threads, target_indices.shape[0] // 256))
    cdef uint8_t[:, ::1] scratch = np.empty((threads, max_length + 128), np.uint8)
    cdef uint8_t* target
    for index in prange(target_indices.shape[0], nogil=True, num_threads=threads, schedule="static"):
        target = &codes[offsets[target_indices[index]]]
        length = offsets[source_indices[index] + 1] - offsets[source_indices[index]]
        for position in range(length):
            target[position] = codes[offsets[source_indices[index]] + position]
        shuffle_sequence(target, length, k, alphabet_size, &scratch[threadid(), 0],
                         mix_bits(mix_bits(random_seed) + target_indices[index]))
