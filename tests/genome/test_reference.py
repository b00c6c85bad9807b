import gzip
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from Bio import bgzf
from Bio.Seq import reverse_complement
from hypothesis import given
from hypothesis import strategies as st

from deme import read_sequences
from deme.exceptions import ParameterError, ParseError
from deme.genome import reference
from tests.genome.genomes import CHR1, CHROMOSOMES, write_fasta

INTERVALS = [
    ("chr1", 0, 60),
    ("chr1", 59, 241),
    ("chr2", 990, 1010),
    ("chr2", 21_900, 22_000),
    ("chrM", 3, 64),
]


def write_two_bit(path, byte_order="<"):
    index, records = b"", b""
    first_offset = 16 + sum(5 + len(name) for name in CHROMOSOMES)
    for name, bases in CHROMOSOMES.items():
        index += (
            bytes([len(name)]) + name.encode() + struct.pack(f"{byte_order}I", first_offset + len(records))
        )
        numbers = [len(bases)]
        for pattern in "N+", "[a-z]+":
            runs = list(re.finditer(pattern, bases))
            numbers += [len(runs), *(run.start() for run in runs), *(len(run[0]) for run in runs)]
        codes = np.frombuffer(
            bases.upper().encode().translate(bytes.maketrans(b"TCAGN", b"\0\1\2\3\0")), "u1"
        )
        packed = (codes.reshape(-1, 4) @ [64, 16, 4, 1]).astype("u1").tobytes()
        records += struct.pack(f"{byte_order}{len(numbers) + 1}I", *numbers, 0) + packed
    path.write_bytes(struct.pack(f"{byte_order}4I", 0x1A412743, 0, len(CHROMOSOMES), 0) + index + records)
    return path


def write_bgzip(path, has_block_index=True):
    text = write_fasta(path, index=True).read_bytes()
    with bgzf.BgzfWriter(path, compresslevel=1) as writer:
        writer.write(text)
    with path.open("rb") as stream:
        offsets = [(compressed, plain) for compressed, _, plain, _ in bgzf.BgzfBlocks(stream)][1:-1]
    if has_block_index:
        Path(f"{path}.gzi").write_bytes(np.array([len(offsets), *np.ravel(offsets)], "<u8").tobytes())
    return path


def write_gzip(path):
    path.write_bytes(gzip.compress(write_fasta(path, index=True).read_bytes(), 1))
    return path


def assert_reads_expected_bases(path):
    files = sorted(path.parent.iterdir())
    expected = [CHROMOSOMES[name][start:end] for name, start, end in INTERVALS]
    assert list(read_sequences(INTERVALS, genome=path)) == [text.upper() for text in expected]
    masked = read_sequences(INTERVALS, genome=path, mask_lowercase=True)
    assert list(masked) == [re.sub("[a-z]", "N", text) for text in expected]
    assert sorted(path.parent.iterdir()) == files


@pytest.mark.parametrize(
    "write",
    [
        lambda directory: write_fasta(directory / "g.fa", index=True),
        lambda directory: write_fasta(directory / "g.fa", newline="\r\n", index=True),
        lambda directory: write_bgzip(directory / "g.fa.gz"),
        lambda directory: write_two_bit(directory / "g.2bit"),
        lambda directory: write_two_bit(directory / "g.2bit", ">"),
    ],
    ids=["fai", "crlf", "bgzip", "2bit", "big-endian 2bit"],
)
def test_indexed_genome_is_not_read_whole(write, tmp_path, monkeypatch):
    monkeypatch.delattr(reference, "_read_whole_fasta")
    assert_reads_expected_bases(write(tmp_path))


@pytest.mark.parametrize("write", [write_fasta, write_gzip, lambda path: write_bgzip(path, False)])
def test_genome_without_usable_index(write, tmp_path, monkeypatch):
    monkeypatch.setattr(reference, "MAX_IN_MEMORY_BYTES", 100_000)
    assert_reads_expected_bases(write(tmp_path / "g.fa.gz"))


