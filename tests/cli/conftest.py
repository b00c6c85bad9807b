import pytest

import deme
from tests.simulate import POSITIVES, write_fasta


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    """A directory with pos.fa, its 100-fold repeat many.fa, and its result directory `result`."""
    directory = tmp_path_factory.mktemp("workspace")
    deme.find(write_fasta(directory / "pos.fa", POSITIVES), output=directory / "result")
    write_fasta(directory / "many.fa", POSITIVES * 100)
    return directory
