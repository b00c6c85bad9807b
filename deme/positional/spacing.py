"""The test for a preferred gap, or range of gaps, between the sites of two motifs."""

import math
from typing import NamedTuple

import numpy as np

from deme._arrays import Float64Array, Int64Array, UInt8Array
from deme.core.sequences import Sequences
from deme.kernels.site_positions import find_best_gap_range
from deme.positional.binomial import compute_log_tail
from deme.positional.site_pairs import SitePairs
from deme.stats.stratified_test import SIGNIFICANCE_LEVEL
lazy from deme.positional.repeats import estimate_repeat_fraction

# In residues. A range of gaps is compared with the NEIGHBOR_COUNT gaps on each side of it.
MAX_GAP, MAX_RANGE_SIZE, NEIGHBOR_COUNT = 100, 12, 24
GAP_COUNT = MAX_GAP + 1 + NEIGHBOR_COUNT
# The null hypothesis allows this odds ratio, because sites also cluster loosely, without a preferred gap.
NULL_ODDS_RATIO = 1.3
# Each pair that is detected in a repeat discounts this many pairs, to allow for undetected copies.
REPEAT_DISCOUNT = 2
MIN_PAIR_COUNT = 3
# The sites of a motif with this correlation between its strands can be assigned to the wrong strand. That
# shifts them by up to this many residues, and affects up to this ratio of them.
MIN_STRAND_CORRELATION, MAX_STRAND_SHIFT, MAX_STRAND_ERROR_RATIO = 0.5, 4, 0.3
# A range is divided at a gap whose count is this many times lower than a count on each side.
MIN_PEAK_RATIO = 5
# The positional null is smoothed, so that motifs at two nearly fixed offsets count as having a preferred gap.
SMOOTHING_RADIUS = 6
# Log Bonferroni factors. Half of the error rate is allotted to single gaps, and half to wider ranges.
SIZE_PENALTIES = np.log(2 * (MAX_GAP + 1) * np.array([1] + [MAX_RANGE_SIZE - 1] * (MAX_RANGE_SIZE - 1)))


class BinomialTest(NamedTuple):
    """The pairs in a range and in its neighbors, the null probability, and the log Bonferroni factor."""

    range_count: int
    neighbor_count: int
    probability: float
    penalty: float

    @property
    def log_p(self) -> float:
        """The natural logarithm of the corrected p-value."""
        return (
            compute_log_tail(self.range_count, self.range_count + self.neighbor_count, self.probability)
            + self.penalty
        )

    @property
    def is_significant(self) -> bool:
        """Whether the corrected p-value is at most `SIGNIFICANCE_LEVEL`."""
        return self.range_count >= MIN_PAIR_COUNT and self.log_p <= math.log(SIGNIFICANCE_LEVEL)


class Spacing(NamedTuple):
    """A preferred range of gaps, whose mode is `gap`. `test` is for its most significant part."""

    orientation: int
    gap: int
    gap_min: int
    gap_max: int
    pair_count: int
    expected_count: float
    test: BinomialTest


def find_spacings(pairs: SitePairs, sequences: Sequences, test_count: int) -> list[Spacing]:
    """Find the ranges of gaps that are significantly more frequent than their neighbors.

    Given the number of pairs in a range and its neighbors, the number in the range is binomial. Its null
    probability is the larger of that for uniform gaps, and that for independent positions of the two sites.
    The best range is removed and the others are tested again, so that one peak does not hide another.

    Parameters
    ----------
    pairs : SitePairs
    sequences : Sequences
    test_count : int
        The number of motif pairs, for the Bonferroni correction.
    """
    histograms, spacings = pairs.count_gaps(GAP_COUNT), list[Spacing]()
    penalty = math.log(test_count * len(histograms))
    null_models = np.ones((len(histograms), 1, GAP_COUNT))
    for orientation, histogram in enumerate(histograms):
        is_available = np.ones(GAP_COUNT, np.uint8)
        while spacing := _find_best_range(orientation, histogram, is_available, null_models, penalty):
            if null_models.shape[1] == 1:
                # The positional models only raise p-values, so they are fitted once a range needs them.
                null_models = np.stack([null_models[:, 0], *_fit_positional_models(pairs, sequences)], 1)
                continue
            if len(valleys := _find_valleys(histogram[spacing.gap_min : spacing.gap_max + 1])):
                is_available[spacing.gap_min + valleys] = 0
                continue
            is_in_range = (pairs.gaps >= spacing.gap_min) & (pairs.gaps <= spacing.gap_max)
            rows = np.flatnonzero(is_in_range & (pairs.orientations == orientation))
            repeat_count = round(
                REPEAT_DISCOUNT * estimate_repeat_fraction(pairs, rows, sequences) * len(rows)
            )
            spacing = spacing._replace(test=spacing.test._replace(range_count=len(rows) - repeat_count))
            if spacing.test.is_significant:
                _add_spacing(spacings, spacing, histogram)
            is_available[spacing.gap_min : spacing.gap_max + 1] = 0
    return spacings


