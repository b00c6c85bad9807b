"""Which sequences count once, and which only look alike."""

import numpy as np
import pytest
from scipy import stats

from deme.core.alphabets import DNA, PROTEIN
from deme.dataset.clustering import cluster_sequences
from tests import reference


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def generate_unrelated(rng, count, length, alphabet=DNA):
    return rng.integers(alphabet.size, size=(count, length), dtype=np.uint8)


def cluster_sets(*sets, alphabet=DNA, both_strands=True, labels=None):
    sequences = [sequence for item in sets for sequence in item]
    data = reference.create_labeled_sequences(
        alphabet, both_strands and alphabet.is_nucleotide, sequences, labels
    )
    return cluster_sequences(data.as_sequences(), data.labels, data.both_strands)[0]


def count_merged(found):
    return (found != np.arange(len(found))).sum()


@pytest.mark.parametrize(
    ("alphabet", "count", "length"),
    [
        (DNA, 3000, 20),
        (DNA, 3000, 100),
        (DNA, 200, 1000),
        (DNA, 10, 20_000),
        (PROTEIN, 1000, 15),
        (PROTEIN, 300, 300),
        (PROTEIN, 50, 2000),
    ],
)
def test_unrelated_sequences_are_not_linked(rng, alphabet, count, length):
    assert (
        count_merged(cluster_sets(generate_unrelated(rng, count, length, alphabet), alphabet=alphabet))
        <= count // 100
    )


@pytest.mark.parametrize(
    ("alphabet", "length"), [(DNA, 14), (DNA, 30), (DNA, 200), (PROTEIN, 9), (PROTEIN, 200)]
)
def test_duplicates(rng, alphabet, length):
    originals = generate_unrelated(rng, 100, length, alphabet)
    assert cluster_sets(*[originals] * 4, alphabet=alphabet).tolist() == [*range(100)] * 4


def test_one_sequence_many_times(rng):
    assert not cluster_sets(generate_unrelated(rng, 1, 100).repeat(500, 0)).any()


@pytest.mark.parametrize("length", [20, 30, 200])
def test_reverse_complements_are_homologs_only_on_both_strands(rng, length):
    originals = generate_unrelated(rng, 100, length)
    flipped = 3 - originals[:, ::-1]
    assert cluster_sets(originals, flipped).tolist() == [*range(100)] * 2
    assert not count_merged(cluster_sets(originals, flipped, both_strands=False))


@pytest.mark.parametrize("flip", [False, True])
def test_regions_that_overlap_by_half(rng, flip):
    loci = generate_unrelated(rng, 200, 400)
    last = 3 - loci[:, :199:-1] if flip else loci[:, 200:]
    found = cluster_sets(loci[:, :200], loci[:, 100:300], last).reshape(3, -1)
    assert (found == np.arange(200)).mean() > 0.98


@pytest.mark.parametrize(("alphabet", "identity"), [(DNA, 0.92), (PROTEIN, 0.6)])
def test_homologues_with_an_insertion(rng, alphabet, identity):
    originals, noise = (
        generate_unrelated(rng, 100, 300, alphabet),
        generate_unrelated(rng, 100, 300, alphabet),
    )
    diverged = np.where(rng.random(originals.shape) < identity, originals, noise)
    found = cluster_sets(originals, np.insert(diverged, [150] * 6, 1, axis=1), alphabet=alphabet)
    assert (found[100:] == np.arange(100)).mean() > 0.95


@pytest.mark.parametrize(("alphabet", "count"), [(DNA, 20), (DNA, 500), (PROTEIN, 20), (PROTEIN, 200)])
def test_a_shared_site_makes_no_homologs(rng, alphabet, count):
    sequences, site = generate_unrelated(rng, count, 100, alphabet), generate_unrelated(rng, 1, 30, alphabet)
    for sequence in sequences[::2]:
        start = rng.integers(70)
        sequence[start : start + 30] = site
    assert count_merged(cluster_sets(sequences, alphabet=alphabet)) <= count // 100


@pytest.mark.parametrize("others", [0, 500])
def test_shared_primers_make_no_homologs(rng, others):
    reads = generate_unrelated(rng, 500, 80)
    reads[:, :20], reads[:, -20:] = reads[0, :20], reads[0, -20:]
    assert count_merged(cluster_sets(reads, generate_unrelated(rng, others, 80))) <= 5


@pytest.mark.parametrize("unit", ["A", "GA", "CAG", "GATA", "AATGG", "TTAGGG"])
def test_a_shared_tandem_repeat_makes_no_homologs(rng, unit):
    sequences = generate_unrelated(rng, 600, 150)
    for sequence in sequences[:12]:
        start = rng.integers(90)
        sequence[start : start + 60] = DNA.encode(unit * 60)[:60]
    assert not count_merged(cluster_sets(sequences))


