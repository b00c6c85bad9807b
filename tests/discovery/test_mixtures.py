"""Sets with several motifs: each is reported once, and no motif combines the residues of two."""

import re

import numpy as np
import pytest

import deme
from deme.core.alphabets import PROTEIN
from deme.simulation.null_sets import generate_dna, generate_proteins, generate_serine_peptides
from deme.simulation.planting import generate_sequences, plant_motif
from tests.simulate import find_motifs, matches_pattern, read_benchmark_set


def assert_no_chimera(result):
    """Check that each pair of consensus residues of a protein motif occurs together in its sites."""
    for motif in result:
        sites = np.array([list(site) for site in result.sites["site"][result.sites["motif"] == motif.name]])
        agreement = (sites == list(motif.consensus))[:, [symbol != "x" for symbol in motif.consensus]]
        marginal = agreement.mean(0)
        joint = agreement.T.astype(float) @ agreement / len(sites)
        assert (joint / np.outer(marginal, marginal)).min(initial=1) > 0.6, motif.consensus


def list_missing_patterns(result, patterns):
    """Return the patterns that no consensus matches alone."""
    matches = [[pattern for pattern in patterns if re.search(pattern, motif.consensus)] for motif in result]
    return [pattern for pattern in patterns if [pattern] not in matches]


def plant_disjoint_motifs(rng, sequences, sites, site_count, **options):
    for site in sites:
        sequences = plant_motif(rng, sequences, site, site_count / len(sequences), **options)
        sequences = sequences[site_count:] + sequences[:site_count]
    return sequences


def test_two_mhc_alleles_are_separated(data):
    first, second = read_benchmark_set(data, "mhc_A0301"), read_benchmark_set(data, "mhc_B0702")
    result = find_motifs(first[0] + second[0], first[1] + second[1], anchored=True)
    assert list_missing_patterns(result, ["^.P.{6}[^K]$", "^.[^P].{6}K$"]) == []
    assert_no_chimera(result)


@pytest.mark.parametrize("seed", [0, 2, 3, 4])
def test_two_mhc_alleles_are_separated_with_default_options(data, seed):
    first, second = read_benchmark_set(data, "mhc_A0301"), read_benchmark_set(data, "mhc_B0702")
    result = find_motifs(first[0] + second[0], seed=seed)
    assert sum(motif.positive_rate for motif in result) < 1.2
    assert list_missing_patterns(result, ["^.P.{6}[^K]$", "^.[^P].{6}K$"]) == []


@pytest.mark.parametrize("has_negatives", [False, True], ids=["shuffles", "negatives"])
def test_four_kinases_are_separated(data, has_negatives):
    sets = [read_benchmark_set(data, f"kinase_{name}") for name in ("PKA", "CDK1", "ATM", "CK2")]
    positives = [*rows for rows, _ in sets]
    negatives = read_benchmark_set(data, "kinase_CK2_motifx")[1] if has_negatives else None
    result = find_motifs(positives, negatives)
    assert list_missing_patterns(result, ["^.{4}R[Rx]", "^.{8}P", "^.{8}Q", "^.{10}[ED]"]) == []
    assert_no_chimera(result)


def test_simulated_kinases_are_separated():
    rng = np.random.default_rng(81)
    classes = [(400, "RR", 4), (300, "P", 8), (150, "Q", 8), (250, "DEE", 8)]
    positives = [
        *plant_motif(rng, generate_serine_peptides(rng, count), site, 0.9, starts=[start])
        for count, site, start in classes
    ]
    result = find_motifs(positives, generate_serine_peptides(rng, 2000))
    assert list_missing_patterns(result, ["RRxS", "SP", "SQ", "SDEE"]) == []
    assert_no_chimera(result)


@pytest.mark.parametrize("seed", [82, 83])
def test_ten_peptide_motifs_are_all_found(seed):
    rng = np.random.default_rng(seed)
    sites = generate_sequences(rng, 10, 7, PROTEIN.residues)
    positives = plant_disjoint_motifs(rng, generate_proteins(rng, 400, 30), sites, 40)
    result = find_motifs(positives, generate_proteins(rng, 400, 30))
    assert list_missing_patterns(result, [site[1:-1] for site in sites]) == []
    assert len(result) <= 11
    assert_no_chimera(result)


@pytest.mark.parametrize("sites", [("GATCCGTTAC", "GATGCGATAC"), ("TGACCTAGGA", "TGTCCTACGA")])
def test_motifs_that_differ_at_two_positions_are_separated(sites):
    rng = np.random.default_rng([84, *sites[0].encode()])
    positives = plant_disjoint_motifs(rng, generate_dna(rng, 1000), sites, 300, both_strands=True)
    result = find_motifs(positives, generate_dna(rng, 1000))
    matches = [[matches_pattern(motif, site) for site in sites] for motif in result[:2]]
    assert sorted(matches) == [[False, True], [True, False]]
    assert [motif.variant_of for motif in result[:2]] == [None, None]


@pytest.mark.parametrize("count", [150, 800])
def test_second_motif_is_found_when_first_is_in_every_positive(count):
    rng = np.random.default_rng([85, count])
    positives = plant_motif(rng, generate_dna(rng, count), "TGGCAAGTCT", 0.3)
    result = find_motifs(plant_motif(rng, positives, "GATCCGTTAC", 1), generate_dna(rng, count))
    assert matches_pattern(result[0], "ATCCGTTA")
    assert matches_pattern(result[1], "GGCAAGTC")


def compute_performance(problem, seed, **options):
    simulation = deme.simulate(problem, seed=seed, **options)
    return simulation.performance(
        find_motifs(simulation.positives, simulation.negatives, width=15, motifs=1).sites
    )


@pytest.mark.parametrize("count", [51, 100, 250])
def test_more_sequences_do_not_lose_subtle_motif(count):
    performances = [compute_performance("random", seed, changes=4, sequences=count) for seed in (8601, 8602)]
    assert min(performances) > 0.5


@pytest.mark.parametrize("count", [50, 100])
def test_subtle_motif_is_found_without_its_width(count):
    simulations = [
        deme.simulate("random", changes=4, sequences=count, seed=seed) for seed in range(8800, 8804)
    ]
    performances = [
        case.performance(find_motifs(case.positives, case.negatives).sites) for case in simulations
    ]
    assert np.median(performances) > 0.7


def test_inexact_decoy_does_not_hide_subtle_motif():
    performances = []
    for seed in range(8700, 8708):
        simulation = deme.simulate("random", changes=4, seed=seed)
        decoys = deme.simulate("random", changes=1, sequences=40, length=45, seed=seed + 100)
        # Appending the decoy's sequence leaves the coordinates of the true sites unchanged.
        rows = [*map(str.__add__, simulation.positives + simulation.negatives, decoys.positives, strict=True)]
        performances.append(
            simulation.performance(find_motifs(rows[:20], rows[20:], width=15, motifs=1).sites)
        )
    assert np.mean(performances) > 0.72
