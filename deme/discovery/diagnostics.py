"""Summaries of the two sets, notes on their differences, and the summary message of a search."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deme._arrays import compute_median
from deme.core.sequences import Sequences
from deme.dataset.negative_design import ShuffledNegatives
from deme.dataset.sampling import MIN_TEST_SEQUENCE_COUNT
from deme.dataset.split import Dataset
from deme.kernels.sequence_ops import count_residues
from deme.notes import Note, NoteKind, format_count
from deme.results.result_data import SetSummary, TestMethod
from deme.stats.stratified_test import SIGNIFICANCE_LEVEL

SAMPLED_SEQUENCE_COUNT = 5_000
# Differences from which a note is given.
MIN_GC_DIFFERENCE = 0.03
MIN_LENGTH_RATIO = 1.2


def summarize_sets(
    positives: Sequences, negatives: Sequences | None, dataset: Dataset
) -> tuple[SetSummary, SetSummary]:
    """Summarize the positives, and the negatives or, if they are None, the shuffles in `dataset`."""
    summary = _summarize_set(positives)
    if negatives is not None:
        return summary, _summarize_set(negatives)
    if not isinstance(dataset.design, ShuffledNegatives):
        return summary, replace(summary, source="none: the response is a score", sequences=0, letters=0)
    lengths = dataset.data.lengths[~dataset.data.labels]
    source = f"{dataset.design.k}-mer shuffles of the positives"
    return summary, replace(summary, source=source, sequences=len(lengths), letters=int(lengths.sum()))


def compare_sets(positives: SetSummary, negatives: SetSummary) -> list[Note]:
    """Return a note for each difference in GC content or in median length that the search adjusted for."""
    notes = []
    if positives.gc is not None and negatives.gc is not None:
        positive_gc, negative_gc = positives.gc.mean(), negatives.gc.mean()
        if abs(positive_gc - negative_gc) >= MIN_GC_DIFFERENCE:
            difference = f"the positives are {positive_gc:.0%} GC and the negatives {negative_gc:.0%}"
            notes.append(Note(NoteKind.GC_GAP, 1, f"{difference}: the test adjusts for GC content"))
    lengths = compute_median(positives.lengths), compute_median(negatives.lengths)
    if max(lengths) > MIN_LENGTH_RATIO * min(lengths):
        difference = (
            f"the median length is {lengths[0]:,} in the positives and {lengths[1]:,} in the negatives"
        )
        notes.append(Note(NoteKind.LENGTH_GAP, 1, f"{difference}: the test adjusts for length"))
    return notes


def count_searched_sequences(dataset: Dataset) -> tuple[int, int]:
    """Return the numbers of independent positives and negatives. With scores, all sequences are positives."""
    data = (dataset.observed or dataset).data
    return (data.positive_count, data.negative_count) if dataset.scores is None else (len(data), 0)


def get_test_method(dataset: Dataset) -> TestMethod:
    """Return the method by which motifs are tested on `dataset`."""
    return "none" if not dataset.testable else "hold-out" if dataset.has_hold_out else "permutation"


def format_summary_message(
    log_p_values: Sequence[float],
    dataset: Dataset,
    sets: Sequence[Sequences],
    *,
    best_consensus: str,
    requested_count: int | None,
    max_motif_count: int,
) -> str:
    """State what a search found or, if it found nothing, the likely cause.

    Parameters
    ----------
    log_p_values : sequence of float
        The natural logarithm of the corrected p-value of each candidate that was tested.
    dataset : Dataset
    sets : sequence of Sequences
        The input positives and, if there are any, negatives.
    best_consensus : str
        The consensus of the first candidate, or "" if there is none.
    requested_count : int or None
        The option `motifs`.
    max_motif_count : int
        The number of motifs at which a search without `requested_count` stops.
    """
    if not dataset.testable:
        advice = ""
        if best_consensus and not requested_count:
            advice = f" The best candidate is {best_consensus}: set the motifs option to list it, untested."
        requirement = f"{MIN_TEST_SEQUENCE_COUNT} unrelated sequences in each set"
        return f"No motif could be tested: that takes {requirement}, {_describe_set_sizes(sets)}.{advice}"
    method = (
        "on held-out sequences"
        if dataset.has_hold_out
        else f"by permuting the {'labels' if dataset.scores is None else 'scores'}"
    )
    if count := sum(log_p <= math.log(SIGNIFICANCE_LEVEL) for log_p in log_p_values):
        is_truncated = not requested_count and count >= max_motif_count
        advice = " There may be more: request them with the motifs option." if is_truncated else ""
        subject = format_count(count, "significant motif")
        return f"{subject} (p <= {SIGNIFICANCE_LEVEL}, tested {method}).{advice}"
    if not log_p_values:
        return "No motif found: no k-mer is associated with the response."
    p_value = math.exp(min(log_p_values))
    cause = _describe_low_power(dataset)
    return f"No significant motif: the best candidate has p = {p_value:.2g}, tested {method}.{cause}"


def _summarize_set(sequences: Sequences) -> SetSummary:
    indices = np.arange(0, len(sequences), -(-len(sequences) // SAMPLED_SEQUENCE_COUNT))
    # Even intervals are the sampled sequences, and odd intervals are the sequences between them.
    offsets = np.append(sequences.offsets[np.column_stack([indices, indices + 1])], len(sequences.codes))
    counts = count_residues(sequences.codes, offsets, sequences.alphabet.size)
    sampled = counts[::2]
    return SetSummary(
        source=sequences.source,
        sequences=len(sequences),
        letters=len(sequences.codes),
        composition=counts.sum(0) / max(int(counts.sum()), 1),
        lengths=sequences.lengths[indices],
        gc=sampled[:, 1:3].sum(1) / np.maximum(sampled.sum(1), 1)
        if sequences.alphabet.is_nucleotide
        else None,
    )


def _describe_set_sizes(sets: Sequence[Sequences]) -> str:
    counts = [
        format_count(len(sequences), noun)
        for sequences, noun in zip(sets, ("positive", "negative"), strict=False)
    ]
    if min(map(len, sets)) < MIN_TEST_SEQUENCE_COUNT:
        return f"and this run has {' and '.join(counts)}"
    return f"and the {' or the '.join(counts)} include fewer, because duplicates and homologs count once"


def _describe_low_power(dataset: Dataset) -> str:
    """Return a sentence on why the test may have missed a motif, or an empty string."""
    if dataset.observed is not None:
        return " Length or composition alone separates these sets: choose negatives more like the positives."
    if dataset.has_hold_out:
        return ""
    data = dataset.data
    if dataset.scores is not None:
        return f" With {len(data)} independent sequences, only a strong motif can be significant."
    count, class_name = min(
        (data.positive_count, "positives"), (data.negative_count, "negatives"), key=lambda pair: pair[0]
    )
    return f" With {count} independent {class_name}, only a strong motif can be significant."
