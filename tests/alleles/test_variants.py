"""`deme variants` against a plain reference, and on the forms of VCF that users bring."""

import csv
import gzip
import io
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import deme
from deme.alleles import vcf
from deme.alleles.api import iterate_variant_tables
from deme.cli.variants import command
from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.exceptions import DemeError, OutputError, ParseError
from deme.kernels import vcf_parser
from deme.notes import NoteKind
from deme.scanning import log_odds
from tests.scanning.helpers import GATA, get_note_counts, get_rows, make_random_motif, make_sharp_motif
from tests.simulate import generate_sequences, write_fasta

HEADER = "##fileformat=VCFv4.3\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
# 1-based: a site at 21-28, one with a mismatch at 49-56, and N at 77-80.
CHROMOSOME = "C" * 20 + "AGATAAGC" + "C" * 20 + "AGATCAGC" + "C" * 20 + "NNNN" + "C" * 20
LOSS, GAIN = ("chr1", 23, "loss", "A", "C"), ("chr1", 53, "gain", "C", "A")


@pytest.fixture(autouse=True)
def write_genome(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("genome.fa").write_text(f">chr1\n{CHROMOSOME}\n")


def format_vcf(records):
    return HEADER + "".join("\t".join(map(str, record)) + "\t.\tPASS\t.\n" for record in records)


def score_variants(records, motifs=GATA, genome="genome.fa", **options):
    return deme.variants(motifs, io.StringIO(format_vcf(records)), genome=genome, **options)


def score_window(matrix, window):
    codes, columns = DNA.encode(window), np.arange(len(matrix))
    return (
        -np.inf
        if "N" in window
        else max(matrix[columns, codes].sum(), matrix[::-1, ::-1][columns, codes].sum())
    )


def score_alleles(matrix, chromosome, position, ref, alt):
    """Return the best score of REF and of ALT over the windows that overlap the trimmed allele."""
    left, right, width = chromosome[: position - 1], chromosome[position - 1 + len(ref) :], len(matrix)
    while ref and alt and ref[0] == alt[0]:
        left, ref, alt = left + ref[0], ref[1:], alt[1:]
    while ref and alt and ref[-1] == alt[-1]:
        right, ref, alt = ref[-1] + right, ref[:-1], alt[:-1]
    texts = [left + allele + right for allele in (ref, alt)]
    starts = [set(range(len(left) - width + 1, len(left) + len(allele))) for allele in (ref, alt)]
    scores = []
    for text, changed_starts, other, other_starts in zip(
        texts, starts, texts[::-1], starts[::-1], strict=True
    ):
        # The other allele's windows count too if they lie in the prefix or suffix that both share.
        shift = len(text) - len(other)
        shared = {start for start in other_starts if text[: start + width] == other[: start + width]}
        shared |= {start + shift for start in other_starts if text[start + shift :] == other[start:]}
        windows = [
            text[start : start + width]
            for start in changed_starts | shared
            if 0 <= start <= len(text) - width
        ]
        scores.append(round(max((score_window(matrix, window) for window in windows), default=-np.inf), 3))
    return scores


@pytest.mark.parametrize("chunk_size", [1000, vcf.CHUNK_SIZE])
def test_scores_match_the_reference(instruction_set, monkeypatch, chunk_size):
    monkeypatch.setattr(vcf, "CHUNK_SIZE", chunk_size)
    rng = np.random.default_rng(chunk_size)
    chromosomes = generate_sequences(1, 3, 120, "ACGTN", [0.25, 0.25, 0.25, 0.24, 0.01])
    chromosomes.append("GT" + "AC" * 12 + "TTG" + "A" * 15 + "GC")
    records = []
    for index in range(100):
        chromosome = chromosomes[index % 4]
        start = int(rng.integers(len(chromosome)))
        ref = chromosome[start : start + rng.choice([1, 1, 2, 3, 7, 25])]
        alts = {*generate_sequences(index, 2, [1, int(rng.integers(1, 6))]), ref[0], ref + ref[-2:]} - {ref}
        if "N" not in ref:
            records.append((f"s{index % 4}", start + 1, f"v{index}", ref, ",".join(sorted(alts))))
    motifs = [
        *(make_random_motif(width) for width in (1, 4, 7, 12)),
        *map(make_sharp_motif, ["ACACAC", "AAAAA"]),
    ]
    matrices, expected = list(map(log_odds, motifs)), []
    for name, position, variant_id, ref, alts in records:
        for alt in alts.split(","):
            for motif, matrix in zip(motifs, matrices, strict=True):
                scores = score_alleles(matrix, chromosomes[int(name[1:])], position, ref, alt)
                if max(scores) >= 1:
                    expected.append((variant_id, alt, motif.name, *scores))
    table = score_variants(records, motifs, write_fasta(Path("random.fa"), chromosomes), score=1)
    assert len(expected) > 300
    assert get_rows(table, "id", "alt", "motif") == [row[:3] for row in expected]
    scores = np.array([row[3:] for row in expected])
    scores[scores == -np.inf] = np.nan
    np.testing.assert_allclose(np.c_[table["ref_score"], table["alt_score"]], scores, atol=1e-9)
    np.testing.assert_allclose(table["delta"], scores[:, 1] - scores[:, 0], atol=1e-9)


def test_loss_and_gain():
    table = score_variants([("chr1", 5, "no_site", "C", "T"), LOSS, GAIN])
    header = "id chromosome position motif ref_score alt_score delta ref_p_value alt_p_value ref alt"
    assert " ".join(table.columns).startswith(header)
    assert get_rows(table, "id", "position", "ref_site", "alt_site", "alt_strand") == [
        ("loss", 23, "AGATAAGC", "AGCTAAGC", "+"),
        ("gain", 53, "AGATCAGC", "AGATAAGC", "+"),
    ]
    assert table["delta"] == pytest.approx([-6.62, 6.62], abs=0.01)
    assert table["ref_p_value"] == pytest.approx([4.0**-8, 25 * 4.0**-8])
    assert table["alt_p_value"] == pytest.approx([25 * 4.0**-8, 4.0**-8])


def test_p_values_equal_those_of_scan():
    motif = make_random_motif(10, background=[0.3, 0.2, 0.2, 0.3])
    table = score_variants([LOSS, GAIN], motif, score=-100)
    for allele in "ref", "alt":
        sites = deme.scan(motif, table[f"{allele}_site"].tolist(), p_value=1, strand="given")
        assert table[f"{allele}_p_value"] == pytest.approx(sites["p_value"])


def test_the_padding_base_of_an_indel_is_not_a_change():
    assert len(score_variants([("chr1", 28, "after_site", "C", "CTT")])) == 0
    assert score_variants([("chr1", 23, "deletion", "AT", "A")])["delta"][0] < -5


@pytest.mark.parametrize("record", [(4, "TAC", "T"), (12, "CAC", "C"), (22, "CAC", "C"), (4, "T", "TAC")])
def test_an_indel_in_a_long_repeat_has_no_effect(record):
    Path("genome.fa").write_text(f">chr1\nGGGT{'AC' * 10}TGGGGGGG\n")
    position, ref, alt = record
    assert score_variants([("chr1", position, ".", ref, alt)], "ACACACAC")["delta"].tolist() == [0]


def test_an_rna_motif_is_scanned_on_both_strands_with_its_own_scores():
    motif = make_sharp_motif("GCUUAUCU", RNA, background=[0.1, 0.2, 0.2, 0.5], threshold=8)
    table = score_variants([LOSS], motif)
    assert get_rows(table, "ref_strand", "ref_score") == [("-", deme.scan(motif, "GCUUAUCU")["score"][0])]
    assert len(score_variants([LOSS], motif, strand="given")) == 0


def test_a_saved_threshold_is_the_default():
    record = ("chr1", 50, "weak", "G", "T")
    assert len(score_variants([record])) == 0
    assert len(score_variants([record], replace(GATA, threshold=8))) == 1


def test_unusable_records_are_counted():
    table = score_variants(
        [
            ("chr1", 23, "mixed", "A", "<DEL>,C,*,A[chr2:5[,N,G"),
            ("chr1", 24, "monomorphic", "T", "."),
            ("chr1", 25, "wrong_ref", "G", "C,T"),
            ("chr1", 5000, "outside", "G", "C"),
            ("chr1", 78, "gap", "A", "C"),
            ("chrUn", 5, "unplaced", "A", "C"),
            GAIN,
            GAIN,
        ]
    )
    assert get_rows(table, "id", "alt") == [("mixed", "C"), ("mixed", "G"), ("gain", "A")]
    assert get_note_counts(table, NoteKind.SKIPPED) == [4, 1]
    assert get_note_counts(table, NoteKind.REFERENCE_MISMATCH) == [2]
    for kind in NoteKind.DROPPED, NoteKind.DUPLICATES, NoteKind.UNKNOWN_RESIDUES:
        assert get_note_counts(table, kind) == [1]


@pytest.mark.parametrize("mismatch_count", [1, 19])
def test_the_wrong_assembly_stops_before_any_output(mismatch_count):
    records = [("chr1", position + 1, ".", "G", "T") for position in range(mismatch_count)]
    Path("calls.vcf").write_text(format_vcf(records + [LOSS] * (mismatch_count > 1)))
    result = CliRunner().invoke(command, ["AGATAAGC", "calls.vcf", "-g", "genome.fa"])
    assert isinstance(result.exception, ParseError)
    assert "another assembly" in result.exception.message
    assert (result.exception.line, result.stdout) == (3, "")


def test_a_repeated_record_is_found_across_chunks(monkeypatch):
    monkeypatch.setattr(vcf, "CHUNK_SIZE", 1)
    table = score_variants([LOSS, LOSS, LOSS, ("chr1", 23, "other_id", "A", "C")])
    assert (table["id"].tolist(), get_note_counts(table, NoteKind.DUPLICATES)) == (["loss", "other_id"], [2])


FIELDS = (
    ["chr1", "é", "#a", ""],
    ["23", "7", "x"],
    ["rs1", "."],
    ["A", "cT", "-"],
    ["C", "C,,G", '"A,T"', '"', "", "T\t."],
)


@given(st.lists(st.tuples(*map(st.sampled_from, FIELDS)), max_size=8), st.sampled_from(["\t", "  "]))
def test_the_tokenizer_agrees_with_str_split(records, separator):
    text, expected = "".join(separator.join(record) + "\n" for record in records), []
    for index, cells in enumerate(map(str.split, text.splitlines())):
        if len(cells) > 4 and re.fullmatch(r"[^#]\S* \d{1,12} \S+ [AcT]+", " ".join(cells[:4])):
            alts = re.sub(r'^"(.+)"$', r"\1", cells[4]).split(",")
            expected += [(index, cells[0], int(cells[1]), cells[2], alt.upper()) for alt in alts]
    rows = vcf_parser.parse_lines(text.encode())
    chunk = vcf.AlleleChunk(text.encode(), rows[rows["status"] != vcf.OTHER_LINE])
    chromosomes, ids, alts = (np.asarray(chunk.decode_column(name)) for name in ("chromosome", "id", "alt"))
    assert (
        list(zip(chunk.rows["line_index"], chromosomes, chunk.rows["position"], ids, alts, strict=True))
        == expected
    )


def test_other_chromosome_names_stop_the_run():
    with pytest.raises(ParseError, match=r"NC_000001.*chr1"):
        score_variants([("NC_000001.11", *LOSS[1:])])


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.removeprefix(HEADER).replace("\t.\tPASS\t.", "").rstrip().encode(),
        lambda text: text.replace("chr1", "1").replace("\t", "  ").replace("\n", "\n\n").encode(),
        lambda text: (text.replace("\tA\t", "\ta\t").replace("\t.\n", "\t.\tGT\t0/1\n") + HEADER).encode(),
    ],
)
def test_forms_of_vcf_on_stdin(transform):
    arguments, text = ["AGATAAGC", "-", "-g", "genome.fa"], format_vcf([LOSS, GAIN])
    output = CliRunner().invoke(command, arguments, input=transform(text)).stdout
    assert output.replace("\t1\t", "\tchr1\t") == score_variants([LOSS, GAIN], "AGATAAGC").to_tsv()


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("", None),
        (">chr1\nACGT\n", 1),
        ("chr1\t20\t30\tpeak\t0\t+\n", 1),
        ("#CHROM\tPOS\tREF\tALT\tID\n", 1),
        (HEADER + "chr1\t23\trs1\tA\n", 3),
        (HEADER + "chr1\t2.3e1\trs1\tA\tC\n", 3),
        (HEADER + f"chr1\t{10**30}\trs1\tA\tC\n", 3),
        (HEADER + "chr1\t23\trs1\t-\tC\n", 3),
    ],
)
def test_invalid_vcf_names_the_line(text, line):
    with pytest.raises(ParseError) as error:
        deme.variants(GATA, io.StringIO(text), "genome.fa")
    assert error.value.line == line


