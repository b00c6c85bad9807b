"""Tested motifs, and the choice and order of those that are reported."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from deme._arrays import Float64Array
from deme.core.alphabets import RNA
from deme.dataset.split import Dataset
from deme.discovery.state import Candidate
from deme.model.motif_batch import MotifBatch
from deme.stats.stratified_test import SIGNIFICANCE_LEVEL


class TestedMotif(NamedTuple):
    """A motif after its test.

    Attributes
    ----------
    candidate : Candidate
        The motif as it was fitted to the training sequences.
    final : MotifBatch
        The motif as it was refitted to all sequences.
    counts : ndarray, shape (width, alphabet size)
        Expected residue counts at the sites of `final`.
    log_p : float
        Natural logarithm of the p-value, corrected for the search and for the other candidates.
    mask_threshold : float
        The odds from which a window of `candidate` is masked as its site.
    parent : int or None
        The index of the earlier motif of which this is a variant.
    is_repeat, is_low_complexity : bool
        Whether it is part of an interspersed repeat, or is a tandem repeat.
    site_fraction : float
        The fraction of the target sequences that have one of the sites which the search masks.
    marginal_gain : float
        About the F without covariates, for a significant RNA or protein motif with observed negatives.
    """

    candidate: Candidate
    final: MotifBatch
    counts: Float64Array
    log_p: float
    mask_threshold: float
    parent: int | None
    is_repeat: bool = False
    is_low_complexity: bool = False
    site_fraction: float = 0.0
    marginal_gain: float = 0.0

    @property
    def is_significant(self) -> bool:
        """Whether the p-value is at most the significance level."""
        return float(self.log_p) <= math.log(SIGNIFICANCE_LEVEL)

    @property
    def is_marked(self) -> bool:
        """Whether it is a variant or an interspersed repeat."""
        return self.is_repeat or self.parent is not None


def is_demoted(motif: TestedMotif, dataset: Dataset) -> bool:
    """Return whether `motif` ranks below the others, and does not count towards the limit on their number.

    Tandem repeats do, except in RNA and between real protein sets, where they are often what is bound.
    """
    alphabet = dataset.data.alphabet
    is_artifact = alphabet != RNA and (alphabet.is_nucleotide or dataset.has_shuffled_negatives)
    return motif.is_marked or (motif.is_low_complexity and is_artifact)


def rank_motifs(
    motifs: Sequence[TestedMotif], dataset: Dataset, requested_count: int | None, anchored: bool
) -> list[TestedMotif]:
    """Return the motifs to report, in their order, with each `parent` as an index into that list.

    Parameters
    ----------
    motifs : sequence of TestedMotif
        In the order of their tests.
    dataset : Dataset
    requested_count : int or None
        With None, the significant motifs are returned.
    anchored : bool
    """
    # Variants in an alignment are mixtures of earlier motifs, so they only fill a requested number of rows.
    indices = [
        index
        for index, motif in enumerate(motifs)
        if (motif.is_significant and (motif.parent is None or not anchored))
        or (requested_count and motif.site_fraction and not motif.is_repeat)
    ]
    # The best fragment represents all repeats.
    fragments = [index for index in indices if motifs[index].is_repeat]
    for index in sorted(fragments, key=lambda index: -motifs[index].candidate.score)[1:]:
        indices.remove(index)

    def get_rank(index: int) -> tuple[bool, bool, bool, float]:
        motif = motifs[index]
        return (
            motif.parent is not None,
            not motif.is_significant,
            is_demoted(motif, dataset),
            -motif.marginal_gain,
        )

    indices = sorted(
        sorted(indices, key=get_rank)[:requested_count], key=lambda index: motifs[index].is_marked
    )
    ranks: dict[int | None, int] = {index: rank for rank, index in enumerate(indices)}
    return [motifs[index]._replace(parent=ranks.get(motifs[index].parent)) for index in indices]
