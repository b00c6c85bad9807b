import contextlib
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from deme.core.motifs import Motif
from deme.exceptions import DemeError, ParameterError, ParseError
from deme.logos import logo, logo_sheet

SITES = ["ACG", "ACG", "ACT", "AGT", "TCA"] * 4
COUNTS = np.array([[16, 0, 0, 4], [0, 16, 4, 0], [4, 0, 8, 8]])
FRAME = pd.DataFrame(COUNTS, columns=list("ACGT"))
MARKS = pd.DataFrame({"H3K4me1": [90, 10], "H3AC": [15, 70], "H4AC": [20, 20]}, ["Intron", "Gene start"])
MEME = "MEME version 4\nALPHABET= ACGT\nMOTIF {}\nletter-probability matrix: alength= 4 w= 3 nsites= 20\n"
MEME += "0.8 0 0 0.2\n0 0.8 0.2 0\n0.2 0 0.4 0.4\n"


def open_text(content):
    return io.BytesIO(content.encode())


@pytest.mark.parametrize(
    "content",
    [
        "position,A,C,G,T\n1,16,0,0,4\n2,0,16,4,0\n3,4,0,8,8\n",
        "\ufeffMy counts;;;;\r\n\r\npos;a;c;g;t;\r\n1;16,0;0;0;4;\r\n2;0;16;4;0;\r\n;;;;\r\n3;4;0;8;8;",
        "A\tC\tG\tT\n16\t0\t0\t4\n0\t16\t4\t0\n4\t0\t8\t8\n",
        "A,C,position,G,T\n16,0,1,0,4\n0,16,2,4,0\n4,0,3,8,8\n",
        '"A" "C" "G" "T"\n"1" 16 0 0 4\n"2" 0 16 4 0\n"3" 4 0 8 8\n',
        ",position,A,C,G,T,Total\n0,1,16,0,0,4,20\n1,2,0,16,4,0,20\n2,3,4,0,8,8,20\n",
        "# A C G T\n16 0 0 4\n0 16 4 0\n4 0 8 8\n",
        "16 0 0 4\n0 16 4 0\n4 0 8 8\n",
        "16 0 4\n0 16 0\n0 4 8\n4 0 8\n",
        "A,16,0,4\nC,0,16,0\nG,0,4,8\nT,4,0,8\n",
        "position,1,2,3\nA,16,0,4\nC,0,16,0\nG,0,4,8\nT,4,0,8\n",
        "1\t2\t3\nA\t16\t0\t4\nC\t0\t16\t0\nG\t0\t4\t8\nT\t4\t0\t8\n",
        ">M1 name\nA [ 16 0 4 ]\nC [ 0 16 0 ]\nG [ 0 4 8 ]\nT [ 4 0 8 ]\n",
        MEME.format("one"),
        "\n".join(SITES),
        "name,sequence\n" + "".join(f"site{index},{site}\n" for index, site in enumerate(SITES)),
        "position,A,C,remark,G,T\n1,16,0,checked,0,4\n2,0,16,,4,0\n3,4,0,,8,8\n",
        "".join(f">site 1\n{site.lower()}\n" for site in SITES),
    ],
)
def test_every_form_of_file_gives_the_same_logo(content):
    result = logo(open_text(content))
    assert (result.symbols, result.positions) == (tuple("ACGT"), ("1", "2", "3"))
    assert_allclose(result.heights, logo(COUNTS).heights, atol=1e-9)


@pytest.mark.parametrize(
    "source",
    [SITES, COUNTS.T, COUNTS.tolist(), FRAME, FRAME.T, FRAME.to_dict("list"), Motif("m", COUNTS, sites=20)],
)
def test_every_kind_of_object_gives_the_same_logo(source):
    result = logo(source)
    assert (result.symbols, result.positions) == (tuple("ACGT"), ("1", "2", "3"))
    assert_allclose(result.heights, logo(COUNTS).heights, atol=1e-9)


