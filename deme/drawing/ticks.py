"""Axis ticks for logos and charts."""

import math
from functools import lru_cache

type Tick = tuple[float, str]


@lru_cache
def compute_ticks(low: float, high: float, max_intervals: float, min_step: float = 0) -> tuple[Tick, ...]:
    """Return the multiples of a step in ``[low, high]``, each with its label.

    Parameters
    ----------
    low, high : float
        Axis limits, with ``low < high``.
    max_intervals : float
        Upper bound on ``(high - low) / step``. The step is 1, 2 or 5 times a power of 10.
    min_step : float
        Lower bound on the step. Use 1 for an axis of integers.
    """
    min_step = max((high - low) / max_intervals, min_step)
    power = 10.0 ** math.floor(math.log10(min_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= min_step)
    multiples = range(math.ceil(low / step - 1e-6), math.floor(high / step + 1e-6) + 1)
    return tuple((multiple * step, replace_hyphen(f"{multiple * step:,.9g}")) for multiple in multiples)


def replace_hyphen(label: str) -> str:
    """Return `label` with a minus sign in place of the leading hyphen of a negative number."""
    return "\N{MINUS SIGN}" + label[1:] if label[:1] == "-" and label[1:2].isdigit() else label
