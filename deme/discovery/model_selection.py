"""The selection score of fitted motifs, and the choice of their widths."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from deme._arrays import Float64Array
from deme.discovery.state import Candidate, SearchContext
from deme.model.dirichlet import DirichletMixture
from deme.model.motif_batch import BatchFit, MotifBatch
from deme.model.window_set import WindowSet
from deme.stats.response import Objective

# Weight of the background in the composition around a motif's sites, in residues.
FLANK_PSEUDOCOUNT = 100
# About this fraction of a motif's sites are random matches.
FALSE_SITE_FRACTION = 0.02


class Selection(NamedTuple):
    """For each motif of a fit, its selection score and its penalty, in nats.

    `resize` returns the motifs at some indices, with their best widths.
    """

    scores: Float64Array
    penalties: Float64Array
    resize: Callable[[list[int]], MotifBatch]

    def create_candidate(self, fit: BatchFit, index: int = 0) -> Candidate:
        """Return one motif of the `fit` that was scored, at the width that it was fitted with."""
        return Candidate(
            fit.batch.take([index]), self.scores[index], fit.conditional[index], self.penalties[index]
        )


def compute_gain(
    context: SearchContext, fit: BatchFit, objective: Objective, is_discounted: bool
) -> Float64Array:
    """Return F, plus a fraction of the amount by which ``min(G, cap * F)`` exceeds it, in nats.

    Labels give at most a few nats per site, less than a matrix's penalty in a small set. G gives more, but it
    also rewards structure that both classes share. So it counts only as far as F supports it. If
    `is_discounted`, it counts less for a motif with many sites, which in DNA can be a codon pattern.
    """
    config, total = context.config, objective.site_weight_total
    if context.has_hold_out and not objective.is_binary:
        return fit.conditional
    control_fraction = max(len(objective.targets) - total, 1) / len(objective.targets)
    cap = config.generative_caps[context.has_unrelated_proteins] / control_fraction
    excesses = (np.minimum(fit.generative, cap * fit.conditional) - fit.conditional).clip(0)
    if is_discounted:
        excesses *= (config.generative_site_count / (fit.batch.parameters[:, 0] * total)).clip(max=1)
    return fit.conditional + excesses


def compute_symmetries(centered: Float64Array) -> Float64Array:
    """Return the highest correlation of each `centered` matrix with a shift of its reverse complement."""
    count, width = centered.shape[:2]
    products = centered @ centered[..., ::-1].swapaxes(1, 2)
    # Columns i and j of one alignment have the same i + j.
    keys = np.arange(count)[:, None, None] * 2 * width + np.add.outer(np.arange(width), np.arange(width))
    sums = np.bincount(keys.ravel(), products.ravel(), 2 * count * width).reshape(count, -1)
    return sums.max(1) / ((centered**2).sum((1, 2)) + 1e-9)


def score_and_resize(
    context: SearchContext, fit: BatchFit, windows: WindowSet, objective: Objective, prior: DirichletMixture
) -> Selection:
    """Compute the selection scores, a gain less weighted penalties, and move the ends of each motif.

    The penalty of a column is its log-likelihood ratio at the fitted frequencies less its log Bayes factor,
    so that ``G - penalty`` approximates the log Bayes factor of the motif. The position profile and a lack of
    information add to it.
    """
    config, batch, flank = context.config, fit.batch, fit.flank_width
    background, frame = context.background.column_frequencies, slice(flank, flank + batch.matrices.shape[1])
    log_bayes_factors, pseudocounts = prior.compute_posterior(
        fit.counts, background, config.spacer_probability
    )
    is_inside = np.arange(batch.matrices.shape[1]) < batch.widths[:, None]
    log_odds = np.log(batch.matrices / background)
    column_penalties = np.maximum(np.vecdot(fit.counts[:, frame], log_odds) - log_bayes_factors[:, frame], 0)
    squared_information = np.vecdot(np.vecdot(batch.matrices, log_odds) ** 2, is_inside)
    complexities = np.vecdot(column_penalties, is_inside)
    profile_penalties = np.array([0 if profile is None else profile.penalty for profile in batch.profiles])
    deficits = np.maximum(config.min_squared_information - squared_information, 0)
    profile_weight = 1 if objective.is_binary else context.complexity_weight
    gains = compute_gain(context, fit, objective, windows.data.both_strands)
    if not objective.is_binary and not windows.anchored:
        # `complexities` is the overfit of G. It is scaled by gain / G, down to the consensus's penalty.
        gain_fractions = gains.clip(0) / fit.generative.clip(1)
        string_penalties = batch.widths * np.log(windows.data.alphabet.size)
        complexities = np.minimum(complexities, np.maximum(gain_fractions * complexities, string_penalties))
    size_penalties = context.complexity_weight * complexities
    if windows.data.alphabet.is_nucleotide:
        excess_widths = batch.widths - max(config.typical_width, config.min_width)
        size_penalties += config.excess_width_penalty * excess_widths.clip(0) * (not windows.anchored)
    if windows.data.both_strands:
        # A palindrome has half as many parameters, and is common among the sites of dimers.
        symmetries = compute_symmetries((batch.matrices - background) * is_inside[..., None])
        size_penalties *= np.interp(symmetries, [config.min_palindrome_correlation, 1], [1, 0])
    scores = gains - size_penalties - profile_weight * profile_penalties
    scores -= config.information_penalty * deficits**2
    penalties = complexities + profile_penalties
    if windows.anchored:
        return Selection(scores, penalties, replace(batch, pseudocounts=pseudocounts).take)

    if windows.data.alphabet.is_nucleotide and flank >= config.flank_width:
        # Columns are compared with the composition around the sites, which is not part of the motif.
        columns = np.arange(fit.counts.shape[1])
        is_flank = (columns < flank) | (columns >= flank + batch.widths[:, None])
        local = is_flank[:, None] @ fit.counts + FLANK_PSEUDOCOUNT * background
        local /= local.sum(2, keepdims=True)
        log_bayes_factors = prior.compute_posterior(fit.counts, local, config.spacer_probability)[0]
    site_penalty = config.width_penalties_per_site[not objective.is_binary]
    resize = partial(_resize_motifs, context, fit, log_bayes_factors, pseudocounts, site_penalty)
    return Selection(scores, penalties, resize)


def _resize_motifs(
    context: SearchContext,
    fit: BatchFit,
    log_bayes_factors: Float64Array,
    pseudocounts: Float64Array,
    site_penalty: float,
    motif_indices: list[int],
) -> MotifBatch:
    """Select the run of columns that maximizes the sum of `log_bayes_factors`, less a width penalty."""
    config, batch, flank = context.config, fit.batch.take(motif_indices), fit.flank_width
    counts, log_bayes_factors, pseudocounts = (
        array[motif_indices, : batch.matrices.shape[1] + 2 * flank]
        for array in (fit.counts, log_bayes_factors, pseudocounts)
    )
    totals, rows = counts.sum(2), np.arange(len(batch))[:, None]
    site_counts, column_count = totals.max(1, keepdims=True), totals.shape[1]
    columns = np.arange(column_count)
    is_inside = (columns >= flank) & (columns < flank + batch.widths[:, None])
    # A column beyond the ends of some sequences loses their sites' evidence. A few such sites are false.
    inner_totals = totals[:, np.where(columns < flank, columns + 1, columns - 1)]
    evidence = np.vecdot(np.maximum(log_bayes_factors, 0), is_inside)[:, None] / np.maximum(site_counts, 1)
    sums = np.zeros((len(batch), column_count + 1))
    lost_counts = (inner_totals - totals - site_counts * FALSE_SITE_FRACTION - 1).clip(0) * ~is_inside
    np.cumsum(log_bayes_factors - lost_counts * evidence, 1, out=sums[:, 1:])

    widths = np.arange(config.min_width, max(min(config.max_width, column_count), config.min_width) + 1)
    ends = columns[:, None] + widths
    penalties = (site_penalty * site_counts * widths + config.width_penalty) * widths
    gains = sums[:, np.minimum(ends, column_count)] - sums[:, :-1, None] - penalties[:, None]
    gains[ends > (batch.widths + 2 * flank)[:, None, None]] = -np.inf
    starts, indices = np.divmod(gains.reshape(len(batch), -1).argmax(1), len(widths))

    matrices = counts + pseudocounts
    matrices /= matrices.sum(2, keepdims=True)
    matrices[is_inside] = batch.matrices[is_inside[:, flank : column_count - flank]]
    selected = np.minimum(starts[:, None] + np.arange(widths[indices].max()), column_count - 1)
    return replace(
        batch,
        matrices=matrices[rows, selected],
        widths=widths[indices],
        pseudocounts=pseudocounts[rows, selected],
    )