@pytest.mark.parametrize(
    "indexed",
    [
        {"line_length": 61},
        {"newline": "\r\n"},
        {"chromosomes": CHROMOSOMES | {"chr1": CHR1[1:]}},
        {"chromosomes": CHROMOSOMES | {"chrM": "ACGT"}},
        {"chromosomes": {"chr1": CHR1}},
    ],
)
def test_stale_index_is_ignored(indexed, tmp_path):
    path = write_fasta(tmp_path / "g.fa", index=True, **indexed)
    assert_reads_expected_bases(write_fasta(path))


@given(st.lists(st.tuples(st.integers(0, 20_000), st.integers(0, 300), st.booleans()), max_size=30))
def test_fetch_matches_slicing(genome, intervals):
    starts, lengths, reverse = np.array(intervals, np.int64).reshape(-1, 3).T
    chromosomes = starts % 2
    with pytest.MonkeyPatch.context() as patch, reference.open_genome(genome) as opened:
        patch.setattr(reference, "FETCH_CHUNK_SIZE", 1000)
        text = opened.fetch_bases(chromosomes, starts, starts + lengths, reverse > 0)
    pieces = [CHROMOSOMES[f"chr{start % 2 + 1}"][start : start + length] for start, length, _ in intervals]
    expected = [
        reverse_complement(piece) if flag else piece for piece, flag in zip(pieces, reverse, strict=True)
    ]
    assert text.tobytes().decode() == "".join(expected)


def test_chromosome_names(tmp_path):
    path = write_fasta(tmp_path / "g.fa", {"chr1": "ACGT", "1": "TTTT", "MT": "AA"})
    with reference.open_genome(path) as genome:
        assert [genome.find_chromosome(name) for name in ("1", "chr1", "chrM", "chr2")] == [1, 0, 2, -1]
        with pytest.raises(ParseError, match="could be chr1 or 1"):
            genome.find_chromosome("Chr1")


def test_invalid_genomes(tmp_path):
    with pytest.raises(ParameterError) as error:
        read_sequences(["1 0 4"], genome="hg38")
    assert error.value.parameter == "genome"
    (path := tmp_path / "g.fa").write_text("chr1 0 4\n")
    with pytest.raises(ParseError, match="must be a FASTA or 2bit"):
        read_sequences(["1 0 4"], genome=path)


@pytest.fixture(scope="module")
def two_bit(tmp_path_factory):
    return write_two_bit(tmp_path_factory.mktemp("two_bit") / "genome.2bit")


@given(st.integers(4, 70) | st.integers(-5600, -1))
def test_truncated_two_bit_is_rejected(two_bit, size):
    (truncated := two_bit.with_name("truncated")).write_bytes(two_bit.read_bytes()[:size])
    with pytest.raises(ParseError, match="truncated"):
        read_sequences(INTERVALS, genome=truncated)


@pytest.fixture(scope="module")
def small_genome(tmp_path_factory):
    path = tmp_path_factory.mktemp("indexed") / "genome.fa"
    return write_fasta(path, {"a": CHR1[:500], "b": CHR1[:130]}, index=True)


@given(
    st.lists(
        st.tuples(st.integers(0, 40), st.integers(0, 3), st.text("0169-\t\nab", max_size=20)), max_size=3
    )
)
def test_corrupt_index_does_not_change_the_bases(small_genome, edits):
    text = Path(f"{small_genome}.fai").read_text()
    for position, deleted_count, inserted in edits:
        text = text[:position] + inserted + text[position + deleted_count :]
    (copy := small_genome.with_name("copy.fa")).write_bytes(small_genome.read_bytes())
    Path(f"{copy}.fai").write_text(text)
    assert list(read_sequences(["a 55 490", "b 0 130"], genome=copy)) == [CHR1[55:490], CHR1[:130]]
