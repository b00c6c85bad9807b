"""Forward selection: search for the motif that adds most to the joint model, test it, and add it."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from random import Random

import numpy as np

from deme._arrays import Float64Array, Int64Array
from deme.dataset.split import Dataset
from deme.discovery.dimers import Dimer, HalfSite, resolve_dimer
from deme.discovery.joint_model import JointModel
from deme.discovery.mixture_split import split_mixture
from deme.discovery.ranking import TestedMotif, is_demoted
from deme.discovery.redundancy import (
    MotifSites,
    find_parent,
    find_repeat_residues,
    is_interspersed_repeat,
    is_low_complexity,
    lies_in_repeat,
)
from deme.discovery.refinement import refine_user_seed, refit_motif
from deme.discovery.screening import search_candidates
from deme.discovery.sequential_testing import compute_conditional_log_p, compute_marginal_log_p
from deme.discovery.state import Candidate, Objectives, SearchContext
from deme.discovery.thresholds import select_site_threshold
from deme.model.motif_batch import BatchFit, MotifBatch
from deme.model.window_set import WindowSet
from deme.stats.stratified_test import SIGNIFICANCE_LEVEL

LOG_LEVEL = math.log(SIGNIFICANCE_LEVEL)
STRONG_SITE_MASS = 0.4


class ForwardSelection:
    """The loop over motifs.

    Parameters
    ----------
    context : SearchContext
    dataset : Dataset
    rng : random.Random

    Attributes
    ----------
    model : JointModel
    motifs : list of TestedMotif
        In the order of their tests.
    """

    def __init__(self, context: SearchContext, dataset: Dataset, rng: Random) -> None:
        self._context, self._dataset, self._rng = context, dataset, rng
        self.model = JointModel.create(dataset, context.background)
        self.motifs: list[TestedMotif] = []
        self._unmasked = self._observed = self.model.windows
        if dataset.observed is not None:
            self._observed = WindowSet(dataset.observed.data, context.background)
        self._sites: list[MotifSites] = []
        self._failed_sites: list[MotifSites] = []

    def select_motifs(
        self, user_seeds: Sequence[Float64Array], progress: Callable[[str], None], stops_at_failure: bool
    ) -> bool:
        """Refine and test each of `user_seeds`, then search until no candidate is significant.

        A search for a requested number of motifs continues past that point, unless `stops_at_failure`.
        Return whether the limit on the number of motifs was reached.
        """
        context, config = self._context, self._context.config
        for seed in user_seeds:
            candidates = self._search_model(partial(refine_user_seed, context, seed), self.model)
            self._test_candidates(candidates[:1], self.model)

        limit = config.requested_count or config.max_motif_count
        deferred: list[TestedMotif] = []
        has_changed = False
        for round_index in range(limit + config.max_unreported_count + (config.requested_count or 0)):
            if (remaining := limit - self._count_ranked()) <= 0:
                break
            progress(f"searching for motif {limit - remaining + 1}")
            remaining_failure_count = config.max_failure_count - len(self._failed_sites)
            count = remaining if config.requested_count else remaining_failure_count
            model, tested_count = self._mask_motifs(deferred), len(self.motifs)
            candidates = self._search_model(partial(search_candidates, context, not round_index), model)
            if not candidates:
                break
            is_added = self._test_candidates(candidates[: 1 if stops_at_failure else max(count, 1)], model)
            if stops_at_failure and not is_added:
                return False
            added_deferred = [motif for motif in self.motifs[tested_count:] if self._is_deferrable(motif)]
            deferred += added_deferred
            if is_added:
                has_changed = bool(deferred)
            elif not added_deferred:
                if not has_changed:
                    break
                # A deferred motif's test has more power once other motifs are in the model.
                deferred, has_changed = [], False
        return self._count_ranked() >= limit

    def sum_log_p(self) -> float:
        """Return the sum of the log p-values of the significant motifs that have no mark."""
        return sum(motif.log_p for motif in self.motifs if motif.is_significant and not motif.is_marked)

    def _count_ranked(self) -> int:
        is_requested = self._context.config.requested_count is not None
        return sum(
            ((motif.is_significant or is_requested) and not is_demoted(motif, self._dataset))
            # In an alignment, further rounds give only further variants.
            or (is_requested and self._unmasked.anchored and not motif.is_significant)
            for motif in self.motifs
        )

    def _is_deferrable(self, motif: TestedMotif) -> bool:
        """Return whether `motif` failed its test, as a rare motif can, but must not end the search."""
        config = self._context.config
        is_strong = motif.candidate.score > config.sufficient_kmer_score and self._dataset.has_hold_out
        is_retried = is_strong and len(self._failed_sites) < config.max_failure_count
        return not motif.is_significant and (is_retried or config.requested_count is not None)

    def _mask_motifs(self, motifs: Sequence[TestedMotif]) -> JointModel:
        """Return the model without the sites of `motifs`."""
        model = self.model
        for motif in motifs:
            starts = model.windows.find_windows(motif.candidate.motif.get_matrix(), motif.mask_threshold)
            model = model.mask_sites(starts, motif.candidate.width, self._rng)
        return model

    def _search_model(
        self, search: Callable[[WindowSet, Objectives], list[Candidate]], model: JointModel
    ) -> list[Candidate]:
        directions = self._context.config.directions
        objectives = {direction: model.create_training_objective(direction) for direction in directions}
        return search(model.training_windows, objectives)

    def _test_candidates(self, candidates: list[Candidate], searched: JointModel) -> bool:
        """Test `candidates` until one is significant, and add it to the model. Return whether one was.

        `searched` is the model in which they were found.
        """
        for candidate in candidates:
            fit = searched.evaluate_motif(self._context, candidate.motif, candidate.direction)
            is_repeat, half_sites = is_interspersed_repeat(fit, self._unmasked.data), list[HalfSite]()
            if not (is_repeat or candidate.is_frozen):
                candidate, fit, half_sites = self._split_candidate(candidate, fit, searched)
            target_count = searched.create_training_objective(candidate.direction).site_weight_total
            threshold = select_site_threshold(
                fit, self._context.config.masked_posterior_mass, target_count * self._unmasked.anchored
            )
            starts = self._unmasked.find_windows(candidate.motif.get_matrix(), threshold)
            log_p = self._compute_log_p(candidate, fit, threshold, starts)
            motif = self._describe_motif(candidate, fit, log_p, threshold, starts, is_repeat)
            if motif.is_significant:
                anchor_index = len(self.motifs)
                self._add_motif(motif, starts)
                self._add_half_sites(half_sites, anchor_index)
                return True
            self._failed_sites.append(MotifSites(len(self.motifs), starts, candidate.width, False))
            self.motifs.append(motif)
        return False

    def _split_candidate(self, candidate: Candidate, fit: BatchFit, model: JointModel) -> Dimer:
        """Replace a dimer with a variable spacer, or a mixture of motifs, with its parts."""
        previous = [motif.final.get_matrix() for motif in self.motifs if motif.is_significant]
        return resolve_dimer(self._context, candidate, fit, model, previous) or Dimer(
            *split_mixture(self._context, candidate, fit, model), []
        )

    def _compute_marginal_log_p(self, candidate: Candidate, threshold: float, starts: Int64Array) -> float:
        if self._observed is not self._unmasked:
            starts = self._observed.find_windows(candidate.motif.get_matrix(), threshold)
        return compute_marginal_log_p(self._dataset.observed or self._dataset, starts, candidate.direction)

    def _compute_log_p(
        self, candidate: Candidate, fit: BatchFit, threshold: float, starts: Int64Array
    ) -> float:
        """Return the corrected log p-value. The level starts at half, and halves after each failure."""
        if not self._dataset.testable or self._context.is_diffuse(candidate):
            return 0.0
        config = self._context.config
        correction = math.log(
            2 ** (1 + len(self._failed_sites)) * len(config.directions) * config.search_count
        )
        log_p = self._compute_marginal_log_p(candidate, threshold, starts)
        if log_p + correction > LOG_LEVEL and not self._unmasked.anchored:
            # Weak sites can be common in both classes, so the strongest are tried alone.
            threshold = select_site_threshold(fit, STRONG_SITE_MASS)
            starts = self._unmasked.find_windows(candidate.motif.get_matrix(), threshold)
            log_p = self._compute_marginal_log_p(candidate, threshold, starts)
        if log_p + correction > LOG_LEVEL:
            return 0.0
        conditional_log_p = compute_conditional_log_p(self._context, candidate, self.model)
        return min(max(log_p, conditional_log_p) + correction, 0.0)

    def _describe_motif(
        self,
        candidate: Candidate,
        fit: BatchFit,
        log_p: float,
        threshold: float,
        starts: Int64Array,
        is_repeat: bool,
    ) -> TestedMotif:
        """Refit a significant motif, and compare its sites with those of the earlier motifs."""
        context, data = self._context, self._unmasked.data
        objective = self.model.create_objective(candidate.direction)
        if self._dataset.has_hold_out and log_p <= LOG_LEVEL:
            fit = refit_motif(context, candidate, self.model.windows, objective)
            is_repeat = is_repeat or is_interspersed_repeat(fit, data)
        indices = data.find_sequence_indices(starts)
        is_target = objective.site_weights[indices] > 0
        centers = starts[is_target] + candidate.width // 2
        frequencies = context.estimate_frequencies(fit.get_counts())
        is_periodic = not self._unmasked.anchored and is_low_complexity(
            frequencies, context.residue_frequencies
        )
        is_repeat = not is_periodic and (is_repeat or self._lies_in_repeat(candidate, fit.batch, starts))
        # Among the requested motifs, a copy of a failed candidate must not take a row.
        previous = self._sites + self._failed_sites * bool(log_p > LOG_LEVEL)
        return TestedMotif(
            candidate,
            fit.batch,
            fit.get_counts(),
            log_p,
            threshold,
            None if is_repeat else find_parent(centers, previous, context.config.variant_site_fraction),
            is_repeat,
            is_periodic,
            np.count_nonzero(np.bincount(indices[is_target])).item()
            / max(np.count_nonzero(objective.site_weights).item(), 1),
        )

    def _lies_in_repeat(self, candidate: Candidate, final: MotifBatch, starts: Int64Array) -> bool:
        """Return whether the sites of `candidate` at `starts` are concentrated in a known repeat."""
        if not (repeats := [sites for sites in self._sites if sites.is_repeat]):
            return False
        data, objective = self._unmasked.data, self.model.create_objective(candidate.direction)
        indices = data.find_sequence_indices(starts)
        is_target = objective.site_weights[indices] > 0
        weights = self._context.compute_scores(final, self._unmasked)[indices[is_target]].clip(0)
        return lies_in_repeat(starts[is_target] + candidate.width // 2, weights, repeats, data, objective)

    def _mark_repeat_fragments(self) -> None:
        """Mark the motifs after the first that were found before the repeat in which they lie."""
        for sites in self._sites[1:]:
            motif = self.motifs[sites.motif_index]
            if not (motif.is_marked or motif.is_low_complexity):
                is_repeat = self._lies_in_repeat(motif.candidate, motif.final, sites.starts)
                self.motifs[sites.motif_index] = motif._replace(is_repeat=is_repeat)

    def _add_half_sites(self, half_sites: list[HalfSite], anchor_index: int) -> None:
        """Add those of the tested `half_sites` that are significant, and enriched without adjustment."""
        for candidate, fit, counts, log_p, is_variant in half_sites:
            threshold = select_site_threshold(fit, self._context.config.masked_posterior_mass)
            starts = self._unmasked.find_windows(candidate.motif.get_matrix(), threshold)
            if max(log_p, self._compute_marginal_log_p(candidate, threshold, starts)) <= LOG_LEVEL:
                # A half-site occurs at random in most sequences, so only its rare matches are masked.
                threshold = max(threshold, self._unmasked.median_count)
                starts = self._unmasked.find_windows(candidate.motif.get_matrix(), threshold)
                parent = anchor_index if is_variant else None
                self._add_motif(
                    TestedMotif(candidate, candidate.motif, counts, log_p, threshold, parent), starts
                )

    def _add_motif(self, motif: TestedMotif, starts: Int64Array) -> None:
        """Record a significant motif, mask its sites, and add its term to the model."""
        context, dataset, candidate = self._context, self._dataset, motif.candidate
        scores = (
            None
            if dataset.has_shuffled_negatives
            else context.compute_scores(candidate.motif, self._unmasked)
        )
        # Composition is part of what proteins bind in RNA. In DNA, it would rank codon patterns first.
        if scores is not None and dataset.scores is None and not dataset.data.alphabet.double_stranded:
            correlation = np.corrcoef(scores, dataset.response.targets)[0, 1]
            motif = motif._replace(marginal_gain=len(scores) * correlation**2 / 2)
        width = candidate.width
        if motif.is_repeat:
            starts, width = find_repeat_residues(starts, dataset.data), 1
        self._sites.append(MotifSites(len(self.motifs), starts, width, motif.is_repeat))
        self.motifs.append(motif)
        if motif.is_repeat:
            self._mark_repeat_fragments()
        if self._count_ranked() >= (context.config.requested_count or context.config.max_motif_count):
            return
        if dataset.has_shuffled_negatives and not motif.is_repeat:
            self.model = self.model.add_motif_against_shuffles(
                context, candidate, motif.mask_threshold, self._rng
            )
            return
        self.model = self.model.mask_sites(starts, width, self._rng)
        if scores is not None:
            self.model = self.model.add_term(scores, context.config.min_overlap)
