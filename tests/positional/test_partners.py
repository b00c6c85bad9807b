"""The search for a motif at a variable gap from the sites of another, and its held-out test."""

import numpy as np
import pytest

from deme.core.alphabets import DNA
from deme.core.motifs import Motif
from deme.kernels.site_positions import count_partner_sites
from deme.positional.partners import (
    FLANK_WIDTH,
    compute_partner_log_p,
    extract_flanks,
    find_half_site,
    find_partners,
)
from tests.positional.null_sets import create_motif, mutate_codes

PARTNER = "TTGACAGC"


def generate_flanks(seed, offsets=(), count=300):
    """Return flanks of an 8-base site. Half of the rows have a noisy partner at one of `offsets`."""
    rng = np.random.default_rng(seed)
    flanks = rng.integers(4, size=(count, 2 * FLANK_WIDTH + 8), dtype=np.uint8)
    flanks[:, FLANK_WIDTH:-FLANK_WIDTH] = 4
    for row in flanks[::2] if offsets else ():
        row[rng.choice(offsets) :][:8] = mutate_codes(rng, DNA.encode(PARTNER), 0.2)
    return flanks


def test_flanks_are_on_the_strand_of_the_site_and_end_with_its_sequence():
    codes = DNA.encode("AAGGGCT" + "CAGGGTA")
    flanks = extract_flanks(codes, np.array([0, 7, 14]), np.array([2, 9]), np.array([False, True]), 3)
    assert [DNA.decode(row).strip("N") for row in flanks] == ["AANNNCT", "TANNNTG"]


def test_a_partner_is_found_with_its_offsets_and_confirmed_in_new_flanks():
    (partner,) = find_partners(generate_flanks(0, [14, 15, 16]))
    assert Motif("", partner.matrix).consensus == PARTNER
    assert partner.offsets.tolist() == [14, 15, 16]
    assert partner.offset_probabilities.sum() == pytest.approx(0.5, abs=0.1)
    assert compute_partner_log_p(partner, generate_flanks(1, [14, 15, 16], 100)) < -20


@pytest.mark.parametrize("offsets", [(), (60,), range(32)], ids=["absent", "fixed", "uniform"])
def test_a_partner_needs_a_narrow_range_of_offsets(offsets):
    assert find_partners(generate_flanks(0, offsets)) == []


@pytest.mark.parametrize("offsets", [(), range(32)], ids=["absent", "uniform"])
def test_the_held_out_test_is_calibrated(offsets):
    (partner,) = find_partners(generate_flanks(0, [14, 15, 16]))
    p_values = np.exp(
        [compute_partner_log_p(partner, generate_flanks(seed, offsets, 60)) for seed in range(1, 201)]
    )
    assert (p_values <= 0.05).sum() <= 17


@pytest.mark.parametrize(
    ("consensus", "expected"),
    [
        ("CTGACGTTNNNGGCCA", slice(0, 8)),
        ("NGGCNNCTGACGTT", slice(6, 14)),
        ("CTGACGTTGGCCATCT", None),
        ("CGGNNNNNNNNNNNCCG", None),
    ],
)
def test_the_half_site_is_the_stronger_side_of_a_spacer(consensus, expected):
    assert find_half_site(create_motif(consensus).probabilities, np.full(4, 0.25)) == expected


def test_the_e_step_agrees_with_numpy():
    rng = np.random.default_rng(0)
    region, odds, priors = (
        rng.integers(5, size=(30, 9), dtype=np.uint8),
        rng.uniform(0.8, 1.25, (4, 5)),
        rng.uniform(0.05, 0.1, 6),
    )
    windows = np.lib.stride_tricks.sliding_window_view(region, 4, axis=1)
    weights = priors * odds[np.arange(4), windows].prod(2)
    posteriors = weights / (1 - priors.sum() + weights.sum(1, keepdims=True))
    residue_counts, offset_counts = count_partner_sites(region, odds, priors)
    np.testing.assert_allclose(residue_counts, np.tensordot(posteriors, np.eye(5)[windows]))
    np.testing.assert_allclose(offset_counts, posteriors.sum(0))
