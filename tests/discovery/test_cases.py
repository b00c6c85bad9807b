"""Inputs that are known to pattern errors in motif finders, through the command and the function."""

import gzip
import json

import numpy as np
import pandas
import pytest

import deme
from deme import DemeError, NoteKind
from tests.simulate import (
    CONSENSUS,
    NEGATIVES,
    PEPTIDE,
    POSITIVES,
    PROTEIN,
    RNA,
    compute_min_p_value,
    contains_consensus,
    format_fasta,
    generate_phosphosites,
    generate_sequences,
    name_sequences,
    plant_motif,
    read_directory,
    reverse_complement,
    write_fasta,
)

SITE_COLUMNS = ["motif", "sequence", "start", "end", "strand", "score", "site"]


@pytest.fixture
def run_find(run_deme, tmp_path, monkeypatch):
    """Run the command and the function on file contents, and check that outputs and notes agree."""
    monkeypatch.chdir(tmp_path)

    def run_both(positives, negatives=None, **options):
        (tmp_path / "pos").write_bytes(positives.encode())
        if negatives is not None:
            (tmp_path / "neg").write_bytes(negatives.encode())
            options["negatives"] = "neg"
        result = deme.find("pos", output="function", **options)
        flags = [
            f"--{name.replace('_', '-')}{'' if value is True else f'={value}'}"
            for name, value in options.items()
        ]
        process = run_deme("find", "pos", *flags, "-o", "out", check=True)
        assert read_directory(tmp_path / "out") == read_directory(tmp_path / "function")
        saved_notes = json.loads((tmp_path / "out" / "run.json").read_text())["notes"]
        assert process.stderr.splitlines() == [f"deme: note: {note['message']}" for note in saved_notes]
        assert result.verdict in process.stdout
        return result

    return run_both


def count_notes(result):
    return {note.kind: note.times for note in result.notes}


def generate_gc_sequences(seed, gc, count=300):
    return generate_sequences(seed, count, 100, frequencies=np.array([1 - gc, gc, gc, 1 - gc]) / 2)


def sort_sites(table):
    return sorted(zip(*(table[name].tolist() for name in SITE_COLUMNS), strict=True))


def test_irregular_fasta_with_duplicate_names_gives_same_result(run_find):
    records = [
        f">{'a' * (index % 2)}\r\n1 {sequence[:30].lower()}\r\n\r\n31 {sequence[30:40]} {sequence[40:]}"
        for index, sequence in enumerate(POSITIVES)
    ]
    result = run_find("\ufeffMy peaks\r\n; made today\r\n" + "\r\n".join(records), "\n".join(NEGATIVES))
    assert result.table().to_tsv() == deme.find(POSITIVES, NEGATIVES).table().to_tsv()
    assert sum(name.partition("~")[0] == "a" for name in result.sites["sequence"]) > 90
    assert count_notes(result)[NoteKind.TITLE] == 1


def test_no_site_spans_unknown_residue(run_find):
    positives = plant_motif(plant_motif(POSITIVES, "NNNN", 1, position=20), "BK", 0.5, position=40)
    result = run_find(format_fasta(positives))
    assert contains_consensus(result[0])
    assert count_notes(result)[NoteKind.UNKNOWN_RESIDUES] == 300 * 4 + 150 * 2
    assert all(
        set(name_sequences(positives)[s["sequence"]][s["start"] : s["end"]]) <= set("ACGT")
        for s in result.sites
    )


def test_lower_case_is_masked_on_request(run_find):
    positives = plant_motif(generate_sequences(1), CONSENSUS.lower())
    assert contains_consensus(deme.find(positives)[0])
    result = run_find(format_fasta(positives), mask_lowercase=True)
    assert compute_min_p_value(result) > 1e-3
    assert count_notes(result)[NoteKind.MASKED] == 210 * len(CONSENSUS)


