"""P-values and q-values against enumeration, plain convolution and SciPy."""

import itertools

import numpy as np
import pytest
from scipy.stats import binom, false_discovery_control

import deme
from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.scanning import log_odds, p_values
from deme.scanning.pssm import PssmSet
from tests.scanning.helpers import GATA, make_random_motif, make_sharp_motif
from tests.simulate import generate_sequences


def convolve_costs(pssms):
    """Return the CDF of the first motif's cost."""
    pmf = np.ones(1)
    for costs in pssms.get_costs(0):
        previous, pmf = pmf, np.zeros(len(pmf) + costs.max())
        for cost, probability in zip(costs, pssms.backgrounds[0], strict=True):
            pmf[cost : cost + len(previous)] += probability * previous
    return pmf.cumsum()


def make_distributions(motif, p_value=1.0):
    pssms = PssmSet([motif], DNA, False, None)
    return p_values.NullDistributions(pssms, pssms.max_costs, np.array([p_value]))


@pytest.mark.parametrize(("alphabet", "width"), [(RNA, 6), (PROTEIN, 3)])
@pytest.mark.parametrize("max_p_value", [1, 0.03, 1e-3])
def test_p_values_equal_those_of_enumeration(instruction_set, alphabet, width, max_p_value):
    background = np.random.default_rng(2).dirichlet(np.full(alphabet.size, 10.0))
    motif = make_random_motif(width, alphabet=alphabet, background=background)
    kmers = np.array(list(itertools.product(range(alphabet.size), repeat=width)), np.uint8)
    scores = log_odds(motif)[np.arange(width), kmers].sum(1).round(3)
    order = np.argsort(-scores)
    expected = (
        background[kmers].prod(1)[order].cumsum()[np.searchsorted(-scores[order], -scores, "right") - 1]
    )
    table = deme.scan(motif, list(map(alphabet.decode, kmers)), p_value=max_p_value)
    is_site = expected <= max_p_value + 1e-9
    assert table["site"].tolist() == list(map(alphabet.decode, kmers[is_site]))
    np.testing.assert_allclose(table["p_value"], expected[is_site], rtol=1e-4)


def test_tables_built_on_first_use_give_the_same_sites(monkeypatch):
    motifs, sequences = [make_random_motif(12, seed) for seed in range(60)], generate_sequences(0, 1, 5000)
    monkeypatch.setattr(p_values, "COARSE_BIN_WIDTH", 512)
    lazy_table = deme.scan(motifs, sequences, p_value=1e-4)
    monkeypatch.setattr(
        p_values.NullDistributions, "build_likely_tables", lambda self, _: self.build_tables(np.arange(60))
    )
    assert len(lazy_table) > 30
    assert lazy_table.to_tsv() == deme.scan(motifs, sequences, p_value=1e-4).to_tsv()


@pytest.mark.parametrize("width", [5, 10, 20])
def test_interpolated_tables_keep_the_printed_precision(monkeypatch, width):
    monkeypatch.setattr(p_values, "MAX_EXACT_KNOT_COUNT", 0)
    distributions = make_distributions(make_random_motif(width, background=[0.3, 0.2, 0.15, 0.35]))
    expected = convolve_costs(distributions.pssms)
    costs = np.flatnonzero(np.diff(expected, prepend=0))
    actual = distributions.compute_p_values(0 * costs, costs)
    np.testing.assert_allclose(actual, expected[costs], rtol=p_values.INTERPOLATION_TOLERANCE * 1.001)


@pytest.mark.parametrize("width", [41, 120])
def test_binned_p_values_of_wide_motifs(width):
    motif = make_random_motif(width, background=[0.3, 0.2, 0.15, 0.35])
    distributions = make_distributions(motif, 1e-4)
    expected = convolve_costs(distributions.pssms)
    costs = np.flatnonzero((expected > 1e6 * expected[0]) & (expected < 0.999e-4))
    np.testing.assert_allclose(distributions.compute_p_values(0 * costs, costs), expected[costs], rtol=0.01)
    assert 0.99e-4 < expected[distributions.cost_limits[0]] < 1.001e-4


def test_a_wide_consensus_has_binomial_p_values():
    distributions = make_distributions(make_sharp_motif("ACGT" * 75))
    mismatches = np.arange(301)
    costs = mismatches * int(distributions.pssms.get_costs(0).max())
    np.testing.assert_allclose(
        distributions.compute_p_values(0 * costs, costs), binom.cdf(mismatches, 300, 0.75)
    )


def test_q_values_count_every_window(monkeypatch):
    monkeypatch.setattr(p_values, "RESIDUE_CHUNK_SIZE", 37)
    motifs = [make_random_motif(7, strand="given"), GATA]
    sequences = generate_sequences(1, 20, 90, "ACGTN", [0.24, 0.24, 0.24, 0.24, 0.04])
    sequences = ["", "NNN", *(sequence + "AGATAAGC" for sequence in sequences), "AC"]
    all_windows = deme.scan(motifs, sequences, p_value=1, q_values=True)
    for motif in motifs:
        rows = all_windows.take(all_windows["motif"] == motif.name)
        np.testing.assert_allclose(rows["q_value"], false_discovery_control(rows["p_value"]))
    sites = deme.scan(motifs, sequences, q_values=True)
    assert len(sites) >= 20
    np.testing.assert_allclose(sites["q_value"], all_windows["q_value"][all_windows["p_value"] <= 1e-4])
