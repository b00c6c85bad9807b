"""Reader of the formats that are a header above a table: JASPAR, HOMER, TRANSFAC, CIS-BP, HOCOMOCO, UniPROBE
and plain matrices. They differ in the table's orientation and labels, and in the syntax of the header."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from deme._arrays import Float64Array
from deme.core.alphabets import ALPHABETS, DNA, PROTEIN, Alphabet
from deme.core.motifs import Motif
from deme.exceptions import ParseError
from deme.io.numeric_text import is_number
from deme.motif_io.detection import Orientation, infer_orientation
from deme.motif_io.headers import MotifHeader, parse_header
from deme.motif_io.tokenizer import (
    IncompleteMotifError,
    InvalidMotifError,
    Line,
    Row,
    parse_rows,
    try_building,
)

MAX_TEXT_LINE_COUNT = 10_000
# A file with this many consecutive >titles that have no matrix is taken for FASTA.
MAX_EMPTY_RECORD_COUNT = 100
# Per-position sums that differ by a larger factor suggest digits that are grouped in thousands.
MAX_SUM_RATIO = 1.5
_POSITION_LABELS = ("", "p0", "po", "pos", "position")
_ALPHABET_BY_RESIDUES = {"".join(sorted(alphabet.residues)): alphabet for alphabet in ALPHABETS.values()}
# PO heads TRANSFAC's matrix, and NA may be a missing value at the start of a row.
_TRANSFAC_FIELD = re.compile(r"(?!PO|NA)[A-Z]{2}\s")
_NO_MATRIX = "no matrix follows this name. Is this a file of sequences, not of motifs?"

# The alphabet of an unlabelled table, and the axis that holds its positions.
type _Layout = tuple[Alphabet, Orientation]


@dataclass
class _Record:
    """A matrix and its text lines. `residues` label the columns if there is a `label_line`, else the rows."""

    text_lines: list[Line] = field(default_factory=list)
    title: Line | None = None
    label_line: Line | None = None
    residues: str = ""
    rows: list[Row] = field(default_factory=list)

    @property
    def is_motif(self) -> bool:
        """False for trailing text, and for CIS-BP's entries without rows, which it may not distribute."""
        if self.label_line and not self.rows:
            return self.label_line.split_cells()[0] != "Pos"
        return bool(self.rows or self.title)

    def list_layouts(self) -> list[_Layout]:
        """Return the layouts that fit the shape of an unlabelled table, nucleotides first."""
        sizes: dict[Orientation, int] = {"rows": len(self.rows[0][1]), "columns": len(self.rows)}
        return [(a, axis) for a in (DNA, PROTEIN) for axis, size in sizes.items() if size == a.size]


def parse_matrices(
    lines: Iterable[Line], default_name: str, expected: Alphabet | None
) -> list[Motif | InvalidMotifError]:
    """Return each motif of a file, or the error that makes it unusable.

    A matrix without a header is named `default_name`, with its 1-based index from the second on. `expected`
    decides whether an unlabelled table of 4 by 20 is DNA or protein, if the file's other tables do not.
    """
    records = [record for record in _split_records(lines) if record.is_motif]
    layouts = _find_file_layouts([record for record in records if record.rows and not record.residues])
    return [
        try_building(
            _build_motif, record, f"{default_name}_{i + 1}" if i else default_name, layouts, expected
        )
        for i, record in enumerate(records)
    ]


