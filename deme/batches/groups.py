"""One-versus-rest jobs from a table of sequences, regions or genes with a column of groups."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import compress
from typing import Any

import numpy as np

from deme._arrays import Float64Array
from deme.batches.batch_table import BatchTable
from deme.batches.jobs import FindOptions
from deme.exceptions import ParameterError, ParseError
from deme.genome.region_table import parse_regions
from deme.io.sequence_loader import read_sequences
from deme.notes import Note, NoteKind

GROUP_COLUMNS = ("group", "cluster", "class")
SEQUENCE_COLUMNS = ("sequence", "sequences", "seq", "peptide")
REGION_COLUMNS = ("region", "peak")
GENE_COLUMNS = ("gene_id", "geneid", "gene", "genes", "gene_name", "gene_symbol", "symbol")
MAX_GROUP_COUNT = 500


class NamedSequences(list[tuple[str, Any]]):
    """Pairs of a name and a sequence. They are read like a dict, but names can repeat."""

    def items(self) -> Iterator[tuple[str, Any]]:
        return iter(self)


def split_groups(
    table: BatchTable, group_column: int, options: FindOptions, notes: list[Note]
) -> dict[str, FindOptions]:
    """Return, by group name, its rows as the positives and all other rows as the negatives.

    Negatives that are set in `options`, such as shuffles, replace the other rows. With a score, each job
    has only its group's rows and their scores. Diagnostics are appended to `notes`.
    """
    source = table.text.source
    values = table.get_values(group_column)
    normalized = {value: _normalize_label(value) for value in set(map(str, values))}
    labels = ["" if value is None else normalized[str(value)] for value in values]
    names = sorted(set(labels) - {""}, key=_compute_natural_sort_key)
    if len(set(labels)) < 2 or len(names) > MAX_GROUP_COUNT:
        raise ParseError(source, f"needs 2 to {MAX_GROUP_COUNT} groups, but that column has {len(names):,}")
    if ungrouped_count := labels.count(""):
        message = f"{source}: rows without a group are in no job's positives: {ungrouped_count:,}"
        notes.append(Note(NoteKind.UNGROUPED, ungrouped_count, message))
    select_records = _create_record_selector(table, group_column, options)
    scores = _get_scores(table, options["score"])
    jobs: dict[str, FindOptions] = {}
    for name in names:
        is_member = [label == name for label in labels]
        job = jobs[name] = {"positives": select_records(is_member)}
        if scores is not None:
            job |= {"score": scores[is_member], "negatives": options["negatives"]}
        elif options["score"] is None and options["negatives"] is None:
            job["negatives"] = select_records([label != name for label in labels])
            if options["annotation"] is not None:  # A marker gene can be listed in several groups.
                members = set(job["positives"])
                job["negatives"] = [gene for gene in job["negatives"] if gene not in members]
    return jobs


def _create_record_selector(
    table: BatchTable, group_column: int, options: FindOptions
) -> Callable[[list[bool]], list[Any]]:
    """Return a function from a mask of rows to their genes, regions or sequences, as `find` accepts them."""
    if options["annotation"] is not None:
        genes = _get_genes(table, group_column)
        return lambda mask: list(compress(genes, mask))
    if options["genome"] is not None:
        header, regions = _get_regions(table, group_column)
        return lambda mask: [*header, *compress(regions, mask)]
    sequences = _get_sequences(table, options)
    return lambda mask: NamedSequences(compress(sequences, mask))


def _get_scores(table: BatchTable, score: Any) -> Float64Array | None:
    """Return one score per row. None leaves `score` to `find`, which knows the columns of peak formats."""
    text = table.text
    if score is None:
        return None
    if not isinstance(score, str | int):
        if np.shape(score) != (text.row_count,):
            raise ParameterError(
                "score", f"must name a column, or have one value for each of {text.row_count:,} rows"
            )
        return np.asarray(score, np.float64)
    column = text.find_column(str(score))
    if column is None and str(score).isdecimal() and 0 < int(score) <= text.column_count:
        column = int(score) - 1
    if column is None and text.header:
        raise ParameterError(
            "score", f"must be a column of {text.source} ({', '.join(text.header):.200}), not {score!r}"
        )
    return None if column is None else text.parse_column(column)


def _normalize_label(label: str) -> str:
    """Return one spelling for labels that look the same: single spaces, and composed accents."""
    return unicodedata.normalize("NFC", " ".join(label.split()))


def _compute_natural_sort_key(name: str) -> tuple[str, str]:
    """Return a key that sorts "cluster 2" before "cluster 10"."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name


def _get_genes(table: BatchTable, group_column: int) -> list[str]:
    """Return the column with a name in `GENE_COLUMNS`, or else the first that does not hold the groups."""
    column = table.text.find_column(*GENE_COLUMNS)
    genes = table.text.get_column(int(group_column == 0) if column is None else column)
    if "" in genes:
        raise table.text.create_error(genes.index(""), "no gene")
    return genes


def _get_sequences(table: BatchTable, options: FindOptions) -> list[Any]:
    text = table.text
    sequence_column, name_column = text.find_column(*SEQUENCE_COLUMNS), text.find_column("name", "id")
    if sequence_column is None:
        raise ParseError(text.source, "no column 'sequence'; regions need a genome")
    sequences = table.get_values(sequence_column)
    for row, sequence in enumerate(sequences):
        if sequence is None:
            raise text.create_error(row, "no sequence")
    default_names = (f"row{row + 1}" for row in range(text.row_count))
    names = default_names if name_column is None else text.get_column(name_column)
    records = NamedSequences(zip(names, sequences, strict=True))
    with _locate_errors(table, header_count=0):
        read_sequences(records, alphabet=options["alphabet"])
    return records


def _get_regions(table: BatchTable, group_column: int) -> tuple[list[Any], list[Any]]:
    """Return the header row (in a list, which can be empty) and the data rows, as `find` accepts them."""
    text = table.text
    region_column = text.find_column(*REGION_COLUMNS)
    header: list[Any] = []
    rows: list[Any]
    if region_column is not None and text.find_column("start", "chromstart") is None:
        rows = text.get_column(region_column)
    else:
        # A column of groups that was appended to a BED file must not be read as BED's next column.
        column_count = text.column_count - (group_column == text.column_count - 1)
        rows = list(map(list, zip(*map(text.get_column, range(column_count)), strict=True)))
        if "".join(text.header).strip("0123456789"):
            header = [text.header[:column_count]]
    with _locate_errors(table, len(header)):
        parse_regions(header + rows, "regions")
    return header, rows


@contextmanager
def _locate_errors(table: BatchTable, header_count: int) -> Iterator[None]:
    """Report an invalid record by its table row. It is checked in advance, since it would fail every job."""
    try:
        yield
    except ParseError as error:
        if error.item is None:
            raise ParseError(table.text.source, error.message) from None
        raise table.text.create_error(max(error.item - 1 - header_count, 0), error.message) from None
