"""The ``deme example`` command."""

import shlex
from pathlib import Path

import click

from deme.cli import options
lazy from deme.simulation import example_data


@click.command("example")
@click.option(
    "-o", "--output", metavar="DIR", default="deme_example", show_default=True, help="Directory to write to."
)
@options.verbose
def command(output: str) -> None:
    """Try deme on simulated DNA with two planted motifs."""
    result = example_data.example(output)
    options.print_notes(result.notes)
    planted = " and ".join(
        f"{site} in about {fraction:.0%}" for site, fraction in example_data.SITE_PROBABILITIES.items()
    )
    directory = Path(output, "result")
    arguments = ["deme", "find", result.positives.source, "-n", result.negatives.source, "-o", str(directory)]
    count, length = example_data.SEQUENCE_COUNT, example_data.SEQUENCE_LENGTH
    click.echo(
        f"Simulated {count} positives and {count} negatives: random DNA, {length} bp each.\n"
        f"Planted {planted} of the positives, on either strand, with a few substitutions.\n\n"
        f"$ {click.format_filename(shlex.join(arguments))}\n{result!r}\n"
        f"Results are in {click.format_filename(directory)}: start with report.html."
    )
