"""The keyword options of `logo` and `logo_sheet`."""

from collections.abc import Mapping, Sequence
from typing import TypedDict


class Options(TypedDict, total=False):
    """Keyword options of `logo` and `logo_sheet`. None selects the default.

    Attributes
    ----------
    style : {"edlogo", "scaled", "information", "probability", "signed", "centred"}
        What the heights show. The default is "edlogo".
    shrink : {"default", "ashr", "none"}
        How the log-ratios of an EDLogo are stabilised.
    sites, background_sites : float
        Number of sites behind the input and the background. A position without gaps is scaled
        to this total.
    motif : str or list of str
        Names or IDs of the motifs or signatures to draw from a source with several.
    alphabet : {"dna", "rna", "protein"}
        Detected by default.
    symbols : sequence of str
        Symbol names for an unlabelled table.
    positions : {"rows", "columns"}
        The axis of a table that holds the positions. Detected by default.
    reverse_complement : bool
        Whether to draw the opposite strand.
    start : int
        Number of the first position.
    labels : sequence
        A label for each position, in drawing order.
    colours : mapping of str to str
        Colours for any of the symbols, such as ``{"A": "#009e73"}``.
    title : str
        Text above the logo. The default is a motif's name.
    wrap : int
        Maximum number of positions in a row. The default is 40.
    width, height : float or str
        Size of the whole figure, in inches or with a unit (``"85mm"``; in, cm, mm, pt or px).
    font_size : float
        Size of the tick labels in points. The default is 8.25. Other text is proportional to it.
    y_limits : (float, float)
        Range of the y axis, which must include 0. Stacks are clipped to it.
    editable_text : bool
        Whether titles and labels stay text in SVG and PDF. By default they are outlines.
    """

    style: str | None
    shrink: str | None
    sites: float | None
    background_sites: float | None
    motif: str | Sequence[str] | None
    alphabet: str | None
    symbols: Sequence[str] | None
    positions: str | None
    reverse_complement: bool | None
    start: int | None
    labels: Sequence[object] | None
    colours: Mapping[str, str] | None
    title: str | None
    wrap: int | None
    width: float | str | None
    height: float | str | None
    font_size: float | str | None
    y_limits: Sequence[float] | str | None
    editable_text: bool | None
