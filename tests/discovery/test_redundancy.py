"""The detection of variants, interspersed repeats and tandem repeats."""

import numpy as np
import pytest

from deme.core.alphabets import DNA
from deme.discovery.redundancy import (
    compute_covered_fraction,
    find_repeat_residues,
    gather_site_codes,
    is_interspersed_repeat,
    is_low_complexity,
)
from deme.simulation import planting
from tests.discovery.stages import create_stage_inputs
from tests.simulate import (
    CONSENSUS,
    PROTEIN,
    find_motifs,
    generate_sequences,
    plant_motif,
    reverse_complement,
)

(REPEAT,) = generate_sequences(7, 1, 150)


def test_covered_fraction_counts_half_open_windows():
    assert compute_covered_fraction(np.array([9, 10, 14, 15, 31, 36]), np.array([10, 30, 31]), 5) == 0.5
    assert compute_covered_fraction(np.array([3]), np.array([], int), 5) == 0
    assert compute_covered_fraction(np.array([], int), np.array([3]), 5) == 0


def test_site_codes_are_oriented_and_padded_outside_their_sequence():
    positives = [f"A{CONSENSUS}CCAT", reverse_complement(f"TGCA{CONSENSUS}G")]
    inputs = create_stage_inputs(positives, generate_sequences(2, 20))
    sites = inputs.fit_motif(CONSENSUS).get_sites().select_probable(10)
    codes = gather_site_codes(sites, len(CONSENSUS), inputs.windows.data, flank_width=3)
    assert [DNA.decode(row.astype(np.uint8)) for row in codes] == [f"NNA{CONSENSUS}CCA", f"GCA{CONSENSUS}GNN"]


def create_repeat_inputs(mutation_rate):
    """Return 200 positives, of which the first 60 have a copy of REPEAT on either strand."""
    positives = planting.plant_motif(
        np.random.default_rng(0),
        generate_sequences(1, 200, 300),
        REPEAT,
        0.3,
        mutation_rate=mutation_rate,
        both_strands=True,
    )
    return create_stage_inputs(positives, generate_sequences(2, 200, 300))


@pytest.mark.parametrize("mutation_rate", [0.02, 0.15])
@pytest.mark.parametrize("start", [0, 70])
def test_a_part_of_an_interspersed_repeat_is_detected(mutation_rate, start):
    inputs = create_repeat_inputs(mutation_rate)
    assert is_interspersed_repeat(inputs.fit_motif(REPEAT[start : start + 16]), inputs.windows.data)


@pytest.mark.parametrize("count", [5, 20, 300])
@pytest.mark.parametrize("frequencies", [None, [0.4, 0.1, 0.1, 0.4]])
def test_a_motif_in_unrelated_sequences_is_no_repeat(count, frequencies):
    positives, negatives = (generate_sequences(seed, count, 150, frequencies=frequencies) for seed in (1, 2))
    inputs = create_stage_inputs(plant_motif(positives), negatives)
    assert not is_interspersed_repeat(inputs.fit_motif(CONSENSUS), inputs.windows.data)


def test_repeat_residues_include_the_copies_without_a_site_and_no_other_sequence():
    data = create_repeat_inputs(0.05).windows.data
    residues = find_repeat_residues(data.offsets[:30] + 150, data)
    counts = np.bincount(residues // 300, minlength=len(data))
    assert counts[:60].min() >= len(REPEAT)
    assert not counts[60:].any()


@pytest.mark.parametrize(
    ("consensus", "expected"),
    [
        ("AAAAAAAA", True),
        ("GAGAGAGAGA", True),
        ("CAGCAGCAGCAG", True),
        ("TTAGGG" * 3, True),
        (CONSENSUS, False),
        ("AGGTCAAAGGTCA", False),
        ("TGACTCA", False),
        ("GGGGCGGGGC", False),
    ],
)
def test_low_complexity_requires_three_copies_of_a_unit(consensus, expected):
    matrix = 0.9 * np.eye(4)[DNA.encode(consensus)] + 0.025
    assert is_low_complexity(matrix, np.full(4, 0.25)) == expected


@pytest.mark.parametrize("seed", range(2))
def test_a_sharp_aligned_motif_is_one_unmarked_row(seed):
    positives = plant_motif(generate_sequences(seed, 300, 15, PROTEIN), "RRASV", position=4)
    unmarked = [motif for motif in find_motifs(positives, anchored=True) if motif.variant_of is None]
    assert [motif.consensus.strip("x") for motif in unmarked] == ["RRASV"]


@pytest.mark.parametrize(("text", "expected"), [("AAGAGGAAAGAAGGAG", True), ("ACGTTCAGGCATCGTA", False)])
def test_weak_columns_of_one_composition_have_low_complexity(text, expected):
    codes = DNA.encode(text)
    matrix = 0.3 * np.eye(4)[codes] + 0.7 * np.bincount(codes, minlength=4) / len(codes)
    assert is_low_complexity(matrix, np.full(4, 0.25)) == expected