def _split_records(lines: Iterable[Line]) -> list[_Record]:
    records: list[_Record] = []
    record, empty_count = _Record(), 0
    previous = None  # a record that TRANSFAC's // has not closed yet
    for line in lines:
        is_title = line.text.lstrip('"').startswith(">")
        cells = [] if is_title or _TRANSFAC_FIELD.match(line.text) else line.split_cells()
        residue = _parse_row_label(cells)
        if residue or _is_matrix_row(cells, bool(record.rows or record.label_line)):
            if record.rows and not record.label_line and residue and residue in record.residues:
                records.append(record)
                record = _Record()
            elif (
                previous
                and previous.label_line
                and not previous.rows
                and not (record.title or record.label_line)
            ):
                # Text between the labels and the first row, such as units, does not start a new record.
                previous, record = None, records.pop()
            is_bare = record.rows and not record.text_lines and not record.residues
            if is_bare and line.number > record.rows[-1][0].number + 1:
                raise line.create_error(
                    "is this a new matrix? Put a >name line above each, or remove the gap"
                )
            if residue and record.label_line:
                raise line.create_error("both rows and columns are labelled with letters")
            record.residues += residue
            record.rows.append((line, cells[bool(residue) :]))
            empty_count = 0
            continue
        if record.rows or record.label_line or (is_title and record.title):
            empty_count += not record.rows and not record.label_line
            if empty_count > MAX_EMPTY_RECORD_COUNT:
                raise line.create_error(_NO_MATRIX)
            records.append(record)
            previous, record = record, _Record()
        if line.text == "//":
            # Fields may follow the matrix.
            if previous and previous.label_line:
                previous.text_lines += record.text_lines
            previous, record = None, _Record()
        elif residues := _parse_column_labels(cells):
            record.label_line, record.residues = line, residues
        else:
            record.title = line if is_title else record.title
            record.text_lines.append(line)
            if len(record.text_lines) > MAX_TEXT_LINE_COUNT:
                raise line.create_error("no matrix so far. Is this a file of sequences, not of motifs?")
    return [*records, record]


def _parse_row_label(cells: list[str]) -> str:
    """Return the residue that labels a row such as ``A [ 1 2 3 ]``, or ``""``."""
    label = cells[0].rstrip(":=") if len(cells) > 1 else ""
    is_residue = len(label) == 1 and label.isascii() and label.isalpha()
    return label.upper() if is_residue and any(map(is_number, cells[1:3])) else ""


def _is_matrix_row(cells: list[str], is_within_matrix: bool) -> bool:
    """Return whether `cells` are a row. A damaged row counts, so that it is not taken for the next name."""
    if cells and (cells[0].isdecimal() or is_number(cells[0])):
        return is_within_matrix or any(map(is_number, cells[1:]))
    return len(cells) > 3 and all(map(is_number, cells[1:]))


def _parse_column_labels(cells: list[str]) -> str:
    """Return the residues of a line such as ``P0 A C G T``, in their order, or ``""`` for another line."""
    residues = "".join(cell for cell in cells if len(cell) == 1).upper()
    if len(set(residues) & set("ACGTU")) < 3:
        return ""
    return residues if len(cells) <= len(residues) + 2 or cells[0].lower() in _POSITION_LABELS else ""


def _find_file_layouts(records: list[_Record]) -> set[_Layout]:
    """Return the layouts of the tables that have only one: by their shape or, failing that, equal sums."""
    layouts = {options[0] for record in records if len(options := record.list_layouts()) == 1}
    for record in () if layouts else records:
        if len(record.rows) == len(record.rows[0][1]):
            try:
                orientation = infer_orientation(parse_rows(record.rows, len(record.rows)))
            except ParseError:
                continue  # reported when the motif is built
            layouts.update(layout for layout in record.list_layouts() if layout[1] == orientation)
    return layouts


