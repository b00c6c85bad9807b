"""Genomic intervals, optionally spliced."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deme._arrays import BoolArray, Int64Array, compute_offsets
from deme._dataclasses import frozen_dataclass


class Blocks(NamedTuple):
    """The exons of spliced regions, ascending and disjoint within each region.

    Attributes
    ----------
    offsets : ndarray of int64, shape (region_count + 1,)
        Region ``i`` has the blocks ``offsets[i]:offsets[i + 1]``.
    starts, ends : ndarray of int64, shape (block_count,)
        0-based half-open genomic coordinates.
    """

    offsets: Int64Array
    starts: Int64Array
    ends: Int64Array

    @property
    def region_indices(self) -> Int64Array:
        """Index of the region that each block belongs to."""
        return np.arange(len(self.offsets) - 1).repeat(np.diff(self.offsets))

    @property
    def spliced_lengths(self) -> Int64Array:
        """Total length of each region's blocks."""
        return np.diff(compute_offsets(self.ends - self.starts)[self.offsets])

    def take(self, indices: Int64Array) -> Blocks:
        """Return the blocks of the regions with these `indices`."""
        counts = np.diff(self.offsets)[indices]
        offsets = compute_offsets(counts)
        blocks = np.arange(offsets[-1]) + (self.offsets[:-1][indices] - offsets[:-1]).repeat(counts)
        return Blocks(offsets, self.starts[blocks], self.ends[blocks])


@frozen_dataclass()
class Regions:
    """Intervals of a genome.

    Attributes
    ----------
    chromosomes : sequence of str
        Chromosome name of each region.
    starts, ends : ndarray of int64, shape (region_count,)
        0-based half-open coordinates. For a spliced region they span all its blocks.
    reverse : ndarray of bool, shape (region_count,)
        True for a region on the minus strand, which is read as its reverse complement.
    genome_lengths : ndarray of int64, optional
        Length of every chromosome of the genome that the regions were extracted from.
    blocks : Blocks, optional
        The exons, if the regions are spliced.
    """

    chromosomes: Sequence[str]
    starts: Int64Array
    ends: Int64Array
    reverse: BoolArray
    genome_lengths: Int64Array | None = None
    blocks: Blocks | None = None

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, indices: Int64Array) -> Regions:
        """Return the regions with these 0-based `indices`."""
        return Regions(
            [self.chromosomes[index] for index in indices.tolist()],
            self.starts[indices],
            self.ends[indices],
            self.reverse[indices],
            self.genome_lengths,
            self.blocks and self.blocks.take(indices),
        )
