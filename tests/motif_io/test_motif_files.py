import gzip
import io
import json
import math

import numpy as np
import pytest
from Bio import motifs as bio_motifs
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.core.motifs import Motif
from deme.exceptions import DemeError, OutputError, ParseError
from deme.motif_io.api import format_motifs, load_motifs, read_motifs, to_biopython, write_motifs
from deme.notes import NoteKind

COUNTS = np.array([[14, 2, 3, 1], [0, 20, 0, 0], [1, 2, 12, 5], [2, 2, 1, 15], [5, 6, 4, 5]])
PROBABILITIES = COUNTS / 20
FORMATS = ["meme", "jaspar", "homer", "transfac"]


def format_table(matrix, labels=None, separator="\t", end=""):
    rows = [separator.join(f"{value:g}" for value in row) + end for row in matrix]
    return "".join(f"{label}{row}\n" for label, row in zip(labels or [""] * len(rows), rows, strict=True))


def format_positions(separator):
    return [f"{position:02}{separator}" for position in range(1, 6)]


MEME_HEAD = "MEME version 4\n\nALPHABET= ACGT\n\nBackground letter frequencies\nA 0.3 C 0.2 G 0.2 T 0.3\n\n"
MEME_MOTIF = "MOTIF m1 Fos\nletter-probability matrix: alength= 4 w= 5 nsites= 20 E= 0\n" + format_table(
    PROBABILITIES
)
SAMPLES = {
    "meme": MEME_HEAD + MEME_MOTIF,
    "bare meme": "MEME version 5\nMOTIF\tm1\tFos\nletter-probability matrix:\n" + format_table(PROBABILITIES),
    "jaspar": ">m1 Fos\n" + format_table(COUNTS.T, [f"{a} [ " for a in "ACGT"], " ", " ]"),
    "raw jaspar": ">m1 Fos\n" + format_table(COUNTS.T),
    "hocomoco": ">m1\n" + format_table(COUNTS),
    "homer": ">ACGTN\tm1\t2.5\t-30\t0\tT:20.0(5%)\n" + format_table(PROBABILITIES),
    "uniprobe": "m1\n" + format_table(PROBABILITIES.T, [f"{a}:\t" for a in "ACGT"]),
    "cisbp": "TF Name\tFos\nMotif\tm1\nPos\tA\tC\tG\tT\n"
    + format_table(PROBABILITIES, format_positions("\t")),
    "transfac": "AC  m1\nXX\nNA  Fos\nP0  A  T  G  C\n"
    + format_table(COUNTS[:, [0, 3, 2, 1]], format_positions("  "), "  ", "  N")
    + "XX\nRX  PUBMED: 1.\n//\n",
    "pandas": "m1\n\tA\tC\tG\tT\n" + format_table(PROBABILITIES, format_positions("\t")),
}
SAVED_AS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no final newline": str.rstrip,
    "no blank lines": lambda text: text.replace("\n\n", "\n"),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "indented": lambda text: "  " + text.replace("\n", " \n  "),
    "spaces": lambda text: text.replace("\t", "  "),
    "padded csv": lambda text: text.replace("\t", ",").replace("\n", ",,\n"),
    "european csv": lambda text: text.replace("\t", ";").replace(".", ","),
    "quoted cells": lambda text: '"' + text.rstrip().replace("\t", '"\t"').replace("\n", '"\n"') + '"',
}


def parse_text(text, alphabet=None):
    return read_motifs(io.BytesIO(text.encode()), alphabet)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("sample", SAMPLES)
def test_every_format_however_it_was_saved(sample, saved_as):
    motifs = parse_text(SAVED_AS[saved_as](SAMPLES[sample] * 2))
    assert [motif.name for motif in motifs] == ["m1", "m1"]
    for motif in motifs:
        assert_allclose(motif.probabilities, PROBABILITIES)
    if sample == "meme":
        assert (motifs[1].alias, motifs[1].sites) == ("Fos", 20)
        assert_allclose(motifs[1].background, [0.3, 0.2, 0.2, 0.3])


