"""Reader of delimited text: tab-, comma-, semicolon-, bar- and whitespace-separated tables."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any
lazy import csv

import numpy as np

from deme._arrays import Float64Array, Int64Array
from deme.exceptions import ParseError
from deme.io.numeric_text import NumberError, NumberKind, is_number, parse_numbers
from deme.kernels import delimited_parser
from deme.notes import Note, NoteKind, format_count
lazy from deme.io.foreign_objects import get_frame_columns
lazy from deme.io.tsv_writer import unescape_formula

type RowPredicate = Callable[[list[str]], object]

DELIMITERS = "\t;,|"
WHITESPACE = " "  # as a delimiter: any run of white space
MAX_PREAMBLE_LINES = 100  # non-comment lines that are searched for the header
MAX_HEADER_LENGTH = 100_000
# A spreadsheet's #N/A or #DIV/0! is a damaged cell, not a comment.
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])|track\s+\w+=|browser\s+[a-z]+\s|```")
MARKDOWN_RULE = r"(?:\|:?-{2,}:?)+"
_SEPARATOR = "\x1f"  # between the cells of rows that have been unquoted
_SPACES = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{FIGURE SPACE}\N{THIN SPACE}"
_INVISIBLE = "\ufeff\N{ZERO WIDTH SPACE}\x1a"


class DelimitedTable:
    """Data rows of a table. Cells are converted to strings one column at a time, on request.

    Attributes
    ----------
    source : str
        Name of the input in messages.
    delimiter : str
        One of `DELIMITERS`, or `WHITESPACE`.
    header : list of str
        Column names; empty if there is no header. R's column of row names has the name ``""``.
    line_numbers : ndarray of int64, shape (row_count,)
        1-based line of each row in a file, or 1-based index of each row in a Python object.
    cell_counts : ndarray of int64, shape (row_count,)
        Number of cells in each row, including empty ones.
    comments : list of (int, str)
        Line number and text of each comment, ``track`` or ``browser`` line.
    titles : list of (int, str)
        The same for other lines above the table.
    """

    def __init__(
        self, source: str, data: bytes, separator: str, line_numbers: Int64Array | None = None
    ) -> None:
        """Index `data`, in which each row ends with a line feed and no cell is quoted."""
        self.source, self.delimiter = source, separator
        self.header: list[str] = []
        self.comments: list[tuple[int, str]] = []
        self.titles: list[tuple[int, str]] = []
        self.is_file = True
        self.data, self._separator = data, separator
        # Cell i is data[boundaries[i] + 1 : boundaries[i + 1]].
        self._boundaries = delimited_parser.find_boundaries(data, ord(separator))
        row_ends = np.flatnonzero(np.frombuffer(data, np.uint8)[self._boundaries[1:]] == 10) + 1
        self.cell_counts: Int64Array = np.diff(row_ends, prepend=0)
        self._first_cells = row_ends - self.cell_counts
        self.line_numbers = np.arange(1, len(row_ends) + 1) if line_numbers is None else line_numbers

    @property
    def row_count(self) -> int:
        """Number of data rows."""
        return len(self.line_numbers)

    @property
    def column_count(self) -> int:
        """Number of cells in the header, or in the longest row if there is no header."""
        return len(self.header) or int(self.cell_counts.max(initial=0))

    @property
    def notes(self) -> list[Note]:
        """A note that counts the skipped title lines, if there are any."""
        count = len(self.titles)
        message = f"{self.source}: {format_count(count, 'title line')} skipped"
        return [Note(NoteKind.TITLE, count, message)] if count else []

    def keep_rows(self, rows: Any) -> None:
        """Discard all rows except `rows`: a slice, a boolean mask or an array of indices."""
        self.line_numbers, self.cell_counts = self.line_numbers[rows], self.cell_counts[rows]
        self._first_cells = self._first_cells[rows]

    def find_column(self, *names: str) -> int | None:
        """Return the index of the first of `names` in the header, compared by `normalize_column_name`."""
        header = [normalize_column_name(name) for name in self.header]
        for name in map(normalize_column_name, names):
            if header.count(name) > 1:
                raise ParseError(self.source, f"two columns are named {name}")
            if name in header:
                return header.index(name)
        return None

    def get_cell_spans(self, column: int, rows: slice = slice(None)) -> tuple[Int64Array, Int64Array]:
        """Return the start and end offsets in `data` of a column's cells. A short row's cell is empty."""
        counts = self.cell_counts[rows]
        if (counts > column).all():
            cells = self._first_cells[rows] + column
            return self._boundaries[cells] + 1, self._boundaries[1:][cells]
        cells = self._first_cells[rows] + np.minimum(column, counts - 1)
        ends = self._boundaries[cells + 1]
        return np.where(column < counts, self._boundaries[cells] + 1, ends), ends

    def get_column(self, column: int, max_rows: int | None = None) -> list[str]:
        """Return the stripped cells of the 0-based `column`, with ``""`` for a row that is too short."""
        starts, ends = self.get_cell_spans(column, slice(max_rows))
        lines = delimited_parser.join_spans(self.data, starts, ends, True)
        return self._clean_cells(lines.decode(errors="replace"), "\n")[:-1]

    def join_column(self, column: int, rows: slice) -> bytes:
        """Return the cells that `get_column` gives for `rows` as UTF-8 lines."""
        lines = delimited_parser.join_spans(self.data, *self.get_cell_spans(column, rows), True)
        if b" " in lines or b"'" in lines:
            return "\n".join(self._clean_cells(lines.decode(errors="replace"), "\n")).encode()
        return lines.take_bytes()

    def get_row(self, row: int) -> list[str]:
        """Return the stripped cells of the 0-based `row`."""
        first = self._first_cells[row]
        line = self.data[self._boundaries[first] + 1 : self._boundaries[first + self.cell_counts[row]]]
        return self._clean_cells(line.decode(errors="replace"), self._separator)

    def _clean_cells(self, text: str, separator: str) -> list[str]:
        cells = text.split(separator)
        if " " in text or (separator != "\t" and "\t" in text):
            cells = [cell.strip() for cell in cells]
        return list(map(unescape_formula, cells)) if self.is_file and "'" in text else cells

    def get_rows(self) -> list[list[str]]:
        """Return every row. For a large table, `get_column` is much faster."""
        return [self.get_row(row) for row in range(self.row_count)]

    def parse_column(self, column: int, kind: NumberKind = "real") -> Float64Array:
        """Return a column as numbers, with NaN for missing values. See `parse_numbers` for `kind`."""
        if kind != "count" and self.delimiter != ";":
            values = delimited_parser.parse_floats(self.data, *self.get_cell_spans(column))
            if values is not None:
                return values
        try:
            return parse_numbers(self.get_column(column), kind, self.delimiter)
        except NumberError as error:
            raise self.create_error(error.index, error.message) from None

    def create_error(self, row: int, message: str) -> ParseError:
        """Return a `ParseError` that is located at the 0-based `row`."""
        number = int(self.line_numbers[row])
        return ParseError(self.source, message, *((number, None) if self.is_file else (None, number)))

    def validate_row_lengths(self) -> None:
        """Raise `ParseError` for the first row that has a non-empty cell beyond the header."""
        for row in np.flatnonzero(self.cell_counts > self.column_count).tolist():
            cells = _trim_row(self.get_row(row))
            if len(cells) > self.column_count:
                raise self.create_error(row, f"{len(cells)} cells, but the header has {self.column_count}")


def normalize_column_name(name: str) -> str:
    """Return `name` in lower case, with ``_`` for each run of spaces, points and dashes."""
    return re.sub(r"[\s_.-]+", "_", name.lower()).strip("_#\ufeff")


def normalize_spaces(text: str) -> str:
    """Replace no-break spaces by spaces, and delete byte order marks and zero-width characters."""
    for character in _SPACES + _INVISIBLE:
        if character in text:
            text = text.replace(character, " " if character in _SPACES else "")
    return text


def split_line(line: str, delimiter: str | None = None) -> list[str]:
    """Return the stripped, unquoted cells of one line. `delimiter` is detected if it is None."""
    line = normalize_spaces(line)
    delimiter = delimiter or detect_delimiter([line])
    if '"' not in line:
        return line.split() if delimiter == WHITESPACE else [cell.strip() for cell in line.split(delimiter)]
    line = " ".join(line.split()) if delimiter == WHITESPACE else line
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        return [line]


def detect_delimiter(lines: Sequence[str]) -> str:
    """Return the first of `DELIMITERS` that most of `lines` contain outside quotes, else `WHITESPACE`."""
    lines = [re.sub(r'"[^"]*"', "x", line[:MAX_HEADER_LENGTH]) for line in lines if line.strip()]
    for delimiter in DELIMITERS:
        count = sum(delimiter in line and not _has_commas_in_numbers(line, delimiter) for line in lines)
        if 2 * count > len(lines) or (count and 2 * count == len(lines) and delimiter in lines[-1]):
            return delimiter
    return WHITESPACE


def _has_commas_in_numbers(line: str, delimiter: str) -> bool:
    """Return whether `line` is like ``0,25 0,75`` or ``chr1 1,000 2,000``: separated by spaces."""
    if delimiter != "," or re.search(r"(?<!\d),|,(?!\d)", line):
        return False
    return sum(bool(re.fullmatch(r"[-+]?\d+(?:,\d+|(?:,\d{3})*)", cell)) for cell in line.split()) > 1


def is_header_row(first_row: Sequence[str], second_row: Sequence[str]) -> bool:
    """Return whether `first_row` has text in a column where `second_row` has a number."""
    pairs = zip(reversed(first_row), reversed(second_row), strict=False)  # R omits the first name
    return any(name and not is_number(name) and is_number(cell) for name, cell in pairs)


def parse_delimited(
    text: str | bytes,
    source: str,
    *,
    is_header: RowPredicate | None = None,
    is_data: RowPredicate | None = None,
    delimiter: str | None = None,
) -> DelimitedTable:
    """Parse a table. Blank rows, comments, titles and repeats of the header are not data rows.

    Parameters
    ----------
    text : str or bytes
        The table. Bytes are UTF-8.
    source : str
        Name of the input in messages.
    is_header : callable, optional
        Receives the cells of each of the first lines, split by each delimiter; a comment comes without
        its ``#``. The candidate with the greatest true result is the header, then the one with the most
        cells, then the first. Without a candidate, `DelimitedTable.header` is empty.
    is_data : callable, optional
        Without a header, lines above the first row for which this is true are titles. By default,
        no line is a title.
    delimiter : str, optional
        One of `DELIMITERS`, or `WHITESPACE`. Detected by default.

    Returns
    -------
    DelimitedTable
        May have no rows, and rows of different lengths.
    """
    data = _normalize_bytes(text)
    preamble = _read_preamble(data)
    content = [(number, line) for number, line, _ in preamble if not COMMENT.match(line.lstrip('" '))]
    header_line = 0
    header: list[str] = []
    if is_header and (found := _find_header(preamble, is_header, delimiter)):
        header_line, delimiter, header = found
    delimiter = delimiter or detect_delimiter([line for _, line in content])
    first_line = header_line + 1
    if is_data and not header:
        first_line = next((number for number, line in content if is_data(split_line(line, delimiter))), 1)
    table = _index_rows(data, source, delimiter, preamble, first_line)
    table.delimiter = delimiter
    skipped = [(number, line) for number, line, _ in preamble if number < first_line]
    table.titles = [item for item in skipped if item in content and item[0] != header_line]
    table.comments = [item for item in skipped if item not in content and item[0] != header_line]
    _remove_non_data_rows(table, header)
    if header and table.row_count and header[0]:
        sample = range(min(table.row_count, MAX_PREAMBLE_LINES))
        has_extra_cell = all(table.cell_counts[row] == len(header) + 1 for row in sample)
        if has_extra_cell and any(table.get_row(row)[-1] for row in sample):  # R's row names
            header = ["", *header]
    table.header = [unescape_formula(name) if name[:1] == "'" else name for name in header]
    return table


def convert_rows(rows: Iterable[Iterable[object]], source: str, header: Sequence[str] = ()) -> DelimitedTable:
    """Return a table of Python rows. Each cell is converted with `str`, and None becomes ``""``."""
    lines = [_join_cells(["" if cell is None else str(cell) for cell in row]) for row in rows]
    data = normalize_spaces("".join(lines)).encode(errors="replace")
    table = DelimitedTable(source, data, _SEPARATOR)
    table.header, table.delimiter, table.is_file = list(header), "\t", False
    return table


def convert_frame(frame: Any, source: str) -> DelimitedTable:
    """Return a pandas or Polars DataFrame as a table of strings. The header holds its column names."""
    names, columns = get_frame_columns(frame)
    return convert_rows(zip(*columns, strict=True), source, [normalize_spaces(str(name)) for name in names])


def _normalize_bytes(text: str | bytes) -> bytes:
    """Return UTF-8 with plain spaces, in which every line ends with a line feed alone."""
    if isinstance(text, bytes) and (not text.isascii() or b"\x1a" in text):
        text = text.decode(errors="replace")
    data = normalize_spaces(text).encode(errors="replace") if isinstance(text, str) else text
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def _read_preamble(data: bytes) -> list[tuple[int, str, int]]:
    """Return the line number, text and byte offset of the first non-blank lines."""
    lines: list[tuple[int, str, int]] = []
    number, offset, content_count = 1, 0, 0
    for match in re.finditer(rb".*\n", data):
        line = match[0][:MAX_HEADER_LENGTH].decode(errors="replace").rstrip("\n")
        offset = match.start()
        if line.strip('\t ,;"'):
            lines.append((number, line, offset))
            content_count += not COMMENT.match(line)
            if content_count == MAX_PREAMBLE_LINES or len(lines) == 10 * MAX_PREAMBLE_LINES:
                break
        number += 1
    return lines


def _find_header(
    preamble: list[tuple[int, str, int]], is_header: RowPredicate, delimiter: str | None
) -> tuple[int, str, list[str]] | None:
    """Return the line number, delimiter and cells of the best header candidate."""
    candidates = []
    for number, line, _ in preamble:
        for rank, candidate in enumerate(delimiter or DELIMITERS + WHITESPACE):
            if candidate not in line and candidate != (delimiter or "\t"):
                continue
            cells = _trim_row(split_line(re.sub(r"^#+ *", "", line), candidate))
            if cells and (score := is_header(cells)):
                is_delimited = candidate != WHITESPACE and len(cells) > 1
                weight = score if isinstance(score, int) else 1
                candidates.append(((weight, is_delimited, len(cells), -number, -rank), candidate, cells))
    if not candidates:
        return None
    key, delimiter, cells = max(candidates)
    return -key[3], delimiter, cells


def _trim_row(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _join_cells(cells: list[str]) -> str:
    return _SEPARATOR.join(cells).replace("\n", " ") + "\n"


def _index_rows(
    data: bytes, source: str, delimiter: str, preamble: list[tuple[int, str, int]], first_line: int
) -> DelimitedTable:
    """Return a table of the lines from `first_line` on."""
    first_line, offset = next(((n, start) for n, _, start in preamble if n >= first_line), (1, len(data)))
    if delimiter != WHITESPACE and _has_only_simple_quotes(data, offset, delimiter):
        table = DelimitedTable(source, data.replace(b'"', b"") if b'"' in data else data, delimiter)
        table.keep_rows(slice(first_line - 1 if offset < len(data) else table.row_count, None))
        return table
    lines = data[offset:].decode(errors="replace").split("\n")[:-1]
    if delimiter == WHITESPACE:
        rows = [_join_cells(split_line(line, WHITESPACE) if '"' in line else line.split()) for line in lines]
        line_numbers = list(range(len(lines)))
    else:
        rows, line_numbers = _unquote_rows(lines, source, delimiter, first_line)
    numbers = np.array(line_numbers, np.int64) + first_line
    return DelimitedTable(source, "".join(rows).encode(), _SEPARATOR, numbers)


def _has_only_simple_quotes(data: bytes, offset: int, delimiter: str) -> bool:
    """Return whether all quotes from `offset` on enclose whole cells that need none, as R writes them."""
    if data.find(b'"', offset) < 0:
        return True
    array = np.frombuffer(data, np.uint8)
    boundaries = delimited_parser.find_boundaries(data, ord(delimiter))
    boundaries = boundaries[np.searchsorted(boundaries, offset - 1) :]
    starts, ends = boundaries[:-1] + 1, boundaries[1:]
    is_quoted = (array[starts] == ord('"')) & (array[ends - 1] == ord('"')) & (ends - starts > 1)
    return 2 * int(is_quoted.sum()) == data.count(b'"', offset)


def _unquote_rows(
    lines: list[str], source: str, delimiter: str, first_line: int
) -> tuple[list[str], list[int]]:
    """Return the rows with `_SEPARATOR` between cells, and the index of each one's first line."""
    remaining = enumerate(lines)
    rows, indices = [], []
    for index, line in remaining:
        indices.append(index)
        if '"' not in line or COMMENT.match(line):
            rows.append(line.replace(delimiter, _SEPARATOR) + "\n")
            continue
        # The reader consumes further lines only while a quoted cell is open.
        continuation = (f"{text}\n" for _, text in remaining)
        parts = (*part for part in ([line + "\n"], continuation))
        try:
            rows.append(
                _join_cells(next(csv.reader(parts, delimiter=delimiter, skipinitialspace=True, strict=True)))
            )
        except csv.Error as error:
            if line.count('"') % 2:
                raise ParseError(source, f"unbalanced quote ({error})", first_line + index) from None
            rows.append(_join_cells(split_line(line, delimiter)))
    return rows, indices


