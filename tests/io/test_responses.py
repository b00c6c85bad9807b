import io

import numpy as np
import pandas as pd
import pytest

from deme.exceptions import ParameterError, ParseError
from deme.io import sequence_loader
from deme.io.sequence_loader import InputOptions, read_sequence_sets, read_sequences, stream_sequences

SEQUENCES = ["ACGTACGTAA", "TTGACAGGCC", "GGGTTTAACC", "CATCATCATG"]
FRAME = pd.DataFrame(
    {
        "id": ["p1", "p2", "=p3", "p4"],
        "sequence": SEQUENCES,
        "log2FC": [1.5, np.nan, -2.25, 0.5],
        "batch": [1, 1, 1, 1],
        "cell type": ["B cells", "T", "B\N{NO-BREAK SPACE}cells", None],
    }
)
TSV = FRAME.to_csv(sep="\t", index=False, na_rep="NA")


def read_sets(source, negatives=None, **options):
    return read_sequence_sets(source, negatives, InputOptions(**options))


def count_notes(sequences):
    return {note.kind: note.times for note in sequences.notes}


@pytest.mark.parametrize(
    "source",
    [
        TSV,
        FRAME,
        FRAME.set_index("id"),
        FRAME.astype({"log2FC": "Float64", "cell type": "category"}),
        FRAME.to_csv(index=False, quoting=2),
        FRAME.to_csv(index=False, sep=";", decimal=","),
        FRAME.set_index("id").to_csv(sep="\t", index_label=False),
        "Supplementary table 1: sequences\n\n" + TSV.replace("sequence", "insert"),
        "#" + TSV.replace("sequence", "insert"),
    ],
    ids=lambda source: type(source).__name__,
)
def test_score_and_group_columns(source):
    sets = read_sets(source, score="log2fc")
    assert list(sets.positives) == [SEQUENCES[0], *SEQUENCES[2:]]
    assert list(sets.positives.names) == ["p1", "=p3", "p4"]
    assert (sets.negatives, sets.scores.tolist()) == (None, [1.5, -2.25, 0.5])
    assert count_notes(sets.positives)["missing-values"] == 1
    sets = read_sets(source, group="cell type")
    assert (sets.classes.tolist(), sets.class_names) == ([0, 1, 0], ("B cells", "T"))


def test_sequences_in_the_index_of_a_frame():
    sets = read_sets(pd.DataFrame({"bound": [True, False, True, True]}, index=SEQUENCES), score="bound")
    assert (list(sets.positives), sets.scores.tolist()) == (SEQUENCES, [1, 0, 1, 1])


def test_table_without_a_header_takes_a_column_number():
    text = "".join(f"{score}\t{sequence}\n" for score, sequence in enumerate(SEQUENCES))
    sets = read_sets(text, score="1")
    assert (list(sets.positives), sets.scores.tolist()) == (SEQUENCES, [0, 1, 2, 3])


@pytest.mark.parametrize("convert", [list, np.array, pd.Series])
def test_sequences_with_an_array(convert):
    for source in SEQUENCES, read_sequences(SEQUENCES):
        sets = read_sets(source, score=convert([1, None, np.inf, 2]))
        assert (sets.scores.tolist(), list(sets.positives.names)) == ([1, 2, 2], ["seq1", "seq3", "seq4"])
        assert count_notes(sets.positives) == {"missing-values": 1, "clipped": 1}
        assert read_sets(source, group=convert([1, 2, None, 1])).class_names == ("1", "2")


@pytest.mark.parametrize(
    ("column", "cause"), [("fold", "not in"), ("batch", "constant"), ("id", "expected a number")]
)
@pytest.mark.parametrize("source", [TSV, FRAME], ids=["file", "frame"])
def test_an_unusable_column_gets_the_list_of_numeric_columns(source, column, cause):
    with pytest.raises((ParameterError, ParseError), match=f"{cause}.*numeric columns are log2FC$"):
        read_sets(source, score=column)


