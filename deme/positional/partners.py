"""The search for a second motif at a variable gap from the sites of a first, in nucleotide sequences."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from deme._arrays import BoolArray, Float64Array, Int64Array, UInt8Array
from deme.kernels.site_positions import count_partner_sites
from deme.stats.stratified_test import compute_stratified_log_p

FLANK_WIDTH = 40
# A seed is a k-mer that is enriched in a range of offsets, relative to NEIGHBOR_COUNT offsets on each side.
KMER_LENGTH, RANGE_SIZE, NEIGHBOR_COUNT, NULL_RATE_RATIO = 4, 5, 12, 1.2
# Log-likelihood ratios in nats: of the range, and of the range without its most frequent offset.
MIN_SEED_LLR, MIN_SECONDARY_LLR = 14, 2
# EM fits this many columns on each side of the seed, at this many offsets on each side of its range's center.
PADDING, OFFSET_RADIUS, ITERATION_COUNT = 5, 10, 12
# The gap is variable if no offset has more than this fraction of the sites.
MAX_MODE_FRACTION = 0.87
MIN_WIDTH, MIN_SITE_COUNT = 4, 15
# The test compares the fitted offsets with these shifts of them.
CONTROL_SHIFTS = -17, -13, -9, -6, 6, 9, 13, 17
# A column is informative from these nats per site, this fraction of the maximum, and these nats in all.
MIN_COLUMN_INFORMATION, MIN_RELATIVE_INFORMATION, MIN_COLUMN_LLR = 0.08, 0.16, 6
# In nats: the stronger half of a dimer, its columns on average, and SPACER_WIDTH columns between the halves.
MIN_HALF_SITE_INFORMATION, MIN_HALF_SITE_COLUMN_INFORMATION, MAX_SPACER_INFORMATION = 4, 0.2, 0.6
SPACER_WIDTH, MIN_WEAK_HALF_WIDTH = 2, 3
# The division maximizes the weaker half's information, less this multiple of the spacer's.
SPACER_PENALTY = 4


class Partner(NamedTuple):
    """A motif at a variable gap from another.

    Attributes
    ----------
    counts : ndarray, shape (width, 4)
        Expected residue counts at its sites, on the strand of the other motif.
    background : ndarray, shape (4,)
        Residue frequencies around its sites.
    offsets, offset_probabilities : ndarray, shape (offset count,)
        Columns of the flanks, and the probability that a site starts in each.
    mode_fraction : float
        The fraction of its sites that have the most frequent offset.
    """

    counts: Float64Array
    background: Float64Array
    offsets: Int64Array
    offset_probabilities: Float64Array
    mode_fraction: float

    @property
    def matrix(self) -> Float64Array:
        """The residue probabilities, with shape (width, 4)."""
        return _estimate_matrix(self.counts, self.background)

    def compute_min_gap(self, anchor_width: int) -> int:
        """Return the smallest gap between it and the motif of `anchor_width` whose flanks it was found in."""
        starts = self.offsets - FLANK_WIDTH
        return int(np.maximum(starts - anchor_width, -starts - len(self.counts)).min())

    def compute_flank_correlation(self, matrix: Float64Array, anchor_columns: slice) -> float:
        """Return how well it explains the columns of `matrix` around those whose flanks it was found in.

        The result is the largest correlation at any one of its offsets, or of its mixture over them.
        """
        centered = np.delete(matrix, anchor_columns, 0).ravel() - 0.25
        columns = np.delete(np.arange(len(matrix)), anchor_columns) - anchor_columns.start + FLANK_WIDTH
        padded = np.pad(self.matrix - 0.25, ((1, 1), (0, 0)))
        shifted = padded.take(1 + columns - self.offsets[:, None], 0, mode="clip").reshape(
            len(self.offsets), -1
        )
        return _compute_max_correlation(np.vstack([shifted, self.offset_probabilities @ shifted]), centered)

    def compute_correlation(self, other: Float64Array) -> float:
        """Return the maximum correlation with a window of the matrix `other`, on either strand."""
        centered, width = (self.matrix - 0.25).ravel(), len(self.counts)
        padded = np.pad(np.array([other, other[::-1, ::-1]]) - 0.25, ((0, 0), (width, width), (0, 0))).ravel()
        return _compute_max_correlation(sliding_window_view(padded, 4 * width)[::4], centered)


def extract_flanks(
    codes: UInt8Array, offsets: Int64Array, starts: Int64Array, is_reverse: BoolArray, width: int
) -> UInt8Array:
    """Return the residues around sites, on the strand of each site.

    Parameters
    ----------
    codes, offsets : ndarray
        Sequence i is ``codes[offsets[i]:offsets[i + 1]]``.
    starts, is_reverse : ndarray, shape (site count,)
        `starts` are offsets in `codes`.
    width : int

    Returns
    -------
    ndarray, shape (site count, width + 2 * FLANK_WIDTH)
        The site itself, and positions outside its sequence, are unknown.
    """
    indices = offsets.searchsorted(starts, "right")[:, None]
    positions = starts[:, None] + np.arange(-FLANK_WIDTH, width + FLANK_WIDTH)
    flanks = codes.take(positions, mode="clip")
    flanks[(positions < offsets[indices - 1]) | (positions >= offsets[indices])] = 4
    flanks[:, FLANK_WIDTH:-FLANK_WIDTH] = 4
    flanks[is_reverse] = np.array([3, 2, 1, 0, 4], np.uint8).take(flanks[is_reverse, ::-1])
    return flanks


def find_partners(flanks: UInt8Array) -> list[Partner]:
    """Find motifs with a variable offset in the result of `extract_flanks`, at most one on each side.

    They are candidates that still need `compute_partner_log_p`. A pattern at one fixed offset is not
    returned, because a wider matrix represents it.
    """
    seeds = _find_seeds(flanks) if len(flanks) >= MIN_SITE_COUNT else []
    return [partner for seed in seeds if (partner := _fit_partner(flanks, *seed))]


def compute_partner_log_p(partner: Partner, flanks: UInt8Array) -> float:
    """Test `partner` in `flanks` that it was not fitted to, and return the natural log p-value.

    The statistic is each row's log-likelihood ratio for a site at the fitted offsets. Under the null
    hypothesis, it is exchangeable with the same ratio at shifted offsets of that row.
    """
    width, shifts = len(partner.counts), np.array([0, *CONTROL_SHIFTS])
    padding = FLANK_WIDTH + width
    codes = np.pad(flanks, ((0, 0), (padding, padding)), constant_values=4)
    log_odds = np.column_stack([np.log(partner.matrix / partner.background), np.full(width, np.nan)])
    starts = padding + shifts[:, None] + partner.offsets
    scores = sum(log_odds[column].take(codes[:, starts + column]) for column in range(width))
    # A shift at which a window has an unknown residue is NaN, and is left out of its row.
    ratios = np.log1p(np.expm1(scores) @ partner.offset_probabilities)
    rows, columns = np.nonzero(np.isfinite(ratios))
    return compute_stratified_log_p(ratios[rows, columns], columns == 0, rows) if len(rows) else 0.0


def find_half_site(matrix: Float64Array, background: Float64Array) -> slice | None:
    """Return the columns of the stronger half of `matrix`, if it has a spacer and so could be a dimer."""
    information = _compute_information(matrix, background)
    sums = np.concatenate([[0], information.cumsum()])
    starts = np.arange(MIN_WEAK_HALF_WIDTH, len(matrix) - SPACER_WIDTH - MIN_WEAK_HALF_WIDTH + 1)
    left, right = sums[starts], sums[-1] - sums[starts + SPACER_WIDTH]
    spacers = np.where(np.maximum(left, right) >= MIN_HALF_SITE_INFORMATION, sums[-1] - left - right, np.inf)
    if spacers.min(initial=np.inf) > MAX_SPACER_INFORMATION:
        return None
    best = (np.minimum(left, right) - SPACER_PENALTY * spacers).argmax()
    is_left = np.arange(len(matrix)) <= starts[best]
    is_inside = is_left if left[best] >= right[best] else ~is_left
    return _find_best_run(np.where(is_inside, information, 0) - MIN_HALF_SITE_COLUMN_INFORMATION)


def _find_seeds(flanks: UInt8Array) -> list[tuple[UInt8Array, int]]:
    """Return each side's most enriched k-mer with several offsets, and the center of their range."""
    offset_count = flanks.shape[1] - KMER_LENGTH + 1
    codes = flanks[:, :offset_count].astype(np.int16)
    for column in range(1, KMER_LENGTH):
        codes = 5 * codes + flanks[:, column : column + offset_count]
    kmers = np.indices((4,) * KMER_LENGTH, np.uint8).reshape(KMER_LENGTH, -1).T
    # A k-mer with a period of 1 or 2 occurs at several offsets of one run.
    kmers = kmers[(kmers[:, 2:] != kmers[:, :-2]).any(1)]
    histogram = np.bincount(
        (codes + 5**KMER_LENGTH * np.arange(offset_count)).ravel(), minlength=offset_count * 5**KMER_LENGTH
    )
    counts = histogram.reshape(offset_count, -1)[:, kmers @ 5 ** np.arange(KMER_LENGTH)[::-1]].astype(
        np.float32
    )

    distances = abs(np.subtract.outer(np.arange(offset_count), np.arange(offset_count)))
    is_inside = distances <= RANGE_SIZE // 2
    is_neighbor = ~is_inside & (distances <= RANGE_SIZE // 2 + NEIGHBOR_COUNT)
    inner = is_inside.astype(np.float32) @ counts
    # One predominant offset must not hide the others, so it is left out of their neighbors.
    without_modes = counts.copy()
    without_modes[counts.argmax(0), np.arange(len(kmers))] = counts.mean(0)
    outer = is_neighbor.astype(np.float32) @ without_modes
    expected = (outer + 1) * (NULL_RATE_RATIO * inner.sum(1) / (outer.sum(1) + len(kmers)))[:, None] + 1e-3
    offsets, indices = np.nonzero((inner - expected).clip(0) ** 2 > MIN_SEED_LLR * expected)
    if not len(offsets):
        return []
    observed, expected = inner[offsets, indices], expected[offsets, indices]
    mode_counts = (counts.T[indices] * is_inside[offsets]).max(1)
    is_variable = (
        _compute_poisson_llr(observed - mode_counts, expected * (1 - 1 / RANGE_SIZE)) >= MIN_SECONDARY_LLR
    )
    llrs = _compute_poisson_llr(observed, expected) * is_variable
    sides = llrs * (offsets < FLANK_WIDTH), llrs * (offsets >= FLANK_WIDTH)
    return [
        (kmers[indices[side.argmax()]], int(offsets[side.argmax()]))
        for side in sides
        if side.max() >= MIN_SEED_LLR
    ]


def _fit_partner(flanks: UInt8Array, kmer: UInt8Array, offset: int) -> Partner | None:
    margin = PADDING + OFFSET_RADIUS
    region = np.pad(flanks, ((0, 0), (margin, margin)), constant_values=4)[
        :, offset : offset + KMER_LENGTH + 2 * margin
    ]
    counts, background, offset_counts = _fit_matrix(region, kmer)
    # Offsets without a preference still attract some posterior probability.
    baseline = np.sort(offset_counts)[len(offset_counts) // 3]
    rows = np.flatnonzero(offset_counts > 2 * baseline + 3 * np.sqrt(baseline + 1))
    information = _compute_information(_estimate_matrix(counts, background), background)
    min_information = max(MIN_COLUMN_INFORMATION, MIN_RELATIVE_INFORMATION * information.max())
    columns = _find_best_run(information - np.maximum(min_information, MIN_COLUMN_LLR / (counts.sum(1) + 1)))
    if not len(rows) or columns.stop - columns.start < MIN_WIDTH:
        return None
    mode_fraction = float(offset_counts.max() / offset_counts[rows].sum())
    if mode_fraction > MAX_MODE_FRACTION:
        return None
    offsets = rows + offset - margin + columns.start
    return Partner(counts[columns], background, offsets, offset_counts[rows] / len(flanks), mode_fraction)


def _fit_matrix(region: UInt8Array, kmer: UInt8Array) -> tuple[Float64Array, Float64Array, Float64Array]:
    """Fit a matrix and its offset distribution by EM, with zero or one site per row of `region`.

    Returns the residue counts at the sites, the background frequencies, and the site count at each offset.
    """
    width, offset_count = KMER_LENGTH + 2 * PADDING, 2 * OFFSET_RADIUS + 1
    background = np.bincount(region.ravel(), minlength=4)[:4] + 1.0
    background /= background.sum()
    matrix = np.tile(background, (width, 1))
    matrix[PADDING:-PADDING] = 0.7 * np.eye(4)[kmer] + 0.3 * background
    priors = np.where(abs(np.arange(offset_count) - OFFSET_RADIUS) <= RANGE_SIZE // 2, 0.06, 0.005)
    region, odds = np.ascontiguousarray(region), np.ones((width, 5))
    for _ in range(ITERATION_COUNT):
        odds[:, :4] = matrix / background
        counts, offset_counts = count_partner_sites(region, odds, priors)
        counts = counts[:, :4]
        matrix = _estimate_matrix(counts, background)
        priors = (offset_counts + 0.01) / (len(region) + 1)
    return counts, background, offset_counts


def _estimate_matrix(counts: Float64Array, background: Float64Array) -> Float64Array:
    return (counts + 2 * background) / (counts.sum(1, keepdims=True) + 2)


def _compute_max_correlation(rows: Float64Array, vector: Float64Array) -> float:
    return float((rows @ vector / np.sqrt(np.vecdot(rows, rows) * (vector @ vector) + 1e-9)).max())


def _compute_poisson_llr(observed: Float64Array, expected: Float64Array) -> Float64Array:
    observed = np.maximum(observed, expected)
    return observed * np.log(observed / expected) - observed + expected


def _compute_information(matrix: Float64Array, background: Float64Array) -> Float64Array:
    return np.vecdot(matrix, np.log(matrix / background))


def _find_best_run(values: Float64Array) -> slice:
    """Return the run of `values` with the largest sum."""
    sums = np.concatenate([[0], values.cumsum()])
    end = int((sums - np.minimum.accumulate(sums)).argmax())
    return slice(int(sums[: end + 1].argmin()), end)
