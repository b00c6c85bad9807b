import numpy as np
from numpy.typing import NDArray

from deme._arrays import Float64Array, Int64Array, UInt8Array

def count_pairs_by_position(
    codes: UInt8Array,
    starts: Int64Array,
    lengths: Int64Array,
    coordinates: Int64Array,
    bins: Int64Array,
    alphabet_size: int,
) -> NDArray[np.int32]:
    """Count the pairs of adjacent residues in intervals of `codes`, by the bin of the first residue.

    Parameters
    ----------
    codes : ndarray
    starts, lengths, coordinates : ndarray, shape (interval count,)
        Interval i is ``codes[starts[i]:starts[i] + lengths[i]]``, and begins at ``coordinates[i]``.
    bins : ndarray, shape (coordinate count,)
        The bin of each coordinate, in ascending order. Residues at other coordinates are ignored.
    alphabet_size : int

    Returns
    -------
    ndarray, shape (bin count, alphabet_size + 1, alphabet_size + 1)
        The last row and column are for the unknown residue.
    """

def find_best_binomial_test(
    counts: Float64Array, trials: Float64Array, probabilities: Float64Array, penalties: Float64Array
) -> int:
    """Return the i that minimizes ``penalties[i]`` plus the Chernoff bound on ``log P(X >= counts[i])``.

    X is Binomial(trials[i], probabilities[i]). The arrays have one length, and ties go to the lowest index.
    """

def find_best_gap_range(
    histogram: Int64Array,
    null_models: Float64Array,
    is_available: UInt8Array,
    penalties: Float64Array,
    neighbor_count: int,
    odds_ratio: float,
) -> tuple[int, int, int, int, float] | None:
    """Apply `find_best_binomial_test` to the count in each range of gaps, against that in its neighbors.

    Parameters
    ----------
    histogram : ndarray, shape (gap count,)
    null_models : ndarray, shape (model count, gap count)
        Positive expected counts. The null odds of a range are `odds_ratio` times the largest under any model.
    is_available : ndarray, shape (gap count,)
        0 for gaps that belong to neither a range nor its neighbors, and otherwise 1.
    penalties : ndarray, shape (maximum range size,)
        The penalty for each size of range, from 1.
    neighbor_count : int
        The number of neighbors on each side. The last `neighbor_count` gaps serve only as neighbors.
    odds_ratio : float

    Returns
    -------
    tuple or None
        The start and end of the best half-open range, its count, its neighbors' count, and its largest odds.
        None if all counts are 0.
    """

def predict_independent_gaps(
    first_starts: Int64Array,
    second_starts: Int64Array,
    first_width: int,
    second_width: int,
    gap_count: int,
    iteration_count: int,
) -> Float64Array:
    """Compute the expected gap histograms of site pairs whose positions are independent, apart from overlap.

    The expected count at the starts (i, j) is ``a[i] * b[j]`` if the sites do not overlap, and otherwise 0.
    Iterative proportional fitting matches its marginals to the observed starts. The combinations of each
    pair's own two sites are left out, because they would put the observed gaps into the expectation.

    Parameters
    ----------
    first_starts, second_starts : ndarray, shape (pair count,)
        At least one pair.
    first_width, second_width, gap_count, iteration_count : int

    Returns
    -------
    ndarray, shape (2, gap_count)
        With the second site to the right, and to the left.
    """

def count_partner_sites(
    region: UInt8Array, odds: Float64Array, priors: Float64Array
) -> tuple[Float64Array, Float64Array]:
    """Run the E-step of a model with zero or one site per row of `region`.

    Parameters
    ----------
    region : ndarray, shape (row count, offset count + width - 1)
    odds : ndarray, shape (width, code count)
    priors : ndarray, shape (offset count,)
        The probability of a site at each offset. They sum to less than 1.

    Returns
    -------
    residue_counts : ndarray, shape (width, code count)
        From the windows with a posterior probability of at least 0.01.
    offset_counts : ndarray, shape (offset count,)
        The sum of the posterior probabilities at each offset.
    """
