"""Mutation signatures: tables with one value per substitution in its sequence context (a channel)."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from deme._arrays import Float64Array
from deme.drawing.colours import SUBSTITUTION_COLOURS
from deme.exceptions import ParseError
from deme.io.delimited import DelimitedTable
from deme.logos.labeled_matrix import LabeledMatrix
from deme.logos.table_parser import TOTAL_LABELS, has_number_syntax, parse_cells
from deme.notes import NoteKind, format_count

SIGNATURE_SYMBOLS = (*"ACGT", *SUBSTITUTION_COLOURS)
# A[C>T]G, with an optional transcriptional strand (T:) and up to three flanking bases. R's make.names
# rewrites it as A.C.T.G.
CHANNEL_PATTERN = r"(?:[TUBNQ]:)?([ACGT]{1,3})[\[(.]([ACGT])[>./]([ACGT])[\]).]([ACGT]{1,3})"
MAX_HEADER_ROWS = 20
COMPLEMENTS = str.maketrans("ACGT", "TGCA")


def are_channels(labels: Sequence[str]) -> bool:
    """Return whether there are several `labels`, and each is a channel such as ``A[C>T]G``."""
    return len(labels) > 1 and all(re.fullmatch(CHANNEL_PATTERN, label.upper()) for label in labels)


def convert_signatures(
    channels: Sequence[str], values: Float64Array, names: Sequence[str], source: str
) -> list[LabeledMatrix]:
    """Return each signature's marginal distributions of the flanking bases and of the substitution.

    Parameters
    ----------
    channels : sequence of str
        Labels that satisfy `are_channels`. One whose reference base is a purine is reverse complemented.
    values : ndarray of float64, shape (len(channels), len(names))
        Counts or probabilities. NaN counts as 0.
    names : sequence of str
        Title of each signature.
    source : str
        Name of the input in messages.
    """
    if not len(names):
        raise ParseError(source, "the channels have no values")
    channel, count = Counter(map(str.upper, channels)).most_common(1)[0]
    if count > 1:
        raise ParseError(source, f"duplicate channel {channel}")
    for row, column in np.argwhere((values < 0) | np.isinf(values))[:1].tolist():
        raise ParseError(source, f"{names[column]} {channels[row]}: expected a count or a probability")
    parsed = [_parse_channel(channel, source) for channel in channels]
    width = len(parsed[0])
    marginals = np.zeros((width, len(SIGNATURE_SYMBOLS), len(names)))
    for channel, columns, row_values in zip(channels, parsed, np.nan_to_num(values), strict=True):
        if len(columns) != width:
            raise ParseError(source, f"channels {channels[0]} and {channel} have different lengths")
        marginals[np.arange(width), columns] += row_values
    is_centre = (np.arange(width) == width // 2)[:, None]
    marginals[is_centre == (np.arange(len(SIGNATURE_SYMBOLS)) < 4)] = np.nan
    positions = tuple(str(index - width // 2) for index in range(width))
    matrices = [
        LabeledMatrix(marginals[..., index], SIGNATURE_SYMBOLS, positions, source, title=name)
        for index, name in enumerate(names)
    ]
    if count := int(np.isnan(values).sum()):
        message = f"{format_count(count, 'missing value')} counted as 0"
        return [matrix.add_note(NoteKind.MISSING_VALUES, message, count) for matrix in matrices]
    return matrices


def parse_signature_table(table: DelimitedTable) -> list[LabeledMatrix] | None:
    """Return the signatures of a table whose rows or columns are channels, or None for any other table.

    `table` includes its header as a row. A channel may also be split into two columns: ``C>T`` and ``ACG``.
    """
    rows = table.get_rows()
    for index, row in enumerate(rows[:MAX_HEADER_ROWS]):
        if sum(bool(re.fullmatch(CHANNEL_PATTERN, cell.upper())) for cell in row) > 1:
            return _parse_channel_columns(table, rows, index)
        if _find_channel(row):
            return _parse_channel_rows(table, rows, index)
    return None


def _find_channel(row: list[str]) -> str | None:
    """Return the channel that `row` names, or None."""
    cells = [cell.upper() for cell in row if cell[:1].isalpha()]
    if channel := next((cell for cell in cells if re.fullmatch(CHANNEL_PATTERN, cell)), None):
        return channel
    change = next((cell for cell in cells if re.fullmatch("[ACGT]>[ACGT]", cell)), None)
    context = next((cell for cell in cells if re.fullmatch("(?:[ACGT]{2}){1,3}[ACGT]", cell)), "")
    centre = len(context) // 2
    if change and context[centre : centre + 1] == change[0]:
        return f"{context[:centre]}[{change}]{context[centre + 1 :]}"
    return None


def _parse_channel_rows(table: DelimitedTable, rows: list[list[str]], first: int) -> list[LabeledMatrix]:
    header = rows[first - 1] if first else []
    indices = [index for index in range(first, len(rows)) if rows[index][0].lower() not in TOTAL_LABELS]
    channels = []
    for index in indices:
        if not (channel := _find_channel(rows[index])):
            raise table.create_error(
                index, f"expected a channel such as A[C>T]G, not {rows[index][0][:40]!r}"
            )
        if len(rows[index]) != len(rows[first]):
            raise table.create_error(index, f"{len(rows[index])} cells, not {len(rows[first])}")
        channels.append(channel)
    # R omits the name of the label column.
    header = [""] * (len(rows[first]) - len(header)) + header
    columns = [
        column
        for column, name in enumerate(header[: len(rows[first])])
        if any(has_number_syntax(rows[index][column]) for index in indices)
        and name.lower() not in TOTAL_LABELS
        and (column or name)  # otherwise the row numbers of pandas or R
    ]
    values = parse_cells(table, rows, indices, columns)
    return convert_signatures(channels, values, [header[column] for column in columns], table.source)


def _parse_channel_columns(table: DelimitedTable, rows: list[list[str]], first: int) -> list[LabeledMatrix]:
    header, indices = rows[first], list(range(first + 1, len(rows)))
    if indices and len(rows[indices[0]]) == len(header) + 1:  # R omits the name of the label column
        header = ["", *header]
    for index in indices:
        if len(rows[index]) != len(header):
            raise table.create_error(index, f"{len(rows[index])} cells, not {len(header)}")
    columns = [index for index, name in enumerate(header) if re.fullmatch(CHANNEL_PATTERN, name.upper())]
    for name in header[columns[0] :]:
        if name and name.lower() not in TOTAL_LABELS and not re.fullmatch(CHANNEL_PATTERN, name.upper()):
            raise table.create_error(first, f"expected a channel such as A[C>T]G, not {name[:40]!r}")
    values = parse_cells(table, rows, indices, columns)
    names = [rows[index][columns[0] - 1] if columns[0] else "" for index in indices]
    return convert_signatures([header[column] for column in columns], values.T, names, table.source)


def _parse_channel(channel: str, source: str) -> list[int]:
    """Return the index in `SIGNATURE_SYMBOLS` at each position of `channel`."""
    match = re.fullmatch(CHANNEL_PATTERN, channel.upper())
    if not match or match[2] == match[3] or len(match[1]) != len(match[4]):
        raise ParseError(source, f"{channel} is not a substitution with flanks of equal length")
    parts = match.groups()
    if match[2] in "AG":
        left, reference, alternative, right = (part[::-1].translate(COMPLEMENTS) for part in parts)
        parts = right, reference, alternative, left
    return list(map(SIGNATURE_SYMBOLS.index, (*parts[0], f"{parts[1]}>{parts[2]}", *parts[3])))
