"""The selection of a position profile from the sites of a motif."""

import numpy as np
import pytest

from deme._arrays import compute_offsets
from deme.model.position_profile import PositionProfile, Sites, fit_profile

WIDTH, LENGTH = 8, 200


def fit_to_sites(starts, lengths, strands=0, strand_count=2, current=None):
    """Fit a profile to one certain site per sequence, at the relative offsets `starts`."""
    count = len(starts)
    offsets, strands = compute_offsets(np.broadcast_to(lengths, count)), np.broadcast_to(strands, count)
    sites = Sites(offsets[:-1] + starts, np.arange(count), strands, np.full(count, 0.99), np.full(count, 1e4))
    return fit_profile(sites, offsets, WIDTH, LENGTH, strand_count, current)


def draw_starts(rng, mean, deviation, count):
    return rng.normal(mean, deviation, count).round().astype(int).clip(0, LENGTH - WIDTH)


@pytest.mark.parametrize("count", [15, 400])
def test_central_sites_give_a_central_profile(count):
    rng = np.random.default_rng(0)
    profile = fit_to_sites(
        draw_starts(rng, (LENGTH - WIDTH) / 2, 12, count), LENGTH, rng.integers(2, size=count)
    )
    assert profile.anchor == 0.5
    assert profile.weights.shape == (2, LENGTH)
    assert profile.weights[0].argmax() == pytest.approx(LENGTH / 2, abs=5)
    assert profile.weights[:, LENGTH // 2].min() > 10 * profile.weights[:, [20, -20]].max()


@pytest.mark.parametrize(("anchor", "expected_peak"), [(0, 20 + WIDTH // 2), (1, LENGTH - 20 - WIDTH // 2)])
def test_sites_near_one_end_select_that_anchor(anchor, expected_peak):
    rng = np.random.default_rng(0)
    lengths, distances = rng.integers(60, LENGTH + 1, 300), draw_starts(rng, 20, 3, 300)
    profile = fit_to_sites(lengths - WIDTH - distances if anchor else distances, lengths, strand_count=1)
    assert profile.anchor == anchor
    assert profile.weights[0].argmax() == pytest.approx(expected_peak, abs=3)


def test_each_strand_has_its_own_peak():
    rng, strands = np.random.default_rng(0), np.arange(400) // 2 % 2
    profile = fit_to_sites(draw_starts(rng, np.where(strands, 150, 40), 4, 400), LENGTH, strands)
    assert profile.weights.argmax(1) == pytest.approx([40 + WIDTH // 2, 150 + WIDTH // 2], abs=4)
    assert profile.weights[0, 44] > 20 * profile.weights[1, 44]


def test_sites_on_one_strand_lower_the_weights_of_the_other():
    profile = fit_to_sites(np.random.default_rng(0).integers(LENGTH - WIDTH + 1, size=300), LENGTH)
    assert (profile.weights[0, WIDTH:-WIDTH] > 5 * profile.weights[1, WIDTH:-WIDTH]).all()


@pytest.mark.parametrize("count", [3, 10, 60, 1_000])
@pytest.mark.parametrize("min_length", [30, LENGTH])
def test_uniform_sites_usually_give_the_flat_profile(count, min_length):
    rng, profiles = np.random.default_rng(0), []
    for _ in range(100):
        lengths = rng.integers(min_length, LENGTH + 1, count)
        profiles.append(fit_to_sites(rng.integers(lengths - WIDTH + 1), lengths, rng.integers(2, size=count)))
    # A profile from this stage is only a proposal, which the selection score must confirm.
    assert profiles.count(None) >= 80


def test_the_current_profile_does_not_confirm_itself():
    """Each sequence has weak sites at uniform positions, whose posterior follows the current profile."""
    rng, weights = np.random.default_rng(0), np.exp(-0.5 * ((np.arange(LENGTH) - 100) / 25) ** 2) + 0.03
    starts = np.sort(rng.integers(LENGTH - WIDTH + 1, size=(140, 20)))
    odds = weights[starts + WIDTH // 2] / weights[WIDTH // 2 : 1 - WIDTH // 2].mean()
    posteriors, indices = odds / (20 + odds.sum(1, keepdims=True)), np.arange(140).repeat(20)
    sites = Sites(starts.ravel() + LENGTH * indices, indices, 0 * indices, posteriors.ravel(), odds.ravel())
    arguments = sites, LENGTH * np.arange(141), WIDTH, LENGTH, 1
    assert fit_profile(*arguments, None) is not None
    assert fit_profile(*arguments, PositionProfile(np.array([weights, weights]), 0.5)) is None
