import numpy as np
import pytest

from deme.core.motifs import Motif
from deme.exceptions import ParameterError
from deme.motif_io.api import select_motifs

LABELS = [
    ("MA0139.2", "CTCF"),
    ("MA1929.2", "Ctcf"),
    ("MA1102.3", "CTCFL"),
    ("MA0099.4", "FOS::JUN"),
    ("MA0488.2", "JUN"),
    ("AP-1(bZIP)/ThioMac/Homer", ""),
    ("GATA1_HUMAN.H11MO.0.A", ""),
    ("motif_1", ""),
    ("motif_10", "a,b"),
]
MOTIFS = [Motif(name, np.eye(4), alias=alias) for name, alias in LABELS]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("MA0139.2", [0]),
        ("ma0139", [0]),
        ("ctcf", [0, 1]),
        ("JUN", [4]),
        ("FOS", [3]),
        ("AP-1", [5]),
        ("GATA1", [6]),
        ("motif_1", [7]),
        ("a,b", [8]),
        ("JUN, CTCFL", [4, 2]),
        (["CTCFL", "CTCF", "MA0139.2"], [2, 0, 1]),
    ],
)
def test_selection(names, expected):
    assert select_motifs(MOTIFS, names) == [MOTIFS[index] for index in expected]


@pytest.mark.parametrize(("name", "hint"), [("CTCFF", "CTCFL"), ("", "MA0139.2"), ("JUN,.*", "MA0139.2")])
def test_unknown_name_raises_with_a_hint(name, hint):
    with pytest.raises(ParameterError, match=hint) as caught:
        select_motifs(MOTIFS, name)
    assert caught.value.parameter == "motif"