def test_homer_threshold_becomes_bits_against_uniform_background():
    (motif,) = parse_text(SAMPLES["homer"])
    assert (motif.threshold, motif.sites) == (pytest.approx(2.5 / math.log(2)), 20)
    assert format_motifs(motif, "homer").split()[2] == "2.500000"


def test_fractional_sites_and_entries_that_cisbp_withholds():
    assert parse_text(SAMPLES["meme"].replace("nsites= 20", "nsites= 999.9"))[0].sites == 999.9
    withheld = "Motif\tm0\nPos\tA\tC\tG\tT\n\n"
    assert [m.name for m in parse_text(withheld * 2 + SAMPLES["cisbp"] + withheld)] == ["m1"]


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
def test_jaspar_identifier_and_name(delimiter):
    (motif,) = parse_text(SAMPLES["jaspar"].replace("m1 Fos", f"MA0476.2{delimiter}FOS::JUN"))
    assert (motif.name, motif.alias, motif.sites) == ("MA0476.2", "FOS::JUN", 20)


def test_square_matrix_orientation_is_inferred_from_equal_sums():
    for matrix in (COUNTS[:4], COUNTS[:4].T):
        assert_allclose(parse_text(format_table(matrix))[0].probabilities, PROBABILITIES[:4])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no motif"),
        (">a\nACGT\n>b\nACGT\n", "line 1: no matrix follows"),
        (SAMPLES["jaspar"] + ">m2\n", "line 6: the file may be truncated"),
        (SAMPLES["jaspar"].rsplit("T [")[0], "one row for each letter"),
        (SAMPLES["meme"].rsplit("0.25\t0.3")[0], "line 9: .*w= 5 but 4 rows"),
        (SAMPLES["meme"][:-6], "line 14: expected 4 numbers"),
        (MEME_HEAD + "MOTIF m0\n", "m0 has no letter-probability matrix"),
        ((SAMPLES["meme"] + MEME_MOTIF)[:-6], "line 21: the file may be truncated"),
        (SAMPLES["hocomoco"] * 2 + SAMPLES["hocomoco"].replace("14", "1,400"), "1,400 is ambiguous"),
        (">a\nACGT\n" * 200, "file of sequences"),
        (SAMPLES["meme"].replace("ACGT", "ACGTm"), "standard"),
        (SAMPLES["meme"].replace(" T 0.3", ""), "background"),
        (SAMPLES["homer"].replace("0.7\t0.1", "0.7\tx"), "line 2: expected a number, not 'x'"),
        (SAMPLES["homer"].replace("0.7\t", "#N/A\t"), "line 2: expected a finite"),
        (SAMPLES["homer"].replace("0.7\t", "nan\t"), "line 2: expected a finite"),
        (SAMPLES["homer"].replace("0.7\t", "-0.7\t"), "log-odds"),
        (SAMPLES["hocomoco"].replace("\t20\t", "\t0\t"), "not all 0"),
        (SAMPLES["hocomoco"].replace("14", "1,400"), "1,400 is ambiguous"),
        ("A;C;G;T\n1.200;30;40;5\n3;900;300;72\n", "line 2: 1.200 is ambiguous"),
        (SAMPLES["cisbp"].replace("03\t", "04\t"), "line 6: expected position 3"),
        ("pos A C G\n1 2 3 4\n2 3 4 5\n", "each letter"),
        (format_table(COUNTS) + "\n" + format_table(COUNTS), "line 7: is this a new matrix"),
        ("1 2 3 4\n4 1 2 3\n3 4 1 2\n2 3 4 1\n", "square"),
        ("<?xml version='1.0'?>\n<MEME>", "XML"),
        (">wide\n" + "1 2 3 4\n" * 10_001, "at most 10,000"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files_raise_errors_that_name_the_cause(text, message):
    with pytest.raises(ParseError, match=message):
        parse_text(text)


def load_text(text, alphabet=None):
    return load_motifs(io.BytesIO(text.encode()), alphabet)


@pytest.mark.parametrize("title", [">M00086\tIk-1\t6.5", ">M00086 Ik-1 6.5", ">1-ACG\tIk-1\t6.5\t-10\t0\tx"])
def test_homer_title_needs_no_consensus(title):
    (motif,) = parse_text(f"{title}\n{format_table(PROBABILITIES)}")
    assert (motif.name, motif.threshold) == ("Ik-1", pytest.approx(6.5 / math.log(2)))


@pytest.mark.filterwarnings("error")
def test_text_below_the_labels_is_skipped():
    (motif,) = parse_text(
        ">m1\nT,G,C,A\ncount,count,count,count\n" + format_table(COUNTS[:, ::-1], None, ",")
    )
    assert motif.name == "m1"
    assert_allclose(motif.probabilities, PROBABILITIES)


def test_cisbp_entry_without_a_motif_field():
    (motif,) = parse_text(SAMPLES["cisbp"].replace("TF Name\tFos\nMotif\tm1", "TF\tFos\nFamily\tbZIP"))
    assert (motif.name, motif.family) == ("Fos", "bZIP")


def test_integer_in_an_alias_is_not_a_threshold():
    (motif,) = parse_text(f">MA0143 Sox 2\n{format_table(COUNTS)}")
    assert (motif.alias, motif.threshold) == ("Sox 2", None)


@pytest.mark.parametrize("transpose", [np.asarray, np.transpose])
@pytest.mark.parametrize("other_width", [4, 5])
def test_square_matrix_takes_the_orientation_of_the_file(transpose, other_width):
    circulant = np.array([np.roll([14, 3, 2, 1], shift) for shift in range(4)])
    text = f">a\n{format_table(transpose(circulant))}>b\n{format_table(transpose(COUNTS[:other_width]))}"
    assert_allclose(parse_text(text)[0].probabilities, circulant / 20)


def test_table_of_4_by_20_takes_the_alphabet_of_the_file():
    counts = np.random.default_rng(0).integers(1, 9, (7, 20))
    short, _ = parse_text(f">a\n{format_table(counts[:4])}>b\n{format_table(counts)}")
    assert (short.alphabet, short.width) == (PROTEIN, 4)
    assert parse_text(format_table(counts[:4]))[0].alphabet == DNA


def test_meme_strands_apply_until_the_next_file():
    single, both = (SAMPLES["meme"].replace("Backg", f"strands: {signs}\nBackg") for signs in ("+", "+ -"))
    assert [motif.strand for motif in parse_text(single + SAMPLES["meme"] + both)] == ["given", None, None]
    assert "strands: +\n" in format_motifs(parse_text(single))


@pytest.mark.parametrize(
    ("setting", "matrix", "expected"),
    [
        ("nsites= 1", PROBABILITIES, None),
        ("nsites= 1", np.eye(4), 1),
        ("nsites= 0", PROBABILITIES, None),
        ("nsites= NA", PROBABILITIES, None),
        ("", PROBABILITIES, 20),
        ("nsites= E= 0", PROBABILITIES, 20),
        ("", COUNTS * 3, 60),
    ],
)
def test_meme_site_count(setting, matrix, expected):
    (motif,) = parse_text(
        f"MEME version 4\nMOTIF 1\nletter-probability matrix: {setting}\n{format_table(matrix)}"
    )
    assert motif.sites == expected


@pytest.mark.filterwarnings("error")
def test_unused_meme_blocks_are_skipped():
    log_odds = "log-odds matrix: alength= 4 w= 2\n-1 2 -3 4\n1 -2 3 -4\n"
    head = MEME_HEAD.replace("T 0.3", "T 0.3\nN 0.0")
    numbered = MEME_MOTIF.replace("m1 Fos", f"2\n{log_odds}")
    text = f"{head}{MEME_MOTIF}{log_odds}URL http://example.org/1\n{numbered}"
    first, second = parse_text(text)
    assert_allclose([first.probabilities, second.probabilities], [PROBABILITIES] * 2)
    assert_allclose(second.background, [0.3, 0.2, 0.2, 0.3])


@pytest.mark.filterwarnings("error")
def test_transfac_fields_around_the_matrix():
    table = format_table(PROBABILITIES, format_positions(" "), " ", " N 0.5")
    record = f"AC  m1\nCC  A C G T\nP0 A C G T cons inf\n{table}XX\nNA  Fos\nBA  18 sites\nCC  1 2 3 4\n//\n"
    motifs = parse_text(f"VV  TRANSFAC MATRIX TABLE\nXX\n//\n{record}{record.replace('m1', 'm2')}")
    assert [(m.name, m.alias, m.sites) for m in motifs] == [("m1", "Fos", 18), ("m2", "Fos", 18)]
    assert_allclose(motifs[1].probabilities, PROBABILITIES)


@pytest.mark.parametrize(
    ("sample", "invalid"),
    [
        ("meme", "MOTIF odd\nlog-odds matrix:\n-1 1 1 -1\n"),
        ("meme", MEME_MOTIF.replace("w= 5", "w= 6")),
        ("meme", MEME_MOTIF.replace("0.7\t", "nan\t")),
        ("meme", MEME_MOTIF.replace("0\t1\t", "0\t0\t")),
        ("jaspar", ">odd\n"),
        ("jaspar", SAMPLES["jaspar"].rsplit("T [")[0]),
        ("jaspar", SAMPLES["jaspar"].replace("14 ", "")),
        ("homer", SAMPLES["homer"].replace("0.7", "-0.7")),
        ("transfac", SAMPLES["transfac"].replace("03", "07")),
    ],
    ids=range(9),
)
def test_one_invalid_motif_is_skipped_with_a_note(sample, invalid):
    text = SAMPLES[sample] + invalid + SAMPLES[sample].replace("m1", "m2")
    motifs, (note,) = load_text(text)
    assert [motif.name for motif in motifs] == ["m1", "m2"]
    assert_allclose(motifs[1].probabilities, PROBABILITIES)
    assert (note.kind, note.times) == (NoteKind.SKIPPED, 1)
    with pytest.warns(UserWarning, match="1 of 3 motifs skipped.* line "):
        parse_text(text)


def test_motif_of_another_alphabet_is_skipped_with_a_note():
    motifs, (note,) = load_motifs([Motif("a", COUNTS), Motif("b", np.ones((3, 20)), PROTEIN)], "rna")
    assert ([motif.name for motif in motifs], note.kind) == (["a"], NoteKind.SKIPPED)


def test_repeated_ids_become_unique():
    motifs, (note,) = load_motifs([Motif(name, COUNTS) for name in ("a", "a", "a~2", "b", "a")])
    assert [motif.name for motif in motifs] == ["a", "a~2~2", "a~2", "b", "a~5"]
    assert (note.kind, note.times) == (NoteKind.RENAMED, 2)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"genome": "g.fa", "size": "30", "mask_lowercase": True}, (30, True)),
        ({"genome": "g.fa", "size": None}, ("default", False)),
        ({"genome": None, "size": None}, (None, False)),
    ],
)
def test_result_directory_gives_the_input_options_of_find(tmp_path, settings, expected):
    write_motifs(Motif("m", COUNTS), tmp_path / "motifs.meme")
    (tmp_path / "run.json").write_text(json.dumps({"settings": settings}))
    (motif,) = read_motifs(tmp_path)
    assert (motif.region_size, motif.mask_lowercase) == expected


