"""The centrality test: the window that it reports, and its calibration."""

import numpy as np
import pytest
from scipy import stats

from deme.core.alphabets import PROTEIN
from deme.positional.binomial import compute_log_tail
from deme.positional.composition import count_pairs_by_position
from deme.positional.sites import MotifSites
from tests.positional.null_sets import FIRST, analyze_rows, create_motif, generate_rows, insert_element

MOTIF = create_motif(FIRST, 1)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("count", "trials", "probability"),
    [(1, 1, 0.3), (7, 10, 0.5), (20, 20, 0.01), (5030, 10_000, 0.5), (300, 10_000, 0.01)],
)
def test_binomial_tail_agrees_with_scipy(count, trials, probability):
    assert compute_log_tail(count, trials, probability) == pytest.approx(
        stats.binom.logsf(count - 1, trials, probability)
    )


def test_pair_counts_agree_with_numpy(rng):
    codes, bins = rng.integers(5, size=400, dtype=np.uint8), np.arange(50) // 3
    starts, lengths, coordinates = np.array(
        [[0, 0, 100, 101, 300, 390], [0, 100, 1, 199, 30, 10], [3, -20, 0, 7, 60, -30]]
    )
    expected = np.zeros((17, 5, 5), int)
    for start, length, coordinate in zip(starts, lengths, coordinates, strict=True):
        for index in range(length - 1):
            if 0 <= coordinate + index < 50:
                expected[bins[coordinate + index], codes[start + index], codes[start + index + 1]] += 1
    assert np.array_equal(count_pairs_by_position(codes, starts, lengths, coordinates, bins, 4), expected)


def test_remove_overlaps_keeps_the_local_maxima(rng):
    sequence, start = np.divmod(np.sort(rng.choice(600, 200, replace=False)), 60)
    sites = MotifSites(sequence, start, np.zeros(200, bool), rng.random(200))
    is_overlap = (sequence == sequence[:, None]) & (abs(start - start[:, None]) < 6)
    expected = sites.score[(is_overlap * sites.score).max(1) == sites.score]
    assert np.array_equal(sites.remove_overlaps(6).score, expected)


@pytest.mark.parametrize(("count", "variable"), [(25, False), (500, False), (500, True)])
def test_central_sites_give_a_window_around_the_center(rng, count, variable):
    rows = generate_rows(rng, count, rng.integers(100, 400, count) if variable else 200)
    for row in rows:
        insert_element(rng, row, FIRST, rng.normal(len(row) / 2 - 4, 10))
    (result,) = analyze_rows(rows, [MOTIF]).centralities
    assert result.p_value < 1e-5
    assert (result.anchor, result.strand) == ("center", "both")
    assert -30 < result.min_offset < -8
    assert 8 < result.max_offset < 30
    assert result.site_count > 3 * result.expected_count


@pytest.mark.parametrize(("anchor", "start"), [("start", 0), ("start", 30), ("end", -8), ("end", -30)])
def test_a_fixed_offset_is_measured_from_its_anchor(rng, anchor, start):
    rows = generate_rows(rng, 100, rng.integers(60, 200, 100))
    for row in rows[:40]:
        insert_element(rng, row, FIRST, start % len(row))
    (result,) = analyze_rows(rows, [MOTIF]).centralities
    assert result.p_value < 1e-20
    assert (result.anchor, result.min_offset, result.max_offset) == (anchor, start + 4, start + 4)


def test_a_preference_of_one_strand_is_reported_with_the_strand(rng):
    rows = generate_rows(rng, 600, 100)
    for row in rows[:60]:
        insert_element(rng, row, FIRST, rng.integers(68, 72), flip=False)
    for row in rows[60:]:
        insert_element(rng, row, "AACGTCAG", flip=False)
    (result,) = analyze_rows(rows, [MOTIF]).centralities
    assert result.p_value < 1e-20
    assert result.strand == "+"
    assert 20 <= result.min_offset <= result.max_offset <= 27


def test_a_c_terminal_signal_is_found_in_proteins(rng):
    rows = generate_rows(rng, 20, rng.integers(100, 900, 20), 20)
    for row in rows:
        row[-4:] = PROTEIN.encode("KDEL")
    (result,) = analyze_rows(rows, [create_motif("KDEL", 0, PROTEIN)], both_strands=False).centralities
    assert result.p_value < 1e-20
    assert (result.anchor, result.max_offset) == ("end", -2)


def test_tied_sites_do_not_favor_the_start(rng):
    rows = generate_rows(rng, 1000, 100)
    for row in rows * 3:
        insert_element(rng, row, FIRST)
    assert analyze_rows(rows, [MOTIF]).centralities[0].p_value > 0.05


def test_a_very_long_sequence_is_tested_near_its_ends_and_its_center(rng):
    rows = generate_rows(rng, 12, 60_000)
    for row in rows:
        insert_element(rng, row, FIRST * 2, 59_900)
    (result,) = analyze_rows(rows, [create_motif(FIRST * 2)]).centralities
    assert result.p_value < 1e-10
    assert result.anchor == "end"
    assert -200 < result.min_offset <= -92 <= result.max_offset < -50


def test_a_motif_without_a_choice_of_position_is_not_tested(rng):
    rows = generate_rows(rng, 50, 8)
    insert_element(rng, rows[0], FIRST)
    analysis = analyze_rows(rows, [MOTIF, create_motif(FIRST * 2)])
    assert analysis.centralities == [None, None]
    assert analysis.spacing.to_tsv().startswith("motif\tpartner\torientation\tgap\tcount\tp_value\t")
    assert len(analysis.spacing) == 0
