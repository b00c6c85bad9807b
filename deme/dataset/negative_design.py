"""The two origins of negatives, and how each controls for length and composition."""

from random import Random

import numpy as np

from deme._arrays import BoolArray, Float32Array, Float64Array, FloatArray, Int64Array
from deme._dataclasses import frozen_dataclass
from deme.dataset.covariates import MIN_LOG_LENGTH_DEVIATION, compute_covariates, stratify_by_covariates
from deme.dataset.labeled_sequences import LabeledSequences
from deme.kernels.shuffle import shuffle_sequences
from deme.stats.regression import standardize_columns

MIN_STRATUM_SIZE = 6


class ObservedNegatives:
    """Negatives from the user or from a genome. Covariates adjust for differences from the positives."""

    def compute_covariates(self, data: LabeledSequences) -> Float32Array:
        """Return standardized features of length and composition, with one row per sequence."""
        return compute_covariates(data)

    def standardize_features(self, features: FloatArray) -> Float32Array:
        """Return the columns of `features` (n, p) as terms of the linear predictor."""
        return standardize_columns(features)

    def assign_strata(self, logits: Float64Array, lengths: Int64Array) -> Int64Array:
        """Return a stratum index per sequence, such that a stratum has similar `logits` and `lengths`."""
        columns = [logits, lengths] if lengths.std() > MIN_LOG_LENGTH_DEVIATION * lengths.mean() else [logits]
        return stratify_by_covariates(np.column_stack(columns), MIN_STRATUM_SIZE)

    def mask_sites(
        self, data: LabeledSequences, starts: Int64Array, width: int, rng: Random
    ) -> LabeledSequences:
        """Return a copy of `data` with `width` unknown residues from each offset in `starts`."""
        return data.mask_windows(starts, width)


@frozen_dataclass()
class ShuffledNegatives:
    """Negatives that are shuffles. Each positive is followed by its shuffles, and they form one stratum.

    The methods correspond to those of `ObservedNegatives`.

    Attributes
    ----------
    shuffles_per_positive : int
    k : int
        A shuffle preserves the counts of k-mers of this length.
    """

    shuffles_per_positive: int
    k: int

    @property
    def stratum_size(self) -> int:
        """The number of sequences per positive, including the positive."""
        return self.shuffles_per_positive + 1

    def create_labels(self, positive_count: int) -> BoolArray:
        """Return the labels of `positive_count` positives and their shuffles."""
        return np.arange(positive_count * self.stratum_size) % self.stratum_size == 0

    def compute_covariates(self, data: LabeledSequences) -> Float32Array:
        """Return zero columns, because a shuffle has the length and composition of its positive."""
        return np.empty((len(data), 0), np.float32)

    def standardize_features(self, features: FloatArray) -> Float32Array:
        """Center within strata too, since what a positive shares with its shuffles would bias residuals."""
        size = self.stratum_size
        means = sum(features[member::size] for member in range(size)) / size
        return standardize_columns(features - np.repeat(means, size, 0))

    def assign_strata(self, logits: Float64Array, lengths: Int64Array) -> Int64Array:
        """Return the index of each sequence's positive. The first sequence must be a positive."""
        return np.arange(len(logits)) // self.stratum_size

    def mask_sites(
        self, data: LabeledSequences, starts: Int64Array, width: int, rng: Random
    ) -> LabeledSequences:
        """Mask, and reshuffle each positive with a site, whose old shuffles retain the site's residues."""
        masked, indices = data.mask_windows(starts, width), data.find_sequence_indices(starts)
        self.write_shuffles(masked, np.flatnonzero(np.bincount(indices[data.labels[indices]])), rng)
        return masked

    def write_shuffles(self, data: LabeledSequences, positive_indices: Int64Array, rng: Random) -> None:
        """Overwrite the sequences that follow each of `positive_indices` with new shuffles of it."""
        shuffle_sequences(
            data.codes,
            data.offsets,
            source_indices=positive_indices.repeat(self.shuffles_per_positive),
            target_indices=(positive_indices[:, None] + np.arange(1, self.stratum_size)).ravel(),
            k=self.k,
            alphabet_size=data.alphabet.size,
            random_seed=rng.getrandbits(62),
            threads=data.threads,
        )


type NegativeDesign = ObservedNegatives | ShuffledNegatives
