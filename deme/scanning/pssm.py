"""Position-specific scoring matrices (PSSMs): log2 odds against a background, as integers.

Integer sums do not depend on the order of the terms, so a window has the same score on either strand, in
every kernel and on every processor.
"""

from collections.abc import Sequence

import numpy as np
lazy from numpy.typing import ArrayLike, NDArray

from deme._arrays import BoolArray, Float32Array, Float64Array, Int64Array, compute_offsets
from deme.core.alphabets import Alphabet
from deme.core.motifs import Motif
from deme.exceptions import DemeError, ParameterError

SCORE_SCALE = 1000  # integer score units per bit
PSEUDOCOUNT = 0.001
SAVED_DECIMALS = 6
MAX_WIDTH = 300
MAX_MOTIF_COUNT = 500_000
# Above the cost of any window, and small enough that a sum of MAX_WIDTH / 2 of them fits in an int32.
INFINITE_COST = 10_000_000

# The composition of UniProtKB/Swiss-Prot in percent, from its release statistics.
SWISS_PROT_PERCENTAGES = frozendict(
    A=8.25, C=1.38, D=5.46, E=6.72, F=3.86, G=7.07, H=2.27, I=5.91, K=5.80, L=9.65,
    M=2.41, N=4.06, P=4.74, Q=3.93, R=5.53, S=6.65, T=5.36, V=6.85, W=1.10, Y=2.92,
)  # fmt: skip


class PssmSet:
    """The integer PSSMs of several motifs, in the layout of the scan kernels.

    A *lane* is one motif on one strand: ``lane = motif_index * strand_count + is_reverse``. The *cost* of a
    residue is ``max(column scores) - score``, so a window's score is ``max_scores[motif_index] - cost``.
    Scores and costs are in units of ``1 / SCORE_SCALE`` bit.

    Parameters
    ----------
    motifs : sequence of Motif
    alphabet : Alphabet
        Alphabet of the sequences.
    both_strands : bool, or bool array of shape (motif_count,)
        Whether a motif is scanned on both strands, with the frequencies of complementary residues averaged.
    background : array_like of shape (alphabet.size,), or None
        Residue frequencies. None selects each motif's own.
    force_reverse : bool
        Scan the reverse strand for the other motifs too, with their backgrounds unchanged.

    Attributes
    ----------
    widths, max_scores, max_costs : int64 arrays of shape (motif_count,)
        Width, highest score and highest finite cost of each motif.
    strand_counts : int64 array of shape (motif_count,)
        Number of strands that each motif is scanned on.
    strand_count : int
        Lanes per motif. The reverse lane of a motif with one strand has an infinite cost.
    backgrounds : float64 array of shape (motif_count, alphabet.size)
    costs : int32 array of shape (total lane width, alphabet.size + 1)
        The last column, for the unknown residue, is `INFINITE_COST`.
    lane_offsets : int64 array of shape (lane_count + 1,)
        Lane ``i`` is ``costs[lane_offsets[i]:lane_offsets[i + 1]]``.
    integer_scores : int64 array of shape (total motif width, alphabet.size)
        The concatenated forward matrices.
    anchored_scores : dict of int to int64 array of shape (width, alphabet.size)
        The matrix of each anchored motif, by motif index.
    """

    def __init__(
        self,
        motifs: Sequence[Motif],
        alphabet: Alphabet,
        both_strands: bool | BoolArray,
        background: ArrayLike | None,
        force_reverse: bool = False,
    ) -> None:
        _validate_motifs(motifs, alphabet)
        both_strands = np.full(len(motifs), both_strands, bool)
        self.strand_counts: Int64Array = np.where(both_strands | force_reverse, 2, 1)
        self.strand_count = int(self.strand_counts.max(initial=1))
        alphabet.resolve_both_strands("both" if self.strand_count == 2 else "given")
        self.widths: Int64Array = np.array([motif.width for motif in motifs], np.int64)
        self.max_width = int(self.widths.max(initial=1))
        self.backgrounds = build_backgrounds(motifs, alphabet, both_strands, background)

        matrices = [np.empty((0, alphabet.size)), *(motif.probabilities for motif in motifs)]
        rows = _round_as_saved(np.concatenate(matrices))
        odds = (1 - PSEUDOCOUNT) * rows / np.repeat(self.backgrounds, self.widths, 0) + PSEUDOCOUNT
        self.integer_scores: Int64Array = np.rint(np.log2(odds) * SCORE_SCALE).astype(np.int64)
        starts = compute_offsets(self.widths)[:-1]
        self.anchored_scores = {
            index: self.integer_scores[starts[index] :][: motif.width]
            for index, motif in enumerate(motifs)
            if motif.anchored
        }
        column_maxima = self.integer_scores.max(1)
        self.max_scores: Int64Array = np.add.reduceat(column_maxima, starts)
        costs = column_maxima[:, None] - self.integer_scores
        self.max_costs: Int64Array = np.add.reduceat(costs.max(1), starts)

        self.lane_offsets = compute_offsets(np.repeat(self.widths, self.strand_count))
        self.costs = np.full((self.lane_offsets[-1], alphabet.size + 1), INFINITE_COST, np.int32)
        positions = np.arange(len(rows)) - np.repeat(starts, self.widths)
        forward_starts = np.repeat(self.lane_offsets[: -1 : self.strand_count], self.widths)
        self.costs[forward_starts + positions, :-1] = costs
        if self.strand_count == 2:
            reverse_ends = np.repeat(self.lane_offsets[2::2], self.widths)
            self.costs[reverse_ends - 1 - positions, :-1] = costs[:, ::-1]
            self.costs[self.lane_offsets[1::2][self.strand_counts == 1]] = INFINITE_COST

    def __len__(self) -> int:
        return len(self.widths)

    def get_costs(self, motif_index: int) -> NDArray[np.int32]:
        """Return a motif's costs on the forward strand, with shape (width, alphabet.size)."""
        start = self.lane_offsets[motif_index * self.strand_count]
        return self.costs[start : start + self.widths[motif_index], :-1]

    def compute_cost_limits(self, thresholds: ArrayLike, parameter: str = "thresholds") -> Int64Array:
        """Return each motif's highest cost that scores at least its threshold, or -1 if there is none.

        Parameters
        ----------
        thresholds : float, or array_like of shape (motif_count,)
            Minimum scores in bits.
        parameter : str
            Name of `thresholds` in error messages.
        """
        try:
            bits = np.broadcast_to(np.asarray(thresholds, float), len(self))
        except TypeError, ValueError:
            raise ParameterError(parameter, "must be one number of bits, or one for each motif") from None
        if np.isnan(bits).any():
            raise ParameterError(parameter, "must be a number of bits, not NaN")
        # The tolerance of 0.25 units keeps a score valid as a threshold after printing or float32 rounding.
        min_scores = np.ceil(np.clip(bits, -1e6, 1e6) * SCORE_SCALE - 0.25)
        return np.clip(self.max_scores - min_scores, -1, self.max_costs).astype(np.int64)


