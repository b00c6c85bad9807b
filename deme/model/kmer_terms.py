"""Linear k-mer terms of the predictor, for what the motifs leave unexplained."""

import logging
from functools import reduce
from typing import NamedTuple

import numpy as np

from deme._arrays import Float64Array, Int64Array
from deme.dataset.labeled_sequences import LabeledSequences
from deme.kernels import kmer_terms
from deme.stats.regression import compute_logistic, compute_softplus

logger = logging.getLogger(__name__)

# (k, number of parts of the sequence) of each term, for nucleotides.
NUCLEOTIDE_TERMS = (6, 1), (3, 11)
# From this many residues on two strands, the first term has k-mers that are one longer.
MIN_LONG_KMER_SIZE = 1_000_000
# Prior covariance between two residues at one position of a k-mer. It ties k-mers that differ little.
RESIDUE_COVARIANCE = 0.25
VALIDATION_FRACTION = 0.2
MAX_ITERATION_COUNT, MAX_STALLED_COUNT = 40, 3
# The terms are kept if they gain this much log-likelihood on the validation sequences, in nats.
MIN_VALIDATION_GAIN = 2


class KmerTerm(NamedTuple):
    """The mean weight of the k-mers of a sequence that have no unknown residue.

    Attributes
    ----------
    k : int
    weights : ndarray, shape (part count, alphabet size ** k)
        In nats. The k-mer at index i of m is in the part ``floor((i + 0.5) * part count / m)``.
    """

    k: int
    weights: Float64Array

    def sum_weights(self, data: LabeledSequences) -> tuple[Float64Array, Int64Array]:
        """Return the sum of the weights, and the number of k-mers, in each sequence."""
        matrix = _KmerMatrix(data, self.k, len(self.weights))
        return matrix.multiply_weights(self.weights) / matrix.scales, matrix.counts

    def merge_parts(self) -> KmerTerm:
        """Return the term with the mean weights of the parts, which does not depend on position."""
        return KmerTerm(self.k, self.weights.mean(0, keepdims=True))


class _KmerMatrix:
    """The k-mer frequencies of each sequence by part, as a linear operator."""

    def __init__(self, data: LabeledSequences, k: int, part_count: int) -> None:
        self.data, self.k, self.shape = data, k, (part_count, data.alphabet.size**k)
        self.indices, self.counts = kmer_terms.index_kmers(
            data.codes, data.offsets, data.alphabet.size, k, part_count
        )
        self.scales = 1 / self.counts.clip(1)

    def multiply_weights(self, weights: Float64Array) -> Float64Array:
        return kmer_terms.sum_weights(self.indices, self.data.offsets, np.append(weights, 0)) * self.scales

    def multiply_transposed(self, values: Float64Array) -> Float64Array:
        """Return the gradient from the first ``len(values)`` sequences."""
        scaled = values * self.scales[: len(values)]
        return kmer_terms.scatter_values(self.indices, self.data.offsets, scaled, np.prod(self.shape) + 1)[
            :-1
        ].reshape(self.shape)


