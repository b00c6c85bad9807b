import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose

from deme.logos import logo
from deme.logos.log_ratios import LogRatioEstimate, estimate_log_odds

LN2 = np.log(2)
COUNTS = st.sampled_from([0, 0, 0, 1e-60, 0.01, 0.31, 0.7, 1, 2, 5, 1e9]) | st.floats(0, 500)
PAIRS = st.sampled_from([2, 4, 5, 20]).flatmap(lambda size: arrays(float, (2, 3, size), elements=COUNTS))


def get_height(result, position, symbol):
    return result.heights[result.positions.index(position), result.symbols.index(symbol)]


def rank_symbols(result, position):
    """Return the symbols present, from the most enriched to the most depleted."""
    row = result.heights[result.positions.index(position)]
    return [result.symbols[i] for i in np.argsort(-row) if not np.isnan(row[i])]


def test_log_odds_match_manual_calculation():
    b, s = estimate_log_odds(np.array([0.0, 6, 3, 0]), np.array([4.0, 2, 0, 0]))
    assert_allclose(b, [np.log(0.5 / 4.5) - 0.5, np.log(3), np.log(7) + 0.5, np.nan])
    assert_allclose(s[0] ** 2, 1.5 * (1 - 0.5 + 0.75) - 1.5**2 / 2 * (1.5 - 1))


def test_ashr_agrees_with_r(data):
    cases = json.loads((data / "logos" / "ash_reference.json").read_text())["cases"]
    assert len(cases) > 10
    for case in cases:
        x, y, b, s = (np.array(case[key], float) for key in ("foreground", "background", "alpha_hat", "se"))
        assert_allclose(estimate_log_odds(x, y), (b, s), atol=1e-6, err_msg=case["name"])
        fit = case["fits"]["per_position_uniform"]
        result = logo(x, y, shrink="ashr", symbols=case["symbols"])
        assert_allclose(result.heights, np.array(fit["heights_mid_median"], float) / LN2, atol=1e-3)
        assert_allclose(result.log_ratios, np.array(fit["log_ratio"], float) / LN2, atol=1e-3)
        fitted = np.nanmax(b, 1) > np.nanmin(b, 1)
        assert_allclose(result.sd[fitted] * LN2, np.array(fit["posterior_sd"], float)[fitted], atol=2e-2)
        # R's sign rates refer to equal counts and deme's to equal frequencies.
        same = fitted & (np.nansum(x, 1) == np.nansum(y, 1))
        assert_allclose(result.lfsr[same], np.array(fit["lfsr"], float)[same], atol=1e-3)


def test_ebf1_is_depleted_of_g_and_c_in_the_middle(data):
    result = logo(data / "logos" / "ebf1_disc1_probs.csv")
    for position, symbol in ("5", "G"), ("6", "C"):
        assert get_height(result, position, symbol) < -3
        assert all(abs(get_height(result, position, other)) < 0.5 for other in "ACGT".replace(symbol, ""))


def test_n_glycosylation_sequon(data):
    path = data / "logos" / "n_glycosylation_counts.csv"
    counts = logo(path, style="signed")
    result = logo(path, dict(zip(counts.symbols, np.median(counts.heights, axis=0), strict=True)))
    large = {(result.positions[row], result.symbols[i]) for row, i in np.argwhere(abs(result.heights) > 1.2)}
    assert large == {("0", "N"), ("1", "P"), ("2", "S"), ("2", "T"), ("2", "C"), ("3", "P")}
    assert get_height(result, "1", "P") < -4
    assert min(get_height(result, "0", "N"), get_height(result, "2", "S"), get_height(result, "2", "T")) > 8


def test_mutation_signatures(data):
    for name, second in ("lymphoma", "C>G"), ("mutation", "T>C"):
        result = logo(data / "logos" / f"{name}_signature_probs.csv")
        assert rank_symbols(result, "0")[:2] == ["C>T", second]
        assert get_height(result, "0", second) > 4
        assert get_height(result, "1", "G") < -4
        assert np.isnan(get_height(result, "0", "A"))
        assert name != "lymphoma" or get_height(result, "-1", "T") > 2


def test_histone_marks(data):
    result = logo(
        data / "logos" / "histone_marks_counts.csv", data / "logos" / "histone_marks_background.csv"
    )
    for region in "Gene start", "Gene end":
        assert min(get_height(result, region, "H3AC"), get_height(result, region, "H3K4ME3")) > 0.05
        assert max(get_height(result, region, "H4AC"), get_height(result, region, "H3K4ME1")) < -0.2
    assert all(get_height(result, region, "H3K4ME1") > 0.05 for region in ("Intergenic", "Intron", "Exon"))


def test_default_has_the_lowest_squared_error():
    benchmark = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "logos.py")
    *peer_errors, default_error = np.mean(
        list(benchmark["compute_squared_errors"](positions=12, seed=0).values()), axis=0
    )
    assert default_error < min(peer_errors)


@given(PAIRS)
def test_swapping_the_sets_mirrors_the_logo(pair):
    x, y = pair
    forward, swapped = LogRatioEstimate(x, y), LogRatioEstimate(y, x)
    assert_allclose(forward.compute_heights(), -swapped.compute_heights(), atol=1e-6)
    assert_allclose(forward.sd, swapped.sd, atol=1e-6)
    assert_allclose(forward.compute_divergence(), swapped.compute_divergence(), atol=1e-6)


