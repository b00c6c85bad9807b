"""Reader of gene lists and of tables with a column of genes, such as DESeq2's results."""

import re
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from deme._arrays import Int64Array
from deme.exceptions import ParseError
from deme.genome.annotation import Annotation
from deme.genome.extraction import NoteCount, create_notes, format_examples
from deme.genome.tables import complete_header, convert_indexed_frame, encode_lines
from deme.io.delimited import (
    WHITESPACE,
    DelimitedTable,
    convert_rows,
    is_header_row,
    parse_delimited,
    split_line,
)
from deme.io.foreign_objects import is_frame
from deme.io.numeric_text import is_missing, is_number
from deme.notes import Note, NoteKind

MAX_UNMATCHED_FRACTION = 0.5
SAMPLE_ROW_COUNT = 200
MAX_SEARCHED_COLUMN_COUNT = 50
MAX_HEADER_ROW = 20
# "x" is R's name for a vector.
GENE_COLUMN_NAME = re.compile(
    r"(?i)(?:\w+[ _.])?(?:gene|symbol|id|name|orf|locus|transcript)s?"
    r"(?:[ _.]?(?:id|name|symbol|list|tag)s?)?|x|v1"
)


class GeneList(NamedTuple):
    """The rows of a table that name a gene of the annotation.

    Attributes
    ----------
    table : DelimitedTable
    column : int
        The column of gene names.
    has_header : bool
        Whether the input names its columns.
    row_indices : ndarray of int64, shape (gene_count,)
        The matched rows.
    indices : ndarray of int64, shape (gene_count,)
        Their genes or transcripts in the annotation.
    notes : list of Note
    """

    table: DelimitedTable
    column: int
    has_header: bool
    row_indices: Int64Array
    indices: Int64Array
    notes: list[Note]


def parse_gene_list(content: Any, source: str, annotation: Annotation) -> GeneList:
    """Match the genes of a list or table to `annotation`.

    Parameters
    ----------
    content : bytes, str, DataFrame or iterable
        The text of a file, a table, or a collection of names. Of several columns, the one with the most
        matches is used.
    source : str
        Name of the input in messages.
    annotation : Annotation

    Returns
    -------
    GeneList

    Raises
    ------
    ParseError
        If more than `MAX_UNMATCHED_FRACTION` of the names are unmatched.
    """
    table = (
        convert_indexed_frame(content, source)
        if is_frame(content)
        else _read_table(content, source, annotation)
    )
    if not table.row_count:
        raise ParseError(source, "no genes")
    column = _find_gene_column(table, annotation)
    names = table.get_column(column)
    indices, is_ambiguous = annotation.name_index.find_names(names)
    unmatched = [name for name, index in zip(names, indices.tolist(), strict=True) if not index]
    if len(unmatched) > MAX_UNMATCHED_FRACTION * len(names):
        examples = (annotation.identifiers[gene] for gene in annotation.parent_genes[:1000] if gene)
        raise ParseError(
            source,
            f"{len(unmatched):,} of {len(names):,} names ({format_examples(unmatched)}) are not genes of "
            f"{annotation.source}, which has {format_examples(examples)}: is it a gene list of this species?",
        )
    ambiguous = format_examples(names[row] for row in np.flatnonzero(is_ambiguous))
    counts: list[NoteCount] = [
        (
            NoteKind.UNMATCHED,
            len(unmatched),
            "name",
            f"not in {annotation.source} dropped: {format_examples(unmatched)}",
        ),
        (NoteKind.GENES, is_ambiguous.sum(), "name", f"of several genes matched to the first: {ambiguous}"),
    ]
    has_header = complete_header(table, ("gene",) * (column == 0))
    rows = np.flatnonzero(indices)
    return GeneList(
        table, column, has_header, rows, indices[rows], table.notes + create_notes(source, counts)
    )


def _read_table(content: Any, source: str, annotation: Annotation) -> DelimitedTable:
    data = encode_lines(content, source)
    table = parse_delimited(data, source)
    rows = [table.get_row(row) for row in range(min(table.row_count, MAX_HEADER_ROW))]
    for index, row in enumerate(rows):
        names = [cell for cell in row[:MAX_SEARCHED_COLUMN_COUNT] if not is_number(cell) or cell == row[0]]
        genes = set(annotation.parent_genes[annotation.name_index.find_names(names)[0]]) - {0}
        # A column name can also be a gene, such as edgeR's F, and a cell can look like a column name.
        next_row = rows[min(index + 1, len(rows) - 1)]
        if not genes or (_is_header(row, next_row) and not _is_header(next_row, next_row)):
            continue
        comments = [line for number, line in table.comments if number < table.line_numbers[0]]
        commented_rows = [split_line(line.lstrip("# "), table.delimiter) for line in comments[-1:]]
        candidates = [other for other in rows[:index] if _is_header(other, row)]
        candidates += [
            other for other in commented_rows if len(other) == len(row) > 1 and _is_header(other, row)
        ]
        # A title has fewer cells than a header.
        header = max(candidates, key=lambda other: len(set(other) - {""}), default=[])
        if len(genes) > max(1, len(row) / 2) and (len(header) <= 1 or table.delimiter == WHITESPACE):
            # Different genes side by side are a list that is separated by commas or spaces.
            cells = [[cell] for other in table.get_rows() if other != header for cell in other if cell]
            return convert_rows(cells, source)
        if header:
            is_header = partial(_have_equal_names, header)
            table = parse_delimited(data, source, is_header=is_header, delimiter=table.delimiter)
        break
    table.is_file = isinstance(content, str | bytes)
    return table


def _have_equal_names(first: list[str], second: list[str]) -> bool:
    return list(filter(None, first)) == list(filter(None, second))


def _is_header(cells: list[str], data_row: list[str]) -> bool:
    if any(is_number(cell) or (cell and is_missing(cell)) for cell in cells):
        return False
    return any(GENE_COLUMN_NAME.fullmatch(cell[:100]) for cell in cells) or is_header_row(cells, data_row)


def _find_gene_column(table: DelimitedTable, annotation: Annotation) -> int:
    """Return the column with the most matches. Row numbers and counts can pass for NCBI gene IDs."""
    scores = []
    for column in range(min(table.column_count, MAX_SEARCHED_COLUMN_COUNT)):
        cells = table.get_column(column, SAMPLE_ROW_COUNT)
        is_numeric = all(is_number(cell) for cell in cells if cell)
        is_row_number = cells == [str(row + 1) for row in range(len(cells))] and table.column_count > 1
        fraction = 0 if is_row_number else np.mean(annotation.name_index.find_names(cells)[0] > 0)
        is_usable = fraction >= MAX_UNMATCHED_FRACTION
        scores.append((is_usable, not is_numeric, fraction if not is_numeric else -column))
        if fraction == 1 and not is_numeric:
            break
    return scores.index(max(scores))
