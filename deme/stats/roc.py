"""The receiver operating characteristic (ROC) curve, and the area under it (AUROC)."""

import math
from typing import NamedTuple

import numpy as np

from deme._arrays import BoolArray, Float64Array

CURVE_POINT_COUNT = 100
Z_95 = 1.96
# Fraction of a fitted motif's log-odds that does not generalize to new sequences, per unit of `overfit`.
SHRINKAGE_RATE = 0.4


class Auroc(NamedTuple):
    """An AUROC estimate, and the limits of its 95% confidence interval."""

    value: float
    low: float
    high: float


def compute_auroc(scores: Float64Array, labels: BoolArray, overfit: float = 0.0) -> Auroc:
    """Compute the AUROC, with a Wilson interval at the effective sample size from DeLong's variance.

    Parameters
    ----------
    scores : ndarray, shape (n,)
    labels : ndarray of bool, shape (n,)
    overfit : float
        If the scores were fitted to these labels, the ratio of the complexity penalty to the log-likelihood
        ratio. The estimate and the lower limit are then shrunk towards 0.5.

    Returns
    -------
    Auroc
        All NaN if a class is empty or `overfit` is NaN.
    """
    if labels.all() or not labels.any() or math.isnan(overfit):
        return Auroc(math.nan, math.nan, math.nan)
    positives, negatives = np.sort(scores[labels]), np.sort(scores[~labels])
    placements = _compute_placements(positives, negatives), 1 - _compute_placements(negatives, positives)
    area = float(placements[0].mean())
    variance = float(sum(values.var() / max(len(values) - 1, 1) for values in placements))
    minority_count = min(map(len, placements))
    effective_size = min(area * (1 - area) / variance, 12 * minority_count) if variance else minority_count
    weight = Z_95**2 / effective_size
    center = (area + weight / 2) / (1 + weight)
    half_width = math.sqrt(weight * area * (1 - area) + weight**2 / 4) / (1 + weight)
    low, high = center - half_width, min(center + half_width, 1.0)
    if not overfit:
        return Auroc(area, low, high)

    def shrink_logit(value: float, factor: float) -> float:
        value = min(max(value, 1e-9), 1 - 0.25 / len(scores))
        return min(value, 1 / (1 + ((1 - value) / value) ** factor))

    factor = compute_shrinkage_factor(overfit)
    low = min(shrink_logit(low, factor**1.5), shrink_logit(area, factor**1.5) - half_width)
    return Auroc(shrink_logit(area, factor), low, high)


def compute_shrinkage_factor(overfit: float) -> float:
    """Return ``max(0, 1 - SHRINKAGE_RATE * overfit)``, the fraction of the log-odds that generalizes."""
    return max(0, 1 - SHRINKAGE_RATE * overfit)


def compute_roc_curve(scores: Float64Array, labels: BoolArray) -> Float64Array:
    """Compute the ROC curve at equally spaced quantiles of the scores.

    Parameters
    ----------
    scores : ndarray, shape (n,)
    labels : ndarray of bool, shape (n,)

    Returns
    -------
    ndarray, shape (CURVE_POINT_COUNT + 1, 2)
        False and true positive rates, from (0, 0) to (1, 1).
    """
    thresholds = np.sort(scores)[np.linspace(len(scores) - 1, 0, CURVE_POINT_COUNT).astype(int)]
    classes = [np.sort(scores[mask]) for mask in (~labels, labels)]
    rates = [1 - values.searchsorted(thresholds) / max(len(values), 1) for values in classes]
    return np.vstack([[0, 0], np.transpose(rates)])


def _compute_placements(values: Float64Array, reference: Float64Array) -> Float64Array:
    """Return the fraction of the sorted `reference` that is below each value. A tie counts as one half."""
    ranks = reference.searchsorted(values, "left") + reference.searchsorted(values, "right")
    return ranks / (2 * len(reference))
