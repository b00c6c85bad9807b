"""Ranking of a database's motifs by similarity to a query, with Tomtom's statistic (Gupta et al. 2007).

A query column q and a target column t score ``median(|q - u|) - |q - t|``, where u is a null column and
``|.|`` is the Euclidean norm. The p-value is the probability that a target of the same width, made of
independent null columns, reaches the observed sum at some offset.

Real targets are not made of independent columns: some have only sharp columns, and a sharp query fits those
far more often than that null predicts. So the reported p-value is the larger of Tomtom's and that of an exact
test, conditional on the target, which permutes the residues within each query column.
"""

from functools import cache
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from deme._arrays import Float32Array, Float64Array, Int64Array
from deme.core.motifs import Motif, compute_information
from deme.kernels import load_vector_kernel
from deme.matching.database import MotifDatabase
from deme.matching.packed_motifs import Alignments, center_columns, stack_strands
from deme.stats.multiple_testing import MIN_P_VALUE

NULL_SAMPLE_SIZE = 4096
# Resolution of the distance histograms: bins per unit of distance, and its limit summed over the query.
BINS_PER_UNIT, MAX_TOTAL_BINS_PER_UNIT = 24, 2000
# A motif is matched only if its columns of at least MIN_COLUMN_BITS sum to at least MIN_TOTAL_BITS.
MIN_COLUMN_BITS, MIN_TOTAL_BITS = 0.1, 2.0
# Near-uniform columns are close to each other, so the p-value alone would pass motifs that share only flanks.
MIN_SIMILARITY = 0.3
# A target whose Tomtom p-value is above this is no match, and skips the slower permutation test.
MAX_TESTED_P_VALUE = 0.05


class TargetHits(NamedTuple):
    """The matches of one query, in ascending order of p-value. Each array has shape (hit_count,)."""

    indices: Int64Array
    alignments: Alignments
    similarities: Float64Array
    p_values: Float64Array


class DistanceNull(NamedTuple):
    """Null distances of a query's columns, in bins of 1 / `scale`: one row of `pmfs` and one median each."""

    scale: float
    pmfs: Float64Array
    medians: Int64Array


def is_uninformative(motif: Motif) -> bool:
    """Return whether `motif` has too little information content to be matched."""
    bits = compute_information(motif.probabilities)
    return bool(bits[bits >= MIN_COLUMN_BITS].sum() < MIN_TOTAL_BITS)


