"""`deme scan`, `deme.scan` and `deme.score_matrix`, as users call them."""

import gzip
import io
import os
import re
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import deme
from deme.cli.scan import command
from deme.core.alphabets import PROTEIN, RNA
from deme.exceptions import DemeError, ParameterError, ParseError
from deme.io import sequence_loader
from deme.notes import NoteKind
from deme.scanning import api, find_sites, log_odds
from deme.simulation.planting import reverse_complement
from tests.scanning.helpers import GATA, get_note_counts, get_rows, make_random_motif, make_sharp_motif
from tests.simulate import find_motifs, generate_sequences, plant_motif, write_fasta

VERSION_1 = Path(__file__).parents[1] / "fixtures/version_1"


def test_sites_in_a_plain_string():
    table = deme.scan(GATA, "ccAGATAAGCttGCTTATCTaAGATNAGC")
    assert get_rows(table, "start", "end", "strand", "site") == [
        (2, 10, "+", "AGATAAGC"),
        (12, 20, "-", "AGATAAGC"),
    ]
    assert table["p_value"] == pytest.approx(4.0**-8)
    assert table["score"] == pytest.approx(8 * np.log2(4 * 1.01 / 1.04), abs=0.02)


def test_strands_agree_under_an_asymmetric_background():
    motif, (sequence,) = make_random_motif(9, background=[0.5, 0.3, 0.1, 0.1]), generate_sequences(1, 1, 300)
    forward, reverse = (
        sorted(get_rows(deme.scan(motif, [text], p_value=0.05), "site", "score", "p_value"))
        for text in (sequence, reverse_complement(sequence))
    )
    assert len(forward) > 10
    assert forward == reverse


def test_backgrounds(tmp_path):
    sequence, motif = "AGATAAGC" + "A" * 88, replace(GATA, background=[0.1, 0.4, 0.4, 0.1])

    def get_score(motif, background, source=sequence):
        return deme.scan(motif, source, score=5, best=True, strand="given", background=background)["score"][0]

    assert get_score(motif, None) == get_score(motif, "motif") == get_score(GATA, "1,4,4,1")
    assert get_score(motif, None) != get_score(motif, "uniform") == get_score(GATA, None)
    for source in (
        sequence,
        write_fasta(tmp_path / "a.fa", [sequence]),
        iter([sequence]),
        io.StringIO(sequence),
    ):
        assert get_score(GATA, "input", source) == get_score(GATA, [93, 2, 3, 2])


@pytest.mark.parametrize(
    ("strand", "expected"),
    [("given", "A 0.9300, C 0.0200, G 0.0300, T 0.0200"), ("both", "A 0.4750, C 0.0250, G 0.0250, T 0.4750")],
)
def test_the_input_background_is_shown(strand, expected):
    (note,) = deme.scan(GATA, "AGATAAGC" + "A" * 88, background="input", strand=strand, score=5).notes
    assert note.kind == NoteKind.BACKGROUND
    assert note.message.endswith(expected)


def test_rna_has_one_strand_with_t_or_u():
    sequence = "AGATAAGCttGCTTATCT"
    for table in (
        deme.scan(GATA, sequence, alphabet="rna"),
        deme.scan(GATA, sequence.replace("T", "U")),
        deme.scan(replace(GATA, alphabet=RNA), sequence),
    ):
        assert get_rows(table, "start", "strand", "site") == [(0, "+", "AGAUAAGC")]


def test_protein():
    table = deme.scan(make_sharp_motif("RRASW", PROTEIN), ["MRRASWLP", "RRAXSW", "RRAS", "WSARR"], score=10)
    assert get_rows(table, "sequence", "start", "site") == [("seq1", 1, "RRASW")]
    assert len(deme.scan(make_sharp_motif("GATTACA", PROTEIN), "GATTACA")) == 1


