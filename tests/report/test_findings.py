"""The report's sections on known motifs, positions, spacing, composition and scores, in a browser."""

import re
from dataclasses import replace

import numpy as np
import pytest

import deme
from deme.report import render_report
from deme.report.logos import build_composition_panel
from deme.simulation.planting import generate_sequences, plant_motif

FIRST, SECOND = "TGACTCAGCA", "CCACGTTGGA"
SYMBOL_CENTRES_SCRIPT = """
return [...document.querySelectorAll("#motif-1 .aligned svg")].map((svg) =>
  [...svg.querySelectorAll("g:last-of-type > use")]
    .map((use) => [use.getAttribute("fill"), use.getBoundingClientRect()])
    .filter(([, box]) => box.height > 40)
    .map(([fill, box]) => [fill, box.left + box.width / 2])
    .sort((a, b) => a[1] - b[1]))
"""


def create_motif(name, consensus):
    return deme.Motif(name, np.eye(4)[list(map("ACGT".index, consensus))] + 0.01, alias=f"{name} factor")


@pytest.fixture(scope="module")
def result():
    """FIRST near the centre of sequences with a different composition, and a database that contains it."""
    rng = np.random.default_rng(0)
    positives = generate_sequences(rng, 400, 80, frequencies=[0.31, 0.25, 0.19, 0.25])
    positives = plant_motif(rng, positives, FIRST, 0.7, starts=range(33, 38))
    database = [create_motif("K1", f"GG{FIRST}"), create_motif("K2", SECOND)]
    options = {"strand": "both", "width": 10, "motifs": 1, "known_motifs": True, "database": database}
    return deme.find(positives, generate_sequences(rng, 400, 80), **options)


def test_known_motif_is_aligned_below_on_both_strands(result, browser, open_page):
    match = result[0].best_match._replace(family="A family", species="Homo sapiens")
    get_texts = open_page(render_report(replace(result, motifs=(replace(result[0], best_match=match),))))
    for fact in "K1", "A family", "Homo sapiens", f"{match.similarity:.2f}":
        assert fact in get_texts(".match")[0]
    for _ in range(2):
        found, known = browser.execute_script(SYMBOL_CENTRES_SCRIPT)
        assert (len(found), len(known)) == (10, 12)
        for colour, x in found:
            assert [other for other, known_x in known if abs(known_x - x) < 1] == [colour]
        browser.find_element("css selector", "#motif-1 label").click()


def test_centrality_composition_and_known_motifs_are_shown(result, check_page):
    get_texts = check_page(render_report(result))
    low, high = re.search(
        r"at (\S+) to (\S+) from the centre", get_texts(".positions figcaption")[0]
    ).groups()
    assert -6 <= float(low.replace("\N{MINUS SIGN}", "-")) < 0 < float(high) <= 6
    assert get_texts("#composition p")[0].lower().startswith(result.composition.message.lower())
    assert get_texts("#known-motifs tbody th") == ["K1 factor\nK1"]


def test_composition_edlogo_shows_a_dinucleotide_after_its_first_residue():
    counts = np.full((4, 4), 5000.0)
    enriched = counts.copy()
    enriched[1] = 4000, 4000, 8000, 4000
    panel = build_composition_panel("ACGT", enriched.ravel(), counts.ravel())
    [(row, column)] = np.argwhere(abs(panel.heights) > 0.1)
    assert (panel.positions[row], panel.symbols[column]) == ("after C", "G")


def test_variants_and_repeats_are_folded(result, browser, open_page):
    motif = result[0]
    motifs = (
        motif,
        replace(motif, name="motif_2", variant_of="motif_1"),
        replace(motif, name="motif_3", repeat=True),
    )
    get_texts = open_page(render_report(replace(result, motifs=motifs)))
    assert get_texts("#overview > table a") == ["motif_1"]
    assert not browser.find_element("id", "motif-2").is_displayed()
    browser.find_element("css selector", "#overview summary").click()
    assert get_texts("#overview .folded .flag") == ["variant of motif_1", "repeat"]
    browser.find_element("link text", "motif_2").click()
    assert browser.find_element("id", "motif-2").is_displayed()


def test_spacing_rows_of_one_pair_share_a_chart(result, check_page):
    columns = {"motif": ["a", "a"], "partner": ["b", "b"], "orientation": ["upstream_opposite"] * 2}
    numbers = {"gap_min": [2, 7], "gap_max": [2, 10], "count": [40, 90], "expected_count": [3, 9.5]}
    spacing = deme.Table({**columns, **numbers, "log10_p": [-20.0, -3.0]})
    page = render_report(replace(result, spacing=spacing, gap_histograms=np.ones((2, 101), np.int64)))
    [caption] = check_page(page)("#spacing figcaption")
    for fact in (
        "b lies upstream, on the opposite strand",
        "Gap 2: 40",
        "Gap 7 to 10: 90 sequences against 10",
    ):
        assert fact in caption


def test_scores_replace_the_negatives(check_page):
    rng = np.random.default_rng(1)
    sequences = plant_motif(rng, generate_sequences(rng, 400, 50), FIRST, 0.3)
    scores = rng.normal(np.where(np.arange(400) < 120, -3, 0))
    get_texts = check_page(render_report(deme.find(sequences, score=scores, direction="both", motifs=1)))
    assert get_texts("#overview .flag") == ["lowers the score"]
    assert get_texts("[data-label=Effect]")[0].startswith("\N{MINUS SIGN}")
    assert len(get_texts(".score")) == 1
    assert "egatives" not in get_texts("body")[0]


def test_depleted_motif_is_described_from_the_negatives(check_page):
    rng = np.random.default_rng(2)
    negatives = plant_motif(rng, generate_sequences(rng, 300, 50), FIRST, 0.6)
    result = deme.find(generate_sequences(rng, 300, 50), negatives, direction="depleted", motifs=1)
    get_texts = check_page(render_report(result))
    assert get_texts("#overview .flag") == ["depleted"]
    assert get_texts(".positions figcaption")[0].endswith(f"{len(result[0].positions)} negatives.")


def test_sites_near_the_end_of_unequal_sequences_are_plotted_from_the_end(open_page):
    rng = np.random.default_rng(3)
    sequences = [
        sequence[:-20] + FIRST + sequence[-10:]
        for sequence in generate_sequences(rng, 300, rng.integers(50, 150, 300))
    ]
    get_texts = open_page(render_report(deme.find(sequences, motifs=1, width=10, database=None)))
    assert re.search(r"at \N{MINUS SIGN}15 from the end", get_texts(".positions figcaption")[0])
