from typing import Any

import numpy as np
from numpy.typing import NDArray

from deme._arrays import Float64Array, Int64Array

def rank_kmers(
    windows: Any,
    residuals: Float64Array,
    variances: Float64Array,
    mean: float,
    patterns: Int64Array,
    is_two_sided: bool,
    kept_count: int,
) -> tuple[NDArray[np.int32], Float64Array]:
    """Rank the k-mers of each pattern by the summed residual of the sequences that contain them.

    Parameters
    ----------
    windows : WindowSet
        It must not be anchored. A k-mer has no unknown residue, including in its gap.
    residuals, variances : ndarray, shape (sequence count,)
    mean : float
        The success probability of the binomial model by which a sum becomes a log-likelihood ratio.
    patterns : ndarray, shape (pattern count, 3)
        Left length, gap and right length. Each length is at most 4, or 2 for proteins.
    is_two_sided : bool
        Whether to rank the depleted k-mers too. Their ratios are negated.

    Returns
    -------
    numbers, ratios : ndarray, shape (pattern count, kept_count)
        The k-mers, with the first residue as the lowest digit, and their ratios in nats. A ratio of 0 marks
        an unused slot.
    """
