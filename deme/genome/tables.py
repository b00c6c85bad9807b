"""Conversion of Python objects to the tables that regions and gene lists are read from."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from deme.exceptions import ParseError
from deme.io.delimited import DelimitedTable, convert_rows, normalize_spaces
from deme.io.foreign_objects import get_frame_columns, get_frame_index

MAX_ROW_COUNT = 5_000_000


def validate_row_count(row_count: int, source: str) -> None:
    """Raise `ParseError` if an input has more than `MAX_ROW_COUNT` rows."""
    if row_count > MAX_ROW_COUNT:
        raise ParseError(source, f"more than the limit of {MAX_ROW_COUNT:,} rows")


def convert_indexed_frame(frame: Any, source: str) -> DelimitedTable:
    """Return a DataFrame as a table. Row labels other than 0, 1, ... become a first column named ``""``."""
    validate_row_count(len(frame), source)
    (names, columns), index = get_frame_columns(frame), get_frame_index(frame)
    if index is not None and index != list(range(len(index))):
        names, columns = ["", *names], [index, *columns]
    return convert_rows(zip(*columns, strict=True), source, [normalize_spaces(str(name)) for name in names])


def encode_lines(content: Any, source: str) -> bytes:
    """Return text, or a collection of strings or of rows, as UTF-8 with one line per item."""
    if not isinstance(content, str | bytes):
        if not np.iterable(content) or isinstance(content, Mapping):
            raise ParseError(source, f"expected a file, a DataFrame or a list, not {type(content).__name__}")
        items = sorted(content, key=str) if isinstance(content, Set) else content
        rows = (item if isinstance(item, tuple | list | np.ndarray) else [item] for item in items)
        lines = ("\t".join(["" if cell is None else str(cell) for cell in row]) for row in rows)
        content = "\n".join([line.rstrip("\r\n").replace("\n", " ") for line in lines])
    data: bytes = content.encode(errors="replace") if isinstance(content, str) else content
    validate_row_count(data.count(b"\n"), source)
    return data


def complete_header(table: DelimitedTable, format_names: tuple[str, ...]) -> bool:
    """Name the columns without a proper name. Return whether the input named any column itself."""
    header = table.header + [str(index) for index in range(len(table.header), table.cell_counts.max())]
    names = [*format_names, *(f"column{index + 1}" for index in range(len(format_names), len(header)))]
    table.header = [names[index] if name.isdigit() else name for index, name in enumerate(header)]
    return any(name and not name.isdigit() for name in header)
