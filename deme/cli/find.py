"""``deme find``."""

from typing import Any

import click

from deme.cli import options as shared
lazy from deme.discovery.api import find

EXAMPLES = """\b
Examples:
  deme find peaks.narrowPeak -g genome.fa
  deme find bound.fa -n unbound.fa
"""


@click.command("find", cls=shared.SingleInputCommand, epilog=EXAMPLES)
@click.argument("positives", metavar="POS")
@shared.negatives
@shared.score
@shared.direction
@shared.genome
@shared.annotation
@shared.feature
@shared.promoter
@shared.size
@click.option(
    "-o", "--output", metavar="DIR", default="deme_out", show_default=True, help="Directory for the results."
)
@click.option(
    "--motifs",
    type=int,
    metavar="N",
    help="Report the N best, significant or not. [default: the significant ones]",
)
@click.option(
    "--width", metavar="8|6-20", help="Motif width, or a range of widths. [default: 3-30; RNA 3-12]"
)
@shared.alphabet
@shared.strand
@click.option(
    "--model",
    type=click.Choice(["noops", "oops"], case_sensitive=False),
    default="noops",
    show_default=True,
    help="Some positives have a site (noops), or all do (oops).",
)
@click.option(
    "--anchored/--no-anchored",
    default=None,
    help="Keep positions fixed, as in aligned peptides. [default: detected]",
)
@click.option(
    "--start",
    metavar="CONSENSUS|FILE",
    multiple=True,
    help="Start from this consensus or these motifs. May be repeated.",
)
@click.option("--prior", metavar="FILE", help="Dirichlet mixture, as a .plib or UCSC file.")
@shared.shuffle_k
@shared.mask_lowercase
@shared.create_database_option("to annotate the results with, or 'none'")
@click.option("--known-motifs", is_flag=True, help="Add a table of enriched known motifs to the report.")
@click.option("--title", metavar="TEXT", help="Heading of the report.")
@shared.threads
@shared.seed
@shared.verbose
@click.option("-q", "--quiet", is_flag=True, help="Print nothing but errors.")
def command(quiet: bool, **options: Any) -> None:
    """Discover the motifs that discriminate POS from the negatives.

    POS is FASTA, FASTQ, one sequence per line or '-' for stdin, compressed or not. With -g it is a
    region file, such as BED or narrowPeak, and with --annotation a gene list. With --score it is a table.
    """
    result = find(progress=shared.report_progress, **options)
    if quiet:
        return
    shared.print_notes(result.notes)
    click.echo(repr(result))
    if options["negatives"] is None and options["score"] is None:
        click.echo(f"The negatives were {result.negatives.source}.")
    if options["database"] == "jaspar" and any(motif.matches for motif in result):
        click.echo(
            f"Names are from JASPAR's {result.settings['taxon']}: --database jaspar:TAXON selects others."
        )
    click.echo(f"Results are in {click.format_filename(options['output'])}: start with report.html.")
