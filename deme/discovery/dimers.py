"""Dimers with a variable spacer, which one matrix cannot represent. Each half-site becomes a motif."""

import logging
import math
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from deme._arrays import Float64Array, UInt8Array
from deme.discovery.joint_model import JointModel
from deme.discovery.model_selection import score_and_resize
from deme.discovery.redundancy import is_low_complexity
from deme.discovery.sequential_testing import compute_conditional_log_p, compute_fixed_log_p
from deme.discovery.state import Candidate, SearchContext
from deme.model.motif_batch import BatchFit, MotifBatch
from deme.model.window_set import WindowSet
from deme.positional.partners import compute_partner_log_p, extract_flanks, find_half_site, find_partners
from deme.stats.response import Objective
from deme.stats.stratified_test import SIGNIFICANCE_LEVEL

logger = logging.getLogger(__name__)

MAX_SITE_COUNT = 700
# If one gap has more than this fraction of a dimer's sites, the whole matrix is reported too.
MAX_SPLIT_MODE_FRACTION = 0.55
# A motif could grow into a blurred copy of a partner at up to this gap, and so keeps its width.
MAX_ABSORBED_GAP = 10
# A partner of one half is the other half if it has this correlation with the remaining columns.
MIN_HALF_CORRELATION = 0.6
# A partner that correlates this much with its anchor or with an earlier motif is not a new motif.
MAX_PARTNER_CORRELATION = 0.8
# Tests of half-sites come in addition to the sequential tests, and use this fraction of the level.
LEVEL_FRACTION = 0.05
# In bits. Beside its partner, a site of a weak half-site is credible below the motif's own threshold.
WEAK_HALF_SITE_THRESHOLD = 1.5


class HalfSite(NamedTuple):
    """A tested half-site with its `fit` to the training set, and its corrected natural log p-value."""

    candidate: Candidate
    fit: BatchFit
    counts: Float64Array
    log_p: float
    is_variant: bool


class Dimer(NamedTuple):
    """The `candidate` to test in place of the original, its `fit`, and the `half_sites` to add after it."""

    candidate: Candidate
    fit: BatchFit
    half_sites: list[HalfSite]


def resolve_dimer(
    context: SearchContext,
    candidate: Candidate,
    fit: BatchFit,
    model: JointModel,
    previous: list[Float64Array],
) -> Dimer | None:
    """Check whether a DNA motif is a dimer with a variable spacer, or half of one.

    A dimer is replaced with its stronger half-site or, if one gap predominates, followed by both half-sites
    as its variants. A half-site is followed by its partner, if that is too weak for the ordinary search.

    Parameters
    ----------
    context : SearchContext
    candidate : Candidate
    fit : BatchFit
        Of `candidate` in the training sequences of `model`, with its sites listed.
    model : JointModel
        The model without `candidate`.
    previous : list of ndarray
        The matrices of the motifs in `model`.
    """
    windows, background, matrix = (
        model.training_windows,
        context.residue_frequencies,
        candidate.motif.get_matrix(),
    )
    is_applicable = windows.data.alphabet.double_stranded and not windows.anchored
    if (
        not is_applicable
        or candidate.score < context.config.sufficient_kmer_score
        or is_low_complexity(matrix, background)
    ):
        return None
    site_probability, has_hold_out = candidate.motif.parameters[0, 0], model.dataset.has_hold_out

    columns = find_half_site(matrix, background)
    if columns is not None and columns.stop - columns.start >= context.config.min_width:
        objective = model.create_training_objective(candidate.direction)
        sample = windows.get_sample(context.config.refinement_sample_size)
        batch = _create_batch(matrix[columns], site_probability, objective)
        anchor_fit = context.fit_batch(batch, sample, objective.take(slice(len(sample.data))), 0, 0, True)
        for partner in find_partners(_extract_site_flanks(anchor_fit, sample)):
            if partner.compute_flank_correlation(matrix, columns) < MIN_HALF_CORRELATION:
                continue
            logger.debug(
                "dimer of width %d: one gap has %.0f%% of the sites", len(matrix), 100 * partner.mode_fraction
            )
            anchor = _score_matrix(context, matrix[columns], site_probability, candidate, model)
            if partner.mode_fraction <= MAX_SPLIT_MODE_FRACTION:
                return _resolve_half_site(context, *anchor, model, previous) or Dimer(*anchor, [])
            if not has_hold_out or len(partner.matrix) < context.config.min_width:
                return None
            other = _score_matrix(context, partner.matrix, site_probability, candidate, model)
            half_sites = [
                HalfSite(
                    half,
                    half_fit,
                    counts,
                    compute_fixed_log_p(context, half, model) - math.log(LEVEL_FRACTION),
                    True,
                )
                for (half, half_fit), counts in ((anchor, fit.get_counts()[columns]), (other, partner.counts))
            ]
            if max(half.log_p for half in half_sites) <= math.log(SIGNIFICANCE_LEVEL):
                return Dimer(candidate, fit, half_sites)
    return _resolve_half_site(context, candidate, fit, model, previous)


