"""A motif's thresholds and sites. Reported ones have the scanner's scale, so a scan reproduces them."""

import math

import numpy as np

from deme._arrays import BoolArray, Float32Array, Float64Array
from deme.core.sequences import Sequences
from deme.kernels import sequence_ops
from deme.model.motif_batch import BatchFit
from deme.scanning import Sites
from deme.scanning.pssm import SCORE_SCALE

MIN_MASKED_ODDS = 4


def select_site_threshold(fit: BatchFit, mass: float, aligned_count: float = 0) -> float:
    """Return the odds above which the sites of `fit` hold the fraction `mass` of their probability.

    For an alignment with `aligned_count` target sequences, masked or not, return instead the odds from which
    one of them more probably is a site than not.
    """
    sites = fit.get_sites()
    if not len(sites.odds):
        return MIN_MASKED_ODDS
    order = np.argsort(-sites.odds, kind="stable")
    masses = sites.weights[order].cumsum()
    index = order[masses.searchsorted(mass * masses[-1])]
    odds = (
        max(aligned_count / masses[-1] - 1, 1) if aligned_count else max(sites.odds[index], MIN_MASKED_ODDS)
    )
    return float(0.999 * min(odds, sites.odds[order[0]]))


def choose_threshold(scores: Float32Array, labels: BoolArray, max_site_count: int) -> float:
    """Return the lowest threshold whose Youden index is within a standard error and 33% of the maximum.

    Parameters
    ----------
    scores : ndarray, shape (n,)
        The best score of each sequence, in bits. It is -inf without a window.
    labels : ndarray of bool, shape (n,)
    max_site_count : int
        The threshold is at least the score of the positive with this rank.

    Returns
    -------
    float
        In bits, rounded to the scanner's resolution. It is 0 if no positive has a score.
    """
    classes = np.sort(scores.compress(labels)), np.sort(scores.compress(~labels))
    thresholds = classes[0][::-1][: max(max_site_count, 1)]
    thresholds = thresholds[thresholds > -np.inf]
    if not len(thresholds):
        return 0.0
    sizes = [max(len(values), 1) for values in classes]
    rates = [
        (len(values) - values.searchsorted(thresholds)) / size
        for values, size in zip(classes, sizes, strict=True)
    ]
    youden = rates[0] - rates[1]
    peak = youden.argmax()
    variance = sum(
        (rate[peak] * (1 - rate[peak]) + 1 / size) / size for rate, size in zip(rates, sizes, strict=True)
    )
    index = np.flatnonzero(youden >= youden[peak] - min(math.sqrt(variance), abs(youden[peak]) / 3))[-1]
    return round(float(thresholds[index]) * SCORE_SCALE) / SCORE_SCALE


def select_best_sites(hits: Sites) -> Sites:
    """Return the highest-scoring site per motif and sequence, sorted by motif and then by sequence."""
    if not len(hits.score):
        return hits
    keys = hits.motif.astype(np.int64) << 32 | hits.sequence
    order = keys.argsort(kind="stable")
    is_first, scores = np.diff(keys[order], prepend=-1) != 0, hits.score[order]
    groups = is_first.cumsum() - 1
    best = np.flatnonzero(scores == np.maximum.reduceat(scores, np.flatnonzero(is_first))[groups])
    return hits.take(order[best[np.diff(groups[best], prepend=-1) != 0]])


def count_site_residues(sites: Sites, sequences: Sequences, width: int) -> Float64Array:
    """Return the residue counts at `sites`, in the motif's orientation, with shape (width, alphabet size)."""
    return sequence_ops.count_site_residues(
        sequences.codes,
        sequences.offsets,
        sequence_indices=sites.sequence,
        starts=sequences.offsets[sites.sequence] + sites.start,
        is_reverse=sites.reverse.view(np.uint8),
        width=width,
        alphabet_size=sequences.alphabet.size,
    )
