import itertools
from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose

from deme.core.alphabets import DNA, PROTEIN, RNA
from deme.core.motifs import Motif
from deme.exceptions import DemeError
from deme.kernels import load_vector_kernel
from deme.matching import best_matches, match
from deme.matching.database import open_database
from deme.matching.packed_motifs import PackedMotifs, center_columns, stack_strands
from deme.matching.tomtom import TomtomSearch, list_residue_permutations, pack_permutations
from deme.motif_io.api import format_motifs, read_motifs, write_motifs
from deme.notes import NoteKind
from tests.matching.samples import create_motif, generate_motifs


def rank_targets(search, motif, max_p_value):
    columns = center_columns(motif.probabilities)
    return search.rank_targets(columns, search.build_null(columns), max_p_value)


def iterate_overlaps(width, target_width):
    for offset in range(1 - width, target_width):
        yield offset, np.arange(max(0, -offset), min(width, target_width - offset))


@pytest.mark.parametrize("by_distance", [True, False])
@pytest.mark.parametrize("width", [1, 6, 13])
@pytest.mark.parametrize("alphabet", [DNA, PROTEIN])
def test_alignment_agrees_with_numpy(instruction_set, alphabet, width, by_distance):
    query, *motifs = generate_motifs([width, 1, 20, *[5] * 7, *[6] * 8, *[9] * 9], alphabet)
    columns, targets = center_columns(query.probabilities), PackedMotifs.from_motifs(motifs)
    score_offsets = np.linspace(0.5, 1, width)
    offset_sums = (
        np.cumsum([[0, *score_offsets], [0, *score_offsets[::-1]]], 1).astype(np.float32)
        if by_distance
        else None
    )
    min_scores = np.full(21, -np.inf, np.float32) if by_distance else None
    scores, alignments = targets.align_query(
        stack_strands(columns, alphabet.is_nucleotide), offset_sums, min_scores
    )
    correlations = targets.compute_correlations(columns, np.arange(len(motifs)), alignments)
    for index, motif in enumerate(motifs):
        tried = {}
        for reverse, target in enumerate(
            stack_strands(center_columns(motif.probabilities), alphabet.is_nucleotide)
        ):
            for offset, span in iterate_overlaps(width, motif.width):
                query_columns, target_columns = columns[span], target[span + offset]
                product = (query_columns * target_columns).sum()
                distance_score = (
                    score_offsets[span] - np.linalg.norm(query_columns - target_columns, axis=1)
                ).sum()
                tried[2 * offset + reverse] = distance_score if by_distance else product, product
        score, product = tried[alignments[index]]
        assert_allclose([scores[index], score], max(tried.values())[0], atol=1e-5)
        assert_allclose(
            correlations[index], product / np.linalg.norm(columns) / np.linalg.norm(target), atol=1e-5
        )


@pytest.mark.parametrize("width", [1, 2, 7])
def test_p_values_agree_with_numpy(instruction_set, width):
    kernel, rng = load_vector_kernel("align"), np.random.default_rng(width)
    pmfs, medians = rng.dirichlet([1] * 35, width), rng.integers(5, 30, width)
    cases = list(itertools.product([1, 3, 7, 12], range(1, medians.sum(), 7)))
    expected = []
    for target_width, steps in cases:
        misses = 1
        for _, span in iterate_overlaps(width, target_width):
            distances = np.ones(1)
            for column in span:
                distances = np.convolve(distances, pmfs[column])
            misses *= 1 - distances[: max(0, medians[span].sum() - steps + 1)].sum()
        expected.append(1 - misses**2)
    widths, steps = np.array(cases).T.copy()
    result = kernel.compute_p_values(
        kernel.compute_span_tails(pmfs, medians), 1, 2, (steps - 0.5).astype(np.float32), widths
    )
    assert_allclose(result, expected, rtol=1e-6, atol=1e-13)


def test_p_values_are_calibrated_on_unrelated_motifs(instruction_set):
    search = TomtomSearch(open_database(generate_motifs([6, 10, 15, 20] * 500), DNA), both_strands=True)
    queries = generate_motifs([6, 10, 16] * 20, seed=1)
    p_values = np.array([rank_targets(search, query, 1)[2] for query in queries])
    for level in (0.1, 0.01, 0.001):
        assert 0.6 < (p_values <= level).mean() / level < 1.3


@pytest.mark.parametrize("max_p_value", [0.3, 1e-3, 1e-5])
def test_offset_pruning_loses_no_match(instruction_set, max_p_value):
    search = TomtomSearch(open_database("jaspar", DNA), both_strands=True)
    for motif in read_motifs("jaspar:fungi")[::10]:
        unfiltered = rank_targets(search, motif, 1)
        for part, whole in zip(rank_targets(search, motif, max_p_value), unfiltered, strict=True):
            assert part.tolist() == whole[unfiltered[2] <= max_p_value].tolist()


@pytest.mark.parametrize(("alphabet", "width"), [(DNA, 1), (DNA, 4), (PROTEIN, 3)])
def test_permutation_p_values_agree_with_enumeration(instruction_set, alphabet, width):
    query, *motifs = generate_motifs([width, 1, 3, 7], alphabet)
    columns, targets = center_columns(query.probabilities), PackedMotifs.from_motifs(motifs)
    permuted = np.ascontiguousarray(columns[:, list_residue_permutations(alphabet.size).T])
    medians, scale, strand_count = np.arange(width) + 15, 24, 1 + alphabet.is_nucleotide
    _, alignments = targets.align_query(stack_strands(columns, alphabet.is_nucleotide))
    expected = []
    for motif, alignment in zip(motifs, alignments, strict=True):
        scores = {}
        for strand, target in enumerate(
            stack_strands(center_columns(motif.probabilities), strand_count == 2)
        ):
            for offset, span in iterate_overlaps(width, motif.width):
                bins = np.floor(
                    np.linalg.norm(permuted[span] - target[span + offset, :, None], axis=1) * scale + 0.5
                )
                scores[2 * offset + strand] = np.ravel(reduce(np.add.outer, medians[span, None] - bins))
        expected.append(min(1, sum((values >= scores[alignment][0]).mean() for values in scores.values())))
    kernel = load_vector_kernel("align")
    packed = columns.take(pack_permutations(alphabet.size, kernel.LANE_COUNT), axis=1)
    actual = kernel.compute_permutation_p_values(
        packed, medians, scale, strand_count, targets.columns, targets.starts, targets.widths, alignments, 1
    )
    assert_allclose(actual, expected)


