"""Sample sheets: tables with one row per experiment and one column per option."""

import os
import re
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from deme.batches.batch_table import BatchTable
from deme.batches.jobs import DEFAULT_OPTIONS, FindOptions, resolve_paths
from deme.exceptions import ParameterError, ParseError
from deme.io.delimited import normalize_column_name
from deme.notes import Note, NoteKind

COLUMN_NAMES = frozendict(
    {option: (option,) for option in DEFAULT_OPTIONS},
    positives=("positives", "positive", "pos"),
    negatives=("negatives", "negative", "neg", "controls", "control", "background"),
    name=("name", "experiment", "sample", "id"),
)
INTEGER_OPTIONS = ("motifs", "shuffle_k", "seed")
CHOICE_OPTIONS = ("alphabet", "strand", "model", "direction", "feature")
BOOLEAN_OPTIONS = ("anchored", "mask_lowercase", "known_motifs")
TRUE_CELLS, FALSE_CELLS = ("true", "yes", "t", "y", "1"), ("false", "no", "f", "n", "0")
INTEGER_CELL = r"\+?[0-9]{1,19}(?:[.,]0{1,2}|(?:[.,][0-9]+)?[eE]\+?[0-9]{1,2})?"
MIN_MISSPELLING_SIMILARITY = 0.85


def parse_sample_sheet(table: BatchTable, notes: list[Note]) -> dict[str, FindOptions]:
    """Return the options that each row sets, by experiment name. Diagnostics are appended to `notes`."""
    text = table.text
    columns = {
        key: index for key, names in COLUMN_NAMES.items() if (index := text.find_column(*names)) is not None
    }
    if unused := [name for index, name in enumerate(text.header) if name and index not in columns.values()]:
        _validate_unused_columns(unused, text.source)
        message = f"{text.source}: columns not used: {', '.join(unused):.200}"
        notes.append(Note(NoteKind.COLUMNS, len(unused), message))
    if "positives" not in columns:
        raise ParseError(text.source, "no column 'positives'; for a table with a column of groups, set group")
    names = text.get_column(columns.pop("name")) if "name" in columns else [""] * text.row_count
    values = {key: table.get_values(index) for key, index in columns.items()}
    experiments = {}
    for row, name in enumerate(names):
        cells = {key: column[row] for key, column in values.items() if column[row] is not None}
        if "positives" not in cells:
            raise text.create_error(row, "no positives")
        if not name and isinstance(cells["positives"], str):
            name = Path(cells["positives"].removesuffix(".gz")).stem
        name = name or f"row{row + 1}"
        if name in experiments:
            message = f"a second experiment named {name!r:.80}: set distinct names in a column 'name'"
            raise text.create_error(row, message)
        try:
            options = {key: _parse_option(key, cell, table.directory) for key, cell in cells.items()}
        except ParameterError as error:
            raise text.create_error(row, str(error)) from None
        experiments[name] = resolve_paths(options, table.directory)
    return experiments


def _parse_option(key: str, cell: Any, directory: Path) -> Any:
    """Convert a cell to an argument of `find`. A value that is out of range fails only its job, later."""
    if not isinstance(cell, str):
        return cell
    if key in BOOLEAN_OPTIONS:
        if cell.lower() not in TRUE_CELLS + FALSE_CELLS:
            raise ParameterError(key, f"must be true or false, not {cell!r:.40}")
        return cell.lower() in TRUE_CELLS
    if key == "start" and not os.path.lexists(directory / cell):
        return tuple(re.split(r"\s*[,;]\s*", cell))
    # Spreadsheets also write an integer as 3.0, 3,00 or 3E+00.
    if key in (*INTEGER_OPTIONS, "size", "width") and re.fullmatch(INTEGER_CELL, cell):
        number = Decimal(cell.replace(",", "."))
        if number == int(number):
            return int(number) if key in INTEGER_OPTIONS else str(int(number))
    return cell.lower() if key in CHOICE_OPTIONS else cell


def _validate_unused_columns(column_names: list[str], source: str) -> None:
    """Raise `ParseError` for a column name that is probably a misspelled option."""
    for column_name in column_names:
        name = normalize_column_name(column_name)[:100]
        stem = name.removesuffix("_file").removesuffix("_path")
        similar = get_close_matches(name, COLUMN_NAMES, 1, MIN_MISSPELLING_SIMILARITY) or [
            key for key in COLUMN_NAMES if sorted(key) == sorted(name) or key == stem
        ]
        if similar:
            raise ParseError(
                source, f"is column {column_name!r:.40} meant to be '{similar[0]}'? If not, rename it"
            )