def test_a_short_motif_gets_its_best_attainable_sites():
    motifs, sequence = [make_sharp_motif("GATA"), GATA], "AGATAAGCCGATTC"
    table = deme.scan(motifs, sequence)
    assert get_rows(table, "motif", "start") == [("AGATAAGC", 0), ("GATA", 1)]
    assert table["p_value"][1] == pytest.approx(4.0**-4)
    assert get_note_counts(table, NoteKind.THRESHOLD) == [1]


def test_an_explicit_p_value_is_never_relaxed():
    table = deme.scan([make_sharp_motif("GATA"), GATA], "AGATAAGC", p_value=1e-4)
    assert table["motif"].tolist() == ["AGATAAGC"]
    assert table.notes[0].message.endswith(": GATA")
    assert len(deme.scan(make_sharp_motif("GATA"), "AGATAAGC", p_value=4.0**-4)) == 1


def test_every_fungal_motif_finds_its_best_kmer():
    motifs = deme.read_motifs("jaspar:fungi")
    sequences = {
        motif.name: motif.alphabet.decode(log_odds(motif).argmax(1).astype(np.uint8)) for motif in motifs
    }
    assert {(name, name) for name in sequences} <= set(
        get_rows(deme.scan(motifs, sequences), "motif", "sequence")
    )


@pytest.mark.parametrize("background", [None, "input"])
@pytest.mark.parametrize(
    ("consensus", "pattern", "residues"),
    [
        ("TGASTCA", "TGA[CG]TCA", "ACGT"),
        ("CGG" + "N" * 25 + "CCG", "CGG.{25}CCG", "ACGT"),
        ("RRxxxx[ST]", "RR....[ST]", PROTEIN.residues),
    ],
)
def test_a_consensus_finds_its_exact_matches(consensus, pattern, residues, background):
    weights = np.linspace(1, 3, len(residues))
    (sequence,) = generate_sequences(0, 1, 100_000, residues, weights / weights.sum())
    expected = [match.start() for match in re.finditer(f"(?={pattern})", sequence)]
    assert len(expected) > 5
    assert (
        deme.scan(consensus, [sequence], strand="given", background=background)["start"].tolist() == expected
    )


def test_a_p_value_lets_a_consensus_mismatch():
    sequences = ["AAGGTCACTGCA", "AAGGTGACTGCA"]
    assert len(deme.scan("AAGGTCACTGCA", sequences)) == 1
    assert len(deme.scan("AAGGTCACTGCA", sequences, p_value=1e-4)) == 2


@pytest.mark.parametrize("name", ["GCN4", "gcn4", ["MA0303"]])
def test_motifs_are_selected_by_name_or_id(name):
    assert set(deme.scan("jaspar:fungi", "TTCGTATGACTCATT", motif=name, p_value=1e-2)["alias"]) == {"GCN4"}
    assert deme.score_matrix("jaspar:fungi", "TTCGTATGACTCATT", motif=name).shape == (1, 1)


def test_each_motif_uses_its_own_threshold_and_strands():
    motifs = [replace(GATA, name="lenient", threshold=8), replace(GATA, name="plus", strand="given"), GATA]
    sequences = {"reverse": "GCTTATCT", "mismatch": "AGATAAGG", "forward": "AGATAAGC"}
    expected = [("reverse", "lenient"), ("reverse", GATA.name), ("mismatch", "lenient")]
    expected += [("forward", motif.name) for motif in motifs]
    for best in False, True:
        assert get_rows(deme.scan(motifs, sequences, best=best), "sequence", "motif") == expected
    assert (deme.score_matrix(motifs, sequences)[0] > 0).tolist() == [True, False, True]
    assert len(deme.scan(motifs[1], "GCTTATCT", strand="both")) == 1


def test_a_saved_threshold_is_no_default_with_another_background():
    motif = replace(GATA, threshold=8)
    assert len(deme.scan(motif, "AGATAAGG", background="uniform")) == 0
    assert len(deme.scan(motif, "AGATAAGG", background="uniform", saved_threshold=True)) == 1


