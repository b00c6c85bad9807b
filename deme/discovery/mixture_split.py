"""The split step: a matrix whose sites are a mixture of two motifs is replaced by one of them.

F is that of a linear classifier, which rewards a matrix that accepts either of two motifs. The likelihood of
the sites themselves does not.
"""

import logging
from dataclasses import replace

import numpy as np

from deme._arrays import Float64Array
from deme.discovery.joint_model import JointModel
from deme.discovery.model_selection import score_and_resize
from deme.discovery.redundancy import gather_site_codes
from deme.discovery.state import Candidate, SearchContext
from deme.model.motif_batch import BatchFit
from deme.model.window_set import WindowSet
from deme.stats.response import Objective

logger = logging.getLogger(__name__)

MAX_SITE_COUNT, MIN_SITE_COUNT = 1_000, 12
# A second residue is another motif if it adds this many nats per site, and has lower odds given the first.
MIN_SECOND_INFORMATION, MAX_SUBSTITUTION_ODDS = 0.06, 1.1
MAX_SPLIT_COUNT, MAX_DEPTH, ITERATION_COUNT = 3, 5, 8
MIN_CONSERVED_FREQUENCY = 0.8


def split_mixture(
    context: SearchContext, candidate: Candidate, fit: BatchFit, model: JointModel
) -> tuple[Candidate, BatchFit]:
    """Return `candidate` and its `fit` in the training set, or those of its strongest component."""
    objective = model.create_training_objective(candidate.direction)
    # A few sites of another motif in a component let its matrix accept them all again.
    for _ in range(MAX_SPLIT_COUNT * (candidate.score > 0)):
        if not (component := extract_component(context, candidate, fit, model.training_windows, objective)):
            break
        candidate, fit = component, model.evaluate_motif(context, component.motif, candidate.direction)
    return candidate, fit


def extract_component(
    context: SearchContext, candidate: Candidate, fit: BatchFit, windows: WindowSet, objective: Objective
) -> Candidate | None:
    """Return the strongest component if the sites that `fit` lists for `candidate` are a mixture."""
    size = windows.data.alphabet.size
    codes = gather_site_codes(fit.get_sites().select_probable(MAX_SITE_COUNT), candidate.width, windows.data)
    sites = np.eye(size + 1)[:, :size][codes]
    memberships = np.ones(len(sites))
    for _ in range(MAX_DEPTH):
        members = np.flatnonzero(memberships > 0.5)
        component = _fit_mixture(context, sites[members])
        if component is None and (component := _split_column(context, sites[members])) is None:
            break
        memberships[:] = 0
        memberships[members] = component
    if (memberships == 1).all():
        return None

    counts = np.tensordot(memberships, sites, 1)
    pseudocounts = context.prior.compute_posterior(
        counts, context.background.column_frequencies, context.config.spacer_probability
    )[1]
    matrix = (counts + pseudocounts) / (counts + pseudocounts).sum(1, keepdims=True)
    parameters = candidate.motif.parameters * [memberships.mean(), 1, 1, 1]
    batch = replace(
        candidate.motif, matrices=matrix[None], pseudocounts=pseudocounts[None], parameters=parameters
    )
    for _ in range(2):
        fit = context.fit_batch(batch, windows, objective, 0, context.config.flank_width)
        selection = score_and_resize(context, fit, windows, objective, context.prior)
        batch = selection.resize([0])
    logger.debug("split a mixture, and kept %.0f of %d sites", memberships.sum(), len(sites))
    return selection.create_candidate(fit)._replace(is_frozen=True, direction=candidate.direction)


def _split_column(context: SearchContext, sites: Float64Array) -> Float64Array | None:
    """If one column dominates a protein motif and has two unrelated residues, exclude the rarer one's sites.

    The likelihood cannot tell such a motif, as of SP and SQ, from two. The prior knows which residues
    substitute for each other.
    """
    if context.mixture is None or len(sites) < 4 * MIN_SITE_COUNT:
        return None
    background = np.broadcast_to(context.background.column_frequencies, sites.shape[1:])
    frequencies = sites.mean(0)
    contributions = frequencies * np.log(frequencies / background + 1e-9)
    column = contributions.sum(1).argmax()
    second, first = contributions[column].argsort()[-2:]
    substitutions = context.mixture.compute_posterior(
        np.eye(sites.shape[2])[first], context.residue_frequencies, 1e-300
    )[1]
    is_unrelated = (
        substitutions[second] / substitutions.sum()
        < MAX_SUBSTITUTION_ODDS * context.residue_frequencies[second]
    )
    is_strong = (
        contributions[column, second] > MIN_SECOND_INFORMATION
        and contributions[column].sum() > 0.4 * contributions.sum()
    )
    return 1 - sites[:, column, second] if is_unrelated and is_strong else None


def _fit_mixture(context: SearchContext, sites: Float64Array) -> Float64Array | None:
    """Fit two matrices to `sites` by EM. If they are two motifs, return the memberships in the larger one."""
    count, width, size = sites.shape
    if count < MIN_SITE_COUNT:
        return None
    config, background = context.config, context.background.column_frequencies
    indicators = sites.reshape(count, -1)
    # EM starts from the two sides of the first principal component, which power iteration finds.
    centered = indicators - indicators.mean(0)
    projections = centered @ centered[0]
    for _ in range(ITERATION_COUNT):
        projections = centered @ (projections @ centered)
        projections /= np.abs(projections).max() + 1e-300
    memberships = np.array([projections > 0, projections <= 0], float)
    for _ in range(ITERATION_COUNT):
        smoothed = (memberships @ indicators).reshape(2, width, size) + 1 / size
        matrices = smoothed / smoothed.sum(2, keepdims=True)
        log_joint = np.log(matrices).reshape(2, -1) @ indicators.T + np.log(
            memberships.sum(1, keepdims=True) + 1e-9
        )
        memberships = np.exp(log_joint - np.logaddexp(*log_joint))

    counts = (np.vstack([memberships, np.ones(count)]) @ indicators).reshape(3, width, size)
    evidence = context.prior.compute_posterior(counts, background, config.spacer_probability)[0].sum(1)
    fractions = memberships.mean(1, keepdims=True)
    log_bayes_factor = (
        evidence[0]
        + evidence[1]
        - evidence[2]
        + (memberships * np.log((fractions + 1e-300) / (memberships + 1e-300))).sum()
    )
    first, second = (matrices - background).reshape(2, -1)
    correlation = first @ second / np.sqrt((first @ first) * (second @ second) + 1e-12)
    logger.debug(
        "mixture of %d sites: log Bayes factor %.1f, correlation %.2f", count, log_bayes_factor, correlation
    )
    # Real motifs have subtypes too, but those are similar, gain little per site, and share conserved columns.
    is_conflicting = (matrices.max(2).min(0) > MIN_CONSERVED_FREQUENCY) & (np.ptp(matrices.argmax(2), 0) > 0)
    is_distinct = (
        correlation < config.split_correlation
        or is_conflicting.sum() >= 2
        or log_bayes_factor + (size - 1) * width > config.split_gain_per_site * count
    )
    return memberships[np.argmax(evidence[:2])] if log_bayes_factor > 3 and is_distinct else None
