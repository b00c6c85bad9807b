"""Parser for text tables of counts, probabilities or scores, with positions in rows or in columns."""

import re
from collections.abc import Sequence
from itertools import pairwise

from deme._arrays import Float64Array
from deme.exceptions import ParseError
from deme.io.delimited import DelimitedTable, parse_delimited, split_line
from deme.io.numeric_text import NumberError, is_missing, is_number, parse_numbers
from deme.logos.labeled_matrix import (
    DEFAULT_SYMBOLS,
    MAX_CELL_COUNT,
    POSITION_HEADERS,
    SYMBOL_HEADERS,
    LabeledMatrix,
    ReadHints,
    detect_alphabet,
    orient_table,
)
from deme.notes import NoteKind, format_count

TOTAL_LABELS = ("total", "totals", "sum")
# The axis of positions that the name of the label column implies.
HEADER_ORIENTATIONS = dict.fromkeys(POSITION_HEADERS, "rows") | dict.fromkeys(SYMBOL_HEADERS, "columns")
# A table may have more cells than a logo: labels, empty cells and further signatures.
MAX_TABLE_CELL_COUNT, MAX_MEAN_CELL_LENGTH = 3 * MAX_CELL_COUNT, 25


def validate_table_size(source: str, cell_count: int) -> None:
    """Raise `ParseError` if a table of `cell_count` cells is too large to parse for a logo."""
    if cell_count > MAX_TABLE_CELL_COUNT:
        raise ParseError(
            source, f"larger than the limit of {MAX_TABLE_CELL_COUNT:,} cells for a logo's table"
        )


