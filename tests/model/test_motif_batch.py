"""`MotifBatch.fit` against the objective in plain NumPy."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_expit, logit, softmax

from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.kernels import list_instruction_sets
from deme.model.background import MarkovBackground, PositionalBackground
from deme.model.motif_batch import COEFFICIENT_PENALTY, MotifBatch
from deme.model.position_profile import PositionProfile
from deme.model.window_set import WindowSet
from deme.stats.response import LabelResponse, Objective
from tests import reference

# Around the widths of the motifs and of the vectors.
LENGTHS = [0, 2, 3, 8, 9, 15, 16, 17, 0, 31, 32, 33, 63, 64, 65, 200, 49, 50, 51, 0]
BACKGROUNDS = [(DNA, 0), (DNA, 1), (DNA, 2), (RNA, 0), (RNA, 2), (PROTEIN, 0)]


class Problem:
    """Random sequences, of which most positives have a site of `matrix`."""

    def __init__(self, alphabet=DNA, order=0, width=7, lengths=LENGTHS, is_aligned=False):
        self.rng = rng = np.random.default_rng(0)
        size, self.is_aligned = alphabet.size, is_aligned
        self.sequences = reference.generate_codes(rng, lengths, np.full(size, 1 / size), unknown=0.01)
        self.matrix = 0.8 * np.eye(size)[rng.integers(size, size=width)] + 0.2 / size
        for codes in self.sequences[::2]:
            if len(codes) >= width and rng.random() < 0.7:
                start = rng.integers(len(codes) - width + 1)
                codes[start : start + width] = (self.matrix.cumsum(1) < rng.random((width, 1))).sum(1)
        self.sequences[-5][:] = size
        self.data = reference.create_labeled_sequences(
            alphabet, alphabet.double_stranded and not is_aligned, self.sequences
        )
        if is_aligned:
            self.frequencies = rng.dirichlet([20] * size, width)
        else:
            self.frequencies = reference.generate_kmer_frequencies(rng, alphabet, order)
        self.windows = WindowSet(
            self.data, (PositionalBackground if is_aligned else MarkovBackground)(self.frequencies)
        )
        self.objective = LabelResponse(self.data.labels).create_objective(rng.normal(0, 0.5, len(lengths)), 1)

    def create_batch(self, matrix=None, site_probability=0.4, profile=None):
        matrix = self.matrix if matrix is None else matrix
        batch = MotifBatch.create(
            matrix[None],
            np.array([len(matrix)]),
            np.full(matrix.shape, 0.5),
            site_probability,
            self.objective,
        )
        return replace(batch, profiles=(profile,))

    def create_profile(self, anchor):
        return PositionProfile(self.rng.uniform(0.2, 3, (2, self.data.lengths.max() + 3)), anchor)

    def fit_batch(self, batch, **options):
        return batch.fit(self.windows, self.objective, **{"min_odds": 0, **options})

    def compute_mean_odds(self, matrix, profile=None):
        if self.is_aligned:
            return reference.compute_aligned_odds(self.sequences, matrix, self.frequencies)
        return reference.compute_mean_odds(
            self.sequences, matrix, self.frequencies, self.data.both_strands, profile
        )

    def compute_likelihoods(self, matrix, parameters, profile=None):
        """Return F and G."""
        (site_probability, intercept, gamma, beta), objective = parameters, self.objective
        scores = reference.compute_log_ratios(self.compute_mean_odds(matrix, profile), site_probability)
        logits = intercept + gamma * objective.offsets + beta * scores
        terms = objective.targets * log_expit(logits) + (1 - objective.targets) * log_expit(-logits)
        return objective.precision * terms.sum(), objective.site_weights @ scores

    def compute_log_posterior(self, matrix, parameters, profile, generative_weight):
        conditional, generative = self.compute_likelihoods(matrix, parameters, profile)
        log_prior = 0.5 * np.log(matrix).sum() + 0.5 * np.log(parameters[0] * (1 - parameters[0]))
        return (1 - generative_weight) * conditional + generative_weight * generative + log_prior


def assert_matches_deme(problem, site_probability):
    batch, objective = problem.create_batch(site_probability=site_probability), problem.objective
    fit, mu = problem.fit_batch(batch), problem.compute_mean_odds(problem.matrix)
    with np.errstate(divide="ignore"):
        expected = reference.compute_conditional_likelihood(
            mu, problem.data.labels, site_probability, expit(objective.offsets)
        )
    assert fit.conditional[0] + objective.null_log_likelihood == pytest.approx(expected, rel=1e-6, abs=1e-4)
    assert_array_equal(fit.batch.matrices, batch.matrices)


@pytest.mark.parametrize(("alphabet", "order"), BACKGROUNDS)
@pytest.mark.parametrize("width", [3, 8, 9, 50])
def test_objective_without_extensions_is_the_published_one(instruction_set, alphabet, order, width):
    assert_matches_deme(Problem(alphabet, order, width), 0.3)


@pytest.mark.parametrize("alphabet", [DNA, PROTEIN])
def test_objective_of_the_oops_model_is_the_published_one(instruction_set, alphabet):
    assert_matches_deme(Problem(alphabet, width=5), 1)


@pytest.mark.parametrize("alphabet", [DNA, PROTEIN])
@pytest.mark.parametrize("width", [3, 8, 15])
def test_objective_of_aligned_sequences_is_the_published_one(instruction_set, alphabet, width):
    assert_matches_deme(Problem(alphabet, 0, width, [width] * 41, is_aligned=True), 0.6)


@pytest.mark.parametrize(("alphabet", "order"), BACKGROUNDS)
def test_each_motif_of_a_batch_has_its_own_width_profile_and_coefficients(instruction_set, alphabet, order):
    problem = Problem(alphabet, order)
    rng, count = problem.rng, len(LENGTHS)
    # Sequences without a window are pooled by offset, which is exact for offsets this far apart.
    offsets = rng.integers(-4, 5, count) / 2
    problem.objective = Objective(rng.random(count), offsets, rng.random(count), 3.5, False)
    profiles = [None, *map(problem.create_profile, (0, 0.5, 1))]
    batch = MotifBatch.concatenate(
        [
            problem.create_batch(rng.dirichlet([2] * alphabet.size, width), profile=profile)
            for width, profile in zip((6, 3, 11, 8, 17), [*profiles, profiles[1]], strict=True)
        ]
    )
    batch.parameters[:] = rng.uniform(0.1, 0.9, (5, 4))
    fit = problem.fit_batch(batch)
    for index, (parameters, profile) in enumerate(zip(batch.parameters, batch.profiles, strict=True)):
        matrix = batch.get_matrix(index)
        likelihoods = fit.conditional[index] + problem.objective.null_log_likelihood, fit.generative[index]
        assert_allclose(likelihoods, problem.compute_likelihoods(matrix, parameters, profile), atol=1e-4)
        expected = reference.compute_log_ratios(problem.compute_mean_odds(matrix, profile), parameters[0])
        assert_allclose(fit.scores[index], expected, atol=1e-5)


@pytest.mark.parametrize("alphabet", [DNA, PROTEIN])
def test_generative_likelihood_is_relative_to_the_mean_odds_of_the_controls(instruction_set, alphabet):
    problem = Problem(alphabet, lengths=[30] * 200)
    labels = np.arange(200) % 4 == 0
    problem.objective = LabelResponse(labels).create_objective(np.zeros(200), 1)
    mu = problem.compute_mean_odds(problem.matrix)
    control_mean = (mu[~labels].clip(max=200).sum() + 300) / (150 + 300)
    assert control_mean > 2
    expected = reference.compute_log_ratios(mu[labels] / control_mean, 0.4).sum()
    assert problem.fit_batch(problem.create_batch()).generative[0] == pytest.approx(expected)


@pytest.mark.parametrize("texts", [["", ""], ["NNNNNNNN", "NN"], ["", "ACG", "NNNNNNNN", "ACNGTNA"]])
@pytest.mark.parametrize("min_odds", [0, 3])
def test_sequences_without_a_window_have_the_odds_of_no_site(instruction_set, texts, min_odds):
    data = reference.create_labeled_sequences(DNA, True, [*map(DNA.encode, texts)])
    objective = LabelResponse(data.labels).create_objective(np.zeros(len(data)), 1)
    windows = WindowSet(data, MarkovBackground(np.full(4, 0.25)))
    fit = (
        Problem()
        .create_batch()
        .fit(windows, objective, min_odds=min_odds, iteration_count=2, lists_sites=True)
    )
    # An exact fit gives them mean odds 1. Otherwise they equal sequences whose windows were all skipped.
    expected = reference.compute_log_ratios(0.01 if min_odds else 1, fit.batch.parameters[0, 0])
    assert_allclose(fit.scores[0], expected, atol=1e-5)
    assert fit.conditional[0] <= 1e-5
    assert not fit.counts.any()
    assert not len(fit.get_sites().starts)


def create_fitting_problem(kind):
    problem = {
        "dna": lambda: Problem(DNA, 2, 7, [30, 31, 40] * 40),
        "rna": lambda: Problem(RNA, 0, 6, [30] * 120),
        "protein": lambda: Problem(PROTEIN, 0, 3, [25] * 120),
        "aligned": lambda: Problem(DNA, 0, 5, [5] * 200, is_aligned=True),
    }[kind]()
    profile = problem.create_profile(0.5) if kind == "dna" else None
    return problem, problem.create_batch(0.6 * problem.matrix + 0.4 / problem.matrix.shape[1], 0.3, profile)


each_kind = pytest.mark.parametrize("kind", ["dna", "rna", "protein", "aligned"])


@each_kind
@pytest.mark.parametrize("generative_weight", [0, 0.5, 1])
def test_iterations_ascend_to_a_point_with_zero_gradient(kind, generative_weight):
    problem, batch = create_fitting_problem(kind)
    profile, weights = batch.profiles[0], np.array([generative_weight], float)
    batches = [
        problem.fit_batch(batch, iteration_count=count, generative_weights=weights).batch
        for count in (0, 1, 2, 3, 4, 400)
    ]
    values = [
        problem.compute_log_posterior(item.get_matrix(), item.parameters[0], profile, generative_weight)
        for item in batches
    ]
    assert values[0] < min(values[1:])
    assert values[-1] > max(values[:-1])
    # There is no line search, so a single step on F alone can overshoot.
    if generative_weight:
        assert (np.diff(values) > 0).all()

    def compute_derivative(fitted, direction):
        trials = [
            problem.compute_log_posterior(
                softmax(np.log(fitted.get_matrix()) + step * direction[1:].reshape(problem.matrix.shape), 1),
                [expit(logit(fitted.parameters[0, 0]) + step * direction[0]), 0, 1, 1],
                profile,
                generative_weight,
            )
            for step in (1e-5, -1e-5)
        ]
        return (trials[0] - trials[1]) / 2e-5

    direction = problem.rng.normal(size=1 + problem.matrix.size)
    assert abs(compute_derivative(batches[0], direction)) > 0.02
    assert compute_derivative(batches[-1], direction) == pytest.approx(0, abs=1e-3)


@each_kind
def test_fitted_coefficients_maximize_the_penalized_likelihood(kind):
    problem, batch = create_fitting_problem(kind)
    problem.objective = replace(problem.objective, precision=2.0)
    fit = problem.fit_batch(batch, iteration_count=400, fits_coefficients=True)
    coefficients, objective = fit.batch.parameters[0, 1:], problem.objective
    design = np.array([np.ones(len(problem.data)), objective.offsets, fit.scores[0]])
    gradient = objective.precision * design @ (objective.targets - expit(coefficients @ design))
    gradient -= COEFFICIENT_PENALTY * (coefficients - [0, 1, 1])
    assert coefficients[2] <= 1.002
    # At its upper bound of 1, beta can keep a positive derivative.
    gradient[2] = min(gradient[2], 0) if coefficients[2] >= 0.999 else gradient[2]
    assert_allclose(gradient, 0, atol=1e-3)


def test_site_probability_can_be_fixed():
    problem, batch = create_fitting_problem("rna")
    fitted = problem.fit_batch(batch, iteration_count=3, fits_site_probability=False).batch
    assert_array_equal(fitted.parameters, batch.parameters)
    assert np.abs(fitted.matrices - batch.matrices).max() > 0.05


@pytest.mark.parametrize("alphabet", [DNA, RNA, PROTEIN])
def test_pruning_changes_the_mean_odds_by_at_most_the_threshold(instruction_set, alphabet):
    problem = Problem(alphabet, 0, 9, [100] * 60)
    mu = np.exp(problem.fit_batch(problem.create_batch(site_probability=1), min_odds=3).scores[0])
    odds = [
        reference.compute_window_odds(codes, problem.matrix, problem.frequencies, problem.data.both_strands)
        for codes in problem.sequences
    ]
    lower_bounds = np.array([(item * (item >= 3)).sum() / max(item.size, 1) for item in odds])
    assert (mu >= lower_bounds * (1 - 1e-5)).all()
    assert (mu <= problem.compute_mean_odds(problem.matrix) * (1 + 1e-5) + 0.011).all()


@pytest.mark.parametrize("alphabet", [DNA, RNA, PROTEIN])
def test_pooling_the_sequences_without_a_selected_window_keeps_the_likelihood(instruction_set, alphabet):
    problem = Problem(alphabet, 0, 8, [20] * 6_000)
    # Offsets that predict the labels, as those of a fitted model do.
    offsets = problem.rng.normal(np.where(problem.data.labels, 1, -1), np.sqrt(2))
    problem.objective = objective = LabelResponse(problem.data.labels).create_objective(offsets, 1)
    fit = problem.fit_batch(problem.create_batch(), min_odds=50, iteration_count=3, fits_coefficients=True)
    intercept, gamma, beta = fit.batch.parameters[0, 1:]
    assert (fit.scores[0] == fit.scores[0].min()).mean() > 0.5
    logits = intercept + gamma * offsets + beta * fit.scores[0]
    expected = log_expit(np.where(problem.data.labels, logits, -logits)).sum() - objective.null_log_likelihood
    assert fit.conditional[0] == pytest.approx(expected, abs=0.5)


@pytest.mark.parametrize(("alphabet", "order"), BACKGROUNDS)
def test_scores_with_a_threshold_equal_those_of_a_fit(instruction_set, alphabet, order):
    problem = Problem(alphabet, order)
    batch = problem.create_batch(profile=problem.create_profile(0.5))
    assert_array_equal(
        batch.compute_scores(problem.windows, 3), problem.fit_batch(batch, min_odds=3).scores[0]
    )


def test_counts_are_oriented_and_stop_at_the_ends_of_their_sequence(instruction_set):
    texts = ["TTACCGAG", "CNTTCGGTAC", "ACCGA"]
    data = reference.create_labeled_sequences(DNA, True, [*map(DNA.encode, texts)])
    matrix = np.eye(4)[DNA.encode("ACCGA")] * (1 - 4e-6) + 1e-6
    objective = Objective(np.ones(3), np.zeros(3), np.array([1, 0.5, 0.25]))
    batch = MotifBatch.create(matrix[None], np.array([5]), matrix, 1, objective)
    fit = batch.fit(
        WindowSet(data, MarkovBackground(np.full(4, 0.25))),
        objective,
        min_odds=0,
        flank_width=2,
        lists_sites=True,
    )
    rows = [np.eye(5)[DNA.encode(text), :4] for text in ("TTACCGAGN", "GTACCGAAN", "NNACCGANN")]
    assert_allclose(fit.counts[0], np.tensordot(objective.site_weights, rows, 1), atol=1e-4)
    sites = fit.get_sites()
    assert np.transpose(sites[:3]).tolist() == [[2, 0, 0], [11, 1, 1], [18, 2, 0]]
    assert_allclose([sites.weights, sites.odds], [objective.site_weights, [4**5] * 3], rtol=1e-4)


def test_sampled_sites_keep_the_total_posterior_probability():
    problem = Problem(DNA, 1, 7, [80] * 400)
    fit = problem.fit_batch(problem.create_batch(), lists_sites=True)
    mu, sites = problem.compute_mean_odds(problem.matrix), fit.get_sites()
    expected = (0.4 * mu / (0.6 + 0.4 * mu)) @ problem.objective.site_weights
    assert sites.weights.sum() == pytest.approx(expected, abs=0.03)
    assert_allclose(fit.get_counts().sum(1), expected, atol=0.03)
    assert problem.data.labels[sites.sequence_indices].all()


@pytest.mark.parametrize(("alphabet", "order"), [(DNA, 2), (RNA, 1), (PROTEIN, 0)])
def test_result_does_not_depend_on_instruction_set_threads_or_other_motifs(monkeypatch, alphabet, order):
    problem = Problem(alphabet, order, 9, [101] * 150)
    others = [problem.create_batch(problem.rng.dirichlet([1] * alphabet.size, width)) for width in (4, 13, 6)]
    results = set()
    for name in list_instruction_sets():
        monkeypatch.setenv("DEME_SIMD", name)
        for threads in 1, 2, 4:
            problem.windows = replace(problem.windows, data=replace(problem.data, threads=threads))
            batch = MotifBatch.concatenate([problem.create_batch(), *others[: threads - 1]])
            fit = problem.fit_batch(batch, min_odds=2, iteration_count=3, fits_coefficients=True)
            arrays = (
                fit.batch.get_matrix(),
                fit.batch.parameters[0],
                fit.conditional[0],
                fit.scores[0],
                fit.get_counts(),
            )
            results.add(b"".join(array.tobytes() for array in arrays))
    assert len(results) == 1


def test_one_motif_in_a_large_set_does_not_depend_on_threads(instruction_set):
    problem = Problem(DNA, 2, 7, [4_001] * 210)
    batch, results = problem.create_batch(profile=problem.create_profile(0.5)), set()
    for threads in 1, 2, 3:
        problem.windows = replace(problem.windows, data=replace(problem.data, threads=threads))
        fit = problem.fit_batch(batch, min_odds=2, iteration_count=1)
        starts = problem.windows.find_windows(problem.matrix, 2)
        assert len(starts) > 12_000
        results.add(b"".join(array.tobytes() for array in (fit.counts, fit.scores, fit.conditional, starts)))
    assert len(results) == 1
