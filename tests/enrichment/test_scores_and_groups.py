"""`enrich` with a score or a class per sequence."""

from itertools import cycle, islice

import numpy as np
import pandas
import pytest

import deme
from deme import NoteKind
from deme.enrichment.api import find_enriched_families
from deme.io.sequence_loader import InputOptions, read_sequence_sets
from deme.simulation.null_sets import SCORED_NULL_SETS, generate_confounded_scores, generate_dna
from deme.simulation.planting import plant_motif
from tests.enrichment.known_motifs import DATABASE, OTHER_SITE, SITE, get_row, run_enrich


@pytest.fixture(scope="module")
def frame():
    """SITE raises the score and marks class b, and OTHER_SITE lowers it and marks class c."""
    rng = np.random.default_rng(2)
    parts = [generate_dna(rng, 400, rng.integers(60, 140, 400), gc, 0.07) for gc in (0.55, 0.5, 0.45)]
    sequences = parts[0] + plant_motif(rng, parts[1], SITE, 0.4) + plant_motif(rng, parts[2], OTHER_SITE, 0.4)
    effects = [2 * ((SITE in row) - (OTHER_SITE in row)) for row in sequences]
    scores = generate_confounded_scores(rng, sequences, noise_df=2)[1] + effects
    return pandas.DataFrame({"sequence": sequences, "activity": scores, "tissue": np.repeat([*"abc"], 400)})


def test_motifs_are_ranked_by_signed_effect(frame):
    table = run_enrich(frame, score="activity")
    assert table["motif"][[0, -1]].tolist() == [SITE, OTHER_SITE]
    assert table["significant"][[0, -1]].tolist() == [True, True]
    assert table["best_in_group"][[0, -1]].tolist() == [True, True]
    assert np.sign(table["effect"][[0, -1]]).tolist() == [1, -1]
    assert np.diff(table["effect"]).max() <= 0


def test_result_depends_only_on_ranks_of_scores(frame):
    expected = run_enrich(frame, score="activity").to_tsv()
    assert run_enrich(frame.sequence.tolist(), score=frame.activity.to_numpy() ** 3).to_tsv() == expected


def test_direction_restricts_scores_to_one_sign(frame):
    table = run_enrich(frame, score="activity", direction="depleted")
    assert [get_row(table, site)["significant"] for site in (SITE, OTHER_SITE)] == [False, True]


def test_heatmap_follows_effect(frame):
    heatmap = run_enrich(frame, score="activity").heatmap
    assert sum(heatmap.sequence_counts) == len(frame)
    assert heatmap.enrichment[SITE][0] < 0.7 < 1.3 < heatmap.enrichment[SITE][-1]
    assert heatmap.enrichment[OTHER_SITE][-1] < 0.7 < 1.3 < heatmap.enrichment[OTHER_SITE][0]


def test_each_class_is_led_by_its_motif(frame):
    table = run_enrich(frame, group="tissue")
    assert len(table) == 3 * len(DATABASE)
    first_rows = table.to_frame().groupby("class").first()
    assert first_rows.motif[["b", "c"]].tolist() == [SITE, OTHER_SITE]
    assert first_rows.significant.tolist() == [False, True, True]
    assert get_row(table.take(table["class"] == "a"), SITE)["effect"] < 0


def test_small_class_is_not_tested(frame):
    table = run_enrich(frame.sequence.tolist(), group=["rare"] * 3 + frame.tissue.tolist()[3:])
    assert set(table["class"][np.isnan(table["p_value"])]) == {"rare"}
    assert NoteKind.UNTESTED in [note.kind for note in table.notes]


def test_false_positive_rate_is_at_most_5_percent():
    false_positives = []
    for seed, kind in enumerate(islice(cycle(SCORED_NULL_SETS), 120)):
        sequences, scores = SCORED_NULL_SETS[kind](np.random.default_rng(seed), [40, 200, 600][seed % 3])
        response = {"score": scores} if seed % 5 else {"group": np.digitize(scores, [-1, 1])}
        if run_enrich(sequences, **response, seed=seed)["significant"].any():
            false_positives.append((seed, kind))
    # Fails with probability 0.02 at a true rate of 5%, and 0.96 at 15%.
    assert len(false_positives) <= 11, false_positives


@pytest.mark.parametrize(("option", "column"), [("--score", "activity"), ("--group", "tissue")])
def test_command_writes_page(frame, tmp_path, run_deme, option, column):
    frame.to_csv(tmp_path / "table.csv", index=False)
    deme.write_motifs(DATABASE, tmp_path / "known.meme")
    arguments = [option, column, "--database", "known.meme", "-o", "page.html", "--title", "My screen"]
    run_deme("enrich", "table.csv", *arguments, cwd=tmp_path, check=True)
    page = (tmp_path / "page.html").read_text()
    assert [text for text in ("<svg", "My screen", SITE, OTHER_SITE) if text not in page] == []


def test_score_that_is_composition_is_not_tested(frame):
    table = run_enrich(frame, score=frame.sequence.str.count("[CG]") / frame.sequence.str.len())
    assert np.isnan(table["p_value"]).sum() == len(DATABASE)
    assert NoteKind.UNTESTED in [note.kind for note in table.notes]


@pytest.mark.parametrize("parameter", ["score", "group"])
def test_gc_content_of_real_peaks_is_not_a_motif(data, parameter):
    sequences = pandas.Series(list(deme.read_sequences(data / "large" / "YY1_10k.fa.gz"))[:4000])
    gc = sequences.str.count("[CG]") + np.random.default_rng(4).normal(0, 4, len(sequences))
    table = run_enrich(sequences, **{parameter: gc if parameter == "score" else gc > gc.median()})
    assert table["p_value"].min() > 0.005


def test_short_table_has_one_row_per_family():
    rng = np.random.default_rng(3)
    positives = plant_motif(
        rng, plant_motif(rng, generate_dna(rng, 300), "ATGACTCAT", 0.7)[::-1], "AGATAAGA", 0.5
    )
    sets = read_sequence_sets(positives, None, InputOptions(), 0)
    options = {"direction": "enriched", "strand": None, "shuffle_k": None, "threads": 1, "random_seed": 0}
    table = find_enriched_families(sets, "jaspar:vertebrates", **options)
    families = table["family"].tolist()
    assert len(set(families)) == len(families)
    assert "TGAC" in table["consensus"][0].replace("S", "C") or "GTCA" in table["consensus"][0]
    assert "GATA" in " ".join(families)
    assert list(table.motifs) == table["motif"].tolist()


def test_known_factors_lead_their_cell_type(data):
    path = data / "classes" / "p300_cell_types" / "data.tsv.gz"
    table = deme.enrich(path, group="class", database="jaspar:vertebrates").to_frame()
    leaders = table.groupby("class").first().alias.str.upper()
    patterns = {
        "GM12878": "SPI|IRF|RUNX|EBF",
        "H1-hESC": "POU|SOX",
        "HeLa-S3": "FOS|JUN|BATF|CEBP",
        "HepG2": "HNF4|FOX",
        "K562": "GATA|TRPS1",
    }
    assert [name for name, pattern in patterns.items() if not leaders.str.contains(pattern)[name]] == []
