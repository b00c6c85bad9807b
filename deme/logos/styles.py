"""Logo styles: how each converts a matrix to heights, and its y axis."""

from typing import NamedTuple

import numpy as np

from deme._arrays import Float64Array
from deme.drawing import information
from deme.logos.log_ratios import (
    EDLOGO_AXIS_LABEL,
    EDLOGO_MIN_RANGE,
    MIN_COUNT,
    LogRatioEstimate,
    subtract_median,
)


class Style(NamedTuple):
    """The y axis of a style. It spans at least `min_range`, so that noise is not magnified to fill it."""

    axis_label: str
    min_range: tuple[float, float]


STYLES = {
    "edlogo": Style(EDLOGO_AXIS_LABEL, EDLOGO_MIN_RANGE),
    "scaled": Style("Scaled enrichment (bits)", (-0.25, 0.25)),
    "information": Style(information.AXIS_LABEL, (0, 1)),
    "probability": Style("Probability", (0, 1)),
    "signed": Style("Score", (0, 0)),
    "centred": Style("Score \N{MINUS SIGN} median", (0, 0)),
}
ENRICHMENT_STYLES = ("edlogo", "scaled")
SCORE_STYLES = ("signed", "centred")


def compute_heights(
    style: str, foreground: Float64Array, background: Float64Array, method: str
) -> tuple[Float64Array, LogRatioEstimate | None]:
    """Return the symbol heights and, for an enrichment style, the estimate behind them.

    Parameters
    ----------
    style : str
        A key of `STYLES`.
    foreground, background : ndarray of float64, shape (position_count, symbol_count)
        Counts. For a score style, `foreground` holds the scores.
    method : str
        Shrinkage method of the enrichment styles.
    """
    if style in SCORE_STYLES:
        return (foreground if style == "signed" else subtract_median(foreground)), None
    if style == "probability":
        return _normalize_rows(foreground), None
    if style == "information":
        p, q = _normalize_rows(foreground), _normalize_rows(np.maximum(background, MIN_COUNT))
        return information.compute_information_heights(p, q), None
    estimate = LogRatioEstimate(foreground, background, method)
    heights = estimate.compute_heights()
    if style == "scaled":
        totals = np.nansum(abs(heights), 1, keepdims=True)
        heights = heights * estimate.compute_divergence() / np.where(totals > 1e-9, totals, np.inf)
    return heights, estimate


def _normalize_rows(counts: Float64Array) -> Float64Array:
    totals = np.nansum(counts, 1, keepdims=True)
    return counts / np.where(totals > 0, totals, 1)
