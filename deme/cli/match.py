"""The `deme match` command."""

from typing import Any

import click

from deme.cli import options as shared
lazy from deme.io.ownership import create_table_signature
lazy from deme.matching.api import COLUMNS, match


@click.command("match")
@click.argument("motifs")
@shared.create_database_option("to compare with")
@click.option(
    "-p",
    "--p-value",
    type=float,
    metavar="P",
    help="Maximum p-value of a match. [default: 0.001, or up to 0.005 for a small database]",
)
@click.option("--top", type=int, metavar="N", default=5, show_default=True, help="Maximum matches per motif.")
@shared.output_file
@shared.alphabet
@shared.strand
@shared.verbose
def command(output: str | None, **options: Any) -> None:
    """Compare motifs with a database of known ones.

    MOTIFS is a motif file, a result directory, a consensus such as TGASTCA, or '-' for stdin.
    """
    signature = create_table_signature("\t".join(COLUMNS).encode())
    with shared.open_table_output(output, signature, [options["motifs"], options["database"]]) as stream:
        table = match(**options)
        shared.print_notes(table.notes)
        table.write_tsv(stream)