def test_rna_written_with_t_has_one_strand(run_find, tmp_path):
    result = run_find(
        format_fasta(POSITIVES),
        format_fasta(plant_motif(NEGATIVES, reverse_complement(CONSENSUS))),
        alphabet="rna",
    )
    assert contains_consensus(result[0], CONSENSUS.replace("T", "U"))
    assert "T" not in "".join(result.sites["site"])
    assert set(deme.scan("out", "neg", p_value=1e-3)["strand"]) == {"+"}
    assert deme.logo(tmp_path / "out" / "motifs.meme").symbols == tuple(RNA)
    assert not len(deme.match("out", [result[0].reverse_complement()], p_value=1e-6))


def test_nonstandard_residues_keep_their_position(run_find):
    positives = plant_motif(
        plant_motif(generate_sequences(3, residues=PROTEIN), "*XBZU", 1, position=2), PEPTIDE, position=30
    )
    result = run_find(format_fasta(positives), motifs=1)
    assert count_notes(result)[NoteKind.UNKNOWN_RESIDUES] == 5 * 300
    assert np.median(result.sites["start"]) + result[0].consensus.index(PEPTIDE[1:-1]) == 31


@pytest.mark.parametrize(
    ("content", "pattern"),
    [
        (format_fasta(generate_sequences(4, residues=PROTEIN)).encode(), "DNA.*protein"),
        (gzip.compress(format_fasta(NEGATIVES).encode(), mtime=0)[:-200], "cut short|truncated"),
        (format_fasta(POSITIVES).encode(), "same sequences"),
        (None, "same file"),
    ],
    ids=["protein", "truncated", "copy", "the same file"],
)
def test_invalid_negatives_are_rejected(run_deme, tmp_path, content, pattern):
    positives = negatives = write_fasta(tmp_path / "pos", POSITIVES)
    if content:
        (negatives := tmp_path / "neg").write_bytes(content)
    with pytest.raises(DemeError, match=pattern) as caught:
        deme.find(positives, negatives)
    run = run_deme("find", positives, "-n", negatives, "-o", tmp_path / "out")
    assert (run.returncode, run.stderr) == (1, f"deme: error: {caught.value}\n")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("kind", "generate_sets"),
    [
        (
            NoteKind.GC_GAP,
            lambda seed: (generate_gc_sequences(seed, 0.6), generate_gc_sequences(seed + 10, 0.4)),
        ),
        (
            NoteKind.LENGTH_GAP,
            lambda seed: (generate_sequences(seed, 250, 200), generate_sequences(seed + 10, 250, 500)),
        ),
        (
            NoteKind.HOMOLOGS,
            lambda seed: (generate_sequences(seed, 220) * 4, generate_sequences(seed + 10, 220) * 4),
        ),
    ],
)
def test_confounder_is_noted_and_gives_no_motif(run_find, kind, generate_sets):
    result = run_find(*map(format_fasta, generate_sets(0)))
    assert kind in count_notes(result)
    assert compute_min_p_value(result) > 1e-3


def test_ten_random_sequences_give_a_reason(run_find):
    result = run_find(format_fasta(generate_sequences(5, 10)))
    assert len(result) == 0
    assert "10 independent positives" in result.verdict


def test_untested_motif_is_not_significant():
    positives = plant_motif(generate_sequences(6, 4), fraction=1)
    assert not deme.find(positives)
    result = deme.find(positives, motifs=1)
    assert not result[0].significant
    assert "could be tested" in result.verdict
    assert "this run has 4 positives" in result.verdict
    assert "the 40 positives include fewer" in deme.find(positives * 10).verdict


def test_homopolymer_in_rna_keeps_its_rank():
    positives = plant_motif(plant_motif(generate_sequences(7, 600, 120), fraction=0.2)[::-1], "T" * 14, 0.8)
    result = deme.find(positives, generate_sequences(8, 600, 120), alphabet="rna")
    assert result[0].low_complexity
    assert contains_consensus(result[1], CONSENSUS.replace("T", "U"))


