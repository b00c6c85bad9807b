from concurrent.futures import ThreadPoolExecutor

import pytest

import deme
from tests.batches.samples import SITES, generate_sample
from tests.simulate import write_fasta


@pytest.fixture(autouse=True)
def limit_to_single_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture
def sample_sheet(tmp_path):
    for name in SITES:
        write_fasta(tmp_path / f"{name}.fa", generate_sample(name))
    path = tmp_path / "experiments.tsv"
    path.write_text("positives\tnegatives\twidth\na.fa\nb.fa\tc.fa\t8-12\nc.fa\n")
    return path


@pytest.fixture
def run_batch(tmp_path):
    """A function that runs a batch into `tmp_path / "out"` on threads, which start faster than processes."""
    with ThreadPoolExecutor(2) as executor:
        yield lambda table, **options: deme.batch(table, tmp_path / "out", executor=executor, **options)
