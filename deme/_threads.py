"""Thread counts for the kernels, and the limit on BLAS threads during a library call."""

import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module
from numbers import Integral
from pathlib import Path

lazy from threadpoolctl import ThreadpoolController

from deme.exceptions import ParameterError

MAX_THREAD_COUNT = 256
# SLURM sets the first only for a job submitted with --cpus-per-task.
CPU_COUNT_VARIABLES = "SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "OMP_NUM_THREADS"
BLAS_THREAD_VARIABLES = "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"

_has_used_threads = False
_is_unsafe_fork = False
_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_limit_count = 0


def _record_fork() -> None:
    """Record whether OpenMP is unsafe: libgomp hangs in a child whose parent ran a parallel region."""
    global _is_unsafe_fork, _blas_lock
    # Any parent but a fork server may have run such a region in another library.
    is_fork_server = sys._getframemodulename(1) == "multiprocessing.forkserver"
    _is_unsafe_fork = _is_unsafe_fork or _has_used_threads or not is_fork_server
    _blas_lock = threading.Lock()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_record_fork)


def resolve_thread_count(threads: int | None = None) -> int:
    """Return the thread count for a kernel: `threads`, or by default the count of available CPUs."""
    global _has_used_threads
    if threads is not None and (not isinstance(threads, Integral) or threads < 1):
        raise ParameterError("threads", f"must be a positive integer, not {threads!r}")
    thread_count = 1 if _is_unsafe_fork else min(int(threads or count_available_cpus()), MAX_THREAD_COUNT)
    _has_used_threads |= thread_count > 1
    return thread_count


@contextmanager
def limit_threads(threads: int | None = None) -> Iterator[int]:
    """Limit BLAS to one thread, and yield the thread count for the kernels.

    One BLAS thread makes results independent of `threads`. Calls may nest or overlap in several Python
    threads: the last one to exit restores the caller's limit.

    Parameters
    ----------
    threads : int, optional
        Requested thread count. Defaults to the count of available CPUs.
    """
    global _blas_limit_count
    thread_count = resolve_thread_count(threads)
    with _blas_lock:
        if not _blas_limit_count:
            _blas_limit.enter_context(_load_blas_controller().limit(limits=1))
        _blas_limit_count += 1
    try:
        yield thread_count
    finally:
        with _blas_lock:
            _blas_limit_count -= 1
            if not _blas_limit_count:
                _blas_limit.close()


def disable_blas_threads() -> None:
    """Fix BLAS to one thread for the process, which saves `limit_threads` the import of threadpoolctl."""
    global _blas_limit_count
    if "numpy" not in sys.modules:  # BLAS reads these variables once, when NumPy loads it.
        os.environ.update(dict.fromkeys(BLAS_THREAD_VARIABLES, "1"))
        _blas_limit_count += 1


@cache
def _load_blas_controller() -> ThreadpoolController:
    import_module("numpy")  # The controller lists only the libraries that are already loaded.
    return ThreadpoolController().select(user_api="blas")


def count_available_cpus() -> int:
    """Return the minimum of the CPU affinity, the cgroup quotas, SLURM's allocation and OMP_NUM_THREADS."""
    values = (os.environ.get(name, "").split(",")[0].strip() for name in CPU_COUNT_VARIABLES)
    limits = [int(value) for value in values if value.isdecimal()]
    return min(filter(None, [os.process_cpu_count() or 1, *limits, *_read_cgroup_quotas()]))


def _read_cgroup_quotas(
    root: Path = Path("/sys/fs/cgroup"), membership_path: Path = Path("/proc/self/cgroup")
) -> list[int]:
    """Return the CPU quotas of this process's cgroup (v2) and its ancestors."""
    # loky.cpu_count() reads the quota too, but its import takes 38 ms.
    quotas = []
    with suppress(OSError):
        cgroup = Path(membership_path.read_text().rpartition("::/")[2].strip())
        for directory in (cgroup, *cgroup.parents):
            with suppress(OSError, ValueError):  # An unlimited quota is "max".
                quota, period = map(int, (root / directory / "cpu.max").read_text().split())
                quotas.append(math.ceil(quota / period))
    return quotas
