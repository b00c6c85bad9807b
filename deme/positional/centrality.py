"""The test for sites that are concentrated at the center of their sequences, or at another fixed offset."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from deme._arrays import Float64Array, Int64Array
from deme.core.motifs import Motif
from deme.core.sequences import Sequences
from deme.kernels.site_positions import find_best_binomial_test
from deme.positional.binomial import compute_log_tail
from deme.positional.composition import ANCHOR_FRACTIONS, MAX_BIN_COUNT, PositionAxis
from deme.positional.sites import MotifSites
from deme.stats.multiple_testing import convert_log10_p
from deme.stats.stratified_test import SIGNIFICANCE_LEVEL

MAX_SAMPLED_RESIDUE_COUNT = 600_000
# Positions further from an anchor belong to no window.
MAX_AXIS_LENGTH = 20_000


class Centrality(NamedTuple):
    """The window of positions in which a motif's sites are most significantly concentrated.

    Attributes
    ----------
    log10_p : float
        Base-10 logarithm of the p-value, corrected for all windows, anchors and strands.
    anchor : {"center", "start", "end"}
        The point of each sequence that offsets are measured from.
    min_offset, max_offset : float
        The range of the sites' centers, in residues. Negative offsets are to the left of `anchor`.
    strand : {"+", "-", "both"}
        The strands whose sites were counted.
    site_count, total_count : int
        The numbers of sequences whose best site is on `strand`: in the window, and at any position.
    expected_count : float
        The expected value of `site_count` without a positional preference.
    """

    log10_p: float
    anchor: str
    min_offset: float
    max_offset: float
    strand: str
    site_count: int
    total_count: int
    expected_count: float

    @property
    def p_value(self) -> float:
        """The corrected p-value, at least 1e-300."""
        return convert_log10_p(self.log10_p)


def add_position_prior(
    sites: MotifSites, centrality: Centrality | None, width: int, lengths: Int64Array
) -> MotifSites:
    """Add the log odds ratio of a significant window to the scores of the sites in it.

    The highest-scoring site of a weak motif is often a random one, and its position helps to exclude that.
    """
    if centrality is None or centrality.p_value > SIGNIFICANCE_LEVEL:
        return sites
    offsets = sites.start + width / 2 - lengths[sites.sequence] * ANCHOR_FRACTIONS[centrality.anchor]
    is_inside = (offsets >= centrality.min_offset - 0.5) & (offsets <= centrality.max_offset + 0.5)
    if centrality.strand != "both":
        is_inside &= sites.reverse == (centrality.strand == "-")
    observed, expected = (
        count / (centrality.total_count + 1 - count)
        for count in (centrality.site_count, centrality.expected_count)
    )
    return sites._replace(score=sites.score + math.log2(observed / expected) * is_inside)


def create_axes(sequences: Sequences, indices: Int64Array) -> list[PositionAxis]:
    """Return an axis per anchor. The anchors coincide if nearly all of the sequences have one length."""
    lengths = np.sort(sequences.lengths[indices])
    short_length, long_length = lengths[len(lengths) // 20], lengths[-1 - len(lengths) // 20]
    length = int(np.clip(long_length, 1, MAX_AXIS_LENGTH))
    anchors = ["center"] if short_length == length else ["center", "start", "end"]
    sample = indices[:: 1 + len(indices) * length // MAX_SAMPLED_RESIDUE_COUNT]
    return [PositionAxis(sequences, sample, anchor, length) for anchor in anchors]


def measure_centrality(
    motif: Motif, sites: MotifSites, axes: list[PositionAxis], both_strands: bool
) -> Centrality | None:
    """Test the position of each sequence's best site, with a binomial test in each of many windows.

    The null probability of a window is the larger of two: that for uniformly distributed sites, and that for
    the density that the local composition predicts. Half of the error rate is allotted to the windows around
    the center, and half to all others, by a weighted Bonferroni correction.

    Parameters
    ----------
    motif : Motif
    sites : MotifSites
        All sites of `motif` in independent sequences.
    axes : list of PositionAxis
        The result of `create_axes`.
    both_strands : bool
        Whether to test the sites of each strand separately as well.

    Returns
    -------
    Centrality or None
        None if there is no site, or if sites have only one possible position.
    """
    if motif.anchored or not len(sites.start) or axes[0].length <= motif.width:
        return None
    best_sites, overlap_extent = sites.select_best(), sites.measure_overlap_extent(motif.width)
    results = [_test_axis(motif, best_sites, overlap_extent, axis, both_strands, len(axes)) for axis in axes]
    best = min(results, key=lambda result: result.log10_p)
    return best._replace(log10_p=min(best.log10_p, 0.0))


def _test_axis(
    motif: Motif,
    sites: MotifSites,
    overlap_extent: float,
    axis: PositionAxis,
    both_strands: bool,
    axis_count: int,
) -> Centrality:
    """Return the best window on one axis. Arrays have a row per strand, and then a row for both strands."""
    width, count = motif.width, axis.length - motif.width + 1
    origins, window_counts = axis.origins[sites.sequence], axis.lengths[sites.sequence] - width + 1

    def accumulate_by_strand(coordinates: Int64Array, weights: Float64Array | None = None) -> Float64Array:
        """Return the total weight at coordinates below 0, 1, ..., count, and then at any coordinate."""
        cells = coordinates.clip(-1, count) + 1 + (count + 2) * sites.reverse
        return np.bincount(cells, weights, 2 * count + 4).reshape(2, -1).cumsum(1, float)

    observed = accumulate_by_strand(origins + sites.start)
    uniform = accumulate_by_strand(origins, 1 / window_counts) - accumulate_by_strand(
        origins + window_counts, 1 / window_counts
    )
    uniform = uniform[:, 1:-1].clip(0)
    densities, standard_error = axis.compute_site_densities(motif.probabilities, sites.sequence, sites.start)
    known = uniform * axis.compute_known_fractions(width)[:count]
    expected = np.zeros((2, 2, count + 1))
    expected[..., 1:] = np.cumsum([known, known * densities[:, :count]], 2)
    expected *= uniform.sum(1, keepdims=True) / np.maximum(expected[..., -1:], 1e-300)
    expected[1] *= math.exp(standard_error)
    if both_strands:
        observed = np.vstack([observed, observed.sum(0)])
        expected = np.concatenate([expected, expected.sum(1, keepdims=True)], 1)
    else:
        observed, expected = observed[:1], expected[:, :1]

    starts, ends, penalties, central_count = _list_windows(count)
    penalties = np.tile(penalties + math.log(2 * axis_count * len(observed)), (len(observed), 1))
    if axis.anchor == "center":
        penalties[-1, :central_count] = math.log(2 * central_count)
    else:
        penalties[-1, :central_count] = np.inf
    penalties[:-1, :central_count] = np.inf
    totals, counts = observed[:, -1:], observed.take(ends, 1) - observed.take(starts, 1)
    probabilities = (expected.take(ends, 2) - expected.take(starts, 2)).max(0) / np.maximum(totals, 1)
    # A run of overlapping sites that extends past a sequence end still contributes a site near that end.
    is_near_end = np.minimum(starts, count - ends) < max(width, 2 * overlap_extent)
    probabilities += is_near_end * (overlap_extent * np.mean(1 / window_counts))
    best = find_best_binomial_test(
        counts.ravel(), totals.repeat(len(starts)), probabilities.ravel(), penalties.ravel()
    )
    row, column = divmod(best, len(starts))

    site_count, total_count, probability = (
        int(counts[row, column]),
        int(totals[row, 0]),
        float(probabilities[row, column]),
    )
    shift = width / 2 - axis.length * ANCHOR_FRACTIONS[axis.anchor]
    return Centrality(
        log10_p=float(compute_log_tail(site_count, total_count, probability) + penalties[row, column])
        / math.log(10),
        anchor=axis.anchor,
        min_offset=float(starts[column] + shift),
        max_offset=float(ends[column] - 1 + shift),
        strand=("+", "-", "both")[row],
        site_count=site_count,
        total_count=total_count,
        expected_count=total_count * min(probability, 1),
    )


@lru_cache(maxsize=64)
def _list_windows(count: int) -> tuple[Int64Array, Int64Array, Float64Array, int]:
    """Return the starts, ends and log Bonferroni factors of windows in ``range(count)``.

    The last value is the number of leading windows, which are symmetric about the center.
    """
    sizes = sorted({round(1.5**power) for power in range(int(math.log(max(0.75 * count, 1), 1.5)) + 1)})
    margins = np.array(sorted({max((count - size) // 2, 0) for size in sizes}))
    sizes = [size for size in sizes if size >= count // (2 * MAX_BIN_COUNT)]
    groups = [np.append(np.arange(0, count - size, 1 + size // 5), count - size) for size in sizes]
    group_sizes = [len(group) for group in groups]
    starts = np.concatenate([margins, *groups])
    ends = np.concatenate([count - margins, starts[len(margins) :] + np.repeat(sizes, group_sizes)])
    penalties = np.log(len(sizes) * np.repeat([1, *group_sizes], [len(margins), *group_sizes]))
    return starts, ends, penalties, len(margins)
