from deme._arrays import Float64Array, Int64Array

def compute_log_betas(counts: Float64Array, alphas: Float64Array) -> Float64Array:
    """Return the log of the multivariate beta function of ``counts[i] + alphas[k]``, at the index (i, k)."""

def compute_tilted_moments(
    scores: Float64Array, offsets: Int64Array, positive_counts: Int64Array, tilt: float
) -> tuple[float, float, float]:
    """Evaluate the cumulant generating function K of a stratified sum of scores.

    Parameters
    ----------
    scores, offsets : ndarray
        Stratum i is ``scores[offsets[i]:offsets[i + 1]]``, in descending order.
    positive_counts : ndarray, shape (stratum count,)
        The number of scores, from 1 to 64, that is drawn from each stratum without replacement.
    tilt : float

    Returns
    -------
    K(tilt), K'(tilt), K''(tilt) : float
    """
