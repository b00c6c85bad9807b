import io

import numpy as np
import pytest

from deme.exceptions import ParseError
from deme.io.peptide_alignment import align_peptides, find_common_length
from deme.io.sequence_loader import InputOptions, read_sequence_sets, read_sequences

WINDOWS = ["GVRRRRLSNVSLTGL", "KKKFRTPSFLKKSKK", "____MRRTTAELKQG", "AEDLRKAYIMECPQD"]
EXPECTED = [window.replace("_", "X") for window in WINDOWS]
MARKS = [
    "{}(ph)",
    "p{}",
    "{}*",
    "{}#",
    "{}[+80]",
    "{}[+79.966]",
    "{}(Phospho (STY))",
    "{}(UniMod:21)",
    "(p{})",
    "(ph){}",
    "{}(0.98)",
    "lower",
]


def mark_site(peptide, site, mark):
    residue = peptide[site].lower() if mark == "lower" else mark.format(peptide[site])
    return peptide[:site] + residue + peptide[site + 1 :]


def generate_sources(peptides):
    yield peptides
    yield io.StringIO("\n".join(peptides))
    yield io.StringIO("".join(f">\n{peptide}\n" for peptide in peptides))
    yield io.StringIO("peptide\tratio\n" + "".join(f"{peptide}\t1\n" for peptide in peptides))


@pytest.mark.parametrize("mark", MARKS)
def test_marks_are_removed_from_aligned_peptides(mark):
    for source in generate_sources([mark_site(window, 7, mark) for window in WINDOWS]):
        sequences = read_sequences(source)
        assert list(sequences) == EXPECTED
        assert {note.kind: note.times for note in sequences.notes} == {"modifications": 4, "padding": 4}


@pytest.mark.parametrize("mark", MARKS)
def test_peptides_of_different_lengths_are_aligned_on_their_sites(mark):
    peptides = [("RRLSNVK", 3), ("AAAAKKKFRTPSFLK", 11), ("MRRTTAELKQGWWW", 3), ("AYIMECK", 1)]
    for source in generate_sources([mark_site(*peptide, mark) for peptide in peptides]):
        assert list(read_sequences(source)) == [
            "XXXXRRLSNVKXXXX", "KKKFRTPSFLKXXXX", "XXXXMRRTTAELKQG", "XXXXXXAYIMECKXX"
        ]  # fmt: skip


def test_other_marks_in_aligned_peptides_move_nothing():
    peptides = ["GVRRRRLS*NVS*LTGL", "KKKFRT*PS*FLKKSKK", "____MRRT*TAELKQG", "AEDLRKAY*IM*ECPQD"]
    assert list(read_sequences(peptides)) == EXPECTED


def test_each_site_of_an_unaligned_peptide_gets_its_score():
    peptides = ["_(ac)AM(ox)S(ph)PT(ph)K_", "_LLEEK_", "_RRAS(ph)LPEEK_", "K.LY[+80]EEK.R"]
    sets = read_sequence_sets(peptides, None, InputOptions(score=[1, 2, 3, 4], peptide_width=5))
    assert list(sets.positives) == ["AMSPT", "SPTKX", "RASLP", "KLYEE"]
    assert sets.scores.tolist() == [1, 1, 3, 4]
    assert len(set(sets.positives.names)) == 4
    assert [note.times for note in sets.positives.notes if note.kind == "dropped"] == [1]


def test_windows_take_the_width_of_the_negatives():
    sets = read_sequence_sets(
        ["RRAS(ph)LPEEK", "LY(ph)EEK"], ["EELSPQF", "LLITPEE", "EEFYLLP"], InputOptions()
    )
    assert list(sets.positives) == ["RRASLPE", "XXLYEEK"]


def test_acetylation_sites_are_aligned():
    peptides = read_sequences(["AEK(ac)LLPR", "LK(ac)M(ox)ER", "EEFGK(ac)R"])
    assert [peptide[6:9] for peptide in peptides] == ["EKL", "LKM", "GKR"]


def test_stop_codons_and_masked_residues_are_not_marks():
    assert list(read_sequences(["MEL*PQ", "MKA*EE", "MFF*LS*"])) == ["MELXPQ", "MKAXEE", "MFFXLSX"]
    assert list(read_sequences(["MEELsPQ"], mask_lowercase=True)) == ["MEELXPQ"]
    assert list(read_sequences(["ACGtACG", "AtGGACGTT"])) == ["ACGTACG", "ATGGACGTT"]


def test_an_unclosed_mark_is_an_error():
    with pytest.raises(ParseError) as error:
        read_sequences(["RRAS(ph)LPE", "LLEES(phK"])
    assert error.value.item == 2


def test_a_peptide_of_another_length_is_aligned_with_the_others():
    rng = np.random.default_rng(0)
    regular = ["".join(rng.choice(list("ADEFGKLPQV"), 7)) for _ in range(100)]
    regular = [f"{peptide[:3]}S{peptide[4:]}" for peptide in regular]
    sequences = read_sequences([*regular, "ASLLE", "EELLKASPQE", "WWWWW"])
    assert find_common_length(sequences.lengths) == 7
    aligned, shifts = align_peptides(sequences, 7)
    assert list(aligned) == [*regular, "XXASLLE", "LKASPQE", "XWWWWWX"]
    assert shifts.tolist() == [0] * 100 + [-2, 3, -1]
    assert aligned.notes[-1].times == 3
    assert find_common_length(np.array([7, 7, 8, 9, 7])) is None
