"""The kernel against NumPy, and the saddlepoint p-values against exact and sampled ones."""

from functools import reduce

import numpy as np
import pytest
from scipy import stats

from deme.enrichment.permutation_test import PermutationTest
from deme.kernels.site_counts import assign_levels, tabulate_sites


@pytest.mark.parametrize("count", [1, 7, 1024, 2500])
@pytest.mark.parametrize("threads", [1, 3])
def test_kernels_match_numpy(count, threads):
    rng = np.random.default_rng(count)
    scores = (rng.normal(size=(6, count)) * [[5], [5], [0], [1], [300], [5]]).astype(np.float32)
    scores[1], scores[3], scores[5, ::2] = scores[1].round(), -np.inf, -np.inf
    ranks = np.unique([count, count // 2, count // 9, 1]).clip(1)[::-1].copy()
    levels, thresholds = assign_levels(scores, ranks, threads)
    assert np.array_equal(thresholds, (np.floor(np.sort(scores)[:, -ranks] * 32) / 32).clip(0, 128))
    has_site = scores[:, None] >= thresholds[..., None]
    assert np.array_equal(levels, has_site.sum(1))

    cells, weights = rng.integers(5, size=count, dtype=np.int32), rng.normal(size=count)
    counts, sums = tabulate_sites(levels, len(ranks), cells, 5, weights, threads)
    assert np.array_equal(counts, has_site @ np.eye(5)[cells])
    assert sums == pytest.approx((has_site * weights) @ np.eye(5)[cells])


def run_test(response, strata, has_site):
    """Return z and the log p-value of one motif."""
    residuals = response - (np.bincount(strata, response) / np.bincount(strata))[strata]
    test = PermutationTest(residuals, strata, response > response.mean())
    counts, totals = test.count_sites(has_site[None].astype(np.uint8), 1, 1)
    return test.compute_z(counts, totals).item(), test.compute_log_p(counts[0], totals[0]).item()


@pytest.mark.parametrize(
    "tables",
    [
        [(12, 12, 11, 1)],
        [(12, 12, 12, 0)],
        [(20, 400, 6, 1)],
        [(1000, 1000, 25, 0)],
        [(400, 20, 300, 2)],
        [(10, 30, 6, 3), (25, 25, 12, 2), (30, 10, 20, 1), (20, 20, 0, 0), (0, 30, 0, 9), (9, 9, 9, 9)],
        [(15, 15, 3, 0)] * 10,
        [(500, 500, 500, 0)],
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_labels_match_exact_hypergeometric_tail(tables, sign):
    """Each table has the numbers of positives, of negatives, and of each with a site."""
    labels = np.concatenate([np.repeat([1.0, 0.0], table[:2]) for table in tables])
    strata = np.arange(len(tables)).repeat([sum(table[:2]) for table in tables])
    has_site = np.concatenate(
        [np.arange(table[side]) < table[side + 2] for table in tables for side in (0, 1)]
    )
    distributions = [stats.hypergeom(sum(table[:2]), table[0], sum(table[2:])) for table in tables]
    pmf = reduce(
        np.convolve, [d.pmf(np.arange(t[0] + 1)) for d, t in zip(distributions, tables, strict=True)]
    )
    observed = sum(table[2] for table in tables)
    mean = pmf @ np.arange(len(pmf))
    variance = pmf @ (np.arange(len(pmf)) - mean) ** 2

    z, log_p = run_test(labels if sign > 0 else 1 - labels, strata, has_site)
    assert z == pytest.approx(sign * (observed - mean) / np.sqrt(variance))
    assert log_p == pytest.approx(np.log(pmf[observed:].sum()), abs=0.3, rel=0.01)


def test_skewed_response_is_not_anticonservative():
    rng = np.random.default_rng(0)
    response = np.maximum(rng.normal(size=300) - 1, 0)
    has_site = np.isin(np.arange(300), response.argsort()[[-3, -9, -20, -30, 0, 1, 2, 3]])
    sampled_totals = response[rng.random((20_000, 300)).argpartition(8)[:, :8]].sum(1)
    expected = (sampled_totals >= response[has_site].sum()).mean()
    _, log_p = run_test(response, np.zeros(300, np.int64), has_site)
    assert 0.8 * expected < np.exp(log_p) < 4 * expected
