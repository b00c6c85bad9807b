"""Stabilised log-ratios of two count matrices: Eqs. 14-17 of Dey, Xie and Stephens (2018)."""

import math
from functools import cached_property

import numpy as np
lazy from scipy.special import ndtr

from deme._arrays import Float64Array
from deme.logos import shrinkage
lazy from deme.logos.ashr import compute_ashr_posterior

SHRINKAGE_METHODS = ("default", "ashr", "none")
# Eq. 14 treats a zero as this count. Smaller fractions are treated as zeros, which bounds their logarithms.
MIN_COUNT = 0.5 * math.exp(-0.5)
# Exactly known frequencies are represented as counts with this total, whose variance is negligible.
EXACT_TOTAL = 1e18
# The evidence at which `compute_reliability` is 0.5. A count of 0 excludes expectations above 3 at p = 0.05.
HALF_RELIABILITY_EVIDENCE = 3
EDLOGO_AXIS_LABEL, EDLOGO_MIN_RANGE = "Enrichment (bits)", (-1, 1)
NATS_PER_BIT = math.log(2)


def estimate_log_odds(x: Float64Array, y: Float64Array) -> tuple[Float64Array, Float64Array]:
    """Return each cell's estimate of ``log(x / y)`` and its standard error (Eqs. 14-16).

    `x` and `y` are counts of the same shape. Both results are NaN where ``x + y`` is 0.
    """
    half = 0.5 * ((x == 0) | (y == 0))
    estimates = np.log(x + half) - np.log(y + half) + half * np.sign(x - y)
    n = np.maximum(x + y, 1)  # the series for the variance diverges for n < 1
    v = (1 + 1 / n) * (1 / (x + 1) + 1 / (y + 1))
    errors = np.sqrt(v * (1 - 2 / n + v / 2) - v**2 / 2 * (v - 4 / n))
    is_observed = x + y > 0
    return np.where(is_observed, estimates, np.nan), np.where(is_observed, errors, np.nan)


def compute_reliability(
    x: Float64Array, y: Float64Array, x_total: Float64Array, y_total: Float64Array
) -> Float64Array:
    """Return a weight from 0 to 1 for each cell: ``e^4 / (e^4 + 3^4)``, with ``e = min(x, y) + G / 2``.

    G is the likelihood ratio statistic for p = q, from the 2 x 2 table of the counts `x` and `y` and their
    totals. The weight is small only if a count is too low for the normal approximation of Eqs. 14-16 and the
    cell is also consistent with p = q.
    """
    frequency = (x + y) / (x_total + y_total)
    complement = (np.fmax(x_total - x, 0) + np.fmax(y_total - y, 0)) / (x_total + y_total)
    evidence = np.minimum(x, y)
    for counts, total in (x, x_total), (y, y_total):
        for observed, expected in (counts, total * frequency), (total - counts, total * complement):
            # The Poisson deviance o log(o / e) - (o - e), in a form that is accurate for EXACT_TOTAL.
            expected = np.fmax(expected, 1e-100)
            excess = np.fmax(observed / expected, 1e-15) - 1
            evidence = evidence + expected * ((1 + excess) * np.log1p(excess) - excess)
    return 1 - 1 / (1 + (evidence / HALF_RELIABILITY_EVIDENCE) ** 4)


def subtract_median(values: Float64Array) -> Float64Array:
    """Return `values` minus the median of each row, ignoring NaN."""
    return values - shrinkage.compute_row_quantiles(values, np.array([0.5]))


class LogRatioEstimate:
    """Estimates of ``log2(p / q)``. A cell that is missing, or unobserved in both sets, is NaN.

    Parameters
    ----------
    foreground, background : ndarray of float64, shape (position_count, symbol_count)
        Counts, whose frequencies per position are p and q.
    method : {"default", "ashr", "none"}
        Shrinkage method.
    """

    def __init__(self, foreground: Float64Array, background: Float64Array, method: str = "default") -> None:
        self.method = method
        x, y = (np.where(counts < MIN_COUNT, 0, counts) for counts in (foreground, background))
        has_counts = (x > 0).any(1, keepdims=True) & (y > 0).any(1, keepdims=True)
        x_total, y_total = (
            np.where(has_counts, np.nansum(counts, 1, keepdims=True), np.nan)
            for counts in (foreground, background)
        )
        self._frequency_sums = foreground / x_total + background / y_total
        # Without these bounds, Eq. 14 makes a zero count enriched where its expectation is below MIN_COUNT.
        self._lower_bounds = np.where((y == 0) & (method == "default"), 0, -np.inf)
        self._upper_bounds = np.where((x == 0) & (method == "default"), 0, np.inf)
        self._counts = x, y, x_total, y_total
        estimates, self._errors = estimate_log_odds(x, y)
        # The fit is shift-equivariant, so Eq. 17 can come first. Sign rates then refer to p = q.
        self._estimates = self._apply_bounds(estimates - np.log(x_total / y_total))

    @cached_property
    def log_ratios(self) -> Float64Array:
        """Posterior mean of each log-ratio, in bits."""
        if self.method == "default":
            means = shrinkage.compute_posterior_means(self._estimates, self._errors)
            return self._apply_bounds(means) / NATS_PER_BIT
        return (self._ashr_posterior[0] if self.method == "ashr" else self._estimates) / NATS_PER_BIT

    @property
    def sd(self) -> Float64Array:
        """Posterior standard deviation of each log-ratio, in bits."""
        return self._uncertainty[0] / NATS_PER_BIT

    @property
    def lfsr(self) -> Float64Array:
        """Local false sign rate: ``min(P(p <= q), P(p >= q))``."""
        return self._uncertainty[1]

    def compute_heights(self) -> Float64Array:
        """Return the EDLogo heights in bits: the log-ratios r minus their median at each position.

        The default method gives ``w * (r - median(r))`` after multiplying r by ``sqrt(w)``, with w from
        `compute_reliability`. An unreliable cell thus neither shifts the median nor gets a height from it.
        """
        weights = compute_reliability(*self._counts) if self.method == "default" else 1
        return self._apply_bounds(weights * subtract_median(np.sqrt(weights) * self.log_ratios))

    def compute_divergence(self) -> Float64Array:
        """Return ``(KL(p || q) + KL(q || p)) / 2`` of the stabilised p and q, in bits, as one column."""
        ratios = np.exp2(self.log_ratios)
        q = self._frequency_sums / (1 + ratios)
        p, q = (weights / np.nansum(weights, 1, keepdims=True) for weights in (q * ratios, q))
        return np.nansum((p - q) * self.log_ratios, 1, keepdims=True).clip(0) / 2

    def _apply_bounds(self, values: Float64Array) -> Float64Array:
        return np.clip(values, self._lower_bounds, self._upper_bounds)

    @cached_property
    def _ashr_posterior(self) -> Float64Array:
        return compute_ashr_posterior(self._estimates, self._errors)

    @cached_property
    def _uncertainty(self) -> Float64Array:
        if self.method == "default":
            return shrinkage.compute_posterior_uncertainty(self._estimates, self._errors)
        if self.method == "ashr":
            return self._ashr_posterior[1:]
        errors = np.where(np.isnan(self._estimates), np.nan, self._errors)
        return np.stack([errors, ndtr(-abs(self._estimates) / errors)])
