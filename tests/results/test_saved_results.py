"""A result in each format version opens completely, and gives the outputs that were stored with it."""

import io
import json
from pathlib import Path

import pandas
import pytest

import deme
from deme.model.model_json import format_model, read_model

VERSION_1 = Path(__file__).parents[1] / "fixtures" / "version_1"
VERSION_2 = VERSION_1.with_name("version_2")
RESULT, SEQUENCES = VERSION_1 / "result", VERSION_1 / "simulated_positives.fa"


def assert_contains_table(text, file):
    """Later versions may add columns."""
    stored = pandas.read_table(file)
    pandas.testing.assert_frame_equal(pandas.read_table(io.StringIO(text))[stored.columns], stored, rtol=1e-5)


@pytest.mark.parametrize("model", [RESULT, RESULT / "model.json"], ids=["directory", "file"])
def test_predict(instruction_set, model):
    assert_contains_table(deme.predict(model, SEQUENCES).to_tsv(), VERSION_1 / "predicted.tsv")


def test_predicted_probabilities_keep_single_precision():
    stored = pandas.read_table(VERSION_1 / "predicted.tsv")["probability"].to_numpy()
    assert deme.predict(RESULT, SEQUENCES)["probability"] == pytest.approx(stored, abs=1e-6)


@pytest.mark.parametrize(
    ("command", "stored"), [("predict", "predicted.tsv"), ("scan -p 1e-4", "scanned.tsv")]
)
def test_commands(run_deme, command, stored):
    assert_contains_table(
        run_deme(*command.split(), RESULT, SEQUENCES, check=True).stdout, VERSION_1 / stored
    )


def test_the_saved_thresholds_give_the_saved_sites():
    sites = deme.scan(RESULT, SEQUENCES, saved_threshold=True, best=True).to_frame()
    stored = pandas.read_table(RESULT / "sites.tsv")
    keys = ["motif", "sequence", "start", "end", "strand", "site"]
    assert sorted(sites[keys].to_numpy().tolist()) == sorted(stored[keys].to_numpy().tolist())


def test_motifs():
    rows = pandas.read_table(RESULT / "motifs.tsv").itertuples()
    for motif, row in zip(deme.read_motifs(RESULT), rows, strict=True):
        assert (motif.name, motif.consensus, motif.sites) == (row.motif, row.consensus, row.sites)
        assert motif.threshold == pytest.approx(row.threshold)
    fitted = deme.read_motifs(RESULT / "fitted.meme")
    for motif, term in zip(fitted, read_model(RESULT).motifs, strict=True):
        assert motif.probabilities == pytest.approx(term.matrix, abs=1e-5)


def test_nothing_in_the_model_is_lost():
    stored, converted = (
        json.loads((RESULT / "model.json").read_text()),
        json.loads(format_model(read_model(RESULT))),
    )
    motifs = [motif | {"profile": None} for motif in stored["motifs"]]
    assert {key: converted[key] for key in stored} == stored | {"format_version": 2, "motifs": motifs}


@pytest.mark.parametrize("name", ["labels", "scores"])
def test_version_2_opens_completely_and_predicts(instruction_set, name):
    directory = VERSION_2 / name
    stored, model = json.loads((directory / "model.json").read_text()), read_model(directory)
    assert model.motifs[0].profile is not None
    assert model.kmer_terms
    assert json.loads(format_model(model)).items() >= stored.items()
    table = deme.predict(directory, VERSION_2 / "simulated_sequences.fa")
    assert_contains_table(table.to_tsv(), directory / "predicted.tsv")


def test_a_newer_format_is_refused_by_name(run_deme, tmp_path):
    (tmp_path / "model.json").write_text('{"format": "deme model", "format_version": 99, "other": "fields"}')
    run = run_deme("predict", tmp_path, SEQUENCES)
    assert (run.returncode, run.stdout) == (1, "")
    assert "format version 99 is newer" in run.stderr
    assert run.stderr.count("\n") == 1