@pytest.mark.parametrize(("threshold", "expected_count", "note_counts"), [(5, 2, []), (0, 1, [1])])
def test_a_homer_threshold_is_used_unless_it_is_a_placeholder(
    tmp_path, threshold, expected_count, note_counts
):
    rows = "\n".join("\t".join(map(str, row)) for row in GATA.probabilities)
    (tmp_path / "m.motif").write_text(f">AGATAAGC\tGata\t{threshold}\n{rows}\n")
    table = deme.scan(tmp_path / "m.motif", ["AGATAAGC", "AGATAAGG"])
    assert (len(table), get_note_counts(table, NoteKind.THRESHOLD)) == (expected_count, note_counts)


def test_a_meme_file_with_one_strand(tmp_path):
    rows = "\n".join(" ".join(map(str, row)) for row in GATA.probabilities)
    header = "MEME version 4\n\nALPHABET= ACGT\n\nstrands: +\n\n"
    (tmp_path / "m.meme").write_text(f"{header}MOTIF a\nletter-probability matrix: w= 8\n{rows}\n")
    assert get_rows(deme.scan(tmp_path / "m.meme", "AGATAAGCttGCTTATCT"), "start", "strand") == [(0, "+")]


def test_thresholds_survive_a_motif_file(tmp_path):
    sequences = deme.read_sequences(generate_sequences(1, 200, 60))
    motifs = [make_random_motif(width, background=[0.31234567, 0.2, 0.2, 0.3]) for width in range(6, 20)]
    thresholds = np.sort(deme.score_matrix(motifs, sequences), 0)[-30]
    saved = [replace(motif, threshold=threshold) for motif, threshold in zip(motifs, thresholds, strict=True)]
    deme.write_motifs(saved, tmp_path / "m.meme")
    for best in False, True:
        sites = find_sites(motifs, sequences, thresholds, both_strands=True, best=best)
        table = deme.scan(tmp_path / "m.meme", sequences, saved_threshold=True, best=best)
        assert np.bincount(sites.motif).min() >= 30
        np.testing.assert_array_equal(table["score"].astype(np.float32), sites.score)


def test_best_breaks_ties_by_start_and_then_by_strand():
    table = deme.scan(
        [GATA, make_sharp_motif("TGACGTCA")], ["GCTTATCTAGATAAGC", "TGACGTCATGACGTCA"], best=True
    )
    assert get_rows(table, "sequence", "start", "strand") == [("seq1", 0, "-"), ("seq2", 0, "+")]


def test_score_matrix():
    motifs = [GATA, make_sharp_motif("GATA")]
    maxima = [log_odds(motif).max(1).sum() for motif in motifs]
    expected = [maxima, [-np.inf, maxima[1]], [-np.inf, -np.inf]]
    np.testing.assert_allclose(
        deme.score_matrix(motifs, ["GCTTATCT", "GATAN", "NNNNNNNNN"]), expected, rtol=1e-6
    )


def test_batch_size_does_not_change_the_result(tmp_path, monkeypatch):
    path, motifs = (
        write_fasta(tmp_path / "a.fa", generate_sequences(1, 800, 1000)),
        [GATA, make_random_motif(7)],
    )
    options = {"p_value": 1e-3, "q_values": True, "background": "input"}
    expected = deme.scan(motifs, path, **options).to_tsv()
    monkeypatch.setattr(sequence_loader, "BATCH_SIZE", 1000)
    monkeypatch.setattr(api, "MIN_ROWS_PER_PART", 10)
    assert len(list(sequence_loader.stream_sequences(path))) > 1
    assert deme.scan(motifs, path, **options).to_tsv() == expected


