"""Sequences before encoding: alphabet detection, and conversion to residue codes."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np

from deme._arrays import Int64Array, UInt8Array
from deme.core.alphabets import DNA, PROTEIN, RNA, Alphabet
from deme.core.regions import Regions
from deme.core.sequences import Sequences
from deme.exceptions import ParseError
from deme.kernels import fastx_parser
from deme.notes import Note, NoteKind, format_count

MAX_RESIDUE_COUNT = 2_000_000_000
MAX_SEQUENCE_COUNT = 25_000_000
PROTEIN_ONLY_RESIDUES = "EFIJLOPQZ"  # the letters that are not IUPAC nucleotide codes, except X
PADDING = "_-."
SEQUENCE_CHARACTERS = string.ascii_letters + PADDING + "*"
BRACKETS = r"\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\]|\{[^{}]*\}"  # regex of a modification such as (ph)
# Letters that are all IUPAC nucleotide codes are read as protein if reading them as nucleotides would
# make this fraction unknown. Runs of N, which are gaps or masks, are not counted.
MAX_AMBIGUOUS_FRACTION = 0.25
MAX_ISOLATED_N_FRACTION = 1 / 3  # the same, if N is the only ambiguity code
ALPHABET_SAMPLE_SIZE = 1 << 20
KERNEL_CHUNK_SIZE = 1 << 25  # bytes per kernel call, which bounds the latency of a signal


def validate_input_limits(source: str, residue_count: int, sequence_count: int, name_size: int = 0) -> None:
    """Raise `ParseError` if a count, or the size of the names in bytes, exceeds its limit."""
    for count, maximum, unit in (
        (residue_count, MAX_RESIDUE_COUNT, "residues"),
        (sequence_count, MAX_SEQUENCE_COUNT, "sequences"),
        (name_size, MAX_RESIDUE_COUNT, "bytes of names"),
    ):
        if count > maximum:
            raise ParseError(source, f"more than the limit of {maximum:,} {unit}: use a sample")


@dataclass(eq=False, repr=False)
class RawSequences:
    """Records whose residues are still ASCII characters.

    Attributes
    ----------
    text : ndarray of uint8, shape (residue_count,)
        Concatenated sequences.
    offsets : ndarray of int64, shape (sequence_count + 1,)
        CSR offsets into `text`.
    names, source, notes, regions
        As in `Sequences`.
    residue_source : str
        The file that holds the residues if it is not `source`: for regions, the genome.
    first_amino_acid_line, first_modification_line : int or None
        In a sequence file, the first line with one of `PROTEIN_ONLY_RESIDUES`, and with a mark.
    line_numbers : ndarray of int64 or None
        In a table file, the line of each record.
    record_indices : ndarray of int64 or None
        The input record that each record derives from, or None if they correspond one to one.
    """

    text: UInt8Array
    offsets: Int64Array
    names: Sequence[str]
    source: str
    residue_source: str = ""
    notes: list[Note] = field(default_factory=list)
    regions: Regions | None = None
    first_amino_acid_line: int | None = None
    first_modification_line: int | None = None
    line_numbers: Int64Array | None = None
    record_indices: Int64Array | None = None

    @cached_property
    def _byte_counts(self) -> Int64Array:
        counts = np.zeros(256, np.int64)
        for start in range(0, len(self.text), KERNEL_CHUNK_SIZE):
            counts += fastx_parser.count_bytes(self.text[start : start + KERNEL_CHUNK_SIZE])
        return counts

    def count_characters(self, characters: str) -> int:
        """Return the number of occurrences of `characters` and of their lower-case forms."""
        return int(self._byte_counts[list(set((characters + characters.lower()).encode()))].sum())

    @property
    def has_lowercase(self) -> bool:
        """Whether any letter is in lower case."""
        return bool(self._byte_counts[ord("a") : ord("z") + 1].any())

    @property
    def has_invalid_characters(self) -> bool:
        """Whether `text` holds anything but `SEQUENCE_CHARACTERS`, such as a modification mark."""
        return self.count_characters(SEQUENCE_CHARACTERS) < len(self.text)

    @property
    def is_clearly_nucleotide(self) -> bool:
        """Whether A, C, G, T and U are too frequent for a protein of this length."""
        base_count = self.count_characters("ACGTU")
        letter_count = self.count_characters(string.ascii_uppercase) - self.count_characters("NX")
        return base_count >= 20 and base_count >= 0.9 * letter_count and not self._has_excess_ambiguity

    @cached_property
    def _has_excess_ambiguity(self) -> bool:
        """Whether too many letters, apart from runs of N, would be unknown as nucleotides."""
        base_count, ambiguous_count = self.count_characters("ACGTU"), self.count_characters("RYSWKMBDHV")
        n_count = self.count_characters("N")
        limit = MAX_AMBIGUOUS_FRACTION if ambiguous_count else MAX_ISOLATED_N_FRACTION
        if n_count and ambiguous_count + n_count >= limit * (base_count + ambiguous_count + n_count):
            sample = self.text[:ALPHABET_SAMPLE_SIZE].tobytes().upper()
            isolated_count = re.sub(rb"N{4,}", b"", sample).count(b"N")
            n_count = n_count * isolated_count // max(sample.count(b"N"), 1)
        unknown_count = ambiguous_count + n_count
        is_sufficient = ambiguous_count > 0 or base_count >= 20  # a few short strings prove nothing
        return is_sufficient and unknown_count >= limit * (base_count + unknown_count)

    @cached_property
    def alphabet(self) -> Alphabet:
        """The alphabet that is detected from the residue counts."""
        is_protein = self.count_characters(PROTEIN_ONLY_RESIDUES) or self._has_excess_ambiguity
        if is_protein and not self.is_clearly_nucleotide:
            return PROTEIN
        return RNA if self.count_characters("U") > self.count_characters("T") else DNA

    def create_detection_notes(self) -> list[Note]:
        """Return a note if protein was detected although every letter is also a nucleotide code."""
        if self.alphabet != PROTEIN or self.count_characters(PROTEIN_ONLY_RESIDUES):
            return []
        count = self.count_characters("NRYSWKMBDHV")
        message = f"{self.source}: read as protein, since {count:,} letters would be unknown as nucleotides"
        return [Note(NoteKind.ALPHABET, count, message)]

    def decode_strings(self) -> list[str]:
        """Return each record as a string."""
        text = self.text.tobytes().decode("latin-1")
        return [text[start:end] for start, end in pairwise(self.offsets.tolist())]

    def validate_characters(self) -> None:
        """Raise `ParseError` for the first character that is not one of `SEQUENCE_CHARACTERS`."""
        if self.has_invalid_characters:
            match = re.search(b"[^%s]" % re.escape(SEQUENCE_CHARACTERS.encode()), self.text.data)
            assert match is not None
            character = repr(match[0].decode()) if match[0].isascii() else "a character outside ASCII"
            message = f"{character} is not a sequence letter"
            raise self._create_error(match.start(), message, self.first_modification_line)

    def encode_sequences(self, alphabet: Alphabet, mask_lowercase: bool) -> Sequences:
        """Return the encoded sequences. The codes overwrite `text`, so this can be called only once."""
        if alphabet.is_nucleotide and self.count_characters(PROTEIN_ONLY_RESIDUES):
            raise self._create_alphabet_error(alphabet)
        table = alphabet.build_code_table()
        lowercase = slice(ord("a"), ord("z") + 1)
        padding_count = self.count_characters(PADDING)
        unknown_count = int(self._byte_counts[table == alphabet.size].sum()) - padding_count
        masked_count = int(self._byte_counts[lowercase].sum()) if mask_lowercase else 0
        empty_count = int(np.count_nonzero(self.offsets[1:] == self.offsets[:-1]))
        notes = self.notes + [
            Note(kind, count, f"{self.source}: {format_count(count, noun)} {action}")
            for kind, count, noun, action in (
                (NoteKind.PADDING, padding_count, "padding or gap character", "kept as unknown residues"),
                (NoteKind.UNKNOWN_RESIDUES, unknown_count, "unknown residue", "kept; no site spans one"),
                (NoteKind.MASKED, masked_count, "lower-case residue", "masked"),
                (NoteKind.EMPTY, empty_count, "sequence", "without residues"),
            )
            if count
        ]
        if mask_lowercase:
            table[lowercase] = alphabet.size
        for start in range(0, len(self.text), KERNEL_CHUNK_SIZE):
            fastx_parser.translate_bytes(self.text[start : start + KERNEL_CHUNK_SIZE], table)
        return Sequences(
            alphabet,
            self.text,
            self.offsets,
            self.names,
            source=self.source,
            regions=self.regions,
            notes=tuple(notes),
            padding_count=padding_count,
        )

    def _create_alphabet_error(self, alphabet: Alphabet) -> ParseError:
        residues = [residue for residue in PROTEIN_ONLY_RESIDUES if self.count_characters(residue)]
        advice = (
            "if this is protein, set alphabet to protein" if self.is_clearly_nucleotide else "is it protein?"
        )
        message = f"letters that are not {alphabet.name.upper()} ({', '.join(residues)}): {advice}"
        if self.residue_source:
            return ParseError(self.residue_source, message)
        match = re.search(b"(?i)[%s]" % PROTEIN_ONLY_RESIDUES.encode(), self.text.data)
        assert match is not None
        return self._create_error(match.start(), message, self.first_amino_acid_line)

    def _create_error(self, position: int, message: str, line: int | None) -> ParseError:
        """Return an error at `line` if that is known, and otherwise at the record that holds `position`."""
        record_number = int(np.searchsorted(self.offsets, position, "right"))
        if self.line_numbers is not None:
            line = int(self.line_numbers[record_number - 1])
        return ParseError(self.source, message, line, None if line else record_number)
