"""Logo geometry, shared by the SVG and matplotlib backends. Lengths are CSS pixels, and y points down."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from deme._arrays import Float64Array
from deme.drawing.colours import BLACK
from deme.drawing.glyphs import CAP_HEIGHT, UNITS_PER_EM, measure_text, shape_text
from deme.drawing.ticks import Tick, compute_ticks, replace_hyphen
from deme.exceptions import ParameterError

PIXELS_PER_INCH, POINTS_PER_INCH = 96, 72
DEFAULT_WRAP = 40
LETTER_WIDTH, EXTRA_CHARACTER_WIDTH, MAX_COLUMN_WIDTH = 26, 12, 110
UNSIGNED_AXIS_HEIGHT, SIGNED_AXIS_HEIGHT = 104, 168
LINE_WIDTH = 0.8
DEFAULT_FONT_SIZE = 11
# In units of the font size, which is that of the tick labels.
AXIS_LABEL_SIZE, TITLE_SIZE, MARGIN, TICK_LENGTH = 12 / 11, 13 / 11, 8 / 11, 4 / 11
SYMBOL_WIDTH_FRACTION = 0.94  # of the column width
SYMBOL_GAP_FRACTION, MIN_SYMBOL_FRACTION = 0.004, 0.002  # of the axis range
UNIT_SQUARE = "M0 0L1 0L1 1L0 1Z"

# The six numbers of an SVG `matrix()` transform.
type Affine = tuple[float, float, float, float, float, float]
# An SVG path, its transform and its fill colour.
type Shape = tuple[str, Affine, str]
# x, y, width and height.
type Box = tuple[float, float, float, float]


# Label, Group and Drawing are plain classes, since defining a NamedTuple adds 0.3 ms to every `deme find`.
class Label:
    """One line of text.

    Its midline passes through (`x`, `y`) at the fraction `anchor` (0, 0.5 or 1) of its length. A `rotated`
    label reads from bottom to top.
    """

    def __init__(
        self,
        text: str,
        x: float,
        y: float,
        size: float,
        anchor: float,
        rotated: bool = False,
        weight: str = "regular",
    ) -> None:
        self.text, self.x, self.y, self.size = text, x, y, size
        self.anchor, self.rotated, self.weight = anchor, rotated, weight


class Panel(NamedTuple):
    """The content and appearance of one logo.

    Attributes
    ----------
    heights : ndarray of float64, shape (position_count, symbol_count)
        Signed heights in axis units. NaN is not drawn.
    symbols, colours : tuple of str
        Text and colour of each symbol.
    positions : tuple of str
        Label of each position.
    limits : (float, float)
        Range of the y axis, which includes 0.
    axis_label, title : str
        Text beside the y axis and above the logo.
    wrap : int
        Maximum number of positions in a row.
    width, height : float or None
        Size including labels and margins, in pixels. None derives it from the content.
    font_size : float
        Size of the tick labels in pixels. Other text and the margins are proportional to it.
    editable_text : bool
        Whether labels stay text. Otherwise they are converted to outlines.
    has_fixed_limits : bool
        Whether the user specified `limits`. Stacks may then exceed them, and are clipped.
    """

    heights: Float64Array
    symbols: tuple[str, ...]
    colours: tuple[str, ...]
    positions: tuple[str, ...]
    limits: tuple[float, float]
    axis_label: str
    title: str = ""
    wrap: int = DEFAULT_WRAP
    width: float | None = None
    height: float | None = None
    font_size: float = DEFAULT_FONT_SIZE
    editable_text: bool = False
    has_fixed_limits: bool = False


class Group:
    """Shapes and labels relative to the origin (`x`, `y`). The shapes are clipped to `clip`, if it is set."""

    def __init__(
        self,
        shapes: list[Shape],
        labels: Sequence[Label] = (),
        clip: Box | None = None,
        x: float = 0,
        y: float = 0,
    ) -> None:
        self.shapes, self.labels, self.clip, self.x, self.y = shapes, labels, clip, x, y


class Drawing:
    """A figure's size, its groups in drawing order, and whether the caller specified the size."""

    def __init__(
        self, width: float, height: float, groups: list[Group], has_fixed_size: bool = False
    ) -> None:
        self.width, self.height, self.groups, self.has_fixed_size = width, height, groups, has_fixed_size


def compute_axis_limits(heights: Float64Array, min_range: tuple[float, float]) -> tuple[float, float]:
    """Return the smallest y range that contains `min_range` and every stack of `heights`."""
    low = float(np.fmin(heights, 0).sum(1).min(initial=min_range[0]))
    high = float(np.fmax(heights, 0).sum(1).max(initial=min_range[1]))
    return (low, high) if high - low > 1e-100 else (0, 1)


def count_clipped_stacks(heights: Float64Array, limits: tuple[float, float]) -> int:
    """Return the number of positions whose stacks extend beyond `limits`."""
    tolerance = 1e-9 * (limits[1] - limits[0])
    is_too_low = np.fmin(heights, 0).sum(1) < limits[0] - tolerance
    return int((is_too_low | (np.fmax(heights, 0).sum(1) > limits[1] + tolerance)).sum())


