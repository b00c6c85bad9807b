import bz2
import gzip
import io
import lzma
import os
import pickle
import subprocess
import sys
import threading
from compression import zstd

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import MutableSeq, Seq
from Bio.SeqRecord import SeqRecord
from hypothesis import given
from hypothesis import strategies as st

from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.exceptions import DemeError, ParameterError, ParseError
from deme.io import fastx, raw_sequences, sequence_loader, streams
from deme.io.sequence_loader import read_sequence_sets, read_sequences, stream_sequences
from deme.io.streams import read_text
from deme.kernels import fastx_parser

CLEAN = b">a first\nACGTAC\nGT\n>b\nTTGACA\n"
EXPECTED = ["ACGTACGT", "TTGACA"]


def read_data(data, **options):
    return read_sequences(io.BytesIO(data), **options)


def count_notes(sequences):
    return {note.kind: note.times for note in sequences.notes}


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        b"\xef\xbb\xbf" + CLEAN,
        CLEAN.replace(b"\n", b"\r\n"),
        CLEAN.replace(b"\n", b"\r"),
        CLEAN.replace(b"\n", b" \t\n\n"),
        CLEAN.replace(b">b", b"\xef\xbb\xbf> b"),
        CLEAN.rstrip(),
        CLEAN.lower(),
        b"My peaks, 2nd try\n; comment\n" + CLEAN,
        b">a\n  1 ACGT\xc2\xa0AC\n; note\n  7 GT\n>b caf\xe9\nTTG ACA 6\n",
        b"@a x\nACGTACGT\n+a\n@>IIIIII\n\n@b\nTTGACA\n+\n+IIIII",
        b"@a x\nACG\nTAC\nGT\n+\nIII\n@II\n>I\n@b\nTTG\nACA\n+b\n+II\nIII\n",
        *(module.compress(CLEAN[:12]) + module.compress(CLEAN[12:]) for module in (gzip, bz2, lzma, zstd)),
    ],
    ids=lambda data: str(len(data)),
)
def test_format_variants_give_the_same_sequences(data):
    sequences = read_data(data)
    assert (sequences.alphabet, list(sequences), list(sequences.names)) == (DNA, EXPECTED, ["a", "b"])


@pytest.mark.parametrize(
    "data",
    [
        b"ACGTACGT\nTTGACA",
        b"My DNA\n\nseq\nACGTACGT\nTTGACA\n",
        b'Sequence\r\n"ACGTACGT",\r\n\r\n TTGACA\t\r\n',
    ],
)
def test_one_sequence_per_line(data):
    sequences = read_data(data)
    assert (list(sequences), list(sequences.names)) == (EXPECTED, ["seq1", "seq2"])


def test_repeated_and_missing_names_and_empty_records_are_kept():
    sequences = read_data(b">a\nAC\n>a\nGT\n>\nTT\n>empty\n")
    assert list(zip(sequences.names, sequences, strict=True)) == [
        ("a", "AC"), ("a~2", "GT"), ("seq3", "TT"), ("empty", "")
    ]  # fmt: skip
    assert count_notes(sequences) == {"renamed": 1, "empty": 1}
    assert list(pickle.loads(pickle.dumps(sequences)).names) == list(sequences.names)
    assert list(read_data(b"@a\n\n+\n\n@b\nAC\n+\nII\n")) == ["", "AC"]


@pytest.mark.parametrize(
    ("text", "alphabet", "expected", "notes"),
    [
        ("ACGTBKACGT", DNA, "ACGTNNACGT", {"unknown-residues": 2}),
        ("NNNNNNNNNNAC", DNA, "NNNNNNNNNNAC", {"unknown-residues": 10}),
        ("acguACGUacgu", RNA, "ACGUACGUACGU", {}),
        ("RRAS*LP", PROTEIN, "RRASXLP", {"unknown-residues": 1}),
        ("RRKSSVDK", PROTEIN, "RRKSSVDK", {"alphabet": 8}),
        ("______MSETAPAET", PROTEIN, "XXXXXXMSETAPAET", {"padding": 6}),
        ("MXBZULE", PROTEIN, "MXXXXLE", {"unknown-residues": 4}),
    ],
)
def test_alphabets_and_unknown_residues(text, alphabet, expected, notes):
    for sequences in read_sequences([text]), read_data(text.encode()), read_data(b">a\n" + text.encode()):
        assert (sequences.alphabet, list(sequences), count_notes(sequences)) == (alphabet, [expected], notes)


