"""A stratified permutation test of a fixed score, by the saddlepoint approximation."""

import math

import numpy as np

from deme._arrays import BoolArray, Float64Array, Int64Array, compute_offsets, compute_order, sort_by_group
from deme.kernels.special_functions import compute_tilted_moments

SIGNIFICANCE_LEVEL = 0.05
MAX_NEWTON_STEPS = 40


def compute_log_normal_tail(z: float) -> float:
    """Return ``log P(Z >= z)`` for a standard normal Z."""
    if z < 30:
        return math.log(math.erfc(z / math.sqrt(2)) / 2)
    return -z * z / 2 - math.log(z * math.sqrt(2 * math.pi))


def compute_stratified_log_p(scores: Float64Array, labels: BoolArray, strata: Int64Array) -> float:
    """Test whether the positives score higher than the negatives of the same strata.

    The statistic is T = sum(scores[labels]), and the null distribution permutes the labels within each
    stratum. Its cumulant generating function K is computed exactly. With K'(s) = T,
    w = sqrt(2 (s T - K(s))) and u = s sqrt(K''(s)), the p-value is the normal tail at w + log(u / w) / w.
    Unlike a normal approximation of T, this is accurate when a few rare sites dominate the sum.

    Parameters
    ----------
    scores : ndarray, shape (n,)
    labels : ndarray of bool, shape (n,)
    strata : ndarray of int64, shape (n,)
        Stratum indices from 0. A stratum with both classes may have at most 64 positives.

    Returns
    -------
    float
        The natural logarithm of the one-sided p-value. It is 0 if T does not exceed its null mean.
    """
    sizes, positive_counts = np.bincount(strata), np.bincount(strata, labels).astype(np.int64)
    has_both_classes = (positive_counts > 0) & (positive_counts < sizes)
    scores = scores - (np.bincount(strata, scores) / np.maximum(sizes, 1))[strata]
    indices = np.flatnonzero(has_both_classes[strata])
    indices = sort_by_group(indices[compute_order(-scores[indices])], strata)
    scores = scores[indices]
    observed, scale = scores[labels[indices]].sum(), np.abs(scores).max(initial=0)
    # Continuity correction: half of the smallest difference within a stratum, negligible unless discrete.
    differences = -np.diff(scores)[np.diff(strata[indices]) == 0]
    observed -= differences[differences > 1e-9 * scale].min(initial=2 * scale) / 2
    if scale < 1e-9 or observed <= 1e-6 * scale:
        return 0.0
    scores, observed = scores / scale, observed / scale
    offsets, positive_counts = compute_offsets(sizes[has_both_classes]), positive_counts[has_both_classes]

    # A product over a stratum could overflow above `max_tilt`. A smaller tilt is conservative.
    max_tilt, tilt = 300 / positive_counts.max(), 0.0
    for _ in range(MAX_NEWTON_STEPS):
        cumulant, mean, variance = compute_tilted_moments(scores, offsets, positive_counts, tilt)
        if tilt == max_tilt or (tilt and (observed - mean) ** 2 < 1e-4 * variance) or variance < 1e-9:
            break
        tilt = min(max(tilt + (observed - mean) / variance, tilt / 2), 2 * tilt + 2, max_tilt)
    chernoff_bound = min(cumulant - tilt * observed, -1e-12)
    w, u = math.sqrt(-2 * chernoff_bound), tilt * math.sqrt(max(variance, 1e-300))
    # The approximation fails at the maximum of T, where the Chernoff bound is tight.
    return min(chernoff_bound, compute_log_normal_tail(max(0, w + math.log(u / w) / w)))
