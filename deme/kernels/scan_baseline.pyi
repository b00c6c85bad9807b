import numpy as np
from _typeshed import ReadableBuffer
from numpy.typing import NDArray

from deme._arrays import Float32Array, Float64Array, Int64Array, UInt8Array

def build_filters(
    costs: NDArray[np.int32], lane_offsets: Int64Array, cost_limits: Int64Array
) -> tuple[UInt8Array, Int64Array, Int64Array]: ...
def find_passing_windows(
    codes: UInt8Array,
    offsets: Int64Array,
    first: int,
    last: int,
    costs: NDArray[np.int32],
    lane_offsets: Int64Array,
    cost_limits: Int64Array,
    filters: UInt8Array,
    filter_offsets: Int64Array,
    scaled_limits: Int64Array,
    records: NDArray[np.uint64],
) -> int: ...
def find_best_windows(
    codes: UInt8Array,
    offsets: Int64Array,
    first: int,
    last: int,
    costs: NDArray[np.int32],
    lane_offsets: Int64Array,
    max_scores: Int64Array,
    cost_limits: Int64Array,
    score_scale: int,
    order: Int64Array,
    strand_count: int,
    max_width: int,
    scores: Float32Array,
    locations: NDArray[np.int32] | None,
) -> None: ...
def find_best_in_ranges(
    codes: UInt8Array,
    first_starts: Int64Array,
    last_starts: Int64Array,
    motifs: Int64Array,
    costs: NDArray[np.int32],
    lane_offsets: Int64Array,
    strand_count: int,
) -> tuple[Int64Array, Int64Array]: ...
def compute_cost_cdf(
    costs: NDArray[np.int32], probabilities: Float64Array, max_cost: int, min_probability: float
) -> Float64Array: ...
def select_knots(cdf: Float64Array, tolerance: float) -> NDArray[np.int32]: ...
def look_up_p_values(
    motifs: Int64Array,
    costs: Int64Array,
    directory: Int64Array,
    knot_costs: ReadableBuffer,
    knot_p_values: ReadableBuffer,
) -> Float64Array: ...
def decode_sites(
    codes: UInt8Array,
    starts: Int64Array,
    widths: Int64Array,
    reverse: UInt8Array,
    symbols: bytes,
    output: UInt8Array,
) -> None: ...
def write_rows(
    cells: Int64Array, formats: Int64Array, text: bytes, row: int, buffer: UInt8Array, max_line_length: int
) -> tuple[int, int]: ...
