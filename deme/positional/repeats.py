"""Detection of site pairs whose gap is explained by an interspersed or a tandem repeat."""

import numpy as np

from deme._arrays import BoolArray, Float32Array, Int64Array
from deme.core.sequences import Sequences
from deme.positional.site_pairs import SitePairs

# Residues compared on the outer side of a site, and on the side that faces its partner.
OUTER_FLANK, INNER_FLANK = 24, 12
# Contexts are homologous if their identity is this many standard deviations above the random mean.
MIN_Z_SCORE = 4
MAX_REFERENCE_COUNT, MAX_SAMPLE_SIZE = 48, 96


def estimate_repeat_fraction(pairs: SitePairs, rows: Int64Array, sequences: Sequences) -> float:
    """Estimate the fraction of site pairs that lie in repeats.

    A pair lies in a repeat if the residues around one of its sites resemble those of an earlier pair or, for
    two sites of one motif, those around its other site.

    Parameters
    ----------
    pairs : SitePairs
    rows : ndarray of int64
        Indices of pairs that have one orientation and similar gaps.
    sequences : Sequences
    """
    rows = rows[:: -(-len(rows) // MAX_SAMPLE_SIZE)]
    starts, widths = (
        (pairs.first_start[rows], pairs.second_start[rows]),
        (pairs.first_width, pairs.second_width),
    )
    is_first_left, indices = starts[0] < starts[1], pairs.sequence[rows]
    outer = np.arange(-OUTER_FLANK, 0)
    inner = np.arange(min(INNER_FLANK, int(pairs.gaps[rows].min())))
    contexts = []
    for start, width, is_left in zip(starts, widths, (is_first_left, ~is_first_left), strict=True):
        # Each context is read from the outer side, so that it does not depend on the strand of the pair.
        steps = np.concatenate([outer, width + inner])
        positions = start[:, None] + np.where(is_left[:, None], steps, width - 1 - steps)
        contexts.append(_encode_contexts(sequences, indices, positions, ~is_left))
    if pairs.is_homotypic:
        contexts = [np.concatenate(contexts)]
    is_repeat = np.zeros(len(rows), bool)
    for indicators in contexts:
        is_repeat |= _find_homologs(indicators, len(rows))
    if pairs.is_homotypic:
        steps = np.concatenate([np.arange(-INNER_FLANK, 0), widths[0] + np.arange(INNER_FLANK)])
        first, second = (
            _encode_contexts(sequences, indices, start[:, None] + steps, np.zeros(len(rows), bool))
            for start in starts
        )
        is_repeat |= _is_homologous(
            (first * second).sum((1, 2)), (first.sum(2) * second.sum(2)).sum(1), first
        )
    return float(is_repeat.mean())


def _encode_contexts(
    sequences: Sequences, indices: Int64Array, positions: Int64Array, is_complemented: BoolArray
) -> Float32Array:
    """Return the residues at `positions` in one-hot form. Unknown and missing residues are all zero."""
    size, starts, ends = (
        sequences.alphabet.size,
        sequences.offsets[indices, None],
        sequences.offsets[indices + 1, None],
    )
    codes = np.where(
        (positions >= 0) & (starts + positions < ends),
        sequences.codes.take(starts + positions, mode="clip"),
        size,
    )
    if sequences.alphabet.is_nucleotide:
        codes = np.where(is_complemented[:, None] & (codes < size), 3 - codes, codes)
    return np.eye(size + 1, size, dtype=np.float32)[codes]


def _find_homologs(indicators: Float32Array, pair_count: int) -> BoolArray:
    """Return, for each pair, whether a context resembles that of an earlier pair."""
    pair_indices = np.arange(len(indicators)) % pair_count
    is_reference = pair_indices < MAX_REFERENCE_COUNT
    flat, is_known = indicators.reshape(len(indicators), -1), np.einsum("ijk->ij", indicators)
    is_similar = _is_homologous(flat @ flat[is_reference].T, is_known @ is_known[is_reference].T, indicators)
    is_similar &= pair_indices[is_reference] < pair_indices[:, None]
    return is_similar.any(1).reshape(-1, pair_count).any(0)


def _is_homologous(
    match_counts: Float32Array, compared_counts: Float32Array, indicators: Float32Array
) -> BoolArray:
    counts = np.einsum("ijk->k", indicators) + 25
    probability = float(((counts / counts.sum()) ** 2).sum())
    deviations = np.sqrt(compared_counts * probability * (1 - probability))
    # The constant allows for the skew of the binomial distribution.
    return match_counts > compared_counts * probability + MIN_Z_SCORE * deviations + (1 - 2 * probability) * 2
