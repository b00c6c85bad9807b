"""Clustering of sequences that are not independent: duplicates, overlapping regions and homologs."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
lazy from numpy.typing import NDArray

from deme._arrays import BoolArray, Int64Array, compute_offsets
from deme.core.sequences import Sequences
from deme.dataset.labeled_sequences import LabeledSequences
from deme.kernels.clustering import find_kmer_matches, hash_sequences, link_copies, link_homologs
from deme.kernels.sequence_ops import gather_codes

# Initial k, maximum k, and the reciprocal of the fraction of k-mers that is sampled.
NUCLEOTIDE_KMER_SETTINGS = 12, 16, 4
PROTEIN_KMER_SETTINGS = 5, 6, 1
# In residues. It exceeds the width of a motif, so that a shared site does not link two sequences.
MIN_SHARED_SPAN = 40
# Aligned peptides around adjacent sites overlap by less, and are different observations.
MIN_OVERLAP = 20
# Target probability that a sequence is linked to an unrelated sequence.
FALSE_LINK_RATE = 0.003
# Number of alignment diagonals on which the kernel extends a chain: 2 * MAX_INDEL_LENGTH + 1.
DIAGONAL_COUNT = 49

# A cluster is split if it has more than this fraction of a class and more than MIN_SPLIT_SIZE members of it,
# or more than MAX_NUCLEOTIDE_FAMILY_SIZE nucleotide sequences.
MAX_CLASS_FRACTION, MIN_SPLIT_SIZE = 0.25, 10
MAX_NUCLEOTIDE_FAMILY_SIZE = 25
# Fractions of mismatches in near-duplicates and in overlaps, which link sequences in any cluster.
MAX_NUCLEOTIDE_DIVERGENCE, MAX_PROTEIN_DIVERGENCE, MAX_OVERLAP_DIVERGENCE = 0.05, 0.1, 0.01
# Of the observed to the expected pairs of equal 4-mers, in a sample of this many residues.
MAX_RECURRENCE_RATIO, MAX_RECURRENCE_SIZE = 4, 20_000


def cluster_sequences(
    sequences: Sequences, labels: BoolArray, both_strands: bool, threads: int = 1
) -> tuple[Int64Array, NDArray[np.uint64]]:
    """Cluster sequences by single linkage on chains of shared k-mers, overlaps and near-identity.

    What a large cluster shares is a subject of the search: a long motif, an interspersed repeat, or the
    protein family that the input consists of. In such a cluster, only near-duplicates and overlapping regions
    stay linked. The clusters depend on neither the order of the sequences nor `threads`.

    Parameters
    ----------
    sequences : Sequences
        The n sequences, each shorter than 65,536 residues.
    labels : ndarray of bool, shape (n,)
        True for positives.
    both_strands : bool
        Whether a sequence is also compared with the reverse complements of the others.
    threads : int

    Returns
    -------
    clusters : ndarray of int64, shape (n,)
        The lowest sequence index in the cluster of each sequence.
    hashes : ndarray of uint64, shape (n,)
        A uniformly distributed hash of each sequence's residues. With `both_strands`, a sequence and its
        reverse complement have the same hash.
    """
    hashes = hash_sequences(sequences.codes, sequences.offsets, both_strands)
    order = hashes.argsort()
    is_distinct = np.ones(len(order), bool)
    is_distinct[1:] = np.diff(hashes[order]) != 0
    ranks = np.empty(len(order), np.int64)
    ranks[order] = is_distinct.cumsum() - 1
    roots = _link_distinct_sequences(sequences, order[is_distinct], ranks, labels, both_strands, threads)[
        ranks
    ]
    lowest_indices = np.full(len(order), len(order))
    np.minimum.at(lowest_indices, roots, np.arange(len(order)))
    return lowest_indices[roots], hashes


def _link_distinct_sequences(
    sequences: Sequences,
    indices: Int64Array,
    ranks: Int64Array,
    labels: BoolArray,
    both_strands: bool,
    threads: int,
) -> NDArray[np.int32]:
    """Return a cluster index for each of `indices`. Sequence i equals sequence ``indices[ranks[i]]``."""
    alphabet, codes = sequences.alphabet, sequences.codes
    starts, lengths = sequences.offsets[indices], sequences.lengths[indices]
    k, max_k, sparsity = NUCLEOTIDE_KMER_SETTINGS if alphabet.is_nucleotide else PROTEIN_KMER_SETTINGS
    # A k-mer is matched only with its first occurrence, so random recurrences must be rare.
    while alphabet.size**k < 30 * len(codes) and k < max_k:
        k += 1
    min_chain_lengths = _tabulate_chain_lengths(sequences, indices, k, sparsity)[lengths]
    if not len(indices) or k * min_chain_lengths.min() > lengths.max():
        return np.arange(len(indices), dtype=np.int32)

    # A k-mer in half of a large class belongs to a primer or a vector, and does not indicate homology.
    minority_count = int(min(labels.sum(), (~labels).sum())) or len(sequences)
    repeat_limit = min(max(minority_count // 2, 40), 60_000)
    matches = find_kmer_matches(
        codes, starts, lengths, alphabet.size, both_strands, k, sparsity, repeat_limit, threads
    )
    min_spans = np.minimum(np.maximum(MIN_SHARED_SPAN, lengths // 8), lengths * 4 // 5)
    families = link_homologs(matches, k, min_spans, min_chain_lengths)

    is_large = alphabet.is_nucleotide & (
        np.bincount(families, minlength=len(indices)) > MAX_NUCLEOTIDE_FAMILY_SIZE
    )
    for is_member in labels, ~labels:
        is_in_class = np.bincount(ranks[is_member], minlength=len(indices)) > 0
        sizes = np.bincount(families[is_in_class], minlength=len(indices))
        is_large |= sizes > max(MAX_CLASS_FRACTION * sizes.sum(), MIN_SPLIT_SIZE)
    return link_copies(
        np.where(is_large[families], np.arange(len(indices), dtype=np.int32), families),
        matches,
        codes,
        starts,
        lengths,
        alphabet.size,
        both_strands,
        k,
        np.maximum(min_spans, MIN_OVERLAP),
        max_overlap_depth=MAX_NUCLEOTIDE_FAMILY_SIZE,
        max_overlap_divergence=MAX_OVERLAP_DIVERGENCE,
        max_divergence=MAX_NUCLEOTIDE_DIVERGENCE if alphabet.is_nucleotide else MAX_PROTEIN_DIVERGENCE,
    )


def _tabulate_chain_lengths(sequences: Sequences, indices: Int64Array, k: int, sparsity: int) -> Int64Array:
    """Return the number of k-mers that a chain needs for `FALSE_LINK_RATE`, indexed by sequence length."""
    size, offsets = sequences.alphabet.size, sequences.offsets
    sample = indices[: 1 + 50_000 * len(sequences) // max(len(sequences.codes), 1)]
    sample_offsets = compute_offsets(offsets[sample + 1] - offsets[sample])
    counts = (
        np.bincount(gather_codes(sequences.codes, offsets[sample], sample_offsets), minlength=size)[:size]
        + 1.0
    )
    match_probability = ((counts / counts.sum()) ** 2).sum() ** k / sparsity
    # A chain of c k-mers occurs at random with probability first_match * extension ** (c - 1).
    lengths = np.arange(sequences.lengths.max(initial=0) + 1)
    first_match = np.maximum(lengths, 1) * (len(sequences.codes) + 1.0) * match_probability
    extension = (DIAGONAL_COUNT * lengths * match_probability).clip(1e-9, 0.5)
    chain_lengths = 1 + np.ceil(np.log(FALSE_LINK_RATE / first_match) / np.log(extension))
    # Two k-mers can be the two ends of a primer or a repeat, so three are required if they fit.
    return np.maximum(1 + (lengths >= 3 * k) + (lengths >= 5 * k), chain_lengths).astype(np.int64)


def has_recurrent_kmers(data: LabeledSequences) -> bool:
    """Return whether the 4-mers of proteins recur far more often than at random, as within one family."""
    size = data.alphabet.size
    kmers = sliding_window_view(np.pad(data.codes[:MAX_RECURRENCE_SIZE], (0, 4), constant_values=size), 4)
    kmers = kmers[kmers.max(1) < size]
    counts = np.unique_counts(kmers.view(np.uint32)).counts
    match_probability = ((np.bincount(kmers[:, 0]) / max(len(kmers), 1)) ** 2).sum() ** 4
    return bool(counts @ (counts - 1) > MAX_RECURRENCE_RATIO * (match_probability * len(kmers) ** 2 + 2))
