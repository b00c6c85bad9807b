"""The inputs, options and result directory of `find`."""

import gzip
import io
import json
import os

import numpy as np
import pandas
import pytest
from Bio import SeqIO

import deme
from deme import DemeError, NoteKind
from deme.kernels import list_instruction_sets
from tests.simulate import (
    CONSENSUS,
    NEGATIVES,
    OTHER_CONSENSUS,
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

FILES = {
    "motifs.meme",
    "fitted.meme",
    "motifs.tsv",
    "sites.tsv",
    "spacing.tsv",
    "model.json",
    "run.json",
    "report.html",
}
FASTQ = "".join(
    f"@{name}\n{sequence}\n+\n{'I' * len(sequence)}\n" for name, sequence in name_sequences(POSITIVES).items()
)


@pytest.fixture(scope="module")
def directory(tmp_path_factory, run_deme):
    """The two sets as files, and the command's result in `out`."""
    directory = tmp_path_factory.mktemp("find")
    write_fasta(directory / "pos.fa", POSITIVES)
    write_fasta(directory / "neg.fa", NEGATIVES)
    run = run_deme("find", "pos.fa", "-n", "neg.fa", "-o", "out", cwd=directory, check=True)
    (directory / "stdout").write_text(run.stdout)
    return directory


def write_bytes(path, content):
    path.write_bytes(content)
    return path


def test_result_directory_files_agree(directory):
    out = directory / "out"
    assert {file.name for file in out.glob("[!.]*")} == FILES
    row = next(pandas.read_table(out / "motifs.tsv").itertuples())
    motif, fitted = deme.read_motifs(out / "motifs.meme")[0], deme.read_motifs(out / "fitted.meme")[0]
    assert contains_consensus(motif)
    assert motif.width == fitted.width == row.width
    assert (row.motif, row.consensus, row.significant) == (motif.name, motif.consensus, True)
    assert row.p_value < 1e-06
    assert 0.75 < row.auroc < 0.95
    assert row.consensus in (directory / "stdout").read_text()

    sites = pandas.read_table(out / "sites.tsv").query(f"motif == {row.motif!r}")
    assert len(sites) == row.sites == pytest.approx(210, abs=20)
    assert sites.score.min() >= row.threshold == motif.threshold
    for site in sites.itertuples():
        residues = name_sequences(POSITIVES)[site.sequence][site.start : site.end]
        assert site.site == {"+": residues, "-": reverse_complement(residues)}[site.strand]

    run = json.loads((out / "run.json").read_text())
    assert (run["positives"]["sequences"], run["test"]) == (300, "hold-out")


@pytest.mark.parametrize(
    "create_input",
    [
        pytest.param(lambda _: POSITIVES, id="list"),
        pytest.param(lambda _: iter(POSITIVES), id="iterator"),
        pytest.param(lambda _: name_sequences(POSITIVES), id="dict"),
        pytest.param(lambda _: np.repeat(POSITIVES, 2)[::2], id="strided array"),
        pytest.param(lambda _: pandas.Series(POSITIVES), id="Series"),
        pytest.param(lambda _: format_fasta(POSITIVES), id="text"),
        pytest.param(lambda _: SeqIO.parse(io.StringIO(format_fasta(POSITIVES)), "fasta"), id="Biopython"),
        pytest.param(lambda _: deme.read_sequences(POSITIVES), id="Sequences"),
        pytest.param(lambda path: str(write_fasta(path, POSITIVES)), id="file name"),
        pytest.param(lambda path: write_bytes(path, FASTQ.encode()), id="FASTQ"),
        pytest.param(lambda path: write_bytes(path, "\n".join(POSITIVES).encode()), id="lines"),
        pytest.param(
            lambda path: write_bytes(path, gzip.compress(format_fasta(POSITIVES).encode())), id="gzip"
        ),
    ],
)
def test_every_input_type_matches_command_output(directory, tmp_path, create_input):
    result = deme.find(create_input(tmp_path / "input"), NEGATIVES)
    assert result.table().to_tsv() == (directory / "out" / "motifs.tsv").read_text()


def test_gzipped_fastq_on_stdin_and_quiet(directory, run_deme, tmp_path):
    compressed = gzip.compress(FASTQ.encode())
    run = run_deme("find", "-", "-n", directory / "neg.fa", "-q", cwd=tmp_path, input=compressed, text=False)
    assert (run.returncode, run.stdout, run.stderr) == (0, b"", b"")
    assert (tmp_path / "deme_out" / "sites.tsv").read_text() == (directory / "out" / "sites.tsv").read_text()


@pytest.mark.parametrize("shuffled", [False, True], ids=["negatives", "shuffles"])
@pytest.mark.parametrize(
    ("alphabet", "residues", "consensus"), [("rna", RNA, "UGUACAUAGC"), ("protein", PROTEIN, PEPTIDE)]
)
def test_rna_and_protein(alphabet, residues, consensus, shuffled):
    positives = plant_motif(generate_sequences(3, residues=residues), consensus)
    result = deme.find(positives, None if shuffled else generate_sequences(4, residues=residues))
    assert (result.settings["alphabet"], result.settings["anchored"]) == (alphabet, False)
    assert contains_consensus(result[0], consensus)
    assert not result[0].matches
    assert set(result.sites["strand"]) == {"+"}


@pytest.mark.parametrize("negatives", [generate_phosphosites(6, 400), None], ids=["negatives", "shuffles"])
def test_aligned_peptides(negatives):
    result = deme.find(generate_phosphosites(5, 300, motif=True), negatives)
    assert result.settings["anchored"]
    assert (result[0].width, result[0].consensus[4:8]) == (15, "RRxS")
    assert set(result.sites["start"]) == {0}


@pytest.mark.parametrize("site", ["{}*", "p{}"])
def test_a_marked_site_is_no_motif(site):
    windows = generate_phosphosites(7, 300)
    marked = [
        sequence[:7] + site.format("SST"[index % 3]) + sequence[8:] for index, sequence in enumerate(windows)
    ]
    result = deme.find(marked)
    assert compute_min_p_value(result) > 1e-3
    assert NoteKind.FIXED_POSITIONS in [note.kind for note in result.notes]


def test_narrow_width_disables_anchoring():
    peptides = generate_phosphosites(5, 300, motif=True)
    narrow = deme.find(peptides, width=5)
    assert narrow[0].width == 5
    assert not narrow.settings["anchored"]
    assert NoteKind.ANCHORED in [note.kind for note in deme.find(peptides).notes]


def test_residue_fixed_in_both_sets_is_not_a_motif():
    assert compute_min_p_value(deme.find(generate_phosphosites(7, 300), generate_phosphosites(8, 300))) > 1e-3


def test_anchoring_can_be_forced_on_or_off():
    sliding = deme.find(
        generate_phosphosites(5, 300, motif=True), generate_phosphosites(6, 400), anchored=False
    )
    assert "RR" in sliding[0].consensus
    assert sliding[0].width < 7
    fixed = deme.find(
        plant_motif(generate_sequences(9, length=20), position=3),
        generate_sequences(10, length=20),
        anchored=True,
    )
    assert (fixed[0].width, fixed[0].consensus[3:13]) == (20, CONSENSUS)


@pytest.mark.parametrize(
    ("width", "min_width", "max_width"),
    [(3, 3, 3), (8, 8, 8), ("12-16", 12, 16), ((4, 6), 4, 6), (30, 30, 30)],
)
def test_width_option_bounds_motif_width(width, min_width, max_width):
    assert min_width <= deme.find(POSITIVES, NEGATIVES, width=width, motifs=1)[0].width <= max_width


@pytest.mark.parametrize(
    ("consensus", "length"), [("CGT", 12), ("GATAAG", 40), (generate_sequences(11, 1, 30)[0], 100)]
)
def test_the_width_follows_the_motif(consensus, length):
    motif = deme.find(
        plant_motif(generate_sequences(12, 600, length), consensus, 0.9), generate_sequences(13, 600, length)
    )[0]
    assert motif.width == pytest.approx(len(consensus), abs=2)
    assert contains_consensus(motif, consensus)


def test_oops_gives_every_positive_a_site():
    positives = plant_motif(generate_sequences(14), fraction=1)
    motif = deme.find(positives, NEGATIVES, model="oops")[0]
    assert contains_consensus(motif)
    assert motif.share == 1
    assert motif.sites > 290
    assert deme.find(POSITIVES, NEGATIVES)[0].share == pytest.approx(0.7, abs=0.15)


def test_one_strand_distinguishes_motif_from_its_reverse_complement():
    negatives = plant_motif(NEGATIVES, reverse_complement(CONSENSUS))
    assert CONSENSUS[1:-1] in deme.find(POSITIVES, negatives, strand="given")[0].consensus
    assert compute_min_p_value(deme.find(POSITIVES, negatives)) > 1e-3


def test_two_strands_are_pooled():
    positives = [
        reverse_complement(sequence) if index % 2 else sequence for index, sequence in enumerate(POSITIVES)
    ]
    result = deme.find(positives, NEGATIVES)
    assert contains_consensus(result[0])
    assert compute_min_p_value(result[1:]) > 1e-3
    assert (result.sites["strand"] == "-").mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("from_file", [False, True], ids=["consensus", "file"])
def test_start_selects_weaker_motif(tmp_path, from_file):
    positives, start = (
        plant_motif(POSITIVES[::-1], OTHER_CONSENSUS, 0.3),
        OTHER_CONSENSUS[:4] + "NW" + OTHER_CONSENSUS[6:],
    )
    if from_file:
        matrix = [[base == column for column in "ACGT"] for base in OTHER_CONSENSUS]
        deme.write_motifs(deme.Motif("mine", matrix), start := tmp_path / "start.meme")
    assert contains_consensus(deme.find(positives, NEGATIVES, motifs=1)[0])
    assert contains_consensus(deme.find(positives, NEGATIVES, motifs=1, start=start)[0], OTHER_CONSENSUS)


def test_strong_prior_smooths_matrix(tmp_path):
    prior = write_bytes(tmp_path / "prior.tsv", b"weight\tA\tC\tG\tT\n1\t10\t10\t10\t10\n")
    default, smoothed = (deme.find(POSITIVES, NEGATIVES, width=10, prior=path)[0] for path in (None, prior))
    assert contains_consensus(smoothed)
    assert smoothed.probabilities.max() < 0.92 < default.probabilities.max()


def test_motifs_option_adds_nonsignificant_candidates(directory, run_deme, tmp_path):
    run = run_deme("find", "pos.fa", "-n", "neg.fa", "--motifs", 3, "-o", tmp_path, cwd=directory, check=True)
    table = pandas.read_table(tmp_path / "motifs.tsv")
    flags = table.significant.tolist()
    assert flags == (table.p_value <= 0.05).tolist()
    assert (len(flags), flags[0], flags[-1]) == (3, True, False)
    assert [" yes " in line for line in run.stdout.splitlines() if line.startswith("motif_")] == flags
    for name in "motifs.meme", "fitted.meme":
        assert ["not_significant" not in motif.alias for motif in deme.read_motifs(tmp_path / name)] == flags


def test_no_motif_is_a_result(directory, run_deme, tmp_path):
    reversed_sequences = format_fasta(sequence[::-1] for sequence in NEGATIVES)
    run = run_deme("find", directory / "neg.fa", "-n", "-", "-o", tmp_path, input=reversed_sequences)
    assert run.returncode == 0
    assert run.stdout.startswith("No ")
    assert {file.name for file in tmp_path.glob("[!.]*")} == FILES
    assert pandas.read_table(tmp_path / "motifs.tsv").empty
    assert not deme.read_motifs(tmp_path)
    predicted = deme.predict(tmp_path, POSITIVES)
    # The composition terms remain, and have only noise to fit.
    assert predicted["probability"].mean() == pytest.approx(0.5, abs=0.05)
    assert predicted["probability"].std() < 0.1
    assert predicted.notes[0].kind == NoteKind.NO_MOTIFS
    run = run_deme("scan", tmp_path, directory / "pos.fa", "--saved-threshold", "--q-values", check=True)
    assert run.stdout.startswith("motif\t")
    assert run.stdout.count("\n") == 1
    assert "no motifs" in run.stderr


def test_command_forwards_options(directory, run_deme, tmp_path):
    prior = write_bytes(tmp_path / "prior.tsv", b"weight\tA\tC\tG\tT\n1\t1\t1\t1\t1\n")
    options = {"width": "6-12", "model": "oops", "strand": "given", "prior": prior, "seed": 7, "shuffle_k": 2}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    run_deme("find", directory / "pos.fa", *flags, "--start", CONSENSUS, cwd=tmp_path, check=True)
    deme.find(directory / "pos.fa", **options, start=[CONSENSUS], output=tmp_path / "function")
    assert read_directory(tmp_path / "deme_out") == read_directory(tmp_path / "function")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--width", "2"], "--width must be"),
        (["--shuffle-k", "9"], "--shuffle-k must be"),
        (["--motifs", "0"], "motifs must be"),
        (["--threads", "0"], "threads must be"),
        (["--start", "missing.meme"], "missing.meme: no such file"),
        (["-n", "missing.fa"], "missing.fa: no such file"),
    ],
)
def test_invalid_option_gives_one_line_and_no_output(directory, run_deme, tmp_path, flags, expected):
    run = run_deme("find", directory / "pos.fa", *flags, cwd=tmp_path)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1)
    assert expected in run.stderr
    assert not any(tmp_path.iterdir())


