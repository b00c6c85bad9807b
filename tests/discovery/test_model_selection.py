"""The selection score of a fitted motif, and the choice of its width."""

import numpy as np
import pytest

from deme.discovery.model_selection import compute_symmetries, score_and_resize
from tests.discovery.stages import create_stage_inputs
from tests.simulate import CONSENSUS, DNA, OTHER_CONSENSUS, PEPTIDE, PROTEIN, generate_sequences, plant_motif


def select_width(inputs, seed):
    context, windows, objective = inputs
    fit = inputs.fit_motif(seed, flank_width=context.config.flank_width)
    return score_and_resize(context, fit, windows, objective, context.prior)


def create_inputs(consensus, residues=DNA, count=200, **options):
    positives = plant_motif(generate_sequences(1, count, 80, residues), consensus)
    return create_stage_inputs(positives, generate_sequences(2, count, 80, residues), **options)


@pytest.mark.parametrize("count", [50, 500])
@pytest.mark.parametrize(
    ("consensus", "residues", "seed"),
    [
        (CONSENSUS, DNA, CONSENSUS),
        (CONSENSUS, DNA, CONSENSUS[1:-2]),
        (CONSENSUS, DNA, f"NNN{CONSENSUS}NN"),
        (CONSENSUS, DNA, f"NNN{CONSENSUS[:-3]}"),
        (PEPTIDE, PROTEIN, f"XX{PEPTIDE[:4]}"),
    ],
    ids=["exact", "narrow", "wide", "shifted", "protein"],
)
def test_the_ends_move_to_those_of_the_planted_motif(consensus, residues, seed, count):
    inputs = create_inputs(consensus, residues, count)
    assert inputs.format_consensus(select_width(inputs, seed).resize([0])) == consensus


def test_a_motif_grows_across_a_spacer():
    positives = plant_motif(
        plant_motif(generate_sequences(1, 200, 80), "CTGACGT", position=30), "CCAT", position=45
    )
    inputs = create_stage_inputs(positives, generate_sequences(2, 200, 80))
    assert (
        inputs.format_consensus(select_width(inputs, "CTGACGT").resize([0])) == "CTGACGT" + "N" * 8 + "CCAT"
    )


@pytest.mark.parametrize(("min_width", "max_width", "expected"), [(3, 7, 7), (14, 30, 14)])
def test_the_width_stays_within_its_limits(min_width, max_width, expected):
    inputs = create_inputs(CONSENSUS, min_width=min_width, max_width=max_width)
    assert select_width(inputs, CONSENSUS).resize([0]).widths.tolist() == [expected]


def test_the_score_prefers_the_planted_motif_to_a_part_and_to_noise():
    inputs = create_inputs(CONSENSUS)
    whole, part, noise = (
        select_width(inputs, seed).scores[0] for seed in (CONSENSUS, CONSENSUS[:6], OTHER_CONSENSUS)
    )
    assert whole > part > 0 > noise


def test_symmetry_is_measured_around_any_center():
    texts = "CACGTGAA", "CACGTGNN", "NTGANTCA", "AAAACCCC"
    columns = dict(zip("ACGTN", [*np.eye(4) - 0.25, np.zeros(4)], strict=True))
    symmetries = compute_symmetries(np.array([[columns[base] for base in text] for text in texts]))
    assert symmetries[:3] == pytest.approx([0.75, 1, 1])
    assert symmetries[3] <= 0
