"""Motifs packed into SIMD blocks, so that one kernel call aligns a query with all of them."""

from collections.abc import Sequence

import numpy as np
lazy from numpy.typing import NDArray

from deme._arrays import Float32Array, Float64Array, Int64Array
from deme.core.motifs import Motif
from deme.exceptions import DemeError
from deme.kernels import load_vector_kernel
from deme.notes import Note, NoteKind, format_count

MAX_WIDTH = 300
# Each element is 2 * offset + strand. Strand 1 means that the target is reverse complemented.
type Alignments = NDArray[np.int32]


def center_columns(probabilities: Float64Array | Float32Array) -> Float32Array:
    """Return ``probabilities - 1 / alphabet_size``, so that a uniform column is 0."""
    return (probabilities - 1 / probabilities.shape[1]).astype(np.float32, order="C", copy=False)


def stack_strands(columns: Float32Array, both_strands: bool) -> Float32Array:
    """Return `columns` and, if `both_strands`, their reverse complement, along a new first axis."""
    return np.array([columns, columns[::-1, ::-1]] if both_strands else [columns])


def remove_wide_motifs(motifs: Sequence[Motif]) -> tuple[list[Motif], list[Note]]:
    """Return the motifs of at most `MAX_WIDTH` positions, and a note. Raise `DemeError` if none is left."""
    kept = [motif for motif in motifs if motif.width <= MAX_WIDTH]
    if len(kept) == len(motifs):
        return kept, []
    first = next(motif for motif in motifs if motif.width > MAX_WIDTH)
    cause = f"motif {first.name} has width {first.width}: at most {MAX_WIDTH} can be matched"
    if not kept:
        raise DemeError(cause)
    count = len(motifs) - len(kept)
    return kept, [Note(NoteKind.TOO_WIDE, count, f"{format_count(count, 'motif')} skipped; {cause}")]


class PackedMotifs:
    """Alignment targets.

    Parameters
    ----------
    columns : ndarray, shape (widths.sum(), alphabet_size)
        Centered columns of all motifs, concatenated.
    widths : ndarray, shape (motif_count,)
        Width of each motif.
    """

    def __init__(self, columns: Float32Array, widths: Int64Array) -> None:
        self.columns, self.widths = columns, widths
        self.max_width = int(widths.max())
        self.starts = np.cumsum(widths) - widths
        self.norms = np.sqrt(np.add.reduceat(np.square(columns).ravel(), self.starts * columns.shape[1]))
        kernel = load_vector_kernel("align")
        # Blocks hold motifs of one width. Each width's last block is padded with copies of its last motif.
        counts = np.bincount(widths)
        padded_counts = -(-counts // kernel.LANE_COUNT) * kernel.LANE_COUNT
        repeats = np.ones(len(widths), np.int64)
        repeats[np.cumsum(counts)[counts > 0] - 1] += (padded_counts - counts)[counts > 0]
        order = np.argsort(widths.astype(np.int16), kind="stable")
        self._target_indices = order.repeat(repeats).reshape(-1, kernel.LANE_COUNT)
        self._block_widths = widths[self._target_indices[:, 0]]
        self._blocks = kernel.pack_blocks(columns, self.starts, self._block_widths, self._target_indices)

    @classmethod
    def from_motifs(cls, motifs: Sequence[Motif]) -> PackedMotifs:
        """Pack one or more motifs of one alphabet size."""
        columns = center_columns(np.concatenate([motif.probabilities for motif in motifs]))
        return cls(columns, np.array([motif.width for motif in motifs], np.int64))

    def get_probabilities(self, index: int, is_reverse: bool) -> Float64Array:
        """Return the matrix of target `index` to single precision, reverse complemented if `is_reverse`."""
        columns = self.columns[self.starts[index] : self.starts[index] + self.widths[index]].astype(float)
        probabilities = np.maximum((columns[::-1, ::-1] if is_reverse else columns) + 1 / columns.shape[1], 0)
        return probabilities / probabilities.sum(1, keepdims=True)

    def align_query(
        self,
        strands: Float32Array,
        offset_sums: Float32Array | None = None,
        min_scores: Float32Array | None = None,
    ) -> tuple[Float32Array, Alignments]:
        """Find the best ungapped alignment of a query with each target.

        Parameters
        ----------
        strands : ndarray, shape (strand_count, width, alphabet_size)
            Centered query columns, from `stack_strands`.
        offset_sums : ndarray, shape (strand_count, width + 1), optional
            Prefix sums of the query columns' score offsets. A column pair then scores its score offset
            minus its Euclidean distance. By default it scores its dot product.
        min_scores : ndarray, shape (max_width + 1,), optional
            Required with `offset_sums`. Scores below ``min_scores[target_width]`` may be underestimated.

        Returns
        -------
        scores, alignments : ndarray, shape (motif_count,)
        """
        scores, alignments = np.empty(len(self.widths), np.float32), np.empty(len(self.widths), np.int32)
        load_vector_kernel("align").align_targets(
            strands,
            offset_sums,
            min_scores,
            self._blocks,
            self._block_widths,
            self._target_indices,
            scores,
            alignments,
        )
        return scores, alignments

    def compute_correlations(
        self, query: Float32Array, indices: Int64Array, alignments: Alignments
    ) -> Float64Array:
        """Return Pearson's r of `query` and the targets at `indices`, aligned and padded with 0 columns."""
        products = load_vector_kernel("align").compute_dot_products(
            query, self.columns, self.starts[indices], self.widths[indices], alignments
        )
        return np.minimum(products / np.maximum(self.norms[indices] * np.linalg.norm(query), 1e-12), 1)