@pytest.mark.parametrize("width", [8, 20])
def test_e_values_hold_for_sharp_motifs(width):
    rng = np.random.default_rng(width)
    queries = [Motif(f"m{index}", np.eye(4)[rng.integers(0, 4, width)]) for index in range(300)]
    e_values = match(queries, top=1)["e_value"]
    assert len(e_values) > 30
    assert (e_values <= 0.05).sum() <= 15


def test_known_motifs_match_themselves_first():
    motifs = [motif for motif in read_motifs("jaspar:fungi")[::4] if motif.width > 6]
    assert match(motifs, "jaspar:fungi", top=1)["target"].tolist() == [motif.name for motif in motifs]


def test_declared_strand_applies_if_query_and_database_agree():
    query, target = create_motif("GCTATTTACA"), create_motif("TGTAAATAGC")
    stranded_query, stranded_target = (replace(motif, strand="given") for motif in (query, target))
    assert len(match(stranded_query, stranded_target)) == 0
    assert match(stranded_query, target)["strand"].tolist() == ["-"]
    assert match(query, stranded_target)["strand"].tolist() == ["-"]


def test_repeated_ids_and_wide_motifs_are_noted():
    motif = create_motif("TGATAAGC")
    table = match([motif, motif], [motif, motif, *generate_motifs([301])])
    assert len({(row["motif"], row["target"]) for row in table}) == 4
    assert {note.kind for note in table.notes} == {NoteKind.RENAMED, NoteKind.TOO_WIDE}


def test_alignment_in_the_table():
    database = [create_motif("CCTGATAAGCATG"), create_motif("GGGGCGGGG")]
    forward, reverse, overhang = match(map(create_motif, ["TGATAAGC", "GCTTATCA", "AACCTGATAA"]), database)
    alignments = [(row["offset"], row["strand"], row["overlap"]) for row in (forward, reverse, overhang)]
    assert alignments == [(2, "+", 8), (3, "-", 8), (-2, "+", 8)]
    assert forward["similarity"] == pytest.approx((8 / 13) ** 0.5, abs=1e-5)
    assert forward["e_value"] == forward["q_value"] == pytest.approx(2 * forward["p_value"])


def test_rna_has_one_strand():
    database = [create_motif("TGTAAATAGC")]
    assert match(create_motif("UGUAAAUAGC", RNA), database)["strand"].tolist() == ["+"]
    assert not len(match(create_motif("GCUAUUUACA", RNA), database))
    assert not len(match(create_motif("GCTATTTACA"), database, alphabet="rna"))
    assert match(create_motif("GCUAUUUACA", RNA), database, strand="both")["strand"].tolist() == ["-"]


def test_protein_needs_a_database_of_its_own():
    query = create_motif("QXXLXXFF", PROTEIN)
    database = [create_motif(consensus, PROTEIN) for consensus in ("RRXSL", "KQXXLXXFFK", "PXXPXR")]
    assert [(row["target"], row["offset"]) for row in match(query, database)] == [("KQXXLXXFFK", 1)]
    with pytest.raises(DemeError, match="no protein"):
        match(query)


def test_nearly_flat_motifs_get_no_match():
    rng = np.random.default_rng(0)
    flat = [
        create_motif("NNNNNNNN"),
        create_motif("TGACTCA", strength=0.1),
        Motif("noise", rng.dirichlet([30] * 4, 30)),
    ]
    table = match(flat)
    assert (len(table), table.notes[0].times) == (0, 3)
    assert best_matches(flat) == [None] * 3


def test_matrix_with_nan_matches_nothing(instruction_set):
    motif = create_motif("ATGACTCAT")
    motif.probabilities[4] = np.nan
    assert not len(match(motif))


def test_widest_motif_matches_itself():
    (wide,) = generate_motifs([300])
    (row,) = match(wide, [wide])
    assert (row["overlap"], row["similarity"]) == (300, pytest.approx(1))
    assert 0 < row["p_value"] < 1e-100


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p_value": float("nan")}, "p_value must"),
        ({"top": 0}, "top must"),
        ({"database": "jaspar:mice"}, "no taxon"),
        ({"database": []}, "no motifs"),
        ({"database": [create_motif("RRASL", PROTEIN)]}, "is protein"),
        ({"database": generate_motifs([301])}, "at most 300"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(DemeError, match=message):
        match(create_motif("TGACTCA"), **options)


def test_command(run_deme, tmp_path):
    motif = create_motif("ATCACTNNNNACGA")
    process = run_deme(
        "match", "-", "--database", "jaspar:fungi", "--top", 1, input=format_motifs(motif, "homer")
    )
    header, row = (line.split("\t") for line in process.stdout.splitlines())
    assert row[header.index("alias")] == "ABF1"
    write_motifs([], tmp_path / "motifs.meme")
    process = run_deme("match", tmp_path)
    assert (process.returncode, process.stdout.split(), "no motifs" in process.stderr) == (0, header, True)