def test_the_summary_names_default_negatives_and_the_matches(run_deme, tmp_path):
    positives = plant_motif(generate_sequences(1), "ATGACTCAT")
    run = run_deme("find", "-", cwd=tmp_path, input=format_fasta(positives), check=True)
    motif = deme.find(positives)[0]
    assert f"{motif.sites} ({motif.sites / 300:.0%})" in run.stdout
    assert ", ".join(motif.matches) in run.stdout
    assert "The negatives were 3-mer shuffles" in run.stdout
    assert "jaspar:TAXON" in run.stdout
    assert motif.matches
    assert not deme.find(positives, database="none")[0].matches


@pytest.mark.parametrize(
    ("command", "text", "advice"),
    [
        ("find in other.bed", "ACGTACGT\n", "put -n before it"),
        ("find in -g hg38", "chr1\t10\t90\n", "not an assembly name"),
        ("batch in -g genome.fa -o out", "chr1\t10\t90\tT cells\n", "--group must be a column number"),
    ],
)
def test_common_usage_error_gives_advice(run_deme, tmp_path, command, text, advice):
    (tmp_path / "in").write_text(text)
    run = run_deme(*command.split(), cwd=tmp_path)
    assert run.returncode
    assert run.stderr.count("\n") == 1
    assert advice in run.stderr


