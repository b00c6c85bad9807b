"""Tables and DataFrames that hold a column of sequences."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from deme._arrays import compute_offsets
from deme.exceptions import ParseError
from deme.io.delimited import DelimitedTable, normalize_column_name, parse_delimited, split_line
from deme.io.fastx import validate_not_regions
from deme.io.names import PackedNames
from deme.io.python_objects import concatenate_strings
from deme.io.raw_sequences import BRACKETS, RawSequences, validate_input_limits
from deme.kernels import delimited_parser
from deme.notes import Note, NoteKind, format_count
lazy from deme.io.frame_table import FrameTable

type InputTable = DelimitedTable | FrameTable

SAMPLE_ROW_COUNT = 200
# Normalized names of a column of sequences, from the most to the least preferred.
SEQUENCE_COLUMN_NAMES = (
    r"sequence_?window|site_\+/_\d+_aa|.*flanking_?(?:region|sequence)",
    r".*(?:modified|annotated)_?(?:sequence|peptide)",
    r"seqs?|sequences?",
    r"(?!.*_(?:id|name|length|type|count)s?$)(?:.*_)?(?:seq|[a-z]*sequence|peptide|\d*k?mer)s?(?:_.*)?",
)
NAME_COLUMN_NAMES = r"(?:seq|sequence|probe|peak|peptide|oligo|element|region)?_?(?:name|id)s?"
# These have a name and part of a sequence on each line.
INTERLEAVED_ALIGNMENT = rb"CLUSTAL|MUSCLE \(|# STOCKHOLM| *\d+ +\d+\s*\n"
MISSING_SEQUENCES = ("NA", "N/A", "#N/A", "NaN", "nan", "None")


def has_sequence_header(lines: list[str]) -> bool:
    """Return whether one of `lines` names a column of sequences, and none a column of coordinates."""
    rows = [[normalize_column_name(cell) for cell in split_line(line)] for line in lines]
    return any(_is_sequence_header(row) and not any(name.endswith("start") for name in row) for row in rows)


def parse_sequence_table(data: bytes, source: str) -> tuple[DelimitedTable, int]:
    """Parse a table, with or without a header. Return it and the index of its column of sequences."""
    if re.match(INTERLEAVED_ALIGNMENT, data):
        raise ParseError(source, "an alignment in blocks (Clustal, Stockholm or PHYLIP): save it as FASTA", 1)
    table = parse_delimited(data, source, is_header=_is_sequence_header)
    column = _select_sequence_column(table)
    # A word in a title, or a value, can resemble the name of a column of sequences.
    if table.header and table.row_count and (column is None or not _rank_column_name(table.header[column])):
        table = parse_delimited(data, source)
        column = _select_sequence_column(table)
    if column is None:
        validate_not_regions(data[: 1 << 16].decode(errors="replace").splitlines()[:100], source)
        raise _create_missing_column_error(table)
    if not table.header:
        table = _detect_header(table, column, data)
    table.validate_row_lengths()
    return table, column


def convert_sequence_frame(frame: Any, source: str) -> tuple[FrameTable, int]:
    """Return a DataFrame as a table, and the index of its column of sequences."""
    table = FrameTable(frame, source)
    column = _select_sequence_column(table)
    if column is None and (row_names := table.get_row_names()) and _is_clearly_sequence(row_names[0]):
        table = FrameTable(frame.reset_index(), source)  # only pandas has row names
        column = _select_sequence_column(table)
    if column is None:
        first_row = [cell for index in range(table.column_count) for cell in table.get_column(index, 1)]
        validate_not_regions(["\t".join(first_row)], source)
        raise _create_missing_column_error(table)
    return table, column


def extract_sequences(table: InputTable, column: int, batch_size: float) -> Iterator[RawSequences]:
    """Yield one record per row, in batches of about `batch_size` residues. A missing sequence is empty."""
    name_column = _select_name_column(table, column)
    notes = table.notes
    if sum(_rank_column(table, index) is not None for index in range(table.column_count)) > 1:
        message = f"{table.source}: sequences read from column {_get_column_name(table, column)}"
        notes.append(Note(NoteKind.COLUMNS, 1, message))
    if not isinstance(table, DelimitedTable):
        names = table.get_row_names() if name_column is None else table.get_column(name_column)
        yield _convert_cells(table.get_column(column), _fill_names(names, table.row_count), table, 0, notes)
        return
    starts, ends = table.get_cell_spans(column)
    lengths = ends - starts
    all_offsets = compute_offsets(lengths)
    batch_starts = np.arange(0, all_offsets[-1] or 1, min(batch_size, 1 << 62))
    first_rows = [
        row for row in dict.fromkeys(all_offsets.searchsorted(batch_starts).tolist()) if row < len(lengths)
    ]
    for first_row, end_row in zip(first_rows, [*first_rows[1:], table.row_count], strict=True):
        rows, count = slice(first_row, end_row), end_row - first_row
        offsets = all_offsets[first_row : end_row + 1] - all_offsets[first_row]
        validate_input_limits(table.source, offsets[-1], count)
        name_data = b"\n" * count if name_column is None else table.join_column(name_column, rows)
        text = np.frombuffer(
            delimited_parser.join_spans(table.data, starts[rows], ends[rows], False), np.uint8
        )
        batch = RawSequences(text, offsets, PackedNames(name_data, count, first_row + 1), table.source)
        batch.notes, batch.line_numbers = [] if first_row else notes, table.line_numbers[rows]
        if _has_missing_cells(batch) or batch.has_invalid_characters:
            cells = [cell.strip() for cell in batch.decode_strings()]
            batch = _convert_cells(cells, batch.names, table, first_row, batch.notes)
        yield batch


def _has_missing_cells(batch: RawSequences) -> bool:
    """Return whether any record is one of `MISSING_SEQUENCES`, which would pass for a short sequence."""
    rows = np.flatnonzero(np.diff(batch.offsets) <= max(map(len, MISSING_SEQUENCES)))
    lines = delimited_parser.join_spans(batch.text, batch.offsets[rows], batch.offsets[rows + 1], True)
    return not set(lines.decode("latin-1").split()).isdisjoint(MISSING_SEQUENCES)


def _convert_cells(
    cells: list[str], names: Sequence[str], table: InputTable, first_row: int, notes: list[Note]
) -> RawSequences:
    # MaxQuant lists one sequence window for each protein of a group.
    if list_count := sum(";" in cell for cell in cells):
        message = f"{table.source}: first sequence used in {format_count(list_count, 'cell')} with several"
        notes = [*notes, Note(NoteKind.DROPPED, list_count, message)]
    cells = ["" if cell in MISSING_SEQUENCES else "".join(cell.partition(";")[0].split()) for cell in cells]
    batch = concatenate_strings(cells, names, table.source)
    batch.notes = notes
    if isinstance(table, DelimitedTable):
        batch.line_numbers = table.line_numbers[first_row:]
    return batch


def _fill_names(names: list[str] | None, count: int) -> Sequence[str]:
    if names is None:
        return PackedNames(b"\n" * count, count)
    return [name or f"seq{number}" for number, name in enumerate(names, 1)]


def _get_column_name(table: InputTable, column: int) -> str:
    return table.header[column] if table.header and table.header[column] else str(column + 1)


def _rank_column_name(name: str) -> int:
    """Return 0 unless `name` denotes sequences, and otherwise a greater value for a more preferred name."""
    if not any(map(str.isalpha, name[:100])):  # most cells of a data row
        return 0
    name = normalize_column_name(name[:100])
    matches = [re.fullmatch(pattern, name) for pattern in SEQUENCE_COLUMN_NAMES]
    return next((len(matches) - index for index, match in enumerate(matches) if match), 0)


def _is_sequence_header(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(_rank_column_name, cells))


def _get_residues(cell: str) -> str:
    """Return `cell` without modification marks if it could be a sequence, and otherwise ``""``."""
    residues = re.sub(rf"{BRACKETS}|;.*|(?<=[A-Z])(?:[#@^]|[+-]\d+\.\d+)|[./]\d$", "", cell[:1000])
    return residues if re.fullmatch(r"[A-Za-z_.*-]+", residues) else ""


def _is_clearly_sequence(cell: str) -> bool:
    residues = _get_residues(cell)
    is_mostly_uppercase = 2 * sum(map(str.isupper, residues)) > len(residues.strip("_"))
    return len(residues) >= 6 and (is_mostly_uppercase or not residues.lower().strip("acgtun"))


def _rank_column(table: InputTable, column: int) -> tuple[bool, int] | None:
    """Return None if a column does not hold sequences, and otherwise a key that ranks it."""
    name_rank = _rank_column_name(table.header[column]) if table.header else 0
    cells = table.get_column(column, SAMPLE_ROW_COUNT)
    cells = [cell for cell in cells if cell and cell not in MISSING_SEQUENCES]
    if not cells or not any(map(_get_residues, cells[-20:])):
        return None
    # The margin allows for a header and titles that have not been recognised yet.
    is_clear = sum(map(_is_clearly_sequence, cells)) >= max(1, 0.9 * len(cells) - 3, len(cells) / 2)
    if name_rank and (is_clear or sum(bool(_get_residues(cell)) for cell in cells) >= 0.8 * len(cells)):
        return is_clear, name_rank
    is_varied = len(set(cells)) > min(len(cells) / 2, 20) or max(map(len, cells)) >= 20
    return (True, 0) if is_clear and is_varied else None


def _select_sequence_column(table: InputTable) -> int | None:
    ranks = {column: rank for column in range(table.column_count) if (rank := _rank_column(table, column))}
    best = [column for column, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1:
        names = " and ".join(_get_column_name(table, column) for column in best[:2])
        message = f"columns {names} both hold sequences: name the one to use 'sequence'"
        raise ParseError(table.source, message)
    return best[0] if best else None


def _detect_header(table: DelimitedTable, column: int, data: bytes) -> DelimitedTable:
    """Return the table with the line above its first sequence as the header, if that has enough cells."""
    cells = table.get_column(column, SAMPLE_ROW_COUNT)
    first_row = next(row for row, cell in enumerate(cells) if _is_clearly_sequence(cell))
    first_line, row = table.line_numbers[first_row], table.get_row(first_row)
    lines = [
        split_line(text.lstrip("# "), table.delimiter)
        for line, text in table.comments
        if line == first_line - 1
    ]
    if not lines and not first_row:
        return table
    header = lines[0] if lines else table.get_row(first_row - 1)
    names = [name for name in header if name]
    has_numbers = any(re.fullmatch(r"[-+\d.,e]*\d", name) for name in names)
    is_header = len(names) > 1 and len(header) >= len(row) - 1 and not has_numbers
    return parse_delimited(
        data,
        table.source,
        is_header=lambda cells: is_header and [cell for cell in cells if cell] == names,
        is_data=lambda cells: len(cells) > column and _get_residues(cells[column]),
        delimiter=table.delimiter,
    )


def _select_name_column(table: InputTable, sequence_column: int) -> int | None:
    """Return a column that is named as an identifier, or else the first if it holds distinct text."""
    for column, name in enumerate(table.header):
        if column != sequence_column and re.fullmatch(NAME_COLUMN_NAMES, normalize_column_name(name)):
            return column
    cells = table.get_column(0, SAMPLE_ROW_COUNT)
    is_row_names = bool(table.header) and not table.header[0]
    is_text = any(re.search(r"[^-+\d.,eE]", cell) for cell in cells if cell not in MISSING_SEQUENCES)
    return 0 if sequence_column and (is_row_names or (is_text and 2 * len(set(cells)) > len(cells))) else None


def _create_missing_column_error(table: InputTable) -> ParseError:
    if not table.row_count:
        return ParseError(table.source, "no sequences")
    message = "a table without a column of sequences: name it 'sequence', or for regions pass a genome"
    return ParseError(table.source, f"{message}, and for genes also an annotation")
