import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deme.exceptions import ParseError
from deme.io.delimited import convert_frame, parse_delimited
from deme.io.numeric_text import NumberError, parse_numbers
from deme.kernels import delimited_parser

CLEAN = "name\tcount\nB cells\t12\nT\t3\n"


def parse_table(text):
    return parse_delimited(text, "table", is_header=lambda cells: "count" in cells)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace("\t", delimiter) for delimiter in (",", ";", "|", ", ")),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.replace("\n", "\t\t\n\t\t\t\n\n"),
        "Table 1, revised\n# comment\n" + CLEAN + '# an "open quote\n',
        "#" + CLEAN,
        CLEAN.replace("T\t", "name\tcount\nT\t"),
        '"name","count"\n"B cells",12\n"T","3"\n',
        'name  count\n"B cells"   12\n T 3\n',
        'name,count\n"B\ncells",12\nT,3\n',
    ],
    ids=repr,
)
def test_format_variants_give_the_same_table(text):
    for table in parse_table(text), parse_table(text.encode()):
        assert table.header == ["name", "count"]
        assert table.get_column(0) == ["B cells", "T"]
        assert table.parse_column(1).tolist() == [12, 3]


def test_r_row_names_become_an_unnamed_column():
    table = parse_table('"name" "count"\n"r1" "a" 1\n"r2" "b" 2\n')
    assert (table.header, table.get_row(1)) == (["", "name", "count"], ["r2", "b", "2"])


def test_titles_and_comments_are_recorded():
    table = parse_delimited(
        "Title\ntrack name=x\na\t1\n#c\nb\n", "table", is_data=lambda cells: len(cells) > 1
    )
    assert (table.titles, table.comments) == ([(1, "Title")], [(2, "track name=x"), (4, "#c")])
    assert table.line_numbers.tolist() == [3, 5]


def test_errors_give_the_line_or_item():
    with pytest.raises(ParseError) as error:
        parse_table("\n" + CLEAN + "\nC\tmany\n").parse_column(1)
    assert error.value.line == 6
    with pytest.raises(ParseError) as error:
        parse_table(CLEAN + "C\t1\t2\n").validate_row_lengths()
    assert error.value.line == 4
    with pytest.raises(ParseError) as error:
        convert_frame(pd.DataFrame({"count": [1, None, "x"]}), "frame").parse_column(0)
    assert error.value.item == 3


@given(st.lists(st.lists(st.text('ab é,;"\t', max_size=4), min_size=2, max_size=2)), st.sampled_from(",;\t"))
def test_cells_round_trip_through_the_csv_module(rows, delimiter):
    rows = [[f"x{cell}x" for cell in row] for row in rows]
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([["name", "count"], *rows])
    assert parse_table(stream.getvalue()).get_rows() == rows


@pytest.mark.parametrize(
    ("cells", "kind", "delimiter", "expected"),
    [
        ("1.5 NA \N{MINUS SIGN}2e3", "real", "\t", [1.5, np.nan, -2000]),
        ("1.200 9 71", "real", "\t", [1.2, 9, 71]),
        ("1,200 0,5", "real", "\t", [1.2, 0.5]),
        ("1,200 1,000,000", "real", "\t", [1200, 1e6]),
        ("1.200 0,5", "count", ";", [1200, 0.5]),
        ("1,200 9", "real", ";", [1.2, 9]),
        ("1,200 9", "integer", "\t", [1200, 9]),
        ("1,5 0.25 1.200", "real", "\t", [1.5, 0.25, 1.2]),
        ("1 . #DIV/0!", "score", "\t", [1, np.nan, np.nan]),
        ("1.200 0.25", "count", ";", [1.2, 0.25]),
    ],
)
def test_number_formats(cells, kind, delimiter, expected):
    np.testing.assert_array_equal(parse_numbers(cells.split(), kind, delimiter), expected)


@pytest.mark.parametrize(
    ("cells", "kind", "delimiter", "message"),
    [
        ("1 1.200 9 8 71", "count", ";", "ambiguous"),
        ("1 1.200 9 8 7", "real", ";", "ambiguous"),
        ("1 1,200 71", "count", "\t", "ambiguous"),
        ("1 1_000", "real", "\t", "expected a number"),
        ("1 #DIV/0!", "real", "\t", "expected a number"),
    ],
)
def test_ambiguous_and_invalid_numbers(cells, kind, delimiter, message):
    with pytest.raises(NumberError, match=message) as error:
        parse_numbers(cells.split(), kind, delimiter)
    assert error.value.index == 1


@given(
    st.lists(st.lists(st.floats().map(repr) | st.sampled_from(["", "NA"]), min_size=1), min_size=1),
    st.integers(1, 900),
)
def test_kernels_against_numpy(rows, repeat_count):
    rows = rows * (repeat_count // len(rows) + 1)
    cells = [cell for row in rows for cell in row]
    data = "".join(",".join(row) + "\n" for row in rows).encode()
    boundaries = delimited_parser.find_boundaries(data, ord(","))
    expected = np.flatnonzero(np.isin(np.frombuffer(data, np.uint8), list(b",\n")))
    assert boundaries.tolist() == [-1, *expected]
    spans = boundaries[:-1] + 1, boundaries[1:]
    assert delimited_parser.join_spans(data, *spans, False) == "".join(cells).encode()
    values = np.array([cell if cell not in ("", "NA") else "nan" for cell in cells], float)
    np.testing.assert_array_equal(delimited_parser.parse_floats(data, *spans), values)
    hashes = delimited_parser.hash_lines(data, len(rows)).tolist()
    assert (
        len(set(hashes)) == len(set(zip(hashes, map(tuple, rows), strict=True))) == len(set(map(tuple, rows)))
    )
