"""The scan kernels against a plain NumPy reference."""

from dataclasses import replace

import numpy as np
import pytest

from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.core.motifs import Motif
from deme.core.sequences import Sequences
from deme.exceptions import DemeError
from deme.scanning import best_scores, find_sites, log_odds, scanner

ALPHABETS = pytest.mark.parametrize(
    ("alphabet", "both_strands"), [(DNA, True), (RNA, False), (PROTEIN, False)]
)


def generate_motifs(rng, alphabet, widths, concentration=0.3):
    return [
        Motif(
            f"m{index}",
            rng.dirichlet(np.full(alphabet.size, concentration), width),
            alphabet,
            background=rng.dirichlet(np.full(alphabet.size, 20)),
        )
        for index, width in enumerate(widths)
    ]


def generate_sequences(rng, alphabet, lengths, unknown_fraction=0.01):
    codes = rng.integers(alphabet.size, size=sum(lengths), dtype=np.uint8)
    codes[rng.random(len(codes)) < unknown_fraction] = alphabet.size
    return Sequences(alphabet, codes, np.cumsum([0, *lengths]), ["a"] * len(lengths))


def score_all_windows(motifs, sequences, both_strands):
    """Return a sorted array with a row (sequence, start, motif, is_reverse, score) for each window."""
    parts = []
    for motif_index, motif in enumerate(motifs):
        matrix = log_odds(motif, both_strands=both_strands)
        positions = np.arange(len(sequences.codes) - motif.width + 1)
        rows = sequences.offsets.searchsorted(positions, "right") - 1
        windows = np.lib.stride_tricks.sliding_window_view(sequences.codes, motif.width)
        for is_reverse, oriented in enumerate([matrix, matrix[::-1, ::-1]][: 1 + both_strands]):
            scores = np.c_[oriented, np.full(motif.width, -np.inf)][np.arange(motif.width), windows].sum(1)
            columns = rows, positions - sequences.offsets[rows], motif_index, is_reverse, scores.round(3)
            is_valid = (scores > -np.inf) & (positions + motif.width <= sequences.offsets[rows + 1])
            parts.append(np.column_stack(np.broadcast_arrays(*columns))[is_valid])
    windows = np.concatenate(parts)
    return windows[np.lexsort(windows.T[::-1])]


def convert_to_rows(sites):
    columns = sites.sequence, sites.start, sites.motif, sites.reverse, sites.score.astype(float).round(3)
    return np.column_stack(columns)


def assert_matches_reference(motifs, sequences, both_strands, threads=1):
    windows = score_all_windows(motifs, sequences, both_strands)
    options = {"both_strands": both_strands, "threads": threads}
    # Thresholds that equal a window's score exercise ties.
    thresholds = np.array([np.sort(windows[windows[:, 2] == index, 4])[-20] for index in range(len(motifs))])
    thresholds[:2] = -np.inf, np.inf
    is_site = windows[:, 4] >= thresholds[windows[:, 2].astype(int)]
    sites = find_sites(motifs, sequences, thresholds, **options)
    np.testing.assert_array_equal(convert_to_rows(sites), windows[is_site])

    order = np.argsort(-windows[:, 4], kind="stable")
    _, first_rows = np.unique((windows[:, 0] * len(motifs) + windows[:, 2])[order], return_index=True)
    best = np.sort(order[first_rows])
    sites = find_sites(motifs, sequences, thresholds, best=True, **options)
    np.testing.assert_array_equal(convert_to_rows(sites), windows[best[is_site[best]]])

    expected = np.full((len(sequences), len(motifs)), -np.inf, np.float32)
    expected[windows[best, 0].astype(int), windows[best, 2].astype(int)] = windows[best, 4]
    np.testing.assert_array_equal(best_scores(motifs, sequences, **options), expected)
    expected[expected < -3] = -np.inf
    np.testing.assert_array_equal(best_scores(motifs, sequences, min_score=-3, **options), expected)


