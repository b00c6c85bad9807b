"""The matplotlib backend: a logo on a caller's Axes, or a whole figure as PNG or PDF."""

import re
from collections.abc import Iterable
from functools import cache
from typing import IO, Any

import numpy as np

from deme.drawing.colours import BLACK
from deme.drawing.glyphs import CAP_HEIGHT
from deme.drawing.layout import (
    AXIS_LABEL_SIZE,
    DEFAULT_FONT_SIZE,
    LINE_WIDTH,
    PIXELS_PER_INCH,
    POINTS_PER_INCH,
    TITLE_SIZE,
    Drawing,
    Label,
    Panel,
    Shape,
    build_stack_shapes,
    compute_column_width,
    format_position_labels,
)
from deme.drawing.svg import FONT_FAMILIES
from deme.exceptions import DemeError

try:
    from matplotlib import font_manager, rc_context
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection
    from matplotlib.figure import Figure
    from matplotlib.path import Path
    from matplotlib.transforms import Affine2D, Bbox, TransformedBbox
except ImportError:
    raise DemeError("PNG, PDF and plot() need matplotlib: pip install matplotlib, or save as SVG") from None
lazy from matplotlib import pyplot

PNG_DPI = 300
MAX_PNG_PIXELS, MAX_PNG_SIDE = 1e8, 65_000
PATH_CODES = {"M": Path.MOVETO, "L": Path.LINETO, "Q": Path.CURVE3, "Z": Path.CLOSEPOLY}
ALIGNMENTS = {0: "left", 0.5: "center", 1: "right"}
# Without these, matplotlib interprets `$` in a label.
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def plot_panel(panel: Panel, ax: Axes | None) -> Axes:
    """Draw `panel` in one row, with position i at x = i, on `ax` or on a new figure. Return the Axes."""
    column_width = compute_column_width(panel)
    labels, rotated = format_position_labels(panel, column_width)
    if ax is None:
        width = panel.width or PIXELS_PER_INCH + 1.2 * len(labels) * column_width
        size = width / PIXELS_PER_INCH, panel.height / PIXELS_PER_INCH if panel.height else 2.6
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    _add_shapes(ax, build_stack_shapes(panel))
    ax.axhline(0, color=BLACK, linewidth=LINE_WIDTH)
    ax.set(xlim=(-0.5, max(len(labels), 1) - 0.5), ylim=panel.limits, ylabel=panel.axis_label)
    ax.set_xticks(range(len(labels)), labels, rotation=90 * rotated, **PLAIN_TEXT)
    ax.tick_params(axis="x", length=0)
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    if panel.title:
        ax.set_title(panel.title, **PLAIN_TEXT)
    if panel.font_size != DEFAULT_FONT_SIZE:  # otherwise the caller's matplotlib style applies
        points = panel.font_size * POINTS_PER_INCH / PIXELS_PER_INCH
        ax.tick_params(labelsize=points)
        ax.yaxis.label.set_fontsize(AXIS_LABEL_SIZE * points)
        ax.title.set_fontsize(TITLE_SIZE * points)
    return ax


def write_figure(drawing: Drawing, file: IO[Any], file_format: str) -> None:
    """Write `drawing` to the binary `file`. `file_format` is "png" or "pdf"."""
    width, height = drawing.width / PIXELS_PER_INCH, drawing.height / PIXELS_PER_INCH
    is_too_large = max(width, height) * PNG_DPI > MAX_PNG_SIDE or width * height * PNG_DPI**2 > MAX_PNG_PIXELS
    if file_format == "png" and is_too_large:
        raise DemeError(f"{width:.0f} by {height:.0f} inches is too large for a PNG: save as SVG or PDF")
    figure = Figure(figsize=(width, height))
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, drawing.width), ylim=(drawing.height, 0))
    ax.set_axis_off()
    for group in drawing.groups:
        collection = _add_shapes(ax, group.shapes, group.x, group.y)
        if group.clip:
            box = Bbox.from_bounds(*group.clip).translated(group.x, group.y)
            collection.set_clip_box(TransformedBbox(box, ax.transData))
        for label in group.labels:
            _add_label(ax, label, group.x, group.y)
    metadata = {"CreationDate": None, "Creator": "deme"} if file_format == "pdf" else {"Software": "deme"}
    # Font type 42 embeds TrueType fonts, which vector editors can edit. The default, type 3, they cannot.
    with rc_context({"pdf.fonttype": 42, "savefig.bbox": "standard"}):
        figure.savefig(file, format=file_format, dpi=PNG_DPI, facecolor="white", metadata=metadata)


def _add_shapes(ax: Axes, shapes: Iterable[Shape], x: float = 0, y: float = 0) -> PathCollection:
    paths, colours = [], []
    for outline, (a, b, c, d, e, f), colour in shapes:
        paths.append(_parse_outline(outline).transformed(Affine2D.from_values(a, b, c, d, e + x, f + y)))
        colours.append(colour)
    collection = PathCollection(paths, facecolors=colours, linewidths=0, snap=False)
    ax.add_collection(collection, autolim=False)
    return collection


def _add_label(ax: Axes, label: Label, x: float, y: float) -> None:
    baseline_offset = label.size * CAP_HEIGHT / 2
    ax.text(
        x + label.x + baseline_offset * label.rotated,
        y + label.y + baseline_offset * (not label.rotated),
        label.text,
        color=BLACK,
        fontfamily=_find_font_family(),
        fontsize=label.size * POINTS_PER_INCH / PIXELS_PER_INCH,
        fontweight="bold" if label.weight == "bold" else "normal",
        horizontalalignment=ALIGNMENTS[label.anchor],
        rotation=90 * label.rotated,
        rotation_mode="anchor",
        **PLAIN_TEXT,
    )


@cache
def _find_font_family() -> str:
    """Return the first installed family of `FONT_FAMILIES`, since matplotlib warns of each missing one."""
    installed = font_manager.get_font_names()
    return next((family for family in FONT_FAMILIES if family in installed), "sans-serif")


@cache
def _parse_outline(outline: str) -> Path:
    points, codes = [], []
    for command, numbers in re.findall(r"([MLQZ])([^MLQZ]*)", outline):
        points.append(np.array(numbers.split() or (0, 0), float).reshape(-1, 2))
        codes += [PATH_CODES[command]] * len(points[-1])
    return Path(np.vstack(points), codes)
