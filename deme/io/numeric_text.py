"""Conversion of table cells to numbers, with decimal commas, digit grouping and missing values."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from deme._arrays import Float64Array
from deme.exceptions import DemeError

type NumberKind = Literal["real", "score", "count", "integer"]

NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?", re.ASCII)
MISSING_VALUES = frozenset(("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"))
MISSING_SCORES = frozenset((".", "-", "#div/0!", "#num!", "#value!"))
_GROUPED_BY_SPACES = r"[-+]?[1-9]\d{0,2}(?: \d{3})+(?:[.,]\d*)?"
_GROUPED_BY_COMMAS = r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?"
_GROUPED_BY_POINTS = r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"
_AMBIGUOUS = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"


class NumberError(DemeError):
    """A cell that is not a number, or that has two readings. `index` is its 0-based index."""

    def __init__(self, index: int, message: str) -> None:
        super().__init__(index, message)
        self.index, self.message = index, message

    def __str__(self) -> str:
        return self.message


def is_missing(cell: object) -> bool:
    """Return whether `cell` is a string that denotes a missing value, such as ``""`` or ``"NA"``."""
    return isinstance(cell, str) and cell.lower() in MISSING_VALUES


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with an optional decimal point or comma and exponent."""
    return NUMBER.fullmatch(cell.replace("\N{MINUS SIGN}", "-")) is not None


def parse_numbers(cells: Sequence[str], kind: NumberKind = "real", delimiter: str = "\t") -> Float64Array:
    """Convert cells that share one number format, such as a column or a whole matrix.

    Parameters
    ----------
    cells : sequence of str
        Stripped cells. One unambiguous cell, such as ``0,5`` or ``1,234,567``, decides the format of all.
    kind : {"real", "score", "count", "integer"}
        What the numbers are, which decides ``1,200`` and ``1.200`` when no other cell does. For
        "integer" a comma groups digits. For "count", ``1.200`` among whole numbers is ambiguous.
        "score" is "real" with `MISSING_SCORES` as further missing values.
    delimiter : str
        Delimiter of the table. A semicolon implies a locale with a decimal comma.

    Returns
    -------
    ndarray of float64, shape (len(cells),)
        NaN for a missing value.

    Raises
    ------
    NumberError
        For the first cell that is not a number, or that is ambiguous.
    """
    text = "\n".join(cells)
    if "\N{MINUS SIGN}" in text:
        cells = [cell.replace("\N{MINUS SIGN}", "-") for cell in cells]
    if " " in text:
        cells = [_remove_grouping(cell, _GROUPED_BY_SPACES, " ") for cell in cells]
    numbers = cells
    if "," in text or ("." in text and (kind == "count" or delimiter == ";")):
        if _detect_decimal_mark(cells, kind, delimiter) == ",":
            numbers = [_remove_grouping(cell, _GROUPED_BY_POINTS, ".") for cell in cells]
            if any("." in number and NUMBER.fullmatch(number) for number in numbers):
                numbers = cells  # both decimal marks occur, so no point groups digits
            numbers = [number.replace(",", ".") for number in numbers]
        elif "," in text:
            numbers = [_remove_grouping(cell, _GROUPED_BY_COMMAS, ",") for cell in cells]
    if "_" not in text:  # float() accepts 1_000
        try:
            return np.fromiter(map(float, numbers), np.float64, len(numbers))
        except ValueError:
            pass
    missing_values = MISSING_VALUES | MISSING_SCORES if kind == "score" else MISSING_VALUES
    values = np.full(len(numbers), np.nan)
    for index, number in enumerate(numbers):
        if number.lower() not in missing_values:
            try:
                values[index] = float(number.replace("_", "?"))
            except ValueError:
                raise NumberError(index, f"expected a number, not {cells[index][:40]!r}") from None
    return values


def _remove_grouping(cell: str, pattern: str, separator: str) -> str:
    return cell.replace(separator, "") if separator in cell and re.fullmatch(pattern, cell) else cell


def _detect_decimal_mark(cells: Sequence[str], kind: NumberKind, delimiter: str) -> str:
    """Return "." or ",". Raise `NumberError` if the cells are consistent with both."""
    ambiguous: dict[str, int] = {}  # separator -> index of its first ambiguous cell
    decimal_marks = set()
    for index, cell in enumerate(cells):
        if "," not in cell and ("." not in cell or "." in decimal_marks):
            continue
        if re.fullmatch(_AMBIGUOUS, cell):
            ambiguous.setdefault(cell[-4], index)
        elif re.fullmatch(_GROUPED_BY_COMMAS, cell):
            return "."
        elif re.fullmatch(_GROUPED_BY_POINTS, cell) or ("," in cell and NUMBER.fullmatch(cell)):
            return ","
        elif NUMBER.fullmatch(cell):
            decimal_marks.add(".")
    if not ambiguous or (decimal_marks and "," not in ambiguous):
        return "."
    if kind == "integer":
        return "," if "." in ambiguous else "."
    has_integers = any(cell.isdigit() and len(cell) > 1 for cell in cells)
    separator = "," if "," in ambiguous else "."
    cell = cells[ambiguous[separator]]
    is_local_decimal_mark = separator == ("," if delimiter == ";" else ".")
    if is_local_decimal_mark and (kind != "count" or not has_integers or cell.endswith("000")):
        return separator
    if separator == "." and not any(cell.isdigit() for cell in cells):
        return "."
    grouped = cell.replace(separator, "")
    raise NumberError(
        ambiguous[separator],
        f"{cell} is ambiguous: {separator!r} may mark thousands or decimals. Write {grouped} or {cell}0",
    )
