from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from deme._arrays import Float32Array, Float64Array, Int64Array

def fit_motifs(
    windows: Any,
    objective: Any,
    matrices: Float64Array,
    widths: Int64Array,
    pseudocounts: Float64Array,
    parameters: Float64Array,
    generative_weights: Float64Array,
    profiles: Sequence[Any],
    *,
    min_odds: float,
    coefficient_penalty: float,
    fits_site_probability: bool,
    iteration_count: int,
    flank: int,
    site_capacity: int,
) -> tuple[NDArray[Any], ...]:
    """Update `matrices` and `parameters` in place. `MotifBatch.fit` describes the arguments.

    `windows` is a WindowSet, and `objective` an Objective. The results, each with a row per motif, are
    (F, G), the counts, z, the sites' (start, sequence, strand), their (weight, odds), and their number.
    """

def list_windows(windows: Any, matrix: Float64Array, min_odds: float) -> Int64Array:
    """Return the start of each window of a WindowSet with at least `min_odds`, once per such strand."""

def score_sequences(
    windows: Any, matrix: Float64Array, site_probability: float, profile: Any, min_odds: float
) -> Float32Array:
    """Return z of each sequence of a WindowSet, as in a fit with `min_odds`."""

def sum_odds(windows: Any, matrix: Float64Array, profile: Any) -> Float64Array:
    """Implement `WindowSet.sum_odds`."""
