"""Formatting of columns as tab-separated text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
lazy from numpy.typing import NDArray

from deme._arrays import Int64Array
from deme.kernels import load_vector_kernel
lazy from deme.io.names import PackedNames

ESCAPES = str.maketrans({"\t": "\\t", "\n": "\\n", "\r": "\\r", '"': '""'})
SPECIAL_CHARACTER = '[\t\n\r"]'
# Text that a spreadsheet would evaluate. A strand or a signed number is not. Text that already has
# apostrophes in front gets one more, so that `unescape_formula` is an exact inverse.
FORMULA = r"'* *(?:[=@].|[-+](?!(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?$|inf$).)"
FORMULA_PREFIXES = "=+-@' "
MAX_DIGITS = 12
MAX_NUMBER_LENGTH = 24
BUFFER_SIZE = 1 << 18
MAX_COPIED_BYTES_PER_NAME = 1024  # copying this much takes about as long as decoding one name
INTEGER, TEXT = 0, -1  # column formats of the kernel; a positive format is a number of significant digits


class CategoricalColumn:
    """A column of values that repeat: row `i` holds `values[indices[i]]`."""

    def __init__(self, values: Sequence[Any] | NDArray[Any], indices: NDArray[Any]) -> None:
        self.values, self.indices = values, indices

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, rows: slice | NDArray[Any]) -> CategoricalColumn:
        return CategoricalColumn(self.values, self.indices[rows])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if isinstance(self.values, np.ndarray):
            return self.values[self.indices]
        used = self.drop_unused_values()
        return np.fromiter(used.values, object, len(used.values))[used.indices]

    def drop_unused_values(self) -> CategoricalColumn:
        """Return an equal column that has at most as many values as rows."""
        if len(self.values) <= len(self):
            return self
        used, indices = np.unique(self.indices, return_inverse=True)
        if isinstance(self.values, np.ndarray):
            return CategoricalColumn(self.values[used], indices)
        return CategoricalColumn([self.values[index] for index in used.tolist()], indices)


def escape_formula(text: str) -> str:
    """Return `text` with a leading apostrophe if a spreadsheet would evaluate it as a formula."""
    return f"'{text}" if text[:1] in FORMULA_PREFIXES and re.match(FORMULA, text) else text


def unescape_formula(text: str) -> str:
    """Return `text` without the apostrophe that `escape_formula` adds."""
    return text[1:] if text[:1] == "'" and re.match(FORMULA, text[1:]) else text


def format_header(names: Iterable[str]) -> str:
    """Return the line of column names."""
    return "\t".join([_format_value(name, MAX_DIGITS) for name in names]) + "\n"


def format_rows(columns: Sequence[NDArray[Any] | CategoricalColumn], digits: Sequence[int]) -> Iterator[str]:
    """Yield chunks of complete lines. `digits` holds the significant digits of each column of floats."""
    cells = np.empty((len(columns), len(columns[0])), np.int64)
    formats = np.full(len(columns), TEXT, np.int64)
    text, max_line_length = b"\n", 0
    for i, column in enumerate(columns):
        max_line_length += MAX_NUMBER_LENGTH
        if isinstance(column, np.ndarray) and np.can_cast(column.dtype, np.int64) and column.dtype != bool:
            cells[i], formats[i] = column, INTEGER
        elif isinstance(column, np.ndarray) and column.dtype.kind == "f":
            cells[i].view(float)[:], formats[i] = column, min(max(digits[i], 1), MAX_DIGITS)
        else:
            column_text, starts, lengths = _encode_column(column, digits[i])
            cells[i] = (starts + len(text)) << 31 | lengths
            text += column_text
            max_line_length += int(lengths.max(initial=0))
    buffer, row = np.empty(BUFFER_SIZE + max_line_length, np.uint8), 0
    while row < cells.shape[1]:
        row, byte_count = load_vector_kernel("scan").write_rows(
            cells, formats, text, row, buffer, max_line_length
        )
        yield str(buffer[:byte_count].data, "utf-8")


def _encode_column(
    column: NDArray[Any] | CategoricalColumn, digits: int
) -> tuple[bytes, Int64Array, Int64Array]:
    """Return a UTF-8 buffer that contains every cell, and each cell's offset and length in it."""
    if isinstance(column, CategoricalColumn):
        if isinstance(column.values, PackedNames) and (cells := _slice_names(column.values, column.indices)):
            return cells
        column = column.drop_unused_values()
        if isinstance(column.values, np.ndarray):
            text, starts, lengths = _encode_column(column.values, digits)
        else:
            text, starts, lengths = _encode_values(column.values, digits)
        return text, starts[column.indices], lengths[column.indices]
    if column.dtype.kind == "S":
        text = column.tobytes()
        if column.itemsize < 256 and text.isascii() and not any(byte in text for byte in b'\t\n\r"=+-@'):
            # np.strings.str_len would add 2 ms of imports to every run.
            is_filled = np.frombuffer(text, np.uint8).reshape(-1, column.itemsize) != 0
            lengths = np.einsum("ij->i", is_filled.view(np.uint8)).astype(np.int64)
            return text, np.arange(len(column)) * column.itemsize, lengths
        return _encode_values([cell.decode(errors="replace") for cell in column.tolist()], digits)
    return _encode_values(column.tolist(), digits)


def _slice_names(names: PackedNames, indices: NDArray[Any]) -> tuple[bytes, Int64Array, Int64Array] | None:
    """Return `_encode_column` without decoding, or None if the names need escaping or are far apart."""
    starts, ends = names.get_spans(indices)
    start, end = starts.min(), ends.max()
    if end - start > MAX_COPIED_BYTES_PER_NAME * len(indices) or (starts == ends).any():
        return None
    text, starts, lengths = names.data[start:end], starts - start, ends - starts
    if not text.isascii() or any(byte in text for byte in b'\t\r"') or _has_formula_prefix(text, starts):
        return None
    return text, starts, lengths


def _has_formula_prefix(text: bytes, starts: Int64Array) -> bool:
    first_characters = np.frombuffer(text, np.uint8)[starts].tobytes().decode("latin-1")
    return any(prefix in first_characters for prefix in FORMULA_PREFIXES)


def _encode_values(values: Sequence[Any] | NDArray[Any], digits: int) -> tuple[bytes, Int64Array, Int64Array]:
    if set(map(type, values)) == {str} and not re.search(SPECIAL_CHARACTER, "".join(values)):
        text, starts, lengths = _join_cells(values)
        if not _has_formula_prefix(text, starts):
            return text, starts, lengths
    return _join_cells([_format_value(value, digits) for value in values])


def _join_cells(cells: Sequence[str] | NDArray[Any]) -> tuple[bytes, Int64Array, Int64Array]:
    text = "\n".join([*cells, ""]).encode(errors="replace")
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    lengths = np.diff(ends, prepend=-1) - 1
    return text, ends - lengths, lengths


def _format_value(value: Any, digits: int) -> str:
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return "NA" if np.isnan(value) else f"{value:.{digits}g}"
    text = "NA" if value is None else escape_formula(str(value).translate(ESCAPES))
    # Quoted as spreadsheets, R and pandas expect: an unescaped quote would merge the following rows.
    return f'"{text}"' if '"' in text else text
