"""Recognition of motif sources, and of the orientation of an unlabelled matrix."""

import re
from typing import Literal

import numpy as np

from deme._arrays import Float64Array
from deme.io.foreign_objects import is_biopython

type Orientation = Literal["rows", "columns"]

# Largest range of the per-position sums, as a fraction of their maximum, that counts as equal.
SUM_TOLERANCE = 0.02
DETECTION_CHARACTER_COUNT, DETECTION_LINE_COUNT = 1 << 16, 200
_MOTIF_FILE_PATTERN = r"""(?mx)
    ^[ \t]*(?:MEME[ ]version|MOTIF[ \t]+\S+.*\n\s*(?:letter-prob|log-odds)|XX[ \t]*$|//[ \t]*$)
    | ^[ACGTU][ \t]*[\[:|][ \t]*\d
    | ^>.*\n\s*(?:[A-Za-z][ \t]+)?\.?\d[\d.eE+-]*(?:[ \t,]+\.?\d|[ \t]*$)
    | ^>.*\n\s*A[ \t,]+C[ \t,]+G
"""


def is_motif_text(text: str) -> bool:
    """Return whether the start of `text` has the syntax of a motif format. A plain table has not."""
    lines = text[:DETECTION_CHARACTER_COUNT].split("\n", DETECTION_LINE_COUNT)[:DETECTION_LINE_COUNT]
    return re.search(_MOTIF_FILE_PATTERN, "\n".join(line for line in lines if line.strip())) is not None


def is_biopython_motif(source: object) -> bool:
    """Return whether `source` is a ``Bio.motifs.Motif``, without importing Biopython."""
    return is_biopython(source, "motifs") and hasattr(source, "counts")


def infer_orientation(values: Float64Array) -> Orientation | None:
    """Infer which axis of a matrix holds the positions, whose sums are all equal.

    Parameters
    ----------
    values : ndarray, shape (row_count, column_count)
        Counts or probabilities. NaN counts as 0.

    Returns
    -------
    {"rows", "columns"} or None
        None if both axes have equal sums, or neither has.
    """
    by_rows, by_columns = (_has_equal_sums(np.nansum(values, axis)) for axis in (1, 0))
    return None if by_rows == by_columns else "rows" if by_rows else "columns"


def _has_equal_sums(sums: Float64Array) -> bool:
    return bool(len(sums) and np.isfinite(sums).all() and np.ptp(sums) <= SUM_TOLERANCE * sums.max())
