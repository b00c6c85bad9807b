"""Logistic and linear regression on piecewise linear functions of covariates."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from deme._arrays import Float32Array, Float64Array, FloatArray

RIDGE_PENALTY = 0.5
MAX_NEWTON_STEPS, MAX_DECREMENT_RATIO = 30, 0.02
# A feature is selected if its chi-squared statistic reaches SELECTION_SCALE / (size of the smaller class),
# clipped to this range.
SELECTION_SCALE, SELECTION_RANGE = 600, (2, 8)


def compute_logistic(logits: Float64Array, dtype: type[np.floating] = np.float32) -> Float64Array:
    """Return ``1 / (1 + exp(-logits))``. NumPy vectorizes the exponential if its `dtype` is float32."""
    return 1 / np.add(1, np.exp(np.minimum(-logits, 80), dtype=dtype), dtype=float)


def compute_softplus(logits: FloatArray) -> FloatArray:
    """Return ``log(1 + exp(logits))`` to about 1e-7. NumPy vectorizes the functions in single precision."""
    return np.maximum(logits, 0) + np.log(1 + np.exp(-np.abs(logits, dtype=np.float32)))


def join_features(*parts: FloatArray) -> Float32Array:
    """Join arrays of shape (n,) or (n, p) into one, in the fastest type and layout for a regression."""
    return np.vstack([part.T for part in parts], dtype=np.float32).T


def _compute_gram(design: Float32Array, weights: FloatArray | None = None) -> Float64Array:
    """Return the weighted products of the rows of `design`, with a ridge that exceeds the rounding error."""
    scaled = design if weights is None else design * np.sqrt(weights, dtype=np.float32)
    gram = (scaled @ scaled.T).astype(float)
    gram.flat[:: len(gram) + 1] *= 1 + 3e-6
    gram.flat[:: len(gram) + 1] += 1e-6
    return gram


def build_spline_basis(covariates: FloatArray, knot_count: int) -> Float32Array:
    """Build a basis for additive, piecewise linear functions of the covariates.

    Parameters
    ----------
    covariates : ndarray, shape (n, p)
    knot_count : int
        Number of interior knots per covariate, at equally spaced quantiles.

    Returns
    -------
    ndarray, shape (n, q)
        One ramp from 0 to 1 per interval between distinct knots.
    """
    ranks = np.linspace(0, len(covariates) - 1, knot_count + 2).astype(int)
    intervals = [
        (column, low, high)
        for column in covariates.T
        for low, high in pairwise(np.sort(column)[ranks])
        if high > low
    ]
    basis = np.empty((len(intervals), len(covariates)), np.float32)
    for row, (column, low, high) in zip(basis, intervals, strict=True):
        np.clip((column - low) / (high - low), 0, 1, out=row)
    return basis.T


def standardize_columns(features: FloatArray) -> Float32Array:
    """Return the columns of `features` (n, p) that vary, scaled to mean 0 and standard deviation 1."""
    rows = np.subtract(features.T, features.mean(0, dtype=float)[:, None], dtype=np.float32, order="C")
    deviations = np.sqrt(np.vecdot(rows, rows) / len(features))
    rows /= np.maximum(deviations, 1e-9)[:, None]
    return (rows if (deviations > 1e-6).all() else rows[deviations > 1e-6]).T


def create_residual_function(
    features: FloatArray, weights: Float64Array | None = None
) -> Callable[[Float64Array], Float64Array]:
    """Return a function from values (n,) to their residuals in a weighted regression on `features` (n, p)."""
    design = join_features(np.ones(len(features)), features).T
    gram = _compute_gram(design, weights)

    def compute_residuals(values: Float64Array) -> Float64Array:
        # The second pass removes the error of single precision.
        for _ in range(2):
            products = design @ (values if weights is None else weights * values).astype(np.float32)
            values = values - np.linalg.solve(gram, products).astype(np.float32) @ design
        return values

    return compute_residuals


def select_features(features: FloatArray, targets: Float64Array) -> list[int]:
    """Return column indices of `features` (n, p), by forward selection in a linear regression of `targets`.

    A small set adds only clear effects, which preserves its power. A large set adjusts for weak ones too.
    """
    count, minority_count = len(targets), min(targets.sum(), (1 - targets).sum())
    min_statistic = np.clip(SELECTION_SCALE / max(minority_count, 1), *SELECTION_RANGE)
    sums, products = (np.array([np.ones(count), targets - targets.mean()], features.dtype) @ features).astype(
        float
    )
    gram, residual_sum = features.T @ features - np.outer(sums, sums) / count, count * targets.var()
    selected: list[int] = []
    while len(selected) < min(minority_count / 4, len(gram)):
        reductions = products**2 / np.where(gram.diagonal() > 1e-4 * count, gram.diagonal(), np.inf)
        best = int(reductions.argmax())
        residual_sum -= reductions[best]
        if reductions[best] * (count - len(selected) - 2) <= min_statistic * max(residual_sum, 1e-9):
            break
        selected.append(best)
        coefficients = gram[best] / gram[best, best]
        products -= coefficients * products[best]
        gram -= np.outer(coefficients, gram[best])
    return selected


# Hand-written because importing scipy.optimize takes 0.3 s, longer than most searches.
def fit_logistic(
    features: FloatArray,
    targets: Float64Array,
    offsets: Float64Array | float = 0.0,
    penalties: Float64Array | float = RIDGE_PENALTY,
    initial: Float64Array | None = None,
) -> Float64Array:
    """Fit a ridge logistic regression by Newton's method with step halving.

    Parameters
    ----------
    features : ndarray, shape (n, p)
    targets : ndarray, shape (n,)
        Labels, or fractions from 0 to 1.
    offsets : ndarray of shape (n,), or float
        Fixed term of the linear predictor, in nats.
    penalties : ndarray of shape (p,), or float
        The prior precision of each coefficient. The intercept is not penalized.
    initial : ndarray of shape (p + 1,), optional
        The coefficients to start from.

    Returns
    -------
    ndarray, shape (p + 1,)
        The intercept, then the coefficients.
    """
    design, responses = join_features(np.ones(len(targets)), features).T, targets.astype(np.float32)
    precisions, coefficients = np.full(len(design), 1e-6), np.zeros(len(design))
    precisions[1:] = penalties
    coefficients[0] = np.log((targets.sum() + 0.5) / (len(targets) - targets.sum() + 0.5)) - np.mean(offsets)
    coefficients = coefficients if initial is None else initial

    def evaluate_trial(trial: Float64Array) -> tuple[float, FloatArray]:
        logits = trial.astype(np.float32) @ design
        logits += offsets
        softplus = compute_softplus(logits)
        loss = (softplus - responses * logits).sum(dtype=float) + precisions @ trial**2 / 2
        return loss, np.exp(logits - softplus)

    (loss, means), tolerance = evaluate_trial(coefficients), 0.05 * targets.var() + 1e-6
    hessian, previous_decrement = np.empty(0), 0.0
    for _ in range(MAX_NEWTON_STEPS):
        gradient = design @ (responses - means) - precisions * coefficients
        # The previous Hessian is kept while its steps converge fast.
        step = np.linalg.solve(hessian, gradient) if previous_decrement else gradient
        if previous_decrement and gradient @ step < tolerance:
            return coefficients + step
        if gradient @ step >= MAX_DECREMENT_RATIO * previous_decrement:
            hessian = _compute_gram(design, means * (1 - means)) + np.diag(precisions)
            step = np.linalg.solve(hessian, gradient)
        previous_decrement = max(gradient @ step, 1e-300)
        while (evaluation := evaluate_trial(coefficients + step))[0] > loss * (1 + 1e-6) + tolerance / 10:
            step /= 2
        coefficients, (loss, means) = coefficients + step, evaluation
    return coefficients


def compute_logits(features: FloatArray, coefficients: Float64Array) -> Float64Array:
    """Return the linear predictor of the `coefficients` that `fit_logistic` returns."""
    return coefficients[0] + (features @ coefficients[1:].astype(features.dtype)).astype(float)
