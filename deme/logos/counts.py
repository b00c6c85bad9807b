"""Conversion of a foreground and a background to two matrices of counts with the same shape."""

import numpy as np

from deme._arrays import Float64Array
from deme.core.motifs import ASSUMED_SITE_COUNT
from deme.drawing.colours import SUBSTITUTION_COLOURS
from deme.drawing.information import MIN_BACKGROUND_FREQUENCY
from deme.exceptions import ParameterError, ParseError
from deme.logos.labeled_matrix import (
    MAX_PROBABILITY_SUM,
    MAX_VALUE,
    LabeledMatrix,
    are_numbers,
    detect_alphabet,
    normalize_symbol,
)
from deme.logos.log_ratios import EXACT_TOTAL, MIN_COUNT
from deme.notes import NoteKind, format_count

MIN_FULL_OCCUPANCY = 0.99  # a table with no lower occupancy is drawn without any
GAP_SYMBOLS = ("-", ".", "_", "gap", "gaps")


def infer_occupancy(matrix: LabeledMatrix) -> LabeledMatrix:
    """Return a table of residues with the occupancy that it implies, and without any column of gaps.

    Gaps are evident from such a column, from frequencies that sum to less than elsewhere, or from counts
    whose totals are equal at half of the positions or more and lower at the others.
    """
    columns = [index for index, symbol in enumerate(matrix.symbols) if symbol.lower() not in GAP_SYMBOLS]
    residues, totals = tuple(matrix.symbols[index] for index in columns), matrix.totals
    if not detect_alphabet(residues) or not totals.max() > 0 or np.ndim(matrix.occupancy):
        return matrix
    if len(columns) < len(matrix.symbols):
        residue_matrix = matrix._replace(values=matrix.values[:, columns], symbols=residues)
        matrix = residue_matrix._replace(occupancy=residue_matrix.totals / np.where(totals > 0, totals, 1))
        return matrix.add_note(NoteKind.SYMBOLS, "gaps are not drawn, but lower their stacks")
    occupancy = totals / totals.max()
    if matrix.holds_probabilities or matrix.holds_percentages:
        occupancy[occupancy > 1 / MAX_PROBABILITY_SUM**2] = 1
    elif np.count_nonzero(occupancy == 1) < max(len(totals) / 2, 2):
        return matrix
    if count := int(np.count_nonzero(occupancy < MIN_FULL_OCCUPANCY)):
        message = f"{format_count(count, 'stack')} lowered in proportion to a smaller total"
        return matrix._replace(occupancy=occupancy).add_note(NoteKind.TOTALS, message, count)
    return matrix


def convert_to_counts(matrix: LabeledMatrix, site_count: float | None, parameter: str) -> LabeledMatrix:
    """Return `matrix` as counts.

    Parameters
    ----------
    matrix : LabeledMatrix
        Counts, probabilities or percentages.
    site_count : float or None
        Total of a position without gaps. If None, counts are kept and frequencies get `ASSUMED_SITE_COUNT`.
    parameter : str
        Name of `site_count` in messages.
    """
    if site_count is not None:
        if not 1 <= site_count <= MAX_VALUE:
            raise ParameterError(parameter, f"must be between 1 and {MAX_VALUE:g}, not {site_count:g}")
        return matrix.scale_totals(site_count)
    if matrix.holds_probabilities or matrix.holds_percentages:
        content = "probabilities" if matrix.holds_probabilities else "percentages"
        message = f"{content}, assumed to come from {ASSUMED_SITE_COUNT:,} sites ({parameter} is not set)"
        return matrix.scale_totals(ASSUMED_SITE_COUNT).add_note(NoteKind.SITES, message)
    return matrix


def build_uniform_background(foreground: LabeledMatrix) -> LabeledMatrix:
    """Return an exactly known background in which the symbols present at a position are equally likely."""
    values = np.where(np.isnan(foreground.values), np.nan, EXACT_TOTAL)
    return LabeledMatrix(values, foreground.symbols, None, "")


def get_motif_background(foreground: LabeledMatrix) -> LabeledMatrix | None:
    """Return the background frequencies of the motif behind `foreground` as one row, if it has any."""
    if foreground.motif is None or foreground.motif.background is None:
        return None
    frequencies = np.maximum(foreground.motif.background, MIN_BACKGROUND_FREQUENCY)
    return LabeledMatrix(frequencies[None], foreground.symbols, None, f"background of {foreground.source}")