def remove_strand_artifacts(spacings: list[Spacing]) -> list[Spacing]:
    """Remove the minor spacings that result from nearly palindromic sites on the wrong strand."""
    return [
        minor
        for minor in spacings
        if not any(
            major.orientation != minor.orientation
            and major.gap_min - MAX_STRAND_SHIFT <= minor.gap <= major.gap_max + MAX_STRAND_SHIFT
            and minor.pair_count < MAX_STRAND_ERROR_RATIO * major.pair_count
            for major in spacings
        )
    ]


def _find_best_range(
    orientation: int,
    histogram: Int64Array,
    is_available: UInt8Array,
    null_models: Float64Array,
    penalty: float,
) -> Spacing | None:
    """Return the most significant range of available gaps, or None if no range is significant."""
    best = find_best_gap_range(
        histogram, null_models[orientation], is_available, SIZE_PENALTIES, NEIGHBOR_COUNT, NULL_ODDS_RATIO
    )
    if best is None:
        return None
    start, end, count, neighbor_count, odds = best
    probability = NULL_ODDS_RATIO * odds / (1 + NULL_ODDS_RATIO * odds)
    test = BinomialTest(count, neighbor_count, probability, penalty + float(SIZE_PENALTIES[end - start - 1]))
    if not test.is_significant:
        return None
    mode = start + int(histogram[start:end].argmax())
    return Spacing(orientation, mode, start, end - 1, count, neighbor_count * odds, test)


def _find_valleys(counts: Int64Array) -> Int64Array:
    """Return the indices of the counts that are far below a count on each side, and so separate two peaks."""
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return np.flatnonzero(peaks > MIN_PEAK_RATIO * (counts + 2))


def _fit_positional_models(pairs: SitePairs, sequences: Sequences) -> list[Float64Array]:
    """Return the expected gap histograms for independent offsets from the centers, starts and ends."""
    lengths = sequences.lengths[pairs.sequence]
    anchors = [lengths // 2] if lengths.min() == lengths.max() else [lengths // 2, 0 * lengths, lengths]
    gaps = np.arange(GAP_COUNT)
    radii = np.minimum(np.minimum(gaps, gaps[::-1]), SMOOTHING_RADIUS)
    kernel = (abs(gaps[:, None] - gaps) <= radii) / (2 * radii + 1)
    return [pairs.predict_gap_counts(anchor, GAP_COUNT) @ kernel + 1 / GAP_COUNT for anchor in anchors]


def _add_spacing(spacings: list[Spacing], new: Spacing, histogram: Int64Array) -> None:
    """Append `new` to `spacings` or, if it is only the flank of an adjacent peak, extend that peak."""
    for index, old in enumerate(spacings):
        is_adjacent = new.gap_min == old.gap_max + 1 or new.gap_max == old.gap_min - 1
        between = histogram[min(old.gap, new.gap) : max(old.gap, new.gap) + 1]
        if old.orientation == new.orientation and is_adjacent and 2 * between.min() >= histogram[new.gap]:
            spacings[index] = old._replace(
                gap_min=min(old.gap_min, new.gap_min),
                gap_max=max(old.gap_max, new.gap_max),
                pair_count=old.pair_count + new.pair_count,
                expected_count=new.expected_count
                * (1 + (old.gap_max - old.gap_min + 1) / (new.gap_max - new.gap_min + 1)),
            )
            return
    spacings.append(new)