def _remove_non_data_rows(table: DelimitedTable, header: list[str]) -> None:
    """Remove blank rows and repeats of the header, and move comments to `table.comments`."""
    starts, _ = table.get_cell_spans(0)
    array = np.frombuffer(table.data, np.uint8)
    first_bytes = array[starts]
    is_suspect = (first_bytes <= ord("#")) | (first_bytes == ord(table.delimiter))
    for prefix in filter(None, ("track", "browser", "```", *header[:1])):
        rows = np.flatnonzero(first_bytes == prefix.encode()[0])
        for offset, code in enumerate(prefix.encode()):
            rows = rows[array[np.minimum(starts[rows] + offset, len(array) - 1)] == code]
        # The next byte excludes chr1 when the header starts with chr.
        following = array[np.minimum(starts[rows] + len(prefix.encode()), len(array) - 1)]
        is_suspect[
            rows[(following <= ord(" ")) | (following == ord(table.delimiter)) | (prefix == "```")]
        ] = True
    is_kept = np.ones(table.row_count, bool)
    for row in np.flatnonzero(is_suspect).tolist():
        cells = _trim_row(table.get_row(row))
        line = table.delimiter.join(cells)
        is_repeat = bool(cells) and [cells[0].lstrip("# "), *cells[1:]] == header
        if not is_repeat and COMMENT.match(line):
            table.comments.append((int(table.line_numbers[row]), line))
        elif cells and not is_repeat and not re.fullmatch(MARKDOWN_RULE, line):
            continue
        is_kept[row] = False
    if not is_kept.all():
        table.keep_rows(is_kept)