def align_background(
    foreground: LabeledMatrix, background: LabeledMatrix, site_count: float | None
) -> LabeledMatrix:
    """Return the background's count for each cell of `foreground`.

    A background with one row applies to every position. If that row holds frequencies and `site_count`
    (the option `background_sites`) is None, they are treated as exact.
    """
    is_exact = site_count is None and len(background.values) == 1
    is_exact = is_exact and (background.holds_probabilities or background.holds_percentages)
    if is_exact:
        background = background.scale_totals(EXACT_TOTAL)
    else:
        background = convert_to_counts(background, site_count, "background_sites")
    if tuple(SUBSTITUTION_COLOURS) == foreground.symbols[4:] and len(background.symbols) == 4:
        # Base frequencies apply to a signature's flanks. Its substitutions are then equally likely.
        padded = np.pad(
            background.values, ((0, 0), (0, len(SUBSTITUTION_COLOURS))), constant_values=EXACT_TOTAL
        )
        background = background._replace(values=padded, symbols=(*background.symbols, *SUBSTITUTION_COLOURS))
    columns = _match_symbols(foreground, background)
    values = background.values[_match_positions(foreground, background)][:, columns]
    is_present, is_observed = ~np.isnan(foreground.values), foreground.values > 0
    for row, column in np.argwhere(is_present & np.isnan(values))[:1].tolist():
        raise foreground.create_cell_error(row, column, f"{background.source} has no value for this cell")
    for row, column in np.argwhere(is_observed & (values < MIN_COUNT) & is_exact)[:1].tolist():
        message = f"observed, but its frequency in {background.source} is 0: use counts, or background_sites"
        raise foreground.create_cell_error(row, column, message)
    if count := len(background.symbols) - len(columns):
        message = f"{format_count(count, 'symbol')} omitted that the foreground lacks"
        background = background.add_note(NoteKind.SYMBOLS, message, count)
    if count := int((is_observed.any(1) & ~(is_present & (values >= MIN_COUNT)).any(1)).sum()):
        message = f"no counts at {format_count(count, 'position')}, so no enrichment is drawn there"
        background = background.add_note(NoteKind.EMPTY, message, count)
    return background._replace(values=np.where(is_present, values, np.nan), symbols=foreground.symbols)


def compute_reverse_complement(values: Float64Array, symbols: tuple[str, ...]) -> Float64Array:
    """Return `values`, shape (position_count, len(symbols)), for the opposite strand."""
    keys = list(map(normalize_symbol, symbols))
    if sorted(key for key in keys if key not in ("n", "-")) != list("acgt"):
        raise ParameterError("reverse_complement", "requires a logo of the four nucleotides")
    return values[::-1, [keys.index(key.translate(str.maketrans("acgt", "tgca"))) for key in keys]]


def _match_symbols(foreground: LabeledMatrix, background: LabeledMatrix) -> list[int]:
    """Return the background's column for each foreground symbol. An exact name has precedence."""
    exact = {symbol: column for column, symbol in enumerate(background.symbols)}
    normalized = {normalize_symbol(symbol): column for symbol, column in exact.items()}
    columns = [
        exact.get(symbol, normalized.get(normalize_symbol(symbol), -1)) for symbol in foreground.symbols
    ]
    if -1 in columns:
        missing, available = foreground.symbols[columns.index(-1)], ", ".join(background.symbols)[:200]
        raise ParseError(background.source, f"no symbol {missing!r} among {available}")
    if len(set(columns)) < len(columns):
        raise ParseError(background.source, f"one symbol matches several symbols of {foreground.source}")
    return columns


def _match_positions(foreground: LabeledMatrix, background: LabeledMatrix) -> list[int]:
    """Return the background's row for each foreground position: by label if both have labels."""
    width, labels, background_labels = len(foreground.values), foreground.positions, background.positions
    if len(background.values) == 1:
        return [0] * width
    if labels and background_labels and labels != background_labels:
        rows = {label: row for row, label in enumerate(background_labels)}
        missing = [label for label in labels if label not in rows]
        if len(rows) < len(background_labels):
            raise ParseError(background.source, "positions cannot be matched, because a label is duplicated")
        if not missing:
            return [rows[label] for label in labels]
        if not (len(background_labels) == width and are_numbers(labels + background_labels)):
            raise ParseError(background.source, f"no position {missing[0]!r}")
    if len(background.values) != width:
        message = f"{len(background.values)} positions, but {foreground.source} has {width}"
        raise ParseError(background.source, message)
    return list(range(width))
