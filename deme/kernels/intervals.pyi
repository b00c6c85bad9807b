import numpy as np
from numpy.typing import NDArray

from deme._arrays import Int64Array, UInt8Array

def copy_intervals(
    source: UInt8Array,
    source_starts: Int64Array,
    lengths: Int64Array,
    reverse: UInt8Array,
    target: UInt8Array,
    target_starts: Int64Array,
) -> None: ...
def count_gc_and_cpg(
    text: UInt8Array, starts: Int64Array, lengths: Int64Array, counts: NDArray[np.int32]
) -> None: ...
def count_dinucleotides(
    text: UInt8Array, starts: Int64Array, lengths: Int64Array, counts: NDArray[np.int32]
) -> None: ...
def select_nearest(
    differences: NDArray[np.float32],
    distances: NDArray[np.float32],
    multipliers: NDArray[np.float32],
    selected: NDArray[np.int64],
    totals: NDArray[np.float32],
) -> None: ...
def draw_from_bins(
    bins: Int64Array,
    shifts: Int64Array,
    row_count: int,
    column_count: int,
    cursors: Int64Array,
    ends: Int64Array,
) -> Int64Array: ...