def test_empty_and_unknown_sequences_join_no_real_one(rng):
    found = cluster_sets(generate_unrelated(rng, 3, 50), map(DNA.encode, ["", "N" * 50, "", "ACG"]))
    assert found.tolist() == [0, 1, 2, 3, 4, 3, 6]


def mutate_codes(rng, codes, rate, alphabet=DNA):
    return np.where(
        rng.random(codes.shape) < rate, rng.integers(alphabet.size, size=codes.shape, dtype=np.uint8), codes
    )


@pytest.mark.parametrize(("count", "length"), [(50, 100), (1000, 100), (1000, 200)])
def test_a_shared_50_mer_does_not_link_sequences(rng, count, length):
    sequences, element = generate_unrelated(rng, count, length), generate_unrelated(rng, 1, 50)
    for sequence in sequences[: count * 3 // 10]:
        start = rng.integers(length - 49)
        sequence[start : start + 50] = element
    assert count_merged(cluster_sets(sequences, labels=[True] * count)) <= 1 + count // 100


@pytest.mark.parametrize("divergence", [0.05, 0.12])
def test_only_overlapping_regions_are_linked_among_copies_of_a_repeat(rng, divergence):
    loci = generate_unrelated(rng, 300, 500)
    loci[:, 100:400] = mutate_codes(rng, generate_unrelated(rng, 1, 300).repeat(300, 0), divergence)
    starts = rng.integers(250, size=300)
    regions = [locus[start : start + 200] for locus, start in zip(loci, starts, strict=True)]
    shifted = [3 - locus[start + 50 : start + 250][::-1] for locus, start in zip(loci, starts, strict=True)]
    clusters = cluster_sets(regions, shifted[:100], generate_unrelated(rng, 1500, 200))
    assert (clusters[300:400] == clusters[:100]).mean() > 0.85
    assert len(set(clusters[:300])) > 240


@pytest.mark.parametrize("step", [1, 5, 30])
def test_many_overlapping_windows_of_one_locus_form_few_clusters(rng, step):
    (locus,) = generate_unrelated(rng, 1, 100 + 60 * step)
    windows = [locus[index * step :][:100] for index in range(60)]
    assert len(set(cluster_sets(windows, generate_unrelated(rng, 500, 100))[:60])) <= 1 + step // 3


@pytest.mark.parametrize(("alphabet", "size"), [(DNA, 10), (PROTEIN, 10), (PROTEIN, 40)])
def test_each_of_many_families_is_one_cluster(rng, alphabet, size):
    ancestors = generate_unrelated(rng, 20, 300, alphabet).repeat(size, 0)
    clusters = cluster_sets(
        mutate_codes(rng, ancestors, 0.05 if alphabet == DNA else 0.2, alphabet), alphabet=alphabet
    )
    assert (clusters == np.arange(20).repeat(size) * size).mean() > 0.97


def test_only_near_duplicates_are_linked_if_the_input_is_one_family(rng):
    members = mutate_codes(rng, generate_unrelated(rng, 1, 300, PROTEIN).repeat(60, 0), 0.15, PROTEIN)
    near_duplicates = np.delete(mutate_codes(rng, members, 0.05, PROTEIN), [140, 141, 142], axis=1)
    clusters = cluster_sets(members, near_duplicates, alphabet=PROTEIN)
    assert np.array_equal(clusters[:60], clusters[60:])
    assert len(set(clusters)) >= 55


def test_clusters_and_hashes_depend_on_neither_order_nor_threads(rng):
    (genome,) = generate_unrelated(rng, 1, 400_000)
    regions = [mutate_codes(rng, genome[start:][:150], 0.03) for start in rng.integers(399_000, size=3000)]
    order, labels = rng.permutation(3000), np.ones(3000, bool)
    (clusters, hashes), (permuted_clusters, permuted_hashes) = (
        cluster_sequences(
            reference.create_labeled_sequences(DNA, True, rows).as_sequences(), labels, True, threads
        )
        for rows, threads in ((regions, 1), ([regions[index] for index in order], 3))
    )
    assert count_merged(clusters) > 500
    assert np.array_equal(hashes[order], permuted_hashes)
    assert (
        len({*zip(clusters[order], permuted_clusters, strict=True)})
        == len({*clusters})
        == len({*permuted_clusters})
    )


def test_hashes_are_uniform_and_equal_on_both_strands(rng):
    sequences = reference.generate_codes(rng, rng.integers(20, 45, 4000), [0.25] * 4, unknown=0.05)
    data = reference.create_labeled_sequences(
        DNA, True, [*sequences, *map(reference.reverse_complement, sequences)]
    )
    forward, reverse = cluster_sequences(data.as_sequences(), data.labels, True)[1].reshape(2, -1)
    assert np.array_equal(forward, reverse)
    assert len({*forward}) == 4000
    assert stats.kstest(forward / 2.0**64, "uniform").pvalue > 0.001
