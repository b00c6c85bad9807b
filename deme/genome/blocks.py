"""Vectorized interval arithmetic on the blocks of spliced regions."""

import numpy as np

from deme._arrays import BoolArray, Int64Array, compute_offsets
from deme.core.regions import Blocks


def build_blocks(
    region_indices: Int64Array, starts: Int64Array, ends: Int64Array, region_count: int
) -> Blocks:
    """Return the non-empty intervals as `Blocks`. They must be sorted by region and start, and disjoint."""
    is_kept = starts < ends
    counts = np.bincount(region_indices[is_kept], minlength=region_count)
    return Blocks(compute_offsets(counts), starts[is_kept], ends[is_kept])


def merge_intervals(
    region_indices: Int64Array,
    starts: Int64Array,
    ends: Int64Array,
    region_count: int,
    is_excluded: BoolArray | None = None,
) -> Blocks:
    """Return the union of each region's intervals, minus the intervals for which `is_excluded` is true."""
    weights = np.where(False if is_excluded is None else is_excluded, -len(starts), 1) * (starts < ends)
    regions, positions = np.tile(region_indices, 2), np.concatenate([starts, ends])
    order = np.lexsort((positions, regions))
    regions, positions = regions[order], positions[order]
    # Sweep over the end points. Only the last event at a position determines the coverage after it.
    is_covered = np.cumsum(np.concatenate([weights, -weights])[order]) > 0
    last_events = np.flatnonzero(np.diff(positions, append=-1) | np.diff(regions, append=-1))
    changes = last_events[np.diff(is_covered[last_events], prepend=False)]
    return build_blocks(
        regions[changes[::2]], positions[changes[::2]], positions[changes[1::2]], region_count
    )


def slice_blocks(blocks: Blocks, starts: Int64Array, ends: Int64Array) -> Blocks:
    """Return the part ``starts[i]:ends[i]`` of each region, in spliced coordinates on the plus strand."""
    regions, lengths = blocks.region_indices, blocks.ends - blocks.starts
    cumulative_lengths = compute_offsets(lengths)
    spliced_starts = cumulative_lengths[:-1] - cumulative_lengths[blocks.offsets[regions]]
    new_starts = blocks.starts + np.clip(starts[regions] - spliced_starts, 0, lengths)
    new_ends = blocks.starts + np.clip(ends[regions] - spliced_starts, 0, lengths)
    return build_blocks(regions, new_starts, new_ends, len(starts))


def resize_blocks(blocks: Blocks, size: int) -> Blocks:
    """Return `size` spliced bases around each region's middle, extending its outer blocks if necessary."""
    starts, ends = blocks.starts.copy(), blocks.ends.copy()
    is_nonempty = np.diff(blocks.offsets) > 0
    starts[blocks.offsets[:-1][is_nonempty]] -= size
    ends[blocks.offsets[1:][is_nonempty] - 1] += size
    window_starts = size + blocks.spliced_lengths // 2 - size // 2
    return slice_blocks(Blocks(blocks.offsets, starts, ends), window_starts, window_starts + size)


def get_outer_bounds(blocks: Blocks) -> tuple[Int64Array, Int64Array]:
    """Return the start of each region's first block and the end of its last; 0 and 0 if it has none."""
    is_nonempty = np.diff(blocks.offsets) > 0
    starts = np.append(blocks.starts, 0)[blocks.offsets[:-1]]
    ends = np.append(0, blocks.ends)[blocks.offsets[1:]]
    return starts * is_nonempty, ends * is_nonempty
