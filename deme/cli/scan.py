"""The ``deme scan`` command, and the options that it shares with ``deme variants``."""

from collections.abc import Callable, Iterable
from typing import IO, Any

import click

from deme.cli import options as shared
lazy from deme.io.ownership import create_table_signature
lazy from deme.io.table import Table
lazy from deme.scanning.api import scan_in_parts
lazy from deme.scanning.bed import is_scan_bed_row

HEADER = (
    rb"motif\talias\tsequence\tstart\tend\tstrand\tscore\tsite"
    rb"(\tchromosome\tgenome_start\tgenome_end\tgenome_strand)?\tp_value(\tq_value)?(\tblock_sizes\tblock_starts)?"
)


def add_site_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options that select the motifs and define a site."""
    for option in (
        click.option(
            "--saved-threshold", is_flag=True, help="Require every motif to have a saved threshold."
        ),
        click.option("--score", type=float, metavar="BITS", help="Lowest score of a site, in place of -p."),
        click.option(
            "-p",
            "--p-value",
            type=float,
            metavar="P",
            help="Highest p-value of a site. [default: the motif's saved threshold, else 1e-4]",
        ),
        click.option(
            "--motif", multiple=True, metavar="NAME", help="Motif to use, by name or ID. Repeatable."
        ),
    ):
        function = option(function)
    return function


def write_parts(parts: Iterable[Table], stream: IO[str], has_header: bool = True) -> None:
    """Write each table to `stream` as it arrives, and print its notes."""
    for index, part in enumerate(parts):
        shared.print_notes(part.notes)
        part.write_tsv(stream, header=has_header and index == 0)
    stream.flush()


@click.command("scan")
@click.argument("motifs")
@click.argument("sequences")
@add_site_options
@click.option("--best", is_flag=True, help="Keep only each sequence's best site of each motif.")
@click.option("--q-values", is_flag=True, help="Add each site's false discovery rate.")
@click.option(
    "--background",
    metavar="motif|uniform|input|A,C,G,T",
    help="Residue frequencies for scores and p-values. [default: the motif's own, else uniform]",
)
@click.option("--bed", is_flag=True, help="Write sorted BED instead of a table.")
@shared.output_file
@shared.alphabet
@shared.strand
@shared.genome
@click.option(
    "--size",
    metavar="N|given",
    help="Length of each region, centred on its summit. [default: a result's own, else whole regions]",
)
@click.option(
    "--mask-lowercase/--no-mask-lowercase",
    default=None,
    help="Treat lower-case letters as unknown. [default: as in the result, else no]",
)
@shared.annotation
@shared.feature
@shared.promoter
@shared.threads
@shared.verbose
def command(output: str | None, **options: Any) -> None:
    """List the sites of motifs in sequences.

    MOTIFS is a motif file, a result directory, 'jaspar', 'jaspar:TAXON' or a consensus such as TGASTCA.
    SEQUENCES is FASTA, FASTQ, '-' for stdin or, with -g, regions or genes. Positions are 0-based and
    half-open.
    """
    signatures = create_table_signature(HEADER), create_table_signature(None, is_scan_bed_row)
    inputs = [options[name] for name in ("motifs", "sequences", "genome", "annotation")]
    with shared.open_table_output(
        output, lambda file: any(test(file) for test in signatures), inputs
    ) as stream:
        write_parts(scan_in_parts(**options, progress=shared.report_progress), stream, not options["bed"])
