import shlex

import pytest

from deme import OutputError, example
from deme.simulation.planting import reverse_complement


def test_example_finds_exactly_the_planted_motifs(tmp_path):
    result = example(tmp_path)
    assert len(result) == 2
    for motif, core in zip(result, ["CCGGAAG", "GATAAG"], strict=True):
        assert core in motif.consensus or reverse_complement(core) in motif.consensus


def test_printed_command_reproduces_result(run_deme, tmp_path):
    directory = tmp_path / "first try"
    process = run_deme("example", "-o", directory, check=True)
    assert process.stdout.startswith("Simulated")
    sites = (directory / "result" / "sites.tsv").read_text()
    (directory / "result" / "sites.tsv").unlink()
    [command] = [line for line in process.stdout.splitlines() if line.startswith("$ deme ")]
    run_deme(*shlex.split(command)[2:], check=True)
    assert (directory / "result" / "sites.tsv").read_text() == sites


def test_edited_sequences_are_not_overwritten(tmp_path):
    example(tmp_path)
    edited = tmp_path / "sequences" / "simulated_positives.fa"
    edited.write_text(">mine\nACGT\n")
    with pytest.raises(OutputError):
        example(tmp_path)
    assert edited.read_text() == ">mine\nACGT\n"
