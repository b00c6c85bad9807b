"""Options and output helpers shared by several commands. Importing this module does not load NumPy."""

import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import IO, Any
lazy import logging

import click

from deme.cli.progress import report_progress as report_progress
lazy from deme.io.atomic_write import validate_not_input, validate_replaceable_file, write_atomically
lazy from deme.io.ownership import Signature
lazy from deme.notes import Note


def _enable_debug_logging(context: click.Context, parameter: click.Parameter, is_verbose: bool) -> None:
    context.meta["deme.verbose"] = is_verbose
    if is_verbose:
        logging.basicConfig(format="deme: debug: %(relativeCreated)5.0f ms %(name)s: %(message)s")
        logging.getLogger("deme").setLevel(logging.DEBUG)


alphabet = click.option(
    "--alphabet",
    type=click.Choice(["dna", "rna", "protein"], case_sensitive=False),
    help="Sequence alphabet. [default: detected]",
)
strand = click.option(
    "--strand", type=click.Choice(["both", "given"]), help="Strands to search. [default: both for DNA]"
)
negatives = click.option(
    "-n",
    "--negatives",
    metavar="NEG",
    help="Sequences, regions or genes to compare with, or 'shuffles', 'matched' or 'flanks'. "
    "[default: shuffles; for regions, matched; for genes, the other genes]",
)
genome = click.option("-g", "--genome", metavar="FILE", help="FASTA or 2bit genome to extract regions from.")
size = click.option(
    "--size",
    metavar="N|given",
    help="Length of each region, centred on its summit; 'given' keeps its ends. "
    "[default: 100 for regions with a summit, else given]",
)
shuffle_k = click.option(
    "--shuffle-k",
    type=int,
    metavar="K",
    help="Length of the k-mers that shuffles preserve. [default: 3; less for short reads and protein]",
)
mask_lowercase = click.option("--mask-lowercase", is_flag=True, help="Treat lower-case letters as unknown.")
threads = click.option("--threads", type=int, metavar="N", help="Thread count. [default: the available CPUs]")
seed = click.option("--seed", type=int, metavar="N", default=0, show_default=True, help="Random seed.")
score = click.option(
    "--score",
    metavar="COLUMN",
    help="Numeric column of the table to model, such as a log fold change. Replaces the negatives.",
)
group = click.option("--group", metavar="COLUMN", help="Column of the table that holds each row's class.")
direction = click.option(
    "--direction",
    type=click.Choice(["enriched", "depleted", "both"], case_sensitive=False),
    help="Sign of the effects to report. [default: enriched; with --score, both]",
)
annotation = click.option(
    "--annotation", metavar="FILE", help="GTF or GFF3 annotation. The input is then a list or table of genes."
)
feature = click.option(
    "--feature",
    type=click.Choice(["promoter", "utr5", "utr3"], case_sensitive=False),
    help="Part of each gene to use, with --annotation. [default: promoter]",
)
promoter = click.option(
    "--promoter",
    metavar="START:END",
    help="Promoter interval relative to the transcription start site. [default: -500:100]",
)
verbose = click.option(
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_enable_debug_logging,
    help="Log each stage and decision to stderr.",
)
output_file = click.option("-o", "--output", metavar="FILE", help="File to write. [default: stdout]")


def create_database_option(purpose: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return the --database option, with `purpose` in its help."""
    taxa = "vertebrates, plants, insects, fungi, nematodes, urochordates or diatoms"
    return click.option(
        "--database",
        metavar="FILE|jaspar:TAXON",
        default="jaspar",
        show_default=True,
        help=f"Known motifs {purpose}. TAXON is {taxa}.",
    )


class SingleInputCommand(click.Command):
    """A command that explains -n when the negatives are passed as a second argument."""

    allow_extra_args = True

    def invoke(self, ctx: click.Context) -> Any:
        if ctx.args:
            raise click.UsageError(
                f"{self.name} takes one set: if {ctx.args[0]} is the negatives, put -n before it"
            )
        return super().invoke(ctx)


def validate_output_file(output: str, signature: Signature, inputs: Iterable[object] = ()) -> None:
    """Raise `OutputError` if `output` is one of `inputs`, or exists and does not match `signature`."""
    validate_not_input(output, inputs)
    validate_replaceable_file(output, signature)


def open_table_output(
    output: str | None, signature: Signature, inputs: Iterable[object] = ()
) -> AbstractContextManager[IO[str]]:
    """Open stdout or `output`. An existing file must match `signature`; a regex matches at its start."""
    if output is None or output == "-":
        return nullcontext(sys.stdout)
    validate_not_input(output, inputs)
    anchored = rb"\A(?:%s)" % signature if isinstance(signature, bytes) else signature
    return write_atomically(output, signature=anchored)


def print_notes(notes: Iterable[Note]) -> None:
    """Print each distinct note to stderr."""
    for note in dict.fromkeys(notes):
        click.echo(f"deme: note: {note.message}", err=True)
