"""`batch`: from an input table to a directory of results with an index page."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Executor, Future, as_completed
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from deme._threads import MAX_THREAD_COUNT, resolve_thread_count
from deme._validation import validate_integer
from deme.batches import heatmap
from deme.batches.executors import LocalExecutor, open_dask_executor
from deme.batches.index_page import render_index
from deme.batches.job_results import JobResult, build_summary, read_job_result
from deme.batches.jobs import BATCH_FILES, Job, create_jobs
from deme.batches.planning import plan_jobs
from deme.exceptions import DemeError, FailedJobsWarning, OutputError, ParameterError
from deme.io.output_directory import COMPLETION_FILE, validate_output_directory, write_result_directory
from deme.io.paths import FilePath, expand_path
from deme.io.streams import get_source_name
from deme.io.table import Table
from deme.notes import Note, NoteKind


def batch(
    table: Any,
    output: FilePath,
    *,
    group: str | int | None = None,
    executor: Executor | None = None,
    dask: str | None = None,
    workers: int | None = None,
    threads: int | None = None,
    progress: Callable[[str], None] = lambda line: None,
    **options: Any,
) -> Table:
    """Run `find` for each row of a sample sheet, or for each group of a table against the other rows.

    Jobs whose results in `output` are up to date are not run again.

    Parameters
    ----------
    table : path, stream, DataFrame or list of dict
        A sample sheet with a column ``positives``, or sequences or regions with a column of groups.
    output : path
        Directory for ``index.html``, ``summary.tsv``, ``heatmap.tsv`` and one subdirectory per job.
    group : str or int, optional
        Name or 1-based number of the column of groups. Defaults to ``group``, ``cluster`` or ``class``.
    executor : concurrent.futures.Executor, optional
        Runs the jobs, and is not shut down.
    dask : str, optional
        Address of a Dask scheduler that runs the jobs.
    workers : int, optional
        Maximum number of local worker processes. Defaults to `threads`.
    threads : int, optional
        Threads that the local workers share; by default, the available CPUs. With `executor` or `dask`,
        threads per job; by default, 1.
    progress : callable, optional
        Receives one line of text as each job ends.
    **options
        Options of `find`, for every job whose row does not set them.

    Returns
    -------
    Table
        The content of ``summary.tsv``. A failed job has the `status` "failed" and its error in `message`.

    Warns
    -----
    FailedJobsWarning
        If a job failed. The other jobs' results are still written and returned.
    """
    arguments = {"executor": executor, "dask": dask, "workers": workers}
    if len(conflicting := [name for name, value in arguments.items() if value is not None]) > 1:
        raise ParameterError(conflicting[1], f"cannot be combined with {conflicting[0]}")
    if executor is not None and not hasattr(executor, "submit"):
        raise ParameterError("executor", "must be a concurrent.futures executor; pass an address as dask")
    thread_count = resolve_thread_count(threads)
    max_workers = (
        thread_count if workers is None else validate_integer("workers", workers, 1, MAX_THREAD_COUNT)
    )
    output_directory = expand_path(output).absolute()
    options_by_name, notes = plan_jobs(table, group, options)
    if (output_directory / COMPLETION_FILE).exists():
        raise OutputError(str(output), "holds a result of deme find; choose another output directory")
    validate_output_directory(output_directory, BATCH_FILES)
    jobs = create_jobs(options_by_name, output_directory)

    results_by_job = {job: read_job_result(job, "kept") for job in jobs if job.is_complete()}
    if results_by_job:
        progress(f"{len(results_by_job):,} of {len(jobs):,} jobs are already done")
    pending_jobs = [job for job in jobs if job not in results_by_job]
    with ExitStack() as stack:
        threads_per_job = 1 if threads is None else thread_count
        if dask is not None:
            executor = stack.enter_context(open_dask_executor(dask))
        elif executor is None:
            worker_count = min(max_workers, thread_count)
            executor = stack.enter_context(LocalExecutor(worker_count))
            threads_per_job = thread_count // min(worker_count, len(pending_jobs) or 1)
        tasks = {job: partial(job.run_find, threads_per_job) for job in pending_jobs}
        for job, _, error in _run_tasks(executor, tasks):
            if not error and not job.is_complete():
                error = f"no result in {job.directory}: the workers must share this file system"
            result = JobResult(job, "failed", error) if error else read_job_result(job, "done")
            results_by_job[job] = result
            progress(
                f"[{len(results_by_job)}/{len(jobs)}] {job.name}: {'failed: ' * bool(error)}{result.message}"
            )
        results = [results_by_job[job] for job in jobs]
        rows = heatmap.select_rows(results, notes)
        successful_jobs = [result.job for result in results if result.status != "failed"]
        columns = _compute_heatmap_columns(executor, successful_jobs, rows, notes)

    summary = build_summary(results)
    contents = (
        render_index(results, rows, columns, notes, get_source_name(table)),
        summary.to_tsv(),
        heatmap.build_heatmap_table(rows, columns).to_tsv(),
    )
    write_result_directory(output_directory, dict(zip(BATCH_FILES, contents, strict=True)))
    failures = [
        f"{result.job.name} failed: {result.message}" for result in results if result.status == "failed"
    ]
    if failures:
        message = (
            f"{len(failures):,} of {len(jobs):,} jobs failed; see the column 'message'. First, {failures[0]}"
        )
        warnings.warn(message, FailedJobsWarning, stacklevel=2)
    return replace(summary, notes=(*notes, *(Note(NoteKind.FAILED, 1, failure) for failure in failures)))


def _compute_heatmap_columns(
    executor: Executor, jobs: list[Job], rows: list[heatmap.HeatmapRow], notes: list[Note]
) -> dict[Job, heatmap.HeatmapColumn]:
    motifs = [row.representative.motif for row in rows]
    columns = {job: heatmap.read_cached_column(job, motifs) for job in jobs}
    tasks = {job: partial(heatmap.compute_column, job, motifs) for job in jobs if columns[job] is None}
    for job, column, error in _run_tasks(executor, tasks):
        columns[job] = column
        if error:
            notes.append(Note(NoteKind.HEATMAP, 1, f"{job.name} is omitted from the heat map: {error}"))
    return {job: column for job, column in columns.items() if column is not None}


def _run_tasks(executor: Executor, tasks: Mapping[Job, Callable[[], Any]]) -> Iterator[tuple[Job, Any, str]]:
    """Yield ``(job, value, error)`` as each task ends. A failure of the executor is an error of its tasks."""
    futures: dict[Future[tuple[Any, str]], Job] = {}
    try:
        for job, task in tasks.items():
            future, error = _run_catching_errors(
                partial(executor.submit, partial(_run_catching_errors, task))
            )
            if error:
                yield job, None, error
            else:
                futures[future] = job
        for future in as_completed(futures):
            value, error = _run_catching_errors(future.result)
            if not error:
                value, error = value
            yield futures[future], value, error
    finally:
        for future in futures:
            future.cancel()


def _run_catching_errors(task: Callable[[], Any]) -> tuple[Any, str]:
    """Return ``(task(), "")``, or ``(None, message)`` if the task raises an exception."""
    try:
        return task(), ""
    except DemeError as error:
        return None, str(error)
    except CancelledError:
        return None, "the cluster or executor lost its workers, or cancelled the job"
    except Exception as error:
        return None, " ".join(f"{type(error).__name__}: {error}".split())
