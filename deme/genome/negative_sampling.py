"""Negatives from the genome: regions matched for length and dinucleotide composition, or flanks.

Matching has three steps. Random candidates are binned by length, GC and CpG content until the bins of the
positives are filled. Each positive is assigned a few candidates from its own bin or the nearest ones. One
of these is then selected, so that the frequencies of all 16 dinucleotides agree.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from deme._arrays import Float32Array, Int64Array, UInt8Array, compute_offsets
from deme.exceptions import ParameterError
from deme.genome.blocks import merge_intervals
from deme.genome.extraction import GenomeIntervals, ResolvedRegions, create_notes
from deme.io.raw_sequences import RawSequences
from deme.kernels import intervals
from deme.notes import NoteKind

TARGET_NEGATIVE_COUNT = 2000  # with fewer positives, each gets several negatives
MAX_NEGATIVES_PER_POSITIVE = 10
CANDIDATES_PER_NEGATIVE = 4
LENGTH_RATIO = 1.1  # lengths within this ratio share a bin
GC_BIN_COUNT = 41  # linear in the GC fraction
CPG_BIN_COUNT = 16  # linear in the square root of the CpG frequency, which stabilizes its variance
BINS_PER_LENGTH = GC_BIN_COUNT * CPG_BIN_COUNT
MAX_CLOSE_DISTANCE = 2  # in GC and CpG bins
# Largest tolerated difference in a dinucleotide's mean frequency, in standard deviations of the positives.
MAX_IMBALANCE = 0.1
MIN_KNOWN_FRACTION = 0.99
TILE_SIZE = 4096  # bases per read from the genome
ROUND_SIZE = 1 << 21  # bases between two updates of the unfilled bins
MAX_SEARCH_FACTOR = 60  # bases read per base of negatives
MAX_UNFILLED_FRACTION = 0.02
BALANCING_STEP_COUNT = 20
# RNA negatives lie within this many bases of a peak, or this many window lengths if that is more.
NEIGHBORHOOD_SIZE, NEIGHBORHOOD_LENGTH_FACTOR = 500, 4
REVERSE_COMPLEMENT_DINUCLEOTIDES = np.arange(16).reshape(4, 4)[::-1, ::-1].T.ravel()


def sample_flanking_regions(resolved: ResolvedRegions) -> RawSequences:
    """Return an interval on each side of every region, as long as its window and overlapping no region."""
    extents, lengths = resolved.extents, resolved.windows.lengths
    starts = np.column_stack([extents.starts - lengths, extents.ends]).ravel()
    flanks = replace(
        extents.take(np.arange(len(starts)) // 2), starts=starts, ends=starts + lengths.repeat(2)
    )
    is_kept = (starts >= 0) & (flanks.ends <= extents.genome.lengths[flanks.chromosomes])
    is_kept &= ~flanks.find_overlaps(extents)
    if not is_kept.any():
        raise ParameterError(
            "negatives", "cannot be 'flanks': all overlap a peak or a chromosome's end; use 'shuffles'"
        )
    dropped = (NoteKind.FLANKS, np.sum(~is_kept), "flank", "on a peak or past a chromosome's end dropped")
    notes = create_notes(resolved.table.source, [dropped])
    return flanks.take(np.flatnonzero(is_kept)).extract_sequences("flanks", notes)


def sample_matched_regions(
    resolved: ResolvedRegions,
    positives: RawSequences,
    *,
    is_rna: bool,
    mask_lowercase: bool,
    random_seed: int,
) -> RawSequences:
    """Return random regions that match the positives in length, strand and dinucleotide composition.

    Parameters
    ----------
    resolved : ResolvedRegions
        The regions of the positives, which no negative overlaps.
    positives : RawSequences
        The sequences of `resolved`, not yet encoded.
    is_rna : bool
        If true, negatives come from the neighborhood of the peaks and from the same strand, and so mostly
        from the same transcripts. Otherwise they come from the whole genome.
    mask_lowercase : bool
        Whether lower-case bases will be masked, and so do not count.
    random_seed : int

    Returns
    -------
    RawSequences
        Up to `MAX_NEGATIVES_PER_POSITIVE` negatives per positive, in genomic order.
    """
    rng, peaks = np.random.default_rng(random_seed), resolved.extents
    positive_count, lengths = len(resolved.windows), np.diff(positives.offsets)
    length_bins = np.unique(np.round(np.log(lengths) / np.log(LENGTH_RATIO)), return_inverse=True)[1]
    bin_lengths = np.zeros(length_bins.max() + 1, np.int64)
    np.maximum.at(bin_lengths, length_bins, lengths)
    text = _mask_lowercase(positives.text) if mask_lowercase else positives.text
    target_bins = _compute_bins(_count_bases(text, positives.offsets[:-1], lengths), lengths, length_bins)
    copy_count = min(-(-TARGET_NEGATIVE_COUNT // positive_count), MAX_NEGATIVES_PER_POSITIVE)
    search_space = _find_neighborhoods(resolved) if is_rna else _get_chromosomes(peaks)
    demand = copy_count * np.bincount(target_bins, minlength=len(bin_lengths) * BINS_PER_LENGTH)
    pool, pool_bins, pool_frequencies = _collect_candidates(
        search_space, peaks, demand, bin_lengths, mask_lowercase, rng
    )
    targets = _compute_frequencies(text, positives.offsets[:-1], lengths)
    reverse = resolved.windows.reverse
    if not is_rna:  # the pool was read from the plus strand, and each negative takes its positive's strand
        targets[reverse] = targets[reverse][:, REVERSE_COMPLEMENT_DINUCLEOTIDES]
    partners, selected, distant_count = _match_candidates(
        target_bins, targets, pool_bins, pool_frequencies, copy_count, rng
    )
    if 2 * len(partners) < positive_count:
        message = f"cannot be 'matched': too little of {peaks.genome.source} lies outside the peaks"
        raise ParameterError("negatives", f"{message}; use 'shuffles'")
    negatives = pool.take(selected)
    negatives = replace(
        negatives,
        ends=negatives.starts + lengths[partners],
        reverse=negatives.reverse if is_rna else reverse[partners],
    )
    predicate = "without a close match in length, GC and CpG content"
    notes = create_notes(resolved.table.source, [(NoteKind.UNMATCHED, distant_count, "region", predicate)])
    source = f"{'nearby ' if is_rna else ''}regions matched for length and composition"
    return negatives.take(np.lexsort((negatives.starts, negatives.chromosomes))).extract_sequences(
        source, notes
    )


def _mask_lowercase(text: UInt8Array) -> UInt8Array:
    return np.where(text >= ord("a"), np.uint8(ord("N")), text)


def _count_bases(text: UInt8Array, starts: Int64Array, lengths: Int64Array) -> Int64Array:
    """Return the intervals' numbers of known bases, of C or G, and of CpG, with shape (3, len(starts))."""
    counts = np.empty((len(starts), 3), np.int32)
    intervals.count_gc_and_cpg(text, starts, lengths, counts)
    return counts.T.astype(np.int64)


