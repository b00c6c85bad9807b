"""The upper tail of the binomial distribution, without the import time of SciPy."""

import math

import numpy as np


def compute_log_tail(count: int, trials: int, probability: float) -> float:
    """Return ``log P(X >= count)`` for X ~ Binomial(trials, probability), or 0 up to the mean."""
    if count <= trials * probability:
        return 0.0
    probability = max(probability, 1e-300)
    log_coefficient = math.lgamma(trials + 1) - math.lgamma(count + 1) - math.lgamma(trials - count + 1)
    log_pmf = log_coefficient + count * math.log(probability) + (trials - count) * math.log1p(-probability)
    # Terms more than 10 standard deviations further out are negligible.
    values = np.arange(count, min(trials, count + 30 + 10 * math.isqrt(count)))
    ratios = (trials - values) / (values + 1) * (probability / (1 - probability))
    return log_pmf + math.log1p(ratios.cumprod().sum())
