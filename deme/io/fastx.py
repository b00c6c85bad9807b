"""Reader of FASTA, FASTQ and one sequence per line."""

import re
import string
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain

import numpy as np

from deme._arrays import Int64Array, UInt8Array
from deme.exceptions import ParameterError, ParseError
from deme.io.names import PackedNames
from deme.io.raw_sequences import (
    PROTEIN_ONLY_RESIDUES,
    SEQUENCE_CHARACTERS,
    RawSequences,
    validate_input_limits,
)
from deme.kernels import fastx_parser
from deme.notes import Note, NoteKind, format_count

CHUNK_SIZE = 1 << 18
MAX_CHUNK_EXTENSION = 1 << 16  # bytes that are added to a chunk to complete its last line
# Patterns are compiled on first use, since most inputs need few of them.
RECORD_HEADER = rb"(?m)^[ \t]*(?:>|(@).*\n(?:[^>@+\n].*\n|\n)*\+)"
REGION = (
    r"""["']?[^\s>@;#]\S*?["']?(?:(?:[ \t,;]+\S+){0,2}?[ \t,;]+"?-?\d[\d.e+]*"?[ \t,;]+"?\d"""
    r"""|[:_-][\d,]+(?:-|_|\.\.)\d|:\d+$)"""
)
COLUMN_HEADER = rb'[ \t]*"?(?:\w+[ _])?(?:seq|sequence|peptide|dna|rna|protein)s?(?:[ _]\w+)?[",;\t ]*\n'
ERROR_MESSAGES = frozendict(
    {
        fastx_parser.INVALID_CHARACTER: "{} is not a sequence letter",
        fastx_parser.INNER_DELIMITER: "{} between letters: without '>' headers or column names, "
        "a line must hold only one sequence",
        fastx_parser.MISSING_HEADER: "a FASTQ read must start with '@', not {}",
        fastx_parser.MISSING_SEPARATOR: "a FASTQ read has no '+' line before the next {}",
        fastx_parser.QUALITY_LENGTH: "the qualities are not as long as the sequence: is the file truncated?",
    }
)


def _read_chunks(stream: BufferedReader) -> Iterator[bytes]:
    """Yield chunks without byte order marks, in which every line ends with a line feed alone."""
    last_byte = b"\n"
    while chunk := stream.read(CHUNK_SIZE) + stream.readline(MAX_CHUNK_EXTENSION):
        if b"\r" in chunk:
            if chunk.endswith(b"\r") and stream.peek(1).startswith(b"\n"):
                stream.read(1)
            chunk = chunk.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not chunk.isascii():
            chunk = chunk.replace("\ufeff".encode(), b"").replace("\xa0".encode(), b" ")
        last_byte = chunk[-1:] or last_byte
        yield chunk
    if last_byte != b"\n":
        yield b"\n"


def _build_byte_classes(format: str, allow_modifications: bool) -> UInt8Array:
    classes = np.full(256, fastx_parser.INVALID, np.uint8)
    classes[list(SEQUENCE_CHARACTERS.encode())] = fastx_parser.RESIDUE
    classes[list((PROTEIN_ONLY_RESIDUES + PROTEIN_ONLY_RESIDUES.lower()).encode())] = fastx_parser.AMINO_ACID
    if allow_modifications and format != "fastq":
        classes[list(b"([{#@^+")] = fastx_parser.MODIFICATION
    if format == "lines":  # a name or a second column must not be joined to the sequence
        classes[list(b' \t,;"')] = fastx_parser.DELIMITER
    else:
        classes[list(f" \t\x1a{string.digits if format == 'fasta' else ''}".encode())] = fastx_parser.IGNORED
    return classes


def _detect_format(head: bytes, source: str) -> tuple[str, int]:
    """Return "fasta", "fastq" or "lines", and the offset of the first record in `head`."""
    if head.startswith(b">"):
        return "fasta", 0
    if re.match(rb"@.*\n[A-Za-z]+\n", head):
        return "fastq", 0
    if header := re.search(RECORD_HEADER, head):
        if sequence := re.search(rb"(?m)^(?:[A-Z]{25,}|[ACGTUNacgtun]{8,})[ \t]*$", head[: header.start()]):
            line = head.count(b"\n", 0, sequence.start()) + 1
            raise ParseError(source, "a sequence before the first header", line)
        return "fastq" if header[1] else "fasta", header.start()
    if head.lstrip().startswith(b"@"):
        return "fastq", 0
    validate_not_regions(head[:MAX_CHUNK_EXTENSION].decode(errors="replace").split("\n", 50)[:50], source)
    # Only lines that are not sequences can be titles above the column header.
    column_header = re.match(
        rb"(?:(?![A-Z_]+\n|[acgtun]+\n).*\n){0,20}" + b"(?i:%s)" % COLUMN_HEADER, head[:4000]
    )
    return "lines", column_header.end() if column_header else 0


