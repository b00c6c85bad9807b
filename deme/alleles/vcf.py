"""Streaming reader for the first five columns of a VCF file."""

import io
import os
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
lazy from numpy.typing import NDArray

from deme._arrays import Int64Array
from deme.exceptions import ParseError
from deme.io.streams import Input, get_source_name, open_input
from deme.io.table import CategoricalColumn
from deme.kernels import vcf_parser
from deme.notes import Note, NoteKind

COLUMN_NAMES = ["CHROM", "POS", "ID", "REF", "ALT"]
CHUNK_SIZE = 1 << 20  # characters
MAX_LINE_LENGTH = 1 << 28
BASES, NO_CHANGE, SYMBOLIC, OTHER_LINE = range(4)  # the statuses of `vcf_parser.parse_lines`

SKIPPED_ALLELES = frozendict(
    {
        SYMBOLIC: (NoteKind.SKIPPED, "symbolic or ambiguous alternative alleles skipped"),
        NO_CHANGE: (NoteKind.SKIPPED, "alternative alleles skipped that are missing or equal to REF"),
    }
)
REPEATED = NoteKind.DUPLICATES, "repeated records dropped"


class AlleleChunk(NamedTuple):
    """Consecutive variants of a VCF file.

    Attributes
    ----------
    data : bytes
        Their lines.
    rows : structured array of shape (allele_count,)
        One row per alternative allele. ``position`` is the 1-based POS and ``line_index`` is 0-based in the
        file. ``chromosome``, ``id``, ``ref`` and ``alt`` are (start, end) offsets in `data`.
    """

    data: bytes = b""
    rows: NDArray[np.void] = vcf_parser.parse_lines(b"")

    def decode_column(self, name: str, indices: Int64Array | slice = slice(None)) -> CategoricalColumn:
        """Return the text of the field `name` in the rows with these `indices`. Alleles are in upper case."""
        starts, ends = self.rows[name][indices].T
        starts, first_rows, codes = np.unique(starts, return_index=True, return_inverse=True)
        spans = zip(starts.tolist(), ends[first_rows].tolist(), strict=True)
        values = [self.data[start:end].decode() for start, end in spans]
        return CategoricalColumn(list(map(str.upper, values)) if name in ("ref", "alt") else values, codes)


class VcfReader:
    """Reads `source`: a path, ``"-"``, an open file, or the text of a VCF file. The header is optional."""

    def __init__(self, source: Input) -> None:
        is_text = isinstance(source, str) and "\n" in source and not os.path.lexists(source)
        self.source = io.StringIO(str(source)) if is_text else source
        self.name = "calls" if is_text else get_source_name(source)
        self.skip_counts = Counter[tuple[NoteKind, str]]()
        self._line_count = 0
        self._previous_hashes = np.empty(0, np.int64)

    def iterate_chunks(self) -> Iterator[AlleleChunk]:
        """Yield the alleles that consist of bases, in file order. The others are counted."""
        with open_input(self.source) as stream:
            file = io.TextIOWrapper(stream, "utf-8-sig", "replace")
            while text := file.read(CHUNK_SIZE):
                line_end = file.readline(MAX_LINE_LENGTH)
                if len(line_end) == MAX_LINE_LENGTH:
                    raise ParseError(
                        self.name, f"a line is longer than the limit of {MAX_LINE_LENGTH:,} characters"
                    )
                chunk = self._parse_lines(f"{(text + line_end).removesuffix('\n')}\n".encode())
                if len(chunk.rows):
                    yield chunk
        if not self._line_count:
            raise ParseError(self.name, "the file is empty: expected VCF")

    def get_notes(self) -> list[Note]:
        """Return one note for each entry in `skip_counts`."""
        counts = self.skip_counts.items()
        return [
            Note(kind, count, f"{self.name}: {text}: {count:,}") for (kind, text), count in counts if count
        ]

    def _parse_lines(self, data: bytes) -> AlleleChunk:
        # A Python object per record, as from str.split or a VCF library, doubles the time of the command.
        rows = vcf_parser.parse_lines(data)
        rows["line_index"] += self._line_count
        self._line_count += data.count(b"\n")
        is_record = rows["status"] != OTHER_LINE
        for line_index, (start, end) in rows[["line_index", "id"]][~is_record].tolist():
            self._validate_header_line(data[start:end].decode(), line_index + 1)

        # Comparing with the previous chunk too finds every repeated record of a sorted file.
        lines = np.append(np.full(len(self._previous_hashes), -1), rows["line_index"])
        hashes = np.append(self._previous_hashes, rows["record_hash"])
        _, first_rows, codes = np.unique(hashes, return_index=True, return_inverse=True)
        is_repeated = (lines[first_rows[codes]] != lines)[len(self._previous_hashes) :] & is_record
        self._previous_hashes = rows["record_hash"][is_record]
        self.skip_counts[REPEATED] += len(set(rows["line_index"][is_repeated].tolist()))
        for status, key in SKIPPED_ALLELES.items():
            self.skip_counts[key] += int(np.count_nonzero((rows["status"] == status) & ~is_repeated))
        return AlleleChunk(data, rows.compress((rows["status"] == BASES) & ~is_repeated))

    def _validate_header_line(self, line: str, line_number: int) -> None:
        """Raise `ParseError` unless `line` is blank, a comment or the column names of VCF."""
        cells = line.replace('"', "").upper().split(None, 5)[:5]
        if cells and cells[0].lstrip("#") == COLUMN_NAMES[0]:
            if cells[1:] == COLUMN_NAMES[1:]:
                return
        elif not cells or cells[0].startswith("#"):
            return
        message = f"expected the VCF columns {' '.join(COLUMN_NAMES)}, with an integer POS and bases in REF"
        raise ParseError(self.name, f"{message}, not {line.strip()[:60]!r}", line_number)
