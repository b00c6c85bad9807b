"""Validation of option values."""

from collections.abc import Collection
from numbers import Integral

from deme.exceptions import ParameterError

MAX_RANDOM_SEED = 2**63 - 1


def validate_integer(parameter: str, value: object, minimum: int, maximum: int) -> int:
    """Return `value` as an int. Raise `ParameterError` unless it is in ``[minimum, maximum]``."""
    if not isinstance(value, Integral) or isinstance(value, bool) or not minimum <= int(value) <= maximum:
        raise ParameterError(parameter, f"must be an integer from {minimum} to {maximum:,}, not {value!r}")
    return int(value)


def validate_choice[T](parameter: str, value: T, choices: Collection[object]) -> T:
    """Return `value`. Raise `ParameterError` unless it is one of `choices`."""
    if value not in tuple(choices):
        raise ParameterError(parameter, f"must be one of {', '.join(map(str, choices))}, not {value!r}")
    return value
