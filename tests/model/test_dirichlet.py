"""Priors on columns, their special functions, and their files."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.exceptions import DemeError
from deme.kernels.special_functions import compute_log_betas
from deme.model.dirichlet import SPACER_PSEUDOCOUNT_RATIO, DirichletMixture
from deme.motif_io.dirichlet_mixture import PROTEIN_MIXTURE, read_mixture

WEIGHTS, ALPHAS = [0.25, 0.75], [[1, 2, 3, 4], [0.5, 0.25, 0.125, 1.125]]
TABLE = "weight\tA\tC\tG\tT\n0.25\t1\t2\t3\t4\n0.75\t0.5\t0.25\t0.125\t1.125\n"
PLIB = """Alphabet= ACGT
NumDistr= 2
Number= 0
Mixture= 0.25
B= 10
Alpha= 0.1 0.2 0.3 0.4
Comment= first

Number= 1
Mixture= 0.75
B= 2
Alpha= 0.25 0.125 0.0625 0.5625
"""
UCSC = """ClassName = DirichletReg
Alphabet = ExtDNA
Order = T G C A
NumDistr = 2
Mixture= 0.25
Alpha= 10 4 3 2 1
Mixture= 0.75
Alpha= 2 1.125 0.125 0.25 0.5
EndClassName = DirichletReg
"""


@pytest.fixture(scope="module")
def read_prior(tmp_path_factory):
    file = tmp_path_factory.mktemp("priors") / "prior.txt"

    def read_text(text, alphabet=DNA):
        file.write_bytes(text.encode())
        return read_mixture(file, alphabet)

    return read_text


def compute_posterior_mean(weights, alphas, counts):
    prior = DirichletMixture(weights, np.ascontiguousarray(alphas))
    smoothed = counts + prior.compute_posterior(counts, np.full(len(counts), 1 / len(counts)), 1e-300)[1]
    return smoothed / smoothed.sum()


@pytest.mark.parametrize("size", [4, 20])
@pytest.mark.parametrize("scale", [0, 1e-3, 1, 1e6])
def test_log_betas_agree_with_scipy(size, scale):
    rng = np.random.default_rng(0)
    counts, alphas = scale * rng.exponential(size=(50, size)), 10 ** rng.uniform(-6, 3, (30, size))
    sums = counts[:, None] + alphas
    expected = special.gammaln(sums).sum(2) - special.gammaln(sums.sum(2))
    assert_allclose(compute_log_betas(counts, alphas), expected, rtol=1e-9, atol=1e-6)
    assert compute_log_betas(counts[:0], alphas).shape == (0, 30)


@pytest.mark.parametrize("spacer_probability", [1e-300, 0.2, 0.9])
def test_posterior_is_that_of_a_mixture_of_dirichlet_multinomials(spacer_probability):
    counts = np.array(
        [[[5, 0, 2, 1], [0, 0, 0, 0], [90, 210, 300, 400]], [[0, 0, 0, 70], [1, 1, 1, 1], [3, 0, 0, 0]]]
    )
    backgrounds = np.array([[0.25] * 4, [0.4, 0.3, 0.2, 0.1], [0.1, 0.2, 0.3, 0.4]])
    prior = DirichletMixture(np.array(WEIGHTS), np.array(ALPHAS))
    log_bayes_factors, pseudocounts = prior.compute_posterior(counts * 1.0, backgrounds, spacer_probability)
    for index in np.ndindex(2, 3):
        column, background = counts[index], backgrounds[index[1]]
        total = column.sum()
        null_probability = stats.multinomial.pmf(column, total, background)
        probabilities = prior.weights * stats.dirichlet_multinomial.pmf(column, ALPHAS, total)
        joint = np.append((1 - spacer_probability) * probabilities, spacer_probability * null_probability)
        assert log_bayes_factors[index] == pytest.approx(np.log(joint.sum() / null_probability), abs=1e-6)
        components = column + np.vstack([ALPHAS, SPACER_PSEUDOCOUNT_RATIO * (total + 1) * background])
        expected = np.average(components / components.sum(1, keepdims=True), 0, joint)
        smoothed = column + pseudocounts[index]
        assert_allclose(smoothed / smoothed.sum(), expected, rtol=1e-6)


def test_bundled_mixture_favors_conservative_substitutions():
    weights, alphas = read_mixture(PROTEIN_MIXTURE, PROTEIN)
    assert alphas.shape == (20, 20)
    for observed, substitute in ("IV", "DE", "KR", "FY"):
        mean = compute_posterior_mean(weights, alphas, np.eye(20)[PROTEIN.residues.index(observed)])
        ranked = PROTEIN.decode(np.argsort(-mean).astype(np.uint8))
        assert ranked[0] == observed
        assert substitute in ranked[1:3]


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        PLIB,
        UCSC,
        "\ufeff" + PLIB.replace("\n", "\r\n"),
        PLIB.replace("B= 2\n", "") + "B= 2",
        TABLE.replace("\t", "  "),
        TABLE.replace("\t", ",") + ",,,,\n",
        TABLE.replace("\t", ";").replace(".", ","),
        "Weight of each component\n\n" + TABLE.lower().replace("\n0.75", "\n# the second\n0.75"),
        '"","T","G","C","A","Weight","note"\n"1",4,3,2,1,1,x\n"2",1.125,0.125,0.25,0.5,3,\n',
    ],
)
@pytest.mark.parametrize("alphabet", [DNA, RNA])
def test_every_format_gives_the_same_mixture(read_prior, text, alphabet):
    weights, alphas = read_prior(text, alphabet)
    assert_allclose(weights, WEIGHTS)
    assert_allclose(alphas, ALPHAS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a prior"),
        (TABLE.replace("0.75", "#N/A"), "line 3: expected a number, not '#N/A'"),
        (TABLE.replace("0.75", "#DIV/0!"), "line 3: expected a number"),
        (TABLE.replace("0.125", "nan"), "line 3: .* above 0"),
        (TABLE.replace("\t2", "\t0"), "line 2: .* above 0"),
        (TABLE.replace("\t2", ""), "line 2: 4 cells"),
        (TABLE.replace(".", ",").replace("\t", ","), "line 2: 6 cells"),
        (TABLE.replace("G", "A"), "'ACAT'"),
        (PLIB[: PLIB.index("Number= 1")], "NumDistr is 2, but the file has 1"),
        (PLIB.replace("B= 2\n", ""), "line 10: .* total is missing"),
        (UCSC.replace(" 0.5\n", "\n"), "line 7: .* total is missing"),
        (UCSC.replace("Mixture= 0.75\n", ""), "line 7: a 'Mixture=' line is missing"),
        (TABLE + "1\t1\t1\t1\t1\n" * 500, "1 to 500 components"),
    ],
    ids=lambda value: value[-20:],
)
def test_an_invalid_file_is_rejected_with_its_cause(read_prior, text, message):
    with pytest.raises(DemeError, match=message):
        read_prior(text)


def test_a_prior_for_another_alphabet_is_rejected():
    with pytest.raises(DemeError, match="the sequences' are ACGT"):
        read_mixture(PROTEIN_MIXTURE, DNA)


@given(
    st.sampled_from([TABLE, PLIB, UCSC]),
    st.lists(
        st.tuples(st.integers(0, 170), st.integers(0, 8), st.text('01.e-\t\n,;= #ABnaif"é', max_size=5))
    ),
)
def test_any_edit_gives_a_usable_prior_or_one_line(read_prior, text, edits):
    for position, deleted_count, inserted in edits:
        text = text[:position] + inserted + text[position + deleted_count :]
    try:
        weights, alphas = read_prior(text)
    except DemeError as error:
        assert "prior.txt" in str(error)
        assert "\n" not in str(error)
    else:
        assert (compute_posterior_mean(weights, alphas, np.arange(4.0)) > 0).all()


@pytest.mark.parametrize(
    ("name", "components", "first"), [("prior30.plib", 30, 5.62382 * 0.0855491), ("blocks9.tsv", 9, 0.270671)]
)
def test_published_priors(data, name, components, first):
    weights, alphas = read_mixture(data / "priors" / name, PROTEIN)
    assert len(weights) == components
    assert alphas[0, 0] == pytest.approx(first)
