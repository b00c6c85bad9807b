"""Cropping and control shuffles, for two sets that length or composition nearly separates."""

from dataclasses import replace
from random import Random

import numpy as np

from deme._arrays import BoolArray, Int64Array, compute_median, compute_offsets
from deme.dataset.labeled_sequences import LabeledSequences, get_kmer_length
from deme.kernels.sequence_ops import count_kmers, gather_codes
from deme.kernels.shuffle import shuffle_sequences

# Composition can vary along a sequence, as around a peak's summit, so segments are shuffled separately.
MIN_SEGMENT_LENGTH, MAX_SEGMENT_COUNT = 20, 5
# Median of the chi-squared distribution with one degree of freedom.
CHI_SQUARED_MEDIAN = 0.455


def crop_to_equal_lengths(data: LabeledSequences, labels: BoolArray) -> LabeledSequences:
    """Crop each sequence around its center to at most the other set's length at the same quantile."""
    lengths = data.lengths.copy()
    for is_member in labels, ~labels:
        members = np.flatnonzero(is_member)[data.lengths[is_member].argsort(kind="stable")]
        quantiles = (np.arange(len(members)) + 0.5) / len(members)
        limits = np.quantile(data.lengths[~is_member], quantiles, method="inverted_cdf")
        lengths[members] = np.minimum(lengths[members], limits)
    offsets = compute_offsets(lengths)
    starts = data.offsets[:-1] + (data.lengths - lengths) // 2
    return replace(data, codes=gather_codes(data.codes, starts, offsets), offsets=offsets)


def append_shuffles(data: LabeledSequences, rng: Random) -> LabeledSequences:
    """Return the sequences, then a shuffle of each that keeps its segments' dinucleotides or amino acids."""
    doubled = data.take(np.tile(np.arange(len(data)), 2))
    count = np.clip(compute_median(data.lengths) // MIN_SEGMENT_LENGTH, 1, MAX_SEGMENT_COUNT)
    starts = doubled.offsets[:-1, None] + doubled.lengths[:, None] * np.arange(count) // count
    sources, targets = np.arange(starts.size).reshape(2, -1)
    shuffle_sequences(
        doubled.codes,
        np.append(starts, len(doubled.codes)),
        sources,
        targets,
        k=1 + data.alphabet.is_nucleotide,
        alphabet_size=data.alphabet.size,
        random_seed=rng.getrandbits(62),
        threads=data.threads,
    )
    return doubled


def compute_shuffle_misfit(doubled: LabeledSequences, mask: BoolArray) -> float:
    """Return the chi-squared per k-mer between the sequences of `mask` and their shuffles.

    `doubled` is the result of `append_shuffles`. The value is below 1 for a first-order Markov chain.
    """
    excesses, variances = _count_kmer_excesses(doubled, mask)
    chi_squared = excesses**2 / np.maximum(variances, 1)
    return chi_squared.sum() / doubled.alphabet.size ** get_kmer_length(doubled.alphabet)


def estimate_variance_inflation(doubled: LabeledSequences, labels: BoolArray) -> float:
    """Return the overdispersion, at least 1, of the two sets' difference in k-mer excess over shuffles.

    This is genomic control (Devlin and Roeder 1999) with k-mers as the null markers. A motif changes the
    counts of few k-mers, so it has little effect on their median chi-squared.
    """
    weight = labels.sum() / (~labels).sum()
    positive_excesses, positive_variances = _count_kmer_excesses(doubled, labels)
    negative_excesses, negative_variances = _count_kmer_excesses(doubled, ~labels)
    differences = positive_excesses - weight * negative_excesses
    variances = positive_variances + weight**2 * negative_variances
    chi_squared = differences[variances > 0] ** 2 / variances[variances > 0]
    return max(float(np.median(chi_squared)) / CHI_SQUARED_MEDIAN, 1) if len(chi_squared) else 1


def _count_kmer_excesses(doubled: LabeledSequences, mask: BoolArray) -> tuple[Int64Array, Int64Array]:
    """Return each k-mer's count in the sequences of `mask` minus that in their shuffles, and its variance."""
    code_count = (doubled.alphabet.size + 1) ** get_kmer_length(doubled.alphabet)
    observed, expected = (
        count_kmers(doubled.kmers, doubled.offsets[rows], doubled.offsets[rows + 1], code_count)
        for rows in (np.flatnonzero(mask), np.flatnonzero(mask) + len(mask))
    )
    return observed - expected, observed + expected