@pytest.mark.parametrize(
    ("text", "alphabet", "consensus"),
    [
        ("TGASTCA", DNA, "TGASTCA"),
        ("tgastca", DNA, "TGASTCA"),
        ("UGUAnAUA", RNA, "UGUANAUA"),
        ("RRx[ST]", PROTEIN, "RRxS"),
    ],
)
def test_consensus_is_a_source(text, alphabet, consensus):
    (motif,) = read_motifs(text)
    assert (motif.name, motif.alphabet, motif.consensus) == (text, alphabet, consensus)


@pytest.mark.parametrize("path", ["data", "batch", "CTCF", "matrix", "a.txt"])
def test_missing_file_is_not_a_consensus(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DemeError, match="no such file"):
        read_motifs(path)


@pytest.mark.parametrize("suffix", [*FORMATS, "meme.gz"])
def test_write_motifs_replaces_only_its_own_files(tmp_path, suffix):
    path, copy, foreign = (tmp_path / f"{stem}.{suffix}" for stem in "abc")
    write_motifs(create_annotated_motifs(), path)
    copy.write_bytes(path.read_bytes())
    write_motifs(Motif("new", COUNTS), copy)
    assert [motif.name for motif in read_motifs(copy)] == ["new"]
    foreign.write_text(text := SAMPLES[suffix.removesuffix(".gz")])
    with pytest.raises(OutputError):
        write_motifs(Motif("new", COUNTS), foreign)
    assert foreign.read_text() == text


