"""Seeds from the k-mers, ungapped and gapped, that correlate most with the residuals."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deme._arrays import Float64Array, Int64Array, UInt8Array, compute_median
from deme.core.alphabets import RNA, Alphabet
from deme.dataset.labeled_sequences import LabeledSequences
from deme.discovery.state import Objectives, SearchContext
from deme.kernels.kmer_counts import rank_kmers
from deme.model.motif_batch import MotifBatch
from deme.model.position_profile import PositionProfile, create_central_profile
from deme.model.window_set import WindowSet
from deme.stats.regression import compute_logistic
from deme.stats.response import Objective

KMERS_PER_PATTERN = 12
MAX_GAP = 12
MAX_KMER_WIDTH = MAX_GAP + 6
# Only two patterns are counted in a larger sample than this.
MAX_GAPPED_SAMPLE_SIZE = 250_000
# K-mers are also counted in a central fraction of sequences of at least this length. A crosslink locates an
# RNA site to a few bases, so short k-mers are counted in a second, narrow fraction.
MIN_CENTRAL_LENGTH, CENTRAL_FRACTION, NARROW_FRACTION = 60, 0.4, 0.08

type Pattern = tuple[int, int, int]


class RankedKmers(NamedTuple):
    """K-mers, in which a gap has the unknown code.

    `log_likelihood_ratios` compare sequences with a k-mer to the others, in nats. `scores` subtract
    the expected maximum over the k-mers of that pattern.
    """

    codes: UInt8Array
    widths: Int64Array
    directions: Int64Array
    log_likelihood_ratios: Float64Array
    scores: Float64Array


def generate_kmer_seeds(
    context: SearchContext, windows: WindowSet, objectives: Objectives
) -> tuple[dict[int, MotifBatch], WindowSet, bool]:
    """Rank k-mers in a sample that grows until one is clearly associated, and convert the best to matrices.

    Returns
    -------
    seeds : dict of int to MotifBatch
        By direction, for those that have any.
    windows : WindowSet
        The sample, which is the first sequences.
    has_significant_kmer : bool
        Whether a k-mer is associated with the response well beyond chance.
    """
    config, data = context.config, windows.data
    median_length = compute_median(data.lengths[next(iter(objectives.values())).site_weights > 0])
    max_width = min(config.max_width, max(median_length, config.min_width))
    ungapped, gapped = _list_patterns(data.alphabet, max_width)
    size = float(config.initial_sample_size)
    while True:
        sample = windows.get_sample(size) if 1.5 * size < len(data.codes) else windows
        rankings = [_rank_kmers(sample, objectives, ungapped[::2])]
        best = rankings[0].log_likelihood_ratios.max(initial=1)
        if sample is windows or best >= config.sufficient_kmer_score:
            break
        size *= max(3, 1.3 * config.sufficient_kmer_score / best)
    head = sample.get_sample(MAX_GAPPED_SAMPLE_SIZE)
    rankings.append(_rank_kmers(head, objectives, ungapped[1::2] + gapped))
    profiles: list[PositionProfile | None] = [None] * sum(len(ranking.scores) for ranking in rankings)
    if median_length >= MIN_CENTRAL_LENGTH and best < config.sufficient_kmer_score:
        short = _list_patterns(data.alphabet, min(max_width, 6))[0] * (data.alphabet == RNA)
        for fraction, patterns in (CENTRAL_FRACTION, ungapped), (NARROW_FRACTION, short):
            if patterns:
                centers = replace(head, data=head.data.take_centers(fraction))
                rankings.append(_rank_kmers(centers, objectives, patterns))
                profile = create_central_profile(
                    data.lengths, context.profile_length, fraction == NARROW_FRACTION
                )
                profiles += [profile] * len(rankings[-1].scores)
    kmers = RankedKmers(*map(np.concatenate, zip(*rankings, strict=True)))

    has_significant_kmer = bool(kmers.scores.max(initial=0) > config.sufficient_kmer_score / 2)
    order, (min_count, max_count) = np.argsort(-kmers.scores, kind="stable"), config.seed_count_range
    count = min(
        max(int(config.screening_budget / len(sample.data.codes)), min_count), max_count * len(objectives)
    )
    if has_significant_kmer or count == min_count:
        order = _remove_overlapping(kmers, order[:max_count], min_count, data)
    seeds = {}
    for direction, objective in objectives.items():
        if len(indices := order[:count][kmers.directions[order[:count]] == direction]):
            batch = _convert_kmers(context, kmers, indices, objective.take(slice(len(sample.data))))
            seeds[direction] = replace(batch, profiles=tuple(profiles[index] for index in indices.tolist()))
    return seeds, sample, has_significant_kmer


def _convert_kmers(
    context: SearchContext, kmers: RankedKmers, indices: Int64Array, objective: Objective
) -> MotifBatch:
    """Return a seed for the k-mer at each of `indices`."""
    # Each sequence that has a k-mer which the controls lack adds log(n / positives) to the ratio, and a motif
    # has about four sites per exact copy of its best k-mer.
    total = objective.site_weight_total
    site_probabilities = (
        4 * kmers.log_likelihood_ratios[indices] / (np.log(len(objective.targets) / total + 0.1) * total)
    ).clip(0.01, 0.6)
    # A rare motif can be detected only with a sharp matrix.
    match = np.interp(site_probabilities, [0, 0.6], [0.99, context.config.seed_match_probability])
    background, widths = context.residue_frequencies, kmers.widths[indices]
    codes = kmers.codes[indices, : widths.max()]
    indicators = np.vstack([np.eye(len(background)), background])[codes]
    matrices = background + match[:, None, None] * (indicators - background)
    pseudocounts = np.where(codes[..., None] == len(background), 100 + total, 2) * matrices
    return MotifBatch.create(matrices, widths, pseudocounts, site_probabilities, objective)


def _remove_overlapping(
    kmers: RankedKmers, order: Int64Array, count: int, data: LabeledSequences
) -> Int64Array:
    """Return up to `count` of the indices `order`, without k-mers that mostly repeat an earlier one."""
    selected, text = [], b""
    complements = bytes.maketrans(b"\0\1\2\3", b"\3\2\1\0")
    for index in order.tolist():
        kmer = kmers.codes[index, : kmers.widths[index]].tobytes()
        length = max(len(kmer) - 2, min(len(kmer), 5))
        if not any(kmer[start : start + length] in text for start in range(len(kmer) - length + 1)):
            selected.append(index)
            text += kmer + b"\xff" + kmer[::-1].translate(complements) * data.both_strands + b"\xff"
            if len(selected) == count:
                break
    return np.array(selected, np.int64)


def _list_patterns(alphabet: Alphabet, max_width: int) -> tuple[list[Pattern], list[Pattern]]:
    """Return the ungapped and the gapped patterns, as (left length, gap, right length)."""
    if alphabet.is_nucleotide:
        ungapped = [((k + 1) // 2, 0, k // 2) for k in (8, 7, 6, 5, 4, 3) if k >= 5 or max_width < 6]
        gapped = [(3, gap, 3) for gap in range(1, (MAX_GAP if alphabet.double_stranded else 4) + 1)]
    else:
        # The patterns at even indices are counted in the whole sample.
        ungapped = [(2, 0, 2), (1, 0, 1), (2, 0, 1)]
        gapped = [(1, gap, 1) for gap in range(1, 7)] + [
            (left, gap, 3 - left) for left in (1, 2) for gap in (1, 2, 3)
        ]
    ungapped, gapped = (
        [pattern for pattern in patterns if sum(pattern) <= max_width] for patterns in (ungapped, gapped)
    )
    return ungapped, gapped


def _rank_kmers(windows: WindowSet, objectives: Objectives, patterns: list[Pattern]) -> RankedKmers:
    """Return the best k-mers of each pattern in `windows`, the first sequences of `objectives`."""
    data = windows.data
    direction = next(iter(objectives))
    objective = objectives[direction].take(slice(len(data)))
    size, shapes = data.alphabet.size, np.array(patterns, np.int64).reshape(-1, 3)
    means = compute_logistic(objective.offsets)
    variances = (means * (1 - means)).clip(1e-6)
    numbers, ratios = rank_kmers(
        windows,
        (objective.targets - means) * objective.precision,
        variances * objective.precision,
        float(means @ variances / variances.sum()) if objective.is_binary else 0.5,
        shapes,
        len(objectives) > 1,
        KMERS_PER_PATTERN * len(objectives),
    )
    is_used = ratios != 0
    left, gap, right = shapes[np.nonzero(is_used)[0]].T[..., None]
    columns, widths = np.arange(MAX_KMER_WIDTH), left + gap + right
    exponents = np.where(columns < left, columns, columns - gap).clip(0, 8)
    codes = numbers[is_used][:, None] // size**exponents % size
    codes[((columns >= left) & (columns < left + gap)) | (columns >= widths)] = size
    penalties = 0.5 * (left + right) * np.log(size) + 2 * (gap > 0)
    directions, ratios = np.where(ratios[is_used] > 0, direction, -direction), np.abs(ratios[is_used])
    return RankedKmers(codes.astype(np.uint8), widths[:, 0], directions, ratios, ratios - penalties[:, 0])
