"""Scan the sequences of a design with known motifs, and compute effect sizes and p-values."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from deme._arrays import Float32Array, Float64Array, Int64Array, UInt8Array
from deme.core.motifs import Motif
from deme.core.sequences import Sequences
from deme.enrichment.contrasts import Contrast, Design
from deme.kernels.site_counts import assign_levels, tabulate_sites
from deme.scanning import best_scores

# Number of scores per chunk of motifs, and the limits on its motif count. These are multiples of the
# scanner's block of 16 motifs.
SCORE_CHUNK_SIZE = 1 << 21
MIN_CHUNK_MOTIF_COUNT, MAX_CHUNK_MOTIF_COUNT = 16, 256
# The highest threshold admits at least this many sequences.
MIN_SITE_COUNT = 6
# P-values are computed for a motif's best thresholds by z. The others count as 1.
MAX_EVALUATED_LEVEL_COUNT = 3
DIRECTION_SIGNS = frozendict(enriched=1, depleted=-1, both=0)


class Effects(NamedTuple):
    """Effect sizes in one contrast, as arrays with one entry per motif.

    Attributes
    ----------
    sites : ndarray
        Number of positives with a site.
    positive_rate, negative_rate : ndarray
        Fraction of each set with a site.
    enrichment : ndarray
        Mantel-Haenszel ratio of the two rates, over the strata.
    z : ndarray
        The test statistic over its null standard deviation.
    """

    sites: Float64Array
    positive_rate: Float64Array
    negative_rate: Float64Array
    enrichment: Float64Array
    z: Float64Array


class MotifTests(NamedTuple):
    """Each motif's corrected log p-value, its best threshold in bits, and the effects at that threshold."""

    log_p: Float64Array
    thresholds: Float64Array
    effects: Effects


