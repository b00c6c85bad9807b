"""The fitted joint model, which predicts the response of new sequences."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from deme._arrays import BoolArray, Float64Array, Int64Array
from deme._dataclasses import frozen_dataclass
from deme.core.alphabets import Alphabet
from deme.core.sequences import Sequences
from deme.dataset.labeled_sequences import LabeledSequences
from deme.exceptions import ParseError
from deme.model.background import Background, PositionalBackground
from deme.model.kmer_terms import KmerTerm
from deme.model.position_profile import PositionProfile
from deme.model.window_set import WindowSet, compute_log_ratios
from deme.stats.regression import compute_logistic
lazy from deme.genome.peaks import Size

RESIDUE_CHUNK_SIZE = 1 << 20


class MotifTerm(NamedTuple):
    """The term ``coefficient * z``, with ``z = log(1 - site_probability + site_probability * mu)``.

    mu is the mean odds of a sequence's windows under `matrix`, weighted by `profile` if there is one.
    """

    name: str
    matrix: Float64Array
    site_probability: float
    coefficient: float
    profile: PositionProfile | None = None


class Evaluation(NamedTuple):
    """The values of a model for n sequences.

    Attributes
    ----------
    scores : ndarray, shape (n, motif count)
        z of each motif, in nats.
    predictions : ndarray, shape (n,)
        The probability of being a positive or, for a model of scores, the expected score.
    unpositioned_count : int
        The number of sequences to which the position-dependent terms were not applied.
    """

    scores: Float64Array
    predictions: Float64Array
    unpositioned_count: int


@frozen_dataclass()
class Classifier:
    """The predictor ``eta = intercept + motif terms + k-mer terms + length_coefficient * log(length)``.

    Attributes
    ----------
    alphabet : Alphabet
    both_strands : bool
    background : MarkovBackground or PositionalBackground
    motifs : tuple of MotifTerm
    intercept : float
    kmer_terms : tuple of KmerTerm
        Composition, and what the motifs leave unexplained.
    length_range : (int, int)
        The lengths that count as those of the training sequences. Other sequences get flat profiles, and the
        mean over the parts of a k-mer term. The length in eta is clipped to this range.
    length_coefficient : float
    link : ndarray of shape (2, point count), or None
        Values of eta and of the score, between which predictions are interpolated. With None, the prediction
        is the probability ``logistic(eta)``.
    size, mask_lowercase
        The options that the training sequences were read with.
    """

    alphabet: Alphabet
    both_strands: bool
    background: Background
    motifs: tuple[MotifTerm, ...]
    intercept: float
    kmer_terms: tuple[KmerTerm, ...] = ()
    length_range: tuple[int, int] = (1, 1)
    length_coefficient: float = 0.0
    link: Float64Array | None = None
    size: Size | None = None
    mask_lowercase: bool = False

    @property
    def is_positional(self) -> bool:
        """Whether any term depends on the position within a sequence."""
        return any(motif.profile for motif in self.motifs) or any(
            len(term.weights) > 1 for term in self.kmer_terms
        )

    def evaluate_sequences(self, sequences: Sequences, threads: int = 1) -> Evaluation:
        """Apply the model to `sequences`, which have its alphabet.

        Raises
        ------
        ParseError
            If the model is for aligned sequences, and one has another length.
        """
        lengths = sequences.lengths
        if isinstance(self.background, PositionalBackground):
            width = len(self.background.column_frequencies)
            if len(invalid := np.flatnonzero(lengths != width)):
                name, length = sequences.names[int(invalid[0])], lengths[invalid[0]]
                message = f"sequence {name[:80]!r} has {length} residues, but the model is for "
                message += f"aligned sequences of {width}"
                raise ParseError(sequences.source, message)
        data = LabeledSequences(
            self.alphabet,
            self.both_strands,
            sequences.codes,
            sequences.offsets,
            np.ones(len(lengths), bool),
            threads,
        )
        is_positioned: BoolArray = (
            (lengths >= self.length_range[0]) & (lengths <= self.length_range[1]) & self.is_positional
        )
        scores = np.empty((len(lengths), len(self.motifs)))
        logits = self.intercept + self.length_coefficient * np.log(lengths.clip(*self.length_range))
        for indices, chunk, uses_positions in _iterate_chunks(data, is_positioned):
            scores[indices], kmer_values = self._evaluate_chunk(chunk, uses_positions)
            logits[indices] += kmer_values
        logits += scores @ np.array([motif.coefficient for motif in self.motifs])
        predictions = (
            compute_logistic(logits, np.float64) if self.link is None else np.interp(logits, *self.link)
        )
        return Evaluation(scores, predictions, int((~is_positioned).sum()) * self.is_positional)

    def _evaluate_chunk(
        self, data: LabeledSequences, uses_positions: bool
    ) -> tuple[Float64Array, Float64Array]:
        """Return z of each motif, and the sum of the k-mer terms. One long sequence is read in pieces."""
        terms: list[MotifTerm | KmerTerm] = [*self.motifs, *self.kmer_terms]
        sums = np.zeros((len(terms), 2, len(data)))
        is_long = len(data) == 1 and len(data.codes) > RESIDUE_CHUNK_SIZE
        whole = WindowSet(data, self.background)
        for start in range(0, len(data.codes), RESIDUE_CHUNK_SIZE if is_long else len(data.codes) + 1):
            for index, term in enumerate(terms):
                windows = whole
                if is_long:
                    width = len(term.matrix) if isinstance(term, MotifTerm) else term.k
                    windows = WindowSet(
                        data.get_interval(start, start + RESIDUE_CHUNK_SIZE + width - 1), self.background
                    )
                if isinstance(term, MotifTerm):
                    sums[index] += windows.sum_odds(term.matrix, term.profile if uses_positions else None)
                else:
                    sums[index] += (term if uses_positions else term.merge_parts()).sum_weights(windows.data)
        motif_sums, kmer_sums = sums[: len(self.motifs)], sums[len(self.motifs) :]
        site_probabilities = np.array([motif.site_probability for motif in self.motifs])[:, None]
        scores = compute_log_ratios(motif_sums[:, 0], motif_sums[:, 1], site_probabilities)
        return scores.T, (kmer_sums[:, 0] / kmer_sums[:, 1].clip(1)).sum(0)


def _iterate_chunks(
    data: LabeledSequences, is_positioned: BoolArray
) -> Iterator[tuple[Int64Array, LabeledSequences, bool]]:
    """Yield indices, sequences and their `is_positioned`: one sequence, or up to twice the chunk size."""
    for uses_positions in True, False:
        indices = np.flatnonzero(is_positioned == uses_positions)
        lengths = data.lengths[indices]
        chunk_indices = np.cumsum(lengths) // RESIDUE_CHUNK_SIZE
        is_long = lengths > RESIDUE_CHUNK_SIZE
        for chunk in np.split(indices, np.flatnonzero((np.diff(chunk_indices) > 0) | is_long[:-1]) + 1):
            if len(chunk):
                is_contiguous = chunk[-1] - chunk[0] == len(chunk) - 1
                yield (
                    chunk,
                    data.get_slice(int(chunk[0]), int(chunk[-1]) + 1) if is_contiguous else data.take(chunk),
                    uses_positions,
                )
