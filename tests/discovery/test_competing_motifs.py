"""A planted motif beside another signal that could absorb, hide or outrank it."""

import pytest

import deme
from tests.simulate import (
    OTHER_CONSENSUS,
    contains_consensus,
    find_motifs,
    generate_sequences,
    plant_motif,
    reverse_complement,
)


@pytest.mark.parametrize("seed", range(2))
def test_two_informative_motifs_stay_separate(seed):
    first, second = generate_sequences(seed + 50, 2, 20)
    positives = plant_motif(plant_motif(generate_sequences(seed, 600, 200), first, 0.4)[::-1], second, 0.4)
    result = find_motifs(positives)
    matches = [(contains_consensus(motif, first), contains_consensus(motif, second)) for motif in result]
    assert sorted(matches) == [(False, True), (True, False)]


@pytest.mark.parametrize("negative_consensus", [OTHER_CONSENSUS, "CTGACCTTAG"])
@pytest.mark.parametrize("count", [100, 600])
def test_motif_in_every_negative_hides_nothing(negative_consensus, count):
    result = find_motifs(
        plant_motif(generate_sequences(1, count, 100), fraction=0.4),
        plant_motif(generate_sequences(2, count, 100), negative_consensus, 1),
    )
    assert contains_consensus(result[0])
    # The negatives have less random sequence, so any k-mer is slightly enriched.
    assert all(motif.log10_p > -3 for motif in result[1:])


def test_find_recovers_motif_with_20_negatives():
    result = find_motifs(plant_motif(generate_sequences(1, 1000, 100)), generate_sequences(2, 20, 100))
    assert contains_consensus(result[0])


@pytest.mark.parametrize("unit", ["GA", "CAG", "GGAAT", "TTAGGG"])
def test_satellite_is_flagged_and_ranked_after_motif(unit):
    positives = plant_motif(generate_sequences(1, 600, 120), fraction=0.3)
    positives = plant_motif(positives[::-1], (unit * 20)[:42], 0.3)
    result = find_motifs(positives, generate_sequences(2, 600, 120))
    assert contains_consensus(result[0])
    assert [motif.low_complexity for motif in result[:2]] == [False, True]


@pytest.mark.parametrize("seed", range(3))
def test_find_recovers_motif_in_1_of_40_positives(seed):
    positives = plant_motif(generate_sequences(seed, 2000, 100), fraction=0.025)
    assert contains_consensus(find_motifs(positives, generate_sequences(9, 2000, 100))[0])


@pytest.mark.parametrize("seed", range(3))
def test_palindrome_keeps_adjacent_half_site_on_one_side(seed):
    site = "TGACTCA" + "AA" + "GAAAGT"
    positives = plant_motif(generate_sequences(seed, 300, 150), site, 0.8)
    positives[::2] = map(reverse_complement, positives[::2])
    assert contains_consensus(find_motifs(positives)[0], site)


def test_decoy_does_not_hide_subtle_motif():
    solved_count = 0
    for seed in 1016, 1028, 1038, 1046:
        simulation = deme.simulate("decoy", changes=4, seed=seed)
        result = deme.find(simulation.positives, simulation.negatives, width=15, motifs=1, database=None)
        solved_count += simulation.performance(result.sites) > 0.6
    assert solved_count >= 3