@pytest.mark.parametrize("best", [False, True])
def test_an_anchored_motif_scores_padding_as_zero(best):
    anchored = replace(GATA, name="anchored", anchored=True)
    sequences = {"whole": "AGATAAGC", "padded": "__ATAAGC", "long": "__ATAAGCAGATAAGC", "minus": "GCTTAT__"}
    table = deme.scan([GATA, anchored], sequences, score=8, best=best, q_values=True)
    assert get_rows(table, "sequence", "motif", "strand", "site") == [
        ("whole", GATA.name, "+", "AGATAAGC"),
        ("whole", "anchored", "+", "AGATAAGC"),
        ("padded", "anchored", "+", "NNATAAGC"),
        ("long", GATA.name, "+", "AGATAAGC"),
        ("long", "anchored", "+", "AGATAAGC"),
        ("minus", "anchored", "-", "NNATAAGC"),
    ]
    expected = np.array([1, 0.75, 1, 0.75]) * table["score"][0]
    assert deme.score_matrix(anchored, sequences)[:, 0] == pytest.approx(expected)


def test_a_short_peptide_in_an_aligned_set_is_padded():
    motif = make_sharp_motif("LRRASLW", PROTEIN, anchored=True)
    table = deme.scan(motif, ["RASLW", "MMLRRASLWM", *["LRRASLW"] * 20], score=5)
    assert get_rows(table, "start", "site")[:3] == [(0, "XXRASLW"), (2, "LRRASLW"), (0, "LRRASLW")]
    assert get_note_counts(table, NoteKind.RESIZED) == [1]


@pytest.mark.parametrize(
    ("options", "parameter"),
    [
        ({"p_value": 0}, "p_value"),
        ({"p_value": float("nan")}, "p_value"),
        ({"score": float("nan")}, "score"),
        ({"score": "high"}, "score"),
        ({"score": 3, "p_value": 0.1}, "score"),
        ({"saved_threshold": True}, "saved_threshold"),
        ({"background": "genome"}, "background"),
        ({"background": [0.5, 0.5]}, "background"),
        ({"background": "1,1,-1,1"}, "background"),
        ({"motif": "absent"}, "motif"),
        ({"strand": "minus"}, "strand"),
        ({"threads": 0}, "threads"),
    ],
)
def test_invalid_options(options, parameter):
    with pytest.raises(ParameterError) as error:
        deme.scan(GATA, "ACGT" * 20, **options)
    assert error.value.parameter == parameter


def test_alphabets_must_agree():
    with pytest.raises(DemeError, match="is dna, but the sequences are protein"):
        deme.scan(GATA, ["MKWLPEF" * 5])
    with pytest.raises(ParseError, match="look like nucleotides"):
        deme.scan(make_sharp_motif("RRASW", PROTEIN), "ACGT" * 20)


@pytest.mark.parametrize("options", [{}, {"best": True}, {"score": 1, "bed": True}, {"background": "input"}])
@pytest.mark.parametrize("sequence", ["ACGT" * 20, "MKWLPEF"])
def test_no_motifs_give_no_sites_and_a_note(sequence, options):
    table = deme.scan([], [sequence], **options)
    assert (len(table), [note.kind for note in table.notes]) == (0, [NoteKind.NO_MOTIFS])
    assert deme.score_matrix([], [sequence]).shape == (1, 0)


def test_repeated_sequence_names_and_motif_ids_give_distinct_rows():
    table = deme.scan(
        [GATA, replace(GATA, probabilities=GATA.probabilities + 0.01)], ">a\nAGATAAGC\n>a\nAGATAAGC\n"
    )
    assert len(set(get_rows(table, "motif", "sequence"))) == len(table) == 4
    assert len(table.notes) == 2


@pytest.fixture
def directory(tmp_path, monkeypatch):
    """The working directory, with m.meme and a genome that has its site at chr1:30-38."""
    monkeypatch.chdir(tmp_path)
    deme.write_motifs([GATA], "m.meme")
    Path("genome.fa").write_text(">chr1 first\n" + "C" * 30 + "AGATAAGC" + "C" * 400 + "\n")
    return tmp_path


