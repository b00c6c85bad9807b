"""Composition, length and homology are never reported as a motif, and never hide one."""

import numpy as np
import pytest

import deme
from deme import NoteKind
from deme.simulation import null_sets
from deme.simulation.null_sets import LABELED_NULL_SETS, generate_cpg_dna, generate_dna
from deme.simulation.planting import plant_motif
from tests.simulate import compute_min_p_value, find_motifs, matches_pattern, read_benchmark_set

CLIP_SETS = ["ELAVL1", "HNRNPC", "QKI", "SRSF1", "TIA1", "U2AF2", "NOVA_vs_other_RBPs"]


def get_note_counts(result):
    return {note.kind: note.times for note in result.notes}


@pytest.mark.parametrize(("kind", "count"), [("U gap", 1500), ("CpG gap", 600), ("CpG gap", 80)])
def test_composition_gap_is_reported_and_is_not_a_motif(kind, count):
    results = [
        find_motifs(*LABELED_NULL_SETS[kind](np.random.default_rng([71, seed]), count)) for seed in range(5)
    ]
    assert sum(map(bool, results)) <= 1
    assert [result.composition is not None for result in results] == [True] * 5


def test_clip_sets_with_shuffled_residues_give_no_motif(data):
    rng = np.random.default_rng(72)
    results = []
    for name in CLIP_SETS:
        sets = read_benchmark_set(data, f"clip_{name}")
        shuffled = [["".join(rng.permutation(list(row))) for row in rows[:1000]] for rows in sets]
        results.append(find_motifs(*shuffled, alphabet="rna"))
    assert sum(map(bool, results)) <= 1


def test_cpg_rich_regions_give_no_motif_against_matched_negatives(tmp_path):
    rng = np.random.default_rng(73)
    is_peak = np.arange(12_000) % 20 == 0
    blocks = generate_cpg_dna(rng, len(is_peak), np.where(is_peak, 0.8, 0.25))
    genome, peaks = tmp_path / "genome.fa", tmp_path / "peaks.bed"
    genome.write_text(f">chr1\n{''.join(blocks)}\n")
    peaks.write_text("".join(f"chr1\t{start}\t{start + 100}\n" for start in 100 * np.flatnonzero(is_peak)))
    assert compute_min_p_value(find_motifs(peaks, "matched", genome=genome)) > 1e-3


@pytest.mark.parametrize("site", ["TAGCATCA", "GTCGACGA", "CTTAGGAT"])
def test_motif_is_found_across_cpg_gap(site):
    rng = np.random.default_rng([74, *site.encode()])
    positives = plant_motif(rng, generate_cpg_dna(rng, 1000, 0.8), site, 0.15, both_strands=True)
    result = find_motifs(positives, generate_cpg_dna(rng, 1000, 0.25))
    assert matches_pattern(result[0], site[1:-1])
    assert compute_min_p_value(result[1:]) > 1e-3


@pytest.mark.parametrize("seed", range(3))
def test_motif_is_found_where_few_sequences_are_comparable(seed):
    rng = np.random.default_rng([75, seed])
    positives = plant_motif(rng, generate_cpg_dna(rng, 1000, 0.8, 200), "GTCGAAAG", 0.15)
    assert matches_pattern(find_motifs(positives, generate_cpg_dna(rng, 1000, 0.25, 200))[0], "TCGAAA")


def test_u_rich_motif_is_found_across_u_gap():
    rng = np.random.default_rng(75)
    positives = plant_motif(rng, null_sets.generate_u_rich_rna(rng, 1000, 0.3), "UAUUUAUU", 0.3)
    result = find_motifs(positives, null_sets.generate_u_rich_rna(rng, 1000, 0.25))
    assert matches_pattern(result[0], "AUUUAU")
    assert result[0].width <= 12


@pytest.mark.parametrize("count", [60, 300])
@pytest.mark.parametrize("negative_length", [80, 220, 500])
def test_motif_is_found_when_lengths_do_not_overlap(count, negative_length):
    rng = np.random.default_rng([76, negative_length])
    positives = plant_motif(rng, generate_dna(rng, count, 200), "GATCCGTTAC", 1)
    result = find_motifs(positives, generate_dna(rng, count, negative_length))
    assert matches_pattern(result[0], "ATCCGTTA")
    assert compute_min_p_value(result[1:]) > 1e-3


def test_sequences_in_both_sets_leave_the_negatives():
    rng = np.random.default_rng(77)
    positives = plant_motif(rng, generate_dna(rng, 300), "GATCCGTTAC", 0.6)
    result = find_motifs(positives, positives + generate_dna(rng, 250))
    assert matches_pattern(result[0], "ATCCGTTA")
    assert get_note_counts(result)[NoteKind.SHARED_SEQUENCES] == 300


def test_exact_50_mer_is_not_treated_as_homology():
    rng = np.random.default_rng(78)
    (site,) = generate_dna(rng, 1, 50)
    positives = plant_motif(rng, generate_dna(rng, 1000, 150), site, 0.3)
    result = find_motifs(positives, generate_dna(rng, 1000, 150))
    assert matches_pattern(result[0], "|".join(site[start : start + 10] for start in range(41)))
    assert result[0].sites == pytest.approx(300, abs=30)


def test_two_classes_of_one_protein_family_are_tested():
    rng = np.random.default_rng(79)
    members = null_sets.generate_protein_family(rng, 160)
    result = find_motifs(plant_motif(rng, members[:80], "WHCMYFK", 0.8, starts=[90]), members[80:])
    assert result.test != "none"
    assert matches_pattern(result[0], "HCMY|CMYF")


def read_orthologues(data, family):
    directory = data / "orthologues" / family
    return [list(deme.read_sequences(directory / f"{name}.fa.gz")) for name in ("thermophiles", "mesophiles")]


@pytest.mark.parametrize("family", ["PyrG", "GrpE"])
def test_thermophile_model_classifies_unseen_orthologues(data, family):
    thermophiles, mesophiles = read_orthologues(data, family)
    result = find_motifs(thermophiles[::2], mesophiles[::2])
    assert result.test != "none"
    positive, negative = (
        deme.predict(result, rows[1::2])["probability"] for rows in (thermophiles, mesophiles)
    )
    auroc = (1 + np.sign(positive[:, None] - negative).mean()) / 2
    assert auroc >= 0.8


def test_random_labels_on_protein_family_give_no_motif(data):
    members = np.concatenate(read_orthologues(data, "GrpE"))
    permutations = [np.random.default_rng([80, seed]).permutation(members) for seed in range(6)]
    results = [find_motifs(rows[:40], rows[40:]) for rows in permutations]
    assert "none" not in [result.test for result in results]
    assert sum(map(bool, results)) <= 1
