"""The generators have the properties that the calibration tests rely on."""

import numpy as np
import pytest

import deme
from deme.simulation import null_sets
from deme.simulation.planting import generate_sequences, plant_motif


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def compute_frequency(sequences, kmer):
    return sum(sequence.count(kmer) for sequence in sequences) / sum(map(len, sequences))


def test_lengths_and_frequencies_vary_by_sequence(rng):
    frequencies = np.eye(4)[[3, 0, 1], None]
    assert generate_sequences(rng, 3, [2, 0, 3], frequencies=frequencies) == ["TT", "", "CCC"]


def test_plant_motif_uses_fraction_starts_and_strands(rng):
    sequences = plant_motif(rng, ["NNNNN"] * 200, "AAC", 0.5, starts=[0, 2], both_strands=True)
    assert set(sequences[:100]) == {"AACNN", "NNAAC", "GTTNN", "NNGTT"}
    assert sequences[100:] == ["NNNNN"] * 100


@pytest.mark.parametrize(
    ("motif", "options"), [("AAAA", {"mutation_rate": 0.4}), (deme.Motif("a", [[7, 1, 1, 1]] * 4), {})]
)
def test_sites_follow_motif_distribution(rng, motif, options):
    sites = plant_motif(rng, ["NNNN"] * 1000, motif, 1, **options)
    assert [compute_frequency(sites, base) for base in "ACGT"] == pytest.approx([0.7, *[0.1] * 3], abs=0.03)


def test_cpg_ratio_leaves_base_frequencies_uniform(rng):
    sequences = null_sets.generate_cpg_dna(rng, 1000, 0.25)
    assert 16 * compute_frequency(sequences, "CG") == pytest.approx(0.25, abs=0.02)
    assert [compute_frequency(sequences, base) for base in "ACGT"] == pytest.approx([0.25] * 4, abs=0.01)


def test_gc_peak_is_central(rng):
    sequences = null_sets.generate_gc_peak_dna(rng, 1000)
    gc = [2 * compute_frequency([row[start : start + 6] for row in sequences], "G") for start in (0, 47)]
    assert gc == pytest.approx([0.4, 0.65], abs=0.04)


@pytest.mark.parametrize("kind", [kind for kind in null_sets.SCORED_NULL_SETS if "independent" not in kind])
def test_scores_depend_on_composition(rng, kind):
    sequences, scores = null_sets.SCORED_NULL_SETS[kind](rng, 500)
    cpg = [compute_frequency([sequence], "CG") for sequence in sequences]
    assert np.corrcoef(cpg, scores > np.median(scores))[0, 1] > 0.2