def test_command_writes_what_the_function_returns(directory):
    result = CliRunner().invoke(command, ["m.meme", "-"], input=Path("genome.fa").read_text())
    assert result.stdout == deme.scan(GATA, "genome.fa").to_tsv()
    assert result.stdout.split("\n")[1].split("\t")[2:6] == ["chr1", "30", "38", "+"]


def test_regions_give_genomic_coordinates(directory):
    Path("peaks.bed").write_text("chr1\t20\t50\tpeak\t0\t-\n")
    table = deme.scan(GATA, "peaks.bed", genome="genome.fa")
    assert get_rows(table, "start", "chromosome", "genome_start", "genome_strand") == [(12, "chr1", 30, "+")]


def test_peaks_are_scanned_whole_and_summits_with_their_flanks(directory):
    Path("peaks.narrowPeak").write_text("chr1\t0\t400\tpeak\t0\t.\t1\t1\t1\t300\n")
    Path("summits.bed").write_text("chr1\t70\t71\n")
    assert deme.scan(GATA, "peaks.narrowPeak", genome="genome.fa")["genome_start"].tolist() == [30]
    assert deme.score_matrix(GATA, "peaks.narrowPeak", genome="genome.fa")[0, 0] > 15
    assert len(deme.scan(GATA, "peaks.narrowPeak", genome="genome.fa", size=100)) == 0
    assert deme.scan(GATA, "summits.bed", genome="genome.fa")["genome_start"].tolist() == [30]


def test_a_repeated_interval_is_scanned_once(directory):
    Path("peaks.bed").write_text("chr1\t20\t50\nchr1\t20\t50\n")
    table = deme.scan(GATA, "peaks.bed", genome="genome.fa")
    assert (len(table), get_note_counts(table, NoteKind.DUPLICATES)) == (1, [1])


def test_overlapping_regions_are_counted(directory):
    Path("peaks.bed").write_text("chr1\t25\t60\nchr1\t60\t90\nchr1\t20\t50\n")
    table = deme.scan(GATA, "peaks.bed", genome="genome.fa", q_values=True)
    assert (len(table), get_note_counts(table, NoteKind.DUPLICATES)) == (2, [1])


def test_genes_give_their_promoters(directory):
    Path("genes.gtf").write_text('chr1\tx\tgene\t101\t300\t.\t+\t.\tgene_id "G1";\n')
    Path("genes.txt").write_text("G1\n")
    arguments = ["m.meme", "genes.txt", "-g", "genome.fa", "--annotation", "genes.gtf", "--bed"]
    assert CliRunner().invoke(command, [*arguments, "--promoter=-80:0"]).stdout.startswith("chr1\t30\t38\t")
    result = CliRunner().invoke(command, [*arguments, "--promoter=-50:0"])
    assert (result.exit_code, result.stdout) == (0, "")


def test_a_result_supplies_its_promoter_interval(directory):
    Path("genes.gtf").write_text('chr1\tx\tgene\t101\t300\t.\t+\t.\tgene_id "G1";\n')
    Path("out").mkdir()
    deme.write_motifs(GATA, "out/motifs.meme")
    Path("out/run.json").write_text('{"settings": {"feature": "promoter", "promoter": "-75:0"}}')
    options = {"genome": "genome.fa", "annotation": "genes.gtf"}
    assert deme.scan("out", ["G1"], **options)["start"].tolist() == [5]
    assert deme.scan("out", ["G1"], promoter=(-80, 0), **options)["start"].tolist() == [10]


