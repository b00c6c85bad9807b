"""The spacing test: the gaps and orientations that it reports."""

import numpy as np
import pytest

from deme.simulation.planting import reverse_complement
from tests.positional.null_sets import (
    FIRST,
    PALINDROME,
    SECOND,
    analyze_rows,
    create_motif,
    generate_rows,
    insert_element,
    plant_independently,
)


def analyze_dimers(left, right, gaps, consensuses, count=200, both_strands=True, deviation=None):
    """Plant left-gap-right in every row, with the gaps in turn, and return the analysis."""
    rng = np.random.default_rng(0)
    rows = generate_rows(rng, count, 150)
    for row, gap in zip(rows, np.resize(gaps, count), strict=True):
        insert_element(
            rng, row, left + "N" * gap + right, deviation and rng.normal(60, deviation), both_strands
        )
    return analyze_rows(rows, [*map(create_motif, consensuses)], both_strands)


def list_rows(analysis, *columns):
    return [tuple(row[column] for column in columns) for row in analysis.spacing]


@pytest.mark.parametrize(
    ("left", "right", "consensuses", "orientation"),
    [
        (FIRST, SECOND, [FIRST, SECOND], "downstream_same"),
        (SECOND, FIRST, [FIRST, SECOND], "upstream_same"),
        (FIRST, reverse_complement(SECOND), [FIRST, SECOND], "downstream_opposite"),
        (reverse_complement(SECOND), FIRST, [FIRST, SECOND], "upstream_opposite"),
        (FIRST, FIRST, [FIRST], "downstream_same"),
        (FIRST, reverse_complement(FIRST), [FIRST], "downstream_opposite"),
        (reverse_complement(FIRST), FIRST, [FIRST], "upstream_opposite"),
        (PALINDROME, FIRST, [FIRST, PALINDROME], "upstream"),
        (PALINDROME, FIRST, [PALINDROME, FIRST], "downstream_same"),
        (FIRST, PALINDROME, [PALINDROME, FIRST], "downstream_opposite"),
        (PALINDROME, PALINDROME, [PALINDROME], "either"),
        (FIRST, PALINDROME, [FIRST, PALINDROME + "NN"], "downstream"),
        (FIRST, PALINDROME, [FIRST, "N" + PALINDROME], "downstream"),
    ],
)
def test_a_fixed_gap_gives_one_row_with_its_orientation(left, right, consensuses, orientation):
    analysis = analyze_dimers(left, right, [7], consensuses)
    assert list_rows(analysis, "motif", "partner", "orientation", "gap", "gap_min", "gap_max") == [
        (consensuses[0], consensuses[-1], orientation, 7, 7, 7)
    ]
    assert analysis.spacing["count"][0] == analysis.gap_histograms[0, 7] > 190


def test_one_strand_has_two_orientations():
    analysis = analyze_dimers(SECOND, FIRST, [0], [FIRST, SECOND], both_strands=False)
    assert list_rows(analysis, "orientation", "gap") == [("upstream", 0)]


@pytest.mark.parametrize("deviation", [None, 5])
def test_a_range_of_gaps_gives_one_row_with_its_mode(deviation):
    analysis = analyze_dimers(
        FIRST, SECOND, [15, 16, 17, 17, 17, 18, 19], [FIRST, SECOND], deviation=deviation
    )
    assert list_rows(analysis, "gap", "gap_min", "gap_max") == [(17, 15, 19)]


def test_a_strong_peak_does_not_hide_a_weak_one():
    analysis = analyze_dimers(FIRST, SECOND, [2] * 27 + [8, 9, 10], [FIRST, SECOND], count=600)
    assert list_rows(analysis, "gap_min", "gap_max") == [(2, 2), (8, 10)]


def test_ten_sequences_can_show_a_fixed_gap():
    assert list_rows(analyze_dimers(FIRST, SECOND, [11], [FIRST, SECOND], count=10), "gap") == [(11,)]


def test_a_rare_dimer_is_found_among_central_sites():
    rng = np.random.default_rng(0)
    rows = plant_independently(rng, generate_rows(rng, 1000, 100), 12)
    for row in rows[:40]:
        insert_element(rng, row, FIRST + "NNN" + SECOND, rng.normal(40, 12))
    assert list_rows(
        analyze_rows(rows, [*map(create_motif, [FIRST, SECOND, PALINDROME])]), "partner", "gap"
    ) == [(SECOND, 3)]
