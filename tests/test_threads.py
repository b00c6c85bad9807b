"""Thread counts, concurrent calls, and the state of the calling process."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import deme
from deme import _threads
from tests.processes import requires_linux, run_python
from tests.simulate import NEGATIVES, POSITIVES, generate_sequences, plant_motif, write_fasta


@pytest.mark.parametrize(
    ("environment", "quotas", "expected"),
    [
        ({}, [], 8),
        ({}, [3, 5], 3),
        ({"SLURM_CPUS_PER_TASK": "4"}, [], 4),
        ({"SLURM_CPUS_PER_TASK": "64"}, [], 8),
        ({"SLURM_CPUS_ON_NODE": "4"}, [], 4),
        ({"SLURM_CPUS_PER_TASK": "many", "OMP_NUM_THREADS": "0"}, [], 8),
        ({"OMP_NUM_THREADS": "2,1"}, [], 2),
        ({"OMP_NUM_THREADS": "64"}, [3], 3),
    ],
)
def test_default_thread_count_is_minimum_of_limits(monkeypatch, environment, quotas, expected):
    monkeypatch.setattr(os, "environ", environment)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    monkeypatch.setattr(_threads, "_read_cgroup_quotas", lambda: quotas)
    assert _threads.resolve_thread_count() == expected
    assert _threads.resolve_thread_count(12) == 12


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/job/step", {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}, [3]),
        ("1:name=systemd:/\n0::/", {"cpu.max": "50000 100000"}, [1]),
        ("0::/job", {}, []),
    ],
)
def test_read_cgroup_quotas(tmp_path, membership, files, expected):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert _threads._read_cgroup_quotas(tmp_path, tmp_path / "membership") == expected


def get_blas_thread_counts():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.mark.skipif(not get_blas_thread_counts(), reason="threadpoolctl does not control this BLAS")
def test_overlapping_calls_limit_blas_until_the_last_exits():
    _threads._load_blas_controller.cache_clear()
    first, second = _threads.limit_threads(4), _threads.limit_threads(2)
    with threadpool_limits(3, "blas"):
        assert (first.__enter__(), second.__enter__()) == (4, 2)
        first.__exit__(None, None, None)
        counts_during_second = get_blas_thread_counts()
        second.__exit__(None, None, None)
        assert (counts_during_second, get_blas_thread_counts()) == ({1}, {3})


RUN_AFTER_FORK = """
import multiprocessing, sys, deme
def run_job(_):
    result = deme.find(sys.argv[1], motifs=1, threads=2)
    return [table.to_tsv() for table in (result.table(), deme.scan(result, sys.argv[1], threads=2))]
expected = run_job(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(run_job, range(2)) == [expected] * 2
print(run_job(0) == expected)
"""


@requires_linux
def test_forked_child_gives_the_same_result(tmp_path):
    path = write_fasta(tmp_path / "pos.fa", plant_motif(generate_sequences(3, 1000, 100)))
    assert run_python(RUN_AFTER_FORK, path) == "True\n"


RESOLVE_IN_FORKSERVER_WORKER = """
import multiprocessing
from deme._threads import resolve_thread_count
resolve_thread_count(4)
context = multiprocessing.get_context("forkserver")
context.set_forkserver_preload(["deme._threads"])
with context.Pool(1) as pool:
    print(pool.apply(resolve_thread_count, [4]))
"""


@requires_linux
def test_forkserver_worker_gets_requested_thread_count():
    assert run_python(RESOLVE_IN_FORKSERVER_WORKER) == "4\n"


def test_concurrent_calls_equal_sequential_calls():
    def run_job(random_seed):
        result = deme.find(POSITIVES, NEGATIVES if random_seed % 2 else None, seed=random_seed, threads=2)
        tables = result.table(), deme.predict(result, NEGATIVES), deme.scan(result, POSITIVES)
        return [table.to_tsv() for table in tables]

    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(run_job, range(4))) == list(map(run_job, range(4)))


COMPARE_PROCESS_STATE = """
import gc, logging, os, random, signal, sys, numpy as np, threadpoolctl
def get_state():
    tiny = float.fromhex("0x1p-1022")
    blas = [library for library in threadpoolctl.threadpool_info() if library["user_api"] == "blas"]
    return (dict(os.environ), np.geterr(), str(np.random.get_state()), random.getstate(), os.getcwd(),
            gc.get_threshold(), signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM),
            list(logging.root.handlers), blas[:1], (tiny / 4 * 4).hex(), (1 + tiny).hex())
expected = get_state()
import deme
result = deme.find(sys.argv[1], threads=2)
deme.predict(result, sys.argv[1]), deme.scan(result, sys.argv[1]), deme.logo(result[0]).to_svg()
assert get_state() == expected
"""


def test_library_calls_preserve_process_state_and_print_nothing(tmp_path):
    assert run_python(COMPARE_PROCESS_STATE, write_fasta(tmp_path / "pos.fa", POSITIVES)) == ""


def test_calls_succeed_when_numpy_raises_on_all_floating_point_errors():
    with np.errstate(all="raise"):
        result = deme.find(POSITIVES, NEGATIVES)
        assert len(deme.predict(result, POSITIVES)) == len(POSITIVES)
        assert len(deme.scan(result, POSITIVES)) > 0
        assert set(np.geterr().values()) == {"raise"}