@given(PAIRS)
def test_unobserved_symbols_are_never_enriched(pair):
    x, y = pair
    estimates = LogRatioEstimate(x, y)
    assert not (estimates.compute_heights()[x == 0] > 0).any()
    assert not (estimates.log_ratios[x == 0] > 0).any()


@pytest.mark.parametrize(
    "background",
    [None, [2, 1, 1, 1], [5, 2, 2, 1], [1, 3, 0, 1], [0.7, 0.1, 0.1, 0.1], [600, 5, 200, 195]],
)
def test_ten_identical_sites_are_not_blank(background):
    assert logo(["A"] * 10, background).heights[0, 0] > 0.4


def test_ten_identical_peptides_show_only_their_residues():
    background = np.random.default_rng(0).dirichlet(np.full(20, 3))
    result = logo(["LWP"] * 10, background)
    assert [result.symbols[i] for _, i in np.argwhere(result.heights > 0)] == list("LWP")
    assert (result.heights.max(1) > 2).all()


@pytest.mark.parametrize("shrink", ["default", "ashr", "none"])
def test_fractions_give_bounded_heights(shrink):
    tiny, zero = (logo([[x, 30, 30, 40.0]], shrink=shrink).heights for x in (1e-67, 0))
    assert_allclose(tiny, zero)
    sparse = logo([[0, 3, 0.4, 9]], [[0.35, 3, 0, 9]], shrink=shrink)
    assert abs(sparse.heights).max() < 3
    assert sparse.sd.max() < 5


def test_noise_is_shrunk_and_signal_is_kept():
    rng = np.random.default_rng(1)
    noise = rng.multinomial(100, np.full((200, 4), 0.25))
    assert (logo(noise).heights ** 2).mean() < (logo(noise, shrink="none").heights ** 2).mean() / 3
    assert_allclose(logo([[8e5, 4e5, 2e5, 1e5]]).heights, [[1.5, 0.5, -0.5, -1.5]], atol=1e-3)


def test_sd_and_sign_rates_are_calibrated():
    rng = np.random.default_rng(2)
    p = rng.dirichlet(np.full(20, 8), 300)
    result, truth = logo(rng.multinomial(500, p)), np.log2(p * 20)
    assert 0.88 < (abs(result.log_ratios - truth) < 2 * result.sd).mean() < 0.99
    confident = result.lfsr < 0.05
    assert confident.mean() > 0.1
    assert (np.sign(result.log_ratios) != np.sign(truth))[confident].mean() < 0.05


def test_positions_are_fitted_independently():
    counts = np.random.default_rng(3).integers(0, 30, (300, 4))
    assert_allclose(logo(counts).heights[[7, 280]], logo(counts[[7, 280]]).heights, atol=1e-12)


def test_missing_cells_stay_out_of_the_fit():
    with_gap = logo([[40, 3, np.nan, 12], [np.nan] * 4, [0] * 4], [1, 2, 50, 4], symbols="wxyz")
    without = logo([[40, 3, 12]], [1, 2, 4], symbols="wxz")
    assert_allclose(with_gap.heights[0, [0, 1, 3]], without.heights[0])
    assert np.isnan(with_gap.heights).sum() == 9


def test_other_styles():
    counts = [[8, 0, 0, 0], [4, 4, 0, 0], [2, 2, 2, 2]]
    assert_allclose(logo(counts, style="probability").heights, np.divide(counts, 8))
    assert_allclose(logo(counts, style="information").heights, [[2, 0, 0, 0], [0.5, 0.5, 0, 0], [0] * 4])
    assert_allclose(logo(counts, [0.125, 0.125, 0.25, 0.5], style="information").heights[0, 0], 3)
    assert_allclose(logo([[3, -1, 0, 1]], style="signed").heights, [[3, -1, 0, 1]])
    assert_allclose(logo([[3, -1, 0, 1]], style="centred").heights, [[2.5, -1.5, -0.5, 0.5]])


def test_scaled_stacks_add_up_to_the_symmetric_divergence():
    p = np.array([0.6, 0.2, 0.15, 0.05])
    scaled, plain = (logo([p], sites=1e8, style=style).heights for style in ("scaled", "edlogo"))
    assert_allclose(abs(scaled).sum(), ((p - 0.25) * np.log2(p / 0.25)).sum() / 2, rtol=1e-4)
    assert_allclose(scaled / abs(scaled).sum(), plain / abs(plain).sum())
    assert not logo([[5, 5, 5, 5]], style="scaled").heights.any()


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([35032, 14, 89, 521], [472, 1, 0, 22]),  # a position of FOXA1
        ([35032, 14, 150, 521], [472, 1, 1, 22]),
        ([9700, 100, 100, 100], [97, 2, 0, 1]),
    ],
)
def test_rare_symbol_consistent_with_the_background_has_no_height(x, y):
    heights = logo([x], [y]).heights[0]
    assert abs(heights[1:3]).max() < 0.2


def test_significant_zero_count_keeps_its_height():
    assert logo([[30000, 2000, 2000, 2000]], [[440, 30, 0, 30]]).heights[0, 2] > 4


@pytest.mark.parametrize("background_count", [50, 500])
def test_symbols_absent_from_a_small_background_by_chance_are_rarely_tall(background_count):
    rng = np.random.default_rng(4)
    p = rng.dirichlet([0.2] * 4, 1000)
    x, y = rng.multinomial(30_000, p), rng.multinomial(background_count, p)
    assert (logo(x, y).heights[(x > 0) & (y == 0)] > 0.5).mean() < 0.008