@pytest.mark.parametrize(
    ("source", "options", "parameter"),
    [
        (SEQUENCES, {"score": "log2FC"}, "score"),
        (SEQUENCES, {"score": [1, 2]}, "score"),
        (SEQUENCES, {"score": [1, 1, 1, 1]}, "score"),
        (SEQUENCES, {"score": list("abcd")}, "score"),
        (SEQUENCES, {"score": [1, 2, 3, 4], "negatives": "shuffles"}, "negatives"),
        (SEQUENCES, {"annotation": "genes.gtf"}, "genome"),
        (TSV, {"score": "log2FC", "group": "batch"}, "score"),
        (pd.DataFrame({"chrom": ["chr1"], "start": [1], "end": [9]}), {}, "genome"),
        (TSV, {"group": "batch"}, "group"),
        (TSV, {"group": "id"}, "group"),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_invalid_options(source, options, parameter):
    with pytest.raises(ParameterError) as error:
        read_sets(source, **options)
    assert error.value.parameter == parameter


@pytest.mark.parametrize("source", [TSV, FRAME], ids=["file", "frame"])
def test_a_table_is_plain_input_with_a_note_on_its_unused_column(source):
    positives = read_sets(source).positives
    assert list(positives) == SEQUENCES
    (note,) = positives.notes
    assert note.kind == "unused-column"
    assert "(log2FC): --score" in note.message


def test_a_table_is_streamed_in_batches(monkeypatch):
    monkeypatch.setattr(sequence_loader, "BATCH_SIZE", 15)
    batches = list(stream_sequences(io.StringIO(TSV.replace(SEQUENCES[1], "NA"))))
    assert len(batches) > 1
    assert [pair for batch in batches for pair in zip(batch.names, batch, strict=True)] == [
        ("p1", SEQUENCES[0]), ("p2", ""), ("=p3", SEQUENCES[2]), ("p4", SEQUENCES[3])
    ]  # fmt: skip


def test_an_invalid_sequence_is_reported_with_its_line():
    rows = "".join(f"{sequence},1\n" for sequence in [*SEQUENCES * 3, "ACG?T"])
    with pytest.raises(ParseError) as error:
        read_sequences("sequence,x\n" + rows)
    assert error.value.line == 14


def test_two_unnamed_columns_of_sequences_are_ambiguous():
    with pytest.raises(ParseError, match="ref and alt both"):
        read_sequences(pd.DataFrame({"ref": SEQUENCES, "alt": SEQUENCES[::-1]}))


@pytest.fixture
def genome(tmp_path):
    (path := tmp_path / "genome.fa").write_text(">chr1\n" + "".join(SEQUENCES) + "\n")
    return path


@pytest.mark.parametrize(
    ("header", "row", "column"),
    [
        ("", "chr1\t{start}\t{end}\t.\t0\t.\t{score}\t-1\t-1\t5", "signalValue"),
        ('"","baseMean","log2FoldChange"', '"chr1:{start}-{end}",7.5,{score}', "log2FoldChange"),
        ("logFC\tlogCPM", "chr1:{start}-{end}\t{score}\t3", "logFC"),
        ("seqnames\tstart\tend\twidth\tstrand\tFold", "chr1\t{first}\t{end}\t10\t*\t{score}", "Fold"),
    ],
    ids=["narrowPeak", "DESeq2", "edgeR", "DiffBind"],
)
def test_scores_of_regions(genome, header, row, column):
    scores = [2.5, "NA", 1.5, 0.25]
    rows = [row.format(start=10 * i, first=10 * i + 1, end=10 * i + 10, score=scores[i]) for i in range(4)]
    sets = read_sets("\n".join([header, *rows]), genome=genome, score=column, size="given")
    assert list(sets.positives) == [SEQUENCES[0], *SEQUENCES[2:]]
    assert (sets.scores.tolist(), sets.positives.regions.starts.tolist()) == ([2.5, 1.5, 0.25], [0, 20, 30])


def test_scores_of_genes(genome, tmp_path):
    rows = [f'chr1\tx\tgene\t{10 * i + 1}\t{10 * i + 10}\t.\t+\t.\tgene_id "g{i}";\n' for i in range(4)]
    (annotation := tmp_path / "genes.gtf").write_text("".join(rows))
    frame = pd.DataFrame({"gene": ["g3", "g0", "g1"], "fold": [3.0, 0.5, None]})
    sets = read_sets(frame, genome=genome, annotation=annotation, promoter="0:10", score="fold")
    assert (list(sets.positives), sets.scores.tolist()) == ([SEQUENCES[3], SEQUENCES[0]], [3.0, 0.5])