def split_table(text: str, source: str) -> DelimitedTable:
    """Return the cells of `text`, with any header as a row. `source` names the input in messages."""
    validate_table_size(source, max(len(text) // MAX_MEAN_CELL_LENGTH, sum(map(text.count, ",;\t\n"))))
    return parse_delimited(text.replace("\N{MINUS SIGN}", "-"), source)


def parse_cells(
    table: DelimitedTable, rows: list[list[str]], row_indices: list[int], column_indices: list[int]
) -> Float64Array:
    """Return the selected cells of `rows`, the rows of `table`, as a matrix. ``25%`` is 0.25."""
    cells = [rows[row][column] for row in row_indices for column in column_indices]
    try:
        values = parse_numbers([cell.removesuffix("%").strip() for cell in cells], "count", table.delimiter)
    except NumberError as error:
        raise table.create_error(row_indices[error.index // len(column_indices)], error.message) from None
    values[[cell.endswith("%") for cell in cells]] /= 100
    return values.reshape(len(row_indices), len(column_indices))


def parse_table(table: DelimitedTable, hints: ReadHints) -> LabeledMatrix:
    """Return the matrix in a result of `split_table`, without title lines and rows or columns of totals.

    `hints` is passed to `orient_table`.
    """
    source = table.source
    header, rows, title_count = _split_header(table)
    columns = _select_columns(header, rows)
    # A column of remarks has a name of several characters, text, and no number.
    text_columns = [
        index
        for index in columns[1:]
        if header
        and len(header[index]) > 1
        and any(_is_text(row[index]) for row in rows)
        and not any(has_number_syntax(row[index]) for row in rows)
    ]
    columns = [index for index in columns if index not in text_columns]

    data_columns = [index for index in columns if not header or header[index].lower() not in TOTAL_LABELS]
    data_rows = [
        index
        for index, row in enumerate(rows)
        if data_columns and row[data_columns[0]].lower() not in TOTAL_LABELS
    ]
    if not data_rows:
        raise ParseError(source, "no rows of numbers")
    total_count = len(rows) - len(data_rows) + len(columns) - len(data_columns)

    names = tuple(header[index] for index in data_columns) if header else None
    labels = tuple(rows[index][data_columns[0]] for index in data_rows)
    has_labels = _has_row_labels(labels, names)
    values = parse_cells(table, rows, data_rows, data_columns[has_labels:])
    orientation = HEADER_ORIENTATIONS.get(names[0].lower()) if names else None
    row_labels, column_labels = labels if has_labels else None, names and names[has_labels:]
    matrix = orient_table(values, row_labels, column_labels, source, hints, orientation)
    if text_columns:
        message = f"text columns omitted: {', '.join(header[index] for index in text_columns)[:200]}"
        matrix = matrix.add_note(NoteKind.UNUSED_COLUMN, message, len(text_columns))
    if title_count:
        message = f"{format_count(title_count, 'title line')} skipped"
        matrix = matrix.add_note(NoteKind.TITLE, message, title_count)
    return matrix.add_note(NoteKind.TOTALS, "totals omitted", total_count) if total_count else matrix


def _split_header(table: DelimitedTable) -> tuple[list[str], list[list[str]], int]:
    """Return the header (empty if absent), the data rows and the number of title lines.

    Only the data rows remain in `table`.
    """
    rows = table.get_rows()
    if not rows:
        raise ParseError(table.source, "no table, sequences or motifs")
    title_count = next((index for index, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    while title_count and not rows[title_count - 1][0]:  # the header of a single column
        title_count -= 1
    rows, header = rows[title_count:], []
    if _has_header(rows):
        header = rows.pop(0)
    elif comment := dict(table.comments).get(table.line_numbers[title_count] - 1):
        names = [name for name in split_line(comment.lstrip("# "), table.delimiter) if name]
        header = names if len(names) == len(rows[0]) > 2 else []  # as numpy.savetxt writes it
    if not rows:
        raise ParseError(table.source, "no rows of numbers below the header")
    table.keep_rows(slice(-len(rows), None))
    if header and len(header) == len(rows[0]) - 1:  # R omits the name of the label column
        header = ["", *header]
    for index, row in enumerate(rows):
        if len(row) != len(header or rows[0]):
            raise table.create_error(index, f"{len(row)} cells, not {len(header or rows[0])}")
    return header, rows, title_count


def _select_columns(header: list[str], rows: list[list[str]]) -> list[int]:
    """Return the indices of the non-empty columns, with a named label column first."""
    indices = range(len(rows[0]))
    columns = [index for index in indices if (header and header[index]) or any(row[index] for row in rows)]
    for label_column in columns:
        if header and header[label_column].lower() in HEADER_ORIENTATIONS:
            # An unnamed first column then holds the row numbers of pandas or R.
            return [label_column, *(i for i in columns if i != label_column and (i or header[i]))]
    return columns


def has_number_syntax(cell: str) -> bool:
    """Return whether `cell` is a number, even a malformed one, which must not be mistaken for a label."""
    return is_number(cell) or bool(re.fullmatch(r"[-+]?\d[\d,.' %]*", cell))


def _is_text(cell: str) -> bool:
    return not (is_missing(cell) or has_number_syntax(cell))


def _is_consecutive(cells: Sequence[str]) -> bool:
    """Return whether `cells` are three or more numbers in steps of 1. They may skip 0."""
    if len(cells) < 3 or not all(map(is_number, cells)):
        return False
    numbers = (float(cell.replace(",", ".")) for cell in cells)
    return all(second - first == 1 or (first, second) == (-1, 1) for first, second in pairwise(numbers))


def _has_header(rows: list[list[str]]) -> bool:
    corner, *names = rows[0]
    if not corner or corner.lower() in HEADER_ORIENTATIONS or any(map(_is_text, names)):
        return True
    if len(rows) < 2 or not _is_text(rows[1][0]):
        # Consecutive numbers are a header if the remaining rows have the size of an alphabet.
        has_extra_row = len(rows) - 1 in DEFAULT_SYMBOLS and len(rows[0]) not in DEFAULT_SYMBOLS
        return _is_text(corner) or (has_extra_row and _is_consecutive(rows[0]))
    if not _is_text(corner):
        return True
    has_letter_labels = all(len(row[0]) == 1 for row in rows[1:])
    return len(corner) > 1 and (has_letter_labels or _is_consecutive([name for name in names if name]))


def _has_row_labels(first_column: tuple[str, ...], names: tuple[str, ...] | None) -> bool:
    if names is None:
        return all(map(_is_text, first_column))
    if not names[0] or names[0].lower() in HEADER_ORIENTATIONS:
        return True
    if detect_alphabet(names):
        return False
    precedes_letters = len(names[0]) > 1 and len(names) > 2 and all(len(name) == 1 for name in names[1:])
    return precedes_letters or any(map(_is_text, first_column)) or _is_consecutive(first_column)
