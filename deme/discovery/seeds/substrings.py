"""DEME's global search: substrings of the positives are scored as matrices, and the best are branched."""

import math
from dataclasses import replace

import numpy as np

from deme._arrays import Float64Array, UInt8Array, compute_median
from deme._dataclasses import frozen_dataclass
from deme.dataset.labeled_sequences import LabeledSequences
from deme.discovery.model_selection import compute_gain
from deme.discovery.state import Candidate, SearchContext
from deme.model.motif_batch import BatchFit, MotifBatch
from deme.model.window_set import WindowSet
from deme.stats.response import Objective

NUCLEOTIDE_WIDTH, PROTEIN_WIDTH = 16, 12
SEED_COUNT = 6
SITE_PROBABILITY = 0.95
# High prior log-odds saturate F early, so that a fair site in every positive beats a perfect site in a few.
PRIOR_LOG_ODDS = 2.0
# Each round branches from a beam that starts at a fraction of the substrings, the second if the
# width is given, and then narrows.
BEAM_FRACTIONS, BEAM_DECAY, MIN_BEAM_WIDTH, ROUND_COUNT = (1 / 7, 1 / 4), 0.7, 16, 10
# Without a given width: the windows that a sequence needs, and the range of the number of substrings.
MIN_WINDOW_COUNT, MIN_STRING_COUNT, MAX_STRING_COUNT = 500, 400, 1_300
# Strings are scored in this many residues of the positives.
MAX_SAMPLE_SIZE = 36_000
CHUNK_SIZE = 1024
NULL_RATE_PSEUDOCOUNT = 100


def generate_substring_seeds(
    context: SearchContext, windows: WindowSet, objective: Objective
) -> MotifBatch | None:
    """Return the substrings that describe the positives best, without branching."""
    if not objective.is_binary:
        return None
    scorer = _SubstringScorer.create(context, windows, objective)
    strings = scorer.list_substrings(
        int(context.config.substring_budget / max(len(scorer.positives.data.codes), 1)), step=3
    )
    if not len(strings):
        return None
    best = strings[np.argsort(-scorer.score_strings(strings), kind="stable")[:SEED_COUNT]]
    batch = scorer.convert_strings(best)
    return replace(batch, pseudocounts=2 * batch.matrices)


def search_consensus_strings(
    context: SearchContext, windows: WindowSet, objective: Objective
) -> list[Candidate]:
    """Search for a string from which every site differs in several positions.

    Such a motif has no enriched k-mer, and few sequences cannot offset a matrix's penalty. That of a string
    is only the negative logarithm of its background probability.
    """
    config = context.config
    # A given width makes the search much more likely to succeed, so it gets more time.
    has_width = config.has_fixed_width
    # In short sequences, exact k-mers of a subtle motif are enriched enough. Proteins have substring seeds.
    lacks_seeds = windows.data.alphabet.is_nucleotide and windows.median_count >= MIN_WINDOW_COUNT
    if not objective.is_binary or not (has_width or lacks_seeds):
        return []
    scorer = _SubstringScorer.create(context, windows, objective)
    count = int(config.consensus_budget / max(len(scorer.positives.data.codes), 1))
    if not has_width:
        # Few positives can make only a strong motif significant, which few substrings suffice to find.
        count = min(count, len(scorer.positives.data) ** 2 + MIN_STRING_COUNT, MAX_STRING_COUNT)
    strings = _branch_strings(scorer, count, has_width)[: (1 + has_width) * MIN_BEAM_WIDTH]
    if not len(strings):
        return []
    fit = context.fit_batch(scorer.convert_strings(strings, sharpening=1.5), windows, objective, 0)
    frequencies = context.residue_frequencies[strings]
    # Strings with equal counts within a distance are ordered by their G.
    gains = np.maximum(
        fit.generative, scorer.compare_distances(strings, frequencies.mean(1)) + fit.generative / 100
    )
    penalties = -np.log(frequencies).sum(1)
    scores = compute_gain(context, fit._replace(generative=gains), objective, False) - penalties
    index = int(scores.argmax())
    return [Candidate(fit.batch.take([index]), scores[index], fit.conditional[index], penalties[index], True)]


