"""Executors for the jobs: local worker processes, or a Dask cluster."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any

lazy import distributed
lazy import loky

from deme import __version__
from deme._signals import raise_on_termination
from deme._threads import BLAS_THREAD_VARIABLES
from deme.exceptions import DemeError, ParameterError

DASK_TIMEOUT_SECONDS = 10
DASK_RECOVERY_TIMEOUT_SECONDS = 300
CLEANUP_TIMEOUT_SECONDS = 5


class LocalExecutor(ThreadPoolExecutor):
    """A context manager that runs tasks in worker processes, none of which outlives this process.

    Each thread has a loky executor with one worker, since a killed worker fails all tasks of its executor.
    """

    def __init__(self, worker_count: int) -> None:
        super().__init__(worker_count)
        self._executors: dict[int, Executor] = {}
        # Workers exit at the end of file, which also occurs if this process is killed.
        self._stop_reader, self._stop_writer = Pipe(duplex=False)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(self._run_in_worker, partial(fn, *args, **kwargs))

    def __exit__(self, *exception: object) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        self._stop_writer.close()
        self.shutdown()
        for executor in self._executors.values():
            executor.shutdown()
        self._stop_reader.close()

    def _run_in_worker(self, task: Callable[[], Any]) -> Any:
        thread_id = threading.get_ident()
        if thread_id not in self._executors:
            _block_terminal_signals()
            self._executors[thread_id] = loky.ProcessPoolExecutor(
                1,
                initializer=_initialize_worker,
                initargs=(self._stop_reader,),
                env=dict.fromkeys(BLAS_THREAD_VARIABLES, "1"),
            )
            _block_terminal_signals()  # Starting loky's resource tracker unblocks SIGINT.
        try:
            return self._executors[thread_id].submit(_run_task, task).result()
        except loky.BrokenProcessPool:
            self._executors.pop(thread_id).shutdown()
            raise DemeError("its worker process was killed; if memory ran out, use fewer workers") from None


def _block_terminal_signals() -> None:
    """Leave SIGINT and SIGHUP to the parent: the processes that this thread starts inherit its mask."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGHUP])


def _initialize_worker(stop_reader: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # For Windows, which has no signal mask.
    threading.Thread(target=_terminate_at_end_of_file, args=(stop_reader,), daemon=True).start()


def _terminate_at_end_of_file(stop_reader: Connection) -> None:
    wait([stop_reader])
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(CLEANUP_TIMEOUT_SECONDS)
    os._exit(1)


def _run_task(task: Callable[[], Any]) -> Any:
    """Run `task` in a worker. A termination signal unwinds the task, and then ends the process."""
    try:
        with raise_on_termination():
            return task()
    except KeyboardInterrupt:
        os._exit(1)


@contextmanager
def open_dask_executor(address: str) -> Iterator[Executor]:
    """Connect to the Dask scheduler at `address`, and yield an executor for its cluster."""
    if find_spec("distributed") is None:
        raise ParameterError("dask", "requires the package 'distributed', from deme's 'dask' extra")
    try:
        client = distributed.Client(address, timeout=DASK_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise DemeError(f"no Dask scheduler at {address}: {error}") from None
    stopped = threading.Event()
    try:
        _validate_cluster(client, address)
        threading.Thread(target=_close_without_workers, args=(client, stopped), daemon=True).start()
        yield client.get_executor(pure=False)
    finally:
        stopped.set()
        client.close()


def _validate_cluster(client: Any, address: str) -> None:
    """Raise `DemeError` unless the cluster has a worker, and all its processes have this version of deme."""
    try:
        client.wait_for_workers(1, timeout=DASK_TIMEOUT_SECONDS)
    except TimeoutError:
        raise DemeError(
            f"the Dask cluster at {address} has no workers after {DASK_TIMEOUT_SECONDS} s"
        ) from None

    def get_version() -> str | None:  # A local function is pickled by value, so it runs without deme.
        try:
            return str(import_module("deme").__version__)
        except ImportError, AttributeError:
            return None

    versions = {f"scheduler {address}": client.run_on_scheduler(get_version)}
    versions |= {f"worker {name}": version for name, version in client.run(get_version).items()}
    for name, version in versions.items():
        if version != __version__:
            cause = f"has deme {version}" if version else "cannot import deme"
            raise DemeError(f"the Dask {name} {cause}: install deme {__version__} there")


def _close_without_workers(client: Any, stopped: threading.Event) -> None:
    """Close `client`, which cancels its jobs, if the cluster loses all workers and none returns."""
    with suppress(Exception):  # Any other failure of the client reaches the jobs' futures.
        while not stopped.wait(1):
            try:
                client.wait_for_workers(1, timeout=DASK_RECOVERY_TIMEOUT_SECONDS)
            except TimeoutError:
                client.close()
                return