def test_sources(tmp_path):
    motif = Motif("m1", COUNTS)
    write_motifs(motif, tmp_path / "motifs.meme")
    write_motifs([motif], tmp_path / "packed.jaspar.gz")
    assert gzip.decompress((tmp_path / "packed.jaspar.gz").read_bytes()).startswith(b">m1")
    (tmp_path / "bare.pfm").write_text(format_table(COUNTS.T))
    sources = [tmp_path, str(tmp_path / "packed.jaspar.gz"), iter([motif]), tmp_path / "bare.pfm"]
    assert [m.name for m in read_motifs(sources)] == ["m1", "m1", "m1", "bare"]
    assert read_motifs(motif, "rna")[0].consensus == "ACGUN"
    with pytest.raises(DemeError, match="m1 is dna"):
        read_motifs(motif, "protein")
    with pytest.raises(DemeError, match="wrap a matrix"):
        read_motifs(COUNTS)


def test_bundled_database():
    all_motifs, fungi = read_motifs("jaspar"), read_motifs("jaspar:Fungi")
    assert len({motif.name for motif in all_motifs}) == len(all_motifs) > 2000
    reb1 = next(motif for motif in fungi if motif.alias == "REB1")
    assert "TTACCCG" in reb1.consensus + reb1.reverse_complement().consensus
    assert "CTCF" not in {motif.alias for motif in fungi}
    with pytest.raises(DemeError, match="vertebrates"):
        read_motifs("jaspar:human")


