from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from deme.core.alphabets import DNA, PROTEIN
from deme.kernels.shuffle import shuffle_sequences


def draw_shuffles(text, k, count, alphabet=DNA, seed=0, threads=1):
    codes = alphabet.encode(text + alphabet.residues[0] * len(text) * count)
    offsets, targets = np.arange(count + 2) * len(text), np.arange(1, count + 1)
    shuffle_sequences(codes, offsets, 0 * targets, targets, k, alphabet.size, seed, threads)
    source, *shuffled = map(alphabet.decode, codes.reshape(count + 1, len(text)))
    assert source == text
    return shuffled


def count_kmers(text, k):
    return Counter(text[position : position + k] for position in range(len(text) - k + 1))


def enumerate_arrangements(start, left, k):
    """Every continuation of `start` that uses up the k-mers `left`."""
    if not left:
        yield start
    for kmer in left:
        if start.endswith(kmer[:-1]):
            yield from enumerate_arrangements(start + kmer[-1], left - Counter([kmer]), k)


@pytest.mark.parametrize(
    ("alphabet", "text", "k"),
    [
        (DNA, "ACCCACGATGATA", 2),
        (DNA, "AACGTT", 1),
        (DNA, "AAACAAGAACACAAAT", 3),
        (DNA, "AAAACAAAGAAATAAAAC", 4),
        (PROTEIN, "MKYKKYWYMKW", 2),
    ],
)
def test_every_arrangement_is_equally_likely(alphabet, text, k):
    possible = set(enumerate_arrangements(text[: k - 1], count_kmers(text, k), k))
    counts = Counter(draw_shuffles(text, k, 30_000, alphabet))
    assert len(possible) > 10
    assert set(counts) == possible
    assert chisquare(list(counts.values())).pvalue > 0.001


@given(st.data(), st.sampled_from([(DNA, 1), (DNA, 2), (DNA, 3), (DNA, 4), (PROTEIN, 1), (PROTEIN, 2)]))
def test_kmers_are_kept_and_unknown_letters_stay_in_place(data, kind):
    alphabet, k = kind
    unknown = alphabet.unknown
    text = unknown.join(data.draw(st.lists(st.text(alphabet.residues, max_size=60), max_size=5)))
    for shuffled in draw_shuffles(text, k, 3, alphabet):
        assert [*map(len, shuffled.split(unknown))] == [*map(len, text.split(unknown))]
        assert count_kmers(shuffled, k) == count_kmers(text, k)


def test_shuffles_depend_on_the_seed_and_not_on_the_threads():
    text = DNA.decode(np.random.default_rng(0).integers(4, size=80, dtype=np.uint8))
    first = draw_shuffles(text, 3, 2000)
    assert first == draw_shuffles(text, 3, 2000, threads=3)
    assert len({*first, *draw_shuffles(text, 3, 2000, seed=1)}) == 4000
