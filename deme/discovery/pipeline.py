"""The stages of a search, from loaded sequences to described motifs and their model."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import itemgetter
from random import Random
from typing import NamedTuple

import numpy as np

from deme._arrays import Float64Array
from deme.core.motifs import Motif
from deme.dataset.fixed_columns import mask_fixed_columns
from deme.dataset.sampling import MAX_SEQUENCE_COUNT, build_dataset, pair_with_shuffles
from deme.dataset.split import Dataset, compute_overlap
from deme.discovery.classifier_fit import fit_classifier
from deme.discovery.composition import find_composition_gap
from deme.discovery.config import SearchConfig
from deme.discovery.dimers import WEAK_HALF_SITE_THRESHOLD
from deme.discovery.forward_selection import ForwardSelection
from deme.discovery.low_complexity import check_tandem_repeats
from deme.discovery.ranking import rank_motifs
from deme.discovery.result_builder import build_found_motifs
from deme.discovery.state import SearchContext
from deme.io.sequence_loader import InputSets
from deme.io.table import Table
from deme.model.background import fit_background
from deme.model.classifier import Classifier
from deme.model.dirichlet import DirichletMixture
from deme.notes import Note, NoteKind
from deme.positional import PositionalAnalysis, analyze_positions
from deme.results.result_data import CompositionFinding, FoundMotif
from deme.scanning import SiteTableBuilder, find_sites

# In reads of one shorter length, a motif alone can separate the sets in composition.
MIN_CONFOUNDED_LENGTH = 50
UNMATCHED_MESSAGE = (
    "length or composition alone separates the sets, so a motif must also hold against shuffles"
)


class Discovery(NamedTuple):
    """The outcome of `discover_motifs`. `log_p_values` belong to `motifs`, or else to the candidates."""

    motifs: list[FoundMotif]
    sites: Table
    classifier: Classifier
    composition: CompositionFinding | None
    positional: PositionalAnalysis
    dataset: Dataset
    log_p_values: list[float]
    best_consensus: str
    notes: list[Note]


def discover_motifs(
    inputs: InputSets,
    config: SearchConfig,
    *,
    anchored: bool,
    both_strands: bool,
    shuffle_k: int | None,
    mixture: DirichletMixture | None,
    user_seeds: Sequence[Float64Array],
    random_seed: int,
    threads: int,
    progress: Callable[[str], None],
) -> Discovery:
    """Build the dataset, select motifs, fit the final model, and describe the motifs' sites.

    The keyword parameters are the resolved options of `deme.find`.
    """
    rng, positives = Random(random_seed), inputs.positives
    sets, notes = mask_fixed_columns(
        [positives] if inputs.negatives is None else [positives, inputs.negatives], anchored
    )
    is_short = anchored and int(positives.lengths.max()) < MIN_CONFOUNDED_LENGTH
    for max_count in _list_sample_limits(inputs, config):
        observed, sampling_notes = build_dataset(
            sets[0],
            None if inputs.negatives is None else sets[1],
            both_strands=both_strands,
            shuffle_k=shuffle_k,
            rng=rng,
            threads=threads,
            scores=inputs.scores,
            max_count=max_count,
        )
        observed, searches = replace(observed, anchored=is_short), []
        for dataset in (datasets := _list_datasets(observed, config, shuffle_k, rng)):
            context = SearchContext(
                replace(config, search_count=len(datasets)),
                fit_background(dataset, anchored, config.directions),
                mixture,
                profile_length=int(observed.data.lengths.max()),
                has_hold_out=dataset.has_hold_out,
                has_unrelated_proteins=dataset.has_unrelated_proteins(config.directions),
            )
            selection = ForwardSelection(context, dataset, rng)
            is_complete = selection.select_motifs(user_seeds, progress, max_count < MAX_SEQUENCE_COUNT)
            searches.append((selection.sum_log_p(), context, dataset, selection, is_complete))
        _, context, dataset, selection, is_complete = min(searches, key=itemgetter(0))
        if is_complete:
            break
    notes += sampling_notes
    if dataset is not observed:
        notes.append(Note(NoteKind.UNMATCHED, 1, UNMATCHED_MESSAGE))
    reported = rank_motifs(selection.motifs, dataset, config.requested_count, anchored)

    progress("fitting the model")
    if composition := find_composition_gap(dataset, selection.model.windows.data):
        notes.append(Note(NoteKind.COMPOSITION, 1, composition.message))
    classifier = fit_classifier(
        context, dataset, reported, composition is not None, len(positives) / len(sets[-1])
    )

    progress("listing sites")
    motifs, hits, best_sites = build_found_motifs(context, observed, reported, classifier, inputs)
    is_weak = [
        motif.candidate.is_half_site and motif.candidate.score < config.sufficient_kmer_score
        for motif in reported
    ]
    if any(is_weak):
        thresholds = np.where(is_weak, WEAK_HALF_SITE_THRESHOLD, [motif.threshold for motif in motifs])
        hits = find_sites(
            motifs, positives, thresholds, both_strands=both_strands, threads=dataset.data.threads
        )
    # The half-sites of a dimer replace it in the spacing analysis.
    dimers = {motif.parent for motif in reported if motif.candidate.is_half_site}
    positional = analyze_positions(
        motifs,
        hits,
        positives,
        np.flatnonzero(np.bincount(observed.positive_indices)),
        both_strands=both_strands,
        is_excluded=[
            (motif.is_marked and not motif.candidate.is_half_site)
            or index in dimers
            or motif.is_low_complexity
            or not motif.is_significant
            or (motif.candidate.direction < 0 and inputs.scores is None)
            for index, motif in enumerate(reported)
        ],
    )
    return Discovery(
        motifs=[
            replace(motif, centrality=centrality)
            for motif, centrality in zip(motifs, positional.centralities, strict=True)
        ],
        sites=SiteTableBuilder(motifs).build_table(positives, best_sites),
        classifier=classifier,
        composition=composition,
        positional=positional,
        dataset=dataset,
        log_p_values=[motif.log_p for motif in reported or selection.motifs],
        best_consensus="".join(
            Motif("", context.estimate_frequencies(motif.counts), positives.alphabet).consensus
            for motif in selection.motifs[:1]
        ),
        notes=notes + check_tandem_repeats(dataset.data),
    )


def _list_sample_limits(inputs: InputSets, config: SearchConfig) -> list[int]:
    """Return limits on the sample from each class. The next applies if too few motifs are significant.

    The strongest few motifs of a large set are determined by a sample.
    """
    if config.requested_count is None or inputs.scores is not None:
        return [MAX_SEQUENCE_COUNT]
    limit = max(config.requested_count, 3) * config.sequences_per_motif
    count = max(len(inputs.positives), len(inputs.negatives or ()))
    return [limit] * (limit < min(count / 1.5, MAX_SEQUENCE_COUNT)) + [MAX_SEQUENCE_COUNT]


def _list_datasets(
    observed: Dataset, config: SearchConfig, shuffle_k: int | None, rng: Random
) -> list[Dataset]:
    """Return the datasets to search: `observed`, its positives with shuffles, or both.

    Shuffles are used if length and composition leave few comparable positives and negatives. Near that limit,
    either design can miss a motif that the other finds.
    """
    lengths = observed.data.lengths
    is_short = lengths.max() < MIN_CONFOUNDED_LENGTH and not np.ptp(lengths)
    if observed.has_shuffled_negatives or observed.scores is not None or not observed.testable or is_short:
        return [observed]
    if (overlap := compute_overlap(observed.covariate_logits)) >= config.min_overlap:
        return [observed]
    shuffled = replace(pair_with_shuffles(observed, shuffle_k, rng), observed=observed)
    return [shuffled] + [observed] * (observed.has_hold_out and overlap >= config.min_overlap / 2)
