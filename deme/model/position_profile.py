"""Position profiles: the relative probability of a site at each position of a sequence."""

from functools import cache
from typing import NamedTuple

import numpy as np

from deme._arrays import Float64Array, Int64Array, compute_median

MAX_BIN_COUNT = 100
# Standard deviations of the central profiles, as fractions of the median length.
CENTRAL_DEVIATIONS = 0.06, 0.12, 0.22
# Weight of a central profile far from the center, relative to its peak.
CENTRAL_FLOOR = 0.03
# Standard deviations of the smoothing kernels, in bins.
BANDWIDTHS = 0.7, 2.0, 6.0
# A smoothed histogram is tried with this many sites, and is shrunk by a flat one with this many.
MIN_HISTOGRAM_SITE_COUNT, FLAT_SITE_COUNT = 25, 8
# Negative log prior odds against the flat profile, in nats.
CENTRAL_PENALTY, HISTOGRAM_PENALTY = 2.5, 5.0
MAX_SITE_COUNT = 3_000
MIN_PROBABLE_WEIGHT = 0.3


class PositionProfile(NamedTuple):
    """Weights by the position of a window's center.

    Attributes
    ----------
    weights : ndarray, shape (2, length)
        For the forward and the reverse strand. In a sequence of length L, the window that starts at s has the
        index ``s + width // 2 + int(anchor * (length - L))``.
    anchor : float
        The point at which sequences of different lengths are aligned: 0 (start), 0.5 (center) or 1 (end).
    penalty : float
        The log-likelihood that is attributed to fitting the weights, in nats.
    """

    weights: Float64Array
    anchor: float
    penalty: float = 0.0


class Sites(NamedTuple):
    """Probable sites, in the order of their sequences.

    Attributes
    ----------
    starts : ndarray of int
        Offsets in the concatenated codes.
    sequence_indices, strands : ndarray of int
        The strand is 1 for a site on the reverse strand.
    weights : ndarray
        Posterior probability times the site weight of the sequence.
    odds : ndarray
        Odds against the residue frequencies.
    """

    starts: Int64Array
    sequence_indices: Int64Array
    strands: Int64Array
    weights: Float64Array
    odds: Float64Array

    def select_probable(self, max_count: int | None = None) -> Sites:
        """Return the first `max_count` sites with a weight above `MIN_PROBABLE_WEIGHT`."""
        indices = np.flatnonzero(self.weights > MIN_PROBABLE_WEIGHT)[:max_count]
        return Sites._make(column[indices] for column in self)


def create_central_profile(lengths: Int64Array, length: int, is_narrow: bool) -> PositionProfile:
    """Return a Gaussian profile of `length` positions, as wide as is usual for summits or for crosslinks."""
    weights = _compute_central_weights(np.arange(length), length, compute_median(lengths))[1 - is_narrow]
    return PositionProfile(np.array([weights, weights]), 0.5, CENTRAL_PENALTY)


def _compute_central_weights(
    positions: Float64Array | Int64Array, length: int, median_length: int
) -> Float64Array:
    deviations = np.array(CENTRAL_DEVIATIONS)[:, None] * max(median_length, 1)
    return np.exp(-0.5 * ((positions - (length - 1) / 2) / deviations) ** 2) + CENTRAL_FLOOR


@cache
def _build_smoothers(bin_count: int) -> Float64Array:
    distances = np.subtract.outer(np.arange(bin_count), np.arange(bin_count))
    return np.exp(-0.5 * np.minimum((distances / np.array(BANDWIDTHS)[:, None, None]) ** 2, 60))