def _scan_in_chunks(
    motifs: Sequence[Motif], sequences: Sequences, design: Design, min_score: float
) -> Iterator[Float32Array]:
    """Yield the best scores of consecutive motifs, shape (chunk size, len(sequences)), or -inf if low."""
    chunk_size = np.clip(SCORE_CHUNK_SIZE // len(sequences), MIN_CHUNK_MOTIF_COUNT, MAX_CHUNK_MOTIF_COUNT)
    chunk_size -= chunk_size % MIN_CHUNK_MOTIF_COUNT
    for start in range(0, len(motifs), chunk_size):
        chunk = motifs[start : start + chunk_size]
        yield best_scores(
            chunk, sequences, both_strands=design.both_strands, min_score=min_score, threads=design.threads
        ).T


def _find_site_presence(
    motifs: Sequence[Motif], thresholds: Float64Array, design: Design
) -> Iterator[UInt8Array]:
    """Yield, in chunks of motifs, whether each sequence of the first contrast has a site."""
    start, min_score = 0, float(thresholds.min()) - 1
    for scores in _scan_in_chunks(motifs, design.contrasts[0].sequences, design, min_score):
        yield (scores >= thresholds[start : start + len(scores), None].astype(np.float32)).view(np.uint8)
        start += len(scores)


def measure_effects(motifs: Sequence[Motif], design: Design) -> Effects:
    """Measure the effects of `motifs` at their own `threshold`, in the first contrast of `design`."""
    contrast, chunks = design.contrasts[0], []
    thresholds = np.array([motif.threshold for motif in motifs], float)
    for has_site in _find_site_presence(motifs, thresholds, design):
        counts, totals = contrast.test.count_sites(has_site, 1, design.threads)
        chunks.append(_compute_effects(contrast, counts[:, 0], contrast.test.compute_z(counts, totals)[:, 0]))
    return Effects(*np.hstack(chunks))


def measure_bin_enrichment(
    motifs: Sequence[Motif], thresholds: Float64Array, bins: Int64Array, design: Design
) -> Float64Array:
    """Return ``(observed + 1) / (expected + 1)`` site counts, with shape (motif_count, bin_count).

    `bins` gives the bin of each sequence of the first contrast. The expected count of a bin is that of
    sequences from the same strata.
    """
    test = design.contrasts[0].test
    shape = len(test.stratum_sizes), int(bins.max()) + 1
    cells = np.ravel_multi_index((test.cell_strata[test.cells], bins), shape).astype(np.int32)
    bin_fractions = (
        np.bincount(cells, minlength=math.prod(shape)).reshape(shape) / test.stratum_sizes[:, None]
    )
    chunks = [
        tabulate_sites(has_site, 1, cells, math.prod(shape), test.residuals, design.threads)[0]
        for has_site in _find_site_presence(motifs, thresholds, design)
    ]
    counts = np.concatenate(chunks).reshape(-1, *shape)
    return (counts.sum(1) + 1) / (counts.sum(2) @ bin_fractions + 1)


def run_motif_tests(motifs: Sequence[Motif], design: Design, direction: str) -> list[MotifTests]:
    """Test each motif at several thresholds in each contrast.

    Parameters
    ----------
    motifs : sequence of Motif
        Scanning is fastest if they are sorted by width.
    design : Design
    direction : {"enriched", "depleted", "both"}

    Returns
    -------
    list of MotifTests
        One per contrast, with a Bonferroni correction for motifs, thresholds, contrasts and directions.
    """
    sign = DIRECTION_SIGNS[direction]
    test_count = len(motifs) * len(design.contrasts) * (1 if sign else 2)
    chunks: dict[Contrast, list[Float64Array]] = {contrast: [] for contrast in design.contrasts}
    for sequences in dict.fromkeys(contrast.sequences for contrast in design.contrasts):
        contrasts = [contrast for contrast in design.contrasts if contrast.sequences is sequences]
        # Thresholds depend on no individual label, so no sequences need to be held out.
        ranks = [
            max(len(sequences) // 2, *(int((c.is_positive & ~c.is_shuffle).sum()) for c in contrasts), 1)
        ]
        while ranks[-1] // 2 >= MIN_SITE_COUNT:
            ranks.append(ranks[-1] // 2)
        for scores in _scan_in_chunks(motifs, sequences, design, min_score=0):
            levels, thresholds = assign_levels(scores, np.array(ranks, np.int64), design.threads)
            for contrast in contrasts:
                counts, totals = contrast.test.count_sites(levels, len(ranks), design.threads)
                chunks[contrast].append(
                    _select_thresholds(contrast, counts, totals, thresholds, sign, test_count)
                )
    tables = map(np.hstack, chunks.values())
    return [MotifTests(log_p, thresholds, Effects(*effects)) for log_p, thresholds, *effects in tables]


def _select_thresholds(
    contrast: Contrast,
    counts: Float64Array,
    totals: Float64Array,
    thresholds: Float64Array,
    sign: int,
    test_count: int,
) -> Float64Array:
    """Return the fields of `MotifTests` as rows, at the most significant threshold of each motif."""
    z = contrast.test.compute_z(counts, totals)
    # Tied scores give one threshold several times.
    is_distinct = np.diff(thresholds, prepend=-1) > 0
    log_corrections = math.log(test_count) + np.log(is_distinct.sum(1, keepdims=True))
    directed_z = np.where(is_distinct, sign * z if sign else np.abs(z), 0)
    is_evaluated = (-directed_z).argsort(kind="stable").argsort() < MAX_EVALUATED_LEVEL_COUNT
    # The exact log p-value is rarely below -z**2, so a smaller z would give a corrected p-value of 1.
    is_evaluated &= directed_z > np.sqrt(log_corrections)
    log_p = np.zeros_like(z)
    log_p[is_evaluated] = contrast.test.compute_log_p(counts[is_evaluated], totals[is_evaluated])
    log_p = np.minimum(log_p / contrast.variance_inflation + log_corrections, 0)
    # A motif with p = 1 is shown at its largest effect, of either sign.
    best = np.arange(len(z)), np.where(log_p.min(1) < 0, log_p.argmin(1), np.abs(z).argmax(1))
    effects = _compute_effects(contrast, counts[best], z[best])
    return np.array([log_p[best], thresholds[best], *effects])


def _compute_effects(contrast: Contrast, counts: Float64Array, z: Float64Array) -> Effects:
    """Compute the effects from site `counts` of shape (motif_count, cell_count)."""
    test = contrast.test
    is_positive, is_shuffle = contrast.is_positive[test.cell_members], contrast.is_shuffle[test.cell_members]
    is_case = is_positive ^ is_shuffle
    case_fractions = (test.sum_by_stratum(test.cell_sizes * is_case) / test.stratum_sizes)[test.cell_strata]
    # The weight of one more site among the negatives, which keeps the ratio finite.
    pseudocount = np.clip(np.average(is_case, weights=test.cell_sizes), 1e-6, 0.5)
    numerators = counts @ (is_case * (1 - case_fractions)) + pseudocount
    denominators = counts @ (~is_case * case_fractions) + pseudocount
    positives, negatives = is_positive & ~is_shuffle, ~is_positive & ~is_shuffle
    rates = [counts @ mask / max(test.cell_sizes @ mask, 1) for mask in (positives, negatives)]
    return Effects(counts @ positives, rates[0], rates[1], numerators / denominators, z)
