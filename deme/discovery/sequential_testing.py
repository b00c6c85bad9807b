"""Tests of one candidate after another, with the familywise error rate held at the significance level."""

import logging
import math

import numpy as np

from deme._arrays import Int64Array
from deme.dataset.split import Dataset
from deme.discovery.joint_model import JointModel
from deme.discovery.state import Candidate, SearchContext
from deme.stats.regression import standardize_columns
from deme.stats.stratified_test import compute_log_normal_tail

logger = logging.getLogger(__name__)

MAX_COUNTED_SITES = 2
# A search of noise stays below this selection score, so such a candidate gets this fraction of the level.
MAX_NOISE_SCORE, NOISE_LEVEL_FRACTION = 5, 1 / 3
# A sequence counts up to this z, in nats, so that two homologs are not a motif.
MAX_SITE_SCORE = 15
# Composition cannot produce the sites of a matrix with more nats. They determine a sequence's composition,
# so the held-out test adjusts only for length.
MAX_COMPOSITIONAL_INFORMATION = 30
# A second test, of z above this quantile, has this fraction of the level. It is skipped below `CLEAR_LOG_P`.
TOP_SCORE_QUANTILE, TOP_SCORE_LEVEL_FRACTION, CLEAR_LOG_P = 0.75, 0.05, -20


def compute_conditional_log_p(context: SearchContext, candidate: Candidate, model: JointModel) -> float:
    """Test whether `candidate` adds to `model`, and return a log p-value that allows for the search."""
    dataset, config = model.dataset, context.config
    if not dataset.has_hold_out:
        # The search has seen the test sequences. Under the null hypothesis, the statistic of its best
        # candidate has a tail below exp(-(statistic + offset) / scale) in simulations.
        log_p = compute_fixed_log_p(context, candidate, model)
        statistic = _compute_search_statistic(context, candidate, model, -log_p)
        logger.debug("fixed-motif log p %.1f, statistic %.1f, score %.1f", log_p, statistic, candidate.score)
        return max(log_p, -(statistic + config.null_tail_offset) / config.null_tail_scale)
    is_specific = context.compute_information(candidate) > MAX_COMPOSITIONAL_INFORMATION
    if is_specific and dataset.data.alphabet.is_nucleotide and dataset.scores is None:
        lengths = standardize_columns(np.log1p(dataset.data.lengths)[:, None])
        model = JointModel(dataset, model.windows, lengths, dataset.fit_logits(lengths))
    log_p = compute_fixed_log_p(context, candidate, model)
    if candidate.conditional < config.sufficient_kmer_score and not candidate.is_frozen:
        # A motif whose sites fell mostly in the test set would otherwise look stronger than on other splits.
        log_p = max(log_p, -candidate.conditional)
    return log_p - math.log(NOISE_LEVEL_FRACTION) * (candidate.score < MAX_NOISE_SCORE)


def _compute_search_statistic(
    context: SearchContext, candidate: Candidate, model: JointModel, negative_log_p: float
) -> float:
    """Return the statistic of `candidate` in the sequences that it was fitted to, less a penalty."""
    objective, alphabet = model.create_objective(candidate.direction), model.windows.data.alphabet
    # No matrix has fewer parameters than its consensus string.
    penalty = max(candidate.penalty, candidate.width * math.log(alphabet.size) * (not model.windows.anchored))
    statistic = min(negative_log_p, candidate.conditional) - penalty / 2
    if alphabet.is_nucleotide or not objective.is_binary:
        # The closer F is to its maximum, the more of the evidence is only in the score.
        saturation = max(candidate.conditional, 0) / -objective.null_log_likelihood
        return min(statistic + (0.5 + saturation) * candidate.score, candidate.score)
    if not context.has_unrelated_proteins:
        return statistic
    # Few labels cannot offset a protein matrix's penalty, but sites that the controls lack can.
    scores = context.compute_scores(candidate.motif, model.windows).clip(max=MAX_SITE_SCORE)
    is_target = objective.targets > 0
    excess = is_target.sum() * (scores[is_target].mean() - scores[~is_target].clip(0).mean())
    return max(statistic, min(float(excess) - context.complexity_weight * penalty, 2 * negative_log_p - 8))


def compute_fixed_log_p(context: SearchContext, candidate: Candidate, model: JointModel) -> float:
    """Return the log p-value in the test sequences, as if the candidate had been fixed in advance."""
    scores = context.compute_scores(candidate.motif, model.test_windows)
    log_p = model.compute_test_log_p(candidate.direction * scores) - math.log1p(-TOP_SCORE_LEVEL_FRACTION)
    if log_p > CLEAR_LOG_P:
        # Near matches in the other class can cancel the mean of z, but they do not reach its highest values.
        cutoff = np.sort(scores)[int(TOP_SCORE_QUANTILE * len(scores))]
        if cutoff > scores.min():
            top_log_p = model.compute_test_log_p(candidate.direction * scores.clip(cutoff))
            log_p = min(log_p, top_log_p - math.log(TOP_SCORE_LEVEL_FRACTION))
    return min(log_p, 0.0)


def compute_marginal_log_p(dataset: Dataset, starts: Int64Array, direction: int) -> float:
    """Return the log p-value for an association of the response with the sites per residue, unadjusted.

    A motif must pass this test too, so that it is enriched in plain terms. `starts` are the sorted offsets of
    its sites in the unmasked sequences. The variance estimate allows the classes to differ in variance.
    """
    data, targets = dataset.data, dataset.response.targets
    counts = np.bincount(data.find_sequence_indices(starts), minlength=len(data))
    densities = np.minimum(counts, MAX_COUNTED_SITES) / np.maximum(data.lengths, 1)
    deviations, weights = densities - densities.mean(), targets - targets.mean()
    covariance = weights @ deviations
    residuals = deviations - weights * covariance / (weights @ weights + 1e-300)
    return compute_log_normal_tail(direction * covariance / math.sqrt(weights**2 @ residuals**2 + 1e-300))
