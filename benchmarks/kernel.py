"""The motif fit against a textbook Cython loop, on one thread and both strands of random DNA.

Times are CPU nanoseconds per base per motif. The columns are:

textbook    One value and gradient over all windows.
filter      The byte filter alone, at a threshold that no window reaches.
load_limit  The time of the filter's loads at the processor's peak rate: per vector of windows and pair of
            columns, one load of keys, and half of a table per strand.
selection   A fit without iterations: the filter, the list of windows, and one evaluation.
iteration   One further value, gradient and step over the selected windows.
speedup     textbook / iteration, and the same for a whole fit with the search's number of iterations.

The iterations skip the windows below the search's threshold, so they approximate what the textbook loop
computes exactly. Needs Cython, setuptools and a C compiler.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from deme.core.alphabets import DNA
from deme.dataset.labeled_sequences import LabeledSequences
from deme.discovery.config import SearchConfig
from deme.kernels import list_instruction_sets
from deme.model.background import MarkovBackground
from deme.model.motif_batch import MotifBatch
from deme.model.window_set import WindowSet
from deme.stats.response import LabelResponse

WIDTHS = 8, 12, 16, 24
MOTIF_COUNT, SITE_PROBABILITY, TIMED_ITERATION_COUNT = 4, 0.5, 200
VECTOR_SIZES = {"baseline": 16, "avx2": 32}
LOADS_PER_COLUMN_PAIR = 2
# Above the odds of any window, so that the filter passes almost nothing.
UNREACHABLE_ODDS = 1e30


def compile_textbook(directory: str):
    source = shutil.copy(Path(__file__).with_name("textbook.pyx"), directory)
    command = [sys.executable, "-m", "Cython.Build.Cythonize", "--inplace", "--quiet", source]
    subprocess.run(command, cwd=directory, env={**os.environ, "CFLAGS": "-O3"}, stdout=sys.stderr, check=True)
    sys.path.insert(0, directory)
    return import_module("textbook")


def run_textbook(textbook, data: LabeledSequences, matrices) -> list[float]:
    arrays = data.codes, data.offsets, data.labels.view(np.uint8)
    return [
        textbook.evaluate_objective(np.log(4 * matrix), SITE_PROBABILITY, *arrays)[0] for matrix in matrices
    ]


def run_filter(windows: WindowSet, matrices) -> None:
    for matrix in matrices:
        windows.find_windows(matrix, UNREACHABLE_ODDS)


def measure_jobs(jobs, unit_count: int):
    """Return each job's minimum CPU nanoseconds per unit. Jobs alternate, so load affects all equally."""
    times = [[timeit.timeit(job, timer=time.process_time, number=1) for job in jobs] for _ in range(3)]
    return np.min(times, axis=0) * 1e9 / unit_count


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sequences", type=int, default=10_000)
    parser.add_argument("--length", type=int, default=100)
    parser.add_argument("--clock-ghz", type=float, default=2.0, help="clock rate, for load_limit")
    parser.add_argument(
        "--loads-per-cycle", type=int, default=2, help="vector loads per cycle, for load_limit"
    )
    options = parser.parse_args()
    rng, iteration_count = np.random.default_rng(0), SearchConfig.iteration_count
    codes = rng.integers(4, size=options.sequences * options.length, dtype=np.uint8)
    offsets = np.arange(options.sequences + 1) * options.length
    data = LabeledSequences(DNA, True, codes, offsets, np.arange(options.sequences) % 2 == 0)
    windows = WindowSet(data, MarkovBackground(np.full(4, 0.25)))
    objective = LabelResponse(data.labels).create_objective(np.zeros(len(data)), 1)
    min_odds = max(1, SearchConfig.pruning_fraction * 2 * options.length)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        textbook = compile_textbook(directory)
        print(
            "width\tbuild\ttextbook\tfilter\tload_limit\tselection\titeration\titeration_speedup\tfit_speedup"
        )
        for width in WIDTHS:
            matrices = 0.96 * rng.dirichlet([0.3] * 4, (MOTIF_COUNT, width)) + 0.01
            batch = MotifBatch.create(
                matrices, np.full(MOTIF_COUNT, width), matrices, SITE_PROBABILITY, objective
            )
            fit_batch, baseline_job = (
                partial(batch.fit, windows, objective),
                partial(run_textbook, textbook, data, matrices),
            )
            for name in list_instruction_sets():
                os.environ["DEME_SIMD"] = name
                exact = fit_batch(min_odds=0).conditional + objective.null_log_likelihood
                np.testing.assert_allclose(exact, baseline_job(), rtol=1e-5)
                jobs = [baseline_job, partial(run_filter, windows, matrices)]
                jobs += [
                    partial(fit_batch, min_odds=min_odds, iteration_count=count)
                    for count in (0, TIMED_ITERATION_COUNT)
                ]
                textbook_ns, filter_ns, selection_ns, fit_ns = measure_jobs(jobs, len(codes) * MOTIF_COUNT)
                iteration_ns = (fit_ns - selection_ns) / TIMED_ITERATION_COUNT
                load_count = LOADS_PER_COLUMN_PAIR * ((width + 1) // 2) / VECTOR_SIZES[name]
                limit_ns = load_count / (options.loads_per_cycle * options.clock_ghz)
                times = (
                    f"{value:.3g}" for value in (textbook_ns, filter_ns, limit_ns, selection_ns, iteration_ns)
                )
                speedups = (
                    textbook_ns / iteration_ns,
                    iteration_count * textbook_ns / (selection_ns + iteration_count * iteration_ns),
                )
                print(width, name, *times, *(f"{value:.0f}" for value in speedups), sep="\t")


if __name__ == "__main__":
    main()
