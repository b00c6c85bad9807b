import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deme.exceptions import DemeError
from deme.io.delimited import parse_delimited
from deme.io.names import PackedNames
from deme.io.table import CategoricalColumn, Table, concatenate_tables


def format_cells(column, **options):
    return Table({"x": column}, **options).to_tsv().split("\n")[1:-1]


def test_columns_rows_and_text():
    table = Table(
        {
            "name": ["a", None],
            "count": np.array([-3, 10]),
            "fraction": [0.25, float("nan")],
            "found": [True, False],
            "strand": CategoricalColumn("+-", np.array([1, 0])),
            "site": np.array([b"ACG", b"T"]),
        }
    )
    assert table.to_tsv() == (
        "name\tcount\tfraction\tfound\tstrand\tsite\na\t-3\t0.25\ttrue\t-\tACG\nNA\t10\tNA\tfalse\t+\tT\n"
    )
    first = {"name": "a", "count": -3, "fraction": 0.25, "found": True, "strand": "-", "site": "ACG"}
    assert next(iter(table)) == first == table.to_frame().iloc[0].to_dict()
    assert table.take(table["count"] > 0)["strand"].tolist() == ["+"]
    assert repr(concatenate_tables([table] * 600)).endswith("ACG\n[1,200 rows]")
    assert table.take(slice(0)).to_tsv().count("\n") == 1
    with pytest.raises(DemeError, match="same length"):
        Table({"a": [1], "b": []})


@pytest.mark.parametrize("digits", [1, 3, 6, 8])
def test_floats_are_written_as_python_writes_them(instruction_set, digits):
    rng = np.random.default_rng(digits)
    edge_cases = [0, np.inf, -np.inf, 5e-324, 1.79e308, 1e-4, 9.9999999999e-5, 999999.9999, 1e6, 100]
    powers = np.r_[rng.integers(-320, 300, 20_000), rng.integers(-6, 9, 20_000)]
    values = np.r_[edge_cases, rng.normal(size=40_000) * 10.0**powers]
    assert format_cells(values, digits={"x": digits}) == [f"{value:.{digits}g}" for value in values]


@given(st.lists(st.integers(-(2**63), 2**63 - 1)))
def test_integers(values):
    assert format_cells(np.array(values, np.int64)) == list(map(str, values))


@given(st.lists(st.text("ab é\"\t\n\r,#'"), min_size=1))
def test_text_cannot_break_a_row(names):
    text = Table({"name": names, "row": np.arange(len(names))}).to_tsv()
    assert [line.count("\t") for line in text.split("\n")[:-1]] == [1] * (len(names) + 1)
    frame = pd.read_csv(io.StringIO(text), sep="\t", keep_default_na=False)
    escaped = [name.replace("\t", r"\t").replace("\n", r"\n").replace("\r", r"\r") for name in names]
    assert frame["name"].tolist() == escaped


@pytest.mark.parametrize("convert", [list, lambda names: np.array(names, "S")], ids=["str", "bytes"])
def test_formulas_are_text_in_a_spreadsheet_and_unchanged_in_python(convert):
    formulas, literals = ["=1+1", "@SUM(A1)", "+cmd", "-2+3", "'=1"], ["+", "-", "-1.5", "+1e-3", "a=b", "'a"]
    table = Table({"=name": convert(formulas + literals), "row": np.arange(11)})
    cells = [line.split("\t")[0] for line in table.to_tsv().splitlines()]
    assert cells == [f"'{text}" for text in ["=name", *formulas]] + literals
    assert table["=name"].tolist() == formulas + literals
    parsed = parse_delimited(table.to_tsv(), "table", is_header=lambda cells: "row" in cells)
    assert (parsed.header[0], parsed.get_column(0)) == ("=name", formulas + literals)


@pytest.mark.parametrize("name", ["b", "", "é", "=1", 'a"b', "a\tb", "x" * 10_000])
def test_packed_names_are_written_like_a_list(name):
    names = PackedNames(f"first\na\n{name}\nc\nd\n".encode(), 5).take(np.array([3, 2, 1]))
    for indices in np.array([[2, 0, 1], [0, 2, 0]]):
        assert format_cells(CategoricalColumn(names, indices)) == format_cells([names[i] for i in indices])


def test_a_cell_longer_than_the_buffer():
    assert format_cells(CategoricalColumn(["a" * 1_000_000, "b", "c", "d"], np.array([1, 0, 1]))) == [
        "b",
        "a" * 1_000_000,
        "b",
    ]


def test_concatenation_keeps_each_parts_labels():
    parts = [
        Table({"x": CategoricalColumn(values, np.array([1, 1, 0]))}) for values in (["a", "b"], list("cdefg"))
    ]
    assert concatenate_tables(parts)["x"].tolist() == list("bbaddc")
