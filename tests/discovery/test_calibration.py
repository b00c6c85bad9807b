"""False-positive rates and predicted probabilities. benchmarks/calibration.py uses larger sets."""

from itertools import cycle, islice

import numpy as np
import pytest

import deme
from deme.simulation.null_sets import LABELED_NULL_SETS, generate_dna
from deme.simulation.planting import plant_motif
from tests.simulate import CONSENSUS, find_motifs, matches_pattern

# Of 200 runs, more than 18 are false with probability 0.006 at a true rate of 5%, and 0.992 at 15%.
RUN_COUNT, MAX_FALSE_POSITIVE_COUNT = 200, 18
NULL_KINDS = [kind for kind in LABELED_NULL_SETS if kind != "1 positive to 100 negatives"]


def crop_sequences(sequences):
    """Keep the central third of each long sequence, to make a run quick."""
    return sequences and [row[len(row) // 3 : -len(row) // 3] if len(row) > 60 else row for row in sequences]


def test_false_positive_rate_is_at_most_5_percent():
    false_positives = []
    for seed, kind in enumerate(islice(cycle(NULL_KINDS), RUN_COUNT)):
        # Two sets in seven are large enough for a held-out test.
        sets = LABELED_NULL_SETS[kind](np.random.default_rng([1, seed]), 30 if seed % 7 > 1 else 210)
        if find_motifs(*map(crop_sequences, sets), seed=seed):
            false_positives.append((seed, kind))
    assert len(false_positives) <= MAX_FALSE_POSITIVE_COUNT, false_positives


def test_one_planted_motif_is_first_and_rarely_gives_a_second():
    results = []
    for seed in range(20):
        rng = np.random.default_rng([2, seed])
        count, mutation_rate = (600, 0.15) if seed % 4 else (60, 0)
        positives = plant_motif(
            rng, generate_dna(rng, count, 50), CONSENSUS, 0.6, mutation_rate=mutation_rate
        )
        results.append(find_motifs(positives, generate_dna(rng, count, 50) if seed % 3 else None))
    assert [matches_pattern(result[0], CONSENSUS[1:-1]) for result in results] == [True] * 20
    assert sum(len(result) > 1 for result in results) <= 3


def test_at_rich_motif_is_found_in_gc_rich_positives():
    found_count = 0
    for seed in range(8):
        rng = np.random.default_rng([3, seed])
        positives = plant_motif(rng, generate_dna(rng, 300, gc=0.55, gc_sd=0.07), "TAATTAGC", 0.25)
        result = find_motifs(positives, generate_dna(rng, 300, gc=0.45, gc_sd=0.07), motifs=1)
        found_count += result[0].significant and matches_pattern(result[0], "AATTAG")
    assert found_count >= 6


@pytest.mark.parametrize(("positive_count", "negative_count"), [(1000, 1000), (400, 1600), (100, 100)])
def test_probabilities_are_calibrated_on_new_sequences(positive_count, negative_count):
    rng = np.random.default_rng(positive_count)

    def generate_sets(scale):
        background = generate_dna(rng, scale * positive_count, 60)
        positives = plant_motif(rng, background, CONSENSUS, 0.7, mutation_rate=0.1)
        return positives, generate_dna(rng, scale * negative_count, 60)

    result = find_motifs(*generate_sets(1))
    positives, negatives = generate_sets(6000 // (positive_count + negative_count))
    probabilities = deme.predict(result, positives + negatives)["probability"]
    labels = np.arange(len(probabilities)) < len(positives)
    quintiles = np.array_split(np.lexsort([rng.random(len(labels)), probabilities]), 5)
    errors = [abs(probabilities[indices].mean() - labels[indices].mean()) for indices in quintiles]
    assert np.ptp(probabilities) > 0.5
    assert np.mean(errors) < 0.02 + positive_count**-0.5
