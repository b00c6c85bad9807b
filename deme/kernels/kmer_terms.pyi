import numpy as np
from numpy.typing import NDArray

from deme._arrays import Float64Array, Int64Array, UInt8Array

def index_kmers(
    codes: UInt8Array, offsets: Int64Array, alphabet_size: int, k: int, part_count: int
) -> tuple[NDArray[np.uint16], Int64Array]:
    """Return ``part * alphabet_size ** k + kmer`` for the k-mer that ends at each position, and their counts.

    A position without a k-mer has the first index past the last part. For proteins, `k` must be 1.
    """

def sum_weights(indices: NDArray[np.uint16], offsets: Int64Array, weights: Float64Array) -> Float64Array:
    """Return the sum of ``weights[indices]`` over each sequence."""

def scatter_values(
    indices: NDArray[np.uint16], offsets: Int64Array, values: Float64Array, index_count: int
) -> Float64Array:
    """Add the value of each of the first ``len(values)`` sequences at each of its indices."""
