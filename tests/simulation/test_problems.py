import pytest
from numpy.lib.stride_tricks import sliding_window_view

import deme
from deme.core.alphabets import DNA
from deme.simulation.planting import reverse_complement


def compute_distances(sequence, consensus):
    return (sliding_window_view(DNA.encode(sequence), len(consensus)) != DNA.encode(consensus)).sum(1)


def find_shared_kmers(sequences):
    return set.intersection(
        *({sequence[start : start + 15] for start in range(len(sequence) - 14)} for sequence in sequences)
    )


@pytest.mark.parametrize("problem", ["random", "decoy", "variant", "purged"])
@pytest.mark.parametrize("changes", [0, 4, 5])
def test_each_site_has_exact_substitution_count(problem, changes):
    simulation = deme.simulate(problem, changes=changes)
    assert [*map(len, simulation.positives + simulation.negatives)] == [600] * 40
    distances = [
        compute_distances(sequence, simulation.consensus)[start]
        for sequence, start in zip(simulation.positives, simulation.starts, strict=True)
    ]
    assert distances == [changes] * 20


def test_decoy_is_intact_in_short_sequences():
    simulation = deme.simulate("decoy", length=45, sequences=200)
    (decoy,) = find_shared_kmers(simulation.positives + simulation.negatives)
    assert decoy != simulation.consensus


def test_variant_differs_at_four_positions():
    simulation = deme.simulate("variant", changes=0)
    (variant,) = find_shared_kmers(simulation.negatives)
    assert compute_distances(variant, simulation.consensus).tolist() == [4]


def test_purged_negatives_have_no_close_match_on_either_strand():
    def compute_min_distance(simulation):
        return min(
            compute_distances(sequence, consensus).min()
            for sequence in simulation.negatives
            for consensus in (simulation.consensus, reverse_complement(simulation.consensus))
        )

    assert compute_min_distance(deme.simulate("random")) < 6
    assert compute_min_distance(deme.simulate("purged")) == 6


def test_seed_determines_simulation():
    assert deme.simulate(seed=3) == deme.simulate(seed=3) != deme.simulate(seed=4)


@pytest.mark.parametrize(("shift", "count", "expected"), [(0, 20, 1), (5, 20, 0.5), (0, 5, 0.25), (0, 0, 0)])
def test_performance_is_intersection_over_union(shift, count, expected):
    simulation = deme.simulate()
    sites = [
        {"sequence": f"seq{number}", "start": start + shift, "end": start + shift + 15}
        for number, start in enumerate(simulation.starts[:count], 1)
    ]
    assert simulation.performance(sites) == expected


def test_performance_accepts_result_sites():
    simulation = deme.simulate(changes=0, length=100)
    for positives in simulation.positives, dict(enumerate(simulation.positives)):
        result = deme.find(positives, simulation.negatives, width=15, motifs=1)
        assert simulation.performance(result.sites) == 1
    with pytest.raises(deme.ParameterError) as caught:
        simulation.performance([{"sequence": "chr1", "start": 0, "end": 15}])
    assert caught.value.parameter == "sites"


@pytest.mark.parametrize(
    ("parameter", "value"),
    [("problem", "hard"), ("changes", 6), ("length", 44), ("sequences", 10**9), ("seed", -1), ("width", 2.5)],
)
def test_invalid_value_names_parameter(parameter, value):
    with pytest.raises(deme.ParameterError) as caught:
        deme.simulate(**{parameter: value})
    assert caught.value.parameter == parameter