def fit_profile(
    sites: Sites,
    offsets: Int64Array,
    width: int,
    length: int,
    strand_count: int,
    current: PositionProfile | None,
) -> PositionProfile | None:
    """Select the profile with the highest penalized likelihood of the sequences.

    The candidates are the flat profile, central Gaussian profiles, and smoothed histograms of the sites,
    for each anchor and with or without separate strands. A histogram is scored by two-fold cross-validation.

    Parameters
    ----------
    sites : Sites
        Sites under the profile `current`.
    offsets : ndarray of int64, shape (n + 1,)
        Offsets of the sequences.
    width : int
        Width of the motif.
    length : int
        Length of the profile, which no sequence exceeds.
    strand_count : int
    current : PositionProfile or None

    Returns
    -------
    PositionProfile or None
        None is the flat profile.
    """
    starts, indices = sites.starts[:MAX_SITE_COUNT], sites.sequence_indices[:MAX_SITE_COUNT]
    strands, weights = sites.strands[:MAX_SITE_COUNT], sites.weights[:MAX_SITE_COUNT]
    if len(starts) < 4 or length < width + 4:
        return None
    all_lengths = np.diff(offsets)
    lengths, centers = all_lengths[indices], starts - offsets[indices] + width // 2
    first_sites = np.flatnonzero(np.diff(indices, prepend=-1))
    absent = (1 - np.add.reduceat(weights, first_sites)).clip(1e-3)
    bin_width = -(-length // MAX_BIN_COUNT)
    bin_count, window_counts = -(-length // bin_width), lengths - width + 1
    bin_centers = (np.arange(bin_count) + 0.5) * bin_width - 0.5

    # Each site's weight under the flat profile, up to a factor per sequence.
    flat_weights = weights
    if current is not None:
        shifts = (current.anchor * (length - lengths)).astype(np.int64)
        cumulative = np.concatenate([[0], current.weights[:strand_count].mean(0).cumsum()])
        totals = cumulative[shifts + width // 2 + window_counts] - cumulative[shifts + width // 2]
        flat_weights = weights * totals / (window_counts * current.weights[strands, centers + shifts])
    flat_score = np.log(absent + np.add.reduceat(flat_weights, first_sites)).sum()

    best_score, best_profile = 0.0, None
    has_histograms = weights.sum() >= MIN_HISTOGRAM_SITE_COUNT
    for anchor in (0.5, 0.0, 1.0) if has_histograms and np.ptp(all_lengths) > bin_width else (0.5,):
        shifts = (anchor * (length - lengths)).astype(np.int64)
        bins, folds = (centers + shifts) // bin_width, indices % 2
        first_bins = (shifts + width // 2) // bin_width
        end_bins = (shifts + width // 2 + window_counts - 1) // bin_width + 1
        # Axes: candidate, training data (fold 1, fold 0, both), strand, bin.
        candidates = np.empty((0, 3, 2, bin_count))
        if anchor == 0.5:
            central = _compute_central_weights(bin_centers, length, compute_median(all_lengths))
            candidates = np.broadcast_to(central[:, None, None], (len(central), 3, 2, bin_count))
        penalties = [CENTRAL_PENALTY] * len(candidates)
        if has_histograms:
            counts = np.bincount(((1 - folds) * 2 + strands) * bin_count + bins, weights, 4 * bin_count)
            densities = weights / (end_bins - first_bins)
            steps = np.bincount(first_bins, densities, bin_count + 1) - np.bincount(
                end_bins, densities, bin_count + 1
            )
            histograms = _smooth_histograms(counts.reshape(2, 2, -1), steps.cumsum()[:-1], strand_count)
            candidates = np.concatenate([candidates, histograms])
            penalties += [HISTOGRAM_PENALTY] * len(histograms)
        cumulative = np.zeros((len(candidates), 3, bin_count + 1))
        candidates.mean(2).cumsum(-1, out=cumulative[..., 1:])

        def score_candidates(rows: slice, models: Int64Array | int) -> Float64Array:
            sums = cumulative[rows, models, end_bins] - cumulative[rows, models, first_bins]  # noqa: B023
            means = sums / (end_bins - first_bins)  # noqa: B023
            reweighted = flat_weights * candidates[rows, models, strands, bins] / means  # noqa: B023
            return np.log(absent + np.add.reduceat(reweighted, first_sites, 1)).sum(1) - flat_score

        scores = score_candidates(slice(None), folds) - penalties
        index = int(scores.argmax())
        if scores[index] > best_score:
            best_score = scores[index]
            penalty = max(score_candidates(slice(index, index + 1), 2)[0] - best_score, penalties[index])
            rows = [np.interp(np.arange(length), bin_centers, row) for row in candidates[index, 2]]
            best_profile = PositionProfile(np.array(rows), anchor, float(penalty))
    return best_profile


def _smooth_histograms(counts: Float64Array, exposures: Float64Array, strand_count: int) -> Float64Array:
    """Return ratios of smoothed `counts` (fold, strand, bin) to smoothed `exposures` (bin)."""
    counts = np.concatenate([counts, counts.sum(0, keepdims=True)])
    variants = [np.broadcast_to(counts.sum(1, keepdims=True), counts.shape), 2 * counts][:strand_count]
    smoothers = _build_smoothers(len(exposures))
    expected = (smoothers @ exposures.clip(0))[:, None, None] / max(exposures.sum(), 1e-9)
    smoothed = (np.array(variants).reshape(-1, len(exposures)) @ smoothers).reshape(-1, *counts.shape)
    expected = expected.repeat(strand_count, 0)
    # The pseudocount keeps the ratio near 1 where few sequences reach.
    totals = counts.sum((1, 2))[:, None, None]
    return (smoothed + FLAT_SITE_COUNT * expected + 0.5) / ((totals + FLAT_SITE_COUNT) * expected + 0.5)