class TomtomSearch:
    """Search of `database`, on both strands of the targets if `both_strands`."""

    def __init__(self, database: MotifDatabase, both_strands: bool) -> None:
        self.targets, self.both_strands = database.targets, both_strands
        self.kernel = load_vector_kernel("align")
        self.null_sample = _sample_columns(database.null_columns, both_strands, self.kernel.LANE_COUNT)
        self.permutations = pack_permutations(self.targets.columns.shape[1], self.kernel.LANE_COUNT)

    def find_hits(self, motif: Motif, max_p_value: float) -> TargetHits:
        """Return the targets with a p-value up to `max_p_value` and a similarity from `MIN_SIMILARITY`."""
        query = center_columns(motif.probabilities)
        null = self.build_null(query)
        indices, alignments, p_values = self.rank_targets(query, null, max_p_value)
        similarities = self.targets.compute_correlations(query, indices, alignments)
        kept = np.flatnonzero(similarities >= MIN_SIMILARITY)
        p_values = p_values[kept]
        tested = kept[p_values <= MAX_TESTED_P_VALUE]
        conditional = self.run_permutation_test(query, null, indices[tested], alignments[tested], max_p_value)
        p_values[: len(tested)] = np.maximum(p_values[: len(tested)], conditional)
        order = np.argsort(p_values, kind="stable")[: np.count_nonzero(p_values <= max_p_value)]
        kept = kept[order]
        return TargetHits(indices[kept], alignments[kept], similarities[kept], p_values[order])

    def run_permutation_test(
        self,
        query: Float32Array,
        null: DistanceNull,
        indices: Int64Array,
        alignments: Alignments,
        max_p_value: float,
    ) -> Float64Array:
        """Return the conditional p-value of each aligned target. One above `max_p_value` is a lower bound."""
        p_values = self.kernel.compute_permutation_p_values(
            query.take(self.permutations, axis=1),
            null.medians,
            null.scale,
            1 + self.both_strands,
            self.targets.columns,
            self.targets.starts[indices],
            self.targets.widths[indices],
            alignments,
            max_p_value,
        )
        return np.maximum(p_values, MIN_P_VALUE)

    def build_null(self, query: Float32Array) -> DistanceNull:
        """Return the distribution of each centered query column's distance to the null columns."""
        scale = min(BINS_PER_UNIT, MAX_TOTAL_BINS_PER_UNIT / len(query))
        pmfs = np.zeros((len(query), int(scale * 2**0.5) + 2))
        # A pseudocount at distance 0 gives every score a positive probability.
        pmfs[:, 0] = 1
        self.kernel.count_distances(query, self.null_sample, scale, pmfs)
        pmfs /= NULL_SAMPLE_SIZE + 1
        return DistanceNull(scale, pmfs, (pmfs.cumsum(1) < 0.5).sum(1, dtype=np.int64))

    def rank_targets(
        self, query: Float32Array, null: DistanceNull, max_p_value: float
    ) -> tuple[Int64Array, Alignments, Float64Array]:
        """Return indices, alignments and ascending Tomtom p-values of the targets that pass `max_p_value`."""
        offset_sums = np.zeros((2, len(query) + 1), np.float32)
        offset_sums[0, 1:] = null.medians.cumsum() / null.scale
        offset_sums[1] = offset_sums[0, -1] - offset_sums[0, ::-1]
        strands, widths = stack_strands(query, self.both_strands), self.targets.widths
        tails = self.kernel.compute_span_tails(null.pmfs, null.medians), null.scale, len(strands)
        min_scores = self.kernel.compute_min_scores(*tails, max_p_value, self.targets.max_width)
        scores, alignments = self.targets.align_query(strands, offset_sums, min_scores)
        indices = np.flatnonzero(scores >= min_scores.take(widths))
        p_values = self.kernel.compute_p_values(*tails, scores[indices], widths[indices])
        order = np.lexsort((-scores[indices], p_values))[: np.count_nonzero(p_values <= max_p_value)]
        return indices[order], alignments[indices[order]], np.maximum(p_values[order], MIN_P_VALUE)


def list_residue_permutations(alphabet_size: int) -> Int64Array:
    """Return a group of permutations as rows, the identity first.

    For nucleotides these are the 12 even permutations, which map any two residues to any other two. For
    proteins they are the 20 rotations.
    """
    residues = np.arange(alphabet_size)
    if alphabet_size != 4:
        return (residues[:, None] + residues) % alphabet_size
    orders = permutations(range(4))
    return np.array([order for order in orders if sum(a > b for a, b in combinations(order, 2)) % 2 == 0])


@cache
def pack_permutations(alphabet_size: int, lane_count: int) -> Int64Array:
    """Return the residue permutations with layout [block][residue][lane], repeated to fill the last block."""
    rows = list_residue_permutations(alphabet_size)
    return np.resize(rows, (-(-len(rows) // lane_count), lane_count, alphabet_size)).swapaxes(1, 2).copy()


def _sample_columns(columns: Float32Array, both_strands: bool, lane_count: int) -> Float32Array:
    """Return `NULL_SAMPLE_SIZE` evenly spread columns, with layout [block][residue][lane]."""
    count = NULL_SAMPLE_SIZE // (1 + both_strands)
    # A golden-ratio stride cannot alias with a repeated motif width.
    indices = (np.arange(count) * 0.6180339887498949 % 1 * len(columns)).astype(np.int64)
    sample = stack_strands(columns.take(indices, axis=0), both_strands)
    return np.ascontiguousarray(sample.reshape(-1, lane_count, columns.shape[1]).swapaxes(1, 2))