@pytest.mark.parametrize(
    ("texts", "alphabet"),
    [
        (["CASGTANGNT"] * 40, PROTEIN),
        (["CAGTANGNTNCAGTANGNTS"] * 40, PROTEIN),
        (["GANTNCNGNA"] * 40, PROTEIN),
        (["ACGTRYACGTACGTWACGTA"] * 40, DNA),
        (["ACGTAC" + "N" * 20 + "ACRGT"] * 40, DNA),
        (["ACGTNNNNACGT"] * 40, DNA),
    ],
)
def test_detection_never_makes_a_third_of_the_residues_unknown_outside_runs_of_n(texts, alphabet):
    assert read_sequences(texts).alphabet == alphabet


@given(st.lists(st.sampled_from(["a", "b", "a~2", "a~3", "seq2", ""]), min_size=1), st.integers(1, 20))
def test_names_are_unique_across_batches(names, batch_size):
    data = "".join(f">{name}\nACGT\n" for name in ["first", *names]).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fastx, "CHUNK_SIZE", 8)
        patch.setattr(sequence_loader, "BATCH_SIZE", batch_size)
        unique_names = [name for batch in stream_sequences(io.BytesIO(data)) for name in batch.names]
    assert len(set(unique_names)) == len(names) + 1
    assert all(map(str.startswith, unique_names[1:], names, strict=True))


def test_stated_alphabet_and_masking():
    assert list(read_data(CLEAN, alphabet="rna")) == ["ACGUACGU", "UUGACA"]
    assert read_data(CLEAN, alphabet="protein").codes[:4].tolist() == [0, 1, 5, 16]
    assert read_sequences(read_data(CLEAN), alphabet="rna").alphabet == RNA
    masked = read_sequences(["acGTac"], mask_lowercase=True)
    assert (list(masked), count_notes(masked)) == (["NNGTNN"], {"masked": 4})


