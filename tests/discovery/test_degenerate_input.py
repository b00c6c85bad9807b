"""On degenerate input, `find` returns a consistent result or rejects the input for a stated cause.

DEME_FUZZ_SEEDS=500 makes a longer run.
"""

import json
import math
import os
import warnings

import numpy as np
import pytest

import deme
from deme.simulation.planting import generate_sequences, plant_motif
from tests.simulate import DNA, PROTEIN, RNA, name_sequences

SEED_COUNT = int(os.environ.get("DEME_FUZZ_SEEDS", "30"))
ALPHABET_NAMES = {DNA: "dna", RNA: "rna", PROTEIN: "protein"}


def choose_value(rng, *choices):
    return choices[rng.integers(len(choices))]


def generate_degenerate_set(rng, residues, length):
    count, unknown = choose_value(rng, 1, 2, 3, 6, 7, 12, 40, 260), "X" if residues == PROTEIN else "N"
    rows = generate_sequences(rng, count, length, residues)
    (site,) = generate_sequences(rng, 1, min(length, 9), residues)
    return choose_value(
        rng,
        lambda: rows,
        lambda: plant_motif(rng, rows, site, 1, starts=[0]),
        lambda: plant_motif(rng, rows, site, 1, starts=[length - len(site)]),
        lambda: [row[: length // 2] + site + row[length // 2 :] for row in rows],
        lambda: rows[:1] * count,
        lambda: [residues[0] * length] * count,
        lambda: [residues[0] * size for size in range(1, count + 1)],
        lambda: [(site[:2] * length)[: rng.integers(length + 1)] for _ in rows],
        lambda: [unknown * length] * count + rows[:1],
        lambda: [""] * count + rows[: choose_value(rng, 1, count)],
        lambda: generate_sequences(rng, count, length, residues + unknown * len(residues)),
        lambda: generate_sequences(rng, count, length, residues[:2]),
        lambda: generate_sequences(rng, count, rng.integers(0, length + 1, count), residues),
        lambda: (
            generate_sequences(rng, 1, choose_value(rng, 3_000, 25_000), residues)
            + generate_sequences(rng, count, rng.integers(1, 6, count), residues)
        ),
        lambda: [("_" * rng.integers(length) + row)[:length] for row in rows],
        lambda: plant_motif(rng, rows, residues[1], 1, starts=[length // 2]),
        lambda: [choose_value(rng, row, row.lower()) for row in rows],
    )()


def generate_job(seed):
    rng = np.random.default_rng(seed)
    residues = choose_value(rng, DNA, DNA, RNA, PROTEIN, PROTEIN)
    length = choose_value(rng, *range(1, 10), 15, 15, 31, 60, 60)
    positives = generate_degenerate_set(rng, residues, length)
    negative_length = choose_value(rng, None, length, choose_value(rng, 1, 5, 40))
    negatives = negative_length and generate_degenerate_set(rng, residues, negative_length)
    choices = {
        "alphabet": [ALPHABET_NAMES[residues], "protein"],
        "width": [3, np.int32(4), 8, "3-5", (np.int64(6), 20), 30, "20-40", 50, min(max(length, 3), 50)],
        "strand": ["both", "given"],
        "model": ["oops"],
        "anchored": [True, False, np.True_, np.False_],
        "start": generate_sequences(rng, 4, [3, 8, 35, min(max(length, 3), 40)], residues),
        "shuffle_k": [1, np.uint8(2), 4],
        "mask_lowercase": [True, np.True_],
        "seed": [np.uint64(seed), 2**63 - 1],
    }
    options = {name: choose_value(rng, *values) for name, values in choices.items() if rng.random() < 0.17}
    options["motifs"] = choose_value(rng, None, 1, np.int64(2), 3)
    return name_sequences(positives), negatives, options


def reject_json_constant(name):
    raise AssertionError(f"{name} in a JSON file")


def assert_result_is_consistent(result, positives, output_directory):
    for motif in result:
        assert np.allclose(motif.probabilities.sum(1), 1)
        assert np.allclose(motif.fitted.sum(1), 1)
        assert 0 < motif.p_value <= 1
        assert motif.significant == (motif.p_value <= 0.05)
        assert math.isfinite(motif.threshold)
        assert 0 <= motif.sites <= min(len(positives), motif.hits)
        assert 0 <= motif.negative_rate <= 1
        if result.test == "none":
            assert not motif.significant
        else:
            assert motif.auroc_interval[0] - 1e-9 <= motif.auroc <= motif.auroc_interval[1] + 1e-9
        if not (result.settings["anchored"] or result.settings["start"]):
            assert result.settings["width"][0] <= motif.width <= result.settings["width"][1]
    for site in result.sites:
        assert 0 <= site["start"] < site["end"] <= len(positives[site["sequence"]])
    if result:
        input_options = {name: result.settings[name] for name in ("alphabet", "mask_lowercase")}
        sites = deme.scan(output_directory, positives, saved_threshold=True, **input_options)
        assert len(sites) == sum(motif.hits for motif in result)
    assert result.verdict in repr(result)
    for name in "run.json", "model.json":
        json.loads((output_directory / name).read_text(), parse_constant=reject_json_constant)
    assert np.isfinite(deme.predict(output_directory, positives)["probability"]).all()


def has_unusable_set(positives, negatives, options):
    """Return whether the input, judged without calling `find`, has a defect that justifies a rejection."""
    try:
        input_options = {name: options[name] for name in ("alphabet", "mask_lowercase") if name in options}
        sets = [deme.read_sequences(rows, **input_options) for rows in (positives, negatives) if rows]
    except deme.DemeError:
        return True
    if len({sequences.alphabet.is_nucleotide for sequences in sets}) > 1:
        return True
    width = options.get("width", 3)
    min_width = int(width.split("-")[0] if isinstance(width, str) else np.min(width))
    min_width = max(min_width, len(options.get("start", "")))
    has_short_set = any(np.quantile(sequences.lengths, 0.5, method="lower") < min_width for sequences in sets)
    return has_short_set or (negatives is not None and set(negatives) <= set(positives.values()))


@pytest.mark.parametrize("seed", range(SEED_COUNT))
def test_degenerate_job_succeeds_or_is_rejected_for_cause(tmp_path, seed):
    positives, negatives, options = generate_job(seed)
    output_directory = tmp_path / "out"
    with warnings.catch_warnings(action="error"):
        try:
            result = deme.find(positives, negatives, output=output_directory, threads=1, **options)
        except deme.DemeError as error:
            assert len(str(error).splitlines()) == 1
            assert not output_directory.exists()
            names_option = isinstance(error, deme.ParameterError) and error.parameter in options
            assert names_option or has_unusable_set(positives, negatives, options)
        else:
            assert_result_is_consistent(result, positives, output_directory)
