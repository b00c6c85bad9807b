"""Adaptive shrinkage that reproduces R's ``ash(b, s, mode="estimate")``, written from Stephens (2017).

The prior is a point mass at the mode plus uniform components centred on it. One Brent search finds the mode.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar, nnls
from scipy.special import log_ndtr

from deme._arrays import Float64Array

NULL_WEIGHT = 10
LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


class _UniformMixtureFit(NamedTuple):
    half_widths: Float64Array
    responsibilities: Float64Array  # shape (cell_count, 1 + len(half_widths)); the point mass is column 0
    log_likelihood: float


def compute_ashr_posterior(estimates: Float64Array, errors: Float64Array) -> Float64Array:
    """Return the posterior means, standard deviations and local false sign rates, stacked on a new axis 0.

    Parameters
    ----------
    estimates, errors : ndarray of float64, shape (position_count, symbol_count)
        b and s. Each row has its own prior. Cells whose estimate is NaN are omitted, and stay NaN.
    """
    results = np.full((3, *estimates.shape), np.nan)
    for row, is_present in enumerate(~np.isnan(estimates)):
        if is_present.any():
            results[:, row, is_present] = _shrink_position(
                estimates[row, is_present], errors[row, is_present]
            )
    return results


def _shrink_position(
    estimates: Float64Array, errors: Float64Array
) -> tuple[Float64Array, Float64Array, Float64Array]:
    low, high = estimates.min(), estimates.max()
    if low == high:  # R raises an error in this case
        return estimates, errors, np.exp(log_ndtr(-abs(estimates) / errors))
    mode = minimize_scalar(
        lambda candidate: -_fit_mixture(estimates - candidate, errors).log_likelihood,
        bounds=(low, high),
        method="bounded",
        options={"xatol": (high - low) * 2.0**-13},
    ).x
    fit = _fit_mixture(estimates - mode, errors)
    point_weights, uniform_weights = fit.responsibilities[:, 0], fit.responsibilities[:, 1:]

    # Within a uniform component the posterior is a truncated normal.
    deviations, s = (estimates - mode)[:, None], errors[:, None]
    lower, upper = (-fit.half_widths - deviations) / s, (fit.half_widths - deviations) / s
    log_mass = _compute_log_mass(lower, upper)
    lower_density, upper_density = (
        np.exp(-(end**2) / 2 - LOG_ROOT_TWO_PI - log_mass) for end in (lower, upper)
    )
    means = deviations + s * (lower_density - upper_density)
    variances = s**2 * (
        1 + lower * lower_density - upper * upper_density - (lower_density - upper_density) ** 2
    )
    mean = (uniform_weights * means).sum(1)
    variance = (uniform_weights * (variances + means**2)).sum(1) - mean**2

    zero = np.clip(-estimates[:, None] / s, lower, upper)
    negative_mass = (uniform_weights * np.exp(_compute_log_mass(lower, zero) - log_mass)).sum(1)
    lfsr = np.minimum(
        negative_mass + point_weights * (mode <= 0), 1 - negative_mass - point_weights * (mode < 0)
    )
    return mode + mean, np.sqrt(variance.clip(0)), lfsr.clip(0, 1)


def _compute_log_mass(lower: Float64Array, upper: Float64Array) -> Float64Array:
    """Return ``log(Phi(upper) - Phi(lower))``, evaluated in the lower tail for accuracy."""
    near, far = log_ndtr(np.minimum(upper, -lower)), log_ndtr(np.minimum(lower, -upper))
    with np.errstate(divide="ignore"):
        return near + np.log(-np.expm1(np.minimum(far - near, 0)))


def _fit_mixture(deviations: Float64Array, errors: Float64Array) -> _UniformMixtureFit:
    half_widths = _compute_half_widths(deviations, errors)
    d, s = deviations[:, None], errors[:, None]
    log_point = -((d / s) ** 2) / 2 - LOG_ROOT_TWO_PI - np.log(s)
    log_uniform = _compute_log_mass((-half_widths - d) / s, (half_widths - d) / s) - np.log(2 * half_widths)
    log_likelihoods = np.hstack([log_point, log_uniform])
    log_maxima = log_likelihoods.max(1, keepdims=True)
    likelihoods = np.exp(log_likelihoods - log_maxima)
    joint = likelihoods * _optimize_weights(likelihoods)
    marginals = joint.sum(1, keepdims=True)
    return _UniformMixtureFit(half_widths, joint / marginals, (np.log(marginals) + log_maxima).sum())


def _compute_half_widths(deviations: Float64Array, errors: Float64Array) -> Float64Array:
    min_scale = errors.min() / 10
    excess = (deviations**2 - errors**2).max()
    max_scale = 2 * math.sqrt(excess) if excess > 0 else 8 * min_scale
    step_count = math.ceil(2 * math.log2(max_scale / min_scale)) if excess > 0 else 6
    return max_scale * math.sqrt(2) ** np.arange(min(-step_count, 0), max(-step_count, 0) + 1)


def _optimize_weights(likelihoods: Float64Array) -> Float64Array:
    """Maximise the penalised likelihood of the weights. Each Newton step is an NNLS problem."""
    cell_count, component_count = likelihoods.shape
    # The penalty is equivalent to NULL_WEIGHT - 1 observations of the point mass.
    rows = np.vstack([likelihoods, np.eye(1, component_count)])
    row_weights = np.append(np.ones(cell_count), NULL_WEIGHT - 1) / (cell_count + NULL_WEIGHT - 1)
    weights = np.full(component_count, 1 / component_count)
    for _ in range(10):
        weights = weights * (row_weights / (rows @ weights) @ rows)
    target = np.append(np.zeros(len(rows)), 1)
    for _ in range(100):
        fitted = rows @ weights
        gradient = row_weights / fitted @ rows
        if gradient.max() < 1 + 1e-9:
            break
        system = np.vstack(
            [np.sqrt(row_weights)[:, None] * (rows / fitted[:, None] - 2), np.ones(component_count)]
        )
        proposal = nnls(system, target, maxiter=50 * component_count)[0]
        step = proposal / proposal.sum() - weights
        for _ in range(40):
            change = rows @ step / fitted
            if change.min() > -1 and row_weights @ np.log1p(change) >= 0.01 * (gradient @ step):
                break
            step /= 2
        else:
            break  # converged to rounding error
        weights = weights + step
    return weights
