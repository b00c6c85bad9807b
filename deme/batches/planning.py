"""Conversion of the input table to the arguments of each job."""

from pathlib import Path
from typing import Any

from deme.batches.batch_table import BatchTable, read_batch_table
from deme.batches.groups import GROUP_COLUMNS, split_groups
from deme.batches.jobs import DEFAULT_OPTIONS, FindOptions, resolve_paths
from deme.batches.sample_sheet import COLUMN_NAMES, parse_sample_sheet
from deme.exceptions import ParameterError, ParseError
from deme.io.foreign_objects import is_frame
from deme.notes import Note

MAX_JOB_COUNT = 10_000


def plan_jobs(
    source: Any, group: str | int | None, options: FindOptions
) -> tuple[dict[str, FindOptions], list[Note]]:
    """Return the arguments of `find` for each job name, and the notes on the table.

    Parameters
    ----------
    source : path, stream, DataFrame or list of dict
        The input table.
    group : str or int, optional
        Name or 1-based number of the column of groups.
    options : dict
        Options for every job whose row does not set them.
    """
    if unknown := options.keys() - DEFAULT_OPTIONS.keys():
        raise ParameterError(min(unknown), "is not an option of batch")
    shared_options = DEFAULT_OPTIONS | resolve_paths(options, Path())
    table, group_column = _read_with_group_column(source, group)
    notes = table.notes
    if group_column is not None:
        jobs = split_groups(table, group_column, shared_options, notes)
    elif table.text.row_count <= MAX_JOB_COUNT:
        jobs = parse_sample_sheet(table, notes)
    else:
        raise ParseError(table.text.source, f"more than the limit of {MAX_JOB_COUNT:,} experiments")
    return {name: _merge_options(shared_options, job_options) for name, job_options in jobs.items()}, notes


def _merge_options(shared_options: FindOptions, job_options: FindOptions) -> FindOptions:
    """`score` and `negatives` exclude each other, so a job that sets either inherits neither."""
    exclusive = dict.fromkeys(["score", "negatives"])
    return shared_options | (exclusive if exclusive.keys() & job_options.keys() else {}) | job_options


def _read_with_group_column(source: Any, group: str | int | None) -> tuple[BatchTable, int | None]:
    """Return the table and the index of its column of groups, which is None for a sample sheet."""
    if group is None:
        table = read_batch_table(source, (*COLUMN_NAMES["positives"], *GROUP_COLUMNS))
        is_sample_sheet = table.text.find_column(*COLUMN_NAMES["positives"]) is not None
        return table, None if is_sample_sheet else table.text.find_column(*GROUP_COLUMNS)
    # The columns of a DataFrame can be named 0, 1, 2, so a number is then a name.
    if str(group).isdecimal() and not is_frame(source):
        table = read_batch_table(source, None)
        column = int(group) - 1 if 0 < int(group) <= table.text.column_count else None
    else:
        table = read_batch_table(source, [str(group)])
        column = table.text.find_column(str(group))
    if column is None:
        raise ParseError(table.text.source, f"no column {group!r} among its {table.text.column_count}")
    return table, column