def _resolve_half_site(
    context: SearchContext,
    candidate: Candidate,
    fit: BatchFit,
    model: JointModel,
    previous: list[Float64Array],
) -> Dimer | None:
    """Search for a partner around the sites of `candidate`, and test it.

    With a hold-out, it is tested around the held-out sites. Otherwise it is tested as a motif, but not
    conditionally on `candidate`, which is in the same sequences.
    """
    if not (partners := find_partners(_extract_site_flanks(fit, model.training_windows))):
        return None
    config, matrices, half_sites = context.config, [candidate.motif.get_matrix(), *previous], []
    if has_hold_out := model.dataset.has_hold_out:
        objective = model.create_objective(candidate.direction, model.dataset.test_start)
        test_fit = context.fit_batch(candidate.motif, model.test_windows, objective, 0, 0, True)
        test_flanks = _extract_site_flanks(test_fit, model.test_windows)
    for partner in partners:
        site_probability = partner.offset_probabilities.sum() * candidate.motif.parameters[0, 0]
        score_partner = cache(
            partial(_score_matrix, context, partner.matrix, site_probability, candidate, model)
        )
        log_p = (
            compute_partner_log_p(partner, test_flanks)
            if has_hold_out
            else compute_conditional_log_p(context, score_partner()[0], model)
        ) - math.log(LEVEL_FRACTION)
        logger.debug("partner of width %d has log p %.1f", len(partner.matrix), log_p)
        if log_p > math.log(SIGNIFICANCE_LEVEL) or is_low_complexity(
            partner.matrix, context.residue_frequencies
        ):
            continue
        gap = partner.compute_min_gap(len(matrices[0]))
        if gap <= MAX_ABSORBED_GAP and partner.mode_fraction <= MAX_SPLIT_MODE_FRACTION:
            candidate = candidate._replace(is_half_site=True)
        is_new = max(map(partner.compute_correlation, matrices)) < MAX_PARTNER_CORRELATION
        if is_new and config.min_width <= len(partner.matrix) <= config.max_width:
            half, half_fit = score_partner()
            matrices.append(partner.matrix)
            # The ordinary search fits a strong partner better, because it also uses the unpaired sites.
            if half.score < config.sufficient_kmer_score or not has_hold_out:
                half_sites.append(HalfSite(half, half_fit, partner.counts, log_p, False))
    return Dimer(candidate, fit, half_sites) if half_sites or candidate.is_half_site else None


def _extract_site_flanks(fit: BatchFit, windows: WindowSet) -> UInt8Array:
    """Return the flanks of the probable sites, at most one per sequence."""
    sites, data = fit.get_sites().select_probable(), windows.data
    indices = np.flatnonzero(np.diff(sites.sequence_indices, prepend=-1))[:MAX_SITE_COUNT]
    return extract_flanks(
        data.codes, data.offsets, sites.starts[indices], sites.strands[indices] > 0, int(fit.batch.widths[0])
    )


def _create_batch(matrix: Float64Array, site_probability: float, objective: Objective) -> MotifBatch:
    return MotifBatch.create(
        matrix[None], np.array([len(matrix)]), 2 * matrix, min(site_probability, 0.95), objective
    )


def _score_matrix(
    context: SearchContext,
    matrix: Float64Array,
    site_probability: float,
    original: Candidate,
    model: JointModel,
) -> tuple[Candidate, BatchFit]:
    """Score the fixed `matrix` with its best position profile, in the direction of `original`."""
    windows, direction = model.training_windows, original.direction
    objective = model.create_training_objective(direction)
    batch = _create_batch(matrix, site_probability, objective)
    profile = context.fit_profile(model.evaluate_motif(context, batch, direction), windows.data)
    fit = model.evaluate_motif(context, replace(batch, profiles=(profile,)), direction)
    candidate = score_and_resize(context, fit, windows, objective, context.prior).create_candidate(fit)
    return candidate._replace(direction=direction, is_frozen=True, is_half_site=True), fit
