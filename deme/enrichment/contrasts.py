"""From input sets to contrasts: independent sequences, and a response that is free of confounders."""

import logging
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

import numpy as np

from deme._arrays import BoolArray, Float64Array
from deme.core.sequences import Sequences
from deme.dataset.labeled_sequences import LabeledSequences
from deme.dataset.sampling import MIN_TEST_SEQUENCE_COUNT, build_dataset, select_independent_sequences
from deme.enrichment.adjustment import Confounders
from deme.enrichment.permutation_test import PermutationTest
from deme.enrichment.separation import (
    append_shuffles,
    compute_shuffle_misfit,
    crop_to_equal_lengths,
    estimate_variance_inflation,
)
from deme.io.sequence_loader import InputSets
from deme.notes import Note, NoteKind

logger = logging.getLogger(__name__)

# Limits on the fraction of the response's variance that length and composition leave unexplained.
# Below these, regression loses more power than cropping, or than a comparison with shuffles.
MIN_LENGTH_UNEXPLAINED_FRACTION, MIN_UNEXPLAINED_FRACTION = 0.6, 0.5
# Below this, regression has so little power that shuffles are used even if they fit neither set.
MIN_MISFIT_UNEXPLAINED_FRACTION = 0.15
# Below this, the residuals of a score are mostly the error of the regression.
MIN_SCORE_UNEXPLAINED_FRACTION = 0.005
# Shuffles fit a set if they reproduce its k-mer counts, as they do for a random library. They do not fit
# genomic sequence, whose longer k-mers vary with composition.
MAX_SHUFFLE_MISFIT = 1.2


@dataclass(frozen=True, eq=False)
class Contrast:
    """One comparison of positives with negatives.

    Attributes
    ----------
    name : str
        The class that is compared with all others, or "".
    sequences : Sequences
        The sequences to scan. Contrasts share this object where they can.
    is_positive, is_shuffle : ndarray of bool, shape (len(sequences),)
        The set of each sequence, and whether it is a control shuffle of a member of that set. With scores,
        the positives are the sequences that rank above the mean rank.
    test : PermutationTest
    is_testable : bool
        Whether the data support a p-value.
    scores : ndarray, shape (len(sequences),), or None
    variance_inflation : float
        The factor by which the null variance exceeds that of `test`. Log p-values are divided by it.
    """

    name: str
    sequences: Sequences
    is_positive: BoolArray
    is_shuffle: BoolArray
    test: PermutationTest
    is_testable: bool
    scores: Float64Array | None = None
    variance_inflation: float = 1


class Design(NamedTuple):
    """The contrasts of one input, and the settings with which to scan their sequences."""

    contrasts: list[Contrast]
    both_strands: bool
    threads: int
    notes: list[Note]


def build_design(
    sets: InputSets, *, strand: str | None, shuffle_k: int | None, threads: int, random_seed: int
) -> Design:
    """Build one contrast for two sets or for scores, or one per class.

    Parameters
    ----------
    sets : InputSets
    strand, shuffle_k
        As for `deme.enrich`.
    threads, random_seed : int

    Returns
    -------
    Design
    """
    both_strands = sets.positives.alphabet.resolve_both_strands(strand)
    rng = Random(random_seed)
    settings: dict[str, Any] = {"both_strands": both_strands, "rng": rng, "threads": threads}
    if sets.scores is None and sets.classes is None:
        dataset, notes = build_dataset(
            sets.positives, sets.negatives, shuffle_k=shuffle_k, hold_out=False, **settings
        )
        builder = _ContrastBuilder(dataset.data, dataset.testable, rng, notes)
        contrasts = [builder.build_for_labels("", dataset.data.labels)]
    else:
        sample = select_independent_sequences(sets.positives, None, **settings)
        builder = _ContrastBuilder(sample.data, sample.testable, rng, sample.notes)
        if sets.scores is not None:
            contrasts = [builder.build_for_scores(sets.scores[sample.source_indices])]
        elif sets.classes is not None:
            classes = sets.classes[sample.source_indices]
            contrasts = [
                builder.build_for_labels(name, classes == index)
                for index, name in enumerate(sets.class_names)
            ]
    if names := builder.undersized_names:
        scope = f" in class {', '.join(names[:5])}{'...' * (len(names) > 5)}" if sets.class_names else ""
        cause = f"each side of a comparison needs {MIN_TEST_SEQUENCE_COUNT} unrelated sequences"
        builder.notes.append(Note(NoteKind.UNTESTED, len(names), f"no motif could be tested{scope}: {cause}"))
    return Design(contrasts, both_strands, threads, builder.notes)


