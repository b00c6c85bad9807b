"""The construction of a dataset, its negative designs, and fixed columns."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from random import Random

import numpy as np
import pytest

import deme
from deme.dataset.fixed_columns import mask_fixed_columns, resolve_anchored
from deme.dataset.sampling import build_dataset
from deme.exceptions import ParameterError
from deme.notes import NoteKind
from tests.simulate import PROTEIN, generate_sequences, plant_motif


def create_dataset(positives, negatives=None, shuffle_k=None, **options):
    sets = deme.read_sequences(positives), negatives and deme.read_sequences(negatives)
    return build_dataset(*sets, both_strands=True, shuffle_k=shuffle_k, rng=Random(0), threads=1, **options)


def test_duplicates_count_once_and_do_not_cross_the_split():
    dataset, notes = create_dataset(generate_sequences(0, 300) * 2, generate_sequences(1, 300))
    assert [(note.kind, note.times) for note in notes] == [(NoteKind.HOMOLOGS, 300)]
    texts = list(dataset.data.as_sequences())
    assert (dataset.training_count, len(texts)) == (420, 600)
    assert set(texts[:420]).isdisjoint(texts[420:])


@pytest.mark.parametrize(("count", "testable"), [(5, False), (6, True), (199, True)])
def test_a_small_set_has_no_hold_out(count, testable):
    dataset, _ = create_dataset(generate_sequences(0, count))
    assert not dataset.has_hold_out
    assert dataset.testable == testable


def test_the_larger_class_is_subsampled():
    dataset, notes = create_dataset(generate_sequences(0, 20), generate_sequences(1, 1000))
    assert (dataset.data.positive_count, dataset.data.negative_count) == (20, 400)
    assert [(note.kind, note.times) for note in notes] == [(NoteKind.SAMPLED, 600)]


def test_a_sample_has_distinct_sequences_and_ignores_the_input_order():
    sequences = generate_sequences(0, 300)
    samples = [
        list(create_dataset(rows + sequences[:1] * 500, max_count=50)[0].data.as_sequences())
        for rows in (sequences, sequences[::-1])
    ]
    assert samples[0] == samples[1]
    assert len(set(samples[0]) & set(sequences)) == 50


def test_sampled_negatives_exclude_every_positive():
    positives = generate_sequences(0, 300)
    dataset, _ = create_dataset(positives, positives + generate_sequences(1, 300), max_count=100)
    negatives = dataset.data.take(np.flatnonzero(~dataset.data.labels)).as_sequences()
    assert len(negatives) > 30
    assert set(negatives).isdisjoint(positives)


def test_a_sampled_class_is_spread_over_the_order():
    dataset, _ = create_dataset(generate_sequences(0, 300), generate_sequences(1, 6000), max_count=300)
    assert dataset.data.labels[:300].mean() == pytest.approx(0.5, abs=0.1)


def test_a_long_sequence_is_split_without_loss():
    dataset, notes = create_dataset(generate_sequences(0, 1, 30_500))
    assert sorted(dataset.data.lengths[dataset.data.labels]) == [500] + [1000] * 30
    assert notes[0].kind == NoteKind.PIECES


def test_a_stratum_of_shuffles_has_one_positive_and_one_dinucleotide_composition():
    dataset, _ = create_dataset(generate_sequences(0, 50), shuffle_k=2)
    strata = dataset.assign_strata(dataset.covariate_logits)
    compositions = {
        (stratum, frozenset(Counter(pairwise(text)).items()))
        for stratum, text in zip(strata, dataset.data.as_sequences(), strict=True)
    }
    assert len(compositions) == 50
    assert np.bincount(strata, dataset.data.labels).tolist() == [1] * 50


@pytest.mark.parametrize("response", ["shuffles", "negatives", "scores"])
def test_the_dataset_does_not_depend_on_the_input_order(response):
    rng, originals = np.random.default_rng(0), generate_sequences(0, 450)
    # Duplicates and near-duplicates make the choice of each cluster's representative matter.
    positives = np.array(originals + originals[:30] + [text[3:] + "ACG" for text in originals[20:80]])
    negatives = np.array(generate_sequences(1, 300) + originals[70:90])
    scores = rng.normal(size=len(positives))
    scores[450:480] = scores[:30]
    results = set()
    for _ in range(3):
        order = rng.permutation(len(positives))
        dataset, _ = create_dataset(
            positives[order].tolist(),
            rng.permutation(negatives).tolist() if response == "negatives" else None,
            scores=scores[order] if response == "scores" else None,
        )
        results.add(
            (dataset.data.codes.tobytes(), dataset.response.targets.tobytes(), dataset.training_count)
        )
    assert len(results) == 1


def test_each_score_stays_with_its_sequence():
    texts = generate_sequences(0, 500)
    dataset, _ = create_dataset(texts, scores=np.arange(500.0))
    assert dataset.has_hold_out
    assert list(dataset.data.as_sequences()) == [texts[int(score)] for score in dataset.scores]
    assert np.array_equal(dataset.data.labels, dataset.scores > 250)


def test_the_test_adjusts_for_gc_content():
    positives = generate_sequences(0, 1000, frequencies=[0.22, 0.28, 0.28, 0.22])
    dataset, _ = create_dataset(positives, generate_sequences(1, 1000))
    start, logits = dataset.test_start, dataset.covariate_logits
    response, strata = dataset.response.take(slice(start, None)), dataset.assign_strata(logits, start)
    compute_log_p = response.create_test(dataset.covariates[start:], logits[start:], strata)
    gc_counts = dataset.data.count_residues()[start:, 1:3].sum(1) * 1.0
    assert compute_log_p(gc_counts) > np.log(0.05)
    assert compute_log_p(gc_counts + 5 * response.labels) < -30


def test_covariate_logits_detect_a_difference_in_spread_and_ignore_held_out_labels():
    rng = np.random.default_rng(0)
    positives, negatives = (
        [
            text[: int(length)]
            for text, length in zip(
                generate_sequences(seed, 600, 200), rng.uniform(*limits, 600), strict=True
            )
        ]
        for seed, limits in enumerate([(40, 200), (90, 150)])
    )
    dataset, _ = create_dataset(positives, negatives)
    logits, distances = dataset.covariate_logits, np.abs(dataset.data.lengths - 120)
    assert logits[distances < 15].mean() < 0 < logits[distances > 60].min()
    labels = dataset.data.labels ^ (np.arange(len(logits)) >= dataset.training_count)
    assert np.array_equal(
        replace(dataset, data=replace(dataset.data, labels=labels)).covariate_logits, logits
    )


def test_primers_are_masked_only_if_the_negatives_have_them():
    sets = [
        deme.read_sequences(["ACGGTCATTG" + read for read in generate_sequences(seed, 50, 20)])
        for seed in (0, 1)
    ]
    masked, notes = mask_fixed_columns(sets, anchored=False)
    assert list(masked[0]) == ["N" * 10 + read[10:] for read in sets[0]]
    assert notes[0].times == 10
    assert mask_fixed_columns(sets[:1], anchored=False) == (sets[:1], [])


@pytest.mark.parametrize(("fraction", "expected"), [(0, False), (1, True)])
def test_peptides_with_a_conserved_column_are_anchored(fraction, expected):
    peptides = plant_motif(generate_sequences(0, 200, 15, PROTEIN), "S", fraction, position=7)
    assert resolve_anchored([deme.read_sequences(peptides)], None, None)[0] == expected


def test_anchored_sequences_must_have_one_length():
    with pytest.raises(ParameterError) as error:
        resolve_anchored([deme.read_sequences(["ACGTAC", "ACGTA"])], True, None)
    assert error.value.parameter == "anchored"
