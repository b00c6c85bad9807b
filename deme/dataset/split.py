"""The data of a search: independent sequences in random order, split into a training set and a test set."""

from functools import cached_property

import numpy as np

from deme._arrays import Float32Array, Float64Array, Int64Array
from deme._dataclasses import frozen_dataclass
from deme.dataset.clustering import has_recurrent_kmers
from deme.dataset.covariates import compute_positional_covariate
from deme.dataset.labeled_sequences import LabeledSequences
from deme.dataset.negative_design import NegativeDesign, ShuffledNegatives
from deme.stats.regression import (
    compute_logistic,
    compute_logits,
    fit_logistic,
    join_features,
    select_features,
    standardize_columns,
)
from deme.stats.response import LabelResponse, Response, ScoreResponse

INITIAL_SEQUENCE_COUNT = 5_000
MAX_ABSOLUTE_LOGIT = 12


@frozen_dataclass()
class Dataset:
    """Sequences with their response.

    Attributes
    ----------
    data : LabeledSequences
        With `scores`, the labels mark the scores above the median.
    training_count : int
        The first `training_count` sequences are for fitting, and any others are held out.
    design : ObservedNegatives or ShuffledNegatives
    positive_indices : ndarray of int64
        The index in the input of each positive or, with `scores`, of each sequence.
    testable : bool
        False if there are so few clusters that homologs are searched as if they were independent.
    scores : ndarray of shape (n,), or None
        The continuous response, if there is one.
    observed : Dataset or None
        The positives with the user's negatives, where those are too different to be the controls in `data`.
    anchored : bool
        Whether a motif spans each sequence, so that it determines the dinucleotide counts.
    """

    data: LabeledSequences
    training_count: int
    design: NegativeDesign
    positive_indices: Int64Array
    testable: bool = True
    scores: Float64Array | None = None
    observed: Dataset | None = None
    anchored: bool = False

    @property
    def has_shuffled_negatives(self) -> bool:
        """Whether the negatives in `data` are shuffles of the positives."""
        return isinstance(self.design, ShuffledNegatives)

    def has_unrelated_proteins(self, directions: tuple[int, ...]) -> bool:
        """Return whether the controls of one of `directions` are unrelated proteins, and not one family."""
        if self.data.alphabet.is_nucleotide or self.scores is not None:
            return False
        controls = (np.flatnonzero(self.data.labels == (direction < 0)) for direction in directions)
        return not all(has_recurrent_kmers(self.data.take(indices)) for indices in controls)

    @property
    def has_hold_out(self) -> bool:
        """Whether the test set is disjoint from the training set."""
        return self.training_count < len(self.data)

    @property
    def test_start(self) -> int:
        """The index of the first test sequence. Without a hold-out, all sequences are tested."""
        return self.training_count if self.has_hold_out else 0

    @cached_property
    def response(self) -> Response:
        """The labels or the scores."""
        return (
            LabelResponse(self.data.labels) if self.scores is None else ScoreResponse.from_scores(self.scores)
        )

    @cached_property
    def covariates(self) -> Float32Array:
        """The standardized features that a search and a test adjust for, with shape (n, p)."""
        if self.anchored and self.data.alphabet.is_nucleotide and not self.has_shuffled_negatives:
            return standardize_columns(self.data.count_residues()[:, 1:].astype(float))
        positional = compute_positional_covariate(self.data, self.response.targets[: self.training_count])
        return join_features(
            self.design.compute_covariates(self.data), self.design.standardize_features(positional)
        )

    @cached_property
    def covariate_logits(self) -> Float64Array:
        """The linear predictor of the model with only the covariates."""
        return self.fit_logits(self.covariates)

    def fit_logits(self, features: Float32Array) -> Float64Array:
        """Regress the training response on `features` (n, p), and return the logit of every sequence."""
        count, targets = self.training_count, self.response.targets[: self.training_count]
        features = features.T[select_features(features[:count], targets)].T
        size, penalty = min(count, INITIAL_SEQUENCE_COUNT), 2 * targets.var()
        coefficients = fit_logistic(features[:size], targets[:size], 0, penalty)
        if size < count:
            # The error of the fit to the sample would look like motifs in a large set.
            coefficients = fit_logistic(features[:count], targets, 0, penalty, coefficients)
        return compute_logits(features, coefficients).clip(-MAX_ABSOLUTE_LOGIT, MAX_ABSOLUTE_LOGIT)

    def assign_strata(self, logits: Float64Array, start: int = 0) -> Int64Array:
        """Return a stratum index for each sequence from index `start` on.

        If the model with these `logits` is complete, the response is exchangeable within a stratum.
        """
        return self.design.assign_strata(logits[start:], self.data.lengths[start:])


def compute_overlap(logits: Float64Array) -> float:
    """Return the fraction of the variance of the labels that the model with these `logits` leaves."""
    probabilities = compute_logistic(logits)
    return float(probabilities @ (1 - probabilities) / (probabilities.sum() * (1 - probabilities.mean())))
