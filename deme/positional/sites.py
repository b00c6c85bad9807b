"""The sites that the positional tests use: in independent sequences, without overlaps, and without ties."""

from typing import NamedTuple

import numpy as np

from deme._arrays import BoolArray, Float64Array, Int64Array
from deme.scanning.pssm import SCORE_SCALE
from deme.scanning.scanner import Sites


class MotifSites(NamedTuple):
    """Sites of one motif, as parallel arrays ordered by sequence and start.

    `score` is in bits, with a pseudorandom term below the scanner's resolution that breaks ties.
    """

    sequence: Int64Array
    start: Int64Array
    reverse: BoolArray
    score: Float64Array

    def take(self, rows: BoolArray | Int64Array) -> MotifSites:
        """Return the sites that `rows` selects, by mask or by index."""
        return MotifSites._make(column[rows] for column in self)

    def select_best(self) -> MotifSites:
        """Return the highest-scoring site of each sequence."""
        if not len(self.sequence):
            return self
        is_first = np.diff(self.sequence, prepend=-1) != 0
        if is_first.all():
            return self
        max_scores = np.maximum.reduceat(self.score, np.flatnonzero(is_first))
        return self.take(np.flatnonzero(self.score == max_scores[is_first.cumsum() - 1]))

    def remove_overlaps(self, width: int) -> MotifSites:
        """Return the sites that no higher-scoring site overlaps."""
        is_kept, left = np.ones(len(self.start), bool), np.arange(len(self.start) - 1)
        distance = 1
        while len(left):
            right = left + distance
            left = left[
                (self.sequence[left] == self.sequence[right]) & (self.start[right] - self.start[left] < width)
            ]
            is_kept[left + distance * (self.score[left] > self.score[left + distance])] = False
            distance += 1
            left = left[left + distance < len(is_kept)]
        return self.take(np.flatnonzero(is_kept))

    def measure_overlap_extent(self, width: int) -> float:
        """Return the mean distance from the first to the last start in a run of overlapping sites."""
        distances = np.diff(self.start)
        is_overlap = (np.diff(self.sequence) == 0) & (distances < width)
        return float(distances[is_overlap].sum() / max(len(self.start) - int(is_overlap.sum()), 1))


def group_sites(hits: Sites, motif_count: int, sequence_count: int, indices: Int64Array) -> list[MotifSites]:
    """Return the `hits` of each motif in the sequences with the given `indices`."""
    ranks = np.full(sequence_count, -1)
    ranks[indices] = np.arange(len(indices))
    ranks = ranks[hits.sequence]
    # A rule such as "leftmost" for ties would itself be a positional preference.
    hashes = ((ranks << 32) + 2 * hits.start + hits.reverse).view(np.uint64)
    for multiplier in 0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93:
        hashes *= np.uint64(multiplier)
        hashes ^= hashes >> 32
    scores = hits.score + (hashes >> 11).view(np.int64) * (2.0**-54 / SCORE_SCALE)
    sites, motifs = (
        MotifSites(hits.sequence, hits.start, hits.reverse, scores),
        np.where(ranks < 0, -1, hits.motif),
    )
    return [sites.take(np.flatnonzero(motifs == motif)) for motif in range(motif_count)]
