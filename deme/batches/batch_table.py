"""The input table of a batch, from a file, a DataFrame or a list of dicts."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from deme.exceptions import ParameterError, ParseError
from deme.io.delimited import (
    DelimitedTable,
    convert_rows,
    is_header_row,
    normalize_column_name,
    parse_delimited,
)
from deme.io.fastx import is_region_list
from deme.io.foreign_objects import get_frame_columns, is_frame
from deme.io.paths import expand_path, is_file
from deme.io.streams import get_source_name, read_text
from deme.notes import Note, NoteKind, format_count

# Narrower than the missing numbers: "none" is a value of `database`, and "Na" or "None" can name a group.
MISSING_CELLS = frozenset(("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan"))


class BatchTable(NamedTuple):
    """A sample sheet, or a table of records with a column of groups.

    Attributes
    ----------
    text : DelimitedTable
        The cells as strings.
    directory : Path
        Base of the relative paths in the cells.
    objects : mapping of (row, column) to object
        Cells of a Python table that are collections, such as a list of sequences.
    """

    text: DelimitedTable
    directory: Path = Path()
    objects: Mapping[tuple[int, int], Any] = frozendict()

    @property
    def notes(self) -> list[Note]:
        """Notes that count the skipped title and comment lines."""
        count = len(self.text.comments)
        message = f"{self.text.source}: {format_count(count, 'comment line')} skipped"
        return self.text.notes + [Note(NoteKind.COMMENTS, count, message)] * bool(count)

    def get_values(self, column: int) -> list[Any]:
        """Return the cells of the 0-based `column`, with None for a missing value."""
        return [
            self.objects.get((row, column), None if cell in MISSING_CELLS else cell)
            for row, cell in enumerate(self.text.get_column(column))
        ]


def read_batch_table(source: Any, column_names: Collection[str] | None) -> BatchTable:
    """Read a table. A file's header is the line with the most `column_names`; with None, it is optional."""
    is_stream = isinstance(source, str | os.PathLike) or hasattr(source, "read")
    table = _read_file(source, column_names) if is_stream else _convert_objects(source)
    if not table.text.row_count:
        raise ParseError(table.text.source, "the table has no rows")
    return table


def _read_file(file: Any, column_names: Collection[str] | None) -> BatchTable:
    source, text = get_source_name(file), read_text(file)
    if column_names is None:
        table = parse_delimited(text, source)
        if table.row_count > 1 and is_header_row(table.get_row(0), table.get_row(1)):
            table.header = table.get_row(0)
            table.keep_rows(slice(1, None))
    else:
        known = set(map(normalize_column_name, column_names))
        table = parse_delimited(
            text, source, is_header=lambda cells: len(known.intersection(map(normalize_column_name, cells)))
        )
        if not table.header:
            message = f"no header with a column '{next(iter(column_names))}'"
            if is_region_list(text.split("\n", 30)[:30]):
                raise ParameterError("group", f"must be a column number, such as 4: {source} has {message}")
            raise ParseError(source, message)
    table.validate_row_lengths()
    is_regular_file = is_file(file) and not source.startswith("/dev/")
    return BatchTable(table, expand_path(file).parent if is_regular_file else Path())


def _convert_objects(source: Any) -> BatchTable:
    if is_frame(source):
        header, columns = get_frame_columns(source)
        rows = list(map(list, zip(*columns, strict=True)))
    else:
        records = list(source) if isinstance(source, Iterable) else [source]
        if not all(isinstance(record, Mapping) for record in records):
            raise ParameterError("table", "must be a file, a DataFrame or a list of dicts")
        header = list(dict.fromkeys(name for record in records for name in record))
        rows = [[record.get(name) for name in header] for record in records]
    objects = {
        (row, column): list(value) if isinstance(value, Iterator) else value
        for row, values in enumerate(rows)
        for column, value in enumerate(values)
        if _is_collection(value)
    }
    table = convert_rows((map(_format_scalar, values) for values in rows), "table", list(map(str, header)))
    return BatchTable(table, objects=objects)


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _format_scalar(value: Any) -> str:
    if value is None or _is_collection(value) or (isinstance(value, Real) and value != value):
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))  # One missing cell converts a pandas column of integers to floats.
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
