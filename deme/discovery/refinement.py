"""Refinement of motifs: fits that alternate with the choice of width and position profile."""

from dataclasses import replace

import numpy as np

from deme._arrays import Float32Array, Float64Array
from deme.discovery.config import SearchConfig
from deme.discovery.model_selection import score_and_resize
from deme.discovery.state import Candidate, Objectives, SearchContext
from deme.model.motif_batch import BatchFit, MotifBatch
from deme.model.window_set import WindowSet
from deme.stats.response import Objective

# The final fit of a motif uses this many residues, or enough to contain this many sites.
REFIT_SIZE, REFIT_SITE_COUNT = 1_000_000, 300
# Candidates are compared in this many sequences.
MAX_CORRELATED_COUNT = 8_000


def refine_motifs(
    context: SearchContext, batch: MotifBatch, windows: WindowSet, objective: Objective
) -> list[Candidate]:
    """Alternate between fitting the motifs of `batch` and selecting their widths and position profiles."""
    config, data = context.config, windows.data
    flank_width = max(config.flank_width, config.min_width - int(batch.widths.min()))
    for round_index in range(config.refinement_round_count):
        fit = context.fit_batch(
            batch, windows, objective, config.iteration_count, flank_width, not round_index
        )
        selection = score_and_resize(context, fit, windows, objective, context.prior)
        indices = select_distinct(
            config, selection.scores, fit.scores, config.count_candidates(len(data.codes), True)
        )
        batch = selection.resize(indices)
        if not round_index and not windows.anchored:
            # The next fit decides between each of the best motifs' new profile and its current one.
            alternatives = [
                replace(batch.take([rank]), profiles=(profile,))
                for rank, index in enumerate(indices[:2])
                if (profile := context.fit_profile(fit, data, index)) is not fit.batch.profiles[index]
            ]
            if not objective.is_binary and batch.widths[0] + 2 <= config.max_width:
                # A column can change the effect of a site and not its frequency, which only F detects.
                alternatives.append(_pad_motif(batch.take([0]), context.residue_frequencies))
            batch = MotifBatch.concatenate([batch, *alternatives])
        elif round_index and (
            np.array_equal(batch.get_matrix(), fit.batch.get_matrix(indices[0]))
            or selection.scores.max() < config.sufficient_kmer_score / 6
        ):
            break
    return [selection.create_candidate(fit, index) for index in indices]


def _pad_motif(motif: MotifBatch, background: Float64Array) -> MotifBatch:
    """Return `motif` with a column of `background` frequencies at each end."""
    matrices, pseudocounts = (
        np.vstack([background, columns[0], background])[None]
        for columns in (motif.matrices, motif.pseudocounts)
    )
    return replace(motif, matrices=matrices, widths=motif.widths + 2, pseudocounts=pseudocounts)


def select_distinct(
    config: SearchConfig, scores: Float64Array, sequence_scores: Float32Array, count: int
) -> list[int]:
    """Return the indices of up to `count` motifs with scores near the best, no two with the same sites.

    Parameters
    ----------
    config : SearchConfig
    scores : ndarray, shape (m,)
        Selection scores.
    sequence_scores : ndarray, shape (m, n)
        z of each motif in each sequence.
    count : int
    """
    order = np.argsort(-scores, kind="stable")
    order = order[scores[order] >= config.compute_min_score(scores[order[0]], config.min_score_ratio)]
    centered = sequence_scores[order, :MAX_CORRELATED_COUNT]
    centered -= centered.mean(1, keepdims=True)
    products = centered @ centered.T
    norms = np.sqrt(products.diagonal() + 1e-12)
    is_duplicate = products > config.duplicate_correlation * norms * norms[:, None]
    selected: list[int] = []
    is_excluded = np.zeros(len(order), bool)
    for rank, index in enumerate(order.tolist()):
        if len(selected) < count and not is_excluded[rank]:
            selected.append(index)
            is_excluded |= is_duplicate[rank]
    return selected


def refine_user_seed(
    context: SearchContext, seed: Float64Array, windows: WindowSet, objectives: Objectives
) -> list[Candidate]:
    """Return the refinement of the matrix `seed` for each direction's objective, by decreasing score."""
    candidates = []
    for direction, objective in objectives.items():
        batch = MotifBatch.create(seed[None], np.array([len(seed)]), 2 * seed, 0.6, objective)
        fit = context.fit_batch(batch, windows, objective, context.config.iteration_count)
        candidates.append(
            refine_motifs(context, fit.batch, windows, objective)[0]._replace(direction=direction)
        )
    return sorted(candidates, key=lambda candidate: -candidate.score)


def refit_motif(
    context: SearchContext, candidate: Candidate, windows: WindowSet, objective: Objective
) -> BatchFit:
    """Fit a tested candidate to `windows`, which include the test sequences."""
    site_density = candidate.motif.parameters[0, 0] * objective.site_weight_total / len(windows.data.codes)
    windows = windows.get_sample(max(REFIT_SIZE, REFIT_SITE_COUNT / site_density))
    objective = objective.take(slice(len(windows.data)))
    iteration_count = 0 if candidate.is_frozen else context.config.iteration_count
    fit = context.fit_batch(
        candidate.motif, windows, objective, iteration_count, context.config.flank_width, True
    )
    batch = score_and_resize(context, fit, windows, objective, context.prior).resize([0])
    if batch.widths[0] != candidate.width and not candidate.is_half_site:
        fit = context.fit_batch(batch, windows, objective, iteration_count, 0, True)
    if fit.batch.profiles[0] is None:
        return fit
    return fit._replace(batch=replace(fit.batch, profiles=(context.fit_profile(fit, windows.data),)))
