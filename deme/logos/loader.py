"""Conversion of files and Python objects to labelled matrices."""

import io
import math
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from deme._arrays import Float64Array, UInt8Array
from deme.core.alphabets import get_alphabet
from deme.core.motifs import Motif
from deme.core.sequences import Sequences
from deme.exceptions import ParseError
from deme.io.foreign_objects import get_frame_columns, get_frame_index, is_biopython, is_frame
from deme.logos.labeled_matrix import (
    POSITION_HEADERS,
    LabeledMatrix,
    ReadHints,
    orient_table,
    parse_labels,
    validate_shape,
)
from deme.motif_io.detection import is_motif_text
from deme.notes import NoteKind, format_count
lazy from deme.io.delimited import convert_rows
lazy from deme.io.paths import is_directory
lazy from deme.io.peptide_alignment import find_common_length
lazy from deme.io.sequence_loader import read_sequences
lazy from deme.io.sequence_table import has_sequence_header
lazy from deme.io.streams import get_source_name, read_text
lazy from deme.logos.signatures import are_channels, convert_signatures, parse_signature_table
lazy from deme.logos.table_parser import parse_table, split_table, validate_table_size
lazy from deme.motif_io.api import load_motifs
lazy from deme.motif_io.jaspar import is_jaspar_name

MAX_FILE_SIZE = 1 << 30
RESIDUE_CHUNK_SIZE = 1 << 22
DETECTION_CHARACTER_COUNT, DETECTION_LINE_COUNT = 1 << 16, 200
# Residues and gaps, with optional modification marks such as S(ph), S[+80] and S#.
SEQUENCE_LINE_PATTERN = r"""[ \t"]*(?:[A-Za-z*#@._-]|\([^\t;]*?\)|\[[^\]>]*\])++[ \t",;]*"""


def load_matrices(source: Any, role: str, hints: ReadHints) -> list[LabeledMatrix]:
    """Return the matrix of `source`, or one matrix per motif or signature. A result may have none.

    Parameters
    ----------
    source : object
        Any input of `logo`.
    role : str
        Name of a Python object in messages.
    hints : ReadHints
        What is known about `source`. A nucleotide alphabet also selects between T and U.
    """
    matrices = _convert_source(source, role, hints)
    if hints.alphabet is None or hints.foreground_symbols or not get_alphabet(hints.alphabet).is_nucleotide:
        return matrices
    renamed = dict.fromkeys("TU", get_alphabet(hints.alphabet).residues[3])
    return [
        matrix._replace(symbols=tuple(renamed.get(symbol, symbol) for symbol in matrix.symbols))
        for matrix in matrices
    ]


def _convert_source(source: Any, role: str, hints: ReadHints) -> list[LabeledMatrix]:
    if isinstance(source, str | os.PathLike) or hasattr(source, "read"):
        return _read_file(source, hints)
    if is_frame(source):
        return _convert_frame(source, role, hints)
    if isinstance(source, Motif) or is_biopython(source, "motifs"):
        return _convert_motifs(source, hints)
    if isinstance(getattr(source, "motifs", None), tuple):  # a Result, whose module imports this package
        return _convert_motifs(source.motifs, hints) if source.motifs else []
    if isinstance(source, Sequences):
        return [_count_residues(source, hints)]
    if not isinstance(source, Iterable) or getattr(source, "ndim", 1) == 0:
        raise ParseError(role, f"expected a file, a table, sequences or a motif, not {type(source).__name__}")

    symbols, title = None, str(getattr(source, "name", None) or "")
    if hasattr(source, "items"):  # a dict or a Series
        pairs = list(source.items())
        symbols, source = parse_labels([key for key, _ in pairs]), [value for _, value in pairs]
    items = source if isinstance(source, np.ndarray) else list(source)
    if not len(items):
        raise ParseError(role, "empty")
    if isinstance(items[0], Motif):
        return _convert_motifs(items, hints)
    if isinstance(items[0], str | bytes) or hasattr(items[0], "reverse_complement"):
        return [_count_residues(items, hints)]
    if isinstance(items[0], Mapping):
        raise ParseError(role, "expected a list of numbers for each symbol, or a DataFrame")
    return _convert_array(items, symbols, title, role, hints)


def _read_file(source: Any, hints: ReadHints) -> list[LabeledMatrix]:
    if is_jaspar_name(source) or is_directory(source):
        return _convert_motifs(source, hints)
    name, text = get_source_name(source), read_text(source, MAX_FILE_SIZE)
    has_motifs = is_motif_text(text)
    if not has_motifs and not _is_sequence_text(text):
        table = split_table(text, name)
        return parse_signature_table(table) or [parse_table(table, hints)]
    buffer = io.BytesIO(text.encode())  # a pipe cannot be read twice
    buffer.name = name
    return _convert_motifs(buffer, hints) if has_motifs else [_count_residues(buffer, hints)]


def _is_sequence_text(text: str) -> bool:
    """Return whether `text` starts like FASTA, FASTQ, one sequence per line or a table of sequences."""
    lines = text[:DETECTION_CHARACTER_COUNT].split("\n", DETECTION_LINE_COUNT)[:DETECTION_LINE_COUNT]
    lines = [line for line in lines if line.strip()]
    sequence_count = sum(bool(re.fullmatch(SEQUENCE_LINE_PATTERN, line)) for line in lines)
    has_records = any(line.lstrip()[0] in ">@" for line in lines)
    return has_records or sequence_count > len(lines) / 2 or has_sequence_header(lines[:1])