class _KmerPrior:
    """The prior covariance of a term's weights: a product over a k-mer's positions and over the parts."""

    def __init__(self, matrix: _KmerMatrix) -> None:
        data, k, part_count = matrix.data, matrix.k, matrix.shape[0]
        residues = np.eye(data.alphabet.size) + RESIDUE_COVARIANCE * data.alphabet.is_nucleotide
        self.left, self.right = (
            reduce(np.kron, [residues] * count, np.ones((1, 1))) for count in (k // 2, k - k // 2)
        )
        distances = np.abs(np.subtract.outer(np.arange(part_count), np.arange(part_count)))
        # Parts of one position are columns of an alignment, which are not smooth.
        self.parts = np.exp(-distances / (2 if data.lengths.mean() > 2 * part_count else 0.01))
        if part_count > 1:
            self.parts *= 3
        self.complements = None
        if data.both_strands and part_count == 1:
            self.complements = np.flip(np.arange(4**k).reshape((4,) * k)).T.ravel()

    def multiply_gradient(self, gradient: Float64Array) -> Float64Array:
        if self.complements is not None:
            gradient = (gradient + gradient[:, self.complements]) / 2
        blocks = (self.parts @ gradient).reshape(len(gradient), len(self.left), -1)
        return (self.left @ blocks @ self.right).reshape(gradient.shape)


def fit_kmer_terms(
    data: LabeledSequences, targets: Float64Array, offsets: Float64Array, precision: float, anchored: bool
) -> tuple[list[KmerTerm], float, Float64Array]:
    """Fit k-mer terms by conjugate gradients, and stop where the likelihood of the last sequences peaks.

    Parameters
    ----------
    data : LabeledSequences
        In random order.
    targets, offsets : ndarray, shape (len(data),)
        The response from 0 to 1, and the logits of the rest of the model.
    precision : float
        The reciprocal of the dispersion.
    anchored : bool
        Whether the sequences are an alignment, whose columns each get weights.

    Returns
    -------
    terms : list of KmerTerm
        Empty if validation does not support them.
    intercept : float
        To be added with the terms.
    logits : ndarray, shape (len(data),)
        `offsets`, with the terms added.
    """
    length = int(data.lengths.max())
    is_large = data.both_strands and len(data.codes) >= MIN_LONG_KMER_SIZE
    shapes = [
        (k, min(count, length - k + 1))
        for k, count in ((k + (is_large and count == 1), count) for k, count in NUCLEOTIDE_TERMS)
        if k <= length and data.alphabet.is_nucleotide
    ]
    matrices = [_KmerMatrix(data, *shape) for shape in shapes + [(1, length)] * anchored]
    priors = [_KmerPrior(matrix) for matrix in matrices]
    count = round(len(data) * (1 - VALIDATION_FRACTION))
    weights = directions = [np.zeros(matrix.shape) for matrix in matrices]
    logits, intercept, previous_gradients, previous_norm = offsets, 0.0, weights, 1.0

    def compute_validation_likelihood() -> float:
        return precision * float(targets[count:] @ logits[count:] - compute_softplus(logits[count:]).sum())

    initial = compute_validation_likelihood()
    best_gain, best_iteration, best = 0.0, 0, (weights, intercept, logits)
    for iteration in range(MAX_ITERATION_COUNT if matrices else 0):
        means = compute_logistic(logits[:count])
        variances = means * (1 - means) + 1e-9
        residuals = targets[:count] - means
        shift = residuals.sum() / variances.sum()
        residuals -= shift * variances
        gradients = [matrix.multiply_transposed(residuals) for matrix in matrices]
        steepest = [
            prior.multiply_gradient(gradient) for prior, gradient in zip(priors, gradients, strict=True)
        ]
        norm = sum(map(np.vdot, steepest, gradients, strict=True))
        momentum = max(
            0, (norm - sum(map(np.vdot, steepest, previous_gradients, strict=True))) / previous_norm
        )
        directions = [new + momentum * old for new, old in zip(steepest, directions, strict=True)]
        previous_gradients, previous_norm = gradients, norm + 1e-300

        changes = np.sum(
            [
                matrix.multiply_weights(direction)
                for matrix, direction in zip(matrices, directions, strict=True)
            ],
            0,
        )
        mean_change = changes[:count] @ variances / variances.sum()
        changes -= mean_change
        step = residuals @ changes[:count] / (variances @ changes[:count] ** 2 + 1e-300)
        step = min(step, 4 / (np.abs(changes[:count]).max() + 1e-300))
        logits, intercept = logits + shift + step * changes, intercept + shift - step * mean_change
        weights = [old + step * direction for old, direction in zip(weights, directions, strict=True)]
        gain = compute_validation_likelihood() - initial
        if gain > 1.01 * best_gain:
            best_gain, best_iteration, best = gain, iteration, (weights, intercept, logits)
        elif iteration - best_iteration >= MAX_STALLED_COUNT:
            break
    logger.debug(
        "k-mer terms gain %.1f nats on validation after %d iterations", best_gain, best_iteration + 1
    )
    if best_gain < MIN_VALIDATION_GAIN:
        return [], 0.0, offsets
    return (
        [KmerTerm(matrix.k, values.round(4)) for matrix, values in zip(matrices, best[0], strict=True)],
        float(best[1]),
        best[2],
    )
