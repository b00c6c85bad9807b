"""The split of a matrix whose sites are a mixture of two motifs."""

import numpy as np
import pytest

from deme.discovery.mixture_split import extract_component
from deme.discovery.state import Candidate
from deme.simulation import planting
from tests.discovery.stages import create_stage_inputs
from tests.simulate import CONSENSUS, PROTEIN, generate_sequences, plant_motif


def split_seed(inputs, *consensuses):
    """Return the consensus of the component that is kept, or None if there is no mixture."""
    context, windows, objective = inputs
    fit = inputs.fit_motif(*consensuses)
    part = extract_component(context, Candidate(fit.batch, 0, 0, 0), fit, windows, objective)
    return part and inputs.format_consensus(part.motif)


def test_the_more_frequent_of_two_dna_motifs_is_kept():
    other = "CTGTGCATAG"
    positives = plant_motif(generate_sequences(1, 200), fraction=1) + plant_motif(
        generate_sequences(3, 120), other, 1
    )
    assert split_seed(create_stage_inputs(positives, generate_sequences(2)), CONSENSUS, other) == CONSENSUS


@pytest.mark.parametrize("count", [20, 100, 1_000])
@pytest.mark.parametrize("mutation_rate", [0, 0.15])
def test_one_motif_with_independent_columns_is_not_split(count, mutation_rate):
    positives = planting.plant_motif(
        np.random.default_rng(0), generate_sequences(1, count), CONSENSUS, 0.8, mutation_rate=mutation_rate
    )
    assert split_seed(create_stage_inputs(positives, generate_sequences(2, count)), CONSENSUS) is None


def create_peptide_inputs(patterns):
    """Return aligned 9-mers, of which 300 match the first pattern and 200 the second."""
    positives = [
        "".join(
            residue if symbol == "X" else symbol
            for residue, symbol in zip(peptide, patterns[index >= 300], strict=True)
        )
        for index, peptide in enumerate(generate_sequences(1, 500, 9, PROTEIN))
    ]
    return create_stage_inputs(positives, generate_sequences(2, 1_000, 9, PROTEIN), anchored=True)


@pytest.mark.parametrize("patterns", [("XRRXXXXXX", "XXXXXDXEX"), ("XXXXXPXXX", "XXXXXQXXX")])
def test_classes_of_aligned_peptides_are_separated(patterns):
    assert split_seed(create_peptide_inputs(patterns), *patterns) == patterns[0]


def test_a_conservative_substitution_is_not_a_mixture():
    patterns = "XXXXXDXXX", "XXXXXEXXX"
    assert split_seed(create_peptide_inputs(patterns), *patterns) is None
