"""The options and the tuned parameters of a search."""

from deme._dataclasses import frozen_dataclass


@frozen_dataclass(kw_only=True)
class SearchConfig:
    """Options of one search, followed by its tuned parameters.

    The parameters were set on simulated sets: motifs planted in genomic and in random sequence. Scores and
    penalties are in nats, and sample sizes in residues.
    """

    min_width: int
    max_width: int
    oops: bool = False  # Whether every positive has a site, so that lambda = 1.
    directions: tuple[int, ...] = (1,)  # 1 searches for enriched motifs, and -1 for depleted motifs.
    requested_count: int | None = None  # The number of motifs to return, significant or not.
    search_count: int = 1  # The number of searches that share the significance level.

    # Forward selection.
    max_motif_count: int = 12
    sequences_per_motif: int = 2_000  # Sampled from each class of a large input, for each requested motif.
    max_failure_count: int = 3  # Candidates that may fail the test before the search stops.
    max_unreported_count: int = 5  # Further rounds for variants and repeats.
    masked_posterior_mass: float = 0.85  # Fraction of a motif's sites that later rounds cannot use.
    min_overlap: float = 0.25  # Fraction of the label variance that covariates must leave unexplained.
    variant_site_fraction: float = 0.6  # A motif with more of its sites on an earlier motif is its variant.

    # The test without a hold-out. See `compute_conditional_log_p`.
    null_tail_offset: float = 4.4
    null_tail_scale: float = 2

    # Seeds.
    initial_sample_size: int = 80_000
    sufficient_kmer_score: float = 30  # The sample grows until a k-mer has this log-likelihood ratio.
    control_ratio: int = 3  # Screening of a large set uses at most this many negatives per positive.
    screening_budget: float = 6e6  # Seeds times residues.
    seed_count_range: tuple[int, int] = (5, 36)
    seed_match_probability: float = 0.85  # Weight of a k-mer's residue in its column.
    substring_budget: float = 4e6  # Substrings times residues, for the seeds of a protein search.
    consensus_budget: float = 1.5e8  # The same, for the search with branching.
    substring_match_probability: float = 0.62

    # Fitting.
    generative_weight: float = 0.9  # Weight of G in the objective of a motif with few sites.
    generative_half_count: float = 60  # The number of sites that halves that weight.
    pruning_fraction: float = 0.03  # A fit skips windows with odds below this fraction of the window count.
    iteration_count: int = 3  # Per selection of windows.
    refinement_budget: float = 1.6e6  # Candidates times residues.
    candidate_count_range: tuple[int, int] = (2, 8)  # The maximum is halved once a motif is evident.
    min_score_ratio: float = 0.6  # A candidate is dropped below this fraction of the best score,
    score_margin: float = 18  # less this margin.
    min_refined_ratio: float = 0.8  # A seed is kept if its refinement is below this fraction of its score.
    refinement_round_count: int = 4
    refinement_sample_size: int = 300_000
    flank_width: int = 14  # Columns on each side into which a motif can grow in one round.
    duplicate_correlation: float = 0.7  # Candidates whose scores correlate more are one candidate.

    # Selection score.
    # G counts up to a multiple of (1 + positives / negatives) * F. The second is for unrelated proteins.
    generative_caps: tuple[float, float] = (2, 5)
    generative_site_count: float = 100  # With more sites, G counts in inverse proportion to them.
    spacer_probability: float = 0.2  # Prior probability that a column equals the background.
    width_penalties_per_site: tuple[float, float] = (0.0025, 0.0005)  # Times width ** 2: labels, scores.
    width_penalty: float = 0.4  # Times the width.
    min_squared_information: float = 9  # Noise is most easily fitted by a motif with less.
    min_reported_information: float = 1.3  # A matrix with less information describes composition.
    information_penalty: float = 0.28  # Times the square of what a motif lacks.
    complexity_weights: tuple[float, float] = (0.8, 0.4)  # Proteins, nucleotides.
    typical_width: int = 8
    excess_width_penalty: float = 1.5  # For each column of a nucleotide motif beyond `typical_width`.
    min_palindrome_correlation: float = 0.7  # From here to 1, the penalties for size decrease to 0.

    # Splitting.
    split_gain_per_site: float = 0.55  # A mixture must gain this much if its components are similar.
    split_correlation: float = 0.5  # Below this correlation, the components are different motifs.

    @property
    def has_fixed_width(self) -> bool:
        """Whether the user gave one width."""
        return self.min_width == self.max_width

    def compute_min_score(self, best_score: float, ratio: float) -> float:
        """Return the lowest selection score within `ratio` and `score_margin` of `best_score`."""
        return min(best_score, ratio * best_score) - self.score_margin

    def count_candidates(self, residue_count: int, is_resolved: bool) -> int:
        """Return the number of motifs to refine in a sample of `residue_count` residues."""
        min_count, max_count = self.candidate_count_range
        return int(
            min(max(self.refinement_budget // residue_count, min_count), max_count // (1 + is_resolved))
        )
