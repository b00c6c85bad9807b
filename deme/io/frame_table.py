"""Column access to a DataFrame, with the interface of `DelimitedTable`."""

from typing import Any

import narwhals

from deme._arrays import Float64Array
from deme.exceptions import ParseError
from deme.io.delimited import normalize_spaces
from deme.io.foreign_objects import convert_series, get_frame_index
from deme.io.numeric_text import NumberError, NumberKind, parse_numbers
from deme.notes import Note


class FrameTable:
    """A pandas, Polars or PyArrow table. Unlike `convert_frame`, this converts only the requested columns."""

    def __init__(self, frame: Any, source: str) -> None:
        self._frame, self.source = frame, source
        try:
            self._columns = list(narwhals.from_native(frame, eager_only=True).iter_columns())
        except narwhals.exceptions.DuplicateError:
            raise ParseError(source, "two columns have the same name") from None
        self.header = [normalize_spaces(str(column.name)) for column in self._columns]
        self.row_count, self.column_count = len(frame), len(self._columns)
        self.delimiter = "\t"
        self.notes: list[Note] = []

    def get_column(self, column: int, max_rows: int | None = None) -> list[str]:
        """Return the cells of the 0-based `column` as stripped strings, with ``""`` for a missing value."""
        values = convert_series(self._columns[column][:max_rows])
        return ["" if value is None else str(value).strip() for value in values]

    def get_row_names(self) -> list[str] | None:
        """Return the labels of a pandas index, unless they are the row numbers."""
        index = get_frame_index(self._frame)
        return None if index is None or index == list(range(len(index))) else list(map(str, index))

    def parse_column(self, column: int, kind: NumberKind = "real") -> Float64Array:
        """Return a column as numbers, with NaN for missing values. See `parse_numbers` for `kind`."""
        series = self._columns[column]
        if series.dtype.is_numeric() or series.dtype == narwhals.Boolean:
            values: Float64Array = series.cast(narwhals.Float64).to_numpy().astype(float)
            return values
        try:
            return parse_numbers(self.get_column(column), kind)
        except NumberError as error:
            raise ParseError(self.source, error.message, item=error.index + 1) from None
