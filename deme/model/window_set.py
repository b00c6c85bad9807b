"""The windows of a set of sequences, in which a motif can have a site."""

from bisect import bisect_left
from functools import cached_property

import numpy as np
lazy from numpy.typing import NDArray

from deme._arrays import Float64Array, Int64Array, UInt8Array, compute_median
from deme._dataclasses import frozen_dataclass
from deme.dataset.labeled_sequences import LabeledSequences
from deme.kernels import load_vector_kernel, sequence_ops
from deme.model.background import Background, PositionalBackground
from deme.model.position_profile import PositionProfile

# The window filter reads this far past the last residue.
KEY_PADDING = 256


@frozen_dataclass()
class WindowSet:
    """Sequences and their background, with the indexes that the kernels read.

    With a `MarkovBackground`, a window is any run of known residues of the motif's width. With a
    `PositionalBackground`, each sequence is one window, in which an unknown residue has odds 1.

    Attributes
    ----------
    data : LabeledSequences
    background : MarkovBackground or PositionalBackground
    """

    data: LabeledSequences
    background: Background

    @property
    def anchored(self) -> bool:
        """Whether each sequence is one window."""
        return isinstance(self.background, PositionalBackground)

    @cached_property
    def median_count(self) -> int:
        """About the number of windows in a sequence of median length."""
        return compute_median(self.data.lengths) * (1 + self.data.both_strands)

    def get_head(self, sequence_count: int) -> WindowSet:
        """Return the windows of the first `sequence_count` sequences, which share the indexes of this set."""
        if sequence_count >= len(self.data):
            return self
        head = WindowSet(self.data.get_slice(0, sequence_count), self.background)
        segments = self.segments[: bisect_left(self.segments[:, 2], sequence_count)]
        vars(head).update(keys=self.keys, segments=segments, segment_index=self.segment_index)
        return head

    def get_sample(self, residue_count: float) -> WindowSet:
        """Return the windows of the fewest leading sequences with `residue_count` residues, or all."""
        return self.get_head(len(self.data.get_head(residue_count)))

    def take(self, indices: Int64Array) -> WindowSet:
        """Return the windows of the sequences at `indices`."""
        return WindowSet(self.data.take(indices), self.background)

    @property
    def key_length(self) -> int:
        """The number of residues in a key."""
        return 4 if self.data.alphabet.is_nucleotide and not self.anchored else 1

    @cached_property
    def keys(self) -> UInt8Array:
        """A byte per position: the next four nucleotides, the first in the low bits, or else the code."""
        return sequence_ops.encode_keys(self.data.codes, self.key_length, KEY_PADDING)

    @cached_property
    def segments(self) -> Int64Array:
        """The runs that hold windows, as rows of (start, end, sequence index)."""
        data, offsets = self.data, self.data.offsets
        if not self.anchored:
            return sequence_ops.find_segments(data.codes, offsets, data.alphabet.size)
        indices = np.flatnonzero((data.codes != data.alphabet.size).reshape(len(data), -1).any(1))
        return np.column_stack([offsets[indices], offsets[indices + 1], indices])

    @cached_property
    def segment_index(self) -> NDArray[np.uint64]:
        """Per 32 positions, a bit mask of the starts of segments, and above it the count of earlier ones."""
        return sequence_ops.index_segments(self.segments, len(self.data.codes) + KEY_PADDING)

    def find_windows(self, matrix: Float64Array, min_odds: float) -> Int64Array:
        """Return the offsets of the windows whose odds against the residue frequencies reach `min_odds`."""
        return load_vector_kernel("motif_fit").list_windows(self, np.ascontiguousarray(matrix), min_odds)

    def sum_odds(self, matrix: Float64Array, profile: PositionProfile | None) -> Float64Array:
        """Sum the weighted odds, and the weights, over all windows and strands of each sequence.

        Parameters
        ----------
        matrix : ndarray, shape (width, alphabet size)
        profile : PositionProfile or None
            With None, each weight is 1. Otherwise no sequence may be longer than the profile.

        Returns
        -------
        ndarray, shape (2, len(data))
            The odds and the weights. Their ratio is the mean odds, mu.
        """
        kernel = load_vector_kernel("motif_fit")
        return kernel.sum_odds(self, np.ascontiguousarray(matrix), profile)

    def compute_scores(
        self,
        matrix: Float64Array,
        site_probability: float,
        profile: PositionProfile | None,
        min_odds: float = 0,
    ) -> Float64Array:
        """Return z of each sequence, in nats, without the windows below `min_odds`. See also `sum_odds`."""
        if self.anchored or not min_odds:
            odds, weights = self.sum_odds(matrix, profile)
            return compute_log_ratios(odds, weights, site_probability)
        kernel, matrix = load_vector_kernel("motif_fit"), np.ascontiguousarray(matrix)
        return kernel.score_sequences(self, matrix, site_probability, profile, min_odds).astype(float)


def compute_log_ratios(
    odds: Float64Array, weights: Float64Array, site_probability: Float64Array | float
) -> Float64Array:
    """Return ``z = log(1 - lambda + lambda * odds / weights)``, or 0 for a sequence without a window."""
    means = np.divide(odds, weights, out=np.ones(odds.shape), where=weights > 0)
    return np.log(1 - site_probability + site_probability * means + 1e-40)
