"""The page of `deme enrich`, in a browser."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

import deme
from deme.report.enrichment import ENRICHMENT_PAGE_SIGNATURE
from deme.simulation.planting import generate_sequences, plant_motif

MARKUP = '<b id="made">"a" & b</b>'
CONSENSUSES = {"first": "TGACTCAG", MARKUP: "CCACGTGG", "absent": "GGGAAATT"}
MOTIFS = [
    deme.Motif(f"M{index}", np.eye(4)[list(map("ACGT".index, consensus))] + 0.02, alias=name)
    for index, (name, consensus) in enumerate(CONSENSUSES.items())
]


@pytest.fixture(scope="module")
def sequences():
    """Three blocks of 150 sequences: with the first motif, with the second, and with neither."""
    rng = np.random.default_rng(0)
    blocks = [generate_sequences(rng, 150, 60) for _ in range(3)]
    return [
        *plant_motif(rng, blocks[0], "TGACTCAG", 0.8),
        *plant_motif(rng, blocks[1], "CCACGTGG", 0.8),
        *blocks[2],
    ]


def test_two_sets_give_a_table_with_downloads(sequences, check_page, download_file):
    table = deme.enrich(sequences[:150], sequences[300:], database=MOTIFS)
    page = table.to_html(MARKUP)
    get_texts = check_page(page)
    assert get_texts("h1") == [MARKUP]
    assert get_texts(".verdict")[0].startswith("1 of 3 known motifs is significant")
    assert get_texts(".known tbody th") == ["first\nM0"]
    assert get_texts(".heat") == []
    assert download_file("enrichment.tsv").read_text() == table.to_tsv()
    assert_allclose(
        deme.read_motifs(download_file("M0.meme"))[0].probabilities, MOTIFS[0].probabilities, atol=1e-5
    )
    assert re.search(ENRICHMENT_PAGE_SIGNATURE, page.encode())


def test_classes_give_a_heat_map(sequences, check_page):
    table = deme.enrich(sequences, group=np.repeat(["a", MARKUP, "c"], 150), database=MOTIFS)
    get_texts = check_page(table.to_html())
    assert get_texts("#made") == []
    assert get_texts(".heat .set") == [MARKUP, "a", "c"]
    assert get_texts(".heat .aside") == [MARKUP, "first"]
    values = np.array(get_texts(".heat .cell"), float).reshape(2, 3)
    assert (values > 2).tolist() == [[True, False, False], [False, True, False]]
    assert len(get_texts(".heat .found")) == 2


def test_scores_give_a_heat_map_from_low_to_high(sequences, check_page):
    scores = np.random.default_rng(1).normal(np.repeat([3, 0, 0], 150))
    get_texts = check_page(deme.enrich(sequences, score=scores, database=MOTIFS).to_html())
    values = np.array(get_texts(".heat tbody tr:first-child .cell"), float)
    assert get_texts(".heat .aside")[0] == "first"
    assert values[0] < 0.5 < 1.5 < values[-1]


def test_without_significant_motifs_the_candidates_are_flagged(sequences, check_page):
    get_texts = check_page(deme.enrich(sequences[300:375], sequences[375:], database=MOTIFS).to_html())
    assert get_texts(".known .flag") == ["not significant"] * 3
