"""The command `deme logo`."""

from typing import Any

import click

from deme.cli import options
lazy from deme.logos.api import logo_sheet
lazy from deme.logos.figures import has_figure_signature


def _parse_colours(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = [pair.rpartition("=") for text in texts for pair in text.split(",")]
    if not all(symbol for symbol, _, _ in pairs):
        raise click.BadParameter("expected a list such as A=red,C=#0072b2")
    return {symbol.strip(): colour for symbol, _, colour in pairs}


@click.command("logo")
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FILE", required=True, help="A .svg, .png, .pdf or .tsv file.")
@click.option(
    "--background",
    metavar="FILE|uniform",
    help="Frequencies, a table or sequences. [default: a motif's own, else uniform]",
)
@click.option(
    "--style",
    type=click.Choice(["edlogo", "scaled", "information", "probability", "signed", "centred"]),
    help="What the heights show. [default: edlogo]",
)
@click.option("--shrink", type=click.Choice(["default", "ashr", "none"]), help="How an EDLogo is stabilised.")
@click.option("--sites", type=float, help="Sites behind probabilities or percentages. [default: 1000]")
@click.option("--background-sites", type=float, help="Sites behind the background.")
@click.option("--motif", metavar="NAME", multiple=True, help="Name or ID to draw; repeatable. [default: all]")
@options.alphabet
@click.option("--symbols", metavar="A,B,...", help="Names of an unlabelled table's symbols.")
@click.option(
    "--positions", type=click.Choice(["rows", "columns"]), help="Axis of positions. [default: detected]"
)
@click.option("--reverse-complement", is_flag=True, help="Draw the other strand.")
@click.option("--start", type=int, help="Number of the first position.")
@click.option("--labels", metavar="A,B,...", help="A label for each position.")
@click.option(
    "--colours", metavar="A=red,...", multiple=True, callback=_parse_colours, help="Symbols' colours."
)
@click.option("--title", help="Text above the logo. [default: a motif's name]")
@click.option("--wrap", type=int, help="Maximum positions in one row. [default: 40]")
@click.option("--columns", type=int, default=1, show_default=True, help="Logos side by side.")
@click.option("--width", metavar="LENGTH", help="Figure width, in inches or as 85mm. [default: automatic]")
@click.option("--height", metavar="LENGTH", help="Figure height, in inches or as 40mm. [default: automatic]")
@click.option("--font-size", metavar="POINTS", help="Size of the tick labels. [default: 8.25]")
@click.option("--y-limits", metavar="LOW:HIGH", help="Range of the y axis. [default: that of the stacks]")
@click.option("--editable-text", is_flag=True, help="Keep labels as text in SVG and PDF, not outlines.")
@click.option(
    "--values",
    type=click.Choice(["heights", "log_ratios", "sd", "lfsr"]),
    default="heights",
    show_default=True,
    help="What a .tsv file holds.",
)
@options.verbose
def command(inputs: tuple[str, ...], output: str, values: str, **keywords: Any) -> None:
    """Draw a logo of enrichment and depletion.

    INPUT is aligned sequences, a motif file, a result directory, or a CSV or TSV table of counts,
    probabilities or mutation signatures. Several inputs, motifs or signatures share one figure.
    """
    options.validate_output_file(output, has_figure_signature, [*inputs, keywords["background"]])
    sheet = logo_sheet(inputs, **keywords)
    sheet.save(output, values)
    options.print_notes(sheet.notes)