def create_annotated_motifs():
    return [
        Motif("a", COUNTS, alias="AP-1 like", sites=999.9, background=[3, 2, 2, 3], threshold=-1.23456789),
        Motif("b", COUNTS[::-1], sites=20, background=[1, 2, 3, 4], threshold=7.5, strand="given"),
        Motif("c", COUNTS[:4], region_size=30, mask_lowercase=True),
        Motif("d", COUNTS, sites=1, region_size="given"),
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_meme_keeps_everything(order):
    motifs = create_annotated_motifs()[::order]
    for before, after in zip(motifs, parse_text(format_motifs(motifs)), strict=True):
        for name in ("name", "alias", "sites", "threshold", "strand", "region_size", "mask_lowercase"):
            assert getattr(after, name) == getattr(before, name)
        assert after.background == (None if before.background is None else pytest.approx(before.background))


@pytest.mark.parametrize(("alphabet", "strands"), [(DNA, "+ -"), (RNA, "+"), (PROTEIN, "+")])
def test_meme_alphabets_and_strands(alphabet, strands):
    motif = Motif("m", np.random.default_rng(0).random((4, alphabet.size)), alphabet)
    text = format_motifs(motif)
    assert f"strands: {strands}\n" in text
    assert "strands: +\n" in format_motifs(motif, both_strands=False)
    assert parse_text(text)[0].alphabet == alphabet
    assert_allclose(parse_text(text)[0].probabilities, motif.probabilities, atol=2e-6)
    assert parse_text(format_motifs([], alphabet=alphabet)) == []


@pytest.mark.parametrize("format", FORMATS)
@given(name=st.text(), alias=st.text())
def test_no_name_breaks_a_format(format, name, alias):
    first, second = parse_text(
        format_motifs([Motif(name, COUNTS, alias=alias), Motif("next", COUNTS)], format)
    )
    assert second.name == "next"
    assert_allclose(first.probabilities, PROBABILITIES, atol=0.003)


def test_meme_suite_reads_our_meme(tmp_path):
    common = pytest.importorskip("pymemesuite.common")
    motifs = [*create_annotated_motifs(), Motif("<html> x=1", COUNTS, alias="w = 3\nMOTIF")]
    write_motifs(motifs, tmp_path / "m.meme", e_values=[1e-30, 0.5, 2, 0, 0])
    with common.MotifFile(str(tmp_path / "m.meme")) as file:
        peer_motifs = list(file)
    assert [motif.accession for motif in peer_motifs] == [b"a", b"b", b"c", b"d", b"<html>_x_1"]
    assert peer_motifs[0].evalue == pytest.approx(1e-30, abs=0)
    assert_allclose([list(row) for row in peer_motifs[0].frequencies], PROBABILITIES, atol=0.01)


@pytest.mark.parametrize(
    ("format", "biopython_format"),
    [("meme", "minimal"), ("jaspar", "jaspar"), ("transfac", "transfac"), ("homer", "pfm-four-columns")],
)
def test_biopython_reads_what_we_write_and_we_read_its_objects(format, biopython_format):
    motifs = create_annotated_motifs()[:2]
    back = read_motifs(bio_motifs.parse(io.StringIO(format_motifs(motifs, format)), biopython_format))
    for before, after in zip(motifs, back, strict=True):
        assert_allclose(after.probabilities, before.probabilities, atol=0.003)
        assert format == "homer" or after.name == before.name


def test_conversion_to_biopython_and_back():
    before = create_annotated_motifs()[0]
    assert to_biopython(before).consensus == "ACGTC"
    (after,) = read_motifs(to_biopython(before))
    assert (after.name, after.alias, after.sites) == (before.name, before.alias, pytest.approx(before.sites))
    assert_allclose(after.probabilities, before.probabilities)
    assert_allclose(after.background, before.background)


PIECES = [*'\n\t ,;">:=[]#-.0123AcTe', "nan", "1e999", "//", "MOTIF", "w=", "P0 A C G T\n", "\n\n", "²", "٣"]


@pytest.mark.filterwarnings("ignore:.*skipped")
@settings(max_examples=600)
@given(
    st.sampled_from(list(SAMPLES.values())),
    st.lists(st.tuples(st.integers(0, 260), st.integers(0, 12), st.sampled_from(["", *PIECES])), max_size=6),
)
def test_damaged_files_give_motifs_or_one_line(text, edits):
    for index, length, piece in edits:
        index %= len(text) + 1
        text = text[:index] + piece + text[index + length :]
    try:
        motifs = parse_text(text)
    except DemeError as error:
        assert "\n" not in str(error)
    else:
        for motif in motifs:
            assert_allclose(motif.probabilities.sum(1), 1)


@pytest.mark.parametrize(
    ("file", "count", "name", "consensus"),
    [
        ("cisbp.txt", 2, "M2364_1.02", "GCACRRWTCCC"),
        ("dreme.txt", 3, "DGCARC", "DGCARC"),
        ("hocomoco.pcm", 1, "BHA15.H12CORE.0.P.B", "CAGCTG"),
        ("homer.motif", 1, "AP-1(bZIP)", "TGASTCA"),
        ("homer_multi.motifs", 16, "caudal", "CATAAA"),
        ("jaspar.jaspar", 1, "MA0017.3", "AGGTCA"),
        ("jaspar_raw.pfm", 1, "jaspar_raw", "CCATATAWGG"),
        ("meme_full.txt", 3, "1", "AAAAAAAAAA"),
        ("meme_full_protein.txt", 2, "EGGFQ", "GRPNKLPD"),
        ("meme_minimal.txt", 5, "motif1", "YTMWYS"),
        ("meme_minimal_rna.meme", 3, "KRP", "UCACA"),
        ("streme.txt", 7, "1-RGCC", "CCACACCC"),
        ("streme_protein.txt", 2, "1-AGT", "AGTWYALAK"),
        ("streme_rna.txt", 4, "1-HUG", "UGUAWAUA"),
        ("transfac.transfac", 1, "M00005", "CAGCTG"),
        ("transfac_jaspar.transfac", 1, "MA0001.2", "CCAWWWATAG"),
        ("transfac_prodoric.transfac", 1, "prodoric_MX000001", "GTTGAYC"),
        ("uniprobe.txt", 2, "Arid3a_primary", "TTAATTAA"),
    ],
)
def test_files_of_other_programs(data, file, count, name, consensus):
    motifs = read_motifs(data / "formats" / file)
    assert len(motifs) == count
    assert motifs[0].name.startswith(name)
    assert consensus in motifs[0].consensus