class _ContrastBuilder:
    """Builds the contrasts of one sample, and appends to `notes` what it had to change."""

    def __init__(self, data: LabeledSequences, is_independent: bool, rng: Random, notes: list[Note]) -> None:
        self.confounders, self.sequences = Confounders(data), data.as_sequences()
        self.is_independent, self.rng, self.notes = is_independent, rng, notes
        self.undersized_names: list[str] = []

    def build_for_scores(self, scores: Float64Array) -> Contrast:
        _, inverse, counts = np.unique(scores, return_inverse=True, return_counts=True)
        midranks = counts.cumsum() - counts / 2
        response = ((midranks - midranks[0]) / max(np.ptp(midranks), 1))[inverse]
        is_positive = response > response.mean()
        residuals, strata, unexplained_fraction = self.confounders.adjust_response(response)
        is_testable = self.check_set_sizes("", is_positive)
        if is_testable and unexplained_fraction < MIN_SCORE_UNEXPLAINED_FRACTION:
            is_testable = False
            message = "no motif could be tested: length and composition alone determine the scores"
            self.notes.append(Note(NoteKind.UNTESTED, 1, message))
        test, is_shuffle = PermutationTest(residuals, strata, is_positive), np.zeros_like(is_positive)
        return Contrast("", self.sequences, is_positive, is_shuffle, test, is_testable, scores)

    def build_for_labels(self, name: str, labels: BoolArray) -> Contrast:
        confounders, sequences, response = self.confounders, self.sequences, labels.astype(float)
        is_testable = self.check_set_sizes(name, labels)
        subject = f"class {name} and the other classes" if name else "the two sets"
        if (
            is_testable
            and confounders.adjust_for_length(response).unexplained_fraction < MIN_LENGTH_UNEXPLAINED_FRACTION
        ):
            confounders = Confounders(crop_to_equal_lengths(confounders.data, labels))
            sequences = confounders.data.as_sequences()
            count = int((sequences.lengths < self.sequences.lengths).sum())
            message = f"{subject} hardly overlap in length: {count:,} sequences were cropped to match"
            self.notes.append(Note(NoteKind.LENGTH_GAP, count, message))
        residuals, strata, unexplained_fraction = confounders.adjust_response(response)
        logger.debug("%s: confounders leave %.2f of the label variance", subject, unexplained_fraction)
        if is_testable and unexplained_fraction < MIN_UNEXPLAINED_FRACTION:
            doubled = append_shuffles(confounders.data, self.rng)
            misfit = min(compute_shuffle_misfit(doubled, mask) for mask in (labels, ~labels))
            if misfit < MAX_SHUFFLE_MISFIT or unexplained_fraction < MIN_MISFIT_UNEXPLAINED_FRACTION:
                message = f"{subject} hardly overlap in composition: each was compared with its own shuffles"
                self.notes.append(Note(NoteKind.COMPOSITION, 1, message))
                return _build_shuffle_contrast(name, doubled, labels)
        test = PermutationTest(residuals, strata, labels)
        return Contrast(name, sequences, labels, np.zeros_like(labels), test, is_testable)

    def check_set_sizes(self, name: str, labels: BoolArray) -> bool:
        """Return whether both sets have enough independent sequences for a test, and record `name` if not."""
        if self.is_independent and min(labels.sum(), (~labels).sum()) >= MIN_TEST_SEQUENCE_COUNT:
            return True
        self.undersized_names.append(name)
        return False


def _build_shuffle_contrast(name: str, doubled: LabeledSequences, labels: BoolArray) -> Contrast:
    """Make T a difference in differences: (positives - their shuffles) - (negatives - their shuffles)."""
    weights = labels - labels.mean()
    is_positive, is_shuffle = np.tile(labels, 2), np.arange(len(doubled)) >= len(labels)
    test = PermutationTest(
        np.append(weights, -weights), is_positive.astype(np.int64), is_positive ^ is_shuffle
    )
    inflation = estimate_variance_inflation(doubled, labels)
    logger.debug("variance inflation against shuffles: %.2f", inflation)
    sequences = doubled.as_sequences()
    return Contrast(
        name, sequences, is_positive, is_shuffle, test, is_testable=True, variance_inflation=inflation
    )
