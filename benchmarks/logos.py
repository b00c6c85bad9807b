"""Logos: speed against R's ashr and logomaker, the error of the estimates, and the report's cost.

Usage: python benchmarks/logos.py [speed] [error] [report]

Peers that are absent are skipped. ashr needs an Rscript with that package (conda-forge: r-ashr), on the
PATH or named by RSCRIPT; logomaker comes from PyPI. All the data are simulated. Times are CPU time, the
best of several runs, without imports except for the report.
"""

import importlib.util
import io
import itertools
import os
import shutil
import subprocess
import sys
import time

import numpy as np

from deme.logos import logo
from deme.logos.log_ratios import LogRatioEstimate, estimate_log_odds

ASHR = """
suppressMessages(library(ashr))
cells <- read.table(file("stdin"), col.names = c("position", "b", "s"))
fit <- function() for (one in split(cells, cells$position)) ash(one$b, one$s, mode = "estimate")
cat(min(replicate(3, sum(system.time(fit())[1:2]))))
"""
# Prints the CPU seconds of NumPy's import, and of the report with its imports, in a new process.
REPORT_SCRIPT = """
import time
start = time.thread_time()
import numpy
numpy_seconds = time.thread_time() - start
import deme, deme.results.result_writer
from deme.simulation.planting import generate_sequences, plant_motif
rng = numpy.random.default_rng(0)
sequences = generate_sequences(rng, 400, 100)
for consensus in "TGACTCAGCA", "CCACGTGGTC", "AGATAAGGAA":
    sequences = plant_motif(rng, sequences, consensus, 0.5)
result = deme.find(sequences, motifs=3, threads=1)
start = time.thread_time()
from deme.report import render_report
render_report(result)
print(numpy_seconds, time.thread_time() - start)
"""
ESTIMATORS = ("pseudocount 0.5", "pseudocount 1", "ashr", "default")


def measure_cpu_time(job, runs):
    times = []
    for _ in range(runs):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def measure_ashr(x, y):
    rscript = shutil.which(os.environ.get("RSCRIPT", "Rscript"))
    if not rscript or subprocess.run([rscript, "-e", "library(ashr)"], capture_output=True).returncode:
        return None
    b, s = estimate_log_odds(x, y)
    cells = "".join(f"{row} {b[row, column]} {s[row, column]}\n" for row, column in np.argwhere(x + y > 0))
    process = subprocess.run([rscript, "-e", ASHR], input=cells, capture_output=True, text=True, check=True)
    return float(process.stdout)


def measure_logomaker(figure_logo):
    if not importlib.util.find_spec("logomaker"):
        return None
    import logomaker
    import pandas
    from matplotlib.figure import Figure

    frame = pandas.DataFrame(np.nan_to_num(figure_logo.heights), columns=figure_logo.symbols)

    def draw_svg():
        figure = Figure(figsize=(6, 2))
        logomaker.Logo(frame, ax=figure.subplots(), flip_below=False)
        figure.savefig(io.StringIO(), format="svg")

    return measure_cpu_time(draw_svg, 3)


def compare_timings(x, y):
    figure_logo, fit = logo(x, y), measure_ashr(x, y)
    return [
        ("counts to SVG", measure_cpu_time(lambda: logo(x, y).to_svg(), 30), "R's ashr, fit alone", fit),
        (
            "the same, --shrink ashr",
            measure_cpu_time(lambda: logo(x, y, shrink="ashr").to_svg(), 5),
            "the same",
            fit,
        ),
        (
            "heights to SVG",
            measure_cpu_time(figure_logo.to_svg, 30),
            "logomaker",
            measure_logomaker(figure_logo),
        ),
    ]


def print_timings():
    rng = np.random.default_rng(1)
    for name, positions, symbols in ("DNA", 15, 4), ("DNA", 60, 4), ("protein", 15, 20):
        x = rng.multinomial(200, rng.dirichlet(np.full(symbols, 0.7), positions))
        y = rng.multinomial(200, np.full((positions, symbols), 1 / symbols))
        print(f"{name}, {positions} columns")
        for task, seconds, peer, peer_seconds in compare_timings(x, y):
            comparison = (
                f"{peer_seconds * 1e3:7.0f} ms {peer_seconds / seconds:6.0f}x" if peer_seconds else "absent"
            )
            print(f"  {task:24} {seconds * 1e3:7.2f} ms   {peer:20} {comparison}")


def simulate_counts(rng, symbols, dense, sites, background_sites, positions):
    """Return two count matrices and the true log(p/q). Every third position has no signal."""
    q = np.tile([0.3, 0.2, 0.2, 0.3] if symbols == 4 else rng.dirichlet(np.full(symbols, 6)), (positions, 1))
    p = q.copy()
    for row in np.flatnonzero(np.arange(positions) % 3):
        changed = rng.choice(symbols, 1 if symbols == 4 else 2, replace=False)
        p[row, changed] *= np.exp(rng.uniform(1, 3, len(changed)) * rng.choice([-1, 1], len(changed)))
        p[row] = rng.dirichlet(np.ones(symbols)) if dense else p[row] / p[row].sum()
    return rng.multinomial(sites, p) * 1.0, rng.multinomial(background_sites, q) * 1.0, np.log(p / q)


def estimate_log_ratios(estimator, x, y):
    if estimator in ("ashr", "default"):
        return LogRatioEstimate(x, y, estimator).log_ratios * np.log(2)
    p, q = (counts + float(estimator.split()[1]) for counts in (x, y))
    return np.log(p / p.sum(1, keepdims=True) / (q / q.sum(1, keepdims=True)))


def compute_squared_errors(positions, seed):
    """Return each estimator's mean squared error per setting, over the cells observed in either set."""
    rng, rows = np.random.default_rng(seed), {}
    for symbols, dense, sites, large in itertools.product((4, 20), (0, 1), (10, 100, 1000), (0, 1)):
        background_sites = 10**6 if large else sites
        x, y, truth = simulate_counts(rng, symbols, dense, sites, background_sites, positions)
        name = f"{'DNA' if symbols == 4 else 'protein'} {'dense' if dense else 'sparse'}"
        rows[f"{name}, {sites} against {background_sites}"] = [
            ((estimate_log_ratios(estimator, x, y) - truth)[x + y > 0] ** 2).mean()
            for estimator in ESTIMATORS
        ]
    return rows


def print_errors():
    rows = compute_squared_errors(positions=192, seed=2)
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    print(f"{'mean squared error of log(p/q)':38}", *(f"{name:>16}" for name in ESTIMATORS))
    for name, errors in rows.items():
        print(f"{name:38}", *(f"{value:16.3f}" for value in errors))


def print_report_time():
    command = [sys.executable, "-c", REPORT_SCRIPT]
    runs = [list(map(float, subprocess.check_output(command).split())) for _ in range(9)]
    numpy_seconds, report_seconds = np.min(runs, axis=0)
    print(f"report of three motifs, with its imports: {report_seconds * 1e3:.1f} ms")
    print(f"import numpy: {numpy_seconds * 1e3:.1f} ms")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("speed", "error", "report"):
        {"speed": print_timings, "error": print_errors, "report": print_report_time}[part]()
