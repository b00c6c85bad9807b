"""Responses: what the joint model predicts for each sequence."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from deme._arrays import BoolArray, Float64Array, FloatArray, Int64Array
from deme._dataclasses import frozen_dataclass
from deme.stats.regression import compute_logistic, compute_softplus, create_residual_function
from deme.stats.stratified_test import compute_log_normal_tail, compute_stratified_log_p

# A few outliers can hide a motif in this many scores. Ranks prevent that, but predict the extremes less well.
SEARCH_RANKED_COUNT, PREDICTION_RANKED_COUNT = 3_000, 300

# A function from z of each sequence to the natural logarithm of a p-value.
type LogPFunction = Callable[[Float64Array], float]


@frozen_dataclass()
class Objective:
    """The per-sequence inputs of a motif fit. See ``src_pyx/motif_fit.pxi`` for the formulas.

    Attributes
    ----------
    targets : ndarray, shape (n,)
        y, from 0 to 1. The motif raises it.
    offsets : ndarray, shape (n,)
        o, the logit that the rest of the model predicts.
    site_weights : ndarray, shape (n,)
        s, the weight of a sequence's sites in G and in the site counts.
    precision : float
        The reciprocal of the dispersion of `targets`, which is 1 for labels.
    is_binary : bool
        Whether the targets are labels.
    """

    targets: Float64Array
    offsets: Float64Array
    site_weights: Float64Array
    precision: float = 1.0
    is_binary: bool = True

    def take(self, indices: Int64Array | slice, shift: float = 0.0) -> Self:
        """Return the sequences at `indices`, with `shift` added to the offsets."""
        if isinstance(indices, slice) and len(self.targets[indices]) == len(self.targets) and not shift:
            return self
        offsets, site_weights = self.offsets[indices] + shift, self.site_weights[indices]
        return replace(self, targets=self.targets[indices], offsets=offsets, site_weights=site_weights)

    @cached_property
    def site_weight_total(self) -> float:
        """The number of positives, or its equivalent for scores."""
        return max(float(self.site_weights.sum()), 1.0)

    @cached_property
    def offset_range(self) -> tuple[float, float]:
        """The smallest and the largest offset."""
        return self.offsets.min(), self.offsets.max()

    @cached_property
    def null_log_likelihood(self) -> float:
        """F without the motif, in nats."""
        return self.precision * float(self.targets @ self.offsets - compute_softplus(self.offsets).sum())


class Response(Protocol):
    """A response type. Its mean is modeled as ``logistic(logits)``."""

    @property
    def targets(self) -> Float64Array:
        """The response of each sequence, mapped to the interval from 0 to 1."""

    def take(self, indices: Int64Array | slice) -> Self:
        """Return the response of the sequences at `indices`."""

    def estimate_precision(self, logits: Float64Array) -> float:
        """Return the reciprocal of the dispersion around `logits`."""

    def create_objective(self, logits: Float64Array, direction: int) -> Objective:
        """Return the objective of a motif that raises (`direction` 1) or lowers (-1) the response."""

    def create_test(self, features: FloatArray, logits: Float64Array, strata: Int64Array) -> LogPFunction:
        """Return the test for a positive association of the response with a fixed motif, given `features`."""


@frozen_dataclass()
class LabelResponse:
    """Binary labels, which are true for the positives. The methods are those of `Response`."""

    labels: BoolArray

    @cached_property
    def targets(self) -> Float64Array:
        return self.labels.astype(float)

    def take(self, indices: Int64Array | slice) -> Self:
        return type(self)(self.labels[indices])

    def estimate_precision(self, logits: Float64Array) -> float:
        return 1.0

    def create_objective(self, logits: Float64Array, direction: int) -> Objective:
        targets = self.targets if direction > 0 else 1 - self.targets
        return Objective(targets, direction * logits, targets)

    def create_test(self, features: FloatArray, logits: Float64Array, strata: Int64Array) -> LogPFunction:
        probabilities = compute_logistic(logits)
        variances = probabilities * (1 - probabilities)
        # Where the model is certain, the regression extrapolates, and one stratum could dominate the sum.
        weights = np.minimum(4 * variances / variances.mean(), 1)
        compute_residuals = create_residual_function(features, weights * variances)
        return lambda scores: compute_stratified_log_p(
            weights * compute_residuals(scores), self.labels, strata
        )


@frozen_dataclass()
class ScoreResponse:
    """Continuous scores, fitted by quasi-binomial regression. The methods are those of `Response`."""

    targets: Float64Array

    @classmethod
    def from_scores(cls, scores: Float64Array, ranked_count: int = SEARCH_RANKED_COUNT) -> Self:
        """Map `scores` to targets by a monotone function that limits the influence of skew and outliers.

        The function is ``asinh((score - median) / scale)`` between the 0.2% and 99.8% quantiles, where the
        scale is the distance between the 10% and 90% quantiles. It is averaged with the logit of the
        fractional rank, whose weight decreases beyond `ranked_count` scores, and scaled to [0, 1].
        """
        ordered = np.sort(scores)
        low, lower, median, upper, high = ordered[
            (np.array([0.002, 0.1, 0.5, 0.9, 0.998]) * len(scores)).astype(int)
        ]
        if low == high:
            low, high = ordered[0], ordered[-1]
        values = np.arcsinh((scores.clip(low, high) - median) / ((upper - lower) or (high - low) or 1))
        weight, rank_logits = min(1, ranked_count / len(scores)) / 2, _compute_rank_logits(scores)
        values = (1 - weight) * values * rank_logits.std() + weight * rank_logits * values.std()
        return cls((values - values.min()) / (np.ptp(values) or 1))

    def take(self, indices: Int64Array | slice) -> Self:
        return type(self)(self.targets[indices])

    def estimate_precision(self, logits: Float64Array) -> float:
        means = compute_logistic(logits)
        return float((means * (1 - means)).mean() / (((self.targets - means) ** 2).mean() + 1e-9))

    def create_objective(self, logits: Float64Array, direction: int) -> Objective:
        targets = self.targets if direction > 0 else 1 - self.targets
        residuals = targets - compute_logistic(direction * logits)
        site_weights = (residuals / (2 * residuals.std() + 1e-12)).clip(0, 1)
        return Objective(targets, direction * logits, site_weights, self.estimate_precision(logits), False)

    def create_test(self, features: FloatArray, logits: Float64Array, strata: Int64Array) -> LogPFunction:
        """Use ``z = sum(a * b) / sqrt(sum((a * b) ** 2))``, for the residuals a and b of both variables.

        The denominator allows for unequal variances. Residuals of the response are replaced by a symmetric
        function of their ranks, under which the normal tail holds also when few sequences have a site.
        """
        compute_residuals = create_residual_function(features)
        residuals = compute_residuals(self.targets - compute_logistic(logits))
        transformed = compute_residuals(_compute_rank_logits(residuals))

        def compute_log_p(scores: Float64Array) -> float:
            products = transformed * compute_residuals(scores)
            return compute_log_normal_tail(float(products.sum()) / math.sqrt(products @ products + 1e-12))

        return compute_log_p


def _compute_rank_logits(values: Float64Array) -> Float64Array:
    """Return the logit of each value's fractional rank. Equal values have their mean rank."""
    order, logits = values.argsort(), np.empty(len(values))
    bounds = np.flatnonzero(np.diff(values[order], prepend=-np.inf, append=np.inf))
    ranks = (bounds[:-1] + bounds[1:]) / (2 * len(values))
    logits[order] = np.log(ranks / (1 - ranks), dtype=np.float32).repeat(np.diff(bounds))
    return logits
