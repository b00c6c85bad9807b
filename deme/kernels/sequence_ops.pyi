"""In every function, sequence i is ``codes[offsets[i]:offsets[i + 1]]``. Indices are not validated."""

import numpy as np
from numpy.typing import NDArray

from deme._arrays import Float32Array, Float64Array, Int64Array, UInt8Array

def gather_codes(codes: UInt8Array, starts: Int64Array, offsets: Int64Array) -> UInt8Array:
    """Return an array whose interval ``offsets[i]:offsets[i + 1]`` copies `codes` from ``starts[i]``."""

def encode_kmers(codes: UInt8Array, base: int, k: int, kmers: NDArray[np.uint16]) -> None:
    """Set ``kmers[i]`` to the number with the digits ``codes[i:i + k]``, padded with ``base - 1``."""

def count_residues(codes: UInt8Array, offsets: Int64Array, alphabet_size: int) -> Int64Array:
    """Return the counts of the known residues, with shape (sequence count, alphabet_size)."""

def count_kmers(
    kmers: NDArray[np.uint16], starts: Int64Array, ends: Int64Array, code_count: int
) -> Int64Array:
    """Return the histogram, with shape (code_count,), of all ``kmers[starts[i]:ends[i]]``."""

def encode_keys(codes: UInt8Array, key_length: int, padding: int) -> UInt8Array:
    """Return `WindowSet.keys`, followed by `padding` zeros."""

def find_segments(codes: UInt8Array, offsets: Int64Array, unknown_code: int) -> Int64Array:
    """Return a row (start, end, sequence index) for each maximal run of known residues in a sequence."""

def index_segments(segments: Int64Array, position_count: int) -> NDArray[np.uint64]:
    """Return `WindowSet.segment_index` for the offsets up to `position_count`."""

def count_dinucleotides(codes: UInt8Array, offsets: Int64Array) -> Float32Array:
    """Count the pairs of adjacent known nucleotides, with shape (16, sequence count), from AA to TT."""

def count_site_residues(
    codes: UInt8Array,
    offsets: Int64Array,
    sequence_indices: Int64Array,
    starts: Int64Array,
    is_reverse: UInt8Array,
    width: int,
    alphabet_size: int,
) -> Float64Array:
    """Count the known residues in each column of the sites.

    Parameters
    ----------
    codes, offsets : ndarray
    sequence_indices, starts, is_reverse : ndarray, shape (site count,)
        `starts` are offsets in `codes`. A site is clipped to its sequence, and reverse-complemented where
        `is_reverse` is 1.
    width, alphabet_size : int

    Returns
    -------
    ndarray, shape (width, alphabet_size)
    """
