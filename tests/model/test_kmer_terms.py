"""The k-mer terms of the predictor: their kernels, and their fit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.kernels import kmer_terms
from deme.model.kmer_terms import KmerTerm, fit_kmer_terms
from tests import reference


def generate_data(alphabet, lengths, seed=0):
    rng = np.random.default_rng(seed)
    sequences = reference.generate_codes(rng, lengths, np.full(alphabet.size, 1 / alphabet.size), 0.02)
    return rng, sequences, reference.create_labeled_sequences(alphabet, alphabet.double_stranded, sequences)


def evaluate_terms(terms, data):
    return sum(sums / counts.clip(1) for sums, counts in (term.sum_weights(data) for term in terms))


@pytest.mark.parametrize(
    ("alphabet", "k", "part_count"),
    [(DNA, 1, 1), (DNA, 2, 1), (RNA, 3, 11), (DNA, 6, 1), (DNA, 7, 3), (PROTEIN, 1, 1), (PROTEIN, 1, 15)],
)
def test_term_and_its_transpose_agree_with_the_reference(alphabet, k, part_count):
    rng, sequences, data = generate_data(alphabet, [0, *range(40), 0, 101, 1_000, 0])
    sequences[20][:] = data.codes[data.offsets[20] : data.offsets[21]] = alphabet.size
    weights, values = rng.normal(size=(part_count, alphabet.size**k)), rng.normal(size=len(data))
    expected = np.array(
        [reference.compute_kmer_term(codes, k, weights, alphabet.size) for codes in sequences]
    )
    assert_allclose(evaluate_terms([KmerTerm(k, weights)], data), expected, atol=1e-12)
    indices, counts = kmer_terms.index_kmers(data.codes, data.offsets, alphabet.size, k, part_count)
    gradient = kmer_terms.scatter_values(indices, data.offsets, values / counts.clip(1), weights.size + 1)
    assert gradient[:-1] @ weights.ravel() == pytest.approx(values @ expected)


@pytest.mark.parametrize(
    ("alphabet", "length", "k", "part_count"), [(RNA, 40, 3, 1), (RNA, 40, 1, 2), (PROTEIN, 9, 1, 9)]
)
def test_fitted_terms_predict_new_sequences(alphabet, length, k, part_count):
    rng, _, data = generate_data(alphabet, [length] * 2_500)
    true_term = KmerTerm(k, rng.normal(0, 1.5 * length**0.5, (part_count, alphabet.size**k)))
    true_term.weights[:] -= true_term.weights.mean()
    offsets = rng.normal(size=len(data))
    targets = (rng.random(len(data)) < expit(offsets + evaluate_terms([true_term], data))) * 1.0
    terms, intercept, logits = fit_kmer_terms(data, targets, offsets, 1, anchored=alphabet == PROTEIN)
    assert_allclose(logits, offsets + intercept + evaluate_terms(terms, data), atol=1e-3)
    new_data = generate_data(alphabet, [length] * 500, seed=1)[2]
    assert np.corrcoef(evaluate_terms(terms, new_data), evaluate_terms([true_term], new_data))[0, 1] > 0.75


@pytest.mark.parametrize(("alphabet", "length"), [(DNA, 50), (DNA, 2), (PROTEIN, 30)])
def test_random_labels_give_no_term(alphabet, length):
    data = generate_data(alphabet, [length] * 1_000)[2]
    terms, intercept, logits = fit_kmer_terms(data, data.labels * 1.0, np.zeros(len(data)), 1, anchored=False)
    assert (terms, intercept) == ([], 0)
    assert not logits.any()
