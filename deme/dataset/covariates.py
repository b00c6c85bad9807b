"""Length and composition as covariates."""

from itertools import product

import numpy as np

from deme._arrays import (
    Float32Array,
    Float64Array,
    FloatArray,
    Int64Array,
    compute_median,
    compute_order,
    sort_by_group,
)
from deme.dataset.labeled_sequences import LabeledSequences
from deme.kernels import sequence_ops
from deme.stats.regression import build_spline_basis, join_features, standardize_columns

# In a shorter peptide, the composition is determined by the motif.
MIN_PROTEIN_LENGTH = 50
# A log length with a smaller standard deviation carries no information.
MIN_LOG_LENGTH_DEVIATION = 0.02
# Composition is compared between this many parts of each sequence, if they have this many residues.
PART_COUNT, MIN_PART_LENGTH = 9, 6
MAX_POSITIONAL_SAMPLE_SIZE = 4_000
CPG_INDEX = 6


def list_composition_kmers(data: LabeledSequences) -> list[str]:
    """Return the names of the columns of `count_composition`."""
    return ["".join(kmer) for kmer in product(data.alphabet.residues, repeat=1 + data.alphabet.is_nucleotide)]


def count_composition(data: LabeledSequences) -> Float32Array:
    """Count the dinucleotides, or the amino acids, of each sequence.

    Returns
    -------
    ndarray, shape (len(data), 16 or 20)
        With both strands, a dinucleotide and its reverse complement have their mean count.
    """
    if not data.alphabet.is_nucleotide:
        return data.count_residues().astype(np.float32, "F")
    counts = sequence_ops.count_dinucleotides(data.codes, data.offsets)
    if data.both_strands:
        counts += counts[[15 - index % 4 * 4 - index // 4 for index in range(16)]]
        counts /= 2
    return counts.T


def has_composition(data: LabeledSequences) -> bool:
    """Return whether the sequences are long enough to have a composition apart from their motifs."""
    return data.alphabet.is_nucleotide or compute_median(data.lengths) >= MIN_PROTEIN_LENGTH


def compute_covariates(data: LabeledSequences) -> Float32Array:
    """Compute the length and composition features of each sequence, without using the response.

    Returns
    -------
    ndarray, shape (len(data), p)
        Standardized columns: the frequencies of `count_composition`, and linear splines of the log
        length, of the nucleotide frequencies and of the CpG frequency. Constant columns are omitted.
    """
    # Rows are features here, so that each operation is on contiguous values.
    counts = count_composition(data).T
    totals = counts.sum(0)
    frequencies = counts + (counts.sum(1, keepdims=True) + 1) / (totals.sum() + 1)
    frequencies /= totals + 1
    log_lengths = np.log(totals + 1)
    linear, nonlinear = frequencies[:0], [log_lengths] * bool(log_lengths.std() >= MIN_LOG_LENGTH_DEVIATION)
    if data.alphabet.is_nucleotide:
        residues = frequencies.reshape(4, 4, -1).sum(1)
        linear = frequencies[[1, 2, 3, 4, 5, 6, 8, 9, 12]] if data.both_strands else frequencies[1:]
        nonlinear += [
            *([residues[1] + residues[2]] if data.both_strands else residues),
            frequencies[CPG_INDEX],
        ]
    elif has_composition(data):
        linear = frequencies
    knot_count = int(np.clip(np.sqrt(len(data)) / 10, 1, 3))
    splines = build_spline_basis(np.reshape(nonlinear, (-1, len(data))).T, knot_count)
    return standardize_columns(join_features(linear.T, splines))


def compute_positional_covariate(data: LabeledSequences, training_targets: Float64Array) -> Float32Array:
    """Summarize how each sequence's composition changes along its length, if that predicts the response.

    Each sequence is cut into `PART_COUNT` parts. The feature weights the differences between a part's residue
    frequencies and the whole sequence's by their covariance with the response in the training sequences.

    Returns
    -------
    ndarray, shape (len(data), 1), or (len(data), 0) if the covariances are consistent with chance
    """

    def compute_deviations(subset: LabeledSequences) -> Float64Array:
        starts = subset.offsets[:-1, None] + subset.lengths[:, None] * np.arange(PART_COUNT) // PART_COUNT
        offsets = np.append(starts, len(subset.codes))
        counts = sequence_ops.count_residues(subset.codes, offsets, 4).reshape(len(subset), -1).astype(float)
        # Subtracts from each count its share of the sequence's total for that residue.
        centering = np.kron(np.eye(PART_COUNT) - 1 / PART_COUNT, np.eye(4) - 1 / 4)
        return counts @ centering / subset.lengths.clip(1)[:, None]

    if not data.alphabet.is_nucleotide or compute_median(data.lengths) < PART_COUNT * MIN_PART_LENGTH:
        return np.empty((len(data), 0), np.float32)
    targets = training_targets[:MAX_POSITIONAL_SAMPLE_SIZE]
    deviations = compute_deviations(data.get_slice(0, len(targets)))
    covariances = (targets - targets.mean()) @ deviations
    statistic = (covariances**2 / (deviations.var(0) * targets.var() * len(targets) + 1e-20)).mean()
    if statistic < 2.5:
        return np.empty((len(data), 0), np.float32)
    return standardize_columns(
        (deviations if len(targets) == len(data) else compute_deviations(data)) @ covariances[:, None]
    )


def stratify_by_covariates(covariates: FloatArray, min_size: int) -> Int64Array:
    """Partition the sequences by a k-d tree, which splits at the median of each covariate in turn.

    Parameters
    ----------
    covariates : ndarray, shape (n, p)
    min_size : int
        Each stratum has ``min(n, min_size)`` to ``2 * min_size`` members.

    Returns
    -------
    ndarray of int64, shape (n,)
        Stratum indices, from 0.
    """
    count, covariate_count = covariates.shape
    depth_count = max(int(count // min_size).bit_length() - 1, 0)
    indices, strata = np.arange(count), np.zeros(count, np.int64)
    orders = [compute_order(column) for column in covariates.T]
    if covariate_count == 1:
        strata[orders[0]] = (indices << depth_count) // count
        return strata
    for depth in range(depth_count):
        order = orders[depth % covariate_count]
        strata[sort_by_group(order, strata)] = indices * (2 << depth) // count
    return strata
