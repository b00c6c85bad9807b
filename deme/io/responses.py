"""Scores and class labels of sequences, from a column of their table or from an array."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from deme._arrays import BoolArray, Float64Array, Int64Array
from deme.exceptions import ParameterError, ParseError
from deme.io.delimited import normalize_column_name, normalize_spaces
from deme.io.numeric_text import NumberError, parse_numbers
from deme.notes import Note, NoteKind, format_count
lazy from deme.io.sequence_table import InputTable

SAMPLE_ROW_COUNT = 1000
MAX_LISTED_COLUMNS = 12
# "none" and "null" are missing numbers, but may be class labels.
MISSING_LABELS = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan")
NON_VALUE_COLUMNS = (
    "",
    "start",
    "end",
    "position",
    "length",
    "width",
    "id",
    "index",
    "chr",
    "chrom",
    "strand",
)


def find_numeric_columns(table: InputTable, columns: Iterable[int] | None = None) -> list[str]:
    """Return the names of those `columns`, by default all, whose first rows hold varying numbers."""
    names = []
    for column in range(table.column_count) if columns is None else columns:
        name = _get_column_name(table, column)
        try:
            values = parse_numbers(table.get_column(column, SAMPLE_ROW_COUNT), "score", table.delimiter)
        except NumberError:
            continue
        is_value = not table.header or normalize_column_name(table.header[column]) not in NON_VALUE_COLUMNS
        if is_value and _is_variable(values):
            names.append(name)
    return names


def create_unused_column_notes(table: InputTable, columns: Iterable[int] | None = None) -> list[Note]:
    """Return a note that lists the numeric columns of a table that is read without a score, if it has any."""
    names = find_numeric_columns(table, columns)
    message = (
        f"{table.source}: {format_count(len(names), 'numeric column')} not used ({_format_names(names)}): "
        "--score COLUMN finds motifs that predict one, without a cut-off"
    )
    return [Note(NoteKind.UNUSED_COLUMN, len(names), message)] if names else []


def read_scores(score: Any, table: InputTable | None, row_count: int, source: str) -> Float64Array:
    """Return one score per input row, with NaN where it is missing.

    Parameters
    ----------
    score : str, int or array-like
        Name or 1-based number of a column of `table`, or `row_count` numbers.
    table : DelimitedTable, FrameTable or None
        None if the input is not a table.
    row_count : int
        Number of rows or records in the input.
    source : str
        Name of the input in messages.
    """
    if not isinstance(score, str | Integral):
        return _convert_scores(_convert_to_array("score", score, row_count, source))
    column = _select_column("score", score, table, source)
    assert table is not None
    try:
        values = table.parse_column(column, "score")
    except ParseError as error:
        message = f"column {score}: {error.message}; {_describe_numeric_columns(table)}"
        raise ParseError(error.source, message, error.line, error.item) from None
    if not _is_variable(values):
        state = "empty" if np.isnan(values).all() else "constant"
        raise ParameterError(
            "score", f"column {score} of {source} is {state}; {_describe_numeric_columns(table)}"
        )
    return values


def select_scored_records(
    scores: Float64Array, is_usable: BoolArray, source: str
) -> tuple[Int64Array, Float64Array, list[Note]]:
    """Return the indices of the usable records that have a score, their finite scores, and notes."""
    indices, notes = _select_records(np.isnan(scores), is_usable, "score", source)
    scores = scores[indices]
    is_finite = np.isfinite(scores)
    if not _is_variable(scores[is_finite]):
        raise ParameterError(
            "score", f"has fewer than 2 distinct finite values for the sequences of {source}"
        )
    if infinite_count := int(np.count_nonzero(~is_finite)):
        scores = np.clip(scores, scores[is_finite].min(), scores[is_finite].max())
        message = (
            f"{source}: {format_count(infinite_count, 'infinite score')} set to the nearest finite score"
        )
        notes.append(Note(NoteKind.CLIPPED, infinite_count, message))
    return indices, scores, notes


def read_labels(group: Any, table: InputTable | None, row_count: int, source: str) -> list[str]:
    """Return one class label per input row, with ``""`` where it is missing. See `read_scores`."""
    if isinstance(group, str | Integral):
        column = _select_column("group", group, table, source)
        assert table is not None
        cells = table.get_column(column)
    else:
        values = _convert_to_array("group", group, row_count, source).tolist()
        cells = ["" if value is None else str(value) for value in values]
    labels = {cell: " ".join(normalize_spaces(cell).split()) for cell in set(cells)}
    labels = {cell: "" if label in MISSING_LABELS else label for cell, label in labels.items()}
    # One missing value converts a DataFrame's column of integers to floats.
    if all(label.endswith(".0") for label in labels.values() if label):
        labels = {cell: label.removesuffix(".0") for cell, label in labels.items()}
    return [labels[cell] for cell in cells]


def select_labeled_records(
    labels: Sequence[str], is_usable: BoolArray, source: str
) -> tuple[Int64Array, Int64Array, tuple[str, ...], list[Note]]:
    """Return the indices of the usable records that have a label, their classes, the labels, and notes."""
    indices, notes = _select_records(np.array([not label for label in labels]), is_usable, "group", source)
    class_indices: dict[str, int] = {}
    classes = [class_indices.setdefault(labels[index], len(class_indices)) for index in indices.tolist()]
    if not 2 <= len(class_indices) < len(classes):
        counts = f"{format_count(len(class_indices), 'distinct value')} in {len(classes):,} rows"
        raise ParameterError(
            "group", f"must form 2 or more classes of several rows, but {source} has {counts}"
        )
    return indices, np.array(classes, np.int64), tuple(class_indices), notes


def _select_records(
    is_missing: BoolArray, is_usable: BoolArray, parameter: str, source: str
) -> tuple[Int64Array, list[Note]]:
    notes = [
        Note(kind, count, f"{source}: {format_count(count, 'row')} without a {noun} dropped")
        for kind, count, noun in (
            (NoteKind.MISSING_VALUES, int(is_missing.sum()), parameter),
            (NoteKind.DROPPED, int((~is_missing & ~is_usable).sum()), "sequence"),
        )
        if count
    ]
    return np.flatnonzero(~is_missing & is_usable), notes


def _select_column(parameter: str, name: Any, table: InputTable | None, source: str) -> int:
    """Return the index of a column from its exact name, its normalized name or its 1-based number."""
    if table is None:
        raise ParameterError(parameter, f"names a column, but {source} is not a table")
    name = str(name)
    normalized_header = [normalize_column_name(column) for column in table.header]
    for header, key in (table.header, name), (normalized_header, normalize_column_name(name)):
        if header.count(key) > 1:
            raise ParameterError(parameter, f"is ambiguous: {source} has two columns named {name}")
        if key in header:
            return header.index(key)
    if name.isdecimal() and 1 <= int(name) <= table.column_count:
        return int(name) - 1
    choices = _describe_numeric_columns(table)
    if parameter == "group":
        names = [_get_column_name(table, column) for column in range(table.column_count)]
        choices = f"its columns are {_format_names(names)}"
    raise ParameterError(parameter, f"column {name[:100]!r} is not in {source}; {choices}")


def _convert_to_array(parameter: str, values: Any, row_count: int, source: str) -> np.ndarray[Any, Any]:
    if isinstance(values, Mapping | bytes) or not isinstance(values, Iterable):
        raise ParameterError(parameter, f"must be a column name or an array, not {type(values).__name__}")
    array = np.asarray(values) if hasattr(values, "__array__") else np.fromiter(values, object)
    if array.shape not in ((row_count,), (row_count, 1)):
        expected = f"one value for each of the {row_count:,} rows of {source}"
        raise ParameterError(parameter, f"must have {expected}, not shape {array.shape}")
    return array.ravel()


def _convert_scores(values: np.ndarray[Any, Any]) -> Float64Array:
    try:
        return values.astype(np.float64)
    except TypeError, ValueError:
        pass
    try:
        return parse_numbers(["" if value is None else str(value).strip() for value in values.tolist()])
    except NumberError as error:
        raise ParameterError("score", f"must be numeric; item {error.index + 1}: {error.message}") from None


def _is_variable(values: Float64Array) -> bool:
    values = values[~np.isnan(values)]
    return bool(len(values) and values.min() < values.max())


def _get_column_name(table: InputTable, column: int) -> str:
    return (table.header[column] if table.header else "") or str(column + 1)


def _describe_numeric_columns(table: InputTable) -> str:
    names = find_numeric_columns(table)
    return f"the numeric columns are {_format_names(names)}" if names else "no other column is numeric"


def _format_names(names: list[str]) -> str:
    return ", ".join(name[:60] for name in names[:MAX_LISTED_COLUMNS]) + ", ..." * (
        len(names) > MAX_LISTED_COLUMNS
    )
