import io
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from deme.exceptions import ParameterError, ParseError
from deme.logos import logo, logo_sheet

SUBSTITUTIONS = ["C>A", "C>G", "C>T", "T>A", "T>C", "T>G"]
LEFT, CENTRE, RIGHT = [0.1, 0.1, 0.1, 0.7], [0.05, 0.3, 0.5, 0.05, 0.05, 0.05], [0.4, 0.25, 0.05, 0.3]
CHANNELS = [f"{left}[{change}]{right}" for left, change, right in product("ACGT", SUBSTITUTIONS, "ACGT")]
FRAME = pd.DataFrame({"SBS2": np.einsum("i,j,k", LEFT, CENTRE, RIGHT).ravel(), "Flat one": 1 / 96}, CHANNELS)
SPLIT_CHANNELS = FRAME.assign(
    Type=[channel[2:5] for channel in CHANNELS],
    SubType=[channel[::2][:2] + channel[-1] for channel in CHANNELS],
)[["Type", "SubType", *FRAME]]
EXPECTED = np.array([[*LEFT, *[np.nan] * 6], [*[np.nan] * 4, *CENTRE], [*RIGHT, *[np.nan] * 6]])


def reverse_complement_channel(channel):
    left, _, reference, _, alternative, _, right = channel.translate(str.maketrans("ACGT", "TGCA"))
    return f"{right}[{reference}>{alternative}]{left}"


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(FRAME.to_csv(sep="\t", index_label="Type"), id="cosmic-3"),
        pytest.param(SPLIT_CHANNELS.to_csv(index=False), id="two-label-columns"),
        pytest.param(FRAME.to_csv(sep=" ", index_label=False, quoting=2), id="r"),
        pytest.param("Signatures;;\r\n" + FRAME[::-1].to_csv(sep=";", decimal=","), id="spreadsheet"),
        pytest.param(FRAME.T.to_csv(), id="transposed"),
        pytest.param(FRAME.rename(reverse_complement_channel).to_csv(), id="purines"),
        pytest.param(
            pd.concat([FRAME.add_prefix(s, axis=0) / 2 for s in ("T:", "U:")]).to_csv(), id="strands"
        ),
        pytest.param((FRAME * 100).to_csv(), id="percentages"),
        pytest.param(
            FRAME.assign(Type=CHANNELS, remark="ok").reset_index(drop=True).to_csv(), id="label-last"
        ),
        pytest.param(FRAME, id="frame"),
        pytest.param(FRAME.T, id="transposed-frame"),
        pytest.param(FRAME.reset_index(), id="frame-with-label-column"),
    ],
)
def test_each_signature_becomes_flanks_around_a_substitution(source):
    sheet = logo_sheet(io.StringIO(source) if isinstance(source, str) else source, style="probability")
    signature, flat = sheet.logos
    assert signature.positions == ("-1", "0", "1")
    assert signature.symbols == (*"ACGT", *SUBSTITUTIONS)
    assert_allclose(signature.heights, EXPECTED)
    assert_allclose(flat.heights[1, 4:], 1 / 6)
    assert repr(flat).startswith("<Flat one:")


def test_1536_channels_have_five_positions():
    channels = [f"{left}{channel}{right}" for left, channel, right in product("ACGT", CHANNELS, "ACGT")]
    values = np.einsum("i,j,k", RIGHT, FRAME["SBS2"], LEFT).ravel()
    result = logo(pd.Series(values, channels), style="probability")
    assert result.positions == ("-2", "-1", "0", "1", "2")
    assert_allclose(result.heights, EXPECTED[[2, 0, 1, 2, 0]])


def test_edlogo_has_cosmic_colours_and_expected_heights():
    result = logo(FRAME, motif="sbs2")
    assert result.symbols[np.nanargmax(result.heights[1])] == "C>T"
    assert result.heights[0, 3] == pytest.approx(np.log2(7), abs=0.1)
    assert result.heights[2, 2] < -2
    assert 'fill="#e32926"' in result.to_svg()
    assert 'fill="#010101"' in result.to_svg()


def test_base_frequencies_are_the_background_of_the_flanks():
    heights = logo(FRAME["SBS2"], dict(zip("ACGT", LEFT, strict=True))).heights
    assert_allclose(heights[0, :4], 0, atol=1e-6)
    assert_allclose(heights[1], logo(FRAME["SBS2"]).heights[1], atol=1e-6)


def test_signature_can_be_a_background():
    assert_allclose(np.nan_to_num(logo(FRAME["SBS2"], FRAME["SBS2"]).heights), 0, atol=1e-9)


@pytest.mark.parametrize(
    ("row", "line"),
    [("A[C>A]A,1", None), ("A[C>C]A,1", None), ("AA[C>T]GG,1", None), ("A[C>T]G,-1", None), ("A[C>T,1", 4)],
)
def test_invalid_channel_row_raises(row, line):
    with pytest.raises(ParseError) as raised:
        logo(io.StringIO(f"Type,S\nA[C>A]A,3\nA[C>A]C,4\n{row}\n"))
    assert raised.value.line == line


def test_unknown_signature_name_raises():
    with pytest.raises(ParameterError, check=lambda error: error.parameter == "motif"):
        logo(FRAME, motif="SBS1")
