"""The report's charts, as SVG elements that report.css styles. No user's text appears in them."""

import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from deme._arrays import Float64Array, Int64Array
from deme.drawing.ticks import Tick, compute_ticks

WIDTH, HEIGHT, SMALL_HEIGHT = 240, 150, 110  # of the plot area, in pixels
MIN_GAP_COUNT = 41
SET_CLASSES = "positives", "negatives"
BOX_QUANTILES = 0.05, 0.25, 0.5, 0.75, 0.95


class Axis:
    """A linear map from ``[low, high]`` to ``[0, length]`` pixels, with a label and ticks.

    By default the ticks are round numbers at least `min_step` apart.
    """

    def __init__(
        self,
        label: str,
        low: float,
        high: float,
        length: int,
        ticks: Sequence[Tick] = (),
        min_step: float = 1,
    ) -> None:
        low, high = float(low), float(high if high > low else low + 1)
        self.label, self.low, self.high, self.length = label, low, high, length
        self.scale = length / (high - low)
        self.ticks = ticks or compute_ticks(low, high, 5.5 if max(high, -low) < 10_000 else 4, min_step)

    def to_pixels(self, value: float) -> float:
        """Return the distance of `value` from the start of the axis."""
        return (value - self.low) * self.scale


def render_roc_chart(curve: Float64Array) -> str:
    """Return a ROC curve. `curve` has rows of false and true positive rates, from 0 to 1."""
    x, y = (Axis(f"{outcome} positive rate (%)", 0, 100, HEIGHT) for outcome in ("False", "True"))
    paths = {
        "guide": _format_line(x, y, [(0, 0), (100, 100)]),
        "line": _format_line(x, y, (100 * curve).tolist()),
    }
    return _render_chart(x, y, paths, "ROC curve")


def render_offset_histogram(
    offsets: Float64Array,
    length: int,
    anchor: float,
    anchor_name: str,
    window: tuple[float, float] | None = None,
) -> str:
    """Return a histogram of site positions in residues.

    Parameters
    ----------
    offsets : ndarray of float64, shape (site_count,)
        Distance of each site's centre from the anchor. Those outside the axis are omitted.
    length : int
        Length of the axis in residues.
    anchor : float
        Position of offset 0, as a fraction of `length`.
    anchor_name : str
        Its name in the axis label.
    window : (float, float), optional
        A range of offsets to shade.
    """
    x = Axis(f"Distance from the {anchor_name} (residues)", -anchor * length, (1 - anchor) * length, WIDTH)
    # Bins of an integer width contain equally many positions, so a uniform distribution is flat.
    bin_width = math.ceil(length / _choose_bin_count(len(offsets)))
    bin_count = math.ceil(length / bin_width) | 1
    start = -anchor * bin_count * bin_width
    bins = np.floor((np.rint(2 * offsets) / 2 - start) / bin_width).astype(np.int64)
    counts = np.bincount(bins[(bins >= 0) & (bins < bin_count)], minlength=bin_count)
    windows = [window] if window else []
    return _render_histogram(x, "Sites", counts, start, bin_width, windows, "Histogram of site positions")


