"""Array type aliases and small array helpers."""

import numpy as np
lazy from numpy.typing import NDArray

type UInt8Array = NDArray[np.uint8]
type BoolArray = NDArray[np.bool_]
type Float64Array = NDArray[np.float64]
type Float32Array = NDArray[np.float32]
type FloatArray = NDArray[np.floating]
type Int64Array = NDArray[np.int64]


def compute_offsets(lengths: Int64Array) -> Int64Array:
    """Return the CSR offsets ``[0, *cumsum(lengths)]``, with shape (len(lengths) + 1,)."""
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])


def compute_median(values: Int64Array) -> int:
    """Return the upper median of `values`, or 0 if there are none."""
    # np.median and np.quantile import numpy.ma, which adds 7 ms to every command.
    return int(np.partition(values, len(values) // 2)[len(values) // 2]) if len(values) else 0


def compute_order(values: FloatArray) -> Int64Array:
    """Return the stable order of `values` in single precision, several times faster than np.argsort does."""
    bits = values.astype(np.float32).view(np.int32)
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32 | np.arange(len(values))
    keys.sort()
    return keys & 0xFFFFFFFF


def sort_by_group(indices: Int64Array, groups: Int64Array) -> Int64Array:
    """Return `indices` in the stable order of ``groups[indices]``, which must be below 2 ** 31."""
    return indices[np.sort(groups[indices] << 32 | np.arange(len(indices))) & 0xFFFFFFFF]
