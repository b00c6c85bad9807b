"""The table that commands return, and its tab-separated form."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np
lazy import pandas
lazy from numpy.typing import NDArray

from deme._dataclasses import frozen_dataclass
from deme.exceptions import DemeError, ParameterError
from deme.io.atomic_write import write_atomically
from deme.io.paths import FilePath
from deme.io.tsv_writer import CategoricalColumn as CategoricalColumn
from deme.io.tsv_writer import format_header, format_rows
from deme.notes import Note
lazy from deme.io.ownership import create_table_signature, has_valid_checksum

type Column = NDArray[Any] | Sequence[Any] | CategoricalColumn
ROW_CHUNK_SIZE = 1 << 15
PREVIEW_ROW_COUNT = 5


@frozen_dataclass(repr=False, is_public=True)
class Table:
    """Named columns of equal length. ``table["score"]`` is an array, and iteration yields a dict per row.

    Attributes
    ----------
    columns : mapping of str to array-like
        The columns, in output order. None and NaN are written as ``NA``.
    notes : tuple of Note
        What was dropped or reinterpreted while the table was computed.
    digits : mapping of str to int
        Significant digits with which a column of floats is written. The default is 6.
    """

    columns: Mapping[str, Column]
    notes: tuple[Note, ...] = ()
    digits: Mapping[str, int] = frozendict()

    def __post_init__(self) -> None:
        if len({len(column) for column in self.columns.values()}) != 1:
            raise ParameterError(
                "columns", "must hold at least one column, and all must have the same length"
            )

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, name: str) -> NDArray[Any]:
        array = np.asarray(_convert_column(self.columns[name]))
        return array.astype(str) if array.dtype.kind == "S" else array

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for row in zip(*(self[name].tolist() for name in self.columns), strict=True):
            yield dict(zip(self.columns, row, strict=True))

    def __repr__(self) -> str:
        return f"{self.take(slice(PREVIEW_ROW_COUNT)).to_tsv()}[{len(self):,} rows]"

    def take(self, rows: slice | NDArray[Any]) -> Table:
        """Return a table of `rows`: a slice, an array of 0-based indices, or a boolean mask."""
        return replace(
            self, columns={name: _convert_column(column)[rows] for name, column in self.columns.items()}
        )

    def to_frame(self) -> pandas.DataFrame:
        """Return the table as a pandas DataFrame."""
        try:
            return pandas.DataFrame({name: self[name] for name in self.columns})
        except ImportError:
            raise DemeError("to_frame() needs pandas: pip install pandas") from None

    def write_tsv(self, stream: IO[str], *, header: bool = True) -> None:
        r"""Write one line per row. Tabs and line ends in text are written as ``\t``, ``\n`` and ``\r``.

        Parameters
        ----------
        stream : text file
            Destination.
        header : bool
            Whether to write the column names first.
        """
        digits = [self.digits.get(name, 6) for name in self.columns]
        if header:
            stream.write(format_header(self.columns))
        columns = [_convert_column(column) for column in self.columns.values()]
        for start in range(0, len(self), ROW_CHUNK_SIZE):
            stream.writelines(
                format_rows([column[start : start + ROW_CHUNK_SIZE] for column in columns], digits)
            )

    def to_tsv(self) -> str:
        """Return the text that `write_tsv` writes."""
        text = io.StringIO()
        self.write_tsv(text)
        return text.getvalue()

    def save(self, path: FilePath) -> None:
        """Write the table as TSV to `path`. An existing file is replaced only if deme wrote it."""
        header = self.take(slice(0)).to_tsv().rstrip("\n").encode()
        is_same_table = create_table_signature(re.escape(header))
        with write_atomically(
            path, "w", lambda file: has_valid_checksum(file) or is_same_table(file)
        ) as stream:
            self.write_tsv(stream)


def concatenate_tables(tables: Sequence[Table]) -> Table:
    """Return the rows and notes of one or more tables that have the same columns."""
    columns = {
        name: _concatenate_columns([_convert_column(table.columns[name]) for table in tables])
        for name in tables[0].columns
    }
    return Table(columns, tuple(note for table in tables for note in table.notes), tables[0].digits)


def _concatenate_columns(parts: list[NDArray[Any] | CategoricalColumn]) -> NDArray[Any] | CategoricalColumn:
    if len(parts) == 1:
        return parts[0]
    if not any(isinstance(part, CategoricalColumn) for part in parts):
        return np.concatenate(parts)
    categoricals = [
        part if isinstance(part, CategoricalColumn) else CategoricalColumn(part, np.arange(len(part)))
        for part in parts
    ]
    if all(part.values is categoricals[0].values for part in categoricals):
        return CategoricalColumn(
            categoricals[0].values, np.concatenate([part.indices for part in categoricals])
        )
    categoricals = [part.drop_unused_values() for part in categoricals]
    offsets = np.cumsum([0, *(len(part.values) for part in categoricals[:-1])])
    indices = np.concatenate([part.indices for part in categoricals], dtype=np.int64)
    indices += offsets.repeat(list(map(len, categoricals)))
    if all(isinstance(part.values, np.ndarray) for part in categoricals):
        return CategoricalColumn(np.concatenate([part.values for part in categoricals]), indices)
    return CategoricalColumn([value for part in categoricals for value in part.values], indices)


def _convert_column(column: Column) -> NDArray[Any] | CategoricalColumn:
    """Convert a list of numbers to a numeric array, and any other list to an object array."""
    if isinstance(column, np.ndarray | CategoricalColumn):
        return column
    if all(isinstance(value, int | float | np.number | np.bool_) for value in column):
        return np.array(column)
    return np.fromiter(column, object, len(column))