def test_text_labels_on_both_axes_require_an_orientation():
    expected = logo(MARKS).heights
    assert_allclose(logo(open_text(MARKS.to_csv(index_label="position"))).heights, expected)
    assert_allclose(logo(open_text(MARKS.T.to_csv(index_label="symbol"))).heights, expected)
    assert_allclose(logo(open_text(MARKS.T.to_csv()), positions="columns").heights, expected)
    with pytest.raises(DemeError, match="cannot tell positions from symbols"):
        logo(open_text(MARKS.T.to_csv()))


def test_probabilities_say_how_many_sites_were_assumed():
    assert [note.kind for note in logo(COUNTS / 20).notes] == ["sites"]
    explicit = logo(COUNTS / 20, sites=20)
    assert not explicit.notes
    assert_allclose(explicit.heights, logo(COUNTS).heights, atol=1e-9)
    assert abs(logo(["ACG"]).heights).max() < 2


def test_backgrounds_are_matched_by_name():
    background = MARKS.iloc[::-1].set_axis(MARKS.index) + 5
    expected = logo(MARKS, background.to_numpy()).heights
    shuffled = background.iloc[::-1, [2, 0, 1]]
    assert_allclose(logo(MARKS, shuffled).heights, expected)
    assert_allclose(logo(MARKS, open_text(shuffled.T.to_csv())).heights, expected)


@pytest.mark.parametrize(
    "vector",
    [
        "A,C,G,T\n0.4,0.3,0.2,0.1\n",
        "symbol,frequency\nT,0.1\nG,0.2\nC,0.3\nA,0.4\n",
        ",0\nT,0.1\nG,0.2\nC,0.3\nA,0.4\n",
        "# order 0\nA 4.0e-01\nC 0.3\nG 0.2\nT 0.1\n",
        "0.4 0.3 0.2 0.1\n",
        {"u": 0.1, "g": 0.2, "c": 0.3, "a": 0.4},
        pd.Series([0.1, 0.2, 0.3, 0.4], list("TGCA")),
    ],
)
def test_background_vectors(vector):
    result = logo(COUNTS, open_text(vector) if isinstance(vector, str) else vector)
    assert_allclose(result.heights, logo(COUNTS, [4e9, 3e9, 2e9, 1e9]).heights, atol=1e-6)


def test_background_sequences_count_by_position_or_by_composition():
    background = ["TTA", "GCA", "CAG", "AGC"] * 3
    assert_allclose(logo(SITES, background).heights, -logo(background, SITES).heights, atol=1e-9)
    pooled = logo(SITES, ["AAAACC", "GT"])
    assert_allclose(pooled.heights, logo(SITES, [4, 2, 1, 1]).heights)
    assert [note.kind for note in pooled.notes] == ["composition"]


def test_reverse_complement_takes_the_background_along():
    forward = logo(FRAME.set_axis([-1, 0, 1]), [4, 3, 2, 1])
    reverse = logo(FRAME.set_axis([-1, 0, 1]), [4, 3, 2, 1], reverse_complement=True, alphabet="rna")
    assert_allclose(reverse.heights, forward.heights[::-1, ::-1], atol=1e-9)
    assert (reverse.symbols, reverse.positions) == (tuple("ACGU"), ("1", "0", "-1"))


def test_position_labels():
    assert logo(COUNTS, start=-1).positions == ("-1", "0", "1")
    assert logo(COUNTS, labels="P2,P1,P1'").positions == ("P2", "P1", "P1'")


def test_a_file_of_several_motifs():
    both = MEME.format("one") + MEME.format("two").split("\n", 2)[2]
    assert len(logo_sheet([open_text(both)]).logos) == 2
    assert "two" in repr(logo(open_text(both), motif="two"))
    with pytest.raises(ParameterError, check=lambda error: error.parameter == "motif"):
        logo(open_text(both))