def build_stack_shapes(
    panel: Panel,
    rows: slice = slice(None),
    x: float = 0,
    y: float = 0,
    x_scale: float = 1,
    y_scale: float = 1,
) -> list[Shape]:
    """Return the shapes of the stacks, with taller symbols further from the axis.

    Parameters
    ----------
    panel : Panel
        The logo.
    rows : slice
        Positions to draw.
    x, y : float
        Centre of the first stack, at height 0.
    x_scale, y_scale : float
        Output units per position, and per unit of height.
    """
    # A narrow letter is stretched no more than E, or I would become a filled rectangle.
    reference_left, _, reference_right, _ = shape_text("E", "bold").box
    metrics = []
    for symbol, colour in zip(panel.symbols, panel.colours, strict=True):
        text = shape_text(symbol, "bold")
        left, bottom, right, top = text.box
        stretch = SYMBOL_WIDTH_FRACTION * x_scale / max(right - left, reference_right - reference_left)
        offsets = [
            (outline, x + (offset - (left + right) / 2) * stretch) for outline, offset in text.outlines
        ]
        metrics.append((offsets, stretch, y_scale / (top - bottom), bottom, colour))
    axis_range = panel.limits[1] - panel.limits[0]
    min_size, max_gap = MIN_SYMBOL_FRACTION * axis_range, SYMBOL_GAP_FRACTION * axis_range
    heights = panel.heights[rows]
    orders = np.argsort(abs(heights), axis=1, kind="stable").tolist()
    shapes: list[Shape] = []
    for column, (row, order) in enumerate(zip(heights.tolist(), orders, strict=True)):
        above = below = 0.0
        for index in order:
            height = row[index]
            if height > 0:
                base, above = above, above + height
            elif height < 0:
                base = below = below + height
                height = -height
            else:
                continue
            if height < min_size:
                continue
            offsets, stretch, unit_scale, bottom, colour = metrics[index]
            gap = min(max_gap, height / 5)
            scale = (height - gap) * unit_scale
            baseline = y + (base + gap / 2) * y_scale - bottom * scale
            for outline, offset in offsets:
                shapes.append((outline, (stretch, 0, 0, scale, offset + column * x_scale, baseline), colour))
    return shapes


def lay_out_panels(panels: Sequence[Panel], column_count: int = 1) -> Drawing:
    """Return a grid of logos with `column_count` columns, filled row by row, with aligned y axes."""
    has_titles = any(panel.title for panel in panels)
    axis_height = SIGNED_AXIS_HEIGHT if any(panel.limits[0] < 0 for panel in panels) else UNSIGNED_AXIS_HEIGHT
    indent = max(map(_compute_indent, panels))
    cells = [_lay_out_panel(panel, indent, axis_height, has_titles) for panel in panels]
    column_count = min(column_count, len(cells))
    widths = [max(cell.width for cell in cells[column::column_count]) for column in range(column_count)]
    groups, top = [], 0.0
    for first in range(0, len(cells), column_count):
        row = cells[first : first + column_count]
        for column, cell in enumerate(row):
            groups += [
                Group(group.shapes, group.labels, group.clip, group.x + sum(widths[:column]), top)
                for group in cell.groups
            ]
        top += max(cell.height for cell in row)
    return Drawing(sum(widths), top, groups, any(panel.width or panel.height for panel in panels))


def compute_column_width(panel: Panel) -> float:
    """Return the default width of one position, which grows with the length of the symbols."""
    max_length = max(map(len, panel.symbols))
    if max_length == 1:
        return LETTER_WIDTH
    label_width = _measure_labels(panel.positions, panel.font_size) + MARGIN * panel.font_size
    return min(max(LETTER_WIDTH + EXTRA_CHARACTER_WIDTH * (max_length - 1), label_width), MAX_COLUMN_WIDTH)


def format_position_labels(panel: Panel, column_width: float) -> tuple[list[str], bool]:
    """Return the position labels as printed, and whether they must be rotated to fit `column_width`."""
    labels = [replace_hyphen(label) for label in panel.positions]
    return labels, _measure_labels(labels, panel.font_size) > column_width - 0.27 * panel.font_size


def _measure_labels(labels: Sequence[str], size: float) -> float:
    return max([shape_text(label).advance for label in labels], default=0) * size / UNITS_PER_EM


def _compute_y_ticks(panel: Panel, axis_height: float = math.inf) -> tuple[Tick, ...]:
    max_intervals = min(7 if panel.limits[0] < 0 else 4.5, max(axis_height / panel.font_size / 1.3, 2))
    return compute_ticks(*panel.limits, max_intervals)


