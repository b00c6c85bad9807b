"""The composition finding: whether dinucleotide or amino acid frequencies differ with the response."""

import math

import numpy as np

from deme.dataset.covariates import count_composition, has_composition, list_composition_kmers
from deme.dataset.labeled_sequences import LabeledSequences
from deme.dataset.split import Dataset
from deme.results.result_data import CompositionFinding
from deme.stats.stratified_test import SIGNIFICANCE_LEVEL, compute_log_normal_tail

MAX_SEQUENCE_COUNT = 10_000
LISTED_KMER_COUNT = 2
# A smaller adjusted R ** 2 is not reported, however significant.
MIN_EXPLAINED_VARIANCE = 0.02


def find_composition_gap(dataset: Dataset, masked: LabeledSequences) -> CompositionFinding | None:
    """Test the regression of the response on the composition, by its score statistic ``n * R ** 2``.

    Parameters
    ----------
    dataset : Dataset
    masked : LabeledSequences
        The sequences of `dataset` without the sites of the motifs, which are not a gap in composition.
        The difference must hold with and without those sites.

    Returns
    -------
    CompositionFinding or None
        None if the difference is not significant, or the negatives are shuffles.
    """
    observed = dataset.observed or dataset
    if observed.has_shuffled_negatives or not observed.testable or not has_composition(observed.data):
        return None
    finding = _test_composition(observed, observed.data)
    if finding is None or dataset.observed is not None or masked is dataset.data:
        return finding
    return _test_composition(dataset, masked) and finding


def _test_composition(dataset: Dataset, data: LabeledSequences) -> CompositionFinding | None:
    data = data.get_slice(0, min(len(data), MAX_SEQUENCE_COUNT))
    counts, targets = count_composition(data).astype(float), dataset.response.targets[: len(data)]
    totals = counts.sum(1, keepdims=True)
    deviations = (counts - totals * counts.sum(0) / max(counts.sum(), 1)) / totals.clip(1)
    deviations -= deviations.mean(0)
    eigenvalues, vectors = np.linalg.eigh(deviations.T @ deviations)
    is_used = eigenvalues > 1e-6 * eigenvalues[-1] + 1e-12
    covariances = (targets - targets.mean()) @ deviations
    if not (rank := int(is_used.sum())) or not targets.var():
        return None
    statistic = ((covariances @ vectors[:, is_used]) ** 2 / eigenvalues[is_used]).sum() / targets.var()
    # The Wilson-Hilferty approximation of the chi-squared tail.
    log_p = compute_log_normal_tail(
        ((statistic / rank) ** (1 / 3) - 1 + 2 / (9 * rank)) / math.sqrt(2 / (9 * rank))
    )
    if log_p > math.log(SIGNIFICANCE_LEVEL) or statistic - rank < MIN_EXPLAINED_VARIANCE * len(data):
        return None

    kmers, groups = list_composition_kmers(data), (counts[data.labels].sum(0), counts[~data.labels].sum(0))
    frequencies = [group / max(group.sum(), 1) for group in groups]
    order = np.argsort(-np.abs(covariances) / np.sqrt(deviations.var(0) + 1e-20).round(12), kind="stable")
    listed = ", ".join(
        f"{'p'.join(kmers[index])} {frequencies[0][index]:.1%} against {frequencies[1][index]:.1%}"
        for index in order[:LISTED_KMER_COUNT]
    )
    subject = (
        "the positives differ from the negatives"
        if dataset.scores is None
        else "high-scoring sequences differ from the others"
    )
    return CompositionFinding(
        log_p / math.log(10), f"{subject} in composition ({listed})", tuple(kmers), *groups
    )
