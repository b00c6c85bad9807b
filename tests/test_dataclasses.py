"""`frozen_dataclass` behaves like the standard library's frozen dataclass."""

import inspect
import pickle
from dataclasses import FrozenInstanceError, dataclass, field, replace

import pytest

from deme._dataclasses import frozen_dataclass


@frozen_dataclass()
class Interval:
    start: int
    end: int = 10
    label: str = field(default="", repr=False)

    def __post_init__(self):
        object.__setattr__(self, "label", self.label.upper())


@frozen_dataclass(kw_only=True)
class Peak(Interval):
    score: float


@dataclass(frozen=True, eq=False)
class ReferenceInterval:
    start: int
    end: int = 10
    label: str = field(default="", repr=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class ReferencePeak(ReferenceInterval):
    score: float


def test_signature_and_repr_equal_those_of_a_dataclass():
    assert inspect.signature(Peak).parameters == inspect.signature(ReferencePeak).parameters
    assert repr(Peak(1, score=2)) == repr(ReferencePeak(1, score=2)).removeprefix("Reference")


def test_copies_keep_the_fields():
    peak = pickle.loads(pickle.dumps(replace(Peak(1, 5, score=2), label="a")))
    assert vars(peak) == {"start": 1, "end": 5, "label": "A", "score": 2}


@pytest.mark.parametrize(
    ("arguments", "keywords"),
    [
        ((), {"score": 1}),
        ((1, 2, "a", 4), {}),
        ((1, 2, "a", 4), {"score": 1}),
        ((1,), {"start": 1, "score": 1}),
        ((1,), {"score": 1, "width": 1}),
    ],
)
def test_invalid_arguments_raise_type_error(arguments, keywords):
    with pytest.raises(TypeError):
        Peak(*arguments, **keywords)


def test_attributes_are_immutable():
    interval = Interval(1)
    with pytest.raises(FrozenInstanceError):
        interval.start = 2
    with pytest.raises(FrozenInstanceError):
        del interval.start
