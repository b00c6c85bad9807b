"""Random access to a reference genome in FASTA or 2bit format. No file is written beside it."""

import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from itertools import pairwise
from pathlib import Path
lazy import struct
lazy import tempfile
lazy import zlib

import numpy as np
lazy import pyfaidx

from deme._arrays import BoolArray, Int64Array, UInt8Array, compute_offsets
from deme.exceptions import OutputError, ParameterError, ParseError
from deme.genome.twobit import BYTE_ORDERS, TwoBitReader
from deme.io.fastx import FastxReader
from deme.io.names import PackedNames
from deme.io.paths import FilePath, expand_path, is_file
from deme.io.raw_sequences import SEQUENCE_CHARACTERS, validate_input_limits
from deme.io.streams import get_source_name, open_input
from deme.kernels import intervals

MAX_IN_MEMORY_BYTES = 64 << 20  # a larger genome without an index goes to a temporary file
MAX_READ_GAP = 2048  # skipping this many bases costs about as much as a separate read
FETCH_CHUNK_SIZE = 1 << 20  # bases per call of the copy kernel
MAX_CHECKED_HEADERS = 32
MAX_HEADER_BYTES = 1 << 16


class Genome:
    """An open reference genome.

    Parameters
    ----------
    source : str
        Name of the file in messages.
    names : list of str
        Chromosome names.
    lengths : list of int
        Chromosome lengths in bases.
    read_interval : callable
        Returns the ASCII bases for a chromosome index, a 0-based start and an exclusive end.
    """

    def __init__(
        self,
        source: str,
        names: list[str],
        lengths: list[int],
        read_interval: Callable[[int, int, int], bytes],
    ) -> None:
        self.source, self.names, self._read_interval = source, names, read_interval
        self.lengths: Int64Array = np.array(lengths, np.int64)
        # Start of each chromosome in the concatenation of all chromosomes.
        self.offsets = compute_offsets(self.lengths)[:-1]

    @cached_property
    def _indices_by_normalized_name(self) -> dict[str, list[int]]:
        indices: dict[str, list[int]] = {}
        for index, name in enumerate(self.names):
            indices.setdefault(normalize_chromosome_name(name), []).append(index)
        return indices

    def find_chromosome(self, name: str) -> int:
        """Return the index of chromosome `name`, or -1. ``chr1`` matches ``1``, and ``chrM`` matches ``MT``.

        Raises `ParseError` if `name` matches several chromosomes and none exactly.
        """
        matches = self._indices_by_normalized_name.get(normalize_chromosome_name(name), [-1])
        if len(matches) > 1:
            matches = [index for index in matches if self.names[index] == name] or matches
        if len(matches) > 1:
            candidates = " or ".join(self.names[index] for index in matches[:3])
            raise ParseError(self.source, f"chromosome {name} could be {candidates}")
        return matches[0]

    def fetch_bases(
        self, chromosomes: Int64Array, starts: Int64Array, ends: Int64Array, reverse: BoolArray | None = None
    ) -> UInt8Array:
        """Return the concatenated ASCII bases of intervals.

        Parameters
        ----------
        chromosomes : ndarray of int64, shape (n,)
            Chromosome indices.
        starts, ends : ndarray of int64, shape (n,)
            0-based half-open coordinates within the chromosomes, in any order.
        reverse : ndarray of bool, shape (n,), optional
            True for an interval that is read as its reverse complement.

        Returns
        -------
        ndarray of uint8, shape (sum(ends - starts),)
        """
        offsets = compute_offsets(ends - starts)
        text = np.frombuffer(bytearray(int(offsets[-1])), np.uint8)
        if not len(text):
            return text
        order = np.argsort(self.offsets[chromosomes] + starts, kind="stable")
        order = order[(starts < ends)[order]]
        is_reverse = np.zeros(len(order), np.uint8) if reverse is None else reverse[order].astype(np.uint8)
        chromosomes, starts, ends, offsets = chromosomes[order], starts[order], ends[order], offsets[order]
        # Nearby intervals share one read. A read's intervals start in the same chunk of one chromosome.
        positions, lengths = self.offsets[chromosomes] + starts, ends - starts
        gaps = positions[1:] - np.maximum.accumulate(positions + lengths)[:-1]
        is_first = (gaps > MAX_READ_GAP) | (np.diff(chromosomes) != 0)
        is_first = np.append(True, is_first | (np.diff(starts // FETCH_CHUNK_SIZE) != 0))
        first_intervals = np.flatnonzero(is_first)
        read_starts, read_ends = starts[first_intervals], np.maximum.reduceat(ends, first_intervals)
        read_offsets = compute_offsets(read_ends - read_starts)
        source_starts = starts + (read_offsets[:-1] - read_starts)[np.cumsum(is_first) - 1]
        reads = [array.tolist() for array in (chromosomes[first_intervals], read_starts, read_ends)]
        interval_offsets = [*first_intervals.tolist(), len(order)]
        first_reads = np.flatnonzero(np.diff(read_offsets[:-1] // FETCH_CHUNK_SIZE, prepend=-1)).tolist()
        for first, last in pairwise([*first_reads, len(first_intervals)]):
            data = b"".join(map(self._read_interval, *(values[first:last] for values in reads), strict=True))
            if len(data) != read_offsets[last] - read_offsets[first] or not _is_sequence_text(data):
                raise ParseError(self.source, "corrupt file, or its .fai index is out of date")
            chunk = slice(interval_offsets[first], interval_offsets[last])
            chunk_starts = source_starts[chunk] - read_offsets[first]
            intervals.copy_intervals(
                np.frombuffer(data, np.uint8),
                chunk_starts,
                lengths[chunk],
                is_reverse[chunk],
                text,
                offsets[chunk],
            )
        return text


def _is_sequence_text(data: bytes) -> bool:
    return int(np.frombuffer(data, np.uint8).min()) >= ord("A") or not data.translate(
        None, SEQUENCE_CHARACTERS.encode()
    )


def normalize_chromosome_name(name: str) -> str:
    """Return a key that is equal for UCSC's chr1 and chrM and Ensembl's 1 and MT (Mito in yeast)."""
    name = name.lower().removeprefix("chr")
    return "m" if name in ("mt", "mito") else name


@contextmanager
def open_genome(path: FilePath, keep_case: bool = False) -> Iterator[Genome]:
    """Open a 2bit or FASTA genome, through its samtools index if it has a valid one.

    Parameters
    ----------
    path : str or path-like
        The file. FASTA may be compressed.
    keep_case : bool
        Whether soft-masked bases must be lower case. If false, either case may be returned.

    Yields
    ------
    Genome
    """
    if not isinstance(path, str | os.PathLike):
        raise ParameterError("genome", f"must be the path of a FASTA or 2bit file, not {type(path).__name__}")
    file = expand_path(path)
    if re.fullmatch(r"\w{1,30}(?:\.p?\d+)?", str(file)) and not os.path.lexists(file):  # hg38, GRCh38.p14
        raise ParameterError(
            "genome", f"must be a FASTA or 2bit file, not an assembly name: no such file {file}"
        )
    with ExitStack() as stack:
        genome = None
        if is_file(path) and os.access(file, os.R_OK):
            handle = stack.enter_context(file.open("rb", buffering=0))
            if handle.read(4) in BYTE_ORDERS:
                reader = TwoBitReader(handle, str(file), keep_case)
                genome = Genome(str(file), reader.names, reader.lengths, reader.read_interval)
            elif Path(f"{file}.fai").is_file():
                genome = _open_indexed_fasta(file, stack)
        yield genome or _read_whole_fasta(path, stack)


def _open_indexed_fasta(file: Path, stack: ExitStack) -> Genome | None:
    """Open a plain or bgzip FASTA through its index. Return None if the index is unusable."""
    read_errors = (ValueError, LookupError, ArithmeticError, OSError, RuntimeError, struct.error, zlib.error)
    try:
        # pyfaidx compares only modification times, which copying changes. The content is checked below.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            fasta = stack.enter_context(pyfaidx.Faidx(file, build_index=False, rebuild=False))
        if not _is_index_current(fasta):
            return None
    except read_errors:
        return None
    names = list(fasta.index)

    def read_interval(chromosome: int, start: int, end: int) -> bytes:
        try:
            return str.encode(fasta.from_file(names[chromosome], start + 1, end))
        except read_errors:
            raise ParseError(str(file), "corrupt file, or its index is out of date") from None

    return Genome(str(file), names, [record.rlen for record in fasta.index.values()], read_interval)


def _is_index_current(fasta: pyfaidx.Faidx) -> bool:
    """Return whether the headers and the end of the file are at the offsets that the index gives."""
    names = list(fasta.index)
    if not all(0 < record.offset - record.prev_bend < MAX_HEADER_BYTES for record in fasta.index.values()):
        return False
    # An edit moves all later records, so a sample that includes the last one detects it.
    for name in names[:: -(1 + len(names) // MAX_CHECKED_HEADERS)]:
        header, record = fasta.get_long_name(name), fasta.index[name]
        other_byte_count = record.offset - record.prev_bend - len(header.encode())
        if header.split()[:1] != [name] or other_byte_count > len(">\r\n"):
            return False
    length = fasta.index[names[-1]].rlen
    return len(fasta.from_file(names[-1], length, length)) == 1 and not fasta.file.read(4096).strip()


def _read_whole_fasta(path: FilePath, stack: ExitStack) -> Genome:
    """Read a FASTA file once, into memory if it is small and otherwise into an anonymous temporary file."""
    source = get_source_name(path)
    store = stack.enter_context(tempfile.SpooledTemporaryFile(MAX_IN_MEMORY_BYTES))  # noqa: SIM115
    names, starts = bytearray(), bytearray()
    with open_input(path) as stream:
        records = FastxReader(stream, source) if b">" in stream.peek(1) else None
        if records is None or records.format != "fasta":
            raise ParseError(source, "a genome must be a FASTA or 2bit file")
        for residues, new_names, new_starts in records:
            names += new_names.data
            starts += new_starts.data
            validate_input_limits(source, 0, len(starts) // 8, len(names))
            try:
                store.write(residues.data)
            except OSError as error:
                raise OutputError(
                    tempfile.gettempdir(),
                    f"cannot hold a copy of {source} ({error.strerror}): "
                    "set TMPDIR, or index the genome with samtools faidx",
                ) from None
    offsets = [*np.frombuffer(starts, np.int64).tolist(), store.tell()]

    def read_interval(chromosome: int, start: int, end: int) -> bytes:
        store.seek(offsets[chromosome] + start)
        return store.read(end - start)

    return Genome(
        source, list(PackedNames(bytes(names), len(offsets) - 1)), np.diff(offsets).tolist(), read_interval
    )
