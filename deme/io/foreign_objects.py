"""Recognition of Biopython objects and DataFrames, without importing their libraries."""

from typing import Any

lazy import narwhals


def is_biopython(value: object, module: str) -> bool:
    """Return whether a class of `value` is defined in ``Bio.<module>``, such as "Seq" or "motifs"."""
    return any(base.__module__.split(".")[:2] == ["Bio", module] for base in type(value).__mro__)


def is_biopython_sequence(value: object) -> bool:
    """Return whether `value` is a Biopython Seq, MutableSeq or SeqRecord."""
    return is_biopython(value, "Seq") or is_biopython(value, "SeqRecord")


def is_frame(value: object) -> bool:
    """Return whether `value` is a DataFrame that narwhals supports: pandas, Polars or PyArrow."""
    return hasattr(type(value), "columns") and narwhals.dependencies.is_into_dataframe(value)


def get_frame_names(frame: Any) -> list[Any]:
    """Return a DataFrame's column names."""
    return list(frame.column_names if hasattr(type(frame), "column_names") else frame.columns)


def get_frame_columns(frame: Any) -> tuple[list[Any], list[list[Any]]]:
    """Return a DataFrame's column names, and each column as a list with None for a missing value."""
    columns = list(narwhals.from_native(frame, eager_only=True).iter_columns())
    return [column.name for column in columns], [convert_series(column) for column in columns]


def get_frame_index(frame: Any) -> list[Any] | None:
    """Return the row labels of a pandas DataFrame, or None for a library without row labels."""
    index = narwhals.maybe_get_index(narwhals.from_native(frame, eager_only=True))
    return None if index is None else list(index)


def convert_series(series: Any) -> list[Any]:
    """Return a narwhals Series as a list, with None for a missing value."""
    values: list[Any] = series.to_list()
    for index in series.is_null().to_numpy().nonzero()[0].tolist():
        values[index] = None
    return values
