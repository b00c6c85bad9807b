"""The ``deme batch`` command."""

import warnings
from typing import Any

import click

from deme.cli import find, options
from deme.exceptions import DemeError, FailedJobsWarning
lazy from deme.batches import batch
lazy from deme.notes import NoteKind


@click.command("batch")
@click.argument("table")
@click.option("-o", "--output", metavar="DIR", required=True, help="Directory for the results.")
@click.option(
    "--group",
    metavar="NAME|N",
    help="Column of groups: its name or, in a BED file, its number. [default: group, cluster or class]",
)
@click.option("--workers", type=int, metavar="N", help="Maximum concurrent jobs. [default: one per CPU]")
@click.option("--dask", metavar="ADDRESS", help="Run the jobs on the Dask cluster with this scheduler.")
def command(quiet: bool, **arguments: Any) -> None:
    """Run 'deme find' on many data sets, and compare their motifs.

    TABLE is TSV or CSV with a row per experiment: 'positives', and any of 'name', 'negatives' and the other
    options. Or it holds sequences or regions with a column of groups, and each group is compared with the
    rest. Options given here apply wherever the table omits them. A rerun skips the finished jobs.
    """

    def print_progress(line: str) -> None:
        if not quiet:
            click.echo(f"deme: {line}", err=True)

    options.report_progress("running jobs")
    with warnings.catch_warnings(action="ignore", category=FailedJobsWarning):  # Reported as an error below.
        summary = batch(progress=print_progress, **arguments)
    if not quiet:
        options.print_notes(note for note in summary.notes if note.kind != NoteKind.FAILED)
        click.echo(f"Results are in {click.format_filename(arguments['output'])}: start with index.html.")
    if failed := [row for row in summary if row["status"] == "failed"]:
        raise DemeError(
            f"{len(failed)} of {len(summary)} jobs failed, and a rerun tries only those; "
            f"first {failed[0]['name']}: {failed[0]['message']}"
        )


command.params += [option for option in find.command.params if option.name not in ("positives", "output")]
