"""Dirichlet mixture priors on the columns of a motif."""

from functools import cached_property
from typing import Self

import numpy as np

from deme._arrays import Float64Array
from deme._dataclasses import frozen_dataclass
from deme.kernels.special_functions import compute_log_betas

SPACER_CONCENTRATIONS = 30, 300
# A column that equals the background gets this many pseudocounts per count.
SPACER_PSEUDOCOUNT_RATIO = 30


@frozen_dataclass()
class DirichletMixture:
    """The prior ``sum_k weights[k] * Dirichlet(alphas[k])`` on the residue frequencies of a column.

    Attributes
    ----------
    weights : ndarray, shape (component count,)
        They sum to 1.
    alphas : ndarray, shape (component count, alphabet size)
        Positive pseudocounts.
    """

    weights: Float64Array
    alphas: Float64Array

    def add_spacer_components(self, background: Float64Array) -> Self:
        """Return a mixture with half of its weight on new components around the `background` frequencies."""
        concentrations = np.array(SPACER_CONCENTRATIONS)[:, None]
        weights = np.concatenate([self.weights, np.full(len(concentrations), 1 / len(concentrations))]) / 2
        return type(self)(weights, np.vstack([self.alphas, concentrations * background]))

    @cached_property
    def _log_normalizers(self) -> Float64Array:
        return np.log(self.weights) - compute_log_betas(np.zeros((1, self.alphas.shape[1])), self.alphas)[0]

    def compute_posterior(
        self, counts: Float64Array, background: Float64Array, spacer_probability: float
    ) -> tuple[Float64Array, Float64Array]:
        """Condition on the counts of each column, under a prior that adds a point mass at the background.

        Parameters
        ----------
        counts : ndarray, shape (..., alphabet size)
        background : ndarray, broadcastable to `counts`
        spacer_probability : float
            Prior probability of the point mass, above 0 and below 1.

        Returns
        -------
        log_bayes_factors : ndarray, shape (...)
            ``log P(counts | prior) - log P(counts | background)``, in nats.
        pseudocounts : ndarray, the shape of `counts`
            ``counts + pseudocounts`` is proportional to the posterior mean.
        """
        rows, totals = np.ascontiguousarray(counts).reshape(-1, counts.shape[-1]), counts.sum(-1).ravel()
        # Axes: component (the point mass is last), column.
        terms = np.full((len(self.weights) + 1, len(rows)), np.log(spacer_probability))
        terms[:-1] = (compute_log_betas(rows, self.alphas) + self._log_normalizers).T
        terms[:-1] += np.log1p(-spacer_probability) - np.vecdot(counts, np.log(background)).ravel()
        maximum = terms.max(0)
        weights = np.exp(terms - maximum)
        log_bayes_factors = maximum + np.log(weights.sum(0))

        spacer_totals = SPACER_PSEUDOCOUNT_RATIO * (totals + 1)
        weights[:-1] /= totals + self.alphas.sum(1)[:, None]
        weights[-1] /= totals + spacer_totals
        weights /= weights.sum(0)
        pseudocounts = (weights[:-1].T @ self.alphas).reshape(counts.shape)
        pseudocounts += (weights[-1] * spacer_totals).reshape(*counts.shape[:-1], 1) * background
        return log_bayes_factors.reshape(counts.shape[:-1]), pseudocounts


def create_default_prior(background: Float64Array) -> DirichletMixture:
    """Return a mixture of conserved columns, degenerate columns, and columns near `background`."""
    alphas = np.array(
        [
            np.full(len(background), 0.6 / len(background)),
            np.full(len(background), 4 / len(background)),
            40 * background,
        ]
    )
    return DirichletMixture(np.array([0.45, 0.3, 0.25]), alphas)
