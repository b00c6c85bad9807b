"""The composition finding."""

from random import Random

import numpy as np
import pytest

import deme
from deme.dataset.sampling import build_dataset
from deme.discovery.composition import find_composition_gap
from tests.simulate import PROTEIN, RNA, generate_sequences, plant_motif

GC_RICH = [0.21, 0.29, 0.29, 0.21]


def create_dataset(positives, negatives=None, scores=None):
    sets = deme.read_sequences(positives), negatives and deme.read_sequences(negatives)
    options = {"both_strands": sets[0].alphabet.double_stranded, "shuffle_k": None, "threads": 1}
    return build_dataset(*sets, **options, rng=Random(0), scores=scores)[0]


def find_gap(*sets, scores=None):
    dataset = create_dataset(*sets, scores=scores)
    return find_composition_gap(dataset, dataset.data)


def test_a_lack_of_cpg_is_named():
    negatives = [text.replace("CG", "GC", 3) for text in generate_sequences(2, 300, 100)]
    finding = find_gap(generate_sequences(1, 300, 100), negatives)
    assert finding.log10_p < -6
    assert "CpG " in finding.message


def test_a_difference_in_one_amino_acid_is_named():
    finding = find_gap(generate_sequences(1, 100, 80, PROTEIN + "K"), generate_sequences(2, 100, 80, PROTEIN))
    assert "(K " in finding.message


def test_scores_that_follow_the_composition_give_a_finding():
    texts = generate_sequences(1, 400, 60, RNA)
    scores = np.random.default_rng(0).normal([text.count("U") for text in texts], 4)
    assert "(UpU " in find_gap(texts, scores=scores).message


def test_shuffles_and_short_peptides_have_no_finding():
    assert find_gap(generate_sequences(1, frequencies=GC_RICH)) is None
    assert (
        find_gap(generate_sequences(1, 300, 15, PROTEIN + "KKK"), generate_sequences(2, 300, 15, PROTEIN))
        is None
    )


def test_the_residues_of_a_motif_are_not_a_difference_in_composition():
    site = "CGCGTACGCG"
    dataset = create_dataset(plant_motif(generate_sequences(1), site, 1, position=20), generate_sequences(2))
    masked = dataset.data.mask_windows(dataset.data.offsets[:-1][dataset.data.labels] + 20, len(site))
    assert find_composition_gap(dataset, dataset.data) is not None
    assert find_composition_gap(dataset, masked) is None


@pytest.mark.parametrize(("count", "negative_length"), [(10, 60), (60, 60), (60, 200)])
def test_false_positive_rate(count, negative_length):
    findings = [
        find_gap(
            generate_sequences(seed, count, 60), generate_sequences(seed + 1_000, count, negative_length)
        )
        for seed in range(100)
    ]
    assert findings.count(None) >= 90