def is_region_list(lines: list[str]) -> bool:
    """Return whether any of `lines` starts like a BED row or a region string."""
    return any(re.match(REGION, line[:200].strip()) for line in lines)


def validate_not_regions(lines: list[str], source: str) -> None:
    """Raise `ParameterError` if `lines`, which were read without a genome, hold regions."""
    if is_region_list(lines):
        raise ParameterError("genome", f"is required: {source} holds regions, not sequences")


class FastxReader:
    """Iterates over a file's chunks as (residues, names, record starts), in buffers that are reused.

    Attributes
    ----------
    format : {"fasta", "fastq", "lines"}
        The detected format.
    notes : list of Note
        Counts the skipped title lines.
    parser : fastx_parser.Parser
        State of the kernel.
    """

    # Unlike dnaio, the kernel accepts title lines and one sequence per line, and makes no object per record.

    def __init__(self, stream: BufferedReader, source: str, allow_modifications: bool = False) -> None:
        self.source = source
        chunks = _read_chunks(stream)
        head = next(chunks, b"")
        self.format, offset = _detect_format(head, source)
        self._chunks = chain([head[offset:]], chunks)
        first_line = head.count(b"\n", 0, offset) + 1
        self.parser = fastx_parser.Parser(
            self.format, _build_byte_classes(self.format, allow_modifications), first_line
        )
        title_count = sum(line.strip()[:1] not in b";#" for line in head[:offset].split(b"\n"))
        message = f"{source}: {format_count(title_count, 'title line')} skipped"
        self.notes = [Note(NoteKind.TITLE, title_count, message)] if title_count else []

    def __iter__(self) -> Iterator[tuple[UInt8Array, UInt8Array, Int64Array]]:
        size = CHUNK_SIZE + MAX_CHUNK_EXTENSION + 1
        residues, names, starts = np.empty(size, np.uint8), np.empty(size, np.uint8), np.empty(size, np.int64)
        for chunk in self._chunks:
            try:
                counts = self.parser.parse_chunk(chunk, residues, names, starts)
            except fastx_parser.FormatError as error:
                raise ParseError(self.source, self._format_error(*error.args), self.parser.line) from None
            yield residues[: counts[0]], names[: counts[1]], starts[: counts[2]]
        if self.parser.is_inside_read:
            raise ParseError(self.source, "the last FASTQ read is truncated", self.parser.line - 1)

    def _format_error(self, code: int, byte: int) -> str:
        if chr(byte) == ">":
            return "'>' inside a sequence: a header must start a line, and a FASTA file must start with one"
        if self.format == "lines" and chr(byte) in string.digits:
            return (
                ERROR_MESSAGES[fastx_parser.INNER_DELIMITER].format("a number")
                + " (gene names need an annotation)"
            )
        return ERROR_MESSAGES[code].format(repr(chr(byte)) if byte < 128 else "a character outside ASCII")


def read_fastx_batches(stream: BufferedReader, source: str, batch_size: float) -> Iterator[RawSequences]:
    """Yield complete records in batches of about `batch_size` residues, which may be infinite.

    A line with a modification mark is copied unchecked: see `RawSequences.validate_characters`.
    """
    reader = FastxReader(stream, source, allow_modifications=True)
    text, names, starts = bytearray(), bytearray(), bytearray()
    previous_residue_count = previous_record_count = 0

    def create_batch(residue_count: int, record_count: int, name_size: int) -> RawSequences:
        offsets = np.append(
            np.frombuffer(starts, np.int64, record_count), previous_residue_count + residue_count
        )
        offsets -= previous_residue_count
        return RawSequences(
            np.frombuffer(text, np.uint8, residue_count),
            offsets,
            PackedNames(bytes(memoryview(names)[:name_size]), record_count, previous_record_count + 1),
            source,
            notes=[] if previous_record_count else reader.notes,
            first_amino_acid_line=reader.parser.first_amino_acid_line or None,
            first_modification_line=reader.parser.first_modification_line or None,
        )

    for new_text, new_names, new_starts in reader:
        text += new_text.data
        names += new_names.data
        starts += new_starts.data
        count = len(starts) // 8
        validate_input_limits(source, len(text), count, len(names))
        if not len(new_starts) or count == 1:
            continue
        # The last record may be incomplete, so it starts the next batch.
        end = int(new_starts[-1]) - previous_residue_count
        if end + count >= batch_size:
            names_end = names.rindex(b"\n", 0, names.rindex(b"\n")) + 1
            batch = create_batch(end, count - 1, names_end)
            text, names, starts = text[end:], names[names_end:], starts[-8:]
            previous_residue_count += end
            previous_record_count += count - 1
            yield batch
            del batch
    if not starts:
        raise ParseError(source, "no sequences")
    yield create_batch(len(text), len(starts) // 8, len(names))
