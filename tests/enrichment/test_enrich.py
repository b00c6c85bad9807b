"""`enrich` on two sets: calibration, power, the table and the command."""

import csv
import io
from itertools import cycle, islice

import numpy as np
import pytest

import deme
from deme import NoteKind
from deme.simulation.null_sets import LABELED_NULL_SETS, generate_cpg_dna, generate_dna, generate_proteins
from deme.simulation.planting import plant_motif
from tests.enrichment.known_motifs import DATABASE, OTHER_SITE, SITE, create_motif, get_row, run_enrich
from tests.simulate import write_fasta

NUCLEOTIDE_KINDS = [
    kind for kind in LABELED_NULL_SETS if not any(term in kind for term in ("protein", "peptide", "100 neg"))
]


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def get_note_kinds(table):
    return [note.kind for note in table.notes]


def test_false_positive_rate_is_at_most_5_percent():
    false_positives = []
    for seed, kind in enumerate(islice(cycle(NUCLEOTIDE_KINDS), 200)):
        sets = LABELED_NULL_SETS[kind](np.random.default_rng(seed), [15, 60, 400][seed // 18 % 3])
        if run_enrich(*sets, direction="both", seed=seed)["significant"].any():
            false_positives.append((seed, kind))
    # Fails with probability 0.006 at a true rate of 5%, and 0.992 at 15%.
    assert len(false_positives) <= 18, false_positives


@pytest.mark.parametrize("kind", ["U gap", "CpG gap", "longer positives", "positional GC, shuffled"])
def test_confounder_is_not_a_motif_in_large_sets(rng, kind):
    database = [*DATABASE, *(create_motif(site) for site in ("TTTTTT", "CGCG", "TCGACG", "ACGT"))]
    table = run_enrich(*LABELED_NULL_SETS[kind](rng, 5000), database=database)
    assert table["p_value"].min() > 0.005


@pytest.mark.parametrize(("count", "site_count"), [(15, 9), (300, 200), (2000, 30)])
@pytest.mark.parametrize("has_negatives", [False, True])
def test_rare_and_common_sites_are_found(rng, count, site_count, has_negatives):
    positives = plant_motif(rng, generate_dna(rng, count, gc_sd=0.07), SITE, site_count / count)
    negatives = generate_dna(rng, max(count, 200), gc=0.47, gc_sd=0.07) if has_negatives else None
    row = get_row(run_enrich(positives, negatives).take(slice(2)), SITE)
    assert row["significant"]
    assert row["enrichment"] > 3
    assert row["sites"] == pytest.approx(site_count, rel=0.4)


@pytest.mark.parametrize("negative_length", [60, 220, 500])
def test_motif_is_found_when_lengths_do_not_overlap(rng, negative_length):
    positives = plant_motif(rng, generate_dna(rng, 300, 200), SITE, 1)
    table = run_enrich(positives, generate_dna(rng, 300, negative_length))
    assert get_row(table, SITE)["log10_p"] < -10
    assert NoteKind.LENGTH_GAP in get_note_kinds(table)


@pytest.mark.parametrize("length", [100, 500])
def test_motif_is_found_across_cpg_gap(rng, length):
    positives = plant_motif(rng, generate_cpg_dna(rng, 600, 0.8, length), SITE, 0.15)
    table = run_enrich(positives, generate_cpg_dna(rng, 600, 0.25, length))
    assert table["motif"][0] == SITE
    assert table["log10_p"][0] < -4
    assert NoteKind.COMPOSITION in get_note_kinds(table)


def generate_genomic_dna(rng, count, gc):
    """Draw sequences from a Markov chain of order 3, whose 4-mer counts dinucleotide shuffles do not keep."""
    weights = np.array([1 - gc, gc, gc, 1 - gc]) * rng.gamma(20, size=(64, 4))
    thresholds = (weights.cumsum(1) / weights.sum(1, keepdims=True))[:, :3]
    codes = rng.integers(4, size=(count, 110))
    for position in range(3, 110):
        contexts = codes[:, position - 3 : position] @ [16, 4, 1]
        codes[:, position] = (rng.random((count, 1)) >= thresholds[contexts]).sum(1)
    return ["".join(row) for row in np.array([*"ACGT"])[codes[:, 10:]]]


def test_motif_is_found_across_gc_gap_when_shuffles_fit_neither_set(rng):
    positives, negatives = (generate_genomic_dna(rng, 2000, gc) for gc in (0.7, 0.3))
    assert not run_enrich(positives, negatives, direction="both")["significant"].any()
    table = run_enrich(plant_motif(rng, positives, SITE, 0.3), negatives)
    assert table["motif"][0] == SITE
    assert table["log10_p"][0] < -4


@pytest.mark.parametrize(("database", "has_note"), [("jaspar", True), ("jaspar:fungi", False)])
def test_note_says_that_all_taxa_were_tested(rng, database, has_note):
    table = run_enrich(generate_dna(rng, 10), database=database)
    assert (NoteKind.DATABASE in get_note_kinds(table)) == has_note


def test_motif_in_both_sets_is_not_reported_across_cpg_gap(rng):
    sets = [plant_motif(rng, generate_cpg_dna(rng, 600, ratio, 500), SITE, 0.5) for ratio in (0.8, 0.25)]
    assert get_row(run_enrich(*sets, direction="both"), SITE)["p_value"] > 0.05


@pytest.mark.parametrize(
    ("direction", "expected"), [(None, [SITE]), ("depleted", [OTHER_SITE]), ("both", [SITE, OTHER_SITE])]
)
def test_direction_selects_sign_of_effect(rng, direction, expected):
    positives = plant_motif(rng, generate_dna(rng, 300), SITE, 0.5)
    negatives = plant_motif(rng, generate_dna(rng, 300), OTHER_SITE, 0.25)
    table = run_enrich(positives, negatives, direction=direction, database=DATABASE[-2:])
    assert table["motif"][table["significant"]].tolist() == expected
    assert get_row(table, SITE)["effect"] > 0.2
    assert get_row(table, OTHER_SITE)["effect"] < -0.2
    assert get_row(table, OTHER_SITE)["enrichment"] < 0.5


def test_threshold_gives_scan_the_same_sites(rng):
    positives, negatives = plant_motif(rng, generate_dna(rng, 200), SITE, 0.35), generate_dna(rng, 300)
    table = run_enrich(positives, negatives)
    for row in csv.DictReader(io.StringIO(table.take(slice(5)).to_tsv()), delimiter="\t"):
        motif, threshold = table.motifs[row["motif"]], float(row["threshold"])
        counts = [len(deme.scan(motif, rows, score=threshold, best=True)) for rows in (positives, negatives)]
        assert int(row["sites"]) == counts[0]
        rates = [float(row["positive_rate"]), float(row["negative_rate"])]
        assert rates == pytest.approx(np.divide(counts, [200, 300]), abs=1e-3)


def test_p_values_are_corrected_for_motifs_and_directions(rng):
    positives = plant_motif(rng, generate_dna(rng, 400), SITE, 0.5)
    single = run_enrich(positives, database=DATABASE[-1:])["log10_p"][0]
    corrected = run_enrich(positives, database=DATABASE[-50:], direction="both")["log10_p"][0]
    assert corrected - single == pytest.approx(np.log10(100), abs=1e-6)


def test_near_identical_motifs_have_one_group(rng):
    motif = create_motif(SITE)
    database = [create_motif("CCCCAAGGGG"), motif, create_motif(SITE[1:]), motif.reverse_complement()]
    table = run_enrich(plant_motif(rng, generate_dna(rng, 200), SITE, 0.4), database=database)
    assert table["group"].tolist() == [1, 1, 1, 2]
    assert table["best_in_group"].tolist() == [True, False, False, True]


def test_rna_has_one_strand(rng):
    positives = plant_motif(rng, generate_dna(rng, 200, residues="ACGU"), "AAGGAGGUAAC", 0.4)
    table = run_enrich(positives, database=[create_motif("GTTACCTCCTT"), create_motif("AAGGAGGTAAC")])
    assert table["consensus"][table["significant"]].tolist() == ["AAGGAGGUAAC"]


def test_proteins_need_a_protein_database(rng):
    proteins = plant_motif(rng, generate_proteins(rng, 80, 60), "QWHFF", 0.5)
    table = run_enrich(proteins, database=[create_motif(site, "protein") for site in ("KDELC", "QWHFF")])
    assert table["motif"][table["significant"]].tolist() == ["QWHFF"]
    with pytest.raises(deme.DemeError, match="protein"):
        deme.enrich(proteins)


@pytest.mark.parametrize(
    ("positives", "kind"),
    [
        ([SITE * 5] * 30, NoteKind.UNTESTED),
        ([SITE], NoteKind.UNTESTED),
        (generate_dna(np.random.default_rng(0), 50, 11), NoteKind.TOO_WIDE),
    ],
)
@pytest.mark.filterwarnings("error")
def test_untestable_motif_has_no_p_value(positives, kind):
    table = run_enrich(positives, database=[create_motif(SITE)])
    assert np.isnan(table["p_value"]).tolist() == [True]
    assert table["significant"].tolist() == [False]
    assert kind in get_note_kinds(table)


@pytest.mark.parametrize(("parameter", "value"), [("direction", "up"), ("shuffle_k", 9), ("seed", -1)])
def test_invalid_value_names_parameter(rng, parameter, value):
    with pytest.raises(deme.ParameterError) as caught:
        run_enrich(generate_dna(rng, 10), **{parameter: value})
    assert caught.value.parameter == parameter


def test_command_equals_function_at_any_thread_count(rng, tmp_path, run_deme):
    path = write_fasta(tmp_path / "positives.fa", plant_motif(rng, generate_dna(rng, 300), "ATGACTCAT", 0.4))
    process = run_deme("enrich", path, "--database", "jaspar:fungi", "--threads", 2, check=True)
    table = deme.enrich(path, database="jaspar:fungi", threads=1)
    assert process.stdout == table.to_tsv()
    assert len(table) == len(deme.read_motifs("jaspar:fungi"))
    assert "GCN4" in table["alias"][table["significant"] & (table["group"] == 1)]


@pytest.mark.parametrize("name", ["enriched.tsv", "enriched.html"])
def test_save_replaces_only_its_own_file(rng, tmp_path, name):
    table, path = run_enrich(plant_motif(rng, generate_dna(rng, 50), SITE, 1)), tmp_path / name
    table.take(slice(1, None)).save(path)
    table.save(path, title="A & B")
    assert path.read_text() == (table.to_tsv() if name.endswith("tsv") else table.to_html("A & B"))
    path.write_text("motif\talias\tconsensus\tgroup\tmy notes\n")
    with pytest.raises(deme.OutputError):
        table.save(path)


@pytest.mark.parametrize("factor", ["ABF1", "REB1"])
def test_factor_leads_in_its_peaks(data, factor):
    directory = data / "genome"
    table = deme.enrich(
        directory / f"{factor}.narrowPeak", genome=directory / "yeast.fa.gz", database="jaspar:fungi"
    )
    assert factor in table["alias"][table["group"] == 1]