@ALPHABETS
@pytest.mark.parametrize("use_small_tasks", [False, True])
def test_kernels_match_the_reference(instruction_set, monkeypatch, alphabet, both_strands, use_small_tasks):
    if use_small_tasks:
        monkeypatch.setattr(scanner, "MAX_SPAN_LENGTH", 257)
        monkeypatch.setattr(scanner, "MAX_SITES_PER_SPAN", 100)
    rng = np.random.default_rng(use_small_tasks)
    motifs = generate_motifs(rng, alphabet, [30, 4, 9, 1, 2, 5, 8, 13, 3])
    lengths = [0, 3, 8, 255, 0, 0, 256, 257, 1, 31, 700 if use_small_tasks else 8300, 9, 0]
    assert_matches_reference(
        motifs, generate_sequences(rng, alphabet, lengths), both_strands, 1 + 2 * use_small_tasks
    )


@ALPHABETS
@pytest.mark.parametrize("max_width", [3, 8, 12, 16, 27])
def test_16_bit_blocks_match_the_reference(instruction_set, monkeypatch, alphabet, both_strands, max_width):
    """Sharp motifs saturate 16 bits in short sequences, and not in long ones."""
    monkeypatch.setattr(scanner, "MAX_SPAN_LENGTH", 1999)
    rng = np.random.default_rng(max_width)
    motifs = generate_motifs(rng, alphabet, rng.integers(max(max_width - 6, 1), max_width + 1, 29), 0.1)
    assert_matches_reference(
        motifs, generate_sequences(rng, alphabet, rng.integers(0, 60, 100)), both_strands
    )


@ALPHABETS
@pytest.mark.parametrize("concentration", [0.01, 1])
def test_wide_motifs_match_the_reference(instruction_set, alphabet, both_strands, concentration):
    rng = np.random.default_rng(0)
    motifs = generate_motifs(rng, alphabet, [300, 70, 16, 17, 64, 65, 150, 299, 300], concentration)
    assert_matches_reference(motifs, generate_sequences(rng, alphabet, [320, 299, 1000], 0.001), both_strands)


@pytest.mark.parametrize("alphabet", [DNA, PROTEIN])
def test_unknown_residues_do_not_overflow_at_the_width_limit(instruction_set, alphabet):
    rng = np.random.default_rng(0)
    sequences = generate_sequences(rng, alphabet, [320], unknown_fraction=1)
    assert best_scores(generate_motifs(rng, alphabet, [300]), sequences, both_strands=False).tolist() == [
        [-np.inf]
    ]
    with pytest.raises(DemeError, match="301 positions"):
        best_scores(generate_motifs(rng, alphabet, [301]), sequences, both_strands=False)


@pytest.mark.parametrize(("widths", "lengths"), [([], [20]), ([5], []), ([5], [0, 0])])
def test_empty_input(widths, lengths):
    rng = np.random.default_rng(0)
    motifs, sequences = generate_motifs(rng, DNA, widths), generate_sequences(rng, DNA, lengths)
    for best in False, True:
        assert len(find_sites(motifs, sequences, 0, both_strands=True, best=best).start) == 0
    expected = np.full((len(lengths), len(widths)), -np.inf, np.float32)
    np.testing.assert_array_equal(best_scores(motifs, sequences, both_strands=True), expected, strict=True)


def test_log_odds_follow_the_documented_formula():
    motif = Motif("m", [[1, 0, 0, 0], [0.1, 0.2, 0.3, 0.4]], background=[0.4, 0.1, 0.2, 0.3])
    for both_strands, background in (False, motif.background), (True, np.array([0.35, 0.15, 0.15, 0.35])):
        expected = np.log2((0.999 * motif.probabilities + 0.001 * background) / background)
        np.testing.assert_allclose(log_odds(motif, both_strands=both_strands), expected, atol=0.0005)


@pytest.mark.parametrize("alphabet", [DNA, PROTEIN])
def test_rounding_to_six_decimals_changes_no_score(alphabet):
    for motif in generate_motifs(np.random.default_rng(0), alphabet, [100] * 100):
        saved = replace(
            motif, probabilities=motif.probabilities.round(6), background=motif.background.round(6)
        )
        np.testing.assert_array_equal(log_odds(saved), log_odds(motif))
