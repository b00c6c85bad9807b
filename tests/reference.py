"""The model in plain NumPy, for the kernels to be compared with.

Equation numbers are those of the supplement to Redhead and Bailey (2007), BMC Bioinformatics 8:385.
A sequence is an array of codes, in which the alphabet's size stands for an unknown residue.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from deme._arrays import compute_offsets
from deme.dataset.labeled_sequences import LabeledSequences


def generate_codes(rng, lengths, frequencies, unknown=0.0):
    probabilities = [*np.multiply(frequencies, 1 - unknown), unknown]
    return [rng.choice(len(probabilities), length, p=probabilities).astype(np.uint8) for length in lengths]


def reverse_complement(sequence):
    return np.where(sequence < 4, 3 - sequence, 4).astype(np.uint8)[::-1]


def create_labeled_sequences(alphabet, both_strands, sequences, labels=None, threads=1):
    labels = np.arange(len(sequences)) % 2 == 0 if labels is None else np.array(labels, bool)
    offsets = compute_offsets([len(sequence) for sequence in sequences])
    return LabeledSequences(alphabet, both_strands, np.concatenate(sequences), offsets, labels, threads)


def list_windows(sequence, width, size):
    """Return the starts and the residues of the windows without an unknown residue."""
    if len(sequence) < width:
        return np.zeros(0, int), np.zeros((0, width), int)
    windows = sliding_window_view(sequence, width)
    starts = np.flatnonzero((windows < size).all(1))
    return starts, windows[starts].astype(int)


def compute_background_probability(windows, kmer_frequencies):
    """Under a Markov chain: the product of a window's k-mer frequencies over that of their overlaps."""
    order, width = kmer_frequencies.ndim - 1, windows.shape[1]
    probability = np.ones(len(windows))
    for position in range(width - order):
        probability *= kmer_frequencies[tuple(windows.T[position : position + order + 1])]
        if position and order:
            probability /= ((kmer_frequencies.sum(0) + kmer_frequencies.sum(-1)) / 2)[
                tuple(windows.T[position : position + order])
            ]
    return probability


def compute_window_odds(sequence, matrix, kmer_frequencies, both_strands):
    """Strands x windows: exp(s) of Eq. 8, for a background of any order."""
    windows = list_windows(sequence, *matrix.shape)[1]
    strands = [windows, 3 - windows[:, ::-1]] if both_strands else [windows]
    columns = np.arange(len(matrix))
    return np.array(
        [
            matrix[columns, item].prod(1) / compute_background_probability(item, kmer_frequencies)
            for item in strands
        ]
    )


def compute_position_weights(sequence, width, size, both_strands, profile):
    """Strands x windows: the weights of a `PositionProfile`, or ones if `profile` is None."""
    starts = list_windows(sequence, width, size)[0]
    if profile is None:
        return np.ones((1 + both_strands, len(starts)))
    shift = int(profile.anchor * (profile.weights.shape[1] - len(sequence)))
    return profile.weights[: 1 + both_strands, starts + width // 2 + shift]


def compute_mean_odds(sequences, matrix, kmer_frequencies, both_strands, profile=None):
    """Eqs. 9 and 25, weighted by `profile`. A sequence without a window has mean odds 1."""
    means = np.ones(len(sequences))
    for index, sequence in enumerate(sequences):
        odds = compute_window_odds(sequence, matrix, kmer_frequencies, both_strands)
        if odds.size:
            weights = compute_position_weights(sequence, *matrix.shape, both_strands, profile)
            means[index] = np.average(odds, weights=weights)
    return means


def compute_aligned_odds(sequences, matrix, frequencies):
    """One window each, against a background per position. An unknown residue has odds 1."""
    odds = np.column_stack([matrix / frequencies, np.ones(len(matrix))])
    return odds[np.arange(len(matrix)), np.array(sequences)].prod(1)


def compute_conditional_likelihood(mu, labels, site_probability, gamma):
    """F of Eqs. 1-7. `gamma` is the prior probability of a positive, for all sequences or for each."""
    q = gamma * (1 - site_probability) / (1 - gamma * site_probability)
    y = np.log(gamma * site_probability / (1 - gamma * site_probability) * mu)
    return np.log(np.where(labels, expit(y) + q * expit(-y), (1 - q) * expit(-y))).sum()


def compute_log_ratios(mu, site_probability):
    """z of each sequence."""
    return np.log(1 - site_probability + site_probability * mu)


def compute_kmer_term(sequence, k, weights, size):
    """The mean weight of the k-mers without an unknown residue. `weights` has a row per sequence part."""
    starts, kmers = list_windows(sequence, k, size)
    if not len(starts):
        return 0.0
    parts = (2 * starts + 1) * len(weights) // (2 * (len(sequence) - k + 1))
    return weights[parts, np.ravel_multi_index(kmers.T, (size,) * k)].mean()


def generate_kmer_frequencies(rng, alphabet, order):
    """A non-uniform Markov background, which for DNA is the same on both strands."""
    counts = rng.uniform(1, 4, (alphabet.size,) * (order + 1))
    if alphabet.double_stranded:
        counts += np.flip(counts).T
    return counts / counts.sum()
