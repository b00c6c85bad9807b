"""Lines, cells and numbers of motif files, with the locations that errors report."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from deme._arrays import Float64Array
from deme.core.motifs import Motif
from deme.exceptions import DemeError, ParseError
from deme.io.delimited import COMMENT, detect_delimiter, normalize_spaces, split_line
from deme.io.numeric_text import NumberError, NumberKind, is_number, parse_numbers

MAX_WIDTH = 10_000
MAX_COUNT = 1e100


class InvalidMotifError(ParseError):
    """A fault that is confined to one motif, so that the other motifs of the file can still be used."""


class IncompleteMotifError(InvalidMotifError):
    """A motif that lacks rows or cells. At the end of a file, this means that the file is truncated."""


class Line(NamedTuple):
    """A line of the file `source`. `number` is 1-based."""

    source: str
    number: int
    text: str

    def create_error(self, message: str, error_type: type[ParseError] = InvalidMotifError) -> ParseError:
        """Return an error that is located at this line."""
        return error_type(self.source, message, self.number)

    def build_motif(self, name: str, matrix: Float64Array, **attributes: Any) -> Motif:
        """Return ``Motif(name, matrix, **attributes)``, with any error located at this line."""
        if len(matrix) > MAX_WIDTH:
            raise self.create_error(f"a motif may have at most {MAX_WIDTH:,} positions")
        try:
            return Motif(name, matrix, **attributes)
        except DemeError as error:
            raise self.create_error(str(error)) from None

    def split_cells(self) -> list[str]:
        """Return the non-empty cells. White space and brackets separate cells, besides any delimiter."""
        text = self.text.replace("[", " ").replace("]", " ").replace("|", " ")
        if "," not in text and ";" not in text and '"' not in text:
            return text.split()
        words = (word.strip(',;"') for cell in split_line(text) for word in cell.split())
        return [word for word in words if word]


type Row = tuple[Line, list[str]]


def iterate_lines(text: str, source: str) -> Iterator[Line]:
    """Yield the lines that are neither blank nor comments, without a spreadsheet's padding and quotes."""
    for number, line in enumerate(normalize_spaces(text).split("\n"), 1):
        line = line.strip().strip(",; \t")
        if not line[:1].isalnum():
            if line[:1] == line[-1:] == '"' and line.count('"') == 2:
                line = line[1:-1].strip()
            if not line.strip('",; \t') or COMMENT.match(line):
                continue
        yield Line(source, number, line)


def try_building[**P](
    build: Callable[P, Motif], *arguments: P.args, **keywords: P.kwargs
) -> Motif | InvalidMotifError:
    """Return the motif that `build` returns, or the `InvalidMotifError` that it raises."""
    try:
        return build(*arguments, **keywords)
    except InvalidMotifError as error:
        return error.with_traceback(None)


def parse_rows(rows: Sequence[Row], column_count: int, kind: NumberKind = "real") -> Float64Array:
    """Convert rows of cells to a matrix of finite, non-negative numbers.

    Parameters
    ----------
    rows : sequence of (Line, list of str)
        One or more lines, each with its numeric cells.
    column_count : int
        Required number of cells in each row.
    kind : {"real", "count"}
        See `deme.io.numeric_text.parse_numbers`.

    Returns
    -------
    ndarray, shape (len(rows), column_count)
    """
    error_type: type[ParseError]
    for line, cells in rows:
        if len(cells) != column_count:
            error_type = IncompleteMotifError if len(cells) < column_count else InvalidMotifError
            raise line.create_error(
                f"expected {column_count} numbers in this row, not {len(cells)}", error_type
            )
    cells = [*cells for _, cells in rows]
    first_text = rows[0][0].text
    try:
        values = parse_numbers(cells, kind, detect_delimiter([first_text]) if ";" in first_text else "\t")
    except NumberError as error:
        # A cell that is a number was rejected as ambiguous, which concerns the format of the whole file.
        error_type = ParseError if is_number(cells[error.index]) else InvalidMotifError
        raise rows[error.index // column_count][0].create_error(error.message, error_type) from None
    is_valid = (values >= 0) & (values < MAX_COUNT)
    if not is_valid.all():
        index = int(is_valid.argmin())
        line = rows[index // column_count][0]
        if values[index] < 0:
            raise line.create_error("a negative number: give counts or probabilities, not log-odds scores")
        raise line.create_error(f"expected a finite count or probability, not {cells[index][:30]!r}")
    return values.reshape(len(rows), column_count)
