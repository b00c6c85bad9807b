"""Sequence i is ``codes[starts[i]:starts[i] + lengths[i]]``, and has fewer than 65,536 residues."""

import numpy as np
from numpy.typing import NDArray

from deme._arrays import Int64Array, UInt8Array

def hash_sequences(codes: UInt8Array, offsets: Int64Array, both_strands: bool) -> NDArray[np.uint64]:
    """Return a uniform hash per sequence. With `both_strands`, a reverse complement has the same hash."""

def find_kmer_matches(
    codes: UInt8Array,
    starts: Int64Array,
    lengths: Int64Array,
    alphabet_size: int,
    both_strands: bool,
    k: int,
    sparsity: int,
    repeat_limit: int,
    threads: int,
) -> NDArray[np.void]:
    """Match each sampled k-mer with its first occurrence, if that is in an earlier sequence.

    Parameters
    ----------
    codes, starts, lengths : ndarray
        At least one sequence.
    alphabet_size : int
    both_strands : bool
        Whether a k-mer and its reverse complement are equivalent.
    k : int
        At most 16 for nucleotides, and 6 for proteins.
    sparsity : int
        One k-mer in `sparsity` is sampled.
    repeat_limit : int
        A k-mer that recurs this often is ignored, as is a tandem repeat.
    threads : int

    Returns
    -------
    structured ndarray
        Sorted by ``query`` and ``query_end``. ``query`` and ``target`` are sequence indices, ``query_end``
        and ``target_end`` are the k-mer's last positions, and ``repeat_count`` is its count minus 1.
    """

def link_homologs(
    matches: NDArray[np.void], k: int, min_spans: Int64Array, min_chain_lengths: Int64Array
) -> NDArray[np.int32]:
    """Link sequences with a chain of matches on nearby diagonals, and return each cluster's lowest index.

    `min_spans` and `min_chain_lengths` are the residues and the non-overlapping k-mers that a chain needs,
    per sequence. A pair uses the smaller values.
    """

def link_copies(
    parents: NDArray[np.int32],
    matches: NDArray[np.void],
    codes: UInt8Array,
    starts: Int64Array,
    lengths: Int64Array,
    alphabet_size: int,
    both_strands: bool,
    k: int,
    min_spans: Int64Array,
    max_overlap_depth: int,
    max_overlap_divergence: float,
    max_divergence: float,
) -> NDArray[np.int32]:
    """Merge the clusters `parents` of near-duplicates and of overlapping sequences, and return them.

    Near-duplicates differ in at most the fraction `max_divergence` of their whole length. An overlap extends
    to a sequence end on both sides, has at least `min_spans` residues and differs in at most the fraction
    `max_overlap_divergence`. If its k-mer recurs `max_overlap_depth` times, it must exceed half a sequence.
    """