def _build_motif(
    record: _Record, default_name: str, file_layouts: set[_Layout], expected: Alphabet | None
) -> Motif:
    if not record.rows:
        line = record.label_line or record.title
        assert line is not None
        message = "a header with no numbers below it" if record.label_line else _NO_MATRIX
        raise line.create_error(message, IncompleteMotifError)
    first_line = record.rows[0][0]
    header = parse_header(record.text_lines, record.rows[0], bool(record.residues)) or MotifHeader(
        default_name
    )
    rows = _select_residue_columns(record.label_line, record.rows) if record.label_line else record.rows
    matrix = parse_rows(rows, len(rows[0][1]))
    if record.residues:
        alphabet = _ALPHABET_BY_RESIDUES.get("".join(sorted(record.residues)))
        if alphabet is None and record.label_line:
            raise record.label_line.create_error("a header needs each letter of DNA, RNA or protein, once")
        if alphabet is None or not (record.label_line or len(record.residues) == len(rows)):
            message = f"motif {header.name} needs one row for each letter of DNA, RNA or protein"
            raise first_line.create_error(message, IncompleteMotifError)
        columns = [record.residues.index(residue) for residue in alphabet.residues]
        matrix = (matrix if record.label_line else matrix.T)[:, columns]
    else:
        is_homer = header.threshold is not None
        alphabet, orientation = _select_layout(record, matrix, file_layouts, expected, is_homer)
        matrix = matrix if orientation == "rows" else matrix.T
    sums = matrix.sum(1)
    if sums.max() > MAX_SUM_RATIO * sums.min():
        parse_rows(rows, len(rows[0][1]), "count")  # raises if a cell such as 1.200 may be an integer
    total = float(sums.mean())
    # HOMER's header counts sites. TRANSFAC's counts sequences, so the matrix's own counts take precedence.
    site_count = total if total > 1.5 and header.threshold is None else header.site_count
    return first_line.build_motif(
        header.name,
        matrix,
        alphabet=alphabet,
        alias=header.alias,
        sites=site_count or (total if total > 1.5 else None),
        background=None if header.threshold is None else np.ones(alphabet.size),
        threshold=header.threshold,
        family=header.family,
    )


def _select_residue_columns(label_line: Line, rows: list[Row]) -> list[Row]:
    """Drop the other columns, such as positions and TRANSFAC's consensus, which has no label."""
    labels, first_cells = label_line.split_cells(), rows[0][1]
    if len(labels[0]) == 1 and len(first_cells) > len(labels) and is_number(first_cells[len(labels)]):
        labels.insert(0, "")
    columns = [index for index, label in enumerate(labels) if len(label) == 1]
    for line, cells in rows:
        if len(cells) <= columns[-1] or any(map(is_number, cells[len(labels) :])):
            error_type = IncompleteMotifError if len(cells) < len(labels) else InvalidMotifError
            raise line.create_error(
                f"expected {len(labels)} values in this row, not {len(cells)}", error_type
            )
    if labels[0].lower() in _POSITION_LABELS:
        positions = parse_rows([(line, cells[:1]) for line, cells in rows], 1)[:, 0]
        for index in np.flatnonzero(np.diff(positions) != 1)[:1].tolist():
            message = f"expected position {positions[index] + 1:g} at the start of this row"
            raise rows[index + 1][0].create_error(message)
    return [(line, [cells[column] for column in columns]) for line, cells in rows]


def _select_layout(
    record: _Record,
    matrix: Float64Array,
    file_layouts: set[_Layout],
    expected: Alphabet | None,
    is_homer: bool,
) -> _Layout:
    """Return the layout of an unlabelled table: from its shape, the file's other tables, or equal sums."""
    line, (row_count, column_count) = record.rows[0][0], matrix.shape
    layouts: list[_Layout] = [(DNA, "rows")] if is_homer else record.list_layouts()
    if not layouts:
        message = f"a matrix needs 4 or 20 rows or columns, but this one is {row_count} by {column_count}"
        raise line.create_error(message, IncompleteMotifError)
    layouts = [layout for layout in layouts if layout in file_layouts] or layouts
    if len(layouts) == 1:
        return layouts[0]
    if row_count != column_count:
        return layouts[expected == PROTEIN]
    orientation = "rows" if (matrix == matrix.T).all() else infer_orientation(matrix)
    if orientation is None:
        raise line.create_error("cannot tell positions from letters in this square matrix: label its letters")
    return layouts[0][0], orientation
