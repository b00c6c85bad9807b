import numpy as np
from numpy.typing import NDArray

from deme._arrays import Float32Array, Float64Array, Int64Array

LANE_COUNT: int
HASH_TABLE_COUNT: int
HASH_WINDOW: int

def pack_blocks(
    columns: Float32Array, starts: Int64Array, block_widths: Int64Array, target_indices: Int64Array
) -> Float32Array: ...
def align_targets(
    strands: Float32Array,
    offset_sums: Float32Array | None,
    min_scores: Float32Array | None,
    blocks: Float32Array,
    block_widths: Int64Array,
    target_indices: Int64Array,
    scores: Float32Array,
    alignments: NDArray[np.int32],
) -> None: ...
def count_distances(
    query: Float32Array, sample: Float32Array, scale: float, counts: Float64Array
) -> None: ...
def compute_span_tails(pmfs: Float64Array, medians: Int64Array) -> Float64Array: ...
def compute_min_scores(
    tails: Float64Array, scale: float, strands: int, max_p_value: float, max_width: int
) -> Float32Array: ...
def compute_p_values(
    tails: Float64Array, scale: float, strands: int, scores: Float32Array, widths: Int64Array
) -> Float64Array: ...
def compute_dot_products(
    query: Float32Array,
    columns: Float32Array,
    starts: Int64Array,
    widths: Int64Array,
    alignments: NDArray[np.int32],
) -> Float64Array: ...
def compute_permutation_p_values(
    permuted: Float32Array,
    medians: Int64Array,
    scale: float,
    strands: int,
    columns: Float32Array,
    starts: Int64Array,
    widths: Int64Array,
    alignments: NDArray[np.int32],
    max_p_value: float,
) -> Float64Array: ...
def find_leaders(
    columns: Float32Array,
    starts: Int64Array,
    widths: Int64Array,
    weights: Float32Array,
    strands: int,
    min_similarity: float,
) -> Int64Array: ...