@pytest.mark.parametrize(
    "negatives", [None, format_fasta(generate_sequences(8, 600, 120))], ids=["shuffles", "negatives"]
)
def test_tandem_repeat_is_flagged_and_ranked_after_motif(run_find, negatives):
    positives = plant_motif(
        plant_motif(generate_sequences(7, 600, 120), fraction=0.4)[::-1], "GA" * 20, 1 / 3
    )
    result = run_find(format_fasta(positives), negatives)
    assert contains_consensus(result[0])
    assert not result[0].low_complexity
    assert NoteKind.LOW_COMPLEXITY in count_notes(result)
    unflagged = [motif.consensus for motif in result if not motif.low_complexity]
    assert unflagged == [result[0].consensus]


def test_peaks_as_both_sets(run_find, tmp_path):
    genome = "".join(plant_motif(generate_sequences(9, 600, 200), fraction=0.5, position=95))
    (tmp_path / "genome.fa").write_text(f">28\n{genome}\n")
    summits = [f"chr28\t{start}\t{start + 200}\t.\t0\t.\t1\t1\t1\t100\n" for start in range(0, 60_000, 200)]
    background_regions = [f"chr28:{start}-{start + 170}\n" for start in range(60_000, 120_000, 200)]
    result = run_find(
        "track name=peaks\n" + "".join(summits), "".join(background_regions), genome="genome.fa"
    )
    assert contains_consensus(result[0])
    assert set(result.positives.lengths) == set(result.negatives.lengths) == {100}
    bed = pandas.read_table(tmp_path / "out" / "sites.bed", header=None)
    assert set(bed[0]) == {28}
    assert sum(CONSENSUS[1:-1] in genome[start:end] for start, end in bed[[1, 2]].to_numpy()) >= 290


@pytest.mark.parametrize(
    ("positives", "negatives", "options"),
    [
        (POSITIVES, None, {"motifs": 2}),
        (
            POSITIVES
            + [reverse_complement(sequence) for sequence in plant_motif(generate_sequences(10, 60))],
            NEGATIVES,
            {"strand": "given"},
        ),
        (
            plant_motif(generate_sequences(11), reverse_complement(CONSENSUS), 0.3) + POSITIVES,
            None,
            {"alphabet": "rna", "strand": "both"},
        ),
        (plant_motif(generate_sequences(12, residues=PROTEIN), PEPTIDE), None, {}),
        (generate_phosphosites(13, 300, motif=True), generate_phosphosites(14, 300), {"motifs": 2}),
        (
            plant_motif(plant_motif(generate_sequences(15, length=20), position=3), "NN", 0.2, position=0),
            None,
            {"anchored": True},
        ),
    ],
    ids=["DNA", "one strand", "RNA on two strands", "protein", "padded peptides", "aligned DNA"],
)
def test_saved_threshold_reproduces_discovery_sites(run_deme, tmp_path, positives, negatives, options):
    path, out = write_fasta(tmp_path / "pos.fa", positives), tmp_path / "out"
    result = deme.find(path, negatives, output=out, **options)
    assert len(result.sites) > 150
    assert b"\x00" not in (out / "sites.tsv").read_bytes()
    best = deme.scan(out, path, saved_threshold=True, best=True)
    assert (
        sort_sites(best)
        == sort_sites(result.sites)
        == sort_sites(deme.scan(result, path, saved_threshold=True, best=True))
    )
    assert run_deme("scan", out, path, "--saved-threshold", "--best").stdout == best.to_tsv()
    site_motifs = deme.scan(out, path, saved_threshold=True)["motif"]
    assert [(site_motifs == motif.name).sum() for motif in result] == [motif.hits for motif in result]


def test_tables_are_written_if_report_fails(tmp_path, monkeypatch):
    def raise_memory_error(result):
        raise MemoryError

    monkeypatch.setattr("deme.results.result_writer.render_report", raise_memory_error)
    with pytest.raises(MemoryError):
        deme.find(POSITIVES, output=tmp_path)
    assert contains_consensus(deme.read_motifs(tmp_path)[0])
    assert len(pandas.read_table(tmp_path / "sites.tsv")) > 150
    assert (tmp_path / "run.json").exists()
    assert not (tmp_path / "report.html").exists()
