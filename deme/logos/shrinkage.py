"""The default shrinkage: adaptive shrinkage (Stephens 2017) with normal components.

The model at each position is ``b_j ~ N(t_j, s_j^2)`` with the prior ``t_j ~ sum_k w_k N(m, c_k^2)``, where
``c_0 = 0``. The likelihood of the mode m is multimodal, so candidate modes are averaged with their
likelihoods as weights. The result is therefore continuous in b, and changes sign when b does.
"""

from collections.abc import Iterator

import numpy as np
lazy from scipy.special import ndtr

from deme._arrays import Float64Array

MODE_COUNT = 13
SCALE_COUNT = 6
EM_STEP_COUNT = 5
# One pseudo-observation for the weights w, half of it on the point mass. With four symbols and none, the
# maximum likelihood estimate is often w_0 = 1, which sets a weak signal to 0.
PRIOR_COUNTS = np.array([0.5, *[0.5 / SCALE_COUNT] * SCALE_COUNT])[:, None]
CELL_CHUNK_SIZE = 1000


class _MixturePosterior:
    """A normal mixture for each cell. The axes are position, mode, symbol and component."""

    def __init__(self, weights: Float64Array, means: Float64Array, variances: Float64Array) -> None:
        self.weights, self.means, self.variances = weights, means, variances

    def compute_expectation(self, values: Float64Array) -> Float64Array:
        return np.einsum("pmck,pmck->pc", self.weights, values)


def compute_posterior_means(estimates: Float64Array, errors: Float64Array) -> Float64Array:
    """Return the posterior mean of each cell.

    Parameters
    ----------
    estimates, errors : ndarray of float64, shape (position_count, symbol_count)
        b and s. Cells whose estimate is NaN are omitted from the fit, and are NaN in the result.
    """
    means = np.full(estimates.shape, np.nan)
    for rows, posterior in _fit_chunks(estimates, errors):
        means[rows] = posterior.compute_expectation(posterior.means)
    return np.where(np.isnan(estimates), np.nan, means)


def compute_posterior_uncertainty(estimates: Float64Array, errors: Float64Array) -> Float64Array:
    """Return the posterior standard deviations and the local false sign rates, stacked on a new axis 0.

    The parameters are those of `compute_posterior_means`.
    """
    results = np.full((2, *estimates.shape), np.nan)
    for rows, posterior in _fit_chunks(estimates, errors):
        deviations = posterior.means - posterior.compute_expectation(posterior.means)[:, None, :, None]
        results[0, rows] = np.sqrt(posterior.compute_expectation(posterior.variances + deviations**2))
        # The offsets make a point mass at 0 count towards both tails.
        sds = np.sqrt(posterior.variances) + 1e-100
        tails = [
            posterior.compute_expectation(ndtr((sign * posterior.means + 1e-12) / sds)) for sign in (-1, 1)
        ]
        results[1, rows] = np.minimum(*tails).clip(0, 1)
    return np.where(np.isnan(estimates), np.nan, results)


def compute_row_quantiles(values: Float64Array, levels: Float64Array) -> Float64Array:
    """Return ``np.nanquantile(values, levels, axis=1).T``, which loops in Python and warns of empty rows."""
    ordered = np.sort(values, axis=1)
    ranks = np.maximum((~np.isnan(values)).sum(1, keepdims=True) - 1, 0) * levels
    rows = np.arange(len(values))[:, None]
    low, high = ordered[rows, np.floor(ranks).astype(int)], ordered[rows, np.ceil(ranks).astype(int)]
    return low + (high - low) * (ranks % 1)


def _fit_chunks(
    estimates: Float64Array, errors: Float64Array
) -> Iterator[tuple[list[int], _MixturePosterior]]:
    nonempty_rows = np.flatnonzero(~np.isnan(estimates).all(1)).tolist()
    chunk_size = max(1, CELL_CHUNK_SIZE // estimates.shape[1])
    for first in range(0, len(nonempty_rows), chunk_size):
        rows = nonempty_rows[first : first + chunk_size]
        yield rows, _fit_mixture(estimates[rows], errors[rows])


def _fit_mixture(estimates: Float64Array, errors: Float64Array) -> _MixturePosterior:
    is_present = ~np.isnan(estimates)
    modes = compute_row_quantiles(estimates, np.arange(MODE_COUNT) / (MODE_COUNT - 1))
    min_scale = np.where(is_present, errors, np.inf).min(1, keepdims=True) / 2
    max_scale = np.maximum(modes[:, -1:] - modes[:, :1], 2 * min_scale)
    scales = min_scale * (max_scale / min_scale) ** (np.arange(SCALE_COUNT) / (SCALE_COUNT - 1))

    prior_variances = np.hstack([np.zeros_like(max_scale), scales**2])[:, None, None, :]
    error_variances = np.where(is_present, errors, 1)[:, None, :, None] ** 2
    variances = prior_variances + error_variances
    mask, centres = is_present[:, None, :, None], modes[:, :, None, None]
    deviations = np.where(mask, estimates[:, None, :, None] - centres, 0)
    # The lower limit avoids denormal numbers, which are slow.
    likelihoods = np.exp(np.maximum(deviations**2 * (-0.5 / variances), -200)) / np.sqrt(variances)

    weights, observation_counts = PRIOR_COUNTS, mask.sum(2, keepdims=True) + PRIOR_COUNTS.sum()
    for _ in range(EM_STEP_COUNT):
        expected_counts = weights * (likelihoods.swapaxes(2, 3) @ (mask / (likelihoods @ weights)))
        weights = (expected_counts + PRIOR_COUNTS) / observation_counts

    marginals = likelihoods @ weights
    log_likelihoods = (np.log(marginals) * mask).sum(2, keepdims=True)
    mode_weights = np.exp(log_likelihoods - log_likelihoods.max(1, keepdims=True))
    mode_weights /= mode_weights.sum(1, keepdims=True)
    factors = prior_variances / variances
    responsibilities = likelihoods * weights.swapaxes(2, 3) * (mode_weights / marginals)
    return _MixturePosterior(responsibilities, centres + factors * deviations, factors * error_variances)
