"""The window size around peaks, and the mapping of sites from sequences back to the genome."""

import re
from numbers import Integral
from typing import Literal

import numpy as np

from deme._arrays import BoolArray, Int64Array
from deme.core.regions import Regions
from deme.exceptions import ParameterError
lazy from deme.genome.blocks import get_outer_bounds, slice_blocks

type Size = int | Literal["given"]


def parse_size(size: int | str | None) -> Size | None:
    """Return the `size` option as a number of bases, ``"given"`` (whole regions) or None (the default)."""
    if size is None:
        return None
    if str(size).lower() == "given":
        return "given"
    if isinstance(size, Integral | str) and re.fullmatch(r"0*[1-9]\d{0,8}", str(size)):
        return int(size)
    raise ParameterError("size", f"must be a positive integer or 'given', not {size!r}")


def map_to_genome(
    regions: Regions, sequence: Int64Array, start: Int64Array, end: Int64Array, reverse: BoolArray
) -> Regions:
    """Convert sites from sequence coordinates to genomic coordinates.

    Parameters
    ----------
    regions : Regions
        The regions that the sequences were extracted from.
    sequence : ndarray of int64, shape (site_count,)
        Index of each site's sequence.
    start, end : ndarray of int64, shape (site_count,)
        0-based half-open coordinates in that sequence.
    reverse : ndarray of bool, shape (site_count,)
        True for a site on the sequence's reverse strand.

    Returns
    -------
    Regions
        One region per site. It has blocks if `regions` has, and spans any intron within the site.
    """
    is_flipped = regions.reverse[sequence]
    lengths = regions.blocks.spliced_lengths if regions.blocks else regions.ends - regions.starts
    offsets = np.where(is_flipped, lengths[sequence] - end, start)
    blocks = regions.blocks and slice_blocks(regions.blocks.take(sequence), offsets, offsets + end - start)
    starts = regions.starts[sequence] + offsets
    starts, ends = get_outer_bounds(blocks) if blocks else (starts, starts + end - start)
    chromosomes = np.asarray(regions.chromosomes, object)[sequence].tolist()
    return Regions(chromosomes, starts, ends, is_flipped ^ np.asarray(reverse, bool), blocks=blocks)