def _compute_bins(counts: Int64Array, lengths: Int64Array, length_bins: Int64Array) -> Int64Array:
    """Return each interval's flat (length, GC, CpG) bin, given the result of `_count_bases`."""
    gc_bins = np.round(counts[1] / lengths * (GC_BIN_COUNT - 1))
    # The last bin starts near a CpG frequency of 0.25, far above that of any CpG island.
    cpg_bins = np.round(np.minimum(2 * np.sqrt(counts[2] / lengths), 1) * (CPG_BIN_COUNT - 1))
    return length_bins * BINS_PER_LENGTH + np.asarray(gc_bins * CPG_BIN_COUNT + cpg_bins, np.int64)


def _compute_frequencies(text: UInt8Array, starts: Int64Array, lengths: Int64Array) -> Float32Array:
    """Return each interval's dinucleotide frequencies, with shape (len(starts), 16).

    They are per position, masked or not, so that matching them also matches the masked fraction.
    """
    counts = np.zeros((len(starts), 16), np.int32)
    intervals.count_dinucleotides(text, starts, lengths, counts)
    return np.divide(counts, np.maximum(lengths - 1, 1)[:, None], dtype=np.float32)


def _get_chromosomes(peaks: GenomeIntervals) -> GenomeIntervals:
    lengths = peaks.genome.lengths
    return GenomeIntervals(
        peaks.genome, np.arange(len(lengths)), 0 * lengths, lengths, np.zeros(len(lengths), bool)
    )


