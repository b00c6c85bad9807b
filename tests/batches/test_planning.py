import io
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deme import DemeError, NoteKind, ParseError
from deme.batches.jobs import BATCH_FILES, DEFAULT_OPTIONS, assign_directory_names
from deme.batches.planning import plan_jobs


def get_jobs(table, group=None, **options):
    return plan_jobs(table, group, options)[0]


@pytest.mark.parametrize(
    "text",
    [
        "name\tpositives\tmotifs\tanchored\nx, y\ta.fa\t3\tfalse\n\tsub/b.fa.gz\n",
        '\ufeffName,Positives,Motifs,Anchored,,\r\n"x, y",a.fa,3.0,FALSE,,\r\n,,,,,\r\n,sub/b.fa.gz,NA,,,',
        "sep=;\rpositives;\r\rsample;pos;--motifs;anchored\rx, y ; a.fa ;3,00E+00;no\r#\r;sub/b.fa.gz;;\r",
    ],
)
def test_spreadsheet_dialects_give_the_same_jobs(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode())
    assert get_jobs(tmp_path / "table.csv") == {
        "x, y": DEFAULT_OPTIONS | {"positives": str(tmp_path / "a.fa"), "motifs": 3, "anchored": False},
        "b": DEFAULT_OPTIONS | {"positives": str(tmp_path / "sub/b.fa.gz")},
    }


def test_row_overrides_shared_options():
    rows = [{"positives": Path("a.fa"), "motifs": 2, "negatives": "Shuffles"}, {"positives": "b.fa"}]
    for table in rows, pd.DataFrame(rows), pd.DataFrame(rows).convert_dtypes():
        jobs = get_jobs(table, motifs=5, negatives="n.fa").values()
        assert [job["motifs"] for job in jobs] == [2, 5]
        assert [job["negatives"] for job in jobs] == ["shuffles", str(Path.cwd() / "n.fa")]


def test_none_is_a_value_of_database():
    assert get_jobs(io.StringIO("positives,database\na.fa,none\n"))["a"]["database"] is None


def test_unused_columns_are_counted():
    _, [note] = plan_jobs(io.StringIO("positives,strain,gene,group\na.fa,x,y,z\n"), None, {})
    assert (note.kind, note.times) == (NoteKind.COLUMNS, 3)


def test_row_without_group_is_only_a_negative():
    jobs, [note] = plan_jobs(io.StringIO("id,sequence,group\nx,ACGT,1\nx,CCCC,\nx,GGGG,1\n"), None, {})
    assert (note.kind, note.times) == (NoteKind.UNGROUPED, 1)
    assert list(jobs) == ["1"]
    assert jobs["1"]["positives"] == [("x", "ACGT"), ("x", "GGGG")]
    assert jobs["1"]["negatives"] == [("x", "CCCC")]


def test_labels_that_look_the_same_are_one_group():
    labels = ["B cells", "B\xa0cells", " B  cells", "B\u2003cells\u200b", "na\xefve", "nai\u0308ve"]
    rows = [{"sequence": "ACGT", "group": label} for label in labels]
    for table in rows, io.StringIO(pd.DataFrame(rows).to_csv(index=False)):
        sizes = {name: len(job["positives"]) for name, job in get_jobs(table).items()}
        assert sizes == {"B cells": 4, "na\xefve": 2}


@pytest.mark.parametrize(
    ("text", "line", "expected"),
    [
        ("", None, "no header with a column 'positives'"),
        ("positives\n", None, "no rows"),
        ("positives,negativs\na,b\n", None, "'negatives'"),
        ("positives,Positives\na,b\n", None, "two columns"),
        ("positives,name\na,x\n,y\n", 3, "no positives"),
        ("positives\nx/a.fa\ny/a.fa\n", 3, "a second experiment named 'a'"),
        ("positives,name\nb,z\na,x,y\n", 3, "3 cells"),
        ('positives,name\na,"x\nb,y\n', 2, "quote"),
        ("positives,anchored\na,maybe\n", 2, "anchored must be true or false"),
        ("sequence,group\nACGT,1\n\nAC!T,2\n", 4, "'!'"),
        ("sequence,group\nACGT,1\nACCT,1\n", None, "needs 2 to"),
        ("chrom,start,end,group\nchr1,1,9,a\nchr1,5,9,b\n", None, "genome"),
    ],
)
def test_invalid_table_raises_parse_error(text, line, expected):
    with pytest.raises(ParseError) as raised:
        get_jobs(io.StringIO(text))
    assert raised.value.line == line
    assert expected in raised.value.message


def test_group_column_is_selected_by_number():
    text = "chr1\t1\t9\ta\nchr1\t20\t29\tb\n"
    jobs, [note] = plan_jobs(io.StringIO(f"track name=x\n{text}"), 4, {"genome": "genome.fa"})
    assert jobs["a"]["positives"] == [["chr1", "1", "9"]]
    assert note.kind == NoteKind.COMMENTS
    assert get_jobs(pd.read_table(io.StringIO(text), header=None), 3, genome="genome.fa") == jobs
    assert list(get_jobs(io.StringIO(f"chr\tstart\tend\tkind\n{text}"), 4, genome="genome.fa")) == ["a", "b"]


def test_invalid_region_is_reported_with_its_line():
    with pytest.raises(ParseError) as raised:
        get_jobs(io.StringIO("chrom,start,end,group\n\nchr1,1,9,a\nchr1,9,5,b\n"), genome="genome.fa")
    assert raised.value.line == 4


TOKENS = "positives group sequence name seed start chr end ACGT 1 2.0 ~x NA"


@given(
    st.lists(st.sampled_from([*TOKENS.split(), *'\t,;\n"# ', "\n", ","]) | st.text(max_size=3), max_size=40),
    st.sampled_from([None, "group", 2]),
    st.sampled_from([None, "genome.fa"]),
)
def test_any_text_gives_jobs_or_deme_error(tokens, group, genome):
    for header in "", "positives,seed,start\n", "sequence,group\n":
        with suppress(DemeError):
            jobs = get_jobs(io.StringIO(header + "".join(tokens)), group, genome=genome)
            assert min(len(job["positives"]) for job in jobs.values()) > 0


JOB_NAMES = st.text("aA./\\ ~\0é", max_size=4) | st.text() | st.sampled_from([*BATCH_FILES, "NUL"])


@given(st.lists(JOB_NAMES, unique=True))
def test_directory_names_are_distinct_and_portable(names):
    directories = assign_directory_names(names)
    assert len({name.casefold() for name in (*directories, *BATCH_FILES)}) == len(names) + len(BATCH_FILES)
    for directory in directories:
        assert not set(directory) & set('/\\:*?"<>|\0 ')
        assert directory == directory.strip(".") != "NUL"
        assert 0 < len(directory.encode()) < 240
