"""Colours of heat map cells, which heatmap.css lays out."""

import math

from deme.report.renderer import Context

MAX_LOG2_RATIO = 3  # the end of the colour scale
MIN_DARK_LOG2_RATIO = 2.2  # darker cells have white text
DEPLETED_RGB, ENRICHED_RGB = (179, 88, 6), (0, 98, 160)


def describe_shade(enrichment: float) -> Context:
    """Return the text and colours of a cell. The background is linear in ``log2(enrichment)``."""
    log_ratio = math.log2(max(enrichment, 2.0**-MAX_LOG2_RATIO))
    fraction = min(abs(log_ratio) / MAX_LOG2_RATIO, 1)
    channels = (
        round(255 + fraction * (end - 255)) for end in (ENRICHED_RGB if log_ratio > 0 else DEPLETED_RGB)
    )
    return {
        "text": f"{enrichment:.{0 if enrichment >= 9.95 else 1 if enrichment >= 0.3 else 2}f}",
        "colour": f"#{bytes(channels).hex()}",
        "dark": abs(log_ratio) > MIN_DARK_LOG2_RATIO,
    }


def describe_legend() -> list[Context]:
    """Return `describe_shade` of each power of 2 on the colour scale."""
    return [describe_shade(2.0**power) for power in range(-MAX_LOG2_RATIO, MAX_LOG2_RATIO + 1)]
