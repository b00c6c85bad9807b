"""The `deme enrich` command."""

import sys
from typing import Any

import click

from deme.cli import options
lazy from deme.enrichment.api import enrich
lazy from deme.enrichment.table import get_output_signature

INPUT_PARAMETERS = ("positives", "negatives", "genome", "annotation", "database")


@click.command("enrich", cls=options.SingleInputCommand)
@click.argument("positives", metavar="POS")
@options.negatives
@options.score
@options.group
@options.direction
@options.genome
@options.size
@options.annotation
@options.feature
@options.promoter
@options.create_database_option("to test")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Table to write, or a page if FILE ends in .html. [default: stdout]",
)
@click.option("--title", metavar="TEXT", help="Title of the HTML page.")
@options.alphabet
@options.strand
@options.shuffle_k
@options.mask_lowercase
@options.threads
@options.seed
@options.verbose
def command(output: str | None, title: str | None, **parameters: Any) -> None:
    """Rank known motifs by their enrichment in POS.

    POS is what 'deme find' takes. Every motif gets a row: read those that are both 'significant' and
    'best_in_group'.
    """
    path = None if output == "-" else output
    if path is not None:
        options.validate_output_file(
            path, get_output_signature(path), [*map(parameters.get, INPUT_PARAMETERS)]
        )
    table = enrich(**parameters)
    options.print_notes(table.notes)
    if path is None:
        table.write_tsv(sys.stdout)
    else:
        table.save(path, title)
