"""The density of random sites that the composition at each position predicts."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from deme._arrays import Float64Array, Int64Array
from deme.core.sequences import Sequences
from deme.kernels.site_positions import count_pairs_by_position

ANCHOR_FRACTIONS = frozendict(start=0, center=0.5, end=1)
MAX_BIN_COUNT = 256
# Composition is averaged over the motif's width or this fraction of the axis, whichever is longer.
SMOOTHING_FRACTION = 1 / 16
# Weight, in residues, of the overall composition in each local estimate.
PSEUDOCOUNT = 100


class PositionAxis:
    """Coordinates in which the sequences are aligned at their starts, their centers or their ends.

    Parameters
    ----------
    sequences : Sequences
    indices : ndarray of int64
        The sequences from which the composition is estimated.
    anchor : {"start", "center", "end"}
    length : int
        The number of coordinates. Parts of longer sequences lie outside the axis.

    Attributes
    ----------
    origins : ndarray of int64, shape (len(sequences),)
        The coordinate of the first residue of each sequence.
    bin_size : int
        The number of coordinates per bin.
    """

    def __init__(self, sequences: Sequences, indices: Int64Array, anchor: str, length: int) -> None:
        self.sequences, self.anchor, self.length = sequences, anchor, length
        self.lengths = sequences.lengths
        self.origins = (length - self.lengths) * round(2 * ANCHOR_FRACTIONS[anchor]) // 2
        self.bin_size = -(-length // MAX_BIN_COUNT)
        self._bins = np.arange(length) // self.bin_size
        self._is_sampled = np.zeros(len(sequences), bool)
        self._is_sampled[indices] = True
        self._counts = self._count_pairs(indices, np.zeros_like(indices), self.lengths[indices])

    def compute_known_fractions(self, width: int) -> Float64Array:
        """Estimate the fraction of the windows at each coordinate that have no unknown residue."""
        totals, known_counts = self._counts.sum((1, 2)), self._counts[:, :-1, :-1].sum((1, 2))
        if (totals == known_counts).all():
            return np.ones(self.length)
        fractions = np.pad(((known_counts + 1) / (totals + 1))[self._bins], (0, width), "edge")
        return sliding_window_view(fractions, max(width - 1, 1))[: self.length].min(1)

    def compute_site_densities(
        self, matrix: Float64Array, sequence_indices: Int64Array, starts: Int64Array
    ) -> tuple[Float64Array, float]:
        """Predict the relative density of random sites from the local composition.

        With r the ratio of the local to the overall frequency of a residue, the density is the product over
        the columns of E[r]. For nucleotides, adjacent pairs extend this to a first-order Markov chain.

        Parameters
        ----------
        matrix : ndarray, shape (width, alphabet size)
            The residue frequencies of the sites.
        sequence_indices, starts : ndarray of int64
            The observed sites, which are excluded from the composition.

        Returns
        -------
        densities : ndarray, shape (2, length)
            For sites that start at each coordinate, on the forward and on the reverse strand.
        standard_error : float
            Of the logarithm of a density.
        """
        width, size = matrix.shape
        is_sampled = self._is_sampled[sequence_indices]
        site_counts = self._count_pairs(
            sequence_indices[is_sampled], starts[is_sampled], np.full(is_sampled.sum(), width)
        )
        counts = (self._counts - site_counts)[:, :-1, :-1]
        if size > 4:
            counts = counts.sum(2, keepdims=True)
        cumulative = np.concatenate([np.zeros_like(counts[:1]), counts]).cumsum(0)
        radius = max(width, round(SMOOTHING_FRACTION * self.length)) / 2
        centers = np.arange(len(counts)) + width / 2 / self.bin_size
        lows, highs = (
            (centers + sign * radius / self.bin_size).round().astype(int).clip(0, len(counts))
            for sign in (-1, 1)
        )
        overall = (cumulative[-1] + 1) / (cumulative[-1] + 1).sum()
        local = cumulative[highs] - cumulative[lows] + PSEUDOCOUNT * overall
        totals = local.sum((1, 2))
        local /= totals[:, None, None]

        matrices = np.array([matrix, matrix[::-1, ::-1]])
        log_densities = np.log(matrices @ (local.sum(2) / overall.sum(1)).T)
        weights = matrix.sum(0)[:, None]
        if size == 4:
            pairs = (matrices[:, :-1, :, None] * matrices[:, 1:, None, :]).reshape(2, width - 1, 16)
            log_pair_terms = np.log(pairs @ (local / overall).reshape(-1, 16).T)
            log_densities = np.concatenate([log_pair_terms, -log_densities[:, 1:-1]], 1)
            weights = pairs[0].sum(0).reshape(4, 4)
        variance = max((weights**2 / overall).sum() - weights.sum() ** 2, 0) / totals.max()
        return np.exp(log_densities.sum(1))[:, self._bins], float(np.sqrt(variance))

    def _count_pairs(self, indices: Int64Array, starts: Int64Array, lengths: Int64Array) -> Int64Array:
        codes, offsets, size = self.sequences.codes, self.sequences.offsets, self.sequences.alphabet.size
        coordinates = self.origins[indices] + starts
        counts = count_pairs_by_position(
            codes, offsets[indices] + starts, lengths, coordinates, self._bins, size
        )
        return counts.astype(np.int64)
