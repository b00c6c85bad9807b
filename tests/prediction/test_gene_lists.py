"""`predict` on a list of genes."""

import pytest
from click.testing import CliRunner

import deme
from deme.cli.dispatch import cli
from tests.documentation_inputs import write_documentation_inputs


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("genes")
    write_documentation_inputs(directory)
    return directory


@pytest.mark.parametrize("gene_options", [{}, {"promoter": (-200, 50)}, {"feature": "utr3"}])
def test_genes_are_extracted_as_in_find(directory, tmp_path, gene_options):
    genes, files = directory / "genes.txt", {"genome": directory / "genome.fa"}
    files["annotation"] = directory / "genes.gtf"
    result = deme.find(genes, motifs=1, database=None, output=tmp_path / "result", **files, **gene_options)
    expected = deme.predict(result, deme.read_sequences(genes, **files, **gene_options))

    assert deme.predict(result, genes, **files).to_tsv() == expected.to_tsv()
    flags = [f"--{name}={path}" for name, path in files.items()]
    invocation = CliRunner().invoke(cli, ["predict", str(tmp_path / "result"), str(genes), *flags])
    assert invocation.stdout == deme.predict(tmp_path / "result", genes, **files).to_tsv()
    assert deme.predict(tmp_path / "result", genes, **files)["probability"] == pytest.approx(
        expected["probability"]
    )

    with pytest.raises(deme.ParameterError) as error:
        deme.predict(tmp_path / "result" / "model.json", genes, **files)
    assert error.value.parameter == "feature"

    (tmp_path / "result" / "run.json").write_text("[]")
    with pytest.raises(deme.ParseError):
        deme.predict(tmp_path / "result", genes, **files)
