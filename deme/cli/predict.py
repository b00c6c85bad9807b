"""``deme predict``."""

from typing import Any

import click

from deme.cli import options as shared
lazy from deme.prediction.api import stream_predictions


@click.command("predict")
@click.argument("model", metavar="DIR")
@click.argument("sequences")
@shared.output_file
@shared.genome
@click.option("--size", metavar="N|given", help="Length of each region. [default: as given to 'deme find']")
@click.option(
    "--mask-lowercase/--no-mask-lowercase",
    default=None,
    help="Treat lower-case residues as unknown. [default: as given to 'deme find']",
)
@shared.annotation
@click.option(
    "--feature",
    type=click.Choice(["promoter", "utr5", "utr3"], case_sensitive=False),
    help="Part of each gene to use, with --annotation. [default: as in 'deme find']",
)
@click.option("--promoter", metavar="START:END", help="Promoter interval. [default: as in 'deme find']")
@shared.threads
@shared.verbose
def command(output: str | None, **options: Any) -> None:
    """Compute the probability that each sequence is a positive, or predict its score.

    DIR is a directory that 'deme find' wrote, or its model.json.
    """
    with shared.open_table_output(output, rb"sequence\t(?:probability|prediction)[\t\n]") as stream:
        for index, table in enumerate(stream_predictions(**options)):
            shared.print_notes(table.notes)
            table.write_tsv(stream, header=not index)
