"""Encoded sequences, their background, and the exact sums and lists of their windows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.dataset.labeled_sequences import get_kmer_length
from deme.kernels.sequence_ops import count_dinucleotides
from deme.model.background import MarkovBackground, PositionalBackground
from deme.model.position_profile import PositionProfile
from deme.model.window_set import WindowSet
from tests import reference

each_alphabet = pytest.mark.parametrize("alphabet", [DNA, RNA, PROTEIN], ids=lambda alphabet: alphabet.name)


def create_edge_cases(alphabet, lengths=(0, 2, 9, 300, 0, 700, 4_000, 31, 280, 0), unknown=0.003):
    rng = np.random.default_rng(0)
    sequences = reference.generate_codes(rng, lengths, rng.dirichlet([6] * alphabet.size), unknown)
    return (
        rng,
        sequences,
        reference.create_labeled_sequences(alphabet, alphabet.double_stranded, sequences, threads=2),
    )


@each_alphabet
def test_composition_and_subsets(alphabet):
    _, sequences, data = create_edge_cases(alphabet)
    assert_array_equal(
        data.count_residues(), [np.bincount(s, minlength=21)[: alphabet.size] for s in sequences]
    )
    indices = np.array([8, 0, 3, 3, 9])
    assert_array_equal(data.take(indices).codes, np.concatenate([sequences[index] for index in indices]))


@each_alphabet
@pytest.mark.parametrize("length", [0, 1, 3, 4, 5, 100])
def test_kmer_codes(alphabet, length):
    _, (codes,), data = create_edge_cases(alphabet, [length], 0.1)
    span = get_kmer_length(alphabet)
    padded = [*codes.tolist(), *[alphabet.size] * span]
    shape = (alphabet.size + 1,) * span
    assert data.kmers.tolist() == [
        np.ravel_multi_index(padded[position : position + span], shape) for position in range(length)
    ]


@pytest.mark.parametrize("lengths", [[0], [1, 1, 2], [0, 50, 1, 70, 0]])
def test_dinucleotide_counts_skip_unknown_residues_and_sequence_boundaries(lengths):
    _, sequences, data = create_edge_cases(DNA, lengths, 0.1)
    expected = [
        np.bincount(reference.list_windows(codes, 2, 4)[1] @ [4, 1], minlength=16) for codes in sequences
    ]
    assert_array_equal(count_dinucleotides(data.codes, data.offsets).T, expected)


def test_segments_are_the_runs_of_known_residues():
    sequences = [DNA.encode(text) for text in ("", "NNN", "ACNNG", "T", "NA" * 40)]
    data = reference.create_labeled_sequences(DNA, True, sequences)
    expected = [[3, 5, 2], [7, 8, 2], [8, 9, 3], *([start, start + 1, 4] for start in range(10, 89, 2))]
    assert WindowSet(data, MarkovBackground(np.full(4, 0.25))).segments.tolist() == expected


@pytest.mark.parametrize("alphabet", [DNA, RNA])
@pytest.mark.parametrize("order", [0, 1, 2])
def test_background_counts_kmers_within_the_included_sequences(alphabet, order):
    _, sequences, data = create_edge_cases(alphabet, [0, 50, 1, 70, 2, 0, 90, 9, 60], 0.05)
    included = sequences[::2]
    if data.both_strands:
        included += map(reference.reverse_complement, sequences[::2])
    counts = np.zeros((4,) * (order + 1))
    for sequence in included:
        np.add.at(counts, tuple(reference.list_windows(sequence, order + 1, 4)[1].T), 1)
    smoothed = counts + 1 + 0.01 * counts.mean()
    assert_allclose(
        MarkovBackground.fit(data, data.labels, order).kmer_frequencies, smoothed / smoothed.sum()
    )


@pytest.mark.parametrize(
    ("alphabet", "order"), [(DNA, 0), (DNA, 1), (DNA, 2), (RNA, 0), (RNA, 2), (PROTEIN, 0)]
)
@pytest.mark.parametrize("width", [3, 4, 9, 50])
def test_scores_agree_with_the_reference(instruction_set, alphabet, order, width):
    rng, sequences, data = create_edge_cases(
        alphabet, [0, 2, width - 1, width, width + 1, 300, 0, 1_001, 64, 0]
    )
    frequencies = reference.generate_kmer_frequencies(rng, alphabet, order)
    windows, matrix = (
        WindowSet(data, MarkovBackground(frequencies)),
        rng.dirichlet([2] * alphabet.size, width),
    )
    profiles = [PositionProfile(rng.uniform(0.1, 3, (2, 1_001)), anchor) for anchor in (0, 0.5, 1)]
    for profile in None, *profiles:
        mu = reference.compute_mean_odds(sequences, matrix, frequencies, data.both_strands, profile)
        assert_allclose(windows.compute_scores(matrix, 1, profile), np.log(mu), atol=1e-9)


@each_alphabet
@pytest.mark.parametrize("width", [3, 7, 16])
def test_aligned_scores_and_windows_agree_with_the_reference(instruction_set, alphabet, width):
    rng, sequences, _ = create_edge_cases(alphabet, [width] * 40, 0.15)
    sequences[3][:] = alphabet.size
    frequencies, matrix = rng.dirichlet([3] * alphabet.size, (2, width))
    data = reference.create_labeled_sequences(alphabet, False, sequences)
    windows, odds = (
        WindowSet(data, PositionalBackground(frequencies)),
        reference.compute_aligned_odds(sequences, matrix, frequencies),
    )
    assert_allclose(
        windows.compute_scores(matrix, 0.4, None), reference.compute_log_ratios(odds, 0.4), atol=1e-12
    )
    assert_array_equal(windows.find_windows(matrix, 1.1), np.flatnonzero(odds >= 1.1) * width)


def list_expected_windows(sequences, data, matrix, frequencies, min_odds):
    """Return the offsets of the windows that reach `min_odds`, once for each strand on which they do."""
    return np.concatenate(
        [
            offset
            + reference.list_windows(codes, *matrix.shape)[0].repeat(
                (
                    reference.compute_window_odds(codes, matrix, frequencies, data.both_strands) >= min_odds
                ).sum(0)
            )
            for offset, codes in zip(data.offsets[:-1], sequences, strict=True)
        ]
    )


@each_alphabet
@pytest.mark.parametrize("width", [3, 8, 15, 33, 50])
@pytest.mark.parametrize("concentration", [0.05, 1, 100])
def test_the_filter_loses_no_window_above_the_threshold(instruction_set, alphabet, width, concentration):
    rng, sequences, data = create_edge_cases(alphabet)
    frequencies = reference.generate_kmer_frequencies(rng, alphabet, 0)
    matrix = 0.999 * rng.dirichlet(concentration * alphabet.size * frequencies, width) + 0.001 * frequencies
    for start in range(0, 3_900, 60):
        sequences[6][start : start + width] = (matrix.cumsum(1) < rng.random((width, 1))).sum(1)
    data = reference.create_labeled_sequences(alphabet, data.both_strands, sequences)
    windows = WindowSet(data, MarkovBackground(frequencies))
    odds = np.sort(reference.compute_window_odds(sequences[6], matrix, frequencies, data.both_strands), None)
    # Each threshold is just below the odds of a window, where a cost that was rounded up would lose it.
    for min_odds in 0, *(odds[[len(odds) // 2, -200, -30, -1]] * (1 - 1e-9)), odds[-1] * 1e30:
        expected = list_expected_windows(sequences, data, matrix, frequencies, min_odds)
        assert_array_equal(windows.find_windows(matrix, min_odds), expected)


@each_alphabet
def test_a_site_at_the_end_is_found_for_every_total_length(instruction_set, alphabet):
    frequencies, site = np.full(alphabet.size, 1 / alphabet.size), np.array([1, 2, 2, 3, 1], np.uint8)
    matrix = 0.9 * np.eye(alphabet.size)[site] + 0.1 * frequencies
    for length in range(70):
        data = reference.create_labeled_sequences(alphabet, False, [np.zeros(length, np.uint8), site])
        assert WindowSet(data, MarkovBackground(frequencies)).find_windows(matrix, 100).tolist() == [length]


@each_alphabet
def test_a_head_that_shares_the_indexes_has_only_its_own_windows(instruction_set, alphabet):
    rng, _, data = create_edge_cases(alphabet, [0, 9, 3, 40, 0, 12, 70, 5, 33], 0.02)
    background = MarkovBackground(reference.generate_kmer_frequencies(rng, alphabet, 0))
    matrix = rng.dirichlet([2] * alphabet.size, 4)
    for count in range(1, len(data) + 1):
        head, copy = (
            WindowSet(data, background).get_head(count),
            WindowSet(data.get_slice(0, count), background),
        )
        assert_array_equal(head.find_windows(matrix, 0.1), copy.find_windows(matrix, 0.1))
        for min_odds in 0, 0.1:
            assert_array_equal(*(item.compute_scores(matrix, 0.5, None, min_odds) for item in (head, copy)))


def test_a_uniform_matrix_selects_every_window_or_none(instruction_set):
    data = reference.create_labeled_sequences(DNA, False, [DNA.encode("ACGTACGNACGTA")])
    windows, matrix = WindowSet(data, MarkovBackground(np.full(4, 0.25))), np.full((5, 4), 0.25)
    assert windows.find_windows(matrix, 0.99).tolist() == [0, 1, 2, 8]
    assert windows.find_windows(matrix, 1.01).tolist() == []
