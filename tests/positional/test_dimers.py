"""`find` on dimers with a variable spacer."""

import numpy as np
import pytest

import deme
from deme.simulation.planting import draw_site, generate_sequences, plant_site, reverse_complement


def find_dimer(seed, left, right, gaps, count=600, right_mutation_rate=0.05):
    """Plant the dimer in 60% of the positives. The negatives are shuffles for an even `seed`."""
    rng = np.random.default_rng(seed)
    positives = generate_sequences(rng, count, 100)
    for index in range(count * 6 // 10):
        (spacer,) = generate_sequences(rng, 1, rng.choice(gaps))
        site = draw_site(rng, left, 0.05) + spacer + draw_site(rng, right, right_mutation_rate)
        positives[index] = plant_site(rng, positives[index], site, both_strands=True)[0]
    return deme.find(
        positives, generate_sequences(rng, count, 100) if seed % 2 else None, database=None, threads=1
    )


def select_motifs(result, consensus):
    """Return the motifs whose most probable residues contain `consensus` on either strand."""
    texts = {motif.name: "".join("ACGT"[code] for code in motif.probabilities.argmax(1)) for motif in result}
    return [
        name for name, text in texts.items() if consensus in text or reverse_complement(consensus) in text
    ]


def list_gap_ranges(result, first, second):
    return [
        (row["gap_min"], row["gap_max"])
        for row in result.spacing
        if {row["motif"], row["partner"]} == {first, second}
    ]


@pytest.mark.parametrize("seed", [10, 11])
@pytest.mark.parametrize(
    ("left", "right", "gaps", "count", "expected"),
    [
        ("TTGACA", "TATAAT", range(15, 20), 600, [(15, 19)]),
        ("CACCTG", "GATAAG", [8, 9, 10], 150, [(8, 10)]),
        ("AGGTCA", "AGGTCA", range(1, 6), 600, [(1, 5)]),
        ("TCAGCACC", "GGACAG", [2, 2, 2, 6, 7, 8, 9], 600, [(2, 2), (6, 9)]),
    ],
)
def test_each_half_site_is_reported_once_with_its_gaps(seed, left, right, gaps, count, expected):
    result = find_dimer(seed, left, right, gaps, count)
    (first,), (second,) = select_motifs(result, left), select_motifs(result, right)
    extra_width = max(result[first].width - len(left), 0) + max(result[second].width - len(right), 0)
    np.testing.assert_allclose(
        sorted(list_gap_ranges(result, first, second)), expected, atol=min(extra_width, 1)
    )


def test_a_partner_that_is_too_weak_alone_is_found_beside_its_anchor():
    result = find_dimer(11, "CTGACGTTAG", "GGCATC", [12, 13, 14], right_mutation_rate=0.25)
    (first,), (second,) = select_motifs(result, "TGACGTTA"), select_motifs(result, "GGCATC")
    assert list_gap_ranges(result, first, second) == [(12, 14)]


def test_a_fixed_spacer_gives_one_motif():
    result = find_dimer(11, "CACCTG", "GATAAG", [5])
    assert select_motifs(result, "CACCTG") == select_motifs(result, "GATAAG") == ["motif_1"]


def test_a_predominant_gap_gives_the_dimer_and_then_its_half_sites():
    result = find_dimer(11, "TCAGCACC", "GGACAGCT", [2] * 9 + [6, 7, 8], 1000)
    (dimer, first), (_, second) = select_motifs(result, "TCAGCACC"), select_motifs(result, "GGACAGCT")
    assert result[first].variant_of == result[second].variant_of == dimer == "motif_1"
    assert sorted(list_gap_ranges(result, first, second)) == [(2, 2), (6, 8)]


@pytest.mark.parametrize("seed", [0, 4])
def test_sigma70_promoters_have_two_boxes_about_17_apart(data, seed):
    directory = data / "spaced" / "sigma70_ecoli"
    result = deme.find(directory / "pos.fa.gz", directory / "neg.fa.gz", database=None, seed=seed)
    row = next(iter(result.spacing))
    assert row["motif"] in select_motifs(result, "TATAAT") + select_motifs(result, "TAAAAT")
    assert row["partner"] in select_motifs(result, "TTGA")
    assert 15 <= row["gap"] <= 19  # Weak flanking columns shorten the gap between the matrices.
    assert result[row["motif"]].centrality_p < 1e-20


def test_rest_has_a_canonical_gap_and_a_longer_one(data):
    result = deme.find(data / "spaced" / "REST_GM12878" / "pos.fa.gz", database=None)
    canonical, longer = list(result.spacing)[:2]
    assert canonical["motif"] == longer["motif"] in select_motifs(result, "GGACAG")
    assert canonical["partner"] == longer["partner"] in select_motifs(result, "TCAGCAC")
    assert canonical["orientation"] == longer["orientation"]
    assert canonical["gap"] <= 3
    assert 4 <= longer["gap"] - canonical["gap"] <= 8
