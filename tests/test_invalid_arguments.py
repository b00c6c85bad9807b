"""Public functions raise `DemeError` for Python objects that are not valid data."""

import numpy as np
import pandas as pd
import pytest

import deme
from tests.simulate import POSITIVES


@pytest.fixture(scope="module")
def result():
    return deme.find(POSITIVES, database=None)


@pytest.mark.parametrize(
    "invalid",
    [
        np.nan,
        b"x",
        [],
        [None],
        np.empty(0),
        np.empty((0, 4)),
        np.full((5, 4), np.nan),
        np.full((5, 4), np.inf),
        np.arange(4, dtype=">i2") - 2,
        np.array(7),
        pd.Series(["ACGTACGT", None]),
        pd.DataFrame(),
    ],
    ids=lambda value: type(value).__name__,
)
def test_invalid_data_raises_deme_error(result, invalid):
    for call in (
        lambda: deme.find(invalid),
        lambda: deme.find(POSITIVES, invalid),
        lambda: deme.enrich(invalid),
        lambda: deme.read_sequences("chr1:1-9", genome=invalid),
        lambda: deme.predict(invalid, POSITIVES),
        lambda: deme.predict(result, invalid),
        lambda: deme.scan(result, POSITIVES, background=invalid),
        lambda: deme.score_matrix(result, invalid),
        lambda: deme.match(result, invalid),
        lambda: deme.Motif("invalid", invalid),
        lambda: deme.logo(invalid),
    ):
        with pytest.raises(deme.DemeError):
            call()


@pytest.mark.parametrize("invalid", [np.nan, b"x", [None], np.full((5, 4), np.nan), np.array(7)], ids=str)
def test_invalid_motifs_raise_deme_error(invalid):
    with pytest.raises(deme.DemeError):
        deme.scan(invalid, POSITIVES)


@pytest.mark.parametrize("dtype", [np.float16, ">f8", np.uint8, object])
def test_strided_matrix_of_any_dtype_equals_its_list(dtype):
    counts = np.random.default_rng(0).integers(1, 99, (8, 12))
    strided, nested_list = counts.astype(dtype)[::-2, ::2].T, counts[::-2, ::2].T.tolist()
    scores = [deme.score_matrix(deme.Motif("m", matrix), POSITIVES) for matrix in (strided, nested_list)]
    assert np.array_equal(*scores)
    assert deme.logo(strided).to_svg() == deme.logo(nested_list).to_svg()