def render_fraction_histogram(fractions: Float64Array, min_length: int) -> str:
    """Return a histogram of site positions as `fractions` of sequences of `min_length` residues or more."""
    bin_count = min(_choose_bin_count(len(fractions)), min_length // 3 + 1)
    counts = np.bincount(
        np.minimum(fractions * bin_count, bin_count - 1).astype(np.int64), minlength=bin_count
    )
    x = Axis("Position (% of the sequence length)", 0, 100, WIDTH)
    return _render_histogram(x, "Sites", counts, 0, 100 / bin_count, [], "Histogram of site positions")


def render_gap_histogram(counts: Int64Array, ranges: Sequence[tuple[int, int]]) -> str:
    """Return the `counts` of gaps 0, 1, 2... between two motifs, with the inclusive `ranges` shaded."""
    counts = counts[: max(MIN_GAP_COUNT, 2 * max(high for _, high in ranges))]
    x = Axis("Gap (residues)", -1, len(counts), WIDTH)
    return _render_histogram(x, "Sequences", counts, -0.5, 1, ranges, "Histogram of gaps")


def render_score_chart(curve: Float64Array) -> str:
    """Return score against motif strength. `curve` has rows of strength in bits and three score quartiles."""
    strengths, lower, medians, upper = curve.T.tolist()
    margin = 0.05 * (max(upper) - min(lower))
    x = Axis("Motif strength (bits)", min(strengths), max(strengths), WIDTH, min_step=0)
    y = Axis("Score", min(lower) - margin, max(upper) + margin, HEIGHT, min_step=0)
    band = _format_line(x, y, zip(strengths + strengths[::-1], lower + upper[::-1], strict=True))
    paths = {"shade": band + "Z", "line": _format_line(x, y, zip(strengths, medians, strict=True))}
    return _render_chart(x, y, paths, "Score against motif strength")


def render_composition_chart(residues: str, frequencies: Sequence[Float64Array]) -> str:
    """Return a bar chart of `residues`, with one array of `frequencies` for each of one or two sets."""
    x = Axis("Residue", -0.5, len(residues) - 0.5, WIDTH, list(enumerate(residues)))
    y = Axis("Frequency (%)", 0, 105 * max(0.01, *(values.max() for values in frequencies)), SMALL_HEIGHT)
    width, paths = 0.76 / len(frequencies), {}
    for index, (name, values) in enumerate(zip(SET_CLASSES, frequencies, strict=False)):
        offset = index * width - 0.38
        paths[f"bars {name}"] = "".join(
            _format_box(x, y, column + offset, column + offset + width, 0, 100 * value)
            for column, value in enumerate(values.tolist())
        )
    return _render_chart(x, y, paths, "Residue frequencies")


def render_box_plots(samples: Sequence[Float64Array | Int64Array], label: str) -> str | None:
    """Return a box plot for each of one or two `samples`, or None if all values are equal."""
    boxes = [compute_quantiles(sample, BOX_QUANTILES) for sample in samples]
    values = [*box for box in boxes]
    if len(set(values)) < 2:
        return None
    margin = max(0.08 * (max(values) - min(values)), 1)
    x = Axis(label, max(min(values) - margin, 0), max(values) + margin, WIDTH)
    ticks = [(1.5, "Pos."), (0.5, "Neg.")] if len(boxes) > 1 else [(1, "All")]
    y = Axis("", 0, 2, SMALL_HEIGHT, ticks)
    paths = {
        f"box {name}": _format_line(x, y, [(low, level), (lower_quartile, level)])
        + _format_box(x, y, lower_quartile, median, level - 0.25, level + 0.25)
        + _format_box(x, y, median, upper_quartile, level - 0.25, level + 0.25)
        + _format_line(x, y, [(upper_quartile, level), (high, level)])
        for name, (level, _), (low, lower_quartile, median, upper_quartile, high) in zip(
            SET_CLASSES, ticks, boxes, strict=False
        )
    }
    return _render_chart(x, y, paths, f"Box plots: {label}")


def compute_quantiles(values: Float64Array | Int64Array, levels: Sequence[float]) -> list[float]:
    """Return the nearest-rank quantiles. np.quantile imports numpy.ma, which takes half a report's time."""
    ordered = np.sort(values)
    return [float(ordered[round(level * (len(ordered) - 1))]) for level in levels]


def _choose_bin_count(site_count: int) -> int:
    return 25 if site_count >= 200 else 11


def _render_histogram(
    x: Axis,
    label: str,
    counts: Int64Array,
    start: float,
    bin_width: float,
    windows: Sequence[tuple[float, float]],
    description: str,
) -> str:
    """Return bars whose first bin begins at `start`. `windows` are inclusive ranges of residues to shade."""
    y = Axis(label, 0, 1.05 * counts.max(), HEIGHT)
    edges = (start + np.arange(len(counts) + 1) * bin_width).clip(x.low, x.high).tolist()
    shades = (
        _format_box(x, y, max(low - 0.5, x.low), min(high + 0.5, x.high), 0, y.high) for low, high in windows
    )
    bars = (
        _format_box(x, y, edges[index], edges[index + 1], 0, count)
        for index, count in enumerate(counts.tolist())
        if count
    )
    return _render_chart(x, y, {"shade": "".join(shades), "bars positives": "".join(bars)}, description)


def _format_line(x: Axis, y: Axis, points: Iterable[Sequence[float]]) -> str:
    return "M" + "L".join([f"{(a - x.low) * x.scale:.1f} {(y.low - b) * y.scale:.1f}" for a, b in points])


def _format_box(x: Axis, y: Axis, left: float, right: float, bottom: float, top: float) -> str:
    left, right, bottom, top = x.to_pixels(left), x.to_pixels(right), -y.to_pixels(bottom), -y.to_pixels(top)
    return f"M{left:.1f} {bottom:.1f}H{right:.1f}V{top:.1f}H{left:.1f}Z"


def _render_chart(x: Axis, y: Axis, paths: Mapping[str, str], description: str) -> str:
    """Return the ``<svg>`` element. The axes meet at its origin, and `paths` are keyed by CSS classes."""
    left = max(44, 24 + 7 * max((len(text) for _, text in y.ticks), default=0))
    width, height = left + x.length + 16, y.length + 50
    axis_path, texts = f"M0 {-y.length}V0H{x.length}", ""
    for value, text in x.ticks:
        axis_path += f"M{x.to_pixels(value):.1f} 0v4"
        texts += f'<text x="{x.to_pixels(value):.1f}" y="17">{text}</text>'
    for value, text in y.ticks:
        axis_path += f"M0 {-y.to_pixels(value):.1f}h-4"
        texts += f'<text class="end" x="-7" y="{4 - y.to_pixels(value):.1f}">{text}</text>'
    return (
        f'<svg class="chart" width="{width}" height="{height}" '
        f'viewBox="{-left} {-y.length - 10} {width} {height}" '
        f'role="img" aria-label="{description}">'
        + "".join(f'<path class="{classes}" d="{outline}"/>' for classes, outline in paths.items())
        + f'<path class="axis" d="{axis_path}"/>{texts}'
        f'<text class="label" x="{x.length // 2}" y="35">{x.label}</text>'
        f'<text class="label" transform="rotate(-90)" x="{y.length // 2}" y="{11 - left}">{y.label}</text>'
        "</svg>"
    )
