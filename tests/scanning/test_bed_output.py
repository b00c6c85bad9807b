"""BED output: its order, names and blocks, and which files it may replace."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import deme
from deme.cli.scan import command
from deme.exceptions import OutputError
from deme.notes import NoteKind
from deme.scanning import api, bed
from deme.simulation.planting import reverse_complement
from tests.scanning.helpers import GATA, get_note_counts, get_rows, make_random_motif
from tests.simulate import generate_sequences, plant_motif, write_fasta


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("run_length", [64, bed.RUN_LENGTH])
def test_bed_is_sorted_and_lists_each_site_of_overlapping_regions_once(monkeypatch, run_length):
    monkeypatch.setattr(bed, "RUN_LENGTH", run_length)
    monkeypatch.setattr(bed, "SAMPLE_STEP", 4)
    monkeypatch.setattr(api, "MIN_ROWS_PER_PART", 1)
    genome, rng = write_fasta(Path("genome.fa"), generate_sequences(0, 12, 300)), np.random.default_rng(0)
    Path("peaks.bed").write_text(
        "".join(
            f"s{rng.integers(12)}\t{start}\t{start + 100}\t.\t0\t{'+-'[start % 2]}\n"
            for start in rng.permutation(200)[:40]
        )
    )
    arguments = {"motifs": [make_random_motif(9), make_random_motif(6)], "sequences": "peaks.bed"}
    sites, table = (
        deme.scan(**arguments, genome=genome, p_value=0.05, bed=is_bed) for is_bed in (False, True)
    )
    rows = get_rows(
        sites, "chromosome", "genome_start", "genome_end", "motif", "genome_strand", "score", "p_value"
    )
    assert get_rows(table, "chromosome", "start", "end", "motif", "strand", "score", "p_value") == sorted(
        set(rows)
    )
    assert len(rows) > len(table) > 300
    assert get_note_counts(table, NoteKind.DUPLICATES)[-1] == len(rows) - len(table)


def test_sequences_are_sorted_by_name():
    table = deme.scan(GATA, dict.fromkeys(["chr2", "chrX", "chr10", "chr1"], "AGATAAGC"), bed=True)
    assert table["chromosome"].tolist() == ["chr1", "chr10", "chr2", "chrX"]


def test_names_include_the_factor():
    motifs = [replace(GATA, name="MA0035.5", alias="GATA 1"), replace(GATA, name="Tal1", alias="Tal1")]
    assert deme.scan(motifs, "AGATAAGC", bed=True)["motif"].tolist() == ["MA0035.5_GATA_1", "Tal1"]


def test_a_result_and_its_scan_give_the_same_bed():
    genome = write_fasta(Path("genome.fa"), plant_motif(generate_sequences(1, 200, 60), "GGTGGCAAA"))
    Path("peaks.bed").write_text("".join(f"s{index}\t0\t60\n" for index in range(200)))
    deme.find(
        "peaks.bed", "shuffles", genome=genome, motifs=1, database="jaspar:fungi", output="out", threads=1
    )
    scanned = CliRunner().invoke(command, ["out", "peaks.bed", "-g", "genome.fa", "--best", "--bed"]).stdout
    rows = [line.split("\t") for line in Path("out/sites.bed").read_text().splitlines()]
    assert {row[3] for row in rows} == {"motif_1_RPN4"}
    assert rows == [line.split("\t")[:-1] for line in scanned.splitlines()]


@pytest.mark.parametrize("strand", "+-")
def test_a_site_across_a_junction_has_two_blocks(strand):
    transcript = "C" * 10 + "AGATAAGC" + "C" * 29 + "AGATAAGC" + "C" * 45
    exons = transcript if strand == "+" else reverse_complement(transcript)
    Path("genome.fa").write_text(f">chr1\n{'C' * 100}{exons[:50]}{'AGATAAGC' * 250}{exons[50:]}CCC\n")
    Path("rna.bed").write_text(f"chr1\t100\t2200\tt\t0\t{strand}\t100\t2200\t0\t2\t50,50\t0,2050\n")
    expected = {
        "+": [(110, 118, "8", "0"), (147, 2155, "3,5", "0,2003")],
        "-": [(145, 2153, "5,3", "0,2005"), (2182, 2190, "8", "0")],
    }[strand]
    table = deme.scan(GATA, "rna.bed", genome="genome.fa", alphabet="rna")
    assert sorted(get_rows(table, "genome_start", "genome_end", "block_sizes", "block_starts")) == expected
    for _ in range(2):  # the second run must recognize the output of the first
        arguments = ["AGAUAAGC", "rna.bed", "-g", "genome.fa", "--bed", "-o", "sites.bed"]
        assert CliRunner().invoke(command, arguments).exit_code == 0
    assert [line.split("\t")[5:12] for line in Path("sites.bed").read_text().splitlines()] == [
        [strand, str(start), str(end), "0", str(len(sizes.split(","))), sizes, starts]
        for start, end, sizes, starts in expected
    ]


@pytest.mark.parametrize(
    "content",
    [
        "chr1\t1000\t5000\tgeneA\t0\t+\t1200\t4900\t0\n",
        "chr1\t1000\t5000\tgeneA\t0\t+\t1200\t4900\n",
        "chr1\t0\t5000\tgeneA\t0\t+\t0\t0\t0\n",
        "chr1\t1000\t5000\tgeneA\t1000\t+\t1000\t1000\t0\n",
        "chr1\t1000\t5000\tpeak\t52\t+\t5.2\t-1\t-1\n",
        "chr1\t1000\t5000\tgeneA\n",
        "chr1\t30\t38\tm\t157\t+\t15.656\t1.53e-05\nchr1\t1000\t5000\tgeneA\t0\t+\t1200\t4900\n",
    ],
)
def test_a_users_bed_file_is_never_replaced(content):
    Path("genes.bed").write_text(content)
    result = CliRunner().invoke(command, ["AGATAAGC", "CCAGATAAGCCC", "--bed", "-o", "genes.bed"])
    assert isinstance(result.exception, OutputError)
    assert Path("genes.bed").read_text() == content


def test_earlier_output_is_replaced():
    Path("sites").write_text("chr1\t30\t38\tm\t157\t+\t15.656\t1.53e-05\n")
    for options in ["--bed", "--q-values"], [], ["--q-values"], ["--bed"]:
        assert (
            CliRunner().invoke(command, ["AGATAAGC", "CCAGATAAGCCC", "-o", "sites", *options]).exit_code == 0
        )
    assert Path("sites").read_text().startswith("seq1\t2\t10\tAGATAAGC\t160\t+\t")
