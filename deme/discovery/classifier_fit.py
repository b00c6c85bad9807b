"""The final joint fit of all terms, which gives the model that `predict` applies."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deme._arrays import Float64Array
from deme.dataset.covariates import count_composition, has_composition
from deme.dataset.split import Dataset
from deme.discovery.ranking import TestedMotif
from deme.discovery.state import SearchContext
from deme.model.classifier import Classifier, MotifTerm
from deme.model.kmer_terms import KmerTerm, fit_kmer_terms
from deme.model.position_profile import PositionProfile
from deme.model.window_set import WindowSet
from deme.stats.regression import RIDGE_PENALTY, compute_logistic, compute_logits, fit_logistic, join_features
from deme.stats.response import PREDICTION_RANKED_COUNT, ScoreResponse
from deme.stats.roc import compute_shrinkage_factor

# Limits on the sequences of the fit. Shuffles differ from their positives only in the motifs, so need fewer.
MAX_SAMPLE_SIZE, MAX_SHUFFLED_SAMPLE_SIZE = 1_500_000, 400_000
MAX_LABELED_SEQUENCE_COUNT = 12_000
# Prior precision of the coefficient of a standardized composition feature.
COMPOSITION_PENALTY = 10
# Lengths this close to those of the training sequences have the training geometry.
LENGTH_TOLERANCE = 0.1
LINK_POINT_COUNT = 24


def fit_classifier(
    context: SearchContext,
    dataset: Dataset,
    motifs: Sequence[TestedMotif],
    has_composition_gap: bool,
    class_ratio: float,
) -> Classifier:
    """Refit `motifs` together on unmasked sequences, and add the composition and k-mer terms.

    Parameters
    ----------
    context : SearchContext
    dataset : Dataset
    motifs : sequence of TestedMotif
        In the order of the result.
    has_composition_gap : bool
        Whether composition is significant. Without a hold-out, that of nucleotides is a term only if so.
    class_ratio : float
        Positives per negative in the input, to which the intercept is adjusted.
    """
    is_confounded, dataset = dataset.observed is not None, dataset.observed or dataset
    data = dataset.data.get_head(
        MAX_SHUFFLED_SAMPLE_SIZE if dataset.has_shuffled_negatives else MAX_SAMPLE_SIZE
    )
    if dataset.scores is None and len(data) > MAX_LABELED_SEQUENCE_COUNT:
        data = data.get_slice(0, MAX_LABELED_SEQUENCE_COUNT)
    response = dataset.response
    if dataset.scores is not None:
        response = ScoreResponse.from_scores(dataset.scores, PREDICTION_RANKED_COUNT)
    windows, response = WindowSet(data, context.background), response.take(slice(len(data)))
    lengths, targets = dataset.data.lengths, response.targets
    tolerance = 0 if windows.anchored else LENGTH_TOLERANCE
    length_range = (
        max(int(lengths.min() * (1 - tolerance)), 1),
        max(int(context.profile_length * (1 + tolerance)), 1),
    )

    # Columns: z of each motif, the log length, then the composition.
    batches = [motif.final for motif in motifs]
    uses_composition = (
        has_composition(data)
        and not dataset.has_shuffled_negatives
        and (dataset.has_hold_out or has_composition_gap or not data.alphabet.is_nucleotide)
    )
    counts = count_composition(data) if uses_composition else np.empty((len(data), 0))
    log_lengths = np.log(data.lengths.clip(*length_range)) * (dataset.scores is not None)
    # Motifs that will be refitted get their exact z then.
    refits_motifs = dataset.has_hold_out and not is_confounded and bool(motifs)
    scores = [
        batch.compute_scores(windows, context.compute_min_odds(windows) * refits_motifs) for batch in batches
    ]
    features = join_features(*scores, log_lengths, counts / counts.sum(1, keepdims=True).clip(1))
    dispersion = 1 / response.estimate_precision(
        np.full(len(data), np.log((targets.mean() + 1e-9) / (1 - targets.mean() + 1e-9)))
    )
    penalties = dispersion * np.concatenate(
        [
            np.full(len(motifs) + 1, RIDGE_PENALTY),
            COMPOSITION_PENALTY * features[:, len(motifs) + 1 :].var(0) + 1e-9,
        ]
    )
    coefficients = fit_logistic(features, targets, penalties=penalties)

    if refits_motifs:
        # Block coordinate ascent: the other terms are the offsets of each motif's fit.
        logits = compute_logits(features, coefficients)
        for index, motif in enumerate(motifs):
            offsets = logits - coefficients[1 + index] * features[:, index]
            objective = response.create_objective(offsets, motif.candidate.direction)
            batch = batches[index].take([0])
            batch.parameters[0, 1:] = 0, 1, np.clip(abs(coefficients[1 + index]), 1e-3, 1)
            fit = context.fit_batch(
                batch, windows, objective, context.config.iteration_count + 1, lists_sites=True
            )
            profile = batch.profiles[0] and context.fit_profile(fit, data)
            batches[index] = replace(fit.batch, profiles=(profile,))
            features[:, index] = batches[index].compute_scores(windows)
            initial = np.array([0, 1, coefficients[1 + index]])
            refitted = fit_logistic(join_features(offsets, features[:, index]), targets, 0, 1e-3, initial)
            logits = refitted[0] + refitted[1] * offsets + refitted[2] * features[:, index]
            coefficients *= refitted[1]
            coefficients[[0, 1 + index]] = coefficients[0] + refitted[0], refitted[2]
        coefficients = fit_logistic(features, targets, 0, penalties, coefficients)
    elif not dataset.has_hold_out:
        # A matrix that was fitted to few sequences separates them better than it will separate others.
        coefficients[1 : 1 + len(motifs)] *= [
            compute_shrinkage_factor(motif.candidate.compute_overfit(context)) for motif in motifs
        ]
        coefficients[0] = fit_logistic(features[:, :0], targets, features @ coefficients[1:])[0]

    intercept, logits = coefficients[0], compute_logits(features, coefficients)
    terms = (
        [KmerTerm(1 + data.alphabet.is_nucleotide, coefficients[None, 2 + len(motifs) :])]
        if uses_composition
        else []
    )
    if dataset.has_hold_out and not dataset.has_shuffled_negatives:
        validated, shift, logits = fit_kmer_terms(
            data, targets, logits, response.estimate_precision(logits), windows.anchored
        )
        terms, intercept = terms + validated, intercept + shift
    if dataset.scores is None:
        intercept += np.log(class_ratio * (data.negative_count + 0.5) / (data.positive_count + 0.5))
    return Classifier(
        alphabet=data.alphabet,
        both_strands=data.both_strands,
        background=context.background,
        motifs=tuple(
            MotifTerm(
                f"motif_{index + 1}",
                batch.get_matrix(),
                float(batch.parameters[0, 0]),
                float(coefficients[1 + index]),
                _extend_profile(batch.profiles[0], length_range[1]),
            )
            for index, batch in enumerate(batches)
        ),
        intercept=float(intercept),
        kmer_terms=tuple(terms),
        length_range=length_range,
        length_coefficient=float(coefficients[1 + len(motifs)]),
        link=None if dataset.scores is None else fit_link(logits, dataset.scores[: len(data)]),
    )


def fit_link(logits: Float64Array, scores: Float64Array) -> Float64Array:
    """Fit an increasing, piecewise linear function from `logits` to the mean score.

    Returns
    -------
    ndarray, shape (2, point count)
        The logits and the scores of its points.
    """
    order = np.argsort(logits, kind="stable")
    # Extreme scores are clipped, so that one outlier cannot set a point.
    limits = np.sort(scores)[[len(scores) // 1000, -1 - len(scores) // 1000]]
    values = np.array([logits[order], scores[order].clip(*limits)])
    # Bins narrow towards both tails, where skewed scores change fastest.
    reach = np.log(max(len(scores) / 30, 2))
    bin_count = int(np.clip(np.sqrt(len(scores)) / 8, 2, LINK_POINT_COUNT))
    edges = sorted(
        {
            0,
            *(len(scores) * compute_logistic(np.linspace(-reach, reach, bin_count + 1)[1:-1]))
            .astype(int)
            .tolist(),
        }
    )
    # Adjacent bins are pooled until both means increase.
    blocks: list[Float64Array] = []
    for block in np.vstack([np.add.reduceat(values, edges, 1), np.diff(edges, append=len(scores))]).T:
        while (
            blocks
            and (blocks[-1][:2] / blocks[-1][2] >= block[:2] / block[2] - 1e-9 * np.ptp(values, axis=1)).any()
        ):
            block = block + blocks.pop()
        blocks.append(block)
    points = np.array([block[:2] / block[2] for block in blocks]).T
    if len(blocks) == 1:
        return points
    # The outer segments continue to the limits of the training scores.
    slopes = np.diff(points[1])[[0, -1]] / np.diff(points[0])[[0, -1]]
    ends = np.array([points[0, [0, -1]] + (limits - points[1, [0, -1]]) / slopes, limits])
    return np.column_stack([ends[:, 0], points, ends[:, 1]])


def _extend_profile(profile: PositionProfile | None, length: int) -> PositionProfile | None:
    """Repeat the outer weights of `profile` up to `length` positions."""
    if profile is None:
        return None
    old_length = profile.weights.shape[1]
    indices = (np.arange(length) - int(profile.anchor * (length - old_length))).clip(0, old_length - 1)
    return PositionProfile(
        np.ascontiguousarray(profile.weights[:, indices]).round(5).clip(1e-5), profile.anchor
    )