@pytest.mark.parametrize("options", [{}, {"size": 30, "mask_lowercase": True}, {"strand": "given"}])
def test_scanning_a_result_reproduces_its_sites(tmp_path, options):
    sequences = plant_motif(generate_sequences(1, 200, 200), position=95)
    sequences = plant_motif(sequences, fraction=0.5, position=5)
    sequences[::5] = [
        sequence[:98] + sequence[98:102].lower() + sequence[102:] for sequence in sequences[::5]
    ]
    genome, peaks = write_fasta(tmp_path / "genome.fa", sequences), tmp_path / "peaks.narrowPeak"
    peaks.write_text("".join(f"s{index}\t0\t200\tp{index}\t0\t.\t1\t1\t1\t100\n" for index in range(200)))
    result = find_motifs(peaks, "shuffles", genome=genome, motifs=1, output=tmp_path / "out", **options)
    columns = "sequence", "start", "strand", "score", "genome_start"
    assert len(result.sites) > 80
    for source in tmp_path / "out", tmp_path / "out/motifs.meme", result:
        table = deme.scan(source, peaks, genome=genome, best=True)
        assert sorted(get_rows(table, *columns)) == sorted(get_rows(result.sites, *columns))
    assert len(deme.scan(tmp_path / "out", peaks, genome=genome)) == result[0].hits
    assert len(deme.scan(tmp_path / "out", peaks, genome=genome, size="given")) > result[0].hits + 80
    assert len(deme.scan(tmp_path / "out", genome)) > result[0].hits + 80


def test_scanning_a_version_1_result_reproduces_its_sites():
    table = deme.scan(VERSION_1 / "result", VERSION_1 / "simulated_positives.fa", best=True)
    expected = (VERSION_1 / "result/sites.tsv").read_text().splitlines()
    assert sorted(line.rpartition("\t")[0] for line in table.to_tsv().splitlines()) == sorted(expected)


def test_a_failed_scan_leaves_no_output_file(directory):
    Path("truncated.fa.gz").write_bytes(gzip.compress(Path("genome.fa").read_bytes())[:-9])
    result = CliRunner().invoke(command, ["m.meme", "truncated.fa.gz", "-o", "out.tsv"])
    assert isinstance(result.exception, ParseError)
    assert not Path("out.tsv").exists()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("is_interrupted", [False, True])
def test_a_long_scan_stops_on_sigint_or_a_closed_pipe(directory, is_interrupted):
    Path("long.fa").write_text(">a\n" + "ACGT" * 1_000_000)
    arguments = [
        sys.executable,
        "-m",
        "deme",
        "scan",
        "jaspar:fungi",
        "long.fa",
        "-p",
        "0.01",
        "--threads",
        "2",
    ]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"motif\t")
        if is_interrupted:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        errors = [line for line in process.stderr.read().splitlines() if line and b"note:" not in line]
    assert errors == [b"deme: error: interrupted"] * is_interrupted


def test_sites_equal_those_of_moods(data):
    moods = pytest.importorskip("MOODS.scan")
    motifs, chromosome = (
        deme.read_motifs("jaspar:fungi"),
        next(iter(deme.read_sequences(data / "genome/yeast.fa.gz"))),
    )
    expected = set()
    for motif in motifs:
        matrix = log_odds(motif)
        matrices = [matrix.T.tolist(), matrix[::-1, ::-1].T.tolist()]
        for strand, hits in zip(
            "+-", moods.scan_dna(chromosome, matrices, [0.25] * 4, [8.9995] * 2, 7), strict=True
        ):
            expected |= {(motif.name, hit.pos, strand) for hit in hits}
    assert len(expected) > 10_000
    assert set(get_rows(deme.scan(motifs, chromosome, score=9), "motif", "start", "strand")) == expected


def test_sites_that_outnumber_the_windows_have_their_text(monkeypatch):
    monkeypatch.setattr(api, "MIN_ROWS_PER_PART", 1)
    motifs = [replace(GATA, name=f"m{index}") for index in range(5)]
    sequence = "ACGGATTCAGCTAGCATCGA"
    table = deme.scan(motifs, [sequence], p_value=1)
    windows = [(sequence[row["start"] : row["end"]], row["strand"]) for row in table]
    expected = [text if strand == "+" else reverse_complement(text) for text, strand in windows]
    assert len(table) == 10 * (len(sequence) - GATA.width + 1)
    assert table["site"].tolist() == expected
    assert [line.split("\t")[7] for line in table.to_tsv().splitlines()[1:]] == expected