def _branch_strings(scorer: _SubstringScorer, count: int, has_width: bool) -> UInt8Array:
    """Run a beam search from `count` substrings, and return the last strings by decreasing score."""
    # A string that is wider than the motif covers a site from two starts.
    step, max_repeat_count = (1, scorer.width) if has_width else (2, scorer.width // 2)
    strings = scorer.list_substrings(count, step)
    scores = scorer.score_strings(strings)
    if len(strings) and (masked := scorer.mask_shared_motif(strings[scores.argmax()])) is not None:
        scorer, strings = masked, masked.list_substrings(count, step)
        scores = scorer.score_strings(strings)
    beam_width, seen, first_new_index = BEAM_FRACTIONS[has_width] * len(strings), set(map(bytes, strings)), 0
    best_scores = [-math.inf] * 2
    for _ in range(ROUND_COUNT):
        best_scores.append(scores.max(initial=-math.inf))
        order = np.argsort(-scores, kind="stable")[: max(int(beam_width), MIN_BEAM_WIDTH)]
        parents = strings[order[order >= first_new_index]]
        if not len(parents) or (not has_width and best_scores[-1] <= best_scores[-3]):
            break
        # In a genome, the beam would fill with runs of one residue, which have many windows.
        neighbors = scorer.list_neighbors(parents)
        is_complex = (neighbors[..., None] == np.arange(len(scorer.columns))).sum(1).max(
            1
        ) <= max_repeat_count
        keys = dict.fromkeys(key for key in map(bytes, neighbors[is_complex]) if key not in seen)
        seen.update(keys)
        added = np.frombuffer(b"".join(keys), np.uint8).reshape(-1, scorer.width)
        strings, scores = (
            np.vstack([strings[order], added]),
            np.append(scores[order], scorer.score_strings(added)),
        )
        beam_width, first_new_index = beam_width * BEAM_DECAY, len(order)
    return strings[np.argsort(-scores, kind="stable")]


@frozen_dataclass()
class _SubstringScorer:
    """Scores strings by the positives' part of F. The negatives' part would add more noise than signal.

    `columns` has the matrix column of each residue.
    """

    positives: WindowSet
    negatives: WindowSet
    columns: Float64Array
    width: int
    min_odds: float

    @classmethod
    def create(cls, context: SearchContext, windows: WindowSet, objective: Objective) -> _SubstringScorer:
        config, data, size = context.config, windows.data, windows.data.alphabet.size
        positives = data.take(np.flatnonzero(objective.targets > 0.5)).get_head(MAX_SAMPLE_SIZE)
        sets = positives, data.take(np.flatnonzero(objective.targets <= 0.5)[: 2 * len(positives)])
        match = config.substring_match_probability
        columns = np.where(np.eye(size), match, (1 - match) / (size - 1))
        if context.mixture is not None:
            columns = (
                np.eye(size)
                + context.mixture.compute_posterior(np.eye(size), context.residue_frequencies, 1e-300)[1]
            )
        width = min(
            NUCLEOTIDE_WIDTH if data.alphabet.is_nucleotide else PROTEIN_WIDTH,
            compute_median(sets[0].lengths) // 2,
        )
        width = min(max(width, config.min_width), config.max_width)
        return cls(
            replace(windows, data=sets[0]),
            replace(windows, data=sets[1]),
            columns / columns.sum(1, keepdims=True),
            width,
            (2 - config.has_fixed_width) * context.compute_min_odds(replace(windows, data=positives)),
        )

    def list_substrings(self, count: int, step: int) -> UInt8Array:
        """Return every `step`-th substring of the first positives, up to `count` of them."""
        codes, starts, remaining = self.positives.data.codes, [np.empty(0, np.int64)], count
        for start, end, _ in self.positives.segments:
            starts.append(np.arange(start, end - self.width + 1, step))
            if (remaining := remaining - len(starts[-1])) <= 0:
                break
        # A search that cannot cover one sequence is unlikely to include a site.
        is_covered = count * step >= compute_median(self.positives.data.lengths) - self.width
        return codes[np.concatenate(starts)[: count * is_covered, None] + np.arange(self.width)]

    def convert_strings(self, strings: UInt8Array, sharpening: float = 1.0) -> MotifBatch:
        """Return the matrix of each string, with its probabilities raised to the power `sharpening`."""
        columns = self.columns**sharpening
        matrices = (columns / columns.sum(1, keepdims=True))[strings]
        parameters = np.tile([SITE_PROBABILITY, 0, 1, 1], (len(strings), 1))
        return MotifBatch(
            matrices, np.full(len(strings), self.width), matrices, parameters, (None,) * len(strings)
        )

    def _evaluate_strings(self, strings: UInt8Array, windows: WindowSet, flank_width: int = 0) -> BatchFit:
        ones = np.ones(len(windows.data))
        objective = Objective(ones, PRIOR_LOG_ODDS * ones, ones * (flank_width > 0))
        return self.convert_strings(strings).fit(
            windows, objective, min_odds=self.min_odds, flank_width=flank_width
        )

    def score_strings(self, strings: UInt8Array) -> Float64Array:
        chunks = (strings[start : start + CHUNK_SIZE] for start in range(0, len(strings), CHUNK_SIZE))
        return np.concatenate(
            [np.empty(0), *(self._evaluate_strings(chunk, self.positives).conditional for chunk in chunks)]
        )

    def compare_distances(self, strings: UInt8Array, match_probabilities: Float64Array) -> Float64Array:
        """Return each string's binomial log-likelihood ratio for the positives within a Hamming distance.

        The distance is the best one. The null rate is that of random residues with `match_probabilities`. If
        the negatives have a higher rate, it is moved towards theirs by as much as their number supports.
        """
        counts = np.arange(self.width + 1)
        masses = match_probabilities[:, None] ** counts * (1 - match_probabilities[:, None]) ** counts[::-1]
        masses *= [float(math.comb(self.width, count)) for count in counts]
        expected = -np.expm1(-self.positives.median_count * masses[:, ::-1].cumsum(1)[:, ::-1])
        observed, controls = (
            (_count_best_matches(windows.data, strings)[..., None] >= counts).mean(1)
            for windows in (self.positives, self.negatives)
        )
        weight = len(self.negatives.data) / (len(self.negatives.data) + NULL_RATE_PSEUDOCOUNT)
        expected = (expected + weight * (controls - expected).clip(0)).clip(1e-6, 1 - 1e-6)
        observed = observed.clip(expected, 1 - 1e-6)
        ratios = observed * np.log(observed / expected) + (1 - observed) * np.log(
            (1 - observed) / (1 - expected)
        )
        return len(self.positives.data) * ratios.max(1) - math.log(self.width / 2)

    def mask_shared_motif(self, string: UInt8Array) -> _SubstringScorer | None:
        """Mask `string` if the negatives have it too. The strings that overlap it would fill the beam."""
        fit = self._evaluate_strings(string[None], self.negatives)
        if fit.scores.clip(0).mean() < 1:
            return None
        starts = self.positives.find_windows(
            self.columns[string], len(self.positives.data.codes) / len(self.positives.data) * 4
        )
        return replace(
            self, positives=replace(self.positives, data=self.positives.data.mask_windows(starts, self.width))
        )

    def list_neighbors(self, strings: UInt8Array) -> UInt8Array:
        """Return each string's two most promising substitutions, and for the first few, both shifts."""
        counts = self._evaluate_strings(strings, self.positives, 1).counts
        # A substitution scales the odds of a site by a ratio of two columns. The root allows for saturation.
        improvements = (counts[:, 1:-1] / np.sqrt(self.columns[strings])) @ np.sqrt(self.columns).T
        np.put_along_axis(improvements, strings[..., None], -np.inf, 2)
        columns, residues = np.divmod(
            np.argsort(-improvements.reshape(len(strings), -1), kind="stable")[:, :2].ravel(),
            len(self.columns),
        )
        substituted = strings.repeat(2, 0)
        substituted[np.arange(len(substituted)), columns] = residues
        extended = np.column_stack([counts[:, 0].argmax(1), strings, counts[:, -1].argmax(1)]).astype(
            np.uint8
        )
        extended = extended[: max(len(strings) // 4, MIN_BEAM_WIDTH)]
        return np.vstack([substituted, extended[:, :-2], extended[:, 2:]])


def _count_best_matches(data: LabeledSequences, strings: UInt8Array) -> UInt8Array:
    """Return the most positions at which a window of each sequence equals each string, on either strand."""
    rows = np.vstack([strings, 3 - strings[:, ::-1]]) if data.both_strands else strings
    codes = np.pad(data.codes, (0, rows.shape[1] + 1), constant_values=data.alphabet.size)
    counts = np.zeros((len(rows), len(data.codes) + 1), np.uint8)
    for column, residues in enumerate(rows.T):
        counts += (codes[column : column + counts.shape[1]] == residues[:, None]).view(np.uint8)
    return np.maximum.reduceat(counts, data.offsets[:-1], 1).reshape(-1, len(strings), len(data)).max(0)
