import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from deme import DemeError, FailedJobsWarning, batch
from deme.batches import executors
from tests.batches.samples import SITES, generate_sample, get_statuses
from tests.processes import PIPES, requires_linux, wait_until
from tests.simulate import read_directory


class KillsReceiver(list):
    """An input that kills the process that unpickles it."""

    def __reduce__(self):
        return signal.raise_signal, (signal.SIGTERM,)


def create_rows_with_fatal_job():
    return [{"positives": source} for source in (generate_sample("a"), KillsReceiver(), generate_sample("b"))]


def test_killed_worker_fails_only_its_job(tmp_path):
    with pytest.warns(FailedJobsWarning, match="1 of 3"):
        summary = batch(create_rows_with_fatal_job(), tmp_path, workers=1)
    assert get_statuses(summary) == ["done", "failed", "done"]
    assert "was killed" in summary["message"][1]


def test_batch_resumes_after_broken_executor(tmp_path, run_batch):
    rows = create_rows_with_fatal_job()
    with ProcessPoolExecutor(1, get_context("spawn")) as executor, pytest.warns(FailedJobsWarning):
        summary = batch(rows, tmp_path / "out", executor=executor)
    assert get_statuses(summary) == ["done", "failed", "failed"]
    rows[1]["positives"] = generate_sample("c")
    assert get_statuses(run_batch(rows)) == ["kept", "done", "done"]


def test_script_needs_no_main_guard(sample_sheet, tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import deme\nprint(*deme.batch('experiments.tsv', 'out')['status'])\n")
    process = subprocess.run(
        [sys.executable, script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert (process.stdout, process.stderr) == ("done done done\n", "")


RUN_BLOCKED_TASK = """
import os, pathlib, sys, time
from deme._signals import raise_on_termination
from deme.batches.executors import LocalExecutor
def block(path):
    try:
        path.write_text(str(os.getpid()))
        time.sleep(600)
    finally:
        path.unlink()
try:
    with raise_on_termination(), LocalExecutor(1) as executor:
        executor.submit(block, pathlib.Path(sys.argv[1])).result()
except KeyboardInterrupt:
    pass
"""


@requires_linux
@pytest.mark.parametrize(
    ("signal_name", "function_name"),
    [
        ("SIGINT", "killpg"),
        ("SIGHUP", "killpg"),
        ("SIGTERM", "killpg"),
        ("SIGTERM", "kill"),
        ("SIGKILL", "kill"),
    ],
)
def test_worker_cleans_up_and_exits_with_its_parent(tmp_path, signal_name, function_name):
    path = tmp_path / "partial"
    command = [sys.executable, "-c", RUN_BLOCKED_TASK, path]
    with subprocess.Popen(command, start_new_session=True, **PIPES) as process:
        wait_until(lambda: path.exists() and path.read_text())
        getattr(os, function_name)(process.pid, signal.Signals[signal_name])
        # The worker inherits the pipes, so they reach their end only when it has exited.
        _, stderr = process.communicate(timeout=60)
    assert not path.exists()
    assert "Traceback" not in stderr


def start_cluster(**options):
    distributed = pytest.importorskip("distributed")
    addresses = {
        "host": "127.0.0.1",
        "protocol": "tcp",
        "scheduler_port": 0,
        "dashboard_address": "127.0.0.1:0",
    }
    return distributed.LocalCluster(threads_per_worker=1, **addresses, **options)


def test_dask_batch_survives_loss_of_a_worker(sample_sheet, tmp_path, run_batch):
    run_batch(sample_sheet)
    with start_cluster(n_workers=2) as cluster:
        worker_pid = cluster.workers[0].pid

        def kill_after_first_job(line):
            if line.startswith("[1/"):
                os.kill(worker_pid, signal.SIGTERM)

        address = cluster.scheduler_address
        summary = batch(sample_sheet, tmp_path / "dask", dask=address, progress=kill_after_first_job)
    assert get_statuses(summary) == ["done"] * 3
    for name in SITES:
        assert read_directory(tmp_path / "dask" / name) == read_directory(tmp_path / "out" / name)
    assert (tmp_path / "dask/index.html").read_bytes() == (tmp_path / "out/index.html").read_bytes()


def test_dask_cluster_without_workers_is_an_error(sample_sheet, tmp_path, monkeypatch):
    monkeypatch.setattr(executors, "DASK_TIMEOUT_SECONDS", 2)
    with start_cluster(n_workers=0, processes=False) as cluster, pytest.raises(DemeError, match="no workers"):
        batch(sample_sheet, tmp_path / "out", dask=cluster.scheduler_address)


def test_loss_of_all_dask_workers_fails_the_pending_jobs(monkeypatch):
    monkeypatch.setattr(executors, "DASK_RECOVERY_TIMEOUT_SECONDS", 0.1)
    with (
        start_cluster(n_workers=1, processes=False) as cluster,
        executors.open_dask_executor(cluster.scheduler_address) as executor,
    ):
        cluster.scale(0)
        wait_until(lambda: not cluster.scheduler.workers)
        future = executor.submit(int)
        wait_until(future.done)
        assert future.cancelled()


SERVE_WITHOUT_DEME = """
import sys, distributed
sys.modules["deme"] = None
options = {"host": "127.0.0.1", "protocol": "tcp", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
with distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""


def test_dask_scheduler_without_deme_is_an_error(sample_sheet, tmp_path):
    pytest.importorskip("distributed")
    with subprocess.Popen(
        [sys.executable, "-c", SERVE_WITHOUT_DEME], stdin=subprocess.PIPE, **PIPES
    ) as process:
        address = process.stdout.readline().strip()
        with pytest.raises(DemeError, match=r"scheduler .* cannot import deme"):
            batch(sample_sheet, tmp_path / "out", dask=address)
        process.communicate(timeout=60)
