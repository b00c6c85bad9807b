"""P-values of window scores under an i.i.d. background, and q-values of sites."""

from array import array
from itertools import pairwise

import numpy as np

from deme._arrays import Float64Array, Int64Array, compute_offsets
from deme.core.sequences import Sequences
from deme.kernels import load_vector_kernel
from deme.scanning.pssm import PssmSet
from deme.stats.multiple_testing import MIN_P_VALUE, compute_q_values

# The exact convolution takes time proportional to width ** 2. Wider motifs use BIN_COUNT bins instead.
MAX_EXACT_WIDTH = 40
BIN_COUNT = 1 << 16
# Once the tables hold this many knots (12 bytes each), later ones are interpolated to 3 digits.
MAX_EXACT_KNOT_COUNT = 2_000_000
INTERPOLATION_TOLERANCE = 5e-4
COARSE_BIN_WIDTH = 64
COARSE_CUTOFF = 1e-4  # the coarse distribution drops entries below this fraction of the p-value limit
# A probability that equals the limit passes, despite rounding errors in its sum.
LIMIT_TOLERANCE = 1e-9
RESIDUE_CHUNK_SIZE = 1 << 22


class NullDistributions:
    """The distribution of each motif's cost in a random window. A motif's table is built on first use.

    Parameters
    ----------
    pssms : PssmSet
    cost_limits : int64 array of shape (motif_count,)
        Highest cost of a site, or -1 if the motif has no sites.
    max_p_values : float64 array of shape (motif_count,)
        Highest p-value of a site.
    full_range : bool
        Whether costs above the limits will be looked up too.

    Attributes
    ----------
    cost_limits : int64 array of shape (motif_count,)
        Highest cost that meets both conditions. It is an upper bound until the motif's table is built.
    """

    def __init__(
        self, pssms: PssmSet, cost_limits: Int64Array, max_p_values: Float64Array, full_range: bool = False
    ) -> None:
        self.pssms, self.cost_limits, self._full_range = pssms, cost_limits.copy(), full_range
        self._max_p_values = max_p_values * (1 + LIMIT_TOLERANCE)
        self._kernel = load_vector_kernel("scan")
        self._directory = np.zeros((len(pssms), 3), np.int64)
        self._knot_costs, self._knot_p_values = array("i"), array("d")
        for motif_index in np.flatnonzero((max_p_values < 1) & (cost_limits > 0)).tolist():
            self._bound_cost_limit(motif_index)

    def build_tables(self, motif_indices: Int64Array) -> None:
        """Build the missing tables of these motifs, which makes their `cost_limits` final."""
        is_used = np.zeros(len(self.pssms), bool)
        is_used[motif_indices] = True
        for motif_index in np.flatnonzero(is_used & (self._directory[:, 1] == 0)).tolist():
            self._build_table(motif_index)

    def build_likely_tables(self, window_count: int) -> None:
        """Build the tables of the motifs whose p-value limit gives a site among this many random windows."""
        is_likely = (self._max_p_values < 1) & (self._max_p_values * window_count >= 1)
        self.build_tables(np.flatnonzero(is_likely))

    def compute_p_values(self, motif_indices: Int64Array, costs: Int64Array) -> Float64Array:
        """Return ``P(cost <= costs[i])`` under the background of motif ``motif_indices[i]``, for each i."""
        self.build_tables(motif_indices)
        p_values = self._kernel.look_up_p_values(
            motif_indices, costs, self._directory, self._knot_costs, self._knot_p_values
        )
        return np.maximum(p_values, MIN_P_VALUE, out=p_values)

    def _bound_cost_limit(self, motif_index: int) -> None:
        """Lower the cost limit cheaply: rounding costs up and dropping mass underestimate every p-value."""
        costs, limit = self.pssms.get_costs(motif_index), int(self.cost_limits[motif_index])
        probabilities = self.pssms.backgrounds[motif_index : motif_index + 1].repeat(len(costs), 0)
        coarse_costs = (costs + (COARSE_BIN_WIDTH - 1)) // COARSE_BIN_WIDTH
        max_p_value = self._max_p_values[motif_index]
        cdf = self._kernel.compute_cost_cdf(
            coarse_costs, probabilities, limit // COARSE_BIN_WIDTH + 1, COARSE_CUTOFF * max_p_value
        )
        passing_count = int(cdf.searchsorted(max_p_value, "right"))
        self.cost_limits[motif_index] = min(limit, COARSE_BIN_WIDTH * passing_count)

    def _build_table(self, motif_index: int) -> None:
        costs, limit = self.pssms.get_costs(motif_index), int(self.cost_limits[motif_index])
        max_cost = int(self.pssms.max_costs[motif_index])
        probabilities = self.pssms.backgrounds[motif_index : motif_index + 1].repeat(len(costs), 0)
        bin_width = max(int(np.gcd.reduce(costs, axis=None)), 1)
        is_binned = len(costs) > MAX_EXACT_WIDTH and max_cost > bin_width * BIN_COUNT
        if is_binned:
            # Each cost is split between its two nearest bins, which preserves its mean.
            bin_width = -(-max_cost // BIN_COUNT)
            bins, fractions = costs // bin_width, costs % bin_width / bin_width
            costs = np.hstack([bins, bins + 1])
            probabilities = np.hstack([probabilities * (1 - fractions), probabilities * fractions])
        else:
            costs = costs // bin_width
        last_bin = (max_cost if self._full_range else max(limit, 0)) // bin_width + is_binned
        cdf = self._kernel.compute_cost_cdf(costs, probabilities, last_bin, MIN_P_VALUE)

        # Bin j of a binned table ends at the cost (j + 0.5) * bin_width.
        bin_offset = bin_width // 2 if is_binned else 0
        passing_count = int(cdf.searchsorted(self._max_p_values[motif_index], "right"))
        if passing_count < len(cdf):
            last_passing_cost = (passing_count - 1) * bin_width + (bin_offset if is_binned else bin_width - 1)
            self.cost_limits[motif_index] = min(limit, max(last_passing_cost, 0))
        is_interpolated = is_binned or len(self._knot_costs) >= MAX_EXACT_KNOT_COUNT
        knots = self._kernel.select_knots(cdf, INTERPOLATION_TOLERANCE * is_interpolated)
        self._directory[motif_index] = len(self._knot_costs), len(knots), is_interpolated
        self._knot_costs.frombytes((knots * bin_width + bin_offset).tobytes())
        self._knot_p_values.frombytes(cdf[knots].tobytes())


def compute_min_p_values(pssms: PssmSet) -> Float64Array:
    """Return each motif's p-value at its highest score, with shape (motif_count,)."""
    scores = pssms.integer_scores
    is_best = scores == scores.max(1, keepdims=True)
    probabilities = (is_best * np.repeat(pssms.backgrounds, pssms.widths, 0)).sum(1)
    return np.multiply.reduceat(probabilities, compute_offsets(pssms.widths)[:-1])


def compute_site_q_values(
    p_values: Float64Array, motif_indices: Int64Array, window_counts: Int64Array
) -> Float64Array:
    """Return Benjamini-Hochberg q-values, with the `window_counts` of each motif as one family of tests."""
    q_values = np.empty(len(p_values))
    order = np.argsort(motif_indices, kind="stable")
    offsets = compute_offsets(np.bincount(motif_indices, minlength=len(window_counts)))
    for (start, end), window_count in zip(pairwise(offsets), window_counts.tolist(), strict=True):
        rows = order[start:end]
        q_values[rows] = compute_q_values(p_values[rows], window_count)
    return q_values


def count_windows(sequences: Sequences, widths: Int64Array) -> Int64Array:
    """Return, for each of `widths`, the number of windows on one strand that have no unknown residue."""
    codes, unknown = sequences.codes, sequences.alphabet.size
    boundaries = [sequences.offsets]
    for start in range(0, len(codes), RESIDUE_CHUNK_SIZE):
        is_unknown = codes[start : start + RESIDUE_CHUNK_SIZE + 1] == unknown
        boundaries.append(np.flatnonzero(is_unknown[1:] != is_unknown[:-1]) + start + 1)
    edges = np.sort(np.concatenate(boundaries))
    starts, lengths = edges[:-1], np.diff(edges)
    run_lengths = lengths[lengths > 0][codes[starts[lengths > 0]] != unknown]
    distinct_widths, indices = np.unique(widths, return_inverse=True)
    counts = [np.maximum(run_lengths - width + 1, 0).sum() for width in distinct_widths]
    return np.array(counts, np.int64)[indices]


def count_residues(sequences: Sequences) -> Int64Array:
    """Return the count of each known residue, with shape (alphabet.size,)."""
    counts = np.zeros(sequences.alphabet.size + 1, np.int64)
    for start in range(0, len(sequences.codes), RESIDUE_CHUNK_SIZE):
        counts += np.bincount(sequences.codes[start : start + RESIDUE_CHUNK_SIZE], minlength=len(counts))
    return counts[:-1]
