"""The report's sections on site positions: centrality, and spacing between motifs."""

import math

from deme.drawing.ticks import replace_hyphen
from deme.report import charts
from deme.report.renderer import Context, describe_p_value
from deme.results.result_data import FoundMotif, ResultData
from deme.stats.stratified_test import SIGNIFICANCE_LEVEL

MAX_SPACING_CHART_COUNT = 6
# For each anchor of `Centrality`, its position as a fraction of the sequence length, and its name.
ANCHORS = {"start": (0, "start"), "center": (0.5, "centre"), "end": (1, "end")}


def describe_positions(motif: FoundMotif, result: ResultData, is_depleted: bool) -> Context | None:
    """Return the histogram of a motif's sites and its centrality test, or None if there are no positions.

    The positions of a motif that `is_depleted` are those in the negatives, which are not tested.
    """
    if motif.anchored or not len(motif.positions):
        return None
    centrality = None if is_depleted else motif.centrality
    peak = centrality if centrality and centrality.p_value <= SIGNIFICANCE_LEVEL else None
    anchor, anchor_name = ANCHORS[peak.anchor if peak else "center"]
    window = peak and (peak.min_offset, peak.max_offset)
    lengths = (result.negatives if is_depleted else result.positives).lengths
    short_length, long_length = charts.compute_quantiles(lengths[lengths > 0], (0.05, 0.95))
    if short_length == long_length:
        offsets = (motif.positions - anchor) * long_length
        chart = charts.render_offset_histogram(offsets, int(long_length), anchor, anchor_name, window)
    elif peak:
        centres = result.sites["start"][result.sites["motif"] == motif.name] + motif.width / 2
        offsets = centres * (1 - anchor / motif.positions)  # centres / positions is each sequence's length
        chart = charts.render_offset_histogram(offsets, int(long_length), anchor, anchor_name, window)
    else:
        chart = charts.render_fraction_histogram(motif.positions, int(short_length))
    return {
        "chart": chart,
        "site_count": len(motif.positions),
        "p": centrality and describe_p_value(centrality.log10_p),
        "peak": peak
        and {
            "range": _format_range(peak.min_offset, peak.max_offset),
            "anchor": anchor_name,
            "strand": {"+": "forward", "-": "reverse"}.get(peak.strand)
            if result.classifier.both_strands
            else None,
            "site_count": int(peak.site_count),
            "expected_count": math.ceil(peak.expected_count),
        },
    }


def describe_spacings(result: ResultData) -> list[Context]:
    """Return a histogram for each of the first pairs and orientations, with all of their preferred gaps."""
    row_indices: dict[tuple[str, str, str], list[int]] = {}
    rows = list(result.spacing) if len(result.spacing) else []
    for index, row in enumerate(rows):
        row_indices.setdefault((row["motif"], row["partner"], row["orientation"]), []).append(index)
    spacings = []
    for (motif, partner, orientation), indices in list(row_indices.items())[:MAX_SPACING_CHART_COUNT]:
        peaks = [rows[index] for index in indices]
        ranges = [(peak["gap_min"], peak["gap_max"]) for peak in peaks]
        side, _, strand = orientation.partition("_")
        spacings.append(
            {
                "motif": motif,
                "partner": partner,
                "side": "on either side" if side == "either" else side,
                "strand": strand,
                "chart": charts.render_gap_histogram(result.gap_histograms[indices[0]], ranges),
                "peaks": [
                    {
                        "range": _format_range(*gap_range),
                        "count": int(peak["count"]),
                        "expected_count": math.ceil(peak["expected_count"]),
                        "p": describe_p_value(peak["log10_p"]),
                    }
                    for peak, gap_range in zip(peaks, ranges, strict=True)
                ],
            }
        )
    return spacings


def _format_range(low: float, high: float) -> str:
    return " to ".join(replace_hyphen(f"{value + 0.0:g}") for value in dict.fromkeys((low, high)))
