"""Regression of a response on sequence length and composition."""

from typing import NamedTuple

import numpy as np

from deme._arrays import Float64Array, FloatArray, Int64Array
from deme.dataset.covariates import compute_covariates, compute_positional_covariate, stratify_by_covariates
from deme.dataset.labeled_sequences import LabeledSequences
from deme.stats.regression import (
    compute_logistic,
    compute_logits,
    fit_logistic,
    join_features,
    select_features,
    standardize_columns,
)

MIN_STRATUM_SIZE = 25
# The sequences are split by fitted value, and each part again by GC content and length.
MAX_FITTED_BIN_COUNT, MAX_COVARIATE_BIN_COUNT = 10, 4


class Adjustment(NamedTuple):
    """A response with the effects of length and composition removed.

    Attributes
    ----------
    residuals : ndarray, shape (n,)
        They sum to 0 in each stratum.
    strata : ndarray of int64, shape (n,)
        Groups of sequences with a similar fitted value.
    unexplained_fraction : float
        Variance of the residuals over the variance of the response.
    """

    residuals: Float64Array
    strata: Int64Array
    unexplained_fraction: float


class Confounders:
    """The length and composition of each sequence of `data`, as predictors of a response.

    A response has shape (len(data),) and values in [0, 1]: labels, or scaled ranks of scores.
    """

    def __init__(self, data: LabeledSequences) -> None:
        self.data, self.features = data, compute_covariates(data)
        counts = data.count_residues()
        lengths = np.maximum(counts.sum(1, keepdims=True), 1)
        self.log_lengths = standardize_columns(np.log(lengths))
        gc = counts[:, 1:3].sum(1, keepdims=True) / lengths
        self.stratifiers = (
            np.hstack([gc, self.log_lengths]) if data.alphabet.is_nucleotide else self.log_lengths
        )

    def adjust_response(self, response: Float64Array) -> Adjustment:
        """Remove the effects of length and of composition, including its changes along the sequences."""
        features = join_features(self.features, compute_positional_covariate(self.data, response))
        return _regress_response(features, self.stratifiers, response)

    def adjust_for_length(self, response: Float64Array) -> Adjustment:
        """Remove the effect of length alone."""
        return _regress_response(self.log_lengths, self.log_lengths, response)


def _regress_response(features: FloatArray, stratifiers: FloatArray, response: Float64Array) -> Adjustment:
    """Fit a logistic regression on selected `features`, and stratify by its value and `stratifiers`."""
    selected = features[:, select_features(features, response)]
    coefficients = fit_logistic(selected, response)
    fitted = compute_logistic(compute_logits(selected, coefficients))
    strata = _assign_strata(fitted, stratifiers)

    def center_in_strata(values: Float64Array) -> Float64Array:
        return values - (np.bincount(strata, values) / np.maximum(np.bincount(strata), 1))[strata]

    # A line through each stratum removes the error of the logistic link.
    residuals, trend = center_in_strata(response - fitted), center_in_strata(fitted)
    slopes = np.bincount(strata, residuals * trend) / (np.bincount(strata, trend**2) + 1e-9)
    residuals -= slopes[strata] * trend
    return Adjustment(residuals, strata, residuals.var() / max(response.var(), 1e-12))


def _assign_strata(fitted: Float64Array, covariates: FloatArray) -> Int64Array:
    """Split by `fitted` into bins of equal total standard deviation, then by `covariates` within each."""
    bin_count = int(np.clip(len(fitted) // MIN_STRATUM_SIZE, 1, MAX_FITTED_BIN_COUNT))
    values, inverse, counts = np.unique(fitted, return_inverse=True, return_counts=True)
    masses = counts * np.sqrt(values * (1 - values) + 1e-9)
    bins = ((masses.cumsum() - masses / 2) / masses.sum() * bin_count).astype(np.int64)[inverse]
    occupied_bins = np.flatnonzero(np.bincount(bins))
    part_count = MAX_COVARIATE_BIN_COUNT * (MAX_FITTED_BIN_COUNT // len(occupied_bins))
    strata = bins * part_count
    for index in occupied_bins if covariates.shape[1] else ():
        members = np.flatnonzero(bins == index)
        min_size = max(MIN_STRATUM_SIZE, len(members) // part_count)
        strata[members] += stratify_by_covariates(covariates[members], min(min_size, len(members)))
    return strata