@pytest.mark.parametrize(
    ("source", "background", "line", "message"),
    [
        ("pos,A,C\n1,2,3\n2,x4,5\n", None, 3, "'x4'"),
        ("pos,A,C\n1,2,3\n2,4\n", None, 3, "2 cells, not 3"),
        ("pos\tA\tC\n1\t1,234\t3\n", None, 2, "1,234 is ambiguous"),
        ("pos,A,C\n1,1.234,30\n", None, 2, "1.234 is ambiguous"),
        ("pos,A,A\n1,2,3\n", None, None, "duplicate symbol 'A'"),
        ("pos,A,C\n", None, None, "no rows"),
        ("", None, None, "no table"),
        (["ACG", "AC"], None, None, "must be aligned"),
        (["A" * 10_001], None, None, "limits"),
        ([[1, -2, 3, 4]], None, None, "position 1, symbol C: a count cannot be negative"),
        ([[1, np.inf, 3, 4]], None, None, "larger than the limit"),
        ([[1, 2, 3]], None, None, "no names"),
        ([[1, 2, 3, 4], [1]], None, None, "all of one length"),
        (np.zeros((0, 4)), None, None, "empty"),
        (7, None, None, "expected a file"),
        (COUNTS, {"A": 1, "C": 1, "G": 1}, None, "no symbol 'T'"),
        (COUNTS, COUNTS[:2], None, "2 positions"),
        (COUNTS, [0.5, 0.5, 0, 0], None, "frequency in background is 0"),
        (MARKS, MARKS.set_axis(["Intron", "Exon"]), None, "no position 'Gene start'"),
    ],
)
def test_invalid_content_raises_parse_error(source, background, line, message):
    with pytest.raises(ParseError, match=message) as raised:
        logo(open_text(source) if isinstance(source, str) else source, background)
    assert raised.value.line == line


def test_background_must_have_the_foreground_alphabet():
    with pytest.raises(DemeError, match="not DNA"):
        logo(COUNTS, ["MLE", "FPQ"])


@pytest.mark.parametrize(
    ("parameter", "options"),
    [
        ("reverse_complement", {"reverse_complement": True, "symbols": "wxyz"}),
        ("background", {"style": "signed", "background": [1, 1, 1, 1]}),
        ("shrink", {"shrink": "hard"}),
        ("sites", {"sites": float("nan")}),
        ("labels", {"labels": ["a"]}),
        ("wrap", {"wrap": 0}),
        ("colours", {"colours": {"A": 'red" x="'}}),
        ("colours", {"colours": {"Z": "red"}}),
    ],
)
def test_invalid_option_raises_parameter_error(parameter, options):
    with pytest.raises(ParameterError) as raised:
        logo(COUNTS, **options)
    assert raised.value.parameter == parameter


def test_a_misspelt_option_raises_type_error():
    with pytest.raises(TypeError, match="colors"):
        logo(COUNTS, colors={})


CELLS = st.sampled_from(
    [
        "",
        "A",
        "C",
        "T",
        "C>T",
        "position",
        "total",
        "#",
        "0",
        "1",
        "2",
        "3",
        "0.5",
        "-1",
        "1e999",
        "1e-320",
        "NA",
        '"',
    ]
)
TABLES = st.builds(
    lambda rows, delimiter: "\n".join(map(delimiter.join, rows)),
    st.integers(1, 5).flatmap(lambda n: st.lists(st.lists(CELLS, min_size=n, max_size=n), max_size=5)),
    st.sampled_from(",;\t "),
)


@settings(max_examples=300)
@given(TABLES | st.text(max_size=30), st.sampled_from(["edlogo", "scaled", "information", "signed"]))
def test_any_text_is_rendered_or_rejected(content, style):
    for arguments in (open_text(content),), (COUNTS, open_text(content)):
        with contextlib.suppress(DemeError):
            svg = logo(*arguments, style=style, title="").to_svg()
            assert "nan" not in svg
            assert "inf " not in svg


def test_a_spreadsheet_error_does_not_hide_its_row():
    table = io.StringIO("position,A,C,G,T\n#REF!,9,1,1,1\n# a comment\n2,1,9,1,1\n3,1,1,9,1\n")
    assert logo(table).positions == ("#REF!", "2", "3")
