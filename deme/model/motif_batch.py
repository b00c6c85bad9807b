"""Several motifs that are fitted side by side, each against the same objective."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from deme._arrays import Float32Array, Float64Array, Int64Array
from deme._dataclasses import frozen_dataclass
from deme.kernels import load_vector_kernel
from deme.model.position_profile import PositionProfile, Sites
from deme.model.window_set import WindowSet
from deme.stats.response import Objective

# Precision of the prior on (intercept, gamma, beta), where they are fitted.
COEFFICIENT_PENALTY = 2.0


@frozen_dataclass()
class MotifBatch:
    """The parameters of m motifs.

    Attributes
    ----------
    matrices : ndarray, shape (m, frame width, alphabet size)
        Residue probabilities. Motif i is ``matrices[i, : widths[i]]``, and the other columns are positive.
    widths : ndarray of int64, shape (m,)
    pseudocounts : ndarray, the shape of `matrices`
        The Dirichlet prior of each column during a fit.
    parameters : ndarray, shape (m, 4)
        The site probability lambda, then the intercept, gamma and beta.
    profiles : tuple of PositionProfile or None
        All have one length. None is the flat profile.
    """

    matrices: Float64Array
    widths: Int64Array
    pseudocounts: Float64Array
    parameters: Float64Array
    profiles: tuple[PositionProfile | None, ...]

    @classmethod
    def create(
        cls,
        matrices: Float64Array,
        widths: Int64Array,
        pseudocounts: Float64Array,
        site_probability: Float64Array | float,
        objective: Objective,
    ) -> Self:
        """Return motifs with flat profiles and DEME's coefficients, scaled to the objective's dispersion."""
        parameters = np.tile(
            [0, 0, 1, 1 if objective.is_binary else min(objective.precision**-0.5, 1)], (len(widths), 1)
        ).astype(float)
        parameters[:, 0] = site_probability
        return cls(
            matrices, widths, np.broadcast_to(pseudocounts, matrices.shape), parameters, (None,) * len(widths)
        )

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        """Join `batches` in a frame of the largest width."""
        widths = np.concatenate([batch.widths for batch in batches])
        shape = (
            2,
            len(widths),
            max(batch.matrices.shape[1] for batch in batches),
            batches[0].matrices.shape[2],
        )
        arrays, start = np.ones(shape), 0
        for batch in batches:
            arrays[:, start : start + len(batch), : batch.matrices.shape[1]] = (
                batch.matrices,
                batch.pseudocounts,
            )
            start += len(batch)
        parameters = np.concatenate([batch.parameters for batch in batches])
        return cls(arrays[0], widths, arrays[1], parameters, tuple([*batch.profiles for batch in batches]))

    def __len__(self) -> int:
        return len(self.widths)

    def get_matrix(self, index: int = 0) -> Float64Array:
        """Return one motif's matrix, with shape (width, alphabet size)."""
        return self.matrices[index, : self.widths[index]]

    def take(self, indices: Sequence[int]) -> Self:
        """Return a copy of the motifs at `indices`."""
        rows = list(indices)
        frame = slice(self.widths[rows].max())
        profiles = tuple(self.profiles[index] for index in rows)
        return type(self)(
            self.matrices[rows, frame],
            self.widths[rows],
            self.pseudocounts[rows, frame],
            self.parameters[rows],
            profiles,
        )

    def fit(
        self,
        windows: WindowSet,
        objective: Objective,
        *,
        min_odds: float,
        iteration_count: int = 0,
        generative_weights: Float64Array | None = None,
        fits_coefficients: bool = False,
        fits_site_probability: bool = True,
        flank_width: int = 0,
        lists_sites: bool = False,
    ) -> BatchFit:
        """Increase ``(1 - b) * F + b * G + log prior`` for each motif, and evaluate the result.

        Parameters
        ----------
        windows : WindowSet
        objective : Objective
        min_odds : float
            Windows with lower odds under the initial matrix are skipped. With 0, the result is exact.
        iteration_count : int
            With 0, the motifs are only evaluated.
        generative_weights : ndarray, shape (m,), optional
            b, from 0 (the default) to 1.
        fits_coefficients : bool
            Whether to fit the intercept, gamma and beta. DEME fixes them at 0, 1 and 1.
        fits_site_probability : bool
            Whether to fit lambda.
        flank_width : int
            Columns on each side of a motif to include in the counts.
        lists_sites : bool
            Whether `BatchFit.get_sites` is needed.
        """
        fitted = replace(self, matrices=self.matrices.copy(), parameters=self.parameters.copy())
        log_likelihoods, counts, scores, *sites = load_vector_kernel("motif_fit").fit_motifs(
            windows,
            objective,
            fitted.matrices,
            self.widths,
            np.ascontiguousarray(self.pseudocounts),
            fitted.parameters,
            np.zeros(len(self)) if generative_weights is None else generative_weights,
            self.profiles,
            min_odds=0 if windows.anchored else min_odds,
            coefficient_penalty=COEFFICIENT_PENALTY * fits_coefficients,
            fits_site_probability=fits_site_probability,
            iteration_count=iteration_count,
            flank=flank_width,
            site_capacity=lists_sites
            * min(int(35 * objective.site_weight_total) + 2, 12_000 + int(objective.site_weight_total)),
        )
        conditional, generative = log_likelihoods.T
        return BatchFit(fitted, conditional, generative, counts, flank_width, scores, tuple(sites))

    def compute_scores(self, windows: WindowSet, min_odds: float = 0) -> Float64Array:
        """Return z of the first motif in each sequence of `windows`."""
        return windows.compute_scores(self.get_matrix(), self.parameters[0, 0], self.profiles[0], min_odds)


class BatchFit(NamedTuple):
    """Fitted motifs and their statistics.

    Attributes
    ----------
    batch : MotifBatch
    conditional, generative : ndarray, shape (m,)
        F and G, less their values without the motif, in nats.
    counts : ndarray, shape (m, frame width + 2 * flank_width, alphabet size)
        Expected residue counts at the sites. A motif's first column has the index `flank_width`.
    flank_width : int
    scores : ndarray, shape (m, n)
        z for each sequence, in nats.
    site_arrays : tuple of ndarray
        The kernel's site lists, which `get_sites` unpacks.
    """

    batch: MotifBatch
    conditional: Float64Array
    generative: Float64Array
    counts: Float64Array
    flank_width: int
    scores: Float32Array
    site_arrays: tuple[Int64Array, ...]

    def get_counts(self, index: int = 0) -> Float64Array:
        """Return one motif's counts without the flanks."""
        return self.counts[index, self.flank_width : self.flank_width + self.batch.widths[index]]

    def get_sites(self, index: int = 0) -> Sites:
        """Return one motif's sites. Improbable windows are sampled, and represent the others."""
        locations, values, site_counts = (array[index] for array in self.site_arrays)
        starts, sequence_indices, strands = locations[:site_counts].T.astype(np.int64)
        weights, odds = values[:site_counts].T.astype(float)
        return Sites(starts, sequence_indices, strands, weights, odds)
