"""Power without a hold-out, and the sample that a requested number of motifs is found in."""

import numpy as np
import pytest

import deme
from deme.notes import NoteKind
from deme.simulation.null_sets import generate_dna, generate_proteins
from deme.simulation.planting import plant_motif
from tests.simulate import create_protein_motif, find_motifs, matches_pattern


@pytest.mark.parametrize("has_negatives", [False, True])
def test_a_motif_in_twelve_proteins_is_significant(has_negatives):
    site = create_protein_motif("GHWKDLAEYS", 0.25)
    found_count = 0
    for rng in map(np.random.default_rng, range(101, 106)):
        positives = plant_motif(rng, generate_proteins(rng, 12, 200), site, 1)
        result = find_motifs(positives, generate_proteins(rng, 12, 200) if has_negatives else None)
        found_count += [matches_pattern(motif, "HWKDLAEY") for motif in result] == [True]
    assert found_count >= 4


@pytest.mark.parametrize(("changes", "width"), [(3, None), (4, 15)])
def test_a_motif_without_an_exact_site_is_significant(changes, width):
    simulation = deme.simulate("purged", changes=changes, seed=102)
    result = find_motifs(simulation.positives, simulation.negatives, width=width)
    assert len(result) == 1
    assert simulation.performance(result.sites) > 0.7


def test_a_wide_degenerate_motif_is_found_in_few_promoters():
    found_count = 0
    for seed in range(103, 109):
        rng = np.random.default_rng(seed)
        site = "CCAGTAGGTGGCGA"
        positives = plant_motif(rng, generate_dna(rng, 40, 500), site, 0.9, mutation_rate=0.2)
        result = find_motifs(positives, generate_dna(rng, 300, 500))
        found_count += any(matches_pattern(motif, site[2:-2]) for motif in result)
    assert found_count >= 5


@pytest.mark.parametrize(("motif_count", "is_sampled"), [(1, True), (2, False)])
def test_requested_motifs_come_from_a_sample_only_if_all_are_significant(motif_count, is_sampled):
    rng, count, sites = np.random.default_rng(109), 60_000, ["TGGCAAGTCT", "GATCCGTTAC"]
    positives = plant_motif(rng, generate_dna(rng, count, 25), sites[0], 0.1)
    positives = plant_motif(rng, positives[::-1], sites[1], 0.002)
    result = find_motifs(positives, generate_dna(rng, count, 25), motifs=motif_count)
    for motif, site in zip(result, sites[:motif_count], strict=True):
        assert motif.significant
        assert matches_pattern(motif, site[1:-1])
    assert result[0].sites >= count / 10
    assert any(note.kind == NoteKind.SAMPLED for note in result.notes) == is_sampled


@pytest.mark.parametrize("is_heavy_tailed", [False, True])
def test_skew_and_outliers_hide_neither_direction(is_heavy_tailed):
    rng, sites = np.random.default_rng(110), ["TGGCAAGT", "GATCCGTT"]
    sequences = plant_motif(rng, generate_dna(rng, 390), sites[0], 0.3)
    sequences = plant_motif(rng, rng.permutation(sequences).tolist(), sites[1], 0.3)
    effects = 2 * np.array([(sites[0] in sequence) - (sites[1] in sequence) for sequence in sequences])
    scores = effects + rng.standard_cauchy(390) / 2 if is_heavy_tailed else np.exp(2 * rng.normal(effects))
    result = sorted(find_motifs(sequences, score=scores), key=lambda motif: -motif.correlation)
    assert [matches_pattern(motif, site[1:-1]) for motif, site in zip(result, sites, strict=True)] == [
        True
    ] * 2


def test_a_short_rna_motif_at_the_center_is_significant():
    found_count = 0
    for rng in map(np.random.default_rng, range(111, 119)):
        residues = rng.choice(list("ACGU"), (6000, 101))
        for index, start in enumerate(rng.integers(46, 51, 240)):
            residues[index, start : start + 4] = list("CAUC")
        sequences = ["".join(row) for row in residues]
        found_count += any(
            "CAUC" in motif.consensus for motif in find_motifs(sequences[:3000], sequences[3000:])
        )
    assert found_count >= 7


def test_the_matrix_of_a_rare_motif_is_estimated_from_all_its_sites():
    rng, site = np.random.default_rng(120), "CTGACGTTAGCA"
    sequences = generate_dna(rng, 60_000, 100)
    sequences[:200] = plant_motif(rng, sequences[:200], site, 1)
    (motif,) = find_motifs(sequences)
    assert matches_pattern(motif, site)
    assert motif.probabilities.max(1).mean() > 0.95


def test_a_rare_protein_motif_is_found_in_a_large_set():
    rng, site = np.random.default_rng(128), "KEGLSHAVT"
    positives = generate_proteins(rng, 3000, 800)
    positives[:60] = plant_motif(rng, positives[:60], site, 1)
    assert matches_pattern(find_motifs(positives, generate_proteins(rng, 6000, 800))[0], site)