def test_protein_motifs_are_rejected():
    with pytest.raises(DemeError, match="is protein"):
        score_variants([LOSS], make_sharp_motif("RRASW", PROTEIN))


@pytest.mark.parametrize(("records", "motifs"), [([], GATA), ([LOSS], [])])
def test_no_records_or_no_motifs_give_an_empty_table(records, motifs):
    assert score_variants(records, motifs).to_tsv().count("\n") == 1


def test_rows_are_yielded_before_the_file_is_read(monkeypatch):
    monkeypatch.setattr(vcf, "CHUNK_SIZE", 1000)
    calls = io.StringIO(format_vcf(("chr1", 23, f"v{index}", "A", "C") for index in range(30_000)))
    options = dict.fromkeys(
        ["motif", "background", "strand", "threads", "p_value", "score", "saved_threshold"]
    )
    assert len(next(iterate_variant_tables(GATA, calls, "genome.fa", **options))) > 20
    assert calls.tell() < len(calls.getvalue()) / 2


def test_the_command_replaces_only_its_own_output():
    Path("calls.vcf").write_text(format_vcf([LOSS]))
    Path("other.tsv").write_text("id\tchromosome\tposition\n")
    arguments = ["AGATAAGC", "calls.vcf", "-g", "genome.fa", "-o"]
    assert [CliRunner().invoke(command, [*arguments, "out.tsv"]).exit_code for _ in range(2)] == [0, 0]
    for path in "calls.vcf", "other.tsv":
        assert isinstance(CliRunner().invoke(command, [*arguments, path]).exception, OutputError)


def test_deltas_have_the_sign_of_measured_effects(data):
    with gzip.open(data / "variants/dsQTL_LCL/data.tsv.gz", "rt") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    genome = write_fasta(Path("windows.fa"), [row["ref_sequence"] for row in rows])
    records = [
        (f"s{index}", row["position"], index, row["ref"], row["alt"]) for index, row in enumerate(rows)
    ]
    table = score_variants(records, "jaspar:vertebrates", genome, motif=["CTCF", "RELA", "SPI1"])
    effects = np.array([float(rows[int(index)]["effect"]) for index in table["id"]])
    is_informative = np.isfinite(effects) & (effects != 0) & (abs(table["delta"]) >= 2)
    assert is_informative.sum() > 50
    assert np.mean(np.sign(table["delta"]) == np.sign(effects), where=is_informative) > 0.75
