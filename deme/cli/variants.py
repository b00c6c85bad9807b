"""The ``deme variants`` command."""

from typing import Any

import click

from deme.cli import options as shared
from deme.cli.scan import add_site_options, write_parts
lazy from deme.alleles.api import iterate_variant_tables
lazy from deme.io.ownership import create_table_signature

HEADER = (
    rb"id\tchromosome\tposition\tmotif\tref_score\talt_score\tdelta\tref_p_value\talt_p_value"
    rb"\tref\talt\talias\tref_strand\tref_site\talt_strand\talt_site"
)


@click.command("variants")
@click.argument("motifs")
@click.argument("calls", metavar="CALLS.vcf")
@click.option(
    "-g", "--genome", metavar="FILE", required=True, help="FASTA or 2bit genome of the calls' assembly."
)
@add_site_options
@click.option(
    "--background",
    metavar="motif|uniform|A,C,G,T",
    help="Base frequencies for scores and p-values. [default: the motif's own, else uniform]",
)
@click.option(
    "--strand", type=click.Choice(["both", "given"]), help="'given' scans only the + strand. [default: both]"
)
@shared.output_file
@shared.threads
@shared.verbose
def command(output: str | None, **options: Any) -> None:
    """Score both alleles of variants, and list those where either has a site.

    MOTIFS is what 'deme scan' takes. CALLS.vcf may be compressed, or '-' for stdin.
    """
    inputs = [options[name] for name in ("motifs", "calls", "genome")]
    with shared.open_table_output(output, create_table_signature(HEADER), inputs) as stream:
        write_parts(iterate_variant_tables(**options, progress=shared.report_progress), stream)