@pytest.mark.parametrize(
    ("data", "line", "message"),
    [
        (b"", None, "no sequences"),
        (b">a\r\nAC\r\nA?G\r\n", 3, "'?' is not"),
        (b">a\nACGT\nAC[A/G]T\n", 3, "'[' is not"),
        (b">a\nACGT>b\nACGT\n", 2, "'>' inside"),
        (b"ACGTACGTAC\n>b\nACGT\n", 1, "a sequence before"),
        (b">a\n" + b"ACGT" * 20 + b"\nseq2\nACGT\n", 3, "not DNA (E, Q)"),
        (b"ACGT\nACGT\ngata\tACGT\n", 3, "'\\t' between letters"),
        (b"ACGT\nseq1 ACGT\n", 2, "a number between"),
        (b"CLUSTAL W\n\na MKAWLEPQ\nb MK-WLEPQ\n\na EELLKKFF\nb EELLKRFF\n", 1, "save it as FASTA"),
        (b"@a\nACGT\n+\nII\n@b\nAC\n+\nII\n", 4, "the qualities"),
        (b"@a\nAC\nGT\n+\nII\nIII\n", 6, "the qualities"),
        (b"@a\nACGT\n+\nIIII\n@b\nAC", 6, "truncated"),
        (b"@a\nACGT\n@b\nACGT\n+\nIIII\n", 3, "no '+' line"),
        *((module.compress(CLEAN)[:-3], None, "truncated") for module in (gzip, bz2, lzma, zstd)),
        (gzip.compress(CLEAN)[:-8] + bytes(8), None, "damaged"),
        (CLEAN.decode().encode("utf-16"), None, "UTF-16"),
        (b"<!DOCTYPE html>\n<html\n>", None, "web page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_reports_line_and_cause(data, line, message):
    with pytest.raises(ParseError) as error:
        read_data(data)
    assert (error.value.source, error.value.line) == ("input", line)
    assert message in error.value.message


@pytest.mark.parametrize(
    "source",
    ["track name=x\nchr1\t100\t200\n", "chr1:100-200\n", "1,100,200\n1,300,400", ["chr1:1-20"]],
    ids=repr,
)
def test_regions_require_a_genome(source):
    with pytest.raises(ParameterError) as error:
        read_sequences(source)
    assert error.value.parameter == "genome"


@pytest.mark.parametrize(
    ("source", "names"),
    [
        (EXPECTED, ["seq1", "seq2"]),
        (np.array(EXPECTED), ["seq1", "seq2"]),
        (np.array(EXPECTED, "S"), ["seq1", "seq2"]),
        (("ACGT ACGT\n", MutableSeq("TTGACA")), ["seq1", "seq2"]),
        (dict(zip(["x y", 7], EXPECTED, strict=True)), ["x y", "7"]),
        (pd.Series(EXPECTED, index=["a", "a"]), ["a", "a~2"]),
        ([SeqRecord(Seq(text), id=text[:2]) for text in EXPECTED], ["AC", "TT"]),
        (CLEAN.decode(), ["a", "b"]),
    ],
)
def test_python_objects(source, names):
    sequences = read_sequences(source)
    assert (list(sequences), list(sequences.names)) == (EXPECTED, names)


def test_single_sequence():
    for source in "TTGACA", "ttgaca", Seq("TTGACA"), SeqRecord(Seq("TTGACA")), iter(["TTGACA"]):
        assert list(read_sequences(source)) == ["TTGACA"]
    assert read_sequences("MSETAPAETRRASLP").alphabet == PROTEIN


@pytest.mark.parametrize("name", ["peaks", "CTCF", "data", "NEGATIVES", "peaks.fa", "a/b"])
def test_a_mistyped_file_name_is_not_a_protein(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DemeError, match=f"^{name}: no such file"):
        read_sequences(name, alphabet="protein")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([], "no sequences"),
        (None, "NoneType"),
        (np.zeros((2, 2)), "ndarray"),
        (pd.Series(["ACGT", None]), "item 2: expected a sequence"),
        (["ACGT", "AC1T"], "item 2: '1' is not"),
        (["ACGT", "ACéT"], "item 2: 'é' is not"),
        (pd.DataFrame({"x": [1, 2]}), "without a column of sequences"),
    ],
)
def test_invalid_objects(source, message):
    with pytest.raises(DemeError, match=message):
        read_sequences(source)


def test_a_pipe_that_delivers_gzip_byte_by_byte():
    reader, writer = os.pipe()

    def write_bytewise():
        for byte in gzip.compress(CLEAN):
            os.write(writer, bytes([byte]))
        os.close(writer)

    threading.Thread(target=write_bytewise).start()
    with os.fdopen(reader, "rb", buffering=0) as pipe:
        assert list(read_sequences(pipe)) == EXPECTED


def test_stdin():
    code = "import deme; print(*deme.read_sequences('-'))"
    process = subprocess.run([sys.executable, "-c", code], input=gzip.compress(CLEAN), capture_output=True)
    assert process.stdout.decode().split() == EXPECTED


def test_limits(monkeypatch):
    monkeypatch.setattr(streams, "EXPANSION_ALLOWANCE", 1 << 20)
    bomb = io.BytesIO(gzip.compress(b">a\n" + b"A" * (1 << 20)) + gzip.compress(b"A" * (1 << 20)) * 5000)
    with pytest.raises(DemeError, match="decompression bomb"):
        read_sequences(bomb)
    assert bomb.tell() < 1 << 20
    monkeypatch.setattr(raw_sequences, "MAX_SEQUENCE_COUNT", 1)
    with pytest.raises(DemeError, match="limit of 1 sequences"):
        read_data(CLEAN)
    with pytest.raises(DemeError, match="limit of 5 bytes"):
        read_text(io.BytesIO(CLEAN), 5)


RECORDS = st.lists(
    st.tuples(st.text("abc>@+é", min_size=1, max_size=9), st.text("ACGTN", min_size=1, max_size=90)),
    min_size=1,
    unique_by=lambda record: record[0],
)


@given(
    RECORDS, st.sampled_from(["fasta", "fastq", "lines"]), st.sampled_from(["\n", "\r\n", "\r"]), st.data()
)
def test_records_do_not_depend_on_chunk_and_batch_sizes(records, format, newline, data):
    records = [("first", "AC"), *records]
    template = {"fasta": ">{0} x y\n{1}\n", "fastq": "@{0} x\n{1}\n+\n{2}\n", "lines": "{1}\n"}[format]
    text = "".join(template.format(name, seq, "@" * len(seq)) for name, seq in records).replace("\n", newline)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fastx, "CHUNK_SIZE", data.draw(st.integers(1, 40)))
        patch.setattr(fastx, "MAX_CHUNK_EXTENSION", data.draw(st.integers(0, 3)))
        patch.setattr(sequence_loader, "BATCH_SIZE", data.draw(st.integers(1, 200)))
        batches = list(stream_sequences(io.BytesIO(text.encode())))
    if format == "lines":
        records = [(f"seq{number}", seq) for number, (_, seq) in enumerate(records, 1)]
    assert [pair for batch in batches for pair in zip(batch.names, batch, strict=True)] == records


