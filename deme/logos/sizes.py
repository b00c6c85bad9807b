"""Parsing of the options that set a figure's size and y range."""

import math
import re
from collections.abc import Sequence

from deme.drawing.layout import PIXELS_PER_INCH, POINTS_PER_INCH
from deme.exceptions import ParameterError

UNITS_PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": POINTS_PER_INCH, "px": PIXELS_PER_INCH}
MAX_INCHES = 50  # above any poster, and below a journal width in millimetres without its unit


def parse_length(
    parameter: str, value: float | str, default_unit: str, max_inches: float = MAX_INCHES
) -> float:
    """Return a length in pixels.

    Parameters
    ----------
    parameter : str
        Name of the option in messages.
    value : float or str
        A positive number, optionally followed by a key of `UNITS_PER_INCH`, as in ``"85mm"``.
    default_unit : str
        Unit of a bare number.
    max_inches : float
        Upper limit.
    """
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *(in|cm|mm|pt|px)?", str(value).strip().lower())
    inches = float(match[1]) / UNITS_PER_INCH[match[2] or default_unit] if match else math.nan
    if not 0 < inches <= max_inches:
        limit = f"{max_inches * UNITS_PER_INCH[default_unit]:g}{default_unit}"
        units = f"the unit is {default_unit} unless it ends in one of {', '.join(UNITS_PER_INCH)}"
        raise ParameterError(parameter, f"must be a positive length up to {limit} ({units}), not {value!r}")
    return inches * PIXELS_PER_INCH


def parse_y_limits(value: Sequence[float] | str) -> tuple[float, float]:
    """Return the option `y_limits`, a pair of numbers or a string such as ``"-2:4"``, as (low, high)."""
    try:
        low, high = map(float, re.split("[:,]", value) if isinstance(value, str) else value)
    except TypeError, ValueError:
        low = high = math.nan
    if not (low <= 0 <= high and 1e-100 < high - low < 1e100):
        raise ParameterError("y_limits", f"must be a range LOW:HIGH that includes 0, not {value!r}")
    return low, high