def _compute_indent(panel: Panel) -> float:
    """Return the distance from the panel's left edge to its first stack."""
    tick_width = _measure_labels([label for _, label in _compute_y_ticks(panel)], panel.font_size)
    return tick_width + (MARGIN + AXIS_LABEL_SIZE + 4 * TICK_LENGTH) * panel.font_size


def _lay_out_panel(panel: Panel, indent: float, axis_height: float, has_title: bool) -> Drawing:
    size, (low, high) = panel.font_size, panel.limits
    margin, tick = MARGIN * size, TICK_LENGTH * size
    row_starts = range(0, max(len(panel.positions), 1), panel.wrap)
    row_length = min(max(len(panel.positions), 1), panel.wrap)
    title_size = TITLE_SIZE * size
    title_width = measure_text(panel.title, title_size, "bold") if panel.title else 0

    step = compute_column_width(panel)
    width = panel.width or math.ceil(indent + max(step * row_length, title_width) + 2 * margin)
    if panel.width:
        step = (width - indent - 2 * margin) / row_length
        _validate_extent("width", width, step * row_length, size)
    texts, rotated = format_position_labels(panel, step)
    # Where even rotated labels would overlap, only every n-th position is labelled.
    label_stride = math.ceil(0.9 * size / step) if rotated else 1
    top = margin + tick + (title_size + margin if has_title else 0)
    row_padding = (_measure_labels(texts, size) if rotated else size) + 2 * tick + margin
    height = panel.height or math.ceil(top + len(row_starts) * (axis_height + row_padding) - tick - 1e-9)
    if panel.height:
        axis_height = (height - top + tick) / len(row_starts) - row_padding
        _validate_extent("height", height, axis_height * len(row_starts), size * len(row_starts))

    groups, lines, labels = [], [], []
    if panel.title:
        fitted_size = title_size * min(1, (width - indent - margin) / max(title_width, 1))
        labels.append(Label(panel.title, indent, margin + title_size / 2, fitted_size, 0, weight="bold"))
    axis_label_size = min(
        AXIS_LABEL_SIZE * size, (axis_height + 3 * size) / measure_text(panel.axis_label, 1)
    )
    scale, axis_x, centre = axis_height / (high - low), indent - tick, indent + step / 2
    ticks, is_clipped = (
        _compute_y_ticks(panel, axis_height),
        panel.has_fixed_limits and count_clipped_stacks(panel.heights, panel.limits),
    )
    for first in row_starts:
        row_texts, zero = texts[first : first + panel.wrap], top + high * scale
        lines.append((axis_x - LINE_WIDTH, top - LINE_WIDTH / 2, LINE_WIDTH, axis_height + LINE_WIDTH))
        lines.append((axis_x, zero - LINE_WIDTH / 2, tick + step * len(row_texts), LINE_WIDTH))
        for value, text in ticks:
            lines.append((axis_x - tick, zero - value * scale - LINE_WIDTH / 2, tick, LINE_WIDTH))
            labels.append(Label(text, axis_x - 1.75 * tick, zero - value * scale, size, 1))
        label_x = margin + AXIS_LABEL_SIZE * size / 3
        labels.append(Label(panel.axis_label, label_x, top + axis_height / 2, axis_label_size, 0.5, True))
        label_y = top + axis_height + (1.5 * tick if rotated else 1.25 * tick + size / 2)
        labels += [
            Label(row_texts[column], centre + column * step, label_y, size, 1 if rotated else 0.5, rotated)
            for column in range(0, len(row_texts), label_stride)
        ]
        stacks = build_stack_shapes(panel, slice(first, first + panel.wrap), step / 2, zero, step, -scale)
        groups.append(
            Group(stacks, (), (0, top, width - indent, axis_height) if is_clipped else None, indent)
        )
        top += axis_height + row_padding

    shapes: list[Shape] = [(UNIT_SQUARE, (dx, 0, 0, dy, x, y), BLACK) for x, y, dx, dy in lines]
    if panel.editable_text:
        return Drawing(width, height, [Group(shapes, labels), *groups])
    shapes += [shape for label in labels for shape in _outline_label(label)]
    return Drawing(width, height, [Group(shapes), *groups])


def _validate_extent(parameter: str, total: float, available: float, required: float) -> None:
    """Raise unless the plot area, `available` pixels of `total`, has at least `required` pixels."""
    if available < required:
        inches = math.ceil((total - available + required) / PIXELS_PER_INCH * 100) / 100
        raise ParameterError(parameter, f"must be at least {inches:g} inches per logo at this font size")


def _outline_label(label: Label) -> Iterator[Shape]:
    text = shape_text(label.text, label.weight)
    scale, baseline_offset = label.size / UNITS_PER_EM, label.size * CAP_HEIGHT / 2
    for outline, offset in text.outlines:
        distance = (offset - label.anchor * text.advance) * scale
        if label.rotated:
            yield outline, (0, -scale, -scale, 0, label.x + baseline_offset, label.y - distance), BLACK
        else:
            yield outline, (scale, 0, 0, -scale, label.x + distance, label.y + baseline_offset), BLACK
