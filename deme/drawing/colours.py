"""Symbol colours. The defaults come from colour-blind-safe palettes."""

import re
from collections.abc import Mapping, Sequence
from itertools import cycle

from deme.exceptions import ParameterError

# Okabe and Ito's palette.
GREEN, BLUE, ORANGE, RED, PURPLE, SKY_BLUE = "#009e73", "#0072b2", "#e69f00", "#d55e00", "#cc79a7", "#56b4e9"
BLACK, GREY = "#222222", "#999999"
NUCLEOTIDE_COLOURS = {"A": GREEN, "C": BLUE, "G": ORANGE, "T": RED, "U": RED, **dict.fromkeys("N-.", GREY)}
AMINO_ACID_COLOURS = {
    residue: colour
    for residues, colour in {
        "AILMV": BLACK,
        "FWY": SKY_BLUE,
        "ST": GREEN,
        "NQ": PURPLE,
        "HKR": BLUE,
        "DE": RED,
        "CGP": ORANGE,
        "BJOUXZ*-.": GREY,
    }.items()
    for residue in residues
}
# The colours of COSMIC's signature plots.
SUBSTITUTION_COLOURS = {
    "C>A": "#03bcee",
    "C>G": "#010101",
    "C>T": "#e32926",
    "T>A": "#cac9c9",
    "T>C": "#a1ce63",
    "T>G": "#ebc6c4",
}
# For any other symbols. The last four are from Paul Tol's muted palette.
COLOUR_CYCLE = (BLUE, ORANGE, GREEN, PURPLE, RED, SKY_BLUE, BLACK, "#882255", "#999933", "#332288", "#44aa99")
# Names that SVG and matplotlib both define.
COLOUR_NAMES = (
    "black blue brown crimson cyan darkblue darkgreen darkorange darkred gold gray green grey lightblue "
    "lightgrey lime magenta maroon navy olive orange pink purple red silver teal violet white yellow"
)


def assign_colours(symbols: Sequence[str], overrides: Mapping[str, str] | None = None) -> tuple[str, ...]:
    """Return a CSS colour for each symbol.

    Parameters
    ----------
    symbols : sequence of str
        Distinct symbols.
    overrides : mapping of str to str, optional
        Colours for any of the symbols, each ``#rgb``, ``#rrggbb`` or one of `COLOUR_NAMES`.
    """
    letters = {symbol.upper() for symbol in symbols if len(symbol) == 1}
    schemes = NUCLEOTIDE_COLOURS, AMINO_ACID_COLOURS
    defaults = next((scheme for scheme in schemes if letters <= scheme.keys()), {}) | SUBSTITUTION_COLOURS
    fallbacks = cycle(COLOUR_CYCLE)
    colours = {symbol: defaults.get(symbol.upper()) or next(fallbacks) for symbol in symbols}
    for symbol, colour in (overrides or {}).items():
        if symbol not in colours:
            raise ParameterError("colours", f"has {symbol!r}, which is not one of {', '.join(symbols)}")
        colours[symbol] = _validate_colour(str(colour).strip().lower())
    return tuple(colours.values())


def _validate_colour(colour: str) -> str:
    if not (re.fullmatch(r"#([0-9a-f]{3}){1,2}", colour) or colour in COLOUR_NAMES.split()):
        raise ParameterError("colours", f"must be like #0072b2, not {colour!r}, or one of: {COLOUR_NAMES}")
    return colour