def test_options_incompatible_with_sequences_are_rejected():
    with pytest.raises(DemeError, match="30"):
        deme.find(generate_sequences(0, length=20), width=30)
    with pytest.raises(DemeError, match="strand"):
        deme.find(generate_sequences(0, residues=PROTEIN), strand="both")


@pytest.mark.parametrize(
    "job",
    [
        (plant_motif(generate_sequences(15, 1500, 100), fraction=0.3), None),
        (plant_motif(generate_sequences(16, 900, 100), fraction=0.3), generate_sequences(17, 900, 100)),
        (plant_motif(generate_sequences(18, 25, 80)), generate_sequences(19, 25, 80)),
        (plant_motif(generate_sequences(20, 300, 150, PROTEIN), PEPTIDE), None),
        (generate_phosphosites(21, 300, motif=True), generate_phosphosites(22, 300)),
    ],
    ids=["shuffles", "negatives", "few", "protein", "aligned"],
)
def test_same_bytes_on_any_thread_count_and_instruction_set(job, tmp_path, monkeypatch):
    slowest, fastest = list_instruction_sets()[0], list_instruction_sets()[-1]
    results = []
    for threads, instructions in (1, fastest), (2, fastest), (3, slowest):
        monkeypatch.setenv("DEME_SIMD", instructions)
        assert deme.find(*job, threads=threads, output=tmp_path)
        results.append(read_directory(tmp_path))
    assert results[0] == results[1] == results[2]


def test_same_bytes_in_another_process(directory, run_deme, tmp_path):
    environment = os.environ | {"PYTHONHASHSEED": "12345"}
    run_deme("find", "pos.fa", "-n", "neg.fa", "-o", tmp_path, cwd=directory, env=environment, check=True)
    assert read_directory(tmp_path) == read_directory(directory / "out")


def test_the_seed_changes_the_split_but_not_motif():
    first, repeated, other = (deme.find(POSITIVES, seed=seed)[0] for seed in (1, 1, 2))
    assert first.log10_p == repeated.log10_p != other.log10_p
    assert contains_consensus(first)
    assert contains_consensus(other)