def log_odds(
    motif: Motif, *, background: ArrayLike | None = None, both_strands: bool | None = None
) -> Float64Array:
    """Return a motif's scoring matrix, ``log2((0.999 * m + 0.001 * b) / b)`` rounded to 0.001 bit.

    Parameters
    ----------
    motif : Motif
        Its probabilities are ``m``.
    background : array_like of shape (alphabet.size,), optional
        Residue frequencies ``b``. The default is the motif's own, else uniform for nucleotides and
        Swiss-Prot's for protein.
    both_strands : bool, optional
        Whether to average the frequencies of complementary residues. The default is True for DNA.

    Returns
    -------
    float64 array of shape (width, alphabet.size)
        Scores in bits. A window's score is the sum over its positions.
    """
    both_strands = motif.alphabet.double_stranded if both_strands is None else both_strands
    return PssmSet([motif], motif.alphabet, both_strands, background).integer_scores / SCORE_SCALE


def convert_to_bits(integer_scores: Int64Array) -> Float32Array:
    """Return integer scores in bits, with the float32 rounding of the kernels."""
    return integer_scores.astype(np.float32) / np.float32(SCORE_SCALE)


def _validate_motifs(motifs: Sequence[Motif], alphabet: Alphabet) -> None:
    if len(motifs) > MAX_MOTIF_COUNT:
        raise DemeError(f"{len(motifs):,} motifs exceed the limit of {MAX_MOTIF_COUNT:,} for one scan")
    for motif in motifs:
        if motif.alphabet.size != alphabet.size:
            raise DemeError(
                f"motif {motif.name} is {motif.alphabet.name}, but the sequences are {alphabet.name}"
            )
        if motif.width > MAX_WIDTH:
            raise DemeError(f"motif {motif.name} has {motif.width:,} positions; the limit is {MAX_WIDTH}")


def build_backgrounds(
    motifs: Sequence[Motif], alphabet: Alphabet, both_strands: BoolArray, background: ArrayLike | None
) -> Float64Array:
    """Return the residue frequencies for each motif, with shape (motif_count, alphabet.size)."""
    rows = np.empty((len(motifs), alphabet.size))
    if background is not None:
        rows[:] = _normalize_frequencies(background, alphabet)
    else:
        default = (
            np.ones(4)
            if alphabet.is_nucleotide
            else np.array([SWISS_PROT_PERCENTAGES[residue] for residue in alphabet.residues])
        )
        rows[:] = default / default.sum()
        for row, motif in zip(rows, motifs, strict=True):
            if motif.background is not None:
                row[:] = motif.background
    rows = _round_as_saved(rows)
    rows = np.where(both_strands[:, None], (rows + rows[:, ::-1]) / 2, rows)
    # A frequency of 0 would give an infinite score.
    rows = np.maximum(rows, 10.0**-SAVED_DECIMALS)
    return rows / rows.sum(1, keepdims=True)


def _normalize_frequencies(values: ArrayLike, alphabet: Alphabet) -> Float64Array:
    try:
        row = np.asarray(values, float)
    except TypeError, ValueError:
        row = np.empty(0)
    if row.shape != (alphabet.size,) or not (np.isfinite(row).all() and row.min() >= 0 and row.any()):
        raise ParameterError(
            "background", f"must have a non-negative frequency for each of {alphabet.residues}, not all 0"
        )
    row = row / row.max()  # prevents overflow in the sum
    return row / row.sum()


def _round_as_saved(rows: Float64Array) -> Float64Array:
    """Round and renormalize `rows` to a fixed point, so that writing a motif to a file changes no score."""
    for _ in range(4):
        rows = rows.round(SAVED_DECIMALS)
        rows /= rows.sum(1, keepdims=True)
    return rows
