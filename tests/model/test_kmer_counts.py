"""The ranking of k-mers by the residuals of the sequences that contain them."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import rel_entr

from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.kernels.kmer_counts import rank_kmers
from deme.model.background import MarkovBackground
from deme.model.window_set import WindowSet
from tests import reference
from tests.simulate import reverse_complement

KEPT_COUNT = 10


def rank_pattern(data, mean, pattern, is_two_sided=False):
    """Rank the k-mers of `pattern` against a model that gives each sequence the probability `mean`."""
    variances, size = np.full(len(data), mean * (1 - mean)), data.alphabet.size
    windows = WindowSet(replace(data, threads=2), MarkovBackground(np.full(size, 1 / size)))
    return rank_kmers(
        windows, data.labels - mean, variances, mean, np.array([pattern] * 3), is_two_sided, KEPT_COUNT
    )


@pytest.mark.parametrize("is_two_sided", [False, True])
@pytest.mark.parametrize("period", [2, 5])
@pytest.mark.parametrize(
    ("alphabet", "pattern"),
    [
        (DNA, (3, 0, 2)),
        (DNA, (4, 0, 4)),
        (DNA, (3, 5, 3)),
        (RNA, (2, 0, 2)),
        (RNA, (3, 2, 3)),
        (PROTEIN, (1, 3, 2)),
        (PROTEIN, (2, 0, 2)),
    ],
)
def test_top_kmers_have_the_highest_binomial_likelihood_ratios(alphabet, pattern, period, is_two_sided):
    (left, gap, right), size, lengths = pattern, alphabet.size, [0, 3, *range(40, 100), 0]
    sequences = reference.generate_codes(np.random.default_rng(0), lengths, np.full(size, 1 / size), 0.02)
    labels = np.arange(len(lengths)) % period == 0
    data, mean = (
        reference.create_labeled_sequences(alphabet, alphabet.double_stranded, sequences, labels),
        labels.mean(),
    )
    has_kmer = defaultdict(lambda: np.zeros(len(labels), bool))
    for index, text in enumerate(data.as_sequences()):
        for start in range(len(text) - sum(pattern) + 1):
            if alphabet.unknown not in (window := text[start : start + sum(pattern)]):
                has_kmer[window[:left] + window[left + gap :]][index] = True

    def compute_ratio(kmer):
        fraction, excess = has_kmer[kmer].mean(), has_kmer[kmer] @ (labels - mean)
        if data.both_strands and (other := reverse_complement(kmer)) != kmer:
            # The two strands are counted separately, and combined as independent events.
            excess = excess * (1 - has_kmer[other].mean()) + has_kmer[other] @ (labels - mean) * (
                1 - fraction
            )
            fraction = 1 - (1 - fraction) * (1 - has_kmer[other].mean())
        if excess <= 0 and not is_two_sided:
            return 0
        counts = np.array([fraction, 1 - fraction]) * len(labels)
        rates = (mean + np.array([excess, -excess]) / counts).clip(0, 1)
        return np.sign(excess) * counts @ (rel_entr(rates, mean) + rel_entr(1 - rates, 1 - mean))

    kmers = {min(kmer, reverse_complement(kmer)) if data.both_strands else kmer for kmer in has_kmer}
    numbers, ratios = rank_pattern(data, mean, pattern, is_two_sided)
    tolerance = 3e-4 if is_two_sided else 1e-4
    expected = sorted((abs(compute_ratio(kmer)) for kmer in kmers), reverse=True)[:KEPT_COUNT]
    assert_allclose(np.abs(ratios), [expected] * 3, rtol=tolerance)
    codes = np.transpose(np.unravel_index(numbers[0], (size,) * (left + right), "F")).astype(np.uint8)
    assert_allclose(ratios[0], [compute_ratio(alphabet.decode(kmer)) for kmer in codes], rtol=tolerance)


@pytest.mark.parametrize(
    "texts", [["", ""], ["ACGT", "AC"], ["NNNNNNNN", "ACNGTNAC"], ["AAAAAAA", "AAAAAAA"]]
)
def test_no_kmer_is_ranked_without_a_difference_between_the_classes(texts):
    data = reference.create_labeled_sequences(DNA, True, [*map(DNA.encode, texts)])
    assert not rank_pattern(data, 0.5, (3, 0, 3))[1].any()
