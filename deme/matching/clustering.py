"""Grouping of near-identical motifs."""

import math
from collections.abc import Sequence

import numpy as np

from deme._arrays import Float32Array, Int64Array
from deme.core.motifs import Motif
from deme.kernels import load_vector_kernel
from deme.matching.packed_motifs import center_columns
from deme.motif_io.api import read_motifs

MIN_GROUP_SIMILARITY = 0.85
# Hash weights are uniform on 1 +- WEIGHT_SPREAD, so that different tables favor different residues.
WEIGHT_SPREAD = 0.8


def group_similar(motifs: Sequence[Motif], both_strands: bool = True) -> Int64Array:
    """Assign motifs to groups of near-identical ones, in time linear in their number.

    Each motif joins the first group whose first member correlates with it above 0.85 at their best
    alignment, or else starts a group. Candidate groups come from a hash index, which can miss a pair near
    the limit; the motif then joins a later group or starts one.

    Parameters
    ----------
    motifs : sequence of Motif
        Motifs of one alphabet, in order of priority.
    both_strands : bool
        Whether a nucleotide motif may match as its reverse complement.

    Returns
    -------
    ndarray of int64, shape (len(motifs),)
        Group indices, from 0 in order of first appearance.
    """
    if not motifs:
        return np.empty(0, np.int64)
    alphabet = motifs[0].alphabet
    matrices = [motif.probabilities for motif in read_motifs(motifs, alphabet)]
    widths = np.fromiter(map(len, matrices), np.int64)
    starts = np.cumsum(widths) - widths
    columns = center_columns(np.concatenate(matrices))
    norms = np.sqrt(np.add.reduceat(np.square(columns).ravel(), starts * alphabet.size))
    columns /= np.repeat(np.maximum(norms, 1e-6), widths)[:, None]
    weights = _draw_hash_weights(len(motifs), alphabet.size)
    strand_count = 1 + (both_strands and alphabet.is_nucleotide)
    leaders = load_vector_kernel("align").find_leaders(
        columns, starts, widths, weights, strand_count, MIN_GROUP_SIMILARITY
    )
    return (np.cumsum(leaders == np.arange(len(leaders))) - 1)[leaders]


def _draw_hash_weights(motif_count: int, alphabet_size: int) -> Float32Array:
    """Return weights with layout [position][residue][table]. Keys lengthen with log(`motif_count`)."""
    kernel, rng = load_vector_kernel("align"), np.random.default_rng(0)
    window, table_count = kernel.HASH_WINDOW, kernel.HASH_TABLE_COUNT
    min_length = min(max(1, int(math.log(motif_count, alphabet_size) - 1.5)), window - 3)
    key_lengths = min_length + np.arange(table_count) % 4
    is_used = rng.random((window, 1, table_count)).argsort(0) < key_lengths
    weights = rng.uniform(1 - WEIGHT_SPREAD, 1 + WEIGHT_SPREAD, (window, alphabet_size, table_count))
    return (weights * is_used).astype(np.float32)
