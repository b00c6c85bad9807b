# Residue counts of sites.

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy


cdef inline void add_site_residues(
    const uint8_t* codes, const int64_t* bounds, int64_t start, int width, int base, double weight,
    double* counts
) noexcept nogil:
    """Add `weight` to `counts` (width, base) for each residue from `start`, within the two `bounds`."""
    cdef int64_t position = max(start, bounds[0]), end = min(start + width, bounds[1])
    cdef uint64_t word
    cdef int lane
    counts += (position - start) * base
    # A load can wait for the addresses of all earlier stores, so eight codes share one.
    while position + 8 <= end:
        memcpy(&word, codes + position, 8)
        for lane in range(8):
            counts[lane * base + (word >> 8 * lane & 255)] += weight
        position, counts = position + 8, counts + 8 * base
    for position in range(position, end):
        counts[codes[position]] += weight
        counts += base