def _convert_motifs(source: Any, hints: ReadHints) -> list[LabeledMatrix]:
    motifs, notes = load_motifs(source, hints.alphabet)
    return [
        LabeledMatrix(
            values=motif.probabilities * (motif.sites or 1),
            symbols=tuple(motif.alphabet.residues),
            positions=None,
            source=f"motif {motif.name}",
            title=f"{motif.name} {motif.alias}".strip(),
            is_counts=bool(motif.sites),
            notes=tuple(notes),
            motif=motif,
        )
        for motif in motifs
    ]


def _count_residues(source: Any, hints: ReadHints) -> LabeledMatrix:
    """Return the counts per position. A background of other lengths gives one row: its composition."""
    sequences = read_sequences(source, alphabet=hints.alphabet)
    name, lengths, alphabet = sequences.source, sequences.lengths, sequences.alphabet
    if not len(sequences.codes):
        raise ParseError(name, "no residues")
    width = find_common_length(lengths) or 0
    is_pooled = not width or (bool(hints.foreground_symbols) and width != hints.foreground_width)
    is_aligned = lengths == width
    unaligned_count = len(lengths) - int(is_aligned.sum())
    if is_pooled and not hints.foreground_symbols:
        index = int(np.argmax(lengths != lengths[0]))
        raise ParseError(
            name,
            f"the sequences must be aligned, but the first has {lengths[0]} residues "
            f"and number {index + 1} has {lengths[index]}",
        )
    validate_shape(name, 1 if is_pooled else width, alphabet.size)
    if is_pooled:
        rows = sequences.codes[:, None]
    else:
        codes = sequences.codes[np.repeat(is_aligned, lengths)] if unaligned_count else sequences.codes
        rows = codes.reshape(-1, width)
    values = _count_columns(rows, alphabet.size)
    occupancy = values.sum(1, keepdims=True) / len(rows)
    matrix = LabeledMatrix(values, tuple(alphabet.residues), None, name, "", True, sequences.notes, occupancy)
    if is_pooled:
        message = (
            f"not all of length {hints.foreground_width}, so their composition applies to every position"
        )
        return matrix._replace(occupancy=1.0).add_note(NoteKind.COMPOSITION, message)
    if unaligned_count:
        message = f"{format_count(unaligned_count, 'sequence')} omitted whose length is not {width}"
        return matrix.add_note(NoteKind.DROPPED, message, unaligned_count)
    return matrix


def _count_columns(rows: UInt8Array, alphabet_size: int) -> Float64Array:
    """Return the count of each residue in each column of `rows`, shape (width, alphabet_size)."""
    width = rows.shape[1]
    offsets, chunk_size = np.arange(width) * (alphabet_size + 1), RESIDUE_CHUNK_SIZE // width
    counts = np.zeros(width * (alphabet_size + 1))
    for first in range(0, len(rows), chunk_size):
        counts += np.bincount((rows[first : first + chunk_size] + offsets).ravel(), minlength=len(counts))
    return counts.reshape(width, -1)[:, :alphabet_size]


def _convert_frame(frame: Any, role: str, hints: ReadHints) -> list[LabeledMatrix]:
    if has_sequence_header(["\t".join(map(str, getattr(frame, "column_names", frame.columns)))]):
        return [_count_residues(frame, hints)]
    validate_table_size(role, math.prod(frame.shape))
    (names, columns), index = get_frame_columns(frame), get_frame_index(frame)
    row_labels = _parse_axis(index, getattr(frame, "index", None))
    header, rows = ["", *names], zip(row_labels or [""] * len(frame), *columns, strict=True)
    if signatures := parse_signature_table(convert_rows([header, *rows], role)):
        return signatures
    if names and str(names[0]).lower() in POSITION_HEADERS:
        row_labels, names, columns = parse_labels(columns[0]), names[1:], columns[1:]
    try:
        values = np.array(columns, float).reshape(len(names), len(frame)).T
    except TypeError, ValueError:
        raise ParseError(role, "the DataFrame must hold numbers, with any labels in its index") from None
    is_transposed = str(getattr(frame.columns, "name", None)).lower() in POSITION_HEADERS
    column_labels, orientation = _parse_axis(names, frame.columns), "columns" if is_transposed else "rows"
    return [orient_table(values, row_labels, column_labels, role, hints, orientation)]


def _parse_axis(labels: list[Any] | None, axis: Any) -> tuple[str, ...] | None:
    """Return `labels` as strings, or None if `axis` is the default numbering of pandas."""
    is_default = type(axis).__name__ == "RangeIndex" and axis.name is None and axis.start == 0
    return None if labels is None or is_default else parse_labels(labels)


def _convert_array(
    items: Any, symbols: tuple[str, ...] | None, title: str, role: str, hints: ReadHints
) -> list[LabeledMatrix]:
    try:
        values = np.array(items, float)
    except TypeError, ValueError, OverflowError:
        raise ParseError(role, "expected rows of numbers, all of one length") from None
    if values.ndim > 2:
        raise ParseError(role, f"expected a vector or a matrix, not {values.ndim} dimensions")
    if symbols and are_channels(symbols):
        values = values.reshape(len(symbols), -1)
        return convert_signatures(symbols, values, [title] * values.shape[1], role)
    if symbols:
        matrix = LabeledMatrix(np.atleast_2d(values.T), symbols, None, role)
    else:
        matrix = orient_table(np.atleast_2d(values), None, None, role, hints, "rows")
    return [matrix._replace(is_counts=np.asarray(items).dtype.kind in "iu")]
