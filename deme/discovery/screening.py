"""The search for one more motif: screening of the seeds, then refinement of the best."""

import logging
from typing import NamedTuple

import numpy as np

from deme.discovery.config import SearchConfig
from deme.discovery.model_selection import score_and_resize
from deme.discovery.refinement import refine_motifs, select_distinct
from deme.discovery.seeds.kmers import generate_kmer_seeds
from deme.discovery.seeds.substrings import search_consensus_strings
from deme.discovery.seeds.wide import generate_wide_seeds
from deme.discovery.state import Candidate, Objectives, SearchContext
from deme.model.motif_batch import MotifBatch
from deme.model.window_set import WindowSet
from deme.stats.response import Objective
lazy from deme.discovery.seeds.aligned import generate_aligned_seeds

logger = logging.getLogger(__name__)

SCREENING_FLANK_WIDTH = 3
# Negatives are not subsampled below this many residues.
MIN_CONTROL_SIZE = 150_000


class Screening(NamedTuple):
    """The best seeds of one direction after one fit: `motifs` resized, and the first as it was fitted."""

    motifs: MotifBatch
    best: Candidate


def search_candidates(
    context: SearchContext, is_first: bool, windows: WindowSet, objectives: Objectives
) -> list[Candidate]:
    """Return distinct candidates for the next motif, by decreasing selection score.

    Parameters
    ----------
    context : SearchContext
    is_first : bool
        Whether no earlier search has run. Only the first can include the global search.
    windows : WindowSet
        Training sequences in random order, with the sites of earlier motifs masked.
    objectives : dict of int to Objective
    """
    config = context.config
    screenings, screened_size, has_significant_kmer = _screen_seeds(context, windows, objectives)
    if not screenings:
        return []
    # A strong motif is determined by a sample.
    gain = max(1, *(screening.best.conditional for screening in screenings.values())) / screened_size
    sample = windows.get_sample(max(config.refinement_sample_size, 4 * config.sufficient_kmer_score / gain))
    candidates = []
    best_score = max(screening.best.score for screening in screenings.values())
    for direction, (motifs, best) in screenings.items():
        if best.score < config.compute_min_score(best_score, config.min_score_ratio):
            continue
        objective = objectives[direction].take(slice(len(sample.data)))
        refined = refine_motifs(context, motifs, sample, objective)
        if windows.anchored:
            refined += _list_single_residue_motifs(context, sample, objective)
        score = max(candidate.score for candidate in refined)
        is_degraded = score < config.compute_min_score(best.score, config.min_refined_ratio)
        if is_degraded and best.width >= config.min_width and not context.has_unrelated_proteins:
            # The motif grew into flanks that both classes share, as within one protein family.
            refined.append(best._replace(is_frozen=True))
        if (
            is_first
            and not has_significant_kmer
            and (score < config.sufficient_kmer_score or config.has_fixed_width)
        ):
            refined += search_consensus_strings(context, sample, objective)
        candidates += [candidate._replace(direction=direction) for candidate in refined]
    # A diffuse matrix describes a composition. It can only fill a requested number of motifs.
    candidates.sort(key=lambda candidate: -candidate.score)
    specific = [candidate for candidate in candidates if not context.is_diffuse(candidate)]
    return specific or candidates[: bool(config.requested_count)]


def _screen_seeds(
    context: SearchContext, windows: WindowSet, objectives: Objectives
) -> tuple[dict[int, Screening], int, bool]:
    """Generate seeds, fit them to a sample, and keep the best.

    Return those by direction, the residue count of the sample, and whether a seed is well beyond chance.
    """
    config, screenings = context.config, {}
    windows, objectives = _subsample_controls(windows, objectives, config)
    if windows.anchored:
        has_significant_kmer = True
        seeds = {
            direction: batch
            for direction, objective in objectives.items()
            if (batch := generate_aligned_seeds(context, windows, objective))
        }
    else:
        seeds, windows, has_significant_kmer = generate_kmer_seeds(context, windows, objectives)
    for direction, batch in seeds.items():
        objective = objectives[direction].take(slice(len(windows.data)))
        if not has_significant_kmer:
            batch = MotifBatch.concatenate([batch, *generate_wide_seeds(context, batch, windows, objective)])
        flank_width = max(SCREENING_FLANK_WIDTH, config.min_width - int(batch.widths.min()))
        fit = context.fit_batch(batch, windows, objective, config.iteration_count, flank_width)
        selection = score_and_resize(context, fit, windows, objective, context.screening_prior)
        count = config.count_candidates(len(windows.data.codes), has_significant_kmer)
        indices = select_distinct(config, selection.scores, fit.scores, count)
        logger.debug("screening kept %d seeds, with scores up to %.1f", len(indices), selection.scores.max())
        screenings[direction] = Screening(
            selection.resize(indices), selection.create_candidate(fit, indices[0])
        )
    return screenings, len(windows.data.codes), has_significant_kmer


def _list_single_residue_motifs(
    context: SearchContext, windows: WindowSet, objective: Objective
) -> list[Candidate]:
    """Return the classes of aligned sequences that have one enriched residue.

    After the large classes are masked, a fit drifts from a small class to a diffuse average of the rest.
    """
    if not (batch := generate_aligned_seeds(context, windows, objective)):
        return []
    counts = context.fit_batch(batch.take(range(min(len(batch), 2))), windows, objective, 0).counts
    pseudocounts = context.prior.compute_posterior(
        counts, context.background.column_frequencies, context.config.spacer_probability
    )[1]
    matrices = (counts + pseudocounts) / (counts + pseudocounts).sum(2, keepdims=True)
    site_probabilities = (counts.sum(2).max(1) / objective.site_weight_total).clip(0.01, 0.95)
    batch = MotifBatch.create(
        matrices, batch.widths[: len(counts)], pseudocounts, site_probabilities, objective
    )
    fit = context.fit_batch(batch, windows, objective, 0)
    selection = score_and_resize(context, fit, windows, objective, context.prior)
    return [selection.create_candidate(fit, index)._replace(is_frozen=True) for index in range(len(batch))]


def _subsample_controls(
    windows: WindowSet, objectives: Objectives, config: SearchConfig
) -> tuple[WindowSet, Objectives]:
    """With one direction, keep evenly spaced controls if they are in excess, and correct the offsets."""
    direction, objective = next(iter(objectives.items()))
    if len(objectives) > 1 or not objective.is_binary:
        return windows, objectives
    controls = np.flatnonzero(objective.targets == 0)
    fraction = max(
        config.control_ratio * objective.site_weight_total / max(len(controls), 1),
        MIN_CONTROL_SIZE / len(windows.data.codes),
    )
    if fraction > 0.75:
        return windows, objectives
    is_kept = objective.targets > 0
    is_kept[controls[np.arange(0, len(controls) - 0.5, 1 / fraction).astype(int)]] = True
    indices = np.flatnonzero(is_kept)
    return windows.take(indices), {direction: objective.take(indices, -np.log(fraction))}