def test_batches_are_bounded_and_keep_the_first_alphabet(monkeypatch):
    monkeypatch.setattr(sequence_loader, "BATCH_SIZE", 1000)
    batches = list(stream_sequences(io.BytesIO(b">p\nMEELP\n" * 40_000 + b">q\nACGTA\n" * 100_000)))
    assert {batch.alphabet for batch in batches} == {PROTEIN}
    assert sum(map(len, batches)) == 140_000
    assert max(map(len, batches)) < 40_000


FRAGMENTS = [bytes([byte]) for byte in b'>@+\n\r \t;ACGTEu_*1"\0\xff'] + [b"\x1f\x8b", b"\n+\n", b"ACGT" * 8]


@given(st.lists(st.sampled_from(FRAGMENTS), max_size=60).map(b"".join) | st.binary())
def test_any_bytes_give_sequences_or_one_line(data):
    try:
        sequences = read_data(data)
    except DemeError as error:
        assert "\n" not in str(error)
    else:
        assert len(list(sequences.names)) == len(sequences) > 0
        assert len(sequences.codes) <= len(data)


RUNS = st.sampled_from([b"ACGTTGCAAT" * 50, b"acgttgcaat" * 37, b"A" * 480])


@given(st.lists(st.binary(max_size=20) | RUNS, max_size=8).map(b"".join))
def test_kernels_against_numpy(data):
    text = np.frombuffer(bytearray(data), np.uint8)
    assert fastx_parser.count_bytes(text) == np.bincount(text, minlength=256).tolist()
    fastx_parser.translate_bytes(text, PROTEIN.build_code_table())
    assert text.tolist() == PROTEIN.build_code_table()[list(data)].tolist()


def test_two_sets_share_an_alphabet():
    assert read_sequence_sets(EXPECTED)[1] is None
    assert read_sequence_sets(EXPECTED, "shuffles")[1] is None
    assert [sequences.alphabet for sequences in read_sequence_sets(["ACGU"], ["TTTT"])[:2]] == [RNA, RNA]
    positives = read_sequence_sets(["GATAC", "CATGA"], ["MEELPQ"])[0]
    assert (positives.alphabet, list(positives), count_notes(positives)) == (
        PROTEIN,
        ["GATAC", "CATGA"],
        {"alphabet": 1},
    )


def test_sets_that_cannot_be_compared(tmp_path):
    original, copy = tmp_path / "one.fa", tmp_path / "copy.fa"
    original.write_bytes(CLEAN)
    copy.write_bytes(gzip.compress(CLEAN))
    for positives, negatives, message in [
        (original, f"{tmp_path}/./one.fa", "same file"),
        ("-", "-", "same file"),
        (original, copy, "same sequences"),
        (["ACGT" * 10], ["MEELPQ"], "positives is DNA but negatives is protein"),
        (["NNNN", ""], None, "no residues"),
        (original, "flanks", "need regions"),
        (original, tmp_path, "directory|permission"),
    ]:
        with pytest.raises(DemeError, match=message):
            read_sequence_sets(positives, negatives)


def test_text_files():
    assert read_text(io.BytesIO(gzip.compress(b"\xef\xbb\xbfa\r\nb\rc\xe9"))) == "a\nb\nc\ufffd"
