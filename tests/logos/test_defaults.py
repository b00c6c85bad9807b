"""Inputs that must give the right logo without any option."""

import io
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import deme
from deme.cli.logo import command
from deme.core.motifs import Motif
from deme.logos import logo, logo_sheet
from deme.notes import NoteKind

COUNTS = np.array([[160, 1, 2, 37], [3, 150, 40, 7], [41, 9, 70, 80]])
MEME = "MEME version 4\nALPHABET= ACGT\n{}\nMOTIF m\nletter-probability matrix: alength= 4 w= 3 {}\n"
MEME += "".join(" ".join(map(str, row)) + "\n" for row in COUNTS / 200)
STYLES = ["edlogo", "scaled", "information", "probability"]


def format_table(values, header="A,C,G,T"):
    return io.StringIO("\n".join([header, *(",".join(map(str, row)) for row in values)]))


def get_note_kinds(figure):
    return [note.kind for note in figure.notes]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("gap", "-.X_")
def test_gaps_and_unknown_residues_lower_a_stack(style, gap):
    heights = np.nan_to_num(logo(["MKAWLE"] + [f"MK{gap}WLE"] * 17, style=style).heights)
    assert 0 < heights[2].max() <= heights[3].max() / 18 * (1 + 1e-9)


@pytest.mark.parametrize(
    ("values", "header"),
    [
        ([[18, 0, 0, 0, 0], [0, 1, 0, 0, 17], [0, 0, 18, 0, 0]], "A,C,G,T,-"),
        ([[18, 0, 0, 0], [0, 1, 0, 0], [0, 0, 18, 0]], "A,C,G,T"),
        ([[1, 0, 0, 0], [0, 1 / 18, 0, 0], [0, 0, 0.99, 0]], "A,C,G,T"),
    ],
)
def test_table_of_a_gapped_alignment_equals_its_sequences(values, header):
    result = logo(format_table(values, header), style="information")
    assert_allclose(result.heights, logo(["ACG"] + ["A-G"] * 17, style="information").heights)
    assert len(result.notes) == 1


def test_unrelated_totals_do_not_lower_stacks():
    assert_allclose(logo(COUNTS * [[1], [2], [5]], style="probability").heights, COUNTS / 200)


def test_occupancy_follows_reverse_complement_and_sites():
    sequences = ["AC"] * 2 + ["A-"] * 6
    assert_allclose(logo(sequences, style="probability", reverse_complement=True).heights.sum(1), [0.25, 1])
    assert_allclose(logo(sequences, sites=8).heights, logo(sequences).heights)


@pytest.mark.parametrize(("field", "site_count"), [("nsites= 1", 1000), ("", 20), ("nsites= 200", 200)])
def test_site_count_of_a_meme_file(field, site_count):
    result = logo(io.StringIO(MEME.format("", field)))
    assert_allclose(result.heights, logo(COUNTS, sites=site_count).heights, atol=1e-6)


@pytest.mark.parametrize("style", STYLES[:3])
def test_motif_is_drawn_against_its_own_background(style):
    background = [0.4, 0.1, 0.1, 0.4]
    expected = logo(COUNTS, background, style=style).heights
    motif = Motif("m", COUNTS, sites=200, background=background)
    text = MEME.format("Background letter frequencies\nA 0.4 C 0.1 G 0.1 T 0.4\n", "nsites= 200")
    assert_allclose(logo(motif, style=style).heights, expected, atol=1e-6)
    assert_allclose(logo(io.StringIO(text), style=style).heights, expected, atol=1e-6)
    assert_allclose(logo(motif, "uniform", style=style).heights, logo(COUNTS, style=style).heights, atol=1e-6)


@pytest.mark.parametrize(
    "values", [COUNTS / 2, [[f"{value}%" for value in row] for row in COUNTS / 2], COUNTS / 2 * 1.001]
)
def test_percentages_equal_probabilities(values):
    result = logo(format_table(values))
    assert_allclose(result.heights, logo(COUNTS / 200).heights, atol=1e-6)
    assert get_note_kinds(result) == [NoteKind.SITES]


def test_integers_are_percentages_only_if_their_totals_show_rounding():
    assert get_note_kinds(logo(format_table([[80, 1, 1, 19], [2, 75, 20, 3]]))) == [NoteKind.SITES]
    assert get_note_kinds(logo(format_table([[80, 1, 1, 18], [2, 75, 20, 3]]))) == []


def test_one_peptide_of_another_length_is_omitted_and_counted():
    peptides, background = ["RRASLPE", "KRQSFLE", "RKLSPPE"] * 2, ["MLESWPQ", "FPQSEEL", "WWLSQEP"]
    result = logo(["RRAS", *peptides], [*background, "MLESWPQQ"])
    assert_allclose(result.heights, logo(peptides, background).heights)
    assert [(note.kind, note.times) for note in result.notes] == [(NoteKind.DROPPED, 1)] * 2


@pytest.mark.parametrize("mark", ["S(ph)", "pS", "S#", "S[+80]"])
def test_phosphosite_marks_are_removed(mark):
    peptides = ["RRASLPE", "KRQSFLE", "RKLSPPE"]
    text = "".join(peptide.replace("S", mark) + "\n" for peptide in peptides)
    assert_allclose(logo(io.StringIO(text)).heights, logo(peptides).heights)


def test_result_without_motifs_gives_an_empty_figure(tmp_path):
    result = deme.find(["ACGTACGTTGCA", "GGGTTTACACAC"], database=None, output=tmp_path / "result")
    assert len(result) == 0
    assert logo(result).heights.shape == (0, 4)
    assert get_note_kinds(logo_sheet(result)) == [NoteKind.NO_MOTIFS]
    for name in "empty.svg", "empty.png", "empty.tsv":
        outcome = CliRunner().invoke(command, [str(tmp_path / "result"), "-o", str(tmp_path / name)])
        assert outcome.exit_code == 0
        assert (tmp_path / name).stat().st_size > 0


def test_motifs_are_selected_by_name_or_id_across_sources():
    first = Motif("MA0001.2", COUNTS, alias="Foo")
    sources = [[first, replace(first, name="MA0002.1", alias="Foo2")], replace(first, name="x", alias="Bar")]
    sheet = logo_sheet(sources, motif=["bar", "MA0001", "FOO"])
    assert [repr(item).split(":")[0] for item in sheet.logos] == ["<x Bar", "<MA0001.2 Foo"]
