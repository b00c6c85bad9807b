"""Information content logos of a plain probability matrix."""

import math

import numpy as np

from deme._arrays import Float64Array
from deme.drawing.colours import assign_colours
from deme.drawing.layout import Drawing, Group, Panel, build_stack_shapes, compute_axis_limits, lay_out_panels
from deme.drawing.svg import OutlineRegistry, render_svg

AXIS_LABEL = "Information (bits)"
# Replaces a frequency that was rounded to 0 in the background of a motif file.
MIN_BACKGROUND_FREQUENCY = 1e-4
THUMBNAIL_COLUMN_WIDTH, THUMBNAIL_HEIGHT = 14, 40


def compute_information_heights(
    probabilities: Float64Array, background: Float64Array | float
) -> Float64Array:
    """Return ``p * KL(p || q)`` in bits, with the divergence taken over each row.

    Parameters
    ----------
    probabilities : ndarray of float64, shape (position_count, symbol_count)
        p. NaN cells are omitted from the divergence, and stay NaN.
    background : ndarray of float64 or float
        q, positive and broadcastable to the shape of `probabilities`.
    """
    terms = probabilities * np.log2(np.where(probabilities > 0, probabilities / background, 1))
    return probabilities * np.fmax(np.where(np.isnan(terms), 0, terms).sum(1, keepdims=True), 0)


def build_information_panel(
    probabilities: Float64Array, residues: str, start: int = 1, background: Float64Array | None = None
) -> Panel:
    """Return the panel of `render_information_logo`, with positions numbered from `start`."""
    q = 1 / len(residues) if background is None else np.maximum(background, MIN_BACKGROUND_FREQUENCY)
    heights = compute_information_heights(probabilities, q)
    return Panel(
        heights=heights,
        symbols=tuple(residues),
        colours=assign_colours(residues),
        positions=tuple(map(str, range(start, start + len(probabilities)))),
        limits=compute_axis_limits(heights, (0, math.log2(len(residues)))),
        axis_label=AXIS_LABEL,
    )


def describe_panel(panel: Panel) -> str:
    """Return a one-line description of `panel`, for screen readers and `repr`."""
    title = f"{panel.title}: " if panel.title else ""
    return f"{title}logo of {len(panel.positions)} positions, {panel.axis_label.lower()}"


def render_information_logo(
    probabilities: Float64Array, residues: str, title: str = "", background: Float64Array | None = None
) -> str:
    """Return the information logo of a matrix as an ``<svg>`` element.

    Parameters
    ----------
    probabilities : ndarray of float64, shape (position_count, len(residues))
        Rows sum to 1.
    residues : str
        The letter of each column.
    title : str
        Text above the logo.
    background : ndarray of float64, shape (len(residues),), optional
        Background frequencies. Uniform by default.
    """
    panel = build_information_panel(probabilities, residues, background=background)._replace(title=title)
    return render_svg(lay_out_panels([panel]), describe_panel(panel))


def render_information_thumbnail(
    probabilities: Float64Array, residues: str, description: str, registry: OutlineRegistry | None = None
) -> str:
    """Return the stacks of `render_information_logo` without axes, sized for a table row.

    `description` and `registry` are passed to `render_svg`.
    """
    panel = build_information_panel(probabilities, residues)
    step, height = THUMBNAIL_COLUMN_WIDTH, THUMBNAIL_HEIGHT
    shapes = build_stack_shapes(panel, x=step / 2, y=height, x_scale=step, y_scale=-height / panel.limits[1])
    return render_svg(Drawing(step * len(probabilities), height, [Group(shapes)]), description, registry)
