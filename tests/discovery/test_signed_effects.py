"""Depleted motifs, and motifs that raise or lower a score."""

from itertools import cycle, islice

import numpy as np
import pytest

import deme
from deme.simulation.null_sets import (
    SCORED_NULL_SETS,
    generate_confounded_scores,
    generate_dna,
    generate_proteins,
)
from deme.simulation.planting import plant_motif
from tests.simulate import create_protein_motif, find_motifs, matches_pattern, read_directory

ENRICHED_SITE, DEPLETED_SITE = "GATCCGTTAC", "TGGCAAGTCT"


def generate_labeled_sets(count):
    rng = np.random.default_rng([95, count])
    return [
        plant_motif(rng, generate_dna(rng, count, 60), site, 0.6) for site in (ENRICHED_SITE, DEPLETED_SITE)
    ]


def generate_scored_set():
    rng = np.random.default_rng(96)
    sequences = generate_dna(rng, 2000, rng.integers(50, 120, 2000), gc_sd=0.05)
    sequences = plant_motif(rng, plant_motif(rng, sequences, ENRICHED_SITE, 0.2)[::-1], DEPLETED_SITE, 0.2)
    effects = [3 * ((ENRICHED_SITE in row) - (DEPLETED_SITE in row)) for row in sequences]
    return sequences, generate_confounded_scores(rng, sequences, noise_df=2)[1] + effects


def get_effect_signs(result):
    """Return the sign of the effect of each planted site that `result` reports."""
    return {
        site: np.sign(motif.effect)
        for motif in result
        for site in (ENRICHED_SITE, DEPLETED_SITE)
        if matches_pattern(motif, site[1:-1])
    }


@pytest.mark.parametrize("count", [60, 500])
@pytest.mark.parametrize(
    ("direction", "expected"),
    [
        ("enriched", {ENRICHED_SITE: 1}),
        ("depleted", {DEPLETED_SITE: -1}),
        ("both", {ENRICHED_SITE: 1, DEPLETED_SITE: -1}),
    ],
)
def test_direction_selects_sign_of_effect(count, direction, expected):
    result = find_motifs(*generate_labeled_sets(count), direction=direction)
    assert get_effect_signs(result) == expected
    assert result.table()["effect"].tolist() == pytest.approx([motif.effect for motif in result], abs=0.01)
    for motif in result:
        assert np.sign(motif.effect) == np.sign(motif.positive_rate - motif.negative_rate)


def test_invalid_direction_is_rejected():
    with pytest.raises(deme.ParameterError) as caught:
        find_motifs(*generate_labeled_sets(60), direction="up")
    assert caught.value.parameter == "direction"


def test_motifs_that_raise_and_lower_score_are_found():
    sequences, scores = generate_scored_set()
    result = find_motifs(sequences, score=scores)
    assert get_effect_signs(result[:2]) == {ENRICHED_SITE: 1, DEPLETED_SITE: -1}
    predictions = deme.predict(result, sequences)["prediction"]
    assert np.median(np.abs(scores - predictions)) < 0.6 * np.median(np.abs(scores - np.median(scores)))


def test_confounded_scores_rarely_give_a_motif():
    false_positives = []
    for seed, kind in enumerate(islice(cycle(SCORED_NULL_SETS), 40)):
        sequences, scores = SCORED_NULL_SETS[kind](np.random.default_rng([97, seed]), 600)
        if find_motifs(sequences, score=scores, seed=seed):
            false_positives.append((seed, kind))
    # Passes with probability 0.99 at a true rate of 5%. One kind that always fails contributes five.
    assert len(false_positives) <= 5, false_positives


@pytest.mark.parametrize("response", ["labels", "scores"])
def test_output_does_not_depend_on_thread_count(tmp_path, response):
    if response == "labels":
        inputs = dict(
            zip(["positives", "negatives"], generate_labeled_sets(60), strict=True), direction="both"
        )
    else:
        inputs = dict(zip(["positives", "score"], generate_scored_set(), strict=True))
    for threads in 1, 3:
        assert deme.find(**inputs, threads=threads, output=tmp_path / str(threads))
    assert read_directory(tmp_path / "1") == read_directory(tmp_path / "3")


def test_a_column_that_only_changes_the_effect_is_part_of_the_motif():
    found_count = 0
    for rng in map(np.random.default_rng, range(121, 127)):
        sequences = ["".join(row) for row in rng.choice(list("ACGU"), (3000, 300))]
        effects = [0.5 * ("AUUCCA" in row) + 1.5 * ("CAUUCCA" in row) for row in sequences]
        result = deme.find(sequences, score=rng.normal(effects), database=None)
        found_count += matches_pattern(result[0], "CAUUCCA")
    assert found_count >= 5


@pytest.mark.parametrize("count", [300, 1500])
def test_a_wide_protein_motif_of_scores_is_one_whole_row(count):
    rng, site = np.random.default_rng([127, count]), "GFECWRKMKHI"
    sequences, site_count = generate_proteins(rng, count, 600), count // 3
    sequences[:site_count] = plant_motif(rng, sequences[:site_count], create_protein_motif(site, 0.12), 1)
    scores = rng.normal(1.5 * (np.arange(count) < site_count))
    assert [motif.consensus.strip("x") for motif in deme.find(sequences, score=scores)] == [site]


@pytest.mark.parametrize("direction", ["depleted", "both"])
def test_a_protein_motif_of_few_negatives_is_depleted(direction):
    rng, site = np.random.default_rng(129), "GFECWRKMKHI"
    negatives = plant_motif(rng, generate_proteins(rng, 40, 40), create_protein_motif(site, 0.12), 0.9)
    (motif,) = find_motifs(generate_proteins(rng, 30, 40), negatives, direction=direction)
    assert matches_pattern(motif, site)
    assert motif.effect < 0