def _find_neighborhoods(resolved: ResolvedRegions) -> GenomeIntervals:
    """Return the disjoint intervals of each strand that are near a region but not in one."""
    extents, genome = resolved.extents, resolved.extents.genome
    margins = np.maximum(NEIGHBORHOOD_SIZE, NEIGHBORHOOD_LENGTH_FACTOR * resolved.windows.lengths)
    starts = np.append(np.maximum(extents.starts - margins, 0), extents.starts)
    ends = np.append(np.minimum(extents.ends + margins, genome.lengths[extents.chromosomes]), extents.ends)
    strands = np.tile(2 * extents.chromosomes + extents.reverse, 2)
    blocks = merge_intervals(
        strands, starts, ends, 2 * len(genome.names), np.arange(len(starts)) >= len(extents)
    )
    strands = blocks.region_indices
    return GenomeIntervals(genome, strands // 2, blocks.starts, blocks.ends, strands % 2 == 1)


def _iterate_random_tiles(
    space: GenomeIntervals, size: int, rng: np.random.Generator
) -> Iterator[GenomeIntervals]:
    """Split `space` into tiles of at most `size` bases, and yield all in random order, a round at a time."""
    tile_offsets = compute_offsets(-(-space.lengths // size))
    order = rng.permutation(tile_offsets[-1])
    round_count = int(space.lengths.sum()) // ROUND_SIZE
    for tile_indices in np.array_split(order, max(min(round_count, len(order)), 1)):
        parents = np.searchsorted(tile_offsets, tile_indices, "right") - 1
        tiles = space.take(parents)
        starts = tiles.starts + (tile_indices - tile_offsets[parents]) * size
        yield replace(tiles, starts=starts, ends=np.minimum(starts + size, tiles.ends))


def _collect_candidates(
    space: GenomeIntervals,
    peaks: GenomeIntervals,
    demand: Int64Array,
    bin_lengths: Int64Array,
    mask_lowercase: bool,
    rng: np.random.Generator,
) -> tuple[GenomeIntervals, Int64Array, Float32Array]:
    """Return disjoint candidates, with their bins and dinucleotide frequencies, until `demand` is met."""
    supply, demand_by_length = np.zeros_like(demand), demand.reshape(len(bin_lengths), -1)
    # Bins without demand keep a reserve, for positives whose own bins stay unfilled.
    capacity = np.maximum(
        CANDIDATES_PER_NEGATIVE * demand_by_length, demand_by_length.max(1, keepdims=True)
    ).ravel()
    budget = MAX_SEARCH_FACTOR * (demand_by_length.sum(1) @ bin_lengths)
    # find_overlaps sorts the peaks in every round, which is fast once they are in order.
    peaks = peaks.take(np.argsort(peaks.compute_global_bounds()[0]))
    parts = []
    for tiles in _iterate_random_tiles(space, max(TILE_SIZE, 4 * int(bin_lengths.max())), rng):
        text, tile_offsets = tiles.fetch_text(), compute_offsets(tiles.lengths)
        # Candidates lie end to end, and take their lengths from the bins that are not yet full.
        weights = (
            np.maximum(CANDIDATES_PER_NEGATIVE * demand - supply, 0).reshape(len(bin_lengths), -1).sum(1)
        )
        probabilities = weights / weights.sum()
        length_bins = rng.choice(
            len(bin_lengths), int(len(text) / (probabilities @ bin_lengths)), p=probabilities
        )
        offsets = compute_offsets(bin_lengths[length_bins])
        length_bins = length_bins[offsets[1:] <= len(text)]
        offsets, lengths = offsets[: len(length_bins)], bin_lengths[length_bins]
        counts = _count_bases(text, offsets, lengths)
        is_usable = counts[0] >= MIN_KNOWN_FRACTION * lengths
        if mask_lowercase:
            text = _mask_lowercase(text)
            counts = _count_bases(text, offsets, lengths)
        bins = _compute_bins(counts, lengths, length_bins)
        tile_indices = np.searchsorted(tile_offsets, offsets, "right") - 1
        is_usable &= (offsets + lengths <= tile_offsets[tile_indices + 1]) & (supply[bins] < capacity[bins])
        kept = rng.permutation(np.flatnonzero(is_usable))
        candidates, shifts = tiles.take(tile_indices[kept]), offsets[kept] - tile_offsets[tile_indices[kept]]
        starts = np.where(
            candidates.reverse, candidates.ends - shifts - lengths[kept], candidates.starts + shifts
        )
        candidates = replace(candidates, starts=starts, ends=starts + lengths[kept])
        is_free = ~candidates.find_overlaps(peaks)
        candidates, kept = candidates.take(np.flatnonzero(is_free)), kept[is_free]
        frequencies = _compute_frequencies(text, offsets[kept], lengths[kept])
        coordinates = candidates.chromosomes, candidates.starts, candidates.ends, candidates.reverse
        parts.append((*coordinates, bins[kept], frequencies))
        supply += np.bincount(bins[kept], minlength=len(supply))
        budget -= len(text)
        unfilled_fraction = np.maximum(demand - supply, 0).sum() / demand.sum()
        has_alternatives = np.minimum(supply, CANDIDATES_PER_NEGATIVE * demand).sum() >= 3 * demand.sum()
        if budget < 0 or (unfilled_fraction <= MAX_UNFILLED_FRACTION and has_alternatives):
            break
    chromosomes, starts, ends, reverse, bins, frequencies = map(np.concatenate, zip(*parts, strict=True))
    return GenomeIntervals(space.genome, chromosomes, starts, ends, reverse), bins, frequencies


def _match_candidates(
    target_bins: Int64Array,
    targets: Float32Array,
    pool_bins: Int64Array,
    pool_frequencies: Float32Array,
    copy_count: int,
    rng: np.random.Generator,
) -> tuple[Int64Array, Int64Array, int]:
    """Return each negative's positive and candidate, and the number of positives without a close match.

    `copy_count`, the number of negatives per positive, is halved while that reduces an imbalance.
    """
    attempts = []
    deviations = np.maximum(targets.std(0), 0.01)
    while copy_count:
        partners, candidates, distant_count = _assign_candidates(target_bins, pool_bins, copy_count, rng)
        if not len(partners):
            return partners, partners, distant_count
        selected = _select_balanced(candidates, pool_frequencies, targets[partners])
        imbalance = np.max(np.abs(pool_frequencies[selected].mean(0) - targets.mean(0)) / deviations)
        attempts.append((imbalance, (partners, selected, distant_count)))
        copy_count = copy_count // 2 if imbalance > MAX_IMBALANCE else 0
    tolerance = min(imbalance for imbalance, _ in attempts) + MAX_IMBALANCE / 2
    return next(match for imbalance, match in attempts if imbalance <= tolerance)


class _BinnedPool:
    """Candidates by bin, each of which can be drawn once."""

    def __init__(self, bins: Int64Array, bin_count: int, rng: np.random.Generator) -> None:
        # NumPy sorts 16-bit integers in linear time.
        self._order, self._rng = np.argsort(bins.astype(np.min_scalar_type(bin_count)), kind="stable"), rng
        offsets = compute_offsets(np.bincount(bins, minlength=bin_count))
        self._next, self._ends = offsets[:-1].copy(), offsets[1:]
        self._shifts = (
            np.mgrid[1 - GC_BIN_COUNT : GC_BIN_COUNT, 1 - CPG_BIN_COUNT : CPG_BIN_COUNT].reshape(2, -1).T
        )
        self._distances = np.hypot(*self._shifts.T)

    def draw_candidates(self, target_bins: Int64Array, drawn: Int64Array, max_distance: float) -> None:
        """Replace each -1 in `drawn` by the nearest candidate of the target's length bin, if there is one."""
        available = (self._ends - self._next).reshape(-1, BINS_PER_LENGTH).sum(1)
        pending = np.flatnonzero((drawn < 0) & (available[target_bins // BINS_PER_LENGTH] > 0))
        # The permutation breaks ties in distance without a preferred direction.
        order = self._rng.permutation(np.flatnonzero(self._distances <= max_distance))
        shifts = self._shifts.take(order[np.argsort(self._distances[order], kind="stable")], axis=0)
        positions = intervals.draw_from_bins(
            target_bins[pending], shifts, GC_BIN_COUNT, CPG_BIN_COUNT, self._next, self._ends
        )
        drawn[pending[positions >= 0]] = self._order[positions[positions >= 0]]


def _assign_candidates(
    target_bins: Int64Array, pool_bins: Int64Array, copy_count: int, rng: np.random.Generator
) -> tuple[Int64Array, Int64Array, int]:
    """Assign candidates for `copy_count` negatives to each positive, without replacement.

    Returns each negative's positive, its candidates with shape (negative_count, CANDIDATES_PER_NEGATIVE),
    and the number of positives without a close match.
    """
    pool = _BinnedPool(pool_bins, (int(target_bins.max()) // BINS_PER_LENGTH + 1) * BINS_PER_LENGTH, rng)
    order = rng.permutation(len(target_bins))  # so that a shortage does not depend on the input order
    target_bins = target_bins[order]
    # Each layer has one candidate per positive, so that a shortage is shared.
    layers = np.full((CANDIDATES_PER_NEGATIVE * copy_count, len(order)), -1)
    distant_count = 0
    for index, layer in enumerate(layers):
        pool.draw_candidates(target_bins, layer, MAX_CLOSE_DISTANCE)
        if index == 0:
            distant_count = int(np.count_nonzero(layer < 0))
        if index < copy_count:
            pool.draw_candidates(target_bins, layer, np.inf)
    candidates = layers.reshape(CANDIDATES_PER_NEGATIVE, -1).T
    is_matched = candidates[:, 0] >= 0
    candidates = np.where(candidates < 0, candidates[:, :1], candidates)
    return np.tile(order, copy_count)[is_matched], candidates[is_matched], distant_count


def _select_balanced(candidates: Int64Array, frequencies: Float32Array, targets: Float32Array) -> Int64Array:
    """Select one candidate per row, by dual ascent on: minimize sum(|d_i|^2) subject to mean(d_i) = 0.

    d_i is the difference between the dinucleotide frequencies of the selected candidate and of its target,
    in units of their Poisson standard deviation. The nearest candidates alone would be biased toward the
    composition of the genome.
    """
    scales = np.sqrt(targets.mean(0) + np.float32(0.01))
    differences = frequencies.take(candidates, axis=0)
    differences -= targets[:, None]
    differences /= scales
    distances = np.einsum("ikj,ikj->ik", differences, differences)
    multipliers, totals = np.zeros((2, 16), np.float32)
    selected = np.empty(len(candidates), np.int64)
    for _ in range(BALANCING_STEP_COUNT):
        intervals.select_nearest(differences, distances, multipliers, selected, totals)
        multipliers += totals / len(candidates)
    return np.asarray(candidates[np.arange(len(candidates)), selected])
