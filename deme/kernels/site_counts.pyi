import numpy as np
from numpy.typing import NDArray

from deme._arrays import Float32Array, Float64Array, Int64Array, UInt8Array

def assign_levels(scores: Float32Array, ranks: Int64Array, threads: int) -> tuple[UInt8Array, Float64Array]:
    """Choose score thresholds for each motif, and count how many of them each sequence reaches.

    Parameters
    ----------
    scores : ndarray, shape (motif_count, sequence_count)
        Scores in bits.
    ranks : ndarray, shape (level_count,)
        Decreasing numbers of sequences, each at least 1.
    threads : int

    Returns
    -------
    levels : ndarray, shape (motif_count, sequence_count)
        The number of thresholds that are at most the score.
    thresholds : ndarray, shape (motif_count, level_count)
        The score of each rank, rounded down to a multiple of 1/32 and clipped to [0, 128].
    """

def tabulate_sites(
    levels: UInt8Array,
    level_count: int,
    cells: NDArray[np.int32],
    cell_count: int,
    weights: Float64Array,
    threads: int,
) -> tuple[Float64Array, Float64Array]:
    """Count the sequences of each cell that reach each threshold, and sum their weights.

    Parameters
    ----------
    levels : ndarray, shape (motif_count, sequence_count)
        Values from 0 to `level_count`.
    level_count, cell_count, threads : int
    cells, weights : ndarray, shape (sequence_count,)
        Each sequence's cell index, which is below `cell_count`, and its weight.

    Returns
    -------
    counts, sums : ndarray, shape (motif_count, level_count, cell_count)
        Entry ``[m, l, c]`` covers the sequences with ``levels[m] > l`` and ``cells == c``.
    """
