"""Background models: the distribution of residues outside sites."""

from functools import cached_property
from typing import Self

import numpy as np

from deme._arrays import BoolArray, Float64Array
from deme._dataclasses import frozen_dataclass
from deme.core.alphabets import RNA
from deme.dataset.fixed_columns import count_column_residues
from deme.dataset.labeled_sequences import LabeledSequences, get_kmer_length
from deme.dataset.split import Dataset
from deme.kernels import sequence_ops

MAX_MARKOV_ORDER = 2
# The default order is the highest with at least this mean count per k-mer.
MIN_COUNT_PER_KMER = 50
PSEUDOCOUNTS_PER_RESIDUE = 5
MAX_SAMPLE_SIZE = 1_000_000


@frozen_dataclass()
class MarkovBackground:
    """A stationary Markov chain.

    The kernels divide a matrix by the order-0 model P0. The window weight ``P0(window) / Pk(window)``
    converts the result to odds against the order-k chain Pk.

    Attributes
    ----------
    kmer_frequencies : ndarray, shape (alphabet size,) * (order + 1)
        The joint distribution of ``order + 1`` consecutive residues.
    """

    kmer_frequencies: Float64Array

    @classmethod
    def fit(cls, data: LabeledSequences, is_included: BoolArray, order: int | None = None) -> Self:
        """Estimate the chain from smoothed k-mer counts, on both strands if ``data.both_strands``.

        Parameters
        ----------
        data : LabeledSequences
        is_included : ndarray of bool, shape (len(data),)
            The sequences to count.
        order : int, optional
            The default is 0 for proteins, and otherwise depends on the number of residues.
        """
        size = data.alphabet.size
        starts, ends = data.offsets[:-1][is_included], data.offsets[1:][is_included]
        if order is None:
            supported_order = np.log((ends - starts).sum() / MIN_COUNT_PER_KMER + 1) / np.log(size) - 1
            order = int(np.clip(supported_order, 0, MAX_MARKOV_ORDER)) if data.alphabet.is_nucleotide else 0
        code_count = (size + 1) ** get_kmer_length(data.alphabet)
        counts = sequence_ops.count_kmers(data.kmers, starts, ends - order, code_count)
        counts = counts.reshape((size + 1,) * (order + 1) + (-1,)).sum(-1)[(slice(size),) * (order + 1)]
        if data.both_strands:
            counts = counts + np.flip(counts).T
        # The pseudocount bounds the odds of a residue that is absent from these sequences.
        smoothed = counts + 1 + 0.01 * counts.mean()
        return cls(smoothed / smoothed.sum())

    @property
    def order(self) -> int:
        """The number of preceding residues that a residue depends on."""
        return self.kmer_frequencies.ndim - 1

    @cached_property
    def residue_frequencies(self) -> Float64Array:
        """The order-0 model P0, with shape (alphabet size,): the mean of the one-residue marginals."""
        joint, axes = self.kmer_frequencies, range(self.order + 1)
        return np.mean([np.moveaxis(joint, axis, 0).reshape(len(joint), -1).sum(1) for axis in axes], 0)

    @cached_property
    def column_frequencies(self) -> Float64Array:
        """`residue_frequencies` as the one row that applies to every column."""
        return self.residue_frequencies[None]

    @cached_property
    def weight_factors(self) -> Float64Array:
        """The factors of P0 / Pk for the first `order` residues and for each transition, by key."""
        if not self.order:
            return np.ones((2, 1))
        joint, marginal = self.kmer_frequencies, self.residue_frequencies
        # The mean of the two marginals gives a window and its reverse complement equal weights.
        contexts = (joint.sum(0) + joint.sum(-1)) / 2
        independent = np.ones(())
        for _ in range(self.order):
            independent = np.multiply.outer(independent, marginal)
        return np.array(
            [_index_by_key(independent / contexts), _index_by_key(contexts[..., None] * marginal / joint)]
        )


@frozen_dataclass()
class PositionalBackground:
    """Independent columns, for aligned sequences.

    Attributes
    ----------
    column_frequencies : ndarray, shape (sequence length, alphabet size)
    order, weight_factors
        As for a `MarkovBackground` of order 0.
    """

    column_frequencies: Float64Array
    order = 0
    weight_factors = np.ones((2, 1))

    @classmethod
    def fit(cls, data: LabeledSequences, is_included: BoolArray) -> Self:
        """Estimate each column from the sequences where `is_included`, shrunk towards their composition."""
        size = data.alphabet.size
        counts = count_column_residues(data.codes.reshape(len(data), -1)[is_included], size)
        composition = MarkovBackground.fit(data, is_included, 0).residue_frequencies
        smoothed = counts + PSEUDOCOUNTS_PER_RESIDUE * size * composition
        return cls(smoothed / smoothed.sum(1, keepdims=True))


type Background = MarkovBackground | PositionalBackground


def fit_background(dataset: Dataset, anchored: bool, directions: tuple[int, ...]) -> Background:
    """Fit the background model of a search.

    Parameters
    ----------
    dataset : Dataset
        The training negatives are used for enriched motifs with a hold-out. Otherwise all training sequences
        are: a permutation test needs a background that does not depend on the labels.
    anchored : bool
        Whether the sequences are an alignment.
    directions : tuple of int
        As in `SearchConfig`.
    """
    data = dataset.data.get_slice(0, dataset.training_count).get_head(MAX_SAMPLE_SIZE)
    uses_negatives = dataset.has_hold_out and dataset.scores is None and directions == (1,)
    is_included = ~data.labels if uses_negatives else np.ones(len(data), bool)
    if anchored:
        return PositionalBackground.fit(data, is_included)
    # A higher order on observed RNA would absorb homopolymer runs, which are true binding sites.
    order = 0 if data.alphabet == RNA and not dataset.has_shuffled_negatives else None
    return MarkovBackground.fit(data, is_included, order)


def _index_by_key(factors: Float64Array) -> Float64Array:
    """Expand a table over the leading residues to all values of `WindowSet.keys`."""
    return np.tile(factors.T.ravel(), 4 ** (4 - factors.ndim))
