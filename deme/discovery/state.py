"""The inputs that all stages of one search share, and the motifs that they pass on."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from deme._arrays import Float64Array
from deme._dataclasses import frozen_dataclass
from deme.dataset.labeled_sequences import LabeledSequences
from deme.discovery.config import SearchConfig
from deme.model.background import Background
from deme.model.dirichlet import DirichletMixture, create_default_prior
from deme.model.motif_batch import BatchFit, MotifBatch
from deme.model.position_profile import PositionProfile, fit_profile
from deme.model.window_set import WindowSet
from deme.stats.response import Objective

# The objective of each direction of a search.
type Objectives = dict[int, Objective]


@frozen_dataclass()
class SearchContext:
    """The configuration, background and priors of a search.

    Attributes
    ----------
    config : SearchConfig
    background : MarkovBackground or PositionalBackground
    mixture : DirichletMixture or None
        The column prior of the user, or the bundled prior for proteins.
    profile_length : int
        Length of the longest sequence.
    has_hold_out : bool
        Whether there are enough data for a test set, and so to fit each motif's intercept, gamma and beta.
    has_unrelated_proteins : bool
        See `Dataset`. The background model then fits well, so G is more reliable.
    """

    config: SearchConfig
    background: Background
    mixture: DirichletMixture | None
    profile_length: int
    has_hold_out: bool
    has_unrelated_proteins: bool = False

    @cached_property
    def residue_frequencies(self) -> Float64Array:
        """The background frequencies, averaged over positions."""
        return self.background.column_frequencies.mean(0)

    @property
    def complexity_weight(self) -> float:
        """The weight of a matrix's complexity penalty in the selection score."""
        return self.config.complexity_weights[len(self.residue_frequencies) == 4]

    @cached_property
    def screening_prior(self) -> DirichletMixture:
        """A prior with few components, which is cheap enough for many seeds."""
        return create_default_prior(self.residue_frequencies)

    @cached_property
    def prior(self) -> DirichletMixture:
        """The prior of the final fits."""
        if self.mixture is None:
            return self.screening_prior
        return self.mixture.add_spacer_components(self.residue_frequencies)

    def estimate_frequencies(self, counts: Float64Array) -> Float64Array:
        """Return the posterior mean of the columns with these `counts`, without shrinkage to a spacer."""
        pseudocounts = 2 * self.residue_frequencies
        if self.mixture is not None:
            pseudocounts = self.prior.compute_posterior(counts, self.residue_frequencies, 1e-300)[1]
        return (counts + pseudocounts) / (counts + pseudocounts).sum(-1, keepdims=True)

    def compute_information(self, candidate: Candidate) -> float:
        """Return the relative entropy of the candidate's matrix to the background, in nats.

        The columns of an alignment can themselves be rich in the motif, so its pooled residues count too.
        """
        matrix, backgrounds = (
            candidate.motif.get_matrix(),
            (self.background.column_frequencies, self.residue_frequencies),
        )
        return max(float(np.vdot(matrix, np.log(matrix / background))) for background in backgrounds)

    def is_diffuse(self, candidate: Candidate) -> bool:
        """Return whether the candidate's matrix has too little information to be more than a composition."""
        return self.compute_information(candidate) < self.config.min_reported_information

    def compute_min_odds(self, windows: WindowSet) -> float:
        """Return the odds below which a fit skips one of `windows`."""
        return max(1, self.config.pruning_fraction * windows.median_count)

    def compute_scores(self, motif: MotifBatch, windows: WindowSet) -> Float64Array:
        """Return z of one `motif` in each sequence, as a fit computes it."""
        return motif.compute_scores(windows, self.compute_min_odds(windows))

    def fit_batch(
        self,
        batch: MotifBatch,
        windows: WindowSet,
        objective: Objective,
        iteration_count: int,
        flank_width: int = 0,
        lists_sites: bool = False,
    ) -> BatchFit:
        """Call `MotifBatch.fit` with the settings of this search."""
        config = self.config
        if config.oops:
            batch.parameters[:, 0] = 1
        site_counts = batch.parameters[:, 0] * objective.site_weight_total
        return batch.fit(
            windows,
            objective,
            min_odds=self.compute_min_odds(windows),
            iteration_count=iteration_count,
            generative_weights=config.generative_weight / (1 + site_counts / config.generative_half_count),
            fits_coefficients=self.has_hold_out or not objective.is_binary,
            fits_site_probability=not config.oops,
            flank_width=0 if windows.anchored else flank_width,
            lists_sites=lists_sites,
        )

    def fit_profile(self, fit: BatchFit, data: LabeledSequences, index: int = 0) -> PositionProfile | None:
        """Select the position profile of one motif of `fit`, which lists its sites in `data`."""
        width, current = int(fit.batch.widths[index]), fit.batch.profiles[index]
        return fit_profile(
            fit.get_sites(index), data.offsets, width, self.profile_length, 1 + data.both_strands, current
        )


class Candidate(NamedTuple):
    """A fitted motif that has not been tested.

    Attributes
    ----------
    motif : MotifBatch
        A batch of one.
    score : float
        The selection score, in nats.
    conditional : float
        The increase in F, in nats.
    penalty : float
        The complexity penalty before its weight in `score`, in nats.
    is_frozen : bool
        Whether further iterations would degrade the matrix: it is a mixture component, or a consensus string.
    direction : int
        1 if the motif raises the response, and -1 if it lowers it.
    is_half_site : bool
        Whether it is half of a dimer with a variable spacer, and must not grow into the other half.
    """

    motif: MotifBatch
    score: float
    conditional: float
    penalty: float
    is_frozen: bool = False
    direction: int = 1
    is_half_site: bool = False

    @property
    def width(self) -> int:
        """The number of columns of the motif."""
        return int(self.motif.widths[0])

    def compute_overfit(self, context: SearchContext) -> float:
        """Return the fraction of the gain that the penalty attributes to fitting."""
        gain = self.score + context.complexity_weight * self.penalty
        return self.penalty / max(gain, self.conditional, 1e-9)
