import pytest

from tests.genome.genomes import write_fasta


@pytest.fixture(scope="session")
def genome(tmp_path_factory):
    return write_fasta(tmp_path_factory.mktemp("genome") / "genome.fa", index=True)
