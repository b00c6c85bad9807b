"""Construction of the reported motifs and their sites."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from deme._arrays import Float32Array, Float64Array
from deme.core.motifs import Motif
from deme.core.sequences import Sequences
from deme.dataset.fixed_columns import count_column_residues, get_code_matrix
from deme.dataset.labeled_sequences import LabeledSequences
from deme.dataset.split import Dataset
from deme.discovery.ranking import TestedMotif
from deme.discovery.state import SearchContext
from deme.discovery.thresholds import choose_threshold, count_site_residues, select_best_sites
from deme.io.sequence_loader import InputSets
from deme.model.classifier import Classifier, MotifTerm
from deme.model.window_set import WindowSet
from deme.results.result_data import FoundMotif
from deme.scanning import Sites, best_scores, find_sites
from deme.stats import roc

# The minimum size of the sample for thresholds, negative rates and the AUROC.
SAMPLE_RESIDUE_COUNT, SAMPLE_SEQUENCE_COUNT = 400_000, 2_000
# The log p-value that each significant motif is expected to have in the sample.
SAMPLE_LOG_P = -30
CURVE_BIN_COUNT = 12
PROFILE_POINT_COUNT = 100


def build_found_motifs(
    context: SearchContext,
    dataset: Dataset,
    tested_motifs: Sequence[TestedMotif],
    classifier: Classifier,
    sets: InputSets,
) -> tuple[list[FoundMotif], Sites, Sites]:
    """Choose each motif's threshold, and describe its sites.

    Parameters
    ----------
    context : SearchContext
    dataset : Dataset
        With the user's negatives, if there are any.
    tested_motifs : sequence of TestedMotif
        In the order of the result, to which their `parent` refers.
    classifier : Classifier
        It has a term for each of `tested_motifs`.
    sets : InputSets

    Returns
    -------
    motifs : list of FoundMotif
    hits : Sites
        Every window of ``sets.positives`` that reaches a motif's threshold.
    best_sites : Sites
        The best of those for each motif and sequence.
    """
    positives, data = sets.positives, dataset.data
    data = data.get_head(max(SAMPLE_RESIDUE_COUNT, data.offsets[min(len(data), SAMPLE_SEQUENCE_COUNT)]))
    test_data = dataset.data.get_slice(dataset.test_start, len(dataset.data))
    # The rates of a weak motif need a larger sample.
    log_p = max((motif.log_p for motif in tested_motifs if motif.is_significant), default=-math.inf)
    test_data, size = test_data.get_head(2 * len(data.codes)), len(test_data.codes) * SAMPLE_LOG_P / log_p
    data = dataset.data.get_head(max(len(data.codes), size))
    windows = WindowSet(data, context.background)
    sample = _restore_fixed_columns(dataset, data, positives) if windows.anchored else data.as_sequences()
    test_windows = WindowSet(test_data, context.background) if dataset.has_hold_out else windows
    motifs = [
        _build_motif(term.name, tested, context, positives, data.both_strands)
        for term, tested in zip(classifier.motifs, tested_motifs, strict=True)
    ]

    strengths = best_scores(motifs, sample, both_strands=data.both_strands, threads=data.threads).T
    thresholds = [
        _choose_site_threshold(context, tested, windows, scores)
        for tested, scores in zip(tested_motifs, strengths, strict=True)
    ]
    hits, sample_hits = (
        find_sites(motifs, sequences, thresholds, both_strands=data.both_strands, threads=data.threads)
        for sequences in (positives, sample)
    )
    best_sites, sample_sites = select_best_sites(hits), select_best_sites(sample_hits)

    found = []
    for index, (motif, tested, term, threshold) in enumerate(
        zip(motifs, tested_motifs, classifier.motifs, thresholds, strict=True)
    ):
        sites, passing = (table.take(table.motif == index) for table in (best_sites, sample_sites))
        negative_sites = passing.take(~data.labels[passing.sequence])
        rates = len(sites.start) / len(positives), len(negative_sites.start) / max(data.negative_count, 1)
        if sets.scores is None:
            pseudocount = 0.5 / max(min(len(positives), data.negative_count), 1)
            effect = math.log2((rates[0] + pseudocount) / (rates[1] + pseudocount))
        else:
            rates = (len(passing.start) - len(negative_sites.start)) / max(data.positive_count, 1), rates[1]
            effect = _compute_score_effect(sets.scores, sites)
        is_depleted = tested.candidate.direction < 0 and sets.scores is None
        shown_sites, shown_sequences = (negative_sites, sample) if is_depleted else (sites, positives)
        found.append(
            FoundMotif(
                **vars(replace(motif, sites=len(sites.start), threshold=threshold)),
                log10_p=float(tested.log_p) / math.log(10),
                significant=tested.is_significant,
                low_complexity=tested.is_low_complexity,
                hits=int((hits.motif == index).sum()),
                positive_rate=rates[0],
                negative_rate=rates[1],
                effect=effect,
                variant_of=None if tested.parent is None else motifs[tested.parent].name,
                repeat=tested.is_repeat,
                share=term.site_probability,
                fitted=term.matrix,
                counts=count_site_residues(shown_sites, shown_sequences, motif.width),
                negative_counts=count_site_residues(negative_sites, sample, motif.width),
                positions=(shown_sites.start + motif.width / 2)
                / shown_sequences.lengths[shown_sites.sequence],
                position_profile=_sample_profile(term, int(np.mean(data.lengths)), data.both_strands),
                **_measure_held_out_fit(context, tested, dataset, test_windows),
            )
        )
    return found, hits, best_sites


def _choose_site_threshold(
    context: SearchContext, tested: TestedMotif, windows: WindowSet, scores: Float32Array
) -> float:
    """Return the threshold of `tested`, from the best of its `scores` in each sequence of `windows`."""
    is_target = windows.data.labels == (tested.candidate.direction > 0)
    masked_count = round(tested.site_fraction * np.count_nonzero(is_target))
    if windows.anchored:
        # Lambda applies only to the sequences that earlier motifs left, and would overstate the sites.
        return choose_threshold(scores, is_target, masked_count)
    # P(site) exceeds 0.5 where the likelihood ratio exceeds 2 * (1 - lambda).
    min_log_ratio = math.log(2 * (1 - tested.final.parameters[0, 0]) + 1e-300)
    count = np.count_nonzero(is_target & (context.compute_scores(tested.final, windows) > min_log_ratio))
    return choose_threshold(scores, is_target, max(int(count), masked_count // 2))


def _restore_fixed_columns(dataset: Dataset, data: LabeledSequences, positives: Sequences) -> Sequences:
    """Return the aligned `data` with the residues that the search excluded, since a scan scores them."""
    rows, source_rows = data.codes.reshape(len(data), -1), get_code_matrix(positives)
    # A shuffle has the fixed residues of its positive. Those of other sequences are constant.
    sources = (
        dataset.positive_indices[data.labels.cumsum() - 1]
        if dataset.scores is None
        else dataset.positive_indices[: len(data)]
    )
    is_fixed = (rows == data.alphabet.size).all(0)
    return replace(data, codes=np.where(is_fixed, source_rows[sources], rows).ravel()).as_sequences()


def _build_motif(
    name: str, tested: TestedMotif, context: SearchContext, positives: Sequences, both_strands: bool
) -> Motif:
    counts, anchored = tested.counts, len(context.background.column_frequencies) > 1
    if anchored:
        # Fixed columns were masked, so their counts come from the input.
        counts = np.where(
            counts.any(1, keepdims=True),
            counts,
            count_column_residues(get_code_matrix(positives), counts.shape[1]),
        )
    has_default_strand = both_strands == positives.alphabet.double_stranded
    motif = Motif(
        name,
        context.estimate_frequencies(counts),
        positives.alphabet,
        background=context.residue_frequencies,
        strand=None if has_default_strand else "both" if both_strands else "given",
        anchored=anchored,
    )
    return replace(motif, alias=motif.consensus + ("" if tested.is_significant else "(not_significant)"))


def _compute_score_effect(scores: Float64Array, sites: Sites) -> float:
    """Return the mean score with a site less the mean score without, after clipping 0.5% at each end."""
    has_site = np.bincount(sites.sequence, minlength=len(scores)) > 0
    if has_site.all() or not has_site.any():
        return math.nan
    ranks = [len(scores) // 200, len(scores) - 1 - len(scores) // 200]
    clipped = scores.clip(*np.partition(scores, ranks)[ranks])
    return float(clipped[has_site].mean() - clipped[~has_site].mean())


def _sample_profile(term: MotifTerm, length: int, both_strands: bool) -> Float64Array | None:
    """Return rows of a position, as a fraction of `length`, and its weight relative to the mean."""
    if term.profile is None:
        return None
    fractions = (np.arange(PROFILE_POINT_COUNT) + 0.5) / PROFILE_POINT_COUNT
    shift = int(term.profile.anchor * (term.profile.weights.shape[1] - length))
    weights = term.profile.weights[: 1 + both_strands, shift + (fractions * length).astype(int)].mean(0)
    return np.column_stack([fractions, weights / weights.mean()])


def _measure_held_out_fit(
    context: SearchContext, tested: TestedMotif, dataset: Dataset, windows: WindowSet
) -> dict[str, Any]:
    """Return the fields of `FoundMotif` that relate z of the training fit to the response in `windows`."""
    motif, labels, direction = tested.candidate.motif, windows.data.labels, tested.candidate.direction
    scores = motif.compute_scores(windows)
    if windows.anchored:
        # Among peptides without a site, z only reflects the residues of other classes, so they tie.
        scores = np.maximum(scores, np.log(1.1 * (1 - motif.parameters[0, 0]) + 1e-40))
    overfit = 0.0 if dataset.has_hold_out else tested.candidate.compute_overfit(context)
    overfit = overfit if dataset.testable else math.nan
    value, low, high = roc.compute_auroc(scores, labels == (direction > 0), overfit)
    fields: dict[str, Any] = {
        "auroc": value if direction > 0 else 1 - value,
        "auroc_interval": (low, high) if direction > 0 else (1 - high, 1 - low),
        "roc": roc.compute_roc_curve(scores, labels),
        "roc_counts": (windows.data.positive_count, windows.data.negative_count),
    }
    if dataset.scores is not None:
        indices = slice(dataset.test_start, dataset.test_start + len(scores))
        targets = dataset.response.targets[indices]
        correlation = (
            (scores - scores.mean()) @ targets / (len(scores) * scores.std() * targets.std() + 1e-300)
        )
        fields["correlation"] = float(correlation * roc.compute_shrinkage_factor(overfit))
        fields["score_curve"] = _compute_score_curve(scores / math.log(2), dataset.scores[indices])
    return fields


def _compute_score_curve(strengths: Float64Array, scores: Float64Array) -> Float64Array:
    """Return the mean and the quartiles of `scores` for each bin of `strengths`. High bins are smaller."""
    order = np.argsort(strengths, kind="stable")
    counts_above = np.geomspace(len(order), min(20, len(order)), CURVE_BIN_COUNT).astype(int)
    rows = []
    for members in np.split(order, sorted(set((len(order) - counts_above).tolist()) - {0})):
        rows.append(
            [strengths[members].mean(), *np.sort(scores[members])[np.arange(1, 4) * len(members) // 4]]
        )
    return np.array(rows)
