"""A matrix with labelled positions and symbols, and the detection of its orientation."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deme._arrays import Float64Array
from deme.core.alphabets import ALPHABETS, DNA, PROTEIN, get_alphabet
from deme.core.motifs import Motif
from deme.exceptions import ParseError
from deme.motif_io.detection import infer_orientation
from deme.notes import Note, NoteKind

MAX_POSITION_COUNT, MAX_SYMBOL_COUNT, MAX_CELL_COUNT = 10_000, 2000, 200_000
MAX_VALUE = 1e12
MAX_PROBABILITY_SUM = 1.05  # allows for rounding
MAX_PERCENTAGE_ERROR = 3  # of a sum of rounded percentages
POSITION_HEADERS = ("position", "positions", "pos", "po", "p0", "site", "offset")
SYMBOL_HEADERS = ("symbol", "symbols", "letter", "base", "nucleotide", "nt", "residue", "aa", "amino acid")
DEFAULT_SYMBOLS = {4: DNA.residues, 20: PROTEIN.residues}


class LabeledMatrix(NamedTuple):
    """Counts, probabilities or scores with their labels.

    Attributes
    ----------
    values : ndarray of float64, shape (position_count, symbol_count)
        NaN marks a cell that does not apply.
    symbols : tuple of str
        Column labels.
    positions : tuple of str or None
        Row labels, if the input has them.
    source : str
        Name of the input in messages.
    title : str
        Default title of the logo.
    is_counts : bool
        True if the values are known to be counts, whatever their sums.
    notes : tuple of Note
        What was assumed or omitted.
    occupancy : ndarray of float64, shape (position_count, 1), or float
        Fraction of the sites that have a counted symbol, and not a gap, at each position.
    motif : Motif or None
        The motif that the matrix was converted from.
    """

    values: Float64Array
    symbols: tuple[str, ...]
    positions: tuple[str, ...] | None
    source: str
    title: str = ""
    is_counts: bool = False
    notes: tuple[Note, ...] = ()
    occupancy: Float64Array | float = 1.0
    motif: Motif | None = None

    @property
    def totals(self) -> Float64Array:
        """Sum of each position, shape (position_count, 1)."""
        return np.nansum(self.values, 1, keepdims=True)

    @property
    def holds_probabilities(self) -> bool:
        """Whether no position sums to more than 1, in a matrix that is not known to hold counts."""
        return not self.is_counts and bool(0 < self.totals.max() < MAX_PROBABILITY_SUM)

    @property
    def holds_percentages(self) -> bool:
        """Whether the largest total is 100 within rounding, and the values cannot be counts of 100 sites."""
        max_total, has_fractions = (
            self.totals.max(),
            bool((abs(self.values - self.values.round()) > 1e-6).any()),
        )
        if self.is_counts or abs(max_total - 100) > (1 if has_fractions else MAX_PERCENTAGE_ERROR):
            return False
        # Rounded percentages have totals on both sides of 100.
        return has_fractions or bool(100 - MAX_PERCENTAGE_ERROR <= self.totals.min() <= 100 < max_total)

    def create_cell_error(self, row: int, column: int, message: str) -> ParseError:
        """Return an error that names the cell at the 0-based `row` and `column`."""
        position = self.positions[row] if self.positions else row + 1
        return ParseError(self.source, f"position {position}, symbol {self.symbols[column]}: {message}")

    def add_note(self, kind: NoteKind, message: str, count: int = 1) -> LabeledMatrix:
        """Return a copy with one more note, whose message is prefixed with `source`."""
        return self._replace(notes=(*self.notes, Note(kind, count, f"{self.source}: {message}")))

    def scale_totals(self, total: float) -> LabeledMatrix:
        """Return a matrix of counts in which each non-empty position sums to ``total * occupancy``."""
        totals = self.totals
        values = self.values / np.where(totals > 0, totals, 1) * total * self.occupancy
        return self._replace(values=values, is_counts=True)

    def validate_values(self, allow_negative: bool) -> None:
        """Raise `ParseError` for an invalid shape, value or symbol name."""
        validate_shape(self.source, *self.values.shape)
        if np.isnan(self.values).all():
            raise ParseError(self.source, "no numbers")
        for row, column in np.argwhere(abs(self.values) > MAX_VALUE)[:1].tolist():
            raise self.create_cell_error(row, column, f"larger than the limit of {MAX_VALUE:g}")
        for row, column in np.argwhere((self.values < 0) & (not allow_negative))[:1].tolist():
            raise self.create_cell_error(
                row, column, "a count cannot be negative; style 'signed' draws scores"
            )
        if not all(map(str.strip, self.symbols)):
            raise ParseError(self.source, "a symbol has no name")
        symbol, count = Counter(self.symbols).most_common(1)[0]
        if count > 1:
            raise ParseError(self.source, f"duplicate symbol {symbol!r}")


class ReadHints(NamedTuple):
    """What the caller knows about a source before it is read.

    Attributes
    ----------
    symbols, orientation, alphabet
        The options `symbols`, `positions` and `alphabet`.
    foreground_symbols : tuple of str
        Set only when the source is a background.
    foreground_width : int
        Number of positions in the foreground, when the source is a background.
    """

    symbols: tuple[str, ...] | None = None
    orientation: str | None = None
    alphabet: str | None = None
    foreground_symbols: tuple[str, ...] = ()
    foreground_width: int = 0


def validate_shape(source: str, position_count: int, symbol_count: int) -> None:
    """Raise `ParseError` if a matrix of this shape exceeds the limits of a logo."""
    cell_count = position_count * symbol_count
    if position_count > MAX_POSITION_COUNT or symbol_count > MAX_SYMBOL_COUNT or cell_count > MAX_CELL_COUNT:
        raise ParseError(
            source,
            f"{position_count:,} positions by {symbol_count:,} symbols; a logo's limits are "
            f"{MAX_POSITION_COUNT:,} positions, {MAX_SYMBOL_COUNT:,} symbols and {MAX_CELL_COUNT:,} cells",
        )


def normalize_symbol(symbol: str) -> str:
    """Return `symbol` in lower case, with U as T."""
    return "t" if symbol in ("U", "u") else symbol.casefold()


def detect_alphabet(symbols: tuple[str, ...]) -> str | None:
    """Return the name of the alphabet whose residues are `symbols`, in any order and case, or None."""
    residues = sorted(symbol.upper() for symbol in symbols)
    return next((name for name, alphabet in ALPHABETS.items() if residues == list(alphabet.residues)), None)


def are_numbers(labels: tuple[str, ...]) -> bool:
    """Return whether every label is a decimal number."""
    return all(re.fullmatch(r"[-+]?\d+(\.\d+)?", label) for label in labels)


def parse_labels(items: Sequence[object] | str) -> tuple[str, ...]:
    """Return `items` as stripped strings. A string is split at commas or, without any, into characters."""
    parts = items.split(",") if isinstance(items, str) and "," in items else items
    return tuple(str(part).strip() for part in parts)


def orient_table(
    values: Float64Array,
    row_labels: tuple[str, ...] | None,
    column_labels: tuple[str, ...] | None,
    source: str,
    hints: ReadHints,
    default_orientation: str | None = None,
) -> LabeledMatrix:
    """Return a table as a matrix with one row per position.

    Parameters
    ----------
    values : ndarray of float64, shape (row_count, column_count)
        The table as it was read.
    row_labels, column_labels : tuple of str or None
        Its labels, if it has them.
    source : str
        Name of the input in messages.
    hints : ReadHints
        Its `orientation` overrides detection.
    default_orientation : {"rows", "columns"}, optional
        The axis of positions if labels and shape do not determine it. Otherwise equal sums decide.
    """
    orientation = (
        hints.orientation
        or _infer_orientation_from_labels(values, row_labels, column_labels, hints)
        or default_orientation
        or infer_orientation(values)
    )
    if orientation is None:
        raise ParseError(
            source,
            "cannot tell positions from symbols: write 'position' or 'symbol' above the first column of "
            "labels, or set positions to rows or columns",
        )
    if orientation == "columns":
        values, row_labels, column_labels = values.T, column_labels, row_labels
    count = values.shape[1]
    symbols = (
        hints.symbols or column_labels or hints.foreground_symbols or tuple(DEFAULT_SYMBOLS.get(count, ()))
    )
    if len(symbols) != count or not count:
        cause = f"{len(symbols)} are named" if symbols else "they have no names: label them, or set symbols"
        raise ParseError(source, f"the table has {count} symbols, but {cause}")
    if column_labels and set(column_labels) == set(hints.symbols or ()):
        values = values[:, list(map(column_labels.index, symbols))]
    if detect_alphabet(symbols):
        symbols = tuple(symbol.upper() for symbol in symbols)
    return LabeledMatrix(values, symbols, row_labels, source)


def _infer_orientation_from_labels(
    values: Float64Array,
    row_labels: tuple[str, ...] | None,
    column_labels: tuple[str, ...] | None,
    hints: ReadHints,
) -> str | None:
    expected = (
        hints.symbols
        or hints.foreground_symbols
        or (hints.alphabet and get_alphabet(hints.alphabet).residues)
    )
    sizes = (len(expected),) if expected else DEFAULT_SYMBOLS
    row_score, column_score = (
        _score_symbol_axis(labels, size in sizes, hints.foreground_symbols)
        for labels, size in zip((row_labels, column_labels), values.shape, strict=True)
    )
    return None if row_score == column_score else "rows" if column_score > row_score else "columns"


def _score_symbol_axis(
    labels: tuple[str, ...] | None, has_expected_size: bool, foreground_symbols: tuple[str, ...]
) -> int:
    """Return a score from 0 to 4 that is higher the more an axis resembles a list of symbols."""
    if labels is None:
        return int(has_expected_size)
    if set(map(normalize_symbol, foreground_symbols)) & set(map(normalize_symbol, labels)):
        return 4
    if are_numbers(labels):
        return 0
    return 3 if all(len(label) == 1 or ">" in label for label in labels) else 2
