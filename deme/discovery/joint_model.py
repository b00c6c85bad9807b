"""The joint model during forward selection: covariates and the motifs so far, in one linear predictor."""

import logging
from dataclasses import replace
from functools import cached_property
from random import Random
from typing import Self

import numpy as np

from deme._arrays import Float32Array, Float64Array, Int64Array
from deme.dataset.split import Dataset, compute_overlap
from deme.discovery.state import Candidate, SearchContext
from deme.model.background import Background
from deme.model.motif_batch import BatchFit, MotifBatch
from deme.model.window_set import WindowSet
from deme.stats.regression import join_features
from deme.stats.response import LogPFunction, Objective

logger = logging.getLogger(__name__)

MIN_SEQUENCES_PER_FEATURE = 20


class JointModel:
    """The state that the search for the next motif is conditioned on.

    Attributes
    ----------
    dataset : Dataset
    windows : WindowSet
        The sequences of `dataset`, with the sites of the motifs so far masked.
    features : ndarray, shape (n, p)
        The covariates, then z of each motif.
    logits : ndarray, shape (n,)
        The linear predictor, fitted to the training sequences.
    """

    def __init__(
        self, dataset: Dataset, windows: WindowSet, features: Float32Array, logits: Float64Array
    ) -> None:
        self.dataset, self.windows, self.features, self.logits = dataset, windows, features, logits
        self._objectives: dict[tuple[int, int, int], Objective] = {}

    @classmethod
    def create(cls, dataset: Dataset, background: Background) -> Self:
        """Return the model without motifs."""
        return cls(dataset, WindowSet(dataset.data, background), dataset.covariates, dataset.covariate_logits)

    @cached_property
    def training_windows(self) -> WindowSet:
        """The training sequences of `windows`."""
        return self.windows.get_head(self.dataset.training_count)

    @cached_property
    def test_windows(self) -> WindowSet:
        """The test sequences of `windows`."""
        if not self.dataset.has_hold_out:
            return self.windows
        return replace(
            self.windows, data=self.windows.data.get_slice(self.dataset.test_start, len(self.logits))
        )

    @cached_property
    def compute_test_log_p(self) -> LogPFunction:
        """The test of a fixed motif's z in the test sequences."""
        start = self.dataset.test_start
        logits, response = self.logits[start:], self.dataset.response.take(slice(start, None))
        # In a small set, the covariates would absorb a motif by chance.
        is_large = len(logits) >= MIN_SEQUENCES_PER_FEATURE * self.features.shape[1]
        features = self.features[start:] if is_large else logits[:, None]
        # The labels of a positive and its shuffles are permuted uniformly, whatever the model predicts.
        logits = logits * (not self.dataset.has_shuffled_negatives)
        return response.create_test(features, logits, self.dataset.assign_strata(self.logits, start))

    def create_objective(self, direction: int, start: int = 0, stop: int | None = None) -> Objective:
        """Return the objective of a new motif in the sequences from index `start` to `stop`."""
        key = direction, start, len(self.logits) if stop is None else stop
        if key not in self._objectives:
            indices = slice(start, stop)
            response = self.dataset.response.take(indices)
            self._objectives[key] = response.create_objective(self.logits[indices], direction)
        return self._objectives[key]

    def create_training_objective(self, direction: int) -> Objective:
        """Return the objective of a new motif in the training sequences."""
        return self.create_objective(direction, 0, self.dataset.training_count)

    def evaluate_motif(self, context: SearchContext, motif: MotifBatch, direction: int) -> BatchFit:
        """Return the statistics and the sites of a fixed `motif` in the training sequences."""
        objective = self.create_training_objective(direction)
        return context.fit_batch(motif, self.training_windows, objective, 0, lists_sites=True)

    def mask_sites(self, starts: Int64Array, width: int, rng: Random) -> Self:
        """Return the model in which later motifs cannot use the windows of `width` residues at `starts`."""
        data = self.dataset.design.mask_sites(self.windows.data, starts, width, rng)
        model = type(self)(self.dataset, WindowSet(data, self.windows.background), self.features, self.logits)
        if not self.windows.anchored:
            return model
        # A masked sequence has no window, which by itself says something about its class.
        return model.add_term(np.bincount(model.windows.segments[:, 2], minlength=len(data)).astype(float), 0)

    def add_motif_against_shuffles(
        self, context: SearchContext, candidate: Candidate, threshold: float, rng: Random
    ) -> Self:
        """Mask the windows of `candidate` from the odds `threshold`, and add a term for its weaker sites.

        The new shuffles share their positive's masks, so they differ only in those sites.
        """
        motif, objective = candidate.motif, self.create_objective(candidate.direction)
        starts = self.windows.find_windows(motif.get_matrix(), threshold)
        if candidate.direction > 0 and not self.windows.anchored:
            # A site that is left would predict its positive, which then has little weight in the search.
            sites = context.fit_batch(motif, self.windows, objective, 0, lists_sites=True).get_sites()
            starts = np.append(starts, sites.starts[sites.weights > 0.5])
        model = self.mask_sites(starts, candidate.width, rng)
        scores = context.compute_scores(motif, model.windows)
        # Shuffling creates new sites of a frequent motif. A term for those would separate the classes.
        is_associated = (scores - scores.mean()) @ objective.targets > 0
        return model.add_term(scores, context.config.min_overlap) if is_associated else model

    def add_term(self, values: Float64Array, min_overlap: float) -> Self:
        """Return the model with one more feature, and with all coefficients refitted.

        Parameters
        ----------
        values : ndarray, shape (n,)
            Usually z of a motif.
        min_overlap : float
            A feature that leaves less of the labels' variance is not added. Conditional on it, the labels
            would hold no information about further motifs.
        """
        features = join_features(self.features, self.dataset.design.standardize_features(values[:, None]))
        logits = self.dataset.fit_logits(features)
        if self.dataset.scores is None and compute_overlap(logits) < min_overlap:
            logger.debug("the motif separates the classes, so it is masked but not conditioned on")
            return self
        return type(self)(self.dataset, self.windows, features, logits)
