"""A stratified permutation test of site presence against a residual, for many motifs and thresholds at once.

The statistic is T = sum of the residuals of the sequences that have a site. Under the null hypothesis, the
sequences with a site are a uniform random subset of each stratum. Sequences of one stratum with nearly equal
residuals form a cell, so the cost of a p-value does not depend on the number of sequences.
"""

import numpy as np

from deme._arrays import BoolArray, Float64Array, Int64Array, UInt8Array
from deme.kernels.site_counts import tabulate_sites
from deme.stats.regression import compute_logistic
from deme.stats.stratified_test import compute_log_normal_tail

# Number of cells between a residual of 0 and the largest absolute residual.
RESIDUAL_BIN_COUNT = 4
MAX_NEWTON_STEPS = 60
# Limit on the change of any cell's log odds by each parameter in one Newton step.
MAX_LOG_ODDS_STEP = 1.5


class PermutationTest:
    """The null distribution for one response.

    Parameters
    ----------
    residuals : ndarray, shape (sequence_count,)
        The response minus its expected value. They sum to 0 in each stratum.
    strata : ndarray of int64, shape (sequence_count,)
    is_case : ndarray of bool, shape (sequence_count,)
        The side of the comparison. A cell never mixes the two.

    Attributes
    ----------
    cells : ndarray of int32, shape (sequence_count,)
        Cell index of each sequence. Cells are ordered by stratum.
    cell_members : ndarray of int64, shape (cell_count,)
        Index of one sequence of each cell.
    """

    def __init__(self, residuals: Float64Array, strata: Int64Array, is_case: BoolArray) -> None:
        self.residuals = residuals / max(np.abs(residuals).max(), 1e-9)
        bins = np.floor(self.residuals * RESIDUAL_BIN_COUNT * 0.999).astype(np.int64) + RESIDUAL_BIN_COUNT
        keys = (strata * 2 * RESIDUAL_BIN_COUNT + bins) * 2 + is_case
        _, self.cell_members, cells, sizes = np.unique(keys, True, True, True)
        self.cells, self.cell_sizes = cells.astype(np.int32), sizes.astype(float)
        self.cell_values = np.bincount(cells, self.residuals) / sizes
        _, self.stratum_starts, self.cell_strata = np.unique(strata[self.cell_members], True, True)
        self.stratum_sizes = self.sum_by_stratum(self.cell_sizes)
        squares = self.sum_by_stratum(np.bincount(cells, self.residuals**2))
        self.stratum_variances = squares / np.maximum(self.stratum_sizes - 1, 1)
        # Half of the largest step of T when one site moves to the next cell of its stratum.
        self.continuity_correction = np.diff(self.cell_values).max(initial=0) / 2

    def sum_by_stratum(self, values: Float64Array) -> Float64Array:
        """Sum the last axis, which runs over cells, within each stratum."""
        return np.add.reduceat(values, self.stratum_starts, axis=-1)

    def count_sites(
        self, levels: UInt8Array, level_count: int, threads: int
    ) -> tuple[Float64Array, Float64Array]:
        """Return site counts, shape (motif_count, level_count, cell_count), and T without the last axis."""
        cell_count = len(self.cell_sizes)
        counts, sums = tabulate_sites(levels, level_count, self.cells, cell_count, self.residuals, threads)
        return counts, sums.sum(-1)

    def compute_z(self, counts: Float64Array, totals: Float64Array) -> Float64Array:
        """Return T over its null standard deviation, given the output of `count_sites`."""
        site_counts = self.sum_by_stratum(counts)
        variances = (site_counts * (1 - site_counts / self.stratum_sizes)) @ self.stratum_variances
        return totals / np.sqrt(variances + 1e-9)

    def compute_log_p(self, counts: Float64Array, totals: Float64Array) -> Float64Array:
        """Return the log of the tail probability of T, on the side of its sign.

        This is the double saddlepoint approximation (Skovgaard 1987), which holds for rare sites and
        unbalanced sets, where the normal one fails.

        Parameters
        ----------
        counts : ndarray, shape (n, cell_count)
        totals : ndarray, shape (n,)

        Returns
        -------
        ndarray, shape (n,)
        """
        values = np.sign(totals)[:, None] * self.cell_values
        # The minimum keeps the statistic inside the support of the distribution over cells.
        targets = np.minimum(np.abs(totals), (counts * values).sum(1)) - self.continuity_correction
        site_counts = self.sum_by_stratum(counts)
        log_p = np.zeros(len(totals))
        is_extreme = targets > 1e-3
        roots = self._compute_adjusted_roots(values[is_extreme], site_counts[is_extreme], targets[is_extreme])
        log_p[is_extreme] = [*map(compute_log_normal_tail, roots.tolist())]
        return log_p

    def _compute_adjusted_roots(
        self, values: Float64Array, site_counts: Float64Array, targets: Float64Array
    ) -> Float64Array:
        """Return r* for the slope of ``logit P(site) = intercept[stratum] + slope * value``."""
        # A stratum in which all or no sequences have a site is fixed under permutation, and gets no weight.
        is_variable = (site_counts > 0) & (site_counts < self.stratum_sizes)
        sizes = self.cell_sizes * is_variable[:, self.cell_strata]
        null_rates = np.where(is_variable, site_counts / self.stratum_sizes, 0.5)
        site_counts = site_counts * is_variable
        intercepts, slopes = np.log(null_rates / (1 - null_rates)), np.zeros(len(targets))

        def compute_log_likelihood() -> Float64Array:
            logits = intercepts[:, self.cell_strata] + slopes[:, None] * values
            normalizer = (sizes * np.logaddexp(0, logits)).sum(1)
            return slopes * targets + (intercepts * site_counts).sum(1) - normalizer

        null_log_likelihood = compute_log_likelihood()
        null_information = np.where(is_variable, site_counts * (1 - null_rates), 1)
        log_determinants = np.zeros(len(targets))
        rows = np.arange(len(targets))
        for _ in range(MAX_NEWTON_STEPS):
            row_values = values[rows]
            rates = compute_logistic(intercepts[rows][:, self.cell_strata] + slopes[rows, None] * row_values)
            expected = sizes[rows] * rates
            weights = expected * (1 - rates)
            # The Hessian is diagonal in the intercepts, so they are eliminated first.
            information = self.sum_by_stratum(weights) + ~is_variable[rows] + 1e-12
            means = self.sum_by_stratum(weights * row_values) / information
            curvatures = (weights * (row_values - means[:, self.cell_strata]) ** 2).sum(1) + 1e-12
            gradients = site_counts[rows] - self.sum_by_stratum(expected)
            profile_gradients = targets[rows] - (expected * row_values).sum(1) - (means * gradients).sum(1)
            newton_steps = (profile_gradients / curvatures).clip(-MAX_LOG_ODDS_STEP, MAX_LOG_ODDS_STEP)
            intercept_steps = (gradients / information).clip(-MAX_LOG_ODDS_STEP, MAX_LOG_ODDS_STEP)
            slopes[rows] += newton_steps
            intercepts[rows] += intercept_steps - means * newton_steps[:, None]
            log_determinants[rows] = np.log(information / null_information[rows]).sum(1) + np.log(curvatures)
            decrements = profile_gradients**2 / curvatures + (gradients**2 / information).sum(1)
            if not len(rows := rows[decrements > 1e-3]):
                break
        roots = np.sqrt(2 * np.maximum(compute_log_likelihood() - null_log_likelihood, 1e-9))
        half_step = max(self.continuity_correction, 1e-9)
        lattice_slopes = np.sinh(np.maximum(slopes, 1e-9) * half_step) / half_step
        log_ratios = np.log(lattice_slopes / roots) + log_determinants / 2
        # Near the center of the distribution the adjustment is 0 / 0, and the p-value is of no interest.
        return np.where(roots > 1, roots + log_ratios / roots, 0)
