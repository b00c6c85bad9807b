"""The logos of the HTML pages, as SVG elements."""

from collections.abc import Sequence

import numpy as np

from deme._arrays import Float64Array
from deme.core.motifs import Motif
from deme.drawing.colours import assign_colours
from deme.drawing.glyphs import shape_text
from deme.drawing.information import build_information_panel, describe_panel, render_information_thumbnail
from deme.drawing.layout import LETTER_WIDTH, Drawing, Panel, compute_axis_limits, lay_out_panels
from deme.drawing.svg import OutlineRegistry, render_svg
from deme.logos.log_ratios import EDLOGO_AXIS_LABEL, EDLOGO_MIN_RANGE, EXACT_TOTAL, LogRatioEstimate
from deme.report.renderer import Context
from deme.results.result_data import FoundMotif

COMPOSITION_RANGE = -0.25, 0.25  # minimum y range in bits


def render_thumbnail(motif: Motif, registry: OutlineRegistry | None = None) -> str:
    """Return the information logo of `motif` without axes. `registry` is as in `render_svg`."""
    description = f"logo of {motif.consensus}"
    return render_information_thumbnail(motif.probabilities, motif.alphabet.residues, description, registry)


def render_panel(panel: Panel, registry: OutlineRegistry) -> str:
    """Return `panel` in one row, with its labels as text and its outlines in `registry`."""
    return render_svg(_lay_out_row(panel), describe_panel(panel), registry)


def render_aligned_panels(panels: Sequence[tuple[Panel, int]], registry: OutlineRegistry) -> Context:
    """Return logos with the same y axis, and the geometry that aligns their columns at any page width.

    Each panel comes with the alignment column of its first position. The result has the total `width` in
    pixels, and `rows` with each logo's `svg` and `position_count`, and its `left` margin and `width`
    as percentages of the total.
    """
    first_column, rows = min(column for _, column in panels), []
    for panel, column in panels:
        drawing = _lay_out_row(panel)
        svg = render_svg(drawing, describe_panel(panel), registry)
        rows.append((len(panel.positions), svg, (column - first_column) * LETTER_WIDTH, drawing.width))
    total = max(left + width for _, _, left, width in rows)
    return {
        "width": total,
        "rows": [
            {
                "svg": svg,
                "position_count": count,
                "left": f"{left / total:.3%}",
                "width": f"{width / total:.3%}",
            }
            for count, svg, left, width in rows
        ],
    }


def describe_nucleotides(residues: str, registry: OutlineRegistry) -> Context:
    """Return the geometry and colours with which page.js draws the reverse complement of a logo."""
    symbols = []
    for residue, colour in zip(residues, assign_colours(residues), strict=True):
        text = shape_text(residue, "bold")
        index = registry.setdefault(text.outlines[0][0], len(registry))
        symbols.append({"href": f"#g{index}", "fill": colour, "box": text.box})
    return {"column_width": LETTER_WIDTH, "symbols": symbols}


def build_motif_panel(motif: Motif) -> Panel:
    """Return the information logo of `motif`. An anchored motif of odd width has position 0 at its centre."""
    start = -(motif.width // 2) if motif.anchored and motif.width % 2 else 1
    return build_information_panel(motif.probabilities, motif.alphabet.residues, start)


def build_edlogo_panels(motifs: Sequence[FoundMotif], panels: Sequence[Panel]) -> list[Panel]:
    """Return each motif's EDLogo against its background, with the labels and colours of its panel.

    The heights are those of ``deme.logo(motif)``, but all positions are fitted in one call, and a depleted
    motif has the number of its sites in the negatives.
    """
    if not motifs:
        return []
    counts = [motif.probabilities * len(motif.positions) for motif in motifs]
    backgrounds = [
        np.full(matrix.shape, 1.0 if motif.background is None else motif.background) * EXACT_TOTAL
        for motif, matrix in zip(motifs, counts, strict=True)
    ]
    heights = LogRatioEstimate(np.concatenate(counts), np.concatenate(backgrounds)).compute_heights()
    parts = np.split(heights, np.cumsum([motif.width for motif in motifs[:-1]], dtype=int))
    return list(map(_replace_heights, panels, parts, strict=True))


def build_composition_panel(residues: str, x: Float64Array, y: Float64Array) -> Panel:
    """Return the EDLogo of the composition of one set against another.

    Parameters
    ----------
    residues : str
        The alphabet.
    x, y : ndarray of float64, shape (len(residues),) or (len(residues) ** 2,)
        Counts of residues or of adjacent pairs. Pairs give a stack for the first residue, and a stack for
        the residue that follows each one.
    """
    x, y = (np.reshape(counts, (-1, len(residues))) for counts in (x, y))
    positions: tuple[str, ...] = ("overall",)
    if len(x) > 1:
        x, y = (np.vstack([counts.sum(1), counts]) for counts in (x, y))
        positions += tuple(f"after {residue}" for residue in residues)
    panel = Panel(x, tuple(residues), assign_colours(residues), positions, (0, 1), "")
    panel = _replace_heights(panel, LogRatioEstimate(x, y).compute_heights(), COMPOSITION_RANGE)
    return panel._replace(width=90 + 56 * len(positions))


def _lay_out_row(panel: Panel) -> Drawing:
    return lay_out_panels([panel._replace(wrap=len(panel.positions), editable_text=True)])


def _replace_heights(
    panel: Panel, heights: Float64Array, min_range: tuple[float, float] = EDLOGO_MIN_RANGE
) -> Panel:
    limits = compute_axis_limits(heights, min_range)
    return panel._replace(heights=heights, limits=limits, axis_label=EDLOGO_AXIS_LABEL)
