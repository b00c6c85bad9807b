"""The significance tests of a candidate."""

import math

import numpy as np
import pytest

from deme.dataset.negative_design import ObservedNegatives
from deme.dataset.split import Dataset
from deme.discovery.joint_model import JointModel
from deme.discovery.sequential_testing import compute_conditional_log_p, compute_marginal_log_p
from deme.discovery.state import Candidate
from tests.discovery.stages import create_stage_inputs
from tests.simulate import CONSENSUS, generate_sequences, plant_motif

LEVEL = 0.025


def interleave_classes(data):
    return data.take(np.arange(len(data)).reshape(2, -1).T.ravel())


def create_problem(fraction, count=40):
    """Return a context, the model without motifs, and CONSENSUS as a candidate."""
    inputs = create_stage_inputs(
        plant_motif(generate_sequences(1, count), fraction=fraction), generate_sequences(2, count)
    )
    dataset = Dataset(
        interleave_classes(inputs.windows.data), 2 * count, ObservedNegatives(), np.arange(count)
    )
    fit = inputs.fit_motif(CONSENSUS, iteration_count=0)
    candidate = Candidate(fit.batch, score=20, conditional=fit.conditional[0], penalty=0)
    return inputs.context, JointModel.create(dataset, inputs.context.background), candidate


@pytest.mark.parametrize(("fraction", "is_significant"), [(0, False), (0.9, True)])
def test_without_a_hold_out_only_an_enriched_motif_is_significant(fraction, is_significant):
    context, model, candidate = create_problem(fraction)
    assert (compute_conditional_log_p(context, candidate, model) <= math.log(LEVEL)) == is_significant


@pytest.mark.parametrize("changes", [{"penalty": 100}, {"score": 0}, {"conditional": -10}])
def test_without_a_hold_out_the_p_value_allows_for_the_search(changes):
    context, model, candidate = create_problem(0.5)
    assert compute_conditional_log_p(context, candidate, model) <= math.log(LEVEL)
    assert compute_conditional_log_p(context, candidate._replace(**changes), model) > math.log(LEVEL)


@pytest.mark.parametrize(("planted", "is_significant"), [(slice(0, 200), False), (slice(200, 300), True)])
def test_the_hold_out_test_uses_only_the_test_sequences(planted, is_significant):
    positives = generate_sequences(1)
    positives[planted] = plant_motif(positives[planted])
    inputs = create_stage_inputs(positives, generate_sequences(2))
    interleaved = interleave_classes(inputs.windows.data)
    model = JointModel.create(
        Dataset(interleaved, 400, ObservedNegatives(), np.arange(300)), inputs.context.background
    )
    candidate = Candidate(inputs.fit_motif(CONSENSUS).batch, 50, 50, 0)
    assert (compute_conditional_log_p(inputs.context, candidate, model) <= math.log(LEVEL)) == is_significant


def test_the_marginal_test_is_one_sided():
    _, model, candidate = create_problem(0.5)
    starts = model.windows.find_windows(candidate.motif.get_matrix(), 1e4)
    assert compute_marginal_log_p(model.dataset, starts, 1) < -10
    assert compute_marginal_log_p(model.dataset, starts, -1) > -0.01
    assert compute_marginal_log_p(model.dataset, starts[:0], 1) >= math.log(0.5)
