import pickle
from dataclasses import dataclass, fields

import numpy as np
import pytest
from numpy.testing import assert_allclose

from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.core.motifs import Motif, parse_consensus
from deme.exceptions import DemeError


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredMotif(Motif):
    score: float


MOTIF = ScoredMotif(
    "m", parse_consensus("NNUGNCAN", RNA), RNA, "alias", 30, threshold=5, anchored=True, score=1
)


def test_slice_is_a_plain_motif_without_a_threshold():
    part = MOTIF[2:-2]
    assert type(part) is Motif
    assert (part.name, part.alias, part.consensus, part.sites) == ("m", "alias", "UGNC", 30)
    assert (part.threshold, part.anchored) == (None, False)
    assert (MOTIF[:].threshold, MOTIF[:].anchored) == (5, True)


@pytest.mark.parametrize("positions", [slice(3, 3), slice(20, None), slice(None, None, -1)])
def test_empty_or_strided_slice_raises(positions):
    with pytest.raises(DemeError, match="consecutive positions"):
        MOTIF[positions]


def test_motif_is_not_a_sequence():
    with pytest.raises(TypeError, match="slice"):
        MOTIF[0]
    with pytest.raises(TypeError, match="not iterable"):
        list(MOTIF)


def test_trim_removes_only_the_flanks():
    assert MOTIF.trim().consensus == "UGNCA"
    with pytest.raises(DemeError, match=r"min_bits=2\.5"):
        MOTIF.trim(2.5)


def test_trim_is_relative_to_the_background():
    background = [0.45, 0.05, 0.05, 0.45]
    matrix = [background, [0, 1, 0, 0], background]
    assert Motif("m", matrix).trim().width == 3
    assert Motif("m", matrix, background=background).trim().width == 1


def test_from_normalized_equals_the_constructor():
    fast = pickle.loads(pickle.dumps(Motif.from_normalized("m", np.eye(4), sites=3)))
    for field in fields(Motif):
        assert np.array_equal(getattr(fast, field.name), getattr(Motif("m", np.eye(4), sites=3), field.name))


def test_parse_consensus():
    assert_allclose(parse_consensus("aS.", DNA), [[1, 0, 0, 0], [0, 0.5, 0.5, 0], [0.25] * 4])
    assert np.count_nonzero(parse_consensus("Rx[ST]", PROTEIN), 1).tolist() == [1, 20, 2]
    assert parse_consensus("ACGF", DNA) is None
    assert parse_consensus("", DNA) is None
